"""Every row of every view agrees with an independent reading, with and without the index."""

from collections import Counter

import pytest

from support import reference_views
from support.importing import read_events
from support.programs import Programs
from support.views import ENTITIES, VIEWS, WHOLE_REPLIES, counted, literal, rows_of, serve_indexed

# These name entities in prose of many forms, of which the reference reads only the views' rows.
PROSE = ("syslog", "cisco:asa")


@pytest.fixture(scope="module")
def programs(tmp_path_factory, corpus):
    programs = Programs(tmp_path_factory.mktemp("views"), corpus / "public-logs")
    yield programs
    programs.close()


@pytest.fixture(scope="module")
def plain(programs):
    return programs.serve(*WHOLE_REPLIES)


@pytest.fixture(scope="module")
def indexed(programs):
    return serve_indexed(programs)


@pytest.fixture(scope="module")
def events(corpus):
    return {it["event_address"]: it for it in read_events(corpus / "public-logs")}


@pytest.fixture(scope="module")
def expected(events):
    found = {view: [] for view in [*VIEWS, ENTITIES]}
    for address, event in events.items():
        rows, entities = reference_views.rows(event["sourcetype"], event["raw"])
        for view, row in rows.items():
            found[view].append((address, row))
        found[ENTITIES] += [(address, {"role": role, "value": it}) for role, it in entities]
    return found


def assert_same(found, expected):
    """Shows a few of the differences, where pytest would compare whole views."""
    found, expected = counted(found), counted(expected)
    extra, missing = sorted(found - expected, key=str), sorted(expected - found, key=str)
    if extra or missing:
        pytest.fail(f"{len(extra)} extra: {extra[:3]}\n{len(missing)} missing: {missing[:3]}")


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_the_rows_of_an_independent_reading(plain, events, expected, view):
    assert expected[view]
    assert_same(rows_of(plain, view), expected[view])
    counts = plain.query(f"SELECT sourcetype, count(*) FROM {view} GROUP BY 1")["rows"]
    assert dict(counts) == Counter(events[address]["sourcetype"] for address, _ in expected[view])


def test_entities_are_those_of_an_independent_reading(plain, events, expected):
    known = counted(expected[ENTITIES])
    found = [
        (address, {"role": row["role"], "value": row["value"]})
        for address, row in rows_of(plain, ENTITIES, "role <> 'host'")
    ]
    compared = [
        it
        for it in found
        if events[it[0]]["sourcetype"] not in PROSE or counted([it]).keys() <= known.keys()
    ]
    assert_same(compared, expected[ENTITIES])


@pytest.mark.parametrize("view", [*VIEWS, ENTITIES])
def test_the_index_gives_the_same_rows_under_any_columns_filter(programs, plain, indexed, view):
    rows = rows_of(plain, view)
    assert_same(rows_of(indexed, view), rows)
    for name in {name for _, row in rows for name in row} - {"kind", "role"}:
        values = [
            it for it, _ in Counter(row[name] for _, row in rows if name in row).most_common()
        ]
        # The rarest values are those for which the index skips the most.
        for value in {values[0], values[len(values) // 2], *values[-3:]}:
            found = rows_of(indexed, view, f'"{name}" = {literal(value)}')
            assert_same(found, [it for it in rows if it[1].get(name) == value])
    assert programs.records("indexed")[-1]["answered_from"] == "index"
