//! Reads a hunt from its start, for review.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Take};
use std::path::Path;

use crate::{ChainReader, Entry, LedgerError, Torn, open_to_read};
use livefire_common::{Failure, excerpt};

use crate::records::refusal::{hunt_not_found, ledger_failure};
use crate::records::rules::Rules;
use crate::records::{Body, Record, ledger_path};

const BUFFER_BYTES: usize = 256 << 10;

/// Yields each record once its link and the hunt's rules are checked, and ends after the first
/// failure, which names the record. It holds one record at a time, and takes no lock.
///
/// It cannot check that the rows or a grounding are true, because that needs the dataset.
pub struct HuntReader<R = BufReader<Take<File>>> {
    name: String,
    chain: ChainReader<R>,
    rules: Rules,
    checks_digests: bool,
    has_ended: bool,
}

impl HuntReader {
    /// Reads the hunt as far as it has been written at this moment.
    pub fn open(ledger_dir: &Path, hunt_id: &str) -> Result<Self, Failure> {
        let path = ledger_path(ledger_dir, hunt_id)?;
        let name = path.display().to_string();
        let opened = open_to_read(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        match opened {
            Ok((size, file)) => {
                let input = BufReader::with_capacity(BUFFER_BYTES, file.take(size));
                Ok(Self::new(input, &name))
            }
            Err(LedgerError::Io(error)) if error.kind() == ErrorKind::NotFound => {
                Err(hunt_not_found(&name))
            }
            Err(error) => Err(ledger_failure(&name, &error)),
        }
    }
}

impl<R: BufRead> HuntReader<R> {
    /// `name` is what failures call the ledger.
    pub fn new(input: R, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            chain: ChainReader::new(input),
            rules: Rules::default(),
            checks_digests: true,
            has_ended: false,
        }
    }

    /// Leaves [`crate::Query::check_digests`] to the caller, or to an earlier reading.
    pub fn without_digest_checks(mut self) -> Self {
        self.checks_digests = false;
        self
    }

    /// The digest of the last record read. After the seal it is `ledger_head_sha256`.
    pub fn head_sha256(&self) -> Option<&str> {
        self.chain.head_sha256()
    }

    pub fn is_sealed(&self) -> bool {
        self.rules.is_sealed()
    }

    /// After the end of an open hunt: a write that was cut short, or is still under way.
    pub fn torn_tail(&self) -> Option<Torn> {
        self.chain.torn_tail()
    }

    fn next_record(&mut self) -> Result<Option<Record>, LedgerError> {
        match self.chain.next().transpose()? {
            Some(entry) => self.admit(&entry).map(Some),
            None if self.is_sealed() && self.torn_tail().is_some() => Err(LedgerError::Broken {
                place: "the last line".to_owned(),
                problem: "follows the seal".to_owned(),
            }),
            None => Ok(None),
        }
    }

    fn admit(&mut self, entry: &Entry) -> Result<Record, LedgerError> {
        let record = Record::parse(entry)?;
        let checked = self.rules.apply(&record).and_then(|()| match &record.body {
            Body::Query(query) if self.checks_digests => (query.check_digests())
                .map_err(|contradiction| format!("contradicts itself: {contradiction}")),
            _ => Ok(()),
        });
        let Err(problem) = checked else {
            return Ok(record);
        };
        let id = match &record.body {
            Body::Query(query) => format!(" ({})", excerpt(&query.query_id, 30)),
            Body::Flag(flag) => format!(" ({})", excerpt(&flag.flag_id, 30)),
            _ => String::new(),
        };
        let place = format!("record {}{id}", record.sequence);
        Err(LedgerError::Broken { place, problem })
    }
}

impl<R: BufRead> Iterator for HuntReader<R> {
    type Item = Result<Record, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let next = self.next_record();
        self.has_ended = !matches!(next, Ok(Some(_)));
        let next = next.map_err(|error| ledger_failure(&self.name, &error));
        next.transpose()
    }
}
