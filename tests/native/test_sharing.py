"""Which processes share a hunt, and who may end it."""

import pytest

from support.hunts import (
    accept_all,
    checked_records,
    decision,
    finalization,
    lead,
    listed_flags,
    subagent,
)
from support.programs import flag

SELECT_ONE = {"statement": "SELECT 1"}


def hunt_of(client):
    return client.call("database_info")["hunt_id"]


def test_a_codex_session_is_one_hunt(livefire):
    leader, worker = livefire.serve(meta=lead()), livefire.serve(meta=subagent("w1"))
    assert not livefire.ledger_dir.exists()
    assert worker.query("SELECT 1")["query_id"] == "query-000001"
    assert leader.query("SELECT 2")["query_id"] == "query-000002"
    worker.call("submit_flag", flag(["query-000002"], key="w1-1"))
    leader.call("submit_flag", flag(["query-000001"], key="lead-1"))

    assert [each["writer"]["thread_id"] for each in listed_flags(leader)] == ["w1", "root"]
    assert listed_flags(worker) == listed_flags(leader)
    writers = [record["writer"] for record in checked_records(livefire, hunt_of(leader))]
    assert writers[1] == {
        "id": writers[0]["id"],
        "interface": "mcp",
        "role": "worker",
        "client": "livefire-scripts 1",
        "session_id": "session-1",
        "thread_id": "w1",
        "parent_thread_id": "root",
        "model": "scripted",
    }
    assert (writers[2]["role"], writers[2]["thread_id"]) == ("lead", "root")
    assert writers[2]["id"] != writers[1]["id"]


def test_a_process_is_alone_without_a_session_or_when_told_to_be(livefire):
    blind = ["--hunt-sharing", "process"]
    clients = [
        livefire.serve(),
        livefire.serve(),
        livefire.serve(meta=lead()),
        livefire.serve(meta=lead("session-2")),
        *(livefire.serve(*blind, meta=lead()) for _ in range(2)),
        *(livefire.serve(*blind, "--hunt-id", "trial") for _ in range(2)),
    ]
    hunts = [hunt_of(client) for client in clients]
    assert len(set(hunts)) == len(clients)
    assert [client.query("SELECT 1")["hunt_id"] for client in clients] == hunts
    assert hunts[-1].startswith("trial-")


def test_a_named_hunt_joins_sessions_and_commands(livefire):
    for session in ("one", "two"):
        livefire.serve("--hunt-id", "case.7", meta=lead(session)).query("SELECT 1")
    reply = livefire.data("--hunt-id", "case.7", "query", "--statement", "SELECT 1")
    assert (reply["hunt_id"], reply["query_id"]) == ("case.7", "query-000003")
    assert checked_records(livefire, "case.7")[-1]["writer"]["interface"] == "cli"


def test_commands_without_a_hunt_write_no_ledger(livefire):
    replies = [livefire.data("info"), livefire.data("query", "--statement", "SELECT 1")]
    livefire.refusal("query", "--statement", "DROP VIEW events")
    for reply in replies:
        assert not {"hunt_id", "query_id", "ledger_path", "ledger_state"} & set(reply)
    assert not livefire.ledger_dir.exists()


def test_a_session_id_is_never_a_path(livefire, tmp_path):
    sessions = ["../escape", str(tmp_path / "absolute"), ".", "a\0b\n", "é" * 50_000, "a", "A"]
    client = livefire.serve()
    hunts = []
    for session in sessions:
        client.meta = lead(session)
        hunts.append(hunt_of(client))
    written = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {livefire.ledger_dir / f"{hunt}.jsonl" for hunt in hunts}
    assert len(written) == len(sessions)
    assert max(path.stat().st_size for path in written) < 2000


@pytest.mark.parametrize("name", ["../escape", "a/b", "..", ".hidden", "a b", "é", "x" * 101])
def test_a_hunt_id_is_never_a_path(livefire, tmp_path, name):
    done = livefire.run("--hunt-id", name, "info")
    assert done.returncode != 0
    assert "not a valid --hunt-id" in done.stdout + done.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


