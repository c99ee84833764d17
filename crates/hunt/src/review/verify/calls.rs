//! Which calls can give different results in two honest runs.

use livefire_sql::FunctionClass::{self, AnyRow, BestRow, Join, List};
use livefire_sql::{Call, ExprKind, Node};

use super::cells::Comparison;
use super::nondeterminism::{Kind, Scale};

const KINDS: [(FunctionClass, Kind); 7] = [
    (FunctionClass::Volatile, Kind::Volatile),
    (FunctionClass::Approximate, Kind::Arbitrary),
    (FunctionClass::IllConditioned, Kind::IllConditioned),
    (FunctionClass::Sum, Kind::Rounding(Scale::Sum)),
    (FunctionClass::Mean, Kind::Rounding(Scale::Mean)),
    (FunctionClass::Spread, Kind::Rounding(Scale::Spread)),
    (FunctionClass::Entropy, Kind::Rounding(Scale::Entropy)),
];

/// `parent` is the node that takes the call's result.
pub(super) fn nondeterminism_of(call: Call<'_>, parent: Node<'_>) -> Option<Kind> {
    if let Some(&(_, kind)) = KINDS.iter().find(|(class, _)| call.is(*class)) {
        return Some(kind);
    }
    Some(match call.kind() {
        // With one argument, `age` counts from today.
        _ if call.name() == "age" && call.operands().len() < 2 => Kind::Volatile,
        ExprKind::Window => return None,
        _ if call.is(AnyRow) && !call.orders_its_input() => Kind::Arbitrary,
        _ if call.is(List) && ignores_order_of(parent, call) => return None,
        _ if follows_row_order(call) => Kind::OrderedAggregate,
        _ => return None,
    })
}

/// Whether this is a window function that can give tied rows different values, or show their order.
pub(super) fn tells_ties_apart(call: Call<'_>) -> bool {
    call.kind() == ExprKind::Window
        && (call.has_rows_frame() || call.is(FunctionClass::ByPosition) || follows_row_order(call))
}

/// How to compare the results of a `list` or `string_agg` that has no ORDER BY.
pub(super) fn shuffled(call: Call<'_>) -> Option<Comparison> {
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

fn follows_row_order(call: Call<'_>) -> bool {
    [List, Join, AnyRow, BestRow]
        .into_iter()
        .any(|class| call.is(class))
}

fn ignores_order_of(parent: Node<'_>, list: Call<'_>) -> bool {
    parent
        .as_expr()
        .and_then(|it| it.as_call())
        .is_some_and(|parent| {
            parent.is(FunctionClass::IgnoresListOrder)
                && parent
                    .operands()
                    .first()
                    .is_some_and(|first| first.is_at(**list))
        })
}

/// A separator that ends as it begins could overlap itself, and so split two orders differently.
fn splits_one_way(separator: &str) -> bool {
    let bytes = separator.as_bytes();
    !bytes.is_empty() && !(1..bytes.len()).any(|length| bytes.ends_with(&bytes[..length]))
}
