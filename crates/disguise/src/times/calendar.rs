//! What a dataset shows about its own dates: when they are, and which sourcetypes write the day first.

use std::collections::BTreeMap;

use livefire_logs::time::{Date, ParsedTime, full_year};

use super::{Period, date_of, day_of};

/// How far into an event its own date is looked for.
const HEAD_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Calendar {
    whole: Option<Period>,
    /// Whether a sourcetype has shown a date with the day first, and one with the month first.
    orders: BTreeMap<Vec<u8>, [bool; 2]>,
}

impl Calendar {
    pub(crate) fn add(&mut self, sourcetype: &[u8], time_micros: Option<i64>, raw: &[u8]) {
        let Some(period) = time_micros.and_then(Period::at) else {
            return;
        };
        self.whole = Some(self.whole.map_or(period, |it| it.join(period)));
        let head = &raw[..raw.len().min(HEAD_BYTES)];
        // Looking for a time costs far more than this.
        let is_before_year = |it: &[u8]| {
            matches!(
                it,
                [
                    b'0'..=b'9',
                    b'/' | b'.' | b'-',
                    b'0'..=b'9',
                    b'0'..=b'9',
                    b' ' | b'0'..=b'9'
                ]
            )
        };
        if head.windows(5).any(is_before_year)
            && let Some((
                ParsedTime::Civil {
                    date: Date::Numeric([a, b, year]),
                    ..
                },
                _,
            )) = ParsedTime::find(head, HEAD_BYTES)
        {
            let is_own = |month, day| {
                date_of(full_year(year), month, day)
                    .is_some_and(|it| period.distance(day_of(it)) <= 1)
            };
            if is_own(b, a) != is_own(a, b) {
                self.orders.entry(sourcetype.to_vec()).or_default()[usize::from(is_own(a, b))] =
                    true;
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.whole = self
            .whole
            .into_iter()
            .chain(other.whole)
            .reduce(Period::join);
        for (sourcetype, [day_first, month_first]) in other.orders {
            let known = self.orders.entry(sourcetype).or_default();
            *known = [known[0] || day_first, known[1] || month_first];
        }
    }

    /// The period of a text that belongs to no one event.
    pub(crate) fn whole(&self) -> Period {
        self.whole.unwrap_or(Period::UNKNOWN)
    }

    pub(crate) fn of_event(&self, sourcetype: &[u8], time_micros: Option<i64>) -> Period {
        let order = self.orders.get(sourcetype).filter(|it| it[0] != it[1]);
        Period {
            is_day_first: order.map(|it| it[0]),
            ..time_micros.and_then(Period::at).unwrap_or(self.whole())
        }
    }
}
