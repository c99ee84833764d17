"""Rules and lookups reach the server from every launcher, with stand-ins for the engines."""

import csv
import getpass
import json
import os
import re
import shlex
import shutil

import pytest

from mcp_client import McpClient
from support.demo_rules import HITS_AND_ASSETS, write_demo_rules
from support.deployment import AWKWARD_NAME, require_root, run
from support.hunter import Hunter, verify_command_in
from support.programs import BIN, ROOT, SERVER
from support.rules import rule, security_log, write_rules
from support.user import NATIVE


@pytest.fixture
def supplied(user):
    """The options, with paths that are relative to the user's directory."""
    write_demo_rules(user.project / "sigma")
    (user.project / f"{AWKWARD_NAME}.csv").write_text("owner\nfinance\n")
    return ["--rules", "sigma", "--lookup", f"assets={AWKWARD_NAME}.csv"]


def after(flag, argv):
    return [argv[at + 1] for at, word in enumerate(argv) if word == flag]


def read_only_mounts(argv):
    """The host's path behind each read-only mount point."""
    mounts = [fields for fields in csv.reader(after("--mount", argv)) if "readonly" in fields]
    return {dst.removeprefix("dst="): src.removeprefix("src=") for _, src, dst, _ in mounts}


def planned(user, *arguments, exits=0):
    user.install("docker", "")
    return json.loads(user.run("launch-command", *arguments, exits=exits).stdout)


def test_a_registered_server_has_them_and_finds_its_hits_computed(user, supplied):
    registered = user.register("codex", "--runtime", "native", *supplied)
    assert registered["notes"] == []
    index = ["--index-dir", registered["index_dir"], "--rules", user.project / "sigma"]
    assert user.programs.data("index", *index)["detections"]["status"] == "current"
    server = user.codex_servers()["livefire"]
    with McpClient([server["command"], *server["args"]], env={}) as client:
        assert client.query(HITS_AND_ASSETS)["rows"] == [[10, 1]]


@pytest.mark.parametrize("what", ["server", "cli"])
@pytest.mark.parametrize("rules", ["sigma", "sigma/beacon.yml"])
def test_a_container_mounts_them_under_names_that_keep_their_meaning(user, supplied, what, rules):
    argv = planned(user, what, "--no-index", "--rules", rules, *supplied[2:])["argv"]
    mounts = read_only_mounts(argv)
    (seen_rules,), (lookup,) = after("--rules", argv), after("--lookup", argv)
    name, _, seen_lookup = lookup.partition("=")
    assert mounts[seen_rules] == str(user.project / rules)
    assert (name, mounts[seen_lookup]) == ("assets", str(user.project / f"{AWKWARD_NAME}.csv"))
    assert seen_lookup.endswith(".csv") and seen_rules.endswith("/beacon.yml") == (rules != "sigma")


def test_servers_may_share_hits_in_an_index_directory_that_has_no_index(user, supplied):
    options = [*supplied, "--index-dir", user.bin / "shared"]
    for _ in range(2):
        reply = json.loads(user.run(*options, "query", "--statement", HITS_AND_ASSETS).stdout)
    assert reply["rows"] == [[10, 1]] and "warnings" not in reply
    assert len(list(user.bin.glob("shared/detections/*.parquet"))) == 1


def test_no_aids_mounts_neither(user, supplied):
    argv = planned(user, "server", "--no-index", "--no-aids", *supplied)["argv"]
    assert list(read_only_mounts(argv)) == ["/data"]


@pytest.mark.parametrize("runtime", ["native", "docker"])
@pytest.mark.parametrize(
    ("option", "code"),
    [("--rules=absent", "rules_unreadable"), ("--lookup=iocs=absent", "lookup_invalid")],
)
def test_what_cannot_be_read_is_refused_before_anything_is_made(user, runtime, option, code):
    refusal = user.refusal("codex", "--runtime", runtime, option)
    assert refusal["code"] == code and "absent" in refusal["message"]
    assert not user.codex_config.exists() and not user.programs.ledger_dir.exists()


def test_a_link_that_would_lose_rules_in_a_container_is_refused(user, supplied):
    (user.project / "sigma/same.yml").symlink_to("beacon.yml")
    (user.project / "sigma/notes").symlink_to(user.bin)
    assert planned(user, "server", "--no-index", *supplied)["argv"]

    write_demo_rules(user.project / "elsewhere")
    (user.project / "sigma/more").symlink_to("../elsewhere")
    refusal = planned(user, "server", "--no-index", *supplied, exits=1)["error"]
    assert refusal["code"] == "rules_unreadable" and "sigma/more" in refusal["message"]
    assert planned(user, "server", *NATIVE, *supplied)["argv"]


def test_a_rule_that_only_our_privileges_can_read_gets_a_note(user, supplied):
    require_root("read another user's private file")
    assert planned(user, "cli", "--no-index", *supplied)["notes"] == []
    private = user.project / "sigma/noted.yml"
    private.chmod(0o600)
    os.chown(private, 12345, 12345)
    (note,) = planned(user, "cli", "--no-index", *supplied)["notes"]
    assert str(private) in note and "chmod" in note


