//! What in a cited query's rows comes from the events, and what from its own statement.

use std::collections::BTreeSet;
use std::ops::Range;

use livefire_common::Failure;
use livefire_data_host::lookup::ReturnedRaw;
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::Query;
use livefire_logs::search::Indicator;
use livefire_sql::Origin;

pub(crate) struct Sources {
    /// There is one for each column.
    origins: Vec<Origin>,
    /// The addresses that stand beside a `raw` which is not their event's.
    pub(super) raw_mismatches: BTreeSet<String>,
    /// Whether the statement can have written part of such a `raw`, or its address. If not, it only
    /// paired the values of different events, as two aggregates do.
    pub(super) may_invent_events: bool,
}

impl Sources {
    pub(crate) fn of(
        query: &Query,
        engine: &QueryEngine,
        cancel: &Cancel,
    ) -> Result<Self, Failure> {
        let lineage = engine.lineage(query, cancel)?;
        let mut sources = Self {
            origins: lineage.origins,
            raw_mismatches: BTreeSet::new(),
            may_invent_events: false,
        };
        let columns = query
            .column_named("event_address")
            .zip(query.column_named("raw"));
        let Some((address, raw)) = columns.filter(|_| !lineage.shows_events_as_they_are) else {
            return Ok(sources);
        };
        let origins = [address, raw].map(|column| &sources.origins[column]);
        let cut_cells = query.cut_cells();
        let rows = query.rows.iter().enumerate();
        let rows = rows.filter(|&(row, _)| !cut_cells.contains(&(row, address)));
        let returned = rows.filter_map(|(_, cells)| {
            Some(ReturnedRaw {
                event_address: cells[address].as_str()?.to_owned(),
                raw: cells[raw].as_str()?.to_owned(),
                may_be_a_part: origins[1].may_be_evidence(),
            })
        });
        sources.raw_mismatches = engine.compare_raw(returned.collect(), cancel)?;
        sources.may_invent_events = origins
            .iter()
            .any(|it| !it.may_be_evidence() || it.literals().next().is_some());
        Ok(sources)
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
