//! The loaded rules, and what they find in one event.

use std::collections::{BTreeMap, BTreeSet};

use livefire_logs::mapping::Mappings;
use serde::{Deserialize, Serialize};

use crate::condition::{FieldNames, Fields};
use crate::correlation::Correlation;
use crate::files::RuleFiles;
use crate::group::Group;

/// The reason of a rule that is at fault starts with this.
pub(crate) const NOT_LOADED: &str = "not loaded";

/// What is said of a rule wherever it or one of its hits is shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleInfo {
    /// Its id, or else its name, or else its file's. A number after it keeps it unique.
    pub rule_id: String,
    pub title: Option<String>,
    pub level: Option<String>,
    pub author: Option<String>,
    pub techniques: Vec<String>,
    /// Why it can have no hits.
    pub reason: Option<String>,
}

impl RuleInfo {
    pub fn is_loaded(&self) -> bool {
        !(self.reason.as_ref()).is_some_and(|reason| reason.starts_with(NOT_LOADED))
    }
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Hit {
    /// The rule's place in [`RuleSet::rules`].
    pub rule: usize,
    /// The values of [`RuleSet::correlated_fields`] in lower case, if a correlation draws on the rule.
    pub fields: Vec<Option<String>>,
}

pub struct RuleSet {
    infos: Vec<RuleInfo>,
    names: FieldNames,
    groups: Vec<Group>,
    /// The places of the groups, by their logsource's narrowest key.
    groups_by_key: foldhash::HashMap<String, Vec<usize>>,
    correlations: Vec<Correlation>,
    correlated_fields: Vec<String>,
    correlated_rules: BTreeSet<usize>,
    /// Each rule whose own hits are not shown, with a correlation that draws on it.
    silent: BTreeMap<usize, usize>,
    /// The views that rules name as their logsource.
    views: Vec<&'static str>,
}

impl RuleSet {
    pub fn load(files: &RuleFiles) -> Self {
        crate::load::load(files)
    }

    pub(crate) fn new(
        infos: Vec<RuleInfo>,
        names: FieldNames,
        groups: Vec<Group>,
        correlations: Vec<Correlation>,
        silent: BTreeMap<usize, usize>,
    ) -> Self {
        let views = groups.iter().filter_map(|it| it.logsource.view().ok()?);
        let fields =
            BTreeSet::from_iter(correlations.iter().flat_map(Correlation::fields).cloned());
        let mut groups_by_key = foldhash::HashMap::<_, Vec<_>>::default();
        for (at, group) in groups.iter().enumerate() {
            let key = group.logsource.narrowest().cloned().unwrap_or_default();
            groups_by_key.entry(key).or_default().push(at);
        }
        Self {
            groups_by_key,
            views: views.map(|view| view.name).collect(),
            correlated_fields: fields.into_iter().collect(),
            correlated_rules: correlations
                .iter()
                .flat_map(|it| it.inputs.clone())
                .collect(),
            infos,
            names,
            groups,
            correlations,
            silent,
        }
    }

    /// Each comes after those that it draws on.
    pub fn correlations(&self) -> &[Correlation] {
        &self.correlations
    }

    pub fn correlated_fields(&self) -> &[String] {
        &self.correlated_fields
    }

    /// The rules that an event matches, each once. `mappings` are those of its sourcetype.
    pub fn hits(&self, mappings: &Mappings, raw: &str, host: Option<&str>) -> Vec<Hit> {
        let (mut hits, mut done) = (Vec::new(), Vec::new());
        if !mappings.has_routes(!self.views.is_empty()) {
            return hits;
        }
        mappings.route(raw, host, &self.views, |routed| {
            let mut fields = Fields::new(routed, &self.names);
            let keys = [routed.service.as_deref(), routed.product.as_deref()];
            let keys = routed.categories().chain(keys.into_iter().flatten());
            for &at in keys.filter_map(|key| self.groups_by_key.get(key)).flatten() {
                let group = &self.groups[at];
                if !group.logsource.takes(routed) || done.contains(&at) {
                    continue;
                }
                done.push(at);
                for rule in group.matches(raw, &mut fields) {
                    let value = |name: &String| Some(routed.values(name).first()?.to_lowercase());
                    let names = self
                        .correlated_fields
                        .iter()
                        .filter(|_| self.correlated_rules.contains(&rule));
                    let fields = names.map(value).collect();
                    hits.push(Hit { rule, fields });
                }
            }
        });
        hits
    }

    /// The rules, by their numbers. Once every event has been matched, each `reason` is final,
    /// and a rule that has one shows no hits.
    pub fn rules(&self) -> Vec<RuleInfo> {
        let mut infos = self.infos.clone();
        for group in self.groups.iter().filter(|group| !group.had_events()) {
            let reason = format!("no events of {}", group.logsource.describe());
            for (rule, _) in &group.rules {
                infos[*rule].reason = Some(reason.clone());
            }
        }
        for Correlation { rule, inputs, .. } in &self.correlations {
            if inputs.iter().all(|input| infos[*input].reason.is_some()) {
                infos[*rule].reason = infos[inputs[0]].reason.clone();
            }
        }
        for (&input, &correlation) in &self.silent {
            let reason = format!(
                "it only feeds the correlation {}",
                infos[correlation].rule_id
            );
            infos[input].reason.get_or_insert(reason);
        }
        infos
    }

    /// What [`Self::hits`] must give, from a test of every rule.
    #[cfg(test)]
    pub(crate) fn matches_without_prefilter(
        &self,
        mappings: &Mappings,
        raw: &str,
    ) -> BTreeSet<usize> {
        let mut matched = BTreeSet::new();
        mappings.route(raw, None, &self.views, |routed| {
            let groups = self.groups.iter().filter(|it| it.logsource.takes(routed));
            let rules = groups.flat_map(|group| &group.rules);
            let rules = rules.filter(|(_, node)| node.holds(&mut Fields::new(routed, &self.names)));
            matched.extend(rules.map(|(rule, _)| *rule));
        });
        matched
    }
}
