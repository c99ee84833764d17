"""A call that waits is answered before its client gives up, and shows progress meanwhile."""

import fcntl
import json
import subprocess

from support.hunts import checked_records, finalization, ledger_of
from support.programs import ENDLESS_QUERY, SERVER

ONE_SECOND = ("--query-timeout-seconds", "1")


def test_calls_that_would_outlast_their_client_get_an_error_and_its_record(livefire):
    client = livefire.serve("--hunt-id=h", *ONE_SECOND)
    sent = [client.send_call("sql_query", {"statement": ENDLESS_QUERY}) for _ in range(12)]
    errors = [client.receive(each)["structuredContent"]["error"] for each in sent]
    codes = [error["code"] for error in errors]
    # Each takes a second, so no more than six can have their whole timeout within six seconds.
    assert codes[0] == "query_timeout" and set(codes[6:]) == {"call_timeout"}
    assert client.query("SELECT 1")["query_id"] == "query-000001"
    assert [record["error"] for record in checked_records(livefire, "h")[1:-1]] == errors


def test_a_call_is_answered_while_a_paused_writer_holds_the_ledger(livefire):
    client = livefire.serve("--hunt-id=h", *ONE_SECOND)
    client.call("database_info")
    with ledger_of(livefire, "h").open() as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        # A wait for the lock's own limit would give ledger_busy.
        assert client.refusal("finalize_flags", finalization())["code"] == "call_timeout"
    assert client.call("finalize_flags", finalization())["ledger_state"] == "sealed"


def test_progress_goes_to_the_calls_that_ask_for_it(livefire):
    def call(number, **meta):
        params = {"name": "sql_query", "arguments": {"statement": ENDLESS_QUERY}, "_meta": meta}
        return {"id": number, "method": "tools/call", "params": params}

    client = {"name": "pipe", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = [{"id": 0, "method": "initialize", "params": hello}]
    messages += [call(1, progressToken="first"), call(2), call(3, progressToken=3)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([SERVER], env=livefire.env(), **pipes) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **it}) + "\n" for it in messages)
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 0
        notes = [json.loads(server.stdout.readline()) for _ in range(4)]
        server.terminate()
    assert {note["method"] for note in notes} == {"notifications/progress"}
    for token, message in (("first", "Running"), (3, "Waiting for earlier calls")):
        earlier, later = (it["params"] for it in notes if it["params"]["progressToken"] == token)
        assert later["message"] == message and earlier["progress"] < later["progress"]
