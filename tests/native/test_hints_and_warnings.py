"""Each hint, followed, leads to a working query; warnings fire on silent misses, and only on them."""

import json
import re

import pytest

from support.importing import import_files

SYSMON = "FROM events WHERE sourcetype ILIKE '%sysmon%'"
DNS = "FROM events WHERE sourcetype = 'bro:dns'"
WEB = "FROM events WHERE sourcetype = 'access_combined'"


@pytest.mark.parametrize(
    ("mistake", "advice", "mended"),
    [
        (f"SELECT raw->>'Image' {SYSMON}", "field(raw, ", f"SELECT field(raw, 'Image') {SYSMON}"),
        ("SELECT decode(from_base64('$x'))", "decode_base64(", "SELECT decode_base64('$x')"),
        ("SELECT decode(from_base64('/w=='))", "decode_base64(", "SELECT decode_base64('/w==')"),
        ("SELECT decode(unhex('zz'))", "decode_hex(", "SELECT decode_hex('zz')"),
        ("SELECT url_decode('%e4')", "decode_url(", "SELECT decode_url('%e4')"),
        ("SELECT '10.0.0.1'::INET", "is_private_ip(", "SELECT is_private_ip('10.0.0.1')"),
        ("SELECT '::1' <<= '::/0'", "cidr_match(", "SELECT cidr_match('::/0', '::1')"),
        ("SELECT cidrmatch('::/0', '::1')", "cidr_match(", "SELECT cidr_match('::/0', '::1')"),
        (
            f"SELECT avg(entropy(raw)) {DNS}",
            "text_entropy(",
            f"SELECT avg(text_entropy(raw)) {DNS}",
        ),
        (
            f"SELECT max(avg(text_entropy(raw))) {DNS}",
            "in a subquery, then",
            f"SELECT max(e) FROM (SELECT avg(text_entropy(raw)) AS e {DNS})",
        ),
        (
            f"SELECT left(raw, 1) AS a, count(*) {DNS} GROUP BY ALL ORDER BY a = 'x'",
            "GROUP BY 1",
            f"SELECT left(raw, 1) AS a, count(*) {DNS} GROUP BY 1 ORDER BY a = 'x'",
        ),
        (
            f"SELECT host, count(*) {DNS}",
            "GROUP BY ALL",
            f"SELECT host, count(*) {DNS} GROUP BY ALL",
        ),
        (
            f"SELECT event_time::TIME {DNS}",
            "::TIMESTAMP::TIME",
            f"SELECT event_time::TIMESTAMP::TIME {DNS}",
        ),
        (
            f"SELECT sum(field(raw, 'bytes')) {WEB}",
            "TRY_CAST(",
            f"SELECT sum(TRY_CAST(field(raw, 'bytes') AS BIGINT)) {WEB}",
        ),
        (
            f"SELECT 1 {WEB} AND field(raw, 'status') >= 400",
            "TRY_CAST(",
            f"SELECT 1 {WEB} AND TRY_CAST(field(raw, 'status') AS BIGINT) >= 400",
        ),
        (
            f"SELECT strptime(host, '%Y') {WEB}",
            "try_strptime(",
            f"SELECT try_strptime(host, '%Y') {WEB}",
        ),
        (
            rf"SELECT 1 {SYSMON} AND regexp_matches(raw, 'Windows\Temp')",
            "has_text(",
            rf"SELECT 1 {SYSMON} AND has_text(raw, 'Windows\Temp')",
        ),
        (
            rf"SELECT regexp_extract(raw, '(?<=GET )\S+') {WEB}",
            "Capture a group",
            rf"SELECT regexp_extract(raw, 'GET (\S+)', 1) {WEB}",
        ),
        ("SELECT _time FROM events", "event_time", "SELECT event_time FROM events"),
        (
            'SELECT 1 FROM events WHERE sourcetype = "syslog"',
            "single quotes",
            "SELECT 1 FROM events WHERE sourcetype = 'syslog'",
        ),
    ],
)
def test_a_hint_leads_to_a_working_query(session, mistake, advice, mended):
    assert advice in session.refusal("sql_query", {"statement": mistake})["hint"]
    assert session.query(mended)["rows"]


