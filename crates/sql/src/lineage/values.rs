//! The origin of an expression's value.

use super::Origin;
use super::relations::Scope;
use crate::FunctionClass::{Assembling, BestRow, Integer, Picking, Slicing, Unnest};
use crate::{Call, Expr, ExprKind, Match, Node};

/// A shorter literal is taken for a separator or a unit, whatever a function makes of it.
const LETTERS_THAT_MAY_HIDE_A_VALUE: usize = 4;
/// The names of the functions that take a lambda end in one of these.
const LAMBDA_SUFFIXES: [&str; 4] = ["apply", "filter", "reduce", "transform"];

impl<'a> Scope<'a> {
    pub(super) fn value(&self, expr: Expr<'a>) -> Origin {
        if let Some(call) = expr.as_call() {
            return self.call(call);
        }
        let operands = expr.operands();
        match expr.kind() {
            ExprKind::Constant => Origin::literal(expr.literal_text().unwrap_or_default()),
            ExprKind::Column => self.reference(&Vec::from_iter(expr.column_path())),
            ExprKind::Star | ExprKind::Position => {
                Origin::merged([self.reference(&[]), self.values(operands)])
            }
            ExprKind::Case => self.values(expr.case_results()),
            // The second is `json -> 'key'`.
            ExprKind::Subscript | ExprKind::Lambda => self.values(operands.into_iter().take(1)),
            ExprKind::Subquery => {
                let queries = expr.children().filter_map(Node::as_query);
                Origin::merged(queries.map(|query| self.subquery(query)))
            }
            ExprKind::Exists
            | ExprKind::Or
            | ExprKind::Not
            | ExprKind::IsNull
            | ExprKind::Equal
            | ExprKind::NotEqual
            | ExprKind::Inequality => Origin::default(),
            _ => self.values(operands),
        }
    }

    fn values(&self, exprs: impl IntoIterator<Item = Expr<'a>>) -> Origin {
        Origin::merged(exprs.into_iter().map(|expr| self.value(expr)))
    }

    fn call(&self, call: Call<'a>) -> Origin {
        if let Some(character) = character_of(call) {
            return Origin::literal(&character.to_string());
        }
        if shows_no_text(call) {
            return Origin::default();
        }
        let takes_lambda = LAMBDA_SUFFIXES.iter().any(|it| call.name().ends_with(it));
        let mut origins = Vec::from_iter(self.receiver(call));
        let positions = origins.len()..;
        for (operand, position) in call.operands().into_iter().zip(positions) {
            if can_show(call, operand, position) {
                origins.push(self.argument(operand, origins.first().filter(|_| takes_lambda)));
            }
        }
        origins.extend(call.argument_names().map(Origin::literal));
        let mut origin = Origin::merged(origins);
        origin.has_unknown_text |=
            !origin.reads_dataset && !keeps_text(call) && origin.literals().any(may_hide_a_value);
        origin
    }

    /// In `raw.lower()`, the first argument is written as a qualifier.
    fn receiver(&self, call: Call<'a>) -> Option<Origin> {
        let mut qualifier = Vec::from_iter(call.name_path());
        qualifier.pop();
        (!qualifier.is_empty() && qualifier != ["main"]).then(|| self.reference(&qualifier))
    }

    /// `x -> …` is a function if it follows a list, whose origin is `first`. Elsewhere it reads JSON.
    fn argument(&self, operand: Expr<'a>, first: Option<&Origin>) -> Origin {
        match (&operand.operands()[..], first) {
            (&[parameters, body], Some(list)) if operand.kind() == ExprKind::Lambda => {
                self.with_parameters(parameters, list).value(body)
            }
            _ => self.value(operand),
        }
    }
}

/// The character that `chr(10)` spells.
fn character_of(call: Call<'_>) -> Option<char> {
    let code = call
        .operands()
        .first()?
        .integer()
        .filter(|_| call.name() == "chr")?;
    char::from_u32(code.try_into().ok()?)
}

/// Whether it gives only a count, a position, a truth value or, as `alias` does, a column's name.
fn shows_no_text(call: Call<'_>) -> bool {
    let is_search = Match::of_function(&call.name()).is_some() && !picks(call) && !replaces(call);
    is_search || call.is(Integer) || call.name() == "alias"
}

/// Whether anything of the argument at `position` can be in the result.
fn can_show(call: Call<'_>, operand: Expr<'_>, position: usize) -> bool {
    let is_constant = operand.kind() == ExprKind::Constant;
    // A number that any other function takes is a length, a position or a term.
    if is_constant && operand.string().is_none() && !keeps_text(call) {
        return false;
    }
    match (call.name().as_str(), position) {
        ("if", _) => position > 0,
        // A list there names the members of a struct.
        ("regexp_extract" | "regexp_extract_all", 2) => !is_constant,
        _ if replaces(call) => position == 0 || position == 2,
        _ => position == 0 || !picks(call),
    }
}

fn picks(call: Call<'_>) -> bool {
    call.is(Slicing) || call.is(Picking) || call.is(BestRow)
}

fn replaces(call: Call<'_>) -> bool {
    matches!(
        call.name().as_str(),
        "replace" | "regexp_replace" | "translate"
    )
}

/// Whether its result is made of its arguments or their parts, unchanged.
fn keeps_text(call: Call<'_>) -> bool {
    call.name() == "if"
        || call.is_aggregate()
        || call.is(Assembling)
        || call.is(Unnest)
        || picks(call)
}

fn may_hide_a_value(literal: &str) -> bool {
    literal.chars().filter(|it| it.is_alphanumeric()).count() >= LETTERS_THAT_MAY_HIDE_A_VALUE
}
