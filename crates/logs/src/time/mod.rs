//! Reads a time as it is written, leaving open what the text leaves open.

mod scanner;

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use scanner::MONTHS;
use scanner::{Scanner, value};

/// In microseconds, which times are counted in.
pub const SECOND: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParsedTime {
    /// Microseconds since 1970.
    Instant(i64),
    Civil {
        date: Date,
        micros_of_day: i64,
        /// Seconds east of UTC.
        offset: Option<i32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Date {
    Full {
        year: i32,
        month: i32,
        day: i32,
    },
    Yearless {
        month: i32,
        day: i32,
    },
    /// Such as `01/02/2024` or `1.2.24`: three numbers, in the order written.
    Numeric([i32; 3]),
}

impl Date {
    /// A date at the very start of `text`, with or without a time after it, and what follows it.
    pub fn from_start(text: &[u8]) -> Option<(Self, &[u8])> {
        let mut rest = Scanner(text);
        Some((date(&mut rest)?, rest.0))
    }
}

/// How to read a date such as `01/02/03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
    #[serde(rename = "ymd")]
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err("use dmy, mdy or ymd"),
        }
    }
}

impl ParsedTime {
    /// A field's whole value. A date alone is its midnight.
    pub fn from_value(text: &[u8]) -> Option<Self> {
        Self::from_spelled_value(text).or_else(|| {
            let mut rest = Scanner(text.trim_ascii());
            epoch(&mut rest).filter(|_| rest.0.is_empty())
        })
    }

    /// As `from_value`, but a bare number is not taken for a time.
    pub fn from_spelled_value(text: &[u8]) -> Option<Self> {
        let mut rest = Scanner(text.trim_ascii());
        if rest.literal("/Date(").is_some() {
            return epoch(&mut rest);
        }
        if let Some(time) = rest.attempt(date_and_time) {
            // Only a zone's name may follow, as in `(Pacific Daylight Time)`.
            let is_whole = rest.0.len() <= 40 && !rest.0.iter().any(u8::is_ascii_digit);
            return is_whole.then_some(time);
        }
        rest.attempt(Scanner::weekday);
        let date = date(&mut rest).filter(|date| !matches!(date, Date::Yearless { .. }))?;
        rest.0.is_empty().then_some(Self::Civil {
            date,
            micros_of_day: 0,
            offset: None,
        })
    }

    /// A date and time at the very start of `text`, and what follows it.
    pub fn from_start(text: &[u8]) -> Option<(Self, &[u8])> {
        let mut rest = Scanner(text);
        Some((date_and_time(&mut rest)?, rest.0))
    }

    /// The first date and time that starts in the first `within` bytes of a line of free text,
    /// and its place.
    pub fn find(line: &[u8], within: usize) -> Option<(Self, Range<usize>)> {
        let starts_word = |at: &usize| match &line[..=*at] {
            // The middle of an address or a version.
            [.., b'0'..=b'9', b'.', _] => false,
            [.., before, _] if before.is_ascii_alphanumeric() => false,
            _ => line[*at].is_ascii_alphanumeric(),
        };
        (0..line.len().min(within))
            .filter(starts_word)
            .find_map(|at| {
                let (time, rest) = Self::from_start(&line[at..])?;
                Some((time, at..line.len() - rest.len()))
            })
    }

    pub fn is_yearless(self) -> bool {
        matches!(self, Self::Civil { date, .. } if matches!(date, Date::Yearless { .. }))
    }

    /// Whether the time is one instant, wherever it was written.
    pub fn has_zone(self) -> bool {
        !matches!(self, Self::Civil { offset: None, .. })
    }

    /// The same time, from a source that is defined to write UTC.
    pub fn in_utc(self) -> Self {
        self.or_offset(0)
    }

    /// The same time, this many seconds east of UTC unless it states its own offset.
    pub fn or_offset(mut self, seconds: i32) -> Self {
        if let Self::Civil { offset, .. } = &mut self {
            offset.get_or_insert(seconds);
        }
        self
    }
}

/// An offset such as `+02:00`, `UTC-5` or `PDT`, in seconds east of UTC.
pub fn offset_seconds(text: &str) -> Option<i32> {
    let mut rest = Scanner(text.as_bytes());
    rest.zone().filter(|_| rest.0.is_empty())
}

