//! Finds the times in a text, and moves them back by whole weeks. So only dates change: times of
//! day, zones and the names of weekdays stay right as they are.

mod calendar;
mod dates;
mod numbers;
mod respell;

use std::ops::Range;

use jiff::Span;
use jiff::civil::Date;
use livefire_logs::time::SECOND;

use crate::rewrite::{Edit, Subject};
use crate::seed::Seed;
use crate::words::Text;
pub(crate) use calendar::Calendar;

const DAY: i64 = 86_400 * SECOND;
const EPOCH: Date = Date::constant(1970, 1, 1);
/// The days since 1970 of the years 1990 to 2099. Others are placeholders, such as 1601-01-01,
/// 1970-01-01, 1980-01-01 and 9999-12-31.
const REAL_DAYS: Range<i64> = 7305..47_482;
/// From about one year to about six.
const WEEKS: Range<u64> = 53..313;

#[derive(Clone, Copy)]
pub(crate) struct Shift {
    /// It is negative, so that no event lies in the future.
    pub(crate) days: i64,
}

impl Shift {
    pub(crate) fn new(seed: Seed) -> Self {
        let weeks = WEEKS.start + seed.draw(b"weeks") % (WEEKS.end - WEEKS.start);
        Self {
            days: -7 * weeks as i64,
        }
    }

    /// The shift of a time on this day since 1970.
    pub(crate) fn on(self, day: i64) -> i64 {
        if REAL_DAYS.contains(&day) {
            self.days
        } else {
            0
        }
    }

    /// The edit of the time that starts at `at`, if one does.
    pub(crate) fn edit_at(self, text: Text<'_>, at: usize, period: Period) -> Option<Edit> {
        // A fraction, or the middle of a version, is no time.
        if text.bytes[at].is_ascii_digit() && matches!(text.bytes[..at], [.., b'0'..=b'9', b'.']) {
            return None;
        }
        let (length, written) = numbers::shift(self, text, at, period)
            .or_else(|| dates::shift(self, text, at, period))?;
        Some(Edit {
            place: at..at + length,
            text: written,
            subject: Subject::Time,
        })
    }

    fn date(self, date: Date) -> Option<Date> {
        date.checked_add(Span::new().days(self.on(day_of(date))))
            .ok()
    }
}

/// The days since 1970 on which a text was written: its event's, or else the whole dataset's.
/// They settle a missing year, the order of day and month, and whether a number is a time.
#[derive(Clone, Copy)]
pub(crate) struct Period {
    first: i64,
    last: i64,
    /// The order of `03/04/2024`, if the sourcetype's other events show it.
    is_day_first: Option<bool>,
}

impl Period {
    /// For a dataset with no times. It is in 2024, which has a 29 February.
    const UNKNOWN: Self = Self {
        first: 19_905,
        last: 19_905,
        is_day_first: None,
    };

    /// `None` for a placeholder.
    pub(crate) fn at(micros: i64) -> Option<Self> {
        let day = micros.div_euclid(DAY);
        REAL_DAYS.contains(&day).then_some(Self {
            first: day,
            last: day,
            is_day_first: None,
        })
    }

    fn join(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            is_day_first: None,
        }
    }

    /// How many days `day` is outside it.
    fn distance(self, day: i64) -> i64 {
        (self.first - day).max(day - self.last).max(0)
    }

    fn last_year(self) -> i32 {
        EPOCH
            .saturating_add(Span::new().days(self.last))
            .year()
            .into()
    }
}

fn day_of(date: Date) -> i64 {
    date.duration_since(EPOCH).as_hours() / 24
}

fn date_of(year: i32, month: i32, day: i32) -> Option<Date> {
    Date::new(
        year.try_into().ok()?,
        month.try_into().ok()?,
        day.try_into().ok()?,
    )
    .ok()
}
