"""The rules' credit and the hits that no flag covers, in the report and in `list_flags`."""

import fcntl
import html
import os
import re
import time

import jsonschema
import pytest

from support.demo_rules import CONNECTIONS, beacon, gaps_of, macro, write_demo_rules
from support.hunter import Hunter, verify_command_in
from support.hunts import reply_bytes
from support.programs import ENDLESS_QUERY
from support.rules import rule, write_rules

UNCOVERED = "High and critical hits that no flag covers"


@pytest.fixture
def rules(tmp_path):
    return ["--rules", write_demo_rules(tmp_path / "sigma")]


def hits_of(hunter, name):
    """A query of the rule's hits that does not show the rule, and their addresses in order."""
    answer = hunter.query(
        f"SELECT event_address FROM detections WHERE rule_id = '{name}' ORDER BY event_time"
    )
    return answer, [address for (address,) in answer["rows"]]


def report(livefire, *options, name="report.md"):
    out = livefire.home / name
    written = livefire.data("report", "--hunt-id=h", "--out", out, *options)
    return written, out.read_text()


def section(page, heading):
    return page.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def rows(text):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| **")]


def uncovered(hunter):
    listed = gaps_of(hunter.client)["uncovered_hits"]["rules"]
    return {each["title"].removeprefix("The rule "): each["hits"] for each in listed}


def test_the_lead_is_told_of_each_rule_with_its_author(livefire, rules):
    lead = Hunter(livefire, "h", "lead", *rules)
    _, addresses = hits_of(lead, "beacon")
    told = gaps_of(lead.client)["uncovered_hits"]
    assert (told["hits"], told["rules_left_out"]) == (9, 0)
    assert [each["level"] for each in told["rules"]] == ["critical", "high"]
    assert told["rules"][1] == {
        "title": "The rule beacon",
        "level": "high",
        "author": "The author of beacon",
        "hits": 8,
        "host_count": 1,
        "hosts": ["ws-finance01"],
        "first_time": "2026-03-10T09:16:01Z",
        "event_addresses": addresses[:2],
    }
    (tool,) = [tool for tool in lead.client.tools() if tool["name"] == "list_flags"]
    assert "gaps" in tool["outputSchema"]["properties"]
    jsonschema.validate(lead.client.call("list_flags"), tool["outputSchema"])


def test_only_a_standing_flag_that_names_the_event_covers_a_hit(livefire, rules):
    lead, worker = Hunter(livefire, "h", "lead", *rules), Hunter(livefire, "h", "worker", *rules)
    (answer, addresses), (other, (document,)) = hits_of(lead, "beacon"), hits_of(lead, "macro")
    worker.flag(answer)
    assert uncovered(lead) == {"macro": 1, "beacon": 8}
    corrected = worker.flag(answer, event_addresses=addresses)
    rejected = worker.flag(other, event_addresses=[document])
    assert uncovered(lead) == {}
    kept = worker.flag(answer, event_addresses=addresses[:2], replaces=corrected)
    merged = worker.flag(answer, event_addresses=addresses[2:3])
    assert uncovered(lead) == {"beacon": 5}
    assert [row[3] for row in rows(section(report(livefire, *rules)[1], "Detections"))] == ["5"]

    lead.seal(rejected=[corrected, rejected], merged={merged: kept})
    written, page = report(livefire, *rules)
    assert written["warnings"] == [] and "6 high or critical hits of 2 rules" in section(
        page, "Summary"
    )
    critical, high = rows(section(page, "Detections"))
    assert critical[:5] == [
        "**critical**",
        "The rule macro `macro`",
        "The author of macro",
        "1",
        "ws-finance01",
    ]
    assert (high[3], high[6]) == ("5", ", ".join(f"`{it}`" for it in addresses[3:6]))
    # The first flag names no event, so its finding rests on those in its rows.
    credit = ["**high**", "The rule beacon `beacon`", "The author of beacon"]
    assert rows(section(page, "Findings")) == [[*credit, "8"], [*credit, "3"]]


def test_a_finding_credits_rules_of_any_level_and_those_in_its_rows(livefire, rules):
    lead = Hunter(livefire, "h", "lead", *rules)
    answer, addresses = hits_of(lead, "macro")
    titles = lead.query("SELECT title, count(*) FROM detections WHERE level = 'high' GROUP BY ALL")
    lead.flag(answer, titles, event_addresses=addresses)
    credited = rows(section(report(livefire, *rules)[1], "Findings"))
    assert [(row[2].split()[-1], row[3]) for row in credited] == [
        ("macro", "1"),
        ("beacon", "None, but the cited rows name it"),
        ("noted", "1"),
    ]


