//! Logs whose events each start a line: syslog, web access logs, auditd, and any other text.

use livefire_common::Failure;
use livefire_logs::Format;
use livefire_logs::sources::Source;
use livefire_logs::text::{counted_length, is_blank};
use memchr::memmem;

use crate::import::describe::Context;
use crate::import::describe::line::{Description, Start, describe};
use crate::import::limits::{EVENT_BYTES, EVENT_LINES};
use crate::import::notes::Topic;
use crate::import::record::Output;
use crate::import::window::{Line, Window, without_byte_order_mark, without_line_end};

/// How far down a product's first event is looked for, below the legend that explains it.
const OPENING_LINES: usize = 100;
const NO_BREAK_SPACE: &str = "\u{a0}";
const OPENING_BYTES: usize = 64 << 10;

pub(super) fn read(
    format: Format,
    window: &mut Window<'_>,
    output: &mut Output<'_>,
) -> Result<(), Failure> {
    let newline = window.newline;
    let first = first_product(window.peek(OPENING_BYTES), newline);
    let legend_lines = first.filter(|it| it.1.legend).map_or(0, |it| it.0);
    let mut reader = Reader {
        format,
        source: first.map(|(_, source)| source),
        is_first: true,
        next: None,
    };
    while let Some(mut line) = window.next_line() {
        let position = window.position;
        let text = &window.bytes()[..line.text_bytes];
        if position.line <= legend_lines || reader.is_no_event(text) {
            output.notes.not_an_event(position.line, text);
            reader.next = None;
            window.consume(line.total_bytes);
            continue;
        }
        if line.is_cut && position.column == 0 {
            output.oversized(position);
        }
        if !text.contains(&b' ') && memmem::find_iter(text, NO_BREAK_SPACE).nth(2).is_some() {
            output.notes.add(Topic::Malformed, position.line, || {
                "lines have no-break spaces for spaces, as pasted text may, so their fields \
                 cannot be read; replace them and import again"
                    .to_owned()
            });
        }
        let context = output.context();
        let mut event = reader
            .next
            .take()
            .unwrap_or_else(|| describe(text, context));
        if format == Format::Text && event.format == Format::Syslog && event.source.is_none() {
            // In an application's log, the word after the time is seldom a host.
            event.meta.host = None;
        }
        if let Some(length) = frame_length(window, &event) {
            (line.text_bytes, line.total_bytes) = (length, length);
        } else if line.is_cut {
            // What the first piece of an overlong line said goes for its other pieces too.
            reader.next = Some(event.clone());
        } else if let Some(length) = reader.joined_length(window, line, &event, context) {
            (line.text_bytes, line.total_bytes) = (length, length);
            let whole = describe(&window.bytes()[..length], context);
            event = if whole.source.is_some() { whole } else { event };
            output.notes.add(Topic::LinesJoined, position.line, || {
                "lines that start no event of their own were joined to the event above".to_owned()
            });
        }
        reader.is_first = false;
        output.take(window, line.text_bytes, event.meta)?;
        window.consume(line.total_bytes - line.text_bytes);
    }
    Ok(())
}

/// The product of the first line that has a known layout, and how many lines come before that.
pub(crate) fn first_product(head: &[u8], newline: u8) -> Option<(u64, &'static Source)> {
    let lines = head.split(|byte| *byte == newline).take(OPENING_LINES);
    let product = |line| describe(without_byte_order_mark(line), Context::default()).source;
    (0..)
        .zip(lines)
        .find_map(|(before, line)| Some((before, product(line)?)))
}

/// Syslog over TCP may put each message's length before it, and then needs no line ends.
fn frame_length(window: &mut Window<'_>, event: &Description) -> Option<usize> {
    (event.format == Format::Syslog).then_some(())?;
    let (prefix, length) = counted_length(window.bytes())?;
    let end = Some(prefix + length).filter(|end| *end <= EVENT_BYTES)?;
    let (frame, after) = window.peek(end + 16).split_at_checked(end)?;
    // A count that is wrong, as after an edit, leads to no next frame.
    let after = after.trim_ascii_start();
    (after.is_empty() || counted_length(after).is_some()).then(|| without_line_end(frame).len())
}

struct Reader {
    format: Format,
    /// The product of the file's first known line.
    source: Option<&'static Source>,
    is_first: bool,
    /// The next line's description, if looking ahead has made it already.
    next: Option<Description>,
}

impl Reader {
    fn is_no_event(&self, line: &[u8]) -> bool {
        self.source.is_some_and(|source| source.is_no_event(line))
    }

    /// The length of the event that starts with `first`, if it has further lines.
    fn joined_length(
        &mut self,
        window: &mut Window<'_>,
        first: Line,
        event: &Description,
        context: Context<'_>,
    ) -> Option<usize> {
        (event.start > Start::Timeless).then_some(())?;
        let is_multiline = event.source.is_some_and(|it| it.multiline);
        let is_prose = event.format == Format::Text && self.format == Format::Text;
        // Elsewhere an event may start above its time, so it takes only what leads to an indent.
        let is_sure = is_multiline || is_prose && event.start == Start::Leading;
        let newline = window.newline;
        let found = window.measure(|bytes, is_last| {
            // The ends of the lines so far, and of those up to the last indented one.
            let (mut end, mut indented_end, mut at) = (None, None, first.total_bytes);
            for whole in bytes[at..]
                .split_inclusive(|byte| *byte == newline)
                .take(EVENT_LINES)
            {
                (is_last || whole.ends_with(&[newline])).then_some(())?;
                let text = without_line_end(whole);
                if !is_blank(without_byte_order_mark(text)) {
                    let next = describe(without_byte_order_mark(text), context);
                    let is_indented = text.starts_with(b" ") || text.starts_with(b"\t");
                    let goes_on = match next.format {
                        _ if self.is_no_event(text) => false,
                        Format::Text if is_multiline || is_indented => next.start < Start::Leading,
                        Format::Text if is_sure => next.start < Start::Early,
                        Format::Text => is_prose && next.start == Start::Timeless,
                        _ => is_indented && is_multiline,
                    };
                    if !goes_on {
                        let is_whole = is_sure || end == indented_end;
                        return Some(if is_whole {
                            (end, Some(next))
                        } else {
                            (indented_end, None)
                        });
                    }
                    end = Some(at + text.len());
                    indented_end = end.filter(|_| is_indented).or(indented_end);
                } else if is_prose && !is_sure {
                    return Some((indented_end, None));
                }
                at += whole.len();
            }
            // A title's date is not that of all the lines below it.
            let is_whole = at == bytes.len() && (is_multiline || is_sure && !self.is_first);
            (is_last || at < bytes.len())
                .then_some((if is_whole { end } else { indented_end }, None))
        });
        let end;
        (end, self.next) = found?;
        end
    }
}
