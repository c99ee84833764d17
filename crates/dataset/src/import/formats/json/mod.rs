//! JSON in any arrangement: one object a line, pretty-printed, in an array or in an envelope.

mod envelope;
pub(crate) mod syntax;

use livefire_common::Failure;
use livefire_logs::text::{is_blank, is_space};

use super::{is_code_fence, named};
use crate::import::describe::{Cell, Context, as_json, describe, line};
use crate::import::limits::{DAMAGED_RECORDS, NESTING};
use crate::import::notes::Topic;
use crate::import::record::{EventMeta, Output};
use crate::import::window::Window;
use envelope::EnvelopeDetector;
use syntax::{Member, Salvage, Stop};

/// Each event's description reads its envelope's members again, so they are kept small.
const ENVELOPE_BYTES: usize = 16 << 10;

pub(super) fn read(window: &mut Window<'_>, output: &mut Output<'_>) -> Result<(), Failure> {
    Reader {
        window,
        output,
        members: Vec::new(),
        envelope: Vec::new(),
        is_first: true,
        damaged_records: 0,
        last_sourcetype: None,
    }
    .file()
}

struct Reader<'r, 'w, 'o> {
    window: &'r mut Window<'w>,
    output: &'r mut Output<'o>,
    members: Vec<Member>,
    /// The names and values of the members that came before the current list, outermost first.
    envelope: Vec<(Vec<u8>, Vec<u8>)>,
    /// Whether no value has been read yet.
    is_first: bool,
    damaged_records: u32,
    /// Damaged records take it, so that a search by sourcetype still finds them.
    last_sourcetype: Option<String>,
}

