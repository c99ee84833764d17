//! Searches the events for a flag's indicators, all of them in one pass.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use livefire_common::lock;
use livefire_duck::{Arguments, Body, Connection, Result, ScalarFunction};
use livefire_index::Wanted;
use livefire_logs::search::IndicatorSet;

use super::events::Events;
use crate::lookup::{Found, Search};

/// The columns that are searched. The first three have few distinct values.
const SEARCHED: [&str; 5] = ["host", "source", "sourcetype", "event_address", "raw"];

/// Notes which values of the running pass a text holds, and says whether all have been found. As a
/// function it runs on all of DuckDB's threads. The policy refuses its name.
static FOUND_ALL: ScalarFunction = ScalarFunction {
    name: "__found_all",
    parameters: &["text", "event_address"],
    optional: 0,
    body: Body::Boolean(found_all),
};

/// A function has no state of its own, and a worker answers one request at a time.
static RUNNING: Mutex<Option<Arc<Pass>>> = Mutex::new(None);

struct Pass {
    values: IndicatorSet,
    /// For each value that has been found, the address that came with its text.
    holders: Vec<OnceLock<Option<String>>>,
}

pub(super) fn register(connection: &Connection) -> Result<()> {
    connection.register_scalar(&FOUND_ALL)
}

fn found_all(arguments: &Arguments) -> Vec<Option<bool>> {
    let Some(pass) = lock(&RUNNING).clone() else {
        return Vec::new();
    };
    let is_missing = |place: usize| pass.holders[place].get().is_none();
    for row in 0..arguments.row_count() {
        let text = arguments.text(0, row).unwrap_or_default();
        for place in pass.values.found_in(&text, is_missing) {
            pass.holders[place].get_or_init(|| arguments.text(1, row).map(String::from));
        }
    }
    vec![Some(!(0..pass.holders.len()).any(is_missing)); arguments.row_count()]
}

impl Events<'_> {
    pub fn find(&mut self, search: &Search) -> Result<Found> {
        let mut found = Found::default();
        let has_index = self.paths.index.is_in_use();
        let likely = search.likely_addresses.iter().filter(|_| !has_index);
        let indicators = Vec::from_iter(search.indicators.iter().map(String::as_str));
        self.search_events(&search.addresses, &indicators, &mut found)?;
        let values = missing(search, &found);
        if !values.is_empty() {
            self.search_events(&likely.cloned().collect(), &values, &mut found)?;
        }

        // The index makes `raw` the quickest column to search, and otherwise it is the slowest.
        let mut columns = SEARCHED;
        columns.rotate_right(usize::from(has_index));
        for column in columns {
            let values = missing(search, &found);
            if !values.is_empty() {
                self.search_column(column, &values, &mut found)?;
            }
        }
        Ok(found)
    }

    fn search_events(
        &mut self,
        addresses: &BTreeSet<String>,
        values: &[&str],
        found: &mut Found,
    ) -> Result<()> {
        let set = IndicatorSet::new(values);
        let outputs = SEARCHED.map(|it| self.text_of(if values.is_empty() { "NULL" } else { it }));
        self.each(addresses, outputs, |address, texts| {
            found.addresses.insert(address.to_owned());
            for place in texts.iter().flat_map(|text| set.found_in(text, |_| true)) {
                let holders = found.holders.entry(values[place].to_owned()).or_default();
                holders.insert(address.to_owned());
            }
        })
    }

    /// The pass ends as soon as no value is missing.
    fn search_column(&mut self, column: &str, values: &[&str], found: &mut Found) -> Result<()> {
        let pass = Arc::new(Pass {
            values: IndicatorSet::new(values),
            holders: values.iter().map(|_| OnceLock::new()).collect(),
        });
        *lock(&RUNNING) = Some(Arc::clone(&pass));
        let (text, address) = (self.text_of(column), self.text_of("event_address"));
        let sql = match SEARCHED[..3].contains(&column) {
            // DuckDB would move a filter below a DISTINCT.
            true => format!(
                "SELECT __found_all(text, NULL) FROM (SELECT DISTINCT {text} AS text FROM events)"
            ),
            false => format!("SELECT 1 FROM events WHERE __found_all({text}, {address}) LIMIT 1"),
        };
        let execute = |connection: &Connection| connection.execute(&sql);
        match column {
            "raw" => self.paths.look_up(Wanted::Holding(values), execute)?,
            _ => self
                .paths
                .set_serial(false)
                .and_then(|()| execute(&self.paths.plain))?,
        }
        for (&value, holder) in values.iter().zip(&pass.holders) {
            if let Some(address) = holder.get() {
                found
                    .holders
                    .insert(value.to_owned(), address.iter().cloned().collect());
            }
        }
        Ok(())
    }
}

fn missing<'a>(search: &'a Search, found: &Found) -> Vec<&'a str> {
    let values = search.anywhere.iter().map(String::as_str);
    values
        .filter(|value| !found.holders.contains_key(*value))
        .collect()
}
