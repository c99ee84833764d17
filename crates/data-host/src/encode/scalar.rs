//! Numbers and times as JSON.

use livefire_duck::Scalar;
use serde_json::Value;

use super::cell::Cell;

/// Beyond this, a reader that keeps numbers as doubles would round.
const LARGEST_EXACT_INTEGER: i128 = 1 << 53;
/// A sign, a leading zero, a point and 38 digits: any decimal or 128-bit integer.
const LONGEST_FIXED_NUMBER: usize = 41;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

pub(super) fn encode(scalar: Scalar) -> Cell {
    Cell::Whole(match scalar {
        Scalar::Null => Value::Null,
        Scalar::Boolean(value) => value.into(),
        Scalar::Integer(value) => match value.unsigned_abs() {
            size if size <= LARGEST_EXACT_INTEGER as u128 => (value as i64).into(),
            _ => value.to_string().into(),
        },
        // Through text, so that 0.1 stays 0.1 and does not become 0.10000000149011612.
        Scalar::Float(value) => double(value.to_string().parse().unwrap_or(value.into())),
        Scalar::Double(value) => double(value),
        Scalar::Digits(digits) if digits.len() <= LONGEST_FIXED_NUMBER => digits.into(),
        Scalar::Digits(text) | Scalar::Text(text) => return Cell::Text(text),
        Scalar::Date(i32::MAX)
        | Scalar::Timestamp {
            ticks: i64::MAX, ..
        } => "infinity".into(),
        Scalar::Date(days) if days == -i32::MAX => "-infinity".into(),
        Scalar::Timestamp { ticks, .. } if ticks == -i64::MAX => "-infinity".into(),
        Scalar::Date(days) => date(days.into()).into(),
        Scalar::Time {
            nanos,
            utc_offset_seconds,
        } => (time(nanos) + &utc_offset_seconds.map(offset).unwrap_or_default()).into(),
        Scalar::Timestamp {
            ticks,
            ticks_per_second,
            zoned,
        } => {
            let ticks_per_day = ticks_per_second * SECONDS_PER_DAY;
            let nanos = ticks.rem_euclid(ticks_per_day) * (NANOS_PER_SECOND / ticks_per_second);
            let (date, time) = (date(ticks.div_euclid(ticks_per_day)), time(nanos));
            format!("{date}T{time}{}", if zoned { "Z" } else { "" }).into()
        }
        Scalar::Interval {
            months,
            days,
            micros,
        } => duration(months, days, micros).into(),
    })
}

fn double(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}

/// ISO 8601 counts 1 BC as year 0, and signs the years outside 0 to 9999.
///
/// Date crates stop at year 9999 or 262143, and DuckDB goes on to 5881580. This counts in
/// 400-year eras of years that start in March, so that the leap day comes last.
fn date(days_since_1970: i64) -> String {
    const DAYS_PER_ERA: i64 = 146_097;
    let days = days_since_1970 + 719_468;
    let (era, day_of_era) = (days.div_euclid(DAYS_PER_ERA), days.rem_euclid(DAYS_PER_ERA));
    let leap_days = day_of_era / 1460 - day_of_era / 36_524 + day_of_era / (DAYS_PER_ERA - 1);
    let year_of_era = (day_of_era - leap_days) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let months_since_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months_since_march + 2) / 5 + 1;
    let month = (months_since_march + 2) % 12 + 1;
    match era * 400 + year_of_era + i64::from(month <= 2) {
        year @ 0..=9999 => format!("{year:04}-{month:02}-{day:02}"),
        year => format!("{year:+05}-{month:02}-{day:02}"),
    }
}

fn time(nanos: i64) -> String {
    let seconds = nanos / NANOS_PER_SECOND;
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    // Whole groups of three digits, which every ISO 8601 parser takes.
    let fraction = match nanos % NANOS_PER_SECOND {
        0 => String::new(),
        part if part % 1_000_000 == 0 => format!(".{:03}", part / 1_000_000),
        part if part % 1_000 == 0 => format!(".{:06}", part / 1_000),
        part => format!(".{part:09}"),
    };
    format!("{hours:02}:{minutes:02}:{:02}{fraction}", seconds % 60)
}

fn offset(seconds: i32) -> String {
    let sign = if seconds < 0 { '-' } else { '+' };
    let clock = time(i64::from(seconds.abs()) * NANOS_PER_SECOND);
    match seconds {
        0 => "Z".to_owned(),
        _ => format!("{sign}{}", clock.strip_suffix(":00").unwrap_or(&clock)),
    }
}

/// Months, days and time are independent in an interval, so each part carries its own sign.
fn duration(months: i32, days: i32, micros: i64) -> String {
    const MICROS_PER_MINUTE: i64 = 60_000_000;
    let part = |count: i64, unit: char| match count {
        0 => String::new(),
        _ => format!("{count}{unit}"),
    };
    let (months, minutes) = (i64::from(months), micros / MICROS_PER_MINUTE);
    let calendar = part(months / 12, 'Y') + &part(months % 12, 'M') + &part(days.into(), 'D');
    if micros == 0 && !calendar.is_empty() {
        return format!("P{calendar}");
    }
    let mut clock = part(minutes / 60, 'H') + &part(minutes % 60, 'M');
    let rest = micros % MICROS_PER_MINUTE;
    if rest != 0 || clock.is_empty() {
        let sign = if rest < 0 { "-" } else { "" };
        let fraction = format!(".{:06}", rest.abs() % 1_000_000);
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        clock += &format!("{sign}{}{fraction}S", rest.abs() / 1_000_000);
    }
    format!("P{calendar}T{clock}")
}
