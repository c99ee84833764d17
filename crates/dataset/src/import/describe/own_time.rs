//! Chooses the time at which the event happened, among all that its record holds.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use livefire_logs::label;
use livefire_logs::sources::Source;
use livefire_logs::time::{ParsedTime, offset_seconds};

use super::cell::Cell;
use super::compare::{self, Relation};
use super::fields::{Fields, role};
use super::unusual_time;
use crate::import::names::{self, COLLECTOR_TIME, Hint, Hints, Moment, VAGUE_TIME};
use crate::import::record::EventMeta;

#[derive(Clone)]
pub(super) struct Candidate<'a> {
    /// Empty for the time in a line's header.
    pub(super) name: Cow<'a, [u8]>,
    pub(super) time: ParsedTime,
    /// Whether it was set soon after the event, if it is not the event's own.
    is_near_event: bool,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(name: &'a [u8], time: ParsedTime) -> Self {
        let offset = (!time.has_zone()).then(|| names::zone(name)).flatten();
        Self {
            name: name.into(),
            time: offset.map_or(time, |seconds| time.or_offset(seconds)),
            is_near_event: false,
        }
    }

    pub(super) fn of(cell: &Cell<'a>) -> Option<Self> {
        Some(Self::new(
            cell.name,
            ParsedTime::from_value(&cell.unwrapped_text())?,
        ))
    }

    fn near_event(self, is_near_event: bool) -> Self {
        Self {
            is_near_event,
            ..self
        }
    }

    pub(super) fn of_header(time: ParsedTime) -> Self {
        Self::new(b"", time).near_event(true)
    }
}

/// The times that the product's entry names, the best first.
pub(super) fn of_source<'a>(
    fields: &Fields<'_, 'a>,
    source: &'static Source,
) -> impl Iterator<Item = Candidate<'a>> {
    fields.fill(&source.time).filter_map(|(text, name)| {
        Some(Candidate::new(name.as_bytes(), ParsedTime::from_value(&text)?).near_event(true))
    })
}

/// The times under the usual names, the best first.
pub(super) fn usual<'a>(fields: &Fields<'_, 'a>) -> impl Iterator<Item = Candidate<'a>> {
    let read = |(rank, cell): &(u8, Cell<'a>)| {
        let candidate = Candidate::of(cell)?.near_event(*rank == COLLECTOR_TIME);
        // Under a vague name, a small number is a duration.
        let is_duration = *rank >= VAGUE_TIME && fields.times.len() > 1;
        (!is_duration || unusual_time::is_recent(candidate.time)).then_some(candidate)
    };
    let own_count = fields
        .times
        .partition_point(|(rank, _)| *rank < COLLECTOR_TIME);
    let (own, others) = fields.times.split_at(own_count);
    let mut own = own.iter().filter_map(read).peekable();
    let is_whole = own
        .peek()
        .is_some_and(|it| !compare::is_date_alone(it.time));
    let split = (!is_whole).then(|| split_time(fields.cells)).flatten();
    let collected = others.first().filter(|it| it.0 == COLLECTOR_TIME);
    let occurred = collected
        .into_iter()
        .filter_map(|it| before_collection(fields.cells, &it.1));
    split
        .into_iter()
        .chain(own)
        .chain(occurred)
        .chain(others.iter().filter_map(read))
}

/// A time that an unusual name calls the event's, if it comes before the collector's.
fn before_collection<'a>(cells: &[Cell<'a>], collected: &Cell<'a>) -> Option<Candidate<'a>> {
    let is_own = |cell: &&Cell<'a>| {
        let hints = Hints::of(cell.name);
        // Elastic's `event.created` and its kin are the pipeline's, and `@timestamp` the event's.
        let is_named = hints.has(Hint::Time)
            && hints.moment() == Moment::Occurred
            && !hints.has(Hint::OtherTime)
            && !cell.name.starts_with(b"event.")
            && role(cell.name).is_none();
        is_named || names::same(cell.name, "date")
    };
    let mut own = cells
        .iter()
        .filter(may_be_time)
        .filter(is_own)
        .filter_map(Candidate::of);
    own.find(|it| {
        let latest = Candidate::of(collected).and_then(|it| compare::readings(it.time).next());
        let is_before =
            |micros| !it.time.has_zone() || latest.is_none_or(|latest| micros <= latest);
        unusual_time::is_recent(it.time)
            && !compare::is_date_alone(it.time)
            && compare::readings(it.time).any(is_before)
    })
}

/// A quick test that most values fail.
fn may_be_time(cell: &&Cell<'_>) -> bool {
    (10..40).contains(&cell.value.len()) && cell.value[1].is_ascii_digit()
}

