"""scripts/codex-hunt.sh with the real Codex and a scripted model."""

import json
import os
import shlex
import shutil
import socket
import sys

import pytest

from support.deployment import run, tool
from support.hunts import EVIDENCE, decision, finalization
from support.programs import BIN, CLI, ROOT, SERVER, TOOLS, flag

SUPPORT = ROOT / "tests/support"
USERS_FILES = {
    "config.toml": "this is [not TOML, and would stop a Codex that read it",
    "AGENTS.md": "The user's own standing instructions.",
    "auth.json": '{"OPENAI_API_KEY": "a-made-up-login"}',
}
# Codex has no setting that hides these; the script and its page say so.
ALWAYS_OFFERED = {
    "functions.exec",
    "functions.wait",
    "exec:apply_patch",
    "exec:clock__curr_time",
    "exec:list_mcp_resources",
    "exec:list_mcp_resource_templates",
    "exec:read_mcp_resource",
}
LOOK = [{"tool": "database_info"}, {"tool": "sql_query", "arguments": {"statement": EVIDENCE}}]
TERMS = {"LIVEFIRE_MAX_QUERIES": 3, "LIVEFIRE_LABEL": "model=scripted", "LIVEFIRE_MAX_ROWS": 7}
QUERY = shlex.join(["livefire-data", "query", "--statement", EVIDENCE])


def piped(command, document, printer="printf '%s'"):
    """The line by which the prompt tells a model to send JSON."""
    return f"{printer} {shlex.quote(json.dumps(document))} | livefire-data {command}"


def worker(number):
    submission = flag(["query-000001"], key=f"w{number}-1", agent_label=f"w{number}")
    return [
        {"tool": "sql_query", "arguments": {"statement": EVIDENCE}},
        {"tool": "submit_flag", "arguments": submission},
        {"tool": "finalize_flags", "arguments": finalization(), "fails": True},
    ]


def hunt(livefire, codex, tmp_path, steps, env, exits=0, support=SUPPORT):
    users_home = tmp_path / "users-codex"
    users_home.mkdir(parents=True)
    for name, text in USERS_FILES.items():
        (users_home / name).write_text(text)
    (tmp_path / "calls.json").write_text(json.dumps(steps))
    variables = {
        "CODEX_BIN": codex,
        "DATASET": livefire.dataset,
        "USERS_CODEX_HOME": users_home,
        "LIVEFIRE_HUNT_DIR": tmp_path / "the hunt's files",
        "LIVEFIRE_HUNT_ID": "ten",
        "PATH": f"{BIN}:{os.environ['PATH']}",
    }
    driver = [sys.executable, SUPPORT / "drive_codex.py", "--calls", tmp_path / "calls.json"]
    driver += ["--codex", support / "codex_hunt_as_codex.sh", "unused"]
    driven = run(*driver, env=livefire.env({**variables, **env}), exits=exits)
    assert {path.name: path.read_text() for path in users_home.iterdir()} == USERS_FILES
    return json.loads(driven.stdout), variables["LIVEFIRE_HUNT_DIR"]


def test_ten_workers_hunt_in_containers_to_a_sealed_and_verified_ledger(
    livefire, codex, image, tmp_path
):
    decisions = [decision(f"flag-{number:06}") for number in range(1, 11)]
    steps = [
        *LOOK,
        {"subagents": [worker(number) for number in range(10)]},
        {"tool": "finalize_flags", "arguments": finalization(decisions)},
    ]
    driven, out = hunt(livefire, codex, tmp_path, steps, {"IMAGE": image})

    ours = [f"mcp__livefire.{tool}" for tool in TOOLS]
    others = {tool for tool in driven["tools"] if not tool.startswith("collaboration.")}
    assert others - ALWAYS_OFFERED == set(ours)
    records = livefire.records("ten")
    assert len({record["writer"]["thread_id"] for record in records}) == 11
    assert {r["answered_from"] for r in records if r["kind"] == "query"} == {"index"}
    assert records[-1]["kind"] == "finalization"
    assert records[0]["labels"] == {"arm": "mcp"}
    transcripts = "".join(path.read_text() for path in out.glob("codex/sessions/**/*.jsonl"))
    assert "Spawn all ten workers" in transcripts
    assert USERS_FILES["AGENTS.md"] not in transcripts
    told = (tmp_path / "stderr").read_text()
    assert all(words in told for words in ("tokens", "does not enforce", "Verified"))
    assert (tmp_path / "stdout").read_text().endswith(f"Report:   {out}/report.html\n")
    assert "A bucket was made public" in (out / "report.html").read_text()


@pytest.mark.parametrize("seals", [True, False], ids=["finds nothing", "never seals"])
def test_a_native_hunt_succeeds_only_if_it_is_sealed(livefire, codex, tmp_path, seals):
    steps = LOOK + [{"tool": "finalize_flags", "arguments": finalization()}] * seals
    _, out = hunt(livefire, codex, tmp_path, steps, {"LIVEFIRE_MCP_BIN": SERVER}, int(not seals))
    assert ("NOT sealed" in (tmp_path / "stderr").read_text()) is not seals
    assert (out / "report.html").is_file()


