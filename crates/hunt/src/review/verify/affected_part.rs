//! How much of an answer a hazard can change, so that it excuses no more than that.

use livefire_sql::nodes;
use serde_json::Value;

use super::calls;
use super::cells::Comparison;
use super::nondeterminism::{Kind, Nondeterminism};
use super::sql::{function_name, is_grouped, items, modifier, referenced_names, text};

pub(super) enum AffectedPart {
    /// Which rows come first, and at most this one column of them.
    Order(Option<usize>),
    Everything,
}

impl Nondeterminism {
    pub fn affected_part(&self, query: &Value, width: usize) -> AffectedPart {
        let select_list = items(query, "select_list");
        let could_be_a_group_key =
            is_grouped(query) && (self.kind == Kind::Volatile || !self.owner.is_empty());
        if !modifier(query, "DISTINCT").is_null() || could_be_a_group_key {
            return AffectedPart::Everything;
        }
        let mut steps = self.pointer.split('/').skip(1);
        let (clause, index) = (
            steps.next(),
            steps.next().and_then(|it| it.parse::<usize>().ok()),
        );
        match (clause, index, steps.next()) {
            (Some("modifiers"), _, Some("orders")) => AffectedPart::Order(None),
            (Some("select_list"), Some(column), _)
                if select_list.len() == width && stands_alone(query, column) =>
            {
                AffectedPart::Order(Some(column))
            }
            _ => AffectedPart::Everything,
        }
    }

    /// If a column is nothing but this `list` or `string_agg`, unordered: how to compare it.
    pub fn shuffles(&self, query: &Value, width: usize) -> Option<(usize, Comparison)> {
        let AffectedPart::Order(Some(column)) = self.affected_part(query, width) else {
            return None;
        };
        let is_whole_column = self.pointer == format!("/select_list/{column}");
        let comparison = calls::shuffled(&query["select_list"][column])?;
        (is_whole_column && !is_sort_key(query, column)).then_some((column, comparison))
    }
}

/// Whether a select item makes exactly one column, and no other column or filter reads it.
fn stands_alone(query: &Value, column: usize) -> bool {
    let select_list = items(query, "select_list");
    let expands = |node: &Value| {
        node["class"] == "STAR" || matches!(&*function_name(node), "unnest" | "unlist")
    };
    let alias = text(&select_list[column], "alias");
    let others = select_list
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != column);
    let filters = ["where_clause", "having", "qualify"].map(|clause| &query[clause]);
    let mut readers = others.map(|(_, item)| item).chain(filters);
    !nodes(&query["select_list"]).any(expands)
        && !readers.any(|reader| referenced_names(reader).any(|it| it.eq_ignore_ascii_case(alias)))
}

fn is_sort_key(query: &Value, column: usize) -> bool {
    let order = modifier(query, "ORDER");
    let (alias, position) = (text(&query["select_list"][column], "alias"), column + 1);
    let names_position = |key: &Value| {
        key["class"] == "STAR"
            || key["index"] == position
            || text(&key["literal"], "text").parse() == Ok(position)
    };
    referenced_names(order).any(|name| name.eq_ignore_ascii_case(alias))
        || items(order, "orders")
            .iter()
            .any(|it| names_position(&it["expression"]))
}
