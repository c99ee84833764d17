use std::collections::HashSet;
use std::ops::ControlFlow;

use proptest::prelude::*;
use serde_json::Value;

use super::{hostile_event, pieces, seeded};
use crate::formats;
use crate::search::{IpTerm, Term};
use crate::*;

/// Keys have no dots or brackets, so that each value has one path.
pub(super) fn json_object() -> impl Strategy<Value = Value> {
    let key = "[a-c é\\\\/\n]{1,3}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e30..1e30).prop_map(Value::from),
        pieces(4).prop_map(Value::from),
    ];
    let object =
        move |member| prop::collection::vec((key, member), 0..4).prop_map(Value::from_iter);
    let value = leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            object(inner)
        ]
    });
    object(value.boxed())
}

fn paths<'v>(prefix: &str, value: &'v Value, found: &mut Vec<(String, &'v Value)>) {
    let members: Vec<_> = match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (format!("{prefix}.{key}"), member))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (format!("{prefix}[{index}]"), item))
            .collect(),
        _ => Vec::new(),
    };
    for (path, member) in members {
        paths(&path, member, found);
        found.push((path, member));
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn no_function_panics(raw in prop_oneof![9 => hostile_event(), 1 => any::<String>()], name in pieces(4)) {
        for (raw, name) in [(&raw, &name), (&name, &raw)] {
            FieldName::new(name).read(raw, Some("bro:dns"));
            fields(raw, Some("bro:ssl"));
            Format::of(raw);
            Header::of_windows_xml(raw.as_bytes());
            Header::of_windows_text(raw.as_bytes());
            Term::new(name).is_in(raw);
            Term::new(name).snippet(raw, name.len());
            Cidr::parse(name).map(|block| block.contains(raw));
            _ = (pattern(raw), IpTerm::new(name).map(|it| it.is_in(raw)));
            _ = (decode_base64(raw), decode_hex(raw), decode_url(raw));
            _ = (is_private_ip(raw), text_entropy(raw), registered_domain(raw));
        }
    }

    #[test]
    fn field_reads_a_line_as_import_does(raw in hostile_event()) {
        let line = raw.lines().next().unwrap_or_default();
        let plain = text::without_colours(line.as_bytes());
        let plain = text::lossy(&plain);
        let Line { format, header, .. } = Line::read(&plain);
        prop_assert!(format == Format::Text || format == Format::of(line));
        if let (Format::Syslog, Some(host)) = (format, header.host) {
            let field = FieldName::new("host").read(line, None).unwrap();
            prop_assert_eq!(label(&text::without_colours(field.as_bytes())), Some(host));
        }
    }

    #[test]
    fn only_computed_fields_have_values_from_outside_the_event(raw in hostile_event()) {
        let is_in_event = |text: &str| raw.as_bytes().as_ptr_range().contains(&text.as_ptr());
        let json = formats::visit(&raw, Some("bro:dns"), &mut |pair| {
            let text = pair.value.written();
            if !text.is_empty() && !is_in_event(text) {
                assert!(matches!(pair.scope, formats::Scope::Event), "{}", pair.name);
                for name in [pair.name, &format!("{}[0]", pair.name)] {
                    assert!(FieldName::new(name).is_computed(), "{name}");
                }
            }
            ControlFlow::Continue(())
        });
        prop_assert!(json.continue_value().flatten().is_none_or(is_in_event));
    }

    #[test]
    fn every_listed_name_is_distinct_and_reads_its_value(raw in hostile_event()) {
        let mut names = HashSet::new();
        for (name, value) in fields(&raw, Some("bro:dns")) {
            prop_assert_eq!(FieldName::new(&name).read(&raw, Some("bro:dns")), Some(value), "{}", name);
            prop_assert!(names.insert(name));
        }
    }
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn json_paths_agree_with_serde_json(event in json_object(), pretty in any::<bool>(), quoted in any::<bool>()) {
        let mut raw = if pretty { format!("{event:#}") } else { event.to_string() };
        let mut expected = Vec::new();
        paths(if quoted { "$.inner" } else { "$" }, &event, &mut expected);
        if quoted {
            raw = serde_json::json!({"inner": raw}).to_string();
        }
        for (path, value) in expected {
            let found = FieldName::new(&path).read(&raw, None);
            prop_assert_eq!(&found, &FieldName::new(&path[2..]).read(&raw, None));
            match value {
                Value::Null => prop_assert_eq!(found, None),
                Value::String(text) => prop_assert_eq!(found.as_deref(), Some(text.as_str())),
                _ => prop_assert_eq!(&serde_json::from_str::<Value>(&found.unwrap()).unwrap(), value),
            }
        }
        for (name, value) in fields(&raw, None) {
            prop_assert_eq!(FieldName::new(&name).read(&raw, None), Some(value), "{}", name);
        }
    }

    #[test]
    fn truncated_json_never_gives_a_wrong_value(event in json_object(), cut in any::<prop::sample::Index>()) {
        let raw = event.to_string();
        let truncated = &raw[..raw.floor_char_boundary(cut.index(raw.len()))];
        for (name, value) in fields(truncated, None) {
            prop_assert_eq!(FieldName::new(&name).read(&raw, None), Some(value), "{}", name);
        }
    }
}

#[test]
fn depth_needs_no_stack() {
    let depth = 200_000;
    let json = format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    let path = vec!["a"; depth].join(".");
    assert_eq!(
        FieldName::new(&path).read(&json, None).as_deref(),
        Some("1")
    );
    assert_eq!(fields(&json, None).len(), 1);
    let xml = format!("{}1{}", "<a>".repeat(depth), "</a>".repeat(depth));
    assert_eq!(FieldName::new("a").read(&xml, None).as_deref(), Some("1"));
}
