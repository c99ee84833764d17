//! Whether a statement can be given one row for all the events that it cannot tell apart.
//!
//! It can if each use of `events` ends in an aggregate or a `DISTINCT`, and each aggregate either
//! ignores repeats or can be told how many rows one stands for.

use livefire_sql::nondeterminism::is_integer;
use livefire_sql::{Call, Expr, ExprKind, FunctionClass, Query, TableKind};

use super::origins::{Scope, own_exprs};

const MICROS_PER_MINUTE: i64 = 60_000_000;
const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;

/// What an aggregate makes of repeated rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    Ignores,
    CountsRows,
    CountsValues,
    Adds,
}

/// `None` if the aggregate cannot be weighted.
pub(super) fn repeats_in(call: Call<'_>) -> Option<Repeats> {
    let is_plain = call.name_path().count() == 1 && !call.has_named_argument();
    Some(match (call.name().as_str(), call.operands().len()) {
        _ if call.is_distinct() => Repeats::Ignores,
        _ if !is_plain || call.orders_its_input() => return None,
        ("min" | "max" | "bool_and" | "bool_or" | "approx_count_distinct", 1) => Repeats::Ignores,
        ("count_star", 0) => Repeats::CountsRows,
        ("count", 1) => Repeats::CountsValues,
        ("sum", 1) => Repeats::Adds,
        _ => return None,
    })
}

/// `columns` are the names of the dataset's.
pub(super) fn can_merge(root: Query<'_>, scopes: &[Scope<'_>], columns: &[&str]) -> bool {
    let is_link = |query: Query<'_>| {
        let mut links = scopes
            .iter()
            .flat_map(|it| &it.origins)
            .flat_map(|it| &it.links);
        links.any(|link| link.is_at(*query))
    };
    let is_exact = |expr: Expr<'_>| {
        let casts_to_decimal = |it: Expr<'_>| it.cast().is_some_and(|(_, to)| to == "DECIMAL");
        is_integer(expr, root, columns) && !root.exprs().any(casts_to_decimal)
    };
    let can_weigh = |call: Call<'_>| match repeats_in(call) {
        Some(Repeats::Adds) => is_exact(call.operands()[0]),
        repeats => repeats.is_some(),
    };
    let is_fine = |scope: &Scope<'_>| {
        let (query, exprs) = (scope.query, own_exprs(scope.query));
        let calls = exprs.iter().filter_map(|it| it.as_call());
        let aggregates = Vec::from_iter(calls.filter(|call| call.is_aggregate()));
        let has_window = exprs.iter().any(|it| it.kind() == ExprKind::Window);
        let first_stage = query.stages().next().unwrap_or_default();
        if is_link(query) {
            !has_window && query.stages().next().is_none()
        } else if query.is_grouped() || !aggregates.is_empty() {
            aggregates.into_iter().all(can_weigh)
        } else {
            first_stage.is_plainly_distinct() && !has_window
        }
    };
    // An aggregate in a subquery or a lambda may belong to the query around it.
    let is_in_the_way = |expr: Expr<'_>| match expr.kind() {
        ExprKind::Subquery | ExprKind::Exists | ExprKind::Lambda => {
            expr.calls().any(Call::is_aggregate)
        }
        _ => expr
            .as_call()
            .is_some_and(|call| call.is(FunctionClass::Volatile)),
    };
    let (mut origins, mut tables) = (0, root.tables());
    for scope in scopes.iter().filter(|it| !it.origins.is_empty()) {
        let reads_one_table = scope
            .query
            .from()
            .is_some_and(|it| it.kind() != TableKind::Join);
        if !reads_one_table
            || !is_fine(scope)
            || own_exprs(scope.query).into_iter().any(is_in_the_way)
        {
            return false;
        }
        origins += 1;
    }
    // One side of a semi-join is in no scope.
    origins > 0
        && !tables.any(|table| table.kind() == TableKind::Join && table.visible_sides().count() < 2)
}

/// If `expr` gives the same for all the times in some interval, gives the time and the interval.
/// The time zone is locked to UTC.
pub(super) fn bucketed_time(expr: Expr<'_>) -> Option<(Expr<'_>, i64)> {
    if let Some((time, to)) = expr.cast() {
        return (to == "DATE").then_some((time, MICROS_PER_HOUR));
    }
    let call = expr.as_call().filter(|it| it.is_plain_scalar())?;
    Some(match (call.name().as_str(), &call.operands()[..]) {
        ("date_trunc" | "datetrunc" | "date_part" | "datepart", &[unit, time]) => {
            (time, step_of(unit.string()?)?)
        }
        ("time_bucket", &[width, time]) => (time, step_of_interval(width)?),
        ("strftime", &[time, format]) => (time, step_of_format(format.string()?)?),
        (part, &[time]) => (time, step_of(part)?),
        _ => return None,
    })
}

fn step_of(unit: &str) -> Option<i64> {
    let unit = unit.to_ascii_lowercase();
    match unit.strip_suffix('s').unwrap_or(&unit) {
        "minute" => Some(MICROS_PER_MINUTE),
        "hour" | "day" | "week" | "month" | "quarter" | "year" | "dow" | "dayofweek"
        | "dayname" | "isodow" => Some(MICROS_PER_HOUR),
        _ => None,
    }
}

/// Reads `INTERVAL 5 MINUTE`, which is a call, and `INTERVAL '5 minutes'`, which is a cast.
fn step_of_interval(width: Expr<'_>) -> Option<i64> {
    if let Some(call) = width.as_call() {
        return step_of(call.name().strip_prefix("to_")?);
    }
    let text = width.cast().map_or(width, |(text, _)| text).string()?;
    let (count, unit) = text.split_once(' ')?;
    count.parse::<u32>().ok().and(step_of(unit))
}

fn step_of_format(format: &str) -> Option<i64> {
    let mut steps = format.split('%').skip(1).map(|rest| match rest.as_bytes() {
        [b'M', ..] => Some(MICROS_PER_MINUTE),
        [letter, ..] if b"YymdjHIpaAbBwu".contains(letter) => Some(MICROS_PER_HOUR),
        _ => None,
    });
    steps.try_fold(MICROS_PER_HOUR, |finest, step| Some(finest.min(step?)))
}
