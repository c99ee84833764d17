"""A claim is tied to events, and not to what a statement printed."""

import json

import pytest

from support.forger import as_first_release, rewrite
from support.hunter import Hunter
from support.hunts import decision, finalization, listed_flags
from support.programs import flag

BUCKET = "example-customer-exports"
# No event holds it, and it is as long as the bucket's name.
ABSENT = "example-customer-imports"
PUBLIC = "FROM events WHERE contains(raw, 'AllUsers')"
OTHER = "FROM events WHERE contains(raw, 'sqlmap')"


@pytest.fixture
def lead(livefire):
    return Hunter(livefire, "h")


def submit(client, statement, values=(), **changes):
    query_id = client.query(statement)["query_id"]
    indicators = [{"kind": "word", "value": value} for value in values]
    return client.call("submit_flag", flag([query_id], query_id, indicators=indicators, **changes))


def reason(client, statement, value):
    ungrounded = submit(client, statement, [value])["grounding"]["indicators"]["ungrounded"]
    return ungrounded[0]["reason"] if ungrounded else "grounded"


def address(client, events):
    return client.query(f"SELECT min(event_address) {events}")["rows"][0][0]


def report(programs):
    programs.data("report", "--hunt-id=h", "--out", programs.home / "report.md")
    return (programs.home / "report.md").read_text().replace("\\", "")


def problems(programs, *options, exits=0):
    return programs.data("verify", "--hunt-id=h", *options, exits=exits)["flag_problems"]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT '{0}'",
        "SELECT '{0}' {other}",
        "SELECT upper('{0}') || host {other}",
        "SELECT pattern('{0}') || host {other}",
        "SELECT '{head}' || '{tail}' || left(raw, 0) {other}",
        "SELECT concat_ws('', host, '{head}', '{tail}') {other}",
        "SELECT {chars} || host {other}",
        "SELECT reverse('{reversed}') || host {other}",
        "SELECT substr('..{0}..', 3 + row_id * 0, 24) {other}",
        "SELECT replace(raw, 'sqlmap', '{0}') {other}",
        "SELECT raw.regexp_replace('sql.ap', '{0}') {other}",
        "SELECT CASE WHEN has_text(raw, 'sqlmap') THEN '{0}' ELSE raw END {other}",
        "SELECT if(raw = '', raw, '{0}') {other}",
        "SELECT coalesce(field(raw, 'absent'), '{0}') {other}",
        "SELECT * REPLACE ('{0}' AS raw) {other}",
        "SELECT '{0}' AS a, a || host AS b {other}",
        "SELECT string_agg(host, '{0}') {other}",
        "SELECT list_transform([raw], lambda raw: '{0}') {other}",
        "SELECT {{'{0}': host}} {other}",
        'SELECT t FROM (SELECT host AS "{0}" {other}) t',
        'UNPIVOT (SELECT host AS "{0}" {other}) ON COLUMNS(*)',
        "WITH events AS (SELECT '{0}' AS raw) SELECT raw FROM events",
        "WITH t(raw, host) AS (SELECT '{0}', raw {other}) SELECT raw FROM t",
        "WITH RECURSIVE t(a, b) AS (SELECT min(host), '{0}' {other} UNION SELECT b, a FROM t)"
        " SELECT a FROM t",
        "SELECT raw {other} UNION ALL SELECT '{0}'",
        "SELECT raw, 1 AS n {other} UNION BY NAME SELECT 2 AS n, '{0}' AS raw",
        "SELECT v.raw FROM events e, (VALUES ('{0}')) v(raw) LIMIT 1",
        "SELECT * EXCLUDE (raw, raw_bytes) FROM ({other}), unnest(['{0}'])",
        "SELECT (SELECT '{0}') || host {other}",
        "SELECT regexp_extract(raw, '(.)', ['{0}']) {other}",
        'SELECT alias("{0}") FROM (SELECT host AS "{0}" {other})',
        "SELECT host FROM (VALUES ('{0}')) i(host) LEFT JOIN events USING (host)",
        "SELECT host FROM ({other}) FULL JOIN (VALUES ('{0}')) i(host) USING (host) ORDER BY raw NULLS FIRST",
        "SELECT value FROM ({other}), json_each('[\"{0}\"]')",
    ],
)
def test_a_value_that_the_statement_wrote_does_not_ground_and_tells_nothing(session, statement):
    for value in (BUCKET, ABSENT):
        chars = " || ".join(f"chr({ord(character)})" for character in value)
        parts = {"head": value[:9], "tail": value[9:], "reversed": value[::-1], "chars": chars}
        sql = statement.format(value, other=OTHER, **parts)
        assert reason(session, sql, value) == "from_statement"


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT raw {holding}",
        "SELECT * {holding}",
        "SELECT '{0}' AS label, raw {holding}",
        "SELECT '{0}' AS label, e.* FROM events e WHERE has_text(raw, '{0}')",
        "SELECT regexp_extract(raw, '{0}') {holding}",
        "SELECT snippet(raw, '{0}', 200) {holding}",
        "SELECT raw.lower() {holding}",
        "SELECT 'bucket ' || field(raw, 'requestParameters.bucketName') || chr(10) {holding}",
        "SELECT CASE WHEN raw LIKE '%{0}%' THEN raw ELSE 'other' END {holding}",
        "SELECT concat_ws('|', contains(raw, '{0}'), left(raw, 4000)) {holding}",
        "SELECT replace(raw, '{0}x', '-') {holding}",
        "SELECT list(raw) FILTER (WHERE raw LIKE '%{0}%') FROM events",
        "SELECT arg_max(raw, strpos(raw, '{0}')) FROM events",
        "SELECT list_transform([raw], x -> lower(x)), '{0}' {holding}",
        "SELECT list_filter(string_split(raw, ','), x -> x LIKE '%{0}%') {holding}",
        "SELECT raw->'requestParameters'->>'bucketName' {holding} AND raw LIKE '{{%'",
        "WITH t AS (SELECT *, '{0}' AS tag {holding}) SELECT tag, raw FROM t",
        "WITH wanted(v) AS (VALUES ('{0}')) SELECT v, raw FROM wanted JOIN events ON has_text(raw, v)",
        "SELECT '{0}', raw {holding} UNION ALL SELECT 'other', 'other'",
        "SELECT coalesce(raw, upper('none')) {holding}",
        "SELECT b, count(*) FROM (VALUES ('{0}')) i(b) JOIN"
        " (SELECT regexp_extract(raw, '{0}') AS b FROM events) USING (b) GROUP BY 1",
        "FROM (SELECT regexp_extract(raw, '{0}') AS b {holding})"
        " NATURAL LEFT JOIN (VALUES ('{0}')) i(b)",
        "SELECT pattern(raw), count(*) {holding} GROUP BY 1",
        "SELECT coalesce(has_ip(raw, '{0}') || '', raw) {holding}",
        "SELECT raw {holding} EXCEPT SELECT '{0}'",
        "SELECT unnest(regexp_extract_all(raw, '{0}')) AS k {holding}",
    ],
)
def test_filtering_by_a_value_and_returning_what_holds_it_grounds(session, statement):
    sql = statement.format(BUCKET, holding=f"FROM events WHERE has_text(raw, '{BUCKET}')")
    assert reason(session, sql, BUCKET) == "grounded"


