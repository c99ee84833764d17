//! What only a whole file can tell: how many New Years it crosses, and how it orders dates.

use livefire_logs::time::{Date, ParsedTime, is_day};

use crate::import::options::DateOrder;

/// Counts the New Years that a run of yearless dates has crossed.
#[derive(Default)]
pub(super) struct NewYears {
    crossed: i32,
    last_day: Option<i32>,
}

impl NewYears {
    /// How many years after the first date's year this date falls.
    pub(super) fn advance(&mut self, month: i32, day: i32) -> i32 {
        const DAYS_BEFORE: [i32; 12] = [0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335];
        let today = DAYS_BEFORE[month as usize - 1] + day;
        let step = today - self.last_day.replace(today).unwrap_or(today);
        // A late December line among January's is a straggler, not a leap of twelve months.
        let straggle_days = if self.crossed > 0 { 31 } else { 7 };
        if step < -183 {
            self.crossed += 1;
        } else if step >= 366 - straggle_days {
            self.crossed -= 1;
        }
        self.crossed
    }
}

/// A yearless time. The order of the fields is their order in time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct YearlessTime {
    pub(super) years_on: i32,
    pub(super) month: i32,
    pub(super) day: i32,
    pub(super) micros_of_day: i64,
    pub(super) offset: Option<i32>,
}

#[derive(Default)]
pub(crate) struct DateEvidence {
    new_years: NewYears,
    pub(super) latest: Option<YearlessTime>,
    /// The `years_on` of a 29 February.
    pub(super) leap_year: Option<i32>,
    has_day_first: bool,
    has_month_first: bool,
}

impl DateEvidence {
    pub(crate) fn observe(&mut self, time: ParsedTime) {
        let ParsedTime::Civil {
            date,
            micros_of_day,
            offset,
        } = time
        else {
            return;
        };
        match date {
            Date::Full { .. } => {}
            Date::Yearless { month, day } => {
                let years_on = self.new_years.advance(month, day);
                let moment = YearlessTime {
                    years_on,
                    month,
                    day,
                    micros_of_day,
                    offset,
                };
                self.latest = self.latest.max(Some(moment));
                if (month, day) == (2, 29) {
                    self.leap_year = Some(years_on);
                }
            }
            Date::Numeric([first, second, _]) => {
                self.has_day_first |= !is_day(first, second) && is_day(second, first);
                self.has_month_first |= !is_day(second, first) && is_day(first, second);
            }
        }
    }

    pub(super) fn has_mixed_orders(&self) -> bool {
        self.has_day_first && self.has_month_first
    }

    /// The order that the file's own dates prove.
    pub(super) fn date_order(&self) -> Option<DateOrder> {
        match (self.has_day_first, self.has_month_first) {
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }
}
