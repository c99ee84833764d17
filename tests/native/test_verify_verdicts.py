"""Which verdict each kind of query gets, in a record that nothing made repeatable.

Real reruns differ only now and then. So each case runs one statement and files its rows under
another: a variant that settles the ties another way stands for an honest run, and a variant that
gives other rows for a forgery. All cases share one ledger and one `verify --all`.
"""

import contextlib
from dataclasses import dataclass

import pytest

from support.forger import altered, as_first_release, rewrite
from support.programs import Programs


@dataclass
class Case:
    verdict: str
    statement: str
    # What really runs in its place, and under which options.
    ran: str = ""
    options: tuple = ()
    edit: object = None
    reason: str = ""


def cell(column=0, row=0):
    def edit(query):
        query["rows"][row][column] = altered(query["rows"][row][column])

    return edit


def scaled(factor):
    return lambda query: query["rows"][0].__setitem__(-1, query["rows"][0][-1] * factor)


def claims(truncation=None, keep=None, **settings):
    def edit(query):
        query["settings"].update(settings)
        query["rows"] = query["rows"][:keep]
        query["truncated"] = bool(truncation)
        query["truncation"] = truncation and {**truncation, "hint": ""}

    return edit


def reverse(query):
    query["rows"].reverse()


def repeat_first(query):
    query["rows"][1] = query["rows"][0]


SMALL = ("--max-output-bytes", 6000, "--max-cell-bytes", 200)
BACKWARDS = "(FROM events ORDER BY row_id DESC LIMIT 5000)"
COUNTS = "SELECT sourcetype, count(*) AS n FROM events GROUP BY 1"
ROWS = "SELECT row_id, host, raw FROM events"
FLOAT_SUM = "SELECT host, sum(sqrt(row_id)) AS s FROM events GROUP BY 1 ORDER BY 1"
HOSTS = "SELECT sourcetype, {} AS hosts FROM events GROUP BY ALL ORDER BY 1"
FIRST = "SELECT DISTINCT ON (host) host, row_id FROM events"
RANKED = "SELECT host, row_id FROM events QUALIFY row_number() OVER (PARTITION BY host {}) = 1"
INNER = "WITH t AS (SELECT {} FROM events ORDER BY {} LIMIT 5) SELECT row_id FROM t ORDER BY 1"
SAMPLE = "SELECT sourcetype, count(*) AS n, {} AS example FROM events GROUP BY 1"
BY_LENGTH = "SELECT host AS h, count(*) AS n FROM events GROUP BY 1 ORDER BY length(h) DESC LIMIT 3"
WIDE = "SELECT row_id AS id, " + ", ".join(f"host AS host_{n}" for n in range(200)) + " FROM events"
UNION = "SELECT host AS v FROM events UNION SELECT source FROM events ORDER BY v"


def other_run(statement, ending=" ORDER BY row_id DESC", limit="", **more):
    """An honest run that met the rows in another order."""
    return {"statement": statement + limit, "ran": statement + ending + limit, **more}


