//! Reads a whole ledger from its start, checking every link.

use std::io::BufRead;

use crate::chain::LedgerError;
use crate::chain::line::{Entry, Line, Link, Torn};

/// Yields each record once its link is checked, holding one line at a time.
/// It ends after the first error.
pub struct ChainReader<R> {
    input: R,
    offset: u64,
    link: Link,
    failed: bool,
}

impl<R: BufRead> ChainReader<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            offset: 0,
            link: Link::default(),
            failed: false,
        }
    }

    /// Goes on after `checked`. `input` stands at its end.
    pub(crate) fn after(checked: &Entry, input: R) -> Self {
        Self {
            offset: checked.end(),
            link: Link::after(checked),
            ..Self::new(input)
        }
    }

    /// The digest of the last record yielded.
    pub fn head_sha256(&self) -> Option<&str> {
        self.link.head_sha256()
    }

    /// After the end: the torn lines that no record accounts for yet.
    pub fn torn_tail(&self) -> Option<Torn> {
        self.link.torn()
    }

    fn next_record(&mut self) -> Result<Option<Entry>, LedgerError> {
        while let Some(line) = Line::read(&mut self.input, self.offset)? {
            match line {
                Line::Torn(bytes) => {
                    self.offset += bytes.len() as u64 + 1;
                    self.link.pass_torn(&bytes)?;
                }
                Line::Record(entry) => {
                    self.link.check(&entry)?;
                    self.offset = entry.end();
                    self.link = Link::after(&entry);
                    return Ok(Some(entry));
                }
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Iterator for ChainReader<R> {
    type Item = Result<Entry, LedgerError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let next = self.next_record();
        self.failed = next.is_err();
        next.transpose()
    }
}
