"""A hunt's budget and labels, and the command line that an agent gets."""

import json
import shutil

import pytest

from support.check_ledger import Broken, check
from support.hunts import EVIDENCE, accept_all, chained, checked_records, ledger_of, reply_bytes
from support.programs import ROOT, flag

ONE = ("query", "--statement", "SELECT 1")
EVERYTHING = "SELECT * FROM events ORDER BY row_id"


def test_failed_queries_count_and_the_hunt_can_still_be_finished(livefire):
    client = livefire.serve("--hunt-id", "h", "--max-queries", 3)
    info = client.call("database_info")
    assert (info["max_queries"], info["queries_left"]) == (3, 3)
    evidence = client.query(EVIDENCE)
    assert evidence["queries_left"] == 2
    failed = client.refusal("sql_query", {"statement": "DROP TABLE events"})
    assert failed["hint"].startswith("Queries left: 1. ")
    assert client.query("SELECT 1")["queries_left"] == 0
    for statement in "SELECT 1", "SELECT nothing":
        assert client.refusal("sql_query", {"statement": statement})["code"] == "query_budget_spent"
    assert client.call("database_info")["queries_left"] == 0

    reply = client.call("submit_flag", flag([evidence["query_id"]]))
    assert reply["grounding"]["indicators"]["grounded"] == ["PutBucketAcl"]
    accept_all(client)
    records = checked_records(livefire, "h")
    assert records[-1]["totals"] == {"queries": 2, "failed_queries": 1, "flags": 1}
    assert records[2]["error"] == failed
    assert livefire.data("verify", "--hunt-id", "h", "--all", "--strict")["verified"]


def test_without_a_budget_no_reply_speaks_of_one(livefire):
    client = livefire.serve("--hunt-id", "h")
    replies = [client.call("database_info"), client.query("SELECT 1"), livefire.records("h")[0]]
    assert not [name for reply in replies for name in reply if "queries" in name]


@pytest.mark.parametrize(
    ("words", "env"),
    [
        (ONE, {}),
        (("--max-queries", 99, *ONE), {}),
        (("--max-queries", 1, *ONE, "--max-queries", 99), {}),
        (ONE, {"LIVEFIRE_MAX_QUERIES": 99}),
        (("--hunt-sharing", "process", *ONE), {}),
    ],
)
def test_no_later_process_lifts_the_budget(livefire, words, env):
    livefire.data("--hunt-id", "h", "--max-queries", 1, *ONE)
    assert livefire.refusal("--hunt-id", "h", *words, env=env)["code"] == "query_budget_spent"


def test_the_first_call_cannot_raise_its_own_budget(livefire):
    info = livefire.data("--hunt-id", "h", "--max-queries", 2, "info", "--max-queries", 99)
    assert info["max_queries"] == 2


def test_another_ledger_directory_is_no_way_round(livefire, tmp_path):
    pinned = ("--hunt-id", "h", "--max-queries", 1, "--ledger-dir", tmp_path / "ours")
    done = livefire.run(*pinned, *ONE, "--ledger-dir", tmp_path / "theirs")
    assert done.returncode == 2 and "--ledger-dir is both" in done.stderr


def test_racing_writers_share_the_budget_exactly(livefire):
    clients = [livefire.serve("--hunt-id", "h", "--max-queries", 2) for _ in range(5)]
    slow = {"statement": "SELECT max(hash(i)) FROM range(20000000) t(i)"}

    sent = [(client, client.send_call("sql_query", slow)) for client in clients]
    replies = [client.receive(call)["structuredContent"] for client, call in sent]
    assert sorted(it["queries_left"] for it in replies if "rows" in it) == [0, 1]
    assert [it["error"]["code"] for it in replies if "error" in it] == ["query_budget_spent"] * 3
    assert len(checked_records(livefire, "h")) == 3


def test_a_ledger_that_goes_past_its_budget_is_broken(livefire):
    for _ in range(2):
        livefire.data("--hunt-id", "h", "--max-queries", 2, *ONE)
    opened, *rest = livefire.records("h")
    forged = chained([{**opened, "max_queries": 1}, *rest])
    ledger_of(livefire, "h").write_bytes(forged)
    error = livefire.refusal("verify", "--hunt-id", "h")
    assert error["code"] == "ledger_broken" and "budget of 1" in error["message"]
    with pytest.raises(Broken, match="max_queries"):
        check(forged)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ((), ("--max-queries", 5)),
        (("--max-queries", 9), ("--max-queries", 5)),
        (("--label", "model=hidden"), ("--label", "model=other")),
        (("--label", "model=hidden"), ("--label", "arm=cli")),
    ],
)
def test_terms_that_a_hunt_does_not_hold_are_refused_not_ignored(livefire, first, later):
    livefire.data("--hunt-id", "h", *first, "info")
    error = livefire.refusal("--hunt-id", "h", *later, *ONE)
    assert error["code"] == "hunt_terms_mismatch" and "hidden" not in json.dumps(error)
    launch = ("register", "codex", "--print", "--runtime", "native", "--hunt-id", "h")
    assert "every query will be refused" in livefire.run(*launch, *later).stderr
    assert "every query will be refused" not in livefire.run(*launch, *first).stderr


