//! Ctrl-C as the end of the input: a pipe may have no other, and a Parquet file is of no use unless it is finished.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_CUT_SHORT: AtomicBool = AtomicBool::new(false);

/// Whether files are to be left unread.
pub fn is_cut_short() -> bool {
    IS_CUT_SHORT.load(Ordering::Relaxed)
}

/// The first signal is the end of the pipes or, if there are none, cuts the files short. A second ends the process.
#[cfg(unix)]
pub fn end_input_on_signal(feed: ensue_io::Feed) -> Result<(), crate::failure::Failure> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    /// A signal that comes this soon after the first is its echo: `timeout` signals both the program and its group.
    const ECHO: std::time::Duration = std::time::Duration::from_millis(250);

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])
        .map_err(|why| crate::failure::Failure::Fault(format!("cannot listen for signals: {why}")))?;
    std::thread::spawn(move || {
        signals.forever().next();
        IS_CUT_SHORT.store(!feed.has_pipe(), Ordering::Relaxed);
        feed.end_pipes();
        std::thread::sleep(ECHO);
        signals.pending().for_each(drop);
        signals.forever().try_for_each(signal_hook::low_level::emulate_default_handler)
    });
    Ok(())
}
