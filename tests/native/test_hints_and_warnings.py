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
        ("dns", '{"query": ["a.example.com"], "client": {"srcIp": "192.0.2.1"}}'),
        ("ps", "USER PID COMMAND\nroot 1 init\nroot 9 dockerd"),
        ("history", "sudo su -"),
    ]  # fmt: skip
    lines = (json.dumps({"_time": 1710753302, "sourcetype": s, "_raw": raw}) for s, raw in events)
    imported = import_files(programs, {"export.json": "\n".join(lines)})
    if is_indexed:
        programs.data("--output-root", imported.root, "index")

    def warnings(sourcetype, condition):
        statement = f"SELECT count(*) FROM events WHERE sourcetype = '{sourcetype}' AND {condition}"
        reply = programs.data("--output-root", imported.root, "query", "--statement", statement)
        assert reply["rows"] == [[0]]
        return " ".join(reply.get("warnings", []))

    assert "has a field 'dest_port'" in warnings("flow", "field(raw, 'dest_port') = '22'")
    assert "Perhaps 'client.srcIp'" in warnings("dns", "field(raw, 'src_ip') = '192.0.2.1'")
    assert "has_text" in warnings("history", "field(raw, 'command') LIKE 'sudo%'")
    assert "'query[0]'" in warnings("dns", "field(raw, 'query') LIKE '%.example.com'")
    assert "'COMMAND[1]'" in warnings("ps", "field(raw, 'COMMAND') = 'dockerd'")
    assert not warnings("flow", "field(raw, 'dstport') = '23'")
    assert not warnings("dns", "field(raw, 'query[0]') = 'b.example.com'")
    assert not warnings("dns", "field(raw, 'query') LIKE '%absent%'")
