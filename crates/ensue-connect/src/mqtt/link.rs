//! One connection, in either version. The client runs on a thread of its own, so keep-alives go on while the connector
//! waits for its host. It never reconnects: the connector fails, and is run again.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::DuplexStream;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::versions::{v4, v5};
use super::{Broker, PATIENCE, Version};
use crate::{Outcome, Trouble};

/// No window limits messages of QoS 0, or counts bytes. With so much waiting, the connection is left alone.
const MOST_WAITING_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Link {
    pub client: Box<dyn Client>,
    heard: Receiver<Told>,
    /// Dropping it closes the connection.
    _runtime: Runtime,
}

/// Each only queues a request. They are sent in order.
pub trait Client: Send {
    fn subscribe(&self, filter: &str) -> Outcome;
    fn unsubscribe(&self, filter: &str) -> Outcome;
    fn acknowledge(&self, packet_id: u16) -> Outcome;
    fn publish(&self, letter: Letter, is_retained: bool) -> Outcome;
}

pub struct Session {
    pub client_id: String,
    /// How long the broker should keep it after the connection. With none, it is not kept.
    pub expiry_seconds: Option<u32>,
    /// How many requests may await an answer. The client looks over that many whenever it writes.
    pub most_requests: u16,
}

pub enum Heard {
    Welcome(Welcome),
    Subscribed,
    Message(Message),
    /// The answer to a letter.
    Receipt(Outcome),
}

pub struct Welcome {
    pub has_session: bool,
    pub can_retain: bool,
    pub most_packet_bytes: Option<u32>,
}

pub struct Message {
    pub topic: Bytes,
    pub payload: Bytes,
    /// None at QoS 0.
    pub packet_id: Option<u16>,
    pub is_resent: bool,
    pub is_retained: bool,
}

pub struct Letter {
    pub topic: String,
    pub payload: Vec<u8>,
    pub id: String,
}

type Told = (Outcome<Heard>, Option<OwnedSemaphorePermit>);

/// The client's end of the link.
pub struct Teller {
    sender: Sender<Told>,
    room: Arc<Semaphore>,
}

impl Link {
    pub fn open(broker: &Broker, session: Session) -> Outcome<(Self, Welcome)> {
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("mqtt").enable_all().build()?;
        let (sender, heard) = mpsc::channel();
        let teller = Teller { sender, room: Arc::new(Semaphore::new(MOST_WAITING_BYTES)) };
        let client = match broker.version {
            Version::V4 => v4::start(broker, &session, &runtime, teller),
            Version::V5 => v5::start(broker, &session, &runtime, teller),
        }?;
        let link = Self { client, heard, _runtime: runtime };
        match link.hear(PATIENCE).map_err(Trouble::during("cannot connect to the broker"))? {
            Some(Heard::Welcome(welcome)) => Ok((link, welcome)),
            _ => Err(Trouble::new("the broker does not answer")),
        }
    }

    /// Gives none if nothing comes in that time.
    pub fn hear(&self, patience: Duration) -> Outcome<Option<Heard>> {
        match self.heard.try_recv().or_else(|_| self.heard.recv_timeout(patience)) {
            Ok((heard, _room)) => heard.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Trouble::new("the connection has ended")),
        }
    }
}

impl Teller {
    pub async fn tell(&self, heard: Outcome<Heard>) {
        let room = match &heard {
            Ok(Heard::Message(Message { topic, payload, .. })) => {
                let bytes = (size_of::<Told>() + topic.len() + payload.len()).min(MOST_WAITING_BYTES);
                self.room.clone().acquire_many_owned(bytes as u32).await.ok()
            }
            _ => None,
        };
        _ = self.sender.send((heard, room));
    }
}

/// The client flushes after every acknowledgement. It is given a pipe to the socket, so that a run of them is one write.
pub async fn connect(address: (String, u16)) -> io::Result<DuplexStream> {
    let mut socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    let (near, mut far) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        tokio::io::copy_bidirectional_with_sizes(&mut socket, &mut far, BUFFER_BYTES, BUFFER_BYTES).await
    });
    Ok(near)
}
