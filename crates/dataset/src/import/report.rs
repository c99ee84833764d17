//! What was imported from where: `manifests/provenance.json`, and the summary for people.

use std::fmt;

use jiff::Timestamp;
use livefire_common::{counted, printable};
use serde::{Deserialize, Serialize, Serializer};

use crate::import::notes::{Note, Notes, Topic};
use crate::import::options::Options;
use crate::import::plan::{Plan, RecordedPlan};
use crate::import::remarks::Remarks;
use crate::write::Event;

pub(crate) const FORMAT_NAME: &str = "livefire-import";
/// Raised when a column, an address or the manifest changes its meaning.
const FORMAT_VERSION: u32 = 1;
/// How many sourcetypes and time fields are listed for one file.
const LISTED_NAMES: usize = 256;
/// How many inputs an error names.
const LISTED_REASONS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Report {
    format: &'static str,
    format_version: u32,
    options: Options,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<RecordedPlan>,
    events: u64,
    events_without_time: u64,
    /// Whether every input was read to its end.
    complete: bool,
    inputs: Vec<FileReport>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Imported,
    Partial,
    Skipped,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct FileReport {
    pub(crate) path: String,
    /// The path of the archive or workbook that it is a member of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) archive: Option<String>,
    status: Status,
    pub(crate) address_prefix: String,
    pub(crate) sha256: Option<String>,
    pub(crate) bytes: u64,
    pub(crate) format: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) gzip: bool,
    /// What it is packed in or as, from the outside in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) packaging: Vec<&'static str>,
    /// Of an archive or a workbook. They follow it in the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) members: Option<u64>,
    /// All that applied to it, if a plan had a say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) options: Option<Box<Options>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) encoding: Option<&'static str>,
    pub(crate) events: u64,
    events_without_time: u64,
    first_time: Option<Micros>,
    last_time: Option<Micros>,
    sourcetypes: NameCounts,
    time_fields: NameCounts,
    warnings: Vec<Note>,
    assumptions: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Micros(i64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from_microsecond(self.0)
            .unwrap_or_default()
            .fmt(f)
    }
}

impl Serialize for Micros {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FileReport {
    /// As the manifest has it.
    pub(crate) fn first_time(&self) -> Option<String> {
        self.first_time.map(|time| time.to_string())
    }

    pub(crate) fn new(path: &str, address_prefix: String) -> Self {
        Self {
            path: path.to_owned(),
            address_prefix,
            ..Self::default()
        }
    }

    pub(crate) fn count(&mut self, event: &Event<'_>, time_field: Option<&str>) {
        self.events += 1;
        self.sourcetypes.add(event.sourcetype);
        let Some(time) = event.time_micros.map(Micros) else {
            self.events_without_time += 1;
            return;
        };
        self.first_time = Some(self.first_time.map_or(time, |first| first.min(time)));
        self.last_time = self.last_time.max(Some(time));
        if let Some(field) = time_field {
            self.time_fields.add(field);
        }
    }

    pub(crate) fn conclude(&mut self, notes: Notes) {
        (self.warnings, self.assumptions) = notes
            .into_list()
            .into_iter()
            .partition(|note| note.code.is_warning());
        self.warnings.shrink_to_fit();
        self.assumptions.shrink_to_fit();
        let is_passed_over = self
            .assumptions
            .iter()
            .any(|note| note.code.is_harmless_skip());
        self.status = match self.events + self.members.unwrap_or(0) {
            0 if self.has_loss() || is_passed_over => Status::Skipped,
            _ if self.has_loss() => Status::Partial,
            _ => Status::Imported,
        };
    }

    /// The bytes of all its text that an input can make long.
    pub(crate) fn text_bytes(&self) -> usize {
        let notes = self.warnings.iter().chain(&self.assumptions);
        let names = self.sourcetypes.0.iter().chain(&self.time_fields.0);
        (notes.map(|note| &note.message))
            .chain(names.map(|(name, _)| name))
            .chain([&self.path].into_iter().chain(&self.archive))
            .map(|text| size_of::<String>() + text.len())
            .sum()
    }

    fn reason(&self) -> String {
        let mut notes = self.warnings.iter().chain(&self.assumptions);
        let note = notes.find(|note| note.code.is_loss() || note.code.is_harmless_skip());
        let reason = note.map_or("holds no events", |note| &note.message);
        format!("{}: {reason}", self.path)
    }

