"""The real Codex and the real Hermes, through registrations that `register` wrote."""

import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from support.deployment import (
    AWKWARD_NAME,
    COUNT,
    DEMO_ROWS,
    TOOLS_DIR,
    private_copy,
    require_root,
    run,
    tool,
    wait_until,
)
from support.programs import CLI, ROOT, TOOLS, flag

SUPPORT = ROOT / "tests/support"
SEAL = {
    "client_request_id": "final",
    "decisions": [{"flag_id": "flag-000001", "disposition": "accepted", "reason": "It holds."}],
}
# Quotes are the worst case for Codex's output limit: each escaping doubles them.
WIDE = "SELECT repeat(chr(34), 400) FROM range(100)"
HUNT = [
    {"tool": "database_info"},
    {"tool": "sql_schema"},
    {"tool": "sql_query", "arguments": {"statement": WIDE}},
    {
        "subagents": [
            [
                {"tool": "sql_query", "arguments": {"statement": COUNT}},
                {"tool": "submit_flag", "arguments": flag(["query-000002"])},
            ]
        ]
    },
    {"tool": "list_flags"},
    {"tool": "finalize_flags", "arguments": SEAL},
]


@pytest.fixture(scope="module")
def bin_dir(public_dir, codex):
    """Codex and our CLI where any account can run them."""
    directory = public_dir / "bin"
    directory.mkdir()
    for program in [CLI, *codex.resolve().parent.glob("codex*")]:
        try:
            os.link(program, directory / program.name)
        except OSError:
            shutil.copy(program, directory)
    return directory


@pytest.fixture
def with_codex(bin_dir):
    return {"PATH": f"{bin_dir}:{os.environ['PATH']}"}


def hunt_with_codex(registered, bin_dir, env, tmp_path, user=""):
    assert registered["confirmed_by_client"] and registered["notes"] == []
    (tmp_path / "calls.json").write_text(json.dumps(HUNT))
    variables = {"REAL_CODEX": str(bin_dir / "codex"), "REGISTRATION": registered["config_path"]}
    driver = [sys.executable, SUPPORT / "drive_codex.py", "--calls", tmp_path / "calls.json"]
    driver += ["--codex", SUPPORT / "codex_as_registered.sh", "unused"]
    calls = json.loads(run(*driver, env={**env, **variables, "CODEX_USER": user}).stdout)["calls"]

    assert "ready" in json.dumps(calls[0]["shown"]), "the index is not in use"
    shown = calls[2]["shown"]
    wide = json.loads(shown[shown.index("{") :])
    assert wide["truncated"] and wide["rows"] == [['"' * 400]] * wide["row_count"]
    # The lead and its subagent ran a container each, and wrote one ledger.
    (ledger,) = Path(registered["ledger_dir"]).glob("*.jsonl")
    assert str(DEMO_ROWS) in json.dumps(calls[3]["shown"])
    assert "sealed" in json.dumps(calls[-1]["shown"])
    return ledger


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_codex_hunts_through_a_container(
    runtime, livefire, image, bin_dir, with_codex, tmp_path, request
):
    # Podman finds its store only if Codex passes the variable on.
    env = {**with_codex, **(request.getfixturevalue("podman_env") if runtime == "podman" else {})}
    livefire.dataset = private_copy(livefire.dataset, tmp_path)
    livefire.ledger_dir = tmp_path / f"ledger {AWKWARD_NAME}"
    registered = livefire.data("register", "codex", "--runtime", runtime, "--image", image, env=env)
    hunt_with_codex(registered, bin_dir, livefire.env(env), tmp_path)


@pytest.fixture
def account(public_dir, bin_dir):
    """An ordinary account, as the options with which `run` acts as it."""
    require_root("create an account")
    name, podman = f"livefire-{os.getpid()}", tool("podman")
    home = public_dir / name
    run("useradd", "--create-home", "--home-dir", home, "--user-group", name)
    env = {
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(home / "run"),
        "PATH": f"{bin_dir}:/usr/bin:/usr/sbin",
    }
    as_user = {"user": name, "group": name, "extra_groups": [], "env": env, "cwd": home}
    try:
        run("mkdir", "-m", "700", "run", **as_user)
        yield as_user
    finally:
        run(podman, "rm", "--all", "--force", exits=None, **as_user)
        run(podman, "system", "migrate", exits=None, **as_user)
        wait_until(lambda: not run("userdel", name, exits=None).returncode, "the account is idle")
        shutil.rmtree(home)


