"""`livefire-data review`: a person's last word, and how reports and exports follow it."""

import csv
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.handover import export, hunt_for_handover, review, stix_objects
from support.hunter import BUCKET_QUERY, Hunter
from support.hunts import chained, ledger_of
from support.page import Page
from support.programs import Programs


@pytest.fixture(scope="module")
def sealed(tmp_path_factory, demo_dataset):
    programs = Programs(tmp_path_factory.mktemp("sealed"), demo_dataset)
    programs.head = hunt_for_handover(programs)
    programs.close()
    return programs


@pytest.fixture
def hunted(livefire, sealed):
    shutil.copytree(sealed.ledger_dir, livefire.ledger_dir)
    livefire.head = sealed.head
    return livefire


def page(programs):
    return Page(export(programs, "html")[1].read_text())


def findings(programs):
    """Each finding's severity, by its id, as the sheet of indicators has them."""
    rows = csv.DictReader(export(programs, "csv")[1].open())
    return {row["flag_id"][-1]: (row["finding_id"][-1], row["severity"]) for row in rows}


def test_reviews_are_a_chain_that_names_the_head_and_leaves_it(hunted):
    before = ledger_of(hunted, "h").read_bytes()
    score = ("score", "--hunt-id=h", "--answers", hunted.dataset / "attacks.json")
    scored = hunted.data(*score)
    review(hunted, "flag-000001", "withdrawn")
    reply = review(hunted, "flag-000002", "Confirmed", "--severity=LOW")
    lines = (hunted.ledger_dir / "reviews/h.jsonl").read_bytes().splitlines()
    first, second = map(json.loads, lines)
    digests = [hashlib.sha256(line).hexdigest() for line in lines]
    assert [second["previous_sha256"], reply["reviews_head_sha256"]] == digests
    assert first["ledger_head_sha256"] == second["ledger_head_sha256"] == hunted.head
    assert (reply["title"], reply["severity"], reply["agent_severity"]) == (
        "Web shell",
        "low",
        "high",
    )

    assert ledger_of(hunted, "h").read_bytes() == before and hunted.data(*score) == scored
    verified = hunted.data("verify", "--hunt-id=h", "--head", hunted.head)
    assert (verified["reviews"], verified["reviews_head_sha256"]) == (2, digests[1])
    assert [(it["hunt_id"], it["reviews"]) for it in hunted.data("hunts")["hunts"]] == [("h", 2)]


def test_the_latest_review_overrules_the_lead_and_earlier_reviews(hunted):
    standing = {
        "1": ("1", "critical"),
        "2": ("2", "high"),
        "4": ("2", "high"),
        "3": ("3", "medium"),
    }
    assert findings(hunted) == standing
    review(hunted, "flag-000002", "withdrawn")
    review(hunted, "flag-000005", "disputed")
    review(hunted, "flag-000003", "disputed", "--severity=low")
    assert findings(hunted) == {"1": ("1", "critical"), "3": ("3", "low")}
    review(hunted, "flag-000004", "confirmed")
    review(hunted, "flag-000005", "confirmed")
    review(hunted, "flag-000003", "confirmed", reviewer="Second reviewer")
    assert findings(hunted) == {
        "1": ("1", "critical"),
        "4": ("4", "high"),
        "5": ("5", "high"),
        "3": ("3", "low"),
    }
    review(hunted, "flag-000002", "confirmed")
    assert findings(hunted)["4"] == ("2", "high")


def test_the_report_follows_them_and_shows_both_opinions(hunted):
    review(hunted, "flag-000001", "withdrawn", note="<b>Our</b> own test.")
    review(hunted, "flag-000003", "confirmed", "--severity=critical", note="The mailbox was read.")
    shown = page(hunted)
    summary = shown.text("summary")
    assert "the hunt has 2 findings: 1 critical, 1 high" in summary
    assert "1 confirmed, 1 withdrawn" in summary and "1 critical Odd sign-in confirmed" in summary
    for section in "summary", "affected", "techniques", "timeline", "findings":
        assert "Public bucket" not in shown.text(section)
    assert "Agent's severity medium" in shown.text("findings")
    assert "confirmed as critical by First reviewer: The mailbox was read." in shown.text(
        "findings"
    )
    for said in "critical Public bucket", "accepted : It holds up.", "<b>Our</b> own test.":
        assert said in shown.text("reviews")


