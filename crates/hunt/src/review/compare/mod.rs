//! Compares the hunts of a ledger directory, in groups by their labels. `docs/experiments.md` gives
//! the method.

mod fairness;
mod measures;
mod page;
mod statistics;
mod trials;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure, counted, invalid_argument};
use serde::{Serialize, Serializer};

use measures::{F1, FALSE_FLAGS, MEASURES, WEIGHTED_F1};
pub use page::ComparisonFile;
pub use statistics::Estimate;
use statistics::Unit;
use trials::{Keys, Skipped, Trial};

/// Each group is set against every other.
const MAX_GROUPS: usize = 50;

#[derive(Serialize)]
pub struct Comparison {
    by: Vec<String>,
    warnings: Vec<String>,
    /// The best comes first.
    groups: Vec<Group>,
    differences: Vec<Difference>,
    hunts: Vec<Trial>,
    skipped: Vec<Skipped>,
    /// What is wrong with the first ledger that cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

#[derive(Serialize)]
struct Group {
    /// The values of its labels, in the order of `by`.
    name: String,
    labels: BTreeMap<String, String>,
    /// Groups with equal means share a rank.
    rank: usize,
    hunts: usize,
    datasets: usize,
    #[serde(flatten)]
    means: ByMeasure<Estimate>,
    recall_by_queries: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    queries: u64,
    #[serde(flatten)]
    recall: Estimate,
}

/// The figures of `first` less those of `second`.
#[derive(Serialize)]
struct Difference {
    first: String,
    second: String,
    #[serde(flatten)]
    means: ByMeasure<Contrast>,
}

#[derive(Serialize)]
struct Contrast {
    #[serde(flatten)]
    estimate: Estimate,
    differs: Option<bool>,
}

/// A figure for each of [`MEASURES`], where the hunts have any values of it.
struct ByMeasure<T>(Vec<Option<T>>);

impl<T: Serialize> Serialize for ByMeasure<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(MEASURES.iter().map(|it| it.name).zip(&self.0))
    }
}

/// Scores every hunt that has the labels `by`, and a key among `answers`. Like `score`, it trusts
/// the recorded grounding.
pub fn compare(
    ledger_dir: &Path,
    by: &[String],
    answers: &[PathBuf],
) -> Result<Comparison, Failure> {
    let keys = Keys::read(answers)?;
    let (hunts, skipped) = trials::score_all(ledger_dir, &keys, by)?;
    if hunts.is_empty() {
        return Err(nothing_to_compare(ledger_dir, &skipped));
    }
    let has_other_dataset = |it: &Trial| it.dataset_sha256 != hunts[0].dataset_sha256;
    if keys.is_unbound() && hunts.iter().any(has_other_dataset) {
        return Err(trials::unbound(&answers[0]));
    }
    let mut warnings = Vec::from_iter(keys.warnings());
    if let Some(first) = skipped.first() {
        let (count, id) = (counted(skipped.len(), "hunt"), &first.hunt_id);
        warnings.push(format!("Skipped {count}, such as {id}: {}.", first.reason));
    }
    let members = grouped(&hunts, by)?;
    warnings.extend(fairness::warnings(&members, by));
    let (groups, differences) = summarise(&members, by);
    Ok(Comparison {
        by: by.to_vec(),
        warnings,
        groups,
        differences,
        error: skipped.iter().find_map(|it| it.fault.clone()),
        hunts,
        skipped,
    })
}

impl Comparison {
    pub fn has_broken_ledger(&self) -> bool {
        self.error.is_some()
    }
}

fn nothing_to_compare(ledger_dir: &Path, skipped: &[Skipped]) -> Failure {
    let place = ledger_dir.display();
    let message = match skipped.first() {
        Some(Skipped {
            hunt_id, reason, ..
        }) => format!("no hunt in {place} can be compared. The first is {hunt_id}: {reason}"),
        None => format!("there is no hunt in {place}"),
    };
    let hint = "Check --ledger-dir, --by and --answers. `livefire-data hunts` lists each hunt's \
                labels and dataset_sha256.";
    Failure::new(Code::HuntNotFound, message, hint)
}

