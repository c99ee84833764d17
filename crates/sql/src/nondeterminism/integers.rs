//! Tells, without binding a statement, that a value is a whole number, and so adds up exactly.
//!
//! In doubt the answer is no, which costs the statement only its second thread.

use crate::{Expr, ExprKind, FunctionClass, Query, TableKind};

const EXACT_TYPES: &str = "BOOLEAN TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT \
                           UINTEGER UBIGINT UHUGEINT DECIMAL";
/// A statement may define names by names many times over, so the search gives up after this.
const MAX_STEPS: usize = 200;

/// `columns` are the names that `root` can read without defining them.
pub fn is_integer(value: Expr<'_>, root: Query<'_>, columns: &[&str]) -> bool {
    let (mut pending, mut followed) = (vec![value], Vec::new());
    for _ in 0..MAX_STEPS {
        let Some(expr) = pending.pop() else {
            return true;
        };
        let is = |class| expr.as_call().is_some_and(|call| call.is(class));
        match (expr.kind(), expr.column()) {
            (ExprKind::Constant, _) if expr.integer().is_some() => {}
            (ExprKind::Equal | ExprKind::NotEqual | ExprKind::Inequality, _) => {}
            (ExprKind::Cast, _) if expr.cast().is_some_and(|(_, to)| is_exact(&to)) => {}
            (ExprKind::Case, _) => pending.extend(expr.case_results().filter(|it| !it.is_null())),
            (ExprKind::Coalesce, _) => pending.extend(expr.operands()),
            _ if is(FunctionClass::Integer) => {}
            _ if is(FunctionClass::KeepsIntegers) && !expr.operands().is_empty() => {
                pending.extend(expr.operands());
            }
            (_, Some(name)) if followed.contains(&name) => {}
            (_, Some(name)) => {
                let defined = definitions(name, root);
                if defined.is_empty() || columns.iter().any(|it| it.eq_ignore_ascii_case(name)) {
                    return false;
                }
                followed.push(name);
                pending.extend(defined);
            }
            _ => return false,
        }
    }
    false
}

fn is_exact(type_name: &str) -> bool {
    EXACT_TYPES.split(' ').any(|exact| exact == type_name)
}

/// Every output with the alias `name`, or none if a column could get that name in another way.
fn definitions<'t>(name: &str, root: Query<'t>) -> Vec<Expr<'t>> {
    let keeps_names = root.tables().all(|table| {
        !matches!(table.kind(), TableKind::Pivot | TableKind::Other) && !table.renames_columns()
    }) && root.queries().all(|query| {
        query.is_select() && query.ctes().all(|cte| cte.column_names().next().is_none())
    }) && !root.exprs().any(Expr::renames_columns)
        && !root.calls().any(|call| call.is(FunctionClass::Unnest));
    let outputs = root.queries().flat_map(Query::outputs);
    outputs
        .filter(|output| keeps_names && output.alias().eq_ignore_ascii_case(name))
        .collect()
}
