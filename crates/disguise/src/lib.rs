//! Writes a copy of a dataset with other names, IP addresses and dates, and maps its answer key
//! along. `docs/disguise.md` says what changes, and what cannot be hidden.
//!
//! A `survey` reads the original for its `names`. Then `rewrite` replaces those, the `addresses`
//! and the `times` in each text that the `editor` is shown, and the `key` follows.

mod addresses;
mod editor;
mod key;
mod names;
mod rewrite;
mod seed;
mod summary;
mod survey;
#[cfg(test)]
mod tests;
mod times;
mod words;

use std::path::Path;
use std::sync::atomic::AtomicBool;

use livefire_common::Failure;
use livefire_dataset::{AnswerKey, BoundDataset, check_is_vacant, write_edited_copy};
use serde_json::json;

use addresses::Addresses;
use editor::Disguiser;
use key::KeyMapper;
pub use names::FurtherNames;
use names::Names;
use rewrite::Rewriter;
use seed::Seed;
pub use summary::Summary;
use survey::Survey;
use times::Shift;

/// Raised whenever the same seed and dataset give another copy than before.
const RULES_VERSION: u32 = 1;

/// Writes the copy at `into`, which must be absent or empty, and gives its key, which names no
/// digest yet. Setting `interrupted` stops it. After any error, nothing has been written.
pub fn disguise(
    dataset: &BoundDataset,
    into: &Path,
    seed: u64,
    further: &FurtherNames,
    key: Option<AnswerKey>,
    interrupted: &AtomicBool,
) -> Result<(Summary, Option<AnswerKey>), Failure> {
    check_is_vacant(into)?;
    let (seed, has_key) = (Seed(seed), key.is_some());
    let key = KeyMapper::new(key.unwrap_or_default());
    let survey = Survey::of(dataset, &key, interrupted)?;
    let unmapped_events = survey.unmapped_events;
    let disguiser = Disguiser::new(rewriter(survey, further, seed), key, seed);
    // The original's provenance names its files and their digests, so none of it is carried over.
    let provenance = || json!({"format": "livefire-disguise", "format_version": 1, "rules_version": RULES_VERSION});
    write_edited_copy(dataset, into, &disguiser, provenance, interrupted)?;

    let mut summary = Summary::of(&disguiser, unmapped_events);
    if !dataset.provenance().caveats().is_empty() {
        let warning = "The original has caveats, which `info` shows. The copy does not state them, as they name files.";
        summary.warnings.push(warning.to_owned());
    }
    let key = (disguiser.key).finish(
        &disguiser.rewriter,
        dataset.dataset_sha256(),
        &mut summary.warnings,
    );
    Ok((summary, has_key.then_some(key)))
}

fn rewriter(survey: Survey, further: &FurtherNames, seed: Seed) -> Rewriter {
    Rewriter {
        names: Names::choose(survey.found, &survey.vocabulary, further, seed),
        addresses: Addresses::new(seed),
        shift: Shift::new(seed),
        calendar: survey.calendar,
    }
}
