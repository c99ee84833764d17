#!/usr/bin/env python3
"""Run a short scripted hunt over MCP on the synthetic demo dataset, verify it, and report on it.

No model takes part. Each agent has a server of its own, and they all write one ledger.
"""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from demo_leads import DETECTIONS, SUMMARY, WORKERS, Finding, Step, Worker
from launchers import ROOT, RUNTIMES, LaunchError, launch_command
from mcp_client import Json, McpClient, ProtocolError, ServerEnded, ToolError

ROWS_SHOWN = 3
WIDTH = min(shutil.get_terminal_size((130, 24)).columns, 160)


class CommandFailed(Exception):
    """`livefire-data` did not succeed; the text is what it printed."""


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)


def say(text: str, indent: int = 2, cut: bool = False) -> None:
    """Print one line. Logs are untrusted, so control characters are spelled out."""
    line = " " * indent + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    print(line[: WIDTH - 3] + "..." if cut and len(line) > WIDTH else line, flush=True)


def show_rows(reply: Json) -> None:
    table = [[column["name"] for column in reply["columns"]]]
    table += [["" if v is None else str(v) for v in row] for row in reply["rows"][:ROWS_SHOWN]]
    widths = [max(map(len, column)) for column in zip(*table)]
    for row in table if reply["rows"] else []:
        cells = [cell.ljust(width) for cell, width in zip(row, widths)]
        say("  ".join(cells).rstrip(), indent=6, cut=True)
    rows = "1 row" if reply["row_count"] == 1 else f"{reply['row_count']} rows"
    truncated = ", truncated" if reply["truncated"] else ""
    say(f"{reply['query_id']}: {rows}{truncated}, {reply['elapsed_ms']} ms", indent=6)


def ask(client: McpClient, step: Step) -> Json:
    print()
    say(f"sql_query: {step.purpose}")
    for line in step.statement.splitlines():
        say(line, indent=4)
    reply = client.query(step.statement, purpose=step.purpose)
    show_rows(reply)
    return reply


def submit(client: McpClient, worker: Worker, finding: Finding, evidence: Json) -> str:
    """Flag `finding` on the rows of `evidence`, whose first column is the address."""
    indicators = [dict(zip(("kind", "value", "role"), each)) for each in finding.indicators]
    reply = client.call(
        "submit_flag",
        {
            "client_submission_id": f"{worker.label}-{finding.key}",
            "agent_label": worker.label,
            "hunt_scope": worker.scope,
            "title": finding.title,
            "classification": finding.classification,
            "severity": finding.severity,
            "confidence": finding.confidence,
            "outcome": finding.outcome,
            "attack_techniques": [finding.technique],
            "summary": finding.summary,
            "evidence_summary": finding.evidence,
            "alternative_explanation": finding.benign_reading,
            "indicators": indicators,
            "event_addresses": [row[0] for row in evidence["rows"]],
            "query_ids": [evidence["query_id"]],
        },
    )
    say(f"submit_flag: {reply['flag_id']}, {finding.severity}: {finding.title}")
    grounding = reply["grounding"]["indicators"]
    say(f"grounded: {', '.join(grounding['grounded'])}", indent=6)
    for each in grounding["ungrounded"]:
        say(f"NOT grounded: {each['value']} ({each['reason']})", indent=6)
    return str(reply["flag_id"])


def survey(lead: McpClient) -> None:
    heading("The lead looks at the dataset")
    say("tools: " + ", ".join(tool["name"] for tool in lead.tools()))
    info = lead.call("database_info")
    say(f"database_info: {info['rows']:,} synthetic events, digest {info['dataset_sha256']}")
    relations = lead.call("sql_schema")["relations"]
    say("sql_schema: " + ", ".join(relation["name"] for relation in relations))
    statement = "SELECT sourcetype, rows, views FROM sources"
    ask(lead, Step("Which logs are there, and which views do they feed?", statement))
    ask(lead, DETECTIONS)
    try:
        ask(lead, Step("Can SQL reach the host's files?", "FROM read_text('/etc/passwd')"))
    except ToolError as refused:
        say(f"refused by the {refused.error['stage']}: {refused.error['message']}", indent=6)
    else:
        raise CommandFailed("a file reader was not refused")