HONEST = {
    "total-order": Case("identical", f"{COUNTS} ORDER BY n, 1"),
    "aids-off": Case("identical", "SELECT count(*) FROM events", options=("--no-aids",)),
    "aids-on": Case("identical", "SELECT sourcetype, rows, has_text('a', 'a') FROM sources"),
    "recorded-caps-above-ours": Case("identical", "FROM range(300)", options=("--max-rows", 500)),
    "no-order": Case("reordered", "SELECT range FROM range(9)", edit=reverse),
    "tied-order": Case("reordered", "SELECT range FROM range(9) ORDER BY range < 0", edit=reverse),
    "unordered-limit": Case("consistent", **other_run(ROWS, limit=" LIMIT 7 OFFSET 2")),
    "rows-cut": Case("consistent", **other_run("SELECT * FROM events")),
    "bytes-and-cells-cut": Case("consistent", **other_run(ROWS, options=SMALL)),
    "huge-cell-cut-to-fit": Case(
        "consistent",
        **other_run(ROWS, " ORDER BY length(raw) DESC", options=("--max-output-bytes", 9000)),
    ),
    "nested-cell-cut": Case(
        "consistent", **other_run("SELECT [raw, raw] AS l, raw_bytes FROM events", options=SMALL)
    ),
    "columns-cut": Case("consistent", **other_run(WIDE, options=SMALL)),
    "awkward-values": Case(
        "consistent",
        **other_run(
            "SELECT 'it''s' || chr(0) || row_id AS s, nullif(row_id % 3, 0) AS n, "
            "[event_time, 'infinity', '0044-03-15 (BC)'][row_id % 3 + 1] AS t FROM events"
        ),
    ),
    "times": Case("consistent", **other_run("SELECT event_time FROM events")),
    "integers-as-strings": Case("consistent", **other_run("SELECT row_id << 42 FROM events")),
    "duplicate-rows": Case("consistent", **other_run("SELECT host, host, NULL FROM events")),
    "tie-at-the-limit": Case(
        "consistent", **other_run(f"{ROWS} ORDER BY host DESC", ", row_id % 7, row_id", " LIMIT 5")
    ),
    "tie-in-a-hidden-key": Case(
        "consistent", **other_run(f"{ROWS} ORDER BY source", ", row_id % 7, row_id", " LIMIT 1%")
    ),
    "tie-in-a-key-over-aliases": Case(
        "consistent",
        "SELECT row_id AS r, count(*) AS n FROM events GROUP BY 1 ORDER BY r % 2, n + 1 LIMIT 3",
        "SELECT row_id AS r, count(*) AS n FROM events GROUP BY 1 ORDER BY r % 14, r LIMIT 3",
    ),
    "stacked-modifiers": Case("identical", f"({ROWS} ORDER BY row_id LIMIT 500) OFFSET 200"),
    "stacked-tie-at-the-outer-limit": Case(
        "consistent",
        **other_run(
            f"({ROWS} ORDER BY row_id LIMIT 500) ORDER BY host", ", row_id % 7, row_id", " LIMIT 5"
        ),
    ),
    "stacked-tie-at-the-inner-limit": Case(
        "unverifiable",
        f"({ROWS} ORDER BY host LIMIT 5) ORDER BY row_id",
        f"({ROWS} ORDER BY host, row_id % 7, row_id LIMIT 5) ORDER BY row_id",
        reason="among tied rows",
    ),
    "distinct-on": Case("consistent", **other_run(FIRST)),
    "distinct-on-tied": Case(
        "consistent", **other_run(f"{FIRST} ORDER BY host, source", ", row_id % 7, row_id DESC")
    ),
    "float-sum": Case("consistent", FLOAT_SUM, edit=scaled(1 + 1e-13)),
    "list-order": Case(
        "consistent",
        HOSTS.format("list(DISTINCT row_id % 50)"),
        HOSTS.format("list(DISTINCT row_id % 50 ORDER BY row_id % 50 DESC)"),
    ),
    "string-agg-order": Case(
        "consistent",
        HOSTS.format("string_agg(DISTINCT (row_id % 50)::TEXT, ', ')"),
        HOSTS.format("string_agg(DISTINCT (row_id % 50)::TEXT, ', ' ORDER BY (row_id % 50)::TEXT)"),
    ),
    "list-order-cut": Case(
        "unverifiable",
        HOSTS.format("list(row_id)"),
        HOSTS.format("list(row_id ORDER BY row_id DESC)"),
        options=SMALL,
        reason="list()",
    ),
    "random": Case("unverifiable", "SELECT random()", reason="random()"),
    "random-order": Case("unverifiable", f"{ROWS} ORDER BY random() LIMIT 5", reason="random()"),
    "random-filter": Case("unverifiable", f"{ROWS} WHERE random() < 0.002", reason="random()"),
    "now": Case("unverifiable", "SELECT now()", reason="now()"),
    "clock-keyword": Case("unverifiable", "SELECT current_timestamp", reason="current_timestamp"),
    "sample": Case("unverifiable", f"{ROWS} USING SAMPLE 5", reason="sample"),
    "any-value": Case(
        "unverifiable",
        SAMPLE.format("any_value(row_id)"),
        SAMPLE.format("median(row_id)::BIGINT"),
        reason="any_value()",
    ),
    "tied-arg-max": Case(
        "unverifiable",
        "SELECT arg_max(row_id, row_id % 2) AS m FROM events",
        "SELECT 777::BIGINT AS m",
        reason="arg_max()",
    ),
    "tied-mode": Case(
        "unverifiable",
        "SELECT mode(row_id) AS m FROM events",
        "SELECT 777::BIGINT AS m",
        reason="mode()",
    ),
    "tied-first": Case(
        "unverifiable",
        "SELECT first(row_id ORDER BY row_id % 2) AS m FROM events",
        "SELECT 778::BIGINT AS m",
        reason="first()",
    ),
    "offset-into-a-tie": Case(
        "unverifiable",
        "FROM (SELECT range AS n FROM range(3) ORDER BY range < 0 LIMIT 1 OFFSET 1)",
        "SELECT 2::BIGINT AS n",
        reason="LIMIT",
    ),
    "float-sum-in-a-window": Case(
        "unverifiable",
        "SELECT row_number() OVER (ORDER BY s) AS n FROM (SELECT sum(sqrt(row_id)) AS s FROM events)",
        "SELECT 2::BIGINT AS n",
        reason="sum()",
    ),
    "tied-row-number": Case(
        "unverifiable",
        RANKED.format("ORDER BY source"),
        RANKED.format("ORDER BY source, row_id % 7, row_id DESC"),
        reason="row_number()",
    ),
    "tied-inner-limit": Case(
        "unverifiable",
        INNER.format("*", "host"),
        INNER.format("*", "host, row_id % 7, row_id DESC"),
        reason="LIMIT",
    ),
    "unordered-inner-limit": Case(
        "unverifiable",
        "SELECT max(row_id) AS m FROM (FROM events LIMIT 5000)",
        f"SELECT max(row_id) AS m FROM {BACKWARDS}",
        reason="LIMIT",
    ),
    "sum-that-cancels": Case(
        "unverifiable",
        "SELECT sum(x) AS s FROM unnest([1e16, 1.0, -1e16]) t(x)",
        "SELECT sum(x) AS s FROM unnest([1e16, -1e16, 1.0]) t(x)",
        reason="floating-point",
    ),
    "sum-on-an-edge": Case(
        "unverifiable",
        "SELECT sum(x) > 0.6 AS s FROM unnest([0.1, 0.2, 0.3]::DOUBLE[]) t(x)",
        "SELECT sum(x) > 0.6 AS s FROM unnest([0.3, 0.2, 0.1]::DOUBLE[]) t(x)",
        reason="floating-point",
    ),
    "bad-value-never-reached": Case(
        "unverifiable",
        "SELECT host::INT AS n FROM events LIMIT 1",
        "SELECT 1 AS n",
        reason="Conversion",
    ),
}

