//! Finds the time, host and product of a record with named fields, be it JSON or a table's row.

use std::borrow::Cow;

use livefire_logs::time::ParsedTime;
use livefire_logs::{label, windows_sourcetype, zeek_log_in_file};

use crate::import::formats::json::syntax::{self, Member};
use crate::import::limits::NESTING;
use crate::import::names::{self, ProductField, Role};
use crate::import::record::EventMeta;

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) value: &'a [u8],
    /// Whether `value` is JSON, rather than plain text.
    pub(crate) is_json: bool,
}

impl<'a> Cell<'a> {
    pub(crate) fn of_json(object: &'a [u8], members: &[Member]) -> Vec<Self> {
        let cell = |member: &Member| Self {
            name: &object[member.name.clone()],
            value: &object[member.value.clone()],
            is_json: true,
        };
        members.iter().map(cell).collect()
    }

    pub(crate) fn text(&self) -> Cow<'a, [u8]> {
        if self.is_json {
            syntax::text(self.value)
        } else {
            self.value.into()
        }
    }

    fn children(&self) -> Option<Vec<Self>> {
        (self.is_json && self.value.starts_with(b"{")).then(|| cells_of(self.value))
    }
}

/// The members of a JSON object, as far as they can be read.
fn cells_of(object: &[u8]) -> Vec<Cell<'_>> {
    let mut members = Vec::new();
    let _ = syntax::object(object, &mut members);
    Cell::of_json(object, &members)
}

/// An event that a record only wraps.
pub(crate) enum WrappedEvent<'a> {
    /// Splunk's `_raw`: the event's own bytes.
    Original(Cow<'a, [u8]>),
    /// Microsoft 365's `AuditData`: the event, of which the other columns are extracts.
    AuditData(String),
}

pub(crate) struct Description<'a> {
    pub(crate) meta: EventMeta,
    pub(crate) inner: Option<WrappedEvent<'a>>,
    /// Whether a field has one of the usual names for an event's time.
    pub(crate) names_its_time: bool,
    /// Sysmon's `UtcTime`, against which a time with no zone can be checked.
    pub(crate) utc_time: Option<Cell<'a>>,
}

pub(crate) fn describe<'a>(
    cells: &[Cell<'a>],
    file_name: &str,
    time_field: Option<&str>,
) -> Description<'a> {
    let found = KnownFields::among(cells);
    let mut meta = EventMeta::default();
    let mut inner = None;

    if let Some(audit_data) = found.text(ProductField::AuditData)
        && syntax::object(audit_data.trim_ascii(), &mut Vec::new()).is_ok()
    {
        let audit_data = audit_data.trim_ascii();
        let within = KnownFields::among(&cells_of(audit_data));
        within.name_product(file_name, &mut meta);
        within.read_time(&[], &mut meta);
        meta.sourcetype = Some(MICROSOFT_365.to_owned());
        inner = Some(WrappedEvent::AuditData(
            String::from_utf8_lossy(audit_data).into_owned(),
        ));
    } else {
        found.name_product(file_name, &mut meta);
    }
    if meta.time.is_none() {
        found.read_time(cells, &mut meta);
    }
    if let Some(original) = found
        .text(ProductField::SplunkRaw)
        .filter(|raw| !raw.is_empty())
    {
        inner = Some(WrappedEvent::Original(original));
    }
    if let Some(name) = time_field
        && let Some(cell) = find(cells, name, 0)
    {
        meta.time = time_of(&cell);
        meta.time_field = Some(name.to_owned());
        meta.has_chosen_time = true;
    }
    Description {
        meta,
        inner,
        names_its_time: !found.times.is_empty(),
        utc_time: found.product_fields[ProductField::UtcTime as usize],
    }
}

const MICROSOFT_365: &str = "o365:management:activity";

