//! Reads events by their addresses. The addresses are an agent's text.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use livefire_common::json;
use livefire_duck::{Connection, Result};
use livefire_index::Wanted;
use livefire_ledger::Column;
use livefire_logs::search::Term;

use super::paths::Paths;
use crate::lookup::{Event, ReturnedRaw};

/// A subquery lets DuckDB skip the other rows' `raw`; a literal list does not.
const IS_LISTED: &str = "event_address::VARCHAR IN (SELECT unnest($1::JSON::VARCHAR[]))";

pub(super) struct Events<'a> {
    pub paths: &'a mut Paths,
    pub columns: &'a [Column],
}

impl Events<'_> {
    /// The SQL for a column as text, which is NULL if the dataset lacks it.
    pub fn text_of(&self, column: &str) -> String {
        format!("{}::VARCHAR", self.column_or_null(column))
    }

    fn column_or_null<'n>(&self, column: &'n str) -> &'n str {
        if self.has(column) { column } else { "NULL" }
    }

    fn has(&self, column: &str) -> bool {
        (self.columns.iter()).any(|it| it.name.eq_ignore_ascii_case(column))
    }

    /// Shows `visit` the address and the `outputs` of each of these events, perhaps twice. NULL is
    /// an empty text.
    pub fn each<const N: usize>(
        &mut self,
        addresses: &BTreeSet<String>,
        outputs: [String; N],
        mut visit: impl FnMut(&str, [&str; N]),
    ) -> Result<()> {
        if addresses.is_empty() || !self.has("event_address") {
            return Ok(());
        }
        let outputs = outputs.map(|output| format!(", {output}")).concat();
        let sql = format!("SELECT event_address::VARCHAR{outputs} FROM events WHERE {IS_LISTED}");
        let list = json::text(addresses);
        self.paths
            .look_up(Wanted::At(addresses), |connection: &Connection| {
                let mut rows = connection.query(&sql, &[&list])?;
                while let Some(chunk) = rows.next_chunk()? {
                    let vectors = chunk.vectors()?;
                    for row in 0..chunk.row_count() {
                        let text = |at: usize| {
                            str::from_utf8(vectors[at].bytes(row).unwrap_or_default())
                                .unwrap_or_default()
                        };
                        visit(text(0), std::array::from_fn(|at| text(at + 1)));
                    }
                }
                Ok(())
            })
    }

    pub fn at(
        &mut self,
        addresses: &BTreeSet<String>,
        raw_bytes: usize,
    ) -> Result<HashMap<String, Event>> {
        let time = self.column_or_null("event_time");
        let outputs = [
            format!("epoch_us(TRY_CAST({time} AS TIMESTAMPTZ))::VARCHAR"),
            self.text_of("host"),
            self.text_of("source"),
            self.text_of("sourcetype"),
            self.text_of(if raw_bytes > 0 { "raw" } else { "NULL" }),
        ];
        let mut events = HashMap::new();
        self.each(
            addresses,
            outputs,
            |address, [time, host, source, sourcetype, raw]| {
                let event = Event {
                    time_micros: time.parse().ok(),
                    host: host.to_owned(),
                    source: source.to_owned(),
                    sourcetype: sourcetype.to_owned(),
                    raw: raw[..raw.floor_char_boundary(raw_bytes)].to_owned(),
                    is_cut: raw.len() > raw_bytes,
                };
                events.insert(address.to_owned(), event);
            },
        )?;
        Ok(events)
    }

    /// Gives the first address of each row whose text is that of none of its addresses.
    pub fn compare_raw(&mut self, rows: &[ReturnedRaw]) -> Result<BTreeSet<String>> {
        let mut rows_at = BTreeMap::<_, Vec<_>>::new();
        for (place, row) in rows.iter().enumerate() {
            for address in &row.event_addresses {
                rows_at.entry(address.clone()).or_default().push(place);
            }
        }
        let (addresses, mut is_matched) =
            (rows_at.keys().cloned().collect(), vec![false; rows.len()]);
        self.each(&addresses, [self.text_of("raw")], |address, [raw]| {
            for &place in rows_at.get(address).into_iter().flatten() {
                let row = &rows[place];
                is_matched[place] |=
                    row.raw == raw || row.may_be_a_part && is_part_of(&row.raw, raw);
            }
        })?;
        let unmatched = rows
            .iter()
            .zip(is_matched)
            .filter(|&(_, is_matched)| !is_matched);
        Ok(unmatched
            .filter_map(|(row, _)| row.event_addresses.first().cloned())
            .collect())
    }
}

/// Hunters shorten events, tidy their white space or replace it by `|`, and decode them, none of
/// which adds anything.
fn is_part_of(returned: &str, raw: &str) -> bool {
    let returned = returned.trim_matches(['.', '…']);
    let without_blanks = |text: &str| text.replace(|it: char| it.is_whitespace() || it == '|', "");
    Term::new(returned).is_in(raw)
        || Term::new(&without_blanks(returned)).is_in(&without_blanks(raw))
}
