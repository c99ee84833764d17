"""One function for each group of targets. Each prints its rows of the results."""

import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .contestants import BareDuckDb, Contestant, Ours, Peer, Programs, QueryFailed
from .queries import Group, Query, awkward_queries
from .timing import Ratio, Times, crowd, first_answer, in_turn, race, seconds

AGENTS = 10
QUICK_ROUNDS = 9
"""A query that takes milliseconds is repeated more, so that one hiccup does not decide."""
NOTHING = Query("SELECT 1", "awkward", "SELECT 1")


@dataclass(frozen=True)
class Bench:
    programs: Programs
    peer_program: Path
    dataset: Path
    queries: list[Query]
    rounds: int

    @property
    def index(self) -> Path:
        return self.programs.scratch / "index"

    def indexed(self) -> Ours:
        return Ours(self.programs.server(self.dataset, self.index))

    def plain(self) -> Ours:
        return Ours(self.programs.server(self.dataset, None))

    def peer(self) -> Peer:
        return Peer(self.peer_program, self.dataset, self.programs.scratch)

    def bare(self) -> BareDuckDb:
        return BareDuckDb(self.dataset, self.programs.scratch)

    def group(self, group: Group) -> list[Query]:
        return [query for query in self.queries if query.group == group]


@dataclass(frozen=True)
class Build:
    seconds: float
    peak_bytes: int
    rows: int
    index_bytes: int
    dataset_bytes: int


def report(measure: str, figure: object, target: str = "") -> None:
    print(f"{measure:<58} {figure!s:<26} {target}".rstrip(), flush=True)


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f} MB"


def milliseconds(times: list[float]) -> str:
    return f"{statistics.median(times) * 1000:,.1f}"


@contextmanager
def warmed(**starts: Callable[[], Contestant]) -> Iterator[dict[str, Contestant]]:
    with ExitStack() as stack:
        started = {name: stack.enter_context(closing(start())) for name, start in starts.items()}
        for contestant in started.values():
            contestant.ask(Query("warm", "awkward", "SELECT max(strlen(raw)) FROM events"))
        yield started


def build_index(programs: Programs, dataset: Path, index: Path) -> Build:
    built, peak = programs.data("index", *programs.options(dataset, index))
    sizes = built["rows"], built["index_bytes"], built["dataset_bytes"]
    return Build(built["elapsed_ms"] / 1000, peak, *sizes)


def queries(bench: Bench, build: Build) -> None:
    results: dict[Query, Times] = {}
    print(f"{'Median ms':<20}{'index':>9}{'plain':>9}{'duckdb':>9}{'peer':>9}   peer / index")
    everyone = warmed(index=bench.indexed, plain=bench.plain, duckdb=bench.bare, peer=bench.peer)
    with everyone as contestants:
        for query in bench.queries:
            try:
                times = results[query] = race(contestants, query, bench.rounds)
            except QueryFailed as error:
                _leave_out(query, error)
                continue
            columns = "".join(f"{milliseconds(times[name]):>9}" for name in contestants)
            ratio = Ratio.of(times["peer"], times["index"])
            print(f"{query.name:<20}{columns}   {ratio}", flush=True)
    print()

    def ratios(group: Group, above: str, below: str) -> dict[str, Ratio]:
        chosen = ((query, times) for query, times in results.items() if query.group == group)
        return {query.name: Ratio.of(times[above], times[below]) for query, times in chosen}

    def mean(group: Group, above: str, below: str) -> Ratio:
        return Ratio.geometric_mean(ratios(group, above, below).values())

    report("Workload, peer / index", mean("workload", "peer", "index"), "at least 10")
    report("Workload, DuckDB alone / index", mean("workload", "duckdb", "index"))
    report("Workload, peer / plain", mean("workload", "peer", "plain"), "at least 1")
    report("Workload, peer / DuckDB alone", mean("workload", "peer", "duckdb"))
    report("Rare or absent keyword, peer / index", mean("rare", "peer", "index"), "at least 50")
    name, least = min(ratios("rare", "peer", "index").items(), key=lambda item: item[1].median)
    report(f"  the least: {name}", least, "at least 50")
    report("Common keyword, peer / index", mean("common", "peer", "index"))
    scans = [times["peer"] for query, times in results.items() if query.name == "rare ILIKE"]
    for scan in scans:
        cost = Ratio([build.seconds / one for one in scan])
        report("Build time / the peer's keyword scan", cost, "at most 10")
    slowdowns = {query: Ratio.of(t["index"], t["plain"]).median for query, t in results.items()}
    close_calls = [query for query, slowdown in slowdowns.items() if slowdown > 0.7]
    _never_slower(bench, close_calls)


