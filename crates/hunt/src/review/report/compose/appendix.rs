//! The last sections: merged and rejected flags, failed queries, and the digests of the inputs.

use livefire_common::{counted, number};
use livefire_data_host::is_lookup_name;
use livefire_ledger::Disposition;
use serde_json::Value;

use super::{capped_list, disposition_name, link, severity_badge};
use crate::review::history::{Answered, Attempt, Submission};
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Line, Span, code, list, muted, note, paragraph, separated, text,
};

pub(super) fn merged_and_rejected(data: &ReportData<'_>) -> Vec<Block> {
    let merged = data.findings.iter().flat_map(|finding| {
        finding.merged.iter().map(|submission| {
            let into = format!("finding {}", finding.rank);
            let mut row = flag_row(submission);
            row.push(vec![link(finding, into)]);
            row
        })
    });
    let fallen = data.history.flags_with(Disposition::Merged);
    let fallen = fallen.filter(|it| it.stands() && data.history.finding_of(it).is_none());
    let fallen = fallen.map(|it| [flag_row(it), vec![vec![muted("withdrawn in review")]]].concat());
    let merged: Vec<_> = merged.chain(fallen).collect();
    let rejected: Vec<_> = data
        .history
        .flags_with(Disposition::Rejected)
        .filter(|it| it.replaced_by.is_none() && data.history.finding_of(it).is_none())
        .map(flag_row)
        .collect();
    let corrected = data.history.submissions.iter().filter_map(|submission| {
        let correction = vec![code(submission.replaced_by.as_ref()?)];
        let decision = vec![text(disposition_name(submission.disposition()))];
        Some([flag_row(submission), vec![decision, correction]].concat())
    });
    let corrected = Vec::from_iter(corrected);
    let mut blocks = Vec::new();
    if !corrected.is_empty() {
        blocks.push(Block::Subheading("Corrected"));
        let header = [
            "Flag",
            "Severity",
            "Lead",
            "Agent",
            "Reason",
            "Cites",
            "Decision",
            "Replaced by",
        ];
        blocks.push(list(&header, corrected));
    }
    if !merged.is_empty() {
        blocks.push(Block::Subheading("Merged"));
        blocks.push(list(
            &[
                "Flag", "Severity", "Lead", "Agent", "Reason", "Cites", "Into",
            ],
            merged,
        ));
    }
    if !rejected.is_empty() {
        blocks.push(Block::Subheading("Rejected"));
        blocks.push(list(
            &["Flag", "Severity", "Lead", "Agent", "Reason", "Cites"],
            rejected,
        ));
    }
    if blocks.is_empty() {
        blocks.push(paragraph("No flag has been merged or rejected."));
    }
    blocks
}

fn flag_row(submission: &Submission) -> Vec<Line> {
    let claim = &submission.flag.claim;
    vec![
        vec![code(&submission.flag.flag_id)],
        vec![severity_badge(claim.severity)],
        vec![text(&claim.title), muted(format!(" · {}", claim.summary))],
        vec![text(&claim.agent_label)],
        Vec::from_iter(
            submission
                .decision
                .as_ref()
                .map(|decision| text(&decision.reason)),
        ),
        separated(claim.query_ids.iter().map(code), ", "),
    ]
}

pub(super) fn queries(data: &ReportData<'_>) -> Vec<Block> {
    let failed = |attempt: &Attempt| {
        let error = attempt.result.as_ref().err()?;
        Some(vec![
            code(error.code.to_string()),
            muted(format!(" {}", error.message)),
        ])
    };
    let rows_if = |attempt: &Attempt, holds: fn(&Answered) -> bool| {
        let answered = attempt
            .result
            .as_ref()
            .ok()
            .filter(|answered| holds(answered))?;
        Some(vec![text(counted(answered.row_count, "row"))])
    };
    let mut blocks = query_list(data, "Failed", failed);
    blocks.extend(query_list(data, "Empty", |attempt| {
        rows_if(attempt, |answered| {
            answered.row_count == 0 && !answered.truncated
        })
    }));
    blocks.extend(query_list(data, "Truncated", |attempt| {
        rows_if(attempt, |answered| answered.truncated)
    }));
    if blocks.is_empty() {
        blocks.push(paragraph(
            "No query failed, came back empty or was truncated.",
        ));
    }
    blocks
}

/// Lists the queries for which `result` gives a line.
fn query_list(
    data: &ReportData<'_>,
    heading: &'static str,
    result: impl Fn(&Attempt) -> Option<Line>,
) -> Vec<Block> {
    let attempts = data.history.attempts.iter().enumerate();
    let rows = attempts.filter_map(|(place, attempt)| {
        let result = result(attempt)?;
        let name = match &attempt.result {
            Ok(answered) => answered.query_id.clone(),
            Err(_) => format!("record {}", attempt.sequence),
        };
        let mut asked = Vec::from_iter(
            attempt
                .purpose
                .iter()
                .map(|purpose| text(format!("{purpose} "))),
        );
        asked.push(Span::Quoted(
            attempt.statement.trim().to_owned(),
            Vec::new(),
        ));
        Some(vec![
            vec![code(name)],
            vec![text(data.agents.name_of_attempt(place))],
            asked,
            result,
        ])
    });
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Subheading(heading)];
    blocks.extend(capped_list(
        &["Query", "Agent", "Purpose and SQL", "Result"],
        rows,
    ));
    blocks
}

