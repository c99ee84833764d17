"""Each format gives the right events, and the released dataset format stays readable."""

import hashlib
import json
import re

import pytest

from support.importing import GOLDEN, Imported, import_files, read_events, sample
from support.programs import Programs

SYSMON = "XmlWinEventLog:Microsoft-Windows-Sysmon/Operational"
M365 = "o365:management:activity"
AWS = "aws-111122223333"
EXPECTED = [
    ("access.log:1", "2024-01-31T14:05:09", "unknown", "access_combined"),
    ("access.log:2", "2024-01-31T14:05:11", "unknown", "access_combined"),
    ("app.log:1", "2024-01-31T14:05:09.120000", "unknown", "text"),
    ("app.log:3", "2024-01-31T14:05:10", "unknown", "text"),
    ("audit.log:1", "2024-01-31T14:05:09.250000", "db01", "linux_audit"),
    ("audit.log:2", "2024-01-31T14:05:09.250000", "db01", "linux_audit"),
    ("auth.log:1", "2023-12-31T23:59:58", "web01", "syslog"),
    ("auth.log:2", "2024-01-01T00:00:03", "web01", "syslog"),
    ("auth.log:3", "2024-01-01T00:00:09", "web01", "syslog"),
    ("events.jsonl:1", "2024-01-31T14:05:09", "app01", "json"),
    ("events.jsonl:2", "2024-01-31T14:05:10.500000", "dc01", "JsonWinEventLog:Security"),
    ("events.jsonl:3", "2024-01-31T14:05:11.250000", "unknown", "bro:http:json"),
    ("events.jsonl:4", None, "unknown", "json"),
    ("iis.log:3", "2024-01-31T14:05:09", "192.0.2.10", "iis"),
    ("iis.log:4", "2024-01-31T14:05:12", "192.0.2.10", "iis"),
    ("m365.csv:2", "2024-02-01T14:05:09", "o365", M365),
    ("m365.csv:3", "2024-02-01T14:07:00", "o365", M365),
    ("relay.log:1", "2024-01-31T14:05:09.003000", "fw01.example.com", "syslog"),
    ("relay.log:2", "2024-01-31T14:05:10", "mail01.example.com", "syslog"),
    ("relay.log:3", None, "mail01.example.com", "syslog"),
    ("signins.json:4+4", "2024-01-31T14:05:09", "unknown", "json"),
    ("signins.json:9+4", "2024-01-31T14:06:00", "unknown", "json"),
    ("splunk.csv:2", "2024-01-31T14:05:09", "fw01", "fw:traffic"),
    ("splunk.csv:3", "2024-01-31T14:05:10", "fw01", "fw:traffic"),
    ("splunk.json:1", "2024-01-31T14:05:09", "fw02", "fw:traffic"),
    ("splunk.json:2", "2024-01-31T14:05:10", "fw02", "fw:traffic"),
    ("sysmon.xml:2+8", "2024-01-31T14:05:09.123456", "ws01.example.com", SYSMON),
    ("sysmon.xml:3", "2024-01-31T14:05:10", "sts01.example.com", "XmlWinEventLog:AD FS/Admin"),
    ("trail.json:1+12", "2024-01-31T14:05:09", AWS, "aws:cloudtrail"),
    ("trail.json:1+198", "2024-02-01T00:00:01", AWS, "aws:cloudtrail"),
    ("vpn.csv:2", "2024-02-01T08:00:00", "unknown", "csv"),
    ("vpn.csv:4", "2024-02-13T09:30:00", "unknown", "csv"),
    ("windows.log:1", "2024-02-01T14:05:09", "ws02.example.com", "WinEventLog:Security"),
    ("windows.log:10", "2024-02-01T14:05:10", "ws02.example.com", "WinEventLog:System"),
    ("zeek.log:7", "2024-01-31T14:05:09.000100", "unknown", "bro:conn"),
    ("zeek.log:12", "2024-01-31T14:05:10", "unknown", "bro:beacon"),
]
FIELDS = [
    ("access.log:2", "status", "403"),
    ("app.log:1", "order", "17"),
    ("auth.log:3", "COMMAND", "/usr/bin/id"),
    ("events.jsonl:1", "user.name", "finance01"),
    ("iis.log:4", "cs-username", "finance01"),
    ("m365.csv:2", "ClientIP", "203.0.113.9"),
    ("relay.log:1", "dst", "192.0.2.10"),
    ("signins.json:4+4", "status.errorCode", "50126"),
    ("splunk.csv:2", "note", "a, b"),
    ("sysmon.xml:2+8", "CommandLine", "cmd /c whoami > out.txt"),
    ("trail.json:1+12", "requestParameters.bucketName", "example-reports"),
    ("vpn.csv:2", "Source IP", "203.0.113.20"),
    ("vpn.csv:2", "Comment", 'first line\nsecond, with "quotes"'),
    ("windows.log:1", "New Process Name", r"C:\Windows\System32\whoami.exe"),
    ("zeek.log:7", "id.resp_p", "443"),
    ("zeek.log:12", "id.resp_h", "198.51.100.7"),
]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    home = tmp_path_factory.mktemp("formats")
    return Imported(Programs(home), home / "dataset", GOLDEN / "logs", "--year", "2023")


