"""`verify` on a real hunt's queries: honest runs pass, and forged rows do not."""

import json

import pytest

from support.forger import forge_every_query


@pytest.fixture
def hunter(programs, corpus):
    programs.dataset = corpus / "public-logs"
    return programs


def run_hunt(programs, corpus, *options):
    """Run the workload and the questions into the hunt `h`, and return their ids."""
    files = ("workload.json", "questions.json")
    queries = [query for name in files for query in json.loads((corpus / name).read_text())]
    with programs.serve("--hunt-id=h", *options) as client:
        for query in queries:
            client.query(query["sql"])
    return [query["id"] for query in queries]


def test_a_hunt_from_the_index_repeats_and_a_forged_row_differs(hunter, corpus, tmp_path):
    index = ("--index-dir", tmp_path / "index")
    hunter.data("index", *index)
    ids = run_hunt(hunter, corpus, *index, "--threads=4", "--max-output-bytes=16384")
    assert "index" in {record.get("answered_from") for record in hunter.records("h")}

    verified = hunter.data("verify", "--hunt-id=h", "--all", "--strict", timeout=600)
    assert verified["verdicts"]["identical"] == len(ids)
    assert forge_every_query(hunter, "h") == []


def test_threads_that_run_out_of_memory_do_not_decide_a_verdict(hunter):
    statement = """
        SELECT event_address FROM events WHERE json_valid(raw) AND (raw->>'EventID') = '4688'
        AND sourcetype LIKE 'Json%' ORDER BY event_time LIMIT 5"""
    hunter.data("--hunt-id=h", "query", "--statement", statement)
    assert hunter.data("verify", "--hunt-id=h", "--all", "--strict", "--threads=16")["verified"]
