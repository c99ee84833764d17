//! The name that a neighbour gives a value, as in `{"Name": "Password", "Value": "…"}`.

use livefire_logs::values::{Value, Values};

use crate::rules::names;

/// How many values, keys included, may stand between a label and its value.
const NEIGHBOURS: usize = 8;
/// In CEF, `cs1Label` may stand anywhere, and is looked for this far from `cs1`.
const MAX_CEF_FIELDS: usize = 128;
/// A field, and the one that labels it, in CloudFormation, OpenTelemetry, Sysmon and Windows.
const LABELLED: [(&str, &str); 5] = [
    ("ParameterValue", "ParameterKey"),
    ("stringValue", "key"),
    ("Details", "TargetObject"),
    ("AttributeValue", "AttributeLDAPDisplayName"),
    ("NewValue", "ObjectValueName"),
];

pub(crate) fn label_of<'a>(values: &Values<'a>, number: usize) -> Option<&'a str> {
    let value = &values.all[number];
    if value.name.is_empty() {
        return None;
    }
    let before = values.all[..number].iter().rev().take(NEIGHBOURS);
    let after = values.all[number + 1..].iter().take(NEIGHBOURS);
    let is_label = |it: &&Value<'_>| {
        let is_called = |name: &str| it.name.eq_ignore_ascii_case(name);
        is_called("name") || is_called("key") || is_called("displayName")
    };
    let is_cefs = matches!(value.name.as_bytes(), [b'c', b's', b'0'..=b'9']);
    let known = (LABELLED.iter()).find(|it| it.0.eq_ignore_ascii_case(value.name));
    let known = known.and_then(|(_, label)| {
        let parent = value.group.and_then(|it| values.groups[it].parent);
        let is_beside =
            |it: &&Value<'_>| values.is_xml || [value.group, parent].contains(&it.group);
        let mut beside = before.clone().chain(after.clone()).filter(is_beside);
        beside.find(|it| it.name.eq_ignore_ascii_case(label))
    });
    let label = if known.is_some() {
        known
    } else if is_cefs {
        let near = values.all[number.saturating_sub(MAX_CEF_FIELDS)..].iter();
        (near.take(2 * MAX_CEF_FIELDS)).find(|it| it.name.strip_suffix("Label") == Some(value.name))
    } else if !names::is_generic(value.name) {
        // The attributes of an element come just before its text.
        let is_attribute = |it: &&Value<'_>| values.scopes(it).next() == Some(value.name);
        before
            .take_while(|it| values.is_xml && is_attribute(it))
            .find(is_label)
    } else if value.group.is_none() {
        before.take(1).find(is_label)
    } else {
        let mut siblings = before.chain(after).filter(|it| it.group == value.group);
        siblings.find(is_label)
    };
    label.map(Value::written)
}
