"""Seeded changes to valid MCP lines. Their reader needs DuckDB, so no fuzz target has it."""

import contextlib
import copy
import json
import os
import random

import pytest

from mcp_client import PROTOCOL_VERSION, ProtocolError
from support.hunts import decision, finalization
from support.programs import flag

SEED = os.environ.get("LIVEFIRE_TEST_SEED", "1")
LINES = 5 * int(os.environ.get("LIVEFIRE_TEST_STATEMENTS", "200"))
CLIENT = {"name": "a", "version": "1"}
HANDSHAKE = {"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": CLIENT}
ARGUMENTS = {
    "database_info": {},
    "sql_schema": {},
    "sql_query": {"statement": "SELECT 1"},
    "submit_flag": flag(["query-000001"]),
    "list_flags": {},
    # There is no such flag, so the hunt stays open for the later lines.
    "finalize_flags": finalization([decision("flag-999999")]),
}
META = {"progressToken": 1, "x-codex-turn-metadata": {"thread_id": "t", "session_id": "s"}}
REQUESTS = [
    ("initialize", HANDSHAKE),
    ("ping", {}),
    ("tools/list", {"cursor": "a"}),
    ("notifications/cancelled", {"requestId": "none"}),
    *(("tools/call", {"name": k, "arguments": v, "_meta": META}) for k, v in ARGUMENTS.items()),
]
ODD_VALUES = [None, True, -1, 2**64, 1e308, 0.5, "", "\0é\u202e", "{}", "é" * 999, [], [[]], {}]
ODD_BYTES = [b"", b'"', b"\\", b"\\ud800", b"\xff", b"\0", b"\r", b"[" * 200, b"}", b",", b"1e999"]


def places(value):
    """Each container within `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(chance, request_id):
    method, params = copy.deepcopy(chance.choice(REQUESTS))
    message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    for _ in range(chance.randrange(3)):
        container, key = chance.choice(list(places(message)))
        if chance.random() < 0.2:
            del container[key]
        else:
            odd = chance.choice([*ODD_VALUES, [container[key]], json.dumps(container[key])])
            container[key] = copy.deepcopy(odd)
    line = json.dumps(message).encode()
    if chance.random() < 0.3:
        at = chance.randrange(len(line))
        line = line[:at] + chance.choice(ODD_BYTES) + line[at + chance.randrange(3) :]
    return line


def is_request(line, request_id):
    with contextlib.suppress(ValueError, TypeError):
        message = json.loads(line)
        # Half a surrogate pair in an outer name hides the id, so that error is sent without one.
        "".join(map(str, message)).encode()
        return isinstance(message, dict) and "method" in message and message.get("id") == request_id
    return False


@pytest.mark.parametrize("initialize", [True, False], ids=["in a session", "from the start"])
def test_every_request_is_answered_and_the_session_goes_on(livefire, initialize):
    chance = random.Random(f"{SEED} {initialize}")
    client = livefire.serve(initialize=initialize)
    outcomes = set()
    for number in range(LINES):
        request_id = f"line-{number}"
        line = mutated(chance, request_id)
        client.write(line + b"\n")
        if not is_request(line, request_id):
            continue
        # Pytest shows this only if the test fails.
        print(line)
        try:
            result = client.receive(request_id)
        except ProtocolError as refused:
            assert 0 < len(refused.error["message"]) < 1000 and refused.error["code"] != -32603
            outcomes.add("refused")
            continue
        if result.get("isError"):
            error = result["structuredContent"]["error"]
            assert error["message"] and error["hint"] and error["code"] != "internal_error"
        outcomes.add("failed" if result.get("isError") else "answered")
    assert outcomes == {"refused", "failed", "answered"}
    assert client.query("SELECT 1")["rows"] == [[1]]
    assert client.close() == 0 and "panicked" not in client.stderr()
