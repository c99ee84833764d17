//! One line of a ledger: a record with its envelope, or the remains of an interrupted write.

use std::io::{self, BufRead, Read};

use jiff::Timestamp;
use livefire_common::sha256_hex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::chain::LedgerError;

const FORMAT: &str = "livefire-ledger";
pub(crate) const FORMAT_VERSION: u64 = 1;
/// Bounds what a ledger from a stranger can make a reader hold.
pub(crate) const MAX_LINE_BYTES: usize = 256 << 20;

/// A record's account of the torn lines directly before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Torn {
    pub lines: u64,
    /// Their length and digest, each line counted with its newline.
    pub bytes: u64,
    pub sha256: String,
    /// Carries the chain across the torn lines.
    pub previous_record_sha256: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    sequence: u64,
    previous_sha256: Option<String>,
    time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format_version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    torn: Option<Torn>,
}

/// A line that is a record.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Counts records from 1.
    pub sequence: u64,
    pub time: Timestamp,
    /// Where the line starts in the file.
    pub offset: u64,
    /// The line without its newline.
    pub text: String,
    pub torn: Option<Torn>,
    previous_sha256: Option<String>,
}

impl Entry {
    pub fn sha256(&self) -> String {
        sha256_hex(self.text.as_bytes())
    }

    /// Where the next line starts.
    pub fn end(&self) -> u64 {
        self.offset + self.text.len() as u64 + 1
    }

    /// Reads the fields that `T` knows.
    pub fn fields<'a, T: Deserialize<'a>>(&'a self) -> Result<T, LedgerError> {
        serde_json::from_str(&self.text)
            .map_err(|error| self.broken(format!("cannot be read: {error}")))
    }

    fn broken(&self, problem: impl Into<String>) -> LedgerError {
        LedgerError::broken(format!("record {}", self.sequence), problem)
    }
}

pub(crate) enum Line {
    Record(Entry),
    Torn(Vec<u8>),
}

impl Line {
    /// Reads the line that starts at `offset`, where `input` stands.
    pub(crate) fn read(input: &mut impl BufRead, offset: u64) -> Result<Option<Self>, LedgerError> {
        let mut bytes = Vec::new();
        let longest = MAX_LINE_BYTES as u64 + 1;
        if input.take(longest).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        bytes.pop_if(|last| *last == b'\n');
        if bytes.len() > MAX_LINE_BYTES {
            return Err(too_long(offset));
        }
        Self::parse(bytes, offset).map(Some)
    }

    /// A whole JSON object is a record, newline or not. No shorter part of one is valid JSON, so
    /// a line cannot change its nature when a later writer ends it.
    fn parse(bytes: Vec<u8>, offset: u64) -> Result<Self, LedgerError> {
        let text = match String::from_utf8(bytes) {
            Ok(text) if text.starts_with('{') => text,
            Ok(text) => return Ok(Self::Torn(text.into_bytes())),
            Err(error) => return Ok(Self::Torn(error.into_bytes())),
        };
        let broken = |problem| LedgerError::broken(format!("the line at byte {offset}"), problem);
        let envelope: Envelope = match serde_json::from_str(&text) {
            Ok(envelope) => envelope,
            Err(_) if serde_json::from_str::<IgnoredAny>(&text).is_err() => {
                return Ok(Self::Torn(text.into_bytes()));
            }
            Err(error) => {
                // A newer format may have changed the envelope itself.
                let stated = serde_json::from_str::<StatedVersion>(&text);
                refuse_newer(stated.ok().map(|stated| stated.format_version))?;
                return Err(match offset {
                    0 => LedgerError::Foreign,
                    _ => broken(format!("is not a record: {error}")),
                });
            }
        };
        refuse_newer(envelope.format_version)?;
        let states_format = envelope.format.as_deref() == Some(FORMAT)
            && envelope.format_version == Some(FORMAT_VERSION);
        if envelope.sequence == 1 && !states_format {
            return Err(LedgerError::Foreign);
        }
        let time = envelope.time.parse();
        Ok(Self::Record(Entry {
            sequence: envelope.sequence,
            time: time.map_err(|_| broken("has no RFC 3339 time".into()))?,
            offset,
            text,
            torn: envelope.torn,
            previous_sha256: envelope.previous_sha256,
        }))
    }
}

#[derive(Deserialize)]
struct StatedVersion {
    format_version: u64,
}

