//! Expressions, and calls among them.

use serde_json::Value;

use super::node::{are_alike, node_kind};
use super::{Node, items, text, texts};
use crate::FunctionClass;

node_kind! {
    /// An expression.
    Expr(Node)
}

node_kind! {
    /// A call of a function, an aggregate or a window function. Most operators are calls too.
    Call(Expr)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExprKind {
    Column,
    /// `*` or `COLUMNS(…)`.
    Star,
    /// A column by its number, as in `#2`.
    Position,
    Constant,
    Call,
    Window,
    /// A lambda, or `json -> 'key'`, which is parsed as one.
    Lambda,
    Collate,
    Case,
    Cast,
    Coalesce,
    /// `a[1]`, `a[1:2]` or `(a).b`.
    Subscript,
    Exists,
    Subquery,
    Or,
    Not,
    IsNull,
    /// `=`, `IN` or `IS NOT DISTINCT FROM`.
    Equal,
    /// `<>` or `IS DISTINCT FROM`. `NOT IN` is parsed as `NOT` around `IN`.
    NotEqual,
    /// `<`, `<=`, `>` or `>=`.
    Inequality,
    Other,
}

impl<'t> Expr<'t> {
    pub(super) fn at(value: &'t Value) -> Option<Self> {
        Node(value).as_expr()
    }

    pub(super) fn each(list: &'t Value) -> impl Iterator<Item = Self> {
        items(list).iter().filter_map(Self::at)
    }

    pub fn kind(self) -> ExprKind {
        match (text(self.get("class")), text(self.get("type"))) {
            ("COLUMN_REF", _) => ExprKind::Column,
            ("STAR", _) => ExprKind::Star,
            ("POSITIONAL_REFERENCE", _) => ExprKind::Position,
            ("CONSTANT", _) => ExprKind::Constant,
            ("FUNCTION", _) => ExprKind::Call,
            ("WINDOW", _) => ExprKind::Window,
            ("LAMBDA", _) => ExprKind::Lambda,
            ("COLLATE", _) => ExprKind::Collate,
            ("CASE", _) => ExprKind::Case,
            ("CAST", _) => ExprKind::Cast,
            (_, "OPERATOR_COALESCE") => ExprKind::Coalesce,
            (_, "ARRAY_EXTRACT" | "ARRAY_SLICE" | "STRUCT_EXTRACT") => ExprKind::Subscript,
            ("SUBQUERY", _) if self.get("subquery_type") == "EXISTS" => ExprKind::Exists,
            ("SUBQUERY", _) => ExprKind::Subquery,
            (_, "CONJUNCTION_OR") => ExprKind::Or,
            (_, "OPERATOR_NOT") => ExprKind::Not,
            (_, "OPERATOR_IS_NULL") => ExprKind::IsNull,
            (_, "COMPARE_EQUAL" | "COMPARE_IN" | "COMPARE_NOT_DISTINCT_FROM") => ExprKind::Equal,
            (_, "COMPARE_NOTEQUAL" | "COMPARE_NOT_IN" | "COMPARE_DISTINCT_FROM") => {
                ExprKind::NotEqual
            }
            ("COMPARISON", _) => ExprKind::Inequality,
            _ => ExprKind::Other,
        }
    }

    /// Whether it is `<`, `<=`, `>`, `>=` or `BETWEEN`.
    pub fn compares_order(self) -> bool {
        self.kind() == ExprKind::Inequality || self.get("class") == "BETWEEN"
    }

    /// The conditions that `AND` joins here, or else this one.
    pub(crate) fn conjuncts(self) -> Vec<Self> {
        match self.get("type") == "CONJUNCTION_AND" {
            true => self.operands(),
            false => vec![self],
        }
    }

    pub fn as_call(self) -> Option<Call<'t>> {
        self.get("function_name").is_string().then_some(Call(self))
    }

    /// A call's arguments, or the expressions directly below any other expression.
    pub fn operands(self) -> Vec<Self> {
        if self.as_call().is_none() {
            return self.children().filter_map(Node::as_expr).collect();
        }
        let arguments = items(self.get("arguments")).iter();
        arguments
            .filter_map(|argument| Self::at(&argument["expression"]))
            .collect()
    }

    /// The values that a `CASE` chooses among. Any other expression has none.
    pub(crate) fn case_results(self) -> impl Iterator<Item = Self> {
        let results = items(self.get("case_checks")).iter();
        (results.map(|check| &check["then_expr"]))
            .chain([self.get("else_expr")])
            .filter_map(Self::at)
    }

    /// What a cast converts, and the name of its type in upper case.
    pub fn cast(self) -> Option<(Self, String)> {
        let type_name = self.get("type_expr")["type_name"].as_str()?;
        Some((Self::at(self.get("child"))?, type_name.to_ascii_uppercase()))
    }

    /// The dotted parts of a column reference. Any other expression has none.
    pub fn column_path(self) -> impl DoubleEndedIterator<Item = &'t str> {
        texts(self.get("column_names"))
    }

    /// The last part of a column reference.
    pub fn column(self) -> Option<&'t str> {
        self.column_path().next_back()
    }

    pub fn is_column(self, name: &str) -> bool {
        self.column()
            .is_some_and(|column| column.eq_ignore_ascii_case(name))
    }

    /// The name of a column reference that has no qualifier.
    pub fn bare_name(self) -> Option<&'t str> {
        self.column().filter(|_| self.column_path().count() == 1)
    }

    pub(super) fn literal(self, kind: &str) -> Option<&'t str> {
        let literal = self.get("literal");
        literal["text"].as_str().filter(|_| literal["kind"] == kind)
    }

    /// The text of a string literal.
    pub fn string(self) -> Option<&'t str> {
        self.literal("STRING")
    }

    /// A literal of any type, as it is written but without quotes.
    pub(crate) fn literal_text(self) -> Option<&'t str> {
        self.get("literal")["text"].as_str()
    }

    /// The table in `t.*`, which is empty for a bare star.
    pub fn star_qualifier(self) -> &'t str {
        text(self.get("relation_name"))
    }

    /// Whether it is the literal `NULL`.
    pub(crate) fn is_null(self) -> bool {
        self.get("literal")["kind"] == "NULL_LITERAL"
    }

    /// The value of an integer literal.
    pub fn integer(self) -> Option<u64> {
        self.literal("INTEGER")?.replace('_', "").parse().ok()
    }

    /// The output that a sort key such as `2` or `#2` names, counted from 0.
    pub fn position(self) -> Option<usize> {
        let number = self.integer().or(self.get("index").as_u64())?;
        usize::try_from(number).ok()?.checked_sub(1)
    }

    /// Whether it is a `*` or an `ALL` with no qualifier, pattern or list of exceptions.
    pub(crate) fn is_plain_star(self) -> bool {
        self.is_whole_star() && self.get("relation_name") == ""
    }

    /// The same, but it may have a qualifier.
    pub fn is_whole_star(self) -> bool {
        let lists = [
            "exclude_list",
            "qualified_exclude_list",
            "replace_list",
            "rename_list",
        ];
        self.kind() == ExprKind::Star
            && self.get("expr").is_null()
            && lists.iter().all(|list| items(self.get(list)).is_empty())
    }

    /// Whether it is a star that can give a column's name to another value.
    pub fn renames_columns(self) -> bool {
        self.get("columns") == true
            || ["replace_list", "rename_list"]
                .iter()
                .any(|list| !items(self.get(list)).is_empty())
    }

    pub fn has_star(self) -> bool {
        self.exprs().any(|expr| expr.kind() == ExprKind::Star)
    }

    /// Whether it may stand for several output columns, as a star or an unnested struct does.
    pub fn may_expand(self) -> bool {
        self.has_star() || self.calls().any(|call| call.is(FunctionClass::Unnest))
    }
}

