//! Rewrites a statement to read further columns of `events`, which the index has at hand.
//!
//! ```sql
//! SELECT field(raw, 'user'), count(*)  FROM events WHERE has_text(raw, 'ssh') GROUP BY 1
//! SELECT "§0",               sum("§1") FROM events WHERE "§2"                 GROUP BY 1
//! ```
//!
//! Only pieces of the text are replaced, by SQL that holds none of the agent's. In doubt
//! nothing is rewritten, which costs only time.

mod leaks;

use std::ops::Range;

use livefire_duck::{Expression, Operator};
use livefire_sql::{AuthorizedSelect, Call, Edit, Expr, ExprKind, Query, quote_identifier};

use super::merging::{Repeats, bucketed_time, can_merge, repeats_in};
use super::origins::{Origin, Scope, below, scopes};
use super::recognise::recognise;
use super::{entities, merges_rows};
use crate::filter::{EntityColumn, Source};
use crate::format::manifest::{Column, Layout};
use crate::projection::Projection;

/// The name of each further column starts with this.
const MARK: char = '§';
/// Following names takes time with the square of a statement's length.
const MAX_STATEMENT_BYTES: usize = 32 << 10;

#[derive(Clone, Debug)]
pub(crate) struct FurtherColumn {
    pub(crate) projection: Projection,
    /// What a filter on it means, in terms of the dataset's columns.
    pub(crate) definition: Expression,
}

impl FurtherColumn {
    pub(crate) fn name(number: usize) -> String {
        format!("{MARK}{number}")
    }
}

pub(crate) struct Rewritten {
    pub(crate) sql: String,
    pub(crate) further: Vec<FurtherColumn>,
    /// Whether scans may merge rows.
    pub(crate) merges: bool,
}

/// With `is_ordered`, the result is also planned like the original, so that a replay of that meets
/// its rows in the same order. `None` if nothing can be gained.
pub(crate) fn rewrite(
    select: &AuthorizedSelect,
    columns: &[Column],
    is_ordered: bool,
) -> Option<Rewritten> {
    let (sql, root) = (select.sql(), select.query()?);
    let has_mark = columns.iter().any(|column| column.name.contains(MARK));
    if sql.len() > MAX_STATEMENT_BYTES || sql.contains(MARK) || has_mark {
        return None;
    }
    let scopes = scopes(select, columns)?;
    if is_ordered && scopes.iter().any(|it| groups_by_raw(it, columns)) {
        return None;
    }
    let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
    let mut rewriter = Rewriter {
        select,
        columns,
        is_ordered,
        merges: !is_ordered && can_merge(root, &scopes, &names),
        further: Vec::new(),
        edits: Vec::new(),
        edited: Vec::new(),
        passed: Vec::new(),
    };
    for scope in scopes.iter().filter(|it| !it.origins.is_empty()) {
        below(*scope.query).try_for_each(|expr| rewriter.visit(expr, scope))?;
    }
    let is_worthwhile = rewriter.merges || !rewriter.edits.is_empty();
    let would_show = rewriter.shows_further_columns(root, &scopes) || rewriter.renames(root);
    (is_worthwhile && !would_show).then_some(())?;
    rewriter.finish()
}

/// DuckDB drops a key that is a function of another key, which changes the order of groups.
fn groups_by_raw(scope: &Scope<'_>, columns: &[Column]) -> bool {
    let mut keys = scope.query.group_keys().chain(scope.query.outputs());
    let is_raw = |key| {
        scope
            .resolve(key)
            .is_some_and(|(_, at)| columns[at].layout == Layout::Text)
    };
    merges_rows(scope.query) && keys.any(is_raw)
}