def test_codex_hunts_through_rootless_podman(
    account, image, image_archive, demo_dataset, bin_dir, tmp_path
):
    run("podman", "load", "--input", image_archive, **account)
    name = account["user"]
    dataset = private_copy(demo_dataset, account["cwd"])
    run("chown", "-R", f"{name}:", dataset)
    register = [
        "register",
        "codex",
        "--runtime",
        "podman",
        "--image",
        image,
        "--output-root",
        dataset,
    ]
    registered = json.loads(run(bin_dir / "livefire-data", *register, **account).stdout)
    ledger = hunt_with_codex(registered, bin_dir, account["env"], tmp_path, user=name)
    assert ledger.owner() == name


def test_docker_runs_as_the_user_too(account, image, demo_dataset, bin_dir):
    name = account["user"]
    account = {**account, "extra_groups": [Path("/var/run/docker.sock").stat().st_gid]}
    dataset = private_copy(demo_dataset, account["cwd"])
    run("chown", "-R", f"{name}:", dataset)
    options = ["--runtime", "docker", "--image", image, "--output-root", dataset, "--hunt-id", "h"]
    cli = json.loads(
        run(bin_dir / "livefire-data", "launch-command", "cli", *options, **account).stdout
    )
    assert (
        Path(json.loads(run(*cli["argv"], "info", **account).stdout)["ledger_path"]).owner() == name
    )


def test_codex_confirms_a_projects_registration(livefire, bin_dir, with_codex, tmp_path):
    project = tmp_path / AWKWARD_NAME
    project.mkdir()
    register = [CLI, "register", "codex", "--runtime", "native", "--project", "--no-index"]
    registered = json.loads(run(*register, cwd=project, env=livefire.env(with_codex)).stdout)
    assert registered["confirmed_by_client"]
    assert "livefire" in tomllib.loads((project / ".codex/config.toml").read_text())["mcp_servers"]
    assert not (livefire.home / ".codex").exists()


def test_a_configuration_that_codex_rejects_is_restored(livefire, with_codex):
    config = livefire.home / ".codex/config.toml"
    config.parent.mkdir()
    config.write_text("model = 3\n")
    register = ["register", "codex", "--runtime", "native", "--no-index"]
    refusal = livefire.refusal(*register, env=with_codex)
    assert refusal["code"] == "client_check_failed" and "expected a string" in refusal["message"]
    assert config.read_text() == "model = 3\n"


def test_hermes_calls_every_tool_after_three_refusals(livefire, image):
    python = TOOLS_DIR / "hermes/bin/python"
    if not python.exists():
        pytest.skip("Hermes is not installed; see .ci/install-deploy-tools")
    livefire.ledger_dir = livefire.home / AWKWARD_NAME
    livefire.data("register", "hermes", "--runtime", "docker", "--image", image)
    calls = [["sql_query", {"statement": "DROP VIEW events"}]] * 3 + [
        ["sql_query", {"statement": COUNT}],
        ["database_info", {}],
        ["sql_schema", {}],
        ["submit_flag", flag(["query-000001"])],
        ["list_flags", {}],
        ["finalize_flags", SEAL],
    ]
    offline = ["unshare", "-rn" if os.geteuid() else "-n"]
    driver = [*offline, python, "-I", SUPPORT / "drive_hermes.py"]
    seen = json.loads(
        run(*driver, stdin=json.dumps(calls), env=livefire.env(), cwd=livefire.home).stdout
    )
    assert sorted(seen["tools"]) == sorted(f"mcp__livefire__{name}" for name in TOOLS)
    replies = [json.loads(result)["structuredContent"] for result in seen["results"]]
    assert [reply.get("error", {}).get("stage") for reply in replies] == ["policy"] * 3 + [None] * 6
    assert replies[3]["rows"] == [[DEMO_ROWS]]
    assert replies[-1]["ledger_state"] == "sealed"
