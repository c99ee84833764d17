"""Times `livefire-data import` beside DuckDB's own COPY to Parquet, on generated JSON Lines,
and `livefire-data redact` beside that import.

Needs the `duckdb` package, and free disk space for the input. With --scale 10 the file is
imported ten times over, under ten names, to show that memory does not grow with the input.
"""

import argparse
import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

CLI = Path(__file__).resolve().parents[1] / "target/release/livefire-data"
COPY = """
import sys, duckdb
source, target = (path.replace("'", "''") for path in sys.argv[1:])
duckdb.connect().execute(f"COPY (FROM read_json_objects('{source}')) TO '{target}'")
"""
PROGRAMS = ["svchost", "powershell", "cmd", "chrome", "outlook", "rundll32", "teams", "msiexec"]


@dataclass(order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def event(rng: random.Random, seconds: float, has_secret: bool = False) -> str:
    """About a kilobyte, shaped like a process creation from Sysmon."""
    image, parent = (rf"C:\Windows\System32\{name}.exe" for name in rng.sample(PROGRAMS, 2))
    user = f"user{rng.randrange(500):03}"
    secret = f" --password {rng.getrandbits(64):x}" if has_secret else ""
    fields = {
        "ProcessGuid": f"{{{rng.getrandbits(128):032x}}}",
        "ProcessId": rng.randrange(65_536),
        "Image": image,
        "CommandLine": rf'"{image}" -k C:\Users\{user}\AppData\{rng.getrandbits(32):x}.tmp{secret}',
        "User": rf"EXAMPLE\{user}",
        "LogonId": hex(rng.getrandbits(24)),
        "IntegrityLevel": "Medium",
        "ParentImage": parent,
        "ParentProcessId": rng.randrange(65_536),
    }
    header = {
        "EventID": 1,
        "Channel": "Microsoft-Windows-Sysmon/Operational",
        "Hostname": f"ws{rng.randrange(200):03}.example.com",
        "Execution": {"ProcessID": 2740, "ThreadID": rng.randrange(9000)},
        "Message": "Process Create:\r\n" + "\r\n".join(f"{k}: {v}" for k, v in fields.items()),
        "@timestamp": datetime.fromtimestamp(seconds, UTC).isoformat(),
    }
    return json.dumps(header | fields, separators=(",", ":")) + "\n"


def generate(path: Path, size: int, days: int, secret_share: float) -> None:
    """The events' times are in random order, which is the hardest case."""
    rng = random.Random(1)
    with path.open("w") as log:
        while size > 0:
            seconds = 1_500_000_000 + rng.random() * days * 86_400
            size -= log.write(event(rng, seconds, has_secret=seconds % 1 < secret_share))


def measure(*command: str | Path) -> Cost:
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command[0]} exited with {child.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def measure_import(folder: Path, logs: Path) -> Cost:
    cost = measure(CLI, "import", "--into", folder / "dataset", logs)
    shutil.rmtree(folder / "dataset")
    return cost


def measure_redaction(folder: Path, logs: Path, rules: list[str]) -> Cost:
    original, copy = folder / "dataset", folder / "masked"
    measure(CLI, "import", "--into", original, logs)
    cost = measure(CLI, "redact", "--output-root", original, "--into", copy, *rules)
    shutil.rmtree(original)
    shutil.rmtree(copy)
    return cost


def show(label: str, cost: Cost) -> None:
    times = f"{cost.seconds:6.1f} s {cost.cpu_seconds:6.1f} s of CPU"
    print(f"{label:<22} {times} {cost.peak_megabytes:6.0f} MB at peak", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--days", type=int, default=7, help="how many days the events span")
    parser.add_argument("--runs", type=int, default=3, help="the fastest of these is shown")
    parser.add_argument("--scale", type=int, default=1, help="also import this many copies")
    parser.add_argument("--files", type=int, help="also import this many small gzip files")
    parser.add_argument(
        "--redact", type=float, help="also redact, with a secret in this share of the events"
    )
    parser.add_argument("--rule", action="append", default=[], help="such as --rule=--field=ssn")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        log = folder / "logs/0.jsonl"
        log.parent.mkdir()
        generate(log, args.megabytes * 1_000_000, args.days, args.redact or 0)
        copy = (sys.executable, "-c", COPY, log, folder / "copy.parquet")
        runs = [(measure_import(folder, log), measure(*copy)) for _ in range(args.runs)]
        ours, theirs = min(run[0] for run in runs), min(run[1] for run in runs)
        show("livefire-data import", ours)
        show("DuckDB COPY", theirs)
        time_ratio, cpu_ratio = ours.seconds / theirs.seconds, ours.cpu_seconds / theirs.cpu_seconds
        print(f"ratio: {time_ratio:.2f} in time, {cpu_ratio:.2f} in CPU", flush=True)

        if args.redact is not None:
            redaction = min(measure_redaction(folder, log, args.rule) for _ in range(args.runs))
            show("livefire-data redact", redaction)
            print(f"ratio to import: {redaction.seconds / ours.seconds:.2f} in time", flush=True)
        if args.scale > 1:
            for number in range(1, args.scale):
                os.link(log, log.with_stem(str(number)))
            show(f"import, {args.scale} times over", measure_import(folder, log.parent))
        if args.files:
            (folder / "small").mkdir()
            archive = gzip.compress(event(random.Random(1), 1_500_000_000).encode())
            for number in range(args.files):
                (folder / f"small/{number}.json.gz").write_bytes(archive)
            show(f"import, {args.files} files", measure_import(folder, folder / "small"))


if __name__ == "__main__":
    main()
