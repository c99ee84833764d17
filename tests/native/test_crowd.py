"""Eleven processes in one hunt."""

import fcntl

import pytest

from support.crowd import assert_verifies, hunt_together
from support.hunts import checked_records, finalization, ledger_of
from support.programs import preloading


def start_with(programs, *options, env=None):
    def start(meta):
        client = programs.serve(*options, meta=meta, env=env)
        return client, client.process.kill

    return start


def test_eleven_processes_lose_nothing_while_some_are_killed(livefire):
    assert_verifies(livefire, hunt_together(livefire, start_with(livefire)))


# Directories keep their locks, or these servers would remove other tests' scratch as orphaned.
FLOCK_EXCLUDES_NOBODY = """
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
int flock(int file, int operation) {
    struct stat found;
    fstat(file, &found);
    return S_ISDIR(found.st_mode) ? syscall(SYS_flock, file, operation) : 0;
}
"""


def test_nothing_is_lost_where_flock_excludes_nobody(livefire, tmp_path):
    env = preloading(tmp_path, FLOCK_EXCLUDES_NOBODY)
    livefire.data("info", "--hunt-id=h")
    with ledger_of(livefire, "h").open() as ledger:
        # A server whose flock worked would get no further than this.
        fcntl.flock(ledger, fcntl.LOCK_EX)
        sealed = hunt_together(livefire, start_with(livefire, "--hunt-id=h", env=env))
    assert_verifies(livefire, sealed)
    assert [path.name for path in livefire.ledger_dir.iterdir()] == ["h.jsonl"]


@pytest.mark.parametrize("left", [[], ["holder-0"], ["holder-0", "holder-1"], [".DS_Store"]])
def test_the_lock_of_a_writer_that_was_killed_is_taken_over(livefire, left):
    lock = livefire.ledger_dir / ".h.jsonl.lock"
    lock.mkdir(parents=True)
    for name in left:
        (lock / name).touch()
    livefire.data("query", "--hunt-id=h", "--statement=SELECT 1")
    assert len(checked_records(livefire, "h")) == 2 and not lock.exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: [*lines[:2], lines[1], *lines[2:]],
        lambda lines: [lines[0], *lines[2:]],
        lambda lines: [lines[0], lines[1].replace(b"SELECT 1", b"SELECT 9"), *lines[2:]],
    ],
    ids=["a repeated record", "a lost record", "an edited record"],
)
@pytest.mark.parametrize("was_sealed", [False, True])
def test_a_broken_chain_is_never_sealed(livefire, damage, was_sealed):
    with livefire.serve("--hunt-id=h") as client:
        for number in (1, 2, 3):
            client.query(f"SELECT {number}")
        if was_sealed:
            client.call("finalize_flags", finalization())
    ledger = ledger_of(livefire, "h")
    broken = b"".join(damage(ledger.read_bytes().splitlines(keepends=True)))
    ledger.write_bytes(broken)
    error = livefire.refusal("finalize-flags", "--hunt-id=h", stdin=finalization())
    assert error["code"] == "ledger_broken" and ledger.read_bytes() == broken
