"""Redaction leaves real logs fit to hunt in."""

import json

import duckdb
import pytest

from support.importing import Imported, read_events
from support.programs import Programs


@pytest.fixture(scope="module")
def masked(corpus, tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("masked"))
    programs.dataset = programs.home / "dataset"
    programs.data("redact", "--output-root", corpus / "public-logs", "--into", programs.dataset)
    return programs


def test_every_question_keeps_its_answer(corpus, masked):
    questions = json.loads((corpus / "questions.json").read_text())
    assert questions
    with masked.serve() as client:
        for question in questions:
            assert client.query(question["sql"])["rows"] == question["expected_rows"], question[
                "id"
            ]


def test_only_events_with_a_credential_change(corpus, masked):
    """The words are model-labelled: each stands directly before a real credential of the corpus."""
    of_mimikatz = r"NTLM: |lm *- 0: |_hmac +\(4096\) : "
    ftp_password, snmp_community = r"\t21\t[^\t]+\t", r"\t161\t[^\t]+\t[^\t]+\t"
    marks = f'/RP |certutil.exe"? +-p |[?&]sid=|{of_mimikatz}|{ftp_password}|{snmp_community}'
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    files = [
        f"{root}/parquet/events/*/*.parquet" for root in (corpus / "public-logs", masked.dataset)
    ]
    changed = connection.execute(
        "SELECT b.raw, len(regexp_extract_all(b.raw, 'REDACTED_[0-9a-f]{16}')), "
        "len(regexp_extract_all(b.raw, '(?:' || $3 || ')REDACTED_')) "
        "FROM read_parquet($1) a JOIN read_parquet($2) b USING (event_address) "
        "WHERE a.raw <> b.raw OR a.raw_bytes <> b.raw_bytes",
        [*files, marks],
    ).fetchall()
    assert len(changed) >= 15
    assert [raw for raw, masks, marked in changed if masks != marked] == []


def test_an_evtx_file_is_masked_like_any_other(programs, corpus, tmp_path):
    original = Imported(programs, tmp_path / "a", corpus / "raw-samples/defender-operational.evtx")
    options = ["--output-root", original.root, "--into", tmp_path / "b", "--field=Computer"]
    assert programs.data("redact", *options)["events_masked"] == len(original.events)
    for event in read_events(tmp_path / "b"):
        assert "<Computer>REDACTED_" in event["raw"] and event["raw_bytes"] == event["raw"].encode()
