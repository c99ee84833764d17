"""A hunt survives its server, or the caller is told that it did not."""

import time

import pytest

from support.hunts import accept_all, checked_records, decision, finalization, lead, ledger_of
from support.programs import ENDLESS_QUERY, TOOLS, flag

SESSION = "CLAUDE_CODE_SESSION_ID"
FIRST = "SELECT 'before the restart'"
LATER = "SELECT 'after the restart'"
ARGUMENTS = {
    "sql_query": {"statement": LATER},
    "submit_flag": flag(["query-000001"]),
    "finalize_flags": finalization(),
}


def begin(programs, *options, **client):
    """The id of a hunt with one query, whose server has ended."""
    with programs.serve(*options, **client) as server:
        return server.query(FIRST)["hunt_id"]


def ledgers(programs):
    return {path.name: path.read_bytes() for path in programs.ledger_dir.glob("*")}


@pytest.mark.parametrize("tool", TOOLS[:-1])
def test_any_call_that_names_the_hunt_rejoins_it_for_good(livefire, tool):
    hunt_id = begin(livefire)
    server = livefire.serve()
    server.call(tool, {**ARGUMENTS.get(tool, {}), "hunt_id": hunt_id})
    later = server.query(LATER)
    assert later["hunt_id"] == hunt_id and later["query_id"] != "query-000001"
    cited = server.call("submit_flag", flag(["query-000001"], key="k"))["query_references"]
    assert cited[0]["statement"] == FIRST
    assert list(ledgers(livefire)) == [f"{hunt_id}.jsonl"]


def test_a_flag_from_before_a_restart_never_gets_another_query_as_its_evidence(livefire):
    hunt_id = begin(livefire)
    server = livefire.serve()
    other = server.query(LATER)
    assert other["query_id"] == "query-000001"
    before = ledgers(livefire)
    error = server.refusal("submit_flag", flag(["query-000001"], hunt_id=hunt_id))
    assert error["code"] == "hunt_mismatch" and other["hunt_id"] in error["hint"]
    assert ledgers(livefire) == before


def test_a_running_query_keeps_its_server_in_its_hunt(livefire):
    hunt_id = begin(livefire)
    server = livefire.serve()
    running = server.send_call("sql_query", {"statement": ENDLESS_QUERY})
    while len(list(livefire.ledger_dir.glob("*.jsonl"))) < 2:
        time.sleep(0.01)
    assert server.refusal("list_flags", {"hunt_id": hunt_id})["code"] == "hunt_mismatch"
    server.notify("notifications/cancelled", {"requestId": running})
    # The query got no id, so the way back is open again.
    assert server.query(LATER, hunt_id=hunt_id)["query_id"] == "query-000002"


def test_a_server_that_has_given_out_no_id_can_still_go_back(livefire):
    hunt_id = begin(livefire)
    server = livefire.serve()
    assert server.call("database_info")["hunt_id"] != hunt_id
    assert server.query(LATER, hunt_id=hunt_id)["query_id"] == "query-000002"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (([], {}), (["--hunt-id", "pinned"], {})),
        (([], {}), (["--hunt-sharing", "process"], {})),
        (([], {}), ([], {"meta": lead()})),
        ((["--hunt-id", "named"], {}), ([], {})),
        ((["--hunt-id", "named"], {}), ([], {"env": {SESSION: "a"}})),
        ((["--hunt-id", "a", "--hunt-sharing", "process"], {}),) * 2,
        (([], {"meta": lead("a")}), ([], {"meta": lead("b")})),
        (([], {"meta": lead("a")}), ([], {})),
    ],
)
def test_a_call_names_only_a_hunt_that_its_server_might_have_joined(livefire, first, second):
    hunt_id = begin(livefire, *first[0], **first[1])
    before = ledgers(livefire)
    server = livefire.serve(*second[0], **second[1])
    for tool in TOOLS:
        error = server.refusal(tool, {**ARGUMENTS.get(tool, {}), "hunt_id": hunt_id})
        assert error["code"] == "hunt_mismatch", tool
    assert ledgers(livefire) == before


def test_a_hunt_whose_ledger_is_gone_is_not_begun_again(livefire):
    for options, client in [([], {}), ([], {"meta": lead()}), (["--hunt-id=pinned"], {})]:
        hunt_id = begin(livefire, *options, **client)
        ledger_of(livefire, hunt_id).unlink()
        server = livefire.serve(*options, **client)
        assert server.refusal("database_info", {"hunt_id": hunt_id})["code"] == "hunt_not_found"
        assert server.refusal("database_info", {"hunt_id": "../x"})["code"] == "hunt_mismatch"
        assert ledgers(livefire) == {}


def test_an_empty_hunt_id_names_nothing(livefire):
    server = livefire.serve("--hunt-id", "h")
    for hunt_id in ("", None, "h", " h "):
        assert server.call("database_info", {"hunt_id": hunt_id, "dummy": 1})["hunt_id"] == "h"


def test_claude_codes_variable_is_a_session(livefire):
    hunt_id = begin(livefire, env={SESSION: "a"})
    assert livefire.serve(env={SESSION: "a"}).query(LATER)["query_id"] == "query-000002"
    assert checked_records(livefire, hunt_id)[-1]["writer"]["session_id"] == "a"
    assert begin(livefire, env={SESSION: "b"}) != hunt_id
    assert begin(livefire, env={SESSION: "a"}, meta=lead("c")) != hunt_id
    assert begin(livefire, env={SESSION: ""}).startswith("hunt-")
    assert "hunt_id" not in livefire.data("info", env={SESSION: "a"})
    # After `claude --continue` the variable has another value.
    continued = livefire.serve(env={SESSION: "d"})
    assert continued.query(LATER, hunt_id=hunt_id)["query_id"] == "query-000003"


def test_naming_a_sealed_hunt_does_not_begin_the_next(livefire):
    server = livefire.serve(meta=lead())
    hunt_id = accept_all(server)["hunt_id"]
    resumed = livefire.serve(meta=lead())
    assert resumed.call("list_flags", {"hunt_id": hunt_id})["ledger_state"] == "sealed"
    error = resumed.refusal("sql_query", {"statement": LATER, "hunt_id": hunt_id})
    assert error["code"] == "hunt_sealed" and len(ledgers(livefire)) == 1
    assert resumed.call("database_info")["hunt_id"] == f"{hunt_id}-2"


def test_the_descriptions_ask_for_the_hunt_id(session):
    tools = {tool["name"]: tool for tool in session.tools()}
    assert "hunt_id" in tools["submit_flag"]["description"]
    for tool in tools.values():
        schema = tool["inputSchema"]
        assert "hunt_id" in schema["properties"] and "hunt_id" not in schema.get("required", [])


@pytest.mark.parametrize(
    ("command", "request_", "code"),
    [
        ("list-flags", None, "hunt_not_found"),
        ("submit-flag", flag(["query-000001"]), "unknown_query"),
        ("finalize-flags", finalization([decision("flag-000001")]), "unknown_flag"),
    ],
)
def test_a_mistyped_id_leaves_no_ledger(livefire, command, request_, code):
    error = livefire.refusal(command, "--hunt-id", "typo", stdin=request_)
    assert error["code"] == code and "typo.jsonl" in error["message"]
    assert not livefire.ledger_dir.exists()
