//! Values that are known by their place: in a row, in a table, or alone on a line.

use std::ops::ControlFlow;

use memchr::memchr_iter;

use super::{Escaped, Pair, Visitor, split_word};

/// With no `separator`, blanks part the values. An empty value, or `-`, is not set.
pub(crate) fn visit_row<'a>(
    row: &'a str,
    names: &'a [String],
    separator: Option<char>,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<()> {
    let mut rest = row.trim_end_matches(['\r', '\n']);
    for name in names {
        let value;
        (value, rest) = split_value(rest, separator);
        if !name.is_empty() && !matches!(value.written(), "" | "-") {
            visitor(Pair::new(name, value))?;
        }
    }
    ControlFlow::Continue(())
}

fn split_value(text: &str, separator: Option<char>) -> (Escaped<'_>, &str) {
    let text = separator.map_or(text.trim_ascii_start(), |_| text);
    let enclosed = match (text.as_bytes().first(), separator) {
        (Some(b'"'), Some(_)) => split_enclosed(text, b'"', Escaped::Doubled, separator),
        (Some(b'\''), Some(_)) => split_enclosed(text, b'\'', Escaped::Quoted, separator),
        (Some(b'"'), None) => split_enclosed(text, b'"', Escaped::Bytes, None),
        (Some(b'['), None) => split_enclosed(text, b']', Escaped::No, None),
        _ => None,
    };
    enclosed.unwrap_or_else(|| {
        let (value, rest) = match separator {
            Some(separator) => text.split_once(separator).unwrap_or((text, "")),
            None => split_word(text),
        };
        (Escaped::No(value), rest)
    })
}

/// Not every writer escapes its quotes, so only one that ends the column closes it.
fn split_enclosed<'a>(
    text: &'a str,
    close: u8,
    escaped: fn(&'a str) -> Escaped<'a>,
    separator: Option<char>,
) -> Option<(Escaped<'a>, &'a str)> {
    let inside = &text[1..];
    let escape = match escaped("") {
        Escaped::Doubled(_) => close,
        _ => b'\\',
    };
    memchr_iter(close, inside.as_bytes()).find_map(|end| {
        let rest = match &inside[end + 1..] {
            "" => "",
            after => after.strip_prefix(separator.unwrap_or(' '))?,
        };
        let escapes = inside[..end].bytes().rev().take_while(|it| *it == escape);
        (escapes.count() % 2 == 0).then(|| (escaped(&inside[..end]), rest))
    })
}

/// A line of names and then rows, as `ps` prints them. The last column may hold blanks.
pub(crate) fn visit_table<'a>(table: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let mut lines = table.lines();
    let header = lines.next().unwrap_or_default();
    let split = |text: &'a str| match header.contains('\t') {
        true => text.split_once('\t').unwrap_or((text, "")),
        false => split_word(text),
    };
    let (mut names, mut rest) = (Vec::new(), header.trim_ascii_end());
    while !rest.is_empty() {
        let name;
        (name, rest) = split(rest);
        // `Local Address  Foreign Address` cannot be told from four columns.
        if names.contains(&name.trim_ascii()) {
            return ControlFlow::Continue(());
        }
        names.push(name.trim_ascii());
    }
    for mut row in lines {
        for (name, number) in names.iter().zip(1..) {
            let value;
            (value, row) = if number < names.len() {
                split(row)
            } else {
                (row, "")
            };
            // An empty cell counts, so that `name[3]` is the fourth row's in every column.
            visitor(Pair::new(name, Escaped::No(value.trim_ascii())))?;
        }
    }
    ControlFlow::Continue(())
}

/// A row of CSV whose cells are each `key=value` or `key="value"`.
pub(crate) fn visit_pair_per_cell<'a>(
    mut row: &'a str,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<()> {
    row = row.trim_ascii_end();
    while row.starts_with('"')
        && let Some((cell, rest)) = split_enclosed(row, b'"', Escaped::Doubled, Some(','))
    {
        if let Some((name, value)) = cell.written().split_once('=') {
            let inside = value
                .strip_prefix("\"\"")
                .and_then(|it| it.strip_suffix("\"\""));
            visitor(Pair::new(name, Escaped::Doubled(inside.unwrap_or(value))))?;
        }
        row = rest.trim_start_matches(',');
    }
    ControlFlow::Continue(())
}

/// One `key=value` on each line. Quotes inside a quoted value are not escaped.
pub(crate) fn visit_pair_per_line<'a>(
    text: &'a str,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<()> {
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let value = value.trim_ascii_end();
        let inside = value.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        visitor(Pair::new(name, Escaped::No(inside.unwrap_or(value))))?;
    }
    ControlFlow::Continue(())
}
