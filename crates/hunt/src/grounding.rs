//! Grounds a flag: a value must be in the rows that the flag cites, and also in `events`, because
//! a statement can return anything. `submit_flag` records the result, and `verify` recomputes it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use livefire_data_host::FlagValues;
use livefire_ledger::{Claim, Grounded, Grounding, Query, Ungrounded, UngroundedReason};
use livefire_logs::search::Indicator;
use livefire_logs::unescape_bytes;
use serde_json::Value;

/// The most events of one flag that are searched before all the others.
const MAX_LIKELY_EVENTS: usize = 500;
/// A longer cell is not taken for an event address.
const MAX_ADDRESS_BYTES: usize = 128;

/// The distinct texts in some of a query's rows, at any depth of a nested value, and whether each
/// was cut. Column names are not included.
pub(crate) struct RowTexts<'a>(HashSet<(Cow<'a, str>, bool)>);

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
            let is_cut = |column| cut_cells.contains(&(row, column));
            pending.extend(cells.iter().zip((0..).map(is_cut)));
        }
        while let Some((value, is_cut)) = pending.pop() {
            let mut add = |text| _ = texts.insert((text, is_cut));
            match value {
                Value::Null => {}
                Value::String(text) => {
                    add(Cow::from(text));
                    // A blob puts one more layer of escapes around those of its event.
                    if text.contains("\\x") {
                        add(unescape_bytes(text));
                    }
                }
                Value::Array(items) => pending.extend(items.iter().map(|item| (item, is_cut))),
                Value::Object(members) => {
                    members.keys().map(Cow::from).for_each(add);
                    pending.extend(members.values().map(|member| (member, is_cut)));
                }
                Value::Bool(_) | Value::Number(_) => add(value.to_string().into()),
            }
        }
        Self(texts)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(text, _)| text.as_ref())
    }

    /// Whether a text that was not cut is exactly `value`.
    pub(crate) fn has(&self, value: &str) -> bool {
        self.0.contains(&(value.into(), false))
    }

    /// Whether a string holds `value` with no change of case and no escape undone.
    pub(crate) fn holds_verbatim(&self, value: &str) -> bool {
        let mut texts = self.0.iter();
        texts.any(|text| matches!(text, (Cow::Borrowed(returned), _) if returned.contains(value)))
    }

    fn holding(&self, indicator: &Indicator) -> impl Iterator<Item = &str> {
        let holding = self.0.iter().filter(|(text, is_cut)| match is_cut {
            true => indicator.is_in_start(text),
            false => indicator.is_in(text),
        });
        holding.map(|(text, _)| text.as_ref())
    }

    pub(crate) fn holds(&self, indicator: &Indicator) -> bool {
        self.holding(indicator).next().is_some()
    }
}

/// Which of a flag's values have been seen in its cited rows so far.
pub(crate) struct Sightings {
    indicators: Vec<Sighting>,
    addresses: Vec<Sighting>,
    /// The events behind the rows that held an indicator, where the search does well to start.
    likely_events: Vec<String>,
}

#[derive(Default)]
struct Sighting {
    value: String,
    is_seen: bool,
    /// The short cells that end in this event address. A path may hold any punctuation, so only
    /// `events` can tell another address, `Copy of auth.log:1`, from `seen at auth.log:1`.
    longer_cells: BTreeSet<String>,
}

impl Sightings {
    pub(crate) fn new(claim: &Claim) -> Self {
        let addresses = claim.event_addresses.iter().map(String::as_str);
        let unseen = |value: &str| Sighting {
            value: value.to_owned(),
            ..Sighting::default()
        };
        Self {
            indicators: claim.indicator_values().into_iter().map(unseen).collect(),
            addresses: addresses.map(unseen).collect(),
            likely_events: Vec::new(),
        }
    }

    /// Notes what a cited query returned. `texts` are those of its rows.
    pub(crate) fn look_in(&mut self, query: &Query, texts: &RowTexts<'_>) {
        for address in self.addresses.iter_mut().filter(|each| !each.is_seen) {
            address.look_for_address(texts);
        }
        let mut saw_more = false;
        for indicator in self.indicators.iter_mut().filter(|each| !each.is_seen) {
            indicator.is_seen = texts.holds(&Indicator::new(&indicator.value));
            saw_more |= indicator.is_seen;
        }
        let mut names = query.columns.iter().map(|column| &column.name);
        if saw_more && let Some(column) = names.position(|name| name == "event_address") {
            let addresses = query
                .rows
                .iter()
                .filter_map(|row| row.get(column)?.as_str());
            let room = MAX_LIKELY_EVENTS - self.likely_events.len();
            self.likely_events
                .extend(addresses.take(room).map(String::from));
        }
    }

    /// Sorts the values. `events` is `None` if their search failed.
    pub(crate) fn grounding(&self, events: Option<&FlagValues>) -> Grounding {
        Grounding {
            indicators: sort(&self.indicators, events.map(|found| &found.indicators)),
            event_addresses: sort(&self.addresses, events.map(|found| &found.addresses)),
        }
    }
}

impl Sighting {
    fn look_for_address(&mut self, texts: &RowTexts<'_>) {
        self.is_seen = texts.has(&self.value) || {
            let address = Indicator::event_address(&self.value);
            texts.holding(&address).any(|text| {
                let may_be_another = text.len() <= MAX_ADDRESS_BYTES && text.ends_with(&self.value);
                self.longer_cells
                    .extend(may_be_another.then(|| text.to_owned()));
                !may_be_another
            })
        };
    }

    /// What must be looked up in `events` to ground this value.
    fn questions(&self) -> impl Iterator<Item = String> {
        let may_be_seen = self.is_seen || !self.longer_cells.is_empty();
        let value = may_be_seen.then_some(&self.value);
        value.into_iter().chain(&self.longer_cells).cloned()
    }
}

fn sort(sightings: &[Sighting], in_events: Option<&BTreeSet<String>>) -> Grounded {
    let is_in_events = |value| in_events.is_some_and(|found| found.contains(value));
    let mut sorted = Grounded::default();
    for each in sightings {
        let value = each.value.clone();
        let reason = if !each.is_seen && each.longer_cells.iter().all(is_in_events) {
            UngroundedReason::NotInCitedRows
        } else if in_events.is_none() {
            UngroundedReason::EventsNotSearched
        } else if is_in_events(&each.value) {
            sorted.grounded.push(value);
            continue;
        } else {
            UngroundedReason::NotInEvents
        };
        sorted.ungrounded.push(Ungrounded { value, reason });
    }
    sorted
}

/// What to look up in `events`, in one search, to ground these flags.
pub(crate) fn questions<'a>(flags: impl IntoIterator<Item = &'a Sightings>) -> FlagValues {
    let mut wanted = FlagValues::default();
    for flag in flags {
        (wanted.indicators).extend(flag.indicators.iter().flat_map(Sighting::questions));
        (wanted.addresses).extend(flag.addresses.iter().flat_map(Sighting::questions));
        wanted.addresses.extend(flag.likely_events.iter().cloned());
    }
    wanted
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
