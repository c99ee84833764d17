//! What an import left out or had to guess, summed up for hunters and for a report's reader.

use livefire_common::{excerpt, json};
use serde::{Deserialize, Serialize};

use super::{Input, Provenance};
use crate::import::Topic;

const MAX_EXAMPLES: usize = 10;
const MAX_EXAMPLE_CHARACTERS: usize = 200;

/// The notes of import's that each caveat sums up.
const TOPICS: [(CaveatKind, &[Topic]); 8] = [
    (CaveatKind::SkippedFiles, &Topic::LOSSES),
    (CaveatKind::PartialFiles, &Topic::LOSSES),
    (CaveatKind::EventsWithoutTime, &[]),
    (
        CaveatKind::GuessedYear,
        &[Topic::YearDoubtful, Topic::YearAssumed, Topic::ShortYear],
    ),
    (CaveatKind::GuessedZone, &[Topic::ZoneAssumed]),
    (
        CaveatKind::GuessedDateOrder,
        &[Topic::AmbiguousDate, Topic::OrderAssumed],
    ),
    (
        CaveatKind::DoubtfulTimes,
        &[
            Topic::TimesDisagree,
            Topic::ZoneUnknown,
            Topic::ClockChange,
            Topic::TimeFieldMissing,
        ],
    ),
    (
        CaveatKind::DoubtfulRecords,
        &[
            Topic::Malformed,
            Topic::Oversized,
            Topic::BadChecksum,
            Topic::NameReused,
        ],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaveatKind {
    SkippedFiles,
    PartialFiles,
    EventsWithoutTime,
    GuessedYear,
    GuessedZone,
    GuessedDateOrder,
    DoubtfulTimes,
    DoubtfulRecords,
    UnreadableProvenance,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caveat {
    pub kind: CaveatKind,
    pub files: usize,
    /// How many events have no time, for that kind alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<u64>,
    /// The first few of the files.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    pub path: String,
    pub message: String,
}

impl Provenance {
    pub fn caveats(&self) -> Vec<Caveat> {
        use CaveatKind::{EventsWithoutTime, UnreadableProvenance};
        let of_files = TOPICS.map(|(kind, topics)| {
            let inputs = self.inputs.iter();
            let files =
                inputs.filter_map(|it| Some((it.path.as_str(), it.message_about(kind, topics)?)));
            let timeless = self.inputs.iter().map(|it| it.events_without_time);
            let events = (kind == EventsWithoutTime).then(|| timeless.fold(0, u64::saturating_add));
            Caveat::new(kind, events, files.collect())
        });
        let faults = self.faults.iter();
        let fault = faults.map(|(manifest, fault)| (manifest.as_str(), fault.clone()));
        let all =
            of_files
                .into_iter()
                .chain([Caveat::new(UnreadableProvenance, None, fault.collect())]);
        all.filter(|caveat| caveat.files > 0).collect()
    }
}

impl Caveat {
    fn new(kind: CaveatKind, events: Option<u64>, files: Vec<(&str, String)>) -> Self {
        let examples = files
            .iter()
            .take(MAX_EXAMPLES)
            .map(|(path, message)| Example {
                path: excerpt(path, MAX_EXAMPLE_CHARACTERS),
                message: excerpt(message, MAX_EXAMPLE_CHARACTERS),
            });
        Self {
            kind,
            files: files.len(),
            events,
            examples: examples.collect(),
        }
    }
}

impl Input {
    /// What import said of this file, if the caveat applies to it.
    fn message_about(&self, kind: CaveatKind, topics: &[Topic]) -> Option<String> {
        match kind {
            CaveatKind::SkippedFiles if self.was_imported() => return None,
            CaveatKind::PartialFiles if !self.was_imported() => return None,
            CaveatKind::EventsWithoutTime if self.events_without_time > 0 => {
                let (timeless, all) = (self.events_without_time, self.events);
                return Some(format!("event_time is NULL for {timeless} of {all}"));
            }
            _ => {}
        }
        let mut notes = self.warnings.iter().chain(&self.assumptions);
        let note = notes.find(|note| topics.iter().any(|topic| json::name(topic) == note.code))?;
        Some(note.message.clone())
    }
}
