//! Times within the demo's one day, Tuesday 10 March 2026 in UTC, in each log's spelling.

const MIDNIGHT_EPOCH_SECONDS: i64 = 1_773_100_800;
pub(crate) const HOUR_MILLIS: u32 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time {
    pub(crate) millis_since_midnight: u32,
}

pub(crate) const fn at(hour: u32, minute: u32) -> Time {
    Time {
        millis_since_midnight: hour * HOUR_MILLIS + minute * 60_000,
    }
}

impl Time {
    pub(crate) fn plus_millis(self, millis: u32) -> Self {
        Self {
            millis_since_midnight: self.millis_since_midnight + millis,
        }
    }

    pub(crate) fn epoch_micros(self) -> i64 {
        MIDNIGHT_EPOCH_SECONDS * 1_000_000 + i64::from(self.millis_since_midnight) * 1000
    }

    fn parts(self) -> (u32, u32, u32) {
        let seconds = self.millis_since_midnight / 1000;
        (seconds / 3600, seconds / 60 % 60, seconds % 60)
    }

    fn millis(self) -> u32 {
        self.millis_since_midnight % 1000
    }

    fn time_of_day(self) -> String {
        let (hour, minute, second) = self.parts();
        format!("{hour:02}:{minute:02}:{second:02}")
    }

    pub(crate) fn iso_seconds(self) -> String {
        format!("2026-03-10T{}Z", self.time_of_day())
    }

    pub(crate) fn iso_millis(self) -> String {
        format!("2026-03-10T{}.{:03}Z", self.time_of_day(), self.millis())
    }

    pub(crate) fn sysmon(self) -> String {
        format!("2026-03-10 {}.{:03}", self.time_of_day(), self.millis())
    }

    pub(crate) fn syslog(self) -> String {
        format!("Mar 10 {}", self.time_of_day())
    }

    pub(crate) fn apache(self) -> String {
        format!("10/Mar/2026:{} +0000", self.time_of_day())
    }

    pub(crate) fn zeek(self) -> String {
        let micros = self.epoch_micros();
        format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
    }

    pub(crate) fn windows(self) -> String {
        let (hour, minute, second) = self.parts();
        let half = if hour < 12 { "AM" } else { "PM" };
        let hour = (hour + 11) % 12 + 1;
        format!("03/10/2026 {hour:02}:{minute:02}:{second:02} {half}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epoch_and_text_name_the_same_instant() {
        let time = at(13, 5).plus_millis(7_250);
        let parsed: jiff::Timestamp = time.iso_millis().parse().unwrap();
        assert_eq!(parsed.as_microsecond(), time.epoch_micros());
        assert_eq!(time.windows(), "03/10/2026 01:05:07 PM");
        assert_eq!(at(0, 1).windows(), "03/10/2026 12:01:00 AM");
    }
}
