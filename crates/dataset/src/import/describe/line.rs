//! Finds the time, host and product of a line of text, or of an event of several lines.

use livefire_logs::sources::Source;
use livefire_logs::text::{lossy, without_colours};
use livefire_logs::time::ParsedTime;
use livefire_logs::{Format, Line};

use super::fields::Fields;
use super::own_time::{self, Candidate};
use super::{Cell, Context, compare, guess_time, name_product, zone};
use crate::import::names::VAGUE_HOST;
use crate::import::record::{Clock, EventMeta};

/// A level, a thread's name and the like take no more than this before a line's time.
const PREFIX_BYTES: usize = 40;
/// A time is looked for this far into free text.
const LATE_BYTES: usize = 4096;
/// A product's fields are looked for this far into a line.
const FIELD_BYTES: usize = 64 << 10;

/// How surely a line starts an event, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Start {
    Timeless,
    /// It has a time in its prose, or after a label.
    Late,
    /// Its time is in a field, or follows a few words.
    Early,
    /// It has a known format, or no more than a level comes before its time.
    Leading,
}

#[derive(Clone)]
pub(crate) struct Description {
    /// The format that the line proves its file to have.
    pub(crate) format: Format,
    pub(crate) source: Option<&'static Source>,
    pub(crate) start: Start,
    pub(crate) meta: EventMeta,
}

pub(crate) fn describe(bytes: &[u8], context: Context<'_>) -> Description {
    let plain = without_colours(bytes[..bytes.len().min(FIELD_BYTES)].trim_ascii_start());
    let text = lossy(&plain);
    let line = Line::read(&text);
    let mut described = Description {
        format: line.format,
        source: line.product().map(|(source, _)| source),
        start: match line.format {
            Format::Text if line.header.time.is_none() => Start::Early,
            _ => Start::Leading,
        },
        meta: EventMeta::from(line.header.clone()),
    };
    // A relay puts its own clock before a message that has a better one.
    let message = line.message().as_bytes();
    if let Some(header) = line.header.time
        && let Some((own, _)) = ParsedTime::from_start(message)
        && own.has_zone()
        && compare::is_near(header, own)
    {
        described.meta.time = Some(own);
    }
    if line.is_structured() && described.source.is_none_or(Source::refers_to_fields) {
        read_fields(&line, context, &mut described);
    }
    if described.meta.time.is_none() {
        let (time, start) = time_in_free_text(message, &mut described.meta.clock);
        // A product's prose has dates of its own, such as a certificate's.
        described.meta.time = time.filter(|_| start > Start::Late || line.product().is_none());
        if line.format == Format::Text {
            described.start = start;
        }
    }
    described
}

fn read_fields(line: &Line<'_>, context: Context<'_>, described: &mut Description) {
    let (pairs, json) = line.fields();
    let mut cells = Vec::from_iter(
        pairs
            .iter()
            .map(|it| Cell::plain(it.0.as_bytes(), it.1.as_bytes())),
    );
    cells.extend(
        json.into_iter()
            .flat_map(|it| Cell::of_object(it.as_bytes())),
    );
    let mut fields = Fields::new(&cells, &[], context.file_name);
    // A line is stored as it is, so a product that wraps its events is none of a line's.
    fields.source = described
        .source
        .or(fields.source.filter(|it| it.wraps.is_none()));
    described.source = fields.source;

    let meta = &mut described.meta;
    let (header_host, header_time) = (meta.host.take(), meta.time.map(Candidate::of_header));
    if let Some(source) = fields.source {
        let of_layout = line.product().map(|(_, layout)| &layout.sourcetype);
        let sourcetype = of_layout
            .filter(|it| !it.is_empty())
            .unwrap_or(&source.sourcetype);
        name_product(&fields, source, sourcetype, meta);
    }
    let has_usual_host =
        line.product().is_none() && fields.source.is_none_or(|it| it.host.is_none());
    let usual_host =
        || fields.usual_host(|rank| has_usual_host && (json.is_some() || rank != VAGUE_HOST));
    meta.host = meta.host.take().or(header_host).or_else(usual_host);

    let of_source = fields
        .source
        .filter(|it| !it.time.is_empty() || line.product().is_some());
    let Some(source) = of_source else {
        guess_time(&fields, header_time, context, meta);
        return;
    };
    let own = own_time::of_source(&fields, source).chain(header_time);
    if own_time::choose(&fields, own, meta).is_none() && !source.time.is_empty() {
        guess_time(&fields, None, context, meta);
    }
}

fn time_in_free_text(line: &[u8], clock: &mut Clock) -> (Option<ParsedTime>, Start) {
    if let Some(time) = leading_epoch(line) {
        return (Some(time), Start::Leading);
    }
    let Some((mut time, place)) = ParsedTime::find(line, LATE_BYTES) else {
        let time = time_in_pairs(line);
        return (time, time.map_or(Start::Timeless, |_| Start::Late));
    };
    if let Some(name) =
        zone::region_at(line[place.end..].trim_ascii_start()).filter(|_| !time.has_zone())
    {
        zone::apply(name, &mut time, clock);
    }
    let prefix = &line[..place.start];
    let words = prefix
        .split(|byte| !byte.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty());
    let start = if prefix.len() > PREFIX_BYTES || prefix.iter().any(|it| b":='\"".contains(it)) {
        Start::Late
    } else if words.clone().count() <= 1 && words.flatten().all(|it| !it.is_ascii_lowercase()) {
        Start::Leading
    } else {
        Start::Early
    };
    (Some(time), start)
}

/// Only whole words count as pairs here, because a time in a URL's query is not the event's.
fn time_in_pairs(line: &[u8]) -> Option<ParsedTime> {
    let pairs = Vec::from_iter(line.split(u8::is_ascii_whitespace).filter_map(pair));
    (!pairs.is_empty()).then_some(())?;
    let time = own_time::usual(&Fields::new(&pairs, &[], "")).next()?.time;
    (!compare::is_date_alone(time)).then_some(time)
}

fn pair(word: &[u8]) -> Option<Cell<'_>> {
    let equals = memchr::memchr(b'=', word)?;
    let value = &word[equals + 1..];
    let unquoted = value
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""));
    Some(Cell::plain(&word[..equals], unquoted.unwrap_or(value)))
}

/// Many programs start a line with the seconds since 1970, some of them in brackets.
fn leading_epoch(line: &[u8]) -> Option<ParsedTime> {
    let line = line.strip_prefix(b"[").unwrap_or(line);
    let first = line.split(|byte| b" \t,;|]".contains(byte)).next()?;
    let digits = first.iter().take_while(|byte| byte.is_ascii_digit());
    let is_epoch = matches!(digits.count(), 10 | 13) && first.starts_with(b"1");
    is_epoch.then(|| ParsedTime::from_value(first))?
}
