use serde_json::json;

use super::*;

fn entry() -> Entry {
    Entry {
        name: "livefire".to_owned(),
        settings: vec![("command", json!("new"))],
    }
}

/// In `cases`, `@` stands for `ours`. Every case is also tried with CRLF and a byte order mark,
/// and a second edit has to change nothing.
fn assert_edits(format: Format, ours: &str, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        let after = after.replace('@', ours);
        assert_eq!(
            format.set_entry(before, &entry()).as_ref(),
            Ok(&after),
            "{before}"
        );
        assert_eq!(
            format.set_entry(&after, &entry()).as_ref(),
            Ok(&after),
            "again: {before}"
        );
        let removed = format.remove_entry(&after, "livefire").expect(&after);
        assert_eq!(
            format.command_line(&after, "livefire"),
            Ok(Some(vec!["new".to_owned()]))
        );
        assert_eq!(
            format.command_line(&removed, "livefire"),
            Ok(None),
            "{after}"
        );
        if before.contains('\n') {
            let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(
                format.set_entry(&windows(before), &entry()),
                Ok(windows(&after))
            );
        }
    }
}

const TOML: &[(&str, &str)] = &[
    ("", "@"),
    ("model='é'   # mine", "model='é'   # mine\n\n@"),
    (
        "a.x=1\nb=2\na.y=3\n[mcp_servers.livefire-2]\ncommand='x'\n",
        "a.x=1\nb=2\na.y=3\n[mcp_servers.livefire-2]\ncommand='x'\n\n@",
    ),
    (
        "# top\n  [ mcp_servers . \"livefire\" ]\nargs=[\n'[a]', # b\n]\n\n# next\n[tui]\nx=1\n\
         [mcp_servers.livefire.env]\nA='b'\n# end\n",
        "# top\n@\n# next\n[tui]\nx=1\n# end\n",
    ),
    (
        "note='''\n[mcp_servers.livefire]\n'''\n[[hooks]]\na=[{b=1}]\n",
        "note='''\n[mcp_servers.livefire]\n'''\n[[hooks]]\na=[{b=1}]\n\n@",
    ),
    (
        "[mcp_servers]\nlivefire={command='old'}\nother={command='x'}\n",
        "[mcp_servers]\nother={command='x'}\n\n@",
    ),
    (
        "mcp_servers.livefire.command='old'\nmcp_servers.other.command='x'\n\
         mcp_servers.livefire.env.A='b'\n",
        "mcp_servers.other.command='x'\n\n@",
    ),
    ("[mcp_servers.livefire.env]\nA='b'\n[tui]\n", "[tui]\n\n@"),
    (
        "mcp_servers={}\n",
        "mcp_servers={ livefire = {\"command\" = \"new\"} }\n",
    ),
    (
        "mcp_servers={ a={command='x'} }\n",
        "mcp_servers={ livefire = {\"command\" = \"new\"}, a={command='x'} }\n",
    ),
];

const YAML: &[(&str, &str)] = &[
    ("", "mcp_servers:\n@"),
    ("# only this\n", "# only this\nmcp_servers:\n@"),
    ("---\n", "---\nmcp_servers:\n@"),
    ("a: no # é", "a: no # é\nmcp_servers:\n@"),
    (
        "a: |\n  mcp_servers:\n  # text\n...\n",
        "a: |\n  mcp_servers:\n  # text\nmcp_servers:\n@...\n",
    ),
    ("mcp_servers:", "mcp_servers:\n@"),
    ("mcp_servers:\nname: 1\n", "mcp_servers:\n@name: 1\n"),
    ("mcp_servers: null\nb: 1\n", "mcp_servers:\n@b: 1\n"),
    (
        "mcp_servers: {} # none\nb: 1\n",
        "mcp_servers: # none\n@b: 1\n",
    ),
    (
        "x: &x {é: 1}\nmcp_servers:\n    # theirs\n    a: *x\n",
        "x: &x {é: 1}\nmcp_servers:\n    livefire:\n      command: \"new\"\n    # theirs\n    a: *x\n",
    ),
    (
        "mcp_servers:\n  'livefire':\n    args:\n    - é\n\n  # theirs\n  a:\n    livefire: 1\n",
        "mcp_servers:\n@\n  # theirs\n  a:\n    livefire: 1\n",
    ),
    (
        "mcp_servers:\n  a: 1\n  livefire: {command: old}\n# next\nb: 2\n",
        "mcp_servers:\n  a: 1\n@# next\nb: 2\n",
    ),
    (
        "mcp_servers:\n  livefire:\n    command: old",
        "mcp_servers:\n@",
    ),
    (
        "mcp_servers: {a: {b: off}}\n",
        "mcp_servers: {\"livefire\": {\"command\": \"new\"}, a: {b: off}}\n",
    ),
    (
        "{}\n",
        "{\"mcp_servers\": {\"livefire\": {\"command\": \"new\"}}}\n",
    ),
];

