//! The rules' hits beside a hunt's flags. A rule's `author` has to be shown wherever a hit is.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;

use jiff::Timestamp;
use livefire_common::Failure;
use livefire_data_host::{DETECTIONS, QueryEngine, RULES};
use livefire_ledger::Severity;
use livefire_sql::quote_literal;
use serde::Deserialize;
use serde_json::Value;

/// The start of every statement here, which [`scan`] reads as a [`Rule`].
const SELECT_RULE: &str = "SELECT level, title, author, rule_id";
const CELL_BYTES: usize = 2048;
const ADDRESSES_KEPT: usize = 3;
/// This many of a flag's longest addresses stay below the size limit of a statement.
const ADDRESSES_PER_STATEMENT: usize = 100;

/// All its texts are untrusted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rule {
    pub(crate) level: Option<Severity>,
    pub(crate) title: String,
    pub(crate) author: Option<String>,
    pub(crate) id: String,
}

/// One rule's hits that no flag covers.
pub(crate) struct Uncovered {
    pub(crate) rule: Rule,
    pub(crate) hits: u64,
    pub(crate) hosts: BTreeSet<String>,
    /// The first few by time. An event that has none comes last.
    earliest: BTreeSet<(Timestamp, String)>,
}

impl Uncovered {
    pub(crate) fn first_time(&self) -> Option<Timestamp> {
        Some(self.earliest.first()?.0).filter(|&time| time != Timestamp::MAX)
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = &str> {
        self.earliest.iter().map(|(_, address)| address.as_str())
    }
}

/// The high and critical hits whose events no standing flag names, given what those flags name.
/// Critical rules come first, and then those with the fewest hits, as a noisy rule is seldom right.
pub(crate) fn uncovered<'a>(
    engine: &QueryEngine,
    named_addresses: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<Uncovered>, Failure> {
    let named: HashSet<&str> = named_addresses.into_iter().map(String::as_str).collect();
    let mut by_rule = BTreeMap::new();
    let statement = format!(
        "{SELECT_RULE}, event_address, event_time, host FROM {DETECTIONS} \
         WHERE level IN ('high', 'critical')"
    );
    scan(engine, &statement, |rule, rest| {
        let text = |at: usize| rest.get(at).and_then(Value::as_str);
        let address = text(0).unwrap_or_default();
        if named.contains(address) {
            return;
        }
        let group = by_rule.entry(rule).or_insert_with_key(|rule| Uncovered {
            rule: rule.clone(),
            hits: 0,
            hosts: BTreeSet::new(),
            earliest: BTreeSet::new(),
        });
        group.hits += 1;
        (group.hosts).extend(text(2).filter(|host| !host.is_empty()).map(String::from));
        let time = text(1).and_then(|time| time.parse().ok());
        (group.earliest).insert((time.unwrap_or(Timestamp::MAX), address.to_owned()));
        if group.earliest.len() > ADDRESSES_KEPT {
            group.earliest.pop_last();
        }
    })?;
    let mut groups = Vec::from_iter(by_rule.into_values());
    groups.sort_by_key(|it| (it.rule.level != Some(Severity::Critical), it.hits));
    Ok(groups)
}

/// The rules of any level that hit each of these events.
pub(crate) fn rules_by_address(
    engine: &QueryEngine,
    addresses: BTreeSet<&str>,
) -> Result<HashMap<String, Vec<Rule>>, Failure> {
    let mut found = HashMap::<_, Vec<_>>::new();
    // A statement cannot hold a NUL, and no address does.
    let addresses = addresses.into_iter().filter(|it| !it.contains('\0'));
    for listed in Vec::from_iter(addresses.map(quote_literal)).chunks(ADDRESSES_PER_STATEMENT) {
        let statement = format!(
            "{SELECT_RULE}, event_address FROM {DETECTIONS} WHERE event_address IN ({})",
            listed.join(", ")
        );
        scan(engine, &statement, |rule, rest| {
            if let [Value::String(address)] = rest {
                found.entry(address.clone()).or_default().push(rule);
            }
        })?;
    }
    Ok(found)
}

/// The events that each rule hits, for the rules that hit any.
pub(crate) fn addresses_by_rule(engine: &QueryEngine) -> Result<Vec<Vec<String>>, Failure> {
    let mut by_rule = BTreeMap::<_, BTreeSet<_>>::new();
    let statement = format!("{SELECT_RULE}, event_address FROM {DETECTIONS}");
    scan(engine, &statement, |rule, rest| {
        if let [Value::String(address)] = rest {
            by_rule.entry(rule).or_default().insert(address.clone());
        }
    })?;
    Ok(by_rule.into_values().map(Vec::from_iter).collect())
}

pub(crate) fn rules_with_hits(engine: &QueryEngine) -> Result<Vec<Rule>, Failure> {
    let mut rules = Vec::new();
    let statement = format!("{SELECT_RULE} FROM {RULES} WHERE hits > 0");
    scan(engine, &statement, |rule, _| rules.push(rule))?;
    Ok(rules)
}

fn scan(
    engine: &QueryEngine,
    statement: &str,
    mut visit: impl FnMut(Rule, &[Value]),
) -> Result<(), Failure> {
    engine.scan(statement, CELL_BYTES, |row| {
        if let [level, title, author, id, rest @ ..] = &row[..] {
            let text = |cell: &Value| cell.as_str().map(String::from);
            let rule = Rule {
                level: Severity::deserialize(level).ok(),
                title: text(title).unwrap_or_default(),
                author: text(author),
                id: text(id).unwrap_or_default(),
            };
            visit(rule, rest);
        }
        ControlFlow::Continue(())
    })
}
