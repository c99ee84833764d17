"""Which of a flag's values its cited rows hold, and `events` too."""

import uuid

import pytest

from support.hunts import EVIDENCE
from support.programs import flag

BUCKET = "example-customer-exports"
SERVICE = "sourcetype = 'sysmon:json' AND contains(raw, 'Updater')"


def grounding(session, query_ids, values=(), addresses=()):
    indicators = [{"kind": "word", "value": value} for value in values]
    request = flag(query_ids, str(uuid.uuid4()), indicators=indicators, event_addresses=addresses)
    reply = session.call("submit_flag", request)
    assert reply["status"] == "model_submitted_unverified"
    return reply["grounding"]


def verdicts(grounded):
    reasons = {each["value"]: each["reason"] for each in grounded["ungrounded"]}
    return dict.fromkeys(grounded["grounded"], "grounded") | reasons


def verdict(session, statement, value, **caps):
    query = session.query(statement, **caps)
    assert query["rows"]
    return verdicts(grounding(session, [query["query_id"]], [value])["indicators"])[value]


def test_values_are_sorted_by_whether_the_cited_rows_hold_them(session):
    cited = session.query(EVIDENCE)
    uncited = session.query("SELECT event_address, raw FROM events WHERE contains(raw, 'sqlmap')")
    inside, outside = cited["rows"][0][0], uncited["rows"][0][0]
    values, addresses = [BUCKET, "sqlmap", "made up"], [inside, outside, inside[:-1]]

    found = grounding(session, [cited["query_id"]], values, addresses)
    assert verdicts(found["indicators"]) == {
        BUCKET: "grounded",
        "sqlmap": "not_in_cited_rows",
        "made up": "not_in_cited_rows",
    }
    assert verdicts(found["event_addresses"]) == {
        inside: "grounded",
        outside: "not_in_cited_rows",
        inside[:-1]: "not_in_cited_rows",
    }
    both = grounding(session, [cited["query_id"], uncited["query_id"]], values, addresses)
    assert both["indicators"]["grounded"] == [BUCKET, "sqlmap"]
    assert both["event_addresses"]["grounded"] == [inside, outside]


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        ("SELECT 'made-up value'", "made-up value"),
        ("SELECT 'made' || '-up value' FROM events LIMIT 1", "made-up value"),
        (
            "SELECT replace(raw, 'AllUsers', 'Nobody9') FROM events WHERE raw LIKE '%AllUsers%'",
            "Nobody9",
        ),
        ("WITH events AS (SELECT 'made-up value' AS raw) SELECT raw FROM events", "made-up value"),
        ("SELECT 'Put%Acl'", "Put%Acl"),
        ("SELECT 'Put.*Acl'", "Put.*Acl"),
        ("SELECT $$x') OR true OR ('$$", "x') OR true OR ('"),
        ("SELECT 'made' || chr(0) || 'up'", "made\0up"),
        # Events hold 203.0.113.66.
        ("SELECT '203.0.113.6'", "203.0.113.6"),
    ],
)
def test_what_a_statement_made_up_grounds_nothing(session, statement, value):
    assert verdict(session, statement, value) == "from_statement"


@pytest.mark.parametrize("computed", ["md5(raw)", "reverse(host)", "left(raw, 9) || left(raw, 9)"])
def test_what_a_statement_computed_from_events_is_searched_for(session, computed):
    statement = f"SELECT {computed} FROM events WHERE {SERVICE} LIMIT 1"
    assert verdict(session, statement, session.query(statement)["rows"][0][0]) == "not_in_events"


def test_a_made_up_address_grounds_nothing(session):
    real = session.query(EVIDENCE)["rows"][0][0]
    outputs = "'99' || event_address, event_address[2:], field(raw, 'eventName')"
    query = session.query(f"SELECT {outputs} FROM ({EVIDENCE})")
    addresses = [f"99{real}", real[1:], "PutBucketAcl"]
    found = grounding(session, [query["query_id"]], addresses=addresses)["event_addresses"]
    assert verdicts(found) == dict.fromkeys(addresses, "not_in_events")


