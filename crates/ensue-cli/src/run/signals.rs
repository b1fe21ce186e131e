//! A pipe may never end, so Ctrl-C is the usual way to end a run on one.

use std::time::Duration;

use ensue_io::Feed;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::failure::Failure;

/// A signal that comes this soon after the first is its echo: `timeout` signals both the program and its group.
const ECHO: Duration = Duration::from_millis(250);

/// The first signal is the end of the pipes, and a second ends the process.
pub fn end_pipes_on_signal(feed: Feed) -> Result<(), Failure> {
    let mut signals =
        Signals::new([SIGINT, SIGTERM]).map_err(|why| Failure::Fault(format!("cannot listen for signals: {why}")))?;
    std::thread::spawn(move || {
        signals.forever().next();
        feed.end_pipes();
        std::thread::sleep(ECHO);
        signals.pending().for_each(drop);
        signals.forever().try_for_each(emulate_default_handler)
    });
    Ok(())
}
