//! The list of inputs as it grows. It gives each one the start of its addresses.

use std::collections::HashSet;

use livefire_common::{Code, Failure, is_directive, number};

use crate::import::limits::{MEMBER_LIST_BYTES, MEMBERS};
use crate::import::notes::{Notes, Topic};
use crate::import::report::FileReport;
use crate::write::Earlier;

const MAX_PREFIX_BYTES: usize = 64;

pub(crate) struct Listing<'a> {
    earlier: &'a Earlier,
    reports: Vec<FileReport>,
    /// The names that addresses of this batch start with.
    prefixes: HashSet<Box<str>>,
    members: u64,
    member_text_bytes: usize,
}

impl<'a> Listing<'a> {
    pub(crate) fn after(earlier: &'a Earlier) -> Self {
        Self {
            earlier,
            reports: Vec::new(),
            prefixes: HashSet::new(),
            members: 0,
            member_text_bytes: 0,
        }
    }

    /// Keeps a place for an input, so that an archive is listed before its members.
    pub(crate) fn begin(
        &mut self,
        name: &str,
        archive: Option<&str>,
    ) -> Result<(usize, FileReport), Failure> {
        if let Some(archive) = archive {
            self.check_room(archive, 1)?;
            self.members += 1;
        }
        let place = self.reports.len();
        self.reports.push(FileReport::default());
        let mut report = FileReport::new(name, self.address_prefix(name));
        report.archive = archive.map(str::to_owned);
        Ok((place, report))
    }

    /// Hunters quote addresses all the time, so a long or awkward name gives way to a number. So
    /// does a name that is taken. No name that is used starts with `#`, so no prefix repeats.
    fn address_prefix(&mut self, name: &str) -> String {
        let is_plain = name.len() <= MAX_PREFIX_BYTES
            && !name.starts_with(['#', ' '])
            && !name.contains(|c| c == '\\' || is_directive(c));
        if is_plain && !self.earlier.uses_prefix(name) && self.prefixes.insert(name.into()) {
            name.to_owned()
        } else {
            format!("#{}", self.earlier.input_count() + self.reports.len())
        }
    }

    pub(crate) fn conclude(&mut self, place: usize, mut report: FileReport, mut notes: Notes) {
        let older_copy = (report.events > 0 && self.earlier.input_count() > 0)
            .then(|| self.earlier.older_copy(&report.path, report.first_time()));
        if let Some(path) = older_copy.flatten() {
            let message = format!(
                "an earlier batch has {path}; if this is a longer copy of it, the events that \
                 they share are now there twice"
            );
            notes.add_general(Topic::NameReused, message);
        }
        report.conclude(notes);
        if report.archive.is_some() {
            self.member_text_bytes += report.text_bytes();
        }
        self.reports[place] = report;
    }

    /// Fails unless this many more members of `archive` can be listed.
    pub(crate) fn check_room(&self, archive: &str, members: u64) -> Result<(), Failure> {
        let limit = if self.members + members > MEMBERS {
            format!("{} members of archives", number(MEMBERS))
        } else if self.member_text_bytes > MEMBER_LIST_BYTES {
            let mebibytes = MEMBER_LIST_BYTES >> 20;
            format!("{mebibytes} MiB of members' names and notes")
        } else {
            return Ok(());
        };
        Err(Failure::new(
            Code::ImportDecompressionLimit,
            format!("{archive} takes the import past its limit of {limit}"),
            "Nothing was written. Import fewer archives at a time with --append or, if you trust \
             this one, unpack it first.",
        ))
    }

    pub(crate) fn into_reports(self) -> Vec<FileReport> {
        self.reports
    }
}
