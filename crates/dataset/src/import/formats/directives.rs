//! Logs that name their columns in `#` lines: Zeek's TSV, and the W3C format of IIS and others.

use livefire_common::Failure;
use livefire_logs::text::strip_prefix_ignoring_case;
use livefire_logs::time::{ParsedTime, time_of_day_in};
use livefire_logs::{label, zeek_columns, zeek_log_in_file};

use super::table::rows::{Dialect, Splitter};
use super::{FileFormat, is_code_fence, named};
use crate::import::describe::{Cell, Context, as_json, line};
use crate::import::record::{EventMeta, Output};
use crate::import::window::Window;

/// What the `#` lines so far have said. Concatenated logs say it several times.
struct Directives {
    format: FileFormat,
    separator: u8,
    unset: Vec<u8>,
    columns: Vec<Vec<u8>>,
    sourcetype: String,
    /// W3C prescribes UTC, unless `#Time Format: Local` says otherwise.
    is_local: bool,
    /// The time of `#Date`, and then of each row, in a log whose rows have no date.
    latest: Option<ParsedTime>,
}

pub(super) fn read(
    format: FileFormat,
    window: &mut Window<'_>,
    output: &mut Output<'_>,
) -> Result<(), Failure> {
    let mut directives = Directives {
        format,
        is_local: false,
        latest: None,
        separator: b'\t',
        unset: b"-".to_vec(),
        columns: Vec::new(),
        sourcetype: match format {
            FileFormat::W3c => format.sourcetype().to_owned(),
            _ => format!("bro:{}", zeek_log_in_file(output.file_name)),
        },
    };
    let mut splitter = Splitter::new(Dialect {
        delimiter: b',',
        newline: window.newline,
    });
    while let Some(line) = window.next_line() {
        let (position, text) = (window.position, &window.bytes()[..line.text_bytes]);
        if line.is_cut {
            output.oversized(position);
        }
        if let Some(directive) = text.strip_prefix(b"#").filter(|_| position.column == 0) {
            directives.apply(directive);
        } else if directives.columns.is_empty() && is_title(text) || is_code_fence(text) {
            output.notes.not_an_event(position.line, text);
        } else if let Some(values) = directives.values(text, &mut splitter) {
            let time_of_day = directives.time_on_latest_day(&values);
            let cells = directives.cells(&values);
            let mut description = output.describe(&cells);
            description.rewritten = None;
            description.meta.time = description.meta.time.or(time_of_day);
            directives.complete(&cells, description.source.is_some(), &mut description.meta);
            // A sourcetype of the operator's own would hide the layout from `field()`.
            let can_stay = output
                .options
                .sourcetype
                .as_ref()
                .is_none_or(|own| *own == directives.sourcetype);
            let json = || (!can_stay || !directives.is_stock_layout(text)).then(|| as_json(&cells));
            named::emit(output, position, text, description, json)?;
        } else {
            output.malformed(position, "a row with the header's columns");
            let mut meta = line::describe(text, Context::default()).meta;
            directives.complete(&[], false, &mut meta);
            output.take(window, line.text_bytes, meta)?;
            continue;
        }
        window.consume(line.total_bytes);
    }
    Ok(())
}

/// Above the first header, a line with a time is a row whose own header was cut off.
fn is_title(text: &[u8]) -> bool {
    !text.first().is_some_and(u8::is_ascii_digit)
}

impl Directives {
    fn apply(&mut self, directive: &[u8]) {
        let value = |name| {
            let rest = strip_prefix_ignoring_case(directive, name)?;
            Some(rest.get(1..)?.trim_ascii())
        };
        if let Some(separator) = value("separator") {
            let escaped = strip_prefix_ignoring_case(separator, "\\x")
                .and_then(|hex| u8::from_str_radix(str::from_utf8(hex).ok()?, 16).ok());
            self.separator = escaped.or(separator.first().copied()).unwrap_or(b'\t');
        } else if let Some(unset) = value("unset_field") {
            self.unset = unset.to_vec();
        } else if let Some(path) = value("path").and_then(label) {
            self.sourcetype = format!("bro:{}", path.to_lowercase());
        } else if value("software").is_some_and(|name| name.starts_with(b"Microsoft Internet")) {
            self.sourcetype = "iis".to_owned();
        } else if let Some(format) = value("time format") {
            self.is_local = format.eq_ignore_ascii_case(b"local");
        } else if let Some(date) = value("date") {
            self.latest = ParsedTime::from_spelled_value(date);
        } else if let Some(fields) = value("fields") {
            // Exchange writes CSV below a W3C header.
            if self.format == FileFormat::W3c {
                self.separator = if fields.contains(&b',') { b',' } else { b'\t' };
            }
            let names = fields.split(|byte| byte.is_ascii_whitespace() || *byte == self.separator);
            self.columns = names
                .filter(|name| !name.is_empty())
                .map(<[u8]>::to_vec)
                .collect();
        }
    }

