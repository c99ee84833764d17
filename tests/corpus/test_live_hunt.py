"""A hunt that a live model made with release 0.1.0 still verifies, and now repeats."""

import json
import shutil

import pytest

from support.forger import forge_every_query

HEAD = "7792bc1bea5181858be607dc2bdb45ceee8880c02ec4c7f98b8b20a7fd103e9d"


@pytest.fixture
def ledger(programs, corpus):
    ledger = corpus.parent / "live-hunt/aids.jsonl"
    if not ledger.is_file():
        pytest.skip("there is no live-hunt folder beside the corpus")
    programs.dataset = corpus / "public-logs"
    return ledger


def test_the_live_hunt_still_verifies(programs, ledger):
    programs.ledger_dir.mkdir()
    shutil.copy(ledger, programs.ledger_dir)

    verified = programs.data("verify", "--hunt-id=aids", "--all", "--head", HEAD, timeout=600)
    assert (len(verified["queries"]), verified["flags_checked"]) == (32, 88)
    assert verified["flag_problems"] == []
    # Its statements call field() and has_text(), and none needs a change in them as its excuse.
    assert not [query for query in verified["queries"] if "0.1.0" in query.get("reason", "")]


def test_made_again_on_the_index_it_repeats_and_a_forged_row_differs(programs, ledger):
    index = ("--index-dir", programs.home / "index")
    programs.data("index", *index)
    client = programs.serve("--hunt-id=h", *index, "--threads=2", "--max-output-bytes=16384")
    ours = {"sequence", "previous_sha256", "time", "kind", "writer", "totals"}
    ours |= {"flag_id", "status", "query_references", "grounding"}
    for record in map(json.loads, ledger.read_text().splitlines()):
        if record["kind"] == "query":
            caps = {cap: record["settings"][cap] for cap in ("max_rows", "max_cell_bytes")}
            client.query(record["statement"], **caps)
        elif record["kind"] == "flag":
            client.call("submit_flag", {k: v for k, v in record.items() if k not in ours})

    verified = programs.data("verify", "--hunt-id=h", "--all", "--strict", timeout=600)
    assert (verified["verdicts"]["identical"], verified["flags_checked"]) == (32, 88)
    assert forge_every_query(programs, "h") == []


def test_fifty_of_its_flags_fit_one_brief_page_with_room_to_spare(programs, ledger):
    programs.ledger_dir.mkdir()
    shutil.copy(ledger, programs.ledger_dir)
    options = ("--hunt-id=aids", "--brief-replies", f"--max-output-bytes={16384 - 1536}")
    for first in (1, 39):
        page = programs.data(*options, "list-flags", f"--cursor=flag-{first:06}")
        assert len(page["flags"]) >= 50
