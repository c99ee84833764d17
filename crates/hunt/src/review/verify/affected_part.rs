//! How much of an answer a source of non-determinism can change, so that it excuses no more.

use livefire_sql::FunctionClass::{Join, List};
use livefire_sql::nondeterminism::{Kind, Nondeterminism};
use livefire_sql::{Call, ExprKind, Query, Stage};

use super::cells::Comparison;

pub(super) enum AffectedPart {
    /// It changes which rows come first, and at most this one column of them.
    Order(Option<usize>),
    Everything,
}

/// `width` is the number of columns of `root`, the outermost query.
pub(super) fn affected_part(
    source: &Nondeterminism<'_>,
    root: Query<'_>,
    width: usize,
) -> AffectedPart {
    let could_be_a_group_key =
        root.is_grouped() && (source.kind == Kind::Volatile || !source.owner.is_at(*root));
    if root.is_distinct() || could_be_a_group_key {
        return AffectedPart::Everything;
    }
    if root
        .last_stage()
        .order()
        .iter()
        .any(|key| key.expr.holds(source.site))
    {
        return AffectedPart::Order(None);
    }
    let outputs = root.outputs();
    let decides_an_inner_pick = |column| {
        root.stages()
            .rev()
            .skip(1)
            .any(|it| sorts_by(root, it, column))
    };
    match outputs.iter().position(|output| output.holds(source.site)) {
        Some(column)
            if outputs.len() == width
                && stands_alone(root, column)
                && !decides_an_inner_pick(column) =>
        {
            AffectedPart::Order(Some(column))
        }
        _ => AffectedPart::Everything,
    }
}

/// If a column is nothing but this `list` or `string_agg`, unordered: how to compare it.
pub(super) fn shuffles(
    source: &Nondeterminism<'_>,
    root: Query<'_>,
    width: usize,
) -> Option<(usize, Comparison)> {
    let comparison = shuffled(source.site.as_expr()?.as_call()?)?;
    let AffectedPart::Order(Some(column)) = affected_part(source, root, width) else {
        return None;
    };
    let is_whole_column = root.outputs()[column].is_at(source.site);
    (is_whole_column && !sorts_by(root, root.last_stage(), column)).then_some((column, comparison))
}

/// How to compare the results of a `list` or `string_agg` that has no ORDER BY.
fn shuffled(call: Call<'_>) -> Option<Comparison> {
    if call.kind() != ExprKind::Call || call.orders_its_input() {
        return None;
    }
    if call.is(List) {
        return Some(Comparison::ShuffledList);
    }
    let separator = call.operands().get(1).map_or(Some(","), |it| it.string())?;
    (call.is(Join) && splits_one_way(separator))
        .then(|| Comparison::ShuffledText(separator.to_owned()))
}

/// A separator that ends as it begins could overlap itself, and so split two orders differently.
fn splits_one_way(separator: &str) -> bool {
    let bytes = separator.as_bytes();
    !bytes.is_empty() && !(1..bytes.len()).any(|length| bytes.ends_with(&bytes[..length]))
}

/// Whether an output makes exactly one column, and no other output or filter reads it.
fn stands_alone(query: Query<'_>, column: usize) -> bool {
    let mut others = query.outputs();
    let own = others.remove(column);
    !own.may_expand()
        && !others.iter().any(|other| other.may_expand())
        && !(others.into_iter().chain(query.filters())).any(|it| it.mentions(own.alias()))
}

/// Whether any sort key of `stage` may read the output `column`.
fn sorts_by(query: Query<'_>, stage: Stage<'_>, column: usize) -> bool {
    let alias = query.outputs()[column].alias();
    stage.order().iter().any(|key| {
        key.expr.kind() == ExprKind::Star
            || key.expr.position() == Some(column)
            || key.expr.mentions(alias)
    })
}