impl<'t> Call<'t> {
    /// The function's name in lower case, without its qualifier.
    pub fn name(self) -> String {
        text(self.get("function_name")).to_ascii_lowercase()
    }

    pub fn is(self, class: FunctionClass) -> bool {
        class.has(text(self.get("function_name")))
    }

    /// Whether it merges rows, which the same function does not do over a window.
    pub fn is_aggregate(self) -> bool {
        let mut classes = FunctionClass::AGGREGATES.into_iter();
        self.kind() == ExprKind::Call && classes.any(|class| self.is(class))
    }

    /// The keys of an aggregate's own `ORDER BY`.
    pub(crate) fn input_order(self) -> impl Iterator<Item = Expr<'t>> {
        let keys = items(&self.get("order_bys")["orders"]).iter();
        keys.filter_map(|key| Expr::at(&key["expression"]))
    }

    /// Whether it has a bare name, arguments by position, and none of an aggregate's clauses.
    pub fn is_plain_scalar(self) -> bool {
        let has_clause = self.is_distinct() || self.has_filter() || self.orders_its_input();
        self.kind() == ExprKind::Call
            && self.name_path().count() == 1
            && !(has_clause || self.has_named_argument())
    }

    pub fn is_distinct(self) -> bool {
        self.get("distinct") == true
    }

    pub(crate) fn has_filter(self) -> bool {
        self.get("filter").is_object()
    }

    pub(crate) fn argument_names(self) -> impl Iterator<Item = &'t str> {
        (items(self.get("arguments")).iter()).map(|argument| text(&argument["name"]))
    }

    pub fn has_named_argument(self) -> bool {
        self.argument_names().any(|name| !name.is_empty())
    }

    /// Whether it is an aggregate with an `ORDER BY` among its arguments.
    pub fn orders_its_input(self) -> bool {
        self.input_order().next().is_some()
    }

    /// Whether it is a window function whose frame is bounded by `ROWS`.
    pub fn has_rows_frame(self) -> bool {
        ["start", "end"]
            .iter()
            .any(|bound| text(self.get(bound)).ends_with("_ROWS"))
    }

    /// Whether two window functions have the same `PARTITION BY` and `ORDER BY`.
    pub fn sorts_like(self, other: Call<'_>) -> bool {
        ["partitions", "orders"]
            .iter()
            .all(|key| are_alike(self.get(key), other.get(key)))
    }
}
