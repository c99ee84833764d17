"""A log in each family of formats, with secrets planted where such logs have them."""

import csv
import gzip
import io
import json
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

from support.packages import parquet, zipped

TIME = "2024-01-02T03:04:05Z"
HASH = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
GUID = "6f1c1b9e-3a52-4c1f-9d0e-0b8f6d1c2a77"
KEY_ID = "AKIAIOSFODNN7EXAMPLE"
# Every secret has this in it, which no escaping changes, so that one search finds any that is left.
MARK = "Plant3d"
WORD = f"{MARK}x9!"
AWKWARD = f'{MARK} "é" \\ & <{MARK}>,'
COMMAND = f"mysql -u root -p{WORD} shop"


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def windows_xml(**data):
    fields = "".join(f"<Data Name='{name}'>{escape(value)}</Data>" for name, value in data.items())
    return (
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"
        f"<EventID>1</EventID><TimeCreated SystemTime='{TIME}'/><Channel>Security</Channel>"
        f"<Computer>ws01</Computer></System><EventData>{fields}</EventData></Event>\n"
    )


def planted_logs():
    """Each file's content and the number of its secrets, by its name."""
    record = {"time": TIME, "user": "ann", "password": AWKWARD, "sha256": HASH, "id": GUID}
    line = json.dumps(record) + "\n"
    table = [list(record), list(record.values())]
    trail = {
        "eventVersion": "1.08",
        "eventTime": TIME,
        "eventSource": "sts.amazonaws.com",
        "eventName": "AssumeRole",
        "responseElements": {"credentials": {"accessKeyId": KEY_ID, "sessionToken": f"{MARK}/a+="}},
    }
    xml = windows_xml(CommandLine=f'net user ann "{WORD}" /add', Password=AWKWARD, Hashes=HASH)
    audit = "msg=audit(1704164645.123:7):"
    title = COMMAND.replace(" ", "\0").encode().hex().upper()
    zeek = [
        "ts",
        "uid",
        "id.orig_h",
        "id.orig_p",
        "id.resp_h",
        "id.resp_p",
        "user",
        "password",
        "command",
        "arg",
    ]
    ftp = f"1704164645.000000 C1 192.0.2.1 4000 192.0.2.2 21 ann {WORD} RETR a.txt".split()
    journal = {"__REALTIME_TIMESTAMP": "1704164645000000", "__CURSOR": "s=1", "_HOSTNAME": "web01"}
    wrapped = json.dumps({"CreationTime": TIME, "Operation": "Set-User", "Password": AWKWARD})
    return {
        "lines.jsonl": (line, 1),
        "escaped.jsonl": (line.replace("password", r"p\u0061ssword").replace("P", r"\u0050"), 1),
        "quoted.jsonl": (json.dumps({"time": TIME, "log": json.dumps({"body": line})}), 1),
        "indented.json": (json.dumps([record], indent=2), 1),
        "cloudtrail.json.gz": (gzip.compress(json.dumps({"Records": [trail]}).encode()), 1),
        "archive.zip": (zipped({"inner.jsonl": line.encode()}), 1),
        "table.csv": (as_csv(table), 1),
        "semicolons.csv": (as_csv(table, ";"), 1),
        "excel.tsv": (as_csv(table, "\t").encode("utf-16"), 1),
        "table.parquet": (parquet({name: [value] for name, value in record.items()}), 1),
        "m365.csv": (
            as_csv([["CreationDate", "Operations", "AuditData"], [TIME, "x", wrapped]]),
            1,
        ),
        "splunk.csv": (
            as_csv([["_time", "host", "sourcetype", "_raw"], [TIME, "a", "b", COMMAND]]),
            1,
        ),
        "journal.jsonl": (json.dumps({**journal, "MESSAGE": list(COMMAND.encode())}), 1),
        "windows.xml": (xml, 2),
        "windows-utf16.xml": (xml.encode("utf-16"), 2),
        "winlog.jsonl": (json.dumps({"time": TIME, "xml": xml}), 2),
        "windows.log": (
            "01/02/2024 03:04:05 AM\nLogName=Security\nEventCode=4688\nComputerName=ws01\n"
            "Message=A new process has been created.\n\nProcess Information:\n"
            f"\tProcess Command Line:\tschtasks /create /RU ann /RP {WORD} /TN a\n"
            "\tToken Elevation Type:\t%%1937\n",
            1,
        ),
        "auth.log": (f"{TIME} web01 sudo: ann : PWD=/srv ; USER=root ; COMMAND={COMMAND}\n", 1),
        "latin1.log": (f"{TIME} web01 app: café password={WORD}é ok\n".encode("latin-1"), 1),
        "rfc5424.log": (f'<134>1 {TIME} web01 app - - [a@1 user="ann" token="{WORD}"] in\n', 1),
        "audit.log": (
            f'type=EXECVE {audit} argc=3 a0="mysql" a1="-p{WORD}" a2="shop"\n'
            f"type=PROCTITLE {audit} proctitle={title}\n",
            2,
        ),
        "access.log": (
            f'192.0.2.1 - - [02/Jan/2024:03:04:05 +0000] "GET /?user=ann&pwd={quote_plus(AWKWARD)}'
            f'&a=1 HTTP/1.1" 200 5 "https://ann:{quote(WORD)}@example.com/" "curl/8"\n',
            2,
        ),
        "iis.log": (
            "#Fields: date time cs-method cs-uri-stem cs-uri-query cs(Cookie) sc-status\n"
            f"2024-01-02 03:04:05 GET /a api_key={quote(WORD)} a=1;+ASP.NET_SessionId={MARK} 200\n",
            2,
        ),
        "ftp.log": ("#separator \\x09\n#path\tftp\n" + as_csv([["#fields", *zeek], ftp], "\t"), 1),
        "cef.log": (f"{TIME} fw CEF:0|V|P|1|2|Login|5|suser=ann msg=token\\={WORD} act=ok\n", 1),
        "leef.log": (
            f"{TIME} fw LEEF:1.0|V|P|1|In|usrName=ann\tpassword={WORD}\tsrc=192.0.2.1\n",
            1,
        ),
        "pairs.log": (f'date=2024-01-02 time=03:04:05 user="ann" passwd="{WORD}" ok=1\n', 1),
        "application.log": (
            f"2024-01-02 03:04:05 ERROR cannot reach postgres://ann:{WORD}@db01/shop\n"
            f"  Authorization: Bearer {MARK}.abc\n\tat Shop.main(Shop.java:7)\n",
            2,
        ),
    }