struct Rewriter<'t, 'c> {
    select: &'t AuthorizedSelect,
    columns: &'c [Column],
    is_ordered: bool,
    merges: bool,
    further: Vec<FurtherColumn>,
    edits: Vec<Edit>,
    /// The expressions whose text they change.
    edited: Vec<Expr<'t>>,
    /// The further columns that each link has to pass on.
    passed: Vec<(Query<'t>, usize)>,
}

impl<'t> Rewriter<'t, '_> {
    /// `None` if the statement cannot be rewritten after all.
    fn visit(&mut self, expr: Expr<'t>, scope: &Scope<'t>) -> Option<()> {
        let found = recognise(expr, scope, self.columns);
        // A cast can fail, so DuckDB would not have moved a filter past it.
        let is_number = |projection: &Projection| matches!(projection, Projection::Number(_));
        if let Some(found) = found.filter(|it| !(self.is_ordered && is_number(&it.projection))) {
            let mut column = self.declare(found.origin, found.projection, found.definition);
            if found.is_qualified {
                column = format!("{}.{column}", quote_identifier(found.origin.name()));
            }
            // DuckDB knows more about a column than about a call, and this call changes nothing.
            if self.is_ordered && found.part.is_at(*expr) {
                column = format!("least({column})");
            }
            return self.replace(found.part, column);
        }
        match expr.as_call() {
            // Its parameters may hide the table's columns.
            None if expr.kind() == ExprKind::Lambda && !is_json_step(expr) => return Some(()),
            Some(call) if let Some(start) = entities::start_of(call, self.select.sql()) => {
                self.edited.push(expr);
                return self.read_entities(start, scope);
            }
            Some(call) if self.merges && call.is_aggregate() => {
                self.weigh(call, &scope.origins[0])?
            }
            _ => {}
        }
        let replaced = self.merges.then(|| self.coarsen(expr, scope)).flatten();
        let mut others = below(*expr).filter(|it| !replaced.is_some_and(|done| done.is_at(**it)));
        others.try_for_each(|inner| self.visit(inner, scope))
    }

    fn read_entities(&mut self, start: usize, scope: &Scope<'t>) -> Option<()> {
        let has_hosts = Column::text_named(self.columns, "host").is_some();
        let has_sourcetypes = self
            .columns
            .iter()
            .any(|it| it.layout == Layout::Sourcetype);
        // An ordered scan gives events, in chunks that depend on their positions.
        (has_hosts && has_sourcetypes && !self.is_ordered).then_some(())?;
        let names = EntityColumn::ALL.map(|column| {
            let definition = leaf(Operator::Call(column.function().to_owned()), "VARCHAR");
            self.declare(
                &scope.origins[0],
                Projection::Value(Source::Entity(column)),
                definition,
            )
        });
        self.edits.extend(entities::edits(start, names));
        Some(())
    }

    /// Makes an aggregate count each row as often as it stands for.
    fn weigh(&mut self, call: Call<'t>, origin: &Origin<'t>) -> Option<()> {
        let repeats = repeats_in(call)?;
        if repeats == Repeats::Ignores {
            return Some(());
        }
        let weight = self.declare(origin, Projection::Weight, leaf(Operator::Other, "BIGINT"));
        self.edited.push(*call);
        let Range { start, end } = call.span()?;
        let (opening, closing) = self.select.parentheses_after(start)?;
        let (head, tail) = (start..opening + 1, closing..closing + 1);
        let as_count = (end..end, ", 0)::BIGINT)".to_owned());
        self.edits.extend(match repeats {
            Repeats::CountsRows => vec![
                (start..tail.end, format!("(coalesce(sum({weight})")),
                as_count,
            ],
            Repeats::CountsValues => vec![
                (head, "(coalesce(sum(CASE WHEN (".to_owned()),
                (tail, format!(") IS NOT NULL THEN {weight} END)")),
                as_count,
            ],
            _ => vec![
                (head, "sum((".to_owned()),
                (tail, format!(")::HUGEINT * {weight})")),
            ],
        });
        Some(())
    }

