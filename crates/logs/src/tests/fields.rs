use crate::{FieldName, Format, fields, zeek_columns};

const ABSENT: &str = "(absent)";

#[track_caller]
fn check(raw: &str, sourcetype: &str, format: Format, expected: &[(&str, &str)]) {
    assert_eq!(Format::of(raw), format);
    let read = |name: &str| FieldName::new(name).read(raw, Some(sourcetype));
    for &(name, value) in expected {
        assert_eq!(read(name).as_deref().unwrap_or(ABSENT), value, "{name}");
    }
    for (name, value) in fields(raw, Some(sourcetype)) {
        assert_eq!(read(&name), Some(value), "{name}");
    }
}

fn names(raw: &str) -> Vec<String> {
    fields(raw, None)
        .into_iter()
        .map(|(name, _)| name)
        .collect()
}

#[test]
fn json() {
    let raw = r#" {"text":"\"id\":0\\","user":{"id":7,"tags":["a","b"],"none":null},"id":1.50,
        "id.orig_h":"192.0.2.1","P":[{"N":"x"},{"N":"\u00e9\ud83d\ude00"}],"\u006b":true,"empty":"",
        "data":"{\"to\":[{\"path\":\"C:\\\\a\"}]}"}"#;
    check(
        raw,
        "",
        Format::Json,
        &[
            ("text", r#""id":0\"#),
            ("id", "1.50"),
            ("user.id", "7"),
            ("$.user.id", "7"),
            ("user.tags", r#"["a","b"]"#),
            ("user.tags[1]", "b"),
            ("user.tags.1", "b"),
            ("user.tags[2]", ABSENT),
            ("user.none", ABSENT),
            ("id.orig_h", "192.0.2.1"),
            (r#"$."id.orig_h""#, "192.0.2.1"),
            ("P[1].N", "é😀"),
            ("k", "true"),
            ("empty", ""),
            ("data.to[0].path", r"C:\a"),
            ("tags", ABSENT),
            ("ID", ABSENT),
            ("use", ABSENT),
        ],
    );
    let listed = [
        "text",
        "user.id",
        "user.tags",
        "id",
        "id.orig_h",
        "P[0].N",
        "P[1].N",
        "k",
        "empty",
        "data",
        "data.to[0].path",
    ];
    assert_eq!(names(raw), listed);
}

#[test]
fn a_key_is_not_confused_with_its_lookalikes() {
    for raw in [
        r#"{"a":"id","b":"x,\"id\":0","idle":0,"id":1}"#,
        r#"{"a":{"b":0,"id":0},"c":["x","id"],"id":1}"#,
        r#"{"a":0,"\u0069d":1,"id":2}"#,
        r#"{"a":0,"i\u0064":1}"#,
        r#"{"a":0, "id":null, "id":1}"#,
    ] {
        check(raw, "", Format::Json, &[("id", "1"), ("i", ABSENT)]);
    }
    check(r#"{"a":0},"id":1}"#, "", Format::Json, &[("id", ABSENT)]);
}

#[test]
fn json_that_is_cut_short_or_an_array() {
    check(
        r#"{"a":"x","b":{"c":1},"d":12"#,
        "",
        Format::Json,
        &[("a", "x"), ("b.c", "1"), ("d", ABSENT)],
    );
    check(
        "\u{feff}[{\"a\":1},2]",
        "",
        Format::Json,
        &[("[0].a", "1"), ("$[1]", "2")],
    );
    check(
        "[1234] started user=web01",
        "",
        Format::KeyValue,
        &[("user", "web01")],
    );
}

#[test]
fn windows_xml() {
    let raw = r#"<?xml version="1.0"?><Event xmlns='urn:x'><System><Provider Name='Sysmon' Guid="{1}"/>
        <EventID Qualifiers='0'>1</EventID><Version>5</Version><TimeCreated SystemTime='2026-03-10T01:02:03Z'/>
        <Execution ProcessID='4'/></System><!-- <Data Name='Image'>no</Data> --><EventData>
        <Data Name="CommandLine">a &amp;&amp; b &gt; &quot;c&quot; &#233;&#x41; &amp;lt; &x;</Data>
        <Data Name='Version'>13</Data><Data Name='Empty'/><Data Name='ProcessID'>9</Data><Data Name='a>b'>1</Data>
        <Data>first</Data><Data><![CDATA[<second>]]></Data></EventData></Event>"#;
    check(
        raw,
        "",
        Format::Xml,
        &[
            ("EventID", "1"),
            ("EventID.Qualifiers", "0"),
            ("Provider.Guid", "{1}"),
            ("Provider", "Sysmon"),
            ("SystemTime", "2026-03-10T01:02:03Z"),
            ("CommandLine", r#"a && b > "c" éA &lt; &x;"#),
            ("Version", "5"),
            ("EventData.Version", "13"),
            ("Empty", ""),
            ("ProcessID", "9"),
            ("Execution.ProcessID", "4"),
            ("a>b", "1"),
            ("Data", "first"),
            ("Data[1]", "<second>"),
            ("Image", ABSENT),
            ("System", ABSENT),
        ],
    );
}

#[test]
fn windows_text() {
    let message = "An account logged on.\n\nSubject :\n\tAccount Name:\t\tFS01$\n\nLogon Type:\t\t3\n\n\
        New Logon:\n\tAccount Name:\t\tsvc backup\n\tCommand Line:\tcmd /c set EventCode=1: x\n\tWorkstation:\t\n\n\
        Privileges:\t\tSeDebugPrivilege\n\t\t\tSeTcbPrivilege\n\n\
        The fields of this event say who it was that asked: a service.\nPolicy (flags: 0) is off.";
    for ending in ["\n", "\r\n"] {
        let raw = format!(
            "03/10/2026 01:02:03 PM\nLogName=Security\nEventCode=4624\nKeywords=Audit Success\nMessage={message}"
        );
        let raw = raw.replace('\n', ending);
        check(
            &raw,
            "",
            Format::WindowsText,
            &[
                ("EventCode", "4624"),
                ("Keywords", "Audit Success"),
                ("Message", &message.replace('\n', ending)),
                ("Account Name", "FS01$"),
                ("Account_Name", "FS01$"),
                ("Subject.Account Name", "FS01$"),
                ("New Logon.Account Name", "svc backup"),
                ("New_Logon.Account_Name", "svc backup"),
                ("Account Name[1]", "svc backup"),
                ("Account Name[2]", ABSENT),
                ("Logon Type", "3"),
                ("Subject.Logon Type", ABSENT),
                ("Command Line", "cmd /c set EventCode=1: x"),
                ("Workstation", ""),
                (
                    "Privileges",
                    &format!("SeDebugPrivilege{ending}\t\t\tSeTcbPrivilege"),
                ),
            ],
        );
        let listed = [
            "Account Name",
            "Subject.Account Name",
            "Logon Type",
            "New Logon.Account Name",
            "Command Line",
            "Workstation",
            "Privileges",
        ];
        assert_eq!(names(&raw)[4..], listed);
    }
}

#[test]
fn a_windows_message_by_itself() {
    let raw = "Engine state changed.\r\n\r\nDetails: \r\n\tHostApplication=powershell -nop\r\n    Host Name = ConsoleHost";
    check(
        raw,
        "",
        Format::WindowsText,
        &[
            ("HostApplication", "powershell -nop"),
            ("Details.Host Name", "ConsoleHost"),
        ],
    );
}

#[test]
fn key_value() {
    let raw = r#"auid=1 uid=0, empty= note="say \"hi\" x=1" dir="C:\Temp\" share="\\fs01\c" a=1,b=2;c=3 (gid=4) url=/p?q=1&r=2 uid=5 b64=YQ== msg='op=login acct="root"'"#;
    check(
        raw,
        "",
        Format::KeyValue,
        &[
            ("uid", "0"),
            ("uid[1]", "5"),
            ("empty", ""),
            ("note", r#"say "hi" x=1"#),
            ("x", ABSENT),
            ("dir", r"C:\Temp\"),
            ("share", r"\\fs01\c"),
            ("a", "1"),
            ("b", "2"),
            ("c", "3"),
            ("gid", "4"),
            ("url", "/p?q=1&r=2"),
            ("b64", "YQ=="),
            ("op", "login"),
            ("acct", "root"),
            ("id", ABSENT),
        ],
    );
    check(
        "id=1&name=a%20b",
        "",
        Format::KeyValue,
        &[("id", "1"), ("name", "a%20b")],
    );
    check(
        "key=\"exec\"\x1dUID=\"root\"",
        "",
        Format::KeyValue,
        &[("key", "exec"), ("UID", "root")],
    );
    check(
        "Kind=Service\nName=Print Spooler\na=1 b=2",
        "",
        Format::KeyValue,
        &[("Name", "Print Spooler"), ("a", "1")],
    );
    check("nothing to read, 1=1", "", Format::Text, &[("1", ABSENT)]);
}

#[test]
fn syslog() {
    check(
        "Mar  9 10:32:53 web01 sudo:  deploy : TTY=pts/0 ; USER=root ; COMMAND=/bin/ls -l a=b",
        "",
        Format::Syslog,
        &[
            ("timestamp", "Mar  9 10:32:53"),
            ("host", "web01"),
            ("process", "sudo"),
            ("pid", ABSENT),
            ("TTY", "pts/0"),
            ("COMMAND", "/bin/ls -l a=b"),
        ],
    );
    check(
        "<38>2026-03-10T01:02:03.5+00:00 web01 sshd[812]: closed host=db01",
        "",
        Format::Syslog,
        &[
            ("facility", "auth"),
            ("severity", "info"),
            ("pid", "812"),
            ("message", "closed host=db01"),
            ("host", "web01"),
            ("host[1]", "db01"),
        ],
    );
    check(
        r#"<165>1 2026-03-10T01:02:03Z web01 app - ID47 [a@1 ip="192.0.2.1" n="x\]y"][b@1 ip="192.0.2.2"] @cee: {"u":{"id":7}}"#,
        "",
        Format::Syslog,
        &[
            ("process", "app"),
            ("pid", ABSENT),
            ("msgid", "ID47"),
            ("ip", "192.0.2.1"),
            ("b@1.ip", "192.0.2.2"),
            ("n", "x]y"),
            ("u.id", "7"),
        ],
    );
    check(
        "Mar 10 01:02:03 web01 sysmon: <Event><Data Name='Image'>/bin/sh</Data></Event>",
        "",
        Format::Syslog,
        &[("Image", "/bin/sh")],
    );
    check(
        "2026-03-10T01:02:03Z level=warn user=web01",
        "",
        Format::KeyValue,
        &[("level", "warn"), ("host", ABSENT)],
    );
}

#[test]
fn only_the_names_of_computed_fields_are_computed() {
    let is_computed = |name| FieldName::new(name).is_computed();
    assert!(is_computed("severity") && is_computed("facility[0]"));
    assert!(!is_computed("priority") && !is_computed("alert.severity"));
}

#[test]
fn access_log() {
    let raw = r#"192.0.2.1 - web01 [10/Mar/2026:13:55:36 +0000] "GET /a b?q=\"1\" HTTP/1.1" 404 - "-" "curl \x22x\x22 \xe4" rt=0.5"#;
    check(
        raw,
        "",
        Format::AccessLog,
        &[
            ("clientip", "192.0.2.1"),
            ("ident", ABSENT),
            ("user", "web01"),
            ("req_time", "10/Mar/2026:13:55:36 +0000"),
            ("method", "GET"),
            ("uri", r#"/a b?q="1""#),
            ("uri_path", "/a b"),
            ("uri_query", r#"q="1""#),
            ("version", "HTTP/1.1"),
            ("status", "404"),
            ("bytes", ABSENT),
            ("referer", ABSENT),
            ("useragent", r#"curl "x" \xe4"#),
            ("rt", "0.5"),
        ],
    );
    check(
        r#"example.com:443 2001:db8::1 - - [10/Mar/2026:13:55:36 +0000] "-" 408 0"#,
        "",
        Format::AccessLog,
        &[
            ("vhost", "example.com:443"),
            ("clientip", "2001:db8::1"),
            ("method", ABSENT),
            ("status", "408"),
        ],
    );
}

#[test]
fn zeek() {
    let raw = "1773100000.5\tC1\t10.0.0.1\t50000\t10.0.0.2\t445\t\\\\\\\\fs01\\\\a\\x09b\t-\t(empty)\tDISK\textra\n";
    for sourcetype in [
        "bro:smb_mapping",
        "zeek:smb_mapping",
        "Bro_smb_mapping",
        "corelight_smb_mapping",
    ] {
        check(
            raw,
            sourcetype,
            Format::ZeekTsv,
            &[
                ("id.orig_h", "10.0.0.1"),
                ("id_resp_p", "445"),
                ("path", "\\\\fs01\\a\tb"),
                ("service", ABSENT),
                ("native_file_system", ""),
                ("share_type", "DISK"),
            ],
        );
    }
    check(raw, "bro:unheard_of", Format::ZeekTsv, &[("uid", ABSENT)]);
    check(
        r#"{"query":"example.com"}"#,
        "bro:dns",
        Format::Json,
        &[("query", "example.com")],
    );
}

/// Each case is a log, its columns after the connection's, and a field with its value.
#[test]
fn zeek_columns_keep_their_names_where_a_release_moved_them() {
    let smtp = "1 mx a@x b@y - a b";
    let ssh = "INBOUND SSH-2.0-a SSH-2.0-b";
    let dns = "udp 7 0.1 a.example 1 C_INTERNET 1 A 0 NOERROR F F T T 0 - - F";
    #[rustfmt::skip]
    let cases = [
        ("conn", "tcp - 1.0 5 6 SF T 0 ShAF 3 99 4 98 (empty)".into(), "history", "ShAF"),
        ("conn", "tcp - 1.0 5 6 SF T F 0 ShAF 3 99 4 98 (empty)".into(), "history", "ShAF"),
        ("dhcp", "00:00:5e:00:53:01 10.0.0.9 60.0 7".into(), "assigned_ip", "10.0.0.9"),
        ("dns", format!("{dns} 5 update"), "opcode_name", "update"),
        ("dns", format!("{dns} ns.example -"), "opcode", ABSENT),
        ("quic", "1 aa bb a.example h3 IH".into(), "server_name", "a.example"),
        ("quic", "1 aa bb cc a.example h3 IH".into(), "server_name", "a.example"),
        ("radius", "ann - - - failed".into(), "result", "failed"),
        ("radius", "ann - - - - - failed -".into(), "result", "failed"),
        ("smtp", format!("{smtp} - - - Hi - - - 250 - Mailer F (empty)"), "subject", "Hi"),
        ("smtp", format!("{smtp} - - - Hi - - - 250 - Mailer F (empty) F"), "subject", "Hi"),
        ("smtp", format!("{smtp} c - - - Hi - - - 250 - T F (empty)"), "subject", "Hi"),
        ("socks", "5 ann succeeded - a.example 80 - - -".into(), "status", "succeeded"),
        ("socks", "5 ann - succeeded - a.example 80 - - -".into(), "status", "succeeded"),
        ("ssh", format!("failure {ssh}"), "client", "SSH-2.0-a"),
        ("ssh", format!("2 T {ssh} c m none k a ff"), "client", "SSH-2.0-a"),
        ("ssh", format!("2 T {ssh} c m none k a ff NZ - - - -"), "client", "SSH-2.0-a"),
        ("ssh", format!("2 T 1 {ssh} c m none k a ff w x y z"), "client", "SSH-2.0-a"),
        ("ssl", "TLSv12 c - - ab12 - T Fa (empty) CN=a CN=b - - ok".into(), "subject", "CN=a"),
        ("ssl", "TLSv12 c - - F - T T Fa (empty) CN=a CN=b - -".into(), "subject", "CN=a"),
    ];
    for (log, rest, name, value) in cases {
        let raw = format!("1.5 C1 10.0.0.1 50000 10.0.0.2 9 {rest}").replace(' ', "\t");
        check(&raw, log, Format::ZeekTsv, &[(name, value)]);
    }
    for origin in [
        "10.0.0.1 10.0.0.2 C1",
        "(empty) (empty) (empty)",
        "C1 10.0.0.1 50000 10.0.0.2 80",
        "- - - - -",
    ] {
        let raw = format!("1.5 F1 {origin} HTTP 0 MD5 text/plain").replace(' ', "\t");
        let wanted = [("mime_type", "text/plain")];
        check(&raw, "files", Format::ZeekTsv, &wanted);
    }
}

#[test]
fn zeek_releases_are_told_apart() {
    let column = |log, width: usize, index: usize| {
        let line = format!("1.5{}", "\t-".repeat(width - 1));
        zeek_columns(log, &line).unwrap()[index]
    };
    assert_eq!(column("bro:dns", 23, 8), "query");
    assert_eq!(column("bro:dns", 24, 9), "query");
    assert_eq!(column("bro:http", 29, 15), "status_code");
    assert_eq!(column("bro:http", 30, 16), "status_code");
    assert_eq!(
        zeek_columns("bro:x509", "1.5\tFq3Ab1\t3").unwrap(),
        ["ts", "id", "certificate.version"]
    );
    assert_eq!(
        zeek_columns("bro:x509", "1.5\tf0e1d2\t3").unwrap()[1],
        "fingerprint"
    );
}
