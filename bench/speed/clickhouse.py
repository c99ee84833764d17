"""Us beside ClickHouse (`chdb-core`), which runs in this process with no protocol or ledger."""

import json
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from chdb import session

from .contestants import THREADS, Ours
from .measures import Bench, Build, milliseconds, report
from .timing import Ratio, in_turn, seconds

Rows = list[list[object]]

PAIRS = Path(__file__).with_name("pairs")
TARGETS = {"tuned": "at least 5", "held_out": "", "views": "at least 1"}
ROUNDS = 7
# ClickHouse gets its best: sorted tables, dictionaries, and a text index.
LAYOUT = "ENGINE = MergeTree ORDER BY (sourcetype, host, event_time)"
EVENTS = f"""CREATE TABLE events (event_address String, row_id Int64,
    event_time DateTime64(6, 'UTC'), host LowCardinality(String), source LowCardinality(String),
    sourcetype LowCardinality(String), raw String CODEC(ZSTD(1)),
    INDEX words lower(raw) TYPE text(tokenizer = splitByNonAlpha))
    {LAYOUT} SETTINGS index_granularity = 1024"""
TYPES = {"event_address": "String", "event_time": "DateTime64(6, 'UTC')"}
ROWS_PER_REPLY = 100_000


class ClickHouse:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.session = session.Session(str(directory / "clickhouse"))
        self.rows(f"SET max_threads = {THREADS}, use_query_condition_cache = 0")
        self.rows("CREATE DATABASE logs")
        self.rows("USE logs")

    def rows(self, sql: str) -> Rows:
        lines = str(self.session.query(sql, "JSONCompactEachRow")).split("\n")
        return [json.loads(line) for line in lines if line]

    def load_events(self, dataset: Path) -> None:
        columns = "event_address, row_id, event_time, host, source, sourcetype, raw"
        files = literal(dataset / "parquet/events/*/*.parquet")
        self.rows(EVENTS)
        self.rows(f"INSERT INTO events SELECT {columns} FROM file({files})")
        self.rows("OPTIMIZE TABLE events FINAL")

    def load_view(self, name: str, ours: Ours) -> None:
        def declared(column: dict[str, str]) -> str:
            usual = "Int64" if column["type"] == "BIGINT" else "LowCardinality(String)"
            return f"`{column['name']}` {TYPES.get(column['name'], usual)}"

        columns = ours.client.query(f"FROM {name} LIMIT 0")["columns"]
        self.rows(f"CREATE TABLE {name} ({', '.join(map(declared, columns))}) {LAYOUT}")
        file = self.directory / "view.jsonl"
        with file.open("w") as output:
            output.writelines(json.dumps(row) + "\n" for row in every_row(name, ours))
        self.rows(f"INSERT INTO {name} FROM INFILE {literal(file)} FORMAT JSONCompactEachRow")
        self.rows(f"OPTIMIZE TABLE {name} FINAL")

    def close(self) -> None:
        self.session.close()


def literal(path: Path) -> str:
    return "'" + str(path).replace("\\", "\\\\").replace("'", "\\'") + "'"


def every_row(view: str, ours: Ours) -> Iterator[list[object]]:
    ((count,),) = ours.client.query(f"SELECT count(*) FROM {view}")["rows"]
    shares = 2 * count // ROWS_PER_REPLY + 1
    for share in range(shares):
        reply = ours.client.query(f"FROM {view} WHERE hash(event_address) % {shares} = {share}")
        if reply["truncated"]:
            raise SystemExit(f"A share of {view} did not fit in one reply.")
        for address, time, *others in reply["rows"]:
            yield [address, time.replace("T", " ").removesuffix("Z"), *others]


def compare(bench: Bench, build: Build) -> None:
    with closing(ClickHouse(bench.programs.scratch)) as peer:
        load = seconds(partial(peer.load_events, bench.dataset))
        cost = Ratio([build.seconds / load])
        report("Build time / ClickHouse's load and merge", cost, f"at most 2; {load:.1f} s")
        caps = "--max-rows", str(ROWS_PER_REPLY), "--max-output-bytes", str(64 << 20)
        server = [*bench.programs.server(bench.dataset, bench.index), *caps]
        with closing(Ours([*server, "--max-cell-bytes", str(1 << 20)])) as ours:
            for view in ours.client.call("sql_schema")["views"].keys() - {"about"}:
                peer.load_view(view, ours)
        with closing(bench.indexed()) as ours:
            for name, target in TARGETS.items():
                race_pairs(name, target, lambda sql: ours.client.query(sql)["rows"], peer.rows)


def race_pairs(
    name: str, target: str, ours: Callable[[str], Rows], theirs: Callable[[str], Rows]
) -> None:
    print(f"\n{'Median ms':<24}{'ours':>9}{'theirs':>9}   ClickHouse / ours")
    ratios = {}
    for query, pair in tomllib.loads((PAIRS / f"{name}.toml").read_text()).items():
        asks = {
            "ours": partial(ours, pair["ours"]),
            "theirs": partial(theirs, pair.get("clickhouse", pair["ours"])),
        }
        mine, other = ([list(map(str, row)) for row in ask()] for ask in asks.values())
        if mine != other or not mine:
            print(f"{query:<24}left out; {'the rows differ' if mine else 'it finds no rows'}")
            continue
        times = in_turn({who: partial(seconds, ask) for who, ask in asks.items()}, ROUNDS)
        ratios[query] = Ratio.of(times["theirs"], times["ours"])
        columns = "".join(f"{milliseconds(each):>9}" for each in times.values())
        print(f"{query:<24}{columns}   {ratios[query]}", flush=True)
    if ratios:
        mean = Ratio.geometric_mean(ratios.values())
        report(f"{len(ratios)} queries of {name}.toml, ClickHouse / ours", mean, target)
        query, least = min(ratios.items(), key=lambda item: item[1].median)
        report(f"  the least: {query}", least, "at least 1" if name == "tuned" else "")
