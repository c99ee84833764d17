"""The functions and relations as SQL sees them. Their parsing is tested in crates/logs."""

import json

import duckdb
import pytest

from support.datasets import TinyDataset

ARITIES = {
    "field": (2, 3),
    "fields": (1, 2),
    "has_text": (2,),
    "has_ip": (2,),
    "pattern": (1,),
    "values_in": (2,),
    "snippet": (2, 3),
    "decode_base64": (1,),
    "decode_hex": (1,),
    "decode_url": (1,),
    "cidr_match": (2,),
    "is_private_ip": (1,),
    "text_entropy": (1,),
    "registered_domain": (1,),
}
ODD_VALUES = [
    "NULL",
    "NULL::VARCHAR",
    "''",
    "chr(0)",
    "'/w=='",
    "'ff%ff'",
    "'{\"a\":'",
    r"'\xff{\x22a\x22:1}'::BLOB",
    "'{\"a\": [1]}'::JSON",
    "-1",
    "170141183460469231731687303715884105727",
    "'nan'::DOUBLE",
    "true",
    "[1, NULL]",
    "{'a': 1}",
    "'a'::ENUM('a')",
    "TIMESTAMPTZ 'infinity'",
    "1::VARIANT",
    "raw",
    "raw_bytes",
    "row_id",
]


def one_row(session, statement):
    (row,) = session.query(statement)["rows"]
    return row


@pytest.fixture(scope="module")
def plain(demo_dataset):
    """DuckDB by itself on the same files."""
    with duckdb.connect() as connection:
        connection.execute(
            f"CREATE VIEW events AS FROM '{demo_dataset}/parquet/events/*/*.parquet'"
        )
        yield connection


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("""field('{"a":{"b":"C:\\\\x"}}', 'a.b')""", "C:\\x"),
        ("field('a=1', 'b')", None),
        ("field('a=1', NULL)", None),
        ("field('a=1', 'a', NULL)", "1"),
        ("field('a=1'::BLOB, 'a')", "1"),
        ("field({'a': 1}::JSON, 'a')", "1"),
        ("field(e'1.5\\tC1', 'uid', 'bro:dns')", "C1"),
        (
            "fields('a=1 b=\"two words, and then some\"')",
            {"a": "1", "b": "two words, and then some"},
        ),
        ("fields('no fields')", {}),
        ("fields(NULL)", None),
        ("fields('a=1 a=2')['a[1]']", "2"),
        ("has_text('EventCode=4624', 4624)", True),
        ("has_text(NULL, 'a')", None),
        ("has_text('a', NULL)", None),
        ("has_ip('from 10.0.0.1:22', '10.0.0.1')", True),
        ("has_ip('10.0.0.12 110.0.0.1', '10.0.0.1')", False),
        ("has_ip('10.0.0.1', '10.0.0.0/8')", None),
        ("pattern('port 22 of 10.0.0.1')", "port <n> of <ip>"),
        ("snippet('abcdefg', 'D', 2)", "cde"),
        ("snippet('abcdefg', 'D', -5)", "d"),
        ("snippet('abcdefg', 'D', 1e30)", "abcdefg"),
        ("length(snippet(repeat('a', 500) || 'b' || repeat('a', 500), 'b'))", 121),
        ("decode_base64('aQBlAHgA')", "iex"),
        ("decode_hex('68ff')", "h\\xff"),
        ("decode_url('a%20b%')", "a b%"),
        ("cidr_match('2001:db8::/32', '2001:db8::1')", True),
        ("cidr_match('nonsense', '10.0.0.1')", None),
        ("is_private_ip('203.0.113.1')", False),
        ("text_entropy('abab')", 1.0),
        ("registered_domain('a.b.example.co.uk')", "example.co.uk"),
    ],
)
def test_values(session, expression, expected):
    assert one_row(session, f"SELECT {expression}") == [expected]


