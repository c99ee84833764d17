//! Numbers and times as a report spells them.

use jiff::Timestamp;

/// Writes a number with a comma between thousands.
pub(super) fn number(value: impl ToString) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (place, digit) in digits.char_indices() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// Writes a count with its noun, as in `1 query` and `2 queries`.
pub(super) fn counted(count: impl ToString, noun: &str) -> String {
    match (number(count), noun.strip_suffix('y')) {
        (count, _) if count == "1" => format!("1 {noun}"),
        (count, Some(stem)) => format!("{count} {stem}ies"),
        (count, None) if noun.ends_with('s') => format!("{count} {noun}es"),
        (count, None) => format!("{count} {noun}s"),
    }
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
    fn counts_are_grouped_and_agree_with_their_nouns() {
        assert_eq!(counted(1, "query"), "1 query");
        assert_eq!(counted(2_030_269, "query"), "2,030,269 queries");
        assert_eq!(counted(0, "event address"), "0 event addresses");
        assert_eq!(counted(100, "row"), "100 rows");
    }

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