/// The fields of one record that have a known role.
#[derive(Default)]
struct KnownFields<'a> {
    /// With their ranks: the lowest is the best.
    times: Vec<(usize, Cell<'a>)>,
    hosts: Vec<(usize, Cell<'a>)>,
    product_fields: [Option<Cell<'a>>; ProductField::COUNT],
}

impl<'a> KnownFields<'a> {
    fn among(cells: &[Cell<'a>]) -> Self {
        let mut found = Self::default();
        found.gather(cells, 0);
        found.times.sort_by_key(|(rank, _)| *rank);
        found.hosts.sort_by_key(|(rank, _)| *rank);
        found
    }

    fn gather(&mut self, cells: &[Cell<'a>], depth: usize) {
        for cell in cells {
            let Some(role) = names::role(cell.name) else {
                continue;
            };
            // An outer field wins over any inner one.
            let rank = |rank: u8| depth * 256 + usize::from(rank);
            match role {
                Role::Time(order) => self.times.push((rank(order), *cell)),
                Role::Host(order) => self.hosts.push((rank(order), *cell)),
                Role::Product(product_field) => {
                    _ = self.product_fields[product_field as usize].get_or_insert(*cell)
                }
                Role::Group => {
                    if let Some(children) = cell.children().filter(|_| depth + 1 < NESTING) {
                        self.gather(&children, depth + 1);
                    }
                }
            }
        }
    }

    fn has(&self, fields: &[ProductField]) -> bool {
        fields
            .iter()
            .all(|product_field| self.product_fields[*product_field as usize].is_some())
    }

    fn text(&self, product_field: ProductField) -> Option<Cow<'a, [u8]>> {
        Some(self.product_fields[product_field as usize]?.text())
    }

    fn label(&self, product_field: ProductField) -> Option<String> {
        label(&self.text(product_field)?)
    }

    fn time_named(&self, name: &str) -> bool {
        self.times
            .iter()
            .any(|(_, cell)| names::same(cell.name, name))
    }

    /// Sets the sourcetype, host and source.
    fn name_product(&self, file_name: &str, meta: &mut EventMeta) {
        let host_of = |cell: &Cell<'_>| match cell.children() {
            Some(children) => label(&find(&children, "name", 0)?.text()),
            None => label(&cell.text()),
        };
        meta.host = self.hosts.iter().find_map(|(_, cell)| host_of(cell));

        if self.has(&[ProductField::SplunkRaw]) || self.time_named("_time") {
            let own_host = self
                .hosts
                .iter()
                .find(|(_, cell)| names::same(cell.name, "host"));
            meta.host = own_host
                .and_then(|(_, cell)| host_of(cell))
                .or(meta.host.take());
            meta.sourcetype = self.label(ProductField::Sourcetype);
            let source = self
                .text(ProductField::Source)
                .filter(|source| !source.is_empty());
            meta.source = source.map(|source| String::from_utf8_lossy(&source).into_owned());
        } else if self.has(&[ProductField::EventSource, ProductField::EventName]) {
            meta.sourcetype = Some("aws:cloudtrail".to_owned());
            meta.host = self
                .label(ProductField::AwsAccount)
                .map(|account| format!("aws-{account}"));
        } else if self.has(&[ProductField::Workload, ProductField::Operation])
            || self.has(&[ProductField::AuditData])
        {
            meta.sourcetype = Some(MICROSOFT_365.to_owned());
            meta.host = Some("o365".to_owned());
        } else if let Some(channel) = self.label(ProductField::Channel)
            && (self.has(&[ProductField::EventId]) || self.has(&[ProductField::Provider]))
            && meta.host.is_some()
        {
            meta.sourcetype = Some(windows_sourcetype("JsonWinEventLog", &channel));
        } else if self.has(&[ProductField::OfficeWorkload, ProductField::Operation]) {
            meta.sourcetype = Some("ms:o365:officeactivity".to_owned());
        } else if self.has(&[ProductField::EntraService]) {
            meta.sourcetype = Some("ms:aad:audit".to_owned());
        } else if self.has(&[ProductField::OsqueryClock]) {
            meta.sourcetype = Some("osquery:results".to_owned());
        } else if let Some(path) = self.zeek_path(file_name) {
            meta.sourcetype = Some(format!("bro:{path}:json"));
            // In Zeek's logs, `host` is the host that was observed.
            meta.host = self.label(ProductField::ZeekSensor);
        } else {
            meta.sourcetype = self.label(ProductField::Sourcetype);
        }
    }

    fn zeek_path(&self, file_name: &str) -> Option<String> {
        self.time_named("ts").then_some(())?;
        self.label(ProductField::ZeekPath).or_else(|| {
            let stem = zeek_log_in_file(file_name);
            self.has(&[ProductField::ZeekOrigin])
                .then(|| stem.to_owned())
        })
    }

    fn read_time(&self, cells: &[Cell<'_>], meta: &mut EventMeta) {
        let named = || {
            self.times
                .iter()
                .find_map(|(_, cell)| Some((time_of(cell)?, cell.name)))
        };
        // A record whose usual time field is unreadable has no time: another would mislead.
        let other = || self.times.is_empty().then(|| unnamed_time(cells))?;
        let mut time = named().or_else(other);
        if matches!(
            time,
            None | Some((
                ParsedTime::Civil {
                    micros_of_day: 0,
                    offset: None,
                    ..
                },
                _
            ))
        ) {
            time = split_time(cells).or(time);
        }
        if let Some((time, name)) = time {
            let is_utc = names::contains(name, "utc")
                || meta.sourcetype.as_deref() == Some(MICROSOFT_365)
                    && names::same(name, "creationtime");
            meta.time = Some(if is_utc { time.in_utc() } else { time });
            meta.time_field = label(name);
        }
    }
}

/// A time that is spread over two fields, such as `date` and `time`, and the name of the first.
fn split_time<'a>(cells: &[Cell<'a>]) -> Option<(ParsedTime, &'a [u8])> {
    let having = |word| {
        let is_candidate = move |cell: &&Cell<'a>| {
            names::contains(cell.name, word) && !names::is_other_time(cell.name)
        };
        cells.iter().filter(is_candidate).take(3)
    };
    having("date").find_map(|date| {
        having("time").find_map(|time| {
            let (day, clock) = (date.text(), time.text());
            let joined = [day.trim_ascii(), b" ", clock.trim_ascii()].concat();
            let time = ParsedTime::from_spelled_value(&joined).filter(|_| clock.contains(&b':'))?;
            Some((time, date.name))
        })
    })
}

