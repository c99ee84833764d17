//! Precision and recall, by attack and by event.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::matching::{Matched, Matcher};

/// How well some flags did. A ratio is `None` where there is nothing to divide by.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Figures {
    pub(crate) recall: Option<f64>,
    pub(crate) precision: Option<f64>,
    pub(crate) f1: Option<f64>,
    pub(crate) weighted_f1: Option<f64>,
    pub(crate) event_recall: Option<f64>,
    pub(crate) event_precision: Option<f64>,
    pub(crate) event_f1: Option<f64>,
    pub(crate) attacks_found: usize,
    /// Only a clean dataset has this, as any other key may leave out a true attack.
    pub(crate) false_flags: Option<usize>,
}

impl Figures {
    /// Precision counts attacks rather than flags, so that repeating a good flag hides no bad one.
    pub(super) fn of(matcher: &Matcher<'_>, flags: &[&Matched<'_>]) -> Self {
        let attacks = matcher.attacks.len();
        // A ratio would be 0 or missing here, so a mean of it would count only the mistakes.
        if attacks == 0 {
            return Self {
                false_flags: Some(flags.len()),
                ..Self::default()
            };
        }
        let found = BTreeSet::from_iter(flags.iter().flat_map(|it| &it.attacks)).len();
        let unmatched = flags.iter().filter(|it| it.attacks.is_empty()).count();

        // Where the key has no events for what a flag finds, it cannot judge the flag's.
        let has_events = |place: &usize| !matcher.events[*place].is_empty();
        let judged = flags.iter().filter(|it| it.attacks.iter().all(has_events));
        let listed = HashSet::<_>::from_iter(judged.clone().flat_map(|it| it.listed)).len();
        let hits = judged.flat_map(|it| it.grounded);
        let hits = HashSet::<_>::from_iter(hits.filter(|it| matcher.all_events.contains(it))).len();
        let events = matcher.all_events.len();
        let listed = if events == 0 { 0 } else { listed };

        Self {
            recall: ratio(found, attacks),
            precision: ratio(found, found + unmatched),
            f1: ratio(2 * found, found + unmatched + attacks),
            weighted_f1: Some(weighted_f1(flags, attacks)),
            event_recall: ratio(hits, events),
            event_precision: ratio(hits, listed),
            event_f1: ratio(2 * hits, listed + events),
            attacks_found: found,
            false_flags: None,
        }
    }
}

/// An attack earns the purity of its purest flag, and every flag's wrong share costs precision. So
/// guesses gain nothing by being bundled, or by standing beside a right value.
fn weighted_f1(flags: &[&Matched<'_>], attacks: usize) -> f64 {
    let mut credits = vec![0.0_f64; attacks];
    for flag in flags {
        (flag.attacks.iter()).for_each(|&it| credits[it] = credits[it].max(flag.purity));
    }
    let right: f64 = credits.iter().sum();
    let wrong: f64 = flags.iter().map(|it| 1.0 - it.purity).sum();
    rounded(2.0 * right / (right + wrong + attacks as f64))
}

pub(super) fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| rounded(part as f64 / whole as f64))
}

/// Four places are more than any experiment resolves.
pub(crate) fn rounded(figure: f64) -> f64 {
    // The addition turns a negative zero into a plain one.
    (figure * 10_000.0).round() / 10_000.0 + 0.0
}
