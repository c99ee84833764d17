"""What the benchmark asks."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Group = Literal["workload", "rare", "common", "awkward"]


@dataclass(frozen=True)
class Query:
    name: str
    group: Group
    sql: str
    bare_sql: str | None = None
    """The same search for engines that lack our functions."""


def corpus_workload(corpus: Path) -> list[Query]:
    return [
        Query(entry["id"], "workload", entry["sql"])
        for name in ("workload.json", "questions.json")
        for entry in json.loads((corpus / name).read_text())
    ]


def of_ledger(ledger: Path) -> list[Query]:
    records = map(json.loads, ledger.read_text().splitlines())
    asked = (record["statement"] for record in records if record["kind"] == "query")
    return [Query(f"query {number}", "workload", sql) for number, sql in enumerate(asked, 1)]


DEMO_WORKLOAD = {
    "overview": "SELECT sourcetype, count(*), avg(length(raw)) FROM events GROUP BY 1 ORDER BY 1",
    "api calls": """SELECT raw->>'eventName', raw->>'$.userIdentity.arn', count(*) FROM events
        WHERE sourcetype = 'aws:cloudtrail' GROUP BY ALL ORDER BY ALL""",
    "bucket changes": """SELECT event_time, raw->>'requestParameters' FROM events
        WHERE sourcetype = 'aws:cloudtrail'
        AND (raw->>'eventName') IN ('PutBucketAcl', 'PutBucketPolicy') ORDER BY 1""",
    "failed sign-ins": """SELECT raw->>'ipAddress', count(DISTINCT raw->>'userPrincipalName')
        FROM events WHERE sourcetype = 'azure:aad:signin'
        AND (raw->>'$.status.errorCode') = '50126' GROUP BY 1 ORDER BY 2 DESC, 1""",
    "inbox rules": """SELECT raw->>'UserId', raw->>'Parameters' FROM events
        WHERE sourcetype LIKE 'o365%' AND (raw->>'Operation') LIKE '%InboxRule' ORDER BY 1""",
    "encoded commands": """SELECT host, raw->>'CommandLine' FROM events
        WHERE sourcetype = 'sysmon:json' AND (raw->>'EventID') = '1'
        AND (raw->>'CommandLine') ILIKE '% -enc%' ORDER BY event_time""",
    "event codes": r"""SELECT regexp_extract(raw, 'EventCode=(\d+)', 1), count(*) FROM events
        WHERE sourcetype = 'WinEventLog:Security' GROUP BY 1 ORDER BY 1""",
    "failed passwords": r"""SELECT regexp_extract(raw, 'from (\S+)', 1), count(*) FROM events
        WHERE sourcetype = 'syslog' AND raw LIKE '%Failed password%' GROUP BY 1 ORDER BY 2, 1""",
    "long names": """SELECT split_part(raw, chr(9), 10) AS name, count(*) FROM events
        WHERE sourcetype = 'bro:dns' GROUP BY 1 ORDER BY length(name) DESC, 1 LIMIT 10""",
    "web attacks": r"""SELECT event_time, raw FROM events WHERE sourcetype = 'access_combined'
        AND regexp_matches(raw, '(?i)union.+select|\.\./|cmd=') ORDER BY 1 LIMIT 20""",
    "uploads": """SELECT raw->>'dest_ip', sum((raw->>'bytes_out')::BIGINT) FROM events
        WHERE sourcetype = 'stream:ip' GROUP BY 1 ORDER BY 2 DESC LIMIT 10""",
}


def demo_workload() -> list[Query]:
    return [Query(name, "workload", sql) for name, sql in DEMO_WORKLOAD.items()]


def keyword_searches(rare: str, common: str, address: str) -> list[Query]:
    def search(test: str) -> str:
        return f"SELECT sourcetype, count(*) FROM events WHERE {test} GROUP BY 1 ORDER BY 1"

    queries = []
    terms: list[tuple[str, Group, str]] = [
        ("rare", "rare", rare),
        ("absent", "rare", "cobaltstrike"),
        ("common", "common", common),
    ]
    for label, group, term in terms:
        ilike = search(f"raw ILIKE '%{term}%'")
        regex = f"regexp_matches(raw, '(?i){term}|meterpreter|bloodhound')"
        queries += [
            Query(f"{label} ILIKE", group, ilike),
            Query(f"{label} contains", group, search(f"contains(raw, '{term}')")),
            Query(f"{label} has_text", group, search(f"has_text(raw, '{term}')"), ilike),
            Query(f"{label} regex", group, search(regex)),
        ]
    return [*queries, Query("address contains", "rare", search(f"contains(raw, '{address}')"))]


AWKWARD = {
    "count": "SELECT count(*) FROM events",
    "bare LIMIT": "SELECT * FROM events LIMIT 5",
    "no LIMIT": "SELECT * FROM events",
    "late OFFSET": "SELECT * FROM events LIMIT 5 OFFSET 15000",
    "one row_id": "SELECT * FROM events WHERE row_id = 15000",
    "one address": "SELECT * FROM events WHERE event_address = '{address}'",
    "one minute": """SELECT host, raw FROM events WHERE event_time
        BETWEEN TIMESTAMPTZ '{time}' AND TIMESTAMPTZ '{time}' + INTERVAL 1 MINUTE""",
    "one hour of day": "SELECT max(length(raw)) FROM events WHERE hour(event_time) = 5",
    "one host": "SELECT count(*) FROM events WHERE host = '{host}'",
    "hosts of a source": """SELECT host, count(*) FROM events WHERE sourcetype = 'syslog'
        GROUP BY 1 ORDER BY 1""",
    "earliest": "SELECT * FROM events ORDER BY event_time LIMIT 10",
    "latest of a source": """SELECT event_time, raw FROM events WHERE sourcetype = 'syslog'
        ORDER BY event_time DESC LIMIT 10""",
    "first by host": "SELECT host, raw FROM events ORDER BY host, row_id LIMIT 10",
    "join on row_id": """SELECT raw FROM events
        WHERE row_id IN (SELECT min(row_id) + 100 FROM events)""",
    "first of each": """SELECT sourcetype, raw FROM events
        QUALIFY row_number() OVER (PARTITION BY sourcetype ORDER BY row_id) = 1 ORDER BY 1""",
}


def awkward_queries(address: str, time: str, host: str) -> list[Query]:
    """Queries at which Parquet is already good, about one event of the dataset."""
    values = {"address": address, "time": time, "host": host}
    quoted = {name: value.replace("'", "''") for name, value in values.items()}
    return [Query(name, "awkward", sql.format(**quoted)) for name, sql in AWKWARD.items()]
