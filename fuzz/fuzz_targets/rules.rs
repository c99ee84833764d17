//! Fuzzes the loading of Sigma rules, and their matching.
//!
//! An input is a file of rules, and after a form feed the command line of an event to match.
#![no_main]

use std::collections::HashSet;

use libfuzzer_sys::fuzz_target;
use livefire_common::Code;
use livefire_logs::mapping::Mappings;
use livefire_sigma::{RuleFiles, RuleSet};

const SYSMON: &str = "JsonWinEventLog:Microsoft-Windows-Sysmon/Operational";

fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == b'\x0c');
    let file = tempfile::NamedTempFile::with_suffix(".yml").expect("a temporary file");
    std::fs::write(&file, parts.next().unwrap_or_default()).expect("the input is written");
    let rules = match RuleFiles::read(file.path()) {
        Ok(files) => RuleSet::load(&files),
        Err(failure) => return assert_eq!(failure.code, Code::RulesUnreadable),
    };
    let event = serde_json::json!({
        "EventID": 1,
        "Channel": "Microsoft-Windows-Sysmon/Operational",
        "Image": r"C:\Windows\cmd.exe",
        "CommandLine": String::from_utf8_lossy(parts.next().unwrap_or_default()),
    });
    let hits = rules.hits(&Mappings::of(SYSMON), &event.to_string(), Some("web-1"));

    let infos = rules.rules();
    // `rules` and `detections` are joined by the id.
    let ids: HashSet<_> = infos.iter().map(|it| &it.rule_id).collect();
    assert_eq!(ids.len(), infos.len(), "{infos:?}");
    let matched: HashSet<_> = hits.iter().map(|hit| hit.rule).collect();
    assert_eq!(matched.len(), hits.len());
    assert!(matched.iter().all(|rule| infos[*rule].is_loaded()));
});
