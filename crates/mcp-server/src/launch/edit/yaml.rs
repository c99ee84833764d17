//! Hermes's `config.yaml`.
//!
//! `yamlpatch` will not do: it refuses an empty file, and writes LF into one that has CRLF.

use std::ops::Range;

use serde_json::{Value, json};

use super::yaml_tree::{Content, Node, parse};
use super::{
    Entry, TOO_UNUSUAL, inline, line_end, line_start, remove_member, splice, splice_lines,
    string_literal,
};

const SERVERS: &str = "mcp_servers";
const ASSIGN: &str = ": ";
const INDENT: usize = 2;

pub(super) fn set_entry(text: &str, entry: &Entry) -> Result<String, String> {
    let old = parse(text)?;
    let edited = edit(text, &old, entry)?;
    let new = parse(&edited).map_err(|_| TOO_UNUSUAL)?;
    let [old, new] = [old, new].map(|root| Parts::of(root, &entry.name));
    let settings = new.ours.as_ref().map(|ours| ours.entries().len());
    let is_set = settings == Some(entry.settings.len()) && !new.has_duplicate(&entry.name);
    if is_set && old.others() == new.others() {
        Ok(edited)
    } else {
        Err(TOO_UNUSUAL.to_owned())
    }
}

pub(super) fn command_line(text: &str, name: &str) -> Result<Option<Vec<String>>, String> {
    Ok(Parts::of(parse(text)?, name).ours.map(|mut server| {
        let words = ["command", "args"]
            .into_iter()
            .filter_map(|key| server.take(key));
        words.flat_map(Node::into_scalars).collect()
    }))
}

pub(super) fn remove_entry(text: &str, name: &str) -> Result<String, String> {
    let old = parse(text)?;
    let servers = old.get(SERVERS).map(|(_, servers)| servers);
    let Some((servers, (key, ours))) = servers.and_then(|it| Some((it, it.get(name)?))) else {
        return Ok(text.to_owned());
    };
    let edited = if is_flow(text, servers) {
        remove_member(text, key.span.start..ours.span.end)
    } else if servers.entries().len() > 1 {
        splice(text, lines_of(text, servers, name).ok_or(TOO_UNUSUAL)?, "")
    } else {
        // With no server left, the key would have null as its value.
        splice(text, lines_of(text, &old, SERVERS).ok_or(TOO_UNUSUAL)?, "")
    };
    let new = parse(&edited).map_err(|_| TOO_UNUSUAL)?;
    let [old, new] = [old, new].map(|root| Parts::of(root, name));
    match new.ours.is_none() && old.others() == new.others() {
        true => Ok(edited),
        false => Err(TOO_UNUSUAL.to_owned()),
    }
}

/// A document, taken apart around our entry.
struct Parts {
    root: Node,
    servers: Option<Node>,
    ours: Option<Node>,
}

impl Parts {
    fn of(mut root: Node, name: &str) -> Self {
        let mut servers = root.take(SERVERS);
        let ours = servers.as_mut().and_then(|servers| servers.take(name));
        Self {
            root,
            servers,
            ours,
        }
    }

    fn others(&self) -> [&[(Node, Node)]; 2] {
        [
            self.root.entries(),
            self.servers.as_ref().map_or(&[], Node::entries),
        ]
    }

    /// Of a key that occurs twice, the first was edited and the last is read.
    fn has_duplicate(&self, name: &str) -> bool {
        let [root, servers] = self.others();
        root.iter().any(|(key, _)| key.is_key(SERVERS))
            || servers.iter().any(|(key, _)| key.is_key(name))
    }
}

fn edit(text: &str, root: &Node, entry: &Entry) -> Result<String, String> {
    if !root.is_null() && !matches!(root.content, Content::Mapping(_)) {
        return Err("it does not hold a YAML mapping".to_owned());
    }
    let Some((key, servers)) = root.get(SERVERS) else {
        return Ok(add_servers(text, root, entry));
    };
    let is_mapping = matches!(servers.content, Content::Mapping(_));
    if !is_mapping && !servers.is_null() {
        return Err(format!("`{SERVERS}` is not a plain mapping"));
    }
    Ok(match servers.entries().first() {
        None if is_flow(text, root) => {
            let servers_now = json!({ &entry.name: entry.object() });
            splice(text, servers.span.clone(), &inline(&servers_now, ASSIGN))
        }
        None => fill_empty_servers(text, key, servers, entry),
        Some(_) if is_flow(text, servers) => {
            set_in_flow(text, servers, &entry.name, &entry.object())
        }
        Some((first, _)) => set_in_block(text, key, servers, column(text, first), entry),
    })
}

