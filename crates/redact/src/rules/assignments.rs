//! A secret that follows its name in prose, a URL, a header, a command line or a piece of code.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::extent::{Word, nested_at, trimmed, word_at};
use super::names::{self, Kind, MAX_NAME_BYTES, is_prose};
use super::{Custom, Match, Rule, compiled, looks_random};

/// A header's value ends with its line, and is read up to this length.
const MAX_HEADER_BYTES: usize = 16 << 10;

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let (names, parameters) = (names::last_words(), names::parameters());
    compiled(&format!(r"{names}\b|\b{parameters}="))
});

/// What stands between a name and its value. Each group is one [`Link`].
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    // A console's log may colour the name.
    let colour = r"(?:(?:\x1b|#033)\[[0-9;]*m)*";
    let closing = format!(r#"(?:\\*["'])?(?:\]|%5[Dd])?(?:\[\w*\]){{0,4}}{colour}[ \t]*"#);
    let yaml_block = r"(?:[|>][-+]?[\r\n]+ +)?";
    let words = r"(?i:(?:is|was|to|provided|given|used|[0-9]|encrypted|ascii-text)[ :]+)";
    let links = [
        format!(r"{closing}(?:=>|:=|=)[ \t]*{colour}"),
        format!(r"{closing}:[ \t]*{colour}{yaml_block}"),
        ">".to_owned(),
        format!(r"[ \t]+{words}?"),
        r#"', ?|"[\r\n]{2,}"#.to_owned(),
    ];
    compiled(&format!("^(?:({}))", links.join(")|(")))
});

