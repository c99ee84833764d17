//! Compares the rules and lookups that a hunt's queries had with those that `verify` was given.

use std::collections::{BTreeMap, BTreeSet};

use livefire_common::{Code, Failure, excerpt, quoted};
use livefire_data_host::{QueryEngine, reads_hits};
use livefire_ledger::{Query, SuppliedDigests};

use super::audit::DIGEST_LENGTH;

/// Why the query cannot be rerun, if it read rules or a lookup that the engine does not have.
pub(super) fn lacking(engine: &QueryEngine, query: &Query) -> Option<String> {
    let (ours, theirs) = (
        engine.options().supplied.digests(),
        &query.settings.supplied,
    );
    (ours != *theirs).then_some(())?;
    let select = engine.parse_under(&query.statement, theirs).ok()?;
    if reads_hits(&select) && ours.rules_sha256 != theirs.rules_sha256 {
        let digest = excerpt(theirs.rules_sha256.as_ref()?, DIGEST_LENGTH);
        return Some(format!(
            "it read the hits of the rules {digest}; give those with --rules"
        ));
    }
    let mut read = theirs.lookups.iter().filter(|(name, _)| select.reads(name));
    let (name, lookup) = read.find(|(name, it)| ours.lookups.get(*name) != Some(it))?;
    let (name, digest) = (quoted(name), excerpt(&lookup.sha256, DIGEST_LENGTH));
    Some(format!(
        "it read the lookup {name}, {digest}; give that with --lookup"
    ))
}

/// The digests that a hunt's queries state. Its writers may have had different ones.
#[derive(Default)]
pub(crate) struct Stated {
    pub(crate) rules: BTreeSet<String>,
    pub(crate) lookups: BTreeMap<String, BTreeSet<String>>,
}

impl Stated {
    pub(crate) fn add(&mut self, supplied: &SuppliedDigests) {
        self.rules.extend(supplied.rules_sha256.clone());
        for (name, lookup) in &supplied.lookups {
            (self.lookups.entry(name.clone()).or_default()).insert(lookup.sha256.clone());
        }
    }

    /// Names the rules and each lookup that changed during the hunt.
    pub(crate) fn changed(&self) -> impl Iterator<Item = String> {
        let rules = (self.rules.len() > 1).then(|| "the rules".to_owned());
        let lookups = self.lookups.iter().filter(|(_, digests)| digests.len() > 1);
        (rules.into_iter()).chain(lookups.map(|(name, _)| format!("the lookup {}", quoted(name))))
    }

    /// Refuses rules or a lookup that the hunt had only in another state.
    pub(crate) fn check(&self, ours: &SuppliedDigests) -> Result<(), Failure> {
        let hint = "Give the files as they were during the hunt. Without them, the queries that \
                    read them are unverifiable, and the others are checked.";
        if let Some(change) = (ours.rules_sha256.as_ref()).and_then(|it| change(&self.rules, it)) {
            let message = format!("the hunt's rules {change}");
            return Err(Failure::new(Code::RulesMismatch, message, hint));
        }
        for (name, stated) in &self.lookups {
            if let Some(change) = (ours.lookups.get(name)).and_then(|it| change(stated, &it.sha256))
            {
                let message = format!("the hunt's lookup {} {change}", quoted(name));
                return Err(Failure::new(Code::LookupMismatch, message, hint));
            }
        }
        Ok(())
    }
}

fn change(stated: &BTreeSet<String>, ours: &String) -> Option<String> {
    let first = excerpt(
        stated.first().filter(|_| !stated.contains(ours))?,
        DIGEST_LENGTH,
    );
    Some(format!("had the digest {first}, and now it is {ours}"))
}
