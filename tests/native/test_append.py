"""A dataset that grows: its hunts, its running servers, its index, and appends that are killed."""

import hashlib
import itertools
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from support.hunter import Hunter
from support.hunts import lead, subagent
from support.programs import CLI, ROOT, flag, preloading

GOLDEN = ROOT / "tests/golden"
BATCH_ROWS = 300
COUNT = "SELECT count(*) FROM events"
EVERYTHING = "SELECT count(*), sum(hash(e)) FROM events e WHERE raw <> ''"
SEARCH = "SELECT event_address, raw FROM events WHERE raw LIKE '%user-007%' ORDER BY row_id"
STATEMENTS = [
    EVERYTHING,
    SEARCH,
    "SELECT raw FROM events WHERE (raw->>'user') = 'user-123' LIMIT 2",
    "SELECT raw FROM events WHERE raw LIKE '%user%' ORDER BY event_time DESC, row_id LIMIT 7",
    "SELECT list(row_id), first(raw) FROM events WHERE raw LIKE '%user-00%'",
    "FROM sources",
    "FROM fields",
]
# Kills the process just before its Nth step on the file system.
KILL_AT_STEP = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
static int steps;
static void step(void) {
    char *last = getenv("KILL_AT_STEP");
    if (last && __sync_add_and_fetch(&steps, 1) == atoi(last)) raise(SIGKILL);
}
int fsync(int file) { step(); return ((int (*)(int))dlsym(RTLD_NEXT, "fsync"))(file); }
int rename(const char *from, const char *to) {
    step();
    return ((int (*)(const char *, const char *))dlsym(RTLD_NEXT, "rename"))(from, to);
}
"""


class Case:
    """A dataset whose batches all cover the same two days."""

    def __init__(self, programs):
        self.programs, self.batches = programs, 0
        self.root = programs.dataset = programs.home / "case"
        self.digests = []
        self.append()

    def log(self, number):
        events = (
            {"time": f"2024-03-0{1 + n % 2}T10:{n % 60:02}:{number:02}Z", "user": f"user-{n:03}"}
            | {f"batch_{number}": n}
            for n in range(BATCH_ROWS)
        )
        path = self.programs.home / f"batch-{number}.jsonl"
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        return path

    def append(self, *options):
        self.batches += 1
        log = self.log(self.batches)
        reply = self.programs.data("import", "--append", "--into", self.root, log, *options)
        self.digests.append(reply["dataset_sha256"])
        return reply

    def batch(self, number):
        return self.root / f"parquet/events/import-{number:05}"


@pytest.fixture
def case(programs):
    return Case(programs)


def contents(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {
        path: (path.stat().st_ino, hashlib.sha256(path.read_bytes()).digest()) for path in files
    }


def query(programs, statement, *options):
    return programs.data(*options, "query", "--statement", statement)["rows"]


def last_path(programs, hunt_id):
    return programs.records(hunt_id)[-1]["answered_from"]


def test_an_append_changes_no_file_and_no_event(case, programs):
    files, before = contents(case.root), query(programs, EVERYTHING)
    case.append()
    assert files.items() < contents(case.root).items()
    assert query(programs, f"{EVERYTHING} AND row_id < {BATCH_ROWS}") == before
    distinct = "SELECT count(DISTINCT event_address), count(DISTINCT row_id) FROM events"
    assert query(programs, distinct) == [[2 * BATCH_ROWS] * 2]
    assert query(programs, f"{COUNT} WHERE event_date = '2024-03-02'") == [[BATCH_ROWS]]


def test_every_review_of_a_hunt_is_the_same_after_appends(case, programs, tmp_path):
    key = tmp_path / "key.json"
    key.write_text(json.dumps({"attacks": [{"id": "any", "indicators": ["sshd"]}]}))

    def review(hunt_id):
        hunt, out = ("--hunt-id", hunt_id), tmp_path / "report.md"
        replies = [
            programs.data(*hunt, "verify", "--all", "--strict"),
            programs.data(*hunt, "report", "--out", out),
            programs.data(*hunt, "score", "--answers", key),
            programs.data(*hunt, "list-flags"),
        ]
        assert replies[1]["replay"] == "passed"
        return replies, out.read_text()

    reviews = {}
    for hunt_id in ["first", "second"]:
        hunter = Hunter(programs, hunt_id)
        hunter.flag(*map(hunter.query, STATEMENTS), values=["user-007"])
        hunter.seal()
        reviews[hunt_id] = review(hunt_id)
        case.append()
    assert reviews == {hunt_id: review(hunt_id) for hunt_id in reviews}
    assert [replies[0]["dataset_sha256"] for replies, _ in reviews.values()] == case.digests[:2]
    assert "--hunt-id second" in programs.at_terminal("hunts", columns=300)


def test_an_open_hunt_keeps_its_snapshot_in_every_process(case, programs):
    first = Hunter(programs, "h")
    before = first.query(SEARCH)
    assert "snapshot_notice" not in first.client.call("database_info")
    case.append()

    later = Hunter(programs, "h", "worker")
    for client in (first.client, later.client):
        info = client.call("database_info")
        assert (info["rows"], info["dataset_sha256"]) == (BATCH_ROWS, case.digests[0])
        assert "A new hunt does" in info["snapshot_notice"]
        assert client.query(SEARCH)["rows"] == before["rows"]
        assert len(psutil.Process(client.process.pid).children()) == 1
    assert query(programs, SEARCH, "--hunt-id", "h") == before["rows"]
    request = flag([before["query_id"]], indicators=[{"kind": "user", "value": "user-007"}])
    flagged = programs.data("--hunt-id", "h", "submit-flag", stdin=request)
    assert flagged["grounding"]["indicators"]["grounded"] == ["user-007"]
    assert programs.data("--hunt-id", "h", "verify", "--all", "--strict")["verified"]
    assert query(programs, COUNT, "--hunt-id", "new") == [[2 * BATCH_ROWS]]


def test_a_hunt_that_begins_after_an_append_sees_it_in_servers_that_started_before(case, programs):
    servers = [programs.serve(meta=meta) for meta in (lead(), subagent("one"))]
    case.append()
    assert servers[0].query(COUNT)["rows"] == [[2 * BATCH_ROWS]]
    case.append()
    assert servers[1].query(COUNT)["rows"] == [[2 * BATCH_ROWS]]
    hunt_id = servers[1].call("database_info")["hunt_id"]
    assert programs.records(hunt_id)[0]["gates"]["row_count"] == "passed"
    assert programs.data("--hunt-id", hunt_id, "verify", "--all")["verified"]


def test_a_new_hunt_is_refused_rather_than_begun_without_a_damaged_batch(case, programs):
    server = programs.serve()
    case.append()
    next(case.batch(2).rglob("*.parquet")).unlink()
    assert server.refusal("sql_query", {"statement": COUNT})["code"] == "file_count_mismatch"
    assert "import-00002" in server.stderr()


def test_a_catalogue_pins_its_snapshot_and_knows_the_earlier_ones(case, programs, tmp_path):
    pinned = []
    for number in (1, 2):
        query(programs, COUNT, "--hunt-id", f"h{number}")
        file = tmp_path / f"catalogue-{number}.json"
        file.write_text(json.dumps(programs.data("catalogue")))
        pinned.append(("--catalogue", file, "--data-root", case.root))
        case.append()
    programs.dataset = None
    assert [query(programs, COUNT, *it) for it in pinned] == [[[BATCH_ROWS]], [[2 * BATCH_ROWS]]]
    for catalogue, hunt_id in [(pinned[0], "h1"), (pinned[1], "h1"), (pinned[1], "h2")]:
        verified = programs.data(*catalogue, "--hunt-id", hunt_id, "verify", "--all")
        assert (verified["verified"], verified["provenance"]) == (True, "unchanged")
    assert programs.refusal(*pinned[0], "--hunt-id", "h2", "verify")["code"] == "dataset_mismatch"


def assert_index_serves(programs, index, hunt_id, snapshot):
    client = programs.serve("--hunt-id", hunt_id, "--index-dir", index)
    for statement, rows in zip(STATEMENTS, snapshot, strict=True):
        assert client.query(statement)["rows"] == rows, statement
        if "events" in statement and "ORDER BY event_time" not in statement:
            assert last_path(programs, hunt_id) == "index", statement
    assert client.call("database_info")["index"] == {"status": "ready"}
    assert programs.data("--hunt-id", hunt_id, "verify", "--all", "--strict")["verified"]


def answers(programs, hunt_id):
    client = programs.serve("--hunt-id", hunt_id)
    return [client.query(statement)["rows"] for statement in STATEMENTS]


def test_an_append_extends_the_index_which_serves_every_snapshot(case, programs, tmp_path):
    index = Path(programs.data("index")["index_dir"])
    snapshots = {"h1": answers(programs, "h1")}
    for hunt_id in ["h2", "h3"]:
        kept = {path: it for path, it in contents(index).items() if path.suffix == ".blocks"}
        extended = case.append()["index"]
        assert (extended["status"], extended["rows_indexed"]) == ("extended", BATCH_ROWS)
        assert extended["index_dir"] == str(index)
        assert kept.items() < contents(index).items()
        snapshots[hunt_id] = answers(programs, hunt_id)
    assert programs.data("index")["status"] == "current"
    assert programs.data("index", "--index-dir", tmp_path / "anew")["status"] == "built"
    for directory, hunt_id in itertools.product([index, tmp_path / "anew"], snapshots):
        assert_index_serves(programs, directory, hunt_id, snapshots[hunt_id])


def test_an_index_elsewhere_says_that_it_is_behind_until_it_is_extended(case, programs, tmp_path):
    elsewhere = "--index-dir", tmp_path / "index"
    programs.data("index", *elsewhere)
    assert "index" not in case.append()
    assert not (programs.home / ".cache").exists()
    state = programs.data("info", *elsewhere)["index"]
    assert state["status"] == "stale" and "`livefire-data index` extends it" in state["notice"]
    assert query(programs, EVERYTHING, *elsewhere) == query(programs, EVERYTHING)
    assert case.append(*elsewhere)["index"]["rows_indexed"] == 2 * BATCH_ROWS
    assert_index_serves(programs, tmp_path / "index", "h", answers(programs, "h"))


def test_an_index_that_cannot_be_extended_does_not_fail_the_append(case, programs):
    index = Path(programs.data("index")["index_dir"])
    (index / "events.unfinished").mkdir()
    reply = case.append()
    assert reply["rows"] == 2 * BATCH_ROWS
    assert reply["index"]["error"]["code"] == "index_dir_unwritable"
    (index / "events.unfinished").rmdir()
    shown = programs.at_terminal("import", "--append", "--into", case.root, case.log(2))
    assert "Added nothing" in shown and "Extended its index." in shown


def test_copies_that_grew_apart_share_only_what_they_have_in_common(case, programs, tmp_path):
    index = Path(programs.data("index")["index_dir"])
    copy = shutil.copytree(case.root, tmp_path / "copy")
    case.append()
    other = programs.data("import", "--append", "--into", copy, case.log(9))
    assert other["index"]["rows_indexed"] == BATCH_ROWS
    assert len(list(index.glob("*.blocks"))) == 2
    assert programs.data("info", "--index-dir", index)["index"]["status"] == "stale"
    programs.dataset = copy
    assert_index_serves(programs, index, "h", answers(programs, "h"))


def test_a_running_server_and_its_next_worker_outlast_many_appends(case, programs):
    index = Path(programs.data("index")["index_dir"])
    case.append()
    client = programs.serve("--hunt-id", "h", "--index-dir", index)
    before = client.query(EVERYTHING)["rows"]
    for _ in range(17):
        case.append()
    assert len(list(index.glob("*.blocks"))) < 8, "small data files are joined"
    for _ in range(2):
        reply = client.query(EVERYTHING)
        assert (reply["rows"], last_path(programs, "h")) == (before, "index")
        assert "warnings" not in reply
        (worker,) = psutil.Process(client.process.pid).children()
        worker.kill()
        # This call may still meet the dying worker.
        client.result("sql_query", {"statement": "SELECT 1"})
    assert_index_serves(programs, index, "all", answers(programs, "all"))


def test_a_kill_at_any_step_leaves_the_batch_out_or_in(case, programs, tmp_path):
    index = Path(programs.data("index")["index_dir"])
    before = query(programs, EVERYTHING, "--hunt-id", "h")
    saved = {it: shutil.copytree(it, tmp_path / it.name) for it in (case.root, index)}
    arguments = "import", "--append", "--into", case.root, case.log(2)
    preloaded, outcomes = preloading(tmp_path, KILL_AT_STEP), []
    for step in itertools.count(1):
        killed = programs.run(*arguments, env=preloaded | {"KILL_AT_STEP": step})
        if killed.returncode != -signal.SIGKILL:
            break
        info = programs.data("info", "--index-dir", index)
        outcomes.append((info["rows"] // BATCH_ROWS, info["index"]["status"]))
        assert query(programs, EVERYTHING, "--hunt-id", "h", "--index-dir", index) == before
        assert last_path(programs, "h") == "index"

        again = programs.data(*arguments[:-1], case.log(3))
        assert again["rows"] == info["rows"] + BATCH_ROWS
        assert sorted(os.listdir(case.root)) == ["manifests", "parquet"]
        assert len(list(case.root.glob("manifests/import-*"))) == info["rows"] // BATCH_ROWS
        assert again["index"]["index_bytes"] == sum(it.stat().st_size for it in index.iterdir())
        for directory, copy in saved.items():
            shutil.rmtree(directory)
            shutil.copytree(copy, directory)
    assert killed.returncode == 0, killed.stdout
    in_order = [outcome for outcome, _ in itertools.groupby(outcomes)]
    assert in_order == [(1, "ready"), (2, "stale"), (2, "ready")]


def test_appends_at_once_take_turns(case, programs):
    programs.data("index")
    commands = [[CLI, "import", "--append", "--into", case.root, case.log(n)] for n in (2, 3, 4)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    appends = [subprocess.Popen(command, env=programs.env(), **quiet) for command in commands]
    assert [append.wait() for append in appends] == [0, 0, 0]
    assert query(programs, "SELECT count(DISTINCT row_id) FROM events") == [[4 * BATCH_ROWS]]
    assert programs.data("index")["status"] == "current"


def swap(one, other):
    aside = one.with_name("aside")
    for source, target in [(one, aside), (other, one), (aside, other)]:
        source.rename(target)


def alter(batch):
    """Changes a byte of a file's first page, which no manifest would show."""
    path = min(batch.rglob("*.parquet"))
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content)


