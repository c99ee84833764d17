"""No answer without its record, and no acknowledged record lost."""

import contextlib
import fcntl
import os
import random
import resource
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mcp_client import ServerEnded
from support.deployment import wait_until
from support.hunts import accept_all, by_id, checked_records, finalization, ledger_of
from support.programs import ENDLESS_QUERY, flag

HUNT = ["--hunt-id", "h"]
SELECT_ONE = {"statement": "SELECT 1"}
KILLS = 200


def test_refused_failed_and_cancelled_queries_are_recorded(livefire):
    client = livefire.serve(*HUNT)
    huge = f"SELECT '{'é' * 1_000_000}'"
    requests = [
        {"statement": "DROP VIEW events", "purpose": "Is it read-only?"},
        {"statement": "SELECT no_such_column FROM events"},
        {"statement": "SELECT 1", "purpose": "x" * 100_000},
        {"statement": huge},
    ]
    errors = [client.refusal("sql_query", request) for request in requests]
    endless = client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    client.call("list_flags")
    client.notify("notifications/cancelled", {"requestId": endless})
    assert client.query("SELECT 1", purpose=" Still there? ")["query_id"] == "query-000001"

    _, *failed, cancelled, answered = checked_records(livefire, "h")
    assert [record["error"] for record in failed] == errors
    assert [error["stage"] for error in errors] == ["policy", "engine", "request", "policy"]
    assert failed[0]["purpose"] == "Is it read-only?"
    assert failed[0]["settings"] == answered["settings"]
    assert failed[3]["statement_bytes"] == len(huge.encode())
    assert huge.startswith(failed[3]["statement"])
    assert ledger_of(livefire, "h").stat().st_size < 100_000
    assert cancelled["statement"] == ENDLESS_QUERY
    assert "cancel" in cancelled["error"]["code"]
    assert answered["purpose"] == "Still there?"


def test_each_query_records_what_it_ran_under(livefire):
    limits = ["--max-output-bytes", "20000", "--threads", "1", "--memory-limit", "300MB"]
    livefire.serve(*HUNT, *limits, "--no-aids").query("SELECT 1", max_rows=7)
    livefire.serve(*HUNT, "--query-timeout-seconds", "90").query("SELECT 1", max_rows=5000)
    first, second = (record["settings"] for record in checked_records(livefire, "h")[1:])
    assert set(first["versions"]) == {"livefire", "duckdb"}
    assert {name: (first[name], second[name]) for name in first if first[name] != second[name]} == {
        "max_rows": (7, 100),
        "max_output_bytes": (20000, 262144),
        "query_timeout_seconds": (60, 90),
        "memory_limit": ("300MB", "512MB"),
        "threads": (1, 2),
        "aids": (False, True),
    }


def test_skipped_verification_shows_in_the_ledger(livefire, demo_dataset):
    skipping = [*livefire.by_catalogue(demo_dataset), "--skip-object-verification"]
    for options in (skipping, []):
        livefire.data(*HUNT, *options, "query", "--statement", "SELECT 1")
    opened, *queries = checked_records(livefire, "h")
    assert "skipped" in opened["gates"].values()
    assert [query["settings"]["object_verification_skipped"] for query in queries] == [True, False]


def test_a_long_query_holds_up_nobody_and_is_withheld_after_the_seal(livefire):
    slow = livefire.serve(*HUNT, "--threads", "1")
    leader = livefire.serve(*HUNT)
    query_id = slow.query("SELECT 1")["query_id"]
    leader.call("submit_flag", flag([query_id]))
    # A paused worker makes the query exactly as long as this test needs.
    [worker] = psutil.Process(slow.process.pid).children()
    worker.suspend()
    try:
        wait_until(lambda: worker.status() == psutil.STATUS_STOPPED, "the worker has paused")
        running = slow.send_call("sql_query", {"statement": "SELECT 'late'"})
        assert slow.call("list_flags")["flag_count"] == 1
        assert leader.query("SELECT 2")["query_id"] == "query-000002"
        accept_all(leader)
    finally:
        worker.resume()
    assert slow.receive(running)["structuredContent"]["error"]["code"] == "hunt_sealed"
    assert checked_records(livefire, "h")[-1]["kind"] == "finalization"


def acknowledged_until_killed(livefire, seed):
    """Keeps a server busy with large and small writes, and kills it at a random moment."""
    chance = random.Random(seed)
    client = livefire.serve(*HUNT)
    calls = []
    for number in range(4):
        statement = f"SELECT {seed}, repeat('x', {chance.choice([1, 3000])}) FROM range(60)"
        calls.append(client.send_call("sql_query", {"statement": statement}))
        request = flag(["query-000001"], key=f"{seed}-{number}", indicators=[])
        calls.append(client.send_call("submit_flag", request))
    waited = chance.randrange(4)
    replies = [client.receive(call)["structuredContent"] for call in calls[:waited]]
    time.sleep(chance.uniform(0, 0.01))
    client.process.kill()
    for call in calls[waited:]:
        with contextlib.suppress(ServerEnded):
            replies.append(client.receive(call)["structuredContent"])
    client.close()
    return replies


