//! The rules' stored hits: a Parquet file, and a summary with each rule and a checksum.
//!
//! The summary is put in place last, so a query's worker that finds it may read both.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use livefire_common::files::Replacement;
use livefire_common::{LockedTempDir, json, sha256_hex_of_reader};
use livefire_sigma::RuleInfo;
use serde::{Deserialize, Serialize};

/// Older results, of other rules or snapshots, are removed.
const RESULTS_KEPT: usize = 8;
const DRAFT: &str = "hits.parquet";

/// A row of `rules`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CountedRule {
    #[serde(flatten)]
    pub info: RuleInfo,
    pub hits: u64,
}

#[derive(Serialize, Deserialize)]
struct Summary {
    /// Of the hits' file, followed by `rules` as JSON.
    sha256: String,
    rules: Vec<CountedRule>,
}

/// Where one result's files are, or will be. The path has no extension.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HitFiles(PathBuf);

impl HitFiles {
    pub(super) fn new(folder: &Path, name: &str) -> Self {
        Self(folder.join(name))
    }

    pub(super) fn exist(&self) -> bool {
        self.summary().exists()
    }

    pub fn hits(&self) -> PathBuf {
        self.0.with_extension("parquet")
    }

    fn summary(&self) -> PathBuf {
        self.0.with_extension("json")
    }

    pub(super) fn folder(&self) -> &Path {
        livefire_common::files::parent_of(&self.0)
    }

    fn read_summary(&self) -> Option<Summary> {
        serde_json::from_slice(&fs::read(self.summary()).ok()?).ok()
    }

    /// `None` until the hits are there.
    pub fn rules(&self) -> Option<Vec<CountedRule>> {
        self.read_summary().map(|summary| summary.rules)
    }

    fn checksum(&self, rules: &[CountedRule]) -> io::Result<String> {
        sha256_hex_of_reader(File::open(self.hits())?.chain(json::text(&rules).as_bytes()))
    }

    pub(super) fn are_whole(&self) -> bool {
        (self.read_summary()).is_some_and(|it| self.checksum(&it.rules).ok() == Some(it.sha256))
    }

    /// Whether new hits can be put here. It removes a summary that must not be believed.
    pub(super) fn make_room(&self) -> io::Result<()> {
        fs::create_dir_all(self.folder())?;
        Replacement::begin(&self.summary(), 0o666)?;
        match self.exist() && !self.are_whole() {
            true => fs::remove_file(self.summary()),
            false => Ok(()),
        }
    }

    /// Makes a directory for the new hits, and gives the path of their file in it.
    pub(super) fn begin(&self) -> io::Result<(LockedTempDir, PathBuf)> {
        let drafts = LockedTempDir::new_in(self.folder(), "unfinished-", 0o700)?;
        let draft = drafts.path().join(DRAFT);
        Ok((drafts, draft))
    }

    /// The summary comes last of all, since a program that waits for it may then end at once.
    pub(super) fn publish(&self, drafts: LockedTempDir, rules: Vec<CountedRule>) -> io::Result<()> {
        fs::rename(drafts.path().join(DRAFT), self.hits())?;
        File::open(self.hits())?.sync_all()?;
        drop(drafts);
        self.remove_old_results();
        let sha256 = self.checksum(&rules)?;
        let summary = Replacement::begin(&self.summary(), 0o666)?;
        summary.write(json::text(&Summary { sha256, rules }).as_bytes())?;
        summary.commit()
    }

    fn remove_old_results(&self) {
        let entries = fs::read_dir(self.folder()).into_iter().flatten().flatten();
        let dated =
            entries.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path())));
        let is_ours = |path: &Path| path.file_stem().is_some_and(|stem| stem.len() == 64);
        let is_summary =
            |path: &Path| is_ours(path) && path.extension().is_some_and(|it| it == "json");
        let mut summaries = Vec::from_iter(dated.filter(|(_, path)| is_summary(path)));
        summaries.sort_unstable();
        for (_, path) in summaries.iter().rev().skip(RESULTS_KEPT - 1) {
            let _ = fs::remove_file(path).and_then(|()| fs::remove_file(Self(path.clone()).hits()));
        }
    }
}
