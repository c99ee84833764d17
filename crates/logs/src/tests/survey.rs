use proptest::prelude::*;

use super::properties::json_object;
use super::{hostile_event, pieces, seeded};
use crate::survey::{Seen, is_stored_name, likeness, survey};
use crate::{FieldName, fields};

/// Objects whose keys repeat, and may be taken for paths or indexes.
fn confusing_json() -> impl Strategy<Value = String> {
    let keys = [
        "a", "b", "a.b", "a_b", "0", "a.0", "a[0]", "", "$a", "a{}", r#"\"a\""#, r"\u0061",
    ];
    let leaves = ["null", "1", "true", r#""x""#, r#""[\"y\"]""#, "[]", "{}"];
    let object = move |value| {
        let member = (prop::sample::select(keys.to_vec()), value)
            .prop_map(|(key, value): (&str, String)| format!("\"{key}\":{value}"));
        prop::collection::vec(member, 0..4).prop_map(|all| format!("{{{}}}", all.join(",")))
    };
    let leaf = prop::sample::select(leaves.to_vec()).prop_map(str::to_owned);
    let value = leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(|it| format!("[{}]", it.join(","))),
            object(inner.clone()),
            object(inner).prop_map(|it| serde_json::json!(it).to_string()),
        ]
    });
    object(value.boxed())
}

fn spellings(name: &str) -> [String; 8] {
    [
        name.to_owned(),
        name.replace([' ', '.'], "_"),
        name.replace("[]", "[1]"),
        name.replace("[]", ".0"),
        name.rsplit('.').next().unwrap().to_owned(),
        format!("{name}[0]"),
        format!("{name}{{}}"),
        format!("$.{name}"),
    ]
}

/// Checks both promises of the survey, and gives how many values it vouched for.
fn check(raw: &str, sourcetype: &str, other_name: String) -> usize {
    let mut seen = Vec::new();
    let found = survey(
        raw,
        Some(sourcetype),
        &mut String::new(),
        &mut |name, it| {
            let value = match it {
                Seen::Value(value) => Some(value.text().into_owned()),
                _ => None,
            };
            seen.push((name.to_owned(), value, matches!(it, Seen::Null)));
        },
    );
    if !found.is_complete {
        return 0;
    }
    let listed = fields(raw, Some(sourcetype)).into_iter().map(|it| it.0);
    let names = seen.iter().map(|it| it.0.clone()).chain(listed);
    let mut values = 0;
    for name in (names.chain([other_name, "a.b".into()])).flat_map(|it| spellings(&it)) {
        let field = FieldName::new(&name);
        let (read, read_alone) = (field.read(raw, Some(sourcetype)), field.read(raw, None));
        let first = seen.iter().find(|it| it.0 == name && it.1.is_some());
        let mut alike = seen.iter().filter(|it| likeness(&it.0) == likeness(&name));
        if let Some((_, value, _)) = first.filter(|_| is_stored_name(&name)) {
            assert_eq!(read.as_deref(), value.as_deref(), "{name} in {raw}");
            values += 1;
        } else if alike.all(|(other, _, is_null)| *other == name && *is_null) {
            assert_eq!((&read, &read_alone), (&None, &None), "{name} in {raw}");
        }
        assert!(
            found.needs_sourcetype || read == read_alone,
            "{name} in {raw}"
        );
    }
    values
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn a_survey_says_what_field_reads(
        raw in prop_oneof![
            hostile_event(),
            confusing_json(),
            (confusing_json(), pieces(1), any::<prop::sample::Index>()).prop_map(|(mut raw, piece, at)| {
                raw.insert_str(at.index(raw.len()), &piece);
                raw
            }),
            confusing_json().prop_map(|it| format!("Mar  9 10:32:53 web01 app[7]: a=1 {it}")),
            json_object().prop_map(|it| it.to_string()),
        ],
        sourcetype in prop::sample::select(&["bro:dns", "stream:dns", "other"][..]),
        name in pieces(3),
    ) {
        check(&raw, sourcetype, name);
    }
}

#[test]
fn every_format_has_stored_fields() {
    for raw in [
        r#"{"a":{"b":"{\"c\":1}"}}"#,
        "<Event><System><EventID>1</EventID></System></Event>",
        "1.5\tC1\t192.0.2.1\t53",
        "Mar  9 10:32:53 web01 app[7]: a=1",
    ] {
        let columns = "\t-".repeat(if raw.contains('\t') { 20 } else { 0 });
        assert!(
            check(&format!("{raw}{columns}"), "bro:dns", String::new()) > 1,
            "{raw}"
        );
    }
}
