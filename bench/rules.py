#!/usr/bin/env python3
"""Times Sigma rules beside rsigma-eval, as ratios. docs/performance.md has the method."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from speed.contestants import Programs  # noqa: E402
from speed.timing import Ratio, in_turn, seconds  # noqa: E402

ROUNDS = 5
# The peer is given each event's logsources, where we have to find them.
SERVICES = {name: name for name in ("security", "system", "application")}
SERVICES["microsoft-windows-sysmon/operational"] = "sysmon"
SERVICES["windows powershell"] = "powershell-classic"
CATEGORIES = {
    "microsoft-windows-sysmon/operational": {
        1: "process_creation", 2: "file_change", 3: "network_connection", 6: "driver_load",
        7: "image_load", 8: "create_remote_thread", 9: "raw_access_thread", 10: "process_access",
        11: "file_event", 12: "registry_event registry_add registry_delete",
        13: "registry_event registry_set", 14: "registry_event", 15: "create_stream_hash",
        17: "pipe_created", 18: "pipe_created", 22: "dns_query", 23: "file_delete",
    },
    "microsoft-windows-powershell/operational": {4103: "ps_module", 4104: "ps_script"},
    "windows powershell": {400: "ps_classic_start", 600: "ps_classic_provider_start"},
}  # fmt: skip


def build_peer() -> Path:
    target = ROOT / "target/rsigma"
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(target)]
    subprocess.run(command, cwd=ROOT / "bench/rsigma", check=True)
    return target / "release/rsigma-peer"


def windows_events(dataset: Path) -> list[str]:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    statement = "SELECT raw FROM read_parquet(?) WHERE sourcetype LIKE 'JsonWinEventLog:%'"
    files = [str(file) for file in sorted(dataset.glob("parquet/events/*/*.parquet"))]
    return [raw for (raw,) in connection.execute(statement, [files]).fetchall()]


def with_logsource(raw: str) -> str:
    event = json.loads(raw)
    channel = event["Channel"].lower()
    categories = CATEGORIES.get(channel, {}).get(int(event["EventID"]), "")
    return f"windows {SERVICES.get(channel, '')} {categories}\t{json.dumps(event)}"


def imported(programs: Programs, name: str, events: list[str]) -> Path:
    log, dataset = programs.scratch / f"{name}.jsonl", programs.scratch / name
    log.write_text("".join(f"{event}\n" for event in events))
    programs.data("import", str(log), "--into", str(dataset))
    return dataset


def hits(programs: Programs, dataset: Path, rules: Path, threads: int) -> tuple[int, int]:
    """The number of hits, computed afresh, and the most memory that it took."""
    index = programs.scratch / "index"
    shutil.rmtree(index, ignore_errors=True)
    options = ["--output-root", str(dataset), "--rules", str(rules), "--index-dir", str(index)]
    statement = "SELECT count(*) FROM detections"
    reply, memory = programs.data(
        *options, f"--threads={threads}", "query", "--statement", statement
    )
    return reply["rows"][0][0], memory


def race(programs: Programs, dataset: Path, rules: Path) -> None:
    peer, events = build_peer(), windows_events(dataset)
    routed = programs.scratch / "routed.txt"
    routed.write_text("".join(f"{with_logsource(event)}\n" for event in events))
    every, one = imported(programs, "every", events), imported(programs, "one", events[:1])
    matching: list[float] = []

    def run_peer() -> float:
        said = subprocess.check_output([peer, rules, routed], text=True).split()
        matching.append(float(said[1]))
        return float(said[0]) + float(said[1])

    contestants = {
        "peer": run_peer,
        "ours": lambda: seconds(lambda: hits(programs, every, rules, 1)),
        "our start": lambda: seconds(lambda: hits(programs, one, rules, 1)),
    }
    times = in_turn(contestants, ROUNDS)
    ours = [whole - start for whole, start in zip(times["ours"], times["our start"], strict=True)]
    print(f"Times as fast as rsigma-eval on {len(events):,} events, on one thread:")
    print(f"  with the loading of rules: {Ratio.of(times['peer'], times['ours'])}")
    print(f"  without it: {Ratio.of(matching, ours)}")
    rates = [f"{len(events) / sorted(taken)[ROUNDS // 2]:,.0f}" for taken in (ours, matching)]
    print(f"  events a second: {rates[0]} against {rates[1]}")


def at_scale(programs: Programs, dataset: Path, rules: Path) -> None:
    found: list[tuple[int, int]] = []
    taken = seconds(lambda: found.append(hits(programs, dataset, rules, 2)))
    print(f"{dataset.name}: {found[0][0]:,} hits in {taken:.1f} s, {found[0][1] / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="an output directory with Windows JSON events")
    parser.add_argument("rules", type=Path, help="a checkout of SigmaHQ's rules")
    parser.add_argument("--larger", type=Path, help="a dataset on which to measure memory")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(ROOT / "target/release", Path(scratch))
        # A child's peak memory starts at its parent's, so this comes before the events are loaded.
        if arguments.larger:
            at_scale(programs, arguments.larger, arguments.rules)
        race(programs, arguments.dataset, arguments.rules)


if __name__ == "__main__":
    main()
