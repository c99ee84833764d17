//! Times within a dataset's one day in UTC, in each log's spelling.

use jiff::Timestamp;

pub(crate) const MINUTE_MILLIS: u32 = 60_000;
pub(crate) const HOUR_MILLIS: u32 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time {
    pub(crate) millis_since_midnight: u32,
}

pub(crate) const fn at(hour: u32, minute: u32) -> Time {
    Time {
        millis_since_midnight: hour * HOUR_MILLIS + minute * MINUTE_MILLIS,
    }
}

impl Time {
    pub(crate) fn plus_millis(self, millis: u32) -> Self {
        Self {
            millis_since_midnight: self.millis_since_midnight + millis,
        }
    }

    /// This time of the day that starts at `midnight`, in seconds since 1970.
    pub(crate) fn on(self, midnight: i64) -> Stamp {
        Stamp(midnight * 1_000_000 + i64::from(self.millis_since_midnight) * 1000)
    }
}

/// A time with its date.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(i64);

impl Stamp {
    pub(crate) fn epoch_micros(self) -> i64 {
        self.0
    }

    pub(crate) fn date_before(self, days: u32) -> String {
        Self(self.0 - i64::from(days) * 86_400_000_000).written("%F")
    }

    fn written(self, pattern: &str) -> String {
        let time = Timestamp::from_microsecond(self.epoch_micros()).unwrap_or_default();
        time.strftime(pattern).to_string()
    }

    pub(crate) fn iso_seconds(self) -> String {
        self.written("%FT%TZ")
    }

    pub(crate) fn iso_millis(self) -> String {
        self.written("%FT%T%.3fZ")
    }

    pub(crate) fn sysmon(self) -> String {
        self.written("%F %T%.3f")
    }

    pub(crate) fn syslog(self) -> String {
        self.written("%b %d %T")
    }

    pub(crate) fn apache(self) -> String {
        self.written("%d/%b/%Y:%T +0000")
    }

    pub(crate) fn zeek(self) -> String {
        self.written("%s%.6f")
    }

    pub(crate) fn windows(self) -> String {
        self.written("%m/%d/%Y %I:%M:%S %p")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epoch_and_text_name_the_same_instant() {
        let midnight = 1_773_100_800;
        let time = at(13, 5).plus_millis(7_250).on(midnight);
        let parsed: jiff::Timestamp = time.iso_millis().parse().unwrap();
        assert_eq!(parsed.as_microsecond(), time.epoch_micros());
        assert_eq!(time.windows(), "03/10/2026 01:05:07 PM");
        assert_eq!(at(0, 1).on(midnight).windows(), "03/10/2026 12:01:00 AM");
    }
}
