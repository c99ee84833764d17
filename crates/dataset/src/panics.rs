//! Survives a panic in another project's decoder, which damaged input can cause.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

/// The result of `decode`, unless it panics. The panic's message is not printed, since it may
/// quote the input to the terminal.
pub(crate) fn contained<T>(decode: impl FnOnce() -> T) -> Option<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                report(panic);
            }
        }));
    });
    let was_expected = IS_EXPECTED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_EXPECTED.set(was_expected);
    outcome.ok()
}