FORGED = {
    "count": Case("differs", COUNTS, edit=cell(1)),
    "deep-tree": Case("differs", f"SELECT {' + '.join(['1'] * 300)} AS n", edit=cell()),
    "column-name": Case("differs", "SELECT 1 AS a", "SELECT 1 AS b"),
    "row-invented": Case("differs", f"{ROWS} WHERE false", f"{ROWS} LIMIT 1"),
    "rows-hidden": Case("differs", f"{ROWS} WHERE row_id < 5", edit=claims(keep=0)),
    "row-repeated": Case("differs", f"{ROWS} LIMIT 5", edit=repeat_first),
    "order-reversed": Case("differs", f"{COUNTS} ORDER BY n DESC, 1", edit=reverse),
    "order-by-all-reversed": Case("differs", f"{COUNTS} ORDER BY ALL", edit=reverse),
    "true-rows-not-the-top": Case(
        "differs", f"{COUNTS} ORDER BY n LIMIT 2", f"{COUNTS} ORDER BY n LIMIT 2 OFFSET 3"
    ),
    "true-rows-not-the-top-by-hidden-key": Case(
        "differs", f"{ROWS} ORDER BY event_time LIMIT 3", f"{ROWS} ORDER BY row_id DESC LIMIT 3"
    ),
    "true-rows-outside-the-filter": Case(
        "differs", f"{ROWS} WHERE row_id > 99 LIMIT 3", f"{ROWS} WHERE row_id < 99 LIMIT 3"
    ),
    "key-expression": Case("differs", BY_LENGTH, edit=cell(1)),
    "unordered-limit": Case("differs", **other_run(ROWS, limit=" LIMIT 7", edit=cell(2, 6))),
    "rows-cut": Case("differs", "FROM events", edit=cell(3, 99)),
    "inside-a-cut-cell": Case("differs", **other_run(ROWS, options=SMALL, edit=cell(2))),
    "columns-cut": Case("differs", WIDE, options=SMALL, edit=cell(1)),
    "set-operation": Case("differs", UNION, edit=cell()),
    "distinct-on": Case("differs", FIRST, edit=cell(1)),
    "distinct-on-not-first": Case(
        "differs", f"{FIRST} ORDER BY 1, 2", f"{FIRST} ORDER BY 1, 2 DESC"
    ),
    "distinct-on-group-twice": Case(
        "differs", f"{FIRST} LIMIT 2", "SELECT host, row_id FROM events ORDER BY 1 LIMIT 2"
    ),
    "float-sum": Case("differs", FLOAT_SUM, edit=scaled(1.000001)),
    "integer-sum": Case("differs", "SELECT sum(row_id), avg(row_id) FROM events", edit=scaled(2)),
    "rounded-spread": Case("differs", "SELECT round(stddev(row_id), 1) FROM events", edit=cell()),
    "running-sum": Case(
        "differs",
        "SELECT sum(row_id) OVER (ORDER BY row_id ROWS 2 PRECEDING) FROM events",
        edit=cell(),
    ),
    "list-item": Case("differs", HOSTS.format("list(DISTINCT host)"), edit=cell(1)),
    "sorted-list": Case(
        "differs",
        HOSTS.format("list(DISTINCT host ORDER BY host)"),
        HOSTS.format("list(DISTINCT host ORDER BY host DESC)"),
    ),
    "list-sort": Case("differs", HOSTS.format("list_sort(list(DISTINCT host))"), edit=cell(1)),
    "arg-max-without-ties": Case("differs", HOSTS.format("arg_max(host, row_id)"), edit=cell(1)),
    "beside-any-value": Case("differs", SAMPLE.format("left(any_value(raw), 9)"), edit=cell(1)),
    "in-random-order": Case("differs", f"{ROWS} ORDER BY random() LIMIT 5", edit=cell(2)),
    "row-number-without-ties": Case("differs", RANKED.format("ORDER BY row_id"), edit=cell(1)),
    "lag-over-equal-rows": Case(
        "differs", "SELECT host, lag(host) OVER (ORDER BY host) FROM events", edit=cell()
    ),
    "inner-limit-without-ties": Case("differs", INNER.format("*", "row_id"), edit=cell()),
    "inner-limit-of-columns": Case("differs", INNER.format("host, row_id", "1, 2"), edit=cell()),
    "inner-offset-without-ties": Case(
        "differs", f"FROM ({ROWS} ORDER BY 1 LIMIT 2 OFFSET 9)", edit=cell()
    ),
    "stacked-offset": Case("differs", f"({ROWS} ORDER BY 1 LIMIT 500) OFFSET 200", edit=cell(1)),
    "stacked-order": Case("differs", f"({ROWS} ORDER BY 1 DESC LIMIT 9) ORDER BY 1", edit=cell(2)),
    "stacked-true-rows-outside-the-inner-limit": Case(
        "differs", f"({ROWS} ORDER BY 1 DESC LIMIT 9) ORDER BY 1", f"{ROWS} ORDER BY 1 LIMIT 9"
    ),
    "stacked-in-a-subquery": Case(
        "differs", f"FROM (({ROWS} ORDER BY 1 LIMIT 50) ORDER BY 1 DESC LIMIT 3)", edit=cell(1)
    ),
    "stacked-over-a-set-operation": Case("differs", f"({UNION} LIMIT 9) OFFSET 2", edit=cell()),
    "distinct-sorted-by-itself": Case(
        "differs", "SELECT DISTINCT upper(host) FROM events ORDER BY upper(host)", edit=cell()
    ),
    "window-named-in-qualify": Case(
        "differs",
        "SELECT host, row_number() OVER (ORDER BY row_id) AS n FROM events QUALIFY n < 3",
        edit=cell(),
    ),
    "truncation-hidden": Case("differs", ROWS, edit=claims()),
    "cut-cells-hidden": Case(
        "differs", f"{ROWS} WHERE length(raw) > 200 LIMIT 2", options=SMALL, edit=claims()
    ),
    "truncation-invented": Case(
        "differs", f"{ROWS} LIMIT 3", edit=claims({"rows_cut_by": "max_rows"}, max_rows=3)
    ),
    "rows-dropped-as-max-rows": Case(
        "differs", COUNTS, edit=claims({"rows_cut_by": "max_rows"}, keep=2)
    ),
    "rows-dropped-as-bytes": Case(
        "differs", COUNTS, edit=claims({"rows_cut_by": "max_output_bytes"}, keep=2)
    ),
    "caps-made-absurd": Case(
        "differs",
        "SELECT row_id FROM events",
        "SELECT -1 - row_id AS row_id FROM events LIMIT 5",
        edit=claims(max_rows=2**63, max_output_bytes=2**63, max_cell_bytes=2**63),
    ),
    "caps-made-zero": Case("differs", COUNTS, edit=claims(keep=0, max_rows=0, max_cell_bytes=0)),
    "aids-switched-off": Case("differs", "FROM sources", edit=claims(aids=False)),
    "path-and-version": Case(
        "differs",
        "SELECT 1 AS n",
        "SELECT 2 AS n",
        edit=lambda it: it.update(answered_from="index") or it["settings"].update(versions={}),
    ),
    "never-bound": Case("differs", "SELECT missing AS n FROM events", "SELECT 1 AS n"),
    "never-ran": Case("differs", "SELECT 'x'::INT AS n", "SELECT 1 AS n"),
}

CASES = {f"honest-{name}": case for name, case in HONEST.items()}
CASES |= {f"forged-{name}": case for name, case in FORGED.items()}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory, demo_dataset):
    programs = Programs(tmp_path_factory.mktemp("verdicts"), demo_dataset)
    with contextlib.closing(programs):
        every_options = {case.options for case in CASES.values()}
        clients = {options: programs.serve("--hunt-id=h", *options) for options in every_options}
        for case in CASES.values():
            clients[case.options].query(case.ran or case.statement)

    def file_under_their_statements(records):
        as_first_release(records)
        for query, case in zip(records[1:], CASES.values(), strict=True):
            query["statement"] = case.statement
            if case.edit:
                case.edit(query)

    rewrite(programs, "h", file_under_their_statements)
    verified = programs.data("verify", "--hunt-id=h", "--all", exits=1)
    return dict(zip(CASES, verified["queries"], strict=True))


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdicts, name):
    found = verdicts[name]
    assert found["verdict"] == CASES[name].verdict, found
    assert CASES[name].reason in found.get("reason", "")
    assert "sha256" not in found.get("reason", ""), "the forger made a mistake"
