#!/usr/bin/env python3
"""How long, and how large, the hostile statements of tests/sql-cases.json get (Linux)."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from mcp_client import McpClient  # noqa: E402


def resident_bytes(server: psutil.Process) -> int:
    total = 0
    for process in [server, *server.children()]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def measure(client: McpClient, sql: str) -> tuple[str, float, int]:
    """The outcome, the seconds to it, and the peak memory of the server and its worker."""
    server, peak = psutil.Process(client.process.pid), 0
    started = time.monotonic()
    request = client.send_call("sql_query", {"statement": sql})
    while True:
        peak = max(peak, resident_bytes(server))
        with contextlib.suppress(TimeoutError):
            reply = client.receive(request, timeout=0.005)["structuredContent"]
            return reply.get("error", {}).get("code", "rows"), time.monotonic() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the server.")
    parser.add_argument("--server", type=Path, default=ROOT / "target/release/livefire-mcp")
    arguments, options = parser.parse_known_args()
    cases = json.loads((ROOT / "tests/sql-cases.json").read_bytes())
    with (
        tempfile.TemporaryDirectory() as ledger,
        McpClient([arguments.server, "--ledger-dir", ledger, *options]) as client,
    ):
        for case in cases:
            if case["expect"] == "bounded":
                client.query("SELECT count(*) FROM events")
                outcome, seconds, peak = measure(client, case["sql"])
                print(f"{case['id']:32} {outcome:20} {seconds:6.2f} s {peak / 2**20:6.0f} MiB")
        client.query("SELECT count(*) FROM events")


if __name__ == "__main__":
    main()
