"""Files as people really save them give the same events as clean ones."""

import csv
import gzip
import io
import json
import os
from datetime import UTC, datetime

import pytest

from support.importing import GOLDEN, Imported, import_files, sample

NAMES = sorted(path.name for path in (GOLDEN / "logs").iterdir())
TABLES = [name for name in NAMES if name.endswith(".csv")]


def crlf(content):
    return content.replace(b"\n", b"\r\n")


ANY_FILE = {
    "bom": lambda content: b"\xef\xbb\xbf" + content,
    "powershell": lambda content: crlf(content).decode().encode("utf-16"),
    "utf-16-be": lambda content: ("\ufeff" + content.decode()).encode("utf-16-be"),
    "utf-16-unmarked": lambda content: content.decode().encode("utf-16-le"),
    "crlf": crlf,
    "cr": lambda content: content.replace(b"\n", b"\r"),
    "no-final-newline": lambda content: content.rstrip(b"\n"),
    "blank-lines": lambda content: b"\n \n" + content + b"\n\t\n\n",
    "copytruncate": lambda content: bytes(5000) + content,
    "gzip": gzip.compress,
    "gzip-members": lambda content: gzip.compress(content[:50]) + gzip.compress(content[50:]),
    "gzip-twice": lambda content: gzip.compress(gzip.compress(content)),
}


def rewritten(change=lambda rows: rows, above="", **dialect):
    def rewrite(content):
        text = io.StringIO()
        rows = list(csv.reader(io.StringIO(content.decode())))
        csv.writer(text, **dialect).writerows(change(rows))
        return (above + text.getvalue()).encode()

    return rewrite


ANY_TABLE = {
    "semicolons": rewritten(delimiter=";"),
    "tabs": rewritten(delimiter="\t"),
    "old-mac": rewritten(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "quoted": rewritten(quoting=csv.QUOTE_ALL),
    "type-line": rewritten(above="#TYPE System.Management.Automation.PSCustomObject\r\n"),
    "sep-line": rewritten(above="sep=;\n", delimiter=";"),
    "title": rewritten(above="Audit report, all users\n\nExported,2024-03-01\n"),
    "padded-title": rewritten(lambda rows: [["Report"] + [""] * (len(rows[0]) - 1), *rows]),
    "wide-title": rewritten(lambda rows: [["Audit report"] * len(rows[0]), *rows]),
    "dated-title": rewritten(lambda rows: [["31/01/2024"] * len(rows[0]), *rows]),
    "capitals": rewritten(lambda rows: [[name.upper() for name in rows[0]], *rows[1:]]),
    "reversed": rewritten(lambda rows: [row[::-1] for row in rows]),
    "trailing-delimiter": rewritten(lambda rows: [[*row, ""] for row in rows]),
    "empty-rows": rewritten(lambda rows: [*rows[:2], [], [""] * len(rows[0]), *rows[2:]]),
    "header-again": rewritten(lambda rows: [*rows[:2], rows[0], *rows[2:]]),
}


def meaning(event):
    """An event, less what may differ with the form of its file."""
    raw = event["raw"].replace("\\r\\n", "\\n").replace("\\r", "\\n")
    if event["sourcetype"] == "csv":
        raw = {name.lower(): value for name, value in json.loads(raw).items()}
    else:
        raw = raw.splitlines()
    return event["time"], event["host"], event["sourcetype"], raw


@pytest.mark.parametrize("form", [*ANY_FILE, *ANY_TABLE])
def test_the_form_of_a_file_changes_no_event(programs, form):
    names, rewrite = (NAMES, ANY_FILE[form]) if form in ANY_FILE else (TABLES, ANY_TABLE[form])
    clean = import_files(programs, {name: sample(name) for name in names}, "--year", "2023")
    # Without its extension, so that only the content can tell the format.
    files = {name.replace(".", "_"): rewrite(sample(name)) for name in names}
    saved = import_files(programs, files, "--year", "2023")
    assert list(map(meaning, saved.events)) == list(map(meaning, clean.events))
    assert saved.codes() == clean.codes()


def test_invalid_utf8_is_kept_exactly(programs):
    line, record = b"\xff\xfe caf\xe9 \x00 ", b'{"time":1706709909,"user":"caf\xe9"}'
    export = b'_time,_raw\n1706709909,"caf\xe9"\n'
    result = import_files(programs, {"a": line[:-2] + b"\n", "b": record, "c": export})
    assert result.column("raw_bytes") == [line[:-2], record, b"caf\xe9"]
    assert result.column("raw")[2] == "caf\ufffd"
    assert result.column("time")[1] == "2024-01-31T14:05:09"


def test_the_year_comes_from_the_modification_time_and_is_reported(programs, tmp_path):
    log = tmp_path / "auth.log.2.gz"
    log.write_bytes(gzip.compress(sample("auth.log")))
    modified = datetime(2019, 1, 5, tzinfo=UTC).timestamp()
    os.utime(log, (modified, modified))
    result = Imported(programs, tmp_path / "dataset", log)
    assert [time[:10] for time in result.column("time")] == ["2018-12-31", *["2019-01-01"] * 2]
    assert result.codes("assumptions") == ["year_assumed", "zone_assumed"]
    assert "2018" in result.summary
    assert "UTC" in result.summary


def test_ambiguous_dates_wait_for_an_option(programs):
    files = {"a.csv": "when,user\n01/02/2024 08:00,sales01\n"}
    unsure = import_files(programs, files)
    assert unsure.column("time") == [None]
    assert "--date-order" in unsure.summary
    told = import_files(programs, files, "--date-order", "dmy")
    assert told.column("time") == ["2024-02-01T08:00:00"]


def test_a_time_zone_moves_only_times_that_have_none(programs):
    files = {name: sample(name) for name in ("access.log", "auth.log", "m365.csv")}
    for zone in ("America/New_York", "-05:00"):
        times = import_files(programs, files, "--timezone", zone, "--year", "2023").column("time")
        assert times[0] == "2024-01-31T14:05:09"
        assert times[2] == "2024-01-01T04:59:58"
        assert times[5] == "2024-02-01T14:05:09"


def test_host_and_sourcetype_can_be_set_and_field_still_works(programs):
    files = {"zeek.log": sample("zeek.log")}
    result = import_files(programs, files, "--host", "sensor01", "--sourcetype", "flows")
    rows = result.query("SELECT host, sourcetype, field(raw, 'id.resp_h') FROM events")
    assert rows == [["sensor01", "flows", "198.51.100.7"]] * 2


def test_the_time_field_can_be_chosen(programs):
    files = {
        "a.json": '{"time":1600000000,"meta":{"seen":1706709909}}\n{"time":1600000000}',
        "b.csv": "time,meta.seen\n1600000000,31 Jan 2024 14:05:09\n",
        "c.log": "2020-01-01 00:00:00 meta.seen=1706709909\n",
    }
    result = import_files(programs, files, "--time-field", "meta.seen")
    chosen = "2024-01-31T14:05:09"
    assert result.column("time") == [chosen, None, chosen, chosen]
    assert "time_field_missing" in result.codes()


@pytest.mark.parametrize("option", ["--timezone=Mars/Base", "--year=17", "--date-order=x"])
def test_a_wrong_option_is_wrong_usage(programs, tmp_path, option):
    done = programs.run("import", "--into", tmp_path / "dataset", GOLDEN / "logs", option)
    assert done.returncode == 2
    assert option.split("=")[0] in done.stderr
