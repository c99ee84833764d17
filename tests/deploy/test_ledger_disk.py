"""The ledger on a disk that is really full, or really read-only, and its system calls."""

import os
import re
from pathlib import Path

from mcp_client import McpClient
from support.check_ledger import check
from support.deployment import tool
from support.hunts import accept_all, by_id, decision, finalization, ledger_of
from support.programs import SERVER, flag

SELECT_ONE = {"statement": "SELECT 1"}


def serve_after(livefire, mounting):
    """A server in a mount namespace of its own, where `mounting` has run on the ledger directory."""
    unshare = [tool("unshare"), "-rm" if os.geteuid() else "-m"]
    script = f'{mounting} "$LIVEFIRE_LEDGER_DIR" && exec "$@"'
    return McpClient(
        [*unshare, "sh", "-c", script, "sh", SERVER, "--hunt-id", "h"], env=livefire.env()
    )


def test_a_full_disk_gives_errors_until_there_is_room(livefire):
    livefire.ledger_dir.mkdir()
    with serve_after(livefire, "mount -t tmpfs -o size=256k tmpfs") as client:
        disk = Path(f"/proc/{client.process.pid}/root{livefire.ledger_dir}")
        (disk / "ballast").write_bytes(bytes(128 << 10))
        request = {"statement": "SELECT repeat('x', 30000)"}
        replies = [client.result("sql_query", request)["structuredContent"] for _ in range(8)]
        answered = [reply["query_id"] for reply in replies if "error" not in reply]
        assert 0 < len(answered) < 6
        for reply in replies[len(answered) :]:
            assert list(reply) == ["error"]
            assert reply["error"]["code"] == "ledger_unavailable"
            assert "No space left" in reply["error"]["message"]
        assert client.refusal("submit_flag", flag(answered))["code"] == "ledger_unavailable"
        torn = (disk / "h.jsonl").read_bytes()
        assert not torn.endswith(b"\n")

        (disk / "ballast").unlink()
        client.call("submit_flag", flag(answered))
        accept_all(client)
        ledger = (disk / "h.jsonl").read_bytes()
    records, _ = check(ledger)
    assert ledger.startswith(torn)
    assert list(by_id(records, "query_id")) == answered
    assert records[-2]["torn"]["lines"] == 1


def test_a_read_only_disk_can_be_listed_and_gives_no_answers(livefire):
    with livefire.serve("--hunt-id", "h") as client:
        client.call("submit_flag", flag([client.query("SELECT 1")["query_id"]]))
    before = ledger_of(livefire, "h").read_bytes()
    with serve_after(livefire, 'mount --bind -o ro "$LIVEFIRE_LEDGER_DIR"') as client:
        assert client.call("list_flags")["flag_count"] == 1
        for error in (
            client.refusal("sql_query", SELECT_ONE),
            client.refusal("submit_flag", flag(["query-000001"], key="new")),
        ):
            assert error["code"] == "ledger_unavailable"
            assert "read-only" in error["message"].lower()
    assert ledger_of(livefire, "h").read_bytes() == before

    with serve_after(livefire, "mount -t tmpfs -o ro tmpfs") as client:
        assert client.refusal("finalize_flags", finalization())["code"] == "ledger_unavailable"


def test_each_record_is_synced_once_before_its_reply(livefire, tmp_path):
    trace = tmp_path / "trace"
    strace = [tool("strace"), "-f", "-y", "-e", "trace=write,writev,fsync,fdatasync", "-o", trace]
    with McpClient([*strace, SERVER, "--hunt-id", "h"], env=livefire.env()) as client:
        client.call("list_flags")
        client.query("SELECT 1")
        client.refusal("sql_query", {"statement": "DROP VIEW events"})
        client.call("submit_flag", flag(["query-000001"]))
        client.call("finalize_flags", finalization([decision("flag-000001")]))
    steps = {
        r"writev?\(\d+<.*h\.jsonl>": "append",
        r"f(data)?sync\(": "sync",
        r'"\{\\"jsonrpc': "reply",
    }
    seen = [
        step
        for line in trace.read_text().splitlines()
        for pattern, step in steps.items()
        if re.search(pattern, line)
    ]
    assert seen[seen.index("append") :] == ["append", "sync", "reply"] * 5
