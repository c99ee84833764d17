"""What a client receives: the front of the report, and the exports for other programs."""

import csv
import json

import pytest

from support.forger import rewrite
from support.handover import SUMMARY, export, hunt_for_handover, review, stix_objects
from support.hunter import BUCKET_QUERY, Hunter
from support.hunts import finalization, ledger_of
from support.importing import import_files
from support.page import Page
from support.programs import Programs


@pytest.fixture(scope="module")
def hunted(tmp_path_factory, demo_dataset):
    programs = Programs(tmp_path_factory.mktemp("exports"), demo_dataset)
    hunt_for_handover(programs)
    programs.close()
    return programs


def test_the_report_opens_with_what_a_client_needs(hunted, tmp_path):
    cover = ["--title", "Case <7>", "--author", "Incident response"]
    hunted.data("report", "--hunt-id=h", "--out", tmp_path / "report.html", *cover)
    shown = Page((tmp_path / "report.html").read_text())
    assert [tag["id"] for name, tag in shown.tags if name == "section"][:7] == [
        *("summary", "affected", "techniques", "timeline", "files", "findings", "audit")
    ]
    assert "Case <7> Prepared by Incident response." in shown.text()
    assert shown.text("summary").startswith("Summary " + " ".join(SUMMARY.split()))
    assert "SELECT" not in shown.text().split("The rest of this report")[0]
    hosts, accounts = shown.text("affected").split("Accounts")
    assert "web01 high" in hosts and "support-sync critical" in accounts
    assert "sales02@example.com medium" in accounts and "203.0.113" not in hosts
    assert "T1530 critical 1. Public bucket · also 3" in shown.text("techniques")
    assert "T1190 high 2. Web shell" in shown.text("techniques")
    events = shown.text("timeline").split("Events in time order")[1].split(" 2026-03-10 ")[1:]
    assert len(events) >= 7 and [it[:8] for it in events] == sorted(it[:8] for it in events)


def test_the_evidence_files_have_their_digests_and_findings(programs):
    imported = import_files(programs, {"a.log": "first\n", "b.log": "second\n"})
    programs.dataset = imported.root
    lead = Hunter(programs, "h")
    lead.flag(lead.fetch(["b.log:1"]), event_addresses=["b.log:1"])
    files = Page(export(programs, "html")[1].read_text()).text("files")
    a, b = (imported.inputs[name]["sha256"] for name in ("a.log", "b.log"))
    assert f"b.log 1 {b} 1 a.log 1 {a} Each" in files
    written, timeline = export(programs, "timesketch")
    assert timeline.read_text() == "" and "leaves out 1 event" in written["warnings"][0]


def test_the_seal_keeps_its_summary(livefire):
    client = livefire.serve("--hunt-id=h")
    request = {**finalization(), "summary": " All is well. "}
    assert client.call("finalize_flags", request) == client.call("finalize_flags", request)
    assert client.refusal("finalize_flags", finalization())["code"] == "request_id_conflict"
    assert livefire.records("h")[-1]["summary"] == "All is well."


def test_only_the_attackers_grounded_values_are_threats(hunted):
    assert [it["pattern"] for it in stix_objects(hunted, "indicator")] == [
        "[ipv4-addr:value = '203.0.113.66']",
        "[user-account:account_login = 'support-sync']",
        "[ipv4-addr:value = '203.0.113.77']",
        "[file:name = 'thumb_cache.php']",
        "[ipv4-addr:value = '198.51.100.73']",
    ]
    written, bundle = export(hunted, "stix")
    assert [warning.rsplit(", ")[-1] for warning in written["warnings"]] == [
        "as the evidence does not bear them out: 1 indicator",
        "as they are victims or bystanders: 2 indicators",
    ]
    assert bundle.read_bytes() == export(hunted, "stix", "again.json")[1].read_bytes()
    rows = csv.DictReader(export(hunted, "csv")[1].open())
    assert [(it["kind"], it["threat"]) for it in rows if it["normalised_kind"] == "ipv4"] == [
        ("ip", "true"),
        ("ipv4", "false"),
        ("ip_address", "true"),
        ("ipv4", "true"),
        ("source_ip", "true"),
    ]