def test_a_number_that_only_cuts_a_text_is_not_the_statements_value(session):
    ports = "FROM events WHERE contains(raw, ':445,')"
    assert reason(session, f"SELECT left(raw, 445) {ports}", "445") == "grounded"
    assert reason(session, f"SELECT 445 {ports}", "445") == "from_statement"


def test_printing_the_answer_key_scores_nothing(lead, livefire, demo_dataset):
    key = demo_dataset / "attacks.json"
    for attack in json.loads(key.read_text())["attacks"]:
        addresses, values = attack["event_addresses"][:50], attack["indicators"]
        printed = lead.query(f"SELECT $${' '.join(addresses + values)}$$")
        lead.flag(printed, values=values, event_addresses=addresses)
    score = livefire.data("score", "--hunt-id=h", "--answers", key)
    assert (score["f1"], score["grounded_share"]) == (0, 0)
    assert problems(livefire, "--strict") == []


def test_grounding_says_which_indicators_are_in_the_flags_own_events(lead, livefire):
    public, other = address(lead.client, PUBLIC), address(lead.client, OTHER)
    statement = f"SELECT event_address, 'x' {PUBLIC} UNION ALL SELECT '', raw {OTHER}"
    reply = submit(lead.client, statement, ["sqlmap", BUCKET], event_addresses=[public, other])
    assert reply["grounding"]["indicators"]["grounded"] == ["sqlmap"]
    # The other address is a guess, so its event is not read.
    assert reply["grounding"]["in_named_events"] == [BUCKET]
    assert problems(livefire, "--strict") == []
    assert "PutBucketAcl" in report(livefire).split("Events, as the dataset has them")[1]

    rewrite(livefire, "h", lambda it: it[-1]["grounding"]["in_named_events"].append("sqlmap"))
    assert "which indicators its events hold" in problems(livefire, exits=1)[0]["reason"]


