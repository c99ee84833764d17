//! A stream of bytes with bounded look-ahead, which knows the line that it is on.

use std::io::{self, Read};

use livefire_logs::text::is_blank;

use crate::import::limits::EVENT_BYTES;

const READ_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    /// Counted from 1. In a binary file, the offset in bytes.
    pub(crate) line: u64,
    /// Bytes since the start of the line.
    pub(crate) column: u64,
}

pub(crate) struct Window<'a> {
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    start: usize,
    is_drained: bool,
    /// What ended the stream early. Readers see only its end, and keep what came before.
    pub(crate) failure: Option<io::Error>,
    pub(crate) position: Position,
    /// Carriage return, in a file that has no line feeds.
    pub(crate) newline: u8,
    /// How many columns a workbook's sheet has. Its rows end with a carriage return.
    pub(crate) sheet_columns: Option<usize>,
}

/// The next line, or as much of it as an event may hold.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub(crate) text_bytes: usize,
    /// With the line end.
    pub(crate) total_bytes: usize,
    pub(crate) is_cut: bool,
}

impl<'a> Window<'a> {
    pub(crate) fn new(source: Box<dyn Read + 'a>) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            start: 0,
            is_drained: false,
            failure: None,
            position: Position { line: 1, column: 0 },
            newline: b'\n',
            sheet_columns: None,
        }
    }

    pub(crate) fn of_sheet(source: Box<dyn Read + 'a>, columns: usize) -> Self {
        Self {
            newline: b'\r',
            sheet_columns: Some(columns),
            ..Self::new(source)
        }
    }

    /// What has been read and not consumed.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// The next `wanted` bytes, or fewer at the end of the stream.
    pub(crate) fn peek(&mut self, wanted: usize) -> &[u8] {
        if self.bytes().len() < wanted && !self.is_drained {
            self.buffer.drain(..self.start);
            self.start = 0;
            let missing = (wanted - self.buffer.len()).max(READ_BYTES);
            self.buffer.reserve(missing);
            let mut source = self.source.by_ref().take(missing as u64);
            let outcome = source.read_to_end(&mut self.buffer);
            self.is_drained = !matches!(outcome, Ok(read) if read == missing);
            self.failure = outcome.err();
        }
        &self.bytes()[..wanted.min(self.bytes().len())]
    }

    pub(crate) fn consume(&mut self, count: usize) {
        let consumed = &self.buffer[self.start..self.start + count];
        match memchr::memrchr(self.newline, consumed) {
            Some(last) => {
                let earlier = memchr::memchr_iter(self.newline, &consumed[..last]).count();
                self.position.line += earlier as u64 + 1;
                self.position.column = (count - last - 1) as u64;
            }
            None => self.position.column += count as u64,
        }
        self.start += count;
    }

    /// Shows `scan` more and more of what lies ahead, and whether the stream ends there, until it
    /// answers. `None` when it has seen an event's greatest size, or the end, and has not.
    pub(crate) fn measure<T>(
        &mut self,
        mut scan: impl FnMut(&[u8], bool) -> Option<T>,
    ) -> Option<T> {
        // Room for the line end of an event of exactly the greatest size.
        const MOST: usize = EVENT_BYTES + 2;
        loop {
            let available = self.bytes().len();
            let is_last = self.is_drained && available <= MOST;
            let answer = scan(&self.bytes()[..available.min(MOST)], is_last);
            if answer.is_some() || is_last || available >= MOST {
                return answer;
            }
            self.peek((available * 2 + 1).min(MOST));
        }
    }

    /// Consumes bytes while they match, and any byte-order marks that `cat` left among them.
    /// Returns the byte that follows.
    pub(crate) fn skip(&mut self, matches: impl Fn(u8) -> bool) -> Option<u8> {
        loop {
            if self.peek(BYTE_ORDER_MARK.len()) == BYTE_ORDER_MARK {
                self.start += BYTE_ORDER_MARK.len();
                continue;
            }
            match self
                .bytes()
                .iter()
                .take_while(|byte| matches(**byte))
                .count()
            {
                0 => return self.bytes().first().copied(),
                count => self.consume(count),
            }
        }
    }

    /// Consumes blank lines, and measures the line after them.
    pub(crate) fn next_line(&mut self) -> Option<Line> {
        let newline = self.newline;
        loop {
            self.skip(|_| false)?;
            let whole = self.measure(|bytes, is_last| {
                let (end, total_bytes) = match memchr::memchr(newline, bytes) {
                    Some(end) => (end, end + 1),
                    None => is_last.then_some((bytes.len(), bytes.len()))?,
                };
                let text_bytes = without_line_end(&bytes[..end]).len();
                Some(Line {
                    text_bytes,
                    total_bytes,
                    is_cut: false,
                })
            });
            let line = whole.unwrap_or_else(|| {
                let length = self.piece_length();
                Line {
                    text_bytes: length,
                    total_bytes: length,
                    is_cut: true,
                }
            });
            if !is_blank(&self.bytes()[..line.text_bytes]) {
                return Some(line);
            }
            self.consume(line.total_bytes);
        }
    }

    /// Where to cut an event that is too long: at the limit, but not inside a character.
    pub(crate) fn piece_length(&mut self) -> usize {
        let bytes = self.peek(EVENT_BYTES + 1);
        let starts_character = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xc0 != 0x80);
        let mut near_limit = (EVENT_BYTES - 3..=EVENT_BYTES).rev();
        near_limit
            .find(starts_character)
            .unwrap_or(EVENT_BYTES.min(bytes.len()))
    }
}

/// A line as [`Window::skip`] will show it, for a reader that looks ahead.
pub(crate) fn without_byte_order_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)
}

pub(crate) fn without_line_end(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r' | b'\n'] = line {
        line = rest;
    }
    line
}
