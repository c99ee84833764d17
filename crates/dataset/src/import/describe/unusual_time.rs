//! Finds the times in a record that its product's entry and the usual names do not lead to.

use livefire_logs::label;
use livefire_logs::time::ParsedTime;

use super::cell::Cell;
use super::compare::{self, Relation};
use super::fields::role;
use super::own_time::Candidate;
use crate::import::limits::NESTING;
use crate::import::names::{self, COLLECTOR_TIME, Hint, Hints, Moment, Role};
use crate::import::time::YEAR_2100;

/// A note names this many of the times that were not taken.
const NAMED_TIMES: usize = 5;

/// Durations, sizes and ids are numbers too, so one is a time only from 2001 to 2099.
pub(super) fn is_recent(time: ParsedTime) -> bool {
    const RECENT: std::ops::Range<i64> = 1_000_000_000_000_000..YEAR_2100;
    !matches!(time, ParsedTime::Instant(micros) if !RECENT.contains(&micros))
}

struct Found<'a> {
    candidate: Candidate<'a>,
    moment: Moment,
    /// Whether only the value shows that it is a time.
    is_unnamed: bool,
}

fn among<'a>(cells: &[Cell<'a>], path: &[u8], found: &mut Vec<Found<'a>>) {
    // No date is shorter than `1/2/2024`, or has fewer digits than `1/2/24`.
    let may_be_date = |cell: &&Cell<'_>| {
        let mut digits = cell.value.iter().take(128).filter(|it| it.is_ascii_digit());
        cell.value.len() >= 8 && digits.nth(3).is_some()
    };
    for cell in cells.iter().filter(may_be_date) {
        let hints = Hints::of(cell.name);
        if hints.has(Hint::OtherTime) {
            continue;
        }
        let is_named = hints.has(Hint::Time);
        let candidate = match is_named {
            true => Candidate::of(cell),
            false => ParsedTime::from_start(&cell.text())
                .map(|(time, _)| Candidate::new(cell.name, time).in_region_of(&cell.text())),
        };
        let is_plausible =
            |it: &Candidate<'_>| is_recent(it.time) && !compare::is_placeholder(it.time);
        let Some(mut candidate) = candidate.filter(is_plausible) else {
            continue;
        };
        if !path.is_empty() {
            candidate.name = [path, cell.name].concat().into();
        }
        let moment = match role(cell.name) {
            Some(Role::Time(..COLLECTOR_TIME)) => Moment::Occurred,
            _ => hints.moment(),
        };
        found.push(Found {
            candidate,
            moment,
            is_unnamed: !is_named,
        });
    }
}

/// The times inside the cells' objects, level by level.
fn below<'a>(cells: &[Cell<'a>]) -> Vec<Found<'a>> {
    let (mut found, mut level) = (Vec::new(), vec![(Vec::new(), cells.to_vec())]);
    for _ in 0..NESTING {
        let mut next = Vec::new();
        for (path, cells) in &level {
            // Each path repeats its parent's, which a long name would make costly.
            for cell in cells
                .iter()
                .filter(|it| it.is_object() && it.name.len() <= 64)
            {
                let (path, members) = (
                    [path, cell.name, b"."].concat(),
                    Cell::of_object(cell.value),
                );
                among(&members, &path, &mut found);
                next.push((path, members));
            }
        }
        level = next;
    }
    found
}

/// The likeliest of the times, and whether an outermost field holds one.
pub(super) fn find<'a>(cells: &[Cell<'a>]) -> Option<(Candidate<'a>, bool)> {
    let mut found = Vec::new();
    among(cells, b"", &mut found);
    if found.len() > 2 {
        mark_bounds(&mut found);
    }
    let is_outermost = !found.is_empty();
    if found.iter().all(|it| it.moment >= Moment::Collected) {
        let is_better = |it: &Found<'_>| !is_outermost || it.moment == Moment::Occurred;
        found.extend(below(cells).into_iter().filter(is_better));
    }
    let best = found.into_iter().min_by_key(|it| {
        let is_date_alone = compare::is_date_alone(it.candidate.time);
        (
            it.moment.max(Moment::Unspecified),
            is_date_alone,
            it.is_unnamed,
            it.moment,
        )
    });
    Some((best?.candidate, is_outermost))
}

/// A start and an end with a time of receipt between them are the bounds of a search.
fn mark_bounds(found: &mut [Found<'_>]) {
    let place = |is_it: fn(&Found<'_>) -> bool| {
        let at = found.iter().position(is_it)?;
        Some((at, compare::readings(found[at].candidate.time).next()?))
    };
    if let Some((start, from)) = place(|it| names::contains(&it.candidate.name, "start"))
        && let Some((end, to)) = place(|it| names::is_end(&it.candidate.name))
        && let Some((_, between)) = place(|it| {
            let name = &it.candidate.name;
            it.moment != Moment::Ended && !names::contains(name, "start")
        })
        && from < between
        && between < to
    {
        (found[start].moment, found[end].moment) = (Moment::Searched, Moment::Searched);
    }
}

/// The names of the times, at any depth, that disagree with the one that was taken. In a
/// known product's record, the time of its collection is no rival.
pub(super) fn disagreeing(cells: &[Cell<'_>], taken: ParsedTime, is_known: bool) -> Vec<String> {
    let mut found = Vec::new();
    among(cells, b"", &mut found);
    found.extend(below(cells));
    found.retain(|it| !is_known || it.moment < Moment::Collected);
    let disagrees = |it: &Candidate<'_>| {
        let relation = compare::relate(taken, it.time);
        !compare::is_date_alone(it.time)
            && !matches!(relation, Relation::SameMoment | Relation::Unknown)
    };
    let others = found.into_iter().map(|it| it.candidate).filter(disagrees);
    others
        .filter_map(|it| label(&it.name))
        .take(NAMED_TIMES)
        .collect()
}
