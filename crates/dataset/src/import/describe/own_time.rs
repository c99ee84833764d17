//! Chooses the time at which the event happened, among all that its record holds.

use std::borrow::Cow;

use livefire_logs::label;
use livefire_logs::sources::Source;
use livefire_logs::time::{DateOrder, ParsedTime};

use super::cell::Cell;
use super::compare::{self, Relation};
use super::fields::{Fields, role};
use super::{unusual_time, zone};
use crate::import::names::{self, COLLECTOR_TIME, Hint, Hints, Moment, VAGUE_TIME};
use crate::import::record::EventMeta;

#[derive(Clone)]
pub(super) struct Candidate<'a> {
    /// Empty for the time in a line's header.
    pub(super) name: Cow<'a, [u8]>,
    pub(super) time: ParsedTime,
    /// Whether it was set soon after the event, if it is not the event's own.
    is_near_event: bool,
    /// The zone that its name or its text states, if that is no fixed offset.
    zone: Option<Vec<u8>>,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(name: &'a [u8], time: ParsedTime) -> Self {
        let time = names::in_zone_of(name, time);
        let zone = (!time.has_zone()).then(|| names::zone_text(name)).flatten();
        Self {
            name: name.into(),
            time,
            is_near_event: false,
            zone: zone.map(<[u8]>::to_vec),
        }
    }

    pub(super) fn of(cell: &Cell<'a>) -> Option<Self> {
        Self::read(cell.name, &cell.unwrapped_text())
    }

    fn read(name: &'a [u8], text: &[u8]) -> Option<Self> {
        Some(Self::new(name, ParsedTime::from_value(text)?).in_region_of(text))
    }

    /// Takes the zone that ends `text`, if the time has no offset.
    pub(super) fn in_region_of(self, text: &[u8]) -> Self {
        let region = (!self.time.has_zone()).then(|| zone::region_ending(text));
        Self {
            zone: region.flatten().map(<[u8]>::to_vec).or(self.zone),
            ..self
        }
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
        let mut candidate = Candidate::read(name.as_bytes(), &text)?;
        // The field's own name may state a zone, which the entry's leaves out.
        if (!candidate.time.has_zone() || names::zone_text(name.as_bytes()).is_some())
            && let Some(cell) = fields.find(name).filter(|it| it.name != name.as_bytes())
        {
            candidate = Candidate::read(cell.name, &text)?;
        }
        Some(candidate.near_event(true))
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
    let collected = others.first().filter(|it| it.0 == COLLECTOR_TIME);
    let split = (!is_whole)
        .then(|| split_time(fields.cells, collected.is_none()))
        .flatten();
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

/// A time that is spread over fields such as `date`, `time` and `AM/PM`. With `any_names`, a day
/// and the time of day beside it need no names in English.
fn split_time<'a>(cells: &[Cell<'a>], any_names: bool) -> Option<Candidate<'a>> {
    let is_clock = |cell: &Cell<'_>| {
        let value = cell
            .value
            .strip_prefix(b"\"")
            .unwrap_or(cell.value)
            .trim_ascii_start();
        matches!(value, [b'0'..=b'9', b':', ..] | [b'0'..=b'9', _, b':', ..])
    };
    let is_own = |cell: &Cell<'_>| !Hints::of(cell.name).has(Hint::OtherTime);
    let mut clocks = cells
        .iter()
        .enumerate()
        .filter(|(_, it)| is_clock(it) && is_own(it))
        .take(3);
    clocks.find_map(|(at, clock)| {
        let is_named = names::contains(clock.name, "time");
        let named = cells
            .iter()
            .filter(|it| is_named && names::contains(it.name, "date"));
        let beside = cells[..at].last().filter(|_| any_names);
        let half = cells.get(at + 1).map(Cell::text).unwrap_or_default();
        let half = [&b"AM"[..], b"PM"]
            .into_iter()
            .find(|it| half.eq_ignore_ascii_case(it));
        named
            .take(3)
            .chain(beside)
            .filter(|it| is_own(it))
            .find_map(|date| {
                let (day, time) = (date.text(), clock.text());
                let joined = [
                    day.trim_ascii(),
                    time.trim_ascii(),
                    half.unwrap_or_default(),
                ]
                .join(&b' ');
                let both = Candidate::read(clock.name, &joined)?;
                let named = Candidate::new(date.name, both.time);
                Some(Candidate {
                    zone: both.zone,
                    ..named
                })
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
    meta.clock.date_order = fields.source.and_then(|source| date_order(fields, source));
    if !best.time.has_zone()
        && !zone::apply_stated(
            fields,
            best.zone.as_deref(),
            &mut best.time,
            &mut meta.clock,
        )
    {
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

fn date_order(fields: &Fields<'_, '_>, source: &'static Source) -> Option<DateOrder> {
    let of_format = |(format, _): (Cow<'_, [u8]>, _)| match format.first()? {
        b'd' => Some(DateOrder::DayFirst),
        b'M' => Some(DateOrder::MonthFirst),
        _ => None,
    };
    fields
        .fill(&source.date_format)
        .find_map(of_format)
        .or(source.date_order)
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
