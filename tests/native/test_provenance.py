"""The chain from a hunt reaches the files that its dataset was imported from."""

import gzip
import json
import re
import shutil
import subprocess

import pytest

from support.hunter import Hunter, verify_command_in
from support.importing import import_files
from support.programs import BIN

SYSLOG = "Mar  9 10:32:53 web01 sshd[7]: Accepted password for deploy\n"
LONG_NAME = f"exports/{'long-' * 14}name.jsonl"
FILES = {
    "auth.log": SYSLOG,
    "cut.jsonl.gz": gzip.compress(
        "".join(f'{{"time":"2026-03-09T10:00:00Z","n":{n * 7919}}}\n' for n in range(9000)).encode()
    )[:-3000],
    LONG_NAME: '{"time":"2026-03-09T10:00:00Z","user":"mallory"}\n{"user":"timeless"}\n',
    "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
}


@pytest.fixture
def case(programs):
    """A sealed hunt on an imported folder."""
    programs.dataset = import_files(programs, FILES).root
    programs.originals = programs.home / "logs-0"
    programs.provenance = programs.dataset / "manifests/provenance.json"
    lead = Hunter(programs, "h")
    query = lead.query("SELECT event_address, raw FROM events WHERE has_text(raw, 'mallory')")
    lead.flag(query, values=["mallory"], event_addresses=["#3:1"])
    lead.seal()
    return programs


def verify(programs, *options, exits=0):
    return programs.data("verify", "--hunt-id=h", *options, exits=exits)


def page(programs, *options):
    programs.data("report", "--hunt-id=h", "--out", programs.home / "report.html", *options)
    return (programs.home / "report.html").read_text()


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_what_import_skipped_or_guessed_is_told_to_hunters_and_readers(case):
    caveats = {caveat["kind"]: caveat for caveat in case.data("info")["caveats"]}
    assert {kind: caveat["examples"][0]["path"] for kind, caveat in caveats.items()} == {
        "skipped_files": "photo.png",
        "partial_files": "cut.jsonl.gz",
        "events_without_time": LONG_NAME,
        "guessed_year": "auth.log",
        "guessed_zone": "auth.log",
        "doubtful_records": "cut.jsonl.gz",
    }
    timeless = case.data("query", "--statement", "SELECT count(*) - count(event_time) FROM events")
    assert [[caveats["events_without_time"]["events"]]] == timeless["rows"]
    # The ledger has them too, for a report that is written without the dataset.
    for options in ((), ("--output-root", case.home / "absent")):
        top = page(case, *options).split('id="findings"')[0]
        for words in ("does not hold all of the logs", "photo.png", "Year guessed", "no time"):
            assert words in top


def test_a_clean_dataset_has_no_caveats(livefire):
    assert "caveats" not in livefire.data("info")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("provenance_sha256", lambda case: edit(case.provenance, lambda it: it["inputs"].pop())),
        ("provenance_sha256", lambda case: case.provenance.unlink()),
        (
            "bronze_sha256",
            lambda case: edit(
                case.dataset / "manifests/validation.json", lambda it: it.update(sha256="0" * 64)
            ),
        ),
    ],
)
def test_verify_fails_once_the_account_of_the_origin_has_changed(case, name, change):
    assert verify(case)["provenance"] == "unchanged"
    change(case)
    error = verify(case, exits=1)["error"]
    assert error["code"] == "dataset_mismatch" and name in error["message"]


def test_a_snapshot_without_manifests_verifies_and_says_what_it_lacks(case):
    catalogue = case.home / "catalogue.json"
    catalogue.write_text(json.dumps(case.data("catalogue")))
    for root, state in [(case.dataset, "unchanged"), (case.dataset / "parquet", "not_available")]:
        assert verify(case, "--catalogue", catalogue, "--data-root", root)["provenance"] == state


@pytest.mark.parametrize("content", [b"", b"[1", b'{"format":"livefire-import","inputs":7}'])
def test_a_spoilt_provenance_is_a_caveat_and_no_refusal(case, content):
    case.provenance.write_bytes(content)
    assert [it["kind"] for it in case.data("info")["caveats"]] == ["unreadable_provenance"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_provenance_that_an_editor_saved_gives_the_same_caveats(case, encoding):
    before = case.data("info")["caveats"]
    case.provenance.write_text(case.provenance.read_text(), encoding, newline="\r\n")
    assert case.data("info")["caveats"] == before


def test_the_originals_are_checked_wherever_they_lie(case, tmp_path):
    matched = {"files_matched": len(FILES), "files_without_digest": 0, "problems": []}
    assert verify(case, "--originals", case.originals)["originals"] == matched
    shutil.copytree(case.originals, tmp_path / "evidence/disk 1")
    assert verify(case, "--originals", tmp_path / "evidence")["originals"] == matched


def test_a_changed_or_missing_original_is_named(case):
    (case.originals / "auth.log").write_text(SYSLOG.replace("deploy", "nobody"))
    (case.originals / "photo.png").unlink()
    verified = verify(case, "--originals", case.originals, exits=1)
    assert (verified["verified"], verified["error"]["code"]) == (False, "originals_differ")
    assert verified["originals"]["problems"] == [
        {"path": "auth.log", "problem": "changed"},
        {"path": "photo.png", "problem": "missing"},
    ]


def test_one_file_does_not_stand_for_two(programs):
    programs.dataset = import_files(programs, {"a.log": SYSLOG, "b.log": SYSLOG}).root
    Hunter(programs, "h").query("SELECT 1")
    (programs.home / "logs-0/a.log").unlink()
    originals = verify(programs, "--originals", programs.home / "logs-0", exits=1)["originals"]
    assert originals["problems"] == [{"path": "a.log", "problem": "missing"}]


def test_originals_need_a_folder_and_an_imported_dataset(case, demo_dataset):
    absent = verify(case, "--originals", case.home / "absent", exits=1)["error"]
    assert absent["code"] == "import_path_unreadable" and "absent" in absent["message"]
    case.dataset = demo_dataset
    Hunter(case, "demo").query("SELECT 1")
    error = case.refusal("verify", "--hunt-id=demo", "--originals", case.originals)
    assert error["code"] == "originals_not_recorded"


def test_the_report_names_the_file_behind_a_numbered_address(case):
    assert f"#3 is {LONG_NAME}" in re.sub("<.*?>", "", page(case))


def test_the_reports_own_command_works_as_printed(case):
    moved = case.dataset.rename(case.home / "it's a $case")
    written = page(case, "--output-root", moved)
    command = verify_command_in(written)
    shell = ["/bin/sh", "-c", command]
    done = subprocess.run(shell, env={"PATH": BIN}, cwd="/", capture_output=True, check=True)
    assert json.loads(done.stdout)["verified"] and "--head" in command
