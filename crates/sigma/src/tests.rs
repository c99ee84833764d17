use std::collections::BTreeSet;

use livefire_logs::mapping::Mappings;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::files::RuleFile;
use crate::{RuleFiles, RuleSet};

const SYSMON: &str = "JsonWinEventLog:Microsoft-Windows-Sysmon/Operational";

fn load(texts: &[String]) -> RuleSet {
    let file = |(at, text): (usize, &String)| RuleFile {
        name: format!("{at:03}.yml"),
        text: text.clone(),
    };
    RuleSet::load(&RuleFiles::of(texts.iter().enumerate().map(file).collect()))
}

fn rule(detection: &str) -> String {
    format!(
        "title: t\nlogsource: {{product: windows, category: process_creation}}\ndetection: {detection}"
    )
}

fn on_view(view: &str, selection: &str) -> String {
    format!(
        "title: t\nname: v\nlogsource: {{product: livefire, category: {view}}}\ndetection: {{s: {selection}, condition: s}}"
    )
}

fn start(mut fields: Value) -> String {
    fields["EventID"] = json!(1);
    fields["Channel"] = json!("Microsoft-Windows-Sysmon/Operational");
    fields.to_string()
}

fn matches(selection: &str, fields: Value) -> bool {
    let rules = load(&[rule(&format!("{{s: {selection}, condition: s}}"))]);
    let hits = rules.hits(&Mappings::of(SYSMON), &start(fields), None);
    assert_eq!(rules.rules()[0].reason, None, "{selection}");
    !hits.is_empty()
}

#[test]
fn each_modifier_takes_one_value_and_refuses_another() {
    for (selection, taken, refused) in [
        ("{A: 'É*.exe'}", "éa\nb.EXE", "é.exe "),
        ("{A: 'a?c'}", "aéc", "ac"),
        (r"{A: 'a\*'}", "a*", "ab"),
        (
            r"{A|endswith: '\cmd.exe'}",
            r"C:\CMD.exe",
            r"C:\cmd.exe.bak",
        ),
        ("{A|startswith: [x, ab]}", "abc", "cab"),
        ("{A|contains|all: [a, b]}", "b a", "a a"),
        ("{A|cased: Ab}", "Ab", "ab"),
        (
            "{A|contains|windash: ' -s a-b'}",
            "x \u{2013}S a-b",
            "x /s a/b",
        ),
        ("{A|contains|windash: ' -e*x'}", "a /e \n x", "a /f x"),
        (
            "{A|base64offset|contains: 'http://'}",
            "YWh0dHA6Ly9i",
            "YWh0dHA6L2I=",
        ),
        (
            "{A|base64offset|contains: 'http://'}",
            "YWFodHRwOi8vYg==",
            "aHR0cDo=",
        ),
        (
            "{A|wide|base64offset|contains: iex}",
            "IABpAGUAeAAgAA==",
            "aWV4",
        ),
        ("{A|base64: iex}", "aWV4", "iex"),
        (r"{A|re: '^a\d'}", "a1", "A1"),
        (r"{A|re|i: '^a\d'}", "A1", "ba1"),
        ("{A|cidr: 10.0.0.0/8}", "::ffff:10.1.2.3", "110.1.2.3"),
        ("{A|gte: 10}", "0xa", "9"),
        ("{A: 0x1410}", "0x1410", "1410"),
        ("{A: 4}", "4", "44"),
        ("{A: true}", "True", "false"),
        ("{A: ''}", "", "a"),
        ("{A|neq: [a, b]}", "c", "B"),
        ("{A|fieldref: B}", "BEE", "B"),
        ("[two, 'one*b']", "a One b", "tw o"),
        ("{'|all': [one, bee]}", "one", "two"),
    ] {
        assert!(
            matches(selection, json!({"A": taken, "B": "bee"})),
            "{selection}"
        );
        assert!(
            !matches(selection, json!({"A": refused, "B": "bee"})),
            "{selection}"
        );
    }
}

#[test]
fn an_absent_field_is_null_and_an_array_is_each_of_its_values() {
    assert!(matches("{A: null}", json!({})) && matches("{A: null}", json!({"A": null})));
    assert!(!matches("{A: null}", json!({"A": ""})) && !matches("{A: '*'}", json!({})));
    assert!(matches("{A|exists: false}", json!({})) && !matches("{A|neq: a}", json!({})));
    assert!(matches(
        "{A.b|all: [x, y]}",
        json!({"A": [{"b": "x"}, {"b": "y"}]})
    ));
    assert!(matches("{ThreatName: x}", json!({"Threat Name": "x"})));
}

