"""The index gives the answers of the plain path. LIVEFIRE_TEST_SEED tries other cases."""

import uuid
from datetime import datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from support.both_paths import BothPaths
from support.programs import Programs
from support.tricky_events import SEED, STATEMENTS, Tricky, quote, write_dataset


@pytest.fixture(scope="module")
def tricky():
    return Tricky(SEED, rows=20_000)


@pytest.fixture(scope="module")
def both(tmp_path_factory, tricky):
    home = tmp_path_factory.mktemp("tricky")
    programs = Programs(home, tricky.write(home / "dataset"))
    yield BothPaths(programs)
    programs.close()


def test_seeded_statements_get_the_same_answers(both, tricky):
    before = len(both.paths())
    replies = [both.compare(tricky.statement()) for _ in range(STATEMENTS)]
    # A fallback or an empty result would agree whatever the index did.
    found_events = [reply for reply in replies if reply and reply["rows"] and reply["rows"][0][0]]
    assert len(found_events) > 0.5 * STATEMENTS
    assert both.paths()[before:].count("index") > 0.75 * STATEMENTS


@pytest.mark.parametrize("test", ["has_text(raw, {})", "lower(field(raw, 'user')) = lower({})"])
def test_no_word_is_lost_to_its_escapes(both, tricky, test):
    for word in tricky.words[:60]:
        found = test.format(quote(word))
        assert both.compare(f"SELECT count(*), sum(hash(raw)) FROM events WHERE {found}")


@pytest.mark.parametrize(
    "statement",
    [
        "FROM events",
        "SELECT count(*) FROM events",
        "SELECT count(*), sum(hash(e)) FROM events e WHERE raw IS DISTINCT FROM 'x'",
        "SELECT events.raw FROM EVENTS WHERE (raw->>'EventID') = '10' AND sourcetype = 'json'",
        "SELECT text FROM events e(a, b, c, d, e, text) WHERE text LIKE '%mimikatz%' AND #6 = #6"
        " AND EXISTS (SELECT 1 AS raw ORDER BY raw)",
        "FROM events ORDER BY event_time, row_id LIMIT 5",
        "FROM events ORDER BY event_time DESC, row_id LIMIT 99 OFFSET 1500",
        "SELECT raw, row_id AS n FROM events WHERE reverse(raw) LIKE '%ztakimim%' ORDER BY n DESC",
        "SELECT raw, row_id FROM events WHERE length(raw) % 500 = 480 ORDER BY 2 LIMIT 100",
        """SELECT (SELECT max(raw) FROM events WHERE contains(raw, 'Kerberos')),
            (SELECT max(raw) FROM events WHERE contains(raw, 'mimikatz'))""",
        "DESCRIBE SELECT * FROM events",
        "WITH sources AS (SELECT raw FROM events WHERE row_id = 7) FROM sources",
    ],
)
def test_the_index_answers(both, statement):
    assert both.path_of(statement) == "index"


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT avg(port) FROM events",
        "SELECT median(length(host)), max(raw) FROM events",
        "SELECT raw FROM events USING SAMPLE 5 (reservoir, 7)",
        "SELECT raw FROM events WHERE row_id IN (SELECT max(row_id) FROM events)",
        # Through a view, DuckDB runs the guard first.
        "SELECT max(raw) FROM events WHERE (raw->>'user') LIKE '%mimi%' AND json_valid(raw)",
    ],
)
def test_the_plain_path_answers_where_it_does_better(both, statement):
    assert both.path_of(statement) == "parquet"


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT count(*) FROM events WHERE (raw->>'user') = 'never written'",
        "SELECT rw, raw FROM events",
        "SELECT raw FROM events_scan()",
    ],
)
def test_failures_are_the_same(both, statement):
    found, expected = (
        client.refusal("sql_query", {"statement": statement})
        for client in (both.indexed, both.plain)
    )
    # Which malformed event is met first is a race.
    assert (found["code"], found["message"][:30]) == (expected["code"], expected["message"][:30])


@pytest.mark.parametrize("counted", ["*", "raw"])
def test_a_window_sees_only_the_filtered_partition(both, counted):
    one_day = "FROM events WHERE event_date = '2024-03-02'"
    windowed = f"SELECT max(n) FROM (SELECT count({counted}) OVER (PARTITION BY port) n {one_day})"
    grouped = f"SELECT max(n) FROM (SELECT count({counted}) n {one_day} GROUP BY port)"
    assert both.compare(windowed)["rows"] == both.compare(grouped)["rows"]


def test_columns_of_other_types_are_stored_or_left_to_the_plain_path(programs, tmp_path):
    stored = {
        "raw": ["one", "two", None],
        "sourcetype": [1, 2, None],
        "flag": [True, False, None],
        "ratio": [float("nan"), -0.0, None],
        "small": pa.array([0.5, -2, None], pa.float32()),
        "byte": pa.array([255, 0, None], pa.uint8()),
        "short": pa.array([-32768, 1, None], pa.int16()),
        "huge": pa.array([2**64 - 1, 1, None], pa.uint64()),
        "local time": [datetime(1, 1, 1), datetime(2024, 2, 29), None],
        "nanos": pa.array([1, -1, None], pa.timestamp("ns")),
        "clock": [time(23, 59), time(), None],
        "document": pa.array(['{"a": 1}', "[]", None], pa.json_()),
    }
    unstored = {
        "tags": [["a"], [], None],
        "price": [Decimal("1.10"), Decimal("-2.00"), None],
        "id": pa.array([uuid.UUID(int=7).bytes, None, None], pa.uuid()),
    }
    lacking = pa.table({"raw": ["from a file with fewer columns"], "sourcetype": [3]})
    programs.dataset = write_dataset(tmp_path / "dataset", [pa.table(stored | unstored), lacking])
    both = BothPaths(programs)

    assert both.built["unstored_columns"] == list(unstored)
    assert "tags, price, id" in both.indexed.call("database_info")["index"]["notice"]
    readable = "SELECT * EXCLUDE (tags, price, id) FROM events"
    for test in ["true", "byte > 200", "huge > 2", "short < 0", "ratio = 0", "sourcetype = 2"]:
        assert both.path_of(f"{readable} WHERE raw <> '' AND ({test} OR raw IS NULL)") == "index"
    assert both.path_of("FROM events") == "parquet"
    assert both.path_of("SELECT raw FROM events WHERE price > 0") == "parquet"