def test_the_exports_follow_them_and_show_both_opinions(hunted):
    before = {it["name"]: it["id"] for it in stix_objects(hunted, "incident")}
    review(hunted, "flag-000001", "withdrawn", note="Our own test.")
    review(hunted, "flag-000002", "disputed", "--severity=low", note="It may be a plug-in.")
    incidents = stix_objects(hunted, "incident")
    assert {it["name"]: it["id"] for it in incidents} == before
    assert [it["name"] for it in incidents if it.get("revoked")] == ["Public bucket"]
    assert [it["name"] for it in stix_objects(hunted, "indicator")] == ["198.51.100.73"]
    opinions = {it["opinion"]: it["object_refs"] for it in stix_objects(hunted, "opinion")}
    assert opinions == {
        "disagree": [before["Web shell"]],
        "strongly-disagree": [before["Public bucket"]],
    }
    both = "Agent: high, confidence 80, accepted. Reviewer First reviewer: disputed as low"
    for format in "stix", "navigator", "timesketch", "csv":
        text = export(hunted, format)[1].read_text()
        assert both in text and "203.0.113.66" not in text, format


def test_an_open_hunt_can_be_reviewed_and_go_on(livefire):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query(BUCKET_QUERY))
    assert review(livefire, "flag-000001", "withdrawn")["finding_id"] is None
    lead.seal()
    assert "No finding stands after review." in page(livefire).text("summary")


def test_reviewers_at_once_all_get_in(hunted):
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: review(hunted, "flag-000001", "disputed", note=n), range(8))
    assert sorted(it["reviews"] for it in replies) == list(range(1, 9))
    assert hunted.data("verify", "--hunt-id=h")["reviews"] == 8


def test_a_refused_review_leaves_no_file(hunted):
    request = ["--hunt-id=h", "--verdict=confirmed"]
    for arguments, code in (
        (["flag-000009", "--reviewer=a", "--note=b"], "unknown_flag"),
        (["1", "--reviewer=a", "--note=b"], "unknown_flag"),
        (["flag-000001", "--reviewer= ", "--note=b"], "invalid_argument"),
        (["flag-000001", "--reviewer=a", "--note=" + "b" * 8001], "invalid_argument"),
        (["flag-000001", "--reviewer=a", "--note=b", "--role=worker"], "worker_cannot_review"),
    ):
        assert hunted.refusal("review", *arguments, *request)["code"] == code
    assert not (hunted.ledger_dir / "reviews").exists()


@pytest.mark.parametrize("damage", ["edited", "other head", "other flag"])
def test_damaged_reviews_are_never_passed_over(hunted, damage, tmp_path):
    for flag_id in "flag-000001", "flag-000002":
        review(hunted, flag_id, "withdrawn")
    path = hunted.ledger_dir / "reviews/h.jsonl"
    first, second = map(json.loads, path.read_text().splitlines())
    path.write_bytes(
        {
            "edited": path.read_bytes().replace(b"withdrawn", b"confirmed", 1),
            "other head": chained([first, {**second, "ledger_head_sha256": "0" * 64}]),
            "other flag": chained([first, {**second, "flag_id": "flag-000006"}]),
        }[damage]
    )
    for command in (
        ["verify"],
        ["report", "--out", tmp_path / "report.html"],
        ["report", "--format=stix", "--out", tmp_path / "stix.json"],
        ["bundle", "--out", tmp_path / "bundle"],
        ["review", "flag-000001", "--reviewer=a", "--verdict=confirmed", "--note=b"],
    ):
        refusal = hunted.refusal(*command, "--hunt-id=h")
        assert refusal["code"] == "ledger_broken" and "reviews/h.jsonl" in refusal["message"]
    summary = Page((tmp_path / "report.html").read_text()).text("summary")
    assert summary.startswith("Summary The chain of reviews is broken.")
    assert sorted(it.name for it in tmp_path.iterdir()) == ["home", "report.html"]
