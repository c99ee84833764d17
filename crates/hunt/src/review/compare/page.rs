//! Writes a comparison as a page, as Markdown or as JSON.

use std::path::Path;

use livefire_common::files::Replacement;
use livefire_common::{Code, Failure, counted, json};

use super::measures::{MEASURES, Measure};
use super::statistics::Unit;
use super::{ByMeasure, Comparison, Estimate, Group};
use crate::review::report::document::{Block, Curve, Document, Line, Section, Tone};
use crate::review::report::document::{badge, code, list, muted, note, paragraph, text};
use crate::review::report::{Format, html, markdown, output};

const METHOD: &str = "Each figure is a mean with its 95% interval. Hunts of one dataset are \
    averaged first. Ratios leave out clean datasets, and false flags count only there.";
const PAIRING: &str = "Each figure is the first group's less the second's, on the datasets that \
    both hunted. One that is marked * has an interval that leaves out zero. No allowance is made \
    for the number of figures, so one in twenty may be marked by chance.";

/// A file that is about to be written. It is opened first, so that a bad path fails at once.
pub struct ComparisonFile<'a> {
    path: &'a Path,
    render: fn(&Comparison) -> String,
    draft: Replacement,
}

impl<'a> ComparisonFile<'a> {
    pub fn begin(path: &'a Path) -> Result<Self, Failure> {
        let is_json = (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let render: fn(&Comparison) -> String = match Format::of(path) {
            Ok(Format::Html) => |it| html::render(&document(it)),
            Ok(Format::Markdown) => |it| markdown::render(&document(it)),
            _ if is_json => |it| json::printable(&serde_json::json!(it), true),
            _ => {
                return Err(Failure::new(
                    Code::UnknownReportFormat,
                    format!("a comparison cannot be written as {}", path.display()),
                    "End --out in .html, .md or .json.",
                ));
            }
        };
        let draft = Replacement::begin_for_sending(path)
            .map_err(|error| output::write_failed(path, &error))?;
        Ok(Self {
            path,
            render,
            draft,
        })
    }

    /// The file is replaced whole, or not at all.
    pub fn write(self, comparison: &Comparison) -> Result<(), Failure> {
        let written = self.draft.write((self.render)(comparison).as_bytes());
        (written.and_then(|()| self.draft.commit()))
            .map_err(|error| output::write_failed(self.path, &error))
    }
}

fn document(comparison: &Comparison) -> Document {
    let by = comparison.by.join(", ");
    let section = |anchor, heading, blocks| Section {
        anchor,
        heading,
        blocks,
    };
    let sections = [
        section("ranking", "Ranking", ranking(comparison, &by)),
        section("curves", "Recall against queries", curves(comparison)),
        section("differences", "Differences", differences(comparison)),
        section("skipped", "Skipped hunts", skipped(comparison)),
    ];
    Document {
        title: format!("Hunts compared by {by}"),
        subtitle: format!(
            "{} in {}",
            counted(comparison.hunts.len(), "hunt"),
            counted(comparison.groups.len(), "group")
        ),
        sections: (sections.into_iter().filter(|it| !it.blocks.is_empty())).collect(),
    }
}

fn ranking(comparison: &Comparison, by: &str) -> Vec<Block> {
    let warnings = comparison.warnings.iter();
    let mut blocks =
        Vec::from_iter(warnings.map(|it| Block::Notice(Tone::Warning, "Take care.", it.clone())));
    let rows = comparison.groups.iter().map(|group| {
        let counts = format!("{} on {}", group.hunts, counted(group.datasets, "dataset"));
        let names = [group.rank.to_string(), group.name.clone(), counts];
        row(&names, &group.means, |it, measure| {
            figure(it, measure, false)
        })
    });
    blocks.extend([list(&header(&["Rank", by, "Hunts"]), rows), note(METHOD)]);
    let of_one_dataset = MEASURES.iter().enumerate().filter(|(place, _)| {
        let mut means = comparison.groups.iter().filter_map(|it| it.means.0[*place]);
        means.any(|it| it.unit == Unit::Hunt)
    });
    let of_one_dataset = Vec::from_iter(of_one_dataset.map(|(_, it)| it.heading));
    if !of_one_dataset.is_empty() {
        blocks.push(note(format!(
            "These rest on one dataset, so their intervals say how its hunts vary, and nothing of \
             other datasets: {}.",
            of_one_dataset.join(", ")
        )));
    }
    blocks
}

fn curves(comparison: &Comparison) -> Vec<Block> {
    let curve = |group: &Group| Curve {
        label: group.name.clone(),
        steps: Vec::from_iter(group.recall_by_queries.iter().map(|point| {
            let Estimate { mean, interval, .. } = point.recall;
            (point.queries, mean, interval.unwrap_or((mean, mean)))
        })),
    };
    let curves = comparison.groups.iter().map(curve);
    let curves = Vec::from_iter(curves.filter(|it| !it.steps.is_empty()));
    if curves.is_empty() {
        return Vec::new();
    }
    let most_queries = comparison.hunts.iter().map(|it| it.queries_tried).max();
    vec![
        paragraph(
            "The share of the attacks that had been flagged once so many queries were spent, \
             failed ones included.",
        ),
        Block::Curves(curves, most_queries.unwrap_or_default()),
    ]
}

fn differences(comparison: &Comparison) -> Vec<Block> {
    let rows = comparison.differences.iter().map(|it| {
        let names = [it.first.clone(), it.second.clone()];
        row(&names, &it.means, |it, measure| {
            figure(&it.estimate, measure, it.differs == Some(true))
        })
    });
    match comparison.differences.is_empty() {
        true => Vec::new(),
        false => vec![list(&header(&["First", "Second"]), rows), note(PAIRING)],
    }
}

fn skipped(comparison: &Comparison) -> Vec<Block> {
    let rows = comparison.skipped.iter();
    let rows = rows.map(|it| vec![vec![code(&it.hunt_id)], vec![text(&it.reason)]]);
    Vec::from_iter((!comparison.skipped.is_empty()).then(|| list(&["Hunt", "Why"], rows)))
}

fn header<'a>(first: &[&'a str]) -> Vec<&'a str> {
    let measures = MEASURES.iter().map(|it| it.heading);
    first.iter().copied().chain(measures).collect()
}

fn row<T>(names: &[String], means: &ByMeasure<T>, cell: fn(&T, &Measure) -> Line) -> Vec<Line> {
    let figures = means.0.iter().zip(&MEASURES).map(|(mean, measure)| {
        (mean.as_ref()).map_or_else(|| vec![muted("none")], |it| cell(it, measure))
    });
    (names.iter().map(|it| vec![text(it)]).chain(figures)).collect()
}

fn figure(estimate: &Estimate, measure: &Measure, is_marked: bool) -> Line {
    let written = format!("{estimate:.*}", if measure.is_ratio() { 2 } else { 1 });
    let (mean, interval) = written.split_once(' ').unwrap_or((&written, ""));
    let mean = match is_marked {
        true => badge(Tone::Low, format!("{mean}*")),
        false => text(mean),
    };
    vec![mean, text(" "), muted(interval)]
}
