//! The words that the events' formats are made of, and those that an invented name could collide with.

use std::collections::BTreeSet;

use foldhash::HashSet;
use livefire_logs::values::Values;
use memchr::memmem;

use super::Kind;
use super::found::Found;
use crate::words::{Text, digits_starting};

/// Of more fields' names, those that sort first are remembered, whatever the order of the events.
const MAX_FIELDS: usize = 100_000;
const MAX_FIELD_BYTES: usize = 64;
/// How many levels of JSON or XML inside a value are read.
const MAX_DEPTH: usize = 2;

#[derive(Default)]
pub(crate) struct Vocabulary {
    /// The names of fields, and sourcetypes.
    pub(super) fields: BTreeSet<String>,
    /// This is quicker to ask, and is emptied when it is full.
    recent: HashSet<String>,
    /// The words that have the shape of an invented name, in lower case.
    pub(super) taken: BTreeSet<String>,
}

impl Vocabulary {
    pub(crate) fn len(&self) -> usize {
        self.taken.len()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.fields.iter().for_each(|it| self.add_field(it));
        self.taken.extend(other.taken);
    }

    /// Also shows `found` each field.
    pub(crate) fn add_event(&mut self, raw: &str, sourcetype: &str, found: &mut Found) {
        self.add_field(sourcetype);
        self.add_values(raw, Some(sourcetype), found, MAX_DEPTH);
        self.add_taken(raw.as_bytes());
    }

    pub(crate) fn add_taken(&mut self, text: &[u8]) {
        let (lower, text) = (text.to_ascii_lowercase(), Text::new(text));
        for prefix in Kind::ALL.map(Kind::prefix) {
            for at in memmem::find_iter(&lower, prefix) {
                let digits = digits_starting(&lower[at + prefix.len()..]);
                let place = at..at + prefix.len() + digits;
                if digits >= super::FEWEST_DIGITS && text.is_whole(&place) {
                    self.taken
                        .insert(String::from_utf8_lossy(&lower[place]).into_owned());
                }
            }
        }
    }

    fn add_values(
        &mut self,
        text: &str,
        sourcetype: Option<&str>,
        found: &mut Found,
        depth: usize,
    ) {
        let values = Values::of(text, sourcetype);
        values.groups.iter().for_each(|it| self.add_field(it.name));
        for value in &values.all {
            self.add_field(value.name);
            found.add_field(value.name, value.written());
            if depth > 0
                && value.written().len() < text.len()
                && value.written().starts_with(['{', '[', '<'])
            {
                self.add_values(&value.decoded(), None, found, depth - 1);
            }
        }
    }

    fn add_field(&mut self, name: &str) {
        if name.is_empty() || name.len() > MAX_FIELD_BYTES || self.recent.contains(name) {
            return;
        }
        if self.recent.len() == MAX_FIELDS {
            self.recent.clear();
        }
        self.recent.insert(name.to_owned());
        self.fields.insert(name.to_owned());
        if self.fields.len() > MAX_FIELDS {
            self.fields.pop_last();
        }
    }
}