def test_a_report_says_what_it_was_not_given(livefire, rules, tmp_path):
    (tmp_path / "iocs.txt").write_text("203.0.113.66\n")
    supplied = [*rules, "--lookup", f"iocs={tmp_path}/iocs.txt"]
    lead = Hunter(livefire, "h", "lead", *supplied)
    lead.flag(lead.query("SELECT 1"))
    info = lead.client.call("database_info")
    for options in (supplied, []):
        written, page = report(livefire, *options, name="report.html")
        assert info["rules_sha256"] in page and info["lookups"]["iocs"] in page
        assert (UNCOVERED in page) == bool(options)
        assert page.count("not given to this report") == (0 if options else 2)
    assert "--rules" in written["warnings"][0] and "lacks the hunt's rules" in html.unescape(page)
    assert verify_command_in(page).endswith(" --rules RULES --lookup iocs=FILE")

    others = write_rules(tmp_path / "others", macro("other"))
    written, page = report(livefire, "--rules", others)
    assert written["replay"] == "not_run" and "No query of the hunt ran with these rules" in page


def test_a_hunt_without_rules_says_nothing_of_them(livefire):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query("SELECT 1"))
    assert "uncovered_hits" not in gaps_of(lead.client)
    written, page = report(livefire)
    assert written["warnings"] == [] and not re.search(r"(?i)\b(rules|detections)\b", page)


def test_a_rules_text_stays_text(livefire, tmp_path):
    hostile = "<script>x</script> [a](http://b) | \x1b[2J\n# heading"
    hostile_rules = [make(make.__name__, title=hostile, author=hostile) for make in (beacon, macro)]
    rules = ["--rules", write_rules(tmp_path / "sigma", *hostile_rules)]
    lead = Hunter(livefire, "h", "lead", *rules)
    answer, addresses = hits_of(lead, "macro")
    lead.flag(answer, event_addresses=addresses)
    page, markdown = (report(livefire, *rules, name=f"r.{kind}")[1] for kind in ("html", "md"))
    for text in (page, markdown):
        assert text.count("&lt;script&gt;") == 4
        assert "<script" not in text and "\x1b" not in text
    assert "](http" not in markdown and "\n# heading" not in markdown


def test_only_a_leads_first_page_of_an_open_hunt_has_gaps(livefire, rules):
    lead = Hunter(livefire, "h", "lead", *rules)
    flag_id = lead.flag(lead.query("SELECT 1"))
    assert "gaps" in livefire.data("list-flags", "--hunt-id=h")
    for arguments in ({"cursor": flag_id}, {"flag_id": flag_id}):
        assert "gaps" not in lead.client.call("list_flags", arguments)
    for option in ("--no-aids", "--role=worker"):
        assert "gaps" not in livefire.serve("--hunt-id=h", option, *rules).call("list_flags")
    lead.seal()
    assert "gaps" not in lead.client.call("list_flags")


def test_many_rules_leave_room_for_fifty_flags(livefire, tmp_path):
    noisy = [rule(f"r{n}", {"Image": "*"}, CONNECTIONS, author="é" * 5000) for n in range(30)]
    options = ["--rules", write_rules(tmp_path / "sigma", *noisy), "--brief-replies"]
    lead = Hunter(livefire, "h", "lead", *options, "--max-output-bytes=16384")
    answers = [lead.query("SELECT 1") for _ in range(2)]
    for _ in range(50):
        lead.flag(*answers, title="t" * 90)
    gaps = gaps_of(lead.client)
    told = gaps["uncovered_hits"]
    assert told["rules"] and len(told["rules"]) + told["rules_left_out"] == 30
    assert gaps["unexamined_sourcetypes"]["sourcetypes"] and reply_bytes(gaps) <= 1500
    assert len(lead.client.call("list_flags")["flags"]) == 50


def test_hits_that_are_not_ready_are_not_waited_for(livefire, rules, tmp_path):
    (tmp_path / "index/detections").mkdir(parents=True)
    folder = os.open(tmp_path / "index/detections", os.O_RDONLY)
    # This is what another server holds while it computes them.
    fcntl.flock(folder, fcntl.LOCK_EX)
    lead = Hunter(livefire, "h", "lead", *rules, "--index-dir", tmp_path / "index")
    told = lead.client.call("list_flags")["gaps"]["uncovered_hits"]
    assert list(told) == ["unknown"] and "not ready" in told["unknown"]
    os.close(folder)
    assert uncovered(lead) == {"macro": 1, "beacon": 8}


def test_a_long_query_does_not_hold_up_the_list(livefire):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query("SELECT 1"))
    lead.client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    time.sleep(0.5)
    started = time.monotonic()
    page = lead.client.call("list_flags")
    assert time.monotonic() - started < 10 and page["flag_count"] == 1
    assert "again" in page["gaps"]["unexamined_sourcetypes"]["unknown"]


def test_later_queries_of_any_agent_close_a_gap(livefire):
    lead, worker = Hunter(livefire, "h"), Hunter(livefire, "h", "worker")
    lead.client.call("database_info")
    before = gaps_of(lead.client)["unexamined_sourcetypes"]["sourcetypes"]
    assert before == [name for (name,) in lead.query("SELECT sourcetype FROM sources")["rows"]]
    worker.query("SELECT event_address FROM events WHERE has_text(raw, 'AllUsers')")
    worker.query(f"SELECT count(*) FROM dns WHERE {'(1 + ' * 400}1{')' * 400} > 0")
    after = gaps_of(lead.client)["unexamined_sourcetypes"]["sourcetypes"]
    assert set(before) - set(after) == {"aws:cloudtrail", "bro:dns"}
