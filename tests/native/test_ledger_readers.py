"""What every command that reads a ledger checks, and what it passes on."""

import csv

import pytest

from support.forger import relink, rewrite
from support.hunter import Hunter

EDITS = {
    "result_sha256": lambda query: query.update(rows=[["forged"]]),
    "request_sha256": lambda query: query["settings"].update(max_rows=7),
}


@pytest.mark.parametrize("digest", EDITS)
def test_every_reader_checks_a_querys_digests(livefire, tmp_path, digest):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query("SELECT 'honest'"))
    lead.seal()
    records = livefire.records("h")
    EDITS[digest](records[1])
    relink(livefire, "h", records)

    [listed] = livefire.data("hunts")["hunts"]
    assert listed["ledger_state"] == "broken"
    hunt = "--hunt-id", "h"
    errors = [
        listed["error"],
        livefire.refusal("score", *hunt, "--answers", livefire.dataset / "attacks.json"),
        livefire.refusal("report", *hunt, "--out", tmp_path / "report.md"),
        livefire.refusal("verify", *hunt),
    ]
    assert [error["code"] for error in errors] == ["ledger_broken"] * 3 + ["replay_differs"]
    for error in errors:
        assert "record 2 (query-000001)" in error["message"]
        assert digest in error["message"]


def test_a_path_and_a_cap_of_a_later_release_can_be_read(livefire):
    Hunter(livefire, "h").query("FROM range(3)", max_rows=1)

    def edit(records):
        records[1]["answered_from"] = "cache"
        records[1]["truncation"]["rows_cut_by"] = "max_seconds"

    rewrite(livefire, "h", edit)
    [listed] = livefire.data("hunts")["hunts"]
    assert (listed["ledger_state"], listed["queries"]) == ("open", 1)


def test_invisible_characters_are_spelled_out_in_the_sheet(livefire, tmp_path):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query("SELECT 1"), values=["a\u200bb"], title="c\U000e0041d")
    livefire.data("report", "--hunt-id", "h", "--out", tmp_path / "report.csv")
    [row] = csv.DictReader((tmp_path / "report.csv").read_text().splitlines())
    assert (row["value"], row["title"]) == (r"a\u{200b}b", r"c\u{e0041}d")
