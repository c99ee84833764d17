//! Finds a time that a stored event states for itself, and that its `event_time` contradicts.

use jiff::Timestamp;
use livefire_logs::fields;
use livefire_logs::time::{ParsedTime, SECOND};

use super::compare::{FARTHEST_ZONE, is_date_alone, is_placeholder, readings};
use super::fields::role;
use crate::import::names::{COLLECTOR_TIME, Role, in_zone_of};

/// An event may be written or forwarded this much later than it happened.
const USUAL_DELAY: i64 = 15 * 60 * SECOND;

/// The name of the first field of `raw` that import would take for the event's own time, and that
/// is far from `event_time` (ISO 8601). A time that states no zone may be in any.
pub fn field_with_other_time(raw: &str, event_time: &str) -> Option<String> {
    let stored = event_time.parse::<Timestamp>().ok()?.as_microsecond();
    fields(raw, None).into_iter().find_map(|(name, value)| {
        let is_own = matches!(role(name.as_bytes())?, Role::Time(rank) if rank < COLLECTOR_TIME);
        let time = ParsedTime::from_value(value.as_bytes()).filter(|_| is_own)?;
        let time = in_zone_of(name.as_bytes(), time);
        let gap = readings(time).map(|it| it.abs_diff(stored)).min()?;
        let allowed = USUAL_DELAY + if time.has_zone() { 0 } else { FARTHEST_ZONE };
        let is_usable = !is_date_alone(time) && !is_placeholder(time);
        (is_usable && gap > allowed.unsigned_abs()).then_some(name)
    })
}
