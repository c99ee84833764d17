//! Parses and compiles a folder's rules. A rule that cannot run is kept, with the reason.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use livefire_common::excerpt;
use regex::Regex;
use rsigma_parser::{
    CorrelationRule, FilterRule, FilterRuleTarget, SigmaCollection, SigmaRule, Status,
    parse_sigma_yaml,
};

use crate::condition::{FieldNames, Node, compile};
use crate::correlation::Correlation;
use crate::files::{RuleFile, RuleFiles};
use crate::group::{Group, Logsource};
use crate::rule_set::{NOT_LOADED, RuleInfo, RuleSet};

const REASON_CHARS: usize = 300;
/// The parser lists these among its errors, though the rule loads.
const WARNING_STARTS: [&str; 3] = ["related[", "'related'", "invalid "];

static MISSPELT_GROUP_BY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)group[_ ]?by *:").expect("the pattern is fixed"));

/// The parser's three kinds of rule have the same header, in three types.
macro_rules! header {
    ($rule:expr, $file:expr) => {
        Header {
            info: RuleInfo {
                rule_id: ($rule.id.as_ref().or($rule.name.as_ref()))
                    .unwrap_or(&$file.name)
                    .clone(),
                title: Some($rule.title.clone()),
                level: $rule.level.map(|level| level.as_str().to_owned()),
                author: $rule.author.clone(),
                techniques: techniques(&$rule.tags),
                reason: match $rule.status {
                    Some(Status::Deprecated) => Some(not_loaded("its status is deprecated".into())),
                    Some(Status::Unsupported) => {
                        Some(not_loaded("its status is unsupported".into()))
                    }
                    _ => None,
                },
            },
            id: $rule.id.clone(),
            name: $rule.name.clone(),
        }
    };
}

struct Header {
    info: RuleInfo,
    id: Option<String>,
    name: Option<String>,
}

/// ATT&CK's ids among the tags: `T1059.001` for `attack.t1059.001`.
fn techniques(tags: &[String]) -> Vec<String> {
    let tags = tags.iter().map(|tag| tag.to_ascii_uppercase());
    let ids = tags.filter_map(|tag| Some(tag.strip_prefix("ATTACK.")?.to_owned()));
    ids.filter(|id| matches!(id.as_bytes(), [b'T', b'0'..=b'9', ..]))
        .collect()
}

struct Loader {
    infos: Vec<RuleInfo>,
    by_id: HashMap<String, usize>,
    /// `None` for a name that several rules have.
    by_name: HashMap<String, Option<usize>>,
    names: FieldNames,
    detections: BTreeMap<usize, (Logsource, Node)>,
    filters: Vec<(usize, FilterRule)>,
    correlations: Vec<(usize, CorrelationRule)>,
}

pub(crate) fn load(files: &RuleFiles) -> RuleSet {
    let mut loader = Loader {
        infos: Vec::new(),
        by_id: HashMap::new(),
        by_name: HashMap::new(),
        names: FieldNames::new(),
        detections: BTreeMap::new(),
        filters: Vec::new(),
        correlations: Vec::new(),
    };
    files.files.iter().for_each(|file| loader.add_file(file));
    for (number, filter) in std::mem::take(&mut loader.filters) {
        let filtered = loader.apply(&filter);
        loader.infos[number].reason = Some(filtered.map_or_else(not_loaded, |count| {
            format!("a filter of {}", livefire_common::counted(count, "rule"))
        }));
    }
    let (correlations, silent) = loader.resolve_correlations();
    // `rules` and `detections` are joined by this.
    let mut uses = HashMap::<String, usize>::new();
    for info in &mut loader.infos {
        // An id with its number may be another rule's own.
        loop {
            let used = uses.entry(info.rule_id.clone()).or_default();
            *used += 1;
            if *used == 1 {
                break;
            }
            info.rule_id += &format!("#{used}");
        }
    }
    let mut groups = BTreeMap::<Logsource, Vec<_>>::new();
    for (number, (logsource, node)) in loader.detections {
        groups.entry(logsource).or_default().push((number, node));
    }
    let groups = groups
        .into_iter()
        .map(|(logsource, rules)| Group::new(logsource, rules));
    RuleSet::new(
        loader.infos,
        loader.names,
        groups.collect(),
        correlations,
        silent,
    )
}

fn not_loaded(cause: String) -> String {
    format!("{NOT_LOADED}: {}", excerpt(&cause, REASON_CHARS))
}

impl Loader {
    fn add_file(&mut self, file: &RuleFile) {
        let parsed = parse_sigma_yaml(&file.text).unwrap_or_else(|error| SigmaCollection {
            errors: vec![error.to_string()],
            ..SigmaCollection::new()
        });
        let is_warning = |error: &String| WARNING_STARTS.iter().any(|it| error.starts_with(it));
        // A file that ends in `---` has a last document that is empty.
        let has_rules = !parsed.is_empty();
        let is_padding = |error: &String| has_rules && error == "Document is not a YAML mapping";
        for error in parsed
            .errors
            .into_iter()
            .filter(|it| !is_warning(it) && !is_padding(it))
        {
            self.infos.push(RuleInfo {
                rule_id: file.name.clone(),
                reason: Some(match error.starts_with("YAML parse error") {
                    true => not_loaded(error).replacen(':', ", nor is the rest of its file:", 1),
                    false => not_loaded(error),
                }),
                ..RuleInfo::default()
            });
        }
        for rule in parsed.rules {
            if let Some(number) = self.add(header!(rule, file)) {
                let compiled = self.add_detection(number, &rule);
                self.infos[number].reason = compiled.err().map(not_loaded);
            }
        }
        for rule in parsed.filters {
            let number = self.add(header!(rule, file));
            self.filters.extend(number.map(|it| (it, rule)));
        }
        for rule in parsed.correlations {
            let mut header = header!(rule, file);
            // The parser passes over a key that it does not know, which would leave one group.
            if rule.group_by.is_empty() && MISSPELT_GROUP_BY.is_match(&file.text) {
                let cause = "its file misspells the key `group-by`";
                header.info.reason = Some(not_loaded(cause.into()));
            }
            let number = self.add(header);
            self.correlations.extend(number.map(|it| (it, rule)));
        }
    }

