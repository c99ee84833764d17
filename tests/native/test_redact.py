"""`livefire-data redact`: what is gone from the copy, and that all else is as it was."""

import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.guide import readable
from support.importing import import_files, read_events
from support.planted import GUID, HASH, KEY_ID, MARK, WORD, planted_logs
from support.programs import Programs
from support.samples import import_samples

PLACEHOLDER = re.compile(r"REDACTED_[0-9a-f]{16}")
LOGS = planted_logs()
GOLDEN = Path(__file__).resolve().parents[1] / "golden"


def redact(programs, source, *options):
    into = programs.home / f"masked-{len(list(programs.home.glob('masked-*')))}"
    return into, programs.data("redact", "--output-root", source, "--into", into, *options)


def rows(programs, root, statement):
    done = programs.run("sql", "--output-root", root, "--format=jsonl", statement)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def fields(programs, root):
    """Each event's fields, by its address."""
    found = rows(programs, root, "SELECT event_address a, fields(raw, sourcetype) f FROM events")
    return {row["a"]: row["f"] for row in found}


def assert_only_masks_differ(before, after):
    """Each field is still there, and is its old text with placeholders for some pieces."""
    assert before.keys() == after.keys()
    for address, old in before.items():
        assert list(old) == list(after[address]), address
        for name, value in after[address].items():
            kept = map(re.escape, PLACEHOLDER.split(value))
            assert re.fullmatch(".+".join(kept), old[name], re.DOTALL), (address, name)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("planted"))
    programs.original = import_files(programs, {name: log for name, (log, _) in LOGS.items()})
    programs.dataset, programs.reply = redact(programs, programs.original.root)
    return programs


@pytest.mark.parametrize("name", LOGS)
def test_no_planted_secret_is_left_in_any_family_of_formats(case, name):
    events = [it for it in read_events(case.dataset) if it["event_address"].startswith(name)]
    text = "".join(it["raw"] + it["raw_bytes"].decode("latin-1") for it in events)
    spellings = [MARK[1:], MARK.encode().hex().upper(), str(list(MARK.encode()))[1:-1]]
    assert [spelling for spelling in spellings if spelling in text] == []
    masks = sum(
        len(re.findall(f"REDACTED_|{b'REDACTED_'.hex()}", it["raw"], re.I)) for it in events
    )
    assert masks == LOGS[name][1]


def test_events_keep_all_else_and_still_parse(case):
    before, after = case.original.events, read_events(case.dataset)
    assert [{**it, "raw": "", "raw_bytes": ""} for it in before] == [
        {**it, "raw": "", "raw_bytes": ""} for it in after
    ]
    assert_only_masks_differ(fields(case, case.original.root), fields(case, case.dataset))
    for kept in HASH, GUID, KEY_ID:
        assert [kept in it["raw"] for it in before] == [kept in it["raw"] for it in after]
    (row,) = (it["raw_bytes"].decode() for it in after if it["source"] == "table.csv")
    assert [PLACEHOLDER.sub("#", it) for it in next(csv.reader([row]))][1:4] == ["ann", "#", HASH]


def test_equal_secrets_are_equal_across_formats_and_only_within_one_copy(case):
    def placeholders(root):
        return Counter(
            it for event in read_events(root) for it in PLACEHOLDER.findall(event["raw"])
        )

    first, second = placeholders(case.dataset), placeholders(redact(case, case.original.root)[0])
    # The word, the awkward one, and four that stand once.
    assert [count > 10 for _, count in first.most_common()] == [True] * 2 + [False] * 4
    assert not first.keys() & second.keys()


def test_the_summary_and_the_provenance_count_and_show_nothing(case):
    provenance = json.loads((case.dataset / "manifests/provenance.json").read_text())
    redaction = provenance["redaction"]
    assert redaction.items() <= case.reply.items()
    assert redaction["original_dataset_sha256"] == case.original.reply["dataset_sha256"]
    assert sum(redaction["masked"].values()) == sum(count for _, count in LOGS.values())
    assert [it["sha256"] for it in provenance["inputs"]] == [
        it["sha256"] for it in case.original.reply["inputs"]
    ]
    assert "Base64" in case.reply["not_found"] and MARK not in json.dumps(case.reply)
    files = [path for path in case.dataset.rglob("*") if path.is_file()]
    assert [path for path in files if MARK.encode() in readable(path)] == []
    assert (
        case.data("info")["caveats"]
        == case.data("info", "--output-root", case.original.root)["caveats"]
    )


def test_the_samples_of_all_known_products_still_parse(tmp_path):
    samples = import_samples(tmp_path)
    programs = samples.programs
    copy, reply = redact(programs, samples.root, "--field=user", "--pattern=(?i)example")
    assert reply["events_masked"] > 100
    before, after = fields(programs, samples.root), fields(programs, copy)
    assert_only_masks_differ(before, after)


def test_a_users_rules_add_masks_and_a_literal_one_is_not_recorded(programs):
    event = {"ssn": "078-05-1120", "note": "typed Sesame99 for ACME-1234", "host": "ACME-9999"}
    source = import_files(programs, {"a.jsonl": json.dumps(event)}).root
    options = ["--field=ssn", "--field=absent", r"--pattern=ACME-\d{4}", "--pattern=Sesame99"]
    copy, reply = redact(programs, source, *options)
    (masked,) = read_events(copy)
    assert PLACEHOLDER.sub("#", masked["raw"] + masked["host"]) == (
        '{"ssn": "#", "note": "typed # for #", "host": "#"}#'
    )
    assert reply["masked"] == {"field_1": 1, "field_2": 0, "pattern_1": 3, "pattern_2": 1}
    assert reply["warnings"] == ["--field number 2 masked nothing."]
    assert reply["rules"]["patterns"] == [r"ACME-\d{4}", None]
    assert "Sesame99" not in json.dumps(reply) + (copy / "manifests/provenance.json").read_text()