def test_labels_are_recorded_and_no_tool_shows_them(livefire):
    labels = {"model": "vendor/größe 2=b", "seed": "8675309"}
    variable = {"LIVEFIRE_LABEL": "".join(f"{key}={value}\r\n" for key, value in labels.items())}
    client = livefire.serve("--hunt-id", "h", env=variable)
    shown = [client.call(tool) for tool in ("database_info", "sql_schema", "list_flags")]
    assert "8675309" not in json.dumps([*shown, client.query("SELECT 1"), accept_all(client)])
    assert livefire.data("hunts")["hunts"][0]["labels"] == labels
    livefire.data("report", "--hunt-id", "h", "--out", livefire.home / "report.md")
    assert "`seed=8675309`" in (livefire.home / "report.md").read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--label", "model"), "a key and a value"),
        (("--label", "=x"), "a key has"),
        (("--label", "a,b=x"), "a key has"),
        (("--label", "model= "), "a value has"),
        (("--label", "model=\x1b[2J"), "printable"),
        (("--label", "a=1", "--label", "a=2"), "another value"),
        ([f"--label=k{number}=v" for number in range(33)], "at most 32"),
        (("--max-queries", 0), "--max-queries"),
        (("--max-queries", 5), "needs --hunt-id"),
    ],
)
def test_wrong_terms_are_wrong_usage(livefire, words, said):
    done = livefire.run(*words, *ONE)
    assert done.returncode == 2 and said in done.stderr and "\x1b" not in done.stderr


def test_labels_before_and_after_the_command_are_all_kept(livefire):
    livefire.data("--hunt-id", "h", "--label", "a=1", "info", "--label", "b=2")
    assert livefire.records("h")[0]["labels"] == {"a": "1", "b": "2"}
    done = livefire.run("--hunt-id", "i", "--label", "a=1", "info", "--label", "a=2")
    assert done.returncode == 2 and "another value" in done.stderr


def test_lookups_before_and_after_the_command_are_all_kept(livefire, tmp_path):
    (tmp_path / "list.txt").write_text("192.0.2.1\n")
    first, second = (f"--lookup={name}={tmp_path / 'list.txt'}" for name in ("a", "b"))
    assert set(livefire.data(first, "info", second)["lookups"]) == {"a", "b"}


def test_a_launch_command_passes_the_terms_on(livefire):
    terms = ("--max-queries", 7, "--label", "model=a b", "--client-limits")
    argv = livefire.data("launch-command", "cli", "--runtime", "native", "--no-index", *terms)
    info = livefire.data(*argv["argv"][1:], "--hunt-id", "h", "info")
    assert (info["queries_left"], info["limits"]["max_output_bytes"]) == (7, 16384)
    assert livefire.records("h")[0]["labels"] == {"model": "a b"}


def test_one_setting_gives_both_arms_a_registered_servers_replies(livefire):
    terms = ("--hunt-id", "h", "--client-limits", "--max-queries", 9)
    by_mcp = livefire.serve(*terms).query(EVERYTHING, max_rows=90, max_cell_bytes=300)
    asked = ("--statement", EVERYTHING, "--max-rows", 90, "--max-cell-bytes", 300)
    by_cli = livefire.data(*terms, "agent", "--", "query", *asked)
    assert by_mcp["truncated"] and reply_bytes(by_mcp) <= 16384
    assert list(by_mcp) == list(by_cli) and by_mcp["rows"] == by_cli["rows"]
    _, first, second = livefire.records("h")
    assert first["settings"] == second["settings"]
    registered = livefire.run("register", "codex", "--print", "--runtime", "native").stdout
    assert f'"{first["settings"]["max_output_bytes"]}"' in registered
    assert "--brief-replies" in registered and "result_sha256" not in by_cli


@pytest.mark.parametrize(
    "words",
    [
        ("sql", "SELECT 1"),
        ("score", "--answers", "attacks.json"),
        ("demo", "again", "--seed", 1),
        ("hunts",),
        ("--max-output-bytes", 99999, *ONE),
        (*ONE, "--max-output-bytes", 99999),
        (*ONE, "--ledger-dir", "elsewhere"),
        (*ONE, "--hunt-id", "other"),
        ("--", "sql", "SELECT 1"),
        (),
    ],
)
def test_an_agent_gets_the_six_commands_and_no_option(livefire, words):
    done = livefire.run("--hunt-id", "h", "agent", "--", *words)
    assert (done.returncode, done.stdout) == (2, "") and not livefire.ledger_dir.exists()


def test_an_agents_request_cannot_raise_a_ceiling(livefire):
    agent = ("--hunt-id", "h", "--max-rows", 3, "--max-cell-bytes", 50, "agent", "--", "query")
    asked = ("--max-rows", 99, "--max-cell-bytes", 9999)
    reply = livefire.data(*agent, "--statement", "SELECT raw FROM events", *asked)
    assert reply["row_count"] == 3 and reply["truncation"]["cell_bytes"] == 50


@pytest.mark.parametrize("options", [(), ("--no-aids",)])
def test_an_agents_help_tells_what_mcp_does(livefire, options):
    shown = livefire.run("--hunt-id", "h", *options, "agent", "--", "--help").stdout
    client = livefire.serve(*options)
    assert shown.split("\n\n")[0].split() == client.server["instructions"].split()
    commands = ["info", "schema", "query", "submit-flag", "list-flags", "finalize-flags"]
    for command, tool in zip(commands, client.tools(), strict=True):
        assert f"livefire-data {command}:\nThe tool {tool['name']}. {tool['description']}" in shown
        if command in ("submit-flag", "finalize-flags"):
            assert json.dumps(tool["inputSchema"], separators=(",", ":")) in shown
    assert ("--max-cell-bytes" in shown) == (not options)


def test_a_stored_hunt_keeps_its_terms(livefire):
    livefire.ledger_dir.mkdir()
    shutil.copy(ROOT / "tests/golden/hunt-with-terms.jsonl", ledger_of(livefire, "golden"))
    assert livefire.data("verify", "--hunt-id", "golden", "--all", "--strict")["verified"]
    assert livefire.data("hunts")["hunts"][0]["labels"] == {"arm": "cli", "model": "scripted"}
    assert livefire.refusal("--hunt-id", "golden", *ONE)["code"] == "query_budget_spent"
