//! Settles what a written time leaves open (year, order, zone), and says what it assumed.

use jiff::civil::{self, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use livefire_logs::time::{Date, ParsedTime, SECOND, full_year, is_day, is_year};

use super::evidence::{DateEvidence, NewYears};
use crate::import::notes::{Notes, Topic};
use crate::import::options::{DateOrder, Options};
use crate::import::record::Clock;

const HOUR: i64 = 3600 * SECOND;
pub(crate) const YEAR_2100: i64 = 4_102_444_800_000_000;

/// Gives the times of one file's events, in the file's order.
pub(crate) struct TimeResolver<'a> {
    options: &'a Options,
    modified: Timestamp,
    /// The order that the file's format prescribes.
    usual_order: Option<DateOrder>,
    /// Reads the whole file once more, so it is called only when a time needs it.
    gather_evidence: &'a dyn Fn() -> DateEvidence,
    evidence: Option<DateEvidence>,
    first_year: Option<i32>,
    new_years: NewYears,
}

impl<'a> TimeResolver<'a> {
    pub(crate) fn new(
        options: &'a Options,
        modified: Timestamp,
        usual_order: Option<DateOrder>,
        gather_evidence: &'a dyn Fn() -> DateEvidence,
    ) -> Self {
        Self {
            options,
            modified,
            usual_order,
            gather_evidence,
            evidence: None,
            first_year: options.year.map(i32::from),
            new_years: NewYears::default(),
        }
    }

    /// Microseconds since 1970, or `None` for an impossible or ambiguous time.
    pub(crate) fn resolve(
        &mut self,
        time: ParsedTime,
        clock: &Clock,
        line: u64,
        notes: &mut Notes,
    ) -> Option<i64> {
        let correction = self.options.clock_offset.unwrap_or(0).checked_mul(SECOND)?;
        self.as_written(time, clock, line, notes)?
            .checked_add(correction)
    }

    fn as_written(
        &mut self,
        time: ParsedTime,
        clock: &Clock,
        line: u64,
        notes: &mut Notes,
    ) -> Option<i64> {
        let (date, micros_of_day, offset) = match time {
            ParsedTime::Instant(micros) => {
                return (0..YEAR_2100).contains(&micros).then_some(micros);
            }
            ParsedTime::Civil {
                date,
                micros_of_day,
                offset,
            } => (date, micros_of_day, offset),
        };
        let (year, month, day) = match date {
            Date::Full { year, month, day } => (year, month, day),
            Date::Yearless { month, day } => (self.year_of(month, day, line, notes), month, day),
            Date::Numeric(numbers) => self.put_in_order(numbers, clock.date_order, line, notes)?,
        };
        let local = date_time(year, month, day, micros_of_day)?;
        match (offset, &clock.zone, clock.likely_offset) {
            (Some(_), ..) => {}
            (None, Some(zone), _) => {
                note_clock_change(zone, local, line, notes);
                return Some(zone.to_timestamp(local).ok()?.as_microsecond());
            }
            (None, None, Some(seconds)) if self.options.time_zone.is_none() => {
                notes.add(Topic::ZoneAssumed, line, || {
                    let offset = Offset::from_seconds(seconds).unwrap_or(Offset::UTC);
                    format!(
                        "times with no time zone were read at the offset that their host's other \
                         times show, here {offset}; --timezone changes that"
                    )
                });
                return self.instant(local, Some(seconds));
            }
            (None, None, _) => self.note_zone(local, clock, line, notes),
        }
        self.instant(local, offset)
    }

    fn evidence(&mut self) -> &DateEvidence {
        self.evidence.get_or_insert_with(self.gather_evidence)
    }

    fn instant(&self, local: DateTime, offset: Option<i32>) -> Option<i64> {
        let instant = match (offset, &self.options.time_zone) {
            (Some(seconds), _) => Offset::from_seconds(seconds).ok()?.to_timestamp(local),
            (None, Some(zone)) => zone.rules.to_timestamp(local),
            (None, None) => TimeZone::UTC.to_timestamp(local),
        };
        Some(instant.ok()?.as_microsecond())
    }

    fn note_zone(&self, local: DateTime, clock: &Clock, line: u64, notes: &mut Notes) {
        let Some(zone) = &self.options.time_zone else {
            if let Some(name) = &clock.unknown_zone {
                notes.add(Topic::ZoneUnknown, line, || {
                    format!(
                        "events name the zone `{name}`, which is unknown or means several, so \
                         they were read as UTC; import again with --timezone"
                    )
                });
            }
            return notes.add(Topic::ZoneAssumed, line, || {
                "times with no known time zone were read as UTC; --timezone changes that".to_owned()
            });
        };
        notes.add(Topic::ZoneAssumed, line, || {
            format!("times with no known time zone were read as {}", zone.name)
        });
        note_clock_change(&zone.rules, local, line, notes);
    }