def test_a_line_that_import_quoted_in_a_note_is_not_in_the_copy(programs):
    table = f"Export with the key {WORD}\n\ntime,user\n" + "2024-01-02T03:04:05Z,ann\n" * 3
    source = import_files(programs, {"a.csv": table}).root
    assert MARK in (source / "manifests/provenance.json").read_text()
    assert MARK not in (redact(programs, source)[0] / "manifests/provenance.json").read_text()


def test_another_programs_dataset_keeps_its_columns_types_and_nulls(programs, tmp_path):
    table = pa.table(
        {
            "event_address": ["a", "b", "c"],
            "event_time": pa.array([1, None, 3], pa.timestamp("ms")),
            "source": [None, f"https://example.com/?token={WORD}", "s"],
            "RAW": [None, f"password={WORD}", "plain"],
            "raw_bytes": [f"token={WORD}".encode(), None, b"\xff"],
            "api_key": [WORD, None, None],
            "tags": [[], None, ["x", None, f"pwd={WORD}"]],
        }
    )
    root = tmp_path / "foreign"
    for folder in "manifests", "parquet/events":
        (root / folder).mkdir(parents=True)
    pq.write_table(table, root / "parquet/events/all.parquet", row_group_size=2)
    valid = dict.fromkeys(["row_count_valid", "sha256_valid", "event_addresses_unique"], True)
    (root / "manifests/validation.json").write_text(json.dumps({"rows": 3, **valid}))
    converted = {"status": "PASS", "rows": 3, "parquet_files": 1}
    (root / "manifests/parquet.json").write_text(json.dumps(converted))
    by_catalogue = programs.by_catalogue(root, "--output-root", root)

    for number, dataset in enumerate([["--output-root", root], by_catalogue]):
        programs.data("redact", *dataset, "--into", tmp_path / f"copy-{number}")
        file = tmp_path / f"copy-{number}/parquet/events/all.parquet"
        copy = pq.read_table(file)
        assert copy.schema.equals(table.schema) and MARK.encode() not in readable(file)
        assert PLACEHOLDER.sub(WORD, repr(copy.to_pylist())) == repr(table.to_pylist())


def test_an_appended_dataset_keeps_its_order_and_its_copy_takes_no_more(programs, tmp_path):
    source = shutil.copytree(GOLDEN / "import-v1/dataset", tmp_path / "appended")
    shutil.copytree(GOLDEN / "append-v1/added", source, dirs_exist_ok=True)
    copy, _ = redact(programs, source)
    statement = "SELECT event_address, row_id, event_date FROM events"
    assert rows(programs, copy, statement) == rows(programs, source, statement)
    refusal = programs.refusal("import", "--append", "--into", copy, GOLDEN / "import-v1/logs")
    assert refusal["code"] == "append_unsupported" and "redacted" in refusal["message"]


def test_long_and_deep_texts_are_masked_to_their_ends(programs):
    nested = f"password={WORD}"
    for _ in range(12):
        nested = json.dumps({"inner": nested})
    pieces = [
        "password=",
        "token: ",
        "mysql ",
        "net use ",
        "Cookie: ",
        "a://b:",
        '"',
        "%25",
        "echo ",
    ]
    files = {f"{n}.log": f"x {it * 100_000} \npwd={WORD}" for n, it in enumerate(pieces)}
    files["deep.jsonl"] = '{"a":' + "[" * 100_000 + json.dumps(f"pwd={WORD}") + "]" * 100_000 + "}"
    copy, _ = redact(programs, import_files(programs, {**files, "nested.jsonl": nested}).root)
    assert [it["event_address"] for it in read_events(copy) if MARK in it["raw"]] == []


def test_a_refusal_writes_nothing(livefire, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/file").touch()
    new = ("--into", tmp_path / "new")
    for options, code in (
        (("--into", tmp_path / "full"), "destination_not_empty"),
        (("--into", livefire.dataset / "parquet/events/copy"), "invalid_argument"),
        ((*new, "--pattern=("), "invalid_argument"),
        ((*new, "--pattern=a*"), "invalid_argument"),
        ((*new, "--field=."), "invalid_argument"),
        ((*new, "--hunt-id=h"), "hunt_pinned"),
        ((*new, "--output-root", tmp_path / "absent"), "dataset_not_found"),
    ):
        assert livefire.refusal("redact", *options)["code"] == code
    assert sorted(it.name for it in tmp_path.iterdir()) == ["full", "home"]


def test_a_damaged_page_is_named_and_nothing_is_kept(programs):
    source = import_files(programs, {"a.log": "".join(f"line {n}\n" for n in range(3000))}).root
    (file,) = source.rglob("*.parquet")
    start = pq.ParquetFile(file).metadata.row_group(0).column(6).data_page_offset
    with file.open("r+b") as damaged:
        damaged.seek(start + 20)
        damaged.write(b"\xff" * 200)
    refusal = programs.refusal("redact", "--output-root", source, "--into", programs.home / "new")
    assert refusal["code"] == "parquet_unreadable" and file.name in refusal["message"]
    assert not list(programs.home.glob(".livefire-*")) and not (programs.home / "new").exists()


def test_a_masked_field_is_gone_from_the_host_column_too(programs, tmp_path):
    original = import_files(programs, {"a.jsonl": '{"hostname":"laptop77"}\n{"host":"web01"}\n'})
    programs.data(
        "redact", "--output-root", original.root, "--into", tmp_path / "b", "--field=hostname"
    )
    masked, other = read_events(tmp_path / "b")
    assert masked["host"] == json.loads(masked["raw"])["hostname"] != "laptop77"
    assert other["host"] == "web01"
