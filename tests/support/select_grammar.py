"""Composes seeded statements from DuckDB's SELECT grammar.

Every query has the columns of COLUMNS, so any query can stand wherever `events` can. Rows are
only picked (by LIMIT, OFFSET or DISTINCT ON) where their order is total, so that every statement
has one right set of rows.
"""

import random
from dataclasses import dataclass, replace

COLUMNS = ["row_id", "event_time", "host", "raw"]
LISTED = ", ".join(COLUMNS)
WORDS = ["mimikatz", "Kerberos", "example.org", "192.0.2.5", "EventID", "Image", "user", "user"]
SIZES = [0, 1, 2, 3, 7, 50, 99, 100, 101, 102, 200, 500, 2047, 2048, 2049, 2500]


@dataclass(frozen=True)
class Query:
    sql: str
    # The order of its rows is total, apart from rows that are equal.
    is_ordered: bool = False
    # It can be the arm of a set operation without parentheses.
    is_bare: bool = False
    # An ORDER BY on it can use expressions, and not only its columns.
    is_select: bool = True


class SelectGrammar:
    def __init__(self, seed, events):
        """`events` is the `Tricky` that wrote the dataset."""
        self.rng = random.Random(seed)
        self.events = events

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def statement(self):
        query = self.query(self.pick(0, 0, 1, 1, 2, 3))
        start = self.pick(*[""] * 6, "-- é LIMIT 1\n", "/* ( */ ")
        end = self.pick(*[""] * 6, ";", " ; \n", " -- LIMIT 1", "; -- the end")
        return replace(query, sql=start + query.sql + end)

    def query(self, depth):
        forms = [self.select] * 4 + [self.set_operation, self.with_cte] * min(depth, 1)
        query = self.pick(*forms)(depth)
        while self.chance(0.4):
            query = self.modified(replace(query, sql=f"({query.sql})", is_bare=False))
        return query

    # The modifiers.

    def modified(self, query):
        """The query with an ORDER BY, a limit, both or neither after it."""
        if self.chance(0.45 if query.is_ordered else 0.7):
            query = self.sorted(query)
        return self.limited(query) if query.is_ordered and self.chance(0.7) else query

    def sorted(self, query):
        keys = ["event_time", "event_time", "row_id", "row_id", "host", "1", "2", "#2"]
        if query.is_select:
            keys += ["length(raw)", "row_id % 7", "host COLLATE nocase"]
        leading = self.rng.sample(keys, self.pick(0, 1, 1, 1, 2))
        total = [*leading, *self.pick(COLUMNS, ["1", "2", "3", "4"])]
        order = ", ".join(key + self.direction() for key in total)
        order = self.pick(*[order] * 7, "ALL" + self.direction())
        return replace(query, sql=f"{query.sql} ORDER BY {order}", is_ordered=True, is_bare=False)

    def direction(self):
        return self.pick("", "", " ASC", " DESC", " DESC") + self.pick(
            *[""] * 6, " NULLS FIRST", " NULLS LAST"
        )

    def limited(self, query):
        size, skipped = self.pick(*SIZES, *SIZES[5:]), self.pick(0, 1, 1, 2, 3, 3, 7, 7, 20, 101)
        rows = self.pick(
            *[size] * 12, f"{size:_}", f"{size} + 1", f"(SELECT {size})", "ALL", "NULL", "3%"
        )
        clause = self.pick(
            *[f"LIMIT {rows}"] * 5,
            *[f"LIMIT {rows} OFFSET {skipped}", f"OFFSET {skipped}"] * 2,
            f"OFFSET {skipped} LIMIT {rows}",
            f"FETCH FIRST {size} ROWS ONLY",
            f"OFFSET {skipped} ROWS FETCH NEXT {size} ROWS ONLY",
        )
        return replace(query, sql=f"{query.sql} {clause}", is_bare=False)

    # The kinds of query.

    def set_operation(self, depth):
        arms = [self.query(depth - 1) for _ in range(self.pick(2, 2, 3))]
        sql, *others = (arm.sql if arm.is_bare else f"({arm.sql})" for arm in arms)
        for arm in others:
            operator = self.pick(
                *["UNION", "UNION ALL", "UNION ALL", "UNION BY NAME", "UNION ALL BY NAME"],
                *["EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"],
            )
            sql += f" {operator} {arm}"
        return self.modified(Query(sql, is_select=False))

    def with_cte(self, depth):
        name, inner = self.pick("t", "t", "events"), self.query(depth - 1).sql
        how = self.pick("", "", "MATERIALIZED ", "NOT MATERIALIZED ")
        cte = f"{name} AS {how}({inner})"
        if name == "t" and self.chance(0.15):
            step = "SELECT row_id // 64, event_time, host, raw FROM t WHERE row_id > 0"
            cte = f"RECURSIVE t AS (FROM ({inner}) UNION ALL {step})"
        body = self.select(0, name)
        if self.chance(0.3):
            body = self.modified(replace(body, sql=f"({body.sql})"))
        return Query(f"WITH {cte} {body.sql}", body.is_ordered)

    def select(self, depth, relation=None):
        source = relation or self.source(depth)
        has_subquery = depth > 0 and self.chance(0.25)
        test = self.subquery_test(depth - 1) if has_subquery else self.test()
        where = f" WHERE {test}" if self.chance(0.85 if source == "events" else 0.2) else ""
        rest = f"FROM {source}{where}"
        kind = self.rng.random()
        if kind < 0.7:
            outputs = self.outputs()
            sql = self.pick(
                *[f"SELECT {outputs} {rest}"] * 4, f"FROM {source} SELECT {outputs}{where}"
            )
            # A plain scan keeps the order of the files.
            is_scan = source == "events" and not relation and not has_subquery
            return self.modified(Query(sql, is_ordered=is_scan, is_bare=True))
        if kind < 0.77:
            sql = f"SELECT DISTINCT ON ({self.pick('host', 'row_id % 300')}) {LISTED} {rest}"
            query = self.sorted(Query(sql))
            return self.limited(query) if self.chance(0.5) else query
        ranked = f"(PARTITION BY host ORDER BY {self.pick('', 'event_time DESC, ')}{LISTED})"
        totals = "count(*) AS row_id, min(event_time) AS event_time, host, max(raw) AS raw"
        groups = self.pick("ALL", "host", "3", "ROLLUP (host)", "GROUPING SETS ((host), ())")
        sql = self.pick(
            f"SELECT DISTINCT {LISTED} {rest}",
            f"SELECT DISTINCT length(raw)::BIGINT AS row_id, NULL::TIMESTAMPTZ AS event_time,"
            f" host, left(raw, 2) AS raw {rest}",
            f"SELECT {totals} {rest} GROUP BY {groups}{self.pick('', ' HAVING count(*) > 1')}",
            f"SELECT {LISTED} {rest} QUALIFY row_number() OVER {ranked} <= {self.pick(1, 40)}",
            f"SELECT rank() OVER w AS row_id, event_time, host, raw {rest} WINDOW w AS {ranked}",
        )
        return self.modified(Query(sql, is_bare=True, is_select=False))

    def outputs(self):
        return self.pick(
            *[LISTED] * 8,
            "-row_id AS row_id, event_time, host, raw",
            "row_id % 50 AS row_id, event_time, lower(host) AS host, raw[:20] AS raw",
            "COLUMNS('^(row_id|event_time|host|raw)$')",
            "COLUMNS(lambda name: name IN ('row_id', 'event_time', 'host', 'raw'))",
        )

    def source(self, depth):
        if depth == 0:
            row = "(7::BIGINT, NULL::TIMESTAMPTZ, 'web01', 'mimikatz')"
            values = f"(VALUES {row}, {row}) v({LISTED})"
            return self.pick(*["events"] * 20, "EVENTS AS e", "(TABLE events)", values)
        inner = f"({self.query(depth - 1).sql})"
        keys = f"(SELECT DISTINCT row_id + 1 AS k FROM {inner})"
        join = self.pick("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN")
        return self.pick(
            *[inner] * 4,
            *["events"] * 2,
            f"{inner} s({LISTED})",
            f"(SELECT * REPLACE (row_id * 2 AS row_id) FROM {inner})",
            f"(FROM {inner} USING SAMPLE 100%)",
            f"events {join} {keys} ON row_id = k",
            f"{inner} s, LATERAL (SELECT unnest([1, 2]) AS copy WHERE s.row_id % 2 = 0)",
        )

    # The filters.

    def test(self):
        word, number = self.pick(*WORDS), self.rng.randrange(self.events.rows)
        text = self.pick(
            f"raw LIKE '%{word}%'", f"raw ILIKE '%{word}%'", f"contains(raw, '{word}')"
        )
        other = self.pick(
            f"row_id {self.pick('<', '>=', '<>')} {number}",
            f"row_id BETWEEN {number} AND {number + self.pick(*SIZES)}",
            f"event_time {self.pick('<', '>')} '{self.events.time(number)}'",
            f"host {self.pick('=', '<>')} 'web01'",
            "length(raw) % 3 = 0",
        )
        return self.pick(text, text, text, other, f"{text} AND {other}", f"({text} OR {other})")

    def subquery_test(self, depth):
        inner = self.query(depth).sql
        return self.pick(
            f"row_id {self.pick('', '', 'NOT ')}IN (SELECT row_id FROM ({inner}))",
            f"row_id >= (SELECT max(row_id) FROM ({inner})) - 150",
            f"EXISTS (FROM ({inner}) i(a, b, c, d) WHERE a = row_id + 1)",
            f"{self.test()} AND row_id > ALL (SELECT row_id // 2 FROM ({inner}))",
        )