impl Reader<'_, '_, '_> {
    /// Skips to the next value. U+001E separates the records of RFC 7464.
    fn next_token(&mut self) -> Option<u8> {
        self.window
            .skip(|byte| is_space(byte) || matches!(byte, b',' | 0x1e))
    }

    fn file(&mut self) -> Result<(), Failure> {
        while let Some(token) = self.next_token() {
            if matches!(token, b'{' | b'[') {
                self.value(0, false)?;
            } else if let Some(line) = self.window.next_line() {
                let text = &self.window.bytes()[..line.text_bytes];
                let is_comment = text.starts_with(b"//") || text.starts_with(b"#");
                if is_code_fence(text) || is_comment && self.is_first {
                    self.output
                        .notes
                        .not_an_event(self.window.position.line, text);
                    self.window.consume(line.total_bytes);
                    continue;
                }
                self.output.malformed(self.window.position, "JSON");
                if line.is_cut {
                    self.output.oversized(self.window.position);
                }
                let mut meta = line::describe(text, Context::default()).meta;
                meta.sourcetype.clone_from(&self.last_sourcetype);
                self.output.take(self.window, line.text_bytes, meta)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, depth: usize, is_in_list: bool) -> Result<(), Failure> {
        let is_first = std::mem::take(&mut self.is_first);
        if self.window.peek(1) == b"[" && depth < NESTING {
            let inside = self
                .window
                .measure(|bytes, _| syntax::next_token(bytes, 1).ok());
            let is_of_objects = matches!(inside, Some((_, b'{' | b']')));
            if is_of_objects || is_first && self.extent().is_ok_and(|end| self.is_last(end)) {
                return self.list(depth + 1, None);
            }
        }

        let extent = self.extent();
        let is_alone =
            is_first && extent.map_or_else(|stop| stop == Stop::Short, |end| self.is_last(end));
        let extent = extent.and_then(|end| self.without_trailing_text(end, is_in_list));
        let bytes = self.window.bytes();
        let cells = Cell::of_members(bytes, &self.members);
        let envelope = self.envelope.iter().rev();
        let envelope = &Vec::from_iter(envelope.map(|(name, value)| Cell::json(name, value)));
        let description = describe(
            &cells,
            Context {
                envelope,
                ..self.output.context()
            },
        );

        // An object with a time of its own is an event, unless it is plainly a lone export.
        let detector = EnvelopeDetector { is_alone, depth };
        let is_envelope = match (description.is_timed, is_alone, extent) {
            (_, _, Err(_)) if self.damaged_records > DAMAGED_RECORDS => false,
            (false, ..) | (true, true, Err(_)) => detector.has_list(bytes, false),
            (true, true, Ok(_)) => detector.has_list(bytes, true),
            (true, false, _) => false,
        };
        if is_envelope {
            return self.envelope(detector);
        }
        let Ok(length) = extent else {
            let meta = description.meta;
            return self.salvage(meta, is_in_list);
        };
        if is_splunk_trailer(&cells) {
            self.output
                .notes
                .not_an_event(self.window.position.line, &bytes[..length]);
        } else {
            self.last_sourcetype
                .clone_from(&description.meta.sourcetype);
            let position = self.window.position;
            named::emit(self.output, position, &bytes[..length], description, || {
                None
            })?;
        }
        self.window.consume(length);
        Ok(())
    }

    /// The length of the value ahead. Of an object, it also fills `members`.
    fn extent(&mut self) -> Result<usize, Stop> {
        let is_bounded = self.damaged_records > DAMAGED_RECORDS;
        let salvage = Salvage::new(self.window.newline, self.window.position.column, true);
        let members = &mut self.members;
        members.clear();
        let extent = self.window.measure(|mut bytes, _| {
            let limit = is_bounded.then(|| { salvage }.scan(bytes)).flatten();
            if let Some(limit) = limit {
                // A bare word is ended by the byte that follows it.
                bytes = &bytes[..bytes.len().min(limit + 1)];
            }
            match bytes.first() {
                Some(b'{') => syntax::object(bytes, members),
                _ => syntax::value_end(bytes, 0),
            }
            .map_or_else(
                |stop| (stop == Stop::Malformed || limit.is_some()).then_some(Err(Stop::Malformed)),
                |end| Some(Ok(end)),
            )
        });
        extent.unwrap_or(Err(Stop::Short))
    }

    /// Whether nothing but white space follows the next `length` bytes.
    fn is_last(&mut self, length: usize) -> bool {
        let rest = self.window.peek(length + 4096)[length..].trim_ascii();
        is_blank(rest) || is_code_fence(rest)
    }

    /// `{"a": 1} and more` is one damaged line, not an event and a scrap.
    fn without_trailing_text(&mut self, length: usize, is_in_list: bool) -> Result<usize, Stop> {
        let after = &self.window.peek(length + 16)[length..];
        match after.iter().find(|byte| !matches!(byte, b' ' | b'\t')) {
            Some(byte) if !is_in_list && !is_space(*byte) && !b"{[,\xef".contains(byte) => {
                Err(Stop::Malformed)
            }
            _ => Ok(length),
        }
    }

    /// With `columns`, the list's arrays are the rows of a table.
    fn list(&mut self, depth: usize, columns: Option<&[Vec<u8>]>) -> Result<(), Failure> {
        self.window.consume(1);
        while let Some(token) = self.next_token() {
            if token == b']' {
                self.window.consume(1);
                return Ok(());
            }
            match columns.filter(|_| token == b'[') {
                Some(columns) => self.row(columns)?,
                None => self.value(depth, true)?,
            }
        }
        self.output
            .notes
            .add(Topic::Damaged, self.window.position.line, || {
                "the file is truncated: it ends inside a JSON array".to_owned()
            });
        Ok(())
    }

    fn row(&mut self, columns: &[Vec<u8>]) -> Result<(), Failure> {
        let Ok(length) = self.extent() else {
            return self.salvage(EventMeta::default(), true);
        };
        let (position, row) = (self.window.position, &self.window.bytes()[..length]);
        let values = Vec::from_iter(syntax::elements(row));
        if values.len() != columns.len() {
            self.output
                .malformed(position, "a row with the table's columns");
            return self.output.take(self.window, length, EventMeta::default());
        }
        let cells = columns.iter().zip(values);
        let cells = Vec::from_iter(cells.map(|(name, value)| Cell::json(name, value)));
        let description = self.output.describe(&cells);
        named::emit(self.output, position, row, description, || {
            Some(as_json(&cells))
        })?;
        self.window.consume(length);
        Ok(())
    }

    /// Streams an envelope's lists. At any damage it returns, and its caller keeps the rest.
    fn envelope(&mut self, detector: EnvelopeDetector) -> Result<(), Failure> {
        /// Enough of a list to judge it by its first event.
        const LOOK_AHEAD: usize = 256 << 10;
        let (outer_members, mut columns) = (self.envelope.len(), None);
        self.window.consume(1);
        while let Some(token) = self.next_token() {
            if token == b'}' {
                self.window.consume(1);
                break;
            }
            let Ok((name, start)) = syntax::member_name(self.window.peek(LOOK_AHEAD), 0) else {
                break;
            };
            let bytes = self.window.bytes();
            let (name, value) = (&bytes[name].to_vec(), &bytes[start..]);
            let is_rows = columns.is_some() && envelope::is_rows(name, value);
            let is_list = is_rows || detector.is_list(name, value);
            if detector.is_event(name, value) {
                self.window.consume(start);
                self.value(detector.depth + 1, true)?;
            } else if is_list || detector.is_inner_envelope(name, value) {
                if !envelope::is_usual_name(name) {
                    self.output
                        .notes
                        .not_an_event(self.window.position.line, &bytes[..start]);
                }
                self.window.consume(start);
                if is_list {
                    self.list(detector.depth + 1, columns.as_deref())?;
                } else {
                    self.envelope(detector.deeper())?;
                }
            } else if let Some(Ok(end)) = self.window.measure(|bytes, _| {
                Some(syntax::value_end(bytes, start)).filter(|end| *end != Err(Stop::Short))
            }) {
                let member = &self.window.bytes()[..end];
                self.output
                    .notes
                    .not_an_event(self.window.position.line, member);
                columns = envelope::columns(name, &member[start..]).or(columns);
                let kept = self.envelope.iter().map(|it| it.0.len() + it.1.len() + 16);
                if kept.sum::<usize>() + end <= ENVELOPE_BYTES {
                    self.envelope.push((name.clone(), member[start..].to_vec()));
                }
                self.window.consume(end);
            } else {
                break;
            }
        }
        self.envelope.truncate(outer_members);
        Ok(())
    }

    /// Keeps a value that does not parse as one event, or as several if it is too long for one.
    fn salvage(&mut self, mut meta: EventMeta, is_in_list: bool) -> Result<(), Failure> {
        self.damaged_records += 1;
        if meta.sourcetype.is_none() {
            meta.sourcetype.clone_from(&self.last_sourcetype);
        }
        let start = self.window.position;
        let mut salvage = Salvage::new(self.window.newline, start.column, is_in_list);
        let mut is_whole = true;
        loop {
            let end = self.window.measure(|bytes, is_last| {
                { salvage }.scan(bytes).or(is_last.then_some(bytes.len()))
            });
            if let Some(end) = end {
                let length = self.window.bytes()[..end].trim_ascii_end().len();
                if is_whole {
                    self.output.malformed(start, "valid JSON");
                }
                return match length {
                    0 if !is_whole => Ok(()),
                    _ => self.output.take(self.window, length.max(1), meta),
                };
            }
            if std::mem::take(&mut is_whole) {
                self.output.oversized(start);
            }
            let length = self.window.piece_length();
            salvage.scan(&self.window.bytes()[..length]);
            self.output.take(self.window, length, meta.clone())?;
        }
    }
}

/// The `{"preview": false, "lastrow": true}` that may end a Splunk export.
fn is_splunk_trailer(cells: &[Cell<'_>]) -> bool {
    let is_flag = |cell: &Cell<'_>| matches!(cell.name, b"preview" | b"offset" | b"lastrow");
    cells.iter().all(is_flag) && cells.iter().any(|cell| cell.name == b"lastrow")
}
