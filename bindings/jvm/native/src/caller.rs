//! The way back to Java from the engine's subscribers and functions, which are `'static` and so cannot borrow it.

use std::cell::Cell;
use std::ptr;

/// Gives notes, and takes Java's answer to them.
type Yielder = corosensei::Yielder<Option<Vec<u8>>, Vec<u8>>;

thread_local! {
    /// The yielder of the coroutine that is running on this thread, or null if none is.
    static RUNNING: Cell<*const Yielder> = const { Cell::new(ptr::null()) };
}

/// Lets `work`, which is all that a coroutine does, [`interrupt`] it.
#[inline(always)]
pub fn lend(yielder: &Yielder, work: impl FnOnce()) {
    struct Loan;
    impl Drop for Loan {
        fn drop(&mut self) {
            RUNNING.set(ptr::null());
        }
    }
    RUNNING.set(yielder);
    let _loan = Loan;
    work();
}

/// Hands notes to Java now. There is no answer if they ask nothing, or if Java could not be reached.
#[allow(unsafe_code)]
pub fn interrupt(notes: Vec<u8>) -> Option<Vec<u8>> {
    // It is taken for the while, since a listener may call another engine on this thread.
    let running = RUNNING.replace(ptr::null());
    // SAFETY: it is set only while `lend` borrows the yielder and its coroutine is the one that runs on this thread.
    let answer = unsafe { running.as_ref() }?.suspend(notes);
    RUNNING.set(running);
    answer
}
