"""Input schemas that every client accepts, and arguments as models send them."""

import json

import pytest

from support.programs import TOOLS, flag


def subschemas(schema):
    yield schema
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from subschemas(child)


def test_schemas_are_flat_and_small(session):
    tools = session.tools()
    assert [tool["name"] for tool in tools] == TOOLS
    plain = {"type", "description", "enum", "properties", "required", "items"}
    bounds = {"minimum", "maximum", "minItems", "maxItems", "maxLength"}
    for tool in tools:
        # Codex drops a schema's descriptions as it nears 5,000 bytes.
        assert len(json.dumps(tool["inputSchema"], separators=(",", ":"))) < 4000
        assert tool["inputSchema"]["type"] == "object"
        for schema in subschemas(tool["inputSchema"]):
            assert schema["type"] in ("object", "array", "string", "integer")
            assert schema.keys() <= plain | bounds
            assert None not in schema.get("enum", [])
    severity = tools[3]["inputSchema"]["properties"]["severity"]
    assert severity["enum"] == ["informational", "low", "medium", "high", "critical"]


@pytest.mark.parametrize(
    ("max_rows", "rows"),
    [(20, 20), ("20", 20), (20.0, 20), (" 20.0 ", 20), (None, 100), (10**30, 100)],
)
def test_a_number_may_be_spelt_any_way(session, max_rows, rows):
    assert session.query("FROM range(500)", max_rows=max_rows)["row_count"] == rows


@pytest.mark.parametrize("arguments", [None, '{"cursor": null}', {"cursor": ""}])
def test_no_arguments_may_be_spelt_any_way(session, arguments):
    result = session.request("tools/call", {"name": "list_flags", "arguments": arguments})
    assert result["structuredContent"]["flags"] == []


def test_a_loosely_spelt_flag_is_the_same_flag(livefire):
    client = livefire.serve()
    query_id = client.query("SELECT 1")["query_id"]
    indicators = [{"kind": "port", "value": "4444"}]
    first = client.call("submit_flag", flag([query_id], indicators=indicators))
    for loose in (
        flag(json.dumps([query_id]), indicators=json.dumps(indicators), severity="High"),
        flag(query_id, indicators=[{"kind": "port", "value": 4444, "role": None}]),
        flag([query_id], indicators=[json.dumps(indicators[0])], confidence="80", outcome=None),
    ):
        assert client.call("submit_flag", loose)["flag_id"] == first["flag_id"]
    decision = {"flag_id": first["flag_id"], "disposition": "ACCEPTED", "reason": "Shown."}
    decisions = json.dumps([{**decision, "canonical_flag_id": None}])
    sealed = client.call("finalize_flags", {"client_request_id": "a", "decisions": decisions})
    assert sealed["ledger_state"] == "sealed"


WRONG = [
    ("sql_query", {}, "`statement` is missing"),
    ("sql_query", {"sql": "SELECT 1"}, "`sql` is not a known field"),
    ("sql_query", {"statement": 5}, "`statement` cannot be 5"),
    ("sql_query", {"statement": "SELECT 1", "max_rows": "many"}, "`max_rows` cannot be"),
    ("sql_query", {"statement": "SELECT 1", "max_rows": "NaN"}, "`max_rows` cannot be"),
    ("sql_query", {"statement": "SELECT 1", "max_rows": 1.5}, "`max_rows` cannot be 1.5"),
    ("sql_query", {"statement": "SELECT 1", "max_rows": -1}, "max_rows"),
    ("sql_query", {"statement": "SELECT 1", "x" * 10**6: 1}, "xxx…` is not a known field"),
    ("submit_flag", flag(["query-000001"], severity="severe"), "`severity` cannot be"),
    ("submit_flag", flag(["query-000001"], confidence=1000), "confidence"),
    ("submit_flag", flag('["query-000001"'), "`query_ids` is a string that holds broken JSON"),
    ("submit_flag", flag(["q"], indicators=[{"kind": "ip"}]), "`indicators[0].value` is missing"),
    ("submit_flag", flag(["q"], title=None, summary=None), "`title`, `summary` are missing"),
    ("finalize_flags", {"client_request_id": "a", "decisions": 3}, "`decisions` cannot be 3"),
]


@pytest.mark.parametrize(("tool", "arguments", "message"), WRONG, ids=[w[2] for w in WRONG])
def test_a_wrong_argument_is_a_tool_error_that_names_the_field(session, tool, arguments, message):
    error = session.refusal(tool, arguments)
    assert (error["code"], error["stage"]) == ("invalid_argument", "request")
    assert message in error["message"]
    assert error["hint"]
    assert len(json.dumps(error)) < 2000
