//! A YAML document as a tree that knows where each node is in the text.

use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span};

const MAX_DEPTH: usize = 100;

#[derive(Debug)]
pub(super) struct Node {
    /// In bytes. A block collection reaches to whatever follows it.
    pub span: Range<usize>,
    pub content: Content,
}

#[derive(Debug, PartialEq)]
pub(super) enum Content {
    Scalar(String, ScalarStyle),
    Alias,
    Sequence(Vec<Node>),
    Mapping(Vec<(Node, Node)>),
}

/// The same content, wherever it stands.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.content == other.content
    }
}

impl Node {
    pub(super) fn is_key(&self, name: &str) -> bool {
        matches!(&self.content, Content::Scalar(text, _) if text == name)
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar(text, ScalarStyle::Plain)
            if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// A mapping's key `name`, and its value.
    pub(super) fn get(&self, name: &str) -> Option<&(Node, Node)> {
        self.entries().iter().find(|(key, _)| key.is_key(name))
    }

    /// The text of a scalar, or of each scalar in a sequence.
    pub(super) fn into_scalars(self) -> Vec<String> {
        match self.content {
            Content::Scalar(text, _) => vec![text],
            Content::Sequence(items) => items.into_iter().flat_map(Self::into_scalars).collect(),
            _ => Vec::new(),
        }
    }

    /// Removes and returns a mapping's value for `name`.
    pub(super) fn take(&mut self, name: &str) -> Option<Node> {
        let Content::Mapping(entries) = &mut self.content else {
            return None;
        };
        let position = entries.iter().position(|(key, _)| key.is_key(name))?;
        Some(entries.remove(position).1)
    }

    /// A mapping's entries; anything else has none.
    pub(super) fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Mapping(entries) => entries,
            _ => &[],
        }
    }
}

/// The root of the only document. An empty text has a null one.
pub(super) fn parse(text: &str) -> Result<Node, String> {
    let events: Result<Vec<_>, _> = Parser::new_from_str(text).collect();
    let mut events = events.map_err(|error| format!("it is not YAML: {error}"))?;
    events.retain(|(event, _)| {
        !matches!(
            event,
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd
        )
    });
    let line_starts = text.match_indices('\n').map(|(end, _)| end + 1);
    let mut reader = Reader {
        text,
        line_starts: std::iter::once(0).chain(line_starts).collect(),
        events: events.into_iter(),
    };
    let mut documents = reader.children(0)?.0;
    if documents.len() > 1 {
        return Err("it holds more than one YAML document".to_owned());
    }
    Ok(documents.pop().unwrap_or(Node {
        span: 0..0,
        content: Content::Scalar(String::new(), ScalarStyle::Plain),
    }))
}

struct Reader<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    events: std::vec::IntoIter<(Event<'a>, Span)>,
}

impl Reader<'_> {
    /// The nodes up to the end of the collection that is open, and the offset of that end.
    fn children(&mut self, depth: usize) -> Result<(Vec<Node>, usize), String> {
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply".to_owned());
        }
        let mut nodes = Vec::new();
        while let Some((event, span)) = self.events.next() {
            let (start, mut end) = (self.offset(span.start), self.offset(span.end));
            let content = match event {
                Event::Scalar(text, style, ..) => Content::Scalar(text.into_owned(), style),
                Event::Alias(_) => Content::Alias,
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    let children;
                    (children, end) = self.children(depth + 1)?;
                    if self.text[start..].starts_with(['{', '['])
                        && self.text[end..].starts_with(['}', ']'])
                    {
                        end += 1;
                    }
                    match event {
                        Event::SequenceStart(..) => Content::Sequence(children),
                        _ => Content::Mapping(pairs(children)),
                    }
                }
                _ => return Ok((nodes, start)),
            };
            nodes.push(Node {
                span: start..end.max(start),
                content,
            });
        }
        Ok((nodes, self.text.len()))
    }

    /// Markers count characters, and lines from one.
    fn offset(&self, marker: Marker) -> usize {
        let line = self.line_starts.get(marker.line().saturating_sub(1));
        line.and_then(|&start| Some(start + self.text[start..].char_indices().nth(marker.col())?.0))
            .unwrap_or(self.text.len())
    }
}

fn pairs(nodes: Vec<Node>) -> Vec<(Node, Node)> {
    let mut nodes = nodes.into_iter();
    std::iter::from_fn(|| Some((nodes.next()?, nodes.next()?))).collect()
}
