"""What keeps a large dataset quick to start, and large events within bounded memory."""

import json
import os
import struct
import subprocess
import time
import tomllib

import pyarrow as pa
import pytest

from support.datasets import TinyDataset
from support.programs import CLI
from support.tricky_events import write_dataset

REUSING = "--reuse-digests", "--hunt-id=h"
COUNT = "query", "--statement", "SELECT count(*) FROM events"


def let_the_clock_tick():
    """A digest is kept only of a file that is older than a coarse clock's tick."""
    time.sleep(2.1)


def gate(programs, *options):
    return programs.data(*options, "info")["gates"]["file_digests"]


@pytest.fixture
def tiny(programs, tmp_path):
    dataset = TinyDataset(tmp_path / "tiny")
    programs.dataset = dataset.root
    return dataset


def test_digests_are_reused_only_when_asked_and_the_ledger_says_so(programs, tiny):
    assert [gate(programs, "--reuse-digests") for _ in range(2)] == ["passed"] * 2, "too fresh"
    let_the_clock_tick()
    assert gate(programs, "--reuse-digests") == "passed"
    info = programs.data(*REUSING, "info")
    assert (info["gates"]["file_digests"], info["dataset_sha256"]) == ("reused", tiny.sha256())
    assert gate(programs) == "passed"

    programs.data(*REUSING, *COUNT)
    programs.data("--hunt-id=h", *COUNT)
    opened, *queries = programs.records("h")
    assert opened["gates"]["file_digests"] == "reused"
    assert [query["settings"].get("digests_reused") for query in queries] == [True, None]
    assert len(programs.data("hunts")["hunts"]) == 1


def test_a_file_that_changes_is_hashed_again_whatever_its_time_is_set_to(programs, tiny):
    let_the_clock_tick()
    before = programs.data("--reuse-digests", "info")["dataset_sha256"]
    file = tiny.files[-1]
    status, changed = file.stat(), bytearray(file.read_bytes())
    changed[8] ^= 1
    file.write_bytes(changed)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert programs.data("--reuse-digests", "info")["dataset_sha256"] == tiny.sha256() != before


def test_verify_index_and_catalogue_always_hash(programs, tiny):
    let_the_clock_tick()
    gate(programs, "--reuse-digests")
    (kept,) = (programs.ledger_dir / ".digests").iterdir()
    forged = [[status, "0" * 64] for status, _ in json.loads(kept.read_text())]
    kept.write_text(json.dumps(forged))
    assert programs.data(*REUSING, *COUNT)["dataset_sha256"] != tiny.sha256()

    assert programs.run(*REUSING, "verify").returncode == 1
    for command in ("index", "catalogue"):
        assert programs.data("--reuse-digests", command)["dataset_sha256"] == tiny.sha256()
    kept.write_text("[[")
    assert gate(programs, "--reuse-digests") == "passed"


def test_register_has_a_large_datasets_servers_reuse_digests_and_says_so(programs, tmp_path):
    programs.dataset = write_dataset(tmp_path / "large", [pa.table({"raw": ["one"]})])
    native = "register", "codex", "--runtime=native", "--no-index"
    assert "--reuse-digests" not in programs.run(*native, "--print").stdout

    # A hole before the footer makes the file large at no cost.
    (file,) = programs.dataset.rglob("*.parquet")
    whole = file.read_bytes()
    footer = len(whole) - 8 - struct.unpack("<I", whole[-8:-4])[0]
    with file.open("r+b") as output:
        output.seek(1 << 30)
        output.write(whole[footer:])
    let_the_clock_tick()
    registered = programs.data(*native, env={"PATH": ""})
    assert sum("--reuse-digests" in note for note in registered["notes"]) == 1
    with open(registered["config_path"], "rb") as config:
        arguments = tomllib.load(config)["mcp_servers"]["livefire"]["args"]
    assert programs.serve(*arguments).call("database_info")["gates"]["file_digests"] == "reused"
    assert "--reuse-digests" not in programs.run(*native, "--print", "--always-hash").stdout


def test_memory_does_not_grow_with_the_number_of_large_events(programs, tmp_path):
    """The events are 1.3 GB together, which is more than a worker may hold."""
    events = pa.table(
        {
            "event_address": list("abcd"),
            "event_time": pa.array(range(4), pa.timestamp("us", "UTC")),
            "host": ["web01"] * 4,
            "sourcetype": ["dump"] * 4,
            "raw": [json.dumps({"n": number, "data": "x" * (8 << 20)}) for number in range(4)],
        }
    )
    programs.dataset = write_dataset(tmp_path / "large", [events], copies=40)
    assert programs.data("query", "--statement", "SELECT rows FROM sources")["rows"] == [[160]]
    build = subprocess.Popen([CLI, "index"], env=programs.env(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(build.pid, 0)
    peak_bytes = usage.ru_maxrss * (1 if os.uname().sysname == "Darwin" else 1024)
    assert status == 0 and peak_bytes < 1 << 30
