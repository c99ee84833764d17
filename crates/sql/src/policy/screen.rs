//! The memory-safe front check: bounds size and nesting before any C++ sees the text, and gives
//! names to what DuckDB then declines to serialise.
//!
//! Only `sqlparser`'s tokenizer is used. Its parser fails on a third of honest DuckDB queries, and
//! nothing here authorises anything.

use std::ops::Range;

use livefire_common::Failure;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::policy::refusal::{self, Place};

pub(crate) const MAX_STATEMENT_BYTES: usize = 256 << 10;
/// Open brackets at one point. DuckDB's own limit on expression depth is the same.
pub(crate) const MAX_NESTING: usize = 1_000;

/// How DuckDB's other statements begin.
const OTHER_STATEMENTS: &str = "ABORT ALTER ANALYZE ATTACH BEGIN CALL CHECKPOINT COMMENT COMMIT \
    CONNECT COPY CREATE DEALLOCATE DELETE DETACH DISCONNECT DROP END EXECUTE EXPLAIN EXPORT FORCE \
    GRANT IMPORT INSERT INSTALL LOAD MERGE PRAGMA PREPARE RESET REVOKE ROLLBACK SET START TRUNCATE \
    UPDATE USE VACUUM";
const WRITES: [&str; 5] = ["COPY", "DELETE", "INSERT", "MERGE", "UPDATE"];

/// What the tokens alone tell of a statement.
#[derive(Default)]
pub(crate) struct Outline {
    second_statement: Option<Place>,
    /// A write's keyword outside all brackets, as in `WITH … DELETE`.
    write: Option<(String, Place)>,
    pivot: Option<Place>,
    first_token: Option<Place>,
    /// The semicolon that ends the first statement.
    end: Option<Place>,
    /// The token after the first `WITH` or `WITH RECURSIVE`.
    first_cte: Option<Place>,
    /// The first `LIMIT`, `OFFSET` or `FETCH` outside all brackets.
    limit: Option<Place>,
    /// Where each token starts, blanks and comments too, as far as the tokens are certain.
    pub(super) tokens: Vec<(usize, TokenKind)>,
    /// The statement's length, if they are certain to its end.
    pub(super) tokens_end: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum TokenKind {
    Opening,
    Closing,
    Other,
}

/// Refuses a statement that is too large, too deeply nested, or plainly not a query.
pub fn screen(sql: &str) -> Result<(), Failure> {
    outline(sql).map(drop)
}

/// `sql`, with `clause` where its outermost `ORDER BY` seems to end or would go. Only parsing the
/// result can confirm the place.
pub fn with_text_after_order(sql: &str, clause: &str) -> Option<String> {
    let outline = outline(sql).ok()?;
    let limit = outline.limit.and_then(|place| place.offset_in(sql));
    let (before, after) = sql.split_at(limit.unwrap_or_else(|| outline.span(sql).end));
    // The clause has a line of its own, in case a comment stands before it.
    Some(format!("{before}\n{clause}\n{after}"))
}

pub(crate) fn outline(sql: &str) -> Result<Outline, Failure> {
    if sql.len() > MAX_STATEMENT_BYTES {
        return Err(refusal::too_large(sql.len()));
    }
    if let Some(offset) = sql.find('\0') {
        return Err(refusal::nul_byte(Place::of(sql, offset)));
    }
    // PostgreSQL's comments and strings end where DuckDB's do. On an error we keep the tokens so far.
    let mut tokens = Vec::new();
    let mut tokenizer = Tokenizer::new(&PostgreSqlDialect {}, sql).with_unescape(false);
    let is_whole = tokenizer
        .tokenize_with_location_into_buf(&mut tokens)
        .is_ok();

    let mut outline = Outline {
        tokens_end: (is_whole && !sql.contains('`')).then_some(sql.len()),
        ..Outline::default()
    };
    let (mut characters, mut next) = (sql.char_indices().peekable(), (1, 1));
    let (mut depth, mut follows_with) = (0_usize, false);
    for spanned in tokens {
        let place = Place::at(spanned.span.start.line, spanned.span.start.column);
        while next < (spanned.span.start.line, spanned.span.start.column)
            && let Some((_, character)) = characters.next()
        {
            next = if character == '\n' {
                (next.0 + 1, 1)
            } else {
                (next.0, next.1 + 1)
            };
        }
        let kind = match spanned.token {
            Token::LParen => TokenKind::Opening,
            Token::RParen => TokenKind::Closing,
            _ => TokenKind::Other,
        };
        outline
            .tokens
            .extend(characters.peek().map(|&(offset, _)| (offset, kind)));
        let begun = outline.first_token.is_some();
        let keyword = match &spanned.token {
            Token::Whitespace(_) => continue,
            Token::SemiColon => {
                outline.end = outline.end.or(begun.then_some(place));
                continue;
            }
            Token::Word(word) if word.quote_style.is_none() => word.value.to_ascii_uppercase(),
            _ => String::new(),
        };
        if follows_with && keyword != "RECURSIVE" {
            outline.first_cte.get_or_insert(place);
        }
        follows_with |= keyword == "WITH";
        match &spanned.token {
            // A backtick quotes a name in DuckDB only, so later tokens may really be text.
            Token::Char('`') => break,
            Token::CustomBinaryOperator(operator) if operator.contains('`') => break,
            Token::LParen | Token::LBracket | Token::LBrace => depth += 1,
            Token::RParen | Token::RBracket | Token::RBrace => depth = depth.saturating_sub(1),
            _ if !begun && OTHER_STATEMENTS.split(' ').any(|other| other == keyword) => {
                return Err(refusal::not_a_select(&keyword, place));
            }
            _ if matches!(keyword.as_str(), "PIVOT" | "PIVOT_WIDER") => {
                outline.pivot.get_or_insert(place);
            }
            _ if depth == 0 && matches!(keyword.as_str(), "LIMIT" | "OFFSET" | "FETCH") => {
                outline.limit.get_or_insert(place);
            }
            _ if depth == 0 && WRITES.contains(&keyword.as_str()) => {
                outline.write.get_or_insert((keyword, place));
            }
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(refusal::too_deep());
        }
        if outline.end.is_some() {
            outline.second_statement.get_or_insert(place);
        }
        outline.first_token.get_or_insert(place);
    }
    Ok(outline)
}

impl Outline {
    /// The bytes of the statement, without the semicolons around it.
    pub(crate) fn span(&self, sql: &str) -> Range<usize> {
        let offset = |place: Option<Place>| place?.offset_in(sql);
        offset(self.first_token).unwrap_or(0)..offset(self.end).unwrap_or(sql.len())
    }

    /// The number of the token that starts at this offset.
    pub(super) fn token_at(&self, offset: usize) -> Option<usize> {
        self.tokens.binary_search_by_key(&offset, |it| it.0).ok()
    }

    pub(crate) fn first_cte(&self, sql: &str) -> Option<usize> {
        self.first_cte?.offset_in(sql)
    }

    pub(crate) fn second_statement(&self) -> Place {
        self.second_statement.unwrap_or_default()
    }

    /// Why DuckDB parsed the text but found something other than SELECTs in it.
    pub(crate) fn why_not_a_select(&self) -> Failure {
        match (self.second_statement, &self.write, self.pivot) {
            (Some(place), ..) => refusal::several_statements(place),
            (_, Some((keyword, place)), _) => refusal::not_a_select(keyword, *place),
            (.., Some(place)) => refusal::pivot_without_values(place),
            _ => refusal::not_a_select("This statement", Place::default()),
        }
    }
}