def _never_slower(bench: Bench, close_calls: list[Query]) -> None:
    """Times again, more often, where the two paths were close, and where Parquet is at its best."""
    with warmed(index=bench.indexed, plain=bench.plain) as contestants:
        plain = contestants["plain"]
        assert isinstance(plain, Ours)
        sample = "SELECT event_address, event_time::VARCHAR, host FROM events LIMIT 1 OFFSET 15000"
        (event,) = plain.client.query(sample)["rows"] or [["", "2000-01-01", ""]]
        chosen = close_calls + awkward_queries(*(str(value) for value in event))
        results = {query.name: race(contestants, query, QUICK_ROUNDS) for query in chosen}
    print(f"\n{'Median ms':<20}{'index':>9}{'plain':>9}   index / plain")
    ratios = {name: Ratio.of(times["index"], times["plain"]) for name, times in results.items()}
    for name, times in results.items():
        columns = f"{milliseconds(times['index']):>9}{milliseconds(times['plain']):>9}"
        print(f"{name:<20}{columns}   {ratios[name]}")
    name, worst = max(ratios.items(), key=lambda item: item[1].median)
    print()
    report(f"Any one query, index / plain; the worst: {name}", worst, "at most 1.2")


def hunt(bench: Bench, asked: list[Query]) -> None:
    print(f"\n{'Median ms':<20}{'index':>9}{'plain':>9}   plain / index")
    ratios = []
    with warmed(index=bench.indexed, plain=bench.plain) as contestants:
        for query in asked:
            try:
                times = race(contestants, query, bench.rounds)
            except QueryFailed as error:
                _leave_out(query, error)
                continue
            ratios.append(Ratio.of(times["plain"], times["index"]))
            columns = "".join(f"{milliseconds(each):>9}" for each in times.values())
            print(f"{query.name:<20}{columns}   {ratios[-1]}", flush=True)
    if ratios:
        mean = Ratio.geometric_mean(ratios)
        report(f"{len(ratios)} statements of the hunt, plain / index", mean, "at least 15")


def _leave_out(query: Query, error: QueryFailed) -> None:
    print(f"{query.name:<20}left out; {' '.join(str(error).split())[:200]}")


def start(bench: Bench, image: str) -> None:
    starts: dict[str, Callable[[], Contestant]] = {
        "peer": bench.peer,
        "with the index": bench.indexed,
        "without it": bench.plain,
    }
    if _has_image(image):
        launch = "launch-command", "server", "--runtime", "docker", "--image", image
        command, _ = bench.programs.data(
            *launch, *bench.programs.options(bench.dataset, bench.index)
        )
        starts["in Docker"] = partial(Ours, command["argv"])
    else:
        report("Start to first answer in Docker", f"not run: no image {image}")
    timed = {name: partial(first_answer, one) for name, one in starts.items()}
    times = in_turn(timed, max(bench.rounds, 5))
    peer = times.pop("peer")
    for name, ours in times.items():
        target = "at most 0.5" if name == "in Docker" else "at most 0.25"
        detail = f"{target}; {milliseconds(ours)} and {milliseconds(peer)} ms"
        report(f"Start to first answer {name}, ours / peer", Ratio.of(ours, peer), detail)


