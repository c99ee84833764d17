"""Building an index, and what happens when it is stale, partial, damaged or being rebuilt."""

import fcntl
import hashlib
import json
import os
import pty
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pytest

from support.datasets import TinyDataset
from support.programs import CLI, Programs, flag
from support.tricky_events import write_dataset

SEARCH = "SELECT row_id, raw FROM events WHERE raw LIKE '%PutBucketAcl%' ORDER BY row_id"
EVERYTHING = "SELECT sum(hash(e)) FROM events e WHERE raw <> ''"


@pytest.fixture(scope="module")
def built(tmp_path_factory, demo_dataset):
    home = tmp_path_factory.mktemp("built")
    programs = Programs(home, demo_dataset)
    programs.data("index", "--index-dir", home / "index")
    return home / "index", programs.data("query", "--statement", SEARCH)["rows"]


@pytest.fixture
def index(built, tmp_path):
    """A copy of the demo's index, for a test to spoil."""
    return shutil.copytree(built[0], tmp_path / "index")


@pytest.fixture
def expected(built):
    assert built[1]
    return built[1]


def data_file(index):
    (path,) = index.glob("*.blocks")
    return path


def contents(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {
        path.relative_to(directory): hashlib.sha256(path.read_bytes()).digest() for path in files
    }


def last_path(programs, hunt_id="h"):
    return programs.records(hunt_id)[-1]["answered_from"]


def start_build(programs, index):
    command = [CLI, "index", "--index-dir", index]
    return subprocess.Popen(
        command, env=programs.env(), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def test_a_build_names_the_dataset_and_leaves_it_alone(livefire, tmp_path, built):
    before = contents(livefire.dataset)
    reply = livefire.data("index", "--index-dir", tmp_path / "a/b")
    assert contents(livefire.dataset) == before
    info = livefire.data("info", "--index-dir", tmp_path / "a/b")
    manifest = json.loads((tmp_path / "a/b/index.json").read_text())["index"]
    assert manifest["dataset_sha256"] == reply["dataset_sha256"] == info["dataset_sha256"]
    assert (reply["status"], reply["rows"], info["index"]) == (
        "built",
        info["rows"],
        {"status": "ready"},
    )
    assert reply["index_bytes"] == sum(path.stat().st_size for path in (tmp_path / "a/b").iterdir())
    assert reply["index_bytes"] <= 1.5 * reply["dataset_bytes"]
    assert contents(tmp_path / "a/b") == contents(built[0]), "builds are deterministic"
    assert livefire.data("index", "--index-dir", tmp_path / "a/b")["status"] == "current"


@pytest.mark.parametrize("variable", [None, "xdg"])
def test_the_default_directory_is_private_and_by_digest(programs, tmp_path, variable):
    dataset = TinyDataset(tmp_path / "tiny")
    cache = tmp_path / variable if variable else programs.home / ".cache"
    env = {"XDG_CACHE_HOME": cache if variable else None}
    reply = programs.data("index", "--output-root", dataset.root, env=env)
    assert Path(reply["index_dir"]) == cache / "livefire-mcp/index" / dataset.sha256()
    assert stat.S_IMODE((cache / "livefire-mcp").stat().st_mode) == 0o700


def test_a_terminal_is_shown_progress(livefire, tmp_path):
    terminal, other_end = pty.openpty()
    command = [CLI, "index", "--index-dir", tmp_path / "index"]
    env = livefire.env({"TERM": "xterm"})
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=other_end, check=True)
    os.set_blocking(terminal, False)
    assert b"20,000 events" in os.read(terminal, 65536)
    os.close(terminal)
    os.close(other_end)


def test_the_ledger_says_which_path_answered_and_verify_needs_no_index(livefire, index, expected):
    hunt = "--hunt-id", "h", "--index-dir", index
    reply = livefire.data(*hunt, "query", "--statement", SEARCH)
    assert (reply["rows"], last_path(livefire)) == (expected, "index")
    livefire.data(*hunt, "submit-flag", stdin=flag([reply["query_id"]]))
    livefire.data("--hunt-id", "h", "query", "--statement", SEARCH)
    assert last_path(livefire) == "parquet"

    data_file(index).write_bytes(b"")
    verified = livefire.run(*hunt, "verify")
    assert verified.returncode == 0, verified.stdout
    assert "damaged" not in verified.stderr, "verify never opens the index"


def test_sources_and_fields_are_the_same_from_the_index(livefire, index):
    for statement in ("FROM sources", "FROM fields ORDER BY hash(fields)"):
        query = "query", "--statement", statement
        rows = livefire.data(*query, "--index-dir", index, "--hunt-id", "h")["rows"]
        assert last_path(livefire) == "index"
        assert rows and rows == livefire.data(*query)["rows"]


def flip(path, share):
    with path.open("r+b") as file:
        file.seek(int((path.stat().st_size - 1) * share))
        byte = file.read(1)
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte[0] ^ 1]))


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def make_pipe(path):
    path.unlink()
    os.mkfifo(path)


