"""A cut grouping says how many rows it has, and `verify` holds it to that."""

import pytest

from support.forger import rewrite

KEY = "row_id % 500"
GROUPS = f"SELECT {KEY} AS k, count(*) AS n FROM events GROUP BY k"
LISTS = f"SELECT {KEY} AS k, list(raw)[1][:9] FROM events WHERE has_text(raw, '') GROUP BY k"
TOTALS = {
    GROUPS: 500,
    f"{GROUPS} ORDER BY n DESC; -- the commonest": 500,
    f"{GROUPS} HAVING k < 200": 200,
    f"{GROUPS} ORDER BY k LIMIT 300": 300,
    f"{GROUPS} ORDER BY k OFFSET 100": 400,
    f"{GROUPS} UNION ALL {GROUPS}": 1000,
    f"WITH g AS ({GROUPS}) SELECT k, k FROM g WHERE k % 2 = 0": 250,
    f"FROM ({GROUPS}) JOIN range(2) ON true": 1000,
    f"SELECT DISTINCT {KEY} FROM events": 500,
    LISTS: 500,
    f"{LISTS} HAVING any_value(row_id) < 250": 250,
}
# Its first groups come at once, and its last never.
ENDLESS = f"{GROUPS} UNION ALL SELECT i, i FROM range(9000000000000000000) t(i)"


def verdicts(programs, exits=0):
    checks = programs.data("verify", "--hunt-id=h", "--all", exits=exits)["queries"]
    return [check["verdict"] for check in checks]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_the_total_is_exact_recorded_and_verified(livefire, is_indexed):
    index = ("--index-dir", livefire.home / "index") if is_indexed else ()
    if is_indexed:
        livefire.data("index", *index)
    client = livefire.serve("--hunt-id=h", *index)
    assert {sql: client.query(sql)["total_rows"] for sql in TOTALS} == TOTALS
    assert [record["total_rows"] for record in livefire.records("h")[1:]] == [*TOTALS.values()]
    assert verdicts(livefire) == ["identical"] * len(TOTALS)


def test_a_reply_that_is_full_has_the_total_too(livefire):
    statement = f"SELECT {KEY}, repeat('x', 200) FROM events GROUP BY ALL"
    reply = livefire.data("--max-output-bytes=4096", "query", "--statement", statement)
    assert (reply["truncation"]["rows_cut_by"], reply["total_rows"]) == ("max_output_bytes", 500)


@pytest.mark.parametrize(
    "statement",
    [
        f"{GROUPS} LIMIT 100",
        "SELECT row_id FROM events",
        "SELECT row_id FROM events WHERE host IN (SELECT host FROM events GROUP BY 1)",
        f"WITH unread AS ({GROUPS}) SELECT row_id FROM events",
        f"{GROUPS} HAVING random() < 0.9",
    ],
)
def test_other_replies_have_none(session, statement):
    reply = session.query(statement)
    assert reply["row_count"] == 100 and "total_rows" not in reply


def test_a_count_that_is_slow_or_fails_costs_only_the_total(livefire):
    client = livefire.serve("--hunt-id=h", "--query-timeout-seconds=4")
    failing = f"{GROUPS} UNION ALL FROM range(9000000) t(i), range(1) WHERE if(i < 8000000, true, error('late'))"
    for statement in [ENDLESS, failing]:
        reply = client.query(statement)
        assert reply["row_count"] == 100 and "total_rows" not in reply
    assert client.query(GROUPS)["total_rows"] == 500
    assert verdicts(livefire) == ["identical"] * 3


@pytest.mark.parametrize(
    ("statement", "forged", "verdict"),
    [
        (GROUPS, 501, "differs"),
        (LISTS, 499, "differs"),
        (f"{GROUPS} LIMIT 5", 500, "differs"),
        ("SELECT row_id FROM events", 500, "differs"),
        (f"{GROUPS} HAVING random() < 2", 101, "unverifiable"),
    ],
)
def test_a_forged_total_does_not_pass(livefire, statement, forged, verdict):
    livefire.data("--hunt-id=h", "query", "--statement", statement)
    rewrite(livefire, "h", lambda records: records[1].update(total_rows=forged))
    assert verdicts(livefire, exits=int(verdict == "differs")) == [verdict]
