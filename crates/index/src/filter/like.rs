//! What the index needs to test `LIKE` and `lower()` as DuckDB does.

pub(crate) use livefire_logs::search::Like;
use livefire_logs::search::fold;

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
