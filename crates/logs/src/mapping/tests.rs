use proptest::prelude::*;

use super::columns::column_of;
use super::*;

fn value(sourcetype: &str, raw: &str, column: &str) -> Option<String> {
    Mappings::of(sourcetype).value(raw, Selection::parse(column).unwrap())
}

#[test]
fn every_mapping_names_real_columns_and_compiles() {
    for product in PRODUCTS.iter() {
        assert!(!product.mapping.sourcetypes.is_empty(), "{product:?}");
        for mapping in &product.views {
            assert!(!mapping.columns.is_empty(), "{mapping:?}");
            mapping.when.check();
            mapping.unless.check();
            for (name, value) in &mapping.columns {
                let is_known = match mapping.name.as_str() {
                    ENTITIES => name != "host" && ENTITY_ROLES.iter().any(|role| role.key == name),
                    view => column_of(view, name).is_some(),
                };
                assert!(is_known, "{} has no column {name}", mapping.name);
                value.check();
            }
        }
    }
    logsource::all_values().for_each(value::Value::check);
}

/// One start of a process, in each encoding of a Windows event.
const STARTS: [(&str, &str); 8] = [
    (
        "XmlWinEventLog:Security",
        r"<Event><System><EventID>4688</EventID><Execution ProcessID='4'/><Channel>Security</Channel></System><EventData><Data Name='SubjectUserName'>ann</Data><Data Name='NewProcessId'>0x1f4</Data><Data Name='NewProcessName'>C:\W\net.exe</Data><Data Name='CommandLine'>net use &amp; x</Data><Data Name='TargetUserName'>-</Data></EventData></Event>",
    ),
    (
        "JsonWinEventLog:Security",
        r#"{"EventID":4688,"Channel":"security","SubjectUserName":"ann","NewProcessId":"0x1f4","NewProcessName":"C:\\W\\net.exe","CommandLine":"net use & x"}"#,
    ),
    (
        "JsonWinEventLog:Security",
        r##"{"Event":{"System":{"EventID":{"#attributes":{"Qualifiers":0},"#text":4688},"Channel":"Security"},"EventData":{"SubjectUserName":"ann","NewProcessId":500,"NewProcessName":"C:\\W\\net.exe","CommandLine":"net use & x"}}}"##,
    ),
    (
        "JsonWinEventLog:Security",
        r#"{"winlog":{"event_id":"4688","channel":"Security","event_data":{"SubjectUserName":"ann"}},"process":{"pid":500,"executable":"C:\\W\\net.exe","command_line":"net use & x"}}"#,
    ),
    (
        "JsonWinEventLog:Security",
        r##"{"EventId":"4688","Channel":"Security","Payload":"{\"EventData\":{\"Data\":[{\"@Name\":\"SubjectUserName\",\"#text\":\"ann\"},{\"@Name\":\"NewProcessId\",\"#text\":\"0x1F4\"},{\"@Name\":\"NewProcessName\",\"#text\":\"C:\\\\W\\\\net.exe\"},{\"@Name\":\"CommandLine\",\"#text\":\"net use & x\"}]}}"}"##,
    ),
    (
        "JsonWinEventLog:Security",
        r#"{"Id":4688,"LogName":"Security","MachineName":"ws01","Message":"A new process has been created.\r\n\r\nCreator Subject:\r\n\tAccount Name:\t\tann\r\n\r\nProcess Information:\r\n\tNew Process ID:\t\t0x1f4\r\n\tNew Process Name:\tC:\\W\\net.exe\r\n\tProcess Command Line:\tnet use & x"}"#,
    ),
    (
        "WinEventLog",
        "03/18/2024 09:15:02 AM\nLogName=Security\nEventCode=4688\nMessage=A new process has been created.\n\nCreator Subject:\n\tAccount Name:\t\tann\n\nTarget Subject:\n\tAccount Name:\t\t-\n\nProcess Information:\n\tNew Process ID:\t\t0x1f4\n\tNew Process Name:\tC:\\W\\net.exe\n\tProcess Command Line:\tnet use & x",
    ),
    (
        "WinEventLog:Microsoft-Windows-Sysmon/Operational",
        "03/18/2024 09:15:02 AM\nLogName=Microsoft-Windows-Sysmon/Operational\nEventCode=1\nUser=NOT_TRANSLATED\nMessage=Process Create:\nProcessId: 500\nImage: C:\\W\\net.exe\nCommandLine: net use & x\nUser: CORP\\ann",
    ),
];

