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
        let (name, operands) = (call.name(), call.operands());
        // In `raw.lower()`, the first argument is written as a qualifier.
        let mut qualifier = Vec::from_iter(call.name_path());
        qualifier.pop();
        let receiver =
            (!qualifier.is_empty() && qualifier != ["main"]).then(|| self.reference(&qualifier));
        let is_any = |classes: &[_]| classes.iter().any(|&class| call.is(class));
        let is_replacement = matches!(name.as_str(), "replace" | "regexp_replace" | "translate");
        let can_show = |position: usize| match name.as_str() {
            "if" => position > 0,
            _ if is_replacement => position == 0 || position == 2,
            _ => position == 0 || !is_any(&[Slicing, Picking, BestRow]),
        };
        if let ("chr", [code]) = (name.as_str(), &operands[..])
            && let Some(character) = code
                .integer()
                .and_then(|it| char::from_u32(it.try_into().ok()?))
        {
            return Origin::literal(&character.to_string());
        }
        if call.is(Integer) || Match::of_function(&name).is_some() && can_show(1) && !is_replacement
        {
            return Origin::default();
        }
        let keeps_text =
            name == "if" || call.is_aggregate() || is_any(&[Assembling, Unnest, Slicing, Picking]);
        let positions = usize::from(receiver.is_some())..;
        let shown = operands
            .into_iter()
            .zip(positions)
            .filter(|&(operand, position)| {
                // A number that any other function takes is a length, a position or a term.
                let is_number = operand.kind() == ExprKind::Constant && operand.string().is_none();
                can_show(position) && (keeps_text || !is_number)
            });
        let takes_lambda = LAMBDA_SUFFIXES.iter().any(|it| name.ends_with(it));
        let mut origins = Vec::from_iter(receiver);
        for (operand, _) in shown {
            origins.push(self.argument(operand, origins.first().filter(|_| takes_lambda)));
        }
        origins.extend(call.argument_names().map(Origin::literal));
        let mut origin = Origin::merged(origins);
        let may_hide_a_value = |text: &str| {
            text.chars().filter(|it| it.is_alphanumeric()).count() >= LETTERS_THAT_MAY_HIDE_A_VALUE
        };
        origin.has_unknown_text |=
            !origin.reads_dataset && !keeps_text && origin.literals().any(may_hide_a_value);
        origin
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
