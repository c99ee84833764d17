"""The demo's events with some of them spoilt, and seeded statements that the index rewrites.

Unlike the tricky events, these have sources large and regular enough for their fields to be stored.
"""

import random
import re

import pyarrow as pa
import pyarrow.parquet as pq

from support.tricky_events import quote, write_dataset
from support.views import ENTITIES, VIEWS

SPOILERS = [
    lambda raw: None,
    lambda raw: raw[: len(raw) // 2],
    lambda raw: raw.upper(),
    lambda raw: raw.replace("a", "\\u0061", 3),
    lambda raw: raw.replace(".", "_", 2),
    lambda raw: re.sub(r'^\{("\w+"):', r"{\1:null,\1:", raw),
    lambda raw: re.sub(r'":("\w+"|\d+)', r'":[\1]', raw, count=2),
    lambda raw: re.sub(r'":(\d+)', r'":\1.0', raw),
]


def write_spoilt(demo, root, seed):
    rng, tables = random.Random(seed), []
    for file in sorted(demo.glob("parquet/events/*/*.parquet")):
        table = pq.ParquetFile(file).read()
        rows = table.to_pylist()
        for row in rows:
            # DuckDB's JSON functions fail on a spoilt event, so some sources stay whole.
            if row["sourcetype"].startswith(("aws:", "azure:")) or rng.random() > 0.02:
                continue
            if rng.random() < 0.3:
                row[rng.choice(["host", "sourcetype", "event_time"])] = None
            else:
                row["raw"] = rng.choice(SPOILERS)(row["raw"])
        tables.append(pa.Table.from_pylist(rows, table.schema))
    return write_dataset(root, tables)


class Stacking:
    def __init__(self, seed, client):
        self.rng = random.Random(seed)
        self.fields = {}
        listed = "SELECT sourcetype, name, examples FROM fields WHERE examples <> [] ORDER BY ALL"
        for sourcetype, name, examples in client.query(listed)["rows"]:
            if sourcetype:
                self.fields.setdefault(sourcetype, []).append((name, examples))
        self.times = "SELECT event_time::VARCHAR FROM events WHERE row_id % 500 = 1 ORDER BY 1"
        self.times = [quote(time) for (time,) in client.query(self.times)["rows"] if time]
        self.views = {}
        for view in [*VIEWS, ENTITIES]:
            reply = client.query(f"FROM {view} ORDER BY hash(event_address), COLUMNS(*) LIMIT 40")
            names = [f'"{column["name"]}"' for column in reply["columns"]]
            self.views[view] = list(zip(names, zip(*reply["rows"], strict=True), strict=False))[2:]

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def field(self):
        """An expression, and values that it may have."""
        name, examples = self.rng.choice(self.fields[self.sourcetype])
        if self.sourcetype.startswith(("aws:", "azure:")) and self.chance(0.5):
            first, _, rest = name.partition(".")
            chained = f"(raw->'{first}'->>'$.{rest}')" if rest else f"(raw->'{first}')::VARCHAR"
            return self.pick(f"(raw->>'$.{name}')", f"(raw->>'{name}')", chained), examples
        last = name.rpartition(".")[2]
        name = self.pick(*[name] * 9, re.sub("[ .]", "_", name), last, f"$.{name}", f"{name}[0]")
        return f"field(raw, {quote(name)}{self.pick('', ', sourcetype')})", examples

    def value(self):
        if self.view:
            return self.rng.choice(self.views[self.view])
        value, examples = self.field()
        return self.pick(
            *[(value, examples)] * 6,
            (f"lower({value})", [it.lower() for it in examples]),
            (f"split_part({value}, '.', 1)", examples),
            (f"coalesce({self.field()[0]}, {value})", examples),
            ("host", ["web01"]),
        )

    def test(self, depth=0):
        if depth < 2 and self.chance(0.3):
            left, right = self.test(depth + 1), self.test(depth + 1)
            return self.pick(f"({left} AND {right})", f"({left} OR {right})", f"(NOT {left})")
        if self.chance(0.15):
            low, high = sorted(self.rng.sample(self.times, 2))
            return self.pick(
                f"(event_time {self.pick('', 'NOT ')}BETWEEN {low} AND {high})",
                f"(event_time {self.pick('>', '>=')} {low} AND event_time {self.pick('<', '<=')} {high})",
                f"(event_time::DATE = {low}::DATE)",
            )
        value, examples = self.value()
        example = self.rng.choice(examples)
        if not isinstance(example, str):
            compared = f"{self.pick('=', '>', '<=', '<>')} {example}"
            return f"({value} {'IS NULL' if example is None else compared})"
        start = self.rng.randrange(len(example) + 1) // 2
        piece = example[start : start + self.pick(3, 6, 9, 40)]
        searched = value if self.view or self.chance(0.4) else self.pick("raw", "raw", "lower(raw)")
        return self.pick(
            f"({value} {self.pick('=', '=', '<>')} {quote(example)})",
            f"({value} {self.pick('', 'NOT ')}IN ({quote(example)}, 'x'))",
            f"({value} IS {self.pick('', 'NOT ')}NULL)",
            f"({searched} {self.pick('', 'NOT ')}{self.pick('LIKE', 'ILIKE')} {quote(f'%{piece}%')})",
            f"{self.pick('has_text', 'has_text', 'contains')}({searched}, {quote(piece)})",
            f"has_ip({searched}, {quote(example)})",
            f"regexp_matches({searched}, {quote(re.escape(piece).replace(chr(92) + ' ', ' '))})",
        )

    def key(self):
        return self.pick(
            *[self.value()[0]] * 6,
            self.test(),
            "sourcetype",
            f"date_trunc('{self.pick('minute', 'hour', 'day', 'second')}', event_time)",
            f"time_bucket(INTERVAL {self.pick('90 MINUTE', '7 SECOND', quote('2 hours'))}, event_time)",
            f"strftime(event_time, '{self.pick('%d %H', '%H:%M', '%M:%S')}')",
            self.pick("hour(event_time)", "event_time::DATE", "extract(minute FROM event_time)"),
        )

    def aggregate(self, is_ordered):
        value = self.value()[0]
        if is_ordered:
            return self.pick(
                "list(event_address)[1:3]",
                f"left(string_agg(DISTINCT {value}::VARCHAR, ','), 90)",
                f"any_value({value})",
                f"mode({value})",
            )
        call = self.pick(
            *["count(*)", "count()", "COUNT( 1 )", f"count({value})", f"count(DISTINCT {value})"],
            *["min(event_time)", "max(event_time)", "min(event_address)", "max(host)"],
            *[f"max({value})", f"sum(length({value}::VARCHAR))", f"bool_or({self.test()})"],
            *[f"sum(CASE WHEN {self.test()} THEN 1 ELSE 0 END)", f"count_if({self.test()})"],
            "min(host, 2)",
        )
        return call + (f" FILTER (WHERE {self.test()})" if self.chance(0.25) else "")

    def table(self):
        """What stands after FROM, and has the columns of `events` or of the view."""
        if self.view:
            return self.pick(*[self.view] * 4, f"(FROM {self.view} WHERE {self.test()}) v")
        own = f"events WHERE sourcetype = {quote(self.sourcetype)}"
        columns = "event_address, host, sourcetype, event_time"
        return self.pick(
            *[f"(FROM {own})"] * 3,
            f"(SELECT *, {self.value()[0]} AS v FROM {own} AND {self.test()}) t",
            f"(SELECT {columns}, raw FROM (SELECT e.* FROM events e) AS {own})",
            f"(FROM {own} ORDER BY row_id LIMIT 700)",
            f"(FROM {own} QUALIFY count(*) OVER (PARTITION BY host) > 3)",
            f"(SELECT {columns}, replace(raw, 'e', 'a') AS raw FROM {own})",
            f"(SELECT * REPLACE (replace(raw, '1', '2') AS raw) FROM {own})",
            f"(SELECT DISTINCT {columns}, raw FROM {own})",
            f"(FROM {own} UNION ALL FROM {own} AND {self.test()})",
        )

    def statement(self, is_ordered=False):
        """With `is_ordered`, its answer depends on the order in which DuckDB meets rows."""
        self.view = self.rng.choice(list(self.views)) if self.chance(0.3) else None
        self.sourcetype = self.rng.choice(list(self.fields))
        rows = f"{self.table()} WHERE {self.pick('true', self.test(), self.test())}"
        if not self.view and self.chance(0.4):
            own = f"sourcetype = {quote(self.sourcetype)}"
            is_json = self.sourcetype.startswith(("aws:", "azure:"))
            rows = (
                f"events WHERE {own if is_json or self.chance(0.5) else 'true'} AND {self.test()}"
            )
        keys = ", ".join(self.key() for _ in range(self.pick(1, 1, 2)))
        aggregates = f"{self.aggregate(is_ordered)}, {self.aggregate(False)}"
        grouped = f"SELECT {keys}, {aggregates} FROM {rows} GROUP BY ALL"
        if is_ordered:
            return self.pick(grouped, grouped, f"{grouped} UNION ALL {grouped}")
        value = self.value()[0]
        return self.pick(
            *[grouped] * 4,
            f"{grouped} HAVING count(*) > 1 ORDER BY count(*) DESC LIMIT 20",
            f"SELECT {aggregates} FROM {rows}",
            f"SELECT DISTINCT {keys} FROM {rows}",
            f"SELECT event_address, {keys} FROM {rows} LIMIT 30",
            f"SELECT * FROM {rows} LIMIT 5",
            f"SELECT {value} k, count(*), sum(count(*)) OVER () FROM {rows} GROUP BY ROLLUP (k)",
            f"""WITH t AS (SELECT host, {value} AS k FROM {rows})
                SELECT count(*), count(DISTINCT k) FROM t UNION ALL SELECT count(k), 0 FROM t
                ORDER BY ALL""",
            f"""WITH t AS (SELECT host, {value} AS k FROM {rows})
                SELECT t.k, count(*), count(field(e.raw, 'eventName')) FROM t
                LEFT JOIN (FROM events WHERE row_id % 300 = 0) e ON e.host = t.host GROUP BY 1""",
        )