#[test]
fn a_rule_that_cannot_run_says_why() {
    for (text, reason) in [
        (rule("{s: {A|sounds: a}, condition: s}"), "Unknown modifier"),
        (rule("{s: {A|re: '(?=a)'}, condition: s}"), "look-around"),
        (rule("{s: {A|expand: '%a%'}, condition: s}"), "placeholder"),
        (rule("{s: {A: a}, condition: t}"), "does not define"),
        (rule("{s: {A: a}, condition: s and not 1 of f*}"), "fits no selection"),
        (rule("{s: , condition: s}"), "empty"),
        (rule("{s: {A: a}, condition: s | count() > 5}"), "not loaded"),
        (rule("{s: [a"), "nor is the rest of its file: YAML"),
        (rule("{a: &a {A: a}, s: {<<: *a}, condition: s}"), "`<<`"),
        (on_view("dns", "{Image: a}"), "`Image` is not among its view's fields: host, sourcetype, src_ip"),
        (on_view("entities", "{value: a}"), "no view that rules run on"),
        ("title: c\ncorrelation:\n type: temporal\n rules: [x]\n group_by: [a]\n timespan: 1m".into(), "`group-by`"),
        (rule("{s: {A: a}, condition: s}\nstatus: deprecated"), "deprecated"),
        (rule("{s: {A: a}, condition: s}"), "no events of product windows, category process_creation"),
        ("title: c\nname: c\ncorrelation: {type: temporal, rules: [c], group-by: [a], timespan: 1m}".into(), "draws on itself"),
        ("title: c\ncorrelation: {type: temporal, rules: [x], group-by: [a], timespan: 1m}".into(), "no rule `x`"),
    ] {
        let rules = load(std::slice::from_ref(&text)).rules();
        let said = rules[0].reason.clone().unwrap_or_default();
        assert!(rules.len() == 1 && said.contains(reason), "{text}: {said}");
    }
}

#[test]
fn a_filter_narrows_the_rules_that_it_names() {
    let filter = "title: f\nlogsource: {product: windows}\nfilter: {rules: [r], selection: {B: b}, condition: not selection}";
    let plain = rule("{s: {A: a}, condition: s}");
    let rules = load(&[format!("{plain}\nname: r\n---\n"), plain, filter.into()]);
    let hits = |fields| {
        let hits = rules.hits(&Mappings::of(SYSMON), &start(fields), None);
        BTreeSet::from_iter(hits.iter().map(|hit| hit.rule))
    };
    assert_eq!(hits(json!({"A": "a"})), [0, 1].into());
    assert_eq!(hits(json!({"A": "a", "B": "b"})), [1].into());
}

#[test]
fn a_rule_on_a_view_reads_its_host_and_sourcetype_too() {
    let rules = load(&[on_view(
        "processes",
        "{host: h, sourcetype|contains: sysmon, process_name: a}",
    )]);
    let hits = |host| {
        rules
            .hits(&Mappings::of(SYSMON), &start(json!({"Image": "/a"})), host)
            .len()
    };
    assert_eq!([Some("H"), Some("other"), None].map(hits), [1, 0, 0]);
}

#[test]
fn a_correlation_that_could_only_mislead_is_not_loaded_and_each_rule_has_an_id_of_its_own() {
    let correlation = |rest| format!("\n---\ntitle: c\ncorrelation: {{timespan: 1m, {rest}}}");
    let text = on_view("dns", "{query: a}")
        + &correlation("type: temporal, rules: [v], group-by: [source_ip]")
        + &correlation(
            "type: value_count, rules: [v], group-by: [host], condition: {field: name, gte: 2}",
        )
        + &correlation("type: temporal_ordered, rules: [v, v], group-by: [host]");
    let rules = load(&[text]).rules();
    let wanted = [
        ("000.yml", "`source_ip`"),
        ("000.yml#2", "`name`"),
        ("000.yml#3", "twice"),
    ];
    for (rule, (id, cause)) in rules[1..].iter().zip(wanted) {
        assert!(
            rule.rule_id == id && rule.reason.as_ref().unwrap().contains(cause),
            "{rule:?}"
        );
    }
}

#[test]
fn an_id_that_looks_numbered_is_kept_apart_too() {
    let with_id = |id| rule(&format!("{{s: {{A: a}}, condition: s}}\nid: '{id}'"));
    let rules = load(&["a", "a", "a#2"].map(with_id)).rules();
    let ids = Vec::from_iter(rules.iter().map(|it| it.rule_id.as_str()));
    assert_eq!(ids, ["a", "a#2", "a#2#2"]);
}

fn selection() -> impl Strategy<Value = String> {
    let modifiers = [
        "",
        "|contains",
        "|endswith",
        "|contains|all",
        "|contains|windash",
        "|cased",
        "|neq",
    ];
    let values = prop::collection::vec("[aAb/*?-]{0,3}", 1..3);
    ("[AB]?", prop::sample::select(modifiers.to_vec()), values)
        .prop_map(|(field, modifiers, values)| format!("{{'{field}{modifiers}': {values:?}}}"))
}

fn random_rule() -> impl Strategy<Value = String> {
    let conditions = [
        "a and b",
        "a or b and c",
        "a and not b",
        "not a or c",
        "2 of them",
        "all of them",
    ];
    (
        [selection(), selection(), selection()],
        prop::sample::select(conditions.to_vec()),
    )
        .prop_map(|([a, b, c], condition)| {
            rule(&format!(
                "{{a: {a}, b: {b}, c: {c}, condition: {condition}}}"
            ))
        })
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_prefilter_loses_no_hit(
        rules in prop::collection::vec(random_rule(), 10),
        events in prop::collection::vec(["[aAb/ -]{0,4}", "[aAb/ -]{0,4}"], 20),
    ) {
        let (rules, mappings) = (load(&rules), Mappings::of(SYSMON));
        for [a, b] in events {
            let raw = start(json!({"A": a, "B": b}));
            let hits = BTreeSet::from_iter(rules.hits(&mappings, &raw, None).iter().map(|hit| hit.rule));
            prop_assert_eq!(hits, rules.matches_without_prefilter(&mappings, &raw));
        }
        prop_assert!(rules.rules().iter().all(|rule| rule.reason.is_none()));
    }
}