def test_workers_cannot_finalize(livefire):
    for worker in (
        livefire.serve(meta=subagent("w1")),
        livefire.serve("--role", "lead", meta=subagent("w2")),
        livefire.serve("--role", "worker", meta=lead()),
    ):
        assert worker.refusal("finalize_flags", finalization())["code"] == "worker_cannot_finalize"
        assert worker.call("list_flags")["ledger_state"] == "open"
    command = ["--hunt-id", "h", "--role", "worker", "finalize-flags"]
    assert livefire.refusal(*command, stdin=finalization())["code"] == "worker_cannot_finalize"


def test_only_a_newly_started_lead_opens_the_next_hunt(livefire):
    leader, worker = livefire.serve(meta=lead()), livefire.serve(meta=subagent("w1"))
    silent_lead, silent_worker = livefire.serve(meta=lead()), livefire.serve(meta=subagent("w2"))
    first = worker.query("SELECT 1")["hunt_id"]
    accept_all(leader)

    late = livefire.serve(meta=subagent("w3"))
    for agent in (leader, worker, silent_lead, late):
        assert agent.refusal("sql_query", SELECT_ONE)["code"] == "hunt_sealed"
    assert len(list(livefire.ledger_dir.iterdir())) == 1

    resumed = livefire.serve(meta=lead())
    reply = resumed.query("SELECT 1")
    assert (reply["hunt_id"], reply["query_id"]) == (f"{first}-2", "query-000001")
    assert hunt_of(livefire.serve(meta=subagent("w4"))) == f"{first}-2"
    assert hunt_of(livefire.serve(meta=lead())) == f"{first}-2"
    for agent in (leader, worker, silent_worker, late):
        assert agent.refusal("sql_query", SELECT_ONE)["code"] == "hunt_sealed"

    accept_all(resumed)
    assert hunt_of(livefire.serve(meta=lead())) == f"{first}-3"


def test_a_restarted_lead_that_resends_gets_its_first_answers(livefire):
    leader = livefire.serve(meta=lead())
    request = flag([leader.query("SELECT 1")["query_id"]])
    submitted = leader.call("submit_flag", request)
    sealed = accept_all(leader)

    restarted = livefire.serve(meta=lead())
    assert restarted.call("submit_flag", request) == submitted
    assert restarted.call("finalize_flags", finalization([decision("flag-000001")])) == sealed
    assert len(list(livefire.ledger_dir.iterdir())) == 1
    assert hunt_of(restarted) == f"{sealed['hunt_id']}-2"


def test_a_hunt_is_about_one_dataset(livefire, tmp_path):
    livefire.data("demo", tmp_path / "other", "--rows", "2000")
    other = ["--output-root", tmp_path / "other"]
    leader = livefire.serve(meta=lead())
    ours = leader.call("database_info")

    stranger = livefire.serve(*other, meta=subagent("w1"))
    errors = [
        stranger.refusal("sql_query", SELECT_ONE),
        stranger.refusal("list_flags"),
        livefire.refusal(*other, "--hunt-id", ours["hunt_id"], "info"),
    ]
    for error in errors:
        assert error["code"] == "dataset_mismatch"
        assert ours["dataset_sha256"] in error["message"]
    assert len(checked_records(livefire, ours["hunt_id"])) == 1

    accept_all(leader)
    assert hunt_of(livefire.serve(*other, meta=lead())) == f"{ours['hunt_id']}-2"


def test_the_ledger_path_is_the_one_that_the_user_sees(livefire):
    assert livefire.data("--hunt-id", "h", "info")["ledger_path"] == str(
        livefire.ledger_dir / "h.jsonl"
    )
    client = livefire.serve("--hunt-id", "h", "--ledger-display-dir", "/on the/host")
    for tool in ("database_info", "list_flags"):
        assert client.call(tool)["ledger_path"] == "/on the/host/h.jsonl"
