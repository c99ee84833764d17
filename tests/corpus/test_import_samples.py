"""Real log files import in one command, with the times that an independent reading gives."""

import csv
import gzip
import json
import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from support.importing import Imported, import_files
from support.programs import Programs

SYSMON = "Microsoft-Windows-Sysmon/Operational"
EVTX = "defender-operational.evtx"
SAMPLES = {
    "apache-access.log": (800, {"access_combined"}),
    "auth.log": (1500, {"syslog"}),
    "cloudtrail.json": (84, {"aws:cloudtrail"}),
    "cloudtrail.json.gz": (156, {"aws:cloudtrail"}),
    EVTX: (58, {"XmlWinEventLog:Microsoft-Windows-Windows Defender/Operational"}),
    "o365-audit-export.csv": (9, {"o365:management:activity"}),
    "o365-audit.jsonl": (14, {"o365:management:activity"}),
    "splunk-export.csv": (12, {"aws:cloudtrail"}),
    "sysmon-events.xml": (24, {f"XmlWinEventLog:{SYSMON}"}),
    "windows-events.jsonl": (118, {"JsonWinEventLog:Security", f"JsonWinEventLog:{SYSMON}"}),
    "wineventlog-security.log": (8, {"WinEventLog:Security"}),
    "zeek-conn.log": (895, {"bro:conn"}),
}


@pytest.fixture(scope="module")
def imported(corpus, tmp_path_factory):
    home = tmp_path_factory.mktemp("samples")
    return Imported(Programs(home), home / "dataset", corpus / "raw-samples", "--year", "2017")


def windows_time(event):
    """The collector's times are sixteen hours behind the UTC that Sysmon's events also hold."""
    if "UtcTime" in event:
        return datetime.fromisoformat(event["UtcTime"])
    return datetime.fromisoformat(event["TimeCreated"]) + timedelta(hours=16)


def reference_times(path):
    content = path.read_bytes()
    text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
    lines, iso = text.splitlines(), datetime.fromisoformat

    def spelled(pattern, layout, prefix=""):
        found = re.findall(pattern, text, re.MULTILINE)
        return [datetime.strptime(prefix + time, layout) for time in found]

    def column(name):
        return [row[name] for row in csv.DictReader(text.splitlines(keepends=True))]

    def records():
        return [iso(record["eventTime"]) for record in json.loads(text)["Records"]]

    readers = {
        "apache-access.log": lambda: spelled(r"^\S+ - - \[(.*?)\]", "%d/%b/%Y:%H:%M:%S %z"),
        "auth.log": lambda: spelled(r"^.{15}", "%Y %b %d %H:%M:%S", "2017 "),
        "cloudtrail.json": records,
        "cloudtrail.json.gz": records,
        "o365-audit-export.csv": lambda: [
            datetime.strptime(time, "%m/%d/%Y %I:%M:%S %p") for time in column("CreationDate")
        ],
        "o365-audit.jsonl": lambda: [iso(json.loads(line)["CreationTime"]) for line in lines],
        "splunk-export.csv": lambda: map(iso, column("_time")),
        "sysmon-events.xml": lambda: map(iso, re.findall(r"SystemTime='(.*?)'", text)),
        "windows-events.jsonl": lambda: [windows_time(json.loads(line)) for line in lines],
        "wineventlog-security.log": lambda: spelled(r"^\d\d/.* [AP]M$", "%m/%d/%Y %I:%M:%S %p"),
        "zeek-conn.log": lambda: [
            datetime.fromtimestamp(float(line.split()[0]), UTC) for line in lines if line[0] != "#"
        ],
    }
    in_utc = (time.astimezone(UTC) if time.tzinfo else time for time in readers[path.name]())
    return [time.replace(tzinfo=None).isoformat() for time in in_utc]


def events_of(imported, name):
    return [event for event in imported.events if event["event_address"].startswith(f"{name}:")]


def test_all_import_with_no_options(programs, corpus, tmp_path):
    result = Imported(programs, tmp_path / "dataset", corpus / "raw-samples")
    found = {name: (one["events"], set(one["sourcetypes"])) for name, one in result.inputs.items()}
    assert found == SAMPLES
    assert result.reply["events_without_time"] == 0
    # The collector of windows-events.jsonl wrote local time, with no AM or PM.
    assert result.codes() == ["times_disagree"]


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {EVTX}))
def test_times_agree_with_python(imported, corpus, name):
    times = [event["time"] for event in events_of(imported, name)]
    assert times == reference_times(corpus / "raw-samples" / name)


def test_an_evtx_address_is_the_offset_of_its_record(imported, corpus):
    content = (corpus / "raw-samples" / EVTX).read_bytes()
    for event in events_of(imported, EVTX):
        header = content[int(event["event_address"].split(":")[1]) :][:24]
        assert header.startswith(b"**\0\0")
        written = int.from_bytes(header[16:], "little") / 1e7 - 11_644_473_600
        time = datetime.fromisoformat(event["time"] + "Z").timestamp()
        assert abs(time - written) < 60


def test_field_reads_every_sample(imported):
    names = "EventID", "EventCode", "eventName", "Operation", "status", "id.orig_h", "process"
    values = ", ".join(f"field(raw, '{name}', sourcetype)" for name in names)
    unread = f"SELECT event_address FROM events WHERE coalesce({values}) IS NULL"
    assert imported.query(unread) == []


def test_damaged_evtx_gives_what_is_left_and_says_so(programs, imported, corpus):
    whole = (corpus / "raw-samples" / EVTX).read_bytes()
    header, chunk = whole[:4096], whole[4096:]
    files = {"cut": whole[:20_000], "second-chunk": header + b"x" * len(chunk) + chunk}
    noise = random.Random(4)
    for number in range(60):
        at = noise.randrange(4608, 30_000)
        files[f"noise-{number}"] = whole[:at] + noise.randbytes(16) + whole[at + 16 :]
    result = import_files(programs, {**files, "packed": gzip.compress(whole)})

    def raw(source, name):
        return [event["raw"] for event in events_of(source, name)]

    intact, cut = raw(imported, EVTX), raw(result, "cut")
    assert raw(result, "packed") == raw(result, "second-chunk") == intact
    assert 0 < len(cut) < len(intact)
    assert cut == intact[: len(cut)]
    for name in files:
        entry = result.inputs[name]
        assert entry["warnings"], name
        assert entry["events"] == len(intact) or entry["status"] != "imported", name
