"""Checks an import against a `cases.json`, which lies beside the files that it describes.

A case's `fields` and `host` are those of its first event, and times are in UTC, cut to the second.
"""

import json

from support.importing import Imported


def read_cases(folder):
    return json.loads((folder / "cases.json").read_text(encoding="utf-8"))


def check_case(programs, folder, case):
    into = programs.home / f"dataset-{case['file']}"
    imported = Imported(programs, into, folder / case["file"], *case["options"])
    times = [time and time[:19] for time in imported.column("time")]
    names = [name.replace("'", "''") for name in case["fields"]]
    reads = "".join(f", field(raw, '{name}', sourcetype)" for name in names)
    ((host, *values),) = imported.query(f"SELECT host{reads} FROM events ORDER BY row_id LIMIT 1")
    seen = {
        "events": len(times),
        "first_time": min(filter(None, times)),
        "last_time": max(filter(None, times)),
        "times": times,
        "host": host,
        "fields": dict(zip(case["fields"], values, strict=True)),
    }
    expected = {key: case[key] for key in seen if key in case}
    assert {key: seen[key] for key in expected} == expected, case["file"]
    assert "first_time" not in case or all(times), case["file"]
    assert imported.reply["complete"] == case.get("complete", True), case["file"]
