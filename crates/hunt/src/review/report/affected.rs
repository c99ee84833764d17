//! The hosts and the accounts that the findings are about.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use livefire_logs::mapping::{Mappings, UNKNOWN_HOST};

use super::data::ReportData;
use super::finding::Finding;
use super::indicators::{Kind, Normalised, Side};
use crate::dataset_facts::time_of;

/// Windows runs its own services as these, so they say nothing of whom an attack touched.
const BUILT_IN_ACCOUNTS: [&str; 5] = [
    "system",
    "local service",
    "network service",
    "anonymous logon",
    "-",
];

pub(super) struct Asset<'d> {
    /// As it was first spelled.
    pub(super) name: String,
    /// By rank, so the first is the most severe.
    pub(super) findings: BTreeMap<usize, &'d Finding<'d>>,
    /// The times of its first event and of its last.
    pub(super) period: Option<(Timestamp, Timestamp)>,
}

/// Each list has those of the highest-ranked finding first.
pub(super) struct Affected<'d> {
    pub(super) hosts: Vec<Asset<'d>>,
    pub(super) accounts: Vec<Asset<'d>>,
}

impl<'d> Affected<'d> {
    pub(super) fn of(data: &'d ReportData<'d>) -> Self {
        let (mut hosts, mut accounts) = (Assets::default(), Assets::default());
        let mut mappings = HashMap::new();
        for finding in &data.findings {
            for (_, event) in data.events_of(finding) {
                hosts.add(&event.host, finding, time_of(event));
                let sourcetype = event.sourcetype.as_str();
                let mappings = mappings
                    .entry(sourcetype)
                    .or_insert_with(|| Mappings::of(sourcetype));
                let entities = mappings.entities(&event.raw, None).unwrap_or_default();
                for (_, user) in entities.iter().filter(|(role, _)| role.kind == "user") {
                    accounts.add(user, finding, time_of(event));
                }
            }
        }
        for finding in &data.findings {
            for (submission, indicator) in finding.indicators() {
                let grounding = &submission.flag.grounding.indicators;
                let Normalised { kind, value, side } = Normalised::of(indicator);
                match (kind, side) {
                    _ if grounding.reason_against(&indicator.value).is_some() => {}
                    (Kind::Host, Side::Victim | Side::Unstated)
                    | (Kind::Ipv4 | Kind::Ipv6 | Kind::Domain, Side::Victim) => {
                        hosts.add(&hosts.full_name(&value), finding, None);
                    }
                    (Kind::Account, Side::Victim | Side::Unstated)
                    | (Kind::Email, Side::Victim) => {
                        // The views spell an account without its domain, as in `EXAMPLE\ann`.
                        let name = value.rsplit('\\').next().unwrap_or_default();
                        accounts.add(name, finding, None);
                    }
                    _ => {}
                }
            }
        }
        hosts.0.remove(UNKNOWN_HOST);
        (accounts.0)
            .retain(|name, _| !name.ends_with('$') && !BUILT_IN_ACCOUNTS.contains(&&**name));
        Self {
            hosts: hosts.ranked(),
            accounts: accounts.ranked(),
        }
    }
}

/// By their names in lower case.
#[derive(Default)]
struct Assets<'d>(BTreeMap<String, Asset<'d>>);

impl<'d> Assets<'d> {
    fn add(&mut self, name: &str, finding: &'d Finding<'d>, time: Option<Timestamp>) {
        if name.trim().is_empty() {
            return;
        }
        let asset = self.0.entry(name.to_lowercase()).or_insert_with(|| Asset {
            name: name.to_owned(),
            findings: BTreeMap::new(),
            period: None,
        });
        asset.findings.insert(finding.rank, finding);
        if let Some(time) = time {
            let (first, last) = asset.period.unwrap_or((time, time));
            asset.period = Some((first.min(time), last.max(time)));
        }
    }

    /// The one known host that `name` is short for, or else `name` itself.
    fn full_name(&self, name: &str) -> String {
        let start = name.to_lowercase() + ".";
        let later = self.0.range(start.clone()..).map(|(known, _)| known);
        let mut longer = later.take_while(|known| known.starts_with(&start));
        match (longer.next(), longer.next()) {
            (Some(only), None) if !self.0.contains_key(&name.to_lowercase()) => only.clone(),
            _ => name.to_owned(),
        }
    }

    fn ranked(self) -> Vec<Asset<'d>> {
        let mut assets = Vec::from_iter(self.0.into_values());
        assets.sort_by_key(|it| it.findings.keys().next().copied());
        assets
    }
}
