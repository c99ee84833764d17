//! Writes another date in the spelling of one that a text has.

use std::ops::Range;

use jiff::civil::Date;
use livefire_logs::time::MONTHS;

use crate::words::digits_starting;

/// A date's year, month or day, as it is written.
pub(super) struct Part {
    /// With any `st` or `th` after a number.
    pub(super) place: Range<usize>,
    /// A month's name has none.
    pub(super) digits: usize,
}

impl Part {
    /// The parts of a date that takes the first `date_length` bytes of a time.
    pub(super) fn all_in(time: &[u8], date_length: usize, is_glog: bool) -> Vec<Self> {
        if is_glog {
            return Vec::from([1..3, 3..5].map(|place| Self { place, digits: 2 }));
        }
        let (mut parts, mut at) = (Vec::new(), 0);
        while at < date_length {
            let digits = digits_starting(&time[at..date_length]);
            let rest = time[at + digits..date_length].iter();
            let letters = rest.take_while(|it| {
                it.is_ascii_alphabetic() || matches!(it, 0x84..=0x9f | 0xa1..=0xbf | 0xc3..=0xc5)
            });
            let length = digits + letters.count();
            if digits > 0 || length >= 3 {
                parts.push(Self {
                    place: at..at + length,
                    digits,
                });
            }
            at += length.max(1);
        }
        // `ctime` and `date` write the year after the time, and perhaps before a zone.
        let is_year = |&at: &usize| time[at - 1] == b' ' && digits_starting(&time[at..]) == 4;
        let year = (date_length.max(1)..time.len())
            .find(is_year)
            .filter(|_| parts.len() == 2);
        parts.extend(year.map(|at| Self {
            place: at..at + 4,
            digits: 4,
        }));
        parts
    }
}

/// The new text of each part. `order` has a letter for each, as `dmy` does.
pub(super) fn respell(
    time: &[u8],
    parts: &[Part],
    order: &str,
    date: Date,
) -> Vec<(Range<usize>, String)> {
    let is_named = parts.iter().any(|it| it.digits == 0);
    let is_month_first = order == "mdy";
    let respell = |(part, role): (&Part, char)| {
        let mut place = part.place.clone();
        let (old, before) = (&time[place.clone()], &time[..place.start]);
        let number = if role == 'm' {
            date.month()
        } else {
            date.day()
        };
        let new = match role {
            'y' if part.digits == 2 => format!("{:02}", date.year() % 100),
            'y' => date.year().to_string(),
            'm' if part.digits == 0 => month_name(old, number),
            _ if old.len() > part.digits => ordinal(number),
            _ if old.starts_with(b"0") => format!("{number:02}"),
            // Syslog fills the day with a blank.
            _ if is_named && is_month_first && before.ends_with(b"  ") => {
                place.start -= 1;
                format!("{number:2}")
            }
            _ if is_named && is_month_first && part.digits == 2 => match time.get(place.end) {
                Some(b' ') if before.ends_with(b" ") => format!("{number:2}"),
                Some(b',') => number.to_string(),
                _ => format!("{number:02}"),
            },
            _ if parts.iter().any(|it| it.digits == 1) => number.to_string(),
            _ => format!("{number:02}"),
        };
        (place, new)
    };
    parts.iter().zip(order.chars()).map(respell).collect()
}

/// The name is English, and is as long and in the same case as `old`.
fn month_name(old: &[u8], month: i8) -> String {
    let is_whole = old.len() > 3
        && MONTHS
            .iter()
            .any(|it| it.as_bytes().eq_ignore_ascii_case(old));
    let name = MONTHS[month as usize - 1];
    crate::names::in_case_of(old, if is_whole { name } else { &name[..3] })
}

fn ordinal(day: i8) -> String {
    let suffix = match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    format!("{day}{suffix}")
}
