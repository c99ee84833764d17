//! The texts in a query's rows, and whether they hold a value.

use std::borrow::Cow;
use std::collections::HashSet;

use livefire_ledger::Query;
use livefire_logs::search::Indicator;
use livefire_logs::unescape_bytes;
use serde_json::Value;

/// The distinct texts in some of a query's rows, at any depth of a nested value. Column names are
/// not included.
pub(crate) struct RowTexts<'a>(HashSet<(Cow<'a, str>, Cell)>);

/// The cell that a text is from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cell {
    column: usize,
    is_cut: bool,
}

impl<'a> RowTexts<'a> {
    pub(crate) fn of(query: &'a Query) -> Self {
        Self::new(&query.cut_cells(), query.rows.iter().zip(0..))
    }

    /// Each row comes with its number, as `cut_cells` counts them.
    pub(crate) fn new(
        cut_cells: &HashSet<(usize, usize)>,
        rows: impl IntoIterator<Item = (&'a Vec<Value>, usize)>,
    ) -> Self {
        let (mut texts, mut pending) = (HashSet::new(), Vec::new());
        for (cells, row) in rows {
            let cell = |column| Cell {
                column,
                is_cut: cut_cells.contains(&(row, column)),
            };
            pending.extend(cells.iter().zip((0..).map(cell)));
        }
        while let Some((value, cell)) = pending.pop() {
            let mut add = |text| _ = texts.insert((text, cell));
            match value {
                Value::Null => {}
                Value::String(text) => {
                    add(Cow::from(text));
                    // A blob puts one more layer of escapes around those of its event.
                    if text.contains("\\x") {
                        add(unescape_bytes(text));
                    }
                }
                Value::Array(items) => pending.extend(items.iter().map(|item| (item, cell))),
                Value::Object(members) => {
                    members.keys().map(Cow::from).for_each(add);
                    pending.extend(members.values().map(|member| (member, cell)));
                }
                Value::Bool(_) | Value::Number(_) => add(value.to_string().into()),
            }
        }
        Self(texts)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(text, _)| text.as_ref())
    }

    /// The texts that were not cut.
    pub(crate) fn whole(&self) -> impl Iterator<Item = (&str, usize)> {
        let whole = self.0.iter().filter(|(_, cell)| !cell.is_cut);
        whole.map(|(text, cell)| (text.as_ref(), cell.column))
    }

    /// Whether a string holds `value` with no change of case and no escape undone.
    pub(crate) fn holds_verbatim(&self, value: &str) -> bool {
        let mut texts = self.0.iter();
        texts.any(|text| matches!(text, (Cow::Borrowed(returned), _) if returned.contains(value)))
    }

    /// Each text that holds the value, with its column.
    pub(super) fn holding(&self, indicator: &Indicator) -> impl Iterator<Item = (&str, usize)> {
        let holding = self.0.iter().filter(|(text, cell)| match cell.is_cut {
            true => indicator.is_in_start(text),
            false => indicator.is_in(text),
        });
        holding.map(|(text, cell)| (text.as_ref(), cell.column))
    }

    pub(crate) fn holds(&self, indicator: &Indicator) -> bool {
        self.holding(indicator).next().is_some()
    }
}

/// Gives the text of `row` in the first column called `name`.
pub(crate) fn cell_named<'r>(name: &str, query: &Query, row: &'r [Value]) -> Option<&'r str> {
    row.get(query.columns_named(name).next()?)?.as_str()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_are_searched_through_their_escapes() {
        #[rustfmt::skip]
        let cases = [
            (json!(r#"{"Image":"C:\\Temp\\a.exe"}"#), r"c:\temp\A.exe", true),
            (json!(r#""{\"Image\":\"C:\\\\new\"}""#), r"C:\new", true),
            (json!(r"C:\new"), r"C:\new", true),
            (json!(r"https:\/\/example.com\/?a\u0026b"), "https://example.com/?a&b", true),
            (json!(r"\ud83d\ude00 caf\u00e9 \ud83d"), "😀 café", true),
            (json!(r"C:\x5C\x5Ccaf\xC3\xA9\xFF"), r"C:\café", true),
            (json!("<Data>a &amp;&amp; &#98;&#x63; &é; &"), "a && bc", true),
            (json!(r"cut in an escape \u00"), "in an escape", true),
            (json!(r"\u0022192.0.2.1\u0022"), "192.0.2.1", true),
            (json!("ping%20192.0.2.1"), "192.0.2.1", true),
            (json!("192.0.2.15"), "192.0.2.1", false),
            (json!("2001:db8::ab"), "2001:db8::a", false),
            (json!({"key": [{"port": 4444}]}), "4444", true),
            (json!(["ab", "cd"]), "abcd", false),
            (json!(["ab", "ab"]), "ab\0ab", false),
            (json!(null), "null", false),
        ];
        for (cell, value, is_held) in cases {
            let row = vec![cell.clone()];
            let held = RowTexts::new(&HashSet::new(), [(&row, 0)]).holds(&Indicator::new(value));
            assert_eq!(held, is_held, "{value} in {cell}");
        }
    }
}
