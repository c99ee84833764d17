//! Tells whether a record's rows may differ only because a rule has changed since it was made.

use livefire_data_host::{reads_hits, relation_names};
use livefire_ledger::rule_versions::{Rule, RuleVersions, changed_since, stated};
use livefire_sql::AuthorizedSelect;

/// Names the release that can check the statement, if it uses a rule whose version has changed.
pub(super) fn excuse(select: &AuthorizedSelect, recorded: &RuleVersions) -> Option<String> {
    let query = select.query()?;
    let calls = |names: &[&str]| {
        query
            .calls()
            .any(|call| names.contains(&call.name().as_str()))
    };
    let reads_catalog = relation_names().any(|name| select.reads(name));
    let maps_events = calls(&["view_has", "view_entities"]) || reads_hits(select);
    let uses = [
        (Rule::Field, calls(&["field", "fields"]) || reads_catalog),
        (
            Rule::HasText,
            calls(&["has_text", "has_ip", "snippet", "values_in"]),
        ),
        (Rule::Aids, maps_events && stated(recorded, Rule::Aids) > 1),
        (Rule::RowLimit, query.only_stage().is_none()),
    ];
    let mut used = uses.into_iter().filter(|&(_, is_used)| is_used);
    used.find_map(|(rule, _)| changed_since(recorded, rule))
}