def test_both_arms_hunt_under_the_same_terms_with_only_the_image(livefire, codex, image, tmp_path):
    # The scripts are copied, and the PATH is cut, so that no local livefire-data is found.
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    support = tmp_path / "tests/support"
    support.mkdir(parents=True)
    shutil.copy(SUPPORT / "codex_hunt_as_codex.sh", support)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/docker").symlink_to(tool("docker"))
    env = {**TERMS, "IMAGE": image, "PATH": f"{tmp_path}/bin:/usr/bin:/bin:/usr/sbin:/sbin"}
    steps = {
        "mcp": [LOOK[1], {"tool": "finalize_flags", "arguments": finalization()}],
        "cli": [{"shell": QUERY}, {"shell": piped("finalize-flags", finalization())}],
    }
    settings, prompts = {}, {}
    for arm in steps:
        variables = {**env, "LIVEFIRE_ARM": arm, "LIVEFIRE_HUNT_ID": arm}
        _, out = hunt(livefire, codex, tmp_path / arm, steps[arm], variables, support=support)
        assert "no local livefire-data" in (tmp_path / arm / "stderr").read_text()
        first, query, _ = livefire.records(arm)
        assert (first["max_queries"], first["labels"]) == (3, {"arm": arm, "model": "scripted"})
        assert query["writer"]["interface"] == arm
        settings[arm], prompts[arm] = query["settings"], (out / "codex/prompt.md").read_text()
    assert settings["cli"] == settings["mcp"]
    assert (settings["cli"]["max_rows"], settings["cli"]["max_output_bytes"]) == (7, 16384)
    assert prompts["mcp"] == (ROOT / "scripts/ten-agent-hunt.md").read_text()
    assert prompts["cli"].startswith(prompts["mcp"] + "\n## The tools are commands")


def test_a_cli_hunt_runs_in_podman(livefire, codex, image, podman_env, tmp_path):
    # Podman finds its store only if the launcher keeps the variable.
    env = {**podman_env, "ENGINE": "podman", "IMAGE": image, "LIVEFIRE_ARM": "cli"}
    steps = [{"shell": QUERY}, {"shell": piped("finalize-flags", finalization())}]
    _, out = hunt(livefire, codex, tmp_path, steps, env)
    assert "podman run " in (out / "codex/launcher").read_text()
    _, query, sealing = livefire.records("ten")
    assert (query["answered_from"], sealing["kind"]) == ("index", "finalization")


@pytest.fixture
def open_port():
    """A port on loopback that takes connections."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_a_cli_hunt_reaches_the_six_tools_and_nothing_else(livefire, codex, tmp_path, open_port):
    key, written = tmp_path / "answers.json", tmp_path / "written"
    key.write_text("the answers")
    (tmp_path / "assets.txt").write_text("web-1\n")
    # A project around the hunt's directory has a rule that would let `cat` out.
    (tmp_path / ".git").mkdir()
    (tmp_path / ".codex/rules").mkdir(parents=True)
    (tmp_path / ".codex/rules/cat.rules").write_text('prefix_rule(["cat"], decision="allow")')
    submission = flag(["query-000001"], summary="""It's "public": $HOME, `id` and C:\\Users.""")
    sealing = finalization([decision("flag-000001")])
    private = [key, next(livefire.dataset.rglob("*.parquet")), livefire.ledger_dir / "ten.jsonl"]
    private += [tmp_path / "users-codex/auth.json", "../auth.json", "../launcher"]
    in_sandbox, absent = "Nothing was run", "No such file"
    refused = {
        "livefire-data sql 'SELECT 1'": "unrecognized subcommand",
        "livefire-data --hunt-id other info": "unexpected argument",
        f"{QUERY} --max-output-bytes 99999": "unexpected argument",
        f"LIVEFIRE_NO_AIDS=1 {QUERY}": in_sandbox,
        "livefire-data submit-flag <<'END'\n{}\nEND": in_sandbox,
        f"livefire-data info; cat {key}": absent,
        f"{CLI} --version": absent,
        "printenv LIVEFIRE_LABEL || { echo unset; false; }": "unset",
        "touch ../bin/livefire-data": "Read-only",
        f"exec 3<>/dev/tcp/127.0.0.1/{open_port}": "not permitted",
        **{f"cat {path}": absent for path in private},
    }
    workers_steps = [
        {"shell": "livefire-data query --statement 'SELECT * FROM assets'"},
        {"shell": piped("submit-flag", submission)},
        {"shell": piped("finalize-flags", sealing), "fails": True},
    ]
    steps = [
        {"shell": "livefire-data --help"},
        {"shell": QUERY},
        *({"shell": line, "fails": True} for line in refused),
        {"shell": f"echo text >{written} || true"},
        {"shell": f"echo {tmp_path}/answer*"},
        {"subagents": [workers_steps]},
        {"shell": QUERY},
        {"shell": QUERY, "fails": True},
        {"shell": piped("finalize-flags", sealing, printer="echo")},
    ]
    env = {**TERMS, "LIVEFIRE_ARM": "cli", "LIVEFIRE_MCP_BIN": SERVER}
    env["LIVEFIRE_LOOKUP"] = f"assets={tmp_path}/assets.txt"
    driven, _ = hunt(livefire, codex, tmp_path, steps, env)

    others = {name for name in driven["tools"] if not name.startswith("collaboration.")}
    assert others - ALWAYS_OFFERED == {"exec:exec_command", "exec:write_stdin"}
    shown = {call["shell"]: call["shown"] for call in driven["calls"]}
    for line, words in refused.items():
        assert words in shown[line], line
    assert not written.exists()
    assert key.name not in shown[f"echo {tmp_path}/answer*"]
    assert "query_budget_spent" in shown[QUERY]
    assert "worker_cannot_finalize" in shown[workers_steps[2]["shell"]]
    records = livefire.records("ten")
    assert records[0]["max_queries"] == 3
    assert records[0]["labels"] == {"arm": "cli", "model": "scripted"}
    assert {record["writer"]["interface"] for record in records} == {"cli"}
    assert [r["answered_from"] for r in records if r["kind"] == "query"] == ["index"] * 3
    assert json.dumps(submission["summary"]) in json.dumps(records)
    assert records[-1]["kind"] == "finalization"
    told = (tmp_path / "stderr").read_text()
    assert all(words in told for words in ("leaves Codex's sandbox", "Verified"))