def test_every_format_gives_its_times_hosts_and_sourcetypes(imported):
    columns = ("event_address", "time", "host", "sourcetype")
    assert [tuple(event[name] for name in columns) for event in imported.events] == EXPECTED
    assert set(imported.codes()) == {"no_time"}
    assert imported.reply["events_without_time"] == 2


def test_an_address_leads_to_the_exact_bytes(imported):
    for event in imported.events:
        name, line, offset = re.fullmatch(r"(.*):(\d+)\+?(\d*)", event["event_address"]).groups()
        from_line = b"".join(sample(name).splitlines(keepends=True)[int(line) - 1 :])
        if not name.startswith("splunk"):
            assert from_line[int(offset or 0) :].startswith(event["raw_bytes"]), name
            assert event["source"] == name


def test_a_splunk_export_gives_back_its_events(imported):
    events = [event for event in imported.events if event["source"] == "udp:514"]
    assert [event["raw_bytes"] for event in events] == [
        b'action=blocked src=203.0.113.9 note="a, b"',
        b"action=allowed src=192.0.2.4",
        rb'action=blocked path="C:\Temp"',
        b"action=allowed",
    ]


def test_field_reads_what_was_imported(imported):
    wanted = ", ".join(f"('{address}', '{name}')" for address, name, _ in FIELDS)
    rows = imported.query(
        "SELECT event_address, name, field(raw, name, sourcetype) "
        f"FROM events JOIN (VALUES {wanted}) wanted(event_address, name) USING (event_address)"
    )
    assert sorted(map(tuple, rows)) == sorted(FIELDS)


def test_the_manifests_are_true(imported):
    def manifest(name):
        return json.loads((imported.root / "manifests" / name).read_text())

    payloads = imported.column("raw_bytes")
    bronze = hashlib.sha256(b"".join(payload + b"\n" for payload in payloads))
    assert manifest("validation.json")["sha256"] == bronze.hexdigest()
    assert manifest("parquet.json")["raw_bytes"] == sum(map(len, payloads))
    assert manifest("provenance.json")["inputs"] == imported.reply["inputs"]
    for name, entry in imported.inputs.items():
        assert entry["sha256"] == hashlib.sha256(sample(name)).hexdigest()
        assert entry["events"] == sum(row[0].startswith(f"{name}:") for row in EXPECTED)
        assert f"{name}: {entry['events']} events" in imported.summary

    info = imported.programs.data("--output-root", imported.root, "info")
    assert info["dataset_sha256"] == imported.reply["dataset_sha256"]
    assert "not_reported" not in json.dumps(info["gates"])


def test_the_golden_dataset_still_binds_and_means_the_same(imported):
    golden = GOLDEN / "dataset"
    statement = "SELECT count(*), count(event_time), count(DISTINCT event_date) FROM events"
    reply = imported.programs.data("--output-root", golden, "query", "--statement", statement)
    assert reply["rows"] == [[37, 34, 6]]
    # Its release stored the second line of a stack trace as an event of its own.
    stored = [it for it in read_events(golden) if not it["event_address"].startswith("app.log")]
    fresh = [it for it in imported.events if not it["event_address"].startswith("app.log")]
    assert [{**it, "row_id": 0} for it in stored] == [{**it, "row_id": 0} for it in fresh]

    provenance = json.loads((golden / "manifests/provenance.json").read_text())
    assert provenance["format_version"] == imported.reply["format_version"] == 1
    for before, now in zip(provenance["inputs"], imported.reply["inputs"], strict=True):
        assert before.keys() <= now.keys()


EVENT = '{"time":"2024-01-31T14:05:09Z","n":1}'