def test_notes_tell_of_rules_that_will_not_do_what_was_meant(user, supplied):
    (user.project / "sigma/broken.yml").write_text("title: Broken\ndetection: [")
    (note,) = planned(user, "server", *supplied)["notes"]
    assert "Of 4 rules, 1 did not load" in note
    (note,) = planned(user, "server", "--no-index", *supplied)["notes"]
    assert "each server computes them again" in note
    lab = planned(user, "server", "--host", "lab", *supplied)
    assert "rules and lookups" in lab["notes"][-1] and "sigma" not in " ".join(lab["argv"])


def test_each_printed_command_has_them(user, supplied):
    programs = user.programs
    lookup = f"assets={user.project / AWKWARD_NAME}.csv"
    lead = Hunter(programs, "h", "lead", "--rules", user.project / "sigma", "--lookup", lookup)
    lead.flag(lead.query(HITS_AND_ASSETS))
    lead.seal()
    user.run("report", "--hunt-id=h", "--out=report.html", *supplied)
    commands = [verify_command_in((user.project / "report.html").read_text())]
    for command in (["hunts"], ["verify", "--hunt-id=h"]):
        shown = programs.at_terminal(*command, *supplied, cwd=user.project)
        commands.append(shown.splitlines()[-1])
    for command in commands:
        words = shlex.split(command)
        assert after("--rules", words) == [str(user.project / "sigma")], command
        assert after("--lookup", words) == [lookup]
    verified = run("/bin/sh", "-c", f"{commands[0]} --strict", env={"PATH": str(BIN)})
    assert json.loads(verified.stdout)["verdicts"]["identical"] == 1


def test_an_append_brings_the_hits_up_to_date_with_the_index(programs, tmp_path):
    def log(name):
        (tmp_path / f"{name}.jsonl").write_text(security_log([(0, 4625, {"TargetUserName": name})]))
        return ["--into", tmp_path / "set", tmp_path / f"{name}.jsonl"]

    rules = ["--rules", write_rules(tmp_path / "sigma", rule("failed", {"EventID": 4625}))]
    index = ["--output-root", tmp_path / "set", "index", *rules]
    programs.data("import", *log("a"))
    assert programs.data(*index)["detections"]["hits"] == 1
    refusal = programs.refusal("import", "--append", *log("b"), "--rules=absent")
    assert refusal["code"] == "rules_unreadable"
    appended = programs.data("import", "--append", *log("b"), *rules)
    assert (appended["events"], appended["index"]["detections"]["hits"]) == (1, 2)
    assert programs.data(*index)["detections"]["status"] == "current"


def test_the_ten_agent_hunt_gives_them_to_its_servers_and_its_review(user, supplied, tmp_path):
    # This Codex only records its arguments and runs one query.
    query = shlex.join([str(BIN / "livefire-data"), "query", "--statement", HITS_AND_ASSETS])
    user.install("codex", f'printf "%s\\n" "$@" >"$HOME/codex-was-asked"; {query}')
    variables = {
        "CODEX_BIN": user.bin / "codex",
        "LIVEFIRE_MCP_BIN": SERVER,
        "LIVEFIRE_HUNT_ID": "h",
        "LIVEFIRE_HUNT_DIR": tmp_path / "out",
        "LIVEFIRE_RULES": supplied[1],
        "LIVEFIRE_LOOKUP": supplied[3],
    }
    script = [ROOT / "scripts/codex-hunt.sh", user.programs.dataset]
    done = run(*script, env=user.programs.env(variables), cwd=user.project, exits=1)
    assert "Verified" in done.stderr and "NOT sealed" in done.stderr
    assert json.loads((tmp_path / "out/verify.json").read_text())["verdicts"]["identical"] == 1
    asked = (user.programs.home / "codex-was-asked").read_text()
    assert f"{user.project}/sigma" in asked and f"assets={user.project}/" in asked


def test_the_labs_forced_command_mounts_them(user, supplied, tmp_path):
    lab = tmp_path / "lab"
    (lab / "users" / getpass.getuser() / "ledger").mkdir(parents=True)
    (lab / "grants" / getpass.getuser()).mkdir(parents=True)
    (lab / "grants" / getpass.getuser() / "default").touch()
    # The limits need a lab's accounts, and the engine is a stand-in that prints its arguments.
    script = shutil.copy(ROOT / "deploy/ssh/session.sh", lab / "session.sh")
    script.write_text(re.sub(r"(?m)^ *(enter_limits|take_slot)$", "", script.read_text()))
    files = [user.project / name for name in ("sigma/beacon.yml", f"{AWKWARD_NAME}.csv", "b")]
    files[-1].touch()
    rules, a, b = map(str, files)
    settings = {"DATASET": str(user.programs.dataset), "RULES": rules, "LOOKUPS": f"a={a}\nb={b}"}
    (lab / "lab.conf").write_text(
        (ROOT / "deploy/ssh/defaults.conf").read_text()
        + "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
        + 'podman() { printf "%s\\n" "$@"; }\n'
    )
    argv = run(script).stdout.splitlines()
    mounts = read_only_mounts(argv)
    seen = after("--rules", argv) + [it.partition("=")[2] for it in after("--lookup", argv)]
    assert [mounts[path] for path in seen] == [rules, a, b]
    assert [os.path.basename(path) for path in seen] == [file.name for file in files]
