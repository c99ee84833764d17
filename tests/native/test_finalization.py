"""The rules for sealing a hunt, and what holds afterwards."""

import hashlib

import pytest

from support.hunts import (
    accept_all,
    checked_records,
    decision,
    finalization,
    ledger_of,
    listed_flags,
)
from support.programs import flag

ONE, TWO, THREE = "flag-000001", "flag-000002", "flag-000003"
DECISIONS = [
    decision(ONE, "merged", canonical_flag_id=TWO),
    decision(TWO, canonical_flag_id=None),
    decision(THREE, "rejected"),
]


def submit_three(client):
    query_id = client.query("SELECT 1")["query_id"]
    return [client.call("submit_flag", flag([query_id], key=key)) for key in "abc"]


@pytest.fixture(scope="module")
def three_flags(session):
    submit_three(session)
    return session


def merged(flag_id, into):
    return decision(flag_id, "merged", canonical_flag_id=into)


@pytest.mark.parametrize(
    ("decisions", "code", "named"),
    [
        ([], "missing_decision", f"{ONE}, {TWO}, {THREE}"),
        (DECISIONS[:2], "missing_decision", THREE),
        ([*DECISIONS, decision(THREE, "rejected")], "duplicate_decision", THREE),
        ([*DECISIONS, decision("flag-000004")], "unknown_flag", "flag-000004"),
        ([decision(ONE, "merged"), *DECISIONS[1:]], "invalid_merge", ONE),
        ([merged(ONE, ONE), *DECISIONS[1:]], "invalid_merge", ONE),
        ([merged(ONE, THREE), *DECISIONS[1:]], "invalid_merge", THREE),
        ([merged(ONE, "flag-000009"), *DECISIONS[1:]], "invalid_merge", "flag-000009"),
        ([merged(ONE, TWO), merged(TWO, THREE), decision(THREE)], "invalid_merge", TWO),
        ([*DECISIONS[:2], decision(THREE, canonical_flag_id=TWO)], "invalid_merge", THREE),
        (
            [*DECISIONS[:2], decision(THREE, "rejected", canonical_flag_id=TWO)],
            "invalid_merge",
            THREE,
        ),
        ([*DECISIONS[:2], decision(THREE, "maybe")], "invalid_argument", "[2].disposition"),
        ([*DECISIONS[:2], decision(THREE, reason=" ")], "invalid_argument", "[2].reason"),
        ([*DECISIONS[:2], decision(THREE, reason="x" * 2001)], "invalid_argument", "[2].reason"),
    ],
)
def test_wrong_decisions_leave_the_hunt_open(three_flags, decisions, code, named):
    error = three_flags.refusal("finalize_flags", finalization(decisions))
    assert error["code"] == code
    assert named in error["message"]
    assert three_flags.call("list_flags")["ledger_state"] == "open"


def test_the_request_needs_a_key(three_flags):
    error = three_flags.refusal("finalize_flags", finalization(DECISIONS, key=" "))
    assert "`client_request_id`" in error["message"]


def test_sealing_ends_the_hunt_and_changes_no_submission(livefire):
    client = livefire.serve("--hunt-id", "h")
    answers = submit_three(client)
    before = listed_flags(client)
    assert client.call("list_flags")["finalization"] is None

    sealed = client.call("finalize_flags", finalization(DECISIONS))
    ledger = ledger_of(livefire, "h").read_bytes()
    decisions = [{"canonical_flag_id": None, **each} for each in DECISIONS]
    assert (sealed["hunt_id"], sealed["ledger_state"]) == ("h", "sealed")
    assert sealed["decisions"] == decisions
    assert sealed["ledger_head_sha256"] == hashlib.sha256(ledger.splitlines()[-1]).hexdigest()

    for agent in (client, livefire.serve("--hunt-id", "h")):
        for tool, request, code in [
            ("sql_query", {"statement": "SELECT 1"}, "hunt_sealed"),
            ("sql_query", {"statement": "DROP VIEW events"}, "hunt_sealed"),
            ("submit_flag", flag(["query-000001"], key="new"), "hunt_sealed"),
            ("submit_flag", flag(["query-000001"], key="a", title="Other"), "hunt_sealed"),
            ("finalize_flags", finalization(DECISIONS, key="other"), "hunt_sealed"),
            (
                "finalize_flags",
                finalization(map(decision, [ONE, TWO, THREE])),
                "request_id_conflict",
            ),
        ]:
            assert agent.refusal(tool, request)["code"] == code
        assert agent.call("submit_flag", flag(["query-000001"], key="b")) == answers[1]
        assert agent.call("finalize_flags", finalization(reversed(DECISIONS))) == sealed
        assert agent.call("database_info")["ledger_state"] == "sealed"
        assert agent.call("sql_schema")["relations"]
        page = agent.call("list_flags")
        assert page["finalization"]["ledger_head_sha256"] == sealed["ledger_head_sha256"]
        assert page["flags"] == [
            {**listed, "decision": each} for listed, each in zip(before, decisions, strict=True)
        ]
    assert ledger_of(livefire, "h").read_bytes() == ledger


def test_a_hunt_without_flags_is_sealed_with_an_empty_list(livefire):
    sealed = livefire.data("--hunt-id", "h", "finalize-flags", stdin=finalization())
    assert (sealed["ledger_state"], sealed["decisions"]) == ("sealed", [])
    assert [record["kind"] for record in checked_records(livefire, "h")] == [
        "opened",
        "finalization",
    ]


def test_a_flag_that_races_the_seal_is_decided_or_refused(livefire):
    leader, worker = livefire.serve(), livefire.serve("--role", "worker")
    for race in range(20):
        leader.meta = worker.meta = {"sessionId": f"race-{race}"}
        query = worker.query("SELECT 1")
        leader.call("database_info")
        calls = [
            (leader, "finalize_flags", finalization()),
            (worker, "submit_flag", flag([query["query_id"]])),
        ]
        sent = {
            tool: (agent, agent.send_call(tool, request))
            for agent, tool, request in (calls if race % 2 else reversed(calls))
        }
        codes = {
            tool: agent.receive(call)["structuredContent"].get("error", {}).get("code")
            for tool, (agent, call) in sent.items()
        }
        assert codes in (
            {"finalize_flags": None, "submit_flag": "hunt_sealed"},
            {"finalize_flags": "missing_decision", "submit_flag": None},
        )
        accept_all(leader)
        assert checked_records(livefire, query["hunt_id"])[-1]["kind"] == "finalization"
