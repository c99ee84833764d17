//! What was imported from where: `manifests/provenance.json`, and the summary for people.

use std::fmt;

use jiff::Timestamp;
use livefire_common::{counted, printable};
use serde::{Serialize, Serializer};

use crate::import::notes::{Note, Notes, Topic};
use crate::import::options::Options;
use crate::write::Event;

pub(crate) const FORMAT_NAME: &str = "livefire-import";
/// Raised when a column, an address or the manifest changes its meaning.
const FORMAT_VERSION: u32 = 1;
/// How many sourcetypes and time fields are listed for one file.
const LISTED_NAMES: usize = 256;

#[derive(Debug, Serialize)]
pub struct Report {
    format: &'static str,
    format_version: u32,
    options: Options,
    events: u64,
    events_without_time: u64,
    /// Whether every input was read to its end.
    complete: bool,
    inputs: Vec<FileReport>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[default]
    Imported,
    Partial,
    Skipped,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct FileReport {
    path: String,
    status: Status,
    pub(crate) address_prefix: String,
    pub(crate) sha256: Option<String>,
    pub(crate) bytes: u64,
    pub(crate) format: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) gzip: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) encoding: Option<&'static str>,
    events: u64,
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
        let is_passed_over = self
            .assumptions
            .iter()
            .any(|note| note.code == Topic::PassedOver);
        self.status = match self.events {
            0 if self.has_loss() || is_passed_over => Status::Skipped,
            _ if self.has_loss() => Status::Partial,
            _ => Status::Imported,
        };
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
    pub(crate) fn new(options: &Options, inputs: Vec<FileReport>) -> Self {
        Self {
            format: FORMAT_NAME,
            format_version: FORMAT_VERSION,
            options: options.clone(),
            events: inputs.iter().map(|input| input.events).sum(),
            events_without_time: inputs.iter().map(|input| input.events_without_time).sum(),
            complete: !inputs.iter().any(FileReport::has_loss),
            inputs,
        }
    }

    pub(crate) fn has_events(&self) -> bool {
        self.events > 0
    }

    /// Why the first few inputs gave no events.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let reason = |input: &FileReport| {
            let note = input.warnings.first().filter(|_| input.has_loss());
            format!(
                "{}: {}",
                input.path,
                note.map_or("holds no events", |note| &note.message)
            )
        };
        self.inputs.iter().take(10).map(reason).collect()
    }

    /// The same with at most `limit` inputs, those with warnings first, and how many it leaves out.
    pub fn abridged(mut self, limit: usize) -> (Self, usize) {
        let left_out = self.inputs.len().saturating_sub(limit);
        if left_out > 0 {
            self.inputs
                .sort_by_key(|input| (!input.has_loss(), input.warnings.is_empty()));
            self.inputs.truncate(limit);
        }
        (self, left_out)
    }
}

impl fmt::Display for Report {
    /// For a terminal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for input in &self.inputs {
            write!(f, "{input}")?;
        }
        let read = self
            .inputs
            .iter()
            .filter(|input| input.status != Status::Skipped);
        write!(
            f,
            "{} from {}",
            counted(self.events, "event"),
            counted(read.count() as u64, "file")
        )?;
        if self.events_without_time > 0 {
            write!(f, ", {} of them with no time", self.events_without_time)?;
        }
        writeln!(f, ".")?;
        // Said last, because a long summary scrolls away.
        for input in self.inputs.iter().filter(|input| input.has_loss()) {
            let extent = if input.events == 0 {
                "Not"
            } else {
                "Only partly"
            };
            writeln!(f, "{extent} imported: {}", printable(&input.path))?;
        }
        Ok(())
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            printable(&self.path),
            counted(self.events, "event")
        )?;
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
        for note in self.warnings.iter().chain(&self.assumptions) {
            let level = if note.code.is_warning() {
                "warning"
            } else {
                "note"
            };
            write!(f, "  {level}: {}", printable(&note.message))?;
            match (note.count, note.first_line) {
                (1, None) => writeln!(f)?,
                (1, Some(line)) => writeln!(f, " (line {line})")?,
                (count, None) => writeln!(f, " ({count} in all)")?,
                (count, Some(line)) => writeln!(f, " ({count}, from line {line})")?,
            }
        }
        Ok(())
    }
}