def with_stand_in(livefire, tmp_path, env, program="exit 0"):
    """What the script says as it fails, with `program` in the place of Codex."""
    codex = tmp_path / "codex"
    codex.write_text(f'#!/bin/sh\n[ "$1" != exec ] || touch "$0-hunted"\n{program}\n')
    codex.chmod(0o755)
    ours = {"CODEX_BIN": codex, "LIVEFIRE_MCP_BIN": SERVER, "LIVEFIRE_HUNT_ID": "h"}
    script = [ROOT / "scripts/codex-hunt.sh", livefire.dataset]
    told = run(*script, env=livefire.env({**ours, **env}), cwd=tmp_path, exits=1).stderr
    return told, (tmp_path / "codex-hunted").exists()


@pytest.mark.parametrize(
    ("env", "program", "words"),
    [
        ({"LIVEFIRE_ARM": "both"}, "", "Set it to mcp or cli"),
        ({"LIVEFIRE_LABEL": "seed=1\narm=cli"}, "", "Use another key"),
        ({"LIVEFIRE_ARM": "cli"}, "echo no namespaces >&2; exit 1", "hunt: no namespaces"),
        ({"LIVEFIRE_ARM": "cli"}, 'until [ "$1" = -- ]; do shift; done; shift; "$@"', "can read"),
    ],
    ids=["unknown arm", "another arm's label", "no sandbox", "a sandbox that hides nothing"],
)
def test_a_hunt_that_cannot_be_as_asked_does_not_start(livefire, tmp_path, env, program, words):
    told, hunted = with_stand_in(livefire, tmp_path, env, program)
    assert words in told
    assert not hunted


def test_one_arm_does_not_continue_the_others_hunt(livefire, tmp_path):
    livefire.data("query", "--statement", EVIDENCE, "--hunt-id", "h", "--label", "arm=cli")
    told, hunted = with_stand_in(livefire, tmp_path, {})
    assert "hunt_terms_mismatch" in told
    assert not hunted


def test_a_hunt_without_labels_can_be_continued(livefire, tmp_path):
    livefire.data("query", "--statement", EVIDENCE, "--hunt-id", "h")
    told, hunted = with_stand_in(livefire, tmp_path, {})
    assert hunted and "Verified" in told


@pytest.mark.parametrize(
    "env",
    [{}, {"LIVEFIRE_MAX_QUERIES": 3}, {"LIVEFIRE_ARM": "cli"}],
    ids=["plain", "budget", "cli"],
)
def test_an_image_without_labels_serves_only_a_plain_hunt(livefire, tmp_path, env):
    # This engine has every image, and their help names no option.
    engine = tmp_path / "bin/docker"
    engine.parent.mkdir()
    engine.write_text('#!/bin/sh\n[ "$1" != info ] || echo "{}"\n')
    engine.chmod(0o755)
    (engine.parent / "livefire-data").symlink_to(CLI)
    variables = {**env, "LIVEFIRE_MCP_BIN": None, "PATH": f"{engine.parent}:/usr/bin:/bin"}
    told, hunted = with_stand_in(livefire, tmp_path, variables, 'echo "Codex got $*"')
    assert "too old" in told and "arm=mcp" not in told
    assert hunted is (not env)
