//! No false refusals, however long or deep.

use livefire_sql::Policy;

use crate::{ENGINE, authorize, outcome, serialize};

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn nested(depth: usize, open: &str, core: &str, close: &str) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn awkward_queries_are_authorized_and_run() {
    for sql in [
        "SELECT host FROM events WHERE raw LIKE '%; DROP %'",
        "/* DROP /* nested */ TABLE */ SELECT 1 -- ; DELETE",
        "-- DROP\rSELECT 1",
        "SELECT $$; DROP VIEW events$$, $a$ $$ ; $a$, e'\\'; DROP'",
        "SELECT 1 AS \"read_csv('x')\", 2 AS `; drop`, 3 AS copy, 4 AS \"pivot\"",
        ";; SELECT 1 ;;",
        "\u{a0}SELECT 1",
        "(FROM \"EVENTS\")",
        "FROM 'events'",
        "WITH sqlite_master AS (SELECT 1) FROM sqlite_master",
        "WITH \"a.csv\" AS (SELECT 1) FROM 'a.csv'",
        "WITH a AS (SELECT 1 AS n) SELECT (SELECT n FROM a) UNION ALL (FROM a LIMIT (FROM a))",
        "WITH a AS (SELECT 1) FROM (SUMMARIZE a)",
        "WITH RECURSIVE t(k, n) USING KEY (k) AS
           (SELECT 1, 1 UNION ALL SELECT k, n + 1 FROM recurring.t WHERE n < 3) FROM t",
        "WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT 2 UNION SELECT n FROM t) FROM t",
        "UNPIVOT events ON host, raw",
        "SELECT current_date, now(), random(), version(), date('2020-01-01'), typeof(1)",
        "SELECT 5!, 2 ** 3, 7 // 2, @(-1), [1] && [1], 'a' GLOB 'a', 'A' ~* 'a', 'a' COLLATE de",
        "SELECT unlist([1]), extract(year FROM now() AT TIME ZONE 'UTC'), ARRAY(SELECT 1)",
        "SELECT {'class': 'PARAMETER', 'cte_map': 1, 'type': 'BASE_TABLE'}",
        "SELECT grouping(host), percentile_cont(0.5) WITHIN GROUP (ORDER BY row_id)
           FROM events GROUP BY CUBE (host, raw)",
        "SELECT sum(row_id) OVER w FROM events TABLESAMPLE 100% WINDOW w AS (ORDER BY host)",
    ] {
        assert_eq!(outcome(sql), "authorized", "{sql}");
        assert!(authorize(sql).unwrap().query().is_some(), "{sql}");
        ENGINE.with(|engine| engine.execute(sql)).expect(sql);
    }
}

#[test]
fn long_and_deep_queries_need_no_large_stack() {
    let brackets = "(".repeat(5_000);
    let statements = [
        format!("SELECT {}", joined(3_000, " OR ", |n| format!("a = {n}"))),
        format!("SELECT {}", joined(990, " || ", |_| "a".into())),
        format!(
            "SELECT a IN ({})",
            joined(10_000, ",", |n| format!("'10.0.0.{n}'"))
        ),
        joined(1_500, " UNION ALL ", |n| format!("SELECT {n}")),
        joined(900, " EXCEPT ", |n| format!("SELECT {n}")),
        format!("SELECT {}", nested(900, "abs(", "1", ")")),
        format!("FROM {}", nested(200, "(FROM ", "events", ")")),
        format!("SELECT 1, '{brackets}', \"{brackets}\", `{brackets}` -- {brackets}"),
    ];
    for sql in statements {
        // DuckDB's serialiser does recurse, so only our side runs on the small stack.
        let roomy = std::thread::Builder::new().stack_size(64 << 20);
        let serialized = roomy.spawn({
            let sql = sql.clone();
            move || serialize(&sql)
        });
        let json = serialized.unwrap().join().unwrap().expect(&sql[..40]);
        let cramped = std::thread::Builder::new().stack_size(512 << 10);
        let walked = cramped.spawn(move || {
            let policy = Policy::new(["events"], ["field"]);
            let select = policy.authorize(&sql, |_| Ok(json.clone())).unwrap();
            select.query().unwrap().descendants().count()
        });
        assert!(walked.unwrap().join().unwrap() > 5);
    }
}

#[test]
fn size_and_nesting_are_refused_before_the_engine_sees_them() {
    let code = |sql: String| livefire_sql::screen(&sql).map_err(|failure| failure.code.to_string());
    let padded = |bytes: usize| format!("SELECT 1{}", " ".repeat(bytes - 8));
    assert_eq!(code(padded(262_144)), Ok(()));
    assert_eq!(code(padded(262_145)), Err("statement_too_large".into()));
    assert_eq!(code(nested(1_000, "(", "SELECT 1", ")")), Ok(()));
    for open in ["(", "[", "{"] {
        let sql = format!("SELECT {} 'unterminated", open.repeat(1_001));
        assert_eq!(code(sql), Err("statement_too_deep".into()));
    }
}

#[test]
fn a_chain_beyond_the_engines_depth_is_too_deep() {
    let sql = format!("SELECT {}", joined(3_000, " + ", |_| "a".into()));
    let roomy = std::thread::Builder::new().stack_size(64 << 20);
    let code = roomy.spawn(move || outcome(&sql)).unwrap().join().unwrap();
    assert_eq!(code, "statement_too_deep");
    let endless =
        Policy::new(["events"], [""; 0]).authorize("SELECT 1", |_| Ok("[".repeat(1 << 20)));
    assert_eq!(endless.unwrap_err().code.to_string(), "statement_too_deep");
}