def edit_provenance(batch):
    path = batch / "manifests/provenance.json"
    path.write_text(path.read_text().replace("batch-", "other-"))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda case: shutil.rmtree(case.batch(2)), "dataset_file_missing"),
        (lambda case: shutil.rmtree(case.batch(3)), "dataset_file_missing"),
        (lambda case: shutil.rmtree(case.batch(3) / "manifests"), "dataset_file_missing"),
        (lambda case: swap(case.batch(2), case.batch(3)), "dataset_digest_mismatch"),
        (lambda case: shutil.copytree(case.batch(3), case.batch(4)), "dataset_digest_mismatch"),
        (lambda case: case.batch(3).rename(case.batch(3).with_name("x")), "dataset_file_missing"),
        (lambda case: min(case.batch(3).rglob("*.parquet")).unlink(), "file_count_mismatch"),
        (lambda case: alter(case.batch(2)), "dataset_digest_mismatch"),
    ],
)
def test_a_missing_moved_or_altered_batch_is_refused(case, programs, spoil, code):
    case.append()
    case.append()
    spoil(case)
    assert programs.refusal("info")["code"] == code
    assert programs.refusal("import", "--append", "--into", case.root, case.log(5))["code"] == code


@pytest.mark.parametrize("spoil", [alter, edit_provenance])
def test_a_hunt_shows_a_change_to_the_last_batch(case, programs, spoil):
    case.append()
    query(programs, COUNT, "--hunt-id", "h")
    spoil(case.batch(2))
    assert programs.refusal("--hunt-id", "h", "verify")["code"] == "dataset_mismatch"


