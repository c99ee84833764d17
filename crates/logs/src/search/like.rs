//! Matches text against a pattern with wildcards: SQL's `LIKE`, and the globs of mappings and rules.

use memchr::memmem::Finder;

/// The pattern's parts between its `%` signs.
#[derive(Clone, Debug)]
pub struct Like {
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
    /// As DuckDB has it: there is no escape character, and `_` is one code point.
    pub fn parse(pattern: &str) -> Self {
        let piece = |piece: &str| Piece::new(&piece.split('_').collect::<Vec<_>>());
        Self {
            pieces: pattern.split('%').map(piece).collect(),
        }
    }

    /// The pattern with a `%` between each of these literals and the next.
    pub fn of_literals(literals: &[&str]) -> Self {
        Self {
            pieces: literals.iter().map(|one| Piece::new(&[one])).collect(),
        }
    }

    /// The pattern with a `%` between pieces, and a `_` between the literals of each piece.
    pub fn of_pieces(pieces: &[Vec<&str>]) -> Self {
        let pieces = pieces.iter().filter(|literals| !literals.is_empty());
        Self {
            pieces: pieces.map(|literals| Piece::new(literals)).collect(),
        }
    }

    /// Gives the literals that every match holds.
    pub fn literals(&self) -> impl Iterator<Item = &[u8]> {
        let literals = self.pieces.iter().flat_map(|piece| &piece.literals);
        literals.map(Vec::as_slice)
    }

    /// Gives the literal that every match starts with.
    pub fn prefix(&self) -> &[u8] {
        self.literals().next().unwrap_or_default()
    }

    /// Gives the literal of a pattern that is `%literal%`.
    pub fn substring(&self) -> Option<&[u8]> {
        match &self.pieces[..] {
            [first, middle, last] if first.characters + last.characters == 0 => {
                (middle.literals.len() == 1).then(|| middle.first.needle())
            }
            _ => None,
        }
    }

    /// `text` is UTF-8.
    pub fn matches(&self, text: &[u8]) -> bool {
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
