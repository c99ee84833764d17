#!/usr/bin/env python3
"""Times a later server's start and a few searches on datasets of growing size.

It measures the indexes that it is given, so that a large one is built only once.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from speed.contestants import Ours, Programs  # noqa: E402
from speed.measures import megabytes, milliseconds  # noqa: E402
from speed.queries import Query  # noqa: E402
from speed.timing import first_answer, in_turn, seconds  # noqa: E402

ROUNDS = 5
SEARCH = "SELECT host, count(*) FROM events WHERE has_text(raw, '{}') GROUP BY 1 ORDER BY 1"
STATEMENTS = {
    "A rare word": SEARCH.format("fodhelper"),
    "An absent word": SEARCH.format("zzqxevilzz"),
    "A common word": SEARCH.format("svchost"),
    "Stacking a field": """SELECT field(raw, 'eventName'), count(*) FROM events
        WHERE sourcetype = 'aws:cloudtrail' GROUP BY 1 ORDER BY 2 DESC, 1""",
    "Stacking a view": "SELECT process_name, count(*) FROM processes GROUP BY 1 ORDER BY 1",
}


def show(measure: str, figures: list[str]) -> None:
    print(f"{measure:<36}" + "".join(f"{figure:>14}" for figure in figures), flush=True)


def measure(commands: dict[str, list[str]]) -> None:
    starts = {name: partial(first_answer, partial(Ours, it)) for name, it in commands.items()}
    for label, rounds in [("First server's", 1), ("A later server's", ROUNDS)]:
        times = in_turn(starts, rounds)
        show(f"{label} first answer, ms", list(map(milliseconds, times.values())))
    with ExitStack() as stack:
        servers = {name: stack.enter_context(closing(Ours(it))) for name, it in commands.items()}
        infos = [server.client.call("database_info") for server in servers.values()]
        if any(info["index"]["status"] != "ready" for info in infos):
            sys.exit("An index is not in use. `livefire-data index` builds it.")
        show("Events", [f"{info['rows']:,}" for info in infos])
        for label, sql in STATEMENTS.items():
            query = Query(label, "workload", sql)
            asks = {name: partial(seconds, partial(it.ask, query)) for name, it in servers.items()}
            show(f"{label}, ms", list(map(milliseconds, in_turn(asks, ROUNDS).values())))
        show("Peak memory", [megabytes(server.peak_memory()) for server in servers.values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--case", type=Path, nargs=2, action="append", required=True, metavar=("DATASET", "INDEX")
    )
    cases = parser.parse_args().case
    with tempfile.TemporaryDirectory(prefix="livefire-bench-") as scratch:
        programs = Programs(ROOT / "target/release", Path(scratch))
        measure({str(case): [*programs.server(*case), "--reuse-digests"] for case in cases})


if __name__ == "__main__":
    main()
