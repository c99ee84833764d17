//! Dates that are spelled out. `logs::time` reads them; this decides what it leaves open.

use std::borrow::Cow;

use jiff::civil;
use livefire_logs::time::{Date, ParsedTime, full_year};

use super::respell::{Part, respell};
use super::{Period, Shift, date_of, day_of};
use crate::words::{Text, digits_starting};

/// No date and time is longer.
const WINDOW: usize = 72;
/// A date that might be something else counts only within this many days of its event.
const NEAR: i64 = 31;
/// What stands for a date's separators in JSON, URLs and files' names, and the marks of direction
/// that Windows puts around its numbers.
const STAND_INS: [(&[u8], &[u8]); 13] = [
    (b"\\/", b"/"),
    (b"%2F", b"/"),
    (b"%2f", b"/"),
    (b"%20", b" "),
    (b"%3A", b":"),
    (b"%3a", b":"),
    (b"%2C", b","),
    (b"_", b"-"),
    (b"\xe2\x80\x8e", b""),
    (b"\\u200e", b""),
    (b"\\u200E", b""),
    (b"?-?", b"-"),
    (b"?/?", b"/"),
];

/// The length of the date at `at`, with any time after it, and what replaces it.
pub(super) fn shift(
    shift: Shift,
    text: Text<'_>,
    at: usize,
    period: Period,
) -> Option<(usize, Vec<u8>)> {
    let written = &text.bytes[at..text.bytes.len().min(at + WINDOW)];
    may_start_date(written).then_some(())?;
    let (plain, origins) = without_stand_ins(written);
    let timed = ParsedTime::from_start(&plain).and_then(|(time, rest)| match time {
        ParsedTime::Civil { date, .. } => Some((date, plain.len() - rest.len())),
        ParsedTime::Instant(_) => None,
    });
    let alone = Date::from_start(&plain).map(|(date, rest)| (date, plain.len() - rest.len()));
    // With no date at its start, a time is glog's, or a weekday's that a later word will find.
    let is_glog = timed.is_some() && plain[0].is_ascii_uppercase() && plain[1].is_ascii_digit();
    let (date, length) = timed.filter(|_| alone.is_some() || is_glog).or(alone)?;
    let (span, after) = plain.split_at(length);
    let date_length = alone.map_or("I0131".len(), |it| it.1.min(length));

    let parts = Part::all_in(span, date_length, is_glog);
    let (old, order) = settle(date, &parts, span, period)?;
    let has_full_year = parts.iter().any(|it| it.digits == 4);
    let distance = period.distance(day_of(old));
    // In `7 Mar 18 09:15:02`, the first number is more likely the end of something else.
    let month = parts
        .get(1)
        .filter(|it| it.digits == 0 && span[it.place.start - 1] == b' ');
    let is_ambiguous = !has_full_year
        && month.is_some_and(|it| ParsedTime::from_start(&plain[it.place.start..]).is_some());
    let is_certain = match timed {
        Some(_) if is_ambiguous && parts.len() > 2 && distance > 1 => return None,
        Some(_) => true,
        None if is_ambiguous => return None,
        None if matches!(after, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) => return None,
        // A version such as `2019.1.2` has no zeros to fill its parts.
        None if order == "ymd" && span.contains(&b'.') && parts.iter().any(|it| it.digits == 1) => {
            false
        }
        None => has_full_year,
    };
    (is_certain || distance <= NEAR).then_some(())?;
    // IAM's policies and many APIs have a date as their version.
    let is_constant =
        timed.is_none() && (text.is_version(at) || text.bytes[..at].ends_with(b"/doc/"));
    let new = if is_constant { old } else { shift.date(old)? };

    let origin = |at: usize| origins.get(at).copied().unwrap_or(at);
    let (mut edited, mut copied) = (Vec::new(), 0);
    for (place, new) in respell(span, &parts, order, new)
        .into_iter()
        .filter(|_| new != old)
    {
        edited.extend_from_slice(written.get(copied..origin(place.start))?);
        edited.extend(new.bytes());
        copied = origin(place.end - 1) + 1;
    }
    // What follows the last part is left for others to read, as a zone may be a host's name.
    let end = origin(parts.last()?.place.end - 1) + 1;
    edited.extend_from_slice(written.get(copied..end)?);
    Some((end, edited))
}

/// Most words of a text come here, and this turns nearly all away.
fn may_start_date(text: &[u8]) -> bool {
    let letters = text
        .iter()
        .take(11)
        .take_while(|it| it.is_ascii_alphabetic() || **it >= 0xa0)
        .count();
    let rest = &text[letters..];
    match (letters, digits_starting(rest)) {
        (0, digits @ (1 | 2 | 4)) => rest
            .get(digits)
            .is_some_and(|it| b"-/. :_%\\?snrt\xe2".contains(it)),
        (1, 4) => rest.get(4) == Some(&b' '),
        (3..=10, 0) => {
            rest.first().is_some_and(|it| b" -/.%".contains(it))
                && rest.iter().take(4).any(u8::is_ascii_digit)
        }
        _ => false,
    }
}

/// Also gives the place in `text` of each byte, unless nothing was replaced.
fn without_stand_ins(text: &[u8]) -> (Cow<'_, [u8]>, Vec<usize>) {
    // One that is no separator of the date itself does not matter.
    if !text.iter().take(12).any(|it| b"\\%_?\xe2".contains(it)) {
        return (text.into(), Vec::new());
    }
    let (mut plain, mut origins, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let found = STAND_INS
            .iter()
            .find(|it| it.0[0] == text[at] && text[at..].starts_with(it.0));
        let (length, meaning) = found.map_or((1, &text[at..=at]), |it| (it.0.len(), it.1));
        plain.extend_from_slice(meaning);
        origins.resize(plain.len(), at);
        at += length;
    }
    (plain.into(), origins)
}

/// The date that is meant, and the order of its parts, such as `ymd`.
fn settle(
    date: Date,
    parts: &[Part],
    span: &[u8],
    period: Period,
) -> Option<(civil::Date, &'static str)> {
    let distance = |date: &civil::Date| period.distance(day_of(*date));
    let first = parts.first()?;
    let order = match (first.digits, parts.get(1)?.digits) {
        (4, _) => "ymd",
        (_, 0) => "dmy",
        _ => "mdy",
    };
    match date {
        Date::Full { year, month, day } => Some((date_of(year, month, day)?, order)),
        Date::Yearless { month, day } => {
            let years = [0, -1, 1].map(|it| period.last_year() + it).into_iter();
            let dates = years.filter_map(|year| date_of(year, month, day));
            Some((dates.min_by_key(distance)?, order))
        }
        Date::Numeric([a, b, c]) => {
            let mut readings = [
                (date_of(full_year(c), a, b), "mdy"),
                (date_of(full_year(c), b, a), "dmy"),
                (date_of(full_year(a), b, c), "ymd"),
            ];
            // The event's own date decides, or else its sourcetype's habit, or else the dots.
            if period
                .is_day_first
                .unwrap_or(span.get(first.place.end) == Some(&b'.'))
            {
                readings.swap(0, 1);
            }
            let readings = readings
                .into_iter()
                .filter_map(|(date, order)| Some((date?, order)));
            readings.min_by_key(|(date, _)| distance(date).min(2))
        }
    }
}
