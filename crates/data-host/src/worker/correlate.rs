//! A correlation rule as SQL over the table `matches`, to which it adds its own hits.
//!
//! The condition is tested on the window that ends at each of the inputs' events. Where it holds,
//! the rule *fires*, and every event in that window is a hit.

use livefire_index::COMMON_COLUMNS;
use livefire_sigma::{Correlation, Measure, Presence};

/// `fields` names the values in the column `fields` of `matches`.
pub(super) fn statement(correlation: &Correlation, fields: &[String]) -> String {
    let Correlation { rule, inputs, .. } = correlation;
    let value = |name: &String| {
        let read = format!(
            "fields[{}]",
            fields.iter().take_while(|it| *it != name).count() + 1
        );
        match name.as_str() {
            "host" => format!("coalesce({read}, lower(host))"),
            _ => read,
        }
    };
    let key = |names: &Vec<String>| {
        let arm = |(input, name)| format!(" WHEN {input} THEN {}", value(name));
        format!(
            "CASE rule{} END",
            String::from_iter(inputs.iter().zip(names).map(arm))
        )
    };
    let keys = joined(correlation.keys.iter().map(key), ", ");
    let mut rows = format!(
        "(FROM (SELECT *, [{keys}]::VARCHAR[] AS key, epoch_us(event_time) AS time FROM matches
                WHERE fires AND rule IN ({}))
          WHERE time IS NOT NULL AND list_count(key) = len(key))",
        joined(inputs.iter(), ", ")
    );
    let span = correlation.seconds * 1_000_000;
    let window = |frame: &str| format!("OVER (PARTITION BY key ORDER BY time RANGE {frame})");
    let before = window(&format!("{span} PRECEDING"));
    let number = |field| format!("try_cast({} AS DOUBLE)", value(field));
    let measured = match &correlation.measure {
        Measure::Events if inputs.len() == 1 => format!("count(*) {before}"),
        Measure::Events => format!("count(DISTINCT event_address) {before}"),
        Measure::Values(names) => {
            let values = joined(names.iter().map(value), " || chr(31) || ");
            format!("count(DISTINCT {values}) {before}")
        }
        Measure::Sum(field) => format!("fsum({}) {before}", number(field)),
        Measure::Mean(field) => format!("favg({}) {before}", number(field)),
        Measure::Quantile(field, at) => format!("quantile_cont({}, {at}) {before}", number(field)),
        Measure::Inputs => format!("count(DISTINCT rule) {before}"),
        Measure::Presence(condition) => presence(condition, &before),
        // Each step finds the latest time at which a sequence can start, and reach this event.
        Measure::Sequence => {
            let mut start = "time".to_owned();
            for (step, input) in inputs.iter().enumerate() {
                rows = format!(
                    "(SELECT *, if(rule = {input}, {start}, NULL) AS start{step} FROM {rows})"
                );
                start = format!("max(start{step}) {}", window("UNBOUNDED PRECEDING"));
            }
            format!("start{} >= time - {span}", inputs.len() - 1)
        }
    };
    let thresholds = correlation.thresholds.iter();
    let tests = thresholds.map(|it| format!("measured {} {}", it.operator, it.value));
    let holds = match correlation.thresholds.is_empty() {
        true => "measured".to_owned(),
        false => joined(tests, " AND "),
    };
    let after = window(&format!("BETWEEN CURRENT ROW AND {span} FOLLOWING"));
    format!(
        "INSERT INTO matches
         SELECT {COMMON_COLUMNS}, {rule}, min(fields), bool_or(holds) FROM (
             SELECT *, coalesce({holds}, false) AS holds FROM (SELECT *, {measured} AS measured FROM {rows})
             QUALIFY bool_or(holds) {after})
         GROUP BY {COMMON_COLUMNS}"
    )
}

fn presence(condition: &Presence, window: &str) -> String {
    let each = |all: &[Presence], operator| {
        format!(
            "({})",
            joined(all.iter().map(|it| presence(it, window)), operator)
        )
    };
    match condition {
        Presence::Of(rule) => format!("bool_or(rule = {rule}) {window}"),
        Presence::All(all) => each(all, " AND "),
        Presence::Any(all) => each(all, " OR "),
        Presence::Not(inner) => format!("(NOT {})", presence(inner, window)),
    }
}

fn joined(items: impl Iterator<Item = impl ToString>, separator: &str) -> String {
    Vec::from_iter(items.map(|it| it.to_string())).join(separator)
}