@pytest.mark.parametrize(
    "text",
    [
        "[@,@]",
        "[\n @,\n @,\n]\n",
        "@@",
        "[@]\n[@]\n",
        "[[@],[@]]",
        '{"Records":[@]}{"Records":[]}{"Records":[@]}',
        '[{"Records":[@]},{"Records":[@]}]',
        '{"preview":false,"fields":[{"name":"n"}],"results":[@,@],"highlighted":{}}',
        '{"took":3,"hits":{"total":2,"hits":[@,@]}}',
        '{"signIns":[@],"count":2,"audits":[@]}',
        '{"date":"2024-02-01","value":[@,@]}',
        "// exported\n@\n@",
        "```json\n[@,@]\n```\n",
    ],
)
def test_json_in_any_arrangement(programs, text):
    result = import_files(programs, {"a.json": text.replace("@", EVENT)})
    assert result.column("raw") == [EVENT, EVENT]
    assert result.codes() == []


def test_an_event_that_holds_a_list_stays_whole(programs):
    lines = [
        f'{{"id":{{"time":"2024-01-31T14:05:09Z"}},"events":[{EVENT}]}}',
        f'{{"time":"2024-01-31T14:05:09Z","Records":[{EVENT}]}}',
        f'{{"user":"sales01","sessions":[{EVENT}]}}',
    ]
    assert import_files(programs, {"a.json": "\n".join(lines)}).column("raw") == lines


def test_an_envelope_larger_than_any_event_is_streamed(programs):
    record = json.dumps({"time": 1706709909, "padding": "x" * 10_000})
    result = import_files(programs, {"a.json": '{"value":[' + ",".join([record] * 1000) + "]}"})
    assert result.column("raw") == [record] * 1000


def test_prose_and_headerless_tables_lose_no_line(programs):
    files = {
        "notes.txt": "Hello, world\nWell, then\nGoodbye, all\n",
        "rows.csv": "2024-01-31 14:05:09,192.0.2.4,ok\n2024-01-31 14:05:10,192.0.2.5,ok\n",
    }
    result = import_files(programs, files)
    assert result.column("raw") == "".join(files.values()).splitlines()
    assert result.column("time")[3:] == ["2024-01-31T14:05:09", "2024-01-31T14:05:10"]


def test_only_a_time_is_taken_for_the_time(programs):
    lines = {
        "Jan 31 02:05:09 pm-web01 cron[1]: ran": "2024-01-31T02:05:09",
        "Jan 31 02:05:09 EST.example.com cron[1]: ran": "2024-01-31T02:05:09",
        "Feb  1 08:00:00 fw01 :2023-01-31T14:05:09Z: %ASA-6-302013: Built": "2023-01-31T14:05:09",
        "\x1b[90m2024-01-31 14:05:09\x1b[0m started": "2024-01-31T14:05:09",
        "date=2024-01-31 time=14:05:09 action=deny": "2024-01-31T14:05:09",
        "CEF:0|Vendor|Firewall|1|7|Drop|5|rt=1706709909000": "2024-01-31T14:05:09",
        "range 10.10.10.10-10.10.10.20 added": None,
    }
    result = import_files(programs, {"a.log": "\n".join(lines)}, "--year", "2024")
    assert result.column("time") == list(lines.values())


def test_products_are_known_in_any_letter_case(programs):
    records = {
        '{"CHANNEL":"security","eventid":1,"COMPUTER":"dc01"}': "JsonWinEventLog:Security",
        '{"loggedByService":"Core Directory"}': "ms:aad:audit",
        '{"OfficeWorkload":"Exchange","Operation":"Send"}': "ms:o365:officeactivity",
        '{"channel":"general","user":"sales01"}': "json",
    }
    result = import_files(programs, {"a.json": "\n".join(records)})
    assert result.column("sourcetype") == list(records.values())


@pytest.mark.parametrize("header", ["Date,Time", "Log Date,Log Time", "event_date,event_time"])
def test_a_time_may_span_two_columns(programs, header):
    result = import_files(programs, {"a.csv": f"{header}\n31/01/2024,2:05:09 PM\n"})
    assert result.column("time") == ["2024-01-31T14:05:09"]


def test_an_application_log_is_not_syslog(programs):
    result = import_files(programs, {"a.log": "2024-01-31 14:05:09,123 root ERROR: failed\n"})
    assert (result.column("sourcetype"), result.column("host")) == (["text"], ["unknown"])
