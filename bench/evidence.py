#!/usr/bin/env python3
"""Times what checkable evidence costs, as ratios. docs/performance.md has the method."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from mcp_client import McpClient  # noqa: E402
from speed.queries import of_ledger  # noqa: E402

BIN = ROOT / "target/release"
ROUNDS = 3
# No event holds these values, and only a search of all events can show that.
ABSENT = "SELECT md5(event_address) FROM events LIMIT 100"
# These are real values, with ten events for each.
PRESENT = """
    SELECT split_part(raw, ' ', 1) AS ip, min(event_address, 10) FROM events
    WHERE sourcetype = 'access_combined' GROUP BY 1 ORDER BY count(*) DESC LIMIT 100"""


class Build:
    """One build's programs, on one dataset."""

    def __init__(self, programs: Path, dataset: Path, scratch: Path) -> None:
        self.programs = programs
        self.options = ["--output-root", str(dataset), "--ledger-dir", str(scratch / "ledger")]
        self.index = ["--index-dir", str(scratch / uuid.uuid4().hex)]
        self.run("index", *self.index)

    def serve(self, *options: str) -> McpClient:
        return McpClient([str(self.programs / "livefire-mcp"), *self.options, *options])

    def run(self, *arguments: str, stdin: str = "") -> None:
        command = [str(self.programs / "livefire-data"), *self.options, *arguments]
        subprocess.run(command, input=stdin, text=True, stdout=subprocess.DEVNULL, check=True)


def medians(*actions: Callable[[], object]) -> list[float]:
    """The seconds that each action takes, timed in turn."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(ROUNDS):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) for taken in times]


def statements(ours: Build, baseline: Build, ledger: Path) -> None:
    asked = [query.sql for query in of_ledger(ledger)]
    with ours.serve(*ours.index) as new, baseline.serve(*baseline.index) as old:
        pairs = [medians(partial(new.query, sql), partial(old.query, sql)) for sql in asked]
    ratios = [now / before for now, before in pairs]
    mean = statistics.geometric_mean(ratios)
    print(f"{len(asked)} statements: {mean:.2f} times as long, and {max(ratios):.2f} at worst")


def flag(query: dict[str, Any], count: int) -> dict[str, Any]:
    texts = ["agent_label", "hunt_scope", "title", "summary", "evidence_summary"]
    rows = query["rows"][:count]
    return dict.fromkeys([*texts, "alternative_explanation", "classification"], "timed") | {
        "client_submission_id": uuid.uuid4().hex,
        "severity": "low",
        "confidence": 0,
        "indicators": [{"kind": "value", "value": row[0]} for row in rows],
        "event_addresses": [address for row in rows for cell in row[1:] for address in cell],
        "query_ids": [query["query_id"]],
    }


def grounding(ours: Build, name: str, index: list[str]) -> None:
    with ours.serve(*index) as client:
        query = client.query(ABSENT)
        one, many = medians(
            lambda: client.call("submit_flag", flag(query, 1)),
            lambda: client.call("submit_flag", flag(query, 100)),
        )
    print(f"{name}: 100 absent indicators take {many / one:.1f} times one's {one:.2f} s")
    for kind, statement in [("absent", ABSENT), ("present", PRESENT)]:
        submit, verify = submit_and_verify(ours, index, statement)
        print(
            f"{name}, 100 {kind}: verifying takes {verify / submit:.1f} times submit-flag's "
            f"{submit:.2f} s, with the replay of the cited query"
        )


def submit_and_verify(ours: Build, index: list[str], statement: str) -> list[float]:
    """Both are commands, and each round has a hunt of its own."""
    requests = {}
    for hunt in (f"--hunt-id={uuid.uuid4().hex}" for _ in range(ROUNDS)):
        with ours.serve(hunt, *index) as client:
            requests[hunt] = json.dumps(flag(client.query(statement), 100))
    to_submit, to_verify = iter(requests.items()), iter(requests)

    def submit() -> None:
        hunt, request = next(to_submit)
        ours.run(hunt, *index, "submit-flag", stdin=request)

    return medians(submit, lambda: ours.run(next(to_verify), "verify", "--strict"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="an output directory with web access logs")
    parser.add_argument("--ledger", type=Path, help="a hunt whose statements are timed")
    parser.add_argument("--baseline", type=Path, help="the programs to time them against")
    arguments = parser.parse_args()
    if bool(arguments.ledger) != bool(arguments.baseline):
        parser.error("give both --ledger and --baseline, or neither")
    with tempfile.TemporaryDirectory(prefix="livefire-bench-") as scratch:
        ours = Build(BIN, arguments.dataset, Path(scratch))
        if arguments.ledger:
            baseline = Build(arguments.baseline, arguments.dataset, Path(scratch))
            statements(ours, baseline, arguments.ledger)
        grounding(ours, "With the index", ours.index)
        grounding(ours, "Without it", [])


if __name__ == "__main__":
    main()
