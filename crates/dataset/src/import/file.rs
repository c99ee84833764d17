//! Imports one file, and all that is packed in it.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use livefire_common::{Failure, excerpt};
use livefire_logs::bytes_as_text;
use sha2::{Digest, Sha256};

use crate::import::encoding::decode;
use crate::import::inputs::Input;
use crate::import::limits::{ARCHIVE_DEPTH, MEMBER_NAME_CHARACTERS};
use crate::import::listing::Listing;
use crate::import::log::Log;
use crate::import::notes::{Notes, Topic};
use crate::import::options::Options;
use crate::import::package::blob::{Blob, copy, spooled};
use crate::import::package::compression::{Compression, Decompressed, decompress};
use crate::import::package::fault::{Fault, Stop, explained};
use crate::import::package::kind::{Kind, is_litter};
use crate::import::package::meter::Meter;
use crate::import::package::parquet::Table;
use crate::import::package::zip::{Purpose, Zip};
use crate::import::package::{Member, SEPARATOR, Source, Stream, inspected, tar, workbook};
use crate::import::plan::Matcher;
use crate::import::report::FileReport;
use crate::import::window::Window;
use crate::progress::Progress;
use crate::write::{DatasetWriter, Earlier};

/// Archives that record no times give 1970-01-01 or 1980-01-01, in some zone. This is the day after.
const FIRST_REAL_SECOND: i64 = 315_705_600;

pub(crate) struct Importer<'a> {
    pub(crate) writer: &'a mut DatasetWriter,
    pub(crate) earlier: &'a Earlier,
    pub(crate) listing: Listing<'a>,
    pub(crate) options: &'a Options,
    pub(crate) plan: Matcher<'a>,
    pub(crate) progress: &'a Progress<'a>,
    /// Where temporary files go.
    pub(crate) scratch: PathBuf,
}

/// A file, or a member at any depth.
#[derive(Clone, Copy)]
struct Item<'a> {
    /// The file that it is, or lies in.
    input: &'a Input,
    /// The name of that file, and then those of the members that lead here.
    name: &'a str,
    archive: Option<&'a str>,
    modified: Timestamp,
    /// How many archives lie around it.
    depth: usize,
    /// How many layers of compression lie around it.
    level: usize,
    meter: &'a Meter<'a>,
}

/// What is being learned about an item.
struct Findings {
    report: FileReport,
    notes: Notes,
}

