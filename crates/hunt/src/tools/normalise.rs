//! Turns a request into what the ledger keeps: trimmed, without repeats, and within the limits.

use std::collections::HashSet;
use std::hash::Hash;

use livefire_common::{Code, Failure, invalid_argument, json};
use livefire_ledger::{Claim, Decision, Finalization, Indicator};

use crate::tools::{FinalizeArgs, FlagSubmission, IndicatorArgs};

// In characters.
pub(crate) const MAX_KEY: usize = 200;
const MAX_LABEL: usize = 64;
const MAX_TITLE: usize = 300;
pub(crate) const MAX_NOTE: usize = 2_000;
pub(crate) const MAX_PROSE: usize = 8_000;
const MAX_ADDRESS: usize = 500;

// In items.
const MAX_INDICATORS: usize = 100;
const MAX_CITED_QUERIES: usize = 100;
const MAX_ADDRESSES: usize = 1_000;
const MAX_TECHNIQUES: usize = 50;

const MAX_CLAIM_BYTES: usize = 128 << 10;

pub(crate) fn claim(given: FlagSubmission) -> Result<Claim, Failure> {
    let indicators = given.indicators.into_iter().enumerate();
    let indicators = indicators.map(|(index, given)| indicator(index, given));
    let mut techniques = given.attack_techniques.unwrap_or_default();
    for technique in &mut techniques {
        technique.make_ascii_uppercase();
    }
    let addresses = given.event_addresses.unwrap_or_default();
    let claim = Claim {
        client_submission_id: text("client_submission_id", &given.client_submission_id, MAX_KEY)?,
        agent_label: text("agent_label", &given.agent_label, MAX_KEY)?,
        hunt_scope: text("hunt_scope", &given.hunt_scope, MAX_NOTE)?,
        title: text("title", &given.title, MAX_TITLE)?,
        classification: text("classification", &given.classification, MAX_LABEL)?,
        severity: given.severity,
        confidence: given.confidence,
        outcome: given.outcome,
        attack_techniques: texts("attack_techniques", &techniques, MAX_LABEL, MAX_TECHNIQUES)?,
        summary: text("summary", &given.summary, MAX_PROSE)?,
        evidence_summary: text("evidence_summary", &given.evidence_summary, MAX_PROSE)?,
        alternative_explanation: text(
            "alternative_explanation",
            &given.alternative_explanation,
            MAX_PROSE,
        )?,
        indicators: distinct("indicators", indicators, MAX_INDICATORS)?,
        event_addresses: texts("event_addresses", &addresses, MAX_ADDRESS, MAX_ADDRESSES)?,
        query_ids: texts("query_ids", &given.query_ids, MAX_LABEL, MAX_CITED_QUERIES)?,
        replaces: optional("replaces", given.replaces.as_deref(), MAX_LABEL)?,
    };
    claim.check()?;
    match json::len(&claim) {
        ..=MAX_CLAIM_BYTES => Ok(claim),
        bytes => Err(Failure::new(
            Code::FlagTooLarge,
            format!("the flag is {bytes} bytes of JSON, and the limit is {MAX_CLAIM_BYTES}"),
            "Keep the telling indicators and addresses; the cited queries hold the rest.",
        )),
    }
}

pub(crate) fn finalization(given: FinalizeArgs) -> Result<Finalization, Failure> {
    let mut decisions = Vec::with_capacity(given.decisions.len());
    for (index, decision) in given.decisions.into_iter().enumerate() {
        let field = |name| format!("decisions[{index}].{name}");
        decisions.push(Decision {
            flag_id: text(&field("flag_id"), &decision.flag_id, MAX_LABEL)?,
            disposition: decision.disposition,
            canonical_flag_id: optional(
                &field("canonical_flag_id"),
                decision.canonical_flag_id.as_deref(),
                MAX_LABEL,
            )?,
            reason: text(&field("reason"), &decision.reason, MAX_NOTE)?,
        });
    }
    Ok(Finalization {
        client_request_id: text("client_request_id", &given.client_request_id, MAX_KEY)?,
        decisions,
        summary: optional("summary", given.summary.as_deref(), MAX_PROSE)?,
    })
}

pub(crate) fn purpose(given: Option<&str>) -> Result<Option<String>, Failure> {
    optional("purpose", given, MAX_NOTE)
}

fn indicator(index: usize, given: IndicatorArgs) -> Result<Indicator, Failure> {
    let field = |name| format!("indicators[{index}].{name}");
    Ok(Indicator {
        kind: text(&field("kind"), &given.kind, MAX_LABEL)?,
        value: text(&field("value"), &given.value, MAX_PROSE)?,
        role: optional(&field("role"), given.role.as_deref(), MAX_LABEL)?,
    })
}

pub(crate) fn text(field: &str, given: &str, max_characters: usize) -> Result<String, Failure> {
    let trimmed = given.trim();
    let characters = trimmed.chars().count();
    if characters > max_characters {
        let problem = format!("has {characters} characters, and the limit is {max_characters}");
        return Err(invalid_argument(field, &problem, "Shorten it."));
    }
    Ok(trimmed.to_owned())
}

/// Models send an empty string for "none".
fn optional(field: &str, given: Option<&str>, limit: usize) -> Result<Option<String>, Failure> {
    let given = text(field, given.unwrap_or_default(), limit)?;
    Ok((!given.is_empty()).then_some(given))
}

fn texts(
    field: &str,
    given: &[String],
    max_characters: usize,
    max_items: usize,
) -> Result<Vec<String>, Failure> {
    let items = given.iter().enumerate();
    let items = items.map(|(index, item)| text(&format!("{field}[{index}]"), item, max_characters));
    distinct(field, items, max_items)
}

fn distinct<T: Clone + Eq + Hash>(
    field: &str,
    items: impl Iterator<Item = Result<T, Failure>>,
    max_items: usize,
) -> Result<Vec<T>, Failure> {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for item in items {
        let item = item?;
        if seen.insert(item.clone()) {
            kept.push(item);
        }
        if kept.len() > max_items {
            let problem = format!("has more than {max_items} different items");
            let hint = "Keep those that the claim rests on, or split the flag.";
            return Err(invalid_argument(field, &problem, hint));
        }
    }
    Ok(kept)
}
