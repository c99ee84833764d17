//! Checks the files that a dataset was imported from against their recorded digests.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure, quoted};
use serde::Serialize;

use super::Provenance;
use crate::bind::fingerprint::sha256_of;
use crate::import::list_inputs;

#[derive(Debug, Default, Serialize)]
pub struct Originals {
    files_matched: usize,
    /// Import could not read these either, so it has no digest of them.
    files_without_digest: usize,
    problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
struct Problem {
    path: String,
    problem: &'static str,
}

impl Provenance {
    /// A recorded path is only compared with the names in `folder`, and never opened.
    pub fn check_originals(&self, folder: &Path) -> Result<Originals, Failure> {
        if self.inputs.is_empty() {
            return Err(Failure::new(
                Code::OriginalsNotRecorded,
                "the dataset has no provenance that lists the files which it was made from",
                "Leave out --originals. It needs a dataset from `livefire-data import`, with its \
                 manifests/provenance.json.",
            ));
        }
        let found = list_inputs(&[folder.to_owned()])?;
        let by_name: HashMap<_, _> = found.iter().map(|it| (&it.name, &it.path)).collect();
        let mut by_size = HashMap::<_, Vec<_>>::new();
        for file in found.iter().filter(|it| it.obstacle.is_none()) {
            by_size.entry(file.bytes).or_default().push(file);
        }
        // An archive's digest covers its members.
        let files = || self.inputs.iter().filter(|it| it.archive.is_none());
        let mut times_recorded = HashMap::<_, usize>::new();
        for input in files() {
            *times_recorded.entry(&input.path).or_default() += 1;
        }
        let mut digests = HashMap::new();
        let mut digest_of = |path: &PathBuf| -> Option<String> {
            // Import follows a link that is named outright.
            let hash = || sha256_of(&fs::canonicalize(path).ok()?).ok();
            digests.entry(path.clone()).or_insert_with(hash).clone()
        };

        let mut originals = Originals::default();
        for input in files() {
            if input.sha256.is_none() {
                originals.files_without_digest += 1;
                continue;
            }
            // A file that is not under its name may have been moved within the folder. One whose
            // name a later batch has taken must have been, as when a log is rotated.
            let is_name_shared = times_recorded[&input.path] > 1;
            let alike = by_size.get(&input.bytes).into_iter().flatten();
            let mut alike =
                alike.filter(|it| is_name_shared || !times_recorded.contains_key(&it.name));
            let under_its_name = by_name.get(&input.path).map(|path| digest_of(path));
            let may_have_moved = is_name_shared || under_its_name.is_none();
            let problem = match under_its_name {
                Some(digest) if digest == input.sha256 => None,
                _ if may_have_moved && alike.any(|it| digest_of(&it.path) == input.sha256) => None,
                Some(Some(_)) => Some("changed"),
                Some(None) => Some("unreadable"),
                None => Some("missing"),
            };
            let path = input.path.clone();
            originals.files_matched += usize::from(problem.is_none());
            (originals.problems).extend(problem.map(|problem| Problem { path, problem }));
        }
        Ok(originals)
    }
}

impl Originals {
    pub fn failure(&self) -> Option<Failure> {
        let Problem { path, problem } = self.problems.first()?;
        let more = match self.problems.len() - 1 {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        Some(Failure::new(
            Code::OriginalsDiffer,
            format!("the original {} is {problem}{more}", quoted(path)),
            "Check that --originals is the folder that was imported. If it is, these are not the \
             files that the dataset was made from.",
        ))
    }
}