fn refuse_newer(version: Option<u64>) -> Result<(), LedgerError> {
    match version {
        Some(version) if version > FORMAT_VERSION => Err(LedgerError::NewerFormat(version)),
        _ => Ok(()),
    }
}

pub(crate) fn too_long(offset: u64) -> LedgerError {
    LedgerError::broken(
        format!("the line at byte {offset}"),
        format!("is longer than {MAX_LINE_BYTES} bytes"),
    )
}

/// What the next record must say of everything before it. Writers fill it in; readers check it.
#[derive(Clone, Default)]
pub(crate) struct Link {
    last_sequence: u64,
    last_record_sha256: Option<String>,
    last_line_sha256: Option<String>,
    torn_lines: u64,
    torn_bytes: u64,
    torn_digest: Sha256,
}

impl Link {
    pub(crate) fn after(entry: &Entry) -> Self {
        let sha256 = entry.sha256();
        Self {
            last_sequence: entry.sequence,
            last_record_sha256: Some(sha256.clone()),
            last_line_sha256: Some(sha256),
            ..Self::default()
        }
    }

    pub(crate) fn pass_torn(&mut self, line: &[u8]) -> Result<(), LedgerError> {
        // A power cut can leave zeros. Anything else before the first record is not our writing.
        if self.last_sequence == 0 && !matches!(line.first(), None | Some(b'{' | 0)) {
            return Err(LedgerError::Foreign);
        }
        self.last_line_sha256 = Some(sha256_hex(line));
        self.torn_lines += 1;
        self.torn_bytes += line.len() as u64 + 1;
        self.torn_digest.update(line);
        self.torn_digest.update(b"\n");
        Ok(())
    }

    pub(crate) fn head_sha256(&self) -> Option<&str> {
        self.last_record_sha256.as_deref()
    }

    pub(crate) fn torn(&self) -> Option<Torn> {
        (self.torn_lines > 0).then(|| Torn {
            lines: self.torn_lines,
            bytes: self.torn_bytes,
            sha256: hex::encode(self.torn_digest.clone().finalize()),
            previous_record_sha256: self.last_record_sha256.clone(),
        })
    }

    fn next_sequence(&self) -> u64 {
        self.last_sequence.saturating_add(1)
    }

    /// The next record, to be written at `offset`. `body` must serialize as a JSON object.
    pub(crate) fn compose(&self, body: &impl Serialize, offset: u64) -> Result<Entry, LedgerError> {
        #[derive(Serialize)]
        struct Whole<'a, T> {
            #[serde(flatten)]
            envelope: &'a Envelope,
            #[serde(flatten)]
            body: &'a T,
        }
        let is_first = self.last_sequence == 0;
        let time = Timestamp::now();
        let envelope = Envelope {
            sequence: self.next_sequence(),
            previous_sha256: self.last_line_sha256.clone(),
            time: format!("{time:.6}"),
            format: is_first.then(|| FORMAT.to_owned()),
            format_version: is_first.then_some(FORMAT_VERSION),
            torn: self.torn(),
        };
        let whole = Whole {
            envelope: &envelope,
            body,
        };
        let text = serde_json::to_string(&whole).map_err(io::Error::from)?;
        if text.len() > MAX_LINE_BYTES {
            return Err(LedgerError::RecordTooLarge(text.len()));
        }
        Ok(Entry {
            sequence: envelope.sequence,
            // As a reader will see it: cut to microseconds.
            time: envelope.time.parse().unwrap_or(time),
            offset,
            text,
            torn: envelope.torn,
            previous_sha256: envelope.previous_sha256,
        })
    }

    pub(crate) fn check(&self, entry: &Entry) -> Result<(), LedgerError> {
        let expected = self.next_sequence();
        let problem = if entry.sequence != expected {
            let damage = match self.torn_lines {
                0 => "removed, added or reordered",
                _ => "damaged",
            };
            format!("stands where record {expected} belongs: records were {damage}")
        } else if entry.torn != self.torn() {
            "does not account for the torn lines before it: lines were added or edited".to_owned()
        } else if entry.previous_sha256 == self.last_line_sha256 {
            return Ok(());
        } else if expected == 1 {
            "names a previous line that is not there".to_owned()
        } else {
            let before = self.last_sequence;
            format!("does not link to record {before}: one of the two was edited")
        };
        Err(entry.broken(problem))
    }
}