def work(server: list[str], worker: Worker) -> dict[str, tuple[str, Finding]]:
    """Run one worker's steps. Returns each finding's flag id and the finding, by its key."""
    heading(f"Worker '{worker.label}' joins the hunt. Scope: {worker.scope}")
    flags = {}
    with McpClient([*server, "--role", "worker"]) as client:
        for step in worker.steps:
            evidence = ask(client, step)
            if step.finding:
                flag_id = submit(client, worker, step.finding, evidence)
                flags[step.finding.key] = (flag_id, step.finding)
    return flags


def show_gaps(gaps: Json) -> None:
    hits, logs = gaps["uncovered_hits"], gaps["unexamined_sourcetypes"]
    uncovered = hits.get("unknown") or hits["hits"]
    say(f"high or critical hits that no flag covers: {uncovered}", indent=6)
    say(
        f"logs that nobody examined: {logs.get('unknown') or ', '.join(logs['sourcetypes'])}",
        indent=6,
    )


def seal(lead: McpClient, flags: dict[str, tuple[str, Finding]]) -> str:
    heading("The lead decides on every flag, and seals the hunt")
    listed = lead.call("list_flags")
    say(f"list_flags: {len(listed['flags'])} flags from {len(WORKERS)} workers")
    show_gaps(listed["gaps"])
    decisions = []
    for flag_id, finding in flags.values():
        say(f"{flag_id} {finding.disposition:<8}  {finding.lead_reason}", indent=4)
        decision = {
            "flag_id": flag_id,
            "disposition": finding.disposition,
            "canonical_flag_id": flags[finding.merged_into][0] if finding.merged_into else None,
            "reason": finding.lead_reason,
        }
        decisions.append(decision)
    seal = {"client_request_id": "seal", "decisions": decisions, "summary": SUMMARY}
    sealed = lead.call("finalize_flags", seal)
    say(f"finalize_flags: {sealed['ledger_state']}, head {sealed['ledger_head_sha256']}")
    return str(sealed["ledger_head_sha256"])


def run_cli(command: list[str], out_dir: Path) -> Json:
    done = subprocess.run(
        command, cwd=out_dir, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        raise CommandFailed(done.stdout.decode(errors="replace") or f"exit {done.returncode}")
    document: Json = json.loads(done.stdout)
    return document


def unused_hunt_id(ledger_dir: Path) -> str:
    number = 1
    while (ledger_dir / f"demo-{number}.jsonl").exists():
        number += 1
    return f"demo-{number}"


def hunt(runtime: str, out_dir: Path) -> None:
    started = time.monotonic()
    ledger_dir = out_dir / "hunts"
    ledger_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    hunt_id = unused_hunt_id(ledger_dir)
    options = ["--demo", "--ledger-dir", str(ledger_dir), "--hunt-id", hunt_id]
    options += ["--rules", str(ROOT / "rules")]
    server = launch_command("server", runtime, options)
    cli = launch_command("cli", runtime, [*options, "--out-dir", str(out_dir)])

    heading("A scripted hunt on synthetic logs. Each agent starts its own server:")
    words = textwrap.wrap(
        shlex.join(server), WIDTH - 4, break_long_words=False, break_on_hyphens=False
    )
    print("  " + " \\\n  ".join(words), flush=True)
    with McpClient(server) as lead:
        survey(lead)
        flags = {key: flag for worker in WORKERS for key, flag in work(server, worker).items()}
        head = seal(lead, flags)

    heading("A reviewer checks the chain, and reruns every query")
    verified = run_cli([*cli, "verify", "--all", "--head", head], out_dir)
    verdicts = [f"{count} {name}" for name, count in verified["verdicts"].items() if count]
    say("livefire-data verify: " + ", ".join(verdicts))
    report = f"{hunt_id}.html"
    written = run_cli([*cli, "report", "--out", report], out_dir)
    say(f"livefire-data report: {written['findings']} findings")

    heading(f"Hunt {hunt_id} is sealed and verified ({time.monotonic() - started:.0f} s)")
    print(f"Ledger: {ledger_dir / hunt_id}.jsonl")
    print(f"Report: {out_dir / report}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", choices=RUNTIMES, default="native")
    parser.add_argument(
        "--out-dir", type=Path, default=ROOT / "out", help="where the ledger and the report go"
    )
    args = parser.parse_args()
    try:
        hunt(args.runtime, args.out_dir.resolve())
    except (CommandFailed, LaunchError, OSError, ProtocolError, ServerEnded, ToolError) as failure:
        print(f"The demo failed: {failure}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
