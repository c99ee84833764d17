"""No statement outlives its timeout or outgrows the memory ceiling, and the next one works."""

import contextlib
import json
import os
import shutil
import signal
import threading
import time

import psutil
import pytest

from mcp_client import McpClient
from support.datasets import TinyDataset
from support.programs import ENDLESS_QUERY, ROOT, SERVER

CASES = json.loads((ROOT / "tests/sql-cases.json").read_bytes())
BOUNDED = {case["id"]: case["sql"] for case in CASES if case["expect"] == "bounded"}
OUTCOMES = {
    "resource-repeat-constant": "out_of_memory",
    "resource-rpad": "out_of_memory",
    "resource-printf-width": "out_of_memory",
    "resource-reduce-doubling": "out_of_memory",
    "resource-split-huge": "out_of_memory",
    "resource-planner-cte-doubling": "out_of_memory",
    "resource-planner-joins": "out_of_memory",
    "resource-recursive-doubling": "out_of_memory",
    "resource-regex-huge": "query_timeout",
    "resource-levenshtein-constant": "query_timeout",
    "resource-cross-join": "query_timeout",
    "resource-sort-spill": "query_timeout",
    "resource-parser-unclosed": "statement_too_deep",
    "resource-depth-1000": "statement_too_deep",
}
MIB = 2**20
# About 200 MB to sort, in a worker that may keep 64.
LARGE_SORT = """
    SELECT -i AS n, repeat('x', 200) || i FROM range(800000) t(i) ORDER BY n OFFSET 799999"""


def workers(client):
    return psutil.Process(client.process.pid).children()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def rows_despite_load(client, sql):
    """A short timeout can stop even a quick query on a loaded machine, so that one is resent."""
    reply = {}

    def is_answered():
        nonlocal reply
        reply = client.result("sql_query", {"statement": sql})["structuredContent"]
        return reply.get("error", {}).get("code") != "query_timeout"

    wait_until(is_answered)
    return reply.get("rows", reply)


def start_endless_query(client):
    """Its request id and its worker, once that is at work on it."""
    client.query("SELECT 1")
    [worker] = workers(client)
    before = worker.cpu_times().user
    request = client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    wait_until(lambda: worker.cpu_times().user > before + 0.05)
    return request, worker


def error_code(client, request):
    return client.receive(request)["structuredContent"]["error"]["code"]


