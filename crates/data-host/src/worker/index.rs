//! The index as the engine uses it. Whatever goes wrong here, the dataset's own files still answer.

use livefire_dataset::Snapshot;
use livefire_duck::Database;
use livefire_index::{Index, PartialResult, Session, Unusable};
use livefire_sql::AuthorizedSelect;

use super::plain_events::Files;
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

    /// Puts the index to use if it holds the last of `snapshots`, which is what `files` are, and
    /// returns its field catalog.
    pub fn bind(
        &mut self,
        database: &Database,
        files: &Files,
        snapshots: &[Snapshot],
    ) -> Option<FieldCatalog> {
        let (index, (ours, earlier)) = self.unbound.take().zip(snapshots.split_last())?;
        let start = || {
            let is_held = |snapshot: &Snapshot| index.holds(&snapshot.dataset_sha256);
            if !is_held(ours) && earlier.iter().any(is_held) {
                return Err(Unusable::Outgrown);
            }
            let index = index.narrowed_to(&ours.dataset_sha256, files.rows)?;
            let catalog: Option<FieldCatalog> =
                (index.summaries()?).and_then(|it| serde_json::from_slice(&it).ok());
            let state = IndexState::in_use(index.unstored_columns());
            let connection = (database.connect()).map_err(|it| Unusable::Damaged(it.message))?;
            let session = Session::new(connection, index, &files.reader)?;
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
        self.has_more_rows()
    }
}