def test_reading_an_appended_dataset_writes_nothing_in_it_or_its_index(case, programs, tmp_path):
    index = Path(programs.data("index")["index_dir"])
    query(programs, COUNT, "--hunt-id", "h")
    case.append()
    (case.root / ".livefire-partial-left/event_date=2024-03-01").mkdir(parents=True)

    def times():
        paths = (path for top in (case.root, index) for path in [top, *top.rglob("*")])
        return {path: path.stat().st_ctime_ns for path in paths}

    before = times()
    for hunt in [("--hunt-id", "h"), ("--hunt-id", "new")]:
        query(programs, SEARCH, *hunt, "--index-dir", index)
        programs.data(*hunt, "verify", "--all")
        programs.data(*hunt, "report", "--out", tmp_path / "report.html")
    assert times() == before


@pytest.fixture
def golden_hunts(programs):
    programs.ledger_dir.mkdir()
    for hunt_id, name in [("old", "hunt-0.1.0"), ("h", "hunt-0.2.0"), ("grown", "hunt-appended")]:
        shutil.copy(GOLDEN / f"{name}.jsonl", programs.ledger_dir / f"{hunt_id}.jsonl")

    def verify(hunt_id):
        return programs.data("verify", "--all", "--hunt-id", hunt_id)

    return verify