@pytest.mark.parametrize(
    ("column", "sourcetype"),
    [
        ("eventName", "aws:cloudtrail"),
        ("EVENTNAME", "aws:cloudtrail"),
        ("events.eventName", "aws:cloudtrail"),
        ("raw.eventName", "aws:cloudtrail"),
        ("userIdentity.arn", "aws:cloudtrail"),
        ("bucketName", "aws:cloudtrail"),
        ("errorCode", "azure:aad:signin"),
        ("Logon_Type", "WinEventLog:Security"),
        ('"Logon Type"', "WinEventLog:Security"),
        ("query", "bro:dns"),
        ("id.orig_h", "bro:dns"),
    ],
)
def test_an_unknown_column_gets_the_expression_that_reads_it(session, column, sourcetype):
    statement = "SELECT count({}) FROM events WHERE sourcetype = '" + sourcetype + "'"
    hint = session.refusal("sql_query", {"statement": statement.format(column)})["hint"]
    assert sourcetype in hint
    expression = re.search(r"field\(raw, .*?\)", hint)[0]
    assert session.query(statement.format(expression))["rows"][0][0] > 0


def test_a_column_that_a_subquery_left_out_is_not_taken_for_a_field(session):
    statement = "SELECT host FROM (SELECT raw FROM events)"
    assert "field(" not in session.refusal("sql_query", {"statement": statement})["hint"]


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        (
            rf"SELECT 1 {SYSMON} AND raw LIKE '%Services\Updater%'",
            r"has_text(raw, 'Services\Updater')",
        ),
        (rf"SELECT count(*) {SYSMON} AND contains(lower(raw), 'services\updater')", "has_text("),
        (r"SELECT count(*), count(*) FILTER (raw ILIKE '%s\Updater%') FROM events", "has_text("),
        (rf"SELECT 1 {SYSMON} AND regexp_matches(raw, 'Services\\Updater')", "has_text("),
        (rf"SELECT 1 {SYSMON} AND field(raw, 'Image') LIKE '%\\cmd.exe'", "each backslash once"),
        (rf"SELECT split_part(raw, '\t', 10) AS q, count(*) {DNS} GROUP BY q", "chr(9)"),
        (rf"SELECT 1 {DNS} AND raw LIKE '%\tudp%'", "put e before the quote"),
        (r"SELECT host, count_if(raw LIKE '%s\Updater%') FROM events GROUP BY 1", "has_text("),
        (r"SELECT 1 FROM events WHERE raw LIKE '%HKLM%s\Updater%x%'", r"(raw, 's\Updater')"),
        (rf"SELECT string_split(raw, '\t')[1] {DNS}", "chr(9)"),
        (rf"SELECT 1 {DNS} AND raw LIKE '%\tudp\t%'", r"e'%\tudp\t%'"),
        (
            "SELECT 1 FROM events WHERE sourcetype = 'wineventlog:security'",
            "'WinEventLog:Security'",
        ),
        ("SELECT count(*) FROM events e WHERE 'SYSLOG' = e.sourcetype", "'syslog'"),
        ("SELECT host FROM events WHERE sourcetype IN ('bro:dns', 'Syslog')", "'syslog'"),
        ("SELECT host FROM events WHERE sourcetype IN ['bro:dns', 'Syslog']", "'syslog'"),
        ("SELECT host FROM events WHERE sourcetype <> 'Syslog'", "'syslog'"),
        ("SELECT host FROM events WHERE sourcetype = 'Syslog' OR row_id < 9", "'syslog'"),
        ("SELECT 1 FROM events WHERE sourcetype LIKE 'AWS:%'", "'aws:cloudtrail'"),
        ("SELECT 1 FROM events WHERE sourcetype = 'cloudtrail'", "'aws:cloudtrail'"),
        ("SELECT name FROM fields WHERE sourcetype = 'Syslog'", "'syslog'"),
        (f"SELECT 1 {DNS} AND field(raw, 'query') LIKE '%.example'", "sourcetype)"),
        (f"SELECT host, field(raw, 'commandline') AS command {SYSMON}", "`command` is NULL"),
        (f"SELECT host, field(raw, 'CmdLine') {SYSMON}", "Perhaps 'CommandLine'"),
        (f"SELECT host, regexp_extract(raw, 'absent') AS part {DNS}", "`part` is empty"),
        (f"SELECT regexp_extract_all(raw, 'absent') AS parts {DNS}", "`parts` is empty"),
        (f"SELECT 1 {SYSMON} AND field(raw, 'ComandLine') = 'x'", "Perhaps 'CommandLine'"),
        (f"SELECT 1 {WEB} AND field(raw, 'agent') = 'x'", "Perhaps 'useragent'"),
        (f"FROM (SELECT field(raw, 'statu') AS s {WEB}) WHERE s = '200'", "Perhaps 'status'"),
        (
            "SELECT 1 FROM events WHERE field(raw, 'eventNam') = 'x'",
            "No event has a field 'eventNam'. Perhaps 'eventName'",
        ),
        (
            "SELECT 1 FROM events WHERE sourcetype LIKE '%:%' AND field(raw, 'clientip') = 'x'",
            "No event of these sourcetypes has a field 'clientip'",
        ),
        ("SELECT 1 FROM events WHERE has_ip(raw, '10.0.0.0/8')", "cidr_match("),
        (
            """SELECT 1 WHERE decode_hex(field('proctitle="ls"', 'proctitle')) = 'ls'""",
            "both kinds",
        ),
    ],
)
def test_a_silent_miss_gets_one_warning(session, statement, advice):
    (warning,) = session.query(statement)["warnings"]
    assert advice in warning


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT 1 FROM events WHERE has_text(raw, 'no such text')",
        "SELECT count(*) FROM events WHERE sourcetype = 'syslog' AND host = 'nowhere'",
        "SELECT count(*) FROM events WHERE sourcetype = 'nothing like any of them'",
        "SELECT count(*) FROM events WHERE sourcetype ILIKE 'SYSLOG' AND false",
        "SELECT count(*) FROM events WHERE lower(sourcetype) = 'wineventlog:security' AND false",
        rf"SELECT 1 {SYSMON} AND has_text(raw, 'Services\Absent')",
        rf"SELECT 1 {SYSMON} AND field(raw, 'Image') LIKE '%\absent.exe'",
        rf"SELECT 1 {SYSMON} AND raw LIKE '%Services\\Updater%'",
        rf"SELECT 1 {SYSMON} AND raw ILIKE '%\temp\%'",
        rf"SELECT 1 {DNS} AND regexp_matches(raw, '\tabsent\d+')",
        rf"SELECT split_part(raw, e'\t', 10), regexp_split_to_array(raw, '\t') {DNS}",
        "SELECT CASE WHEN i = 1 THEN i END FROM range(3) t(i)",
        rf"SELECT field(raw, 'Image') AS image {SYSMON} AND image LIKE '%\absent.exe'",
        "DESCRIBE events",
        "SELECT 1 FROM events WHERE field(raw, 'eventName') = 'absent'",
        f"SELECT coalesce(field(raw, 'status'), field(raw, 'code')) AS s {WEB} AND s = '0'",
        f"SELECT 1 {WEB} AND field(raw, 'status') <> '200'",
        "SELECT event_time, raw FROM events QUALIFY row_number() OVER (PARTITION BY sourcetype) < 4",
    ],
)
def test_a_sound_query_gets_no_warning(session, statement):
    assert "warnings" not in session.query(statement)


