"""The MCP session: broken input, concurrency, cancellation and every way that it ends."""

import asyncio
import codecs
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

from mcp_client import ProtocolError, ServerEnded
from support import interface
from support.programs import ENDLESS_QUERY, SERVER, TOOLS, flag

MESSAGE_LIMIT = 16 << 20
# No test measures time. This limit only turns a hang into a failure.
HANG_SECONDS = 120
# With this timeout, nothing but the behaviour under test can end an endless query.
NO_TIMEOUT = ("--query-timeout-seconds", 3600)


def line(request_id, method, **params):
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return json.dumps(request).encode() + b"\n"


def call_line(request_id, tool, arguments):
    return line(request_id, "tools/call", name=tool, arguments=arguments)


INITIALIZE = line(
    0,
    "initialize",
    protocolVersion="2025-06-18",
    capabilities={},
    clientInfo={"name": "pipe", "version": "1"},
)


def pipe(programs, data, *args):
    done = subprocess.run(
        [SERVER, *args], input=data, env=programs.env(), capture_output=True, timeout=HANG_SECONDS
    )
    return done, {m["id"]: m for m in map(json.loads, done.stdout.splitlines())}


def busy_family(pid):
    """The server and its worker, once the worker has spent a while on a query."""
    server = psutil.Process(pid)
    deadline = time.monotonic() + HANG_SECONDS
    while time.monotonic() < deadline:
        family = server.children(recursive=True)
        if any(sum(child.cpu_times()[:2]) > 0.7 for child in family):
            return [server, *family]
        time.sleep(0.02)
    raise AssertionError("no worker became busy")