    /// Whether `field()` gives this row's columns their true names, so that it can stay as it is.
    fn is_stock_layout(&self, row: &[u8]) -> bool {
        let known = zeek_columns(&self.sourcetype, &String::from_utf8_lossy(row));
        let is_same = |(known, own): (&&str, &Vec<u8>)| known.as_bytes().eq_ignore_ascii_case(own);
        self.separator == b'\t'
            && self.unset == b"-"
            && known.is_some_and(|known| {
                known.len() >= self.columns.len() && known.iter().zip(&self.columns).all(is_same)
            })
    }

    /// The row's values, if it has one for each column.
    fn values<'a>(&self, row: &'a [u8], splitter: &'a mut Splitter) -> Option<Vec<&'a [u8]>> {
        let split = |row: &'a [u8], separator: u8, has_quotes: bool| {
            let mut is_quoted = false;
            let values = row.split(|byte| {
                is_quoted ^= has_quotes && *byte == b'"';
                *byte == separator && !is_quoted
            });
            Vec::from_iter(values.take(self.columns.len() + 1))
        };
        let fits = |values: &Vec<_>| values.len() == self.columns.len();
        match self.format {
            FileFormat::W3c if self.separator == b',' => Some(splitter.split(row)).filter(fits),
            // IIS leaves a request's quotes as they come, while proxies quote values with spaces.
            FileFormat::W3c if !row.contains(&b'\t') => [false, true]
                .into_iter()
                .map(|has_quotes| split(row.trim_ascii(), b' ', has_quotes))
                .find(fits),
            _ => Some(split(row, self.separator, false)).filter(fits),
        }
    }

    /// The values that are set.
    fn cells<'a>(&'a self, values: &[&'a [u8]]) -> Vec<Cell<'a>> {
        let named = self.columns.iter().zip(values);
        let set = named.filter(|(_, value)| **value != self.unset);
        set.map(|(name, value)| Cell::plain(name, value)).collect()
    }

    /// The time of a row that has only a time of day. A step back of half a day is a midnight.
    fn time_on_latest_day(&mut self, values: &[&[u8]]) -> Option<ParsedTime> {
        const DAY: i64 = 86_400_000_000;
        let ParsedTime::Civil {
            micros_of_day: latest,
            ..
        } = self.latest.as_mut()?
        else {
            return None;
        };
        let column = |name: &[u8]| {
            self.columns
                .iter()
                .position(|it| it.eq_ignore_ascii_case(name))
        };
        let micros =
            time_of_day_in(values[column(b"time").filter(|_| column(b"date").is_none())?])?;
        *latest = micros + (*latest - micros + DAY / 2).div_euclid(DAY).max(0) * DAY;
        self.latest
    }

    /// With `is_known`, the catalogue of sources has named the row's product already.
    fn complete(&self, cells: &[Cell<'_>], is_known: bool, meta: &mut EventMeta) {
        let named = |name: &str| {
            let cell = cells
                .iter()
                .find(|cell| cell.name.eq_ignore_ascii_case(name.as_bytes()));
            label(cell?.value)
        };
        let is_w3c = self.format == FileFormat::W3c;
        if !is_w3c || !is_known {
            (meta.sourcetype, meta.source) = (Some(self.sourcetype.clone()), None);
            meta.host = match is_w3c {
                true => named("s-computername").or_else(|| named("s-ip")),
                false => named("_system_name"),
            };
        }
        // Windows Firewall, with its `src-ip`, keeps local time even where its header is silent.
        if is_w3c && !self.is_local && named("src-ip").is_none() {
            meta.time = meta.time.map(ParsedTime::in_utc);
        }
    }
}
