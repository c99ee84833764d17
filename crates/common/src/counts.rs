//! Numbers as they are written for people.

/// Writes a number with a comma between thousands.
pub fn number(value: impl ToString) -> String {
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
pub fn counted(count: impl ToString, noun: &str) -> String {
    match (number(count), noun.strip_suffix('y')) {
        (count, _) if count == "1" => format!("1 {noun}"),
        (count, Some(stem)) => format!("{count} {stem}ies"),
        (count, None) if noun.ends_with('s') => format!("{count} {noun}es"),
        (count, None) => format!("{count} {noun}s"),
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
}
