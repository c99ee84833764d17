"""Whatever format import gives a file, `field()` reads its events as that format."""

import json

import pytest

from support.importing import import_files
from support.programs import Programs

# For each sourcetype, the name that `sources` has for its format, and the field with the host.
FORMATS = {
    "syslog": ("syslog", "host"),
    "cisco:asa": ("syslog", "host"),
    "access_combined": ("access_log", None),
    "linux_audit": ("key_value", "node"),
    "XmlWinEventLog:Security": ("xml", "Computer"),
    "WinEventLog:Security": ("windows_text", "ComputerName"),
}
SSHD = {"host": "web01", "process": "sshd", "pid": "1", "message": "user=root", "user": "root"}
REQUEST = '"GET /a?b=1 HTTP/1.1" 404 7'
ACCESS = {"clientip": "192.0.2.1", "user": "bob", "uri_path": "/a", "status": "404"}
WINDOWS = {"ComputerName": "dc01", "EventCode": "4624", "Subject.Account Name": "bob"}
WINDOWS_TEXT = (
    "02/01/2024 02:05:09 PM\nLogName=Security\nEventCode=4624\nComputerName=dc01\n"
    "Message=Logged on.\n\nSubject:\n\tAccount Name:\tbob"
)
XML = (
    "<Event><System><Channel>Security</Channel><Computer>dc01</Computer></System>"
    "<EventData><Data Name='User'>bob</Data></EventData></Event>"
)


def dim(text):
    return f"\x1b[2m{text}\x1b[0m"


def syslog(time):
    return "syslog", f"{time} web01 sshd[1]: user=root", {**SSHD, "timestamp": time}


def access(time):
    return "access_combined", f"192.0.2.1 - bob [{time}] {REQUEST}", {**ACCESS, "req_time": time}


