//! The versions of the rules whose changes alter what a recorded query or flag would give today.

use std::collections::BTreeMap;

/// The version of each rule in this release, by name. Every new record states these.
pub fn current() -> BTreeMap<String, u32> {
    let versions = [
        ("field", 2),
        ("has_text", 2),
        ("row_limit", 2),
        ("grounding", 2),
    ];
    BTreeMap::from(versions.map(|(rule, version)| (rule.to_owned(), version)))
}
