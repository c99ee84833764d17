"""Eleven agents in one hunt: as containers, and under the real Codex."""

import json
import sys
import uuid
from collections import Counter

from mcp_client import McpClient
from support.check_ledger import check
from support.crowd import (
    AGENTS,
    FLAGS_EACH,
    QUERIES_EACH,
    assert_verifies,
    hunt_together,
    statement,
)
from support.deployment import run, tool
from support.hunts import decision, finalization
from support.programs import ENDLESS_QUERY, ROOT, SERVER, flag


def test_eleven_containers_lose_nothing_while_some_are_killed(livefire, hardened, tmp_path):
    engine, run_word, *rest = hardened("server", "--no-index")
    clients = []

    def start(meta):
        id_file = tmp_path / f"{uuid.uuid4()}.id"
        clients.append(
            client := McpClient([engine, run_word, "--cidfile", id_file, *rest], meta=meta)
        )
        return client, lambda: run(engine, "kill", id_file.read_text())

    try:
        sealed = hunt_together(livefire, start)
    finally:
        for client in clients:
            client.end_input()
        for client in clients:
            client.close()
    assert_verifies(livefire, sealed)


def step(name, arguments, fails=False):
    return {"tool": name, "arguments": arguments, "fails": fails}


def work(agent):
    """The script is fixed beforehand, so the only id that it can cite is the lead's first."""
    steps = []
    for number in range(QUERIES_EACH):
        steps.append(step("sql_query", {"statement": statement(agent, number)}))
        if number % (QUERIES_EACH // FLAGS_EACH) == 0:
            request = flag(
                ["query-000001"], f"agent-{agent}-{number}", agent_label=f"agent-{agent}"
            )
            steps.append(step("submit_flag", request))
    return steps


def test_codex_and_its_ten_subagents_share_one_hunt(livefire, codex, tmp_path):
    for needed in ("unshare", "ip"):
        tool(needed)
    flags = AGENTS * FLAGS_EACH
    seal = finalization(decision(f"flag-{number + 1:06}") for number in range(flags))
    workers = [work(agent) for agent in range(1, AGENTS)]
    workers[0].append(step("finalize_flags", seal, fails=True))
    # Codex does not restart a server, so these three are killed in an extra, last query.
    for victim in workers[1::3]:
        victim.append(step("sql_query", {"statement": ENDLESS_QUERY}, fails=True))
    calls = [*work(0), {"subagents": workers}, step("list_flags", {}), step("finalize_flags", seal)]
    (tmp_path / "calls.json").write_text(json.dumps(calls))

    support = ROOT / "tests/support"
    driver = [support / "drive_codex.py", "--codex", codex, "--calls", tmp_path / "calls.json"]
    server = [sys.executable, support / "die_on.py", ENDLESS_QUERY, SERVER]
    server += ["--output-root", livefire.dataset, "--ledger-dir", livefire.ledger_dir]
    server += ["--max-output-bytes", "16384"]
    done = run(sys.executable, *driver, "--timeout", "900", "--", *server, timeout=960)

    [ledger] = livefire.ledger_dir.iterdir()
    records, head = check(ledger.read_bytes())
    root = records[-1]["writer"]
    for kind, count in [("query", QUERIES_EACH), ("flag", FLAGS_EACH)]:
        threads = Counter(each["writer"]["thread_id"] for each in records if each["kind"] == kind)
        assert list(threads.values()) == [count] * AGENTS
    for writer in (record["writer"] for record in records):
        assert writer["model"]
        assert writer["session_id"] == root["session_id"]
        place = (writer["role"], writer.get("parent_thread_id"))
        is_root = writer["thread_id"] == root["thread_id"]
        assert place == (("lead", None) if is_root else ("worker", root["thread_id"]))
    assert "worker_cannot_finalize" in done.stdout
    shown = json.loads(done.stdout)["calls"][-1]["shown"]
    assert head in str(shown)
    assert_verifies(livefire, {"hunt_id": ledger.stem, "ledger_head_sha256": head})