/// A time with no date, in microseconds since midnight.
pub fn time_of_day_in(text: &[u8]) -> Option<i64> {
    let mut rest = Scanner(text);
    time_of_day(&mut rest).filter(|_| rest.0.is_empty())
}

/// The unit follows from the size: any of them is read from 1973 on.
fn epoch(text: &mut Scanner<'_>) -> Option<ParsedTime> {
    const SECONDS_FROM_1601: i64 = 11_644_473_600;
    let digits = text.digits();
    let whole: i64 = str::from_utf8(digits).ok()?.parse().ok()?;
    let fraction = text.attempt(|rest| rest.one_of(b".,").and(rest.fraction()));
    let fraction = fraction.unwrap_or(0);
    Some(ParsedTime::Instant(match digits.len() {
        9 | 10 => whole * SECOND + fraction,
        12 | 13 => whole * 1000 + fraction / 1000,
        15 | 16 => whole,
        // Windows' FILETIME.
        18 => whole / 10 - SECONDS_FROM_1601 * SECOND,
        19 => whole / 1000,
        _ => return None,
    }))
}

fn date_and_time(text: &mut Scanner<'_>) -> Option<ParsedTime> {
    let mut date = match text.attempt(iso_date) {
        Some(date) => date,
        None => {
            // Most words of a text come here, and few are near a digit.
            const LONGEST_NAMES: usize = "Wednesday,  September  1".len();
            text.0
                .iter()
                .take(LONGEST_NAMES)
                .any(u8::is_ascii_digit)
                .then_some(())?;
            if let Some(time) = text.attempt(compact).or_else(|| text.attempt(glog)) {
                return Some(time);
            }
            text.attempt(Scanner::weekday);
            date(text)?
        }
    };

    let is_spaced = text.spaces();
    let has_mark = text.one_of(b"Tt:_,@-").is_some() || text.literal("at ").is_some();
    text.spaces();
    if !is_spaced && !has_mark {
        return None;
    }
    let micros_of_day = time_of_day(text)?;
    let mut offset = text.attempt(Scanner::zone);

    // `ctime` and `date` write the year last.
    if let Date::Yearless { month, day } = date
        && let Some(year) = text.attempt(trailing_year)
    {
        date = Date::Full { year, month, day };
        offset = offset.or_else(|| text.attempt(Scanner::zone));
    }
    Some(ParsedTime::Civil {
        date,
        micros_of_day,
        offset,
    })
}

/// The commonest spelling, which `date` would reach only after trying the others.
fn iso_date(text: &mut Scanner<'_>) -> Option<Date> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', ..] = text.0 else {
        return None;
    };
    let year = text.fixed(4)?;
    let mut part = || text.one_of(b"-").and(text.fixed(2));
    let (month, day) = (part()?, part()?);
    is_day(month, day).then_some(Date::Full { year, month, day })
}

/// `20240131T101500Z`, `20240131 101500` or `20240131101500`.
fn compact(text: &mut Scanner<'_>) -> Option<ParsedTime> {
    let (year, month, day) = (text.fixed(4)?, text.fixed(2)?, text.fixed(2)?);
    text.one_of(b"T _-");
    let micros_of_day = text.attempt(time_of_day).or_else(|| {
        let (hour, minute, second) = (text.fixed(2)?, text.fixed(2)?, text.number(&[2])?);
        let fraction = text.attempt(|rest| rest.one_of(b".").and(rest.fraction()));
        Some(since_midnight(hour, minute, second)? + fraction.unwrap_or(0))
    })?;
    (is_year(year) && is_day(month, day)).then(|| ParsedTime::Civil {
        date: Date::Full { year, month, day },
        micros_of_day,
        offset: text.attempt(Scanner::zone),
    })
}

/// `I0131 10:15:00.123456`, as Google's logging libraries start a line.
fn glog(text: &mut Scanner<'_>) -> Option<ParsedTime> {
    text.one_of(b"IWEF")?;
    let (month, day) = (text.fixed(2)?, text.fixed(2)?);
    (text.spaces() && is_day(month, day)).then_some(())?;
    Some(ParsedTime::Civil {
        date: Date::Yearless { month, day },
        micros_of_day: time_of_day(text)?,
        offset: None,
    })
}