    fn year_of(&mut self, month: i32, day: i32, line: u64, notes: &mut Notes) -> i32 {
        let first_year = self
            .first_year
            .unwrap_or_else(|| self.infer_first_year(line, notes));
        self.first_year = Some(first_year);
        let year = first_year + self.new_years.advance(month, day);
        notes.add(Topic::YearAssumed, line, || match self.options.year {
            Some(_) => format!("times with no year start in {year}, as --year says"),
            None => format!(
                "times with no year start in {year}, the latest year that puts no event after \
                 the file's modification time; --year changes that"
            ),
        });
        year
    }

    fn infer_first_year(&mut self, line: u64, notes: &mut Notes) -> i32 {
        let modified_year = i32::from(Offset::UTC.to_datetime(self.modified).year());
        let leap_year = self.evidence().leap_year;
        let Some(latest) = self.evidence().latest else {
            return modified_year;
        };
        let overshoot = |first_year: i32| {
            let year = first_year + latest.years_on;
            let local = date_time(year, latest.month, latest.day, latest.micros_of_day)?;
            Some(self.instant(local, latest.offset)? - self.modified.as_microsecond())
        };
        let fits = |first_year: &i32| {
            leap_year.is_none_or(|years_on| date_time(first_year + years_on, 2, 29, 0).is_some())
                && overshoot(*first_year).is_some_and(|micros| micros <= 0)
        };
        let newest = modified_year + 1 - latest.years_on;
        let first_year = (newest - 8..=newest).rev().find(fits).unwrap_or(newest - 1);
        if overshoot(first_year + 1).is_some_and(|micros| micros <= 14 * HOUR) {
            notes.add(Topic::YearDoubtful, line, || {
                format!(
                    "the year {} was ruled out by only a few hours; if the log keeps local time, \
                     import it again with --timezone",
                    first_year + 1
                )
            });
        }
        first_year
    }

    /// Year, month and day.
    fn put_in_order(
        &mut self,
        [first, second, third]: [i32; 3],
        prescribed: Option<DateOrder>,
        line: u64,
        notes: &mut Notes,
    ) -> Option<(i32, i32, i32)> {
        let asked = self.options.date_order;
        if third < 100 && prescribed.is_none() {
            if asked == Some(DateOrder::YearFirst) {
                return Some((full_year(first), second, third));
            }
            notes.add(Topic::ShortYear, line, || {
                format!(
                    "the last of three short numbers in a date is the year ({third:02} is {}); \
                     --date-order ymd makes it the first",
                    full_year(third)
                )
            });
        }
        let order = if first == second || !is_day(second, first) {
            DateOrder::MonthFirst
        } else if !is_day(first, second) {
            DateOrder::DayFirst
        } else {
            let example = || format!("{first:02}/{second:02}/{third:02}");
            self.settle_order(example, prescribed, line, notes)?
        };
        Some(match order {
            DateOrder::DayFirst => (full_year(third), second, first),
            _ => (full_year(third), first, second),
        })
    }

    fn settle_order(
        &mut self,
        example: impl Fn() -> String,
        prescribed: Option<DateOrder>,
        line: u64,
        notes: &mut Notes,
    ) -> Option<DateOrder> {
        let asked = self
            .options
            .date_order
            .filter(|order| *order != DateOrder::YearFirst);
        let usual = self.usual_order;
        let evidence = self.evidence();
        let grounds = [
            (evidence.date_order(), "the file's other dates show"),
            (
                prescribed.filter(|_| !evidence.has_mixed_orders()),
                "this product prescribes",
            ),
            (asked, "--date-order says"),
            (
                usual.filter(|_| !evidence.has_mixed_orders()),
                "this format prescribes",
            ),
        ];
        let Some((Some(order), ground)) = grounds.into_iter().find(|(order, _)| order.is_some())
        else {
            notes.add(Topic::AmbiguousDate, line, || {
                format!(
                    "day and month are ambiguous in dates such as {}, so those events have no \
                     time; import again with --date-order dmy or --date-order mdy",
                    example()
                )
            });
            return None;
        };
        notes.add(Topic::OrderAssumed, line, || {
            let leader = if order == DateOrder::DayFirst {
                "day"
            } else {
                "month"
            };
            format!(
                "dates such as {} have the {leader} first, as {ground}",
                example()
            )
        });
        Some(order)
    }
}

fn note_clock_change(zone: &TimeZone, local: DateTime, line: u64, notes: &mut Notes) {
    let offset = zone.to_ambiguous_timestamp(local).offset();
    if !matches!(offset, AmbiguousOffset::Unambiguous { .. }) {
        notes.add(Topic::ClockChange, line, || {
            format!("{local} falls in a clock change, and has the offset from before it")
        });
    }
}

pub(crate) fn date_time(year: i32, month: i32, day: i32, micros_of_day: i64) -> Option<DateTime> {
    is_year(year).then_some(())?;
    let date = civil::Date::new(year as i16, month as i8, day as i8).ok()?;
    DateTime::from(date)
        .checked_add(SignedDuration::from_micros(micros_of_day))
        .ok()
}
