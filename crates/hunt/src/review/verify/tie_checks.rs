//! Rewrites a query so that the data shows whether a hazard matters.
//!
//! A guard raises an error where the order of rows would decide a value. If the guarded query runs
//! to its end, the hazard is harmless on this dataset. Nudges move each float aggregate by the most
//! that the order of rows could. A rewrite that DuckDB rejects shows nothing, and clears nothing.

use livefire_common::Failure;
use livefire_sql::nodes;
use serde_json::{Value, json};

use super::calls::tells_ties_apart;
use super::nondeterminism::{Kind, Nondeterminism, Scale};
use super::sql::{Runner, are_alike, arguments, is_grouped, items, modifier, too_complex};

/// Half the distance between two doubles near 1, rounded up.
const ROUNDOFF: &str = "1.2e-16";
const MAX_NUDGED_NODES: usize = 50_000;
const IS_FLOAT: &str = "typeof(largest) IN ('FLOAT', 'DOUBLE')";

pub(super) struct TieChecks<'a> {
    pub runner: Runner<'a>,
    pub query: &'a Value,
}

impl TieChecks<'_> {
    /// Guarded copies of the query. The hazard is harmless if any one of them runs.
    pub fn guards(&self, source: &Nondeterminism) -> Result<Vec<Value>, Failure> {
        let at = |pointer| self.query.pointer(pointer).unwrap_or(&Value::Null);
        let site = at(&source.pointer);
        let mut guarded = Vec::new();
        match source.kind {
            Kind::OrderedAggregate => {
                let [up, down] = ["ASCENDING", "DESCENDING"].map(|it| with_sorted_input(site, it));
                let parts = [("up", up), ("down", down)];
                guarded.push(self.guard("up IS DISTINCT FROM down", site, parts)?);
            }
            Kind::Window => {
                guarded.push(self.guard(
                    "peers > 1",
                    site,
                    [("peers", count_peers(site, None))],
                )?);
                if let Some(inputs) = self.inputs_of(at(&source.owner), site)? {
                    let unlike = count_peers(site, Some(inputs));
                    guarded.push(self.guard("unlike > 1", site, [("unlike", unlike)])?);
                }
            }
            Kind::InnerPick => guarded.extend(self.guard_pick(site)?),
            Kind::Rounding(Scale::Sum | Scale::Mean) => {
                let largest = aggregate_like(site, "max", operand(site));
                guarded.push(self.guard(IS_FLOAT, site, [("largest", largest)])?);
            }
            Kind::Rounding(_) | Kind::IllConditioned | Kind::Volatile | Kind::Arbitrary => {}
        }
        let graft = |node| {
            let mut query = self.query.clone();
            replace(&mut query, &source.pointer, node);
            query
        };
        Ok(guarded.into_iter().map(graft).collect())
    }

    /// The query with its float aggregates at one end (`sign` is `+` or `-`) of their error.
    pub fn with_rounding_error(
        &self,
        sources: &[Nondeterminism],
        sign: &str,
    ) -> Result<Value, Failure> {
        let mut query = self.query.clone();
        // Inner nodes first, so that the pointers of the others still hold.
        for (index, source) in sources.iter().enumerate().rev() {
            let (Kind::Rounding(scale), Some(site)) = (source.kind, query.pointer(&source.pointer))
            else {
                continue;
            };
            // PIVOT takes bare aggregates only.
            if source.pointer.contains("/aggregates/") {
                continue;
            }
            let (when, size) = match scale {
                Scale::Sum => (IS_FLOAT, "terms * magnitude"),
                Scale::Mean => (IS_FLOAT, "magnitude"),
                Scale::Spread => ("true", "magnitude"),
                Scale::Entropy => ("true", "site"),
            };
            // No two move alike, or their difference would not move at all.
            let factor = 1.0 + index as f64 / sources.len() as f64;
            let template = format!(
                "CASE WHEN {when} THEN cast_to_type(TRY_CAST(site AS DOUBLE)
                     {sign} {factor}::DOUBLE * {ROUNDOFF} * terms * {size}, site) ELSE site END"
            );
            let absolute = self.fill(
                "abs(TRY_CAST(operand AS DOUBLE))",
                &[("operand", operand(site))],
            )?;
            let parts = [
                ("site", site.clone()),
                ("largest", aggregate_like(site, "max", operand(site))),
                ("terms", aggregate_like(site, "count", operand(site))),
                ("magnitude", aggregate_like(site, "avg", absolute)),
            ];
            let with_rounding_error = self.fill(&template, &parts)?;
            replace(&mut query, &source.pointer, with_rounding_error);
            // Each level of aggregates inside aggregates multiplies the tree.
            if nodes(&query).nth(MAX_NUDGED_NODES).is_some() {
                return Err(too_complex());
            }
        }
        Ok(query)
    }

    fn guard<const N: usize>(
        &self,
        matters: &str,
        site: &Value,
        parts: [(&str, Value); N],
    ) -> Result<Value, Failure> {
        let mut parts = parts.to_vec();
        parts.push(("site", site.clone()));
        // A failing cast, since DuckDB lets nothing refer to the alias of a call to error().
        let check = format!("CAST(CASE WHEN {matters} THEN 'tie' ELSE 'true' END AS BOOLEAN)");
        self.fill(&format!("CASE WHEN {check} THEN site END"), &parts)
    }

    /// Ties decide which rows are picked only if breaking them up and down picks different rows.
    fn guard_pick(&self, query: &Value) -> Result<Option<Value>, Failure> {
        let Some(columns) = self.columns_as_sort_keys(query)? else {
            return Ok(None);
        };
        // From the middle of a tie, both ways may pick the same rows; they never skip the same.
        let mut skipped = query.clone();
        let clauses = skipped["modifiers"].as_array_mut().into_iter().flatten();
        let offset = clauses.last().filter(|it| !it["offset"].is_null());
        let has_offset = offset.is_some();
        if let Some(clause) = offset {
            clause["limit"] = clause["offset"].take();
            clause["limit_type"] = "ROW_COUNT".into();
        }
        let mut guarded = query.clone();
        for picker in [query].into_iter().chain(has_offset.then_some(&skipped)) {
            let mut wrapper = self.runner.parse(
                "FROM (SELECT 1) WHERE CASE WHEN EXISTS (FROM (SELECT 1) EXCEPT ALL FROM (SELECT 1))
                 THEN error('tie') ELSE true END",
            )?;
            wrapper["from_table"]["subquery"]["node"] = guarded;
            let except =
                &mut wrapper["where_clause"]["case_checks"][0]["when_expr"]["subquery"]["node"];
            for (arm, direction) in ["ASCENDING", "DESCENDING"].into_iter().enumerate() {
                let sorted = with_more_sort_keys(picker, &columns, direction);
                except["children"][arm]["from_table"]["subquery"]["node"] = sorted;
            }
            guarded = wrapper;
        }
        Ok(Some(guarded))
    }

    fn columns_as_sort_keys(&self, query: &Value) -> Result<Option<Vec<Value>>, Failure> {
        let mut first_arm = query;
        while first_arm["setop_type"] != "UNION_BY_NAME"
            && let Some(arm) = items(first_arm, "children").first()
        {
            first_arm = arm;
        }
        let select_list = items(first_arm, "select_list");
        if select_list.is_empty() {
            return Ok(None);
        }
        if nodes(&first_arm["select_list"]).any(|node| node["class"] == "STAR") {
            let varying = select_list
                .iter()
                .filter(|item| item["class"] != "CONSTANT");
            return Ok(Some(varying.map(unaliased).collect()));
        }
        let positions: Vec<_> = (1..=select_list.len()).map(|it| it.to_string()).collect();
        let parsed = self
            .runner
            .parse(&format!("SELECT {}", positions.join(", ")))?;
        Ok(Some(items(&parsed, "select_list").to_vec()))
    }

    /// A tuple of all that an ungrouped query reads from a row, once its windows are computed.
    /// Tied rows that agree on it can change places unnoticed.
    fn inputs_of(&self, query: &Value, window: &Value) -> Result<Option<Value>, Failure> {
        let clauses = ["select_list", "qualify", "modifiers"];
        let parts = || clauses.iter().flat_map(|clause| nodes(&query[clause]));
        let reads_unnamed_columns =
            |node: &Value| node["class"] == "STAR" || node["class"] == "POSITIONAL_REFERENCE";
        // Two sorts may each put the same tied rows in an order of its own.
        let sorts_again = |node: &Value| {
            tells_ties_apart(node)
                && !["partitions", "orders"]
                    .iter()
                    .all(|it| are_alike(&node[it], &window[it]))
        };
        if is_grouped(query) || parts().any(|node| reads_unnamed_columns(node) || sorts_again(node))
        {
            return Ok(None);
        }
        let columns = parts().filter(|node| node["class"] == "COLUMN_REF");
        let columns = columns.map(|it| json!({"name": "", "expression": unaliased(it)}));
        let mut tuple = self.fill("row(1)", &[])?;
        tuple["arguments"] = columns.collect();
        Ok(Some(tuple))
    }

    /// The tree of an expression, with each named column replaced by a part.
    fn fill(&self, template: &str, parts: &[(&str, Value)]) -> Result<Value, Failure> {
        fn substitute(node: &mut Value, parts: &[(&str, Value)]) {
            let name = &node["column_names"][0];
            if let Some((_, part)) = parts.iter().find(|(part, _)| name == part) {
                *node = unaliased(part);
            } else if let Value::Array(items) = node {
                items.iter_mut().for_each(|item| substitute(item, parts));
            } else if let Value::Object(members) = node {
                members
                    .values_mut()
                    .for_each(|member| substitute(member, parts));
            }
        }
        let mut expression =
            self.runner.parse(&format!("SELECT {template}"))?["select_list"][0].take();
        substitute(&mut expression, parts);
        Ok(expression)
    }
}

