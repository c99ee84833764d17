//! SQL's `LIKE`, as DuckDB has it: no escape character, and `_` is one code point.

use livefire_logs::search::fold;
use memchr::memmem::Finder;

/// The pattern's parts between its `%` signs.
#[derive(Clone, Debug)]
pub(crate) struct Like {
    pieces: Vec<Piece>,
}

/// Literals, with exactly one character between each and the next.
#[derive(Clone, Debug)]
struct Piece {
    literals: Vec<Vec<u8>>,
    first: Finder<'static>,
    characters: usize,
}

impl Like {
    pub(crate) fn parse(pattern: &str) -> Self {
        let piece = |piece: &str| Piece::new(&piece.split('_').collect::<Vec<_>>());
        Self {
            pieces: pattern.split('%').map(piece).collect(),
        }
    }

    /// The pattern with a `%` between each of these literals and the next.
    pub(crate) fn of_literals(literals: &[&str]) -> Self {
        Self {
            pieces: literals.iter().map(|one| Piece::new(&[one])).collect(),
        }
    }

    /// Gives the literals that every match holds.
    pub(crate) fn literals(&self) -> impl Iterator<Item = &[u8]> {
        let literals = self.pieces.iter().flat_map(|piece| &piece.literals);
        literals.map(Vec::as_slice)
    }

    /// Gives the literal that every match starts with.
    pub(crate) fn prefix(&self) -> &[u8] {
        self.literals().next().unwrap_or_default()
    }

    /// `text` is UTF-8.
    pub(crate) fn matches(&self, text: &[u8]) -> bool {
        let [first, later @ ..] = self.pieces.as_slice() else {
            return false;
        };
        let Some(mut rest) = first.strip(text) else {
            return false;
        };
        let [middle @ .., last] = later else {
            return rest.is_empty();
        };
        for piece in middle {
            match piece.after_first_match(rest) {
                Some(after) => rest = after,
                None => return false,
            }
        }
        last.ends(rest)
    }
}

impl Piece {
    fn new(literals: &[&str]) -> Self {
        let counts = literals.iter().map(|literal| literal.chars().count() + 1);
        Self {
            literals: literals.iter().map(|one| one.as_bytes().to_vec()).collect(),
            first: Finder::new(literals[0]).into_owned(),
            characters: counts.sum::<usize>() - 1,
        }
    }

    /// Gives what follows the piece, if `text` starts with it.
    #[inline]
    fn strip<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        if self.characters == 0 {
            return Some(text);
        }
        self.strip_later_literals(text.strip_prefix(self.first.needle())?)
    }

    fn strip_later_literals<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for literal in &self.literals[1..] {
            text = skip_character(text)?.strip_prefix(literal.as_slice())?;
        }
        Some(text)
    }

    #[inline]
    fn after_first_match<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.first.find(text)?..];
            if let Some(after) = self.strip_later_literals(&text[self.first.needle().len()..]) {
                return Some(after);
            }
            text = skip_character(text)?;
        }
    }

    fn ends(&self, text: &[u8]) -> bool {
        let Some(back) = self.characters.checked_sub(1) else {
            return true;
        };
        let mut starts = (0..text.len())
            .rev()
            .filter(|&at| starts_character(text[at]));
        let start = starts.nth(back);
        start.is_some_and(|start| self.strip(&text[start..]).is_some())
    }
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn skip_character(text: &[u8]) -> Option<&[u8]> {
    let rest = text.get(1..)?;
    let next = rest.iter().position(|&byte| starts_character(byte));
    Some(&rest[next.unwrap_or(rest.len())..])
}

/// Does what DuckDB's `lower()` does, as far as a comparison with ASCII can tell.
pub(crate) fn lower(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    fold(&String::from_utf8_lossy(text)).into_bytes()
}

#[cfg(test)]
mod tests {
    use livefire_duck::Database;

    use super::*;

    fn all_words(alphabet: &[char], longest: usize) -> Vec<String> {
        let mut words = vec![String::new()];
        for at in 0.. {
            if words[at].chars().count() == longest {
                break;
            }
            let word = words[at].clone();
            words.extend(alphabet.iter().map(|letter| format!("{word}{letter}")));
        }
        words
    }

    #[test]
    fn every_short_pattern_agrees_with_duckdb() {
        let connection = Database::open(&[]).unwrap().connect().unwrap();
        let patterns = all_words(&['a', 'é', '%', '_', '\\'], 4).join(",");
        let texts = all_words(&['a', 'é', '\\'], 4);
        let sql = "SELECT pattern, array_to_string(list_transform(string_split($2, ','), \
            lambda text: (text LIKE pattern)::INT), '') FROM unnest(string_split($1, ',')) t(pattern)";
        let rows = connection.query_text(sql, &[&patterns, &texts.join(",")]);
        let rows = rows.unwrap();
        assert_eq!(rows.len(), 781);
        for row in rows {
            let like = Like::parse(row[0].as_ref().unwrap());
            let digit = |text: &String| {
                if like.matches(text.as_bytes()) {
                    '1'
                } else {
                    '0'
                }
            };
            let ours: String = texts.iter().map(digit).collect();
            assert_eq!(Some(ours), row[1], "{:?}", row[0]);
        }
    }

    #[test]
    fn lowering_gives_ascii_where_duckdb_does() {
        let connection = Database::open(&[]).unwrap().connect().unwrap();
        let sql = "SELECT chr(code::INT) AS c, lower(c) FROM range(128, 131072) t(code) \
            WHERE code NOT BETWEEN 55296 AND 57343 AND ascii(lower(try(c))) < 128 ORDER BY code";
        let rows = connection.query_text(sql, &[]).unwrap();
        let ours = ('\u{80}'..'\u{20000}').filter_map(|character| {
            let lowered = String::from_utf8(lower(character.to_string().as_bytes())).unwrap();
            let row = vec![Some(character.to_string()), Some(lowered.clone())];
            lowered.is_ascii().then_some(row)
        });
        assert_eq!(ours.collect::<Vec<_>>(), rows);
        assert_eq!(rows.len(), 2);
    }
}
