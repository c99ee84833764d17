//! One value of a Parquet file as JSON.

use std::io::{self, Write};

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use livefire_logs::bytes_as_text;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;
/// The widest decimal that any writer makes has 256 bits, and 76 digits.
const MAX_DECIMAL_BYTES: usize = 32;
const MAX_DECIMAL_SCALE: usize = 76;

/// What a column's numbers or bytes stand for. A `unit` is in nanoseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Decimal { scale: usize },
    Date,
    Time { unit: i128 },
    Timestamp { unit: i128, is_utc: bool },
    Uuid,
    Float16,
}

impl Meaning {
    pub(super) fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::{UINT_8, UINT_16, UINT_32, UINT_64};
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let time = |unit| Self::Time { unit: nanos(unit) };
        let timestamp = |unit, is_utc| Self::Timestamp {
            unit: nanos(unit),
            is_utc,
        };
        // Older writers give only the converted type, whose timestamps are UTC.
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(it)), _) => timestamp(&it.unit, it.is_adjusted_to_u_t_c),
            (Some(LogicalType::Time(it)), _) => time(&it.unit),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Float16), _) => Self::Float16,
            (_, ConvertedType::TIMESTAMP_MILLIS) => timestamp(&TimeUnit::MILLIS, true),
            (_, ConvertedType::TIMESTAMP_MICROS) => timestamp(&TimeUnit::MICROS, true),
            (_, ConvertedType::TIME_MILLIS) => time(&TimeUnit::MILLIS),
            (_, ConvertedType::TIME_MICROS) => time(&TimeUnit::MICROS),
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::DECIMAL) => match usize::try_from(column.type_scale()) {
                Ok(scale @ ..=MAX_DECIMAL_SCALE) => Self::Decimal { scale },
                _ => Self::Plain,
            },
            (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }
}

pub(super) trait Value {
    fn write(&self, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()>;
}

impl Value for bool {
    fn write(&self, _: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        write!(json, "{self}")
    }
}

impl Value for i32 {
    fn write(&self, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        match meaning {
            Meaning::Unsigned => write!(json, "{}", self.cast_unsigned()),
            _ => write_integer((*self).into(), meaning, json),
        }
    }
}

impl Value for i64 {
    fn write(&self, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        match meaning {
            Meaning::Unsigned => write!(json, "{}", self.cast_unsigned()),
            _ => write_integer((*self).into(), meaning, json),
        }
    }
}

/// The timestamp of Hive, Impala and Spark: nanoseconds into a Julian day, in UTC.
impl Value for Int96 {
    fn write(&self, _: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        let [low, high, day] = [0, 1, 2].map(|at| i128::from(self.data()[at]));
        let nanos = (day - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + (high << 32 | low);
        let (unit, is_utc) = (1, true);
        write_integer(nanos, Meaning::Timestamp { unit, is_utc }, json)
    }
}

impl Value for f32 {
    fn write(&self, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        match self.is_finite() {
            true => Ok(serde_json::to_writer(json, self)?),
            false => f64::from(*self).write(meaning, json),
        }
    }
}

impl Value for f64 {
    fn write(&self, _: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        match self.abs() {
            // An epoch time or a port that pandas made a float reads as it did before.
            0.0 | 1e-9..1e21 => write!(json, "{self}"),
            size if size.is_finite() => write!(json, "{self:e}"),
            _ => write!(json, "\"{self}\""),
        }
    }
}

impl Value for FixedLenByteArray {
    fn write(&self, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        ByteArray::write(self, meaning, json)
    }
}

impl Value for ByteArray {
    fn write(&self, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        match (meaning, self.data()) {
            (Meaning::Decimal { scale }, bytes) if bytes.len() <= MAX_DECIMAL_BYTES => {
                write_decimal(bytes, scale, json)
            }
            (Meaning::Uuid, bytes) if bytes.len() == 16 => {
                let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|at| hex::encode(&bytes[at]));
                write!(json, "\"{}\"", groups.join("-"))
            }
            (Meaning::Float16, &[low, high]) => {
                half_float(u16::from_le_bytes([low, high])).write(meaning, json)
            }
            (_, bytes) => Ok(match str::from_utf8(bytes) {
                Ok(text) => serde_json::to_writer(json, text),
                Err(_) => serde_json::to_writer(json, &bytes_as_text(bytes.to_vec())),
            }?),
        }
    }
}

/// A time that no calendar holds stays a number.
fn write_integer(number: i128, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
    match meaning {
        Meaning::Decimal { scale } => write_decimal(&number.to_be_bytes(), scale, json),
        Meaning::Date if let Some(moment) = since_1970(number * NANOS_PER_DAY) => {
            write!(json, "\"{}\"", moment.date())
        }
        Meaning::Time { unit } if let Some(moment) = since_1970(number * unit) => {
            write!(json, "\"{}\"", moment.time())
        }
        Meaning::Timestamp { unit, is_utc } if let Some(moment) = since_1970(number * unit) => {
            write!(json, "\"{moment}{}\"", if is_utc { "Z" } else { "" })
        }
        _ => write!(json, "{number}"),
    }
}

fn since_1970(nanos: i128) -> Option<DateTime> {
    let seconds = i64::try_from(nanos / NANOS_PER_SECOND).ok()?;
    let elapsed = SignedDuration::new(seconds, (nanos % NANOS_PER_SECOND) as i32);
    date(1970, 1, 1).at(0, 0, 0, 0).checked_add(elapsed).ok()
}

/// `bytes` is an integer in two's complement, with the most significant byte first.
fn write_decimal(bytes: &[u8], scale: usize, json: &mut Vec<u8>) -> io::Result<()> {
    let is_negative = bytes.first().is_some_and(|byte| *byte >= 0x80);
    // These are decimal digits, with the least significant first.
    let mut digits = vec![0_u8; scale + 1];
    let mut multiply_and_add = |factor: u32, mut carry: u32| {
        for digit in &mut digits {
            carry += u32::from(*digit) * factor;
            (*digit, carry) = ((carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            digits.push((carry % 10) as u8);
            carry /= 10;
        }
    };
    for byte in bytes {
        multiply_and_add(256, u32::from(if is_negative { !byte } else { *byte }));
    }
    if is_negative {
        multiply_and_add(1, 1);
        json.push(b'-');
    }
    for (place, digit) in digits.iter().enumerate().rev() {
        json.push(b'0' + digit);
        if place == scale && scale > 0 {
            json.push(b'.');
        }
    }
    Ok(())
}

fn half_float(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2_f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2_f32.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}