SPOILERS = {
    "last byte": ("damaged", lambda index: flip(data_file(index), 1)),
    "cut short": ("damaged", lambda index: os.truncate(data_file(index), 1000)),
    "a pipe": ("damaged", lambda index: make_pipe(data_file(index))),
    "manifest byte": ("damaged", lambda index: flip(index / "index.json", 0.9)),
    "empty manifest": ("damaged", lambda index: os.truncate(index / "index.json", 0)),
    "no data": ("partial", lambda index: data_file(index).unlink()),
    "no manifest": ("partial", lambda index: (index / "index.json").unlink()),
    "newer format": (
        "stale",
        lambda index: replace_text(index / "index.json", '{"format":', '{"format":9'),
    ),
    "no directory": ("absent", shutil.rmtree),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_spoilt_index_is_reported_unused_and_rebuilt(livefire, index, expected, spoiler):
    status, spoil = SPOILERS[spoiler]
    spoil(index)
    client = livefire.serve("--hunt-id", "h", "--index-dir", index)
    assert (client.query(SEARCH)["rows"], last_path(livefire)) == (expected, "parquet")
    state = client.call("database_info")["index"]
    assert state["status"] == status
    assert "livefire-data index" in state["notice"]
    assert state["notice"] in client.stderr()
    if spoiler in ("last byte", "empty manifest", "no manifest", "newer format"):
        assert livefire.data("index", "--index-dir", index)["status"] == "built"


@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_a_build_finds_damage_that_no_query_has_met(livefire, index, share):
    flip(data_file(index), share)
    assert livefire.data("info", "--index-dir", index)["index"] == {"status": "ready"}
    assert livefire.data("index", "--index-dir", index)["status"] == "built"


def test_a_pipe_in_place_of_the_manifest_blocks_nothing(livefire, index):
    make_pipe(index / "index.json")
    assert livefire.data("info", "--index-dir", index)["index"]["status"] == "damaged"
    assert livefire.data("index", "--index-dir", index)["status"] == "built"


def test_the_index_of_another_dataset_is_stale_until_it_is_replaced(programs, index, tmp_path):
    programs.dataset = TinyDataset(tmp_path / "tiny").root
    (index / "notes.txt").write_text("mine")
    query = "--index-dir", index, "query", "--statement", "SELECT count(raw) FROM events"
    stale = programs.run(*query)
    assert json.loads(stale.stdout)["rows"] == [[12]]
    assert "stale" in stale.stderr

    programs.data("index", "--index-dir", index)
    fresh = programs.run(*query)
    assert (json.loads(fresh.stdout)["rows"], fresh.stderr) == ([[12]], "")
    assert {path.name for path in index.iterdir()} == {
        "index.json",
        "notes.txt",
        data_file(index).name,
    }


def test_an_empty_directory_is_no_index_and_no_warning(livefire, tmp_path):
    (tmp_path / "empty").mkdir()
    done = livefire.run("info", "--index-dir", tmp_path / "empty")
    assert (json.loads(done.stdout)["index"], done.stderr) == ({"status": "absent"}, "")


@pytest.mark.parametrize("spoil", [lambda it: flip(it, 0), lambda it: os.truncate(it, 1000)])
def test_damage_during_a_session_costs_only_speed(livefire, index, spoil):
    client = livefire.serve("--hunt-id", "h", "--index-dir", index)
    before = client.query(EVERYTHING)
    assert last_path(livefire) == "index"
    spoil(data_file(index))
    after = client.query(EVERYTHING)
    assert (after["rows"], last_path(livefire)) == (before["rows"], "parquet")
    assert "damaged" in after["warnings"][0]
    assert client.call("database_info")["index"]["status"] == "damaged"
    assert "warnings" not in client.query(EVERYTHING)


def test_a_session_outlives_the_replacement_of_its_index(livefire, index, expected, tmp_path):
    client = livefire.serve("--hunt-id", "h", "--index-dir", index)
    tiny = TinyDataset(tmp_path / "tiny")
    livefire.data("index", "--index-dir", index, "--output-root", tiny.root)
    assert (client.query(SEARCH)["rows"], last_path(livefire)) == (expected, "index")


def test_a_changed_dataset_is_refused_although_the_index_could_answer(programs, tmp_path):
    dataset = TinyDataset(tmp_path / "tiny")
    programs.dataset = dataset.root
    programs.data("index", "--index-dir", tmp_path / "index")
    client = programs.serve("--index-dir", tmp_path / "index")
    dataset.files[0].unlink()
    assert client.refusal("sql_query", {"statement": SEARCH})["code"] == "dataset_changed"


def test_a_killed_build_leaves_the_old_index_and_is_redone(livefire, tmp_path, built):
    index, tiny = tmp_path / "index", TinyDataset(tmp_path / "tiny")
    livefire.data("index", "--index-dir", index, "--output-root", tiny.root)
    with start_build(livefire, index) as build:
        while not (index / "events.unfinished").exists():
            assert build.poll() is None, "the build was never seen at work"
            time.sleep(0.001)
        build.send_signal(signal.SIGKILL)
    old = livefire.data("info", "--index-dir", index, "--output-root", tiny.root)
    assert old["index"]["status"] == "ready"
    assert livefire.data("index", "--index-dir", index)["status"] == "built"
    assert contents(index) == contents(built[0])


def test_concurrent_builds_take_turns(livefire, tmp_path, built):
    index = tmp_path / "index"
    index.mkdir()
    holder = os.open(index, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    builds = [start_build(livefire, index) for _ in range(3)]
    assert all(b"waiting for another build" in build.stderr.readline() for build in builds)
    os.close(holder)
    statuses = sorted(json.loads(build.communicate()[0])["status"] for build in builds)
    assert statuses == ["built", "current", "current"]
    assert contents(index) == contents(built[0])


def test_a_full_disk_leaves_nothing_behind(livefire, tmp_path):
    script = 'trap "" XFSZ; ulimit -f 64; exec "$0" index --index-dir "$1"'
    command = ["sh", "-c", script, CLI, tmp_path / "index"]
    done = subprocess.run(command, env=livefire.env(), capture_output=True, check=False)
    assert json.loads(done.stdout)["error"]["code"] == "index_dir_unwritable"
    assert not contents(tmp_path / "index")


def test_unfit_directories_and_datasets_are_refused(programs, tmp_path):
    programs.dataset = root = TinyDataset(tmp_path / "tiny").root
    before = set(root.rglob("*"))
    (tmp_path / "link").symlink_to(root)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.json").write_text('{"pages": []}')
    for directory, code in [
        (root, "index_dir_inside_dataset"),
        (tmp_path / "link/parquet/index", "index_dir_inside_dataset"),
        (root / "new/../../outside", "index_dir_inside_dataset"),
        (tmp_path / "site", "index_dir_occupied"),
        (tmp_path / "site/index.json", "index_dir_unwritable"),
    ]:
        assert programs.refusal("index", "--index-dir", directory)["code"] == code
    assert set(root.rglob("*")) == before
    assert (tmp_path / "site/index.json").read_text() == '{"pages": []}'

    programs.dataset = write_dataset(tmp_path / "other", [pa.table({"host": ["web01"]})])
    assert programs.refusal("index")["code"] == "index_unsupported"


def test_a_dataset_without_rows_has_an_index(programs, tmp_path):
    empty = pa.table({"raw": pa.array([], pa.string())})
    programs.dataset = write_dataset(tmp_path / "empty", [empty])
    programs.data("index", "--index-dir", tmp_path / "index")
    query = "query", "--statement", "SELECT raw FROM events ORDER BY event_date LIMIT 1"
    assert programs.data(*query, "--index-dir", tmp_path / "index")["rows"] == []
