//! The next step after each kind of error that hunters meet, from the rules in `hints.json`.

use serde::Deserialize;

/// An error whose message holds one of `symptoms`, in a statement that holds `in_statement`.
#[derive(Deserialize)]
struct Rule {
    symptoms: Vec<String>,
    /// This is in lower case.
    #[serde(default)]
    in_statement: String,
    hint: String,
}

/// The hint of the first rule that applies.
pub(crate) fn by_kind_of_error(statement: &str, message: &str) -> Option<String> {
    // DuckDB quotes the statement after the cause, and a literal in it is no symptom.
    let cause = message.split("\nLINE ").next().unwrap_or(message);
    let statement = statement
        .to_ascii_lowercase()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    // Our own `text_entropy(` is not the aggregate.
    let statement = statement.replace("text_entropy(", "");
    let applies = |rule: &Rule| {
        statement.contains(&rule.in_statement)
            && rule.symptoms.iter().any(|symptom| cause.contains(symptom))
    };
    let rules: Vec<Rule> = serde_json::from_str(include_str!("hints.json")).ok()?;
    rules.into_iter().find(applies).map(|rule| rule.hint)
}