fn grouped<'a>(hunts: &'a [Trial], by: &[String]) -> Result<Vec<Vec<&'a Trial>>, Failure> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for hunt in hunts {
        let values = Vec::from_iter(by.iter().map(|label| &hunt.labels[label]));
        groups.entry(values).or_default().push(hunt);
    }
    if groups.len() > MAX_GROUPS {
        let problem = format!("makes {} groups, of at most {MAX_GROUPS}", groups.len());
        let hint = "Name a label that many hunts share, such as the model.";
        return Err(invalid_argument("--by", &problem, hint));
    }
    Ok(groups.into_values().collect())
}

fn summarise(members: &[Vec<&Trial>], by: &[String]) -> (Vec<Group>, Vec<Difference>) {
    let samples = MEASURES.each_ref().map(|measure| {
        let samples = Vec::from_iter(members.iter().map(|it| measure.sample(it)));
        (measure, Unit::of(&samples), samples)
    });
    let groups = members.iter().enumerate().map(|(place, trials)| {
        let labels = by
            .iter()
            .map(|it| (it.clone(), trials[0].labels[it].clone()));
        let means = samples.iter();
        let means = means.map(|(it, unit, all)| Estimate::of(&all[place], *unit, 0.0..=it.most));
        let group = Group {
            name: trials[0].group_name(by),
            labels: labels.collect(),
            rank: 0,
            hunts: trials.len(),
            datasets: BTreeSet::from_iter(trials.iter().map(|it| &it.dataset_sha256)).len(),
            means: ByMeasure(means.collect()),
            recall_by_queries: curve(trials, samples[F1].1),
        };
        (place, group)
    });
    let mut groups = Vec::from_iter(groups);
    let standings = Vec::from_iter(groups.iter().map(|(_, it)| it.standing()));
    for (place, group) in &mut groups {
        let better = standings.iter().filter(|it| **it > standings[*place]);
        group.rank = better.count() + 1;
    }
    groups.sort_by_key(|(_, group)| group.rank);

    let mut differences = Vec::new();
    for (at, (first, better)) in groups.iter().enumerate() {
        for (second, worse) in &groups[at + 1..] {
            let means = samples.iter().map(|(measure, unit, all)| {
                let estimate =
                    Estimate::of_difference(&all[*first], &all[*second], *unit, measure.most)?;
                let differs = estimate.excludes_zero();
                Some(Contrast { estimate, differs })
            });
            differences.push(Difference {
                first: better.name.clone(),
                second: worse.name.clone(),
                means: ByMeasure(means.collect()),
            });
        }
    }
    let groups = groups.into_iter().map(|(_, group)| group);
    (groups.collect(), differences)
}

impl Group {
    /// The greater is the better.
    fn standing(&self) -> [Option<f64>; 3] {
        let mean = |measure: usize| self.means.0[measure].map(|it| it.mean);
        [mean(WEIGHTED_F1), mean(F1), mean(FALSE_FLAGS).map(|it| -it)]
    }
}

/// The mean recall at each number of queries at which some hunt's rose. A hunt that has ended
/// keeps its last.
fn curve(trials: &[&Trial], unit: Unit) -> Vec<Point> {
    let steps = trials.iter().flat_map(|it| &it.curve);
    let points = BTreeSet::from_iter(steps.map(|step| step.queries)).into_iter();
    let points = points.filter_map(|queries| {
        let sample = measures::sample(trials, |trial| {
            let reached = trial.curve.iter().rfind(|step| step.queries <= queries);
            reached.map(|step| step.recall)
        });
        let recall = Estimate::of(&sample, unit, 0.0..=1.0)?;
        Some(Point { queries, recall })
    });
    points.collect()
}
