"""A rule that has changed excuses the records that used it, and no others.

Release 0.1.0 recorded the golden hunt, on the golden imported dataset.
"""

import shutil

import pytest

from support.forger import altered, rewrite
from support.hunter import Hunter
from support.programs import ROOT

GOLDEN = ROOT / "tests/golden"
USES_A_RULE = {
    "field": "SELECT field(raw, 'host') FROM events ORDER BY row_id LIMIT 1",
    "has_text": "SELECT count(*) FROM events WHERE has_text(raw, 'mimikatz')",
    "row_limit": "(SELECT row_id FROM events ORDER BY 1 LIMIT 9) OFFSET 3",
}


@pytest.fixture
def old(programs):
    programs.dataset = GOLDEN / "import-v1/dataset"
    programs.ledger_dir.mkdir()
    shutil.copy(GOLDEN / "hunt-0.1.0.jsonl", programs.ledger_dir / "old.jsonl")
    return programs


def verify(programs, hunt_id, *options, exits=0):
    return programs.data("verify", "--hunt-id", hunt_id, "--all", *options, exits=exits)


def forge_first_cell(query):
    query["rows"][0][0] = altered(query["rows"][0][0])


def test_an_honest_old_hunt_verifies_and_names_the_release_that_can_check_the_rest(old):
    verified = verify(old, "old")
    same, changed = "identical", "unverifiable"
    verdicts = [query["verdict"] for query in verified["queries"]]
    assert verdicts == [same, same, changed, changed, changed, same]

    (flag,) = verified["flag_problems"]
    assert (flag["flag_id"], flag["verdict"]) == ("flag-000002", changed)
    excused = [*verified["queries"][2:5], flag]
    for check, rule in zip(excused, ["has_text", "field", "row_limit", "grounding"], strict=True):
        assert f"`{rule}` rule" in check["reason"] and "release 0.1.0" in check["reason"]
    assert verify(old, "old", "--strict", exits=1)["error"]["code"] == "replay_unverifiable"


def test_an_old_record_that_uses_no_changed_rule_has_no_excuse(old):
    rewrite(old, "old", lambda records: forge_first_cell(records[1]))
    assert verify(old, "old", exits=1)["queries"][0]["verdict"] == "differs"


def test_an_old_hunt_can_be_reported_on(old, tmp_path):
    written = old.data("report", "--hunt-id", "old", "--out", tmp_path / "report.md")
    assert written["replay"] == "passed"


@pytest.mark.parametrize("rule", USES_A_RULE)
@pytest.mark.parametrize(
    ("version", "verdict", "reason"),
    [
        (None, "differs", ""),
        (0, "differs", ""),
        (1, "unverifiable", "release 0.1.0"),
        (99, "unverifiable", "the later release"),
    ],
)
def test_only_another_version_of_the_rule_that_was_used_is_an_excuse(
    livefire, rule, version, verdict, reason
):
    lead = Hunter(livefire, "h")
    for statement in USES_A_RULE.values():
        lead.query(statement)

    def forge(records):
        for query in records[1:]:
            forge_first_cell(query)
            if version is not None:
                query["rule_versions"][rule] = version

    rewrite(livefire, "h", forge)
    checks = dict(zip(USES_A_RULE, verify(livefire, "h", exits=1)["queries"], strict=True))
    own = checks.pop(rule)
    assert own["verdict"] == verdict and reason in own["reason"]
    assert [check["verdict"] for check in checks.values()] == ["differs", "differs"]
