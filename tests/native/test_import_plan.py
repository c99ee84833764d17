"""A plan gives each source its options, `--append` skips what is known, and `--strict` is all or
nothing."""

import hashlib
import json
import re
import shlex
from datetime import datetime, timedelta

import pytest

from support.importing import Imported, import_files
from support.packages import lines, tarred, zipped

NOON = b"2024-01-31 12:00:00 started\n"
BINARY = bytes(range(256))


@pytest.fixture
def case(tmp_path):
    return tmp_path / "case"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def plan(folder, *tables):
    keys = ("".join(f"{key} = {json.dumps(it)}\n" for key, it in t.items()) for t in tables)
    write(folder, {"plan.toml": "".join(f"[[input]]\n{it}" for it in keys).encode()})
    return "--plan", folder / "plan.toml"


def by_source(result, column):
    return dict(zip(result.column("source"), result.column(column), strict=True))


def test_each_source_gets_its_own_options_and_the_plan_is_recorded(programs, tmp_path, case):
    files = {
        "logs/fw/a.log": NOON,
        "logs/old.log": b"Jan 31 12:00:00 web01 cron[1]: started\n",
        "logs/b.csv": b"time,seen\n01/01/2020 00:00:00,01/02/2024 12:00:00\n",
        "logs/notes.txt": NOON,
    }
    write(case, files)
    tables = [
        {"path": "logs/fw", "timezone": "Europe/Berlin", "sourcetype": "fw", "host": "edge"},
        {"path": "logs/*.log", "year": 2019},
        {"path": "**/*.{csv,tsv}", "date_order": "dmy", "time_field": "seen"},
    ]
    result = Imported(programs, tmp_path / "out", *plan(case, *tables))
    assert by_source(result, "time") == {
        "logs/b.csv": "2024-02-01T12:00:00",
        "logs/fw/a.log": "2024-01-31T11:00:00",
        "logs/old.log": "2019-01-31T12:00:00",
    }
    assert (result.events[1]["sourcetype"], result.events[1]["host"]) == ("fw", "edge")
    provenance = json.loads((result.root / "manifests/provenance.json").read_text())
    digest = hashlib.sha256((case / "plan.toml").read_bytes()).hexdigest()
    assert provenance["plan"] == {"sha256": digest, "input": tables}
    assert provenance["inputs"][2]["options"]["year"] == 2019


@pytest.mark.parametrize(
    ("offset", "seconds"), [("+2h", 7200), ("-1d3m20s", -86_600), ("+05:30:00", 19_800)]
)
def test_a_clock_offset_is_added_to_every_time(programs, tmp_path, case, offset, seconds):
    write(case, {"a.log": NOON})
    arguments = plan(case, {"path": "a.log", "clock_offset": offset})
    result = Imported(programs, tmp_path / "out", *arguments)
    assert result.inputs["a.log"]["options"]["clock_offset"] == seconds
    assert result.column("time") == [
        (datetime(2024, 1, 31, 12) + timedelta(0, seconds)).isoformat()
    ]


def test_a_later_table_wins_key_by_key_and_flags_fill_the_rest(programs, tmp_path, case):
    write(case, dict.fromkeys(["a1.log", "a2.log", "b.log"], NOON))
    tables = [
        {"path": "a?.log", "host": "a", "timezone": "+01:00"},
        {"path": "a[!1].*", "host": "2"},
    ]
    flags = ("--host", "flag", "--timezone", "+03:00")
    result = Imported(programs, tmp_path / "out", *plan(case, *tables), *flags, case, "--strict")
    assert result.column("host") == ["a", "2", "flag"]
    assert [time[11:13] for time in result.column("time")] == ["11", "11", "09"]
    assert result.inputs["plan.toml"]["status"] == "skipped"