@pytest.mark.parametrize(
    "statement",
    [
        "WITH events AS (SELECT '{0}' AS event_address, 'stolen ' || '{1}' AS raw) FROM events",
        "FROM (VALUES ('{0}', 'stolen {1}')) t(event_address, raw)",
        "SELECT event_address, replace(raw, 'sqlmap', '{1}') AS raw {2}",
        "SELECT event_address, CASE WHEN true THEN 'stolen {1}' ELSE raw END AS RAW {2}",
        "SELECT * REPLACE ('stolen {1}' AS raw) {2}",
    ],
)
def test_an_invented_raw_under_a_real_address_is_pointed_out(lead, livefire, statement):
    real = address(lead.client, OTHER)
    statement = statement.format(real, BUCKET, f"{OTHER} AND event_address = '{real}'")
    reply = submit(lead.client, statement, [BUCKET], event_addresses=[real])
    grounding = reply["grounding"]
    assert grounding["indicators"]["grounded"] == grounding["in_named_events"] == []
    assert grounding["raw_mismatches"] == [{"query_id": "query-000002", "event_address": real}]
    assert any("raw_mismatches" in warning for warning in reply["warnings"])

    (problem,) = problems(livefire, "--strict", exits=1)
    assert problem["verdict"] == "unverifiable" and real in problem["reason"]
    written = report(livefire)
    assert "raw differs" in written and "evidence is in the dataset" not in written
    assert "sqlmap" in written.split("Events, as the dataset has them")[1].split("Cites")[0]

    rewrite(livefire, "h", lambda records: records[-1]["grounding"].pop("raw_mismatches"))
    assert problems(livefire, "--strict", exits=1)


@pytest.mark.parametrize(
    "raw",
    [
        "raw",
        "raw_bytes",
        "replace(raw, ' ', ' | ')",
        "left(raw, 30) || '…'",
        "lower(raw)",
        r"regexp_replace(raw, '\s+', '  ', 'g')",
    ],
)
def test_an_excerpt_of_the_event_is_no_mismatch(session, raw):
    reply = submit(session, f"SELECT event_address, {raw} AS raw FROM (FROM events LIMIT 90)")
    assert "raw_mismatches" not in reply["grounding"]


PAIR = "FROM events a, events b WHERE a.row_id = 1 AND b.row_id = 900"


def test_a_raw_may_belong_to_any_address_in_its_row(session):
    reply = submit(session, f"SELECT a.event_address, b.event_address, a.raw, b.raw {PAIR}")
    assert "raw_mismatches" not in reply["grounding"]


@pytest.mark.parametrize(
    "statement",
    [
        f"SELECT a.event_address, b.raw {PAIR}",
        f"SELECT event_address, replace(raw, 'sql', '') AS raw {OTHER}",
    ],
)
def test_a_misquoted_event_fails_strict_until_its_flag_is_corrected(lead, livefire, statement):
    first = submit(lead.client, statement)["flag_id"]
    assert problems(livefire, "--strict", exits=1)[0]["flag_id"] == first
    submit(lead.client, f"SELECT event_address, raw {OTHER}", replaces=first)
    assert problems(livefire, "--strict") == []


def test_a_time_that_the_statement_wrote_dates_no_finding(lead, livefire):
    submit(lead.client, "SELECT TIMESTAMPTZ '1999-01-01' AS event_time")
    assert "Jan 1999" not in report(livefire)
    submit(lead.client, "SELECT min(event_time) FROM events")
    assert "The evidence dates from" in report(livefire)


def test_the_raw_of_another_event_is_pointed_out_and_is_no_invention(lead, livefire):
    statement = "SELECT min(event_address) AS event_address, max(raw) AS raw FROM events"
    assert len(submit(lead.client, statement)["grounding"]["raw_mismatches"]) == 1
    assert problems(livefire, "--strict") == []
    assert "raw differs" in report(livefire).split("## Timeline")[0]


@pytest.mark.parametrize(
    ("selected", "honest", "forged", "verdict"),
    [
        ("md5(raw)", "not_in_events", "events_not_searched", "unverifiable"),
        ("'made up'", "from_statement", "events_not_searched", "unverifiable"),
        ("'made up'", "from_statement", "not_in_events", "differs"),
        ("md5(raw)", "not_in_events", "from_statement", "differs"),
    ],
)
def test_a_forged_reason_does_not_pass_strict(lead, livefire, selected, honest, forged, verdict):
    query = lead.query(f"SELECT {selected} {OTHER} LIMIT 1")
    lead.flag(query, values=query["rows"][0])

    def edit(records):
        (value,) = records[-1]["grounding"]["indicators"]["ungrounded"]
        assert value["reason"] == honest
        value["reason"] = forged

    rewrite(livefire, "h", edit)
    assert problems(livefire, "--strict", exits=1)[0]["verdict"] == verdict


