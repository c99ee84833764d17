"""How workers are confined, counted and replaced, in a server and in an index build."""

import contextlib
import ctypes
import errno
import json
import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

from support.datasets import TinyDataset
from support.programs import CLI, ENDLESS_QUERY
from support.tricky_events import write_dataset

linux_only = pytest.mark.skipif(not psutil.LINUX, reason="needs Linux")
LANDLOCK_CREATE_RULESET = 444
HOSTS = "SELECT DISTINCT host FROM events"


def landlock_of_this_kernel():
    version = ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, 0, 1)
    return "unavailable" if version < 1 else "partial" if version < 4 else "enforced"


def lack_landlock():
    """Makes the calling process see a kernel without Landlock, through a seccomp filter."""
    instructions = [
        (0x20, 0, 0, 0),  # Load the system call's number.
        (0x15, 0, 1, LANDLOCK_CREATE_RULESET),  # Skip the next one unless it is this call.
        (0x06, 0, 0, 0x0005_0000 | errno.ENOSYS),
        (0x06, 0, 0, 0x7FFF_0000),  # Allow.
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    prctl, no_new_privileges, seccomp, filter_mode = ctypes.CDLL(None).prctl, 38, 22, 2
    assert prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(seccomp, ctypes.c_ulong(filter_mode), program) == 0


def start_endless_query(client):
    client.query("SELECT 1")
    [worker] = psutil.Process(client.process.pid).children()
    before = worker.cpu_times().user
    request = client.send_call("sql_query", {"statement": ENDLESS_QUERY})
    while worker.cpu_times().user < before + 0.05:
        time.sleep(0.01)
    return request, worker


@linux_only
def test_database_info_says_that_landlock_is_in_force(livefire):
    assert livefire.data("info")["landlock"] == landlock_of_this_kernel()


@linux_only
def test_a_kernel_without_landlock_is_reported_and_still_serves(livefire, tmp_path):
    def run(*command):
        options = {"env": livefire.env(), "capture_output": True, "text": True, "check": True}
        return subprocess.run([CLI, *command], preexec_fn=lack_landlock, **options)

    info, index = run("info"), run("index", "--index-dir", tmp_path / "index")
    assert json.loads(info.stdout)["landlock"] == "unavailable"
    assert "Landlock is not in force" in info.stderr
    assert "Landlock is not in force" in index.stderr


def test_many_calls_beside_a_query_share_one_side_worker(livefire):
    client = livefire.serve()
    _, busy = start_endless_query(client)
    server, seen = psutil.Process(client.process.pid), set()
    for request in [client.send_call("database_info") for _ in range(12)]:
        while True:
            seen |= {child.pid for child in server.children()}
            with contextlib.suppress(TimeoutError):
                assert client.receive(request, timeout=0.005)["structuredContent"]["sources"]
                break
    assert len(seen - {busy.pid}) <= 1
    busy.kill()


def test_a_dataset_that_is_swapped_while_its_worker_ends_works_once_restored(programs, tmp_path):
    root = TinyDataset(tmp_path / "output").root
    other = TinyDataset(tmp_path / "other", host="impostor").root
    client = programs.serve("--output-root", root)
    request, worker = start_endless_query(client)
    root.rename(tmp_path / "away")
    other.rename(root)
    worker.kill()
    assert client.receive(request)["structuredContent"]["error"]["code"] == "dataset_changed"
    time.sleep(0.5)  # A worker that is started now would open the wrong files.
    root.rename(other)
    (tmp_path / "away").rename(root)
    assert client.query(HOSTS)["rows"] == [["web01"]]


@pytest.mark.parametrize("way", ["linked", "linked and removed", "moved behind a symbolic link"])
def test_the_same_files_in_another_directory_are_still_served(programs, tmp_path, way):
    root = TinyDataset(tmp_path / "output").root
    client = programs.serve("--output-root", root)
    client.query(HOSTS)
    old = root.rename(tmp_path / "old")
    if way.startswith("linked"):
        shutil.copytree(old, root, copy_function=os.link)
    else:
        root.symlink_to(old)
    if way.endswith("removed"):
        shutil.rmtree(old)
    assert client.query(HOSTS)["rows"] == [["web01"]]


def test_too_little_memory_to_open_a_dataset_is_not_called_damage(programs, tmp_path):
    columns = {f"{'long_name_' * 20}{number}": ["x"] for number in range(300)}
    programs.dataset = write_dataset(tmp_path / "wide", [pa.table({"raw": ["x"], **columns})] * 30)
    for path in list(programs.dataset.rglob("*.parquet")):
        for number in range(1, 12):
            os.link(path, path.with_name(f"part-{number}.parquet"))
    for manifest in (programs.dataset / "manifests").iterdir():
        manifest.write_text(manifest.read_text().replace("30", "360"))
    for command in ["info"], ["index", "--index-dir", tmp_path / "index"]:
        error = programs.refusal("--memory-limit", "16MB", *command)
        assert error["code"] == "out_of_memory", error
        assert "--memory-limit" in error["hint"]
    assert programs.data("--no-aids", "info")["rows"] == 360


def start_build(programs, directory):
    command = [CLI, "index", "--index-dir", directory / "index"]
    return psutil.Popen(command, env=programs.env(), cwd=directory, stdout=subprocess.PIPE)


@linux_only
def test_an_index_is_built_by_a_confined_worker(livefire, tmp_path):
    directories, statuses = set(), ""
    with start_build(livefire, tmp_path) as build:
        while build.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                directories.add(build.cwd())
                for worker in build.children():
                    statuses += Path(f"/proc/{worker.pid}/status").read_text()
        assert json.load(build.stdout)["status"] == "built"
    assert directories - {""} == {str(tmp_path)}
    assert "livefire-worker" in statuses
    # Landlock requires this flag, and nothing else of ours sets it.
    assert "NoNewPrivs:\t1" in statuses


def test_a_build_whose_worker_is_killed_says_so_and_leaves_nothing(livefire, tmp_path):
    with start_build(livefire, tmp_path) as build:
        while not (workers := build.children()):
            assert build.poll() is None, "the worker was never seen"
        workers[0].kill()
        code = json.load(build.stdout)["error"]["code"]
    assert code in ("index_read_failed", "worker_not_started")
    assert list((tmp_path / "index").iterdir()) == []
