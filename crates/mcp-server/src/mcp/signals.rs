//! Ends the process on a signal. As a container's first process it would otherwise ignore them.

use std::{io, process, thread};

use tokio::signal::unix::{SignalKind, signal};

/// Has a thread of its own, so that neither hashing nor a client that stopped reading delays it.
pub(super) fn exit_on_signal(clean_up: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let _context = runtime.enter();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    thread::Builder::new()
        .name("signals".into())
        .spawn(move || {
            let received = runtime.block_on(async {
                tokio::select! {
                    _ = terminate.recv() => SignalKind::terminate(),
                    _ = interrupt.recv() => SignalKind::interrupt(),
                    _ = hangup.recv() => SignalKind::hangup(),
                }
            });
            clean_up();
            process::exit(128 + received.as_raw_value());
        })?;
    Ok(())
}
