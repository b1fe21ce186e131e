//! One partition's messages, taken from librdkafka in batches. The safe interface takes one at a time and reads the clock
//! four times for each, which is a quarter of a source's work.

#![allow(unsafe_code, reason = "the crate `rdkafka` does not wrap the call for a batch")]

use std::ffi::CString;
use std::ptr::NonNull;
use std::sync::Arc;

use rdkafka::bindings::{self as native, rd_kafka_message_t, rd_kafka_queue_t};
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::Watch;

const BATCH_MESSAGES: usize = 256;

pub struct Queue {
    native: NonNull<rd_kafka_queue_t>,
    /// The same queue. It keeps the client alive, and wakes the thread.
    _safe: PartitionQueue<Watch>,
}

/// A message, or an error in the place of one. It is never null, and nothing else has it.
#[repr(transparent)]
pub struct Message(*mut rd_kafka_message_t);

impl Queue {
    /// Whenever it stops being empty, the calling thread is unparked.
    pub fn split(consumer: &Arc<BaseConsumer<Watch>>, topic: &str, partition: i32) -> Option<Self> {
        let (mut safe, thread) = (consumer.split_partition_queue(topic, partition)?, std::thread::current());
        safe.set_nonempty_callback(move || thread.unpark());
        let (client, topic) = (consumer.client().native_ptr(), CString::new(topic).ok()?);
        // SAFETY: the client is alive, and the name ends in a NUL.
        let native = unsafe { native::rd_kafka_queue_get_partition(client, topic.as_ptr(), partition) };
        Some(Self { native: NonNull::new(native)?, _safe: safe })
    }

    /// Shows `read` some of those that are waiting, and tells whether there were any.
    pub fn take<E>(&mut self, read: impl FnMut(&Message) -> Result<(), E>) -> Result<bool, E> {
        let mut messages = Vec::<Message>::with_capacity(BATCH_MESSAGES);
        // SAFETY: there is room for so many pointers, and the call says how many it has written, or -1 for none.
        unsafe {
            let room = messages.as_mut_ptr().cast();
            let count = native::rd_kafka_consume_batch_queue(self.native.as_ptr(), 0, room, BATCH_MESSAGES);
            messages.set_len(count.try_into().unwrap_or(0));
        }
        messages.iter().try_for_each(read).map(|()| !messages.is_empty())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this reference is our own, and the client outlives it, since fields are dropped afterwards.
        unsafe { native::rd_kafka_queue_destroy(self.native.as_ptr()) }
    }
}

impl Message {
    fn fields(&self) -> &rd_kafka_message_t {
        // SAFETY: it is valid, and unchanged, until it is destroyed.
        unsafe { &*self.0 }
    }

    pub fn error(&self) -> Option<Code> {
        Some(self.fields().err.into()).filter(|&code| code != Code::NoError)
    }

    pub fn offset(&self) -> i64 {
        self.fields().offset
    }

    /// The key and the value.
    pub fn parts(&self) -> [Option<&[u8]>; 2] {
        let &rd_kafka_message_t { key, key_len, payload, len, .. } = self.fields();
        [(key, key_len), (payload, len)].map(|(start, length)| {
            // SAFETY: unless it is null, it points at so many bytes, which last as long as the message.
            (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
        })
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        // SAFETY: nothing else has it, and it never leaves `take`, in which the client is alive.
        unsafe { native::rd_kafka_message_destroy(self.0) }
    }
}
