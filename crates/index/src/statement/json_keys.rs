//! Whether a statement reads `raw` only through constant JSON paths.
//!
//! DuckDB parses the whole event again for each `->>`. Such a statement cannot tell if it is given
//! only the members that it names.

use livefire_sql::{Expr, ExprKind, Query, Table, TableKind};

use crate::json_path::{TEXT_FUNCTIONS, leading_keys};
use livefire_logs::search::is_plain;

const MOST_KEYS: usize = 64;

/// The top-level keys that the statement reads of `raw`, if it reads nothing else of it.
pub(super) fn only_keys_read(root: Query<'_>) -> Option<Vec<String>> {
    let mut row_names = vec!["events"];
    for table in root.tables() {
        if reads_unnamed_columns(table) {
            return None;
        }
        row_names.extend((table.kind() == TableKind::Named).then(|| table.alias()));
    }
    let is_row = |name: &str| row_names.iter().any(|row| row.eq_ignore_ascii_case(name));

    // Every mention of `raw` must be matched by a path, and every star by an `ORDER BY ALL`.
    let (mut mentions, mut stars) = (0, 0);
    let mut keys = Vec::new();
    for expr in root.exprs() {
        // In `raw.upper()`, the column is parsed as a part of the function's name.
        let is_method =
            expr.as_call().is_some() && expr.name_path().any(|it| is_raw(it) || is_row(it));
        if is_method || expr.column().is_some_and(is_row) || expr.kind() == ExprKind::Position {
            return None;
        }
        mentions += expr.column_path().filter(|name| is_raw(name)).count();
        stars += usize::from(expr.kind() == ExprKind::Star);
        if let Some(path) = path_read_of_raw(expr) {
            let key = leading_keys(path)?.0[0];
            // Any other character may be escaped in the event.
            key.chars().all(is_plain).then_some(())?;
            keys.push(key.to_owned());
        }
    }
    let stages = root.queries().flat_map(Query::stages);
    let is_all_matched =
        mentions == keys.len() && stars == stages.filter(|it| it.orders_by_all()).count();
    keys.sort_unstable();
    keys.dedup();
    (is_all_matched && (1..=MOST_KEYS).contains(&keys.len())).then_some(keys)
}

fn is_raw(name: &str) -> bool {
    name.eq_ignore_ascii_case("raw")
}

fn reads_unnamed_columns(table: Table<'_>) -> bool {
    match table.kind() {
        TableKind::Pivot => true,
        TableKind::Named => table.renames_columns(),
        // Without an alias, a table inside a parenthesised join is reached by the join's.
        TableKind::Join => table.may_join_implicitly_on("raw") || !table.alias().is_empty(),
        _ => false,
    }
}

fn path_read_of_raw(expr: Expr<'_>) -> Option<&str> {
    let is_extraction = expr.as_call().is_some_and(|call| {
        let name = call.name();
        (name == "json_extract" || TEXT_FUNCTIONS.contains(&name.as_str()))
            && !call.has_named_argument()
    });
    if !is_extraction && expr.kind() != ExprKind::Lambda {
        return None;
    }
    match expr.operands()[..] {
        [document, path] if document.is_column("raw") => path.string(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use livefire_duck::Database;
    use livefire_sql::{Policy, View};

    use super::*;

    #[test]
    fn any_other_way_to_the_column_is_noticed() {
        let connection = Database::open(&[]).unwrap().connect().unwrap();
        let serialize = |sql: &str| {
            let rows = connection.query_text("SELECT json_serialize_sql($1::VARCHAR)", &[sql]);
            Ok(rows.unwrap()[0][0].take().unwrap())
        };
        let views = vec![View {
            name: "sizes",
            sql: "SELECT row_id, length(raw) AS size FROM events".into(),
            narrowing: None,
        }];
        let policy = Policy::new(["events", "t"], [""; 0]).with_views(views.leak());
        let keys =
            |sql: &str| only_keys_read(policy.authorize(sql, serialize).unwrap().query().unwrap());
        let reads = "SELECT e.RAW->>'b', raw->'$.a[*].c', count(*) FROM events e \
            WHERE json_extract_string(raw, 'b') = 'raw' GROUP BY ALL ORDER BY ALL";
        assert_eq!(keys(reads).unwrap(), ["a", "b"]);
        for rest in [
            ", raw FROM events",
            ", * FROM events",
            ", COLUMNS('r.w') FROM events",
            ", #7 FROM events",
            ", events FROM events",
            ", e['raw'] FROM events e",
            ", raw.length() FROM events",
            ", e.to_json() FROM events e",
            ", raw->>host FROM events",
            ", raw->>'$' FROM events",
            ", raw->>'né' FROM events",
            ", raw->>['a'] FROM events",
            ", json_extract_string(path := raw, json := '{}') FROM events",
            ", g FROM events e(a, b, c, d, f, g)",
            "FROM events WHERE raw LIKE '%x%'",
            "FROM events JOIN t USING (raw)",
            "FROM events NATURAL JOIN t",
            "FROM (FROM events)",
            ", size FROM events JOIN sizes USING (row_id)",
            "FROM events ORDER BY COLUMNS('r.w')",
            "FROM events PIVOT (count(*) FOR host IN ('a'))",
        ] {
            assert_eq!(keys(&format!("SELECT raw->>'a' {rest}")), None, "{rest}");
        }
    }
}
