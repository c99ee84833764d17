//! Times that are one run of digits: counts since 1970 or 1601, and compact dates.
//!
//! An id or a size may look the same. So such a number needs a field's name that says it is a
//! time, or has to be near its event's time with no name that says otherwise.

use livefire_logs::time::ParsedTime;

use super::{DAY, Period, Shift, date_of, day_of};
use crate::words::{Text, digits_starting};

/// How many days from its event an unnamed count may be, and an unnamed compact date.
const NEAR_COUNT: i64 = 7;
const NEAR_DATE: i64 = 31;
/// How many days from its event a named one may be, as a certificate's expiry is.
const FAR: i64 = 30 * 366;

const IN_NAMES_OF_TIMES: &str =
    "time date stamp epoch expir creat modif updated seen valid logon login lastset";
const ENDS_OF_TIMES: &str = "ts _at start end rt exp iat nbf till from since until when executed";
const IN_NAMES_OF_OTHERS: &str = "byte size length packet pkts duration elapsed uptime timeout cpu taken serial sequence user_time system_time wall_time usertime kerneltime lowdatetime";
const ENDS_OF_OTHERS: &str = "id count number seq offset inode hits events requests port";

/// The length of the number at `at`, and what replaces it, if it is a time.
pub(super) fn shift(
    shift: Shift,
    text: Text<'_>,
    at: usize,
    period: Period,
) -> Option<(usize, Vec<u8>)> {
    let (digits, after) = text.bytes[at..].split_at(digits_starting(&text.bytes[at..]));
    let has_clock = digits.len() == 8 && matches!(after, [b'T', b'0'..=b'2', b'0'..=b'9', ..]);
    let is_whole = text.can_end_word(at + digits.len()) || has_clock || after.starts_with(b"Z");
    (digits.len() >= 8 && is_whole && !is_part_of_other(&text.bytes[..at], digits, after))
        .then_some(())?;
    let label = text.label_before(at);
    let has = |inside: &str, ends: &str| {
        inside.split(' ').any(|it| label.contains(it))
            || ends.split(' ').any(|it| label.ends_with(it))
    };
    if (has(IN_NAMES_OF_OTHERS, ENDS_OF_OTHERS) && !label.ends_with("valid")) || text.is_version(at)
    {
        return None;
    }
    // Zeek's columns have no names, but their times have six decimals.
    let is_zeeks =
        digits.len() == 10 && after.starts_with(b".") && digits_starting(&after[1..]) == 6;
    let is_marked = has_clock || is_zeeks || has(IN_NAMES_OF_TIMES, ENDS_OF_TIMES);
    let is_within = |day, near| period.distance(day) <= if is_marked { FAR } else { near };
    let written = compact(shift, digits, |day| is_within(day, NEAR_DATE))
        .or_else(|| count(shift, digits, |day| is_within(day, NEAR_COUNT)))?;
    Some((digits.len(), written.into_bytes()))
}

/// Whether the digits are a group of a GUID or a SID, a negative number, or Firefox's constant.
fn is_part_of_other(before: &[u8], digits: &[u8], after: &[u8]) -> bool {
    let is_in_sid = matches!(
        (before, after),
        ([.., b'0'..=b'9', b'-'], [b'-', b'0'..=b'9', ..])
    );
    match digits.len() {
        _ if matches!(before, [.., b'\t' | b' ' | b':' | b'=', b'-']) => true,
        8 if before.ends_with(b"Gecko/") || before.ends_with(b"Gecko\\/") => true,
        9 | 10 => is_in_sid,
        8 => matches!(after, [b'-', _, _, _, _, b'-', _, _, _, _, b'-', ..]),
        12 => matches!(before, [.., b'-', _, _, _, _, b'-', _, _, _, _, b'-']),
        _ => false,
    }
}

/// Reads `20240131`, which an hour, minutes, seconds and milliseconds may follow.
fn compact(shift: Shift, digits: &[u8], fits: impl Fn(i64) -> bool) -> Option<String> {
    [8, 10, 12, 14, 17].contains(&digits.len()).then_some(())?;
    let digits = str::from_utf8(digits).ok()?;
    let part = |from, to| digits.get(from..to).and_then(|it: &str| it.parse().ok());
    let date = date_of(part(0, 4)?, part(4, 6)?, part(6, 8)?).filter(|it| fits(day_of(*it)))?;
    let limits = [(8, 24), (10, 60), (12, 61)];
    let is_clock = limits
        .iter()
        .all(|&(at, limit)| part(at, at + 2).is_none_or(|it| it < limit));
    let moved = shift.date(date).filter(|_| is_clock)?;
    Some(format!("{}{}", moved.strftime("%Y%m%d"), &digits[8..]))
}

fn count(shift: Shift, digits: &[u8], fits: impl Fn(i64) -> bool) -> Option<String> {
    let units_per_second: i64 = match digits.len() {
        9 | 10 => 1,
        12 | 13 => 1000,
        15 | 16 => 1_000_000,
        // Windows' FILETIME.
        18 => 10_000_000,
        19 => 1_000_000_000,
        _ => return None,
    };
    let ParsedTime::Instant(micros) = ParsedTime::from_value(digits)? else {
        return None;
    };
    let day = micros.div_euclid(DAY);
    let number: i64 = str::from_utf8(digits).ok()?.parse().ok()?;
    // The largest number of 32 bits stands for "never".
    (fits(day) && digits[0] != b'0' && number != i64::from(i32::MAX)).then_some(())?;
    Some((number + shift.on(day) * 86_400 * units_per_second).to_string())
}
