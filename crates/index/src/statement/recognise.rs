//! Recognises the expressions that the index can give without `raw`.

use livefire_duck::{Expression, Operator, Scalar};
use livefire_sql::{Expr, ExprKind};

use super::origins::{Origin, Scope};
use crate::filter::{DerivedText, Predicate, Shape, Source, TextTest, translate, view_number};
use crate::format::flags::RowFlags;
use crate::format::manifest::{Column, Layout};
use crate::json_path::{TEXT_FUNCTIONS, leading_keys};
use crate::projection::Projection;

/// `view_column(raw, sourcetype, '…')::BIGINT` and `lower(raw) LIKE '…'` nest this deep.
const MAX_DEPTH: usize = 2;

/// A part of a statement, and the further column of `events` that can stand for it.
pub(super) struct Recognised<'s, 't> {
    pub(super) part: Expr<'t>,
    pub(super) origin: &'s Origin<'t>,
    pub(super) is_qualified: bool,
    pub(super) projection: Projection,
    pub(super) definition: Expression,
}

pub(super) fn recognise<'s, 't>(
    expr: Expr<'t>,
    scope: &'s Scope<'t>,
    columns: &[Column],
) -> Option<Recognised<'s, 't>> {
    let mut binder = Binder {
        scope,
        columns,
        origin: None,
        is_qualified: false,
    };
    let (part, projection, definition) = match document(expr) {
        Some((raw, projection)) => (raw, projection, binder.bind(raw, 0)?),
        None => {
            let bound = binder.bind(expr, 0).filter(|it| !it.operands.is_empty())?;
            (expr, value_or_test(&bound, columns)?, bound)
        }
    };
    reads_raw(&definition, columns).then_some(())?;
    Some(Recognised {
        part,
        origin: binder.origin?,
        is_qualified: binder.is_qualified,
        projection,
        definition,
    })
}

fn reads_raw(expression: &Expression, columns: &[Column]) -> bool {
    match expression.operator {
        Operator::Column(at) => columns[at].layout == Layout::Text,
        _ => expression.operands.iter().any(|it| reads_raw(it, columns)),
    }
}

/// The document in `document ->> 'path'` and its like, and what can stand for it there.
fn document(expr: Expr<'_>) -> Option<(Expr<'_>, Projection)> {
    let name = match expr.as_call() {
        Some(call) if call.is_plain_scalar() => call.name(),
        None if expr.kind() == ExprKind::Lambda => "json_extract".to_owned(),
        _ => return None,
    };
    let gives_text = TEXT_FUNCTIONS.contains(&name.as_str());
    let [document, path] = expr.operands()[..] else {
        return None;
    };
    (document.column().is_some() && (gives_text || name == "json_extract")).then_some(())?;
    let (keys, are_all) = leading_keys(path.string()?)?;
    let keys = keys.into_iter().map(str::to_owned).collect();
    let as_text = gives_text && are_all;
    Some((document, Projection::Document { keys, as_text }))
}

fn value_or_test(bound: &Expression, columns: &[Column]) -> Option<Projection> {
    if bound.operator == Operator::Cast {
        return view_number(bound, columns).map(Projection::Number);
    }
    let derived = DerivedText::of(bound, columns);
    if let Some(source @ (Source::Field(_) | Source::View(_))) =
        derived.as_ref().and_then(DerivedText::as_source)
    {
        return Some(Projection::Value(source.clone()));
    }
    // A test of a field is left to DuckDB, which is given the field.
    let subject = DerivedText::of(bound.operands.first()?, columns)?;
    let mut test = Some(translate(bound, columns)).filter(|it| it.is_exact && subject.is_raw())?;
    test.predicate.put_cheapest_first(columns);
    let null_argument = |argument: &Expression| {
        let source = DerivedText::of(argument, columns)?.as_source()?.clone();
        Some(Predicate::not(
            TextTest::new(source, Shape::Anything).into(),
        ))
    };
    let others = bound.operands[1..].iter().filter_map(null_argument);
    Some(Projection::Test {
        is_true: test.predicate,
        is_null: Predicate::any(others.chain([Predicate::Flagged(RowFlags::NULL)])),
    })
}

/// Gives calls on one table's columns and on texts the form that DuckDB's binder would.
struct Binder<'s, 't, 'c> {
    scope: &'s Scope<'t>,
    columns: &'c [Column],
    origin: Option<&'s Origin<'t>>,
    is_qualified: bool,
}

impl Binder<'_, '_, '_> {
    fn bind(&mut self, expr: Expr<'_>, depth: usize) -> Option<Expression> {
        let mut type_name = "VARCHAR".to_owned();
        let (operator, operands) = if let Some(text) = expr.string() {
            (
                Operator::Constant(Scalar::Text(text.to_owned())),
                Vec::new(),
            )
        } else if expr.kind() == ExprKind::Column {
            let (origin, column) = self.scope.resolve(expr)?;
            std::ptr::eq(*self.origin.get_or_insert(origin), origin).then_some(())?;
            self.is_qualified |= expr.bare_name().is_none();
            type_name.clone_from(&self.columns[column].type_name);
            (Operator::Column(column), Vec::new())
        } else if let Some((value, to)) = expr.cast() {
            type_name = to;
            (Operator::Cast, vec![value])
        } else {
            let call = expr.as_call().filter(|it| it.is_plain_scalar())?;
            (Operator::Call(call.name()), call.operands())
        };
        (operands.is_empty() || depth < MAX_DEPTH).then_some(())?;
        let operands = operands.into_iter().map(|it| self.bind(it, depth + 1));
        Some(Expression {
            operator,
            type_name,
            operands: operands.collect::<Option<_>>()?,
        })
    }
}
