"""The SQL aids on real logs. With `-s`, the tests print what they compared."""

import json
import re
from pathlib import Path

import pytest

from support.programs import Programs
from support.reference_parsers import agrees, parse

ROWS_PER_SOURCETYPE = 100

# For each kind of hint: what it advises, and that advice as an edit of any statement.
ADVICE = {
    "x::TIMESTAMP::TIME": (r"::time\b", "::TIMESTAMP::TIME"),
    "SELECT * FROM (SELECT … GROUP BY ALL) ORDER BY": (
        r"^(.* GROUP BY ALL)",
        r"SELECT * FROM (\1)",
    ),
    "with decode_url(x)": (r"url_decode\(", "decode_url("),
    "with field(raw, 'Name')": (r"raw->>('\w+')", r"field(raw, \1)"),
    "with decode_base64(x)": (r"decode\(from_base64\(", "(decode_base64("),
    "with decode_hex(x)": (r"decode\(unhex\(", "(decode_hex("),
    "with cidr_match(": (r"(\(raw->>'\w+'\))::INET <<= ('.*?')::INET", r"cidr_match(\2, \1)"),
    "with text_entropy(x)": (r"\bentropy\(", "text_entropy("),
}


@pytest.fixture(scope="module")
def hunter(corpus, tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("aids"), corpus / "public-logs")
    limits = ["--max-rows", 1000, "--max-cell-bytes", 4_000_000, "--max-output-bytes", 16_000_000]
    with programs.serve(*limits) as client:
        yield client


def whole(hunter, statement):
    reply = hunter.query(statement)
    assert not reply["truncated"], statement[:200]
    return reply["rows"]


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def test_field_agrees_with_independent_parsers_on_every_sourcetype(hunter):
    sourcetypes = [name for (name,) in whole(hunter, "SELECT sourcetype FROM sources")]
    events = compared = 0
    for sourcetype in sourcetypes:
        # One event of each length comes first, which brings in the rare kinds.
        sample = f"""FROM (FROM events WHERE sourcetype = {literal(sourcetype)}
            ORDER BY row_number() OVER (PARTITION BY length(raw) // 20 ORDER BY row_id),
                hash(row_id) LIMIT {ROWS_PER_SOURCETYPE}) ORDER BY row_id"""
        rows = whole(hunter, f"SELECT event_address, raw {sample}")
        parsed = [parse(sourcetype, raw) for _, raw in rows]
        names = sorted({name for fields in parsed for name in fields})
        assert names, sourcetype
        found = whole(
            hunter,
            f"""SELECT list_transform({literal(json.dumps(names))}::JSON::VARCHAR[],
                lambda name: field(raw, name, sourcetype)) {sample}""",
        )
        for (address, _), expected, (values,) in zip(rows, parsed, found, strict=True):
            # A name that only other events have must be absent from this one.
            for name, value in zip(names, values, strict=True):
                assert agrees(value, expected.get(name)), (address, name, value, expected.get(name))
            events += 1
            compared += len(expected)
    print(f"{compared} fields of {events} events in {len(sourcetypes)} sourcetypes agree")


def test_the_questions_rewritten_with_the_aids_give_the_same_rows(hunter, corpus):
    text = Path(__file__).with_name("aided_questions.sql").read_text()
    rewritten = dict(re.findall(r"^-- (q\d+)\n(.*?)\n$", text + "\n", re.M | re.S))
    before = after = 0
    for question in json.loads((corpus / "questions.json").read_text()):
        statement = rewritten.pop(question["id"], question["sql"])
        assert "->>" not in statement
        assert whole(hunter, statement) == question["expected_rows"], question["id"]
        before += len(question["sql"])
        after += len(statement)
    assert not rewritten
    assert after < before
    print(f"{before} characters of SQL become {after}, {1 - after / before:.1%} fewer")


def test_each_mistake_works_once_its_hint_is_followed(hunter, corpus):
    mistakes = json.loads((corpus / "mistakes.json").read_text())
    assert mistakes
    for mistake in mistakes:
        hint = hunter.refusal("sql_query", {"statement": mistake["sql"]})["hint"]
        ((old, new),) = [edit for advice, edit in ADVICE.items() if advice in hint]
        assert hunter.query(re.sub(old, new, mistake["sql"]))["rows"], hint


def test_a_path_with_a_backslash_is_found_or_warned_of(hunter):
    count = "SELECT count(*) FROM events WHERE {}(raw, 'Services\\Updater')"
    missed = hunter.query(count.format("contains"))
    assert missed["rows"] == [[0]]
    assert "has_text(raw, 'Services\\Updater')" in missed["warnings"][0]
    assert whole(hunter, count.format("has_text")) == [[10]]
