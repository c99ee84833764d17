//! The index as the engine uses it. Whatever goes wrong here, the dataset's own files still answer.

use crate::aids::{FieldCatalog, names_a_relation};
use livefire_duck::Database;
use livefire_index::{Index, PartialResult, Session, Unusable};
use livefire_ledger::Caps;
use livefire_sql::{AuthorizedSelect, nodes};
use serde_json::Value;

use crate::encode::{self, Table};
use crate::index_state::IndexState;
use crate::protocol::Setup;

#[derive(Default)]
pub(super) struct OptionalIndex {
    /// Checked against its own digests, and not yet against the dataset's.
    unbound: Option<Index>,
    session: Option<Session>,
    has_catalog: bool,
    /// `None` if no index was asked for.
    state: Option<IndexState>,
}

impl OptionalIndex {
    /// Called while the server is still hashing the dataset.
    pub fn open(setup: &Setup) -> Self {
        let mut opened = Self::default();
        match setup.index_dir.as_deref().map(Index::open) {
            Some(Ok(index)) => opened.unbound = Some(index),
            Some(Err(cause)) => opened.give_up(&cause),
            None => {}
        }
        opened
    }

    /// Puts the index to use if it is of this dataset, and returns the survey that it holds.
    pub fn bind(&mut self, database: &Database, dataset_sha256: &str) -> Option<FieldCatalog> {
        let index = self.unbound.take()?;
        let start = || {
            index.confirm_dataset(dataset_sha256)?;
            let catalog: Option<FieldCatalog> = serde_json::from_slice(&index.summaries()?).ok();
            let state = IndexState::in_use(index.unstored_columns());
            let session = (database.connect())
                .and_then(|connection| Session::new(connection, index))
                .map_err(|error| Unusable::Damaged(error.message))?;
            Ok((session, state, catalog))
        };
        let (session, state, catalog) = start().map_err(|cause| self.give_up(&cause)).ok()?;
        (self.session, self.state) = (Some(session), Some(state));
        self.has_catalog = catalog.is_some();
        catalog
    }

    pub fn state(&self) -> Option<IndexState> {
        self.state.clone()
    }

    /// `None` if the statement has to run on the dataset's own files.
    pub fn first_page(&mut self, select: &AuthorizedSelect, caps: &Caps) -> Option<Table> {
        let session = self.session.as_ref()?;
        let outcome = session.run(select.tree(), |connection| {
            encode::first_page(connection, select.sql(), caps)
        });
        outcome.map_err(|cause| self.give_up(&cause)).ok()?
    }

    /// Whether the statement reads only relations that the index's survey has filled.
    pub fn holds_answer(&self, select: &AuthorizedSelect) -> bool {
        let is_events = |node: &Value| {
            let table = node["table_name"].as_str();
            table.is_some_and(|name| name.eq_ignore_ascii_case("events"))
        };
        self.has_catalog && names_a_relation(select.tree()) && !nodes(select.tree()).any(is_events)
    }

    fn give_up(&mut self, cause: &Unusable) {
        (self.session, self.state) = (None, Some(IndexState::unusable(cause)));
    }
}

impl PartialResult for Table {
    fn row_count(&self) -> u64 {
        self.rows.len() as u64
    }

    fn left_rows(&self) -> bool {
        (self.truncation.as_ref()).is_some_and(|cut| cut.rows_cut_by.is_some())
    }
}
