//! Binds a dataset: finds its Parquet files, checks them against their manifests or catalogue,
//! and hashes them. `docs/datasets.md` describes the gates and the digests.

pub(crate) mod batches;
mod bound;
mod catalogue;
pub(crate) mod document;
mod export;
pub(crate) mod fingerprint;
mod footer;
mod gates;
mod located;
mod manifest;
mod remembered;
mod root;
pub(crate) mod tree;

use std::path::{Path, PathBuf};

use livefire_common::Failure;

pub use bound::BoundDataset;
pub use catalogue::Snapshot;
pub use located::{FileList, LocatedDataset, locate};

/// Where the operator says that the dataset is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A directory with `manifests/` and `parquet/`.
    OutputRoot(PathBuf),
    /// A snapshot whose objects, below `data_root`, are listed in `file`.
    Catalogue {
        file: PathBuf,
        data_root: PathBuf,
        skip_object_verification: bool,
    },
}

impl Source {
    /// The directory that holds the files.
    pub fn root(&self) -> &Path {
        let (Self::OutputRoot(root)
        | Self::Catalogue {
            data_root: root, ..
        }) = self;
        root
    }
}

/// Runs every gate but `row_count`, which needs an engine: see [`BoundDataset::confirm_rows`].
pub fn bind(source: &Source) -> Result<BoundDataset, Failure> {
    locate(source)?.bind()
}
