//! Who hunted what, and what nobody looked at.

use std::collections::BTreeMap;

use livefire_common::{counted, excerpt, number};

use super::capped_list;
use crate::gaps::coverage::Coverage;
use crate::review::history::citations;
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Layout, Line, Table, Tone, badge, code, muted, note, paragraph, text,
};

/// Further agents share the last column.
const MAX_AGENT_COLUMNS: usize = 20;

pub(super) fn matrices(data: &ReportData<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    if data.agents.agents.is_empty() {
        blocks.push(paragraph("No agent has run a query."));
    } else {
        blocks.push(Block::Subheading("Scopes by agent"));
        blocks.extend(scopes(data));
    }
    match &data.coverage {
        Ok(coverage) => blocks.extend(sourcetypes(data, coverage)),
        Err(reason) => {
            let detail = format!("That needs the hunt's dataset: {reason}.");
            let headline = "The sourcetypes that nobody looked at are not known.";
            blocks.push(Block::Notice(Tone::Warning, headline, detail));
        }
    }
    blocks.extend(hypotheses(data));
    blocks
}

/// Counts per agent, as one row of a matrix.
#[derive(Clone)]
struct AgentCounts(Vec<u64>);

impl AgentCounts {
    fn new(data: &ReportData<'_>) -> Self {
        Self(vec![0; data.agents.agents.len().min(MAX_AGENT_COLUMNS)])
    }

    fn add(&mut self, agent: usize, count: u64) {
        self.0[agent.min(MAX_AGENT_COLUMNS - 1)] += count;
    }

    fn row(self, name: Line, tone: Tone) -> Vec<Line> {
        let cells = self.0.into_iter().map(|count| match count {
            0 => vec![muted("·")],
            count => vec![badge(tone, number(count))],
        });
        std::iter::once(name).chain(cells).collect()
    }
}

fn matrix(data: &ReportData<'_>, corner: &str, rows: Vec<Vec<Line>>) -> Block {
    let agents = &data.agents.agents;
    let mut header = vec![corner.to_owned()];
    header.extend(
        agents
            .iter()
            .take(MAX_AGENT_COLUMNS)
            .map(|agent| excerpt(&agent.name, 30)),
    );
    if agents.len() > MAX_AGENT_COLUMNS {
        header[MAX_AGENT_COLUMNS] =
            format!("{} others", number(agents.len() + 1 - MAX_AGENT_COLUMNS));
    }
    Block::Table(Table {
        layout: Layout::Matrix,
        header,
        rows,
    })
}

fn scopes(data: &ReportData<'_>) -> Vec<Block> {
    let mut flags_by_scope: BTreeMap<&str, AgentCounts> = BTreeMap::new();
    let (mut answered, mut failed) = (AgentCounts::new(data), AgentCounts::new(data));
    for (place, agent) in data.agents.agents.iter().enumerate() {
        for submission in &agent.submissions {
            let scope = flags_by_scope.entry(&submission.flag.claim.hunt_scope);
            scope
                .or_insert_with(|| AgentCounts::new(data))
                .add(place, 1);
        }
        answered.add(place, agent.queries);
        failed.add(place, agent.failed_queries);
    }
    let mut scopes: Vec<_> = flags_by_scope.into_iter().collect();
    scopes.sort_by_key(|(_, tally)| tally.0.iter().position(|&count| count > 0));
    let mut rows: Vec<_> = scopes
        .into_iter()
        .map(|(scope, tally)| tally.row(vec![text(scope)], Tone::Low))
        .collect();
    rows.push(answered.row(vec![muted("Queries answered")], Tone::Plain));
    rows.push(failed.row(vec![muted("Queries failed")], Tone::Plain));
    vec![
        matrix(data, "Flags submitted, by scope", rows),
        note(
            "Only flags carry a scope and a label. A column in brackets holds queries that no \
             label accounts for, such as those of an agent that found nothing.",
        ),
    ]
}

fn sourcetypes(data: &ReportData<'_>, coverage: &Coverage) -> Vec<Block> {
    let mut blocks = Vec::new();
    let seen = coverage
        .by_sourcetype
        .iter()
        .filter(|(_, usage)| !usage.attempts.is_empty());
    let rows: Vec<_> = seen
        .map(|(name, usage)| {
            let mut tally = AgentCounts::new(data);
            for &attempt in &usage.attempts {
                tally.add(data.agents.agent_of_attempt[attempt], 1);
            }
            let name = vec![
                code(name),
                muted(format!(" {}", counted(usage.events, "event"))),
            ];
            tally.row(name, Tone::Low)
        })
        .collect();
    if !rows.is_empty() {
        blocks.push(Block::Subheading("Sourcetypes by agent"));
        blocks.push(matrix(data, "Queries that looked at it", rows));
    }
    blocks.push(Block::Subheading("Sourcetypes that nobody looked at"));
    let unseen = coverage.unseen();
    if unseen.is_empty() {
        blocks.push(paragraph("None: some query looked at each."));
    } else {
        let events: u64 = unseen.iter().map(|(_, events)| events).sum();
        let (count, events) = (
            counted(unseen.len(), "sourcetype"),
            counted(events, "event"),
        );
        let mut line = vec![text(format!("In all, {count} with {events}:"))];
        for (name, events) in unseen {
            line.extend([
                text(" "),
                code(name),
                muted(format!("\u{a0}({})", number(events))),
            ]);
        }
        blocks.push(Block::Paragraph(line));
    }
    blocks.push(note(
        "A query looks at a sourcetype if it filters for it or returns its events. A count per \
         sourcetype does not, nor does a search of everything that finds nothing there.",
    ));
    blocks
}

/// What was tried and led to no flag: the hunt's negative results.
fn hypotheses(data: &ReportData<'_>) -> Vec<Block> {
    let cited = citations(&data.history.submissions);
    let attempts = data.history.attempts.iter().enumerate();
    let mut rows = attempts
        .filter_map(|(place, attempt)| {
            let answered = attempt
                .result
                .as_ref()
                .ok()
                .filter(|answered| !cited.contains_key(answered.query_id.as_str()))?;
            let cells = [
                code(&answered.query_id),
                text(data.agents.name_of_attempt(place)),
                text(attempt.purpose.as_ref()?),
                text(number(answered.row_count)),
            ];
            Some(cells.map(|cell| vec![cell]).to_vec())
        })
        .peekable();
    if rows.peek().is_none() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Subheading("Questions that led to no flag")];
    blocks.extend(capped_list(&["Query", "Agent", "Purpose", "Rows"], rows));
    blocks
}