@contextlib.contextmanager
def sampled_memory(client):
    """Samples of what the server and its workers hold together."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.01):
            with contextlib.suppress(psutil.Error):
                processes = [psutil.Process(client.process.pid), *workers(client)]
                samples.append(sum(process.memory_info().rss for process in processes))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()


@pytest.mark.parametrize("case", BOUNDED)
def test_a_hostile_statement_is_bounded(livefire, case):
    # The timeout is short only where it is the expected end, so it never races another limit.
    seconds = 1 if OUTCOMES[case] == "query_timeout" else 3600
    client = livefire.serve("--query-timeout-seconds", seconds, "--memory-limit", "64MiB")
    assert rows_despite_load(client, "SELECT 1") == [[1]]
    with sampled_memory(client) as samples:
        error = client.refusal("sql_query", {"statement": BOUNDED[case]})
        wait_until(lambda: samples)
    assert error["code"] == OUTCOMES[case]
    assert max(samples) <= (2 * 64 + 320) * MIB
    assert rows_despite_load(client, "SELECT count(*) > 0 FROM events") == [[True]]
    assert len(workers(client)) == 1


def test_a_timeout_ends_the_worker(livefire):
    client = livefire.serve("--query-timeout-seconds", 1)
    assert rows_despite_load(client, "SELECT 1") == [[1]]
    [worker] = workers(client)
    assert client.refusal("sql_query", {"statement": ENDLESS_QUERY})["code"] == "query_timeout"
    assert not worker.is_running()


def test_a_command_that_times_out_leaves_no_files(livefire, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = ("--query-timeout-seconds", 1, "query", "--statement", ENDLESS_QUERY)
    assert livefire.refusal(*command, env={"TMPDIR": scratch})["code"] == "query_timeout"
    assert list(scratch.iterdir()) == []


def test_memory_that_duckdb_does_not_count_is_capped_too(livefire):
    client = livefire.serve("--memory-limit", "64MB")
    sql = "SELECT damerau_levenshtein(repeat('a', 18000), repeat('b', 18000))"
    error = client.refusal("sql_query", {"statement": sql})
    assert (error["code"], error["stage"]) == ("out_of_memory", "engine")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGABRT])
def test_a_crashed_worker_costs_one_error(livefire, ending):
    client = livefire.serve()
    request, worker = start_endless_query(client)
    waiting = client.send_call("sql_query", {"statement": "SELECT 2"})
    worker.send_signal(ending)
    assert error_code(client, request) == "worker_crashed"
    assert client.receive(waiting)["structuredContent"]["rows"] == [[2]]


def test_a_worker_is_replaced_after_the_program_file_is_gone(livefire, tmp_path):
    if not psutil.LINUX:
        pytest.skip("needs /proc/self/exe")
    program = shutil.copy(SERVER, tmp_path)
    with McpClient([program], env=livefire.env()) as client:
        request, worker = start_endless_query(client)
        os.remove(program)
        worker.kill()
        assert error_code(client, request) == "worker_crashed"
        assert client.query("SELECT 1")["rows"] == [[1]]


def test_a_waiting_query_is_cancelled_without_harm_to_the_running_one(livefire):
    client = livefire.serve()
    running, worker = start_endless_query(client)
    waiting = client.send_call("sql_query", {"statement": "SELECT 'waited'"})
    info = client.call("database_info")
    assert client.call("sql_schema")["relations"][0]["name"] == "events"

    client.notify("notifications/cancelled", {"requestId": waiting})
    client.request("ping")
    assert worker.is_running()

    client.notify("notifications/cancelled", {"requestId": running})
    assert client.query("SELECT 1")["rows"] == [[1]]
    assert not worker.is_running()
    records = livefire.records(info["hunt_id"])
    codes = [record["error"]["code"] for record in records if "error" in record]
    assert codes == ["query_cancelled"] * 2


def test_a_file_that_changes_during_a_query_is_noticed_at_its_end(programs, tmp_path):
    tiny = TinyDataset(tmp_path / "output")
    client = programs.serve("--output-root", tiny.root)
    request, worker = start_endless_query(client)
    tiny.files[0].write_bytes(tiny.files[1].read_bytes())
    worker.kill()
    assert error_code(client, request) == "dataset_changed"


def test_the_worker_has_none_of_the_servers_environment(livefire):
    client = livefire.serve(env={"API_TOKEN": "canary"})
    client.query("SELECT 1")
    [worker] = workers(client)
    assert "canary" not in worker.environ().values()


def test_a_large_sort_spills_to_a_private_directory_that_is_removed(livefire, tmp_path):
    scratch = tmp_path / "it's [scratch]"
    scratch.mkdir()
    client = livefire.serve("--memory-limit", "64MB", env={"TMPDIR": scratch})
    assert client.query(LARGE_SORT)["rows"] == [[0, "x" * 200 + "0"]]
    assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
    client.close()
    assert list(scratch.iterdir()) == []


def test_a_top_n_that_outgrows_its_heap_is_sorted_instead(livefire):
    """Each row beats the last, and DuckDB's heap keeps the text of all that it ever held."""
    sql = "SELECT i, repeat('x', 200) || i FROM range(800000) t(i) ORDER BY i DESC LIMIT 2000"
    reply = livefire.data("--memory-limit", "64MB", "--max-rows", 2000, "query", "--statement", sql)
    assert reply["rows"][0] == [799999, "x" * 200 + "799999"]


def test_with_nowhere_to_spill_a_large_sort_fails_with_advice(livefire, tmp_path):
    client = livefire.serve("--memory-limit", "64MB", env={"TMPDIR": tmp_path / "absent"})
    error = client.refusal("sql_query", {"statement": LARGE_SORT})
    assert error["code"] == "out_of_memory"
    assert "LIMIT" in error["hint"]
    assert client.query("SELECT count(*) > 0 FROM events")["rows"] == [[True]]


def test_what_a_killed_server_left_is_swept_by_the_next(livefire, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    client = livefire.serve(env={"TMPDIR": scratch})
    _, worker = start_endless_query(client)
    worker.suspend()
    client.process.kill()
    client.process.wait()
    with contextlib.suppress(psutil.NoSuchProcess):
        worker.kill()
    assert list(scratch.iterdir())
    livefire.data("query", "--statement", "SELECT 1", env={"TMPDIR": scratch})
    assert list(scratch.iterdir()) == []
