//! `list_flags`.

use std::collections::HashMap;

use livefire_common::{Failure, invalid_argument, json, quoted};
use livefire_ledger::{Decision, Flag, Head, Series, Writer};
use serde::Serialize;
use serde_json::{Value, json};

use crate::tools::byte_ceiling::fit;
use crate::tools::finalize_flags;
use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};

const WHERE_THE_REST_IS: &str = "Too large for one reply; the ledger has all of it.";

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    flag: &'a Flag,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaced_by: Option<&'a String>,
    submitted_at: String,
    writer: &'a Writer,
    decision: Option<&'a Decision>,
}

/// As many flags as fit in `ceiling` bytes, and at least one. The cursor is the next one's id.
pub(crate) fn page(
    hunt: &HuntLedger,
    ledger: &mut LockedLedger,
    cursor: Option<&str>,
    ceiling: usize,
) -> Result<Value, Failure> {
    let total = ledger.totals().flags;
    let mut number = first_number(cursor, total)?;
    let replacements = ledger.replacements()?.clone();
    let seal = ledger.seal()?;
    let decisions = seal.iter().flat_map(|seal| &seal.finalization.decisions);
    let decisions: HashMap<_, _> = decisions.map(|each| (&each.flag_id, each)).collect();
    let finalization = seal.as_ref().map(finalize_flags::summary);
    let finalization = finalization.map(|summary| fit(summary, ceiling / 4, WHERE_THE_REST_IS));
    let cursor_to = |number| (number <= total).then(|| Series::Flag.id(number));
    let mut page = json!({
        "hunt_id": hunt.id,
        "ledger_path": hunt.shown_path,
        "ledger_state": ledger.state(),
        "flag_count": total,
        "next_cursor": null,
        "finalization": finalization,
        "flags": [],
    });
    let mut bytes = json::len(&page) - "null".len();
    let mut flags = Vec::new();
    let mut from = 0;
    while number <= total {
        let entry = ledger.find(Series::Flag, number, from)?;
        let flag: Flag = hunt.read(&entry)?;
        let listed = json!(Listed {
            flag: &flag,
            replaced_by: replacements.get(&flag.flag_id),
            submitted_at: format!("{:.6}", entry.time),
            writer: &hunt.read::<Head>(&entry)?.writer,
            decision: decisions.get(&flag.flag_id).copied(),
        });
        let room = ceiling.saturating_sub(bytes + json::len(&cursor_to(number + 1)));
        let listed = match json::len(&listed) {
            needed if needed <= room => listed,
            _ if flags.is_empty() => shortened(listed, room),
            _ => break,
        };
        bytes += json::len(&listed) + ",".len();
        flags.push(listed);
        (number, from) = (number + 1, entry.end());
    }
    page["next_cursor"] = cursor_to(number).into();
    page["flags"] = flags.into();
    Ok(page)
}

fn shortened(listed: Value, room: usize) -> Value {
    let cut = fit(listed, room, WHERE_THE_REST_IS);
    if json::len(&cut) <= room {
        return cut;
    }
    // Under the lowest ceilings, even the fields' names are too much.
    json!({
        "flag_id": cut["flag_id"],
        "truncated": true,
        "truncation": {"reason": "max_output_bytes", "fields": ["*"], "hint": WHERE_THE_REST_IS},
        "title": cut["title"],
        "decision": cut["decision"],
    })
}

fn first_number(cursor: Option<&str>, total: u64) -> Result<u64, Failure> {
    match cursor.map(str::trim) {
        None | Some("") => Ok(1),
        Some(cursor) => Series::Flag.number(cursor, total).ok_or_else(|| {
            invalid_argument(
                "cursor",
                &format!("is {}, which no page of this hunt gave", quoted(cursor)),
                "Pass the previous page's `next_cursor`, or leave it out for the first page.",
            )
        }),
    }
}