def test_a_value_is_no_threat_if_it_may_be_the_victims_own(programs):
    line = "10.0.0.5 10.0.0.6 203.0.113.1 203.0.113.2 cmd.exe www.example.com REDACTED_" + "0" * 16
    programs.dataset = import_files(programs, {"a.log": line}, "--host=www.example.com").root
    lead = Hunter(programs, "h")
    answer = lead.query("SELECT event_address, raw FROM events")
    kinds = ["ip"] * 4 + ["process", "domain", "account"]
    roles = [None, "attacker", None, "attacker", None, None, "attacker"]
    named = [
        {"kind": k, "value": v, "role": r}
        for k, v, r in zip(kinds, line.split(), roles, strict=True)
    ]
    lead.flag(answer, indicators=named, event_addresses=["a.log:1"])
    lead.flag(answer, indicators=[{"kind": "victim_ip", "value": "203.0.113.2"}])
    assert [it["name"] for it in stix_objects(programs, "indicator")] == ["10.0.0.6", "203.0.113.1"]

    rewrite(programs, "h", lambda records: records[1]["rows"][0].__setitem__(1, line + " forged"))
    assert stix_objects(programs, "indicator") == []


def threats_of(programs, line, *flags):
    """The patterns that STIX has for these flags, each of which cites an event with this text."""
    programs.dataset = import_files(programs, {"a.log": line}).root
    lead = Hunter(programs, "h")
    answer = lead.query("SELECT event_address, raw FROM events")
    for indicators, changes in flags:
        named = [dict(zip(("kind", "value", "role"), it, strict=False)) for it in indicators]
        lead.flag(answer, indicators=named, event_addresses=["a.log:1"], **changes)
    return [it["pattern"] for it in stix_objects(programs, "indicator")]


def test_a_label_that_clears_a_value_makes_it_no_threat(programs):
    roles = ["not_attacker", "non_malicious", "false_positive", "authorized_scanner", "our_server"]
    cleared = ["not_malicious", "authorized_activity", "expected_behavior", "no_finding"]
    changes = [{"classification": it} for it in cleared] + [{"severity": "informational"}]
    changes += [{"classification": "not_benign"}, {"classification": "authorized_keys_backdoor"}]
    flags = [([("ip", f"203.0.113.{n}", role)], {}) for n, role in enumerate(roles)]
    flags += [([("ip", f"203.0.113.{n}")], it) for n, it in enumerate(changes, 5)]
    line = " ".join(f"203.0.113.{n}" for n in range(12))
    assert threats_of(programs, line, *flags) == [
        "[ipv4-addr:value = '203.0.113.10']",
        "[ipv4-addr:value = '203.0.113.11']",
    ]


def test_a_threat_is_no_wider_than_what_the_events_show(programs):
    path, digest = r"C:\Users\Public\svchost.exe", "0123456789abcdef" * 4
    line = json.dumps({"m": f"a\none.example ?to=%2Ftwo.example not-three.example {digest} {path}"})
    domains = ["one.example", "two.example", "ne.example", "three.example"]
    named = [("domain", it) for it in domains] + [("hash", digest[:32]), ("file", path, "tool")]
    assert threats_of(programs, line, (named, {})) == [
        "[domain-name:value = 'one.example']",
        "[domain-name:value = 'two.example']",
        r"[file:name = 'svchost.exe' AND file:parent_directory_ref.path = 'C:\\Users\\Public']",
    ]


def test_a_withdrawal_adds_no_threat(programs):
    flags = [([("ip", "203.0.113.1", *role)], {}) for role in (["victim"], [])]
    assert threats_of(programs, "203.0.113.1", *flags) == []
    review(programs, "flag-000001", "withdrawn")
    assert stix_objects(programs, "indicator") == []


