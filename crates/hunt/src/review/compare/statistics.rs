//! Means and differences with 95% intervals, by Student's t.
//!
//! Hunts of one dataset share its luck, so they are averaged first, and datasets are the sample.
//! Only where all the hunts have one dataset are they the sample themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::review::score::rounded;

const UPPER_QUANTILE: f64 = 0.975;

/// One group's values of one measure, by the digest of each hunt's dataset.
pub(super) type Sample<'a> = BTreeMap<&'a str, Vec<f64>>;

/// What an estimate's `n` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Unit {
    Dataset,
    Hunt,
}

impl Unit {
    pub(super) fn of(samples: &[Sample<'_>]) -> Self {
        match BTreeSet::from_iter(samples.iter().flat_map(Sample::keys)).len() {
            1 => Self::Hunt,
            _ => Self::Dataset,
        }
    }

    fn values(self, sample: &Sample<'_>) -> Vec<f64> {
        match self {
            Self::Dataset => sample.values().map(|hunts| hunts.mean()).collect(),
            Self::Hunt => sample.values().flatten().copied().collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub(super) mean: f64,
    /// One value alone gives no interval.
    pub(super) interval: Option<(f64, f64)>,
    pub(super) n: usize,
    pub(super) unit: Unit,
}

impl Estimate {
    /// The interval is cut to the `range` that the measure can have.
    pub(super) fn of(sample: &Sample<'_>, unit: Unit, range: RangeInclusive<f64>) -> Option<Self> {
        Self::of_values(&unit.values(sample), unit, range)
    }

    /// `first` less `second`, paired by dataset. Hunts have no pairs, so they get Welch's interval.
    pub(super) fn of_difference(
        first: &Sample<'_>,
        second: &Sample<'_>,
        unit: Unit,
        most: f64,
    ) -> Option<Self> {
        if unit == Unit::Dataset {
            let pairs = first
                .iter()
                .filter_map(|(dataset, hunts)| Some(hunts.mean() - second.get(dataset)?.mean()));
            return Self::of_values(&Vec::from_iter(pairs), unit, -most..=most);
        }
        let sides = [first, second].map(|sample| unit.values(sample));
        let [first, second] = sides.each_ref().map(|it| it.mean());
        let variances = sides.each_ref().map(|it| it.variance() / it.len() as f64);
        let variance: f64 = variances.iter().sum();
        let shares = variances.iter().zip(&sides);
        let shares = shares.map(|(it, side)| (it / variance).powi(2) / (side.len() as f64 - 1.0));
        let spread = (variance, 1.0 / shares.sum::<f64>());
        let n = sides.iter().map(Vec::len).sum();
        Self::new(first - second, spread, n, unit, -most..=most)
    }

    fn of_values(values: &[f64], unit: Unit, range: RangeInclusive<f64>) -> Option<Self> {
        let count = values.len() as f64;
        let spread = (values.variance() / count, count - 1.0);
        Self::new(values.mean(), spread, values.len(), unit, range)
    }

    /// Takes the variance of the mean and its degrees of freedom. Too few values make either NaN.
    fn new(
        mean: f64,
        (variance, freedom): (f64, f64),
        n: usize,
        unit: Unit,
        range: RangeInclusive<f64>,
    ) -> Option<Self> {
        let margin = match StudentsT::new(0.0, 1.0, freedom) {
            _ if variance.is_nan() => None,
            Ok(t) => Some(t.inverse_cdf(UPPER_QUANTILE) * variance.max(0.0).sqrt()),
            // Welch's formula has no value where neither side varies.
            Err(_) => Some(0.0),
        };
        let end = |figure: f64| rounded(figure.clamp(*range.start(), *range.end()));
        (!mean.is_nan()).then(|| Self {
            mean: rounded(mean),
            interval: margin.map(|it| (end(mean - it), end(mean + it))),
            n,
            unit,
        })
    }

    /// Whether the interval leaves out zero. That is unknown where there is none.
    pub(super) fn excludes_zero(&self) -> Option<bool> {
        self.interval.map(|(low, high)| low > 0.0 || high < 0.0)
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = f.precision().unwrap_or(2);
        write!(f, "{:.places$}", self.mean)?;
        match self.interval {
            Some((low, high)) => write!(f, " [{low:.places$}, {high:.places$}]"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: RangeInclusive<f64> = f64::MIN..=f64::MAX;
    const DATASETS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
    // Student's own data, of 1908. The expected intervals are those of R's `t.test`.
    const FIRST_DRUG: [f64; 10] = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
    const SECOND_DRUG: [f64; 10] = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];

    fn one_hunt_each(values: &[f64]) -> Sample<'static> {
        Sample::from_iter(DATASETS.into_iter().zip(values.iter().map(|it| vec![*it])))
    }

    fn one_dataset(values: &[f64]) -> Sample<'static> {
        Sample::from([("0", values.to_vec())])
    }

    fn difference(samples: [Sample<'_>; 2]) -> Option<Estimate> {
        Estimate::of_difference(&samples[0], &samples[1], Unit::of(&samples), f64::MAX)
    }

    #[test]
    fn datasets_are_paired_and_repeats_of_one_are_not() {
        let drugs = [&FIRST_DRUG[..], &SECOND_DRUG];
        let paired = difference(drugs.map(one_hunt_each)).unwrap();
        assert_eq!((paired.mean, paired.n), (-1.58, 10));
        assert_eq!(paired.interval, Some((-2.4599, -0.7001)));
        let welch = difference(drugs.map(one_dataset)).unwrap();
        assert_eq!(welch.interval, Some((-3.3655, 0.2055)));
        assert_eq!(welch.excludes_zero(), Some(false));
    }

    #[test]
    fn repeating_the_same_hunts_does_not_narrow_an_interval() {
        let once = one_hunt_each(&FIRST_DRUG);
        let often = Sample::from_iter(once.iter().map(|(name, it)| (*name, it.repeat(50))));
        let [once, often] = [once, often].map(|it| Estimate::of(&it, Unit::Dataset, ANY).unwrap());
        assert_eq!(once.interval, Some((-0.5298, 2.0298)));
        assert_eq!(once, often);
    }

    #[test]
    fn too_few_values_give_no_interval_or_no_estimate() {
        for sample in [one_hunt_each, one_dataset] {
            assert_eq!(difference([sample(&[]), sample(&[1.0, 2.0])]), None);
            let single = difference([sample(&[3.0]), sample(&[1.0, 1.0])]).unwrap();
            assert_eq!((single.mean, single.interval), (2.0, None));
            let constant = difference([sample(&[0.3; 3]), sample(&[0.3; 3])]).unwrap();
            assert_eq!(constant.interval, Some((0.0, 0.0)));
        }
    }
}