def test_a_host_comes_from_the_name_of_a_folder_or_an_archive(programs, tmp_path, case):
    files = {
        "hosts/web01/var/log/a.log": NOON,
        "hosts/README": NOON,
        "triage-dc-1.zip": zipped({"C/a.log": NOON}),
        "all.tgz": tarred({"./db1/a.log": NOON, "a.log": NOON}, "w:gz"),
    }
    write(case, files)
    tables = [
        {"path": "hosts/{host}/**"},
        {"path": "triage-{host}.zip", "host": "{host}.corp"},
        {"path": "all.tgz!/{host}/*.log"},
    ]
    assert by_source(Imported(programs, tmp_path / "out", *plan(case, *tables)), "host") == {
        "all.tgz!/db1/a.log": "db1",
        "all.tgz!/a.log": "unknown",
        "hosts/web01/var/log/a.log": "web01",
        "triage-dc-1.zip!/C/a.log": "dc-1.corp",
    }


@pytest.mark.parametrize("pattern", ["../case/*/a.zip", "CASE/web", "web/a.zip!/x.*", "**/x.log"])
def test_a_plan_may_lie_apart_from_the_logs(programs, tmp_path, case, pattern):
    write(case, {"web/a.zip": zipped({"x.log": NOON}), "b.log": NOON})
    table = {"path": pattern.replace("CASE", str(case)), "host": "found"}
    result = Imported(programs, tmp_path / "out", *plan(tmp_path / "plans", table), case)
    assert by_source(result, "host") == {"b.log": "unknown", "web/a.zip!/x.log": "found"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('path = "*.csv"', "`*.csv` matches nothing"),
        ('path = "a.zip!/y.log"', "matches nothing"),
        ('path = "a.log"\ntime_zone = "UTC"', "line 3: unknown field `time_zone`"),
        ('path = "a.log"\n[[inputs]]', "unknown field `inputs`"),
        ('host = "a"', "missing field `path`"),
        ('path = "a.log', "line 2"),
        ('path = "[a.log"', "`[` with no `]`"),
        ('path = "a.log"\ntimezone = "Mars"', "Europe/Berlin"),
        ('path = "a.log"\nclock_offset = "2 months"', "such as +2h"),
        ('path = "a.log"\nclock_offset = "+2"', "such as +2h"),
        ('path = "a.log"\nyear = 24', "1970 to 2099"),
        ('path = "a.log"\nsourcetype = ""', "`sourcetype` is empty"),
        ('path = "a.log"\nhost = "{folder}"', "hosts/{host}/"),
    ],
)
def test_a_wrong_plan_is_named_and_nothing_is_written(programs, tmp_path, case, text, cause):
    files = {"a.log": NOON, "a.zip": zipped({"x.log": NOON})}
    write(case, {**files, "plan.toml": f"[[input]]\n{text}".encode()})
    for paths in ([], [case]):
        arguments = ("--into", tmp_path / "out", "--plan", case / "plan.toml", *paths)
        refusal = programs.refusal("import", *arguments)
        assert refusal["code"] == "import_plan_invalid"
        assert cause in refusal["message"]
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_may_be_saved_on_windows(programs, tmp_path, case, encoding):
    text = '[[input]]\r\npath = "a.log"\r\nhost = "é"\r\n'
    write(case, {"a.log": NOON, "plan.toml": text.encode(encoding)})
    result = Imported(programs, tmp_path / "out", "--plan", case / "plan.toml")
    assert result.column("host") == ["é"]


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_appending_known_files_changes_nothing(programs, tmp_path, case):
    write(case, {"a.log": lines(1), "b.zip": zipped({"x.log": lines(2)})})
    arguments = ("--append", "--strict", *plan(case, {"path": "*.log"}, {"path": "b.zip!/x.log"}))
    first = Imported(programs, tmp_path / "out", *arguments)
    before = snapshot(first.root)
    (case / "a.log").rename(case / "renamed.log")
    again = Imported(programs, first.root, *arguments)
    assert snapshot(first.root) == before
    assert (again.reply["events"], again.reply["rows"]) == (0, 3)
    assert again.reply["dataset_sha256"] == first.reply["dataset_sha256"]
    assert again.codes("assumptions") == ["already_imported"] * 2
    assert "Skipped: renamed.log: the dataset has it already, as a.log" in again.summary
    assert "Added nothing" in programs.at_terminal("import", "--into", first.root, *arguments)


