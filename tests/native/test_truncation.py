"""A reply stays under its ceilings, and says what was cut, why, and how to get the rest."""

import pytest

from support.hunts import reply_bytes


@pytest.mark.parametrize(
    ("total", "asked", "returned"), [(100, None, 100), (101, None, 100), (9, 3, 3), (500, 400, 100)]
)
def test_rows_are_cut_at_the_lower_of_request_and_ceiling(session, total, asked, returned):
    reply = session.query(f"FROM range({total})", max_rows=asked)
    assert reply["rows"] == [[number] for number in range(returned)]
    assert reply["truncated"] == ("truncation" in reply) == (returned < total)
    if reply["truncated"]:
        assert reply["truncation"]["rows_cut_by"] == "max_rows"
        assert "total_rows" not in reply
        assert list(reply).index("truncation") < list(reply).index("rows")


@pytest.mark.parametrize(
    ("statement", "advice", "next_page"),
    [
        ("FROM range(9) t(i) ORDER BY i", "add OFFSET 3", " OFFSET 3"),
        ("FROM range(9) t(i) ORDER BY i LIMIT 8", "add OFFSET 3", " OFFSET 3"),
        ("FROM range(9) t(i) ORDER BY i OFFSET 0", "raise the OFFSET by 3", " + 3"),
        ("SELECT any_value(i) FROM range(9) t(i) GROUP BY i ORDER BY i", "no ties", " OFFSET 3"),
    ],
)
def test_following_the_hint_gives_the_next_page(session, statement, advice, next_page):
    assert advice in session.query(statement, max_rows=3)["truncation"]["hint"]
    assert session.query(statement + next_page, max_rows=3)["rows"] == [[3], [4], [5]]


@pytest.mark.parametrize(
    ("statement", "useless"),
    [
        ("FROM events", "OFFSET"),
        ("FROM (FROM events ORDER BY row_id)", "OFFSET"),
        ("FROM events ORDER BY random()", "OFFSET"),
        ("SELECT row_id, count(*) FROM events GROUP BY 1", "Aggregate"),
    ],
)
def test_a_hint_names_no_way_out_that_would_not_work(session, statement, useless):
    assert useless not in session.query(statement, max_rows=3)["truncation"]["hint"]


def test_rows_beyond_the_cut_are_never_computed(session):
    assert session.query("FROM range(9000000000000000000)")["row_count"] == 100


@pytest.mark.parametrize(
    "ending",
    [
        "",
        " ; \n",
        " -- all;",
        "; -- all",
        " OFFSET 0",
        " /* é */ LIMIT 900",
        " LIMIT 3",
        " LIMIT 50%",
    ],
)
def test_an_ordered_result_is_cut_after_ordering(session, ending):
    reply = session.query(f"SELECT i, i FROM range(5000) t(i) ORDER BY 1 DESC{ending}", max_rows=2)
    assert [column["name"] for column in reply["columns"]] == ["i", "i"]
    assert (reply["rows"], reply["truncated"]) == ([[4999, 4999], [4998, 4998]], True)


@pytest.mark.parametrize(
    "sql",
    [
        "SUMMARIZE SELECT row_id FROM events ORDER BY 1",
        "SUMMARIZE FROM (SELECT row_id FROM events)",
        "SELECT count(*) FROM events UNION ALL SELECT 0 ORDER BY 1 DESC",
        "PIVOT (SELECT 1 AS one FROM events) ON one IN (1) USING count(*)",
    ],
)
def test_the_row_cap_never_reaches_a_statements_input(session, sql):
    assert session.call("database_info")["rows"] in session.query(sql, max_rows=1)["rows"][0]


def test_a_full_reply_keeps_its_rows_whole(session):
    reply = session.query("SELECT i, repeat('x', 10000) FROM range(100) t(i)")
    assert reply["rows"] == [[number, "x" * 10000] for number in range(26)]
    assert reply["truncation"]["rows_cut_by"] == "max_output_bytes"


@pytest.mark.parametrize(
    ("expression", "kept"),
    [
        ("'aé😀😀'", "aé😀"),
        (r"'a\xFF\xFE\xFD'::BLOB", r"a\xFF\xFE"),
        ("range(100000)", "[0,1,2,3,4"),
    ],
)
def test_a_cell_is_cut_between_characters(session, expression, kept):
    reply = session.query(f"SELECT '0123456789', {2**64}, {expression}", max_cell_bytes=10)
    assert reply["rows"] == [["0123456789", str(2**64), kept]]
    notes = reply["truncation"]
    assert (notes["cells_cut_by"], notes["cell_bytes"]) == ("max_cell_bytes", 10)
    assert notes["cut_cells"] == [[0, 2]]


def test_a_request_cannot_raise_the_cell_ceiling(session):
    reply = session.query("SELECT repeat('x', 40000)", max_cell_bytes=50000)
    assert reply["rows"] == [["x" * 32768]]


@pytest.mark.parametrize("ceiling", [4096, 262144])
@pytest.mark.parametrize("huge_row", [0, 5])
def test_one_huge_event_leaves_room_for_the_others(livefire, ceiling, huge_row):
    sql = (
        "SELECT i, raw, raw, encode(raw) FROM (SELECT i, "
        f"if(i = {huge_row}, repeat(chr(1), 3000000), 'small') AS raw FROM range(20) t(i))"
    )
    reply = livefire.data("--max-output-bytes", ceiling, "query", "--statement", sql)
    assert [row[0] for row in reply["rows"]] == list(range(20))
    assert {row for row, _ in reply["truncation"]["cut_cells"]} == {huge_row}


@pytest.mark.parametrize("ceiling", [2048, 4096, 16384])
def test_no_reply_exceeds_the_ceiling_and_ids_do_not_move_the_cut(livefire, ceiling):
    options = ("--max-output-bytes", ceiling)
    client = livefire.serve(*options, "--hunt-id", "h" * 64)
    for sql in [
        "SELECT * FROM events ORDER BY row_id",
        "SELECT repeat('\"', i * 7), NULL AS nothing FROM range(100) t(i)",
        f"SELECT {', '.join(['1'] * 1500)} FROM range(9)",
        f"SELECT length('{'x' * 20000}')",
    ]:
        reply = client.query(sql)
        assert reply["truncated"]
        assert reply["rows"] or "Not even one row" in reply["truncation"]["hint"]
        assert reply["rows"] or ceiling == 2048
        assert reply["output_bytes"] == reply_bytes(reply) <= ceiling
        once = livefire.data(*options, "query", "--statement", sql)
        assert once["result_sha256"] == reply["result_sha256"]
    for sql in ["SELECT error(repeat(chr(1), 100000))", f"SELECT * FROM {'x' * 20000}"]:
        assert reply_bytes({"error": client.refusal("sql_query", {"statement": sql})}) <= ceiling
