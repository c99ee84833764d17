"""scripts/codex-hunt.sh with the real Codex and a scripted model."""

import json
import sys

import pytest

from support.deployment import run
from support.hunts import EVIDENCE, decision, finalization
from support.programs import ROOT, SERVER, TOOLS, flag

SUPPORT = ROOT / "tests/support"
USERS_FILES = {
    "config.toml": "this is [not TOML, and would stop a Codex that read it",
    "AGENTS.md": "The user's own standing instructions.",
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


def worker(number):
    submission = flag(["query-000001"], key=f"w{number}-1", agent_label=f"w{number}")
    return [
        {"tool": "sql_query", "arguments": {"statement": EVIDENCE}},
        {"tool": "submit_flag", "arguments": submission},
        {"tool": "finalize_flags", "arguments": finalization(), "fails": True},
    ]


def hunt(livefire, codex, tmp_path, steps, env, exits=0):
    users_home = tmp_path / "users-codex"
    users_home.mkdir()
    for name, text in USERS_FILES.items():
        (users_home / name).write_text(text)
    (tmp_path / "calls.json").write_text(json.dumps(steps))
    variables = {
        "CODEX_BIN": codex,
        "DATASET": livefire.dataset,
        "USERS_CODEX_HOME": users_home,
        "LIVEFIRE_HUNT_DIR": tmp_path / "the hunt's files",
        "LIVEFIRE_HUNT_ID": "ten",
    }
    driver = [sys.executable, SUPPORT / "drive_codex.py", "--calls", tmp_path / "calls.json"]
    driver += ["--codex", SUPPORT / "codex_hunt_as_codex.sh", "unused"]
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
