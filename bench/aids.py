"""Times `field` against `->>` and `has_text` against `ILIKE`, through the server, in one run.

Usage: python bench/aids.py [OUTPUT_ROOT]    (the default is a demo dataset of 300,000 rows)

A query's time is the CPU time of the server's processes. "Whole query" includes reading and
decompressing `raw`, which both sides pay; "function alone" takes that scan off.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from mcp_client import McpClient  # noqa: E402

BIN = ROOT / "target/release"
DEMO_ROWS = 300_000
JSON_SOURCETYPES = "SELECT sourcetype FROM sources WHERE format = 'json'"


@dataclass(frozen=True)
class Case:
    """Aggregates that give equal values, of which each query computes one or all."""

    name: str
    rows: str
    ours: list[str]
    theirs: list[str]
    target: float


def field_case(name: str, paths: list[str], rows: str) -> Case:
    ours = [f"count(field(raw, '{path}'))" for path in paths]
    return Case(name, rows, ours, [f"count(raw ->> '$.{path}')" for path in paths], 1)


def search_case(name: str, terms: list[str]) -> Case:
    ours = [f"count(*) FILTER (has_text(raw, '{term}'))" for term in terms]
    theirs = [f"count(*) FILTER (raw ILIKE '%{term}%')" for term in terms]
    return Case(name, "events", ours, theirs, 3)


def cases(client: McpClient) -> list[Case]:
    names = ", ".join(f"'{name}'" for (name,) in client.query(JSON_SOURCETYPES)["rows"])
    json_rows = f"events WHERE sourcetype IN ({names})"
    present = ["EventID", "Image", "eventName", "Hostname", "userIdentity.arn"]
    return [
        field_case("field, common names", present, json_rows),
        field_case("field, absent names", ["absent", "Nothing", "no.such", "Even", "z"], json_rows),
        search_case("has_text, rare words", ["mimikatz", "comsvcs", "sqlmap", "vssadmin", "zq9x"]),
        search_case("has_text, common words", ["windows", "svchost", "http", "system", "user"]),
        search_case("has_text, addresses", [f"10.{n}.10.5" for n in (10, 20, 47, 0, 128)]),
    ]


def cpu_seconds(client: McpClient) -> float:
    server = psutil.Process(client.process.pid)
    times = [process.cpu_times() for process in [server, *server.children(recursive=True)]]
    return float(sum(time.user + time.system for time in times))


def timed(client: McpClient, aggregates: list[str], rows: str) -> tuple[float, object]:
    before = cpu_seconds(client)
    reply = client.query(f"SELECT {', '.join(aggregates)} FROM {rows}")
    return cpu_seconds(client) - before, reply["rows"]


def measure(client: McpClient, case: Case, rounds: int) -> tuple[list[float], list[float]]:
    """Each round's ratio of their time to ours: for a whole query, and for the function alone."""
    whole, alone = [], []
    for turn in range(rounds):
        one = slice(turn % len(case.ours), turn % len(case.ours) + 1)
        ours, _ = timed(client, case.ours[one], case.rows)
        theirs, _ = timed(client, case.theirs[one], case.rows)
        whole.append(theirs / ours)

        scan, _ = timed(client, ["max(ascii(raw))"], case.rows)
        ours, our_rows = timed(client, case.ours, case.rows)
        theirs, their_rows = timed(client, case.theirs, case.rows)
        if our_rows != their_rows:
            sys.exit(f"{case.name}: {our_rows} differs from {their_rows}")
        # The clock ticks in hundredths of a second.
        alone.append((theirs - scan) / max(ours - scan, 0.01))
    return whole, alone


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_root", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dataset = arguments.output_root or Path(scratch, "demo")
        if not arguments.output_root:
            demo = [BIN / "livefire-data", "demo", dataset, "--rows", str(DEMO_ROWS)]
            subprocess.run(demo, check=True, stdout=subprocess.DEVNULL)
        options = ["--output-root", dataset, "--ledger-dir", Path(scratch, "ledger")]
        # Five `->>` in one query need more than the default.
        options += ["--memory-limit", "2GB"]
        missed = False
        with McpClient([BIN / "livefire-mcp", *options]) as client:
            print("| Times as fast as DuckDB | Function alone | Whole query | Target |")
            print("| --- | --- | --- | --- |")
            for case in cases(client):
                whole, alone = measure(client, case, arguments.rounds)
                missed |= statistics.median(alone) < case.target
                print(f"| {case.name} | {spread(alone)} | {spread(whole)} | {case.target} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