@pytest.mark.parametrize("function", ARITIES)
def test_no_argument_of_any_type_makes_a_function_fail(session, function):
    for arity in ARITIES[function]:
        for position in range(arity):
            calls = [
                f"count({function}({', '.join(odd if i == position else 'raw' for i in range(arity))}))"
                for odd in ODD_VALUES
            ]
            statement = f"SELECT count(*), {', '.join(calls)} FROM (FROM events LIMIT 20)"
            assert one_row(session, statement)[0] == 20


def test_functions_agree_with_duckdb_over_filtered_batches(session):
    path = "CASE row_id % 3 WHEN 0 THEN 'eventName' WHEN 1 THEN 'userIdentity.arn' END"
    term = "CASE row_id % 3 WHEN 0 THEN 'GETOBJECT' WHEN 1 THEN left(event_address, 3) END"
    compared, *differing = one_row(
        session,
        f"""SELECT count(field(raw, {path})),
            count(*) FILTER (field(raw, {path}) IS DISTINCT FROM try(raw ->> ('$.' || {path}))),
            count(*) FILTER (has_text(raw, {term}) IS DISTINCT FROM raw ILIKE '%' || {term} || '%')
        FROM events WHERE row_id % 7 > 0""",
    )
    assert compared > 100
    assert differing == [0, 0]


def test_field_reads_every_name_that_fields_gives(session):
    entries, differing = one_row(
        session,
        """SELECT count(*), count(*) FILTER (field(raw, e.key, sourcetype) IS DISTINCT FROM e.value)
        FROM (SELECT raw, sourcetype, unnest(map_entries(fields(raw, sourcetype))) AS e FROM events)""",
    )
    assert entries > 100_000
    assert differing == 0


def test_the_schema_is_small_and_its_examples_run(session):
    schema = session.call("sql_schema")
    assert len(json.dumps(schema)) < 6000
    assert [function["signature"].split("(")[0] for function in schema["functions"]] == [*ARITIES]
    for function in schema["functions"]:
        session.query(f"SELECT {function['example']} FROM events LIMIT 1")
    assert [relation["name"] for relation in schema["relations"]] == ["events", "sources", "fields"]
    for relation in schema["relations"][1:]:
        assert session.query(relation["example"])["rows"]
        assert session.query(f"FROM {relation['name']}")["columns"] == relation["columns"]
    assert "sample" in schema["relations"][2]["description"]


def test_sources_has_exact_counts_and_each_format(session, plain):
    expected = plain.execute(
        """SELECT sourcetype, count(*) AS n, count(DISTINCT host), epoch_us(min(event_time)),
        epoch_us(max(event_time)) FROM events GROUP BY 1 ORDER BY n DESC, sourcetype"""
    ).fetchall()
    found = session.query(
        "SELECT sourcetype, rows, hosts, epoch_us(first_time), epoch_us(last_time) FROM sources"
    )
    assert [tuple(row) for row in found["rows"]] == expected
    formats = dict(session.query("SELECT sourcetype, format FROM sources")["rows"])
    assert formats["bro:dns"] == "zeek_tsv"
    assert {*formats.values()} == {
        "json",
        "xml",
        "windows_text",
        "syslog",
        "access_log",
        "zeek_tsv",
    }

    summary = session.call("database_info")["sources"]
    assert summary["sourcetypes"] == len(expected)
    assert summary["largest"][0] == {"sourcetype": expected[0][0], "rows": expected[0][1]}


def test_each_expression_in_fields_gives_its_coverage_and_examples(session):
    for sourcetype, rows in session.query("SELECT sourcetype, rows FROM sources")["rows"]:
        where = f"WHERE sourcetype = '{sourcetype}'"
        listed = session.query(
            f"SELECT expression, coverage, examples[1], sampled_rows FROM fields {where}"
        )["rows"]
        assert listed
        for expression, coverage, example, sampled in listed:
            start = (example or "").removesuffix("…").replace("'", "''")
            share, has_example = one_row(
                session,
                f"""SELECT count(v) / count(*), bool_or(starts_with(v, '{start}'))
                FROM (SELECT {expression} AS v FROM events {where})""",
            )
            assert has_example, expression
            assert coverage == pytest.approx(share, abs=1e-4 if sampled == rows else 0.05)


