//! Notices a parse tree that the typed view could misread.
//!
//! A JSON key that DuckDB renames reads as null, and one that it adds is not read at all. Either
//! could hide a clause, so the objects that the view interprets must have exactly these keys.

use serde_json::Value;

use super::query::Modifier;
use super::{Query, text};

/// The keys of a type of object, in DuckDB's order, without those that give a place in the text.
fn keys_of(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "SELECT_NODE" => {
            "type modifiers cte_map select_list from_table where_clause group_expressions \
             group_sets aggregate_handling having sample qualify"
        }
        "SET_OPERATION_NODE" => "type modifiers cte_map setop_type left right setop_all children",
        "DISTINCT_MODIFIER" => "type distinct_on_targets",
        "ORDER_MODIFIER" => "type orders",
        "LIMIT_MODIFIER" => "type limit offset limit_type",
        "BASE_TABLE" => {
            "type alias sample schema_name table_name column_name_alias catalog_name at_clause \
             qualified_name"
        }
        "JOIN" => {
            "type alias sample left right condition join_type ref_type using_columns delim_flipped \
             duplicate_eliminated_columns is_implicit ranking_expression nearest_count \
             nearest_order_type nearest_approx"
        }
        "STAR" => {
            "class type alias relation_name exclude_list replace_list columns expr \
             qualified_exclude_list rename_list"
        }
        "FUNCTION" => {
            "class type alias function_name schema filter order_bys distinct is_operator \
             export_state catalog arguments qualified_name is_legacy_function_call"
        }
        "COLUMN_REF" => "class type alias column_names",
        "VALUE_CONSTANT" => "class type alias literal",
        _ => return None,
    })
}

fn has_its_keys(object: &Value) -> bool {
    let keys = object
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys());
    let keys = keys.filter(|key| !key.starts_with("query_location"));
    keys_of(text(&object["type"])).is_none_or(|expected| keys.eq(expected.split(' ')))
}

impl Query<'_> {
    pub(crate) fn has_known_shape(self) -> bool {
        let is_known =
            |modifier: &Value| Modifier::of(modifier).is_some() && has_its_keys(modifier);
        self.descendants().all(|node| {
            has_its_keys(node.0)
                && node
                    .as_query()
                    .is_none_or(|it| it.modifiers().iter().all(is_known))
        })
    }
}
