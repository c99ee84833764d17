//! Finds where a CSV row ends, and splits it with `csv_core`.

use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};

use crate::import::window::without_line_end;

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) newline: u8,
}

impl Dialect {
    /// The length of the first row, with its line end; `None` if more bytes are needed.
    ///
    /// Quoted fields may hold line ends. But a quote that is never closed properly would swallow
    /// the rows after it, so such a row ends with its first line.
    pub(crate) fn row_length(self, bytes: &[u8], is_last: bool) -> Option<usize> {
        let line_end = |from: usize| match memchr::memchr(self.newline, &bytes[from..]) {
            Some(end) => Some(from + end + 1),
            None => is_last.then_some(bytes.len()),
        };
        let mut at = 0;
        loop {
            let Some(next) = memchr::memchr2(self.newline, b'"', &bytes[at..]) else {
                return is_last.then_some(bytes.len());
            };
            at += next;
            if bytes[at] == self.newline {
                return Some(at + 1);
            }
            if !self.opens_field(&bytes[..at]) {
                at += 1;
                continue;
            }
            let opening = at;
            let Some(end) = closing_quote(bytes, at + 1) else {
                return is_last.then(|| line_end(opening))?;
            };
            at = end;
            let follower = bytes[at..].iter().find(|byte| **byte != b' ');
            match follower {
                None if !is_last => return None,
                Some(&byte) if byte != self.delimiter && !matches!(byte, b'\r' | b'\n') => {
                    return line_end(opening);
                }
                _ => {}
            }
        }
    }

    fn opens_field(self, before: &[u8]) -> bool {
        let previous = before.iter().rfind(|byte| **byte != b' ');
        previous.is_none_or(|byte| *byte == self.delimiter)
    }
}

/// The place after the quote that closes a field.
fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &bytes[at..])? + 1;
        if bytes.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}

/// No export has more columns; the rest of such a row is only in `raw_bytes`.
const MAX_COLUMNS: usize = 16_384;

pub(crate) struct Splitter {
    dialect: Dialect,
    reader: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub(crate) fn new(dialect: Dialect) -> Self {
        let mut builder = ReaderBuilder::new();
        builder
            .delimiter(dialect.delimiter)
            .terminator(Terminator::Any(dialect.newline));
        Self {
            dialect,
            reader: builder.build(),
            text: Vec::new(),
            ends: vec![0; MAX_COLUMNS],
        }
    }

    /// The row's fields, without their quotes.
    pub(crate) fn split(&mut self, row: &[u8]) -> Vec<&[u8]> {
        let tidied = self.without_spaces_around_quotes(without_line_end(row));
        let row = tidied.as_deref().unwrap_or(without_line_end(row));
        self.text.resize(row.len() + 1, 0);
        self.reader.reset();
        let (result, _, written, mut count) =
            self.reader.read_record(row, &mut self.text, &mut self.ends);
        if result == ReadRecordResult::InputEmpty {
            count += self
                .reader
                .read_record(&[], &mut self.text[written..], &mut self.ends[count..])
                .3;
        }
        let mut start = 0;
        let field = |end: &usize| &self.text[std::mem::replace(&mut start, *end)..*end];
        self.ends[..count].iter().map(field).collect()
    }

    /// `a, "b, c"` as `a,"b, c"`, which is what its writer meant. `None` if nothing changes.
    fn without_spaces_around_quotes(&self, row: &[u8]) -> Option<Vec<u8>> {
        if !row.ends_with(b"\" ") {
            memchr::memmem::find(row, &[self.dialect.delimiter, b' ', b'"'])?;
        }
        let (mut tidied, mut rest) = (Vec::with_capacity(row.len()), row);
        while !rest.is_empty() {
            let spaces = rest.iter().take_while(|byte| **byte == b' ').count();
            if rest.get(spaces) == Some(&b'"')
                && let Some(end) = closing_quote(rest, spaces + 1)
            {
                tidied.extend(&rest[spaces..end]);
                rest = &rest[end..];
                rest = &rest[rest.iter().take_while(|byte| **byte == b' ').count()..];
            }
            let end = memchr::memchr(self.dialect.delimiter, rest).map_or(rest.len(), |at| at + 1);
            tidied.extend(&rest[..end]);
            rest = &rest[end..];
        }
        Some(tidied)
    }
}
