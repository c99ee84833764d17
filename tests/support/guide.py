"""Follows docs/guide.md: its commands as they are written, and a scripted agent in Codex's place."""

import csv
import json
import re
import shutil
import subprocess

import pyarrow.parquet as pq

from mcp_client import McpClient
from support.deployment import run
from support.hunts import decision, finalization
from support.programs import ROOT, flag

STEPS, WITH_IMAGE = (
    re.findall(r"```sh\n(.*?)```", part, re.DOTALL)
    for part in (ROOT / "docs/guide.md").read_text().split("\n## With only the image")
)
SECRETS = ["Example-Db-7731", "Example-Drop-5520", "Example-Reset-9034", "Example/Session+4418"]
SUMMARY = "An outsider guessed the password of deploy, and took the customers' table."


def follow_guide(user, path, image=None):
    """Runs every step in `user`'s project, with `path` as PATH, and checks what comes of them."""
    shutil.copytree(ROOT / "docs/example-case", user.project / "docs/example-case")
    env = user.programs.env(
        {
            "PATH": path,
            "LIVEFIRE_LEDGER_DIR": None,
            "LIVEFIRE_OUTPUT_ROOT": None,
            "CODEX_HOME": None,
        }
    )
    # Each step has a shell of its own, which is told what the earlier ones have set.
    settings, seen = ["set -euo pipefail"], []
    if image:
        settings.append(WITH_IMAGE[0].replace(" livefire-mcp ", f" {image} "))
    for step in STEPS:
        if image and " register " in step:
            step = WITH_IMAGE[1].replace("--print", f"--print --image {image}")
        command = ["bash", "-c", "\n".join([*settings, step])]
        if " watch" in step:
            seen += watch_a_hunt(user, command, env)
        else:
            done = run(*command, env=env, cwd=user.project)
            seen += [done.stdout, done.stderr]
        settings += re.findall(r"^(?:cd|export) .*", step, re.MULTILINE)
    assert json.loads(seen[-2].splitlines()[-1])["verified"]
    check_handover(user.project / "out/case")
    check_no_secret_is_left(user, "\n".join(seen))


def watch_a_hunt(user, command, env):
    """Gives all that `watch` and the agent were shown."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, cwd=user.project, **streams) as watch:
        try:
            assert watch.stdout.readline().startswith("Waiting for a hunt")
            server = user.codex_servers()["livefire"]
            with McpClient([server["command"], *server["args"]], env=env) as client:
                replies = hunt(client)
            shown = watch.communicate(timeout=60)[0]
        finally:
            watch.kill()
    assert watch.returncode == 0
    for expected in "Who got in?", "FLAG flag-000002 (medium)", "SEALED: 2 accepted":
        assert expected in shown
    return [shown, json.dumps(replies)]


def hunt(client):
    """Reads everything, in every way, and then flags the intruder and a scanner."""
    info = client.call("database_info")
    assert "REDACTED_" in info["redaction_notice"] and info["index"]["status"] == "ready"
    replies = [info, client.call("sql_schema")]
    for statement in "FROM events", "SELECT decode(raw_bytes) FROM events", "FROM fields":
        replies.append(client.query(statement))
    assert not replies[2]["truncated"]
    for start in "Example-", "/Session":
        assert not client.query(f"FROM events WHERE has_text(raw, '{start}')")["rows"]

    # The password that the intruder gave mysqldump is still seen to be the database's.
    [[password]] = client.query(
        "SELECT DISTINCT field(raw, 'password') FROM events WHERE source LIKE '%.csv'"
    )["rows"]
    found = {
        "Who got in?": f"has_text(raw, 'deploy') OR has_text(raw, '-p{password}')",
        "Who probed the shop?": "has_text(raw, 'ExampleScanner')",
    }
    intruder, scanner = (
        client.query(f"SELECT event_address, raw FROM events WHERE {condition}", purpose=purpose)
        for purpose, condition in found.items()
    )
    assert sum(password in raw for _, raw in intruder["rows"]) == 1

    def submit(answer, title, indicators, **changes):
        indicators = [dict(zip(("kind", "value", "role"), it, strict=True)) for it in indicators]
        addresses = [row[0] for row in answer["rows"]]
        changes |= {"title": title, "indicators": indicators, "event_addresses": addresses}
        return client.call("submit_flag", flag([answer["query_id"]], key=title, **changes))

    named = [
        ("ip", "203.0.113.45", "attacker"),
        ("domain", "files.drop.example", "attacker"),
        ("account", "deploy", "victim"),
        ("password", password, "victim"),
    ]
    replies += [
        intruder,
        scanner,
        submit(intruder, "Data theft", named, attack_techniques=["T1110.001"]),
        submit(scanner, "A scan", [("ipv4", "198.51.100.77", "attacker")], severity="medium"),
    ]
    seal = finalization([decision("flag-000001"), decision("flag-000002")])
    return [*replies, client.call("finalize_flags", {**seal, "summary": SUMMARY})]


def check_handover(case):
    page = (case / "handover/report.html").read_text()
    for expected in (
        "<h1>Intrusion at the web shop</h1>",
        SUMMARY,
        "the hunt has 1 finding: 1 critical",
        "That is the scanner which we pay for.",
        "logs.zip",
    ):
        assert expected in page
    objects = json.loads((case / "handover/stix.json").read_text())["objects"]
    threats = [it["name"] for it in objects if it["type"] == "indicator"]
    assert threats == ["203.0.113.45", "files.drop.example"]
    assert len(list(csv.DictReader((case / "logins.csv").open()))) >= 6


def readable(path):
    """A file's bytes, and a Parquet file's values too."""
    content = path.read_bytes()
    if path.suffix == ".parquet":
        content += repr(pq.ParquetFile(path).read().to_pylist()).encode()
    return content


def check_no_secret_is_left(user, shown):
    case = user.project / "out/case"
    originals = b"".join(map(readable, (case / "original").rglob("*.parquet")))
    assert all(secret.encode() in originals for secret in SECRETS)
    sources = [user.project / "docs", case / "original", case / "logs.zip"]
    files = [path for path in user.programs.home.rglob("*") if path.is_file()]
    made = [path for path in files if not any(path.is_relative_to(it) for it in sources)]
    assert any("index" in path.parts for path in made)
    for secret in SECRETS:
        assert secret not in shown
        assert [path for path in made if secret.encode() in readable(path)] == []
