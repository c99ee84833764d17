"""`--lookup`: lists and tables as people save them, sweeps, and that a lookup grounds nothing."""

import json

import pytest

from support.importing import import_files
from support.programs import flag
from support.rules import rule, security_log, write_rules

LIST = (["value"], [["192.0.2.1"], ["a.example"]])
TABLE = (["ip", "owner"], [["192.0.2.1", "Zoë, IT"], ["192.0.2.2", None]])
SAVED = [
    ("a.txt", "192.0.2.1\na.example\n", LIST),
    ("a.txt", "# feed\r\n\r\n 192.0.2.1  # scanner\r\na.example".encode("utf-16"), LIST),
    ("a.txt", '"192.0.2.1"\n\u200ba.example\u00a0\n', LIST),
    ("a.txt", "; feed\n192.0.2.1 ; SBL1\na.example ; SBL2\n", LIST),
    ("a", "\ufeff192.0.2.1\ra.example\r", LIST),
    ("a.csv", '192.0.2.1\n"a.example"\n', LIST),
    ("a.txt", "evil\nMozilla/5.0 (a, b)\n", (["value"], [["evil"], ["Mozilla/5.0 (a, b)"]])),
    ("a.csv", 'ip,owner,\n192.0.2.1,"Zoë, IT",\n192.0.2.2,,\n', TABLE),
    ("a.csv", "ip\n192.0.2.1\n", (["ip"], [["192.0.2.1"]])),
    ("a.csv", 'ip,owner\n192.0.2.1,"Zoë, IT"\n192.0.2.2,\n', TABLE),
    ("a.CSV", '\ufeff# assets\n"ip";"owner"\r\n192.0.2.1;Zoë, IT\r\n;\r\n192.0.2.2\r\n', TABLE),
    ("a.txt", "ip\towner\n192.0.2.1\tZoë, IT\n192.0.2.2\t\n".encode("utf-16"), TABLE),
    ("a.csv", "sep=;\nip;owner\n192.0.2.1;Zoë, IT\n192.0.2.2;\n", TABLE),
    ("a.csv", ',"a ""b"""\n0,007\n', (["column1", 'a "b"'], [["0", "007"]])),
]
REFUSED = [
    ("a.txt", "# nothing\n", "no value"),
    ("a.csv", "ip,owner\n192.0.2.1,Zoë\n".encode("latin-1"), "not text in UTF-8"),
    ("a.csv", "192.0.2.1,ann\n192.0.2.2,bo\n", "no header"),
    ("a.csv", "ip,owner\n192.0.2.1,ann,IT\n", "row 1 has 3 values"),
    ("a.csv", 'ip,owner\n192.0.2.1,"ann\n192.0.2.2,bo\n', "never closed"),
    ("a.txt", "a.example,phishing\n", "no header"),
    ("a.csv", "Assets,,\nip,owner,site\n", "the header names 1"),
    ("a.csv", "Assets,,More\nip,owner,site\n", "has no name"),
    ("a.csv", "ip,IP\n", "two columns"),
    ("a.json", '[\n{"ip": "192.0.2.1"}\n]\n', "JSON"),
    ("a.txt", "a\n" * 9_000_000, "larger than 16 MiB"),
]


def lookup(programs, name, content, relation="l"):
    (programs.home / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return f"--lookup={relation}={programs.home / name}"


@pytest.mark.parametrize(("name", "content", "wanted"), SAVED)
def test_a_file_as_people_save_it_gives_the_same_relation(livefire, name, content, wanted):
    reply = livefire.data("query", lookup(livefire, name, content), "--statement=FROM L")
    assert ([column["name"] for column in reply["columns"]], reply["rows"]) == wanted


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[it[2] for it in REFUSED])
def test_a_file_that_could_be_misread_is_refused_with_its_cause(livefire, name, content, cause):
    refused = livefire.refusal("schema", lookup(livefire, name, content))
    assert refused["code"] == "lookup_invalid" and cause in refused["message"]


@pytest.mark.parametrize("name", ["events", "DNS", "rules", "a b", "1a", ""])
def test_a_name_that_is_taken_or_not_plain_is_refused(livefire, name):
    assert livefire.refusal("schema", lookup(livefire, "a", "a", name))["code"] == "lookup_invalid"


def test_lookups_leave_the_dataset_s_digest_alone_and_no_aids_hides_them(livefire):
    options = lookup(livefire, "a", "x[.]example"), lookup(livefire, "b", "y", "other")
    done = livefire.run("info", *options)
    info = json.loads(done.stdout)
    assert info["dataset_sha256"] == livefire.data("info")["dataset_sha256"]
    assert list(info["lookups"]) == ["l", "other"] and "defanged" in done.stderr
    hidden = livefire.refusal("query", *options, "--no-aids", "--statement=FROM l")
    assert hidden["code"] == "relation_not_exposed"