fn add_servers(text: &str, root: &Node, entry: &Entry) -> String {
    if is_flow(text, root) {
        return set_in_flow(text, root, SERVERS, &json!({ &entry.name: entry.object() }));
    }
    let (indent, end) = match root.entries().first() {
        Some((first, _)) => (column(text, first), root.span.end),
        None => (0, text.len()),
    };
    let mut lines = block(entry, indent + INDENT);
    lines.insert(0, format!("{:indent$}{SERVERS}:", ""));
    splice_lines(text, end..end, &lines)
}

/// `mcp_servers:` with nothing, `null` or `{}` after it.
fn fill_empty_servers(text: &str, key: &Node, servers: &Node, entry: &Entry) -> String {
    let written = &text[servers.span.clone()];
    let is_written = written.starts_with(['{', '~', 'n', 'N']);
    let bare = if is_written {
        let start = text[..servers.span.start].trim_end_matches(' ').len();
        splice(text, start..servers.span.end, "")
    } else {
        text.to_owned()
    };
    let below = line_end(&bare, key.span.start);
    splice_lines(
        &bare,
        below..below,
        &block(entry, column(text, key) + INDENT),
    )
}

fn set_in_block(text: &str, key: &Node, servers: &Node, indent: usize, entry: &Entry) -> String {
    let below = line_end(text, key.span.start);
    let lines = lines_of(text, servers, &entry.name).unwrap_or(below..below);
    splice_lines(text, lines, &block(entry, indent))
}

/// The whole lines of the key `name` and its value, in a block mapping.
fn lines_of(text: &str, mapping: &Node, name: &str) -> Option<Range<usize>> {
    let mut keys = mapping.entries().iter().map(|(key, _)| key);
    let earlier = keys.find(|key| key.is_key(name))?;
    let start = line_start(text, earlier.span.start);
    let next = keys.next().map_or(mapping.span.end, |next| next.span.start);
    let mut end = if next == text.len() {
        next
    } else {
        line_start(text, next).max(start)
    };
    // Comments and blank lines before the next key are that key's.
    for line in text[start..end].split_inclusive('\n').rev() {
        if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            break;
        }
        end -= line.len();
    }
    Some(start..end)
}

fn set_in_flow(text: &str, mapping: &Node, name: &str, value: &Value) -> String {
    let value = inline(value, ASSIGN);
    if let Some((_, earlier)) = mapping.get(name) {
        return splice(text, earlier.span.clone(), &value);
    }
    let inside = mapping.span.start + 1;
    let separator = if mapping.entries().is_empty() {
        ""
    } else {
        ", "
    };
    splice(
        text,
        inside..inside,
        &format!("{}: {value}{separator}", string_literal(name)),
    )
}

fn block(entry: &Entry, indent: usize) -> Vec<String> {
    // YAML 1.1 reads `no` and `007` as other things than strings.
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let name = &entry.name;
    let is_plain =
        name.starts_with(char::is_alphabetic) && !KEYWORDS.contains(&&*name.to_lowercase());
    let key = if is_plain {
        name.clone()
    } else {
        string_literal(name)
    };
    let settings = entry
        .lines(ASSIGN)
        .into_iter()
        .map(|line| format!("{:INDENT$}{line}", ""));
    let lines = std::iter::once(format!("{key}:")).chain(settings);
    lines.map(|line| format!("{:indent$}{line}", "")).collect()
}

fn is_flow(text: &str, node: &Node) -> bool {
    matches!(node.content, Content::Mapping(_)) && text[node.span.start..].starts_with('{')
}

fn column(text: &str, node: &Node) -> usize {
    node.span.start - line_start(text, node.span.start)
}
