"""`has_text`, grounding, `verify` and the report agree on whether a text holds a value."""

import json
import re

import pytest

from support.forger import rewrite
from support.hunter import Hunter
from support.hunts import listed_flags
from support.importing import import_files
from support.programs import Programs

AGENT = r"curl \x22x\x22 caf\xC3\xA9 \x6dimikatz"
REQUEST = '2001:db8::1:5 - - [10/Mar/2026:13:55:36 +0000] "GET / HTTP/1.1" 200 1 "-"'
SYSLOG = "Mar  9 10:32:53 web01 app[7]: started\n"
TRAIL = '{"eventTime":"2026-03-09T10:00:00Z","eventName":"Run","path":"C:\\\\Temp\\\\a.exe"}'
FILES = {
    "access.log": f'{REQUEST} "{AGENT}"\n',
    "t.json": f"{TRAIL}{TRAIL}\n",
    **dict.fromkeys(["auth.log", "web/auth.log", "old-auth.log", "Copy of auth.log"], SYSLOG),
}
ACCESS = "SELECT raw FROM events WHERE source = 'access.log'"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return import_files(Programs(tmp_path_factory.mktemp("whole"), None), FILES).root


@pytest.fixture
def hunter(programs, dataset):
    programs.dataset = dataset
    return Hunter(programs, "h")


def reason(hunter, statement, kind, value, **caps):
    """Submits a flag with one value, and gives the verdict on it."""
    listed = {"values" if kind == "indicators" else kind: [value]}
    hunter.flag(hunter.query(statement, **caps), **listed)
    grounding = listed_flags(hunter.client)[-1]["grounding"][kind]
    return grounding["ungrounded"][0]["reason"] if grounding["ungrounded"] else "grounded"


def verdicts(programs):
    done = programs.run("--output-root", programs.dataset, "verify", "--hunt-id", "h")
    return json.loads(done.stdout)["flag_problems"]


@pytest.mark.parametrize("value", ['curl "x"', "CAFÉ", "mimikatz"])
def test_what_field_decodes_is_found_and_grounded(hunter, value):
    found = hunter.query(
        f"SELECT snippet(raw, '{value}', 0) FROM events WHERE has_text(raw, '{value}')"
    )
    assert [text.lower() for [text] in found["rows"]] == [value.lower()]
    for column in ("raw", "raw_bytes", "field(raw, 'useragent')"):
        statement = ACCESS.replace("raw", column)
        assert reason(hunter, statement, "indicators", value) == "grounded"


def test_an_ipv6_address_counts_only_whole(hunter):
    assert reason(hunter, ACCESS, "indicators", "2001:db8::1:5") == "grounded"
    for part in ("2001:db8::1", "db8::1:5"):
        assert reason(hunter, ACCESS, "indicators", part) == "not_in_cited_rows"
        cut_out = ACCESS.replace("raw", f"regexp_extract(raw, '{part}')")
        assert reason(hunter, cut_out, "indicators", part) == "not_in_events"


@pytest.mark.parametrize(
    ("returned", "part"),
    [
        ("web/auth.log:1", "auth.log:1"),
        ("old-auth.log:1", "auth.log:1"),
        ("Copy of auth.log:1", "auth.log:1"),
        (f"t.json:1+{len(TRAIL)}", "t.json:1"),
    ],
)
def test_one_event_does_not_ground_the_address_of_another(hunter, programs, returned, part):
    for selected in ("event_address", "list(event_address)"):
        statement = f"SELECT {selected} FROM events WHERE event_address = '{returned}'"
        assert reason(hunter, statement, "event_addresses", returned) == "grounded"
        assert reason(hunter, statement, "event_addresses", part) == "not_in_cited_rows"
    in_prose = f"SELECT 'seen at ' || event_address FROM events WHERE event_address = '{part}'"
    assert reason(hunter, in_prose, "event_addresses", part) == "grounded"
    assert verdicts(programs) == []


@pytest.mark.parametrize(
    ("column", "source", "kind", "value", "kept", "expected"),
    [
        ("raw", "access.log", "indicators", "2001:db8::1", "2001:db8::1", "not_in_cited_rows"),
        ("raw", "access.log", "indicators", "2001:db8::1", "2001:db8::1:", "not_in_cited_rows"),
        ("raw", "access.log", "indicators", "2001:db8::1:5", "2001:db8::1:5 ", "grounded"),
        ("raw", "access.log", "indicators", "db8", "2001:db8", "grounded"),
        ("event_address", "t.json", "event_addresses", "t.json:1", "t.json:1", "not_in_cited_rows"),
        (
            "event_address",
            "t.json",
            "event_addresses",
            "t.json:1",
            "t.json:1+",
            "not_in_cited_rows",
        ),
    ],
)
def test_the_end_of_a_cut_cell_is_not_the_end_of_an_address(
    hunter, programs, column, source, kind, value, kept, expected
):
    statement = f"SELECT max({column}) FROM events WHERE source = '{source}'"
    assert hunter.query(statement, max_cell_bytes=len(kept))["rows"] == [[kept]]
    assert reason(hunter, statement, kind, value, max_cell_bytes=len(kept)) == expected
    assert verdicts(programs) == []


