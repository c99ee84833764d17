//! Codex's `config.toml`.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Document, InlineTable, Item, Key, Table, TableLike};

use super::{
    Entry, TOO_UNUSUAL, inline, line_end, line_start, remove_member, splice, splice_lines,
};

const SERVERS: &str = "mcp_servers";
const ASSIGN: &str = " = ";

pub(crate) fn value(value: &Value) -> String {
    inline(value, ASSIGN)
}

fn parse(text: &str) -> Result<Document<&str>, String> {
    Document::parse(text).map_err(|error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or(text);
        format!(
            "line {} is not TOML: {}",
            before.split('\n').count(),
            error.message()
        )
    })
}

pub(super) fn command_line(text: &str, name: &str) -> Result<Option<Vec<String>>, String> {
    let document = parse(text)?;
    let server = document.get(SERVERS).and_then(|servers| servers.get(name));
    Ok(server.map(|server| {
        let args = server
            .get("args")
            .and_then(Item::as_array)
            .into_iter()
            .flatten();
        let words = server
            .get("command")
            .and_then(Item::as_value)
            .into_iter()
            .chain(args);
        words
            .filter_map(|word| word.as_str())
            .map(str::to_owned)
            .collect()
    }))
}

pub(super) fn remove_entry(text: &str, name: &str) -> Result<String, String> {
    let old = parse(text)?;
    let edited = match old.get(SERVERS) {
        Some(Item::Table(servers)) if servers.contains_key(name) => {
            let statements = statements_of(text, &servers[name]);
            let was_last = statements.last().is_some_and(|it| it.end == text.len());
            let remove = |text: String, lines| splice(&text, lines, "");
            let mut rest = statements.into_iter().rev().fold(text.to_owned(), remove);
            // The blank line that `append` puts before an entry goes too.
            if was_last {
                rest.truncate(line_end(&rest, rest.trim_end().len()));
            }
            rest
        }
        Some(Item::Value(toml_edit::Value::InlineTable(servers))) if servers.contains_key(name) => {
            let span = |(key, item): (&Key, &Item)| Some(key.span()?.start..item.span()?.end);
            remove_member(
                text,
                servers
                    .get_key_value(name)
                    .and_then(span)
                    .ok_or(TOO_UNUSUAL)?,
            )
        }
        _ => text.to_owned(),
    };
    match command_line(&edited, name) {
        Ok(None) => keeps_the_rest(&old, edited, name),
        _ => Err(TOO_UNUSUAL.to_owned()),
    }
}

pub(super) fn set_entry(text: &str, entry: &Entry) -> Result<String, String> {
    let old = parse(text)?;
    let edited = match old.get(SERVERS) {
        None => append(text, entry),
        Some(Item::Table(servers)) => set_in_table(text, servers, entry),
        Some(Item::Value(toml_edit::Value::InlineTable(servers))) => {
            set_in_inline_table(text, servers, entry).ok_or(TOO_UNUSUAL)?
        }
        Some(_) => return Err(format!("`{SERVERS}` is not a table")),
    };
    keeps_the_rest(&old, edited, &entry.name)
}

fn keeps_the_rest(old: &Document<&str>, edited: String, name: &str) -> Result<String, String> {
    let new = Document::parse(&edited).map_err(|_| TOO_UNUSUAL)?;
    let ours = [SERVERS, name];
    if values_but(old.as_table(), &ours) != values_but(new.as_table(), &ours) {
        return Err(TOO_UNUSUAL.to_owned());
    }
    Ok(edited)
}

fn section(entry: &Entry) -> Vec<String> {
    let header = format!("[{SERVERS}.{}]", entry.name);
    [vec![header], entry.lines(ASSIGN)].concat()
}

fn append(text: &str, entry: &Entry) -> String {
    let mut lines = section(entry);
    if text
        .lines()
        .last()
        .is_some_and(|last| !last.trim().is_empty())
    {
        lines.insert(0, String::new());
    }
    splice_lines(text, text.len()..text.len(), &lines)
}

/// An earlier entry may be spread over the file. Ours takes the place of its header, if it has one.
fn set_in_table(text: &str, servers: &Table, entry: &Entry) -> String {
    let Some(earlier) = servers.get(&entry.name) else {
        return append(text, entry);
    };
    let header = earlier
        .as_table()
        .and_then(|table| header_line(text, table));
    let mut edited = text.to_owned();
    for lines in statements_of(text, earlier).into_iter().rev() {
        edited = if header.as_ref() == Some(&lines) {
            splice_lines(&edited, lines, &section(entry))
        } else {
            splice(&edited, lines, "")
        };
    }
    if header.is_some() {
        edited
    } else {
        append(&edited, entry)
    }
}

fn header_line(text: &str, table: &Table) -> Option<Range<usize>> {
    let start = table
        .span()
        .filter(|_| !table.is_implicit() && !table.is_dotted())?
        .start;
    Some(line_start(text, start)..line_end(text, start))
}

fn statements_of(text: &str, item: &Item) -> Vec<Range<usize>> {
    let mut statements = Vec::new();
    collect_statements(text, item, &mut statements);
    statements.sort_by_key(|lines| lines.start);
    statements
}

/// The whole lines of each header and assignment under `item`: a line holds at most one.
fn collect_statements(text: &str, item: &Item, statements: &mut Vec<Range<usize>>) {
    let tables: Vec<&Table> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter().collect(),
        Item::Value(_) | Item::None => {
            let lines = |span: Range<usize>| line_start(text, span.start)..line_end(text, span.end);
            return statements.extend(item.span().map(lines));
        }
    };
    for table in tables {
        statements.extend(header_line(text, table));
        for (_, child) in table {
            collect_statements(text, child, statements);
        }
    }
}

/// Nothing can be added to `mcp_servers = { … }` from outside its braces.
fn set_in_inline_table(text: &str, servers: &InlineTable, entry: &Entry) -> Option<String> {
    let ours = value(&entry.object());
    if let Some(earlier) = servers.get(&entry.name) {
        return Some(splice(text, earlier.span()?, &ours));
    }
    let inside = servers.span()?.start + 1;
    let separator = if servers.is_empty() { " " } else { "," };
    Some(splice(
        text,
        inside..inside,
        &format!(" {} = {ours}{separator}", entry.name),
    ))
}

/// Every value with its path, sorted, but for those at or below the path `skipped`.
fn values_but(table: &dyn TableLike, skipped: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    for (key, item) in table.iter().filter(|&(key, _)| skipped != [key]) {
        let skipped = skipped.strip_prefix(&[key]).unwrap_or_default();
        let below = match item {
            Item::ArrayOfTables(tables) => {
                let each: Vec<_> = tables.iter().map(|table| values_but(table, &[])).collect();
                vec![format!("{each:?}")]
            }
            _ => match item.as_table_like() {
                Some(table) => values_but(table, skipped),
                None => vec![item.to_string().trim().to_owned()],
            },
        };
        values.extend(below.into_iter().map(|value| format!("{key:?}.{value}")));
    }
    values.sort();
    values
}
