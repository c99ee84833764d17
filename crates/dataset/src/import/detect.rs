//! Tells a file's format from the start of its content.

use livefire_logs::Format;
use livefire_logs::text::{counted_length, is_blank, strip_prefix_ignoring_case};

use crate::import::describe::{Context, line};
use crate::import::formats::json::syntax;
use crate::import::formats::table::header::{self, Evidence};
use crate::import::formats::{FileFormat, lines, splunk_xml, windows_text, windows_xml};
use crate::import::window::Window;

const HEAD_BYTES: usize = 256 << 10;
const SAMPLE_LINES: usize = 100;
/// How far down a format may first show itself, below titles and comments.
const OPENING_LINES: usize = 12;

/// Leaves the window at the start of the text, with its line ending set. An error says what the
/// file is instead of a log.
pub(crate) fn detect(window: &mut Window<'_>, file_name: &str) -> Result<FileFormat, &'static str> {
    let head = window.peek(HEAD_BYTES);
    if head.starts_with(b"ElfFile\0") {
        return Ok(FileFormat::Evtx);
    }
    // `copytruncate` leaves a hole at the start of a log.
    if window.skip(|byte| byte == 0).is_none() && window.position.column > 0 {
        return Err("nothing but NUL bytes");
    }
    window.position.column = 0;

    let sheet_columns = window.sheet_columns;
    let head = window.peek(HEAD_BYTES);
    if is_binary(head) {
        return Err("binary data, in no format that can be imported");
    }
    let (newline, file_name) = match sheet_columns {
        Some(2..) => (b'\r', "sheet.csv"),
        Some(_) => (b'\r', file_name),
        None => (line_ending(head), file_name),
    };
    let format = text_format(head, newline, file_name);
    window.newline = newline;
    Ok(format)
}

/// Old Macs end lines with a carriage return, and use line feeds only inside quoted cells.
fn line_ending(head: &[u8]) -> u8 {
    let first = memchr::memchr2(b'\r', b'\n', head).map(|at| &head[at..]);
    let mut unquoted = head.split(|byte| *byte == b'"').step_by(2);
    let is_mac = first.is_some_and(|it| it.starts_with(b"\r") && !it.starts_with(b"\r\n"))
        && !unquoted.any(|text| text.contains(&b'\n'));
    if is_mac { b'\r' } else { b'\n' }
}

/// A run of NULs counts once, because a crash leaves them in the best of logs.
fn is_binary(head: &[u8]) -> bool {
    let head = &head[..head.len().min(16 << 10)];
    let is_odd = |byte: u8| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c | 0x1f);
    let runs = head.chunk_by(|a, b| (*a, *b) == (0, 0));
    let (odd, all) = runs.fold((0, 0), |(odd, all), run| {
        (odd + usize::from(is_odd(run[0])), all + 1)
    });
    odd > 8 && odd * 20 > all
}

fn text_format(head: &[u8], newline: u8, file_name: &str) -> FileFormat {
    let lines = head
        .split(|byte| *byte == newline)
        .filter(|line| !is_blank(line));
    let lines: Vec<_> = lines.take(SAMPLE_LINES).map(<[u8]>::trim_ascii).collect();
    let opening = &lines[..lines.len().min(OPENING_LINES)];
    let opens_with = |prefix| {
        opening
            .iter()
            .any(|line| strip_prefix_ignoring_case(line, prefix).is_some())
    };
    let most = |matches: &dyn Fn(&[u8]) -> bool| {
        let count = lines.iter().filter(|line| matches(line)).count();
        count > 0 && count * 2 >= lines.len()
    };

    if opens_with("#separator") || opens_with("#fields\t") {
        return FileFormat::Events(Format::ZeekTsv);
    }
    if opens_with("#fields:") {
        return FileFormat::W3c;
    }
    let is_remark = |line: &[u8]| {
        ["//", "#", "```"]
            .iter()
            .any(|mark| line.starts_with(mark.as_bytes()))
    };
    let from = |line: &[u8]| &head[line.as_ptr().addr() - head.as_ptr().addr()..];
    if opening
        .iter()
        .find(|line| !is_remark(line))
        .is_some_and(|line| starts_json(from(line)))
    {
        return FileFormat::Events(Format::Json);
    }

    if counted_length(head).is_some() {
        return FileFormat::Events(Format::Syslog);
    }
    if splunk_xml::is_export(head) {
        return FileFormat::SplunkXml;
    }
    // Such a product's legends and messages may look like anything.
    let product = lines::first_product(head, newline);
    if product.is_some_and(|(before, it)| it.legend || it.multiline && before == 0) {
        return FileFormat::Events(Format::Layout);
    }

    let name = file_name.to_ascii_lowercase();
    let is_called_csv = name.contains(".csv") || name.contains(".tsv");
    let table = header::find(head, newline, head.len() < HEAD_BYTES, is_called_csv);
    // An export's cells may hold any of the formats below.
    if let Some((Evidence::KnownName, layout)) = table {
        return FileFormat::Table(layout);
    }
    if opening.iter().any(|line| starts_windows_xml(from(line))) {
        return FileFormat::Events(Format::Xml);
    }
    let is_event = |line: &&&[u8]| product.is_none_or(|(_, source)| !source.is_no_event(line));
    let events = lines.iter().filter(is_event);
    let proven = Vec::from_iter(events.map(|it| line::describe(it, Context::default()).format));
    let count = |format: &Format| proven.iter().filter(|it| *it == format).count();
    let formats = [
        Format::Layout,
        Format::KeyValue,
        Format::AccessLog,
        Format::Syslog,
    ];
    if count(&Format::Text) * 2 <= proven.len()
        && let Some(format) = formats
            .into_iter()
            .filter(|it| count(it) > 0)
            .max_by_key(count)
    {
        return FileFormat::Events(format);
    }
    if windows_text::next_event(head, newline, 0).is_some() {
        return FileFormat::Events(Format::WindowsText);
    }
    // The first line may be a title, or the end of a record that rotation cut in two.
    if most(&|line| line.starts_with(b"{\""))
        || lines
            .get(1)
            .is_some_and(|line| is_json_document(from(line)))
    {
        return FileFormat::Events(Format::Json);
    }
    table.map_or(FileFormat::Events(Format::Text), |(_, layout)| {
        FileFormat::Table(layout)
    })
}

/// Unlike `[2024-01-31 10:00:00] started` or `{main} started`.
fn starts_json(text: &[u8]) -> bool {
    match (text.first(), syntax::next_token(text, 1)) {
        (Some(b'{'), Ok((_, b'"' | b'}'))) => true,
        (Some(b'['), Ok((at, b'{'))) => starts_json(&text[at..]),
        (Some(b'['), _) => is_json_document(text),
        _ => false,
    }
}

/// Whether `text` is one object or array, or as much of one as fits.
fn is_json_document(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'{' | b'['))
        && match syntax::value_end(text, 0) {
            Ok(end) => is_blank(&text[end..]),
            Err(stop) => stop == syntax::Stop::Short,
        }
}

/// Whether a line opens with an event, after nothing but tags.
fn starts_windows_xml(text: &[u8]) -> bool {
    let mut rest = text.strip_prefix(b"- ").unwrap_or(text);
    for _ in 0..4 {
        if windows_xml::starts_event(rest) {
            return true;
        }
        match memchr::memchr(b'>', rest) {
            Some(end) if rest.starts_with(b"<") && !rest[1].is_ascii_digit() => {
                rest = rest[end + 1..].trim_ascii_start();
            }
            _ => break,
        }
    }
    windows_xml::opens(text, "<Events") && text.len() < 64
}