def test_the_report_marks_what_grounding_finds(hunter, programs):
    cited = hunter.query("SELECT raw FROM events WHERE source IN ('access.log', 't.json')")
    hunter.flag(cited, values=['curl "x"', r"c:\temp", "2001:db8::1"])
    programs.data("report", "--hunt-id", "h", "--out", programs.home / "report.html")
    marked = re.findall("<mark>(.*?)</mark>", (programs.home / "report.html").read_text())
    assert set(marked) == {r"curl \x22x\x22", r"C:\\Temp"}


def record_as(programs, kind, reasons, is_old):
    """Rewrites the one flag's grounding, as release 0.1.0 would state it or as this one would."""

    def edit(records):
        records[-1]["grounding"][kind] = {
            "grounded": [value for value, why in reasons.items() if why == "grounded"],
            "ungrounded": [
                {"value": v, "reason": w} for v, w in reasons.items() if w != "grounded"
            ],
        }
        if is_old:
            records[-1].pop("rule_versions", None)

    rewrite(programs, "h", edit)


WEB = "SELECT event_address FROM events WHERE source = 'web/auth.log'"


@pytest.mark.parametrize("is_old", [True, False])
@pytest.mark.parametrize(
    ("statement", "kind", "value", "recorded", "is_explained"),
    [
        (WEB, "event_addresses", "auth.log:1", "grounded", True),
        (ACCESS, "indicators", "2001:db8::1", "grounded", True),
        ("SELECT '2001:db8::1'", "indicators", "2001:db8::1", "grounded", True),
        (ACCESS, "indicators", 'curl "x"', "not_in_events", True),
        (ACCESS, "indicators", "CAFÉ", "not_in_cited_rows", True),
        (WEB, "event_addresses", "access.log:1", "grounded", False),
        (WEB, "event_addresses", "web/auth.log:1", "not_in_events", False),
        ("SELECT 'none.log:1'", "event_addresses", "none.log:1", "grounded", False),
        (ACCESS, "indicators", "started", "grounded", False),
        (ACCESS, "indicators", "HTTP/1.1", "not_in_cited_rows", False),
        ("SELECT 'made up'", "indicators", "made up", "grounded", False),
    ],
)
def test_an_older_rule_excuses_only_what_its_change_explains(
    hunter, programs, statement, kind, value, recorded, is_explained, is_old
):
    assert reason(hunter, statement, kind, value) != recorded
    record_as(programs, kind, {value: recorded}, is_old)
    [problem] = verdicts(programs)
    is_excused = is_old and is_explained
    assert problem["verdict"] == ("unverifiable" if is_excused else "differs")
    assert ("release 0.1.0" in problem["reason"]) == is_excused


@pytest.mark.parametrize("recorded", ["grounded", "not_in_events"])
def test_an_old_flag_on_a_cut_cell_is_excused_and_the_report_says_why(hunter, programs, recorded):
    reason(hunter, ACCESS, "indicators", "2001:db8::1", max_cell_bytes=len("2001:db8::1"))
    record_as(programs, "indicators", {"2001:db8::1": recorded}, is_old=True)
    assert [problem["verdict"] for problem in verdicts(programs)] == ["unverifiable"]
    programs.data("report", "--hunt-id", "h", "--out", programs.home / "report.md")
    assert "The grounding of 1 flag is unverifiable" in (programs.home / "report.md").read_text()


@pytest.mark.parametrize(
    ("curl", "made_up", "expected"),
    [
        # A search that fails answers for no value.
        ("grounded", "events_not_searched", "differs"),
        ("events_not_searched", "events_not_searched", "unverifiable"),
    ],
)
def test_a_failed_search_hides_no_made_up_value(hunter, programs, curl, made_up, expected):
    hunter.flag(hunter.query("SELECT 'curl', 'made up'"), values=["curl", "made up"])
    record_as(programs, "indicators", {"curl": curl, "made up": made_up}, is_old=False)
    assert [problem["verdict"] for problem in verdicts(programs)] == [expected]


def test_a_search_that_failed_for_real_values_still_verifies(hunter, programs):
    hunter.flag(hunter.query(ACCESS), values=["curl", "absent"])
    reasons = {"curl": "events_not_searched", "absent": "not_in_cited_rows"}
    record_as(programs, "indicators", reasons, is_old=True)
    assert verdicts(programs) == []
