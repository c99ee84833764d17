"""What the tests of containers, clients and labs share."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS_DIR = Path(os.environ.get("DEPLOY_TOOLS") or CACHE / "livefire-deploy-tools")
AWKWARD_NAME = """a b,c "d" 'e':f=é"""
COUNT = "SELECT count(*) FROM events"
DEMO_ROWS = 20_000


def tool(name):
    """The program's path, preferring what .ci/install-deploy-tools installed; else a skip."""
    places = [TOOLS_DIR / "bin", os.environ["PATH"], "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(map(str, places)))
    return found or pytest.skip(f"{name} is not installed; see .ci/install-deploy-tools")


def require_root(why):
    if os.geteuid() != 0:
        pytest.skip(f"only root can {why}")


def run(*command, exits=0, stdin="", timeout=300, **options):
    """The finished process, having checked its exit status unless `exits` is None."""
    done = subprocess.run(
        list(map(str, command)),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert exits in (None, done.returncode), f"{command}\n{done.stdout[-4000:]}\n{done.stderr}"
    return done


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return outcome


def holding(megabytes):
    """A statement that fills about so much memory, outside DuckDB's own limit, and works on it."""
    length = int((megabytes * 1e6 / 8) ** 0.5)
    return f"SELECT damerau_levenshtein(repeat('a', {length}), repeat('b', {length}))"


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


def private_copy(dataset, parent):
    """The dataset under an awkward name, for its owner's eyes only."""
    copy = Path(shutil.copytree(dataset, parent / f"data {AWKWARD_NAME}"))
    run("chmod", "-R", "go=", copy)
    return copy


def run_flags(argv):
    """A container command's flags as a set of `--flag` and `--flag value`, up to the image."""
    flags, words = set(), list(argv[argv.index("run") + 1 :])
    while words and words[0].startswith("-"):
        flag = words.pop(0)
        has_value = flag not in ("-i", "--rm", "--init", "--read-only")
        flags.add(f"{flag} {words.pop(0)}" if has_value else flag)
    return flags


def hardening(argv):
    """The flags that do not depend on who runs what with which engine."""
    personal = (
        "--env ",
        "--label dataset=",
        "--mount type=bind,",
        "--mount type=volume,src=",
        "--user",
        "--ulimit ",
        "--runtime ",
        "--entrypoint ",
        "--security-opt l",
    )
    return {flag for flag in run_flags(argv) if not flag.startswith(personal)}
