//! `list_flags`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use livefire_common::{Code, Failure, invalid_argument, json, quoted};
use livefire_ledger::{Decision, Flag, Head, Series, Writer};
use serde::Serialize;
use serde_json::{Value, json};

use crate::tools::brief::{OUTLINES_HINT, Outline};
use crate::tools::byte_ceiling::fit;
use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};
use crate::tools::{ListFlagsArgs, finalize_flags};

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
    args: &ListFlagsArgs,
    gaps: Option<Value>,
    is_brief: bool,
    ceiling: usize,
) -> Result<Value, Failure> {
    let total = ledger.totals().flags;
    let (mut number, last) = asked_numbers(args, total)?.into_inner();
    let gives_outlines = is_brief && given(&args.flag_id).is_none();
    let replacements = ledger.replacements()?.clone();
    let seal = ledger.seal()?;
    let decisions = seal.iter().flat_map(|seal| &seal.finalization.decisions);
    let decisions: HashMap<_, _> = decisions.map(|each| (&each.flag_id, each)).collect();
    let finalization = seal.as_ref().map(finalize_flags::summary);
    let finalization = finalization.map(|summary| fit(summary, ceiling / 4, WHERE_THE_REST_IS));
    let cursor_to = |number| (number <= last).then(|| Series::Flag.id(number));
    let mut page = json!({
        "hunt_id": hunt.id,
        "ledger_path": hunt.shown_path,
        "ledger_state": ledger.state(),
        "flag_count": total,
        "next_cursor": null,
        "finalization": finalization,
    });
    if gives_outlines && total > 0 {
        page["hint"] = json!(OUTLINES_HINT);
    }
    if let Some(gaps) = gaps {
        page["gaps"] = gaps;
    }
    page["flags"] = json!([]);
    let mut bytes = json::len(&page) - "null".len();
    let mut flags = Vec::new();
    let mut from = 0;
    while number <= last {
        let entry = ledger.find(Series::Flag, number, from)?;
        let flag: Flag = hunt.read(&entry)?;
        let replaced_by = replacements.get(&flag.flag_id);
        let decision = decisions.get(&flag.flag_id).copied();
        let listed = match gives_outlines {
            true => json!(Outline::new(&flag, replaced_by, decision)),
            false => json!(Listed {
                flag: &flag,
                replaced_by,
                submitted_at: format!("{:.6}", entry.time),
                writer: &hunt.read::<Head>(&entry)?.writer,
                decision,
            }),
        };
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

pub(crate) fn is_first_page(args: &ListFlagsArgs) -> bool {
    given(&args.cursor).or(given(&args.flag_id)).is_none()
}

/// Models send an empty text for an argument that they mean to leave out.
fn given(argument: &Option<String>) -> Option<&str> {
    argument
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

fn asked_numbers(args: &ListFlagsArgs, total: u64) -> Result<RangeInclusive<u64>, Failure> {
    let number = |id| Series::Flag.number(id, total);
    match (given(&args.cursor), given(&args.flag_id)) {
        (None, None) => Ok(1..=total),
        (Some(cursor), None) => number(cursor).map(|first| first..=total).ok_or_else(|| {
            invalid_argument(
                "cursor",
                &format!("is {}, which no page of this hunt gave", quoted(cursor)),
                "Pass the previous page's `next_cursor`, or leave it out for the first page.",
            )
        }),
        (None, Some(id)) => number(id).map(|only| only..=only).ok_or_else(|| {
            Failure::new(
                Code::UnknownFlag,
                format!(
                    "`flag_id` is {}, which is not a flag of this hunt",
                    quoted(id)
                ),
                "Leave it out to list the flags, and take the id from there.",
            )
        }),
        (Some(_), Some(_)) => Err(invalid_argument(
            "flag_id",
            "is given together with `cursor`",
            "Pass `flag_id` for one flag, or `cursor` for the next page.",
        )),
    }
}
