"""Files in vendors' formats give the right events. They are model-written, with invented values."""

import json
from pathlib import Path

import pytest

from support.importing import Imported
from support.log_cases import check_case, read_cases

FOLDER = Path(__file__).resolve().parents[1] / "log-cases"
BOTS_FIELDS = {
    "syslog": ("liuid", r"AzureAD\Ann"),
    "stream:dns": ("query", "ws1.miner.example.com"),
    "stream:smtp": ("attach_filename", "plan.xlsm"),
    "aws:cloudwatchlogs": ("Query name", "www.example.com"),
    "aws:cloudwatchlogs:vpcflow": ("dstport", "22"),
    "aws:s3:accesslogs": ("Operation", "REST.PUT.OBJECT"),
    "aws:elb:accesslogs": ("client:port", "198.51.100.7:50000"),
    "aws:rds:audit": ("object", "SELECT * FROM users WHERE uid='7' AND host=5"),
    "cisco:asa": ("bytes", "5000"),
    "symantec:ep:security:file": ("Intrusion URL", "www.example.com/forum.php?fid=9"),
    "PerfmonMk:Process": ("%_Processor_Time", "100"),
    "ps": ("ARGS[1]", "--log-level=info"),
    "netstat": ("LocalAddress", "0.0.0.0:1337"),
    "linux_secure": ("src_ip", "198.51.100.7"),
    "WinHostMon": ("CommandLine", r'"C:\Windows\system32\cmd.exe" /c whoami /all'),
    "osquery:info": ("file", "scheduler.cpp"),
    "osquery:results": ("columns.cmdline", "useradd x"),
    "apache_error": ("client", "198.51.100.7"),
    "WinEventLog:Microsoft-Windows-PowerShell/Operational": ("EventCode", "4104"),
}


@pytest.mark.parametrize("case", read_cases(FOLDER), ids=lambda case: case["file"])
def test_a_case_gives_its_events(programs, case):
    check_case(programs, FOLDER, case)


def test_each_shape_of_bots_gives_its_fields(programs):
    imported = Imported(programs, programs.home / "dataset", FOLDER / "bots-shapes.jsonl")
    rows = dict(
        imported.query("SELECT sourcetype, to_json(fields(raw, sourcetype))::VARCHAR FROM events")
    )
    fields = {sourcetype: json.loads(text) for sourcetype, text in rows.items()}
    assert fields.pop("bash_history") == {}
    assert {
        key: (name, fields[key].get(name)) for key, (name, _) in BOTS_FIELDS.items()
    } == BOTS_FIELDS
    assert fields.keys() == BOTS_FIELDS.keys()
    # A URL's or a statement's pairs are not the event's.
    assert not any({"uid", "fid"} & names.keys() for names in fields.values())
