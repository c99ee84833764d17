//! Finds the time, host and product of a record with named fields, or of a line of text.
//!
//! The catalogue of sources says where a known product keeps them, and `names` where others do.

mod cell;
mod compare;
mod fields;
pub(crate) mod line;
mod other_time;
mod own_time;
mod rewrite;
mod unusual_time;
pub(super) mod zone;

use livefire_logs::sources::{Source, Template, Wrapping};
use livefire_logs::{label, windows_sourcetype};

use crate::import::names;
use crate::import::record::EventMeta;
pub(crate) use cell::Cell;
use fields::Fields;
pub(crate) use fields::role;
pub use other_time::field_with_other_time;
use own_time::Candidate;
pub(crate) use rewrite::{Rewritten, as_json};

/// What is known besides the record.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context<'a> {
    pub(crate) file_name: &'a str,
    /// The operator's `--time-field`.
    pub(crate) time_field: Option<&'a str>,
    /// The fields of the objects that hold the record's list.
    pub(crate) envelope: &'a [Cell<'a>],
    /// Whether to look for times that disagree, which costs as much as all the rest.
    pub(crate) compares_times: bool,
}

pub(crate) struct Description<'a> {
    pub(crate) meta: EventMeta,
    pub(crate) source: Option<&'static Source>,
    pub(crate) rewritten: Option<Rewritten<'a>>,
    /// Whether an outermost field is a time, or has one of the usual names for one.
    pub(crate) is_timed: bool,
}

/// The product whose records have these fields.
pub(crate) fn source_of(cells: &[Cell<'_>]) -> Option<&'static Source> {
    Fields::new(cells, &[], "").source
}

pub(crate) fn describe<'a>(cells: &[Cell<'a>], context: Context<'a>) -> Description<'a> {
    let fields = Fields::new(cells, context.envelope, context.file_name);
    let (mut meta, is_timed) = read(&fields, context);
    let rewritten = rewrite::rewrite(&fields);
    if let Some(Rewritten::Json(event)) = &rewritten {
        let mut cells = Cell::of_object(event.as_bytes());
        if let Some(Wrapping::MergedJson(name)) = fields.source.and_then(|it| it.wraps.as_ref()) {
            cells.retain(|cell| !names::same(cell.name, name));
        }
        let (inner, _) = read(&Fields::new(&cells, &[], context.file_name), context);
        meta.host = inner.host.or(meta.host);
        if inner.time.is_some() && !meta.has_chosen_time {
            (meta.time, meta.time_field) = (inner.time, inner.time_field);
            meta.clock = inner.clock;
        }
    }
    Description {
        meta,
        source: fields.source,
        rewritten,
        is_timed,
    }
}

fn read(fields: &Fields<'_, '_>, context: Context<'_>) -> (EventMeta, bool) {
    let mut meta = EventMeta::default();
    match fields.source {
        Some(source) => name_product(fields, source, &source.sourcetype, &mut meta),
        None => meta.sourcetype = fields.sourcetype.and_then(|cell| label(&cell.text())),
    }
    if fields.source.is_none_or(|source| source.host.is_none()) {
        meta.host = fields.usual_host(|_| true);
    }
    let mut is_timed = !fields.times.is_empty();
    let of_source = |source| own_time::of_source(fields, source);
    if let Some(name) = context.time_field
        && let Some(cell) = fields.find(name)
    {
        own_time::choose(fields, Candidate::of(&cell).into_iter(), &mut meta);
        (meta.time_field, meta.has_chosen_time) = (Some(name.to_owned()), true);
        is_timed = true;
    } else if fields
        .source
        .and_then(|it| own_time::choose(fields, of_source(it), &mut meta))
        .is_some()
    {
        is_timed = true;
    } else {
        is_timed |= guess_time(fields, None, context, &mut meta);
    }
    if let Some(source) = fields.source.filter(|_| !meta.has_chosen_time) {
        take_carried_time(fields, source, &mut meta);
    }
    (
        meta,
        is_timed && fields.source.is_none_or(|it| !it.envelope),
    )
}

/// A collector's record may carry a line or JSON that says when its event happened.
fn take_carried_time(fields: &Fields<'_, '_>, source: &'static Source, meta: &mut EventMeta) {
    for (text, name) in fields.fill(&source.carries) {
        let carried = line::describe(&text, Context::default());
        let is_sure = carried.source.is_some() || carried.start == line::Start::Leading;
        if let Some(time) = carried
            .meta
            .time
            .filter(|it| is_sure && it.has_zone() && !it.is_yearless())
        {
            (meta.time, meta.time_field) = (Some(time), Some(name.to_owned()));
        }
    }
}

/// Chooses a time with no entry's help, and says whether an outermost field holds it.
fn guess_time<'a>(
    fields: &Fields<'_, 'a>,
    header: Option<Candidate<'a>>,
    context: Context<'_>,
    meta: &mut EventMeta,
) -> bool {
    let header_time = header.as_ref().map(|it| it.time);
    let is_whole = |it: &Candidate<'_>| header_time.is_none() || !compare::is_date_alone(it.time);
    let usual = own_time::usual(fields).filter(is_whole);
    let is_usual = own_time::choose(fields, usual.chain(header), meta).is_some();
    let mut is_outermost = is_usual;
    if !is_usual && let Some((candidate, outermost)) = own_time::unusual(fields) {
        own_time::choose(fields, [candidate].into_iter(), meta);
        is_outermost = outermost;
    }
    // The operator should see a guess.
    let is_guess = fields.source.is_none() || !is_usual;
    if let Some(taken) = meta.time.filter(|_| is_guess && context.compares_times) {
        meta.times_not_taken =
            unusual_time::disagreeing(fields.cells, taken, fields.source.is_some());
        let is_far = header_time.is_some_and(|header| !compare::is_near(header, taken));
        meta.times_not_taken
            .extend(is_far.then(|| "the header".to_owned()));
    }
    is_outermost
}

/// Sets the sourcetype, and the host and source where the product's entry names them.
fn name_product(
    fields: &Fields<'_, '_>,
    source: &'static Source,
    sourcetype: &'static [Template],
    meta: &mut EventMeta,
) {
    meta.sourcetype = fields
        .label(sourcetype)
        .map(|name| match name.split_once(':') {
            Some((family @ "JsonWinEventLog", channel)) => windows_sourcetype(family, channel),
            _ => name,
        });
    meta.host = source.host.as_ref().and_then(|it| fields.label(it));
    let origin = fields.fill(&source.source).next();
    meta.source = origin.map(|(text, _)| String::from_utf8_lossy(&text).into_owned());
}
