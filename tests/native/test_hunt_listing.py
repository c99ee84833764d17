"""`livefire-data hunts`."""

import os

from support.hunter import BUCKET_QUERY, Hunter, edit_ledger


def test_no_ledger_directory_is_an_empty_list_and_needs_no_dataset(programs):
    assert programs.data("hunts") == {"ledger_dir": str(programs.ledger_dir), "hunts": []}
    assert not programs.ledger_dir.exists()


def test_hunts_are_listed_newest_first_with_their_state_and_counts(livefire):
    lead = Hunter(livefire, "a-sealed")
    answer = lead.query(BUCKET_QUERY)
    lead.client.refusal("sql_query", {"statement": "DROP TABLE events"})
    lead.flag(answer)
    head = lead.seal(rejected=[lead.flag(answer)])
    livefire.data("query", "--hunt-id", "b-open", "--statement", "SELECT 1")

    newer, older = livefire.data("hunts", "--ledger-display-dir", "/host/hunts")["hunts"]
    assert (newer["hunt_id"], newer["ledger_state"], newer["flags"]) == ("b-open", "open", 0)
    assert older == older | {
        "ledger_state": "sealed",
        "agents": 1,
        "queries": 1,
        "failed_queries": 1,
        "flags": 2,
        "accepted_flags": 1,
        "dataset_sha256": answer["dataset_sha256"],
        "ledger_head_sha256": head,
        "ledger_path": "/host/hunts/a-sealed.jsonl",
    }


def test_damaged_and_foreign_files_are_named_and_hide_no_hunt(livefire):
    for hunt_id, statement in ("good", "SELECT 1"), ("edited", "SELECT 2"):
        livefire.data("query", "--hunt-id", hunt_id, "--statement", statement)
    edit_ledger(livefire, "edited", b"SELECT 2", b"SELECT 3")
    (livefire.ledger_dir / "foreign.jsonl").write_text('{"some": "log"}\n')
    (livefire.ledger_dir / "notes.txt").write_text("not a ledger")
    os.mkfifo(livefire.ledger_dir / "pipe.jsonl")

    hunts = livefire.data("hunts")["hunts"]
    assert {hunt["hunt_id"]: (hunt["ledger_state"], "error" in hunt) for hunt in hunts} == {
        "good": ("open", False),
        "edited": ("broken", True),
        "foreign": ("unreadable", True),
        "pipe": ("unreadable", True),
    }
