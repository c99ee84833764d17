//! What the import left out or guessed, which bears on every finding and on every silence.

use livefire_common::{counted, number};
use livefire_data_host::{Caveat, CaveatKind};

use crate::review::report::document::{Block, Line, Tone, code, list, muted, text};

/// Each lost file is worth a row, while guesses are much the same for every file.
const MAX_ROWS_FOR_A_GUESS: usize = 3;

fn is_loss(caveat: &Caveat) -> bool {
    matches!(
        caveat.kind,
        CaveatKind::SkippedFiles | CaveatKind::PartialFiles
    )
}

pub(super) fn notice(caveats: &[Caveat]) -> Option<Block> {
    caveats.first()?;
    let headline = match caveats.iter().any(is_loss) {
        true => "The dataset does not hold all of the logs.",
        false => "The dataset has caveats.",
    };
    let sentences = Vec::from_iter(caveats.iter().map(|caveat| {
        let events = caveat.events.map(|it| format!("{} in ", number(it)));
        format!(
            "{}: {}{}.",
            name(caveat),
            events.unwrap_or_default(),
            counted(caveat.files, "file")
        )
    }));
    Some(Block::Notice(
        Tone::Warning,
        headline,
        sentences.join(" ") + " See Evidence files.",
    ))
}

pub(super) fn details(caveats: &[Caveat]) -> Vec<Block> {
    if caveats.is_empty() {
        return Vec::new();
    }
    vec![
        Block::Subheading("Caveats"),
        list(
            &["Caveat", "File", "What import said"],
            caveats.iter().flat_map(rows),
        ),
    ]
}

fn name(caveat: &Caveat) -> &'static str {
    match caveat.kind {
        CaveatKind::SkippedFiles => "Skipped",
        CaveatKind::PartialFiles => "Only partly imported",
        CaveatKind::EventsWithoutTime => "Events with no time",
        CaveatKind::GuessedYear => "Year guessed",
        CaveatKind::GuessedZone => "Time zone guessed",
        CaveatKind::GuessedDateOrder => "Order of day and month guessed or unknown",
        CaveatKind::DoubtfulTimes => "Times in doubt",
        CaveatKind::DoubtfulRecords => "Malformed or oversized records",
        CaveatKind::UnreadableProvenance => "Provenance unreadable",
    }
}

fn rows(caveat: &Caveat) -> Vec<Vec<Line>> {
    let row = |file, said| vec![vec![text(name(caveat))], vec![file], said];
    let most = if is_loss(caveat) {
        usize::MAX
    } else {
        MAX_ROWS_FOR_A_GUESS
    };
    let examples = caveat.examples.iter().take(most);
    let mut rows = Vec::from_iter(examples.map(|it| row(code(&it.path), vec![text(&it.message)])));
    let more = caveat.files.saturating_sub(rows.len());
    if more > 0 {
        let where_to_look = vec![muted("See the dataset's manifests/provenance.json.")];
        rows.push(row(
            muted(format!("and {} more", number(more))),
            where_to_look,
        ));
    }
    rows
}