def _has_image(image: str) -> bool:
    inspect = ["docker", "image", "inspect", image]
    if not shutil.which("docker"):
        return False
    return subprocess.run(inspect, capture_output=True, check=False).returncode == 0


def overhead(bench: Bench) -> None:
    def median_of_many(contestant: Contestant) -> float:
        return statistics.median(seconds(partial(contestant.ask, NOTHING)) for _ in range(50))

    with closing(bench.indexed()) as ours, closing(bench.peer()) as peer:
        timed = {"ours": partial(median_of_many, ours), "peer": partial(median_of_many, peer)}
        times = in_turn(timed, QUICK_ROUNDS)
    detail = f"at most 3; {milliseconds(times['ours'])} and {milliseconds(times['peer'])} ms"
    report("SELECT 1, ours / peer", Ratio.of(times["ours"], times["peer"]), detail)


def ten_agents(bench: Bench) -> None:
    workload = bench.group("workload")
    with ExitStack() as stack:
        ours = [stack.enter_context(closing(bench.indexed())) for _ in range(AGENTS)]
        peers = [stack.enter_context(closing(bench.peer())) for _ in range(AGENTS)]
        for one, other in zip(ours, peers, strict=True):
            one.ask(NOTHING)
            other.ask(NOTHING)
        timed = {"ours": partial(crowd, ours, workload), "peer": partial(crowd, peers, workload)}
        times = in_turn(timed, bench.rounds)
        peak = max(agent.peak_memory() for agent in ours)
    detail = f"at least 8; {milliseconds(times['ours'])} and {milliseconds(times['peer'])} ms"
    report("Ten agents' throughput, ours / peer", Ratio.of(times["peer"], times["ours"]), detail)
    report("  peak memory of one server and its worker", megabytes(peak))


def growth(bench: Bench, build: Build, larger: Path) -> None:
    index = bench.programs.scratch / "larger-index"
    large_build = build_index(bench.programs, larger, index)
    chosen = bench.group("workload") + bench.group("rare")
    totals: Times = {"small": [0.0] * bench.rounds, "large": [0.0] * bench.rounds}
    ratios = {}
    large_server = bench.programs.server(larger, index)
    with closing(bench.indexed()) as small, closing(Ours(large_server)) as large:
        for query in chosen:
            agents = {"small": small, "large": large}
            timed = {
                name: partial(seconds, partial(one.ask, query)) for name, one in agents.items()
            }
            times = in_turn(timed, bench.rounds)
            ratios[query.name] = Ratio.of(times["large"], times["small"])
            for name, total in totals.items():
                total[:] = map(sum, zip(total, times[name], strict=True))
        peaks = f"{megabytes(small.peak_memory())}, {megabytes(large.peak_memory())}"
    rows = large_build.rows / build.rows
    limit = f"at most {1.1 * rows:.1f}"
    total_ratio = Ratio.of(totals["large"], totals["small"])
    report(f"{rows:.1f} times the rows: total query time", total_ratio, limit)
    name, worst = max(ratios.items(), key=lambda item: item[1].median)
    report(f"  the query that grew most: {name}", worst)
    report("  build time", Ratio([large_build.seconds / build.seconds]), limit)
    report("  peak query memory, before and after", peaks)
    peaks = f"{megabytes(build.peak_bytes)}, {megabytes(large_build.peak_bytes)}"
    report("  peak build memory, before and after", peaks)


def index_size(build: Build) -> None:
    cores = os.cpu_count()
    print(f"{build.rows:,} rows in {megabytes(build.dataset_bytes)} of Parquet; {cores} cores\n")
    size = Ratio([build.index_bytes / build.dataset_bytes])
    report("Index size / dataset size", size, f"at most 1; {megabytes(build.index_bytes)}")
    report("Build", f"{build.seconds:.1f} s, {megabytes(build.peak_bytes)} of memory")
