"""A release built here, installed through a stand-in for `gh`, and `cargo install`."""

import hashlib
import json
import os
import shutil
import subprocess
import tarfile
import tomllib

import pytest

from mcp_client import McpClient
from support.programs import ROOT, TOOLS

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
REPO = "example/livefire-mcp"
EARLIER_CONFIG = '# mine\nmodel = "any"\n'
GH = f"""#!/usr/bin/env python3
import argparse, glob, os, shutil
parser = argparse.ArgumentParser()
parser.add_argument("words", nargs="+")
parser.add_argument("--repo", choices=["{REPO}"], required=True)
parser.add_argument("--dir", required=True)
parser.add_argument("--pattern", action="append")
args = parser.parse_args()
if args.words not in (["release", "download"], ["release", "download", "v{VERSION}"]):
    parser.exit(1, "release not found")
os.makedirs(args.dir, exist_ok=True)
for pattern in args.pattern:
    for asset in glob.glob(pattern, root_dir=os.environ["RELEASE"]):
        shutil.copy(os.path.join(os.environ["RELEASE"], asset), args.dir)
"""


def require_duckdb_from_source():
    if os.environ.get("DUCKDB") != "source":
        pytest.skip("this compiles DuckDB; run `make check-deploy DUCKDB=source`")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    require_duckdb_from_source()
    env = {**os.environ, "RELEASE_REPO": REPO}
    subprocess.run([ROOT / "scripts/dist.sh", folder], env=env, check=True)
    return folder


class Machine:
    """A user's account with Codex, `gh`, and an earlier install."""

    def __init__(self, programs, release, codex):
        self.programs, self.release = programs, release
        self.stand_ins = programs.home / "stand-ins"
        self.bin = programs.home / ".local/bin"
        self.config = programs.home / ".codex/config.toml"
        for folder in (self.stand_ins, self.bin, self.config.parent):
            folder.mkdir(parents=True)
        (self.stand_ins / "codex").symlink_to(codex)
        self.stand_in("gh", GH)
        self.config.write_text(EARLIER_CONFIG)
        (self.bin / "livefire-mcp").write_text("earlier")

    def stand_in(self, name, script):
        (self.stand_ins / name).unlink(missing_ok=True)
        (self.stand_ins / name).write_text(script)
        (self.stand_ins / name).chmod(0o755)

    def install(self, *args):
        path = f"{self.stand_ins}:{os.environ['PATH']}"
        env = {"PATH": path, "RELEASE": self.release, "CODEX_HOME": None}
        return subprocess.run(
            ["bash", "-s", "--", "--output-root", self.programs.dataset, *args],
            input=(self.release / "install-codex.sh").read_text(),
            env=self.programs.env({**env, "LIVEFIRE_OUTPUT_ROOT": None}),
            capture_output=True,
            text=True,
        )

    def assert_refused_and_unchanged(self, cause, *args):
        done = self.install(*args)
        assert done.returncode == 1
        assert cause in done.stderr
        assert {p.name: p.read_text() for p in self.bin.iterdir()} == {"livefire-mcp": "earlier"}
        assert self.config.read_text() == EARLIER_CONFIG


@pytest.fixture
def machine(livefire, release, codex):
    return Machine(livefire, release, codex)


def test_the_release_holds_an_archive_an_sbom_and_true_checksums(release):
    listed = dict(line.split()[::-1] for line in (release / "SHA256SUMS").read_text().splitlines())
    assets = [path for path in release.iterdir() if path.name != "SHA256SUMS"]
    assert listed == {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in assets}
    with tarfile.open(next(release.glob("*.tar.gz"))) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"livefire-mcp", "livefire-data", "LICENSE", "THIRD-PARTY-NOTICES.txt"} <= names
    assert {f"rules/{rule.name}" for rule in (ROOT / "rules").iterdir()} <= names
    bill = json.loads(next(release.glob("*.cdx.json")).read_text())
    versions = {component["name"]: component["version"] for component in bill["components"]}
    assert {"rmcp", "sqlparser", "libduckdb-sys"} <= versions.keys()
    assert "proptest" not in versions
    listing = json.loads((release / "server.json").read_text())
    assert listing["name"] == f"io.github.{REPO}"
    assert listing["packages"][0]["identifier"] == f"ghcr.io/{REPO}:{VERSION}"
    assert "2.0.1" in [c["version"] for c in bill["components"] if c["name"] == "duckdb"]


