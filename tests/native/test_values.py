"""Every DuckDB type reaches the client unaltered, alone and nested."""

import hashlib
import json
import math
import random
import struct
from datetime import UTC, date, datetime, timedelta

import duckdb
import pytest

# An expression, and its JSON as docs/queries.md defines it.
VALUES = [
    ("NULL", None),
    ("true", True),
    ("(-128)::TINYINT", -128),
    ("(-32768)::SMALLINT", -32768),
    ("2147483647", 2**31 - 1),
    ("255::UTINYINT", 255),
    ("65535::USMALLINT", 65535),
    ("4294967295::UINTEGER", 2**32 - 1),
    (f"{2**53}", 2**53),
    (f"-{2**53}", -(2**53)),
    (f"{2**53 + 1}", str(2**53 + 1)),
    (f"'{-(2**63)}'::BIGINT", str(-(2**63))),
    (f"{2**64 - 1}::UBIGINT", str(2**64 - 1)),
    ("7::HUGEINT", 7),
    (f"'{-(2**127)}'::HUGEINT", str(-(2**127))),
    (f"'{2**128 - 1}'::UHUGEINT", str(2**128 - 1)),
    (f"'{-(7**200)}'::BIGNUM", str(-(7**200))),
    ("1.10", "1.10"),
    (f"'-0.{'9' * 38}'::DECIMAL(38, 38)", f"-0.{'9' * 38}"),
    (f"'{'9' * 28}.0123456789'::DECIMAL(38, 10)", f"{'9' * 28}.0123456789"),
    ("0.1::FLOAT", 0.1),
    ("5e-324::DOUBLE", 5e-324),
    ("0.1::DOUBLE + 0.2::DOUBLE", 0.1 + 0.2),
    ("'nan'::DOUBLE", "NaN"),
    ("'inf'::FLOAT", "Infinity"),
    ("'-inf'::DOUBLE", "-Infinity"),
    ("''", ""),
    ("'a' || chr(0) || 'é😀\"\\'", 'a\0é😀"\\'),
    ("''::BLOB", ""),
    (r"'a\x00\xFF\x5Cx41'::BLOB", r"a\x00\xFF\x5Cx41"),
    ("'0101'::BIT", "0101"),
    ("'b'::ENUM('a', 'b')", "b"),
    ("'ffffffff-0000-4000-8000-000000000001'::UUID", "ffffffff-0000-4000-8000-000000000001"),
    ("'POINT (1 2.5)'::GEOMETRY", "POINT (1 2.5)"),
    ("get_type(1)", "INTEGER"),
    ("DATE '2000-02-29'", "2000-02-29"),
    ("DATE '0001-12-31 (BC)'", "0000-12-31"),
    ("DATE '0044-03-15 (BC)'", "-0043-03-15"),
    ("DATE '5877641-06-25'", "+5877641-06-25"),
    ("DATE 'infinity'", "infinity"),
    ("DATE '-infinity'", "-infinity"),
    ("TIME '24:00:00'", "24:00:00"),
    ("TIME '01:02:03.5'", "01:02:03.500"),
    ("'01:02:03.000000007'::TIME_NS", "01:02:03.000000007"),
    ("TIMETZ '01:02:03-05:30'", "01:02:03-05:30"),
    ("TIMETZ '01:02:03+15:59:59'", "01:02:03+15:59:59"),
    ("TIMETZ '01:02:03+00'", "01:02:03Z"),
    ("TIMESTAMP '1969-12-31 23:59:59.999999'", "1969-12-31T23:59:59.999999"),
    ("TIMESTAMP '290308-01-01 (BC) 00:00:00'", "-290307-01-01T00:00:00"),
    ("'2018-08-20 01:02:03'::TIMESTAMP_S", "2018-08-20T01:02:03"),
    ("'2018-08-20 01:02:03.004'::TIMESTAMP_MS", "2018-08-20T01:02:03.004"),
    ("'1960-08-20 01:02:03.123456789'::TIMESTAMP_NS", "1960-08-20T01:02:03.123456789"),
    ("TIMESTAMPTZ '2018-08-20 01:02:03+09'", "2018-08-19T16:02:03Z"),
    ("'2018-08-20 01:02:03.000000001+00'::TIMESTAMPTZ_NS", "2018-08-20T01:02:03.000000001Z"),
    ("TIMESTAMPTZ 'infinity'", "infinity"),
    ("'-infinity'::TIMESTAMP_S", "-infinity"),
    ("'-infinity'::TIMESTAMP_NS", "-infinity"),
    ("INTERVAL 0 SECONDS", "PT0S"),
    ("INTERVAL '14 months 3 days 100 hours 6.5 seconds'", "P1Y2M3DT100H6.5S"),
    ("INTERVAL '1 month -2 days -1 microsecond'", "P1M-2DT-0.000001S"),
    ("INTERVAL 10 SECONDS", "PT10S"),
    ("""'{"a":NaN,"a":1e999}'::JSON""", '{"a":NaN,"a":1e999}'),
    ("'null'::JSON", "null"),
    (f"to_json({2**100})", str(2**100)),
    (f"{{'a': [{2**100}]}}::VARIANT", {"a": [str(2**100)]}),
    ("{'d': 1.10, 'f': 2.5::DOUBLE, 'i': 7}::VARIANT", {"d": "1.10", "f": 2.5, "i": 7}),
    ("'text'::VARIANT", "text"),
    ("'-inf'::DOUBLE::VARIANT", "-Infinity"),
    ("['nan'::DOUBLE]::VARIANT", "[NaN]"),
    (f"'{'9' * 28}.0123456789'::DECIMAL(38, 10)::VARIANT", f"{'9' * 28}.0123456789"),
    ("[]", []),
    ("[[1, NULL], NULL, []]", [[1, None], None, []]),
    ("[[1, 2], [3, 4]]::INTEGER[2][2]", [[1, 2], [3, 4]]),
    ("(1, 'a')", [1, "a"]),
    ("{'b': 1, 'a': {'c': NULL}}", {"b": 1, "a": {"c": None}}),
    ("MAP {'k': 1, '': NULL}", {"k": 1, "": None}),
    ("MAP {[1, 2]: 'a', []: 'b'}", [{"key": [1, 2], "value": "a"}, {"key": [], "value": "b"}]),
    (
        "MAP {'$serde_json::private::RawValue': '1'}",
        [{"key": "$serde_json::private::RawValue", "value": "1"}],
    ),
    ("union_value(b := 2)::UNION(a INTEGER, b INTEGER)", {"tag": "b", "value": 2}),
]


