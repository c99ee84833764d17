"""Whatever a statement leaves to chance, `verify` gets the same rows, and no other rows pass.

LIVEFIRE_TEST_SEED tries other cases, and LIVEFIRE_TEST_STATEMENTS more of them.
"""

import json
import math
import shutil
from collections import Counter

import pyarrow as pa
import pytest

from support.chance_grammar import ChanceGrammar
from support.forger import as_first_release, forge_a_row, forge_every_query, rewrite
from support.hunter import Hunter
from support.programs import ROOT, Programs, flag
from support.select_grammar import SelectGrammar
from support.tricky_events import SEED, STATEMENTS, Tricky, write_dataset

SOME = "FROM events WHERE raw LIKE '%PutBucket%'"
SPELLINGS = "CASE WHEN row_id % 2 = 0 THEN INTERVAL 1 DAY ELSE INTERVAL 24 HOUR END"


@pytest.fixture(scope="module")
def events():
    return Tricky(SEED, rows=12_000)


@pytest.fixture(scope="module")
def indexed(tmp_path_factory, events):
    """The tricky dataset, whose segments end inside chunks, and its index."""
    home = tmp_path_factory.mktemp("repeatable")
    programs = Programs(home, events.write(home / "dataset"))
    programs.data("index", "--index-dir", home / "index")
    return programs.dataset, home / "index"


def queries(programs):
    return [record for record in programs.records("h") if record["kind"] == "query"]


def not_identical(programs, *options):
    done = programs.run("verify", "--hunt-id=h", "--all", "--strict", *options, timeout=900)
    checks = zip(queries(programs), json.loads(done.stdout)["queries"], strict=True)
    return [
        (query["statement"], query["execution"], check)
        for query, check in checks
        if check["verdict"] != "identical"
    ]


@pytest.mark.parametrize("grammar", ["chance", "select"])
def test_seeded_statements_repeat_and_every_forged_row_differs(programs, indexed, events, grammar):
    programs.dataset, index = indexed
    chance, select = ChanceGrammar(SEED, events.where), SelectGrammar(SEED, events)
    compose = chance.statement if grammar == "chance" else lambda: select.statement().sql
    servers = [
        *[programs.serve("--hunt-id=h", "--index-dir", index, "--threads=2")] * 3,
        programs.serve("--hunt-id=h", "--index-dir", index, "--threads=5", "--max-rows=7"),
        programs.serve("--hunt-id=h", "--threads=4", "--max-output-bytes=4096"),
    ]
    for number in range(STATEMENTS // 2):
        servers[number % len(servers)].result("sql_query", {"statement": compose()})

    # The one sample without a seed takes every row, and gets its warning all the same.
    def without_warned_ones(records):
        kept = [it for it in records if it.get("execution") != "unrepeatable"]
        for number, query in enumerate((it for it in kept if it["kind"] == "query"), 1):
            query["query_id"] = f"query-{number:06}"
        records[:] = kept

    warned = [it for it in queries(programs) if it["execution"] == "unrepeatable"]
    assert all("SAMPLE 100%" in it["statement"] and it["warnings"] for it in warned)
    rewrite(programs, "h", without_warned_ones)
    ways = Counter(query["execution"] for query in queries(programs))
    print(dict(ways))
    assert ways.total() > 0.4 * STATEMENTS
    assert min(ways[way] for way in ("ties_broken", "one_thread", "ordered_scan")) > 5

    assert not_identical(programs, "--threads=1") == []
    assert not_identical(programs, "--threads=3", "--memory-limit=300MB") == []
    assert forge_every_query(programs, "h") == []


@pytest.mark.parametrize(
    ("execution", "statement"),
    [
        ("as_written", f"SELECT raw {SOME} LIMIT 3"),
        ("as_written", f"WITH t AS (SELECT host, raw {SOME}) SELECT raw FROM t WHERE host > ''"),
        ("as_written", f"SELECT raw {SOME} ORDER BY event_time, row_id"),
        ("as_written", f"SELECT host, count(*) {SOME} GROUP BY 1 ORDER BY ALL"),
        ("as_written", f"SELECT count(*), avg(length(raw)), list(host ORDER BY host) {SOME}"),
        ("as_written", f"SELECT sum(n) AS n FROM (SELECT host, count(*) AS n {SOME} GROUP BY 1)"),
        (
            "as_written",
            f"SELECT sum(CASE WHEN host = 'a' THEN 1 END), sum((raw IS NULL)::INT) {SOME}",
        ),
        ("as_written", f"SELECT event_time + INTERVAL 1 HOUR {SOME}"),
        ("ties_broken", f"SELECT raw {SOME} ORDER BY event_time DESC"),
        ("ties_broken", f"SELECT -1 AS row_id, raw {SOME} ORDER BY row_id -- the end"),
        ("ties_broken", f"SELECT host, count(*) AS n {SOME} GROUP BY 1 ORDER BY n LIMIT 1;"),
        ("ties_broken", f"FROM (SELECT host, count(*) AS n {SOME} GROUP BY 1) ORDER BY n;"),
        ("one_thread", f"SELECT sum(n) FROM (SELECT count(*) / 3 AS n {SOME})"),
        ("one_thread", f"SELECT sum(n) FROM (SELECT 1 AS n {SOME} UNION ALL SELECT 1e-9)"),
        ("one_thread", f"SELECT {SPELLINGS}, count(*) {SOME} GROUP BY 1 ORDER BY 2"),
        ("one_thread", f"SELECT list(host ORDER BY event_time) {SOME}"),
        ("one_thread", f"SELECT raw {SOME} AND row_id % 9 IN (1, 2, 3, 4, 5)"),
        ("one_thread", f"SELECT raw {SOME} USING SAMPLE 10 (reservoir, 1)"),
        ("one_thread", f"(SELECT raw {SOME} ORDER BY host)"),
    ],
)
def test_only_a_statement_that_needs_one_thread_gets_it(livefire, execution, statement):
    livefire.data("--hunt-id=h", "query", "--statement", statement)
    assert queries(livefire)[0]["execution"] == execution


def test_tied_events_come_in_the_datasets_order_and_a_subquery_keeps_its_own(session):
    tied = session.query("SELECT row_id FROM events ORDER BY event_date LIMIT 50")["rows"]
    assert (
        tied == session.query("SELECT row_id FROM events ORDER BY event_date, 1 LIMIT 50")["rows"]
    )
    inner = "SELECT host, count(*) AS n FROM events GROUP BY 1 ORDER BY n DESC, 1"
    assert session.query(f"FROM ({inner})")["rows"] == session.query(inner)["rows"]


def test_an_error_quotes_none_of_the_added_keys(session):
    statement = "SELECT missing, count(*) FROM events GROUP BY 1"
    error = session.refusal("sql_query", {"statement": statement})
    assert "missing" in error["message"] and "ORDER BY" not in error["message"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SELECT host FROM events ORDER BY random() LIMIT 3", "random()"),
        ("SELECT count(*) FROM events WHERE event_time < now()", "now()"),
        ("SELECT current_date", "current_date"),
        ("SELECT host FROM events USING SAMPLE 3", "a sample"),
        ("SELECT count(*) FROM events TABLESAMPLE 10%", "a sample"),
    ],
)
def test_what_cannot_be_repeated_is_said_at_once_and_when_it_is_cited(livefire, statement, cause):
    client = livefire.serve("--no-aids")
    reply = client.query(statement)
    assert "cannot be repeated" in reply["warnings"][0] and cause in reply["warnings"][0]
    plain = client.query("SELECT 1")
    request = flag([plain["query_id"], reply["query_id"]])
    submitted = client.call("submit_flag", request)
    (warning,) = submitted["warnings"]
    assert warning.startswith(reply["query_id"])
    assert client.call("submit_flag", request) == submitted


