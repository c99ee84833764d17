//! Gathers the fields of a stripe's events as columns.

use std::io;

use livefire_logs::survey::{Seen, is_stored_name, likeness, survey};

use super::interner::{Interner, SparseColumn};
use crate::format::flags::RowFlags;
use crate::format::store::Extent;
use crate::format::strings::Strings;
use crate::format::stripe::{Fields, StoredField};
use crate::json_member::is_kept_as_written;

/// Logs that use values as keys have endless names. An event with a further one is left out.
const MAX_NAMES: usize = 2048;
/// The distinct values of all stored fields take at most this share of the stripe's text. That
/// leaves out ids, times and whole messages, which would be a second copy of it.
const TEXT_PER_VALUE_BYTE: usize = 6;
/// So little text is as quick to parse as a directory of its fields is to read.
const MIN_TEXT_BYTES: usize = 16 << 10;

pub(super) struct FieldsBuilder {
    names: Interner,
    fields: Vec<Field>,
    path: String,
    budget: usize,
    is_wanted: bool,
    has_repeats: bool,
}

struct Field {
    /// `None` once it is too large, or if the name cannot be stored.
    column: Option<SparseColumn>,
    has_value: bool,
    is_unlisted: bool,
    /// `None` until there is a value.
    member_keys: Option<Option<u8>>,
    last_seen_in: usize,
    last_value_in: usize,
    /// The name that came after it last time, and probably will again.
    next: usize,
}

impl FieldsBuilder {
    pub(super) fn new(text_bytes: usize) -> Self {
        Self {
            names: Interner::default(),
            fields: Vec::new(),
            path: String::new(),
            budget: text_bytes / TEXT_PER_VALUE_BYTE,
            is_wanted: text_bytes >= MIN_TEXT_BYTES,
            has_repeats: false,
        }
    }

    /// Gives the row's flags, and a hash of its names.
    pub(super) fn add(
        &mut self,
        row: usize,
        raw: &str,
        sourcetype: Option<&str>,
    ) -> (RowFlags, u64) {
        if !self.is_wanted {
            return (RowFlags::empty(), 0);
        }
        let (mut previous, mut shape, mut has_room) = (None, 0_u64, true);
        let mut path = std::mem::take(&mut self.path);
        let found = survey(raw, sourcetype, &mut path, &mut |name, seen| {
            let Some(number) = self.number(name, previous) else {
                has_room = false;
                return;
            };
            previous = Some(number);
            let field = &mut self.fields[number];
            if !matches!(seen, Seen::Unlisted) {
                self.has_repeats |= std::mem::replace(&mut field.last_seen_in, row) == row;
                // A sum, because some writers shuffle their keys.
                shape = shape.wrapping_add((number as u64 + 1).wrapping_pow(5));
            }
            field.see(row, seen, self.budget);
        });
        self.path = path;
        let mut flags = RowFlags::empty();
        flags.set(RowFlags::UNSURVEYED, !found.is_complete || !has_room);
        flags.set(RowFlags::NEEDS_SOURCETYPE, found.needs_sourcetype);
        (flags, shape)
    }

    #[inline]
    fn number(&mut self, name: &str, previous: Option<usize>) -> Option<usize> {
        let likely = previous.map(|it| self.fields[it].next);
        if likely.is_some_and(|it| self.names.strings.get(it) == name.as_bytes()) {
            return likely;
        }
        let number = match self.fields.len() < MAX_NAMES {
            true => self.names.number(name.as_bytes()),
            false => self.names.known(name.as_bytes())?,
        } as usize;
        if number == self.fields.len() {
            self.fields.push(Field {
                column: is_stored_name(name).then(SparseColumn::default),
                has_value: false,
                is_unlisted: false,
                member_keys: None,
                last_seen_in: usize::MAX,
                last_value_in: usize::MAX,
                next: 0,
            });
        }
        if let Some(previous) = previous {
            self.fields[previous].next = number;
        }
        Some(number)
    }

    /// Stores the smallest columns, as far as the budget goes.
    pub(super) fn finish(
        self,
        store: &mut impl FnMut(&SparseColumn) -> io::Result<Extent>,
    ) -> io::Result<Option<Fields>> {
        let named = self.fields.into_iter().zip(self.names.strings.iter());
        let mut seen = Vec::from_iter(named.filter(|(it, _)| it.has_value || it.is_unlisted));
        seen.sort_by_key(|(field, _)| field.column.as_ref().map(SparseColumn::bytes));
        let (mut names, mut stored, mut spent) = (Strings::default(), Vec::new(), 0);
        for (field, name) in seen {
            let column = field.column.filter(|column| {
                spent += column.bytes();
                spent <= self.budget && !column.is_empty()
            });
            names.push(name);
            stored.push(StoredField {
                likeness: likeness(&String::from_utf8_lossy(name)),
                values: column.as_ref().map(&mut *store).transpose()?,
                is_unlisted: field.is_unlisted,
                member_keys: field.member_keys.flatten(),
            });
        }
        let has_repeats = self.has_repeats;
        Ok(self.is_wanted.then_some(Fields {
            names,
            stored,
            has_repeats,
        }))
    }
}

impl Field {
    #[inline]
    fn see(&mut self, row: usize, seen: Seen<'_>, budget: usize) {
        let value = match seen {
            Seen::Value(value) if self.last_value_in != row => value,
            Seen::Unlisted => return self.is_unlisted = true,
            Seen::Value(_) | Seen::Null => return,
        };
        (self.has_value, self.last_value_in) = (true, row);
        let Some(column) = &mut self.column else {
            return;
        };
        column.push(row, value.text().as_bytes());
        self.column.take_if(|column| column.bytes() > budget);
        let member = value.as_member().filter(|(it, _)| is_kept_as_written(it));
        let keys = member.map(|(_, keys)| keys);
        let is_like_the_others = self.member_keys.is_none_or(|it| it == keys);
        self.member_keys = Some(keys.filter(|_| is_like_the_others));
    }
}
