"""The real Claude Code with a scripted model, through the files that `register` wrote."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

from support.deployment import COUNT, run
from support.hunts import checked_records, decision, finalization
from support.programs import CLI, ROOT, TOOLS, flag

QUERY = {"tool": "sql_query", "arguments": {"statement": COUNT}}
SEAL = {"tool": "finalize_flags", "arguments": finalization([decision("flag-000001")])}


@pytest.fixture
def claude(livefire, tmp_path):
    """`claude(steps, *options)` runs Claude Code in a project directory."""
    package = importlib.util.find_spec("claude_agent_sdk") or pytest.skip("no claude-agent-sdk")
    program = Path(package.origin).with_name("_bundled") / "claude"
    driver = [sys.executable, ROOT / "tests/support/drive_claude.py", "--claude", program]

    def drive(steps, *options):
        done = run(*driver, *options, stdin=json.dumps(steps), cwd=tmp_path, env=livefire.env())
        return json.loads(done.stdout)

    return drive


def reply(call):
    assert not call["is_error"], call
    return json.JSONDecoder().raw_decode(call["shown"])[0]


@pytest.mark.parametrize("runtime", ["native", "docker"])
def test_a_hunt_goes_on_after_a_resume_and_only_the_lead_seals(
    claude, livefire, image, runtime, tmp_path
):
    register = [CLI, "register", "claude", "--runtime", runtime, "--image", image]
    run(*register, cwd=tmp_path, env=livefire.env())
    first = claude([QUERY])
    assert {f"mcp__livefire__{tool}" for tool in TOOLS} <= set(first["tools"])
    hunt_id = reply(first["calls"][0])["hunt_id"]

    submit = {"tool": "submit_flag", "arguments": flag(["query-000001"])}
    resumed = claude([{"subagent": [submit, SEAL]}, QUERY], "--resume", first["session_id"])
    submitted, refused, second = resumed["calls"]
    assert reply(submitted)["hunt_id"] == hunt_id and reply(second)["query_id"] == "query-000002"
    assert refused["is_error"] and "Only the lead" in refused["shown"]

    # This gives the server another session id, so only the argument keeps the hunt.
    named = {**SEAL, "arguments": {**SEAL["arguments"], "hunt_id": hunt_id}}
    assert reply(claude([named], "--continue")["calls"][0])["ledger_state"] == "sealed"
    assert checked_records(livefire, hunt_id)[0]["writer"]["session_id"] == first["session_id"]
    assert len(list(livefire.ledger_dir.iterdir())) == 1

    run(CLI, "unregister", "claude", cwd=tmp_path, env=livefire.env())
    assert not [tool for tool in claude([])["tools"] if "livefire" in tool]


def test_at_a_terminal_a_trusted_folder_raises_no_question(claude, livefire, tmp_path):
    run(CLI, "register", "claude", "--runtime", "native", cwd=tmp_path, env=livefire.env())
    submit = {"tool": "submit_flag", "arguments": flag(["query-000001"])}
    driven = claude([QUERY, {"subagent": [submit, SEAL]}], "--interactive")
    queried, submitted, refused = driven["calls"]
    assert reply(submitted)["hunt_id"] == reply(queried)["hunt_id"]
    assert refused["is_error"] and "Only the lead" in refused["shown"]
    records = checked_records(livefire, reply(queried)["hunt_id"])
    assert records[0]["writer"]["session_id"] == driven["session_id"]
