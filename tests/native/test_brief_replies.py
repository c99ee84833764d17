"""`--brief-replies` leaves out digests and echoes, and the ledger keeps them all."""

import pytest
from jsonschema import Draft202012Validator

from support.hunts import EVIDENCE, decision, finalization, reply_bytes
from support.programs import flag

LEFT_OUT = {
    "sql_query": {
        "dataset_sha256",
        "sql_sha256",
        "request_sha256",
        "result_sha256",
        "output_bytes",
    },
    "submit_flag": {"query_references"},
    "finalize_flags": {"decisions"},
}
ABSENT = [{"kind": "word", "value": "in no event"}]
DECISIONS = [
    decision("flag-000001", "merged", canonical_flag_id="flag-000002"),
    decision("flag-000002"),
]
CALLS = [
    ("sql_query", {"statement": EVIDENCE, "max_rows": 1}),
    ("submit_flag", flag(["query-000001"], indicators=ABSENT)),
    ("submit_flag", flag(["query-000001"], "lead-2", replaces="flag-000001")),
    ("finalize_flags", finalization(DECISIONS)),
]
PER_HUNT = {"hunt_id", "elapsed_ms", "ledger_head_sha256", "sealed_at", "time", "previous_sha256"}


def without(fields, names):
    return {name: value for name, value in fields.items() if name not in names}


@pytest.fixture
def sealed(livefire):
    """A brief server on the finished hunt."""
    client = livefire.serve("--hunt-id=h", "--brief-replies")
    for tool, arguments in CALLS:
        client.call(tool, arguments)
    return client


def test_only_digests_and_echoes_go_and_the_ledger_is_the_same(livefire):
    full = livefire.serve("--hunt-id=full")
    brief = livefire.serve("--hunt-id=brief", "--brief-replies")
    schemas = {tool["name"]: tool["outputSchema"] for tool in brief.tools()}
    for tool, arguments in CALLS:
        whole, short = full.call(tool, arguments), brief.call(tool, arguments)
        assert whole.keys() - short.keys() == LEFT_OUT[tool]
        assert without(short, PER_HUNT) == without(whole, PER_HUNT | LEFT_OUT[tool])
        Draft202012Validator(schemas[tool]).validate(short)
    Draft202012Validator(schemas["list_flags"]).validate(brief.call("list_flags"))
    records = [
        [without(record, {*PER_HUNT, "writer"}) for record in livefire.records(hunt)]
        for hunt in ("full", "brief")
    ]
    assert records[0] == records[1]


def test_the_list_has_outlines(sealed):
    page = sealed.call("list_flags")
    assert "flag_id" in page["hint"]
    shared = {
        "agent_label": "lead",
        "title": "A bucket was made public",
        "severity": "high",
        "confidence": 80,
        "query_ids": ["query-000001"],
    }
    assert page["flags"] == [
        {
            "flag_id": "flag-000001",
            **shared,
            "ungrounded_count": 1,
            "replaced_by": "flag-000002",
            "decision": {"disposition": "merged", "canonical_flag_id": "flag-000002"},
        },
        {
            "flag_id": "flag-000002",
            **shared,
            "replaces": "flag-000001",
            "decision": {"disposition": "accepted"},
        },
    ]


def test_one_flag_can_be_asked_for_whole(sealed, livefire):
    for whole in livefire.data("--hunt-id=h", "list-flags")["flags"]:
        page = sealed.call("list_flags", {"flag_id": whole["flag_id"], "cursor": ""})
        assert (page["flags"], page["next_cursor"], page["flag_count"]) == ([whole], None, 2)
        assert livefire.data("--hunt-id=h", "list-flags", "--flag-id", whole["flag_id"]) == page


def test_a_wrong_flag_id_is_refused(sealed):
    assert sealed.refusal("list_flags", {"flag_id": "flag-000003"})["code"] == "unknown_flag"
    both = {"flag_id": "flag-000001", "cursor": "flag-000002"}
    assert sealed.refusal("list_flags", both)["code"] == "invalid_argument"


def test_fifty_flags_fit_a_page_and_their_seal_is_not_truncated(livefire):
    client = livefire.serve("--hunt-id=h", "--brief-replies", "--max-output-bytes=16384")
    cited = [client.query(EVIDENCE)["query_id"] for _ in range(2)]
    flags = [flag(cited, f"lead-{n}", title="t" * 90, indicators=[]) for n in range(50)]
    ids = [client.call("submit_flag", request)["flag_id"] for request in flags]
    decisions = [decision(flag_id, reason="r" * 1000) for flag_id in ids]
    seal = client.call("finalize_flags", finalization(decisions))
    assert seal["accepted"] == 50 and "truncated" not in seal
    page = client.call("list_flags")
    assert [each["flag_id"] for each in page["flags"]] == ids
    assert reply_bytes(page) <= 16384 - 1536


@pytest.mark.parametrize(
    ("arguments", "is_brief"),
    [
        (["server"], False),
        (["codex"], True),
        (["codex", "--full-replies"], False),
        (["cli"], False),
        (["cli", "--brief-replies"], True),
    ],
)
def test_only_a_client_s_server_is_brief_unless_told_otherwise(livefire, arguments, is_brief):
    argv = livefire.data("launch-command", *arguments, "--runtime=native", "--no-index")["argv"]
    assert ("--brief-replies" in " ".join(argv)) == is_brief


def test_a_registration_is_brief_and_opposite_options_are_refused(livefire):
    register = ("register", "codex", "--runtime=native", "--no-index", "--print")
    assert "--brief-replies" in livefire.run(*register).stdout
    refusal = livefire.refusal(*register, "--brief-replies", "--full-replies")
    assert refusal["code"] == "launch_options_conflict"