def test_a_field_of_a_later_array_element_is_listed_once(session):
    found = session.query("SELECT name FROM fields WHERE name LIKE '%Grant[%' ORDER BY name")
    ends = [name.split("].")[-1] for (name,) in found["rows"]]
    assert "Grantee.URI" in ends
    assert len(ends) == len({*ends})


def test_the_relations_are_the_same_in_every_process(livefire):
    statement = "SELECT md5(list(f)::TEXT) FROM fields f UNION ALL SELECT s::TEXT FROM sources s"
    digests = {
        livefire.data("--threads", threads, "query", "--statement", statement)["result_sha256"]
        for threads in (1, 2, 4)
    }
    assert len(digests) == 1


def test_a_cte_may_take_the_name_of_a_relation(livefire):
    with livefire.serve() as client:
        assert one_row(client, "WITH sources AS (SELECT 7) FROM sources") == [7]
        own = "WITH Sources AS (SELECT count(*) > 1 FROM SOURCES) FROM sources"
        assert one_row(client, own) == [True]


def test_events_with_no_fields_have_the_format_text(programs, tmp_path):
    programs.dataset = TinyDataset(tmp_path / "tiny").root
    with programs.serve() as client:
        assert one_row(client, "SELECT sourcetype, format FROM sources") == ["syslog", "text"]
        assert client.query("FROM fields")["rows"] == []


def test_max_cell_bytes_cuts_below_the_ceiling(session):
    reply = session.query("SELECT raw FROM events LIMIT 3", max_cell_bytes=20)
    assert reply["truncated"]
    assert [len(raw) for (raw,) in reply["rows"]] == [20, 20, 20]


def test_no_aids_hides_everything(livefire):
    with livefire.serve("--no-aids") as client:
        schema = client.call("sql_schema")
        assert [*schema] == ["relations"]
        assert [relation["name"] for relation in schema["relations"]] == ["events"]
        assert "sources" not in client.call("database_info")
        assert "warnings" not in client.query("SELECT NULL FROM events WHERE sourcetype = 'SYSLOG'")

        said = json.dumps([client.server, client.tools()])
        for statement in [
            "FROM sources",
            "FROM fields",
            *(
                f"SELECT {name}({', '.join(['raw'] * n[0])}) FROM events"
                for name, n in ARITIES.items()
            ),
            "SELECT eventName FROM events",
            "SELECT raw ->> 'a' FROM events WHERE sourcetype = 'syslog'",
            "SELECT '10.0.0.1' <<= '10.0.0.0/8'",
            "SELECT cidrmatch('10.0.0.0/8', host), spath(raw) FROM events",
            "FROM logs",
        ]:
            said += client.refusal("sql_query", {"statement": statement})["hint"]
        for aid in ["field(", "fields(", "`fields`", "sources", "max_cell_bytes", *[*ARITIES][2:]]:
            assert aid not in said


def test_the_ledger_records_the_mode_and_verify_follows_it(livefire):
    hunt = ("--hunt-id", "mixed")
    with_aids = "SELECT count(*) FROM events, sources WHERE has_text(raw, 'Services\\Updater')"
    livefire.data(*hunt, "query", "--statement", with_aids)
    livefire.data(*hunt, "--no-aids", "query", "--statement", "SELECT count(*) FROM events")
    recorded = [json.dumps(record) for record in livefire.records("mixed")[1:]]
    assert ['"aids": true' in record for record in recorded] == [True, False]
    assert ['"aids": false' in record for record in recorded] == [False, True]
    for mode in ([], ["--no-aids"]):
        replayed = livefire.data(*hunt, *mode, "verify", "--all")["queries"]
        assert [query["verdict"] for query in replayed] == ["identical", "identical"]
