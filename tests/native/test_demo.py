"""The demo dataset, its answer key, and the scripted hunt that `make demo` runs."""

import ipaddress
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet
import pytest

from support.programs import BIN, ROOT

# Of the events' bytes, which do not depend on the Parquet library.
BRONZE_SHA256 = "6aec669752ff8ca31150d9f4eb28b2119c5f1884ddb059a4ff7f2c16dafef41f"
RESERVED_NETWORKS = ["10.0.0.0/8", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"]


@pytest.fixture(scope="module")
def events(demo_dataset):
    return pyarrow.parquet.read_table(demo_dataset / "parquet/events").to_pylist()


def test_the_dataset_is_the_same_every_time(livefire, tmp_path):
    written = livefire.data("demo", tmp_path / "again", env={"TZ": "Asia/Tokyo"})
    assert written["bronze_sha256"] == BRONZE_SHA256
    for info in livefire.data("info"), livefire.data("--demo", "info"):
        assert info["dataset_sha256"] == written["dataset_sha256"]
        assert set(info["gates"].values()) == {"passed"}
    assert Path(written["answers"]).read_text() == (livefire.dataset / "attacks.json").read_text()


def test_the_key_names_a_small_part_of_the_events(demo_dataset, events):
    raw = {event["event_address"]: event["raw"] for event in events}
    attacks = json.loads((demo_dataset / "attacks.json").read_text())["attacks"]
    for attack in attacks:
        assert list(attack) == ["id", "title", "technique", "event_addresses", "indicators"]
        text = "\n".join(raw[address] for address in attack["event_addresses"])
        assert all(indicator in text for indicator in attack["indicators"]), attack["id"]
    assert 0 < sum(len(attack["event_addresses"]) for attack in attacks) < len(events) / 20


def test_event_xml_is_well_formed_and_carries_the_rows_time(events):
    sysmon = [event for event in events if event["sourcetype"].startswith("XmlWinEventLog")]
    assert sysmon
    for event in sysmon:
        created = ElementTree.fromstring(event["raw"]).find("{*}System/{*}TimeCreated")
        time = event["event_time"].isoformat(timespec="milliseconds")
        assert created.get("SystemTime") == time.replace("+00:00", "Z")


def test_no_address_belongs_to_anybody(events):
    text = "\n".join(event["raw"] for event in events)
    addresses = set(re.findall(r"(?<![\w./])\d+\.\d+\.\d+\.\d+(?![\w.])", text))
    assert len(addresses) > 100
    networks = [ipaddress.ip_network(network) for network in RESERVED_NETWORKS]
    assert not [a for a in addresses if not any(ipaddress.ip_address(a) in n for n in networks)]


def test_another_size_binds_and_keeps_the_intrusion(programs, demo_dataset, tmp_path):
    def sizes(directory):
        attacks = json.loads((directory / "attacks.json").read_text())["attacks"]
        return {attack["id"]: len(attack["event_addresses"]) for attack in attacks}

    programs.data("demo", tmp_path / "small", "--rows", 2345)
    assert programs.data("--output-root", tmp_path / "small", "info")["rows"] == 2345
    assert sizes(tmp_path / "small") == sizes(demo_dataset)


def test_a_directory_in_use_is_left_alone(programs, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/attacks.json").write_text("mine")
    assert "used" in programs.refusal("demo", tmp_path / "used")["message"]
    assert [path.read_text() for path in (tmp_path / "used").iterdir()] == ["mine"]


def test_our_rules_hit_the_password_spray_and_nothing_else(livefire):
    attacks = json.loads((livefire.dataset / "attacks.json").read_text())["attacks"]
    (spray,) = [attack for attack in attacks if attack["id"] == "password-spray"]
    client = livefire.serve("--rules", ROOT / "rules")
    hits = client.query("SELECT event_address, level FROM detections")
    assert not hits["truncated"] and {level for _, level in hits["rows"]} == {"medium", "high"}
    assert {address for address, _ in hits["rows"]} == set(spray["event_addresses"])
    # The look-alikes are among what the rules ran on.
    failed = "SELECT DISTINCT sourcetype FROM authentications ANTI JOIN detections USING (event_address) WHERE outcome = 'failure'"
    assert {"syslog", "azure:aad:signin"} <= {name for (name,) in client.query(failed)["rows"]}


def test_the_scripted_hunt_ends_verified_and_its_findings_are_right(livefire, tmp_path):
    out = tmp_path / "out dir"
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/demo_hunt.py", "--runtime", "native", "--out-dir", out],
        env=livefire.env({"CARGO_TARGET_DIR": BIN.parent}),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "is sealed and verified" in done.stdout
    assert done.stdout.splitlines()[-1] == f"Report: {out.resolve() / 'demo-1.html'}"
    assert "hits that no flag covers: 0" in done.stdout
    page = (out / "demo-1.html").read_text()
    assert "The evidence replays." in page and "FROM detections" in page
    assert page.count("The livefire-mcp maintainers") == 2, "a credit for each rule that hit"

    hunt = ["--ledger-dir", out / "hunts", "--hunt-id", "demo-1"]
    score = livefire.data("score", *hunt, "--answers", livefire.dataset / "attacks.json")
    assert (score["attacks_found"], score["precision"], score["grounded_share"]) == (8, 1, 1)