/// Also reads what PowerShell, MongoDB and EVTX converters nest a time in.
fn time_of(cell: &Cell<'_>) -> Option<ParsedTime> {
    let Some(children) = cell.children() else {
        return ParsedTime::from_value(&cell.text());
    };
    let paths = [
        "value",
        "$date",
        "SystemTime",
        "@SystemTime",
        "#attributes.SystemTime",
    ];
    ParsedTime::from_value(
        &paths
            .iter()
            .find_map(|path| find(&children, path, 0))?
            .text(),
    )
}

/// The time of a record that uses none of the usual names: a field that sounds like a time, or
/// else the first that holds a date and a time of day.
fn unnamed_time<'a>(cells: &[Cell<'a>]) -> Option<(ParsedTime, &'a [u8])> {
    let candidates = || cells.iter().filter(|cell| !names::is_other_time(cell.name));
    let by_name = candidates()
        .filter(|cell| names::sounds_like_time(cell.name))
        .find_map(|cell| {
            // Durations and sizes are numbers too.
            let is_recent =
                |time: &ParsedTime| !matches!(time, ParsedTime::Instant(..1_000_000_000_000_000));
            Some((time_of(cell).filter(is_recent)?, cell.name))
        });
    by_name.or_else(|| {
        candidates().find_map(|cell| Some((ParsedTime::from_start(&cell.text())?.0, cell.name)))
    })
}

/// The cell with this name, or at this dotted path.
fn find<'a>(cells: &[Cell<'a>], path: &str, depth: usize) -> Option<Cell<'a>> {
    let named = |name: &str| {
        let exact = cells.iter().find(|cell| cell.name == name.as_bytes());
        exact
            .or_else(|| cells.iter().find(|cell| names::same(cell.name, name)))
            .copied()
    };
    named(path).or_else(|| {
        // Splunk's JSON export keeps a row's fields under `result`.
        let (group, rest) = path.split_once('.').unwrap_or(("result", path));
        find(
            &named(group)?.children().filter(|_| depth < NESTING)?,
            rest,
            depth + 1,
        )
    })
}
