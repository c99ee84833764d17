#!/usr/bin/env python3
"""Measures whether joining a hunt and appending to it cost more as the hunt grows.

Hunts of 100, 1,000 and 10,000 queries, each with 50 flags spread through it, are joined in turn
by new server processes. What each of those appends is cut off again.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from mcp_client import Json, McpClient  # noqa: E402

SIZES = (100, 1_000, 10_000)
FLAGS = 50
APPENDS = 50
RECORD_BYTES = 900


def flag(key: str, query_id: str) -> Json:
    texts = ["agent_label", "hunt_scope", "title", "summary", "evidence_summary"]
    return {
        **dict.fromkeys([*texts, "alternative_explanation", "classification"], "benchmark"),
        "client_submission_id": key,
        "severity": "low",
        "confidence": 1,
        "indicators": [],
        "query_ids": [query_id],
    }


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def grow(server: list[str], queries: int) -> None:
    with McpClient(server) as client:
        for number in range(queries):
            reply = client.query("SELECT i, repeat('x', 400) FROM range(10) t(i)")
            if number % (queries // FLAGS) == 0:
                client.call("submit_flag", flag(str(number), reply["query_id"]))


def bare_sync(path: Path) -> float:
    """What the disk alone takes for a record of the same size."""
    with path.open("ab", buffering=0) as file:

        def append() -> None:
            file.write(bytes(RECORD_BYTES))
            getattr(os, "fdatasync", os.fsync)(file.fileno())

        return statistics.median(milliseconds(append) for _ in range(APPENDS))


def measure(server: list[str], ledger: Path, queries: int) -> dict[str, float]:
    middle = f"query-{queries // 2:06}"
    size = ledger.stat().st_size
    with McpClient([*server, "--role", "worker"]) as client:

        def select_one() -> float:
            return milliseconds(lambda: client.query("SELECT 1"))

        figures = {
            "Join and first `SELECT 1`, ms": select_one(),
            "Later `SELECT 1`, ms": statistics.median(select_one() for _ in range(APPENDS)),
            "Its record, bytes": (ledger.stat().st_size - size) / (APPENDS + 1),
        }
        for name, tool, arguments in [
            ("First `submit_flag`, ms", "submit_flag", flag("first", middle)),
            ("Later `submit_flag`, ms", "submit_flag", flag("later", middle)),
            ("`list_flags`, ms", "list_flags", {}),
        ]:
            figures[name] = milliseconds(partial(client.call, tool, arguments))
        figures["Server's memory, MB"] = psutil.Process(client.process.pid).memory_info().rss / 1e6
    figures["A bare append and sync, ms"] = bare_sync(ledger.with_suffix(".bare"))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    rounds: dict[int, list[dict[str, float]]] = {size: [] for size in SIZES}
    with tempfile.TemporaryDirectory() as scratch:
        dataset, ledgers = Path(scratch, "dataset"), Path(scratch, "ledgers")
        subprocess.run(
            [args.bin / "livefire-data", "demo", dataset], check=True, capture_output=True
        )
        server = [f"{args.bin}/livefire-mcp", f"--output-root={dataset}", f"--ledger-dir={ledgers}"]
        for size in SIZES:
            grow([*server, f"--hunt-id={size}"], size)
        for _ in range(args.rounds):
            for size in SIZES:
                ledger = ledgers / f"{size}.jsonl"
                grown = ledger.stat().st_size
                rounds[size].append(measure([*server, f"--hunt-id={size}"], ledger, size))
                os.truncate(ledger, grown)

    print("| Median |", " | ".join(f"{size:,} queries" for size in SIZES), "| Last to middle |")
    print("| --- " * (len(SIZES) + 2) + "|")
    for name in rounds[SIZES[0]][0]:
        medians = [statistics.median(figures[name] for figures in rounds[size]) for size in SIZES]
        cells = " | ".join(f"{median:.3g}" for median in medians)
        print(f"| {name} | {cells} | {medians[-1] / medians[-2]:.2f} |")


if __name__ == "__main__":
    main()
