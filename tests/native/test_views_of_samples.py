"""The views of the catalogue's samples are the same with an index, and yield to a statement."""

import pytest

from support.samples import import_samples
from support.views import ENTITIES, VIEWS, WHOLE_REPLIES, counted, literal, rows_of, serve_indexed


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    imported = import_samples(tmp_path_factory.mktemp("views"))
    imported.programs.dataset = imported.root
    yield imported.programs
    imported.programs.close()


@pytest.fixture(scope="module")
def plain(programs):
    return programs.serve(*WHOLE_REPLIES)


@pytest.fixture(scope="module")
def indexed(programs):
    return serve_indexed(programs)


@pytest.mark.parametrize("view", [*VIEWS, ENTITIES])
def test_the_index_finds_each_row_by_each_of_its_values(programs, plain, indexed, view):
    rows = rows_of(plain, view)
    assert rows
    assert counted(rows_of(indexed, view)) == counted(rows)
    for name, value in {item for _, row in rows for item in row.items()}:
        found = rows_of(indexed, view, f'"{name}" = {literal(value)}')
        assert counted(found) == counted(it for it in rows if it[1].get(name) == value)
    asked = [it for it in programs.records("indexed") if f"FROM {view} " in it.get("statement", "")]
    assert sum(it["answered_from"] == "index" for it in asked) > len(asked) / 2


@pytest.mark.parametrize("view", [*VIEWS, ENTITIES])
def test_a_statements_own_cte_wins(plain, view):
    reply = plain.query(
        f"WITH {view} AS (SELECT 7 AS mine FROM events LIMIT 1) SELECT * FROM {view}"
    )
    assert reply["rows"] == [[7]]


@pytest.mark.parametrize("view", [*VIEWS, ENTITIES])
def test_no_aids_hides_a_view(programs, view):
    error = programs.refusal("--no-aids", "query", "--statement", f"SELECT * FROM {view}")
    assert error["code"] == "relation_not_exposed"


@pytest.mark.parametrize(
    "statement",
    [
        "FROM entities WHERE value IN ({0}, 'absent') AND kind = 'ip'",
        "FROM entities WHERE value = {0} OR kind = 'user'",
        "FROM entities WHERE NOT value = {0}",
        "FROM entities WHERE value = {0} UNION ALL FROM entities WHERE kind = 'hash'",
        "FROM entities WHERE event_address IN (SELECT event_address FROM entities WHERE value = {0})",
        "FROM entities e(a, b, c, value, d, e) WHERE value = 'syslog'",
        "FROM (SELECT {0} AS value) o WHERE 0 < (SELECT count(*) FROM entities WHERE o.value = {0} AND kind = 'hash')",
    ],
)
def test_a_filter_on_an_entity_s_value_drops_no_other_row(plain, statement):
    ((value,),) = plain.query("SELECT min(value) FROM entities WHERE role = 'src_ip'")["rows"]
    narrowed = statement.format(literal(value))
    # Under another name the view is read whole.
    whole = "WITH every AS MATERIALIZED (FROM entities) " + narrowed.replace("entities", "every")
    found, wanted = (sorted(plain.query(it)["rows"], key=str) for it in (narrowed, whole))
    assert found == wanted != []


def test_every_sourcetype_of_the_demo_feeds_a_view(session):
    assert session.query("SELECT sourcetype FROM sources WHERE views = []")["rows"] == []


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("entities WHERE value = 'WS01'", "only lower case"),
        ("dns WHERE query LIKE '%.Example.com'", "only lower case"),
        ("authentications WHERE outcome = 'failed'", "only success, failure"),
        ("dns WHERE query = 'absent.example'", None),
    ],
)
def test_a_value_that_a_column_never_holds_gets_a_warning(plain, rows, said):
    warnings = plain.query(f"FROM {rows}").get("warnings", [])
    assert [said in warning for warning in warnings] == [True] * bool(said)


def test_in_a_damaged_event_an_entity_that_a_search_skips_by_is_still_in_its_text(plain):
    reply = plain.query("""
        WITH places AS (SELECT sourcetype, raw, unnest(range(0, length(raw), 3)) AS place FROM events
                        WHERE NOT view_computes_entities(sourcetype)),
        damaged AS (SELECT sourcetype, raw[:place] || 'é' || raw[place + 2:] AS raw FROM places),
        found AS (SELECT raw, unnest(view_entities(raw, sourcetype, NULL)) AS entity FROM damaged)
        SELECT count(*), count(*) FILTER (NOT has_text(raw, value))
        FROM (SELECT raw, regexp_replace(entity, '^\\S+ \\S+ ', '') AS value FROM found)
        WHERE NOT contains(value, ':')""")
    ((values, missing),) = reply["rows"]
    assert values > 100 and missing == 0