const JSON: &[(&str, &str)] = &[
    ("", "{\n  \"mcpServers\": {\n@  }\n}\n"),
    (
        "{\n  \"big\":   1.50e30,\n  \"mcpServers\": {\n    \"livefire\": {\"url\": \"old\"}\n  }\n}",
        "{\n  \"big\":   1.50e30,\n  \"mcpServers\": {\n@  }\n}",
    ),
    (
        "{\n  \"mcpServers\": {\n    \"a\": {\"b\":\"\\u00e9\"}\n  }\n}\n",
        "{\n  \"mcpServers\": {\n    \"a\": {\"b\":\"\\u00e9\"},\n@  }\n}\n",
    ),
];

#[test]
fn toml_keeps_every_other_byte() {
    assert_edits(
        Format::Toml,
        "[mcp_servers.livefire]\ncommand = \"new\"\n",
        TOML,
    );
}

#[test]
fn yaml_keeps_every_other_byte() {
    assert_edits(Format::Yaml, "  livefire:\n    command: \"new\"\n", YAML);
}

#[test]
fn json_keeps_every_other_byte() {
    assert_edits(
        Format::Json,
        "    \"livefire\": {\n      \"command\": \"new\"\n    }\n",
        JSON,
    );
}

#[test]
fn what_cannot_be_edited_safely_is_refused() {
    for (format, text, cause) in [
        (Format::Toml, "a = 1\nb = ", "line 2 is not TOML"),
        (Format::Toml, "mcp_servers = 3", "not a table"),
        (
            Format::Toml,
            "mcp_servers = { livefire.a = 1, livefire.b = 2 }",
            "safely",
        ),
        (Format::Yaml, "a: [", "not YAML"),
        (Format::Yaml, "- a", "mapping"),
        (Format::Yaml, "a: 1\n---\nb: 2", "more than one"),
        (
            Format::Yaml,
            "a: &a {b: 1}\nmcp_servers: *a",
            "not a plain mapping",
        ),
        (
            Format::Yaml,
            "mcp_servers:\n  livefire: &a {b: 1}\n  other: *a\n",
            "safely",
        ),
        (
            Format::Yaml,
            "mcp_servers:\n  a: 1\nmcp_servers:\n  b: 1\n",
            "safely",
        ),
        (Format::Yaml, &"- ".repeat(5000), "nested"),
        (Format::Json, "{\"a\": 1 \"b\": 2}", "not JSON"),
        (Format::Json, "[]", "object"),
        (Format::Json, "{\"mcpServers\": []}", "not an object"),
        (
            Format::Json,
            "{\"mcpServers\": {}, \"mcpServers\": {}}",
            "safely",
        ),
    ] {
        let refusal = format.set_entry(text, &entry()).unwrap_err();
        assert!(refusal.contains(cause), "{text:.80}: {refusal}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_edited_for_good() {
    const DAMAGE: [&str; 14] = [
        "", "\n", "\r", " ", "é", "#", "{", "}", "[", "'", ":", "? ", "&a ", "\0",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let mut edited = 0;
    for (format, cases) in [
        (Format::Toml, TOML),
        (Format::Yaml, YAML),
        (Format::Json, JSON),
    ] {
        for (whole, _) in cases.iter().cycle().take(1500) {
            let start = whole.floor_char_boundary(random.usize(..=whole.len()));
            let end = whole.floor_char_boundary(start + random.usize(..3));
            let text = splice(whole, start..end, DAMAGE[random.usize(..DAMAGE.len())]);
            if let Ok(once) = format.set_entry(&text, &entry()) {
                assert!(once.contains("\"new\""), "{text:?} became {once:?}");
                edited += 1;
            }
        }
    }
    assert!(edited > 500, "only {edited} damaged files could be edited");
}
