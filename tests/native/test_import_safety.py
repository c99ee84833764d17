"""Import loses nothing silently, overwrites nothing, and appears whole or not at all."""

import gzip
import hashlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from support.importing import GOLDEN, Imported, import_files, sample
from support.programs import CLI

GOOD = '{"time":"2024-01-31T14:05:09Z","n":1}'
MIB = 1 << 20


@pytest.mark.parametrize(
    "bad",
    ['{"time":"2024-01-31T14:05:09Z","n":"cut', '{"n":1,', '{"n":[1,', '{"n" 1}', "oops", "{} x"],
)
def test_a_malformed_json_line_costs_no_other(programs, bad):
    lines = [GOOD, bad, GOOD, GOOD]
    result = import_files(programs, {"a.jsonl": "\n".join(lines)})
    assert result.column("raw") == lines
    warning = result.inputs["a.jsonl"]["warnings"][0]
    assert (warning["code"], warning["first_line"]) == ("malformed", 2)


def test_a_malformed_element_costs_no_other(programs):
    elements = [GOOD, '{"n":{"a" 1}}', GOOD]
    result = import_files(programs, {"a.json": '{"Records":[' + ",".join(elements) + "]}"})
    assert result.column("raw") == elements


def test_an_unclosed_quote_costs_no_other_row(programs):
    rows = ['1706709909,"open', '1706709910,"closed"', "1706709911,plain,extra"]
    result = import_files(programs, {"a.csv": "\n".join(["time,note", *rows])})
    assert [payload.decode() for payload in result.column("raw_bytes")] == rows
    assert json.loads(result.column("raw")[2])["column_3"] == "extra"


def test_a_cut_xml_event_costs_no_other(programs):
    event = sample("sysmon.xml").splitlines()[1].removeprefix(b"<Events>")
    result = import_files(programs, {"a.xml": b"\n".join([event[:-30], event])})
    assert result.column("raw_bytes") == [event[:-30], event]
    assert result.codes() == ["malformed"]


