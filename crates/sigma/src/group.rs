//! The rules of one logsource. One search of each field finds the few that an event may match.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use livefire_logs::mapping::{COMMON_VIEWS, CommonView, Routed, VIEW_PRODUCT};
use livefire_logs::search::IndicatorSet;

use crate::condition::{FieldId, Fields, KEYWORDS, Node};

/// The quickest kind of automaton takes long to build for more literals.
const MAX_DFA_LITERALS: usize = 1_000;

/// The keys that a rule states, in lower case. It runs on events that have them all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Logsource {
    pub(crate) product: Option<String>,
    pub(crate) category: Option<String>,
    pub(crate) service: Option<String>,
}

impl Logsource {
    pub(crate) fn of(stated: &rsigma_parser::LogSource) -> Self {
        let lowered = |key: &Option<String>| key.as_deref().map(str::to_ascii_lowercase);
        Self {
            product: lowered(&stated.product),
            category: lowered(&stated.category),
            service: lowered(&stated.service),
        }
    }

    pub(crate) fn takes(&self, routed: &Routed<'_>) -> bool {
        let is = |stated: &Option<String>, own: Option<&str>| {
            stated.is_none() || stated.as_deref() == own
        };
        is(&self.product, routed.product.as_deref())
            && is(&self.service, routed.service.as_deref())
            && (self.category.is_none()
                || routed.categories().any(|it| is(&self.category, Some(it))))
    }

    /// The view that it names, if it names one.
    pub(crate) fn view(&self) -> Result<Option<&'static CommonView>, String> {
        if self.product.as_deref() != Some(VIEW_PRODUCT) {
            return Ok(None);
        }
        let named = |view: &&CommonView| self.category.as_deref() == Some(view.name);
        let view = COMMON_VIEWS.iter().find(named);
        view.map(Some)
            .ok_or("its category is no view that rules run on".into())
    }

    /// Only a view's fields are known before its events are read.
    pub(crate) fn check_field(&self, name: &str) -> Result<(), String> {
        match self.view()? {
            Some(view) if !view.fields().any(|it| it == name) => {
                let fields = Vec::from_iter(view.fields()).join(", ");
                Err(format!("`{name}` is not among its view's fields: {fields}"))
            }
            _ => Ok(()),
        }
    }

    /// The key that the fewest events have.
    pub(crate) fn narrowest(&self) -> Option<&String> {
        [&self.category, &self.service, &self.product]
            .into_iter()
            .flatten()
            .next()
    }

    /// Whether `other` states all that this does.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let mut keys = self.keys().into_iter().zip(other.keys());
        keys.all(|((_, own), (_, other))| own.is_none() || own == other)
    }

    fn keys(&self) -> [(&'static str, Option<&str>); 3] {
        [
            ("product", self.product.as_deref()),
            ("category", self.category.as_deref()),
            ("service", self.service.as_deref()),
        ]
    }

    /// An example is `product windows, category dns_query`.
    pub(crate) fn describe(&self) -> String {
        let stated = self
            .keys()
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} {}", value?)));
        Vec::from_iter(stated).join(", ")
    }
}

pub(crate) struct Group {
    pub(crate) logsource: Logsource,
    /// Each rule's number, with its detection.
    pub(crate) rules: Vec<(usize, Node)>,
    prefilter: OnceLock<Prefilter>,
    had_events: AtomicBool,
}

/// Its numbers are places in [`Group::rules`].
#[derive(Default)]
struct Prefilter {
    /// For each field, a search for its literals, and the rules that need each of them.
    searches: Vec<(FieldId, AhoCorasick, Vec<Vec<usize>>)>,
    /// The same for keywords, which are sought in the event as it is written. That saves decoding
    /// and folding all its values.
    keywords: Option<(IndicatorSet, Vec<Vec<usize>>)>,
    always: Vec<usize>,
}

impl Prefilter {
    fn new(rules: &[(usize, Node)]) -> Self {
        let mut prefilter = Self::default();
        let mut needs = BTreeMap::<FieldId, BTreeMap<&str, Vec<usize>>>::new();
        for (at, (_, node)) in rules.iter().enumerate() {
            let Some(literals) = node.literals() else {
                prefilter.always.push(at);
                continue;
            };
            for (field, literal) in literals {
                needs
                    .entry(field)
                    .or_default()
                    .entry(literal)
                    .or_default()
                    .push(at);
            }
        }
        prefilter.keywords = needs.remove(&KEYWORDS).map(|needs| {
            let (literals, rules): (Vec<_>, _) = needs.into_iter().unzip();
            (IndicatorSet::of_terms(&literals), rules)
        });
        for (field, needs) in needs {
            // The crate's own prefilter seeks rare bytes, and logs are full of those.
            let kind = (needs.len() <= MAX_DFA_LITERALS).then_some(AhoCorasickKind::DFA);
            let search = (AhoCorasick::builder().kind(kind).prefilter(false)).build(needs.keys());
            let rules = needs.into_values();
            match search {
                Ok(search) => prefilter.searches.push((field, search, rules.collect())),
                Err(_) => prefilter.always.extend(rules.flatten()),
            }
        }
        prefilter
    }

    fn candidates(&self, raw: &str, fields: &mut Fields<'_, '_>, rule_count: usize) -> Vec<usize> {
        let mut is_taken = vec![false; rule_count];
        let mut candidates = Vec::new();
        let mut take = |rules: &[usize]| {
            let new = rules
                .iter()
                .filter(|&&at| !std::mem::replace(&mut is_taken[at], true));
            candidates.extend(new);
        };
        take(&self.always);
        if let Some((keywords, rules)) = &self.keywords {
            (keywords.found_in(raw, |_| true).into_iter()).for_each(|at| take(&rules[at]));
        }
        for (field, search, rules) in &self.searches {
            for text in fields.values(*field) {
                let found = search.find_overlapping_iter(&text.folded);
                found.for_each(|it| take(&rules[it.pattern()]));
            }
        }
        candidates
    }
}

impl Group {
    pub(crate) fn new(logsource: Logsource, rules: Vec<(usize, Node)>) -> Self {
        Self {
            logsource,
            rules,
            prefilter: OnceLock::new(),
            had_events: AtomicBool::new(false),
        }
    }

    /// The numbers of the rules that the event matches.
    pub(crate) fn matches(&self, raw: &str, fields: &mut Fields<'_, '_>) -> Vec<usize> {
        // Threads would contend for the flag if each event wrote it.
        if !self.had_events() {
            self.had_events.store(true, Ordering::Relaxed);
        }
        let prefilter = self.prefilter.get_or_init(|| Prefilter::new(&self.rules));
        let candidates = prefilter.candidates(raw, fields, self.rules.len());
        let rules = candidates.into_iter().map(|at| &self.rules[at]);
        rules
            .filter(|(_, node)| node.holds(fields))
            .map(|(number, _)| *number)
            .collect()
    }

    pub(crate) fn had_events(&self) -> bool {
        self.had_events.load(Ordering::Relaxed)
    }
}
