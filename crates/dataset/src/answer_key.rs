//! An answer key, which says what attacks a dataset holds. `docs/scoring.md` describes its file.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use livefire_common::files::{Replacement, read_at_most, writes_inside};
use livefire_common::{Code, Failure, counted, excerpt, invalid_argument, json, quoted};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bind::document::{decode, is_sha256};

const MAX_KEY_BYTES: usize = 64 << 20;
const NAME_IN_DATASET: &str = "attacks.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AnswerKey {
    /// The members that scoring does not read, such as `note`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
    /// The dataset that it is for. Release 0.1.0 did not write this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset_sha256: Option<String>,
    /// A clean dataset has none.
    pub attacks: Vec<Attack>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attack {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub technique: Option<String>,
    #[serde(default)]
    pub event_addresses: Vec<String>,
    #[serde(default)]
    pub indicators: Vec<String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl AnswerKey {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        Self::parse(path).map_err(|problem| {
            Failure::new(
                Code::InvalidAnswerKey,
                format!("answer key {}: {problem}", path.display()),
                "Give --answers a JSON file like {\"attacks\": [{\"id\": \"…\", \"event_addresses\": \
                 […], \"indicators\": […]}]}; `livefire-data demo DIR` writes an example.",
            )
        })
    }

    fn parse(path: &Path) -> Result<Self, String> {
        let bytes = File::open(path).and_then(|file| read_at_most(file, MAX_KEY_BYTES));
        let bytes = bytes.map_err(|error| error.to_string())?;
        let bytes = bytes.ok_or_else(|| format!("it is over {MAX_KEY_BYTES} bytes"))?;
        let text = decode(&bytes);
        let mut key: Self = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        match &mut key.dataset_sha256 {
            Some(digest) if !is_sha256(digest) => {
                return Err("its dataset_sha256 is not 64 hex digits".to_owned());
            }
            Some(digest) => digest.make_ascii_lowercase(),
            // An empty list is more often a mistake than a claim that some dataset is clean.
            None if key.attacks.is_empty() => {
                return Err("it lists no attacks, and no dataset_sha256 that is clean".to_owned());
            }
            None => {}
        }
        let mut ids = HashSet::new();
        for attack in &mut key.attacks {
            // A flag's addresses are trimmed, so one with blanks around it would never be hit.
            (attack.event_addresses.iter_mut()).for_each(|it| *it = it.trim().to_owned());
            let problem = if !ids.insert(attack.id.clone()) {
                "is listed twice"
            } else if (attack.indicators.iter()).any(|value| value.trim().is_empty()) {
                "has an empty indicator"
            } else if attack.event_addresses.is_empty() && attack.indicators.is_empty() {
                "has neither event_addresses nor indicators"
            } else {
                continue;
            };
            return Err(format!("attack {} {problem}", quoted(&attack.id)));
        }
        Ok(key)
    }

    /// What may make a score mislead. A misspelt member shows here, as one that is missing.
    pub fn warnings(&self) -> Vec<String> {
        let unbound = self.dataset_sha256.is_none().then(|| {
            "The answer key has no dataset_sha256, so nothing shows that it is this dataset's."
                .to_owned()
        });
        let mut bare = (self.attacks.iter()).filter(|it| it.event_addresses.is_empty());
        let bare = bare.next().map(|first| {
            format!(
                "The answer key has no event_addresses for {}, such as {}, which only indicators \
                 can find.",
                counted(bare.count() + 1, "attack"),
                quoted(&first.id)
            )
        });
        unbound.into_iter().chain(bare).collect()
    }

    /// Refuses to be used for a dataset other than the one that it names. `user` is what has that
    /// dataset, such as "hunt first".
    pub fn check_is_for(&self, dataset_sha256: &str, user: &str) -> Result<(), Failure> {
        match &self.dataset_sha256 {
            Some(named) if named != dataset_sha256 => Err(Failure::new(
                Code::AnswerKeyMismatch,
                format!(
                    "the answer key is for the dataset_sha256 {named}, but {user} has {}",
                    excerpt(dataset_sha256, named.len())
                ),
                "Give --answers the key that was written with that dataset. For a copy that keeps \
                 the event addresses, as `redact` does, put the copy's digest into the key.",
            )),
            _ => Ok(()),
        }
    }
}

/// The place of a new dataset's key. It is checked before the dataset is made, so that a bad path
/// fails at once.
pub struct KeyFile {
    path: PathBuf,
    /// A key inside the dataset has none yet, as that directory has to stay empty.
    draft: Option<Replacement>,
}

impl KeyFile {
    /// `answers_out` must be a new file outside `dataset`. Without it, the key goes inside.
    pub fn begin(dataset: &Path, answers_out: Option<&Path>) -> Result<Self, Failure> {
        let Some(path) = answers_out else {
            let path = dataset.join(NAME_IN_DATASET);
            return Ok(Self { path, draft: None });
        };
        let refuse = |problem: &str, hint: &str| {
            let problem = format!("is {}, which {problem}", path.display());
            Err(invalid_argument("--answers-out", &problem, hint))
        };
        if writes_inside(path, dataset).unwrap_or(false) {
            let hint = "Name a file outside it, where a hunter cannot read the key.";
            return refuse("is inside the dataset", hint);
        }
        if path.symlink_metadata().is_ok() || writes_inside(dataset, path).unwrap_or(false) {
            return refuse("is taken", "Nothing was written. Name a new file.");
        }
        let draft = Replacement::begin_for_sending(path).map_err(|error| {
            let hint = "Nothing was written. Give --answers-out a place that you may write to.";
            write_failed(path, &error, hint)
        })?;
        Ok(Self {
            path: path.to_owned(),
            draft: Some(draft),
        })
    }

    /// Whether whoever can read the dataset's directory can read the key.
    pub fn is_in_dataset(&self) -> bool {
        self.draft.is_none()
    }

    /// Writes `key` as that of the dataset with this digest, whole or not at all.
    pub fn write(self, mut key: AnswerKey, dataset_sha256: &str) -> Result<PathBuf, Failure> {
        key.dataset_sha256 = Some(dataset_sha256.to_owned());
        let text = json::printable(&serde_json::json!(key), true);
        let draft = self
            .draft
            .map_or_else(|| Replacement::begin_for_sending(&self.path), Ok);
        let written = draft.and_then(|it| it.write(text.as_bytes()).and_then(|()| it.commit()));
        written.map_err(|error| {
            let hint = "The dataset itself is whole. For its key, free some space and write it \
                        anew in an empty directory.";
            write_failed(&self.path, &error, hint)
        })?;
        Ok(self.path)
    }
}

fn write_failed(path: &Path, error: &io::Error, hint: &str) -> Failure {
    let message = format!("cannot write {}: {error}", path.display());
    Failure::new(Code::AnswerKeyWriteFailed, message, hint)
}
