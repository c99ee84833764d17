"""SigmaHQ's rules find what two other engines found, and pass their own regression tests."""

import csv
import json
import shutil
import tarfile
from collections import Counter

import pytest
import yaml

from support.importing import Imported
from support.programs import Programs

MANY_ROWS = ("--max-rows=100000", "--max-output-bytes=60000000", "--max-cell-bytes=1000000")
MIMIKATZ_USE = "06d71506-7beb-4f22-8888-e2e5e2ca7fd8"


@pytest.fixture(scope="module")
def sigma(corpus):
    if not (corpus.parent / "sigma/rules.tar.xz").is_file():
        pytest.skip("there is no sigma folder beside the corpus")
    return corpus.parent / "sigma"


@pytest.fixture(scope="module")
def checkout(sigma, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sigma")
    for name in ("rules.tar.xz", "regression.tar.xz"):
        with tarfile.open(sigma / name) as archive:
            archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def hunter(corpus, checkout, tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("home"), corpus / "public-logs")
    with programs.serve("--rules", checkout, "--query-timeout-seconds=600", *MANY_ROWS) as client:
        yield client


def rows(client, statement):
    reply = client.query(statement)
    assert not reply["truncated"]
    return reply["rows"]


def why_the_others_missed(rule_id, event):
    """What we map and they did not, for a hit that only we have."""
    if event["EventID"] == 4688:
        return "4688 is process_creation"
    if rule_id == MIMIKATZ_USE and "mimikatz" in json.dumps(event):
        return "a rule that names only a product runs on all its events"
    if event["Channel"] == "Windows PowerShell" and "Data" not in event:
        return "Data is NXLog's Message"
    if event["Channel"] == "System" and "Provider_Name" not in event:
        return "Provider_Name is NXLog's SourceName"
    return f"unexplained: {rule_id}"


def test_every_known_hit_is_found_and_each_further_one_is_explained(sigma, hunter):
    with (sigma / "windows-hits.tsv").open(newline="") as file:
        known = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    statement = """SELECT rule_id, event_address, level, title, author, raw
        FROM detections JOIN events USING (event_address, sourcetype)
        WHERE sourcetype LIKE 'JsonWinEventLog:%'"""
    ours = {(rule, address): rest for rule, address, *rest in rows(hunter, statement)}

    assert len(known) == 1685
    for hit in known:
        level, title, author, _ = ours.pop((hit["rule_id"], hit["event_address"]))
        assert (level, title, author.strip()) == (hit["level"], hit["title"], hit["author"].strip())
    reasons = [why_the_others_missed(rule, json.loads(it[-1])) for (rule, _), it in ours.items()]
    assert Counter(reasons) == {
        "4688 is process_creation": 76,
        "Data is NXLog's Message": 8,
        "Provider_Name is NXLog's SourceName": 6,
        "a rule that names only a product runs on all its events": 4,
    }


def test_only_rules_with_placeholders_fail_to_load(hunter):
    assert rows(hunter, "SELECT count(*) FROM rules") == [[3754]]
    unloaded = rows(hunter, "SELECT reason FROM rules WHERE reason LIKE 'not loaded%'")
    assert len(unloaded) == 2 and all("placeholder" in reason for (reason,) in unloaded)


def test_the_regression_tests_pass_from_their_evtx_files(programs, checkout, tmp_path):
    wanted = {}
    for number, info in enumerate(sorted(checkout.glob("regression_data/**/info.yml"))):
        described = yaml.safe_load(info.read_text())
        (rule,) = described["rule_metadata"]
        for at, test in enumerate(described.get("regression_tests_info", [])):
            name = f"{number}-{at}.evtx"
            (tmp_path / "logs").mkdir(exist_ok=True)
            shutil.copy(checkout / test["path"], tmp_path / "logs" / name)
            wanted[name, rule["id"]] = test.get("match_count", 1)
    imported = Imported(programs, tmp_path / "dataset", tmp_path / "logs")

    statement = (
        "SELECT split_part(event_address, ':', 1), rule_id, count(*) FROM detections GROUP BY ALL"
    )
    counted = imported.query(statement, "--rules", checkout, *MANY_ROWS)
    found = {(name, rule): count for name, rule, count in counted}
    assert len(wanted) == 202
    assert {test: found.get(test, 0) for test in wanted if found.get(test, 0) < wanted[test]} == {}
