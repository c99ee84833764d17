//! What the user is told about the index.

use std::sync::Mutex;

use livefire_common::{lock, printable};
use livefire_index::Unusable;
use serde::{Deserialize, Serialize};

/// The `index` of `database_info`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexState {
    /// `ready`, `absent`, `partial`, `stale` or `damaged`.
    pub status: String,
    /// What keeps the index from answering, and what to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

impl IndexState {
    pub(crate) fn in_use(unstored_columns: Vec<String>) -> Self {
        let notice = (!unstored_columns.is_empty()).then(|| {
            format!(
                "The index does not store columns of some types, so a query that reads one of \
                 these takes the slower path: {}.",
                unstored_columns.join(", ")
            )
        });
        Self {
            status: "ready".to_owned(),
            notice,
        }
    }

    pub(crate) fn unusable(cause: &Unusable) -> Self {
        let remedy = match cause {
            Unusable::Outgrown => "extends it",
            _ => "builds it anew",
        };
        // The image names an index directory whether or not one is mounted there.
        let notice = (*cause != Unusable::Empty).then(|| {
            format!(
                "Queries read the dataset's own files, which is slower, because {cause}. \
                 `livefire-data index` {remedy}: give it the same --index-dir, and then restart \
                 the server."
            )
        });
        Self {
            status: cause.status().to_owned(),
            notice,
        }
    }
}

/// The state that the worker last reported.
#[derive(Default)]
pub(crate) struct IndexWatch(Mutex<Option<IndexState>>);

impl IndexWatch {
    pub(crate) fn state(&self) -> Option<IndexState> {
        lock(&self.0).clone()
    }

    /// Logs the notice, and returns it, if it is news.
    pub(crate) fn report(&self, state: Option<IndexState>) -> Option<String> {
        let before = std::mem::replace(&mut *lock(&self.0), state.clone());
        let notice = state
            .filter(|state| Some(state) != before.as_ref())?
            .notice?;
        tracing::warn!("{}", printable(&notice));
        Some(notice)
    }
}
