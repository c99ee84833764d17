//! The columns of queries and of what they read, each with its origin.

use std::rc::Rc;

use super::Origin;
use crate::{Expr, ExprKind, FunctionClass, Node, Query, Table, TableKind};

#[derive(Clone)]
struct Column {
    /// The alias or the name of the table that it is read from.
    table: String,
    name: String,
    origin: Origin,
}

#[derive(Clone, Default)]
pub(super) struct Relation {
    columns: Vec<Column>,
    /// Whether the real columns may be more, fewer or in another order.
    is_inexact: bool,
}

/// What a name can refer to at some place in a statement.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    columns_of: &'a dyn Fn(&str) -> Vec<(String, bool)>,
    ctes: Vec<(&'a str, Rc<Relation>)>,
    /// The inputs of the queries around this place, outermost first.
    inputs: Vec<Rc<Relation>>,
}

impl Relation {
    fn of(columns: impl IntoIterator<Item = (impl Into<String>, Origin)>) -> Self {
        let columns = columns.into_iter().map(|(name, origin)| Column {
            table: String::new(),
            name: name.into(),
            origin,
        });
        Self {
            columns: columns.collect(),
            is_inexact: false,
        }
    }

    /// Any number of columns of unknown names.
    fn unknown(origin: Origin) -> Self {
        Self {
            is_inexact: true,
            ..Self::of([("", origin)])
        }
    }

    fn any(&self) -> Origin {
        Origin::merged(self.columns.iter().map(|column| column.origin.clone()))
    }

    /// Its columns together with their names, which a struct or `UNPIVOT` makes values of.
    fn any_with_names(&self) -> Origin {
        let names = self.columns.iter().map(|it| Origin::literal(&it.name));
        Origin::merged(names.chain([self.any()]))
    }

    fn filtered(&self, keep: impl Fn(&Column) -> bool) -> Option<Self> {
        let columns = Vec::from_iter(self.columns.iter().filter(|it| keep(it)).cloned());
        let is_inexact = self.is_inexact;
        (!columns.is_empty()).then_some(Self {
            columns,
            is_inexact,
        })
    }

    fn named(&self, name: &str) -> Option<Origin> {
        Some(
            self.filtered(|it| it.name.eq_ignore_ascii_case(name))?
                .any(),
        )
    }

    fn of_table(&self, table: &str) -> Option<Self> {
        self.filtered(|it| it.table.eq_ignore_ascii_case(table))
    }

    fn append(&mut self, other: Self) {
        self.is_inexact |= other.is_inexact;
        self.columns.extend(other.columns);
    }

    /// Gives its first columns other names.
    fn renamed<'n>(mut self, names: impl Iterator<Item = &'n str>) -> Self {
        let mut names = names.peekable();
        if self.is_inexact && names.peek().is_some() {
            let any = self.any();
            self.append(Self::of(names.map(|name| (name, any.clone()))));
            return self;
        }
        for (column, name) in self.columns.iter_mut().zip(names) {
            name.clone_into(&mut column.name);
        }
        self
    }

    /// Adds the rows of `other`, whose columns are matched by position.
    fn united(mut self, other: &Self) -> Self {
        let is_aligned = !self.is_inexact && !other.is_inexact;
        let any = other.any();
        for (at, column) in self.columns.iter_mut().enumerate() {
            let partner = other.columns.get(at).filter(|_| is_aligned);
            let theirs = partner.map_or(&any, |partner| &partner.origin).clone();
            column.origin = Origin::merged([std::mem::take(&mut column.origin), theirs]);
        }
        self
    }

    /// In `USING`, a list of values shows only those that the other side has. So where that side
    /// is the dataset's, the list is a filter.
    fn matched_with(&mut self, other: &Self, join: Table<'_>) {
        for column in self
            .columns
            .iter_mut()
            .filter(|it| !it.name.is_empty() && join.may_join_implicitly_on(&it.name))
        {
            if let Some(origin) = other.named(&column.name).filter(Origin::may_be_evidence)
                && !column.origin.may_be_evidence()
            {
                column.origin = origin;
            }
        }
    }

    /// `names` are the real columns, or the first of them.
    pub(super) fn origins_of(&self, names: &[String]) -> Vec<Origin> {
        let is_aligned = !self.is_inexact && self.columns.len() == names.len();
        let origin = |(at, name): (usize, &String)| match is_aligned {
            true => self.columns[at].origin.clone(),
            false => self.named(name).unwrap_or_else(|| self.any()),
        };
        names.iter().enumerate().map(origin).collect()
    }
}

impl<'a> Scope<'a> {
    pub(super) fn new(columns_of: &'a dyn Fn(&str) -> Vec<(String, bool)>) -> Self {
        Self {
            columns_of,
            ctes: Vec::new(),
            inputs: Vec::new(),
        }
    }

    fn with_input(&self, input: Relation) -> Self {
        let mut inner = self.clone();
        inner.inputs.push(Rc::new(input));
        inner
    }

    pub(super) fn query(&self, query: Query<'a>) -> Relation {
        let mut scope = self.clone();
        for cte in query.ctes() {
            let mut relation = scope.query(cte.query).renamed(cte.column_names());
            if cte.query.is_recursive() {
                // Each round may move values to other columns.
                relation = relation.clone().united(&Relation::unknown(relation.any()));
            }
            scope.ctes.push((cte.name, Rc::new(relation)));
        }
        if query.is_select() {
            return scope.select(query);
        }
        let arms = query.giving_arms().into_iter().map(|arm| scope.query(arm));
        let united = arms.reduce(|mut all, arm| match query.unites_by_name() {
            true => {
                all.append(Relation {
                    is_inexact: true,
                    ..arm
                });
                all
            }
            false => all.united(&arm),
        });
        united.unwrap_or_default()
    }