def strict(value):
    """Text that tells `1` from `1.0` and `true`, and that a bare NaN cannot enter."""
    return json.dumps(value, allow_nan=False)


@pytest.mark.parametrize(("expression", "expected"), VALUES, ids=[sql[:40] for sql, _ in VALUES])
def test_a_value_is_the_same_alone_and_nested(session, expression, expected):
    reply = session.query(
        f"SELECT v, [v, NULL], {{'f': v}}, MAP {{1: [v]}} FROM (SELECT {expression} AS v), range(2)"
    )
    row = [expected, [expected, None], {"f": expected}, [{"key": 1, "value": [expected]}]]
    assert strict(reply["rows"]) == strict([row, row])
    assert not reply["truncated"]


def test_the_values_above_cover_every_type_of_the_engine():
    """Fails when an upgrade of DuckDB brings a type that nobody has looked at."""
    types = duckdb.sql("SELECT DISTINCT logical_type FROM duckdb_types() WHERE internal")
    covered = {"NULL", "TUPLE"}
    for expression, _ in VALUES:
        name = duckdb.sql(f"SELECT typeof({expression})").fetchall()[0][0]
        covered.add({"[]": "LIST", "2]": "ARRAY"}.get(name[-2:], name.split("(")[0]))
    assert {name for (name,) in types.fetchall()} - covered == set()