def test_a_dataset_of_the_first_release_takes_a_batch(case, programs, golden_hunts, tmp_path):
    programs.dataset = shutil.copytree(GOLDEN / "import-v1/dataset", tmp_path / "old")
    case.root, before = programs.dataset, golden_hunts("old")
    assert case.append()["rows"] == 37 + BATCH_ROWS
    assert golden_hunts("old") == before

    # That release counts every Parquet file below `events`, and so refuses this dataset.
    stated = json.loads((case.root / "manifests/parquet.json").read_text())["parquet_files"]
    assert len(list(case.root.glob("parquet/events/**/*.parquet"))) > stated
    assert programs.data("catalogue")["format_version"] == 2


def test_the_golden_appended_dataset_opens_whole(programs, golden_hunts, tmp_path):
    programs.dataset = shutil.copytree(GOLDEN / "import-v1/dataset", tmp_path / "dataset")
    shutil.copytree(GOLDEN / "append-v1/added", programs.dataset, dirs_exist_ok=True)
    catalogue = GOLDEN / "append-v1/catalogue.json"
    assert programs.data("catalogue") == json.loads(catalogue.read_text())
    assert all(golden_hunts(hunt_id)["verified"] for hunt_id in ["old", "h", "grown"])
    pinned = "--catalogue", catalogue, "--data-root", programs.dataset
    programs.dataset = None
    assert programs.data(*pinned, "--hunt-id", "grown", "verify", "--all")["verified"]
