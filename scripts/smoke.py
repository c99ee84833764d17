#!/usr/bin/env python3
"""Check that the server and the CLI work on a dataset, from the handshake to a sealed ledger."""

from __future__ import annotations

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from launchers import RUNTIMES, LaunchError, launch_command
from mcp_client import Json, McpClient, ProtocolError, ServerEnded, ToolError

# Every tool, in the server's order, with its `readOnlyHint`. The tests take their list from here.
TOOL_IS_READ_ONLY = {
    "database_info": True,
    "sql_schema": True,
    "sql_query": True,
    "submit_flag": False,
    "list_flags": True,
    "finalize_flags": False,
}
PER_CALL_FIELDS = {"query_id", "hunt_id", "elapsed_ms", "output_bytes"}
EVENTS = "SELECT event_address, event_time, sourcetype, left(raw, 200) AS excerpt FROM events"
FIRST_FIVE = "ORDER BY event_time, event_address LIMIT 5"
STORAGE_QUERY = (
    f"{EVENTS} WHERE sourcetype = 'aws:cloudtrail' "
    f"AND regexp_matches(raw, 'PutBucket(Acl|Policy)') {FIRST_FIVE}"
)
FILE_READER = "SELECT * FROM read_text('/etc/passwd')"


class CheckFailed(Exception):
    """A step did not give what it should."""


def check(claim: str, holds: bool, seen: object) -> None:
    if not holds:
        raise CheckFailed(f"expected {claim}, but saw {json.dumps(seen)[:2000]}")
    print(f"ok  {claim}", flush=True)


def query_by_cli(cli: list[str], statement: str) -> tuple[int, Json]:
    done = subprocess.run(
        [*cli, "query", "--statement", statement],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=False,
    )
    if not done.stdout:
        raise CheckFailed(f"the CLI exited with {done.returncode} and printed nothing")
    return done.returncode, json.loads(done.stdout)


def check_discovery(client: McpClient) -> Json:
    server = client.server["serverInfo"]
    check("a handshake with livefire-mcp", server["name"] == "livefire-mcp", server)
    shared = {"destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
    expected = {name: {"readOnlyHint": hint, **shared} for name, hint in TOOL_IS_READ_ONLY.items()}
    found = {tool["name"]: tool["annotations"] for tool in client.tools()}
    check(f"{len(expected)} tools, with their annotations", found == expected, found)
    info = client.call("database_info")
    counted = client.query("SELECT count(*) FROM events")["rows"]
    check(f"{info['rows']:,} events, as the manifests say", counted == [[info["rows"]]], counted)
    relations = {r["name"]: r["columns"] for r in client.call("sql_schema")["relations"]}
    columns = {column["name"] for column in relations.get("events", [])}
    check("an events table with raw text", {"event_address", "raw"} <= columns, relations)
    return info


def check_queries(client: McpClient, cli: list[str]) -> Json:
    statement, subject = STORAGE_QUERY, "cloud-storage evidence"
    evidence = client.query(statement)
    if not evidence["rows"]:
        statement, subject = f"{EVENTS} {FIRST_FIVE}", "the first events (no bucket was changed)"
        evidence = client.query(statement)
    check(f"rows of {subject}", evidence["row_count"] > 0, evidence)
    _, twin = query_by_cli(cli, statement)
    fields = (evidence.keys() | twin.keys()) - PER_CALL_FIELDS
    differing = sorted(name for name in fields if evidence.get(name) != twin.get(name))
    check("the same reply over MCP and the CLI", not differing, differing)
    refusal = client.refusal("sql_query", {"statement": FILE_READER})
    check("a file reader refused over MCP", refusal["stage"] == "policy", refusal)
    refused = query_by_cli(cli, FILE_READER)
    check("the same refusal from the CLI", refused == (1, {"error": refusal}), refused)
    return evidence


def check_flag(client: McpClient, evidence: Json) -> Json:
    address = evidence["rows"][0][0]
    submission = {
        "client_submission_id": "smoke-1",
        "agent_label": "smoke",
        "hunt_scope": "cloud storage",
        "title": "Smoke test",
        "summary": "A scripted flag that tests the ledger. It claims nothing about the event.",
        "evidence_summary": "The first row of the cited query.",
        "alternative_explanation": "The event may be routine.",
        "classification": "smoke_test",
        "severity": "informational",
        "confidence": 0,
        "indicators": [{"kind": "event_address", "value": address}],
        "query_ids": [evidence["query_id"]],
        "event_addresses": [address],
    }
    flag = client.call("submit_flag", submission)
    check("a flag submitted", flag["status"] == "model_submitted_unverified", flag)
    listed = [entry["flag_id"] for entry in client.call("list_flags")["flags"]]
    check("the flag listed", listed == [flag["flag_id"]], listed)
    decision = {"flag_id": flag["flag_id"], "disposition": "accepted", "reason": "Smoke test."}
    seal = client.call("finalize_flags", {"client_request_id": "smoke", "decisions": [decision]})
    check("the flag accepted and the hunt sealed", seal["ledger_state"] == "sealed", seal)
    return seal


def check_ledger(path: Path, evidence: Json, seal: Json) -> None:
    lines = path.read_bytes().splitlines()
    digests = [hashlib.sha256(line).hexdigest() for line in lines]
    links = [json.loads(line)["previous_sha256"] for line in lines[1:]]
    chain = [*links, seal["ledger_head_sha256"]]
    check(f"{len(lines)} JSONL records, chained up to the sealed head", chain == digests, chain)
    citing = sum(evidence["result_sha256"].encode() in line for line in lines)
    check("the evidence's digest in its query's record and in the flag's", citing == 2, citing)


def smoke(dataset: Path, runtime: str, ledger_dir: Path) -> None:
    options = ["--output-root", str(dataset), "--ledger-dir", str(ledger_dir), "--no-index"]
    cli = launch_command("cli", runtime, options)
    with McpClient(launch_command("server", runtime, options)) as client:
        info = check_discovery(client)
        evidence = check_queries(client, cli)
        seal = check_flag(client, evidence)
        status = client.close()
    check("a clean exit at the end of input", status == 0, status)
    check_ledger(Path(info["ledger_path"]), evidence, seal)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="the dataset's directory")
    parser.add_argument("--runtime", choices=RUNTIMES, default="native")
    args = parser.parse_args()
    print(f"Smoke test of {args.dataset} ({args.runtime})", flush=True)
    try:
        with tempfile.TemporaryDirectory() as ledger_dir:
            smoke(args.dataset.resolve(), args.runtime, Path(ledger_dir))
    except (CheckFailed, LaunchError, ProtocolError, ServerEnded, ToolError) as failure:
        print(f"FAILED: {failure}", file=sys.stderr)
        return 1
    print("Passed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
