//! The `gaps` of `list_flags`: as much of each list as fits, and a count of the rest.

use livefire_common::json;
use serde_json::{Value, json};

use crate::gaps::hits::Uncovered;
use crate::tools::gap_watch::Gaps;

const MAX_BYTES: usize = 1500;
/// The rules leave this part of the room to the sourcetypes.
const SOURCETYPES_DIVISOR: usize = 5;
const MAX_TITLE_BYTES: usize = 120;
const MAX_AUTHOR_BYTES: usize = 400;
const MAX_HOST_BYTES: usize = 64;
const MAX_REASON_BYTES: usize = 150;
const HOSTS_SHOWN: usize = 2;
const ADDRESSES_SHOWN: usize = 2;

const UNCOVERED: &str = "uncovered_hits";
const UNEXAMINED: &str = "unexamined_sourcetypes";
const HINT: &str = "Look into these before the seal, or say why not.";
const HINT_WITH_RULES: &str = "Look into these before the seal, or say why not. The hits are the \
    high and critical `detections` whose events no flag names.";

/// It takes at most a quarter of `ceiling`, if that holds the counts.
pub(crate) fn summary(gaps: &Gaps, ceiling: usize) -> Value {
    let room = MAX_BYTES.min(ceiling / 4);
    let unknown = |reason: &String| json!({"unknown": clipped(reason, MAX_REASON_BYTES)});
    let mut summary = json!({});
    if let Some(known) = &gaps.uncovered {
        summary[UNCOVERED] = known.as_ref().map_or_else(unknown, |groups| {
            let hits: u64 = groups.iter().map(|it| it.hits).sum();
            json!({"hits": hits, "rules": [], "rules_left_out": groups.len()})
        });
    }
    summary[UNEXAMINED] = (gaps.unexamined.as_ref()).map_or_else(
        unknown,
        |names| json!({"sourcetypes": [], "sourcetypes_left_out": names.len()}),
    );
    let groups = gaps.uncovered.iter().flatten().flat_map(|it| it.iter());
    let names = gaps.unexamined.iter().flat_map(|it| it.iter());
    let hint = match (groups.clone().next(), names.clone().next()) {
        (Some(_), _) => Some(HINT_WITH_RULES),
        (None, name) => name.map(|_| HINT),
    };
    if let Some(hint) = hint.filter(|it| json::len(&summary) + 2 * it.len() < room) {
        summary["hint"] = json!(hint);
    }

    let reserved = json::len(&Vec::from_iter(names.clone())).min(room / SOURCETYPES_DIVISOR);
    let rules = groups.map(outline);
    fill(&mut summary, UNCOVERED, "rules", rules, room - reserved);
    let names = names.map(|name| json!(name));
    fill(&mut summary, UNEXAMINED, "sourcetypes", names, room);
    summary
}

/// Lists the first `items` in a part of `summary`, while all of that stays within `room` bytes.
fn fill(
    summary: &mut Value,
    part: &str,
    list: &str,
    items: impl Iterator<Item = Value>,
    room: usize,
) {
    let mut bytes = json::len(summary);
    let listed = Vec::from_iter(items.take_while(|item| {
        bytes += json::len(item) + ",".len();
        bytes <= room
    }));
    if !listed.is_empty() {
        let left_out = &mut summary[part][format!("{list}_left_out")];
        *left_out = json!(left_out.as_u64().unwrap_or_default() - listed.len() as u64);
        summary[part][list] = listed.into();
    }
}

fn outline(group: &Uncovered) -> Value {
    let hosts = group.hosts.iter().take(HOSTS_SHOWN);
    json!({
        "title": clipped(&group.rule.title, MAX_TITLE_BYTES),
        "level": group.rule.level,
        "author": group.rule.author.as_ref().map(|it| clipped(it, MAX_AUTHOR_BYTES)),
        "hits": group.hits,
        "host_count": group.hosts.len(),
        "hosts": Vec::from_iter(hosts.map(|it| clipped(it, MAX_HOST_BYTES))),
        "first_time": group.first_time().map(|time| format!("{time:.0}")),
        "event_addresses": Vec::from_iter(group.addresses().take(ADDRESSES_SHOWN)),
    })
}

fn clipped(text: &str, bytes: usize) -> String {
    let mut text = text.to_owned();
    json::clip(&mut text, bytes);
    text
}
