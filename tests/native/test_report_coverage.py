"""Which statements count as looking at a sourcetype. None of them returns an event."""

import pytest

from support.hunter import Hunter

COUNT = "SELECT count(*) FROM events"
SYSLOG = "(SELECT row_id FROM events WHERE sourcetype = 'syslog')"
SYS = "(FROM events WHERE sourcetype LIKE 'sys%')"
OTHERS = "(FROM events WHERE sourcetype <> 'syslog')"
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
]


def looked_at(livefire, statements):
    lead = Hunter(livefire, "h")
    for statement in statements:
        lead.query(statement)
    known = {name for (name,) in lead.query("SELECT sourcetype FROM sources")["rows"]}
    out = livefire.home / "report.md"
    livefire.data("report", "--hunt-id", "h", "--out", out)
    unseen = out.read_text().split("Sourcetypes that nobody looked at")[1]
    return {name for name in known if f"`{name}`\xa0" not in unseen}


@pytest.mark.parametrize("statement", LOOKS_AT)
def test_a_filter_for_a_sourcetype_looks_at_it(livefire, statement):
    assert looked_at(livefire, [statement]) == LOOKS_AT[statement]


def test_a_filter_against_a_sourcetype_does_not_look_at_it(livefire):
    assert looked_at(livefire, LOOKS_AT_NONE) == set()
