//! Scores the Sigma rules alone, and says what the hunter found beyond them.

use std::collections::HashSet;

use livefire_common::Failure;
use livefire_common::json::merged;
use livefire_ledger::Opened;
use serde_json::{Value, json};

use super::Scorer;
use super::figures::{Figures, ratio};
use crate::gaps::hits::addresses_by_rule;
use crate::review::verify::{AidsMode, Engines};

/// Adds to a hunt's score. Each rule that has hits counts as one flag that lists them all.
pub(super) fn add(
    score: &mut Value,
    scorer: &Scorer<'_>,
    opened: &Opened,
    mut engines: Engines<'_>,
) -> Result<(), Failure> {
    let by_rule = addresses_by_rule(engines.get(opened, AidsMode::Current)?)?;
    let matcher = &scorer.matcher;
    let flags = Vec::from_iter(by_rule.iter().map(|it| matcher.addresses(it, it)));
    let hits = HashSet::<_>::from_iter(by_rule.iter().flatten());

    // Even a noisy rule's one hit is a lead, so only an attack with none is beyond the rules.
    let (mut beyond, mut found_beyond) = (0, 0);
    for (place, events) in matcher.events.iter().enumerate() {
        let events_hit = (!events.is_empty()).then(|| events.intersection(&hits).count());
        score["attacks"][place]["events_hit_by_rules"] = json!(events_hit);
        if events_hit == Some(0) {
            beyond += 1;
            found_beyond += usize::from(scorer.finders(place).next().is_some());
        }
    }
    let rules = json!({
        "rules_sha256": engines.supplied().rules_sha256,
        "rules_with_hits": by_rule.len(),
        "events_hit": hits.len(),
    });
    let figures = Figures::of(matcher, &Vec::from_iter(&flags));
    score["rules"] = merged([rules, json!(figures)]);
    score["attacks_beyond_rules"] = json!(beyond);
    score["recall_beyond_rules"] = json!(ratio(found_beyond, beyond));
    Ok(())
}