@pytest.mark.parametrize("runtime", ["native", "docker"])
def test_piped_into_bash_it_installs_and_registers(request, machine, runtime):
    if runtime == "docker":
        request.getfixturevalue("image")
    done = machine.install("--name", "logs", f"--runtime={runtime}", "--version", VERSION)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(path.name for path in machine.bin.iterdir()) == ["livefire-data", "livefire-mcp"]
    assert machine.config.read_text().startswith(EARLIER_CONFIG)
    server = tomllib.loads(machine.config.read_text())["mcp_servers"]["logs"]
    assert server["command"].endswith("docker" if runtime == "docker" else "bin/livefire-mcp")
    with McpClient([server["command"], *server["args"]]) as client:
        assert [tool["name"] for tool in client.tools()] == TOOLS


def test_a_failed_download_changes_nothing(machine):
    machine.assert_refused_and_unchanged("download failed", "--version", "99.0.0")


def test_a_wrong_checksum_changes_nothing(machine, release, tmp_path):
    machine.release = shutil.copytree(release, tmp_path / "tampered")
    with next(machine.release.glob("*.tar.gz")).open("ab") as archive:
        archive.write(b"\0")
    machine.assert_refused_and_unchanged("SHA-256")


def test_a_bad_dataset_changes_nothing(machine, tmp_path):
    machine.assert_refused_and_unchanged("does not bind", "--output-root", tmp_path)


def test_a_failed_registration_changes_nothing(machine):
    machine.stand_in("codex", "#!/bin/sh\nexit 1\n")
    machine.assert_refused_and_unchanged("registration failed")


@pytest.mark.parametrize(
    ("system", "processor", "cause"),
    [
        ("Darwin", "arm64", "no single archive for aarch64-apple-darwin"),
        ("Darwin", "x86_64", "no single archive for x86_64-apple-darwin"),
        ("Linux", "riscv64", "no release for riscv64"),
        ("MINGW64_NT-10.0", "x86_64", "WSL"),
    ],
)
def test_each_platform_asks_for_its_own_archive(machine, system, processor, cause):
    machine.stand_in("uname", f'#!/bin/sh\n[ "$1" = -s ] && echo {system} || echo {processor}\n')
    machine.assert_refused_and_unchanged(cause)


@pytest.mark.parametrize(
    "source",
    [["--path", ROOT / "crates/mcp-server"], ["--git", ROOT.as_uri(), "livefire-mcp"]],
    ids=["path", "git"],
)
def test_cargo_install_gives_programs_that_run_anywhere(programs, tmp_path, source):
    require_duckdb_from_source()
    # Sharing the target directory is what keeps this from compiling DuckDB again.
    options = ["--locked", "--root", tmp_path, "--target-dir", ROOT / "target"]
    subprocess.run(["cargo", "install", *options, *source], cwd=ROOT, check=True)
    # It moves the programs out of that directory, where other tests need them.
    subprocess.run(["make", "build"], cwd=ROOT, check=True)
    command = ["env", "-C", tmp_path, tmp_path / "bin/livefire-mcp", "--demo"]
    with McpClient(command, env=programs.env()) as client:
        assert client.query("SELECT count(*) > 0 FROM events")["rows"] == [[True]]
    subprocess.run([tmp_path / "bin/livefire-data", "--demo", "info"], cwd=tmp_path, check=True)
