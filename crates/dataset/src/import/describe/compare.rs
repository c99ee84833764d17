//! Compares times as they are written, before their zones and date orders are settled.

use jiff::Timestamp;
use livefire_logs::time::{Date, ParsedTime, SECOND, full_year, is_year};

use crate::import::time::date_time;

const MINUTE: i64 = 60 * SECOND;
/// No zone is further from UTC.
pub(super) const FARTHEST_ZONE: i64 = 14 * 60 * MINUTE;
/// One time may be rounded, or taken a moment later, and still be the same.
const TOLERANCE: i64 = 2 * SECOND;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    SameMoment,
    /// The second comes soon after the first, if that is `offset` seconds east of UTC.
    SoonAfter {
        offset: i32,
    },
    Apart,
    /// One of them has no year.
    Unknown,
}

/// Microseconds since 1970, with no zone read as UTC, in each order that the date may have.
pub(super) fn readings(time: ParsedTime) -> impl Iterator<Item = i64> {
    let readings = match time {
        ParsedTime::Instant(micros) => [Some(micros), None],
        ParsedTime::Civil {
            date,
            micros_of_day,
            offset,
        } => {
            let at = |year, month, day| {
                let local = date_time(full_year(year), month, day, micros_of_day)?;
                let instant = jiff::tz::Offset::UTC.to_timestamp(local).ok()?;
                Some(instant.as_microsecond() - i64::from(offset.unwrap_or(0)) * SECOND)
            };
            match date {
                Date::Full { year, month, day } => [at(year, month, day), None],
                Date::Numeric([a, b, year]) => [at(year, a, b), at(year, b, a)],
                Date::Yearless { .. } => [None, None],
            }
        }
    };
    readings.into_iter().flatten()
}

fn gap(first: ParsedTime, second: ParsedTime) -> Option<i64> {
    let gaps = readings(first).flat_map(|a| readings(second).map(move |b| a - b));
    gaps.min_by_key(|gap| gap.abs())
}

/// The seconds east of UTC at which a local time is within five minutes of a zoned one.
pub(super) fn offset(local: ParsedTime, zoned: ParsedTime) -> Option<i32> {
    let gap = gap(local, zoned)? + 5 * MINUTE;
    let is_close = gap.abs() < 24 * 60 * MINUTE && gap.rem_euclid(15 * MINUTE) <= 10 * MINUTE;
    is_close.then(|| gap.div_euclid(15 * MINUTE) as i32 * 15 * 60)
}

pub(super) fn relate(first: ParsedTime, second: ParsedTime) -> Relation {
    let Some(gap) = gap(first, second) else {
        return Relation::Unknown;
    };
    let may_be_zone =
        first.has_zone() != second.has_zone() && gap.abs() <= FARTHEST_ZONE + TOLERANCE;
    let beyond_zone = (gap + TOLERANCE).rem_euclid(15 * MINUTE) - TOLERANCE;
    if gap.abs() <= TOLERANCE || may_be_zone && beyond_zone <= TOLERANCE {
        Relation::SameMoment
    } else if may_be_zone {
        // The second may be up to 25 minutes late or, by a wrong clock, 5 minutes early.
        let half_hours = (gap + 25 * MINUTE).div_euclid(30 * MINUTE);
        Relation::SoonAfter {
            offset: half_hours as i32 * 30 * 60,
        }
    } else {
        Relation::Apart
    }
}

/// Whether a zone and a relay's delay can account for the gap between the two.
pub(super) fn is_near(mut header: ParsedTime, own: ParsedTime) -> bool {
    let is_close =
        |header| gap(header, own).is_none_or(|gap| gap.abs() <= FARTHEST_ZONE + 60 * MINUTE);
    let ParsedTime::Civil {
        date: Date::Yearless { month, day },
        ..
    } = header
    else {
        return is_close(header);
    };
    let instant = readings(own).find_map(|micros| Timestamp::from_microsecond(micros).ok());
    let year = instant.map_or(0, |it| {
        i32::from(jiff::tz::Offset::UTC.to_datetime(it).year())
    });
    // A New Year may lie between them.
    [year, year + i32::from(month == 1) - i32::from(month == 12)]
        .into_iter()
        .any(|year| {
            if let ParsedTime::Civil { date, .. } = &mut header {
                *date = Date::Full { year, month, day };
            }
            is_close(header)
        })
}

pub(super) fn is_zone(offset: i32) -> bool {
    i64::from(offset.abs()) * SECOND <= FARTHEST_ZONE
}

/// Such as `0001-01-01`, and the start of 1970 in any zone.
pub(super) fn is_placeholder(time: ParsedTime) -> bool {
    matches!(time, ParsedTime::Civil { date: Date::Full { year, .. }, .. }
        if year == 1970 || !is_year(year))
}

pub(super) fn is_date_alone(time: ParsedTime) -> bool {
    matches!(
        time,
        ParsedTime::Civil {
            micros_of_day: 0,
            offset: None | Some(0),
            ..
        }
    )
}
