//! The native methods of `ensue.Link`.

#![allow(unsafe_code, reason = "JNI is a C interface")]

use std::any::Any;
use std::cell::Cell;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use corosensei::stack::DefaultStack;
use corosensei::{CoroutineResult, ScopedCoroutine};
use jni_sys::{JNIEnv, jbyteArray, jclass, jint, jlong, jmethodID, jobject, jvalue};

use crate::caller;
use crate::session::Session;

/// Twice what the `ensue` program runs rules on. Only the pages that are touched take memory.
const STACK_BYTES: usize = 16 << 20;

/// What a handle points to.
struct Native {
    session: Session,
    stack: DefaultStack,
    /// `byte[] Link.interrupt(byte[])`
    interrupt: jmethodID,
}

/// Calls a function of the JNI's table, by the version that brought it.
macro_rules! jni {
    ($env:expr, $version:ident.$function:ident($($argument:expr),*)) => {
        ((**$env).$version.$function)($env $(, $argument)*)
    };
}

/// Makes an engine, and gives its handle.
///
/// # Safety
/// Only the JVM may call it, as `Link.open`.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_ensue_Link_open(env: *mut JNIEnv, link: jclass) -> jlong {
    // SAFETY: the JVM gives this thread's environment and a live class, and the names end in NUL.
    let (jvm, interrupt) =
        unsafe { (Jvm::new(env), jni!(env, v1_1.GetMethodID(link, c"interrupt".as_ptr(), c"([B)[B".as_ptr()))) };
    if interrupt.is_null() {
        return 0;
    }
    jvm.catching(0, || {
        let stack = DefaultStack::new(STACK_BYTES).expect("there is no memory for the engine's stack");
        Box::into_raw(Box::new(Native { session: Session::new(), stack, interrupt })) as jlong
    })
}

/// Serves a request, and gives the notes that Java has not had yet, or null for none.
///
/// # Safety
/// Only the JVM may call it, as `Link.call`. The handle must be open and in no other call, and the request's bytes must
/// stay as they are until it returns.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_ensue_Link_call(
    env: *mut JNIEnv,
    link: jobject,
    handle: jlong,
    address: jlong,
    length: jint,
) -> jbyteArray {
    // SAFETY: `Link` calls with its lock held, and refuses re-entry and use after closing, so the handle is live and
    // nothing else refers to it. It keeps the request's buffer reachable, and lets nothing write there meanwhile.
    let (jvm, Native { session, stack, interrupt }, request) = unsafe {
        (Jvm::new(env), &mut *(handle as *mut Native), slice::from_raw_parts(address as *const u8, length as usize))
    };
    jvm.catching(ptr::null_mut(), || {
        ScopedCoroutine::with_stack(stack, |yielder, _| caller::lend(yielder, || session.serve(request))).scope(
            |mut engine| {
                let mut answer = None;
                while let CoroutineResult::Yield(notes) = engine.resume(answer) {
                    // SAFETY: `link` is the receiver of this call, and `interrupt` was looked up in its class.
                    answer = unsafe { jvm.upcall(link, *interrupt, &notes) };
                }
            },
        );
        session.outbox.drain(|notes| jvm.array(notes)).unwrap_or(ptr::null_mut())
    })
}

/// Frees an engine.
///
/// # Safety
/// Only the JVM may call it, as `Link.free`. The handle must be open and in no call, and is never used again.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_ensue_Link_free(env: *mut JNIEnv, _: jclass, handle: jlong) {
    // SAFETY: the handle came from `open`. Its `Cleanable` runs once: under the lock, or when the link is unreachable.
    let (jvm, native) = unsafe { (Jvm::new(env), Box::from_raw(handle as *mut Native)) };
    let Native { session, stack, .. } = *native;
    jvm.catching((), || corosensei::on_stack(stack, || drop(session)));
}

/// Where a direct buffer's bytes are.
///
/// # Safety
/// Only the JVM may call it, as `Link.address`.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_ensue_Link_address(env: *mut JNIEnv, _: jclass, buffer: jobject) -> jlong {
    // SAFETY: the JVM gives this thread's environment, and `Encoder` a buffer that it has just allocated.
    unsafe { jni!(env, v1_4.GetDirectBufferAddress(buffer)) as jlong }
}

/// The JVM, during one native call. Once an exception is pending it does nothing more, as JNI demands, and the exception
/// is thrown when the call returns.
struct Jvm {
    env: *mut JNIEnv,
    /// Kept here, since asking the JVM costs as much as sending an event.
    is_throwing: Cell<bool>,
}

impl Jvm {
    /// # Safety
    /// `env` must be the present native call's, with no exception pending. The result may be used only in that call, on the thread's own stack.
    unsafe fn new(env: *mut JNIEnv) -> Self {
        Self { env, is_throwing: Cell::new(false) }
    }

    /// Null if it throws.
    fn array(&self, bytes: &[u8]) -> jbyteArray {
        let length = bytes.len().try_into().expect("the output of one step is more than a Java array holds");
        if self.is_throwing.get() {
            return ptr::null_mut();
        }
        // SAFETY: no exception is pending, and the array is written only if it was made, with as many bytes as it has.
        unsafe {
            let array = jni!(self.env, v1_1.NewByteArray(length));
            self.is_throwing.set(array.is_null());
            if !array.is_null() {
                jni!(self.env, v1_1.SetByteArrayRegion(array, 0, length, bytes.as_ptr().cast()));
            }
            array
        }
    }

    /// `None` if the method gives null or throws.
    ///
    /// # Safety
    /// `method` must be one of the live object `receiver`, from `byte[]` to `byte[]`.
    unsafe fn upcall(&self, receiver: jobject, method: jmethodID, bytes: &[u8]) -> Option<Vec<u8>> {
        let argument = self.array(bytes);
        if argument.is_null() {
            return None;
        }
        // SAFETY: the argument was made, so no exception is pending, and the caller vouches for the method. The result
        // is read only if it is an array, into as many bytes as it has. Neither reference is used once it is deleted.
        unsafe {
            let result = jni!(self.env, v1_1.CallObjectMethodA(receiver, method, &jvalue { l: argument }));
            self.is_throwing.set(jni!(self.env, v1_2.ExceptionCheck()));
            jni!(self.env, v1_1.DeleteLocalRef(argument));
            if self.is_throwing.get() || result.is_null() {
                return None;
            }
            let length = jni!(self.env, v1_1.GetArrayLength(result));
            let mut answer = vec![0_u8; length as usize];
            jni!(self.env, v1_1.GetByteArrayRegion(result, 0, length, answer.as_mut_ptr().cast()));
            jni!(self.env, v1_1.DeleteLocalRef(result));
            Some(answer)
        }
    }

    /// Turns a panic into an exception, after which `Link` only frees the engine.
    #[inline(always)]
    fn catching<T>(&self, otherwise: T, work: impl FnOnce() -> T) -> T {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            self.throw(&*panic);
            otherwise
        })
    }

    #[cold]
    fn throw(&self, panic: &(dyn Any + Send)) {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = format!("the engine failed: {}", cause.unwrap_or("it gave no reason").escape_default());
        let message = CString::new(message).unwrap_or_default();
        if self.is_throwing.get() {
            return;
        }
        // SAFETY: no exception is pending, both texts are ASCII that ends in NUL, and the class is used only if found.
        unsafe {
            let class = jni!(self.env, v1_1.FindClass(c"java/lang/IllegalStateException".as_ptr()));
            if !class.is_null() {
                jni!(self.env, v1_1.ThrowNew(class, message.as_ptr()));
            }
        }
    }
}
