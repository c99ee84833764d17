//! When a retained cell and a recomputed one count as the same.

use std::borrow::Cow;

use serde_json::Value;

/// Well above what the order of adding two million doubles changes, unless they cancel.
const RELATIVE_TOLERANCE: f64 = 1e-9;
/// A cut falls between characters or escapes, so up to this many bytes before the cap.
pub(super) const CUT_SLACK: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Comparison {
    #[default]
    Exact,
    /// Floats may differ in their last digits.
    Rounded,
    /// A list whose items may come in any order.
    ShuffledList,
    /// Pieces joined by this separator, in any order.
    ShuffledText(String),
    /// Nothing can be said of this column.
    Ignored,
}

/// A cell as the text that a cut would shorten.
pub(super) fn text_of(cell: &Value) -> Cow<'_, str> {
    match cell {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

impl Comparison {
    /// `cut_to` is the cap that `retained` was cut at; `fresh` is whole, or cut well after that.
    pub fn accepts(&self, retained: &Value, cut_to: Option<usize>, fresh: &Value) -> bool {
        match (self, cut_to, retained, fresh) {
            (Self::Ignored, ..) => true,
            (_, Some(cap), ..) => {
                let (start, whole) = (text_of(retained), text_of(fresh));
                (cap.saturating_sub(CUT_SLACK)..=cap).contains(&start.len())
                    && whole.len() > cap
                    && whole.starts_with(&*start)
            }
            (Self::Rounded, ..) => are_close(retained, fresh),
            (Self::ShuffledList, _, Value::Array(a), Value::Array(b)) => {
                sorted(a.iter().map(Value::to_string)) == sorted(b.iter().map(Value::to_string))
            }
            (Self::ShuffledText(separator), _, Value::String(a), Value::String(b)) => {
                sorted(a.split(separator)) == sorted(b.split(separator))
            }
            _ => retained == fresh,
        }
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
}

fn are_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() && b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap_or(0.0), b.as_f64().unwrap_or(0.0));
            (a - b).abs() <= RELATIVE_TOLERANCE * a.abs().max(b.abs())
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_close(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| are_close(a, b))
        }
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_floats_have_a_tolerance() {
        let close = |a: Value, b: Value| Comparison::Rounded.accepts(&a, None, &b);
        assert!(close(json!([0.1 + 0.2]), json!([0.3])));
        assert!(!close(json!(1000.0), json!(1000.001)));
        assert!(!close(
            json!(1_000_000_000_000_u64),
            json!(1_000_000_000_001_u64)
        ));
        assert!(!Comparison::Exact.accepts(&json!(0.1 + 0.2), None, &json!(0.3)));
    }

    #[test]
    fn a_cut_cell_is_the_start_of_a_longer_one_and_says_so() {
        let whole = json!("abcdefghij");
        let accepts = |cell: &str, cut_to| Comparison::Exact.accepts(&json!(cell), cut_to, &whole);
        assert!(accepts("abcdef", Some(6)));
        assert!(!accepts("abcdef", None));
        assert!(!accepts("abcdeX", Some(6)));
        assert!(!accepts("a", Some(6)));
        assert!(!accepts("abcdefghij", Some(10)));
        assert!(Comparison::Exact.accepts(&json!("[1,2"), Some(4), &json!([1, 2, 3])));
    }

    #[test]
    fn shuffling_keeps_every_piece() {
        let joined = Comparison::ShuffledText(", ".into());
        assert!(joined.accepts(&json!("a b, c"), None, &json!("c, a b")));
        assert!(!joined.accepts(&json!("b a, c"), None, &json!("c, a b")));
        assert!(!Comparison::ShuffledList.accepts(&json!([1, 1, 2]), None, &json!([1, 2, 2])));
    }
}