    /// Where `expr` needs less than a column's every value, gives it a column of its own, so that
    /// rows which differ there can still merge. Gives the operand that was replaced.
    fn coarsen(&mut self, expr: Expr<'t>, scope: &Scope<'t>) -> Option<Expr<'t>> {
        let bucketed = bucketed_time(expr);
        let operand = bucketed
            .map(|(time, _)| time)
            .or_else(|| expr.operands().first().copied())?;
        let (origin, column) = scope.resolve(operand)?;
        let declared = &self.columns[column];
        let is_integer = declared.layout == Layout::FixedWidth && declared.is_ordered_integer();
        let extreme = expr
            .as_call()
            .filter(|it| it.is_aggregate() && it.operands().len() == 1);
        let is_bound = || {
            let columns = expr.exprs().filter(|it| it.kind() == ExprKind::Column);
            let is_in_where = || scope.query.where_clause().is_some_and(|it| it.holds(*expr));
            expr.compares_order()
                && columns.count() == 1
                && expr.queries().count() == 0
                && is_in_where()
        };
        let projection = match (bucketed, extreme.map(Call::name).as_deref()) {
            (Some((_, micros)), _) if is_integer && declared.type_name.starts_with("TIMESTAMP") => {
                Projection::Bucket { column, micros }
            }
            (_, Some(name @ ("min" | "max"))) if is_integer || declared.is_short_text() => {
                let is_greatest = name == "max";
                Projection::Extreme {
                    column,
                    is_greatest,
                }
            }
            // DuckDB joins two bounds on one column into a `BETWEEN`, and does not say whether that
            // includes them. It would then need the column itself, to test the rows again.
            _ if is_integer && is_bound() => Projection::Compared {
                column,
                place: operand.offset()?,
            },
            _ => return None,
        };
        let definition = leaf(Operator::Column(column), &declared.type_name);
        let name = self.declare(origin, projection, definition);
        self.replace(operand, name).map(|()| operand)
    }

    /// Gives the quoted name of the column, which `origin` then has.
    fn declare(
        &mut self,
        origin: &Origin<'t>,
        projection: Projection,
        definition: Expression,
    ) -> String {
        let is_same =
            |it: &FurtherColumn| it.definition == definition && it.projection.is_like(&projection);
        let number = self.further.iter().position(is_same).unwrap_or_else(|| {
            self.further.push(FurtherColumn {
                projection,
                definition,
            });
            self.further.len() - 1
        });
        for &link in &origin.links {
            let is_passed = self
                .passed
                .iter()
                .any(|(it, at)| it.is_at(*link) && *at == number);
            if !is_passed && !has_star(link) {
                self.passed.push((link, number));
            }
        }
        quote_identifier(&FurtherColumn::name(number))
    }

    fn replace(&mut self, part: Expr<'t>, text: String) -> Option<()> {
        self.edits.push((part.span()?, text));
        self.edited.push(part);
        Some(())
    }

    fn finish(mut self) -> Option<Rewritten> {
        for &(link, number) in &self.passed {
            let anchor = link
                .outputs()
                .into_iter()
                .find(|it| it.kind() == ExprKind::Column)?;
            let (start, name) = (
                anchor.offset()?,
                quote_identifier(&FurtherColumn::name(number)),
            );
            self.edits.push((start..start, format!("{name}, ")));
        }
        Some(Rewritten {
            sql: self.select.edited(self.edits)?,
            further: self.further,
            merges: self.merges,
        })
    }
}

fn has_star(query: Query<'_>) -> bool {
    query.outputs().iter().any(|it| it.kind() == ExprKind::Star)
}

/// Whether this is `… -> 'key'`, which is parsed as a lambda.
fn is_json_step(lambda: Expr<'_>) -> bool {
    lambda
        .operands()
        .last()
        .is_some_and(|it| it.kind() == ExprKind::Constant)
}

fn leaf(operator: Operator, type_name: &str) -> Expression {
    Expression {
        operator,
        type_name: type_name.to_owned(),
        operands: Vec::new(),
    }
}