    fn select(&self, query: Query<'a>) -> Relation {
        let input = query
            .from()
            .map(|from| self.table(from))
            .unwrap_or_default();
        let (outputs, mut result) = (query.outputs(), Relation::default());
        let scope = self.with_input(input.clone());
        for output in outputs {
            // An output may use the alias of an earlier one, where no input has that name.
            let earlier = result.filtered(|it| {
                !it.name.is_empty() && output.mentions(&it.name) && input.named(&it.name).is_none()
            });
            let scope = earlier.map_or_else(|| scope.clone(), |it| scope.with_input(it));
            result.append(scope.output(output, &input));
        }
        result
    }

    fn output(&self, output: Expr<'a>, input: &Relation) -> Relation {
        if output.kind() == ExprKind::Star && !output.renames_columns() {
            let mut columns = input
                .of_table(output.star_qualifier())
                .unwrap_or_else(|| input.clone());
            columns.is_inexact |= !output.is_plain_star();
            return columns;
        }
        let origin = self.value(output);
        let name = Some(output.alias()).filter(|alias| !alias.is_empty());
        // An unnested struct gives several columns, but nobody gives those an alias.
        let may_expand = output.exprs().any(Expr::renames_columns)
            || name.is_none() && output.calls().any(|call| call.is(FunctionClass::Unnest));
        match may_expand {
            true => Relation::unknown(origin),
            false => Relation::of([(name.or(output.column()).unwrap_or_default(), origin)]),
        }
    }

    fn table(&self, table: Table<'a>) -> Relation {
        let relation = match table.kind() {
            TableKind::Empty => Relation::default(),
            TableKind::Named => self.named_table(table.name()),
            TableKind::Join => self.join(table),
            TableKind::Subquery => (table.children().find_map(Node::as_query))
                .map(|query| self.query(query))
                .unwrap_or_default(),
            _ => self.other_table(table),
        };
        let mut relation = relation.renamed(table.column_names());
        let name = [table.alias(), table.name()]
            .into_iter()
            .find(|it| !it.is_empty());
        for column in &mut relation.columns {
            name.inspect(|&name| name.clone_into(&mut column.table));
        }
        relation
    }

    fn join(&self, join: Table<'a>) -> Relation {
        let mut sides = join.children().filter_map(Node::as_table);
        let mut left = sides.next().map(|it| self.table(it)).unwrap_or_default();
        let lateral = self.with_input(left.clone());
        let mut right = sides.next().map(|it| lateral.table(it)).unwrap_or_default();
        let [keeps_left, keeps_right] = join.keeps_unmatched();
        if !keeps_left {
            left.matched_with(&right, join);
        }
        if !keeps_right {
            right.matched_with(&left, join);
        }
        left.append(right);
        left.is_inexact |= !join.keeps_all_columns();
        left
    }

    fn named_table(&self, name: &str) -> Relation {
        let mut ctes = self.ctes.iter().rev();
        if let Some((_, cte)) = ctes.find(|(cte, _)| cte.eq_ignore_ascii_case(name)) {
            return Relation::clone(cte);
        }
        match (self.columns_of)(name) {
            // A recursive CTE reads itself, which adds nothing.
            none if none.is_empty() => Relation::unknown(Origin::default()),
            columns => Relation::of(
                columns
                    .into_iter()
                    .map(|it| (it.0, Origin::of_column(it.1))),
            ),
        }
    }

    /// `VALUES`, a table function, a pivot or a description.
    fn other_table(&self, table: Table<'a>) -> Relation {
        let row = |row: Vec<Expr<'a>>| Relation::of(row.into_iter().map(|it| ("", self.value(it))));
        if let Some(rows) = table.values().map(row).reduce(|all, row| all.united(&row)) {
            return rows;
        }
        let mut input = Relation::default();
        for child in table.children() {
            input.append(
                child
                    .as_table()
                    .map(|it| self.table(it))
                    .unwrap_or_default(),
            );
            input.append(
                child
                    .as_query()
                    .map(|it| self.query(it))
                    .unwrap_or_default(),
            );
        }
        let (whole, scope) = (input.any_with_names(), self.with_input(input));
        let values = table
            .children()
            .filter_map(Node::as_expr)
            .map(|it| scope.value(it));
        Relation::unknown(Origin::merged(values.chain([whole])))
    }

    /// The origin of a column reference with these dotted parts, or of `*` if there are none.
    pub(super) fn reference(&self, path: &[&str]) -> Origin {
        let in_input = |input: &Rc<Relation>| {
            let qualified = path
                .windows(2)
                .find_map(|pair| input.of_table(pair[0])?.named(pair[1]));
            qualified
                .or_else(|| input.named(path.first()?))
                .or_else(|| {
                    Some(
                        input
                            .of_table(path.last()?)
                            .filter(|_| path.len() == 1)?
                            .any_with_names(),
                    )
                })
        };
        let found = self.inputs.iter().rev().find_map(in_input);
        found.unwrap_or_else(|| Origin::merged(self.inputs.iter().map(|input| input.any())))
    }

    /// The scope of a lambda's body, whose parameters are items of a list from `origin`.
    pub(super) fn with_parameters(&self, parameters: Expr<'a>, origin: &Origin) -> Self {
        let names = parameters.exprs().filter_map(Expr::bare_name);
        self.with_input(Relation::of(names.map(|name| (name, origin.clone()))))
    }

    pub(super) fn subquery(&self, query: Query<'a>) -> Origin {
        self.query(query).any()
    }
}
