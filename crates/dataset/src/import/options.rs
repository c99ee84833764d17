//! What the operator may override.

use std::str::FromStr;

use jiff::tz::{Offset, TimeZone};
pub use livefire_logs::time::DateOrder;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Options {
    /// The year of each file's first yearless time.
    pub year: Option<i16>,
    #[serde(rename = "timezone")]
    pub time_zone: Option<Zone>,
    pub date_order: Option<DateOrder>,
    pub sourcetype: Option<String>,
    pub host: Option<String>,
    pub time_field: Option<String>,
    /// Seconds that are added to every time, to correct a clock that was wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_offset: Option<i64>,
}

impl Options {
    /// The years that `year` may name.
    pub const YEARS: std::ops::Range<i64> = 1970..2100;

    /// These options, with those of `defaults` where they have none.
    pub(crate) fn or(self, defaults: Self) -> Self {
        Self {
            year: self.year.or(defaults.year),
            time_zone: self.time_zone.or(defaults.time_zone),
            date_order: self.date_order.or(defaults.date_order),
            sourcetype: self.sourcetype.or(defaults.sourcetype),
            host: self.host.or(defaults.host),
            time_field: self.time_field.or(defaults.time_field),
            clock_offset: self.clock_offset.or(defaults.clock_offset),
        }
    }
}

/// A time zone, by its IANA name or as a fixed offset.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Zone {
    pub(crate) name: String,
    #[serde(skip)]
    pub(crate) rules: TimeZone,
}

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let fixed = || Offset::from_seconds(livefire_logs::time::offset_seconds(name)?).ok();
        let rules = TimeZone::get(name)
            .ok()
            .or_else(|| fixed().map(TimeZone::fixed));
        Ok(Self {
            name: name.to_owned(),
            rules: rules.ok_or("use a name such as Europe/Berlin, or an offset such as +02:00")?,
        })
    }
}