fn date(text: &mut Scanner<'_>) -> Option<Date> {
    if let Some(month) = text.attempt(Scanner::month_name) {
        gap(text);
        let day = text.number(&[1, 2])?;
        return named_month_date(text, month, day);
    }
    let first = text.digits();
    if first.len() == 4 {
        let mark = text.one_of(b"-/. :")?;
        let month = text
            .attempt(Scanner::month_name)
            .or_else(|| text.number(&[1, 2]))?;
        text.one_of(&[mark])?;
        text.spaces();
        let (year, day) = (value(first), text.number(&[1, 2])?);
        // An IPv6 address may start like Sophos' `2024:01:31-`.
        let is_address = mark == b':' && text.0.starts_with(b":");
        return (is_day(month, day) && !is_address).then_some(Date::Full { year, month, day });
    }
    let first = matches!(first.len(), 1 | 2).then(|| value(first))?;
    if let Some(month) = text.attempt(|rest| {
        ordinal_suffix(rest);
        gap(rest);
        rest.month_name()
    }) {
        return named_month_date(text, month, first);
    }
    let mark = text.one_of(b"-/.")?;
    let second = text.number(&[1, 2])?;
    text.one_of(&[mark])?;
    let third = text.number(&[2, 4])?;
    (is_day(first, second) || is_day(second, first) || third < 100 && is_day(second, third))
        .then_some(Date::Numeric([first, second, third]))
}

/// Reads the year, if there is one, after a day and a named month in either order.
fn named_month_date(text: &mut Scanner<'_>, month: i32, day: i32) -> Option<Date> {
    ordinal_suffix(text);
    let year = text.attempt(|rest| {
        let is_joined = rest.0.starts_with(b"-") || rest.0.starts_with(b"/");
        gap(rest);
        match rest.digits() {
            digits @ [_, _, _, _] => Some(value(digits)),
            digits @ [_, _] if is_joined || !rest.0.starts_with(b":") => {
                Some(full_year(value(digits)))
            }
            _ => None,
        }
    });
    is_day(month, day).then_some(match year {
        Some(year) => Date::Full { year, month, day },
        None => Date::Yearless { month, day },
    })
}

fn ordinal_suffix(text: &mut Scanner<'_>) {
    ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|suffix| text.literal(suffix));
}

fn gap(text: &mut Scanner<'_>) {
    text.one_of(b"-/.,");
    text.spaces();
}

fn trailing_year(text: &mut Scanner<'_>) -> Option<i32> {
    text.spaces().then_some(())?;
    // A zone that `Scanner::zone` does not know.
    text.attempt(|rest| {
        let word = rest.word();
        let is_zone = word.len() <= 5 && word.ends_with(b"T");
        (is_zone && rest.spaces()).then_some(())
    });
    let mut word = *text;
    let year = text.number(&[4]).filter(|year| is_year(*year))?;
    // In syslog a host follows the time, and `2001:db8::1` starts like a year.
    word.ipv6_address().is_none().then_some(())?;
    matches!(text.0, [] | [b' ' | b'\t' | b']' | b':' | b',' | b'"', ..]).then_some(year)
}

fn time_of_day(text: &mut Scanner<'_>) -> Option<i64> {
    let mut hour = text.number(&[1, 2])?;
    let mark = text.one_of(b":.-")?;
    let minute = text.number(&[2])?;
    let second = text.attempt(|rest| rest.one_of(&[mark]).and(rest.number(&[2])));
    if mark != b':' && second.is_none() {
        return None;
    }
    let fraction = text.attempt(|rest| match rest.one_of(b".,")? {
        b'.' => rest.fraction(),
        // After a comma may come the next column instead, such as an address.
        _ => rest
            .fraction()
            .filter(|_| !matches!(rest.0, [b'.' | b',', ..])),
    });
    if let Some(is_pm) = text.attempt(Scanner::meridiem).filter(|_| hour <= 12) {
        hour = hour % 12 + if is_pm { 12 } else { 0 };
    }
    Some(since_midnight(hour, minute, second.unwrap_or(0))? + fraction.unwrap_or(0))
}

fn since_midnight(hour: i32, minute: i32, second: i32) -> Option<i64> {
    (hour < 24 && minute < 60 && second <= 60)
        .then_some(i64::from(hour * 3600 + minute * 60 + second) * SECOND)
}

pub fn is_day(month: i32, day: i32) -> bool {
    (1..=12).contains(&month) && (1..=31).contains(&day)
}

/// Earlier and later years are placeholders, such as 0001, 1601 and 9999.
pub fn is_year(year: i32) -> bool {
    (1970..2100).contains(&year)
}

pub fn full_year(year: i32) -> i32 {
    match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    }
}