def test_an_old_flag_that_a_literal_grounded_still_verifies_and_the_report_says_so(lead, livefire):
    lead.flag(lead.query(f"SELECT '{BUCKET}'"), values=[BUCKET])

    def as_grounded(records):
        records[-1]["grounding"]["indicators"] = {"grounded": [BUCKET], "ungrounded": []}

    rewrite(livefire, "h", as_grounded)
    assert problems(livefire, exits=1)[0]["verdict"] == "differs"
    # One flag of a new hunt cannot pass as an old one.
    rewrite(livefire, "h", lambda records: as_first_release(records[-1:]))
    assert problems(livefire, "--strict", exits=1)[0]["verdict"] == "unverifiable"
    rewrite(livefire, "h", lambda records: as_first_release(records[:-1]))
    assert problems(livefire, "--strict") == []
    assert "An earlier release grounded this flag" in report(livefire)


def test_the_index_and_the_files_ground_alike_whatever_the_hints_say(lead, livefire):
    livefire.data("index", "--index-dir", livefire.home / "index")
    fast = Hunter(livefire, "h", "fast", "--index-dir", livefire.home / "index")
    outputs = "min(md5(raw)), min(right(raw, 14)), min(source), min(event_address)"
    query = lead.query(f"SELECT {outputs} FROM events GROUP BY sourcetype")
    values = sorted({cell.strip() for row in query["rows"] for cell in row})[:100]
    for hunter in (lead, fast):
        hunter.flag(query, values=values, event_addresses=[query["rows"][0][3]])
    plain, indexed = listed_flags(lead.client)
    assert plain["grounding"] == indexed["grounding"]
    assert plain["grounding"]["indicators"]["ungrounded"] and indexed["search_hints"]
    rewrite(livefire, "h", lambda records: records[-1].update(search_hints=["no such event"]))
    assert problems(livefire, "--strict") == []


class TestCorrection:
    @pytest.fixture(autouse=True)
    def corrected(self, lead):
        self.query = lead.query(f"SELECT event_address, raw {PUBLIC}")
        self.first = lead.flag(self.query, values=["wrong-value"], title="First try")
        self.second = lead.flag(self.query, values=[BUCKET], replaces=self.first)

    def test_both_flags_are_listed_and_each_needs_a_decision(self, lead, livefire):
        first, second = listed_flags(livefire.serve("--hunt-id=h"))
        assert (first["replaced_by"], second["replaces"]) == (self.second, self.first)
        assert "replaced_by" not in second and "replaces" not in first
        error = lead.client.refusal("finalize_flags", finalization([decision(self.second)]))
        assert error["code"] == "missing_decision"

    def test_only_an_earlier_flag_that_still_stands_can_be_replaced(self, livefire):
        other = livefire.serve("--hunt-id=h")
        request = flag([self.query["query_id"]], "other")
        for replaces, code in [("flag-000003", "unknown_flag"), (self.first, "invalid_argument")]:
            assert other.refusal("submit_flag", {**request, "replaces": replaces})["code"] == code
        third = other.call("submit_flag", {**request, "replaces": self.second})
        assert third["replaces"] == self.second
        assert other.call("submit_flag", {**request, "replaces": self.second}) == third

        rewrite(livefire, "h", lambda records: records[-1].update(replaces=self.first))
        assert livefire.refusal("verify", "--hunt-id=h")["code"] == "ledger_broken"

    @pytest.mark.parametrize(
        ("sealing", "findings"), [(None, 1), ("rejected", 1), ("merged", 1), ("accepted", 2)]
    )
    def test_a_corrected_flag_counts_only_if_the_lead_accepts_it(
        self, lead, livefire, demo_dataset, sealing, findings
    ):
        if sealing:
            rejected = [self.first] if sealing == "rejected" else []
            lead.seal(rejected, {self.first: self.second} if sealing == "merged" else {})
        sheet = livefire.home / "indicators.csv"
        assert livefire.data("report", "--hunt-id=h", "--out", sheet)["findings"] == findings
        assert ("wrong-value" in sheet.read_text()) == (findings == 2)
        corrections = report(livefire).split("Corrected\n")[1]
        assert "First try" in corrections and self.second in corrections
        score = livefire.data("score", "--hunt-id=h", "--answers", demo_dataset / "attacks.json")
        assert score["flags_scored"] == findings