def test_a_new_file_with_an_old_name_gets_new_addresses(programs, tmp_path, case):
    awkward = "deep/" * 20 + "c.log"
    write(case, {"a.log": lines(1), "b.zip": zipped({"x": lines(2)}), awkward: lines(3)})
    first = Imported(programs, tmp_path / "out", case)
    (case / "a.log").rename(case / "a.log.1")
    archive = zipped({"x": lines(2), "y": lines(1, 20)})
    write(case, {"a.log": lines(1, 10), "b.zip": archive, awkward: lines(1, 30)})
    second = Imported(programs, first.root, "--append", case)

    statement = "SELECT event_address FROM events ORDER BY row_id"
    addresses = [row[0] for row in second.query(statement)]
    assert addresses == [*first.column("event_address"), "#5:1", "b.zip!/y:1", "#10:1"]
    assert [it["path"] for it in second.reply["skips"]] == ["a.log.1", "b.zip!/x"]
    assert second.inputs["a.log"]["warnings"][0]["code"] == "name_reused"

    hunt = ("--output-root", first.root, "--hunt-id", "h")
    programs.data(*hunt, "query", "--statement", statement)
    done = programs.run(*hunt, "verify", "--originals", case)
    problems = json.loads(done.stdout)["originals"]["problems"]
    assert [problem["path"] for problem in problems] == ["b.zip", awkward]


def test_strict_writes_everything_or_nothing(programs, tmp_path, case):
    write(case, {"a.log": NOON, "b.zip": zipped({"core": BINARY})})
    into = tmp_path / "out"
    refusal = programs.refusal("import", "--strict", "--into", into, case)
    assert refusal["code"] == "import_incomplete"
    assert "b.zip!/core" in refusal["message"]
    assert not into.exists()

    write(tmp_path, {"first.log": lines(1)})
    before = snapshot(Imported(programs, into, "--strict", tmp_path / "first.log").root)
    refusal = programs.refusal("import", "--strict", "--append", "--into", into, case)
    assert refusal["code"] == "import_incomplete"
    assert snapshot(into) == before


def test_guesses_and_skips_come_last(programs, tmp_path):
    files = {"a.bin": BINARY} | {f"{name}.log": NOON for name in "bcd"}
    result = import_files(programs, files)
    assert list(result.reply)[-2:] == ["guesses", "skips"]
    assert [(it["code"], it["inputs"]) for it in result.reply["guesses"]] == [("zone_assumed", 3)]
    shown = programs.at_terminal("import", "--into", tmp_path / "out", programs.home / "logs-0")
    for summary in (result.summary, shown):
        guess, skip = summary.splitlines()[-2:]
        assert guess.startswith("Guessed: b.log and 2 others: ")
        assert skip.startswith("Not imported: a.bin: it is binary data")


def test_many_skips_are_counted_in_a_few_lines(programs):
    result = import_files(programs, {"a.log": lines(1)} | {f"{n:02}": BINARY for n in range(40)})
    assert [it["inputs"] for it in result.reply["skips"]] == [1] * 10 + [30]


def test_a_log_that_grew_and_was_rotated_gets_a_warning(programs):
    old, new = "2024-03-18T09:15:02Z started\n", "2024-03-19T09:15:02Z stopped\n"
    first = import_files(programs, {"app.log": old})
    later = programs.home / "later"
    later.mkdir()
    (later / "app.log.1").write_text(old + new)
    (later / "other.log").write_text(old + old)
    second = Imported(programs, first.root, "--append", later)
    assert [(it["code"], it["path"], it["inputs"]) for it in second.reply["warnings"]] == [
        ("name_reused", "app.log.1", 1)
    ]


def test_the_suggested_option_can_be_pasted_into_a_shell(programs, tmp_path):
    (tmp_path / "app.log").write_bytes(NOON)
    result = Imported(programs, tmp_path / "Tom's $case", tmp_path / "app.log")
    (suggested,) = re.findall("To hunt in it, pass (.*)", result.summary)
    assert shlex.split(suggested) == ["--output-root", str(result.root)]
