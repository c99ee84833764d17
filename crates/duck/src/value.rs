//! One owned SQL value.

use crate::error::Result;
use crate::ffi::{ErrorSlot, copy_text, destroy_on_drop, get, render, sys::*};
use crate::type_id as id;
use crate::types::LogicalType;

/// A value that is not nested, exactly as DuckDB holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Null,
    Boolean(bool),
    /// Any integer that fits.
    Integer(i128),
    Float(f32),
    Double(f64),
    /// A decimal or a very large integer, in full.
    Digits(String),
    /// Days since 1970. `±i32::MAX` are the infinities.
    Date(i32),
    /// A time of day, counted from midnight.
    Time {
        nanos: i64,
        utc_offset_seconds: Option<i32>,
    },
    /// Ticks since 1970. `±i64::MAX` ticks are the infinities.
    Timestamp {
        ticks: i64,
        ticks_per_second: i64,
        /// Whether it is an instant, and not a reading of some wall clock.
        zoned: bool,
    },
    Interval {
        months: i32,
        days: i32,
        micros: i64,
    },
    /// Any other type, as DuckDB casts it to `VARCHAR`.
    Text(String),
}

pub struct Value {
    pub(crate) raw: duckdb_v2_value_handle,
}

// SAFETY: a value is immutable, and its shared parts are counted atomically.
unsafe impl Send for Value {}
// SAFETY: as above.
unsafe impl Sync for Value {}

type Getter<T> = unsafe extern "C" fn(duckdb_v2_value_handle, *mut T, ErrorSlot) -> DUCKDB_V2_ERROR;

impl Value {
    pub fn is_null(&self) -> Result<bool> {
        self.read(duckdb_v2_value_is_null)
    }

    /// The value as DuckDB casts it to `VARCHAR`; `None` for NULL.
    pub fn to_text(&self) -> Result<Option<String>> {
        if self.is_null()? {
            return Ok(None);
        }
        self.text(self.logical_type()?.id()?).map(Some)
    }

    pub fn scalar(&self) -> Result<Scalar> {
        if self.is_null()? {
            return Ok(Scalar::Null);
        }
        let timestamp = |getter, ticks_per_second, zoned| {
            Ok(Scalar::Timestamp {
                ticks: self.read(getter)?,
                ticks_per_second,
                zoned,
            })
        };
        let type_id = self.logical_type()?.id()?;
        Ok(match type_id {
            id::BOOLEAN => Scalar::Boolean(self.read(duckdb_v2_value_get_bool)?),
            id::TINYINT
            | id::SMALLINT
            | id::INTEGER
            | id::BIGINT
            | id::UTINYINT
            | id::USMALLINT
            | id::UINTEGER => Scalar::Integer(self.to_i64()?.into()),
            id::UBIGINT | id::HUGEINT | id::UHUGEINT | id::BIGNUM => {
                let digits = self.text(type_id)?;
                digits
                    .parse()
                    .map_or(Scalar::Digits(digits), Scalar::Integer)
            }
            id::DECIMAL => {
                let mut digits = self.text(type_id)?;
                // DuckDB prints no zero before the point when all of a type's digits follow it.
                let start = usize::from(digits.starts_with('-'));
                if digits[start..].starts_with('.') {
                    digits.insert(start, '0');
                }
                Scalar::Digits(digits)
            }
            id::FLOAT => Scalar::Float(self.read(duckdb_v2_value_get_float)?),
            id::DOUBLE => Scalar::Double(self.read(duckdb_v2_value_get_double)?),
            id::DATE => Scalar::Date(self.read(duckdb_v2_value_get_date)?),
            id::TIME => Scalar::Time {
                nanos: self.read(duckdb_v2_value_get_time)? * 1_000,
                utc_offset_seconds: None,
            },
            id::TIME_NS => Scalar::Time {
                nanos: self.read(duckdb_v2_value_get_time_ns)?,
                utc_offset_seconds: None,
            },
            id::TIME_TZ => unpack_zoned_time(self.read(duckdb_v2_value_get_time_tz)?),
            id::TIMESTAMP_SEC => timestamp(duckdb_v2_value_get_timestamp_sec, 1, false)?,
            id::TIMESTAMP_MS => timestamp(duckdb_v2_value_get_timestamp_ms, 1_000, false)?,
            id::TIMESTAMP => timestamp(duckdb_v2_value_get_timestamp, 1_000_000, false)?,
            id::TIMESTAMP_NS => timestamp(duckdb_v2_value_get_timestamp_ns, 1_000_000_000, false)?,
            id::TIMESTAMP_TZ => timestamp(duckdb_v2_value_get_timestamp_tz, 1_000_000, true)?,
            id::TIMESTAMP_TZ_NS => {
                timestamp(duckdb_v2_value_get_timestamp_tz_ns, 1_000_000_000, true)?
            }
            id::INTERVAL => {
                let interval = self.read(duckdb_v2_value_get_interval)?;
                Scalar::Interval {
                    months: interval.months,
                    days: interval.days,
                    micros: interval.micros,
                }
            }
            _ => Scalar::Text(self.text(type_id)?),
        })
    }

    /// Fails for NULL, and for a value that does not cast to `BIGINT`.
    pub fn to_i64(&self) -> Result<i64> {
        self.read(duckdb_v2_value_get_bigint)
    }

    pub fn logical_type(&self) -> Result<LogicalType> {
        let raw = self.read(duckdb_v2_value_get_logical_type)?;
        Ok(LogicalType { raw })
    }

    fn text(&self, type_id: u32) -> Result<String> {
        if type_id == id::VARCHAR {
            let text = self.read(duckdb_v2_value_get_varchar)?;
            // SAFETY: the text lives as long as the value.
            return Ok(unsafe { copy_text(text) });
        }
        // SAFETY: the value is live, and `render` passes a buffer of the stated capacity.
        render(|buffer, capacity, length, error| unsafe {
            duckdb_v2_value_to_string(self.raw, buffer, capacity, length, error)
        })
    }

    fn read<T>(&self, getter: Getter<T>) -> Result<T> {
        // SAFETY: the value is live, and each getter checks its type before it writes one `T`.
        unsafe { get!(getter(self.raw)) }
    }
}

destroy_on_drop!(Value, raw, duckdb_v2_value_destroy);

/// `TIMETZ` keeps microseconds in its high 40 bits, and a reversed, biased offset in the rest.
fn unpack_zoned_time(bits: u64) -> Scalar {
    const OFFSET_BITS: u32 = 24;
    const LARGEST_OFFSET: i32 = 16 * 60 * 60 - 1;
    Scalar::Time {
        nanos: (bits >> OFFSET_BITS) as i64 * 1_000,
        utc_offset_seconds: Some(LARGEST_OFFSET - (bits & ((1 << OFFSET_BITS) - 1)) as i32),
    }
}
