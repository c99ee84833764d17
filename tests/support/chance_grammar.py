"""Composes seeded statements that leave something to chance, as hunters' statements do.

They tie, group without an order, collect lists, pick any row and add floats. None of them calls
`random()` or reads the clock.
"""

import random

KEYS = ["host", "sourcetype", "left(raw, 3)", "length(raw) % 9", "row_id % 700", "event_date"]
VALUES = ["event_address", "host", "left(raw, 12)", "row_id % 11", "event_time"]


class ChanceGrammar:
    def __init__(self, seed, condition):
        """`condition` gives a filter on the columns of `events`."""
        self.rng = random.Random(seed)
        self.condition = condition

    def pick(self, *options):
        return self.rng.choice(options)

    def where(self):
        listed = ", ".join(str(self.rng.randrange(40)) for _ in range(self.pick(3, 5, 12)))
        first = self.condition()
        return self.pick(
            *[first] * 3,
            f"({first}) OR ({self.condition()})",
            f"NOT ({first})",
            f"row_id % 40 IN ({listed}) AND ({first})",
            f"list_contains([{listed}], row_id % 40) AND length(raw) > 9",
            "length(raw) % 3 = 0",
            f"row_id > {self.rng.randrange(9000)} AND ({first})",
            f"host IN ('web01', 'WEB02', 'LabSZ') AND ({first})",
        )

    def aggregate(self):
        value, key = self.pick(*VALUES), self.pick(*KEYS)
        return self.pick(
            *["count(*)", f"min({value})", "sum(length(raw))", f"count(DISTINCT {value})"] * 2,
            f"list({value})[1:4]",
            f"list({value} ORDER BY {key})[:3]",
            f"list(DISTINCT {value} ORDER BY {value})[:3]",
            f"list_sort(list({value}))[:3]",
            f"left(string_agg(DISTINCT ({value})::TEXT, ','), 90)",
            f"{self.pick('any_value', 'first', 'last', 'mode')}({value})",
            f"{self.pick('arg_max', 'arg_min')}({value}, {key})",
            f"max_by({value}, {key}, 3)",
            f"{self.pick('sum', 'avg', 'stddev', 'var_pop', 'median')}(sqrt(row_id) / 7)",
            f"entropy({key})",
            "approx_quantile(length(raw), 0.3)",
            "reservoir_quantile(row_id, 0.5, 50)",
            f"approx_top_k({value}, 2)",
            f"left(json_group_array({value}), 60)",
            "min(CASE WHEN row_id % 2 = 0 THEN INTERVAL 1 DAY ELSE INTERVAL 24 HOUR END)",
        )

    def window(self):
        value, key, other = self.pick(*VALUES), self.pick(*KEYS), self.pick(*KEYS)
        function = self.pick(
            "row_number()", "rank()", "count(*)", f"lag({value})", f"first({value})", "ntile(3)"
        )
        return f"{function} OVER (PARTITION BY {key} ORDER BY {other})"

    def events(self, depth):
        """A relation with the columns of `events`."""
        if depth == 0 or self.rng.random() < 0.45:
            return f"(FROM events WHERE {self.where()})"
        inner, other = self.events(depth - 1), self.events(depth - 1)
        join = self.pick("JOIN", "LEFT JOIN", "SEMI JOIN", "ANTI JOIN")
        partners = f"(SELECT row_id + {self.pick(0, 1, 7)} AS k FROM {other})"
        return self.pick(
            f"(FROM {inner} {self.order(*KEYS)} LIMIT {self.pick(5, 300, 3000)})",
            f"(FROM {inner} {self.pick('UNION ALL', 'UNION ALL', 'UNION', 'EXCEPT')} FROM {other})",
            f"(SELECT e.* FROM {inner} e {join} {partners} ON row_id = k)",
            f"(SELECT e.* FROM {inner} e ASOF JOIN {partners} ON row_id >= k)",
            f"(FROM {inner} WHERE host IN (SELECT host FROM {other}))",
            f"(FROM {inner} QUALIFY hash({self.window()}) % 2 = 0)",
            f"(SELECT DISTINCT ON ({self.pick(*KEYS)}) * FROM {inner})",
            f"(WITH t AS {inner} FROM t WHERE row_id > (SELECT median(row_id) FROM t))",
            f"(FROM {inner} USING SAMPLE 200 ROWS (reservoir, 5))",
        )

    def order(self, *keys):
        return self.pick("", *[f"ORDER BY {self.pick(*keys)}{self.pick('', ' DESC')}"] * 2)

    def statement(self):
        source = self.pick(f"events WHERE {self.where()}", self.events(1), self.events(2))
        key, value = self.pick(*KEYS), self.pick(*VALUES)
        totals = ", ".join(self.aggregate() for _ in range(self.pick(1, 1, 2, 3)))
        grouped = f"SELECT {key} AS k, count(*) AS n, {totals} FROM {source} GROUP BY 1"
        query = self.pick(
            *[f"{grouped} {self.order('n', 'n', 'k')}"] * 5,
            f"WITH g AS ({grouped}) SELECT * FROM g {self.order('n')}",
            f"{grouped} UNION ALL ({grouped} ORDER BY n LIMIT 3)",
            f"SELECT {totals} FROM {source}",
            *[f"SELECT event_address, {value} FROM {source} {self.order(*KEYS)}"] * 3,
            f"SELECT DISTINCT {key}, {value} FROM {source} {self.order('1')}",
            f"SELECT event_address, {self.window()} FROM {source} {self.order(*KEYS)}",
            f"SELECT host COLLATE nocase AS k, count(*) FROM {source} GROUP BY 1",
        )
        return query + self.pick("", "", " LIMIT 7", " LIMIT 20 OFFSET 3", " -- LIMIT 1", ";")
