"""Every statement of docs/recipes.md runs on the demo dataset, and each recipe finds its attack."""

import json
import re

import pytest

from support.programs import ROOT

GUIDE = (ROOT / "docs/recipes.md").read_text()
INTRODUCTION, *SCOPES = re.split(r"^### ", GUIDE, flags=re.M)
SPLUNK_TABLE = re.findall(r"\| `(SELECT [^`]+)` \|$", INTRODUCTION, re.M)

# For each scope, what each of its statements has to show.
FINDINGS = [
    ["finance01@example.com", "Domain Admins"],
    ["support-sync"],
    ["203.0.113.88", "prod/payments/api-key"],
    ["203.0.113.99", "10.20.1.31"],
    ["UNION"],
    ["https://api.cdn-sync.example", "SyncHelperUpdate"],
    ["updsvc.exe"],
    ["ns-relay.example", "10.20."],
    ["xmr-worker"],
    ["vssadmin.exe", "aws:cloudtrail"],
]


def statements(section):
    return re.findall(r"```sql\n(.*?)```", section, re.S)


def rows_of(session, statement):
    reply = session.query(statement)
    assert "warnings" not in reply, statement
    assert reply["rows"] not in ([], [[0]]), statement
    return reply["rows"]


def test_the_splunk_table_and_the_introduction_run(session):
    table_rows = [line for line in INTRODUCTION.splitlines() if line.startswith("| `")]
    assert len(SPLUNK_TABLE) == len(table_rows) >= 20
    for statement in SPLUNK_TABLE + statements(INTRODUCTION):
        rows_of(session, statement)


@pytest.mark.parametrize("scope", range(10))
def test_each_scope_has_recipes_that_find_its_attack(session, scope):
    assert SCOPES[scope].startswith(f"{scope + 1}. ")
    for statement, finding in zip(statements(SCOPES[scope]), FINDINGS[scope], strict=True):
        assert finding in json.dumps(rows_of(session, statement)), statement


def test_the_examples_of_views_and_detections_run(livefire):
    (livefire.home / "iocs.txt").write_text("203.0.113.88\n")
    client = livefire.serve("--rules", ROOT / "rules", f"--lookup=iocs={livefire.home}/iocs.txt")
    examples = [statements((ROOT / f"docs/{it}.md").read_text()) for it in ("views", "detections")]
    assert all(examples)
    for statement in sum(examples, []):
        rows_of(client, statement)
    assert len(json.dumps(client.call("sql_schema"))) < 6000
