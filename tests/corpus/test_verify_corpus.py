"""`verify` on a real hunt's queries: honest runs pass, and forged rows do not."""

import json
from collections import Counter

import pytest

from support.forger import altered, rewrite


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


def test_an_honest_hunt_from_the_index_passes(hunter, corpus, tmp_path):
    index = ("--index-dir", tmp_path / "index")
    hunter.data("index", *index)
    ids = run_hunt(hunter, corpus, *index, "--threads=4", "--max-output-bytes=16384")
    assert "index" in {record.get("answered_from") for record in hunter.records("h")}

    verified = hunter.data("verify", "--hunt-id=h", "--all", timeout=600)
    print(verified["verdicts"])
    assert len(verified["queries"]) == len(ids)
    reasons = [it["reason"] for it in verified["queries"] if it["verdict"] == "unverifiable"]
    assert all("any_value()" in reason for reason in reasons), reasons


def test_a_forged_first_cell_is_caught_in_every_query(hunter, corpus):
    ids = run_hunt(hunter, corpus)

    def forge(records):
        for query in records[1:]:
            if query["rows"]:
                query["rows"][0][0] = altered(query["rows"][0][0])
            else:
                query["rows"].append([None] * len(query["columns"]))

    rewrite(hunter, "h", forge)
    verified = hunter.data("verify", "--hunt-id=h", "--all", exits=1, timeout=600)
    reasons = Counter(it["reason"] for it in verified["queries"])
    assert not any("sha256" in reason for reason in reasons), "the forger made a mistake"
    missed = {
        id: it
        for id, it in zip(ids, verified["queries"], strict=True)
        if it["verdict"] != "differs"
    }
    assert missed == {}
