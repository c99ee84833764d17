//! Handles the signals that ask a process to end. A container's first process would otherwise
//! ignore them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Calls `handle` with each of `signals` that arrives. It runs on a thread of its own, so that
/// neither hashing nor a client that has stopped reading delays it.
pub(crate) fn on_signal(
    signals: &[i32],
    handle: impl FnMut(i32) + Send + 'static,
) -> io::Result<()> {
    let mut signals = Signals::new(signals)?;
    let thread = thread::Builder::new().name("signals".into());
    thread.spawn(move || signals.forever().for_each(handle))?;
    Ok(())
}

/// Ends the process with the status that a shell reports for `signal`.
pub(crate) fn exit_as_if_killed(signal: i32) -> ! {
    process::exit(128 + signal)
}

/// Returns a flag that Ctrl-C or a container's stop sets, so that a command can remove what it
/// wrote. A second signal ends the process at once.
pub(crate) fn watch_for_interrupt() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let to_set = Arc::clone(&interrupted);
    on_signal(&[SIGINT, SIGTERM], move |_| {
        if to_set.swap(true, Ordering::Relaxed) {
            exit_as_if_killed(SIGINT);
        }
    })?;
    Ok(interrupted)
}
