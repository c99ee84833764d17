//! What in a cited query's rows comes from the events, and what from its own statement.

use std::collections::BTreeSet;
use std::ops::Range;

use livefire_common::Failure;
use livefire_data_host::lookup::ReturnedRaw;
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::Query;
use livefire_logs::search::Indicator;
use livefire_logs::unescape_bytes;
use livefire_sql::Origin;

pub(crate) struct Sources {
    /// There is one for each column.
    origins: Vec<Origin>,
    /// The addresses that stand beside a `raw` which is not their event's.
    pub(super) raw_mismatches: BTreeSet<String>,
    /// This is false where a mismatch is a common slip: in `min(event_address), min(raw)`, each
    /// aggregate takes a real value from an event of its own.
    pub(super) may_invent_events: bool,
}

impl Sources {
    pub(crate) fn of(
        query: &Query,
        engine: &QueryEngine,
        cancel: &Cancel,
    ) -> Result<Self, Failure> {
        let lineage = engine.lineage(query, cancel)?;
        let origins = lineage.origins;
        let (addresses, raws) = (
            query.columns_named("event_address"),
            query.columns_named("raw"),
        );
        let (addresses, raws) = (Vec::from_iter(addresses), Vec::from_iter(raws));
        let (cut_cells, mut returned) = (query.cut_cells(), Vec::new());
        for (row, cells) in query
            .rows
            .iter()
            .enumerate()
            .filter(|_| !lineage.shows_events_as_they_are)
        {
            let whole = addresses
                .iter()
                .filter(|&&column| !cut_cells.contains(&(row, column)));
            let beside =
                Vec::from_iter(whole.filter_map(|&it| Some(cells[it].as_str()?.to_owned())));
            returned.extend(
                raws.iter()
                    .filter(|_| !beside.is_empty())
                    .filter_map(|&column| {
                        let text = cells[column].as_str()?;
                        Some(ReturnedRaw {
                            event_addresses: beside.clone(),
                            raw: match query.columns[column].sql_type.as_str() {
                                "BLOB" => unescape_bytes(text).into_owned(),
                                _ => text.to_owned(),
                            },
                            may_be_a_part: origins[column].may_be_evidence(),
                        })
                    }),
            );
        }
        let mut compared = addresses
            .iter()
            .chain(&raws)
            .map(|&column| &origins[column]);
        let has_own_text =
            compared.any(|it| !it.may_be_evidence() || it.literals().next().is_some());
        Ok(Self {
            raw_mismatches: engine.compare_raw(returned, cancel)?,
            may_invent_events: has_own_text || !lineage.has_aggregates,
            origins,
        })
    }

    /// Whether the statement may itself have put `value` into `text`, which holds it. That is so if
    /// a literal holds it, or if literals spell it wherever it stands.
    pub(super) fn is_own(&self, value: &Indicator, text: &str, column: usize) -> bool {
        let origin = &self.origins[column];
        let has_literals = origin.literals().next().is_some();
        !origin.may_be_evidence()
            || origin.literals().any(|literal| value.is_in(literal))
            || has_literals
                && (value.places_in(text).into_iter()).all(|it| is_spelled(origin, text, it))
    }
}

/// Whether literals, side by side or overlapping, cover that part of `text`.
fn is_spelled(origin: &Origin, text: &str, place: Range<usize>) -> bool {
    let text = text.as_bytes();
    let mut covered = place.start;
    while covered < place.end {
        let ends = origin.literals().map(str::as_bytes).flat_map(|literal| {
            let starts = (covered + 1).saturating_sub(literal.len())..=covered;
            let spans = starts.map(|start| start..start + literal.len());
            spans.filter(|span| {
                (text.get(span.clone())).is_some_and(|it| it.eq_ignore_ascii_case(literal))
            })
        });
        match ends.map(|span| span.end).max() {
            Some(end) => covered = end,
            None => return false,
        }
    }
    true
}
