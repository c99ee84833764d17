//! Says where groups differ in more than the label that they are compared by.

use std::collections::{BTreeMap, BTreeSet};

use livefire_common::{counted, quoted};

use super::trials::{Limits, Trial};

/// Takes each group's hunts.
pub(super) fn warnings(groups: &[Vec<&Trial>], by: &[String]) -> Vec<String> {
    let mut warnings = Vec::new();
    let all = || groups.iter().flatten();
    let mut warn_of = |which: &str, is_one: fn(&Trial) -> bool| {
        let counts = groups.iter().filter_map(|trials| {
            let count = trials.iter().filter(|it| is_one(it)).count();
            let name = quoted(&trials[0].group_name(by));
            (count > 0).then(|| format!("{} of {name}", counted(count, "hunt")))
        });
        let counts = Vec::from_iter(counts).join(", ");
        warnings.extend((!counts.is_empty()).then(|| format!("{which}: {counts}.")));
    };
    warn_of("Not sealed, and scored on all flags so far", |it| {
        it.ledger_state != "sealed"
    });
    warn_of(
        "Most flags were rejected or corrected, so the curve has hindsight",
        |it| it.drops_most_flags,
    );
    let datasets = groups
        .iter()
        .map(|trials| BTreeSet::from_iter(trials.iter().map(|it| &it.dataset_sha256)));
    if !are_equal(datasets) {
        warnings.push(
            "The groups did not all hunt the same datasets, so their means and ranks are not \
             comparable. Each difference uses only the datasets that both groups hunted."
                .to_owned(),
        );
    }
    let limits = Vec::from_iter(groups.iter().map(|trials| Limits::in_all(trials)));
    for option in BTreeSet::from_iter(limits.iter().flat_map(BTreeMap::keys)) {
        if !are_equal(limits.iter().filter_map(|it| it.get(option))) {
            warnings.push(format!(
                "The groups did not all run under the same {option}."
            ));
        }
    }
    let labels = BTreeSet::from_iter(all().flat_map(|it| it.labels.keys()));
    for label in labels.into_iter().filter(|it| !by.contains(it)) {
        if is_unbalanced(groups, label) {
            warnings.push(format!(
                "The groups have different mixes of the label {}, which may explain a difference. \
                 Add it to --by, or complete the runs.",
                quoted(label)
            ));
        }
    }
    warnings
}

/// A label whose every value is one hunt's, such as a run's id, is no factor of the experiment.
/// Repeats on one dataset are averaged, so it is the mix on each dataset that counts.
fn is_unbalanced(groups: &[Vec<&Trial>], label: &str) -> bool {
    let values = Vec::from_iter(groups.iter().flatten().map(|it| it.labels.get(label)));
    if BTreeSet::from_iter(&values).len() == values.len() {
        return false;
    }
    let mut counts = BTreeMap::<_, BTreeMap<_, BTreeMap<_, usize>>>::new();
    for (group, trials) in groups.iter().enumerate() {
        for trial in trials {
            let in_dataset = counts.entry(&trial.dataset_sha256).or_default();
            let in_group = in_dataset.entry(group).or_default();
            *in_group.entry(trial.labels.get(label)).or_default() += 1;
        }
    }
    counts.values().any(|in_dataset| {
        !are_equal(in_dataset.values().map(|in_group| {
            let hunts = in_group.values().sum::<usize>() as f64;
            Vec::from_iter(
                in_group
                    .iter()
                    .map(|(value, it)| (value, *it as f64 / hunts)),
            )
        }))
    })
}

fn are_equal<T: PartialEq>(mut items: impl Iterator<Item = T>) -> bool {
    let first = items.next();
    items.all(|item| Some(&item) == first.as_ref())
}