    /// Lists the rule, and gives its number if it is to run.
    fn add(&mut self, Header { mut info, id, name }: Header) -> Option<usize> {
        let number = self.infos.len();
        if id.as_ref().is_some_and(|id| self.by_id.contains_key(id)) {
            info.reason
                .get_or_insert_with(|| not_loaded("an earlier rule has its id".into()));
        }
        let is_to_run = info.reason.is_none();
        self.infos.push(info);
        is_to_run.then_some(())?;
        self.by_id.extend(id.map(|id| (id, number)));
        if let Some(name) = name {
            let named = self.by_name.entry(name);
            named.and_modify(|it| *it = None).or_insert(Some(number));
        }
        Some(number)
    }

    fn add_detection(&mut self, number: usize, rule: &SigmaRule) -> Result<(), String> {
        let logsource = Logsource::of(&rule.logsource);
        if logsource.describe().is_empty() {
            return Err("its logsource names no product, category or service".into());
        }
        logsource.view()?;
        let node = compile(&rule.detection, &logsource, &mut self.names)?;
        self.detections.insert(number, (logsource, node));
        Ok(())
    }

    fn find(&self, reference: &str) -> Result<usize, String> {
        let by_id = self.by_id.get(reference).map(|number| Some(*number));
        match by_id.or_else(|| self.by_name.get(reference).copied()) {
            Some(Some(number)) if self.infos[number].reason.is_none() => Ok(number),
            Some(None) => Err(format!("several rules are named `{reference}`")),
            _ => Err(format!("no rule `{reference}` is loaded")),
        }
    }

    /// Adds the filter's condition to its rules, and counts them.
    fn apply(&mut self, filter: &FilterRule) -> Result<usize, String> {
        let mut numbers = match &filter.rules {
            FilterRuleTarget::Any => Vec::from_iter(self.detections.keys().copied()),
            FilterRuleTarget::Specific(all) => {
                all.iter().filter_map(|it| self.find(it).ok()).collect()
            }
        };
        let own = filter.logsource.as_ref().map(Logsource::of);
        let is_covered =
            |(logsource, _): &(Logsource, Node)| own.as_ref().is_none_or(|it| it.covers(logsource));
        numbers.retain(|number| self.detections.get(number).is_some_and(is_covered));
        if numbers.is_empty() {
            return Err("it filters no loaded rule of its logsource".into());
        }
        for number in &numbers {
            let condition = compile(
                &filter.detection,
                &self.detections[number].0,
                &mut self.names,
            )?;
            if let Some((logsource, node)) = self.detections.remove(number) {
                self.detections
                    .insert(*number, (logsource, Node::All(vec![node, condition])));
            }
        }
        Ok(numbers.len())
    }

    fn correlation(&self, number: usize, written: &CorrelationRule) -> Result<Correlation, String> {
        let correlation = Correlation::new(number, written, &|reference| self.find(reference))?;
        for (at, input) in correlation.inputs.iter().enumerate() {
            if let Some((logsource, _)) = self.detections.get(input) {
                (correlation.fields_of(at)).try_for_each(|name| logsource.check_field(name))?;
            }
        }
        Ok(correlation)
    }

    /// The correlations, each after those that it draws on, and the rules that only feed them.
    fn resolve_correlations(&mut self) -> (Vec<Correlation>, BTreeMap<usize, usize>) {
        let mut waiting = Vec::new();
        for (number, written) in std::mem::take(&mut self.correlations) {
            match self.correlation(number, &written) {
                Ok(correlation) => waiting.push((correlation, written.generate)),
                Err(cause) => self.infos[number].reason = Some(not_loaded(cause)),
            }
        }
        let (mut ordered, mut silent, mut generated) =
            (Vec::<Correlation>::new(), BTreeMap::new(), Vec::new());
        loop {
            let is_ready = |input: &usize| {
                self.detections.contains_key(input) || ordered.iter().any(|it| it.rule == *input)
            };
            let Some(at) = waiting
                .iter()
                .position(|(it, _)| it.inputs.iter().all(is_ready))
            else {
                break;
            };
            let (correlation, generates) = waiting.remove(at);
            match generates {
                true => generated.extend(correlation.inputs.iter().copied()),
                false => silent.extend(correlation.inputs.iter().map(|it| (*it, correlation.rule))),
            }
            ordered.push(correlation);
        }
        for (correlation, _) in waiting {
            let cause = "it draws on itself, or on a correlation that is not loaded";
            self.infos[correlation.rule].reason = Some(not_loaded(cause.into()));
        }
        // A correlation is an alert by itself, so its hits are shown though another draws on it.
        silent.retain(|input, _| self.detections.contains_key(input) && !generated.contains(input));
        (ordered, silent)
    }
}
