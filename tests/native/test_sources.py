"""Each entry of the catalogue of sources gives what its samples say, and the manual lists it."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

import sources_page
from support.importing import Imported
from support.programs import Programs

SAMPLES = {
    f"{path.stem}-{number}": sample
    for path, entry in sources_page.entries().items()
    for number, sample in enumerate(entry["sample"], 1)
}
# A sample's time has a `Z` if it is fixed, and none if it is in the operator's zone.
HOURS_EAST = 5


@pytest.fixture(scope="module", params=["\n", "\r\n"], ids=["lf", "crlf"])
def imported(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("sources")
    modified = datetime(2024, 12, 1, tzinfo=UTC).timestamp()
    for name, sample in SAMPLES.items():
        path = home / "logs" / name / sample.get("file", "sample")
        path.parent.mkdir(parents=True)
        path.write_bytes((sample["text"].rstrip("\n") + "\n").replace("\n", request.param).encode())
        os.utime(path, (modified, modified))
    options = ("--timezone", f"+0{HOURS_EAST}:00", "--date-order", "dmy")
    return Imported(Programs(home), home / "dataset", home / "logs", *options)


@pytest.fixture(scope="module")
def field_values(imported):
    """The value of each sample's fields in its first event, from one statement."""
    wanted = ", ".join(
        f"('{name}', '{field}')" for name, sample in SAMPLES.items() for field in sample["fields"]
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
        "fields": field_values[name],
        "warnings": imported.inputs[path]["warnings"],
    } == {
        "events": sample.get("events", 1),
        "sourcetype": sample["sourcetype"],
        "time": time.isoformat(),
        "host": sample.get("host", "unknown"),
        "source": sample.get("source", path),
        "fields": {field: value or None for field, value in sample["fields"].items()},
        "warnings": [],
    }


def test_the_manual_lists_the_catalogue():
    assert sources_page.PAGE.read_text() == sources_page.page(), "run scripts/sources_page.py"