    fn has_loss(&self) -> bool {
        self.warnings.iter().any(|note| note.code.is_loss())
    }
}

/// Counts by name, in name order. A map would take most of the memory of a report on many files.
#[derive(Debug, Default)]
struct NameCounts(Vec<(String, u64)>);

impl NameCounts {
    fn add(&mut self, name: &str) {
        match self
            .0
            .binary_search_by(|(known, _)| known.as_str().cmp(name))
        {
            Ok(at) => self.0[at].1 += 1,
            Err(at) if self.0.len() < LISTED_NAMES => {
                self.0.reserve_exact(1);
                self.0.insert(at, (name.to_owned(), 1));
            }
            Err(_) => {}
        }
    }
}

impl Serialize for NameCounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, count)| (name, count)))
    }
}

impl fmt::Display for NameCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 3;
        let names: Vec<_> = self
            .0
            .iter()
            .take(SHOWN)
            .map(|(name, _)| printable(name))
            .collect();
        f.write_str(&names.join(", "))?;
        match self.0.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

impl Report {
    pub(crate) fn new(options: &Options, plan: Option<&Plan>, inputs: Vec<FileReport>) -> Self {
        Self {
            format: FORMAT_NAME,
            format_version: FORMAT_VERSION,
            options: options.clone(),
            plan: plan.map(|plan| plan.recorded().clone()),
            events: inputs.iter().map(|input| input.events).sum(),
            events_without_time: inputs.iter().map(|input| input.events_without_time).sum(),
            complete: !inputs.iter().any(FileReport::has_loss),
            inputs,
        }
    }

    pub(crate) fn has_events(&self) -> bool {
        self.events > 0
    }

    pub(crate) fn has_known_input(&self) -> bool {
        let mut notes = self.inputs.iter().flat_map(|input| &input.assumptions);
        notes.any(|note| note.code == Topic::AlreadyImported)
    }

    /// Why the first few inputs gave no events.
    pub(crate) fn reasons(&self) -> Vec<String> {
        // An archive's members say more than it does.
        let inputs = self.inputs.iter();
        let telling = inputs.filter(|input| input.members.unwrap_or(0) == 0 || input.has_loss());
        telling
            .take(LISTED_REASONS)
            .map(FileReport::reason)
            .collect()
    }

    /// What was lost of the first few inputs that lost anything, and how many those are in all.
    pub(crate) fn losses(&self) -> (Vec<String>, usize) {
        let inputs = self.inputs.iter().filter(|input| input.has_loss());
        let first = inputs.clone().take(LISTED_REASONS).map(FileReport::reason);
        (first.collect(), inputs.count())
    }

    pub fn remarks(&self) -> Remarks {
        Remarks::of(self.inputs.iter().flat_map(|input| {
            let notes = input.warnings.iter().chain(&input.assumptions);
            notes.map(|note| (input.path.as_str(), input.status, note))
        }))
    }

    /// The same with at most `limit` inputs, those with warnings first, and how many it leaves out.
    pub fn abridged(mut self, limit: usize) -> (Self, usize) {
        let left_out = self.inputs.len().saturating_sub(limit);
        if left_out > 0 {
            self.inputs
                .sort_by_key(|input| (!input.has_loss(), input.warnings.is_empty()));
            self.inputs.truncate(limit);
            self.inputs.shrink_to_fit();
        }
        (self, left_out)
    }
}

impl fmt::Display for Report {
    /// For a terminal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for input in self.inputs.iter().filter(|it| it.status != Status::Skipped) {
            write!(f, "{input}")?;
        }
        let read = self
            .inputs
            .iter()
            .filter(|input| input.status != Status::Skipped && input.members.is_none());
        write!(
            f,
            "{} from {}",
            counted(self.events, "event"),
            counted(read.count() as u64, "file")
        )?;
        if self.events_without_time > 0 {
            write!(f, ", {} of them with no time", self.events_without_time)?;
        }
        writeln!(f, ".")
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let content = match self.members {
            Some(members) => counted(members, "member"),
            None => counted(self.events, "event"),
        };
        write!(f, "{}: {content}", printable(&self.path))?;
        if self.events > 0 {
            write!(f, " ({})", self.sourcetypes)?;
        }
        if let (Some(first), Some(last)) = (self.first_time, self.last_time) {
            write!(f, ", {first:.0} to {last:.0}")?;
        }
        if !self.time_fields.0.is_empty() {
            write!(f, " by {}", self.time_fields)?;
        }
        writeln!(f)?;
        // All other notes are among the remarks, which come last.
        let mut notes = self.assumptions.iter();
        match notes.find(|note| note.code == Topic::NotEvents) {
            Some(note) => writeln!(f, "  note: {}", printable(&note.to_string())),
            None => Ok(()),
        }
    }
}
