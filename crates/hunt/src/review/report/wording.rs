//! Times as a report spells them.

use jiff::Timestamp;

pub(super) fn minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

pub(super) fn second(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Writes a period to the minute, naming the day once where it can.
pub(super) fn period(first: Timestamp, last: Timestamp) -> String {
    let day = |time: Timestamp| time.strftime("%-d %b %Y").to_string();
    let clock = |time: Timestamp| time.strftime("%H:%M").to_string();
    let start = format!("{}, {}", day(first), clock(first));
    if day(first) != day(last) {
        format!("{start} to {}, {} UTC", day(last), clock(last))
    } else if clock(first) != clock(last) {
        format!("{start} to {} UTC", clock(last))
    } else {
        format!("{start} UTC")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_repeats_only_what_changes() {
        let from_nine = |last: &str| {
            period(
                "2026-03-10T09:00:00Z".parse().unwrap(),
                last.parse().unwrap(),
            )
        };
        assert_eq!(from_nine("2026-03-10T09:00:30Z"), "10 Mar 2026, 09:00 UTC");
        assert_eq!(
            from_nine("2026-03-10T17:05:00Z"),
            "10 Mar 2026, 09:00 to 17:05 UTC"
        );
        assert_eq!(
            from_nine("2026-04-01T09:00:00Z"),
            "10 Mar 2026, 09:00 to 1 Apr 2026, 09:00 UTC"
        );
    }
}