@pytest.mark.parametrize(
    ("selected", "value"),
    [
        ("raw", r"Services\Updater"),
        ("raw", r"Services\\Updater"),
        ("raw", r"services\UPDATER"),
        ("raw::JSON", r"Services\Updater"),
        ("to_json(raw)::VARCHAR", r"Services\Updater"),
        ("[{'event': map {'text': raw}}]", r"Services\Updater"),
        ("map {raw: 1}", r"Services\Updater"),
        ("sourcetype", "sysmon:json"),
        ("host", "fs01"),
    ],
)
def test_escaped_and_nested_values_are_found(session, selected, value):
    assert verdict(session, f"SELECT {selected} FROM events WHERE {SERVICE}", value) == "grounded"


def test_a_number_is_found_as_its_digits(session):
    statement = "SELECT (raw->>'dest_port')::INT FROM events WHERE sourcetype = 'stream:ip'"
    assert (
        verdict(session, f"SELECT * FROM ({statement}) t(port) WHERE port = 445", "445")
        == "grounded"
    )


def test_addresses_are_found_in_lists_and_joined_text(session):
    addresses = [row[0] for row in session.query(EVIDENCE)["rows"]]
    for gathered in ("list(event_address)", "string_agg(event_address, ', ')"):
        query = session.query(f"SELECT {gathered} FROM ({EVIDENCE})")
        found = grounding(session, [query["query_id"]], addresses=addresses)
        assert found["event_addresses"]["grounded"] == addresses


def test_only_what_was_returned_counts(session):
    cut = f"SELECT host || repeat(' ', 2000) || raw FROM events WHERE {SERVICE}"
    assert verdict(session, cut, "Updater") == "grounded"
    assert verdict(session, cut, "Updater", max_cell_bytes=1000) == "not_in_cited_rows"
    assert verdict(session, cut, "fs01", max_cell_bytes=1000) == "grounded"
    nested = f"SELECT [raw, repeat(' ', 9000)] FROM events WHERE {SERVICE}"
    assert verdict(session, nested, r"Services\Updater", max_cell_bytes=5000) == "grounded"
    two_rows = f"SELECT * FROM (VALUES (1, 'x'), (2, '{BUCKET}')) ORDER BY 1"
    assert verdict(session, two_rows, BUCKET, max_rows=1) == "not_in_cited_rows"
    counted = f"SELECT count(*) AS \"{BUCKET}\" FROM events WHERE contains(raw, '{BUCKET}')"
    assert verdict(session, counted, BUCKET) == "not_in_cited_rows"


def test_an_ip_address_is_not_found_in_a_longer_one(session):
    statement = "SELECT raw FROM events WHERE contains(raw, '10.20.1.31') ORDER BY row_id LIMIT 1"
    assert verdict(session, statement, "10.20.1.31") == "grounded"
    assert verdict(session, statement, "10.20.1.3") == "not_in_cited_rows"


def test_grounding_needs_no_aids(livefire):
    statement = f"SELECT raw FROM events WHERE {SERVICE}"
    assert verdict(livefire.serve("--no-aids"), statement, r"Services\Updater") == "grounded"


def test_a_flag_is_accepted_when_events_cannot_be_searched(programs, tmp_path):
    programs.dataset = tmp_path / "dataset"
    programs.data("demo", programs.dataset, "--rows", "2000")
    client = programs.serve()
    query_id = client.query(EVIDENCE)["query_id"]
    next(programs.dataset.rglob("*.parquet")).unlink()
    assert verdicts(grounding(client, [query_id], [BUCKET, "made up"])["indicators"]) == {
        BUCKET: "events_not_searched",
        "made up": "not_in_cited_rows",
    }
