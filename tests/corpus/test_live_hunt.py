"""A hunt that a live model made with release 0.1.0 still verifies."""

import shutil

import pytest

HEAD = "7792bc1bea5181858be607dc2bdb45ceee8880c02ec4c7f98b8b20a7fd103e9d"


def test_the_live_hunt_still_verifies(programs, corpus):
    ledger = corpus.parent / "live-hunt/aids.jsonl"
    if not ledger.is_file():
        pytest.skip("there is no live-hunt folder beside the corpus")
    programs.dataset = corpus / "public-logs"
    programs.ledger_dir.mkdir()
    shutil.copy(ledger, programs.ledger_dir)

    verified = programs.data("verify", "--hunt-id=aids", "--all", "--head", HEAD, timeout=600)
    assert (len(verified["queries"]), verified["flags_checked"]) == (32, 88)
    assert verified["flag_problems"] == []
    # Its statements call field() and has_text(), and none needs a change in them as its excuse.
    assert not [query for query in verified["queries"] if "0.1.0" in query.get("reason", "")]