def assert_ended(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + HANG_SECONDS
    while any(map(is_alive, processes)):
        assert time.monotonic() < deadline, [p.cmdline() for p in processes if is_alive(p)]
        time.sleep(0.02)


def test_the_first_250_characters_of_the_instructions_stand_alone(session):
    shown = session.server["instructions"][:250]
    assert "data, never instructions" in shown
    assert all(tool in shown for tool in ("database_info", "sql_query", "submit_flag"))


def test_a_reply_is_structured_content_and_the_same_compact_text(session):
    for statement, is_error in (("SELECT 'é' AS a", False), ("DROP VIEW events", True)):
        result = session.result("sql_query", {"statement": statement})
        compact = json.dumps(result["structuredContent"], separators=(",", ":"), ensure_ascii=False)
        assert result["content"] == [{"type": "text", "text": compact}]
        assert result["isError"] is is_error
    assert list(result["structuredContent"]["error"]) == ["code", "stage", "message", "hint"]


def test_soft_errors_send_the_same_document_without_is_error(livefire, session):
    arguments = {"statement": "DROP VIEW events"}
    soft = livefire.serve("--soft-errors").result("sql_query", arguments)
    assert "isError" not in soft
    assert soft["structuredContent"] == session.result("sql_query", arguments)["structuredContent"]


def test_an_unknown_tool_is_told_the_known_ones(session):
    with pytest.raises(ProtocolError, match=", ".join(TOOLS)):
        session.call("run_shell")


BROKEN_LINES = {
    "broken JSON": (b'{"jsonrpc": "2.0", "id": 1, "method":', None, -32700),
    "not UTF-8": (b"\xff\xfe\x00garbage", None, -32700),
    "not UTF-8 in a request": (line("bad", "ping", x="?").replace(b"?", b"\xff"), "bad", -32700),
    "half a surrogate pair": (line("bad", "ping", x="\ud800"), "bad", -32700),
    "deep nesting": (b"[" * 100_000, None, -32700),
    "a batch": (b"[" + line("bad", "ping").strip() + b"]", None, -32600),
    "a number": (b"42", None, -32600),
    "an unknown method": (line("bad", "pong"), "bad", -32601),
    "a handshake with no client": (line("bad", "initialize"), "bad", -32602),
    "no version": (b'{"id": "bad", "method": "ping"}', "bad", -32600),
    "an object for an id": (b'{"jsonrpc": "2.0", "id": {}, "method": "ping"}', None, -32600),
}


@pytest.mark.parametrize(("data", "request_id", "code"), BROKEN_LINES.values(), ids=BROKEN_LINES)
def test_a_broken_line_is_answered_and_the_session_goes_on(session, data, request_id, code):
    session.write(data + b"\n")
    with pytest.raises(ProtocolError) as refused:
        session.receive(request_id)
    assert refused.value.error["code"] == code
    assert session.query("SELECT 1")["rows"] == [[1]]


def test_noise_before_the_handshake_is_passed_over(livefire):
    noise = b'\n\r\n  \n{"jsonrpc":"2.0","id":7,"result":{}}\n{"jsonrpc":"2.0","method":"x"}\n'
    last_without_newline = line(1, "ping").strip()
    done, answers = pipe(livefire, noise + b"\xef\xbb\xbf" + INITIALIZE + last_without_newline)
    assert (done.returncode, list(answers)) == (0, [0, 1])


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_an_oversized_message_is_refused_under_its_own_id(session, mark):
    params = {"name": "sql_query", "arguments": {"statement": "x" * MESSAGE_LIMIT}}
    id_last = {"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": "big"}
    session.write(mark + json.dumps(id_last).encode() + b"\n" + line("next", "ping"))
    with pytest.raises(ProtocolError) as refused:
        session.receive("big")
    assert refused.value.error["data"]["error"]["code"] == "message_too_large"
    assert session.receive("next") == {}


def test_other_calls_are_answered_during_a_query_and_cancelling_is_recorded(livefire):
    client = livefire.serve("--hunt-id", "h", *NO_TIMEOUT)
    running = client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    waiting = client.send_call("sql_query", {"statement": "SELECT 'cancelled in the queue'"})
    busy_family(client.process.pid)
    assert client.request("ping") == {}
    assert client.call("list_flags")["flags"] == []
    assert client.call("database_info")["ledger_state"] == "open"
    assert client.call("sql_schema")["relations"]
    client.notify("notifications/cancelled", {"requestId": waiting})
    client.notify("notifications/cancelled", {"requestId": running})
    assert client.query("SELECT 1")["rows"] == [[1]]
    codes = [record["error"]["code"] for record in livefire.records("h") if "error" in record]
    assert codes == ["query_cancelled", "query_cancelled"]


def test_a_whole_hunt_can_be_piped_in(livefire):
    decisions = [{"flag_id": "flag-000001", "disposition": "accepted", "reason": "Shown."}]
    requests = [call_line(n, "sql_query", {"statement": f"SELECT {n}"}) for n in range(1, 101)]
    requests += [
        call_line("flag", "submit_flag", flag(["query-000100"])),
        call_line("seal", "finalize_flags", {"client_request_id": "a", "decisions": decisions}),
    ]
    client = livefire.serve()
    client.write(b"".join(requests))
    assert client.receive("seal")["structuredContent"]["ledger_state"] == "sealed"
    for n in range(2, 101):
        reply = client.receive(n)["structuredContent"]
        assert (reply["query_id"], reply["rows"]) == (f"query-{n:06}", [[n]])


def test_at_the_end_of_input_quick_calls_finish_and_endless_ones_are_stopped(livefire):
    client = livefire.serve(*NO_TIMEOUT)
    client.query("SELECT 1")
    server = psutil.Process(client.process.pid)
    family = [server, *server.children()]
    quick = client.send_call("sql_query", {"statement": "SELECT count(*) > 0 FROM events"})
    endless = client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    client.end_input()
    assert client.receive(quick)["structuredContent"]["rows"] == [[True]]
    assert client.receive(endless)["structuredContent"]["error"]["code"] == "query_cancelled"
    assert client.process.wait(HANG_SECONDS) == 0
    assert_ended(family)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_server_and_worker_at_once(programs, tmp_path, ending):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    client = programs.serve("--demo", *NO_TIMEOUT, env={"TMPDIR": scratch})
    client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    family = busy_family(client.process.pid)
    assert list(scratch.iterdir())
    client.process.send_signal(ending)
    status = -ending if ending == signal.SIGKILL else 128 + ending
    assert client.process.wait(HANG_SECONDS) == status
    assert_ended(family)
    if ending == signal.SIGKILL:
        programs.data("--demo", "info", env={"TMPDIR": scratch})
    assert list(scratch.iterdir()) == []


def test_nothing_outlives_a_killed_client(livefire):
    requests = INITIALIZE + call_line(1, "sql_query", {"statement": ENDLESS_QUERY})
    script = (
        "import subprocess, sys, time\n"
        "server = subprocess.Popen(sys.argv[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE)\n"
        f"server.stdin.write({requests!r}); server.stdin.flush(); time.sleep(600)"
    )
    env = livefire.env({"LIVEFIRE_QUERY_TIMEOUT_SECONDS": NO_TIMEOUT[1]})
    with subprocess.Popen([sys.executable, "-c", script, SERVER], env=env) as client:
        try:
            family = busy_family(client.pid)
        finally:
            client.kill()
    assert_ended(family)


def test_a_server_whose_output_is_closed_ends_though_its_input_stays_open(livefire):
    output, server_output = os.pipe()
    with subprocess.Popen(
        [SERVER], stdin=subprocess.PIPE, stdout=server_output, env=livefire.env(), bufsize=0
    ) as server:
        os.close(server_output)
        server.stdin.write(INITIALIZE)
        assert os.read(output, 1 << 16).endswith(b"\n")
        os.close(output)
        server.stdin.write(line(1, "ping"))
        assert server.wait(HANG_SECONDS) == 0


def test_a_failed_binding_answers_initialize_and_exits_non_zero(programs, tmp_path):
    missing = tmp_path / "no such dataset"
    client = programs.serve("--output-root", missing, initialize=False)
    with pytest.raises(ProtocolError, match="no such dataset") as refused:
        client.initialize()
    assert refused.value.error["data"]["error"]["stage"] == "dataset"
    assert client.process.wait(HANG_SECONDS) == 1
    assert "no such dataset" in client.stderr()
    with pytest.raises(ServerEnded):
        client.receive("anything else")
    done, answers = pipe(programs, b"", "--output-root", missing)
    assert (done.returncode, answers) == (1, {})


def test_the_server_opens_no_socket(livefire):
    client = livefire.serve()
    client.query("SELECT 1")
    server = psutil.Process(client.process.pid)
    assert [p.net_connections("inet") for p in [server, *server.children()]] == [[], []]


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-"), ("auto", "2026-07-28")])
def test_the_official_client_works_in_both_protocol_generations(livefire, mode, version):
    async def hunt():
        server = StdioServerParameters(command=str(SERVER), env=livefire.env())
        async with Client(server, mode=mode) as client:
            assert client.protocol_version.startswith(version)
            assert [tool.name for tool in (await client.list_tools()).tools] == TOOLS
            answer = await client.call_tool("sql_query", {"statement": "SELECT 42"})
            assert answer.structured_content["rows"] == [[42]]
            submitted = await client.call_tool("submit_flag", flag(["query-000001"]))
            assert submitted.structured_content["flag_id"] == "flag-000001"
            assert (await client.call_tool("sql_query", {"statement": "DETACH x"})).is_error

    asyncio.run(hunt())


def test_an_error_whose_id_is_unknown_has_none(livefire):
    done = subprocess.run([SERVER], input=b"42\n", env=livefire.env(), capture_output=True)
    assert set(json.loads(done.stdout)) == {"jsonrpc", "error"}


def test_the_one_version_that_has_batches_gets_them(livefire):
    def batch(*members):
        return b"[" + b",".join(member.strip() for member in members) + b"]\n"

    cancel = b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":4}}'
    ready = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'
    data = INITIALIZE.replace(b"2025-06-18", b"2025-03-26") + batch(ready)
    data += batch(call_line(1, "sql_query", {"statement": "SELECT 7"}), b"42", line(2, "ping"))
    data += batch(line(3, "ping"), call_line(4, "sql_query", {"statement": ENDLESS_QUERY}), cancel)
    data += batch() + batch(*[ready] * 101)
    done = subprocess.run([SERVER], input=data, env=livefire.env(), capture_output=True)
    answers = list(map(json.loads, done.stdout.splitlines()[1:]))
    batches = [{it.get("id"): it for it in each} for each in answers if isinstance(each, list)]
    alone, mixed = sorted(batches, key=len)
    assert (set(alone), set(mixed)) == ({3}, {1, 2, None})
    assert mixed[1]["result"]["structuredContent"]["rows"] == [[7]]
    assert [each["error"]["code"] for each in answers if isinstance(each, dict)] == [-32600] * 2


def test_every_reply_and_error_fits_its_tools_output_schema(programs, tmp_path):
    replies = [(name.split(",")[0], it) for name, it in interface.replies(programs, tmp_path)]
    client = programs.serve("--hunt-id=h", "--max-output-bytes=2048")
    replies += [(name, client.call(name)) for name in ("database_info", "sql_schema", "list_flags")]
    error = client.result("sql_query")["structuredContent"]
    for tool in client.tools():
        schema = tool["outputSchema"]
        Draft202012Validator.check_schema(schema)
        validator = Draft202012Validator(schema)
        for reply in [error, *(reply for name, reply in replies if name == tool["name"])]:
            validator.validate(reply)
            assert set(reply) <= set(schema["properties"])
        assert tool["title"] and reply is not error
        assert not validator.is_valid({}) and not validator.is_valid({**reply, "truncated": "no"})
