//! The versions of the rules whose changes alter what a recorded query or flag would give today.
//!
//! Every record states the versions that it was made under, so that `verify` can tell a changed
//! rule from a forged result. To change what a rule returns, add a release to [`Rule::releases`].

use std::collections::BTreeMap;

use livefire_common::json;
use serde::Serialize;

/// The versions that a record states, by the rule's name.
pub type RuleVersions = BTreeMap<String, u32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// How fields are read from an event: `field()`, `fields()`, and the relations that list them.
    Field,
    /// How text is found in an event: `has_text()`, `has_ip()` and `snippet()`.
    HasText,
    /// How the row cap is applied to a parenthesised query with its own `ORDER BY` or `LIMIT`.
    RowLimit,
    /// Whether a flag's values count as seen in its cited rows and in the events.
    Grounding,
    /// How a query is run so that it can be repeated. Another DuckDB needs another version.
    Execution,
    /// Whether grounding tells a statement's own values from the events', and reads named events.
    Lineage,
    /// The other aids: the views, the columns of `sources`, `registered_domain()` and how Sigma
    /// rules match. `verify` can still run version 1.
    Aids,
}

impl Rule {
    const ALL: [Self; 7] = [
        Self::Field,
        Self::HasText,
        Self::RowLimit,
        Self::Grounding,
        Self::Execution,
        Self::Lineage,
        Self::Aids,
    ];

    /// The release that introduced each version of the rule, from version 1.
    fn releases(self) -> &'static [&'static str] {
        match self {
            Self::Field
            | Self::HasText
            | Self::RowLimit
            | Self::Grounding
            | Self::Execution
            | Self::Lineage
            | Self::Aids => &["0.1.0", "0.2.0"],
        }
    }

    fn version(self) -> u32 {
        self.releases().len() as u32
    }
}

/// The versions of this release, which every new record states.
pub fn current() -> RuleVersions {
    BTreeMap::from(Rule::ALL.map(|rule| (json::name(&rule), rule.version())))
}

/// The version of `rule` that a record states. Release 0.1.0 stated none, which means version 1.
pub fn stated(recorded: &RuleVersions, rule: Rule) -> u32 {
    recorded.get(&json::name(&rule)).copied().unwrap_or(1)
}

/// If the record was made under another version of `rule`, says so and names the release that
/// can check it. Version 0 never existed, so it excuses nothing.
pub fn changed_since(recorded: &RuleVersions, rule: Rule) -> Option<String> {
    let version = stated(recorded, rule);
    if version == rule.version() {
        return None;
    }
    let checker = match rule.releases().get(version.checked_sub(1)? as usize) {
        Some(release) => format!("release {release}"),
        None => "the later release that wrote it".to_owned(),
    };
    Some(format!(
        "it was recorded under version {version} of the `{}` rule, and this release has version {}; \
         check it with {checker}",
        json::name(&rule),
        rule.version()
    ))
}