@pytest.mark.parametrize(
    "claim",
    [
        *({"execution": it} for it in ("unrepeatable", "ordered_scan", "as_written", "new", None)),
        {"answered_from": "index"},
        {"memory_limit": "16MB"},
        {"memory_limit": "1TB"},
        {"memory_limit": "much"},
        {"threads": 64},
    ],
    ids=str,
)
def test_nothing_that_a_new_record_says_of_its_run_excuses_a_forged_row(livefire, claim):
    lead = Hunter(livefire, "h")
    lead.query("SELECT host, any_value(raw) FROM events GROUP BY 1")
    lead.query("SELECT any_value(format) FROM sources")

    def edit(records):
        for query in records[1:]:
            forge_a_row(query)
            (query if claim.keys() <= query.keys() else query["settings"]).update(claim)

    rewrite(livefire, "h", edit)
    assert livefire.data("verify", "--hunt-id=h", "--all", exits=1)["verdicts"]["differs"] == 2


@pytest.mark.parametrize(("release", "verdict"), [(None, "differs"), ("0.1.0", "unverifiable")])
def test_a_new_hunts_record_cannot_pass_as_an_old_one(livefire, release, verdict):
    Hunter(livefire, "h").query("SELECT host, count(*) FROM events GROUP BY 1")

    def edit(records):
        as_first_release(records[1:])
        records[1]["rows"].reverse()
        records[1]["settings"]["versions"].update({"livefire": release} if release else {})

    rewrite(livefire, "h", edit)
    verified = livefire.data("verify", "--hunt-id=h", "--all", "--strict", exits=1)
    assert verified["queries"][0]["verdict"] == verdict