CASES = {
    "syslog-space-in-time": syslog("2024-01-31 10:00:00+01:00"),
    "syslog-named-zone": syslog("2024-01-31 10:00:00 UTC"),
    "syslog-lower-case": syslog("jan 31 10:00:00"),
    "syslog-capitals": syslog("JAN 31 10:00:00"),
    "syslog-day-first": syslog("31 Jan 10:00:00"),
    "syslog-weekday": syslog("Wed Jan 31 10:00:00"),
    "syslog-zone-after-time": syslog("Jan 31 10:00:00 CET"),
    "syslog-spaced-priority": ("syslog", "<38> Jan 31 10:00:00 web01 sshd[1]: user=root", SSHD),
    "syslog-tabs": ("syslog", "Jan 31 10:00:00 web01\tsshd[1]: user=root", SSHD),
    "syslog-tab-after-time": ("syslog", "Jan 31 10:00:00\tweb01\tsshd[1]: user=root", SSHD),
    **{
        f"syslog-host-like-a-year-{number}": (
            "syslog",
            f"Jan 31 10:00:00 {host} sshd[1]: user=root",
            {**SSHD, "host": host, "timestamp": "Jan 31 10:00:00"},
        )
        for number, host in enumerate(["2001:db8::1", "2002::192.0.2.1", "2003:1:2:3:4:5:6:7"])
    },
    "syslog-year-before-colon": (
        "syslog",
        "<38>Jan 31 10:00:00 2024: sshd[1]: user=root",
        {"timestamp": "Jan 31 10:00:00 2024", "process": "sshd"},
    ),
    "syslog-colours": (
        "syslog",
        f"{dim('Jan 31 10:00:00')} {dim('web01')} {dim('sshd')}[1]: user=root",
        {**SSHD, "timestamp": "Jan 31 10:00:00"},
    ),
    "syslog-coloured-message": (
        "syslog",
        f"Jan 31 10:00:00 web01 sshd[1]: {dim('failed')}",
        {"host": "web01", "message": dim("failed")},
    ),
    "syslog-level-is-no-host": (
        "syslog",
        "Jan 31 10:00:00 error opening file",
        {"host": None, "message": "error opening file"},
    ),
    "syslog-level-before-tag": ("syslog", "Jan 31 10:00:00 WARN app: low", {"process": "app"}),
    "asa": (
        "cisco:asa",
        "2024-01-31 10:00:00 fw01 %ASA-6-302013: Built",
        {"host": "fw01", "process": "%ASA-6-302013", "message": "Built"},
    ),
    "access-month-first": access("Jan 31 2024 10:00:00"),
    "access-weekday": access("Wed, 31 Jan 2024 10:00:00 GMT"),
    "access-compact-time": access("20240131T100000Z"),
    "access-tabs": (
        "access_combined",
        f"192.0.2.1\t-\tbob [31/Jan/2024:10:00:00] {REQUEST}",
        ACCESS,
    ),
    "access-no-space": ("access_combined", f"192.0.2.1 - bob [31/Jan/2024:10:00]{REQUEST}", ACCESS),
    "access-colours": (
        "access_combined",
        f"{dim('192.0.2.1')} - {dim('bob')} {dim('[31/Jan/2024:10:00:00]')} {REQUEST}",
        ACCESS,
    ),
    "audit-quoting": (
        "linux_audit",
        "node=db01 type=USER_CMD msg=audit(1706709909.250:41): msg='cmd=\"at [10:00] \" res=ok'",
        {"node": "db01", "type": "USER_CMD", "cmd": "at [10:00] ", "res": "ok"},
    ),
    "xml-lower-case": ("XmlWinEventLog:Security", XML.lower(), {"computer": "dc01", "user": "bob"}),
    "xml-prefixes": (
        "XmlWinEventLog:Security",
        XML.replace("Computer", "e:Computer")
        .replace("Data ", "e:Data ")
        .replace("/Data", "/e:Data"),
        {"Computer": "dc01", "e:Computer": "dc01", "User": "bob"},
    ),
    "windows-lower-case": (
        "WinEventLog:Security",
        WINDOWS_TEXT.lower(),
        {name.lower(): value for name, value in WINDOWS.items()},
    ),
    "windows-blank-lines": (
        "WinEventLog:Security",
        WINDOWS_TEXT.replace("M\n", "M" + "\n" * 5),
        WINDOWS,
    ),
    "windows-classic-mac": ("WinEventLog:Security", WINDOWS_TEXT.replace("\n", "\r"), WINDOWS),
    "windows-yearless": (
        "WinEventLog:Security",
        WINDOWS_TEXT.replace("02/01/2024 02:05:09 PM", "Feb  1 14:05:09"),
        WINDOWS,
    ),
    "windows-quotes-a-request": (
        "WinEventLog:Security",
        f'{WINDOWS_TEXT}\nAt [10:00] "x"',
        WINDOWS,
    ),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Each case's sourcetype and host, as import gives them, and all its fields."""
    programs = Programs(tmp_path_factory.mktemp("fields"))
    imported = import_files(programs, {name: text for name, (_, text, _) in CASES.items()})
    rows = imported.query("SELECT source, sourcetype, host, to_json(fields(raw))::TEXT FROM events")
    formats = dict(imported.query("SELECT sourcetype, format FROM sources"))
    assert formats == {sourcetype: name for sourcetype, (name, _) in FORMATS.items()}
    assert len(rows) == len(CASES)
    return {name: (sourcetype, host, json.loads(found)) for name, sourcetype, host, found in rows}


@pytest.mark.parametrize("case", CASES)
def test_field_reads_an_event_as_import_did(read, case):
    sourcetype, _, expected = CASES[case]
    imported_as, host, fields = read[case]
    assert imported_as == sourcetype
    # A listing has `Heading.name` only where the name repeats.
    assert {name: fields.get(name.split(".")[-1]) for name in expected} == expected
    if host_field := FORMATS[sourcetype][1]:
        assert fields.get(host_field, fields.get(host_field.lower(), "unknown")) == host


def test_a_relayed_access_log_has_the_fields_of_both_formats(programs):
    line = f"Jan 31 2024 10:00:01 web01 nginx: 192.0.2.1 - bob [31/Jan/2024:10:00:00] {REQUEST}"
    result = import_files(programs, {"a.log": line})
    statement = "SELECT sourcetype, field(raw, 'process'), field(raw, 'clientip') FROM events"
    assert result.query(statement) == [["access_combined", "nginx", "192.0.2.1"]]


def test_the_hole_that_a_crash_leaves_hides_no_field(programs):
    line = "Jan 31 10:00:00 web01 sshd[1]: ok\n"
    result = import_files(programs, {"a.log": f"{line}\0\0\0{line}"})
    assert result.query("SELECT host, field(raw, 'host') FROM events") == [["web01"] * 2] * 2


@pytest.mark.parametrize(
    "line",
    [
        "2024-01-31T10:00:00Z ERROR main: user=root",
        "Wed Jan 31 10:00:00 2024 peer closed user=root",
        'level=info user=root msg="due at [2024-01-31 10:00:00]"',
    ],
)
def test_an_application_log_has_only_its_own_fields(programs, line):
    statement = "SELECT sourcetype, field(raw, 'host'), field(raw, 'user') FROM events"
    assert import_files(programs, {"a.log": line}).query(statement) == [["text", None, "root"]]
