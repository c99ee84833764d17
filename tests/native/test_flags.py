"""The rules for submitting a flag."""

import pytest

from support.hunts import EVIDENCE, by_id, checked_records, listed_flags
from support.programs import flag

REQUIRED_TEXT = [
    "client_submission_id",
    "agent_label",
    "hunt_scope",
    "title",
    "summary",
    "evidence_summary",
]


@pytest.fixture(scope="module")
def query_id(session):
    return session.query(EVIDENCE)["query_id"]


def indicators(count, value="v"):
    return [{"kind": "word", "value": f"{value}{number}"} for number in range(count)]


def test_a_flag_is_kept_with_copies_of_the_queries_it_cites(livefire):
    client = livefire.serve()
    queries = [client.query(EVIDENCE, max_rows=1), client.query("SELECT 1 -- é\n")]
    assert [query["query_id"] for query in queries] == ["query-000001", "query-000002"]
    request = flag(
        ["query-000001", "query-000002"],
        indicators=[{"kind": "api_call", "value": "PutBucketAcl", "role": "tool"}],
        event_addresses=[queries[0]["rows"][0][0]],
        attack_techniques=["T1530", "T1059.001", "TA0010"],
        outcome="reverted",
    )
    reply = client.call("submit_flag", request)

    assert reply["flag_id"] == "flag-000001"
    assert reply["hunt_id"] == queries[0]["hunt_id"]
    assert reply["status"] == "model_submitted_unverified"
    copied = ["query_id", "row_count", "truncated", "sql_sha256", "request_sha256", "result_sha256"]
    assert reply["query_references"] == [
        {"statement": statement, **{name: query[name] for name in copied}}
        for statement, query in zip([EVIDENCE, "SELECT 1 -- é\n"], queries, strict=True)
    ]
    assert reply["query_references"][0]["truncated"] is True
    [listed] = listed_flags(client)
    record = by_id(checked_records(livefire, reply["hunt_id"]), "flag_id")["flag-000001"]
    for kept in (listed, record):
        assert {name: kept[name] for name in request} == request
        assert kept["query_references"] == reply["query_references"]
        assert kept["grounding"] == reply["grounding"]
    assert listed["decision"] is None


def test_the_same_request_again_gets_the_first_answer(livefire):
    first, second = (livefire.serve("--hunt-id", "h") for _ in range(2))
    cited = [first.query("SELECT 1")["query_id"], second.query("SELECT 2")["query_id"]]
    request = flag(cited, indicators=indicators(2), attack_techniques=["T1530"])
    answer = first.call("submit_flag", request)
    respelled = {
        **request,
        "client_submission_id": " lead-1 ",
        "title": f"  {request['title']}\n",
        "severity": "High",
        "confidence": "80",
        "indicators": [{**each, "role": ""} for each in reversed(indicators(2))],
        "query_ids": [cited[1], cited[0], cited[1]],
        "event_addresses": [],
        "attack_techniques": ["t1530"],
        "outcome": None,
    }
    assert first.call("submit_flag", request) == answer
    assert second.call("submit_flag", respelled) == answer
    assert livefire.data("--hunt-id", "h", "submit-flag", stdin=request) == answer
    assert len(listed_flags(first)) == 1


@pytest.mark.parametrize(
    "change",
    [{"title": "Other"}, {"confidence": 81}, {"event_addresses": ["1:1"]}, {"outcome": "unknown"}],
)
def test_other_content_under_a_key_is_refused(session, query_id, change):
    first = session.call("submit_flag", flag([query_id], key="taken"))
    error = session.refusal("submit_flag", flag([query_id], key="taken", **change))
    assert error["code"] == "submission_id_conflict"
    assert first["flag_id"] in error["message"]
    assert "prefix" in error["hint"]
    assert "lead-taken" in error["hint"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *((field, " \n") for field in REQUIRED_TEXT),
        *((field, "x" * 8001) for field in [*REQUIRED_TEXT, "alternative_explanation"]),
        ("title", "é" * 301),
        ("classification", ""),
        ("classification", "Not Snake Case"),
        ("classification", "a" * 65),
        ("severity", "urgent"),
        ("confidence", 101),
        ("confidence", -1),
        ("confidence", 0.8),
        ("indicators", [{"kind": "ip-address", "value": "192.0.2.1"}]),
        ("indicators", [{"kind": "host", "value": " "}]),
        ("indicators", [{"kind": "host", "value": "a", "role": "The Victim"}]),
        ("indicators", [{"kind": "host"}]),
        ("indicators", indicators(101)),
        ("query_ids", []),
        ("query_ids", [f"query-{number:06}" for number in range(1, 102)]),
        ("event_addresses", [""]),
        ("event_addresses", [f"1:{number}" for number in range(1001)]),
        ("attack_techniques", ["T15300"]),
        ("attack_techniques", ["T1530 Data from Cloud Storage"]),
        ("outcome", "blocked"),
        ("event_address", ["1:1"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_field_is_named_and_nothing_is_kept(session, query_id, field, value):
    before = session.call("list_flags")["flag_count"]
    error = session.refusal("submit_flag", {**flag([query_id], key="wrong"), field: value})
    assert (error["code"], error["stage"]) == ("invalid_argument", "request")
    assert f"`{field}" in error["message"]
    assert len(error["message"]) < 500
    assert session.call("list_flags")["flag_count"] == before


@pytest.mark.parametrize("field", flag([]))
def test_a_missing_field_is_named(session, query_id, field):
    request = flag([query_id], key="missing")
    del request[field]
    assert f"`{field}`" in session.refusal("submit_flag", request)["message"]


@pytest.mark.parametrize(
    "change",
    [
        {"classification": "a_label_nobody_suggested_2"},
        {"confidence": 0},
        {"confidence": 100},
        {"title": "é" * 300},
        {"alternative_explanation": ""},
        {"indicators": []},
        {"indicators": indicators(100)},
        {"event_addresses": [f"1:{number}" for number in range(1000)]},
        {"summary": "<script>\x1b[2J\0\u2028 '); DROP"},
        *({"severity": name} for name in ["informational", "low", "medium", "high", "critical"]),
        *({"outcome": name} for name in ["attempted", "succeeded", "reverted", "unknown"]),
    ],
    ids=lambda change: str(change)[:40],
)
def test_values_at_the_edge_of_the_rules_are_kept_as_sent(session, query_id, change):
    reply = session.call("submit_flag", flag([query_id], key=repr(change)[:60], **change))
    listed = session.call("list_flags", {"cursor": reply["flag_id"]})["flags"][0]
    assert {name: listed[name] for name in change} == change


def test_a_flag_over_the_size_limit_is_refused(session, query_id):
    request = flag([query_id], key="large", indicators=indicators(100, "x" * 2000))
    assert session.refusal("submit_flag", request)["code"] == "flag_too_large"


def test_only_this_hunts_successful_queries_can_be_cited(livefire):
    other = livefire.serve()
    other.query("SELECT 1")
    elsewhere = other.query("SELECT 2")["query_id"]
    client = livefire.serve()
    client.refusal("sql_query", {"statement": "DROP VIEW events"})
    assert client.refusal("submit_flag", flag(["query-000001"]))["code"] == "unknown_query"

    empty = client.query("SELECT * FROM events WHERE false")["query_id"]
    for wrong in [elsewhere, "query-000000", "query-1", "query-+00001", "flag-000001", "1", ""]:
        error = client.refusal("submit_flag", flag([empty, wrong]))
        assert error["code"] == "unknown_query"
        assert f"`{wrong}`" in error["message"]
    assert client.call("submit_flag", flag([empty]))["flag_id"] == "flag-000001"
