//! Datasets in the open-bots layout: binding one, and making one.

mod answer_key;
mod bind;
pub mod import;
mod layout;
mod panics;
mod progress;
mod provenance;
mod read;
mod write;

pub use answer_key::{AnswerKey, Attack, KeyFile};
pub use bind::{BoundDataset, FileList, LocatedDataset, Snapshot, Source, bind, locate};
pub use layout::{EVENT_COLUMNS, MANIFESTS, PARQUET};
pub use provenance::{
    Caveat, CaveatKind, ImportedFile, Originals, Provenance, Redaction, RedactionRules,
};
pub use read::{StoredEvent, read_events};
pub use write::{
    Address, DatasetWriter, Earlier, Editor, Event, Mover, Place, check_is_vacant,
    write_edited_copy,
};
