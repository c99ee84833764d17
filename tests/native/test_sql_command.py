"""`livefire-data sql`, with which a person looks at the data."""

import csv
import io
import json
import subprocess
import time

import pytest

from support.deployment import DEMO_ROWS
from support.programs import CLI, ENDLESS_QUERY

HOSTILE = "SELECT '=1+1' AS \"@a\", 'x' || chr(27) || '[2J' || chr(10) || chr(8238) AS b, -5 AS n"


def sql(livefire, *arguments, **options):
    done = livefire.run("sql", *arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_table_lines_its_columns_up(livefire):
    statement = "FROM (VALUES ('日本', 7, NULL), ('a', 1234, [1])) t(name, n, list)"
    assert sql(livefire, statement).splitlines() == [
        "name     n  list",
        "----  ----  ----",
        "日本     7  NULL",
        "a     1234  [1]",
        "(2 rows)",
    ]
    assert not livefire.ledger_dir.exists()


def test_a_table_says_what_it_leaves_out(livefire):
    assert "(The first 100 rows." in sql(livefire, "FROM events")
    assert "(150 rows)" in sql(livefire, "FROM events LIMIT 150", "--max-rows=150")
    cut = sql(livefire, "SELECT 'abcdef' a", "--max-cell-bytes=3")
    assert "abc…" in cut and "cut short" in cut
    assert "Warning: " in sql(livefire, "SELECT field(raw, 'eventname') FROM events LIMIT 1")


def test_rows_that_are_wider_than_the_terminal_get_a_line_for_each_value(livefire):
    shown = livefire.at_terminal("sql", "SELECT 1 AS n, repeat('x', 60) AS text", columns=40)
    assert shown.splitlines() == ["-- row 1", "n     1", "text  " + "x" * 60, "(1 row)"]


def test_csv_and_json_lines_have_every_row_whole(livefire):
    statement = "SELECT row_id, raw, repeat('x', CASE row_id WHEN 5 THEN 100000 END) x FROM events"
    objects = [json.loads(it) for it in sql(livefire, "--format=jsonl", statement).splitlines()]
    assert sorted(it["row_id"] for it in objects) == list(range(DEMO_ROWS))
    assert max(len(it["x"] or "") for it in objects) == 100_000
    sheet = list(csv.DictReader(io.StringIO(sql(livefire, "--format=csv", statement))))
    assert [(it["row_id"], it["x"]) for it in sheet] == [
        (str(it["row_id"]), it["x"] or "") for it in objects
    ]
    assert sql(livefire, "--format=csv", "SELECT 1 a, 2 b WHERE false") == "a,b\n"


def test_columns_with_one_name_all_survive(livefire):
    found = json.loads(sql(livefire, "--format=jsonl", "SELECT 1 a, 2 a, 3 a_1"))
    assert found == {"a": 1, "a_2": 2, "a_1": 3}


def test_text_stays_text(livefire):
    table, sheet, lines = (
        sql(livefire, HOSTILE, "--format", it) for it in ("table", "csv", "jsonl")
    )
    assert not set(table + sheet + lines) & set("\x1b\u202e")
    assert r"x\u{1b}[2J\n\u{202e}" in table
    assert sheet == "'@a,b,n\n'=1+1,x\\u{1b}[2J\\n\\u{202e},-5\n"
    assert json.loads(lines) == {"@a": "=1+1", "b": "x\x1b[2J\n\u202e", "n": -5}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_the_statement_may_come_from_a_file(livefire, encoding, arguments):
    saved = "-- A note.\r\nSELECT 'é' AS a;\r\n".encode(encoding)
    command = [CLI, "sql", "--format=csv", *arguments]
    done = subprocess.run(command, input=saved, env=livefire.env(), capture_output=True, check=True)
    assert done.stdout.decode() == "a\né\n"


@pytest.mark.parametrize("format", ["table", "csv", "jsonl"])
@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("FROM read_text('/etc/passwd')", "table_function_not_allowed"),
        ("COPY events TO 'x'", "statement_not_select"),
        ("SELECT 1; SELECT 2", "multiple_statements"),
        ("", "statement_empty"),
        ("SELECT list(repeat(raw, 10000)) FROM events", "out_of_memory"),
        (ENDLESS_QUERY, "query_timeout"),
    ],
)
def test_the_policy_and_the_limits_hold(livefire, format, statement, code):
    seconds = 1 if code == "query_timeout" else 60
    limits = ["--memory-limit=64MB", f"--query-timeout-seconds={seconds}"]
    done = livefire.run("sql", "--format", format, statement, *limits)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, code)
    assert code in done.stderr


def test_an_export_has_a_querys_hint(livefire):
    refusals = [
        livefire.refusal(*command, "SELECT eventName FROM events")
        for command in (["sql", "--format=csv"], ["query", "--statement"])
    ]
    assert "field(" in refusals[0]["hint"] and refusals[0]["hint"] == refusals[1]["hint"]


def test_a_late_error_fails_the_command_and_is_not_among_the_rows(livefire):
    statement = "SELECT repeat('x', (CASE WHEN i < 99999 THEN '999' ELSE '' END)::INT) FROM range(100000) t(i)"
    done = livefire.run("sql", "--format=csv", statement)
    assert done.returncode == 1 and "query_failed" in done.stderr
    assert set(done.stdout.splitlines()[1:]) == {"x" * 999}


def test_a_slow_reader_is_no_timeout_and_one_that_leaves_is_no_error(livefire):
    command = [CLI, "sql", "--format=csv", "--query-timeout-seconds=2", "FROM range(99999999999)"]
    with subprocess.Popen(command, env=livefire.env(), stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        time.sleep(2.5)
        assert len(process.stdout.read(2_000_000)) == 2_000_000
        process.stdout.close()
        assert process.wait(timeout=60) == 0


def test_it_is_refused_in_a_hunt(livefire):
    for arguments, env in (
        (["--hunt-id=h", "sql", "SELECT 1"], {}),
        (["sql", "SELECT 1", "--hunt-id=h"], {}),
        (["sql", "SELECT 1"], {"LIVEFIRE_HUNT_ID": "h"}),
    ):
        assert livefire.refusal(*arguments, env=env)["code"] == "hunt_pinned"
    assert not livefire.ledger_dir.exists()
