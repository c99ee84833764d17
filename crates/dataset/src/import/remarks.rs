//! What a person must not miss about an import. It is said last, because a long summary scrolls.

use std::collections::{BTreeMap, HashMap};

use livefire_common::{counted, printable};
use serde::{Deserialize, Serialize};

use crate::import::notes::{Note, Topic};
use crate::import::report::Status;

/// How many different messages on one topic are given. The next remark counts all the others.
const MESSAGES_PER_TOPIC: usize = 10;
const OTHERS: &str = "the like of the above; manifests/provenance.json has each note";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Remarks {
    /// All was imported, but something needs a look.
    warnings: Vec<Remark>,
    guesses: Vec<Remark>,
    /// Those that lost anything come last.
    skips: Vec<Remark>,
}

/// One message, and the inputs that it is about.
#[derive(Debug, Serialize, Deserialize)]
struct Remark {
    code: Topic,
    /// The first of them.
    path: String,
    status: Status,
    inputs: u64,
    message: String,
}

impl Remarks {
    /// Gathers notes, each with the path and the status of its input.
    pub(crate) fn of<'a>(notes: impl Iterator<Item = (&'a str, Status, &'a Note)>) -> Self {
        let mut topics = BTreeMap::<_, (HashMap<&str, usize>, Vec<Remark>)>::new();
        for (path, status, note) in notes.filter(|(.., note)| note.code != Topic::NotEvents) {
            let is_loss = note.code.is_loss();
            // A loss is told apart by whether any of the input was kept.
            let key = (is_loss, note.code, is_loss.then_some(status));
            let (places, remarks) = topics.entry(key).or_default();
            // The files that were lost are each named, as far as there is room.
            let known = places.get(note.message.as_str()).filter(|_| !is_loss);
            let place = known
                .copied()
                .unwrap_or(remarks.len().min(MESSAGES_PER_TOPIC));
            match remarks.get_mut(place) {
                Some(remark) => {
                    remark.inputs += 1;
                    remark.message = match place {
                        MESSAGES_PER_TOPIC => OTHERS.to_owned(),
                        _ => note.message.clone(),
                    };
                }
                None => {
                    places.insert(&note.message, place);
                    remarks.push(Remark {
                        code: note.code,
                        path: path.to_owned(),
                        status,
                        inputs: 1,
                        message: note.to_string(),
                    });
                }
            }
        }
        let mut all = Self::default();
        for ((_, topic, _), (_, remarks)) in topics {
            let list = match topic {
                _ if topic.is_loss() || topic.is_harmless_skip() => &mut all.skips,
                _ if topic.is_warning() => &mut all.warnings,
                _ => &mut all.guesses,
            };
            list.extend(remarks);
        }
        all
    }

    /// For a terminal.
    pub fn lines(&self) -> Vec<String> {
        let remarks = [&self.warnings, &self.guesses, &self.skips];
        remarks.into_iter().flatten().map(Remark::line).collect()
    }
}

impl Remark {
    fn line(&self) -> String {
        let label = match self.code {
            topic if topic.is_loss() && self.status == Status::Partial => "Only partly imported",
            topic if topic.is_loss() => "Not imported",
            topic if topic.is_harmless_skip() => "Skipped",
            topic if topic.is_warning() => "Warning",
            _ => "Guessed",
        };
        let others = match self.inputs {
            ..=1 => String::new(),
            inputs => format!(" and {}", counted(inputs - 1, "other")),
        };
        let message = self.message.trim_start_matches("not imported: ");
        printable(&format!("{label}: {}{others}: {message}", self.path))
    }
}
