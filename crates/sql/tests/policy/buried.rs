//! Buries a forbidden construct at a random place in a valid query.
//!
//! A query is a tower of templates, each with one hole: `{e}` for an expression, `{t}` for a table,
//! `{q}` for a query. The tower is authorised over a harmless core and refused over a forbidden one.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::outcome;

struct Hole {
    mark: &'static str,
    harmless: &'static str,
    /// What may fill it, holding a further hole.
    templates: &'static [&'static str],
    /// What may not, and the code that says so.
    forbidden: &'static [(&'static str, &'static str)],
}

const QUERY: Hole = Hole {
    mark: "{q}",
    harmless: "SELECT 1",
    templates: &[
        "SELECT {e} FROM events",
        "SELECT DISTINCT ON ({e}) host FROM events",
        "SELECT * REPLACE ({e} AS raw) FROM events",
        "FROM events WHERE {e}",
        "FROM events GROUP BY GROUPING SETS ((host), (({e})))",
        "FROM events GROUP BY ALL HAVING {e}",
        "FROM events QUALIFY {e}",
        "FROM events ORDER BY host, {e} DESC",
        "FROM events LIMIT ({e})",
        "FROM events LIMIT 1 OFFSET ({e})",
        "SELECT count(*) OVER w FROM events WINDOW w AS (PARTITION BY {e})",
        "VALUES (1), ({e})",
        "FROM {t}",
        "SELECT 1 UNION ALL BY NAME ({q})",
        "({q}) EXCEPT SELECT 1",
        "SELECT 1 INTERSECT SELECT 2 ORDER BY {e}",
        "WITH a AS ({q}) FROM a",
        "WITH a AS (SELECT 1), unused AS MATERIALIZED ({q}) FROM a",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT {e} FROM r) FROM r",
        "WITH RECURSIVE r(n) AS (FROM {t} UNION FROM r) FROM r",
        "FROM (WITH pg_views AS (SELECT 1) FROM pg_views), {t}",
        "FROM (DESCRIBE SELECT {e})",
        "FROM (SUMMARIZE FROM {t})",
    ],
    forbidden: &[
        (
            "WITH w AS (COPY (SELECT 1) TO 'x') SELECT 1",
            "statement_not_select",
        ),
        (
            "WITH w AS (DELETE FROM events RETURNING *) FROM w",
            "statement_not_select",
        ),
        (
            "WITH w AS (INSERT INTO events VALUES (1) RETURNING *) FROM w",
            "statement_not_select",
        ),
        (
            "WITH w AS (UPDATE events SET raw = '' RETURNING *) FROM w",
            "statement_not_select",
        ),
        (
            "WITH pg_views AS (FROM pg_views) SELECT 1",
            "relation_not_exposed",
        ),
        ("FROM (SHOW allowed_paths)", "show_not_allowed"),
    ],
};

const TABLE: Hole = Hole {
    mark: "{t}",
    harmless: "events",
    templates: &[
        "({q})",
        "LATERAL ({q})",
        "(events JOIN {t} ON true)",
        "({t} POSITIONAL JOIN events)",
        "(events a ASOF JOIN events b ON {e})",
        "range({e})",
        "unnest([{e}]) WITH ORDINALITY",
        "json_each({e})",
        "events AT (VERSION => {e})",
        "(FROM {t} PIVOT (count(*) FOR host IN ('a')))",
        "(PIVOT events ON host IN ('a') USING max({e}))",
        "(UNPIVOT events ON ({e}) AS x)",
    ],
    forbidden: &[
        ("read_csv('x')", "table_function_not_allowed"),
        ("\"DUCKDB_SETTINGS\"()", "table_function_not_allowed"),
        ("query('SELECT 1')", "table_function_not_allowed"),
        ("main.range(1)", "table_function_not_allowed"),
        ("'x.parquet'", "relation_not_exposed"),
        ("pg_views", "relation_not_exposed"),
        ("main.events", "relation_not_exposed"),
    ],
};

const EXPRESSION: Hole = Hole {
    mark: "{e}",
    harmless: "1",
    templates: &[
        "({q})",
        "EXISTS ({q})",
        "(host IN ({q}))",
        "(1 > ALL ({q}))",
        "(1 + {e})",
        "(NOT {e} OR false)",
        "(1 BETWEEN 0 AND ({e}))",
        "CASE WHEN true THEN 1 ELSE {e} END",
        "CAST({e} AS VARCHAR)",
        "try(coalesce(NULL, {e}))",
        "(({e}) COLLATE nocase)",
        "raw[1:({e})]",
        "({e}).upper()",
        "{'a': [{e}]}",
        "struct_pack(a := {e})",
        "list_transform([1], lambda x: {e})",
        "[x FOR x IN [1] IF {e}]",
        "COLUMNS(lambda c: {e})",
        "count(*) FILTER (WHERE {e})",
        "list(host ORDER BY {e})",
        "lag(host, 1, {e}) OVER ()",
        "first(host ORDER BY {e}) OVER ()",
        "count(*) OVER (ORDER BY host ROWS ({e}) PRECEDING)",
        "(/* ' */ {e} -- \"\r)",
    ],
    forbidden: &[
        ("current_setting('allowed_paths')", "function_not_allowed"),
        ("system.main.\"GETENV\"('HOME')", "function_not_allowed"),
        ("raw.current_setting()", "function_not_allowed"),
        ("pg_get_viewdef(1)", "function_not_allowed"),
        ("setseed(0.5) OVER ()", "function_not_allowed"),
        ("not_yet_invented(1)", "unknown_function"),
        ("$1", "parameter_not_allowed"),
    ],
};

proptest! {
    #![proptest_config(Config {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(2018),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_forbidden_construct_is_found_wherever_it_is(
        choices in prop::collection::vec(any::<Index>(), 1..10),
        core in any::<Index>(),
    ) {
        let mut hole = &QUERY;
        let mut tower = hole.mark.to_owned();
        for choice in choices {
            tower = tower.replace(hole.mark, choice.get::<&str>(hole.templates));
            let mut holes = [&QUERY, &TABLE, &EXPRESSION].into_iter();
            hole = holes.find(|hole| tower.contains(hole.mark)).unwrap();
        }
        let (forbidden, code) = *core.get(hole.forbidden);
        // DuckDB's parser takes no window function inside a window's definition.
        prop_assume!(tower.matches(" OVER ").count() + forbidden.matches(" OVER ").count() < 2);
        let harmless = tower.replace(hole.mark, hole.harmless);
        prop_assert_eq!(outcome(&harmless), "authorized", "{}", harmless);
        let hostile = tower.replace(hole.mark, forbidden);
        prop_assert_eq!(outcome(&hostile), code, "{}", hostile);
    }
}
