//! The figures that groups are compared on.

use super::statistics::Sample;
use super::trials::Trial;

pub(super) struct Measure {
    /// Its name in JSON.
    pub(super) name: &'static str,
    pub(super) heading: &'static str,
    /// The greatest value that it can have. The least is 0.
    pub(super) most: f64,
    read: Read,
}

/// The places of the measures that rank the groups.
pub(super) const WEIGHTED_F1: usize = 0;
pub(super) const F1: usize = 1;
pub(super) const FALSE_FLAGS: usize = 7;
pub(super) static MEASURES: [Measure; 9] = [
    ratio("weighted_f1", "Weighted F1", |it| it.figures.weighted_f1),
    ratio("f1", "F1", |it| it.figures.f1),
    ratio("recall", "Recall", |it| it.figures.recall),
    ratio("precision", "Precision", |it| it.figures.precision),
    ratio("event_f1", "Event F1", |it| it.figures.event_f1),
    ratio("event_recall", "Event recall", |it| it.figures.event_recall),
    ratio("event_precision", "Event precision", |it| {
        it.figures.event_precision
    }),
    count("false_flags", "False flags", |it| {
        Some(it.figures.false_flags? as f64)
    }),
    count("queries_tried", "Queries", |it| {
        Some(it.queries_tried as f64)
    }),
];

type Read = fn(&Trial) -> Option<f64>;

const fn ratio(name: &'static str, heading: &'static str, read: Read) -> Measure {
    Measure {
        most: 1.0,
        ..count(name, heading, read)
    }
}

const fn count(name: &'static str, heading: &'static str, read: Read) -> Measure {
    Measure {
        name,
        heading,
        most: f64::INFINITY,
        read,
    }
}

impl Measure {
    pub(super) fn is_ratio(&self) -> bool {
        self.most.is_finite()
    }

    pub(super) fn sample<'a>(&self, trials: &[&'a Trial]) -> Sample<'a> {
        sample(trials, self.read)
    }
}

pub(super) fn sample<'a>(trials: &[&'a Trial], read: impl Fn(&Trial) -> Option<f64>) -> Sample<'a> {
    let mut sample = Sample::new();
    for trial in trials {
        if let Some(value) = read(trial) {
            sample.entry(&trial.dataset_sha256).or_default().push(value);
        }
    }
    sample
}
