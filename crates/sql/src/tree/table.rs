//! What a `FROM` clause reads.

use super::node::node_kind;
use super::{Expr, Node, items, text, texts};

node_kind! {
    /// A relation, a join, a subquery, or anything else that can stand in `FROM`.
    Table(Node)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TableKind {
    /// A relation or a CTE, by its name.
    Named,
    Join,
    /// `PIVOT` or `UNPIVOT`.
    Pivot,
    Describe,
    Summarize,
    Subquery,
    /// What a `SELECT` with no `FROM` reads.
    Empty,
    Other,
}

impl<'t> Table<'t> {
    pub fn kind(self) -> TableKind {
        match text(self.get("type")) {
            "BASE_TABLE" => TableKind::Named,
            "JOIN" => TableKind::Join,
            "PIVOT" => TableKind::Pivot,
            "SHOW_REF" if self.get("show_type") == "SUMMARY" => TableKind::Summarize,
            "SHOW_REF" => TableKind::Describe,
            "SUBQUERY" => TableKind::Subquery,
            "EMPTY" => TableKind::Empty,
            _ => TableKind::Other,
        }
    }

    /// Whether it names a relation, or a CTE, called `name`.
    pub fn is_named(self, name: &str) -> bool {
        self.kind() == TableKind::Named && self.name().eq_ignore_ascii_case(name)
    }

    /// The name of the relation or the CTE that it names. Any other table has an empty one.
    pub fn name(self) -> &'t str {
        text(self.get("table_name"))
    }

    /// The names in `events e(a, b)`.
    pub(crate) fn column_names(self) -> impl Iterator<Item = &'t str> {
        texts(self.get("column_name_alias"))
    }

    /// The rows of a `VALUES` list. Any other table has none.
    pub(crate) fn values(self) -> impl Iterator<Item = Vec<Expr<'t>>> {
        (items(self.get("values")).iter()).map(|row| Expr::each(row).collect())
    }

    /// Whether a join keeps the rows of its left side, and of its right, that have no partner.
    pub(crate) fn keeps_unmatched(self) -> [bool; 2] {
        match text(self.get("join_type")) {
            _ if self.picks_one_partner() => [true; 2],
            "INNER" | "SEMI" => [false; 2],
            "LEFT" => [true, false],
            "RIGHT" => [false, true],
            _ => [true; 2],
        }
    }

    /// Whether it is a join that gives every column of both sides, left to right.
    pub(crate) fn keeps_all_columns(self) -> bool {
        !matches!(text(self.get("join_type")), "SEMI" | "ANTI")
            && self.get("ref_type") != "NATURAL"
            && items(self.get("using_columns")).is_empty()
    }

    /// The sides of a join whose columns it gives. Any other table has none.
    pub fn visible_sides(self) -> impl Iterator<Item = Self> {
        let sides: &[_] = match text(self.get("join_type")) {
            "SEMI" | "ANTI" => &["left"],
            "INNER" | "LEFT" | "RIGHT" | "FULL" | "OUTER" => &["left", "right"],
            _ => &[],
        };
        (sides.iter()).filter_map(move |side| Node(self.get(side)).as_table())
    }

    /// Whether its alias has a list of columns, as in `events e(a, b)`.
    pub fn renames_columns(self) -> bool {
        self.column_names().next().is_some()
    }

    /// Whether it is a join that compares the column `name` without an expression that says so.
    pub fn may_join_implicitly_on(self, name: &str) -> bool {
        self.get("ref_type") == "NATURAL"
            || texts(self.get("using_columns")).any(|column| column.eq_ignore_ascii_case(name))
    }

    /// Whether it is a `DESCRIBE` or a `SUMMARIZE`.
    pub fn is_description(self) -> bool {
        matches!(self.kind(), TableKind::Describe | TableKind::Summarize)
    }

    /// Whether it is an `ASOF`, `NEAREST` or `POSITIONAL` join, which picks one partner for a row.
    pub fn picks_one_partner(self) -> bool {
        let plain = ["REGULAR", "NATURAL", "CROSS", "DEPENDENT"];
        self.kind() == TableKind::Join && !plain.contains(&text(self.get("ref_type")))
    }

    /// The side whose rows an anti-join keeps. With a test for NULL, an outer join may be one.
    pub(crate) fn kept_side(self, tests_for_null: bool) -> Option<Node<'t>> {
        match (text(self.get("join_type")), tests_for_null) {
            ("ANTI", _) | ("LEFT", true) => Some(Node(self.get("left"))),
            ("RIGHT", true) => Some(Node(self.get("right"))),
            _ => None,
        }
    }
}
