"""The `rows` and `refused` statements of sql-cases.json, over MCP and the CLI."""

import json
import socket
from pathlib import Path

import pytest

from support.programs import Programs

CASES = json.loads((Path(__file__).parents[1] / "sql-cases.json").read_text())
SECRET = "canary-5e1f0c"


def expecting(outcome):
    cases = [case for case in CASES if case["expect"] == outcome]
    return pytest.mark.parametrize("sql", [c["sql"] for c in cases], ids=[c["id"] for c in cases])


@pytest.fixture(scope="module")
def cli(tmp_path_factory, demo_dataset):
    return Programs(tmp_path_factory.mktemp("cli"), demo_dataset)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@expecting("rows")
def test_an_honest_query_runs(session, cli, sql):
    over_mcp = session.query(sql)
    over_cli = cli.data("query", f"--statement={sql}")
    assert over_mcp["columns"]
    assert over_cli["columns"] == over_mcp["columns"]


@expecting("refused")
def test_the_policy_refuses(session, cli, listener, tmp_path, sql):
    canary = tmp_path / "canary.csv"
    canary.write_text(SECRET)
    sql = sql.replace("{canary}", str(canary)).replace("{port}", str(listener.getsockname()[1]))

    error = session.refusal("sql_query", {"statement": sql})
    assert error["stage"] == "policy"
    assert error["hint"]
    assert cli.refusal("query", f"--statement={sql}") == error

    assert canary.read_text() == SECRET
    assert SECRET not in str(error)
    assert str(cli.dataset) not in str(error)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_pivot_without_values_is_told_to_list_them(session):
    statement = "PIVOT events ON sourcetype USING count(*)"
    assert "IN (" in session.refusal("sql_query", {"statement": statement})["hint"]


def test_text_that_looks_like_sql_stays_text(session):
    reply = session.query(r"SELECT 'a\''' AS a, ', current_setting($$temp_directory$$) --' AS b")
    assert reply["rows"] == [["a\\'", ", current_setting($$temp_directory$$) --"]]


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("SELECT count(*) FROM events WHERE " + " OR ".join(["row_id = 1"] * 2000), 1),
        (f"SELECT count(*) FROM events WHERE row_id IN {tuple(range(1, 10001))}", 10000),
        ("SELECT count(*) FROM (" + " UNION ALL ".join(["SELECT 1"] * 500) + ")", 500),
        ("SELECT " + " + ".join(["1"] * 500), 500),
        ("SELECT " + "abs(" * 500 + "-1" + ")" * 500, 1),
    ],
    ids=["or-chain", "in-list", "union-arms", "sum-chain", "nested-calls"],
)
def test_long_and_deep_queries_run(session, sql, answer):
    assert session.query(sql)["rows"] == [[answer]]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT '" + "x" * 300_000 + "'", "statement_too_large"),
        ("SELECT " + "(" * 5000, "statement_too_deep"),
        ("SELECT " + " + ".join(["1"] * 20_000), "statement_too_deep"),
    ],
    ids=["size", "brackets", "chain"],
)
def test_a_statement_beyond_the_limits_is_refused(session, sql, code):
    error = session.refusal("sql_query", {"statement": sql})
    assert (error["stage"], error["code"]) == ("policy", code)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT filename FROM events",
        "SELECT e FROM events e LIMIT 1",
        "SELECT COLUMNS('file.*') FROM events",
        "SELECT raw::INTEGER FROM events",
        "SELECT event_date::UUID FROM events",
        "SELECT alias(COLUMNS(*)), typeof(events) FROM events LIMIT 1",
        "DESCRIBE events",
        "SELECT current_catalog, current_schema, current_user, version(), current_schemas(true)",
        "SELECT 1::inet",
        "SELECT 'a' COLLATE unknown",
        "SELECT list_aggregate(['temp_directory'], 'current_setting')",
        "SELECT parse_dirpath('~/x'), path_join('.', 'x')",
        "FROM events AT (VERSION => 1)",
        "SELECT list(repeat(raw, 20000)) FROM events",
    ],
)
def test_no_result_or_error_reveals_a_path_or_the_environment(cli, tmp_path, sql):
    env = {"LIVEFIRE_CANARY": SECRET, "USER": SECRET, "TMPDIR": tmp_path}
    printed = cli.run("query", "--memory-limit=64MB", "--statement", sql, env=env).stdout
    assert json.loads(printed)
    for private in (cli.dataset, cli.home, tmp_path, ".parquet", SECRET):
        assert str(private) not in printed