def test_random_kills_lose_no_acknowledged_record(livefire):
    leader = livefire.serve(*HUNT)
    leader.query("SELECT 1")
    with ThreadPoolExecutor(3) as pool:
        rounds = list(
            pool.map(lambda seed: acknowledged_until_killed(livefire, seed), range(KILLS))
        )
    accept_all(leader)

    records = checked_records(livefire, "h")
    kept = by_id(records, "query_id") | by_id(records, "flag_id")
    replies = [reply for replies in rounds for reply in replies]
    ids = [reply.get("query_id") or reply["flag_id"] for reply in replies]
    assert len(set(ids)) == len(ids) > KILLS
    assert any(len(replies) < 8 for replies in rounds)
    for each, reply in zip(ids, replies, strict=True):
        compared = "rows" if "rows" in reply else "query_references"
        assert kept[each][compared] == reply[compared]


@pytest.mark.parametrize(
    ("tear", "next_id"),
    [
        pytest.param(lambda ledger: ledger[:-40], "query-000002", id="last record"),
        pytest.param(lambda ledger: ledger[:-1], "query-000003", id="only its newline"),
        pytest.param(lambda ledger: ledger[:25], "query-000001", id="first record"),
        pytest.param(lambda ledger: b"", "query-000001", id="nothing written"),
        pytest.param(lambda ledger: ledger + b'{"s\n\n{"\xc3', "query-000003", id="several"),
        pytest.param(lambda ledger: ledger + bytes(20_000), "query-000003", id="power cut"),
    ],
)
def test_a_torn_end_stays_and_the_hunt_goes_on(livefire, tear, next_id):
    with livefire.serve(*HUNT) as client:
        client.query("SELECT 1")
        client.query("SELECT 2")
    ledger = ledger_of(livefire, "h")
    torn = tear(ledger.read_bytes())
    ledger.write_bytes(torn)

    client = livefire.serve(*HUNT)
    assert client.query("SELECT 3")["query_id"] == next_id
    client.call("submit_flag", flag(["query-000001"]))
    accept_all(client)
    assert ledger.read_bytes().startswith(torn)
    assert checked_records(livefire, "h")[-1]["kind"] == "finalization"
    livefire.data(*HUNT, "verify", "--all")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_ledger_that_cannot_grow_gives_errors_and_no_answers(livefire):
    client = livefire.serve(*HUNT)
    query_id = client.query("SELECT 1")["query_id"]
    ledger = ledger_of(livefire, "h")
    before = ledger.read_bytes()
    limit = (len(before) + 50, resource.getrlimit(resource.RLIMIT_FSIZE)[1])
    unlimited = resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, limit)
    for tool, request in [
        ("sql_query", SELECT_ONE),
        ("sql_query", {"statement": "DROP VIEW events"}),
        ("submit_flag", flag([query_id])),
        ("finalize_flags", finalization()),
    ]:
        error = client.refusal(tool, request)
        assert (error["code"], error["stage"]) == ("ledger_unavailable", "ledger")
    assert ledger.read_bytes() == before

    resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert client.query("SELECT 1")["query_id"] == "query-000002"


def test_a_ledger_directory_that_cannot_be_made_gives_an_error(livefire):
    livefire.ledger_dir.write_text("a file")
    client = livefire.serve()
    error = client.refusal("sql_query", SELECT_ONE)
    assert error["code"] == "ledger_unavailable"
    assert str(livefire.ledger_dir) in error["message"]

    livefire.ledger_dir.unlink()
    assert client.query("SELECT 1")["query_id"] == "query-000001"


def test_a_ledger_removed_in_use_gives_an_error(livefire):
    client = livefire.serve(*HUNT)
    client.query("SELECT 1")
    ledger_of(livefire, "h").unlink()
    assert client.refusal("sql_query", SELECT_ONE)["code"] == "ledger_broken"


def test_a_writer_waits_for_the_lock(livefire):
    client = livefire.serve(*HUNT)
    client.query("SELECT 1")
    with ledger_of(livefire, "h").open() as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        waiting = client.send_call("sql_query", SELECT_ONE)
        with pytest.raises(TimeoutError):
            client.receive(waiting, timeout=0.3)
    assert client.receive(waiting)["structuredContent"]["query_id"] == "query-000002"


def test_ledgers_are_private_whatever_the_umask(livefire):
    umask = os.umask(0)
    try:
        livefire.data(*HUNT, "info")
    finally:
        os.umask(umask)
    assert stat.S_IMODE(livefire.ledger_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE(ledger_of(livefire, "h").stat().st_mode) == 0o600


def test_what_is_not_a_ledger_is_left_alone(livefire, tmp_path):
    livefire.ledger_dir.mkdir()
    target = tmp_path / "target"
    target.touch()
    ledger_of(livefire, "link").symlink_to(target)
    os.mkfifo(ledger_of(livefire, "pipe"))
    ledger_of(livefire, "notes").write_text("my notes\n")
    for name in ("link", "pipe", "notes"):
        assert livefire.refusal("--hunt-id", name, "info")["code"] == "not_a_ledger"
    assert target.read_text() == ""
    assert ledger_of(livefire, "notes").read_text() == "my notes\n"