def test_damaged_and_foreign_files_are_named(programs):
    lines = "".join(f"1706709909 event {n}\n" for n in range(20_000)).encode()
    archive = gzip.compress(lines)
    files = {
        "cut.log.gz": archive[: len(archive) // 2],
        "bad-checksum.log.gz": archive[:-8] + bytes(8),
        "cut.json": sample("trail.json")[:250],
        "header-only.evtx": b"ElfFile\0" + bytes(100),
        "noise.evtx": b"ElfFile\0" + random.Random(1).randbytes(70_000),
        "noise.bin": random.Random(2).randbytes(5000),
        "logs.zip": b"PK\x03\x04" + bytes(30),
        "empty.log": b"",
    }
    result = import_files(programs, files)
    statuses = {name: entry["status"] for name, entry in result.inputs.items()}
    assert statuses == {
        **dict.fromkeys(files, "skipped"),
        **dict.fromkeys(["cut.log.gz", "bad-checksum.log.gz", "cut.json"], "partial"),
        "empty.log": "imported",
    }
    assert result.reply["complete"] is False
    assert "Only partly imported: cut.log.gz" in result.summary
    assert "Not imported: noise.bin" in result.summary
    kept = [event["raw_bytes"] for event in result.events if event["source"] == "cut.log.gz"]
    assert len(kept) > 5000
    assert lines.startswith(b"\n".join(kept))
    for name, content in files.items():
        assert result.inputs[name]["sha256"] == hashlib.sha256(content).hexdigest()


def test_links_pipes_and_datasets_in_a_folder_are_named_and_not_read(programs, tmp_path):
    logs = tmp_path / "logs"
    shutil.copytree(GOLDEN / "dataset", logs / "earlier")
    (logs / "a.log").write_text(GOOD)
    (tmp_path / "private").write_text("secret")
    (logs / "alias").symlink_to("a.log")
    (logs / "loop").symlink_to(".")
    (logs / "outside").symlink_to(tmp_path / "private")
    os.mkfifo(logs / "pipe")
    result = Imported(programs, logs / "dataset", logs, logs / "a.log")
    assert result.column("raw") == [GOOD]
    skipped = [name for name, entry in result.inputs.items() if entry["status"] == "skipped"]
    assert skipped == ["alias", "earlier", "loop", "outside", "pipe"]


def test_an_unreadable_file_is_named(programs, tmp_path):
    logs, into = tmp_path / "logs", tmp_path / "dataset"
    logs.mkdir()
    (logs / "a.log").write_text(GOOD)
    (logs / "locked.log").touch(mode=0)
    # Root reads any file, unless it gives that power up.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*as_user, CLI, "import", "--into", into, logs]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["inputs"][1]["warnings"][0]["code"] == "unreadable"
    assert "Not imported: locked.log" in done.stderr


def test_awkward_file_names_stay_text_and_keep_addresses_short(programs):
    names = ["\x1b[2J.log", "deep/" * 20 + "a.log"]
    # macOS refuses names that are not UTF-8.
    names += [os.fsdecode(b"\xe9.log")] * (sys.platform == "linux")
    result = import_files(programs, dict.fromkeys(names, GOOD))
    assert result.column("event_address") == ["#1:1", "#2:1", "#3:1"][: len(names)]
    assert result.column("source") == [*names[:2], r"\xe9.log"][: len(names)]
    assert "\x1b" not in result.summary


def test_the_digest_depends_on_neither_place_nor_order(programs, tmp_path):
    copy = shutil.copytree(GOLDEN / "logs", tmp_path / "elsewhere/evidence")
    ways = [[GOLDEN / "logs"], [copy], sorted(copy.iterdir(), reverse=True)]
    imports = [
        Imported(programs, tmp_path / str(number), *paths, "--year", "2023")
        for number, paths in enumerate(ways)
    ]
    assert len({result.reply["dataset_sha256"] for result in imports}) == 1


def test_nothing_is_overwritten_but_an_empty_directory_is_filled(programs, tmp_path):
    into = tmp_path / "dataset"
    into.mkdir()
    identity = into.stat().st_ino
    first = Imported(programs, into, GOLDEN / "logs/trail.json")
    assert into.stat().st_ino == identity
    assert sorted(os.listdir(into)) == ["manifests", "parquet"]
    for taken in (into, into / "manifests/parquet.json"):
        refusal = programs.refusal("import", "--into", taken, GOLDEN / "logs")
        assert refusal["code"] == "destination_not_empty"
    info = programs.data("--output-root", into, "info")
    assert info["dataset_sha256"] == first.reply["dataset_sha256"]


@pytest.mark.parametrize(
    ("code", "make"),
    [
        ("import_path_unreadable", None),
        ("import_no_events", lambda: b"\n\n"),
        ("import_decompression_limit", lambda: gzip.compress(b" " * MIB) * 100),
    ],
)
def test_a_refusal_names_the_file_and_leaves_nothing(programs, tmp_path, code, make):
    log, parent = tmp_path / "culprit.log", tmp_path / "out"
    parent.mkdir()
    if make:
        log.write_bytes(make())
    refusal = programs.refusal("import", "--into", parent / "dataset", log)
    assert refusal["code"] == code
    assert "culprit.log" in refusal["message"]
    assert os.listdir(parent) == []


def test_an_oversized_event_is_kept_in_pieces(programs):
    huge = '{"time":1706709909,"data":"' + "é" * (5 * MIB) + '"}'
    files = {"a.json": f"[{GOOD},{huge},{GOOD}]", "b.log": f"x{huge}\nnext"}
    result = import_files(programs, files)
    raw = result.column("raw")
    assert [raw[0], raw[1] + raw[2], raw[3]] == [GOOD, huge, GOOD]
    assert [raw[4] + raw[5], *raw[6:]] == [f"x{huge}", "next"]
    assert max(map(len, result.column("raw_bytes"))) <= 8 * MIB
    assert result.codes().count("oversized") == 2


def test_deep_nesting_is_only_text(programs):
    deep = '{"result":' * 200_000 + "1" + "}" * 200_000
    result = import_files(programs, {"a.json": f"{deep}\n{GOOD}", "b.json": "[" * 200_000})
    assert result.column("raw")[:2] == [deep, GOOD]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_import_leaves_no_dataset(programs, tmp_path, stop):
    log, into = tmp_path / "endless.log", tmp_path / "out/dataset"
    with log.open("wb") as sparse:
        sparse.truncate(200 << 30)
    command = [CLI, "import", "--into", into, log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"Importing")
        process.send_signal(stop)
        reply, _ = process.communicate(timeout=60)
    log.unlink()
    assert not into.exists()
    if stop != signal.SIGKILL:
        assert json.loads(reply)["error"]["code"] == "import_interrupted"
        assert os.listdir(into.parent) == []
    Imported(programs, into, GOLDEN / "logs/trail.json")
    assert os.listdir(into.parent) == ["dataset"]


def test_years_of_days_need_few_open_files(programs, tmp_path):
    days = random.Random(3).sample(range(3650), 200) * 2
    log = tmp_path / "a.log"
    log.write_text("".join(f"{1_400_000_000 + day * 86_400} event\n" for day in days))
    command = [CLI, "import", "--into", tmp_path / "dataset", log]
    limited = ["sh", "-c", 'ulimit -n 40 && exec "$@"', "sh", *command]
    reply = json.loads(subprocess.run(limited, capture_output=True, check=True).stdout)
    assert (reply["rows"], reply["parquet_files"]) == (400, 200)


def test_a_write_that_fails_leaves_nothing(tmp_path):
    log, into = tmp_path / "a.log", tmp_path / "out/dataset"
    log.write_text(random.Random(5).randbytes(200_000).hex("\n", 50))
    command = [CLI, "import", "--into", into, log]
    limited = ["sh", "-c", 'trap "" XFSZ && ulimit -f 64 && exec "$@"', "sh", *command]
    done = subprocess.run(limited, capture_output=True, check=False)
    assert done.returncode == 1
    assert json.loads(done.stdout)["error"]["code"] == "dataset_write_failed"
    assert os.listdir(into.parent) == []