def test_a_replay_plans_with_the_memory_that_the_query_had(programs, tmp_path):
    programs.dataset = tmp_path / "dataset"
    programs.data("demo", programs.dataset, "--rows", "2000")
    statement = "SELECT range * 7919 % 3000017 AS k, first(range) FROM range(3000000) GROUP BY 1"
    small = Hunter(programs, "h", "a", "--memory-limit=64MB").query(statement)
    assert small["rows"] != Hunter(programs, "h", "b").query(statement)["rows"]
    assert not_identical(programs) == []
    assert not_identical(programs, "--memory-limit=256MB") == []


@pytest.mark.parametrize(
    "narrowing", ["event_date >= '2024-03-02'", "host = 'a'", "row_id > 60", "row_id < 4000"]
)
def test_a_replay_that_skips_files_or_rows_keeps_the_events_order(programs, tmp_path, narrowing):
    # The files differ in size, and one of them has few rows of the host.
    def events(start, count, hosts):
        ids = range(start, start + count)
        columns = {"row_id": ids, "host": [hosts[n % len(hosts)] for n in ids]}
        return pa.table({**columns, "raw": [f"event {n}" for n in ids]})

    tables = [events(0, 50, "a"), events(50, 3000, "a" + "b" * 200), events(3050, 2000, "a")]
    programs.dataset = write_dataset(tmp_path / "dataset", tables)
    programs.data("index", "--index-dir", tmp_path / "index")
    lead = Hunter(programs, "h", "lead", "--index-dir", tmp_path / "index")
    lead.query(f"SELECT hash(list(raw)) FROM events WHERE {narrowing} AND raw LIKE 'e%'")
    assert queries(programs)[0]["execution"] == "ordered_scan"
    assert not_identical(programs) == []


def test_an_answer_that_only_the_index_can_give_is_repeated(programs, indexed):
    programs.dataset, index = indexed
    lead = Hunter(programs, "h", "lead", "--index-dir", index)
    # The first filter fails on every event that the second lets the index skip.
    fails = "CASE WHEN has_text(raw, 'mimikatz') THEN '1' ELSE 'x' END::INT = 1"
    where = f"WHERE {fails} AND raw LIKE '%mimikatz%'::VARCHAR"
    for output in ("count(*)", "any_value(raw)"):
        lead.query(f"SELECT {output} FROM events {where}")
    assert [query["answered_from"] for query in queries(programs)] == ["index"] * 2
    assert not_identical(programs) == []


def test_an_old_record_that_groups_by_two_spellings_of_a_day_does_not_differ(livefire):
    Hunter(livefire, "h").query(f"SELECT {SPELLINGS} AS d, count(*) FROM events GROUP BY 1")
    assert not_identical(livefire) == []

    def as_another_thread_had_it(records):
        as_first_release(records)
        (row,) = records[1]["rows"]
        row[0] = ({"P1D", "PT24H"} - {row[0]}).pop()

    rewrite(livefire, "h", as_another_thread_had_it)
    (check,) = livefire.data("verify", "--hunt-id=h", "--all")["queries"]
    assert check["verdict"] == "unverifiable" and "intervals" in check["reason"]


def test_where_row_ids_repeat_a_tie_may_fall_either_way(programs, tmp_path):
    table = pa.table({"event_address": ["a:1", "b:1"], "row_id": [1, 1], "raw": ["x", "x"]})
    programs.dataset = write_dataset(tmp_path / "dataset", [table])
    Hunter(programs, "h").query("SELECT event_address FROM events ORDER BY raw")
    rewrite(programs, "h", lambda records: records[1]["rows"].reverse())
    assert programs.data("verify", "--hunt-id=h", "--all")["verdicts"]["reordered"] == 1
    assert forge_every_query(programs, "h") == []


@pytest.mark.parametrize(
    ("value", "verdict"),
    [("cbrt(2)", "unverifiable"), ("[1, 2] <-> [2, 4]", "unverifiable"), ("sqrt(2)", "differs")],
)
def test_only_some_functions_may_round_otherwise_on_another_processor(livefire, value, verdict):
    Hunter(livefire, "h").query(f"SELECT {value}")
    assert not_identical(livefire) == []

    def move_the_last_digit(records):
        records[1]["rows"][0][0] = math.nextafter(records[1]["rows"][0][0], 0)

    rewrite(livefire, "h", move_the_last_digit)
    assert [check["verdict"] for *_, check in not_identical(livefire)] == [verdict]


def test_a_recorded_hunt_still_repeats(programs):
    """If this fails, an answer has changed: raise the `execution` rule, and keep the file."""
    programs.dataset = ROOT / "tests/golden/import-v1/dataset"
    programs.ledger_dir.mkdir()
    shutil.copy(ROOT / "tests/golden/hunt-0.2.0.jsonl", programs.ledger_dir / "h.jsonl")
    assert {"ordered_scan", "one_thread"} < {query["execution"] for query in queries(programs)}
    assert programs.data("verify", "--hunt-id=h", "--all", "--strict")["verified"]
