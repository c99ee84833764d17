"""`livefire-data bundle`, and `verify --bundle` as its recipient runs it."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from support.demo_rules import write_demo_rules
from support.deployment import run, tool
from support.forger import rewrite
from support.handover import hunt_for_handover, review
from support.hunter import BUCKET_QUERY, Hunter, verify_command_in
from support.importing import Imported, import_files
from support.programs import BIN, ROOT, Programs

GOLDEN = Path(__file__).resolve().parents[1] / "golden/bundle-v1"


@pytest.fixture(scope="module")
def sender(tmp_path_factory, demo_dataset):
    programs = Programs(tmp_path_factory.mktemp("sender"), demo_dataset)
    (programs.home / "My List.CSV").write_text("address,why\n203.0.113.88,reported\n")
    programs.supplied = ["--rules", ROOT / "rules", f"--lookup=IOCs={programs.home}/My List.CSV"]
    early = Hunter(programs, "h", "early", *programs.supplied)
    early.query("FROM detections ORDER BY ALL LIMIT 3")
    early.query("FROM iocs")
    hunt_for_handover(programs, *programs.supplied)
    programs.close()
    review(programs, "flag-000003", "withdrawn")
    programs.bundle = programs.home / "out/bundle"
    programs.reply = programs.data(
        "bundle", "--latest", "--out", programs.bundle, *programs.supplied
    )
    return programs


@pytest.fixture
def received(sender, tmp_path):
    return Path(shutil.copytree(sender.bundle, tmp_path / "received it"))


def list_checksums_again(bundle):
    files = sorted(it for it in bundle.rglob("*") if it.is_file() and it.name != "SHA256SUMS")
    lines = (
        f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.relative_to(bundle)}\n" for it in files
    )
    (bundle / "SHA256SUMS").write_text("".join(lines))


def test_a_stranger_verifies_it_with_no_other_option(sender, programs, received):
    for junk in ".DS_Store", "dataset/parquet/events/._part.parquet", "rules/Thumbs.db":
        (received / junk).write_text("left by a desktop")
    elsewhere = {"LIVEFIRE_OUTPUT_ROOT": "/absent", "LIVEFIRE_RULES": "/absent"}
    verified = programs.data("verify", "--bundle", received, "--all", "--strict", env=elsewhere)
    assert verified["verdicts"]["identical"] == 6 and verified["reviews"] == 1
    digest = hashlib.sha256((received / "SHA256SUMS").read_bytes()).hexdigest()
    assert verified["bundle_sha256"] == sender.reply["bundle_sha256"] == digest
    assert digest in programs.at_terminal("verify", "--bundle", received)

    run(tool("sha256sum"), "--check", "--strict", "SHA256SUMS", cwd=received)
    command = verify_command_in((received / "report.html").read_text())
    run("sh", "-c", f"{BIN}/{command}", cwd=received, env=programs.env())


def test_it_holds_what_its_page_says_and_nothing_of_the_senders(sender):
    page = (sender.bundle / "README.txt").read_text()
    listed = [
        line.split()[0].rstrip("/")
        for line in page.split("How to")[0].splitlines()
        if line[:2] == "  "
    ]
    assert sorted([*listed, "README.txt"]) == sorted(it.name for it in sender.bundle.iterdir())
    assert "NOT redacted" in page and "not redacted" in sender.reply["warnings"][0]
    assert not list(sender.bundle.rglob("attacks.json"))
    for file in (it for it in sender.bundle.rglob("*") if it.is_file()):
        assert str(sender.home).encode() not in file.read_bytes(), file


def test_any_changed_missing_or_added_file_is_named(programs, received):
    def message():
        refusal = programs.refusal("verify", "--bundle", received)
        assert refusal["code"] == "bundle_differs"
        return refusal["message"]

    files = [it for it in received.rglob("*") if it.is_file() and it.name != "SHA256SUMS"]
    for file in {file.parent: file for file in files}.values():
        content, name = file.read_bytes(), str(file.relative_to(received))[:50]
        file.write_bytes(content + b" ")
        assert name in message() and "was changed" in message()
        file.write_bytes(content)
    (received / "report.html").rename(received / "report-2.html")
    assert message() == "the bundle's `report.html` is missing, `report-2.html` was added"
    (received / "report.html").symlink_to("report-2.html")
    assert "`report.html` was changed" in message()


@pytest.mark.parametrize(
    ("forgery", "code"),
    [
        ("reviews", "bundle_differs"),
        ("rows", "replay_differs"),
        ("lookup", "lookup_mismatch"),
        ("path", "not_a_bundle"),
        ("version", "bundle_format_newer"),
    ],
)
def test_new_checksums_do_not_cover_for_a_forgery(programs, received, forgery, code):
    manifest = json.loads((received / "bundle.json").read_text())
    if forgery in ("reviews", "rows"):
        shutil.rmtree(received / "ledger/reviews")
    if forgery == "rows":
        programs.ledger_dir = received / "ledger"
        head = rewrite(
            programs, "h", lambda records: records[3]["rows"][0].__setitem__(2, "forged")
        )
        manifest |= {"ledger_head_sha256": head, "reviews_head_sha256": None}
    elif forgery == "lookup":
        (received / "lookups/iocs.CSV").write_text("address,why\n203.0.113.1,reported\n")
    elif forgery == "path":
        manifest["lookups"]["iocs"] = "../README.txt"
    elif forgery == "version":
        manifest = {"format_version": 2}
    (received / "bundle.json").write_text(json.dumps(manifest))
    list_checksums_again(received)
    assert programs.refusal("verify", "--bundle", received)["code"] == code


def test_what_is_not_the_bundle_asked_for_is_refused(programs, received):
    for path in received / "report.html", received / "dataset", received / "absent":
        assert programs.refusal("verify", "--bundle", path)["code"] == "not_a_bundle"
    for option, code in ("--hunt-id=other", "hunt_mismatch"), ("--head=00", "head_mismatch"):
        assert programs.refusal("verify", "--bundle", received, option)["code"] == code


def test_a_bundle_that_would_not_verify_is_not_written(sender, livefire, other_dataset, tmp_path):
    new = ["--hunt-id=h", "--out", tmp_path / "new"]
    for options, code in (
        (new, "rules_mismatch"),
        ([*new, *sender.supplied[:2]], "lookup_mismatch"),
        ([*new, *sender.supplied, "--output-root", other_dataset], "dataset_mismatch"),
        (["--hunt-id=h", "--out", sender.bundle], "destination_not_empty"),
        (["--hunt-id=h", "--out", sender.dataset / "inside"], "invalid_argument"),
    ):
        assert sender.refusal("bundle", *options)["code"] == code
    lead = Hunter(livefire, "h")
    lead.flag(lead.query(BUCKET_QUERY))
    rewrite(livefire, "h", lambda records: records[1]["rows"][0].__setitem__(2, "forged"))
    assert livefire.refusal("bundle", *new)["code"] == "replay_differs"
    assert [it.name for it in tmp_path.iterdir()] == ["home"]


def test_it_warns_of_rules_and_a_lookup_that_changed_during_the_hunt(livefire, tmp_path):
    rules, iocs = write_demo_rules(tmp_path / "rules"), tmp_path / "iocs.txt"
    hunt = ["--hunt-id=h", "--rules", rules, f"--lookup=iocs={iocs}"]

    def changed(name):
        livefire.data("query", *hunt, "--statement=FROM iocs")
        warnings = livefire.data("bundle", *hunt, "--out", tmp_path / name)["warnings"]
        return re.findall(r"several versions of the (rules|lookup `iocs`),", "\n".join(warnings))

    iocs.write_text("192.0.2.1\n")
    assert changed("first") == []
    iocs.write_text("192.0.2.2\n")
    assert changed("second") == ["lookup `iocs`"]
    with next(rules.rglob("*.yml")).open("a") as rule:
        rule.write("\n# Edited.\n")
    assert changed("third") == ["rules", "lookup `iocs`"]


@pytest.mark.parametrize("by_catalogue", [False, True])
def test_it_has_the_hunts_own_snapshot_and_no_later_batch(programs, tmp_path, by_catalogue):
    programs.dataset = import_files(programs, {"1.log": "first\n"}).root
    for name in "2.log", "3.log":
        (tmp_path / name).write_text(name + "\n")
        Imported(programs, programs.dataset, "--append", tmp_path / name)
        if name == "2.log":
            programs.data("query", "--hunt-id=h", "--statement=FROM events")
    dataset = programs.by_catalogue(programs.dataset / "parquet")
    # An empty directory may be a mount point, which cannot be replaced.
    (tmp_path / "bundle").mkdir()
    written = programs.data(
        "bundle", "--hunt-id=h", "--out", tmp_path / "bundle", *dataset * by_catalogue
    )
    assert "still open" in written["warnings"][1]
    assert programs.data("verify", "--bundle", tmp_path / "bundle", "--all", "--strict")["verified"]
    assert len(list((tmp_path / "bundle").rglob("*.parquet"))) == 2


def test_the_first_format_of_bundles_reviews_and_redacted_datasets_still_opens(programs, tmp_path):
    verified = programs.data("verify", "--bundle", GOLDEN, "--all", "--strict")
    assert (verified["reviews"], verified["provenance"]) == (2, "unchanged")
    programs.dataset, programs.ledger_dir = GOLDEN / "dataset", GOLDEN / "ledger"
    assert programs.data("report", "--latest", "--out", tmp_path / "report.md")["findings"] == 1
    report = (tmp_path / "report.md").read_text()
    assert "Secrets were masked before the hunt.** In 6 events" in report and "1 critical" in report