def test_random_times_and_floats_agree_with_python(session):
    rng = random.Random(3)
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    micros = [rng.randrange(-62 * 10**15, 253 * 10**15) for _ in range(2000)]
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in micros]
    doubles = [number if math.isfinite(number) else -0.0 for number in doubles]
    [[instants, dates, numbers]] = session.query(
        f"SELECT [make_timestamptz(m) FOR m IN l[:900]], [make_timestamp(m)::DATE FOR m IN l], "
        f"{[repr(number) for number in doubles[:900]]}::DOUBLE[] FROM (SELECT {micros} AS l)"
    )["rows"]
    expected = [epoch + timedelta(microseconds=count) for count in micros]
    assert [datetime.fromisoformat(text) for text in instants] == expected[:900]
    assert [date.fromisoformat(text) for text in dates] == [time.date() for time in expected]
    assert strict(numbers) == strict(doubles[:900])


def test_a_blob_casts_back_to_the_same_bytes(session):
    every_byte = bytes(range(256))
    [[text]] = session.query(f"SELECT unhex('{every_byte.hex()}')")["rows"]
    assert duckdb.execute("SELECT ?::VARCHAR::BLOB", [text]).fetchall() == [(every_byte,)]


def test_nested_values_that_differ_from_row_to_row_agree_with_duckdb(livefire):
    """Over several chunks, and through a filter and a join, which leave vectors in other forms."""
    sql = """
        SELECT i, CASE WHEN i % 5 > 0 THEN {'l': range(i % 4), 's': s, 'a': [[i], NULL]} END,
               MAP {s: [{'n': nullif(i % 3, 0)}]}, [s, repeat(s, 9)]
        FROM range(7000) t(i) JOIN (VALUES (0, 'even'), (1, 'odd')) u(parity, s) ON i % 2 = parity
        WHERE i % 3 <> 1"""
    limits = ("--max-rows", 9000, "--max-output-bytes", 4_000_000)
    rows = livefire.data(*limits, "query", "--statement", sql)["rows"]
    assert sorted(rows) == sorted(list(row) for row in duckdb.sql(sql).fetchall())


def test_a_very_deep_value_is_its_json_text(session):
    [[text]] = session.query(f"SELECT '{'[' * 150}1{']' * 150}'::INTEGER{'[]' * 150}")["rows"]
    assert text == f"{'[' * 150}1{']' * 150}"


def test_duplicate_names_survive_and_no_rows_still_have_columns(session):
    reply = session.query("SELECT 1 AS a, 'x' AS a, [1.5] AS \"A\" WHERE false")
    assert reply["columns"] == [
        {"name": "a", "type": "INTEGER"},
        {"name": "a", "type": "VARCHAR"},
        {"name": "A", "type": "DECIMAL(2,1)[]"},
    ]
    assert (reply["rows"], reply["row_count"], reply["truncated"]) == ([], 0, False)


def test_the_hosts_zone_and_locale_change_nothing(livefire):
    sql = """
        SELECT t::VARCHAR, t::DATE, hour(t), year(t), t AT TIME ZONE 'America/New_York', upper('i'),
               (SELECT min(event_time)::VARCHAR FROM events)
        FROM (SELECT TIMESTAMPTZ '2018-08-20 23:30:00' AS t)"""
    plain, abroad = (
        livefire.data("query", "--statement", sql, env=env) | {"elapsed_ms": 0, "output_bytes": 0}
        for env in ({"TZ": "UTC"}, {"TZ": "Pacific/Auckland", "LC_ALL": "th_TH.UTF-8"})
    )
    assert plain == abroad
    expected = ["2018-08-20 23:30:00+00", "2018-08-20", 23, 2018, "2018-08-20T19:30:00", "I"]
    assert plain["rows"][0][:6] == expected


def test_the_digests_are_of_the_documented_bytes(session):
    def sha256(document):
        text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
        return hashlib.sha256(text.encode()).hexdigest()

    sql = " SELECT 'é' || chr(10) || chr(1), [1.5::DOUBLE, 1e300], {'b': 1, 'a': 2}; -- as sent"
    reply = session.query(sql, max_rows=500, max_cell_bytes=99)
    assert reply["sql_sha256"] == hashlib.sha256(sql.encode()).hexdigest()
    caps = {"max_rows": 100, "max_output_bytes": 262144, "max_cell_bytes": 99}
    assert reply["request_sha256"] == sha256({"sql_sha256": reply["sql_sha256"], **caps})
    assert reply["result_sha256"] == sha256({"columns": reply["columns"], "rows": reply["rows"]})