/// Puts `node` in the place of another, under the other's alias.
fn replace(query: &mut Value, pointer: &str, mut node: Value) {
    if let Some(place) = query.pointer_mut(pointer) {
        if let Some(alias) = place.get("alias") {
            node["alias"] = alias.clone();
        }
        *place = node;
    }
}

fn unaliased(expression: &Value) -> Value {
    let mut copy = expression.clone();
    if let Some(alias) = copy.get_mut("alias") {
        *alias = "".into();
    }
    copy
}

fn operand(call: &Value) -> Value {
    arguments(call).next().cloned().unwrap_or_default()
}

fn sort_key(expression: &Value, direction: &str) -> Value {
    let nulls = if direction == "ASCENDING" {
        "NULLS LAST"
    } else {
        "NULLS FIRST"
    };
    json!({"type": direction, "null_order": nulls, "expression": expression})
}

fn extend(list: &mut Value, more: impl IntoIterator<Item = Value>) {
    let present = list.as_array_mut().map(std::mem::take).unwrap_or_default();
    *list = present.into_iter().chain(more).collect();
}

/// Another aggregate over the same rows: same filter, same window.
fn aggregate_like(call: &Value, name: &str, operand: Value) -> Value {
    let mut other = call.clone();
    other["function_name"] = name.into();
    other["schema"] = "".into();
    other["qualified_name"] = json!({"path": [name]});
    other["arguments"] = json!([{"name": "", "expression": operand}]);
    other
}

