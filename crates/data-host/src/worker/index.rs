//! The index as the engine uses it. Whatever goes wrong here, the dataset's own files still answer.

use livefire_duck::Database;
use livefire_index::{Index, PartialResult, Session, Unusable};
use livefire_sql::AuthorizedSelect;

use crate::aids::FieldCatalog;
use crate::encode::Table;
use crate::index_state::IndexState;
use crate::protocol::Setup;

#[derive(Default)]
pub(super) struct OptionalIndex {
    /// An index that has passed its own checksums, and awaits the dataset's digest.
    unbound: Option<Index>,
    session: Option<Session>,
    has_catalog: bool,
    /// `None` if no index was asked for.
    state: Option<IndexState>,
}

impl OptionalIndex {
    /// This runs while the server is still hashing the dataset.
    pub fn open(setup: &Setup) -> Self {
        let mut opened = Self::default();
        match setup.index_dir.as_deref().map(Index::open) {
            Some(Ok(index)) => opened.unbound = Some(index),
            Some(Err(cause)) => opened.give_up(&cause),
            None => {}
        }
        opened
    }

    /// Puts the index to use if it is of this dataset, and returns its field catalog.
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

    pub fn is_in_use(&self) -> bool {
        self.session.is_some()
    }

    /// What `run` gets from the index. `None` if the dataset's own files have to answer.
    pub fn answer<T>(
        &mut self,
        run: impl FnOnce(&Session) -> Result<Option<T>, Unusable>,
    ) -> Option<T> {
        let outcome = run(self.session.as_ref()?);
        outcome.map_err(|cause| self.give_up(&cause)).ok()?
    }

    /// Whether the statement reads only relations that the index's field catalog has filled.
    pub fn holds_answer(&self, select: &AuthorizedSelect) -> bool {
        self.has_catalog && select.reads_any_relation() && !select.reads("events")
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
