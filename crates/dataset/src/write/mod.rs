//! Writes events as a dataset in the open-bots layout.
//!
//! Events arrive in any order and are gathered by UTC day (`days`). A day that has filled a part
//! becomes one Parquet file (`part`), on a background thread (`pool`). Parts are cut by size
//! alone, so the same events in the same order always give the same bytes. Everything is written
//! in a hidden directory, and moved into place at the end (`staging`). A batch that is added to
//! a dataset (`append`) is written in the same way.

mod address;
mod append;
mod copy;
mod days;
mod edit;
mod manifests;
mod part;
mod pool;
mod row;
mod spill;
mod staging;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::path::Path;

use livefire_common::{Code, Failure};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::layout;
pub use address::Address;
use address::SeenAddresses;
pub use append::Earlier;
use append::NextBatch;
pub use copy::write_edited_copy;
use days::{Budget, Days};
pub use edit::{Editor, Mover, Place};
use manifests::Payload;
use pool::Pool;
use staging::Staging;
pub use staging::check_is_vacant;

/// One row of `events`. Its `row_id` is its place in the order of `push`, after the rows of
/// any earlier batches.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub address: Address<'a>,
    /// Microseconds since 1970, UTC. `None` is a NULL `event_time`, filed under 1970-01-01.
    pub time_micros: Option<i64>,
    pub host: &'a str,
    pub source: &'a str,
    pub sourcetype: &'a str,
    pub raw_bytes: &'a [u8],
    /// The text of `raw`, where it is not just `raw_bytes` read as lossy UTF-8.
    pub raw: Option<&'a str>,
}

/// What was written, without any earlier batches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub rows: u64,
    pub parquet_files: u64,
    pub parquet_bytes: u64,
    /// The SHA-256 of each event's `raw_bytes` and a newline, in `row_id` order.
    pub bronze_sha256: String,
}

/// A dataset in the making. Dropping it unfinished removes all that it wrote.
pub struct DatasetWriter {
    // Declared before `staging`, so that its threads end before their directory is removed.
    pool: Pool,
    days: Days,
    staging: Staging,
    /// `None` for a new dataset.
    batch: Option<NextBatch>,
    /// Declared after `staging`, so that the next append finds this one cleared away.
    _turn: Option<File>,
    addresses: SeenAddresses,
    bronze: Sha256,
    rows: u64,
    payload_bytes: u64,
}

impl DatasetWriter {
    /// Starts a dataset at `directory`, which must be absent or empty.
    pub fn create(directory: &Path) -> Result<Self, Failure> {
        Self::with_budget(directory, Budget::DEFAULT)
    }

    /// Starts a further batch of the dataset at `directory`, or the dataset if that is absent or
    /// empty. It waits for any other append there to end. No earlier file is ever changed.
    pub fn append(directory: &Path) -> Result<(Self, Earlier), Failure> {
        let turn = append::wait_for_turn(directory);
        let (mut writer, earlier) = if directory.join(layout::MANIFESTS).exists() {
            let (batch, earlier) = NextBatch::of(directory)?;
            let staging = Staging::for_batch(directory, batch.number)?;
            let mut writer = Self::start(staging, Budget::DEFAULT)?;
            writer.addresses = SeenAddresses::closed_to(earlier.prefixes.iter().cloned());
            writer.batch = Some(batch);
            (writer, earlier)
        } else {
            (Self::create(directory)?, Earlier::default())
        };
        writer._turn = turn;
        Ok((writer, earlier))
    }

    fn with_budget(directory: &Path, budget: Budget) -> Result<Self, Failure> {
        Self::start(Staging::create(directory)?, budget)
    }

    fn start(staging: Staging, budget: Budget) -> Result<Self, Failure> {
        let failed = |error| staging.failure(&error);
        Ok(Self {
            pool: Pool::start(staging.events()).map_err(failed)?,
            days: Days::new(staging.path(), budget).map_err(failed)?,
            staging,
            batch: None,
            _turn: None,
            addresses: SeenAddresses::default(),
            bronze: Sha256::new(),
            rows: 0,
            payload_bytes: 0,
        })
    }

    /// A directory for temporary files with no names, on the dataset's disk.
    pub(crate) fn scratch(&self) -> &Path {
        self.staging.path()
    }

    /// Adds an event. The addresses of one origin must ascend, which is what proves them unique.
    pub fn push(&mut self, event: Event<'_>) -> Result<(), Failure> {
        let failed = |error| self.staging.failure(&error);
        self.addresses.admit(event.address).map_err(failed)?;
        self.bronze.update(event.raw_bytes);
        self.bronze.update(b"\n");
        let row_id = self.batch.as_ref().map_or(0, |batch| batch.first_row_id) + self.rows;
        if let Some(part) = self.days.add(row_id, &event).map_err(failed)? {
            self.pool.submit(part).map_err(failed)?;
        }
        self.rows += 1;
        self.payload_bytes += event.raw_bytes.len() as u64;
        Ok(())
    }

    /// Writes the manifests, with `provenance` as `manifests/provenance.json`, and publishes.
    ///
    /// On `Ok` the dataset is whole and synced. After an error or a crash the destination holds
    /// no manifests, so nothing can bind it. A dataset that is appended to has the whole batch or
    /// none of it.
    pub fn finish(self, provenance: &impl Serialize) -> Result<Summary, Failure> {
        self.finish_watched(provenance, |_, _| Ok(()))
    }

    /// As `finish`, which can take long. Before each day that is still to be stored, `watch` gets
    /// its number and their total, and may abandon the dataset by failing.
    pub fn finish_watched(
        mut self,
        provenance: &impl Serialize,
        watch: impl Fn(usize, usize) -> Result<(), Failure>,
    ) -> Result<Summary, Failure> {
        let failed = |error| self.staging.failure(&error);
        let days = self.days.remaining();
        for (number, day) in days.iter().enumerate() {
            watch(number, days.len())?;
            if let Some(part) = self.days.take_part(*day).map_err(failed)? {
                self.pool.submit(part).map_err(failed)?;
            }
        }
        let written = self.write_manifests(provenance);
        let summary = written.map_err(|error| self.staging.failure(&error))?;
        self.staging.publish()?;
        Ok(summary)
    }

    fn write_manifests(&mut self, provenance: &impl Serialize) -> io::Result<Summary> {
        let written = self.pool.finish()?;
        if written.rows != self.rows || self.rows == 0 {
            let counts = format!("{} of {} events were stored", written.rows, self.rows);
            return Err(io::Error::other(counts));
        }
        let bronze_sha256 = hex::encode(self.bronze.finalize_reset());
        let payload = Payload {
            sha256: &bronze_sha256,
            bytes: self.payload_bytes,
        };
        let earlier = self.batch.as_ref().map(|it| it.earlier_sha256.as_str());
        manifests::write(&self.staging, written, Some(payload), earlier, provenance)?;
        Ok(Summary {
            rows: written.rows,
            parquet_files: written.files,
            parquet_bytes: written.bytes,
            bronze_sha256,
        })
    }
}

pub(crate) fn write_failed(directory: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Code::DatasetWriteFailed,
        format!("cannot write a dataset at {}: {error}", directory.display()),
        "Nothing was kept. Choose a directory that you may write to, on a disk with free space.",
    )
}
