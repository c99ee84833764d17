"""What the tests of flags, sharing and the ledger have in common."""

import json

from support.check_ledger import check, sha256

EVIDENCE = (
    "SELECT event_address, raw FROM events WHERE contains(raw, 'PutBucketAcl') ORDER BY row_id"
)


def lead(session="session-1"):
    """`_meta` as Codex sends it for the agent that the user talks to."""
    turn = {"model": "scripted", "thread_source": "user"}
    return {"sessionId": session, "threadId": "root", "x-codex-turn-metadata": turn}


def subagent(thread, session="session-1"):
    turn = {"model": "scripted", "thread_source": "subagent", "parent_thread_id": "root"}
    return {"sessionId": session, "threadId": thread, "x-codex-turn-metadata": turn}


def decision(flag_id, disposition="accepted", **changes):
    return {"flag_id": flag_id, "disposition": disposition, "reason": "Checked.", **changes}


def finalization(decisions=(), key="final"):
    return {"client_request_id": key, "decisions": list(decisions)}


def pages(client):
    page = client.call("list_flags")
    yield page
    while page["next_cursor"] is not None:
        page = client.call("list_flags", {"cursor": page["next_cursor"]})
        yield page


def listed_flags(client):
    return [flag for page in pages(client) for flag in page["flags"]]


def accept_all(client):
    decisions = [decision(flag["flag_id"]) for flag in listed_flags(client)]
    return client.call("finalize_flags", finalization(decisions))


def reply_bytes(reply):
    return len(json.dumps(reply, separators=(",", ":"), ensure_ascii=False).encode())


def ledger_of(programs, hunt_id):
    return programs.ledger_dir / f"{hunt_id}.jsonl"


def checked_records(programs, hunt_id):
    """The hunt's records, once the independent checker has passed them."""
    return check(ledger_of(programs, hunt_id).read_bytes())[0]


def chained(records):
    """Written again by another program, in another layout, with every link made whole."""
    lines, previous = [], None
    for sequence, record in enumerate(records, 1):
        record = {**record, "sequence": sequence, "previous_sha256": previous}
        record.pop("torn", None)
        lines.append(json.dumps(record).encode() + b"\n")
        previous = sha256(lines[-1][:-1])
    return b"".join(lines)


def by_id(records, field):
    """Records by their `query_id` or `flag_id`."""
    return {record[field]: record for record in records if field in record}
