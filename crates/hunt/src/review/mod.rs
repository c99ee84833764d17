//! Lists, follows, replays, reports on and scores recorded hunts, and keeps people's reviews.

mod agents;
mod history;
mod hunts;
mod report;
mod reviews;
mod score;
mod verify;
mod watch;

pub use hunts::{describe_hunt, hunt_with_prefix, latest_hunt, list_hunts};
pub use report::{WrittenReport, write_report};
pub use reviews::{ReviewRequest, add_review};
pub use score::score;
pub use verify::{Verification, VerifyOptions, verify};
pub use watch::watch;
