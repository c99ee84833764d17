//! The typed view, its renderer, and the expansion of views.

use livefire_sql::{Policy, View};

use crate::{authorize, engine_column, engine_column_with, serialize};

#[test]
fn a_tree_of_an_unknown_shape_may_run_but_is_not_interpreted() {
    let sql = "SELECT DISTINCT host FROM events WHERE raw = 'x' ORDER BY 1 LIMIT 2";
    let json = serialize(sql).unwrap();
    assert!(authorize(sql).unwrap().query().is_some());
    for (known, novel) in [
        ("LIMIT_MODIFIER", "NOVEL_MODIFIER"),
        ("where_clause", "where"),
        ("column_names", "names"),
        (r#""limit_type""#, r#""with_ties":true,"limit_type""#),
    ] {
        let policy = Policy::new(["events"], [""; 0]);
        let select = policy.authorize(sql, |_| Ok(json.replace(known, novel)));
        assert!(select.unwrap().query().is_none(), "{novel}");
    }
}

#[test]
fn a_cte_hides_a_relation_only_where_it_is_in_scope() {
    let reads = |sql| authorize(sql).unwrap().reads("events");
    assert!(reads("WITH events AS (FROM EVENTS) FROM events"));
    assert!(reads(
        "FROM (WITH events AS (SELECT 1) FROM events), events"
    ));
    assert!(!reads("FROM (WITH events AS (SELECT 1) FROM events)"));
}

#[test]
fn stacked_modifiers_are_rendered_with_their_parentheses() {
    let deserialize = |tree: &str| {
        let sql = "SELECT json_deserialize_sql(?::JSON)";
        Ok(engine_column_with(sql, &[tree]).remove(0))
    };
    for sql in [
        "(FROM events ORDER BY 1 LIMIT 5) OFFSET 2",
        "((SELECT DISTINCT host FROM events LIMIT 9) ORDER BY 1 DESC LIMIT 3) ORDER BY 1",
        "WITH t AS (SELECT 2) (FROM t UNION FROM t ORDER BY 1) ORDER BY 1 DESC LIMIT (FROM t)",
        "SELECT ((SELECT 1 LIMIT 2) LIMIT 1) UNION ALL ((SELECT 2 OFFSET 1) LIMIT 3)",
    ] {
        let select = authorize(sql).unwrap();
        let query = select.query().unwrap();
        assert!(query.queries().any(|it| it.only_stage().is_none()), "{sql}");
        let again = authorize(&query.render(&deserialize).unwrap()).unwrap();
        assert!(query.is_like(*again.query().unwrap()), "{again:?}");
    }
}

#[test]
fn a_view_is_expanded_to_what_a_view_of_the_engine_gives() {
    let views = vec![View {
        name: "loud",
        sql: "SELECT upper(raw) AS word FROM events".into(),
        optional_outputs: Vec::new(),
        other_outputs: "",
        narrowing: None,
    }];
    let policy = Policy::new(["events"], [""; 0]).with_views(views.leak());
    for (sql, expected) in [
        ("; FROM Loud; -- the end", "X"),
        (
            "-- é\n/* with */ WITH RECURSIVE\n é AS (FROM loud) FROM é",
            "X",
        ),
        (
            "WITH events AS (SELECT 'own' AS raw) SELECT word FROM loud",
            "X",
        ),
        (
            "WITH loud AS (SELECT word || '!' FROM loud) FROM loud;",
            "X!",
        ),
        ("(WITH t AS (FROM loud) FROM t) LIMIT 1", "X"),
        ("(WITH t AS (FROM loud) FROM t) UNION FROM loud", "X"),
        ("DESCRIBE loud -- its columns", "word"),
    ] {
        let select = policy.authorize(sql, serialize).expect(sql);
        assert_eq!(engine_column(select.sql()), [expected], "{sql}");
        assert!(select.reads("events") && !select.reads("loud"), "{sql}");
        assert!(
            select
                .query()
                .unwrap()
                .calls()
                .any(|it| it.name() == "upper")
        );
    }
    let own = "WITH loud AS (SELECT 1) FROM loud";
    assert_eq!(policy.authorize(own, serialize).unwrap().sql(), own);
}