def test_an_agents_correction_does_not_undo_a_withdrawal(livefire):
    lead = Hunter(livefire, "h")
    answer, named = lead.query(BUCKET_QUERY), [{"kind": "ip", "value": "203.0.113.66"}]
    first = lead.flag(answer, indicators=named)
    review(livefire, first, "withdrawn", note="Our own scanner.")
    last = lead.flag(answer, indicators=named, replaces=lead.flag(answer, replaces=first))
    assert stix_objects(livefire, "indicator") == []
    written, page = export(livefire, "html")
    assert f"{last} corrects {first}, which was withdrawn" in written["warnings"][0]
    assert "Our own scanner." in Page(page.read_text()).text("findings")
    assert review(livefire, last, "confirmed")["warnings"] == []
    assert len(stix_objects(livefire, "indicator")) == 1


def test_a_card_lists_what_its_merged_flags_add(livefire):
    lead = Hunter(livefire, "h")
    answer = lead.query(BUCKET_QUERY)
    first, second = lead.flag(answer), lead.flag(answer, values=["support-sync"])
    lead.seal(merged={second: first})
    cards = Page(export(livefire, "html")[1].read_text()).text("findings")
    assert "From merged flags Kind Role Grounding support-sync" in cards
    review(livefire, second, "disputed")
    assert [it["opinion"] for it in stix_objects(livefire, "opinion")] == ["disagree"]


def test_a_report_never_takes_the_place_of_its_inputs(programs):
    threats_of(programs, "an event", ([], {}))
    review(programs, "flag-000001", "confirmed")
    lookup, elsewhere = programs.home / "assets.csv", programs.home / "kept.jsonl"
    lookup.write_text("host\nweb01\n")
    elsewhere.write_bytes(ledger_of(programs, "h").read_bytes())
    inputs = [lookup, elsewhere, *programs.ledger_dir.rglob("*.jsonl")]
    inputs += [it for it in programs.dataset.rglob("*") if it.suffix in (".json", ".parquet")]
    before = [it.read_bytes() for it in inputs]
    command = ["report", "--hunt-id=h", "--format=timesketch", f"--lookup=assets={lookup}"]
    for out in *inputs, programs.ledger_dir / "new.jsonl":
        assert "is the place of" in programs.refusal(*command, "--out", out)["message"]
    assert [it.read_bytes() for it in inputs] == before
    for out in 2 * [programs.ledger_dir / "h.json", programs.ledger_dir / "out/h.jsonl"]:
        programs.data(*command, "--out", out)


def test_the_layer_scores_each_technique_by_its_gravest_finding(hunted):
    written, layer = export(hunted, "navigator")
    cells = {it["techniqueID"]: it for it in json.loads(layer.read_text())["techniques"]}
    scores = {name: cell["score"] for name, cell in cells.items() if "score" in cell}
    assert scores == {"T1530": 5, "T1505.003": 4, "T1190": 4, "T1110.003": 3}
    assert cells["T1505"]["showSubtechniques"] and "TA0009" in written["warnings"][0]


def test_the_timeline_has_each_event_once_as_the_dataset_has_it(hunted, tmp_path):
    lines = export(hunted, "timesketch")[1].read_text().splitlines()
    events = [json.loads(line) for line in lines]
    listed = ", ".join(f"'{it['event_address']}'" for it in events)
    statement = (
        f"SELECT epoch_us(event_time), raw FROM events WHERE event_address IN ({listed}) ORDER BY 1"
    )
    expected = hunted.data("query", "--statement", statement)["rows"]
    assert [[it["timestamp"], it["message"]] for it in events] == expected
    assert {it["flag_id"] for it in events} == {"flag-000001", "flag-000002", "flag-000003"}
    sheet = csv.DictReader(export(hunted, "timesketch", "timeline.csv")[1].open())
    assert [it["datetime"] for it in sheet] == [it["datetime"] for it in events]

    elsewhere = ["--output-root", tmp_path / "gone", "--out", tmp_path / "timeline.jsonl"]
    refusal = hunted.refusal("report", "--hunt-id=h", "--format=timesketch", *elsewhere)
    assert refusal["code"] == "dataset_not_found" and not list(tmp_path.iterdir())
