"""Replies stay under the byte ceiling, and a hunt at its limits can still be sealed."""

import psutil
import pytest

from support.demo_rules import gaps_of
from support.hunts import (
    accept_all,
    by_id,
    chained,
    checked_records,
    decision,
    finalization,
    ledger_of,
    pages,
    reply_bytes,
)
from support.programs import flag

MAX_FLAGS = 1000


def submit_many(client, count, **changes):
    query_id = client.query("SELECT 1")["query_id"]
    requests = (flag([query_id], key=str(key), indicators=[], **changes) for key in range(count))
    for call in [client.send_call("submit_flag", request) for request in requests]:
        assert "flag_id" in client.receive(call)["structuredContent"]


def test_only_the_byte_ceiling_ends_a_page(livefire):
    roomy = livefire.serve("--hunt-id", "h", "--max-rows", "1")
    submit_many(roomy, 120, summary="é" * 100)
    [whole] = pages(roomy)
    assert len(whole["flags"]) == whole["flag_count"] == 120

    paged = list(pages(livefire.serve("--hunt-id", "h", "--max-output-bytes", "16384")))
    assert [each for page in paged for each in page["flags"]] == whole["flags"]
    for page, following in zip(paged, paged[1:], strict=False):
        assert (
            reply_bytes(page) <= 16384 < reply_bytes(page) + reply_bytes(following["flags"][0]) + 1
        )

    exact = livefire.serve("--hunt-id", "h", "--max-output-bytes", reply_bytes(paged[0]))
    assert exact.call("list_flags") == paged[0]


@pytest.mark.parametrize("cursor", ["1", "flag-000001", "../x", "x" * 100_000], ids=len)
def test_a_cursor_that_no_page_gave_is_refused(session, cursor):
    error = session.refusal("list_flags", {"cursor": cursor})
    assert error["code"] == "invalid_argument"
    assert error["message"].startswith("`cursor`")
    assert reply_bytes(error) < 500


@pytest.mark.parametrize("ceiling", [2048, 16384])
def test_the_largest_flag_is_kept_whole_and_answered_within_the_ceiling(livefire, ceiling):
    client = livefire.serve("--hunt-id", "h" * 100, "--max-output-bytes", ceiling)
    cited = [client.query(f"SELECT {n} -- {'é' * 3000}")["query_id"] for n in range(100)]
    request = flag(
        cited,
        key="k" * 200,
        title="\x01" * 300,
        summary="𝄞" * 8000,
        evidence_summary='"' * 8000,
        indicators=[{"kind": "word", "value": f"{n}{'é' * 200}"} for n in range(100)],
        event_addresses=[f"1:{n}" for n in range(1000)],
    )
    submitted = client.call("submit_flag", request)
    client.call("submit_flag", flag(cited[:1], key="small", indicators=[]))
    decisions = [decision(f"flag-00000{n}", reason="𝄞" * 2000) for n in (1, 2)]
    sealed = client.call("finalize_flags", finalization(decisions, key="\x01" * 200))
    listed = list(pages(client))

    others = [client.call("database_info"), client.call("sql_schema")]
    for reply in [submitted, sealed, *listed, *others]:
        assert reply_bytes(reply) <= ceiling
    flags = [each for page in listed for each in page["flags"]]
    assert [each["decision"]["disposition"] for each in flags] == ["accepted", "accepted"]
    assert flags[0]["flag_id"] == submitted["flag_id"] == "flag-000001"
    assert submitted["status"] == "model_submitted_unverified"
    assert submitted["truncated"] is flags[0]["truncated"] is True
    assert "query_references" in submitted["truncation"]["fields"]
    assert len(sealed["ledger_head_sha256"]) == 64
    record = by_id(checked_records(livefire, "h" * 100), "flag_id")["flag-000001"]
    assert {name: record[name] for name in request} == request