/// What may stand before a quoted value of a list or of Python, and between two of them.
static OPENING: LazyLock<Regex> = LazyLock::new(|| compiled(r#"^(\[ ?)?[bu]?\\*["']"#));
static NEXT_IN_LIST: LazyLock<Regex> = LazyLock::new(|| compiled(r#"^, ?[bu]?\\*["']"#));

#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Equals,
    Colon,
    /// The name is that of an XML element.
    Tag,
    Blank,
    /// As in Python's `('password', '…')`, or in a part of a form.
    Pair,
}

pub(super) fn in_text(text: &str, custom: &Custom) -> Vec<Match> {
    let built_in = NAME.find_iter(text.as_bytes());
    let ends = built_in.map(|it| it.end() - usize::from(it.as_bytes().ends_with(b"=")));
    let of_user = custom
        .ends_of_names(text)
        .map(|(end, rule)| (end, Some(rule)));
    let mut ends = Vec::from_iter(of_user.chain(ends.map(|end| (end, None))));
    ends.sort_by_key(|it| it.0);
    let (mut matches, mut read_until) = (Vec::new(), 0);
    for (end, rule) in ends {
        // A name inside a value that has been masked, or passed over whole, names nothing.
        if end > read_until
            && let Some(assignment) = Assignment::ending_at(text, end, rule)
        {
            let (place, found) = assignment.secrets(text);
            let was_read = !found.is_empty() || place.len() > MAX_NAME_BYTES;
            read_until = if was_read { place.end } else { end };
            matches.extend(found);
        }
    }
    matches
}

/// The part of a field with no quotes that its name speaks of, unless it is a sentence.
pub(crate) fn bare_field(text: &str, place: Range<usize>) -> Option<Range<usize>> {
    let (before, value) = (&text[..place.start], &text[place.clone()]);
    let has_blanks = value.contains([' ', '\t']);
    let is_sentence = has_blanks && value.split(' ').next().is_some_and(is_prose);
    // A script's line, such as `PGPASSWORD=… pg_dump shop`, reads as a field too.
    let starts_with_all = value.split(' ').next().is_some_and(looks_random);
    let goes_on = value.contains(" -") || (starts_with_all && value.matches(' ').count() > 1);
    match before.ends_with('=') {
        // The rules for prose know better where one word ends.
        true => (has_blanks && !goes_on && !value.contains("#01")).then_some(place),
        false if value.contains("#01") => None,
        false => {
            Some(trimmed(text, place)).filter(|it| !is_sentence && !is_variable(&text[it.clone()]))
        }
    }
}

struct Assignment<'t> {
    before: &'t str,
    name: &'t str,
    /// Or the rule of the user's that names it.
    kind: Result<Kind, Rule>,
    link: Link,
    link_text: &'t str,
    value_start: usize,
}

impl<'t> Assignment<'t> {
    fn ending_at(text: &'t str, end: usize, rule: Option<Rule>) -> Option<Self> {
        let is_in_name = |it: &u8| it.is_ascii_alphanumeric() || b"_-.".contains(it);
        let earlier = text.as_bytes()[..end].iter().rev().take(MAX_NAME_BYTES);
        let mut start = end - earlier.take_while(|it| is_in_name(it)).count();
        // In `API key: …`, the name has two words.
        if text[start..end].eq_ignore_ascii_case("key") && text[..start].ends_with(' ') {
            let word = text[..start - 1].bytes().rev().take(MAX_NAME_BYTES);
            let longer = start - 1 - word.take_while(is_in_name).count();
            start = names::kind_of(&text[longer..end]).map_or(start, |_| longer);
        }
        let (before, name) = (&text[..start], &text[start..end]);
        let link = LINK.captures(&text.as_bytes()[end..])?;
        let link_text = &text[end..end + link.get(0)?.len()];
        let mut links = [
            Link::Equals,
            Link::Colon,
            Link::Tag,
            Link::Blank,
            Link::Pair,
        ]
        .into_iter()
        .zip(1..);
        let is_parameter =
            link_text == "=" && (is_in_url(before) || is_query(before, &text[end..]));
        let kind = match (rule, names::kind_of(name)) {
            (Some(rule), _) => Err(rule),
            (None, _) if is_parameter && names::is_parameter(name) => Ok(Kind::Parameter),
            (None, Some(kind)) => Ok(kind),
            (None, None) => return None,
        };
        Some(Self {
            before,
            name,
            kind,
            link: links.find(|(_, group)| link.get(*group).is_some())?.0,
            link_text,
            value_start: end + link_text.len(),
        })
    }

    fn is_header(&self) -> bool {
        matches!(self.kind, Ok(Kind::Authorization | Kind::Cookie))
    }

    fn is_option(&self) -> bool {
        let starts_word = |text: &str| text.is_empty() || text.ends_with([' ', '\t', '"', '\'']);
        match self.before.strip_suffix('/') {
            Some(before) => starts_word(before),
            None => self.name.starts_with('-') && starts_word(self.before),
        }
    }

    /// The place of the value, and its secrets.
    fn secrets(&self, text: &str) -> (Range<usize>, Vec<Match>) {
        let quote_after = |start: usize, lead: &Regex| {
            let lead = lead.find(&text.as_bytes()[start..])?.as_bytes();
            let quote = lead.iter().position(|it| b"\\\"'".contains(it))?;
            Some(word_at(text, start + quote)).filter(|it| it.is_quoted)
        };
        if let Err(rule) = self.kind
            && let Some(inside) =
                nested_at(text, self.value_start).filter(|_| self.link != Link::Blank)
        {
            return (inside.clone(), vec![(inside, rule)]);
        }
        let opened = quote_after(self.value_start, &OPENING);
        let is_list = opened.is_some() && text[self.value_start..].starts_with('[');
        let mut word = opened.unwrap_or_else(|| self.value(text));
        let (start, mut found) = (word.place.start, self.secrets_of(&word, text));
        while is_list
            && !found.is_empty()
            && let Some(next) = quote_after(word.end, &NEXT_IN_LIST)
        {
            found.extend(self.secrets_of(&next, text));
            word = next;
        }
        (start..word.place.end, found)
    }

    fn secrets_of(&self, word: &Word, text: &str) -> Vec<Match> {
        let value = &text[word.place.clone()];
        let found = match self.kind {
            _ if !self.assigns(word, value, &text[word.end..]) => Vec::new(),
            Ok(kind) => kind.secrets_in(value),
            Err(rule) => vec![(0..value.len(), rule)],
        };
        let start = word.place.start;
        let placed = found.into_iter().map(|(place, rule)| {
            let rule = match rule {
                Rule::Name if self.is_option() => Rule::CommandLine,
                Rule::Name if is_in_url(self.before) => Rule::Url,
                other => other,
            };
            (start + place.start..start + place.end, rule)
        });
        placed.collect()
    }

    fn value(&self, text: &str) -> Word {
        let start = self.value_start;
        let rest = &text[start..text.floor_char_boundary(start + MAX_HEADER_BYTES)];
        let up_to = |is_end: &dyn Fn(char) -> bool| {
            let end = start + rest.find(is_end).unwrap_or(rest.len());
            Word {
                place: start..start + text[start..end].trim_end_matches([' ', '\\']).len(),
                is_quoted: false,
                end,
            }
        };
        if self.link == Link::Tag {
            let closing = format!("</{}>", self.name);
            let mut word = up_to(&|it| it == '<');
            // A user's field takes the elements inside it too.
            if let Some(length) = self.kind.err().and_then(|_| rest.find(&closing)) {
                (word.place.end, word.end) = (start + length, start + length);
            }
            return word;
        }
        let mut word = word_at(text, start);
        let is_header = self.is_header();
        if text[start..].starts_with('[') {
            // Go and Java print a list of one value without quotes.
            let mut inside = up_to(&|it| it == ']' || it.is_control() || (it == ' ' && !is_header));
            let after = text[inside.end..].strip_prefix(']');
            if after.is_some_and(|it| it.is_empty() || it.starts_with([' ', ',', ']', '}', '\n'])) {
                inside.place.start += 1;
                return inside;
            }
        }
        if self.link == Link::Pair && !word.is_quoted {
            word = up_to(&char::is_control);
        } else if is_header && !word.is_quoted {
            // The quote that a command's argument opened with ends the header too.
            let quote = self
                .before
                .chars()
                .next_back()
                .filter(|it| "\"'".contains(*it));
            word = up_to(&|it| it.is_control() || Some(it) == quote);
            word.place = trimmed(text, word.place);
        } else if is_in_url(self.before)
            && let Some(length) = text[word.place.clone()]
                .find('&')
                .filter(|_| !word.is_quoted)
        {
            word.place.end = word.place.start + length;
        }
        word
    }

    /// Whether the word is the name's value, and not just what comes next.
    fn assigns(&self, word: &Word, value: &str, after: &str) -> bool {
        let is_option = self.is_option();
        let is_spaced = self.link_text.ends_with([' ', '\t']);
        if self.link == Link::Tag {
            return self.before.ends_with('<') && after.starts_with("</");
        } else if self.link == Link::Pair {
            let is_tuple = self.before.ends_with("('") && after.starts_with(')');
            return is_tuple || (self.before.ends_with(" name=\"") && !value.starts_with("--"));
        } else if word.is_quoted {
            // In `"password", "user"`, the quote closes the name.
            return self.link != Link::Blank || is_option || self.is_in_prose_of_passwords();
        }
        let is_next_pair = is_spaced && {
            let key = value.trim_end_matches('=').split_once('=').map(|it| it.0);
            key.is_some_and(|it| {
                it.chars()
                    .all(|it| it.is_alphabetic() || "_-.".contains(it))
            })
        };
        let is_code =
            is_variable(value) || value.starts_with(['{', '[', '(']) && !looks_random(value);
        let is_header = self.is_header();
        if !is_header && (is_next_pair || is_code || value.starts_with('=')) {
            return false;
        }
        let starts_sentence = is_prose(value) && (after.starts_with(' ') || value.ends_with(':'));
        match self.link {
            Link::Equals => !(is_spaced && starts_sentence),
            // Mimikatz has commands such as `token::elevate`.
            Link::Colon if value.starts_with(':') => false,
            Link::Colon if is_option || is_header => true,
            // A path, an ARN or the tag of a line of syslog may end in such a name.
            Link::Colon if self.before.ends_with(['/', '\\', ':']) => false,
            Link::Colon => !starts_sentence && !value.ends_with(':') && !value.starts_with("//"),
            _ if is_option => {
                let names_a_user = self.name.to_ascii_lowercase().ends_with("credential");
                !value.starts_with(['-', '/', '<', '|']) && !names_a_user && !is_header
            }
            _ => {
                let is_next_column = self.link_text.starts_with('\t');
                let is_word = value.len() >= 6 && !value.ends_with(':') && !value.contains('/');
                let is_key = value.len() >= 20;
                !is_next_column
                    && self.is_in_prose_of_passwords()
                    && (is_word || is_key)
                    && looks_random(value)
                    && !value.starts_with(['-', '(', '$', '%'])
                    && !value.starts_with("0x")
            }
        }
    }

    /// Whether prose that goes on after this name may state a secret. After `token` or `secret`
    /// it usually names one.
    fn is_in_prose_of_passwords(&self) -> bool {
        let is_setting = self.name.contains('_')
            || self.link_text.trim().len() == 1
            || self.link_text.contains(':');
        let is_word = self.before.is_empty() || self.before.ends_with([' ', '\t', '\n', '(', '"']);
        let is_program = self.name.ends_with("passwd") || self.name == "pwd";
        match self.kind {
            _ if !is_word || is_program => false,
            Ok(Kind::Password) => true,
            Ok(Kind::Token) => is_setting || self.name == "community",
            _ => false,
        }
    }
}

/// IIS and others log a query without its `?`, as a field of its own.
fn is_query(before: &str, after: &str) -> bool {
    before.is_empty() && !after.contains(char::is_whitespace)
}

fn is_in_url(before: &str) -> bool {
    before.ends_with(['?', '&']) || before.ends_with("&amp;")
}

/// One with a digit is as likely to be a password that starts with a dollar.
pub(super) fn is_variable(word: &str) -> bool {
    let is_in_name = |it: char| it.is_alphabetic() || "_.:()".contains(it);
    // A script may go on without a blank, as in `$key = $a;$b = 1`.
    let word = word
        .split(";$")
        .next()
        .unwrap_or_default()
        .replace("($", "(");
    (word.strip_prefix('$')).is_some_and(|name| name.len() > 1 && name.chars().all(is_in_name))
}
