"""Each export is read by its own ecosystem: OASIS's validator, MISP, MITRE and Timesketch."""

import json

from support.deployment import run, tool
from support.handover import export, hunt_for_handover, review
from support.hunter import Hunter
from support.importing import import_files
from support.programs import ROOT


def check_exports(programs):
    """Gives the STIX objects."""
    names = [
        ("stix", "a.json"),
        ("navigator", "b.json"),
        ("timesketch", "c.jsonl"),
        ("timesketch", "d.csv"),
    ]
    files = [export(programs, *it)[1] for it in names]
    read = json.loads(
        run(tool("exports-python"), ROOT / "tests/support/read_exports.py", *files).stdout
    )
    bundle, layer = (json.loads(it.read_text()) for it in files[:2])
    assert (read["stix_errors"], read["stix_warnings"]) == ([], [])
    assert read["stix_objects"] == len(bundle["objects"])

    # MISP has nothing for an incident, and keeps a user agent as its pattern.
    assert all(error.endswith("type: incident") for error in read["misp_errors"])
    indicators = [it for it in bundle["objects"] if it["type"] == "indicator"]
    assert indicators
    for indicator in indicators:
        assert {indicator["name"], indicator["pattern"]} & set(read["misp_values"]), indicator

    assert read["layer_complaints"] == "" and read["layer"]["name"] == layer["name"]
    assert layer["techniques"]
    for ours, theirs in zip(layer["techniques"], read["layer"]["techniques"], strict=True):
        assert ours.items() <= theirs.items()

    events = [json.loads(line) for line in files[2].read_text().splitlines()]
    assert events and read["jsonl"] == events
    assert [(it["timestamp"], it["tag"]) for it in read["csv"]] == [
        (it["timestamp"], it["tag"]) for it in events
    ]
    return bundle["objects"]


def test_a_reviewed_hunt(livefire):
    hunt_for_handover(livefire)
    for number, verdict in enumerate(["confirmed", "disputed", "withdrawn"], 1):
        review(livefire, f"flag-00000{number}", verdict, "--severity=low")
    assert sum(it["type"] == "opinion" for it in check_exports(livefire)) == 3


def test_every_kind_of_indicator_with_awkward_values(programs):
    values = {
        "ipv6": "2001:db8::1",
        "cidr": "203.0.113.0/24",
        "domain": "evil.example",
        "url": "https://evil.example/a'b]",
        "email": "a@evil.example",
        **{
            name: "a" * digits
            for name, digits in [("md5", 32), ("sha1", 40), ("sha256", 64), ("sha512", 128)]
        },
        "file": "it's é.exe",
        "command_line": "a.exe 'b' \\ \"c\"] OR [x:y = 'z",
        "registry_key": r"HKEY_LOCAL_MACHINE\Software\Run",
        "user_agent": "Agent/1.0 (a; b)",
        "account": r"EXAMPLE\ann",
    }
    event = {"time": "2024-01-02T03:04:05Z", "values": list(values.values())}
    programs.dataset = import_files(programs, {"a.jsonl": json.dumps(event)}).root
    lead = Hunter(programs, "h")
    named = [{"kind": kind, "value": value, "role": "attacker"} for kind, value in values.items()]
    answer = lead.query("SELECT event_address, raw FROM events")
    lead.flag(answer, title="=1 \x1b[2J\n\u202e", indicators=named, attack_techniques=["T1059.001"])
    indicators = [it["name"] for it in check_exports(programs) if it["type"] == "indicator"]
    assert indicators == list(values.values())
