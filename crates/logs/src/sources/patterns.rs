//! Several regular expressions that are searched at once. A group's name may be any text.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, Match};

/// Each expression is compiled when it is first needed, because a run meets few of them.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(from = "Vec<String>")]
pub(crate) struct Patterns {
    patterns: Vec<Pattern>,
    any: OnceLock<Regex>,
}

#[derive(Debug)]
struct Pattern {
    /// With its groups called `g0`, `g1` and so on.
    expression: String,
    names: Vec<String>,
    compiled: OnceLock<Regex>,
}

impl From<Vec<String>> for Patterns {
    fn from(written: Vec<String>) -> Self {
        let pattern = |written: &String| {
            let mut pieces = written.split("(?<");
            let mut expression = pieces.next().unwrap_or_default().to_owned();
            let mut names = Vec::new();
            for (name, after) in pieces.filter_map(|piece| piece.split_once('>')) {
                expression += &format!("(?<g{}>{after}", names.len());
                names.push(name.to_owned());
            }
            Pattern {
                expression,
                names,
                compiled: OnceLock::new(),
            }
        };
        Self {
            patterns: written.iter().map(pattern).collect(),
            any: OnceLock::new(),
        }
    }
}

/// Classes such as `\w` are ASCII's, which compile many times faster than Unicode's.
pub(crate) fn compile(expressions: &[&str], groups: WhichCaptures) -> Regex {
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .configure(Regex::config().which_captures(groups).utf8_empty(false))
        .build_many(expressions)
        .unwrap_or_else(|error| panic!("a built-in pattern is wrong: {error:?}"))
}

impl Patterns {
    fn any(&self) -> &Regex {
        self.any.get_or_init(|| {
            let all = Vec::from_iter(self.patterns.iter().map(|it| it.expression.as_str()));
            compile(&all, WhichCaptures::Implicit)
        })
    }

    /// The first pattern that matches the start of the text, and the length of its match.
    pub(crate) fn at_start(&self, text: &[u8]) -> Option<Match> {
        let found = self
            .any()
            .search_half(&Input::new(text).anchored(Anchored::Yes))?;
        Some(Match::new(found.pattern(), 0..found.offset()))
    }

    /// The matches anywhere in the text that do not overlap.
    pub(crate) fn anywhere(&self, text: &[u8]) -> impl Iterator<Item = Match> {
        let regex = (!self.patterns.is_empty()).then(|| self.any());
        regex.into_iter().flat_map(move |it| it.find_iter(text))
    }

    /// The named groups that took part in a match.
    pub(crate) fn groups(&self, text: &[u8], found: Match) -> Vec<(&str, Range<usize>)> {
        let pattern = &self.patterns[found.pattern()];
        if pattern.names.is_empty() {
            return Vec::new();
        }
        let regex =
            (pattern.compiled).get_or_init(|| compile(&[&pattern.expression], WhichCaptures::All));
        let mut captures = regex.create_captures();
        let input = Input::new(text).span(found.span()).anchored(Anchored::Yes);
        regex.search_captures(&input, &mut captures);
        let is_named = regex.group_info().all_names().map(|(.., name)| name);
        let spans = is_named.zip(captures.iter()).filter(|it| it.0.is_some());
        let named = pattern.names.iter().zip(spans);
        Vec::from_iter(named.filter_map(|(name, (_, span))| Some((name.as_str(), span?.range()))))
    }
}
