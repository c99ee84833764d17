"""The server gives what plain DuckDB gives, whatever the shape of the statement.

LIVEFIRE_TEST_SEED tries other cases, and LIVEFIRE_TEST_STATEMENTS more of them.
"""

from collections import Counter
from datetime import datetime

import duckdb
import pyarrow.compute as pc
import pytest

from support.programs import Programs
from support.select_grammar import LISTED, Query, SelectGrammar
from support.tricky_events import SEED, STATEMENTS, Tricky

# Only the cap on rows cuts a reply.
ROOMY = ("--max-rows", 3000, "--max-output-bytes", 50_000_000)


class Engines:
    """Plain DuckDB, a server without an index, and a server with one."""

    def __init__(self, programs):
        self.programs = programs
        self.internal_errors = 0
        index = programs.home / "index"
        programs.data("index", "--index-dir", index)
        self.servers = {
            "plain": programs.serve(*ROOMY),
            "indexed": programs.serve(*ROOMY, "--index-dir", index, "--hunt-id", "indexed"),
        }
        self.oracle = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2})
        files = [str(path) for path in sorted(programs.dataset.rglob("*.parquet"))]
        self.oracle.execute(
            f"SET TimeZone = 'UTC'; CREATE VIEW events AS FROM read_parquet({files})"
        )

    def unoptimised(self, sql):
        self.oracle.execute("PRAGMA disable_optimizer")
        try:
            return self.oracle.sql(sql).to_arrow_table()
        finally:
            self.oracle.execute("PRAGMA enable_optimizer")

    def compare(self, query, max_rows):
        """The number of rows that DuckDB gives, or None if it rejects the statement."""
        optimiser_fails = False
        try:
            expected = self.oracle.sql(query.sql).to_arrow_table()
        except duckdb.InternalException:
            # The optimiser of DuckDB 2.0.1 fails on a few valid statements. The server's settings
            # avoid some of that, and then its answer must be right.
            expected, optimiser_fails = self.unoptimised(query.sql), True
        except duckdb.Error:
            expected = None
        for name, server in self.servers.items():
            arguments = {"statement": query.sql, "max_rows": max_rows}
            reply = server.result("sql_query", arguments)["structuredContent"]
            if optimiser_fails and "INTERNAL Error" in reply.get("error", {}).get("message", ""):
                self.internal_errors += 1
                continue
            case = f"{name} server, max_rows {max_rows}: {query.sql}"
            assert ("error" in reply) == (expected is None), f"{case}\n{reply.get('error')}"
            if expected is not None:
                assert_is_start_of(reply, expected, max_rows, query.is_ordered, case)
        return None if expected is None else len(expected)

    def answers_from_the_index(self):
        with (self.programs.ledger_dir / "indexed.jsonl").open("rb") as ledger:
            return sum(b'"answered_from":"index"' in line for line in ledger)


def assert_is_start_of(reply, expected, max_rows, is_ordered, case):
    assert reply["truncated"] == (len(expected) > max_rows), case
    assert [column["name"] for column in reply["columns"]] == expected.column_names, case
    rows = [(id, time and datetime.fromisoformat(time), *rest) for id, time, *rest in reply["rows"]]
    assert len(rows) == min(len(expected), max_rows), case
    if is_ordered:
        assert rows == rows_of(expected.slice(0, max_rows)), case
    elif rows:
        has_an_id_of_ours = pc.field("row_id").isin([row[0] for row in rows] + [0])
        assert Counter(rows) <= Counter(rows_of(expected.filter(has_an_id_of_ours))), case


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


@pytest.fixture(scope="module")
def events():
    return Tricky(SEED, rows=6_000)


@pytest.fixture(scope="module")
def engines(tmp_path_factory, events):
    home = tmp_path_factory.mktemp("grammar")
    programs = Programs(home, events.write(home / "dataset"))
    yield Engines(programs)
    programs.close()


def test_seeded_statements_get_the_answers_of_plain_duckdb(engines, events):
    grammar, outcomes = SelectGrammar(SEED, events), Counter()
    for _ in range(STATEMENTS):
        max_rows = grammar.pick(*[100] * 20, *[5] * 10, 1, 1, 2500)
        rows = engines.compare(grammar.statement(), max_rows)
        outcomes[{None: "rejected", 0: "empty"}.get(rows) or ("whole", "cut")[rows > max_rows]] += 1
    outcomes["from the index"] = engines.answers_from_the_index()
    outcomes["internal errors"] = engines.internal_errors
    print(dict(outcomes))
    # A rejection, an empty result or a fallback to Parquet would agree whatever the server did.
    assert outcomes["rejected"] + outcomes["internal errors"] < 0.05 * STATEMENTS
    assert min(outcomes[kind] for kind in ("whole", "cut", "from the index")) > 0.2 * STATEMENTS


@pytest.mark.parametrize(
    "statement",
    [
        "({} ORDER BY row_id LIMIT 500) OFFSET 200",
        "({} ORDER BY row_id DESC LIMIT 200) ORDER BY row_id",
        "({} WHERE raw LIKE '%user%' LIMIT 3) ORDER BY row_id DESC",
        "(({} WHERE raw LIKE '%user%' ORDER BY row_id OFFSET 5) LIMIT 300) ORDER BY 1 DESC LIMIT 4",
        "({} ORDER BY row_id LIMIT 150) LIMIT 2000",
    ],
)
def test_a_parenthesised_query_keeps_its_own_modifiers(engines, statement):
    query = Query(statement.format(f"SELECT {LISTED} FROM events"), is_ordered=True)
    assert engines.compare(query, max_rows=100) >= 3