/// The time of a record with none under the usual names, and whether it is an outermost field's.
pub(super) fn unusual<'a>(fields: &Fields<'_, 'a>) -> Option<(Candidate<'a>, bool)> {
    // A record whose usual time field is unreadable has no time: another would mislead.
    let is_unreadable = |(rank, cell): &(u8, Cell<'_>)| {
        *rank < VAGUE_TIME || matches!(cell.text().trim_ascii(), b"" | b"-") && !cell.is_object()
    };
    (!fields.times.iter().any(is_unreadable)).then(|| unusual_time::find(fields.cells))?
}

/// A time that is spread over two fields, such as `date` and `time`.
fn split_time<'a>(cells: &[Cell<'a>]) -> Option<Candidate<'a>> {
    let having = |word| {
        let is_candidate = move |cell: &&Cell<'a>| {
            names::contains(cell.name, word) && !Hints::of(cell.name).has(Hint::OtherTime)
        };
        cells.iter().filter(is_candidate).take(3)
    };
    having("date").find_map(|date| {
        having("time").find_map(|time| {
            let (day, clock) = (date.text(), time.text());
            let joined = [day.trim_ascii(), b" ", clock.trim_ascii()].concat();
            let both = ParsedTime::from_spelled_value(&joined).filter(|_| clock.contains(&b':'))?;
            Some(Candidate::new(
                date.name,
                Candidate::new(time.name, both).time,
            ))
        })
    })
}

/// Gives `meta` the first of the times, and all that the record tells of its zone.
pub(super) fn choose<'a>(
    fields: &Fields<'_, 'a>,
    mut candidates: impl Iterator<Item = Candidate<'a>>,
    meta: &mut EventMeta,
) -> Option<()> {
    let first = candidates.next()?;
    let mut rest = candidates.filter(|it| !compare::is_placeholder(it.time));
    let mut best = match compare::is_placeholder(first.time) {
        true => rest.next().unwrap_or(first),
        false => first,
    };
    meta.clock.date_order = fields.source.and_then(|source| source.date_order);
    if !best.time.has_zone() && state_zone(fields, &mut best, meta).is_none() {
        let zoned = rest.chain(universal_times(fields.cells, best.name.clone()));
        for other in zoned.filter(|it| it.time.has_zone()) {
            let is_own_utc = other.name != best.name
                && names::zone(&other.name).is_some()
                && role(&other.name).is_some();
            match compare::relate(best.time, other.time) {
                relation if is_own_utc || relation == Relation::SameMoment => {
                    meta.clock.likely_offset = compare::offset(best.time, other.time);
                    // More than a zone is amiss, such as a clock of twelve hours with no AM or PM.
                    if !meta.clock.likely_offset.is_some_and(compare::is_zone) {
                        meta.times_not_taken.extend(label(&best.name));
                    }
                    best = other;
                    break;
                }
                Relation::SoonAfter { offset } if other.is_near_event => {
                    meta.clock.likely_offset.get_or_insert(offset);
                }
                _ => {}
            }
        }
    }
    (meta.time, meta.time_field) = (Some(best.time), label(&best.name));
    Some(())
}

/// Applies the zone that the product's entry or a field of the record states, if one does.
fn state_zone(
    fields: &Fields<'_, '_>,
    best: &mut Candidate<'_>,
    meta: &mut EventMeta,
) -> Option<()> {
    let of_source = fields
        .source
        .into_iter()
        .flat_map(|source| fields.fill(&source.zone));
    let mut names = of_source
        .map(|it| it.0)
        .chain(fields.zone.map(|it| it.text()));
    names.find_map(|written| {
        let name = label(&written)?.to_ascii_uppercase();
        // `CET` is also the name of a zone with summer time, and products use it for that.
        let is_named = name.starts_with(char::is_alphabetic) && !name.starts_with("UTC");
        meta.clock.zone = is_named.then(|| TimeZone::get(&name).ok()).flatten();
        match offset_seconds(&name) {
            _ if meta.clock.zone.is_some() => {}
            Some(seconds) => best.time = best.time.or_offset(seconds),
            None => {
                meta.clock.unknown_zone = label(&written);
                return None;
            }
        }
        Some(())
    })
}

/// The fields that may repeat a local time with its zone.
fn universal_times<'a>(
    cells: &[Cell<'a>],
    local: Cow<'a, [u8]>,
) -> impl Iterator<Item = Candidate<'a>> {
    let is_universal = move |cell: &&Cell<'a>| {
        if cell.name == &*local {
            return false;
        }
        let hints = Hints::of(cell.name);
        let has_zone =
            || ParsedTime::from_spelled_value(&cell.text()).is_some_and(ParsedTime::has_zone);
        hints.moment() <= Moment::Unspecified
            && !hints.has(Hint::Start)
            && !hints.has(Hint::OtherTime)
            && (hints.has(Hint::Universal) || hints.has(Hint::Time) && has_zone())
    };
    cells
        .iter()
        .filter(may_be_time)
        .filter(is_universal)
        .filter_map(Candidate::of)
}