def test_warnings_stay_small_and_match_between_the_tool_and_the_command(session, livefire):
    long = "é" * 3000
    nulls = ", ".join(f'NULL AS "{long[:200]}{n}"' for n in range(9))
    statement = rf"""SELECT {nulls}, count(*) FROM events
        WHERE sourcetype = 'SYSLOG' AND raw LIKE '{long}\x' AND raw LIKE '{long}\t'"""
    warnings = session.query(statement)["warnings"]
    assert len(warnings) == 4
    assert all(len(warning.encode()) < 500 for warning in warnings)
    assert livefire.data("query", "--statement", statement)["warnings"] == warnings


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_filter_that_misses_by_its_field_gets_a_warning(programs, is_indexed):
    events = [
        ("flow", "2 111122223333 eni-1 192.0.2.1 10.0.0.9 4000 22 6 1 40 1710753302 1710753360 ACCEPT OK"),
        ("dns", '{"query": ["a.example.com"], "client": {"srcIp": "192.0.2.1"}, "ports": [53]}'),
        ("ps", "USER PID COMMAND\nroot 1 init\nroot 9 dockerd"),
        ("history", "sudo su -"),
    ]  # fmt: skip
    lines = (json.dumps({"_time": 1710753302, "sourcetype": s, "_raw": raw}) for s, raw in events)
    imported = import_files(programs, {"export.json": "\n".join(lines)})
    if is_indexed:
        programs.data("--output-root", imported.root, "index")

    def warnings(sourcetype, condition, found=0):
        statement = f"SELECT count(*) FROM events WHERE sourcetype = '{sourcetype}' AND {condition}"
        reply = programs.data("--output-root", imported.root, "query", "--statement", statement)
        assert reply["rows"] == [[found]]
        return " ".join(reply.get("warnings", []))

    assert "has a field 'dest_port'" in warnings("flow", "field(raw, 'dest_port') = '22'")
    assert "Perhaps 'client.srcIp'" in warnings("dns", "field(raw, 'src_ip') = '192.0.2.1'")
    assert "has_text" in warnings("history", "field(raw, 'command') LIKE 'sudo%'")
    assert "'query[0]'" in warnings("dns", "field(raw, 'query') LIKE '%.example.com'")
    assert "'query[0]'" in warnings("dns", "lower(field(raw, 'query')) = 'a.example.com'")
    assert "'query[0]'" in warnings("dns", "field(raw, 'query') <> 'a.example.com'", found=1)
    assert "'ports[0]'" in warnings("dns", "field(raw, 'ports') = '53'")
    assert "'COMMAND[1]'" in warnings("ps", "field(raw, 'COMMAND') = 'dockerd'")
    assert not warnings("flow", "field(raw, 'dstport') = '23'")
    assert not warnings("dns", "field(raw, 'query[0]') = 'b.example.com'")
    assert not warnings("dns", "field(raw, 'query') LIKE '%absent%'")


def test_a_cell_that_was_cut_to_nothing_is_not_empty(session):
    reply = session.query("SELECT 'é'", max_cell_bytes=1)
    assert reply["rows"] == [[""]] and "warnings" not in reply


@pytest.mark.parametrize(
    ("stated", "is_warned"),
    [
        ({"UtcTime": "2024-03-18 14:15:02.000"}, True),
        ({"timestamp": "2024-03-17T09:15:02Z"}, True),
        ({"time": "2024-03-20 09:15:02"}, True),
        ({"UtcTime": "2024-03-18 09:15:00.000"}, False),
        ({"time": "2024-03-18 04:15:02"}, False),
        ({"CreationUtcTime": "2020-01-01 10:00:00.000", "time": 250}, False),
    ],
)
def test_an_event_that_states_another_time_is_pointed_out(session, stated, is_warned):
    reply = session.query(
        f"SELECT TIMESTAMPTZ '2024-03-18 09:15:02Z' AS event_time, '{json.dumps(stated)}' AS raw"
    )
    assert [f"'{next(iter(stated))}'" in it for it in reply.get("warnings", [])] == [
        True
    ] * is_warned
