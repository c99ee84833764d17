"""Stored fields, stored views and merged rows change no answer. LIVEFIRE_TEST_SEED varies the cases."""

import json

import pytest

from support.both_paths import BothPaths
from support.programs import Programs
from support.stacking import Stacking, write_spoilt
from support.tricky_events import SEED, STATEMENTS, quote
from support.views import WHOLE_REPLIES


@pytest.fixture(scope="module")
def both(tmp_path_factory, demo_dataset):
    home = tmp_path_factory.mktemp("stacking")
    programs = Programs(home, write_spoilt(demo_dataset, home / "dataset", SEED))
    yield BothPaths(programs)
    programs.close()


@pytest.fixture(scope="module")
def stacking(both):
    return Stacking(SEED, both.programs.serve(*WHOLE_REPLIES))


def test_seeded_statements_get_the_same_answers(both, stacking):
    before = len(both.paths())
    replies = [both.compare(stacking.statement()) for _ in range(STATEMENTS)]
    # A fallback or an empty result would agree whatever the index did.
    assert sum(bool(reply and reply["rows"]) for reply in replies) > 0.6 * STATEMENTS
    assert both.paths()[before:].count("index") > 0.75 * STATEMENTS


def test_what_depends_on_the_order_of_rows_is_replayed_without_the_index(both, stacking):
    client = both.programs.serve("--hunt-id=ordered", "--index-dir", both.built["index_dir"])
    for _ in range(STATEMENTS // 2):
        client.result("sql_query", {"statement": stacking.statement(is_ordered=True)})
    queries = [it for it in both.programs.records("ordered") if it["kind"] == "query"]
    assert sum(it["execution"] == "ordered_scan" for it in queries) > 0.3 * STATEMENTS
    done = both.programs.run("verify", "--hunt-id=ordered", "--all", "--strict", timeout=900)
    checks = zip(queries, json.loads(done.stdout)["queries"], strict=True)
    assert [it["statement"] for it, check in checks if check["verdict"] != "identical"] == []


def test_every_field_of_every_source_is_read_as_from_its_text(both, stacking):
    for sourcetype, fields in stacking.fields.items():
        calls = [
            f"field(raw, {quote(name)}{more})"
            for name, _ in fields
            for more in ("", ", sourcetype")
        ]
        digest = f"sum(hash(row_id, {', '.join(calls[:200])})::HUGEINT)"
        assert (
            both.path_of(f"SELECT {digest} FROM events WHERE sourcetype = {quote(sourcetype)}")
            == "index"
        )


NAME = "field(raw, 'eventName')"
CALLS = "events WHERE sourcetype = 'aws:cloudtrail'"


@pytest.mark.parametrize(
    "statement",
    [
        # The further columns must not show.
        f"SELECT *, {NAME} FROM {CALLS} LIMIT 2",
        f"SELECT e, {NAME} FROM events e WHERE {NAME} > '' LIMIT 2",
        f"SELECT to_json(t), {NAME} FROM (SELECT host, raw FROM {CALLS}) t LIMIT 2",
        f"SELECT #2, {NAME} FROM (SELECT host, raw FROM {CALLS}) LIMIT 2",
        f"SELECT COLUMNS('.*0'), {NAME} FROM (SELECT 1 AS x0, raw FROM {CALLS}) LIMIT 2",
        f"SELECT a, {NAME} FROM (SELECT host, raw FROM {CALLS}) t(a) LIMIT 2",
        f"SELECT {NAME} FROM (SELECT event_address, raw FROM {CALLS} ORDER BY 1 LIMIT 3) ORDER BY 1",
        f"SELECT {NAME} FROM (SELECT event_address, raw FROM {CALLS} ORDER BY ALL LIMIT 3) ORDER BY 1",
        f"SELECT (SELECT count(*) FROM (SELECT e.*) t WHERE hash(t) % 2 = 0), {NAME} FROM events e WHERE row_id < 9 ORDER BY row_id",
        f"SELECT alias({NAME}), {NAME} FROM {CALLS} LIMIT 1",
        f'SELECT "count_star()" FROM (SELECT {NAME}, count(*) FROM {CALLS} GROUP BY 1) ORDER BY 1',
        # Nor may the name that a rewritten column would have.
        "SELECT to_json(t) FROM (SELECT count(*) FROM events) t",
        f"SELECT t::VARCHAR FROM (SELECT {NAME} FROM {CALLS} LIMIT 1) t",
        "WITH t AS (SELECT min(host) FROM events UNION ALL SELECT '') SELECT typeof(t) FROM t",
        "SELECT to_json(t) FROM (SELECT 1 + (SELECT count(*) FROM events)) t",
        "SELECT count(*) FROM (SELECT count(*) FROM events) NATURAL JOIN (SELECT count(*))",
        "SELECT count(*), 1 AS a FROM events UNION ALL BY NAME SELECT count(*), 2 AS a ORDER BY a",
        f"SELECT alias({NAME}) FROM {CALLS} GROUP BY {NAME} LIMIT 1",
        # Here `raw` is not the event's.
        f"SELECT list_transform(['a=1'], raw -> field(raw, 'a')), {NAME} FROM {CALLS} LIMIT 1",
        f"SELECT (SELECT {NAME} FROM (SELECT 'eventName=x' AS raw)), {NAME} FROM {CALLS} LIMIT 1",
        f"SELECT host AS raw FROM {CALLS} ORDER BY {NAME}, row_id LIMIT 3",
        f"WITH events AS (SELECT 'eventName=x' AS raw FROM events LIMIT 1) SELECT {NAME} FROM events",
        f"SELECT field(raw, 'query', host), {NAME} FROM events WHERE sourcetype = 'bro:dns' LIMIT 1",
        # Here repeats count.
        f"SELECT {NAME}, count(*) OVER () FROM {CALLS} ORDER BY ALL LIMIT 2",
        "SELECT DISTINCT host, count(*) OVER (PARTITION BY host) FROM events",
        "SELECT count(*) FROM (SELECT host FROM events LIMIT 70)",
        "SELECT count(*) FROM (SELECT unnest([host, host]) FROM events)",
        "SELECT (SELECT count(e.host)) FROM events e",
        "SELECT host, sum(length(host)::DECIMAL(9, 1)), median(length(host)) FROM events GROUP BY 1",
        "SELECT count(*), sum(1), count(host) FROM events WHERE sourcetype = 'absent'",
        "SELECT count(*) FROM entities",
        # DuckDB counts the places after these blanks wrongly.
        f"SELECT\u00a0\u3000{NAME},\u2003count(*), 'é'')--' FROM {CALLS} GROUP BY 1",
        f"SELECT 'é', /* ( */ count /* ) */ ( -- (\n ')' ), field((raw), E'event\\x4eame') FROM {CALLS} GROUP BY 3",
        f"SELECT '§0', {NAME} AS \"§0\", count(*) FROM {CALLS} GROUP BY 2",
    ],
)
def test_a_statement_that_is_easily_misread(both, statement):
    assert both.compare(statement)["rows"]


def test_counting_the_groups_of_unnamed_columns_is_still_rewritten(both):
    """Without a filter, only a rewritten statement is answered by the index."""
    assert (
        both.path_of("SELECT count(*) FROM (SELECT host, count(*) FROM events GROUP BY 1)")
        == "index"
    )


@pytest.mark.parametrize(
    "statement",
    [
        f"SELECT {NAME} FROM events, (SELECT 1 AS raw)",
        f"SELECT {NAME}, count(*) FROM events",
        "SELECT \"§0\" FROM events WHERE has_text(raw, 'x')",
    ],
)
def test_a_wrong_statement_stays_wrong(both, statement):
    found, expected = (
        it.refusal("sql_query", {"statement": statement}) for it in (both.indexed, both.plain)
    )
    assert found == expected
