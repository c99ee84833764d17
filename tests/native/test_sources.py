"""Each entry of the catalogue of sources gives what its samples say, and the manual lists it."""

import json
from datetime import timedelta

import pytest

import sources_page
from support.samples import HOURS_EAST, SAMPLES, import_samples
from support.views import ENTITIES, VIEWS, WHOLE_REPLIES, rows_of


@pytest.fixture(scope="module", params=["\n", "\r\n"], ids=["lf", "crlf"])
def imported(request, tmp_path_factory):
    imported = import_samples(tmp_path_factory.mktemp("sources"), request.param)
    yield imported
    imported.programs.close()


@pytest.fixture(scope="module")
def field_values(imported):
    """The value of each sample's fields in its first event, from one statement."""
    wanted = ", ".join(
        f"('{name}', '{field}')"
        for name, sample in SAMPLES.items()
        for field in sample.get("fields", {})
    )
    rows = imported.query(
        "SELECT sample, to_json(map(list(name), list(value)))::VARCHAR FROM ("
        "SELECT sample, name, first(field(raw, name, sourcetype) ORDER BY row_id) AS value "
        f"FROM events JOIN (VALUES {wanted}) wanted(sample, name) "
        "ON starts_with(event_address, sample || '/') GROUP BY ALL) GROUP BY sample",
        "--max-rows",
        "1000",
    )
    return {sample: json.loads(values.replace(r"\r\n", r"\n")) for sample, values in rows}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gives_its_expected_values(imported, field_values, name):
    sample = SAMPLES[name]
    events = [it for it in imported.events if it["event_address"].startswith(f"{name}/")]
    time = sample["time"]
    time = time.replace(tzinfo=None) if time.tzinfo else time - timedelta(hours=HOURS_EAST)
    path = f"{name}/{sample.get('file', 'sample')}"
    assert {
        "events": len(events),
        **{key: events[0][key] for key in ("sourcetype", "time", "host", "source")},
        "fields": field_values.get(name, {}),
        "warnings": imported.inputs[path]["warnings"],
    } == {
        "events": sample.get("events", 1),
        "sourcetype": sample["sourcetype"],
        "time": time.isoformat(),
        "host": sample.get("host", "unknown"),
        "source": sample.get("source", path),
        "fields": {field: value or None for field, value in sample.get("fields", {}).items()},
        "warnings": [],
    }


@pytest.fixture(scope="module")
def view_rows(imported):
    """For each sample, its first event's row in each view, without the columns that are NULL."""
    firsts = {}
    for event in imported.events:
        firsts.setdefault(event["event_address"].split("/")[0], event["event_address"])
    samples = {address: name for name, address in firsts.items()}
    client = imported.programs.serve("--output-root", imported.root, *WHOLE_REPLIES)
    found = {name: {ENTITIES: {}} for name in SAMPLES}
    for view in VIEWS:
        for address, row in rows_of(client, view):
            if name := samples.get(address):
                found[name][view] = row
    for address, row in rows_of(client, ENTITIES):
        if (name := samples.get(address)) and row["role"] != "host":
            found[name][ENTITIES][row["role"]] = row["value"]
    return found


@pytest.mark.parametrize("name", [it for it in SAMPLES if {"views", ENTITIES} & set(SAMPLES[it])])
def test_a_sample_gives_its_rows_and_no_others(view_rows, name):
    sample, rows = SAMPLES[name], dict(view_rows[name])
    found = {ENTITIES: rows.pop(ENTITIES), "views": rows}
    stated = [key for key in found if key in sample]
    assert {key: found[key] for key in stated} == {key: sample[key] for key in stated}


def test_a_rule_for_each_stated_logsource_fires_on_its_sample(imported, tmp_path):
    wanted = {}
    for name, sample in SAMPLES.items():
        for logsource, selection in sample.get("sigma", {}).items():
            title = f"{name} {logsource}"
            keys = zip(("product", "category", "service"), logsource.split("/"), strict=True)
            rule = {
                "title": title,
                "logsource": {key: value for key, value in keys if value},
                "detection": {"selection": selection, "condition": "selection"},
            }
            # JSON is YAML too.
            (tmp_path / f"{len(wanted)}.yml").write_text(json.dumps(rule))
            wanted[title] = name
    statement = "SELECT DISTINCT title, split_part(event_address, '/', 1) FROM detections"
    hits = imported.query(statement, "--rules", tmp_path, *WHOLE_REPLIES)
    assert wanted
    assert set(wanted.items()) - set(map(tuple, hits)) == set()


def test_each_view_that_an_entry_feeds_is_shown_by_a_sample():
    for path, entry in sources_page.entries().items():
        shown = {view for sample in entry["sample"] for view in sample.get("views", {})}
        shown |= {ENTITIES for sample in entry["sample"] if sample.get(ENTITIES)}
        assert {view["name"] for view in entry.get("view", [])} <= shown, path.name


def test_the_manual_lists_the_catalogue():
    assert sources_page.PAGE.read_text() == sources_page.page(), "run scripts/sources_page.py"
