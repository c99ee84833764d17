//! What the importer has to say about one file, with repeats counted instead of listed.

use std::collections::BTreeMap;
use std::fmt;

use livefire_common::excerpt;
use serde::{Deserialize, Serialize};

use crate::import::package::fault::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    // Some of the file is not in the dataset.
    Unreadable,
    NotALog,
    Damaged,
    // All of it is, but something needs a look.
    Malformed,
    Oversized,
    BadChecksum,
    AmbiguousDate,
    TimeFieldMissing,
    NoTime,
    YearDoubtful,
    TimesDisagree,
    ZoneUnknown,
    ClockChange,
    NameReused,
    // How it was read.
    YearAssumed,
    ShortYear,
    OrderAssumed,
    ZoneAssumed,
    LinesJoined,
    NotEvents,
    PassedOver,
    AlreadyImported,
}

impl Topic {
    pub(crate) const LOSSES: [Self; 3] = [Self::Unreadable, Self::NotALog, Self::Damaged];

    pub(crate) fn is_loss(self) -> bool {
        Self::LOSSES.contains(&self)
    }

    /// Whether an input is left out with no loss.
    pub(crate) fn is_harmless_skip(self) -> bool {
        matches!(self, Self::PassedOver | Self::AlreadyImported)
    }

    pub(crate) fn is_warning(self) -> bool {
        self < Self::YearAssumed
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Note {
    pub(crate) code: Topic,
    /// About the first occurrence.
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) first_line: Option<u64>,
    pub(crate) count: u64,
}

impl fmt::Display for Note {
    /// The message, with how often and where it applies.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match (self.count, self.first_line) {
            (1, None) => Ok(()),
            (1, Some(line)) => write!(f, " (line {line})"),
            (count, None) => write!(f, " ({count} in all)"),
            (count, Some(line)) => write!(f, " ({count}, from line {line})"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Notes {
    notes: BTreeMap<Topic, Note>,
    /// Whether positions are byte offsets, which messages state for themselves.
    pub(crate) is_binary: bool,
}

impl Notes {
    pub(crate) fn add(&mut self, topic: Topic, line: u64, message: impl FnOnce() -> String) {
        let note = self.notes.entry(topic).or_insert_with(|| Note {
            code: topic,
            message: message(),
            first_line: (!self.is_binary).then_some(line),
            count: 0,
        });
        note.count += 1;
    }

    /// Adds a note about the file as a whole. It comes before any others on its topic.
    pub(crate) fn add_general(&mut self, topic: Topic, mut message: String) {
        let mut count = 1;
        if let Some(earlier) = self.notes.get(&topic) {
            message = format!("{message}; also, {}", earlier.message);
            count += earlier.count;
        }
        let note = Note {
            code: topic,
            message,
            first_line: None,
            count,
        };
        self.notes.insert(topic, note);
    }

    pub(crate) fn not_a_log(&mut self, what: &str) {
        self.add_fault(Fault::not_a_log(what));
    }

    pub(crate) fn add_fault(&mut self, fault: Fault) {
        self.add_general(fault.topic, fault.message);
    }

    /// Records text that is left out because it describes the events, such as a title.
    pub(crate) fn not_an_event(&mut self, line: u64, text: &[u8]) {
        const QUOTED_TEXTS: u64 = 10;
        const QUOTED_CHARACTERS: usize = 120;
        self.add(Topic::NotEvents, line, || {
            "not events, so left out:".to_owned()
        });
        if let Some(note) = self.notes.get_mut(&Topic::NotEvents)
            && note.count <= QUOTED_TEXTS
        {
            let shown = excerpt(&String::from_utf8_lossy(text), QUOTED_CHARACTERS);
            note.message.push_str(&format!(" `{shown}`"));
        }
    }

    pub(crate) fn into_list(self) -> Vec<Note> {
        self.notes.into_values().collect()
    }
}
