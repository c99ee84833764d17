//! The start of the audit: who found what, how far it was checked, and the queries behind it.

use livefire_common::{counted, excerpt, number};
use livefire_ledger::QueryReference;

use super::{link, ranks, severity_badge};
use crate::review::history::grounded_values;
use crate::review::report::data::{CitedQuery, ReportData};
use crate::review::report::document::{
    Block, Card, Line, Tone, badge, code, list, muted, note, paragraph, text,
};
use crate::review::report::evidence::Evidence;
use crate::review::report::finding::Finding;

const MAX_STATEMENT_CHARACTERS: usize = 20_000;

pub(super) fn overview(data: &ReportData<'_>) -> Vec<Block> {
    let mut blocks = vec![
        paragraph("The rest of this report is for whoever checks the hunt itself."),
        figures(data),
    ];
    if !data.findings.is_empty() {
        let header = ["No.", "Severity", "Finding", "Grounded", "Replay", "Agent"];
        blocks.push(list(&header, data.findings.iter().map(|it| row(data, it))));
    }
    blocks.push(note(
        "The ledger records each flag as model_submitted_unverified. Replay shows that a statement \
         gives the rows shown, and a statement can return anything. A grounded value is in those \
         rows and in some event, not always one that the rows name. Only the events shown as the \
         dataset has them owe nothing to the agent's SQL. None of this shows that a reading is right.",
    ));
    if !data.cited_queries.is_empty() {
        blocks.push(Block::Subheading("The queries that the findings cite"));
        blocks.extend(data.cited_queries.iter().map(|it| card(data, it)));
    }
    blocks
}

fn figures(data: &ReportData<'_>) -> Block {
    let totals = data.history.totals;
    let mut figures = vec![
        super::figure(data.agents.headcount(), "agent", "agents"),
        super::figure(
            (totals.queries + totals.failed_queries) as usize,
            "query",
            "queries",
        ),
        super::figure(totals.flags as usize, "flag", "flags"),
    ];
    let (grounded, values) = grounded_values(data.findings.iter().map(|it| it.submission));
    if values > 0 {
        figures.push((
            format!("{} of {}", number(grounded), number(values)),
            "values grounded",
        ));
    }
    if let Ok(coverage) = &data.coverage {
        let all = coverage.by_sourcetype.len();
        let seen = all - coverage.unseen().len();
        figures.push((
            format!("{} of {}", number(seen), number(all)),
            "sourcetypes examined",
        ));
    }
    Block::Figures(figures)
}

fn row(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<Line> {
    let flag = &finding.submission.flag;
    let grounded = match grounded_values([finding.submission]) {
        (_, 0) => muted("no values"),
        (grounded, all) if grounded == all => text(format!("{grounded} of {all}")),
        (grounded, all) => badge(Tone::Warning, format!("{grounded} of {all}")),
    };
    let cells = [
        muted(finding.rank.to_string()),
        severity_badge(finding.severity()),
        link(finding, finding.title().to_owned()),
        grounded,
        data.replay.of_flag(flag).badge(),
        text(&flag.claim.agent_label),
    ];
    cells.map(|cell| vec![cell]).to_vec()
}

fn card(data: &ReportData<'_>, cited: &CitedQuery) -> Block {
    let reference = &cited.reference;
    let (verdict, reason) = data.replay.of_query(&reference.query_id);
    let mut about = vec![
        muted(format!(
            "Returned {} · replay ",
            counted(reference.row_count, "row")
        )),
        verdict.badge(),
    ];
    about.extend(reason.map(|reason| muted(format!(" {reason}"))));
    if reference.truncated {
        about.extend([muted(" · "), badge(Tone::Warning, "truncated")]);
    }
    about.push(muted(" · cited by "));
    about.extend(ranks(
        cited.findings.iter().map(|&place| &data.findings[place]),
    ));
    let statement = excerpt(reference.statement.trim(), MAX_STATEMENT_CHARACTERS);
    let mut blocks = vec![Block::Paragraph(about), Block::Sql(statement)];
    blocks.extend(rows(reference, &cited.evidence));
    blocks.push(Block::Note(vec![
        text("Result SHA-256: "),
        code(&reference.result_sha256),
    ]));
    let purpose = cited.purpose.as_ref().map(|it| format!(": {it}"));
    Block::Card(Card {
        anchor: reference.query_id.clone(),
        tone: Tone::Plain,
        heading: reference.query_id.clone() + &purpose.unwrap_or_default(),
        blocks,
    })
}

/// The rows that were picked from a query's, and what was left out.
pub(super) fn rows(reference: &QueryReference, evidence: &Evidence) -> Vec<Block> {
    let shown = evidence.table.rows.len();
    if shown == 0 {
        return Vec::new();
    }
    let mut cuts = Vec::new();
    if (shown as u64) < reference.row_count {
        let rows = counted(reference.row_count, "row");
        cuts.push(format!(
            "Showing {shown} of {rows}, those with the flagged values first."
        ));
    }
    if evidence.columns_left_out > 0 {
        cuts.push(format!(
            "Not shown: {}.",
            counted(evidence.columns_left_out, "column")
        ));
    }
    let cuts = (!cuts.is_empty()).then(|| note(cuts.join(" ")));
    [Block::Table(evidence.table.clone())]
        .into_iter()
        .chain(cuts)
        .collect()
}
