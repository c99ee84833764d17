//! Finds the sourcetypes that a statement asks for by name or by pattern.
//!
//! It reads tokens, not meaning, and errs towards "not asked for": a report that wrongly says that
//! a log was looked at hides a gap.

use regex::{Regex, RegexBuilder};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

const MAX_PATTERN_BYTES: usize = 1 << 20;

/// The sourcetypes among `known` that `statement` compares the `sourcetype` of `events` with.
pub(super) fn asked_for<'k>(statement: &str, known: impl Iterator<Item = &'k str>) -> Vec<&'k str> {
    let words = words(statement);
    if !words.iter().any(|word| word.is("events")) {
        return Vec::new();
    }
    let columns = (0..words.len()).filter(|&place| words[place].is("sourcetype"));
    let tests: Vec<Test> = columns
        .flat_map(|place| tests(&words[..place], &words[place + 1..]))
        .collect();
    known
        .filter(|name| tests.iter().any(|test| test.accepts(name)))
        .collect()
}

#[derive(PartialEq)]
enum Word {
    /// A name, a keyword or an operator, in lower case.
    Bare(String),
    Literal(String),
}

impl Word {
    fn is(&self, text: &str) -> bool {
        matches!(self, Self::Bare(bare) if bare == text)
    }

    fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            Self::Bare(_) => None,
        }
    }
}

/// Without spaces, comments, brackets, commas and qualifiers, which no test here depends on.
fn words(statement: &str) -> Vec<Word> {
    let tokens = Tokenizer::new(&DuckDbDialect, statement).tokenize();
    let mut words = Vec::new();
    for token in tokens.unwrap_or_default() {
        match token {
            Token::Whitespace(_) | Token::Comma => {}
            Token::LParen | Token::RParen | Token::LBracket | Token::RBracket => {}
            Token::Period => drop(words.pop()),
            Token::SingleQuotedString(text) => words.push(Word::Literal(text)),
            Token::Word(word) => words.push(Word::Bare(word.value.to_lowercase())),
            other => words.push(Word::Bare(other.to_string())),
        }
    }
    words
}

struct Test {
    pattern: Regex,
    /// The case function that the statement applies to the column first.
    fold: fn(&str) -> String,
}

impl Test {
    fn accepts(&self, sourcetype: &str) -> bool {
        self.pattern.is_match(&(self.fold)(sourcetype))
    }
}

/// The tests on one mention of the column, from the words around it.
fn tests(before: &[Word], after: &[Word]) -> Vec<Test> {
    let (before, fold): (_, fn(&str) -> String) = match before {
        [rest @ .., last] if last.is("lower") => (rest, str::to_lowercase),
        [rest @ .., last] if last.is("upper") => (rest, str::to_uppercase),
        _ => (before, str::to_owned),
    };
    // An operator stands after the column, and a function's name before it.
    let (before, operator, operands) = match (before, after) {
        (_, [Word::Bare(operator), operands @ ..]) => (before, operator, operands),
        ([rest @ .., Word::Bare(function)], operands) => (rest, function, operands),
        _ => return Vec::new(),
    };
    if before.last().is_some_and(|word| word.is("not")) {
        return Vec::new();
    }
    let patterns = operands.iter().map_while(Word::literal);
    let patterns = patterns.filter_map(|literal| pattern(operator, literal));
    let compiled = patterns.filter_map(|text| {
        RegexBuilder::new(&text)
            .size_limit(MAX_PATTERN_BYTES)
            .build()
            .ok()
    });
    compiled.map(|pattern| Test { pattern, fold }).collect()
}

fn pattern(operator: &str, literal: &str) -> Option<String> {
    let exact = regex::escape(literal);
    let like = || exact.replace('_', ".").replace('%', ".*");
    // A pattern that fits everything singles out nothing.
    if !literal.contains(char::is_alphanumeric) {
        return None;
    }
    Some(match operator {
        "=" | "==" | "in" => format!("^{exact}$"),
        "like" | "~~" => format!("^{}$", like()),
        "ilike" | "~~*" => format!("(?i)^{}$", like()),
        "starts_with" | "prefix" | "^@" => format!("^{exact}"),
        "ends_with" | "suffix" => format!("{exact}$"),
        "contains" => exact,
        "has_text" => format!("(?i){exact}"),
        "regexp_matches" => literal.to_owned(),
        "~" | "regexp_full_match" => format!("^(?:{literal})$"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(condition: &str) -> String {
        let known = ["aws:cloudtrail", "bro:dns", "bro:ssl", "syslog", "Sysmon"];
        let statement = format!("SELECT sourcetype, raw FROM events e WHERE {condition}");
        asked_for(&statement, known.into_iter()).join(" ")
    }

    #[test]
    fn names_and_patterns_ask_for_their_sourcetypes() {
        assert_eq!(
            asked("e.sourcetype = 'syslog' AND raw = 'bro:dns'"),
            "syslog"
        );
        assert_eq!(
            asked("\"SourceType\" IN ('bro:dns', 'syslog')"),
            "bro:dns syslog"
        );
        assert_eq!(asked("sourcetype LIKE 'bro:%'"), "bro:dns bro:ssl");
        assert_eq!(asked("sourcetype ILIKE 'sys%'"), "syslog Sysmon");
        assert_eq!(asked("contains(lower(sourcetype), 'sysmon')"), "Sysmon");
        assert_eq!(
            asked("regexp_matches(sourcetype, 'dns|aws')"),
            "aws:cloudtrail bro:dns"
        );
    }

    #[test]
    fn exclusions_mentions_and_misspellings_ask_for_nothing() {
        for condition in [
            "sourcetype <> 'syslog'",
            "sourcetype NOT IN ('syslog')",
            "NOT (e.sourcetype LIKE 'bro%')",
            "NOT starts_with(sourcetype, 'bro')",
            "sourcetype LIKE '%'",
            "sourcetype = 'SYSLOG'",
            "raw LIKE '%syslog%' -- sourcetype = 'syslog'",
            "regexp_matches(sourcetype, 'a(')",
        ] {
            assert_eq!(asked(condition), "", "{condition}");
        }
        let catalogue = "FROM fields WHERE sourcetype = 'syslog'";
        assert!(asked_for(catalogue, ["syslog"].into_iter()).is_empty());
    }
}