#[test]
fn every_encoding_of_a_windows_event_gives_the_same_row() {
    let wanted = [
        ("processes.user", "ann"),
        ("processes.process_name", "net.exe"),
        ("processes.process_id", "500"),
        ("processes.command_line", "net use & x"),
    ];
    for (sourcetype, raw) in STARTS {
        for (column, wanted) in wanted {
            let found = value(sourcetype, raw, column);
            assert_eq!(found.as_deref(), Some(wanted), "{column} of {raw}");
        }
        assert_eq!(value(sourcetype, raw, "dns.query"), None);
    }
}

#[test]
fn every_encoding_is_routed_to_process_creation() {
    for (sourcetype, raw) in STARTS {
        let mut images = Vec::new();
        Mappings::of(sourcetype).route(raw, None, &[], |routed| {
            if routed.categories().any(|it| it == "process_creation") {
                images.extend(routed.values("Image").into_iter().map(Cow::into_owned));
            }
        });
        assert_eq!(images, [r"C:\W\net.exe"], "{raw}");
    }
}

#[test]
fn a_name_as_it_is_spelled_wins_over_a_loose_one() {
    let raw = r#"{"ProcessID":4,"EventID":1,"Channel":"Sysmon","ProcessId":"500"}"#;
    let found = value("JsonWinEventLog:x", raw, "processes.process_id");
    assert_eq!(found.as_deref(), Some("500"));
}

#[test]
fn only_addresses_among_answers_are_entities() {
    let raw = r#"{"EventID":22,"Channel":"Sysmon","QueryName":"A.example.","QueryResults":"type:  5 b.example;::ffff:192.0.2.1;2001:db8::1;192.0.2.1;"}"#;
    let read = |column| value("JsonWinEventLog:x", raw, column).unwrap();
    assert_eq!(
        read("dns.answer"),
        "b.example,192.0.2.1,2001:db8::1,192.0.2.1"
    );
    let entities = Mappings::of("JsonWinEventLog:x")
        .entities(raw, None)
        .unwrap();
    let entities = entities
        .iter()
        .map(|(role, it)| format!("{} {it}", role.key));
    let wanted = ["answer 192.0.2.1", "answer 2001:db8::1", "query a.example"];
    assert_eq!(Vec::from_iter(entities), wanted);
}

#[test]
fn text_that_looks_like_a_list_is_whole() {
    let raw = r#"{"eventSource":"s3","eventName":"ListBuckets","userAgent":"[a, b/1]"}"#;
    let found = value("aws:cloudtrail", raw, "cloud_api.user_agent");
    assert_eq!(found.as_deref(), Some("[a, b/1]"));
}

#[test]
fn nxlog_does_not_give_sysmons_own_process_id() {
    let raw = r#"{"ProcessID":4,"EventID":1,"Channel":"Sysmon","Message":"Process Create:\r\nProcessId: 500\r\n"}"#;
    let found = value("JsonWinEventLog:x", raw, "processes.process_id");
    assert_eq!(found.as_deref(), Some("500"));
}

#[test]
fn deep_nesting_takes_no_deep_stack() {
    let nested = r#"{"a":[{"Name":"b","Value":"#.repeat(50_000) + "1" + &"}]}".repeat(50_000);
    let raw = format!(r#"{{"x":{nested},"EventID":1,"Channel":"Sysmon","Image":"a"}}"#);
    let found = value("JsonWinEventLog:x", &raw, "processes.process_name");
    assert_eq!(found.as_deref(), Some("a"));
}

proptest! {
    #![proptest_config(crate::tests::seeded(200))]

    #[test]
    fn restoring_lines_changes_only_blanks(message in "( {1,6}|Ab:|Cd: é|C:|:|x){0,24}") {
        let restored = flattened::with_lines(&message);
        prop_assert!(restored.split_whitespace().eq(message.split_whitespace()));
    }

    #[test]
    fn a_cut_event_gives_its_value_or_a_start_of_it(start in 0..STARTS.len(), end in 0usize..400) {
        let (sourcetype, raw) = STARTS[start];
        let cut = &raw[..raw.floor_char_boundary(end)];
        let found = value(sourcetype, cut, "processes.command_line").unwrap_or_default();
        prop_assert!("net use & x".starts_with(&found));
    }
}
