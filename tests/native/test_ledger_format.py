"""docs/ledger.md is enough to check a ledger, and format 1 stays readable."""

import pytest

from support.check_ledger import Broken, check
from support.hunts import accept_all, chained, checked_records, ledger_of, listed_flags
from support.programs import ROOT, flag

GOLDEN = (ROOT / "tests/golden/ledger-format-1.jsonl").read_bytes()
GOLDEN_HEAD = "304dfb2d5798620096eb6278ac21e662efba7e165535edac464c0e9f16d733a2"


def names_in(value):
    if isinstance(value, list):
        return {name for item in value for name in names_in(item)}
    if isinstance(value, dict):
        described_elsewhere = ("gates", "caveats", "rows", "truncation", "raw_mismatches")
        inner = [item for name, item in value.items() if name not in described_elsewhere]
        return set(value) | names_in(inner)
    return set()


def test_the_golden_ledger_passes_the_independent_checker():
    records, head = check(GOLDEN)
    assert head == GOLDEN_HEAD
    kinds = {"opened", "query", "failed_query", "flag", "finalization"}
    assert {record["kind"] for record in records} == kinds
    assert any("torn" in record for record in records)


def test_the_docs_name_every_field():
    docs = (ROOT / "docs/ledger.md").read_text()
    records = check(GOLDEN)[0] + check((ROOT / "tests/golden/hunt-0.2.0.jsonl").read_bytes())[0]
    assert {name for name in names_in(records) if f"`{name}`" not in docs} == set()


def test_the_checker_notices_edits_removals_and_forgeries():
    lines = GOLDEN.splitlines(keepends=True)
    forged = check(GOLDEN)[0]
    forged[1]["rows"][0][2] = "another-bucket"
    for ledger, problem in [
        (GOLDEN.replace(b"opened to everyone", b"closed to everyone"), "previous_sha256"),
        (b"".join(lines[:1] + lines[2:]), "sequence"),
        (b"".join(lines[:3] + lines[4:]), "previous_sha256"),
        (b"".join([lines[0], lines[2], lines[1], *lines[3:]]), "sequence"),
        (chained(forged), "result_sha256"),
    ]:
        with pytest.raises(Broken, match=problem):
            check(ledger)


def test_a_hunt_in_format_1_can_be_continued_whatever_fields_were_added(livefire):
    *records, _seal = ({**record, "added_later": [1]} for record in check(GOLDEN)[0])
    records[0]["dataset_sha256"] = livefire.data("info")["dataset_sha256"]
    livefire.ledger_dir.mkdir()
    ledger_of(livefire, "golden").write_bytes(chained(records))

    client = livefire.serve("--hunt-id", "golden")
    assert [each["client_submission_id"] for each in listed_flags(client)] == [
        "storage-1",
        "lead-1",
        "lead-2",
    ]
    assert client.query("SELECT 1")["query_id"] == "query-000003"
    assert client.call("submit_flag", flag(["query-000001"], key="new"))["flag_id"] == "flag-000004"
    accept_all(client)
    assert len(checked_records(livefire, "golden")) == len(records) + 3


def test_a_newer_format_is_refused_by_name(livefire):
    newer = GOLDEN.replace(b'"format_version":1', b'"format_version":2')
    livefire.ledger_dir.mkdir()
    ledger_of(livefire, "golden").write_bytes(newer)
    error = livefire.refusal("--hunt-id", "golden", "query", "--statement", "SELECT 1")
    assert error["code"] == "ledger_format_too_new"
    assert "format version 2" in error["message"]
    assert ledger_of(livefire, "golden").read_bytes() == newer