impl Importer<'_> {
    /// Faults of the file end up in the listing. Only those that stop the whole import are errors.
    pub(crate) fn import(&mut self, input: &Input) -> Result<(), Failure> {
        let file = match &input.obstacle {
            Some((topic, message)) => Err(Fault::new(*topic, message)),
            None => File::open(&input.path)
                .map_err(|error| Fault::new(Topic::Unreadable, format!("cannot be read: {error}"))),
        };
        let modified = file.as_ref().ok().and_then(|file| {
            let time = file.metadata().and_then(|metadata| metadata.modified());
            time.ok()?.try_into().ok()
        });
        let item = Item {
            input,
            name: &input.name,
            archive: None,
            modified: modified.unwrap_or_default(),
            depth: 0,
            level: 0,
            meter: &Meter::new(input.bytes, self.progress),
        };
        match file {
            Ok(file) => self.add(item, Ok(&Blob::of_file(file, input.bytes))),
            Err(fault) => self.add(item, Err(fault)),
        }
    }

    fn add_member(&mut self, archive: Item<'_>, member: Member<'_>) -> Result<(), Failure> {
        // Four bytes are the most that a character takes.
        let name = &member.name[..member.name.len().min(4 * MEMBER_NAME_CHARACTERS + 4)];
        let name = excerpt(&bytes_as_text(name.to_vec()), MEMBER_NAME_CHARACTERS);
        let name = name.trim_start_matches("./").trim_start_matches('/');
        let modified = member.modified;
        let has_window = member.content.as_ref().is_ok_and(|it| it.has_window());
        let item = Item {
            name: &[archive.name, SEPARATOR, name].concat(),
            archive: Some(archive.name),
            modified: (modified.filter(|time| time.as_second() >= FIRST_REAL_SECOND))
                .unwrap_or(archive.modified),
            depth: archive.depth + 1,
            level: archive.level + usize::from(has_window),
            ..archive
        };
        self.add(item, member.content)
    }

    fn add(&mut self, item: Item<'_>, content: Result<&dyn Source, Fault>) -> Result<(), Failure> {
        let (place, mut report) = self.listing.begin(item.name, item.archive)?;
        let planned = self.plan.options(item.input, item.name, self.options);
        report.options = planned.map(Box::new);
        let notes = Notes::default();
        let mut findings = Findings { report, notes };
        match content {
            Ok(source) => self.read(item, source, &mut findings)?,
            Err(fault) => findings.notes.add_fault(fault),
        }
        item.meter.check(item.name)?;
        self.listing
            .conclude(place, findings.report, findings.notes);
        Ok(())
    }

    fn read(
        &mut self,
        item: Item<'_>,
        source: &dyn Source,
        findings: &mut Findings,
    ) -> Result<(), Failure> {
        if self.is_in_dataset(item, source, findings) {
            self.plan.excuse_members_of(item.input, item.name);
            return Ok(());
        }
        let (mut digest, mut bytes) = (Sha256::new(), 0);
        let stream = explained(source.open(item.meter), |error| Fault::of("file", error));
        let mut hashed = inspected(stream, |read| {
            digest.update(read);
            bytes += read.len() as u64;
            Ok(())
        });
        let fault = match self.unpack(item, source, Box::new(&mut hashed), findings) {
            Ok(()) => None,
            Err(Stop::Fault(fault)) => Some(fault),
            Err(Stop::Failure(failure)) => return Err(failure),
        };
        // The digest is of the whole, even if its reader stopped early.
        item.meter.check(item.name)?;
        let rest = copy("file", &mut hashed, &mut io::sink());
        let late_fault = rest.ok().and_then(|(_, fault)| fault);
        drop(hashed);
        let Findings { report, notes } = findings;
        report.bytes = bytes;
        report.sha256 = late_fault.is_none().then(|| hex::encode(digest.finalize()));
        if let Some(fault) = fault.or(late_fault) {
            notes.add_fault(fault);
        }
        Ok(())
    }

    /// Whether an earlier batch has these very bytes. If so, `findings` say it.
    fn is_in_dataset(&self, item: Item<'_>, source: &dyn Source, findings: &mut Findings) -> bool {
        let earlier = self.earlier;
        if earlier.input_count() == 0 || source.size().is_some_and(|it| !earlier.has_size(it)) {
            return false;
        }
        let (meter, mut digest) = (item.meter.fork(), Sha256::new());
        let mut hashed = inspected(source.open(&meter), |read| {
            digest.update(read);
            Ok(())
        });
        let Ok(bytes) = io::copy(&mut hashed, &mut io::sink()) else {
            return false;
        };
        let sha256 = hex::encode(digest.finalize());
        let Some(path) = earlier.holding(&sha256) else {
            return false;
        };
        item.meter.catch_up_with(&meter);
        let message = format!(
            "the dataset has it already, as {path}; to read it with other options, import into a new directory"
        );
        findings.notes.add_general(Topic::AlreadyImported, message);
        (findings.report.sha256, findings.report.bytes) = (Some(sha256), bytes);
        true
    }

    /// `stream` is the first reading of `source`.
    fn unpack(
        &mut self,
        item: Item<'_>,
        source: &dyn Source,
        stream: Stream<'_>,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let again = item.meter.fork();
        if let Some(columns) = source.sheet_columns() {
            let reopen = || Window::of_sheet(source.open(&again), columns);
            return self.store(item, Window::of_sheet(stream, columns), findings, &reopen);
        }
        let Decompressed {
            head,
            mut stream,
            layers,
        } = decompress(stream, item.level, item.meter);
        let report = &mut findings.report;
        report.gzip = layers.contains(&Compression::Gzip);
        report.packaging = layers.iter().map(|layer| layer.name()).collect();
        let in_place = source.blob().filter(|_| layers.is_empty());
        let inner = Item {
            level: item.level + layers.len(),
            ..item
        };

        match Kind::of(&head) {
            _ if is_litter(item.name, &head) => {
                let message = "a file that the operating system keeps for itself";
                Err(Fault::new(Topic::PassedOver, message).into())
            }
            Kind::Foreign(what) => Err(Fault::not_a_log(what).into()),
            Kind::Plain => {
                let (window, encoding) = decode(&head, stream);
                report.encoding = encoding.map(encoding_rs::Encoding::name);
                self.store(item, window, findings, &|| {
                    let content = decompress(source.open(&again), item.level, &again);
                    decode(&content.head, content.stream).0
                })
            }
            Kind::Tar | Kind::Zip if item.depth == ARCHIVE_DEPTH => {
                let what = format!("an archive inside {ARCHIVE_DEPTH} others; unpack those first");
                Err(Fault::not_a_log(&what).into())
            }
            Kind::Tar => {
                report.packaging.push("tar");
                let (scratch, members) = (self.scratch.clone(), report.members.insert(0));
                tar::read(stream, in_place, &scratch, &mut |member| {
                    *members += 1;
                    self.add_member(inner, member)
                })
            }
            kind @ (Kind::Zip | Kind::Parquet) => {
                // These are read from their end, which a stream cannot be.
                let (blob, fault) = match in_place {
                    Some(blob) => (blob.clone(), None),
                    None => spooled(&mut stream, &self.scratch)?,
                };
                drop(stream);
                item.meter.check(item.name)?;
                let outcome = match kind {
                    Kind::Zip => self.read_zip(inner, blob, findings),
                    _ => self.read_parquet(item, blob, findings),
                };
                match (outcome, fault) {
                    (Ok(()) | Err(Stop::Fault(_)), Some(first_cause)) => Err(first_cause.into()),
                    (outcome, _) => outcome,
                }
            }
        }
    }

    fn read_zip(
        &mut self,
        item: Item<'_>,
        blob: Blob,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let zip = Zip::open(blob, item.level, item.meter);
        let (packaging, is_workbook) = match zip.purpose {
            Purpose::Foreign(what) => return Err(Fault::not_a_log(what).into()),
            Purpose::Archive => ("zip", false),
            Purpose::Workbook => ("xlsx", true),
        };
        self.listing.check_room(item.name, zip.files)?;
        findings.report.packaging.push(packaging);
        let (scratch, members) = (self.scratch.clone(), findings.report.members.insert(0));
        let visit = &mut |member: Member<'_>| {
            *members += 1;
            self.add_member(item, member)
        };
        match is_workbook {
            true => workbook::read(&zip, &scratch, item.meter, visit),
            false => zip.members(item.meter, visit),
        }
    }

    fn read_parquet(
        &mut self,
        item: Item<'_>,
        blob: Blob,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        findings.report.packaging.push("parquet");
        let table = Table::open(blob)?;
        let again = item.meter.fork();
        let window = Window::new(table.open(item.meter));
        self.store(item, window, findings, &|| Window::new(table.open(&again)))
    }

    /// `reopen` gives the same text as `window`, from the start.
    fn store<'r>(
        &mut self,
        item: Item<'_>,
        mut window: Window<'_>,
        findings: &mut Findings,
        reopen: &dyn Fn() -> Window<'r>,
    ) -> Result<(), Stop> {
        let Findings { report, notes } = findings;
        let planned = report.options.clone();
        let log = Log {
            name: item.name,
            modified: item.modified,
            options: planned.as_deref().unwrap_or(self.options),
            reopen: &|read| read(&mut reopen()),
        };
        log.store(&mut window, self.writer, report, notes)?;
        match &window.failure {
            Some(error) => Err(Fault::of("file", error).into()),
            None => Ok(()),
        }
    }
}
