//! The patterns of a plan, as regular expressions.

use regex::{Regex, escape};

/// The `!` belongs to the name of an archive, and a pattern need not spell it.
const SLASH: &str = "!?/";

pub(super) struct Glob {
    /// Matches a path, and so all that lies in it.
    covers: Regex,
    /// Matches a folder or an archive in which something may match.
    leads: Regex,
}

impl Glob {
    /// `parts` are the pattern's pieces between slashes. With none, it matches everything.
    pub(super) fn new(parts: &[&str]) -> Result<Self, String> {
        let (mut covers, mut leads) = (String::new(), String::new());
        for (part, number) in parts.iter().zip(1..) {
            // Each name of a path is matched with the slash before it.
            let (whole, start) = match *part {
                // At the end it is `*`, so that `{host}/**` takes no file for a folder.
                "**" if number < parts.len() => {
                    ("(?:!?/.*?)??".to_owned(), "(?:!?/.*)?".to_owned())
                }
                _ => {
                    let whole = translate(part)?;
                    let start = translate(part.trim_end_matches('!'))?;
                    (format!("{SLASH}{whole}"), format!("{SLASH}{start}"))
                }
            };
            covers.push_str(&whole);
            leads.extend(["(?:", &start]);
        }
        leads.push_str(&")?".repeat(parts.len()));
        let compile = |pattern: String| {
            Regex::new(&format!("(?s)^{pattern}$")).map_err(|_| {
                "has a range that runs backwards, has `{host}` twice, or is too long".to_owned()
            })
        };
        Ok(Self {
            covers: compile(format!("{covers}(?:{SLASH}.*)?"))?,
            leads: compile(leads)?,
        })
    }

    /// `path` starts with a slash, or is empty. Gives what `{host}` stands for, if it is there.
    pub(super) fn covers<'p>(&self, path: &'p str) -> Option<Option<&'p str>> {
        let captures = self.covers.captures(path)?;
        Some(captures.name("host").map(|host| host.as_str()))
    }

    pub(super) fn may_match_in(&self, path: &str) -> bool {
        self.leads.is_match(path) || self.covers.is_match(path)
    }
}

pub(super) fn has_wildcard(part: &str) -> bool {
    part.contains(['*', '?', '[', '{', '\\'])
}

fn translate(part: &str) -> Result<String, String> {
    let (mut regex, mut rest, mut open_braces) = (String::new(), part, 0);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '*' => regex.push_str("[^/]*?"),
            '?' => regex.push_str("[^/]"),
            '[' => {
                let (negation, set) = match rest.strip_prefix(['!', '^']) {
                    Some(set) => ("^/", set),
                    None => ("", rest),
                };
                // A bracket that comes first is one of the set.
                let mut closing = set.match_indices(']').filter(|(at, _)| *at > 0);
                let (end, _) = closing.next().ok_or("has a `[` with no `]`")?;
                let ranges = Vec::from_iter(set[..end].split('-').map(escape));
                regex.extend(["[", negation, &ranges.join("-"), "]"]);
                rest = &set[end + 1..];
            }
            '{' if let Some(after) = rest.strip_prefix("host}") => {
                regex.push_str("(?<host>[^/]+?)");
                rest = after;
            }
            '{' => {
                regex.push_str("(?:");
                open_braces += 1;
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                regex.push(')');
                open_braces -= 1;
            }
            '\\' => return Err("has a backslash; put `/` between folders".to_owned()),
            _ => regex.push_str(&escape(character.encode_utf8(&mut [0; 4]))),
        }
    }
    match open_braces {
        0 => Ok(regex),
        _ => Err("has a `{` with no `}` before the next `/`".to_owned()),
    }
}
