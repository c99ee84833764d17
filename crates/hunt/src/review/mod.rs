//! Lists, replays, reports on and scores recorded hunts.

mod agents;
mod history;
mod hunts;
mod report;
mod score;
mod verify;

pub use hunts::{describe_hunt, list_hunts};
pub use report::{WrittenReport, write_report};
pub use score::score;
pub use verify::{Verification, VerifyOptions, verify};
