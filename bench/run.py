#!/usr/bin/env python3
"""Times us beside the fastest SQL MCP server and beside ClickHouse, and prints ratios.

Without --dataset or --corpus it runs on generated demo data. docs/performance.md has the method.
"""

import argparse
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from speed import clickhouse, measures, queries  # noqa: E402
from speed.contestants import Programs, install_peer  # noqa: E402

PARTS = ["queries", "clickhouse", "hunt", "start", "overhead", "agents", "growth"]


def absolute(text: str) -> Path:
    return Path(text).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--dataset", type=absolute, help="an output directory [the corpus's, or demo data]")
    add("--corpus", type=absolute, help="the folder with workload.json and questions.json")
    add("--larger", type=absolute, help="a dataset like --dataset with ten times the rows")
    add("--hunt", type=absolute, help="a ledger, whose statements are timed on --dataset")
    add("--demo-rows", type=positive, default=500_000, help="events of demo data [%(default)s]")
    add("--rounds", type=positive, default=3, help="times that each is timed [%(default)s]")
    add("--only", choices=PARTS, nargs="+", default=PARTS, help="the parts to run")
    add("--image", default="livefire-mcp", help="the Docker image to start [%(default)s]")
    add("--bin", type=absolute, default=ROOT / "target/release", help="where our programs are")
    add("--peer", type=absolute, default=ROOT / "target/peer", help="the peer's own environment")
    arguments = parser.parse_args()
    if not (arguments.bin / "livefire-data").exists():
        parser.error(f"{arguments.bin} holds no livefire-data; run `make build`")
    if arguments.corpus and not (arguments.corpus / "workload.json").exists():
        parser.error(f"{arguments.corpus} holds no workload.json")
    return arguments


def generate(programs: Programs, rows: int) -> Path:
    dataset = programs.scratch / f"demo-{rows}"
    programs.data("demo", str(dataset), "--rows", str(rows))
    return dataset


def run(arguments: argparse.Namespace, programs: Programs) -> None:
    dataset, larger = arguments.dataset, arguments.larger
    if arguments.corpus:
        dataset = dataset or arguments.corpus / "public-logs"
        asked = queries.corpus_workload(arguments.corpus)
        asked += queries.keyword_searches("BankingWAFRole", "svchost", "24.151.103.17")
    else:
        asked = queries.demo_workload()
        asked += queries.keyword_searches("billing-desk", "Mozilla", "203.0.113.66")
    if not dataset:
        dataset = generate(programs, arguments.demo_rows)
        if "growth" in arguments.only and not larger:
            larger = generate(programs, 10 * arguments.demo_rows)

    peer = install_peer(arguments.peer)
    bench = measures.Bench(programs, peer, dataset, asked, arguments.rounds)
    build = measures.build_index(programs, dataset, bench.index)
    measures.index_size(build)
    if "queries" in arguments.only:
        print()
        measures.queries(bench, build)
    if "clickhouse" in arguments.only:
        clickhouse.compare(bench, build)
    if "hunt" in arguments.only and arguments.hunt:
        measures.hunt(bench, queries.of_ledger(arguments.hunt))
    elif "hunt" in arguments.only:
        measures.report("A hunt's statements", "not run: no --hunt")
    if "start" in arguments.only:
        measures.start(bench, arguments.image)
    if "overhead" in arguments.only:
        measures.overhead(bench)
    if "agents" in arguments.only:
        measures.ten_agents(bench)
    if "growth" in arguments.only and larger:
        measures.growth(bench, build, larger)
    elif "growth" in arguments.only:
        measures.report("Ten times the rows", "not run: no --larger")


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="livefire-bench-") as scratch:
        run(arguments, Programs(arguments.bin, Path(scratch)))


if __name__ == "__main__":
    main()
