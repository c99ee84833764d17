#!/usr/bin/env python3
"""Run a Cargo command against DuckDB's makers' own build, which saves an hour of compiling.

    scripts/quick_cargo.py build --release --locked -p livefire-mcp

The one shared object in the `duckdb` wheel is the whole engine, and exports its C API. It is also
a Python module, so it imports Python's symbols. We never enter that part: empty placeholders
satisfy the loader, and no Python is in the process.

Where that build is not to be had, this says why, and Cargo compiles DuckDB from source.
DUCKDB=source asks for that.

To build for another processor, set CARGO_BUILD_TARGET, and name its C compiler in CC_<target>,
with underscores in the target's name.
"""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

VERSION = "2.0.1"
# The wheels for CPython's stable ABI on manylinux_2_28, by processor.
WHEEL_SHA256 = {
    "x86_64": "39ffeb136abed770a496e5592a464f18a07b1543e7ddb1ff6453215e179f1647",
    "aarch64": "ba06918b64d4061bd9ed722dc10adf66f9a10f96426e2403db93a36f590ba3dc",
}
MODULE = "_duckdb.abi3.so"
LIBRARY = f"duckdb-{VERSION}"
SOURCE_COST = "The first time, that needs a C++ compiler and about 94 minutes of CPU."

ROOT = Path(__file__).resolve().parent.parent
# This is empty unless Cargo is told what to build for. Its output then goes one directory deeper.
TARGET = os.environ.get("CARGO_BUILD_TARGET", "")
MACHINE = TARGET.partition("-")[0] or platform.machine()
LIB_DIR = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target").resolve() / TARGET / "lib"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "livefire-mcp"


class Unavailable(Exception):
    """The makers' build cannot be used here; the text says why."""


def run(purpose: str, *command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(
        command, input=stdin, capture_output=True, errors="replace", cwd=LIB_DIR, check=False
    )
    if done.returncode:
        last_lines = " ".join(done.stderr.strip().splitlines()[-3:])
        raise Unavailable(f"could not {purpose}: {last_lines or f'status {done.returncode}'}")
    return done.stdout


def has_digest(path: Path, sha256: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256


def download(wheel: Path, sha256: str) -> None:
    """This goes through pip, so that the user's mirror, proxy and certificates apply."""
    print(f"Fetching DuckDB {VERSION} from PyPI (25 MB).", file=sys.stderr)
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=wheel.parent) as work:
        python = sys.executable
        if not importlib.util.find_spec("pip"):
            run("find pip (install python3-pip)", python, "-m", "venv", f"{work}/venv")
            python = f"{work}/venv/bin/python"
        pip = [python, "-m", "pip", "download", "--disable-pip-version-check", "--no-deps"]
        pip += ["--only-binary=:all:", "--python-version=3.12", "--abi=abi3", f"--dest={work}"]
        pip += [f"--platform=manylinux_2_28_{MACHINE}", f"duckdb=={VERSION}"]
        run("download it", *pip)
        fetched = next(Path(work).glob("*.whl"))
        if not has_digest(fetched, sha256):
            raise Unavailable(f"{fetched.name} does not have the pinned SHA-256 {sha256}")
        fetched.replace(wheel)


def unpack(wheel: Path) -> None:
    """Makes `-lduckdb` mean the engine and its placeholders, and tries that a program starts."""
    library = LIB_DIR / f"lib{LIBRARY}.so"
    with zipfile.ZipFile(wheel) as archive:
        # A program that is running keeps the old file.
        library.unlink(missing_ok=True)
        library.write_bytes(archive.read(MODULE))
    imported = run("list its symbols", "nm", "-D", "--undefined-only", library).split()
    # They are data, so a call to one would end the process instead of returning nonsense.
    placeholders = [
        f"long {name}[128] = {{0}};" for name in imported if name.startswith(("Py", "_Py"))
    ]
    named = os.environ.get(f"CC_{TARGET.replace('-', '_')}") or os.environ.get("CC")
    compiler = [*shlex.split(named or "cc"), "-fPIC", "-xc", "-"]
    run("compile C", *compiler, "-c", "-o", "placeholders.o", stdin="\n".join(placeholders))
    (LIB_DIR / "libduckdb.so").write_text(f"INPUT(placeholders.o -l{LIBRARY})\n")
    trial = "int main(void) { return 0; }"
    linking = ["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lduckdb", "-o", "trial"]
    run("link it", *compiler, *linking, stdin=trial)
    if platform.machine() == MACHINE:
        run("load it", LIB_DIR / "trial")
    (LIB_DIR / "trial").unlink()


def provide_library() -> None:
    sha256 = WHEEL_SHA256.get(MACHINE)
    is_linux = TARGET.endswith("-linux-gnu") if TARGET else sys.platform == "linux"
    if not is_linux or not sha256:
        raise Unavailable("only its builds for Linux on x86-64 and arm64 can be linked")
    LIB_DIR.mkdir(parents=True, exist_ok=True)
    with (LIB_DIR / "unpacked").open("a+") as stamp:
        # Two builds may start at once.
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() == sha256 and (LIB_DIR / f"lib{LIBRARY}.so").exists():
            return
        stamp.truncate(0)
        wheel = CACHE.resolve() / f"{LIBRARY}-{MACHINE}.whl"
        if not has_digest(wheel, sha256):
            download(wheel, sha256)
        unpack(wheel)
        stamp.write(sha256)


def main(subcommand: str, *arguments: str) -> None:
    choice = os.environ.get("DUCKDB") or "prebuilt"
    if choice not in ("prebuilt", "source"):
        sys.exit(f"DUCKDB is {choice!r}; make it 'prebuilt' or 'source'.")
    cargo = [*shlex.split(os.environ.get("CARGO") or "cargo"), subcommand]
    if choice == "prebuilt":
        try:
            provide_library()
        except (OSError, Unavailable) as cause:
            print(f"DuckDB's own build is not used: {cause}", file=sys.stderr)
            choice = "source"
    if choice == "prebuilt":
        cargo.append("--no-default-features")
        os.environ["DUCKDB_LIB_DIR"] = str(LIB_DIR)
        # The tests of the crates below the programs have no path of their own to it.
        searched = filter(None, [str(LIB_DIR), os.environ.get("LD_LIBRARY_PATH")])
        os.environ["LD_LIBRARY_PATH"] = ":".join(searched)
    else:
        print(f"DuckDB comes from source. {SOURCE_COST}", file=sys.stderr)
    try:
        os.execvp(cargo[0], [*cargo, *arguments])
    except OSError as error:
        sys.exit(f"Cannot run {cargo[0]}: {error.strerror}. Install Rust, or Docker or Podman.")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
