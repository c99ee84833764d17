"""Which statements count as looking at a sourcetype. The report and `list_flags` agree."""

import pytest

from support.demo_rules import gaps_of, write_demo_rules
from support.hunter import Hunter

COUNT = "SELECT count(*) FROM events"
SYSLOG = "(SELECT row_id FROM events WHERE sourcetype = 'syslog')"
SYS = "(FROM events WHERE sourcetype LIKE 'sys%')"
OTHERS = "(FROM events WHERE sourcetype <> 'syslog')"
SYSMON = "XmlWinEventLog:Microsoft-Windows-Sysmon/Operational"
SIGN_INS = "SELECT count(*) FROM authentications"
LOOKS_AT = {
    f"{COUNT} e WHERE e.sourcetype = 'syslog' AND raw = 'bro:dns'": {"syslog"},
    f"{COUNT} WHERE \"SourceType\" IN ('syslog', 'bro:dns')": {"syslog", "bro:dns"},
    f"{COUNT} WHERE 'syslog' = sourcetype": {"syslog"},
    f"{COUNT} WHERE sourcetype LIKE 'bro:%'": {"bro:dns"},
    f"{COUNT} WHERE sourcetype ILIKE 'SYSLO_'": {"syslog"},
    f"{COUNT} WHERE contains(upper(sourcetype), 'CLOUD')": {"aws:cloudtrail"},
    f"{COUNT} WHERE regexp_matches(sourcetype, '^(aws|bro):')": {"aws:cloudtrail", "bro:dns"},
    f"{COUNT} WHERE NOT (sourcetype <> 'syslog')": {"syslog"},
    f"{COUNT} WHERE sourcetype LIKE 'sys%' AND sourcetype <> 'syslog'": {"sysmon:json"},
    f"{COUNT} WHERE sourcetype <> 'syslog' AND row_id - 1 IN {SYSLOG}": {"syslog"},
    f"WITH s AS {SYSLOG}, t AS (FROM s) {COUNT} LEFT JOIN t USING (row_id)": {"syslog"},
    f"SELECT (SELECT count(*) FROM {SYSLOG})": {"syslog"},
    f"SELECT count(*) FROM {SYS} WHERE sourcetype <> 'syslog'": {"sysmon:json"},
    f"WITH s AS {SYS} SELECT count(*) FROM s WHERE sourcetype <> 'syslog'": {"sysmon:json"},
    f"SELECT count(*) FROM {OTHERS} WHERE sourcetype LIKE 'sys%'": {"sysmon:json"},
    "SELECT count(*) FILTER (sourcetype = 'syslog' AND raw > 'a') FROM events": {"syslog"},
    SIGN_INS: {"syslog", "azure:aad:signin", "WinEventLog:Security"},
    f"{SIGN_INS} WHERE sourcetype IN ('syslog', 'bro:dns')": {"syslog"},
    "WITH d AS (FROM dns) SELECT count(*) FROM d, http WHERE false": {"bro:dns", "access_combined"},
    "SELECT count(*) FROM entities WHERE sourcetype = 'bro:dns'": {"bro:dns"},
    f"{COUNT} WHERE sourcetype = 'syslog' AND host IN (SELECT host FROM assets)": {"syslog"},
    "SELECT event_address, raw FROM detections JOIN events USING (event_address)": {SYSMON},
}
LOOKS_AT_NONE = [
    f"{COUNT} WHERE sourcetype <> 'syslog'",
    f"{COUNT} WHERE sourcetype NOT IN ('syslog')",
    f"{COUNT} WHERE NOT (sourcetype LIKE 'sys%')",
    f"{COUNT} WHERE NOT starts_with(sourcetype, 'sys')",
    f"{COUNT} WHERE NOT (host = 'a' OR sourcetype = 'syslog')",
    f"{COUNT} WHERE (sourcetype = 'syslog') IS FALSE",
    f"{COUNT} WHERE sourcetype LIKE '%'",
    f"{COUNT} WHERE sourcetype = 'SYSLOG'",
    f"{COUNT} -- WHERE sourcetype = 'syslog'",
    f"{COUNT} WHERE regexp_matches(sourcetype, '\\Qnone(\\E')",
    f"{COUNT} WHERE host NOT IN (SELECT host FROM events WHERE sourcetype = 'syslog')",
    f"{COUNT} EXCEPT {COUNT} WHERE sourcetype = 'syslog'",
    f"{COUNT} ANTI JOIN (FROM events WHERE sourcetype = 'syslog') USING (host)",
    f"WITH s AS {SYSLOG} {COUNT}",
    f"WITH s AS {SYSLOG}, t AS (FROM s) {COUNT}",
    f"WITH s AS {SYSLOG} {COUNT} ANTI JOIN s USING (row_id)",
    f"WITH s AS {SYSLOG}, t AS (FROM s) {COUNT} WHERE row_id NOT IN (FROM t)",
    f"{COUNT} LEFT JOIN {SYSLOG} s USING (row_id) WHERE s.row_id IS NULL",
    f"SELECT count(*) FROM {SYSLOG} s RIGHT JOIN events USING (row_id) WHERE s.row_id IS NULL",
    "SELECT count(*) FROM (SELECT sourcetype = 'syslog' AS s FROM events) WHERE NOT s",
    "SELECT host FROM events ORDER BY sourcetype = 'syslog' LIMIT 1",
    "SELECT count(*) FROM fields WHERE sourcetype = 'syslog'",
    f"{SIGN_INS} WHERE sourcetype = 'bro:dns'",
    f"{SIGN_INS} WHERE sourcetype = lower('NONE')",
    f"{SIGN_INS} JOIN assets USING (sourcetype)",
    "WITH a AS (FROM authentications) SELECT count(*) FROM a WHERE sourcetype = 'bro:dns'",
    "WITH dns AS (SELECT 1) FROM dns",
    f"WITH unread AS (FROM dns) {COUNT}",
    f"{COUNT} WHERE event_address NOT IN (SELECT event_address FROM dns)",
    "DESCRIBE dns",
    "SELECT count(*) FROM entities WHERE value = 'nobody'",
    f"FROM detections WHERE sourcetype = '{SYSMON}'",
    "SELECT event_address FROM detections WHERE host IN (SELECT host FROM events)",
    "FROM assets WHERE sourcetype = 'stream:ip'",
    "WITH s AS (FROM sources) SELECT rows FROM s WHERE sourcetype = 'syslog'",
]


def looked_at(livefire, statements):
    assets = livefire.home / "assets.csv"
    assets.write_text("host,sourcetype,event_address\nweb01,stream:ip,1:1\n")
    rules = write_demo_rules(livefire.home / "sigma")
    lead = Hunter(livefire, "h", "lead", "--rules", rules, "--lookup", f"assets={assets}")
    for statement in statements:
        lead.query(statement)
    known = {name for (name,) in lead.query("SELECT sourcetype FROM sources")["rows"]}
    out = livefire.home / "report.md"
    livefire.data("report", "--hunt-id", "h", "--out", out)
    unseen = out.read_text().split("Sourcetypes that nobody looked at")[1]
    seen = {name for name in known if f"`{name}`\xa0" not in unseen}
    assert set(gaps_of(lead.client)["unexamined_sourcetypes"]["sourcetypes"]) == known - seen
    return seen


@pytest.mark.parametrize("statement", LOOKS_AT)
def test_a_filter_for_a_sourcetype_looks_at_it(livefire, statement):
    assert looked_at(livefire, [statement]) == LOOKS_AT[statement]


def test_a_filter_against_a_sourcetype_does_not_look_at_it(livefire):
    assert looked_at(livefire, LOOKS_AT_NONE) == set()