pub(super) fn digests(data: &ReportData<'_>) -> Vec<Block> {
    let history = data.history;
    let (Some(opened), Some(head)) = (&history.opened, &history.head_sha256) else {
        return vec![paragraph("An empty ledger has no digests.")];
    };
    let bronze = opened
        .bronze_sha256
        .as_ref()
        .map_or_else(|| muted("not reported"), code);
    let size = format!(
        "{} in {}",
        counted(opened.rows, "event"),
        counted(opened.parquet_files, "Parquet file")
    );
    let head_label = if history.fault.is_some() {
        "Last sound record"
    } else {
        "Ledger head"
    };
    let mut facts = vec![
        (
            "Hunt",
            vec![
                code(&opened.hunt_id),
                muted(format!(
                    " {}, {} records",
                    history.state(),
                    number(history.records)
                )),
            ],
        ),
        (head_label, vec![code(head)]),
        ("Dataset", vec![text(size)]),
        ("Dataset SHA-256", vec![code(&opened.dataset_sha256)]),
        ("Bronze SHA-256", vec![bronze]),
        (
            "Provenance SHA-256",
            vec![(opened.provenance_sha256.as_ref()).map_or_else(|| muted("not recorded"), code)],
        ),
        ("Gates", gates(&opened.gates, !data.caveats.is_empty())),
    ];
    facts.extend(
        data.redaction
            .map(|it| ("Redacted from", vec![code(&it.original_dataset_sha256)])),
    );
    facts.extend(
        history
            .reviews
            .head_sha256
            .iter()
            .map(|it| ("Reviews' head", vec![code(it)])),
    );
    facts.extend(supplied_digests(data));
    let terms = history.terms();
    facts.extend((terms.max_queries).map(|it| ("Query budget", vec![text(it.to_string())])));
    let labels = terms.labels.iter();
    facts.extend(labels.map(|(key, value)| ("Label", vec![code(format!("{key}={value}"))])));
    let writer = concat!("livefire-data ", env!("CARGO_PKG_VERSION"));
    facts.push(("Report written by", vec![text(writer)]));
    if history.fault.is_none() {
        // An open hunt's head moves on.
        let mut command = data.cover.verify_command.clone() + &lacking_options(data);
        if history.is_sealed {
            command += &format!(" --head {head}");
        }
        facts.push(("Check it yourself", vec![code(command)]));
    }
    vec![
        Block::Facts(facts),
        note(
            "Whoever can write the ledger can rewrite its whole chain. A head kept elsewhere, \
             such as in this report, shows whether they did.",
        ),
    ]
}

/// The rules and the lookups that the hunt's queries had, and any other rules of the report's.
fn supplied_digests(data: &ReportData<'_>) -> Vec<(&'static str, Line)> {
    let (theirs, ours) = (&data.hunts_supplied, &data.supplied);
    let digest = |digest: &String, given: Option<&String>| {
        let remark = (given != Some(digest)).then(|| muted(" not given to this report"));
        [code(digest)].into_iter().chain(remark)
    };
    let rules = theirs.rules.iter();
    let rules = rules.map(|it| Vec::from_iter(digest(it, ours.rules_sha256.as_ref())));
    let others = (ours.rules_sha256.iter()).filter(|it| !theirs.rules.contains(*it));
    let others = others.map(|it| vec![code(it), muted(" given only to this report")]);
    let mut facts = Vec::from_iter(rules.chain(others).map(|line| ("Rules SHA-256", line)));
    for (name, digests) in &theirs.lookups {
        let given = ours.lookups.get(name).map(|it| &it.sha256);
        let line = |it| [code(name), text(" ")].into_iter().chain(digest(it, given));
        facts.extend((digests.iter()).map(|it| ("Lookup SHA-256", line(it).collect())));
    }
    facts
}

/// The options for what the hunt had and the report was not given, with a word for each path.
fn lacking_options(data: &ReportData<'_>) -> String {
    let (theirs, ours) = (&data.hunts_supplied, &data.supplied);
    let lacks_rules = !theirs.rules.is_empty() && ours.rules_sha256.is_none();
    let rules = lacks_rules.then(|| " --rules RULES".to_owned());
    // A stranger's ledger may hold any name, and this one goes into a shell.
    let names = theirs.lookups.keys().filter(|name| is_lookup_name(name));
    let lacking = names.filter(|name| !ours.lookups.contains_key(*name));
    let lookups = lacking.map(|name| format!(" --lookup {name}=FILE"));
    rules.into_iter().chain(lookups).collect()
}

/// Lists the dataset's checks that had not passed when the hunt was opened.
fn gates(gates: &Value, has_caveats: bool) -> Line {
    let outcomes = gates.as_object().into_iter().flatten();
    let exceptions: Vec<Span> = outcomes
        .filter(|(_, outcome)| *outcome != "passed")
        .map(|(gate, outcome)| code(format!("{gate}: {}", outcome.as_str().unwrap_or("unknown"))))
        .collect();
    let mut line = match exceptions.is_empty() {
        true => vec![text("All passed")],
        false => [vec![text("Passed, but for ")], separated(exceptions, ", ")].concat(),
    };
    line.extend(has_caveats.then(|| {
        text(". They check only what was imported: see the caveats under Evidence files.")
    }));
    line
}