def test_a_sweep_finds_each_value_that_an_event_holds(programs):
    odd = ["it's", "a, b", "C:\\x\\y", "NULL", "[z]", 'a "q"', "é"]
    events = ["192.0.2.15", "from 192.0.2.1:80 to A.Example", *odd]
    log = "".join(json.dumps({"m": text}) + "\n" for text in events)
    values = [
        "192.0.2.1",
        "a.example",
        *odd,
        *(f"absent-{number}.example" for number in range(500)),
    ]
    statement = """SELECT list(values_in(raw, (SELECT list(value ORDER BY value) FROM l)) ORDER BY row_id)
        FROM events"""
    option = lookup(programs, "a.txt", "\n".join(values))
    found = import_files(programs, {"l.jsonl": log}).query(statement, option)
    assert found == [[[[], ["192.0.2.1", "a.example"], *([value] for value in odd)]]]


@pytest.mark.parametrize(
    ("statement", "is_seen"),
    [
        ("FROM l", False),
        ("SELECT value || '' FROM l, events", False),
        ("SELECT value, raw[:1] FROM l LEFT JOIN events ON false", False),
        ("SELECT value FROM l LEFT JOIN (SELECT host AS value FROM events) USING (value)", False),
        ("SELECT title FROM detections", False),
        ("SELECT title FROM rules", False),
        ("SELECT value FROM l JOIN entities USING (value)", True),
        ("SELECT unnest(values_in(raw, (SELECT list(value) FROM l))) FROM events", True),
    ],
)
def test_only_what_came_from_an_event_grounds_a_flag(programs, statement, is_seen):
    log = security_log([(0, 4625, {"IpAddress": "192.0.2.1"})])
    programs.dataset = import_files(programs, {"l.jsonl": log}).root
    rules = write_rules(programs.home / "r", rule("r", {"EventID": 4625}, title="192.0.2.1"))
    supplied = lookup(programs, "a", "192.0.2.1"), "--rules", rules
    answer = programs.data("query", "--hunt-id=h", *supplied, "--statement", statement)
    assert "192.0.2.1" in json.dumps(answer["rows"])

    # The flag comes from a process that has neither the rules nor the lookup.
    request = flag([answer["query_id"]], indicators=[{"kind": "ip", "value": "192.0.2.1"}])
    programs.data("submit-flag", "--hunt-id=h", stdin=request)
    grounding = programs.records("h")[-1]["grounding"]
    assert bool(grounding["indicators"]["grounded"]) == is_seen, grounding


def test_values_in_takes_another_list_in_each_row_and_elements_of_any_type(session):
    statement = """SELECT list(values_in('a 12 b', wanted) ORDER BY n), values_in('a 12', [12, 3]),
            values_in('a 12', ['12', 'a']::VARCHAR[2]), values_in('a 12', 'A')
        FROM (VALUES (1, ['b', NULL, '', 'A']), (2, NULL), (3, []), (4, ['c']), (5, ['12'])) t(n, wanted)
        WHERE n <> 4"""
    assert session.query(statement)["rows"] == [
        [[["A", "b"], None, [], ["12"]], ["12"], ["12", "a"], ["A"]]
    ]


def test_an_ipv6_address_is_one_value_however_it_is_written(programs):
    spellings = ["2001:db8::b", "2001:DB8:0:0:0:0:0:B", "2001:0db8:0000:0000:0000:0000:0000:000b"]
    log = [(0, 4625, {"IpAddress": it}) for it in [*spellings, "2001:db8:0:0:0:0:0:c"]]
    programs.dataset = import_files(programs, {"l.jsonl": security_log(log)}).root
    options = ["--hunt-id=h", "--index-dir", programs.data("index")["index_dir"]]
    for rows in [
        "authentications WHERE src_ip = '2001:db8::b'",
        "authentications WHERE src_ip LIKE '%8::b'",
        "entities WHERE value = '2001:db8::b'",
        f"events WHERE values_in(raw, ['{spellings[1]}']) <> []",
    ]:
        assert programs.data("query", *options, "--statement", f"FROM {rows}")["row_count"] == 3

    answer = programs.data("query", *options, "--statement", "SELECT src_ip FROM authentications")
    request = flag([answer["query_id"]], indicators=[{"kind": "ip", "value": "2001:db8::c"}])
    grounding = programs.data("submit-flag", *options, stdin=request)["grounding"]
    assert grounding["indicators"]["grounded"] == ["2001:db8::c"]


def test_a_column_that_a_lookup_lacks_is_pointed_out(livefire):
    options = "query", lookup(livefire, "a.csv", "ip,note\n192.0.2.1,a\n"), "--statement"
    mistaken = "SELECT count(*) FROM entities WHERE value IN (SELECT value FROM l)"
    (warning,) = livefire.data(*options, mistaken)["warnings"]
    assert "no column `value`" in warning and "`ip`, `note`" in warning
    assert "warnings" not in livefire.data(*options, "SELECT (SELECT IP FROM l), 1 AS a")
    assert "`ip`, `note`" in livefire.refusal(*options, "SELECT value FROM l")["hint"]
