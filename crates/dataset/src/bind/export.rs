//! Copies one snapshot of a dataset, without what was appended later or is no part of it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use livefire_common::files::{copy_to_new, open_regular};

use crate::bind::{BoundDataset, Source};
use crate::layout::{
    EVENTS, PARQUET, PARQUET_MANIFEST, PROVENANCE_MANIFEST, VALIDATION_MANIFEST, batch_name,
    batch_of, batch_receipt,
};

/// A copy has this file if the original was bound by a catalogue, and so may have no manifests.
const CATALOGUE: &str = "catalogue.json";

impl BoundDataset {
    /// Copies the files, which were bound at `source`, into the new directory `to`.
    /// [`Source::of_copy`] binds them there with the same digests.
    pub fn copy_to(&self, source: &Source, to: &Path) -> io::Result<()> {
        let copy = |from: &Path, to: &Path| {
            copy_to_new(open_regular(from, File::options().read(true))?, to)
        };
        let files = self.files();
        for relative in &files.relative_paths {
            copy(&files.base.join(relative), &to.join(PARQUET).join(relative))?;
        }
        let batches = files.relative_paths.iter().map(|it| batch_of(it)).max();
        let own = [VALIDATION_MANIFEST, PARQUET_MANIFEST, PROVENANCE_MANIFEST];
        let mut manifests = Vec::from(own.map(String::from));
        for number in 2..=batches.unwrap_or(1) {
            manifests.extend(own.map(|it| format!("{EVENTS}/{}/{it}", batch_name(number))));
            manifests.push(batch_receipt(number));
        }
        for manifest in manifests
            .iter()
            .filter(|it| source.root().join(it).exists())
        {
            copy(&source.root().join(manifest), &to.join(manifest))?;
        }
        if let Source::Catalogue { .. } = source {
            fs::write(to.join(CATALOGUE), format!("{:#}\n", self.catalogue()))?;
        }
        Ok(())
    }
}

impl Source {
    /// The dataset that [`BoundDataset::copy_to`] wrote into `directory`.
    pub fn of_copy(directory: &Path) -> Self {
        let file = directory.join(CATALOGUE);
        match file.is_file() {
            true => Self::Catalogue {
                file,
                data_root: directory.to_owned(),
                skip_object_verification: false,
            },
            false => Self::OutputRoot(directory.to_owned()),
        }
    }
}
