//! Writes a report as GitHub-flavoured Markdown.
//!
//! Untrusted text never starts a line and never holds a line break, so it cannot open a block;
//! what could open a span, a link or a tag is escaped.

use livefire_common::printable_lines;

use super::curves::ticks;
use super::document::{Block, Curve, Document, Lane, Span, Table};
use super::timeline::Axis;
use super::wording::period;

const SKETCH_COLUMNS: i64 = 36;

pub(crate) fn render(document: &Document) -> String {
    let mut parts = vec![
        format!("# {}", escaped(&document.title)),
        escaped(&document.subtitle),
    ];
    for section in &document.sections {
        parts.push(format!("## {}", section.heading));
        parts.extend(section.blocks.iter().map(|each| block(each, "###")));
    }
    parts.join("\n\n") + "\n"
}

fn block(content: &Block, heading_marks: &str) -> String {
    match content {
        Block::Subheading(heading) => format!("{heading_marks} {heading}"),
        Block::Paragraph(spans) | Block::Note(spans) => line(spans),
        Block::Prose(text) => prose(text),
        Block::Notice(_, headline, detail) => format!("> **{headline}** {}", escaped(detail)),
        Block::Figures(figures) => {
            let figures = figures
                .iter()
                .map(|(figure, caption)| format!("**{figure}** {caption}"));
            figures.collect::<Vec<_>>().join(" · ")
        }
        Block::Facts(facts) => {
            let facts = facts
                .iter()
                .map(|(label, spans)| format!("- **{label}:** {}", line(spans)));
            facts.collect::<Vec<_>>().join("\n")
        }
        Block::Table(content) => table(content),
        Block::Sql(statement) => fenced(statement),
        Block::Timeline(lanes) => timeline(lanes),
        Block::Curves(all, most) => curves(all, *most),
        Block::Card(card) => {
            let heading = format!("### {}", escaped(&card.heading));
            let blocks = card.blocks.iter().map(|each| block(each, "####"));
            std::iter::once(heading)
                .chain(blocks)
                .collect::<Vec<_>>()
                .join("\n\n")
        }
    }
}

/// Writes each line as a paragraph. Such text does start a line, so what could open a list or a
/// rule there is escaped too.
fn prose(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let paragraphs = lines.map(|line| {
        let mut line = escaped(line);
        let marker = line.len()
            - line
                .trim_start_matches(|it: char| it.is_ascii_digit())
                .len();
        if line[marker..].starts_with(['-', '+', '=', '.', ')']) {
            line.insert(marker, '\\');
        }
        line
    });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn table(table: &Table) -> String {
    let rows = table
        .rows
        .iter()
        .map(|row| row.iter().map(|cell| line(cell)).collect());
    grid(
        table.header.iter().map(|name| escaped(name)).collect(),
        rows,
    )
}

/// Gives each curve's mean at round numbers of queries.
fn curves(curves: &[Curve], most_queries: u64) -> String {
    let ticks = &ticks(most_queries)[1..];
    let rows = curves.iter().map(|curve| {
        let recalls = ticks.iter().map(|queries| {
            let reached = curve.steps.iter().rfind(|step| step.0 <= *queries);
            format!("{:.2}", reached.map_or(0.0, |step| step.1))
        });
        [escaped(&curve.label)].into_iter().chain(recalls).collect()
    });
    let header = ticks.iter().map(u64::to_string);
    grid(
        ["Queries".to_owned()].into_iter().chain(header).collect(),
        rows,
    )
}

fn timeline(lanes: &[Lane]) -> String {
    let axis = Axis::over(lanes);
    let rows = lanes.iter().map(|lane| {
        let sketch = format!("`{}`", axis.sketch(lane, SKETCH_COLUMNS));
        vec![period(lane.first, lane.last), sketch, escaped(&lane.label)]
    });
    grid(
        ["When", "Events", "Finding"].map(String::from).to_vec(),
        rows,
    )
}

fn grid(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); header.len()];
    let lines = [header, rule].into_iter().chain(rows);
    let lines = lines.map(|cells| format!("| {} |", cells.join(" | ")));
    lines.collect::<Vec<_>>().join("\n")
}

/// The fence is longer than any run of backticks inside it.
fn fenced(statement: &str) -> String {
    let longest_run = statement
        .split(|character| character != '`')
        .map(str::len)
        .max();
    let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
    format!("{fence}sql\n{}\n{fence}", printable_lines(statement))
}

fn line(spans: &[Span]) -> String {
    let mut written = String::new();
    // Neighbouring texts are escaped as one, so that no pattern hides across their seam.
    let mut prose = String::new();
    for span in spans {
        let markup = match span {
            Span::Text(text) | Span::Muted(text) | Span::Time(text) | Span::Link { text, .. } => {
                prose.push_str(text);
                continue;
            }
            Span::Badge(_, text) => format!("**{}**", escaped(text)),
            Span::Code(text) | Span::Quoted(text, _) => literal(text),
        };
        written += &escaped(&std::mem::take(&mut prose));
        written += &markup;
    }
    written + &escaped(&prose)
}

/// Writes a code span where every renderer would keep it one, and escaped text otherwise.
fn literal(text: &str) -> String {
    let shown = printable_lines(text).replace(['\n', '\t'], " ");
    if shown.trim().is_empty() || shown.contains(['`', '|', '<']) || shown.contains("](") {
        escaped(text)
    } else {
        format!("`{shown}`")
    }
}

fn escaped(text: &str) -> String {
    let shown = printable_lines(text);
    let mut written = String::with_capacity(shown.len());
    for (place, character) in shown.char_indices() {
        let (before, after) = (&shown[..place], &shown[place + character.len_utf8()..]);
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' | '{' | '}' => true,
            '(' => before.ends_with(']'),
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            // Bare addresses would become links.
            ':' => after.starts_with("//"),
            '.' => before
                .as_bytes()
                .last_chunk()
                .is_some_and(|end: &[u8; 3]| end.eq_ignore_ascii_case(b"www")),
            '@' => true,
            _ => false,
        };
        match character {
            '<' => written.push_str("&lt;"),
            '>' => written.push_str("&gt;"),
            '&' => written.push_str("&amp;"),
            '\n' | '\t' => written.push(' '),
            _ if is_markup => written.extend(['\\', character]),
            _ => written.push(character),
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_is_left_readable() {
        let title = "User web_deploy (203.0.113.66) ran aws:cloudtrail calls; 100% denied!";
        assert_eq!(escaped(title), title);
        assert_eq!(
            literal(r"C:\Windows\updsvc.exe"),
            r"`C:\Windows\updsvc.exe`"
        );
    }

    #[test]
    fn markup_is_escaped() {
        assert_eq!(
            escaped("![a](http://b)\n# <i>"),
            r"!\[a\]\(http\://b) \# &lt;i&gt;"
        );
        assert_eq!(prose("- a\n\n    12. b\n==="), "\\- a\n\n12\\. b\n\n\\===");
        assert_eq!(literal("a`|b"), r"a\`\|b");
        assert_eq!(fenced("'\n````\n'"), "`````sql\n'\n````\n'\n`````");
    }
}
