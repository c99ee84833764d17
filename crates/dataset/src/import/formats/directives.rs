//! Logs that name their columns in `#` lines: Zeek's TSV, and the W3C format of IIS and others.

use livefire_common::Failure;
use livefire_logs::text::strip_prefix_ignoring_case;
use livefire_logs::time::ParsedTime;
use livefire_logs::{label, zeek_columns, zeek_log_in_file};

use super::{FileFormat, is_code_fence, named};
use crate::import::describe::Cell;
use crate::import::record::{EventMeta, Output};
use crate::import::window::Window;

/// What the `#` lines so far have said. Concatenated logs say it several times.
struct Directives {
    format: FileFormat,
    separator: u8,
    unset: Vec<u8>,
    columns: Vec<Vec<u8>>,
    sourcetype: String,
}

pub(super) fn read(
    format: FileFormat,
    window: &mut Window<'_>,
    output: &mut Output<'_>,
) -> Result<(), Failure> {
    let mut directives = Directives {
        format,
        separator: b'\t',
        unset: b"-".to_vec(),
        columns: Vec::new(),
        sourcetype: match format {
            FileFormat::W3c => format.sourcetype().to_owned(),
            _ => format!("bro:{}", zeek_log_in_file(output.file_name)),
        },
    };
    while let Some(line) = window.next_line() {
        let (position, text) = (window.position, &window.bytes()[..line.text_bytes]);
        if line.is_cut {
            output.oversized(position);
        }
        if let Some(directive) = text.strip_prefix(b"#").filter(|_| position.column == 0) {
            directives.apply(directive);
        } else if directives.columns.is_empty() && is_title(text) || is_code_fence(text) {
            output.notes.not_an_event(position.line, text);
        } else if let Some(cells) = directives.cells(text) {
            let mut description = output.describe(&cells);
            description.inner = None;
            directives.complete(&cells, &mut description.meta);
            // A sourcetype of the operator's own would hide the layout from `field()`.
            let can_stay = output
                .options
                .sourcetype
                .as_ref()
                .is_none_or(|own| *own == directives.sourcetype);
            let json =
                || (!can_stay || !directives.is_stock_layout(text)).then(|| named::as_json(&cells));
            named::emit(output, position, text, description, json)?;
        } else {
            output.malformed(position, "a row with the header's columns");
            let mut meta = super::lines::describe(text).1;
            directives.complete(&[], &mut meta);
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
        } else if let Some(fields) = value("fields") {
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

    /// The row's fields that are set, if it has one for each column.
    fn cells<'a>(&'a self, row: &'a [u8]) -> Option<Vec<Cell<'a>>> {
        // CloudFront separates with tabs, and IIS with spaces.
        let (row, separator) = match self.format {
            FileFormat::W3c if !row.contains(&b'\t') => (row.trim_ascii(), b' '),
            _ => (row, self.separator),
        };
        let mut is_quoted = false;
        let values = row.split(|byte| {
            is_quoted ^= separator == b' ' && *byte == b'"';
            *byte == separator && !is_quoted
        });
        let values: Vec<_> = values.take(self.columns.len() + 1).collect();
        let cells = self
            .columns
            .iter()
            .zip(&values)
            .filter(|(_, value)| **value != self.unset);
        (values.len() == self.columns.len()).then(|| {
            cells
                .map(|(name, value)| Cell {
                    name,
                    value,
                    is_json: false,
                })
                .collect()
        })
    }

    fn complete(&self, cells: &[Cell<'_>], meta: &mut EventMeta) {
        let named = |name: &str| {
            let cell = cells
                .iter()
                .find(|cell| cell.name.eq_ignore_ascii_case(name.as_bytes()));
            label(cell?.value)
        };
        meta.sourcetype = Some(self.sourcetype.clone());
        meta.source = None;
        if self.format != FileFormat::W3c {
            meta.host = named("_system_name");
        } else {
            meta.host = named("s-computername").or_else(|| named("s-ip"));
            // The format prescribes UTC, but Windows Firewall, with its `src-ip`, ignores that.
            if named("src-ip").is_none() {
                meta.time = meta.time.map(ParsedTime::in_utc);
            }
        }
    }
}