def test_the_most_flags_can_be_finalized_with_the_longest_reasons(livefire):
    client = livefire.serve("--hunt-id", "h", "--max-output-bytes", "16384")
    submit_many(client, MAX_FLAGS)
    one_more = flag(["query-000001"], key="one more")
    assert client.refusal("submit_flag", one_more)["code"] == "too_many_flags"
    assert reply_bytes(client.refusal("finalize_flags", finalization())) < 1000

    decisions = [decision(f"flag-{n + 1:06}", reason="x" * 2000) for n in range(MAX_FLAGS)]
    sealed = client.call("finalize_flags", finalization(decisions))
    assert reply_bytes(sealed) <= 16384
    assert (sealed["ledger_state"], sealed["accepted"]) == ("sealed", MAX_FLAGS)
    assert sealed["truncation"]["fields"] == ["decisions"]
    last = client.call("list_flags", {"cursor": "flag-001000"})["flags"][0]
    assert last["decision"]["reason"] == "x" * 2000


def test_a_full_ledger_takes_findings_and_then_only_the_seal(livefire):
    limit = 100_000
    client = livefire.serve("--hunt-id", "h", "--max-ledger-bytes", limit)

    def fill(tool, request):
        for number in range(200):
            if error := client.result(tool, request(number))["structuredContent"].get("error"):
                assert (error["code"], error["stage"]) == ("ledger_full", "ledger")
                return number
        raise AssertionError("the ledger never filled")

    assert fill("sql_query", lambda _: {"statement": "SELECT repeat('x', 1000)"}) > 20
    flags = fill("submit_flag", lambda number: flag(["query-000001"], key=str(number)))
    assert flags > 3
    assert limit - 3000 < ledger_of(livefire, "h").stat().st_size <= limit

    decisions = [decision(f"flag-{n + 1:06}", reason="x" * 2000) for n in range(flags)]
    assert client.call("finalize_flags", finalization(decisions))["ledger_state"] == "sealed"
    assert ledger_of(livefire, "h").stat().st_size > limit
    assert checked_records(livefire, "h")[-1]["totals"]["flags"] == flags


def test_a_real_hunts_decisions_come_back_whole_under_a_registrations_ceiling(livefire):
    client = livefire.serve("--max-output-bytes", "16384")
    submit_many(client, 55)
    sealed = accept_all(client)
    assert len(sealed["decisions"]) == 55
    assert "truncated" not in sealed


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux's count of bytes read")
def test_joining_a_long_hunt_reads_little_of_it(livefire):
    livefire.data("--hunt-id", "h", "query", "--statement", "SELECT repeat('x', 1000)")
    opened, query = checked_records(livefire, "h")
    queries = (
        {**query, "query_id": f"query-{n:06}", "totals": {**query["totals"], "queries": n}}
        for n in range(1, 10_001)
    )
    assert ledger_of(livefire, "h").write_bytes(chained([opened, *queries])) > 20_000_000

    client = livefire.serve("--hunt-id", "h", "--role", "worker")
    server = psutil.Process(client.process.pid)
    before = server.io_counters().read_chars
    assert client.query("SELECT 1")["query_id"] == "query-010001"
    assert server.io_counters().read_chars - before < 100_000
    cited = ["query-000001", "query-006789"]
    reply = client.call("submit_flag", flag(cited))
    assert [reference["query_id"] for reference in reply["query_references"]] == cited
    assert client.call("list_flags")["flag_count"] == 1
    assert server.io_counters().read_chars - before < 2_000_000

    # A lead reads every query for the gaps, but only once.
    lead = livefire.serve("--hunt-id", "h")
    gaps_of(lead)
    client.query("SELECT count(*) FROM dns")
    server = psutil.Process(lead.process.pid)
    before = server.io_counters().read_chars
    assert "bro:dns" not in gaps_of(lead)["unexamined_sourcetypes"]["sourcetypes"]
    assert server.io_counters().read_chars - before < 2_000_000
