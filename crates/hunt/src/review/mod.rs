//! Lists, follows, replays, reports on, scores and compares recorded hunts, and keeps people's reviews.

mod agents;
mod bundle;
mod compare;
mod history;
mod hunts;
mod report;
mod reviews;
mod score;
mod verify;
mod watch;

pub use bundle::{BundleRequest, verify_bundle, write_bundle};
pub use compare::{Comparison, ComparisonFile, Estimate, compare};
pub use hunts::{describe_hunt, hunt_with_prefix, latest_hunt, list_hunts};
pub use report::{Cover, Format, WrittenReport, write_report};
pub use reviews::{ReviewRequest, add_review};
pub use score::score;
pub use verify::{Verification, VerifyOptions, verify};
pub use watch::watch;
