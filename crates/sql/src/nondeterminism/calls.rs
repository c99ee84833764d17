//! Which calls can give different results in two honest runs.

use super::{Kind, Scale};
use crate::FunctionClass::{self, AnyRow, BestRow, Join, List};
use crate::{Call, Expr, ExprKind, Node};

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
pub fn tells_ties_apart(call: Call<'_>) -> bool {
    call.kind() == ExprKind::Window
        && (call.has_rows_frame() || call.is(FunctionClass::ByPosition) || follows_row_order(call))
}

/// Whether this makes an interval that may become a group's key or a minimum, which take the
/// spelling of whichever equal value comes first. Adding it to a time, or comparing it, is safe.
pub(super) fn may_respell_an_interval(expr: Expr<'_>, parent: Node<'_>) -> bool {
    let is_interval = (expr.as_call()).is_some_and(|call| call.is(FunctionClass::Interval))
        || expr.cast().is_some_and(|(_, to)| to == "INTERVAL");
    let is_consumed = |parent: Expr<'_>| match parent.kind() {
        ExprKind::Equal | ExprKind::NotEqual | ExprKind::Inequality => true,
        ExprKind::Window => !parent.operands().iter().any(|it| it.is_at(*expr)),
        _ => (parent.as_call())
            .is_some_and(|call| matches!(call.name().as_str(), "+" | "-" | "time_bucket")),
    };
    is_interval && !parent.as_expr().is_some_and(is_consumed)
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