fn with_sorted_input(call: &Value, direction: &str) -> Value {
    let mut sorted = call.clone();
    let key = sort_key(&operand(call), direction);
    extend(&mut sorted["order_bys"]["orders"], [key]);
    sorted
}

fn with_more_sort_keys(query: &Value, keys: &[Value], direction: &str) -> Value {
    let mut order = json!({"type": "ORDER_MODIFIER", "orders": modifier(query, "ORDER")["orders"]});
    extend(
        &mut order["orders"],
        keys.iter().map(|key| sort_key(key, direction)),
    );
    let clauses = [
        modifier(query, "DISTINCT"),
        &order,
        modifier(query, "LIMIT"),
    ];
    let mut sorted = query.clone();
    sorted["modifiers"] = clauses
        .into_iter()
        .filter(|it| !it.is_null())
        .cloned()
        .collect();
    sorted
}

/// How many rows tie with each row in a window; with `inputs`, how many that differ in those.
fn count_peers(window: &Value, inputs: Option<Value>) -> Value {
    // With an order of the function's own besides, any two rows of a partition may tie.
    let orders = match items(window, "arg_orders") {
        [] => items(window, "orders"),
        _ => &[],
    };
    let mut partitions = window["partitions"].clone();
    extend(
        &mut partitions,
        orders.iter().map(|order| order["expression"].clone()),
    );
    let name = if inputs.is_some() {
        "count"
    } else {
        "count_star"
    };
    json!({
        "class": "WINDOW", "type": "WINDOW_AGGREGATE", "alias": "",
        "function_name": name, "qualified_name": {"path": [name]},
        "distinct": inputs.is_some(),
        "arguments": Vec::from_iter(inputs.map(|it| json!({"name": "", "expression": it}))),
        "partitions": partitions,
        "start": "UNBOUNDED_PRECEDING", "end": "UNBOUNDED_FOLLOWING", "exclude_clause": "NO_OTHER",
    })
}
