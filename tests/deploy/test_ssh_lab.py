"""Two users of a lab that lab.sh set up, over a real sshd on loopback."""

import grp
import json
import os
import pwd
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from mcp_client import McpClient, ServerEnded
from support.demo_rules import HITS_AND_ASSETS, write_demo_rules
from support.deployment import (
    AWKWARD_NAME,
    COUNT,
    DEMO_ROWS,
    free_ports,
    hardening,
    require_root,
    run,
    tool,
    wait_until,
)
from support.hunts import accept_all
from support.lab_client import LabClient
from support.programs import BIN, ENDLESS_QUERY, ROOT, Programs, flag

CONTAINERS = 2
RED, BLUE = f"red-{os.getpid()}", f"blue-{os.getpid()}"


class Lab(LabClient):
    def __init__(self, public_dir):
        super().__init__(public_dir / "ssh", *free_ports(1))
        self.dir = public_dir / f"livefire-lab-{os.getpid()}"
        self.files.mkdir()

    def admin(self, *arguments, exits=0):
        env = {"LAB_DIR": str(self.dir), "SSHD_DROP_IN": str(self.files / "lab.conf")}
        env["PATH"] = f"{BIN}:{os.environ['PATH']}"
        return run(ROOT / "deploy/ssh/lab.sh", *arguments, env={**os.environ, **env}, exits=exits)

    def start_sshd(self):
        Path("/run/sshd").mkdir(exist_ok=True)
        host_key = self.new_key("host").read_text()
        (self.files / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {host_key}")
        # StrictModes would refuse keys that are kept below /tmp. SetEnv stands for an
        # /etc/environment that gives every login one account's directories.
        (self.files / "sshd_config").write_text(
            f"Include {self.files}/lab.conf\n"
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.files}/host\nPidFile none\n"
            f"AllowGroups {self.dir.name}\nUsePAM yes\nStrictModes no\n"
            "SetEnv XDG_CONFIG_HOME=/root/.config XDG_DATA_HOME=/root/.local/share TMPDIR=/root\n"
            "Subsystem sftp internal-sftp\n"
        )
        log = self.files / "sshd.log"
        command = [tool("sshd"), "-D", "-E", log, "-f", self.files / "sshd_config"]
        # systemd gives no login a session of its own if sshd is itself inside one.
        if Path("/run/systemd/system").is_dir():
            command = ["systemd-run", "--quiet", "--scope", *command]
        sshd = subprocess.Popen(command)
        wait_until(
            lambda: sshd.poll() or (log.exists() and "listening" in log.read_text()), "sshd is up"
        )
        return sshd


def processes_of(user, program):
    uid = pwd.getpwnam(user).pw_uid
    found = psutil.process_iter(["uids", "cmdline"])
    return [
        p
        for p in found
        if p.info["uids"].real == uid and program in " ".join(p.info["cmdline"] or [])
    ]


def wait_until_idle(user):
    wait_until(lambda: not processes_of(user, "session.sh"), f"{user} has no sessions", 50)


@pytest.fixture(scope="module")
def lab(public_dir, image_archive, demo_dataset):
    require_root("create accounts")
    tool("podman"), tool("sshd")
    dataset = shutil.copytree(demo_dataset, public_dir / f"shared {AWKWARD_NAME}")
    rules, assets = write_demo_rules(public_dir / "sigma"), public_dir / f"{AWKWARD_NAME}.csv"
    assets.write_text("owner\nfinance\n")
    options = ["--output-root", dataset, "--index-dir", public_dir / "index", "--rules", rules]
    Programs(public_dir / "operator").data("index", *options)
    run("chmod", "-R", "a+rX", dataset, public_dir / "index", rules, assets)
    lab = Lab(public_dir)
    with ExitStack() as undo:
        options += ["--lookup", f"assets={assets}"]
        lab.admin(
            "setup",
            *options,
            "--image-archive",
            image_archive,
            "--containers",
            CONTAINERS,
            "--cpus",
            1,
        )
        undo.callback(run, "groupdel", lab.dir.name)
        for user in (RED, BLUE):
            undo.callback(
                lambda user=user: (lab.dir / "users" / user).exists() and lab.admin("remove", user)
            )
            lab.admin("add", user, lab.new_key(user))
        sshd = undo.enter_context(lab.start_sshd())
        undo.callback(sshd.terminate)
        yield lab


@pytest.fixture(autouse=True)
def idle_afterwards(lab):
    yield
    for user in lab.dir.glob("users/*"):
        wait_until_idle(user.name)


def test_two_users_hunt_at_once_and_share_nothing(lab):
    commands = [lab.register(user, "--hunt-id", "shared") for user in (RED, BLUE)]
    with McpClient(commands[0]) as red, McpClient(commands[1]) as blue:
        assert red.query(COUNT)["rows"] == [[DEMO_ROWS]]
        red.call("submit_flag", flag(["query-000001"]))
        ledger = Path(red.call("database_info")["ledger_path"])
        assert ledger == lab.dir / "users" / RED / "ledger/shared.jsonl"
        assert ledger.owner() == RED

        assert blue.call("list_flags")["flags"] == []
        assert blue.refusal("submit_flag", flag(["query-000001"]))
        assert (
            blue.refusal("sql_query", {"statement": f"FROM read_text('{ledger}')"})["stage"]
            == "policy"
        )
        blue.call("finalize_flags", {"client_request_id": "1", "decisions": []})
        assert red.call("database_info")["ledger_state"] == "open"

        info = blue.call("database_info")
        assert (info["limits"]["max_output_bytes"], info["index"]["status"]) == (16384, "ready")
        assert not blue.result("sql_query", {"statement": "DROP VIEW events"}).get("isError")
    assert "denied" in run("cat", ledger, user=BLUE, group=BLUE, extra_groups=[], exits=1).stderr
    assert "denied" in run(*lab.ssh(RED, key=BLUE), exits=255).stderr


def test_a_user_gets_the_labs_rules_and_lookups(lab):
    with McpClient(lab.ssh(RED)) as client:
        assert client.query(HITS_AND_ASSETS)["rows"] == [[10, 1]]
    assert "exists" in lab.admin("setup", "--rules", lab.dir / "absent", exits=1).stderr


def test_a_budget_and_labels_reach_the_lab(lab):
    terms = ("--hunt-id", "terms", "--max-queries", 2, "--label", "model=vendor/small-1.5")
    with McpClient(lab.register(RED, *terms)) as client:
        assert client.query("SELECT 1")["queries_left"] == 1
        ledger = Path(client.call("database_info")["ledger_path"])
    assert '"labels":{"model":"vendor/small-1.5"}' in ledger.read_text()


def test_claude_codes_session_reaches_the_lab(lab):
    command = lab.register(RED)
    env = {**os.environ, "CLAUDE_CODE_SESSION_ID": "resumed"}
    for query_id in ("query-000001", "query-000002"):
        with McpClient(command, env=env) as client:
            assert client.query("SELECT 1")["query_id"] == query_id
        wait_until_idle(RED)


def test_the_forced_command_has_the_registrations_hardening(lab, hardened):
    with McpClient(lab.ssh(RED)):
        (podman, *_) = [p for p in processes_of(RED, "podman run") if p.cmdline()[1] == "run"]
        argv = podman.cmdline()
    assert hardening(argv) == hardening(hardened("server", "--no-index"))
    mounts = [argv[at + 1] for at, word in enumerate(argv) if word == "--mount"]
    assert [mount for mount in mounts if not mount.endswith(",readonly")] == [
        "type=volume,dst=/tmp",
        f"type=bind,src={lab.dir}/users/{RED}/ledger,dst=/ledger",
    ]


@pytest.mark.parametrize(
    "command",
    [
        "touch {mark}",
        "livefire-mcp; touch {mark}",
        "livefire-mcp\ntouch {mark}",
        "livefire-mcp --hunt-id $(touch${{IFS}}{mark})",
        "livefire-mcp --hunt-id ../other",
        "livefire-mcp --ledger-dir /data",
        "livefire-mcp --threads 64",
        "livefire-mcp --max-rows",
        "livefire-mcp --label",
        "livefire-mcp --label 'a=b --threads 64'",
        "livefire-mcp --dataset ../lab",
        "livefire-mcp --latest",
        "livefire-data hunts",
        "hunts --ledger-dir /data",
        "hunts; touch {mark}",
        "report --latest --out {mark}",
        "report --hunt-id ../../other/ledger/shared",
        "bundle --latest --format csv",
    ],
)
def test_only_the_listed_options_get_through(lab, command):
    mark = lab.dir / "users" / RED / "mark"
    refused = run(*lab.ssh(RED), command.format(mark=mark), exits=1)
    assert "livefire lab:" in refused.stderr and refused.stdout == ""
    assert not mark.exists()


def test_there_is_no_terminal_file_transfer_or_forwarding(lab):
    assert "PTY allocation request failed" in run(*lab.ssh(RED, "-tt"), "id", exits=None).stderr
    sftp_hello = "\0\0\0\5\1\0\0\0\3"
    assert run(*lab.ssh(RED, "-s"), "sftp", stdin=sftp_hello, exits=1).stdout == ""
    to_this_sshd = lab.ssh(RED, "-W", f"127.0.0.1:{lab.port}")
    assert "prohibited" in run(*to_this_sshd, exits=255).stderr
    back = lab.ssh(RED, "-oExitOnForwardFailure=yes", "-R", f"0:127.0.0.1:{lab.port}")
    assert "forwarding failed" in run(*back, exits=255).stderr


def limits_of(process):
    """CPUs, processes and memory, as the kernel has them for the user of `process`."""
    memberships = Path(f"/proc/{process.pid}/cgroup").read_text().splitlines()
    groups = dict(line.split(":", 2)[1:] for line in memberships)

    def read(*parts):
        return Path("/sys/fs/cgroup", *(part.lstrip("/") for part in parts)).read_text().split()[0]

    if "pids" in groups:
        quota = read("cpu", groups.get("cpu") or groups["cpu,cpuacct"], "cpu.cfs_quota_us")
        tasks = read("pids", groups["pids"], "pids.max")
        rlimits = Path(f"/proc/{process.pid}/limits").read_text()
        memory = re.search(r"Max data size +\S+ +(\d+)", rlimits)[1]
    else:
        user_slice = f"user.slice/user-{process.uids().real}.slice"
        assert user_slice in groups[""]
        quota, tasks, memory = (
            read(user_slice, name) for name in ("cpu.max", "pids.max", "memory.max")
        )
    return int(quota) / 100_000, int(tasks), int(memory) >> 20


def test_a_greedy_user_meets_their_limits_and_the_other_is_served(lab):
    with ExitStack() as sessions:
        greedy = [sessions.enter_context(McpClient(lab.ssh(RED))) for _ in range(CONTAINERS)]
        assert greedy[0].refusal("sql_query", {"statement": "SELECT repeat('x', 4000000000)"})
        for client in greedy:
            client.send_call("sql_query", {"statement": ENDLESS_QUERY})
        with pytest.raises(ServerEnded, match=f"already have {CONTAINERS} servers"):
            McpClient(lab.ssh(RED))
        servers = processes_of(RED, "/usr/local/bin/livefire-mcp")
        assert len(servers) >= 2 * CONTAINERS
        for cpus, tasks, memory_mib in map(limits_of, servers):
            assert (cpus, tasks) == (1, 1024) and memory_mib <= 8192

        with McpClient(lab.ssh(BLUE)) as blue:
            assert blue.query(COUNT)["rows"] == [[DEMO_ROWS]]
        for client in greedy:
            client.process.kill()
    wait_until_idle(RED)
    assert not processes_of(RED, "/usr/local/bin/livefire-mcp")


def fetched(lab, user, request, exits=0):
    return run(*lab.ssh(user), request, exits=exits)


def test_a_dataset_is_served_to_those_who_are_granted_it(lab, public_dir, other_dataset):
    dataset = shutil.copytree(other_dataset, public_dir / f"case {AWKWARD_NAME}")
    iocs = public_dir / "iocs.txt"
    iocs.write_text("192.0.2.1\n")
    files = ["--output-root", dataset, "--index-dir", public_dir / "case-index"]
    rows = Programs(public_dir / "operator").data("info", *files[:2])["rows"]
    Programs(public_dir / "operator").data("index", *files)
    run("chmod", "-R", "a+rX", files[-1], iocs)
    run("chmod", "-R", "go=", dataset)
    lab.admin("dataset", "case", *files)
    lab.admin("dataset", "case", "--lookup", f"iocs={iocs}")
    assert "cannot read" in lab.admin("grant", "case", RED, exits=1).stderr
    run("chmod", "-R", "a+rX", dataset)
    assert "not a user" in lab.admin("grant", "case", RED, "nobody", exits=1).stderr
    assert fetched(lab, RED, "datasets").stdout == "default\n"
    lab.admin("grant", "case", RED)
    assert f"case ({dataset}): {RED}\n" in lab.admin("list").stdout
    assert fetched(lab, RED, "datasets").stdout == "case\ndefault\n"

    for request in ("livefire-mcp", "hunts", "report --latest", "bundle --latest"):
        theirs, absent = (
            fetched(lab, BLUE, f"{request} --dataset {name}", exits=1) for name in ("case", "none")
        )
        assert theirs.stdout == "" and theirs.stderr == absent.stderr.replace("none", "case")

    command = lab.register(RED, "--dataset", "case", "--hunt-id", "both")
    with McpClient(command) as case, McpClient(lab.register(RED, "--hunt-id", "both")) as default:
        assert case.query("SELECT count(*), (SELECT count(*) FROM iocs) FROM events")["rows"] == [
            [rows, 1]
        ]
        info = case.call("database_info")
        assert info["index"]["status"] == "ready" and "rules_sha256" not in info
        assert default.query(COUNT)["query_id"] == "query-000001"
        listed = json.loads(fetched(lab, RED, "hunts --dataset case").stdout)["hunts"]
        assert [hunt["ledger_path"] for hunt in listed] == [info["ledger_path"]]

        lab.admin("revoke", "case", RED)
        assert case.process.wait(60) is not None
        assert default.query(COUNT)["rows"] == [[DEMO_ROWS]]
    assert "no dataset named case" in fetched(lab, RED, "hunts --dataset case", exits=1).stderr
    assert Path(info["ledger_path"]).exists()

    assert "did not have" in lab.admin("revoke", "case", BLUE).stdout
    assert "earlier hunts" not in lab.admin("dataset", "case", f"--index-dir={files[-1]}").stderr
    assert "earlier hunts" in lab.admin("dataset", "case", "--lookup", "").stderr

    lab.admin("grant", "case", RED, BLUE)
    refused = fetched(lab, RED, "bundle --dataset=case --latest", exits=1).stderr
    assert "lookup_mismatch" in refused and "ask the operator" in refused
    moved = dataset.rename(public_dir / "moved")
    assert "is gone" in fetched(lab, RED, "hunts --dataset case", exits=1).stderr
    moved.rename(dataset)
    lab.admin("remove-dataset", "case")
    assert [it.owner() for it in lab.dir.glob(f"archive/{RED}.case-*/both.jsonl")] == ["root"]
    assert "no dataset case" in lab.admin("grant", "case", RED, exits=1).stderr
    lab.admin("dataset", "case", *files)
    assert fetched(lab, BLUE, "datasets").stdout == "default\n"
    lab.admin("grant", "case", RED)
    assert json.loads(fetched(lab, RED, "hunts --dataset case").stdout)["hunts"] == []


def open_if_read(pipe):
    with suppress(OSError):
        return open(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")


def check_a_starting_session_ends(lab, dataset, *withdrawal):
    # Podman waits for its settings from this pipe: past every check, but with no container yet.
    settings = lab.dir / "users" / RED / ".config/containers/containers.conf"
    run("install", "-d", "-o", RED, settings.parents[1], settings.parent)
    os.mkfifo(settings)
    command = [*lab.ssh(RED), f"livefire-mcp --dataset {dataset}"]
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, stdin=subprocess.PIPE) as session:
        with wait_until(lambda: open_if_read(settings), "Podman reads its settings"):
            settings.unlink()
            revoking = pool.submit(lab.admin, *withdrawal)
            wait_until(
                lambda: revoking.done() or processes_of("root", "flock --wait 1 8"),
                "lab.sh has found no container",
            )
        revoking.result()
        assert session.wait(60) is not None


def test_a_revoke_also_ends_a_session_that_is_starting(lab, public_dir, demo_dataset):
    dataset = shutil.copytree(demo_dataset, public_dir / "brief")
    run("chmod", "-R", "a+rX", dataset)
    lab.admin("dataset", "brief", "--output-root", dataset)
    lab.admin("grant", "brief", RED)
    check_a_starting_session_ends(lab, "brief", "revoke", "brief", RED)


def test_a_user_fetches_their_own_report_and_bundle(lab, programs, tmp_path):
    with McpClient(lab.register(RED, "--hunt-id", "mine")) as red:
        red.query(HITS_AND_ASSETS)
        red.call("submit_flag", flag(["query-000001"]))
        head = accept_all(red)["ledger_head_sha256"]
    page = fetched(lab, RED, "report --hunt-id mine").stdout
    assert page.lower().startswith("<!doctype html") and head in page
    markdown = fetched(lab, RED, "report --latest --format markdown").stdout
    assert markdown.startswith("# ") and f"{lab.dir}/users/{RED}/ledger" in markdown

    with (tmp_path / "bundle.tar").open("wb") as archive:
        subprocess.run([*lab.ssh(RED), "bundle --hunt-id mine"], stdout=archive, check=True)
    run("tar", "-xf", "bundle.tar", cwd=tmp_path)
    verified = programs.data("verify", "--bundle", tmp_path / "bundle", "--strict", "--head", head)
    assert verified["verdicts"]["identical"] == 1
    assert not (lab.dir / "users" / RED / "out").exists()

    assert '"mine"' not in fetched(lab, BLUE, "hunts").stdout
    for request in ("report", "bundle"):
        refused = fetched(lab, BLUE, f"{request} --hunt-id mine", exits=1)
        assert refused.stdout == "" and "hunt_not_found" in refused.stderr


def test_withdrawing_the_default_dataset_ends_its_sessions(lab):
    settings = lab.dir / "lab.conf"
    before = settings.read_text()
    # An earlier release's session, which may outlive an upgrade, had no label for its dataset.
    script = lab.dir / "session.sh"
    head, tail = script.read_text().split('--label "dataset=$dataset"')
    script.write_text(head + tail)
    try:
        with McpClient(lab.ssh(BLUE)) as client:
            lab.admin("setup")
            check_a_starting_session_ends(lab, "default", "setup", "--output-root", "")
            assert client.process.wait(60) is not None
        assert fetched(lab, BLUE, "datasets").stdout == ""
    finally:
        settings.write_text(before)
        lab.admin("setup")


def test_setup_gives_a_lab_of_an_earlier_release_its_grants(lab):
    for folder in ("datasets", "grants"):
        shutil.rmtree(lab.dir / folder)
    for command in (["grant", "case", RED], ["list"]):
        assert "earlier release" in lab.admin(*command, exits=1).stderr
    lab.admin("setup")
    # An earlier release's lab.sh adds a user with no grant.
    shutil.rmtree(lab.dir / "grants" / RED)
    assert re.search(rf"^default \(.*\): {BLUE}$", lab.admin("list").stdout, re.MULTILINE)
    lab.admin("setup")
    with McpClient(lab.ssh(RED)) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]


def test_a_mistaken_setting_changes_nothing(lab):
    before = (lab.dir / "lab.conf").read_text()
    for option, value, cause in (
        ("--memory-mib", 8, "counts MiB"),
        ("--output-root", "absent", "--output-root has to name"),
        ("--index-dir", "absent", "--index-dir has to name"),
        ("--image-archive", "absent", "docker save"),
        ("--lookup", f"events={lab.dir}/lab.conf", "lookup_invalid"),
    ):
        refused = lab.admin("setup", option, value, exits=1).stderr
        assert refused.startswith("lab.sh: ") and cause in refused
    assert (lab.dir / "lab.conf").read_text() == before


def test_full_ledgers_refuse_new_connections(lab):
    settings = lab.dir / "lab.conf"
    before = settings.read_text()
    settings.write_text(before + "LEDGER_MIB=1\n")
    try:
        assert "fill their 1 MiB" in run(*lab.ssh(RED), exits=1).stderr
        assert "hunts" in json.loads(fetched(lab, RED, "hunts").stdout)
    finally:
        settings.write_text(before)


def test_the_script_leaves_other_accounts_and_odd_keys_alone(lab):
    key = lab.files / f"{RED}.pub"
    outsider = f"outsider-{os.getpid()}"
    run("useradd", "--system", "--no-create-home", outsider)
    try:
        assert "outside the lab" in lab.admin("add", outsider, key, exits=1).stderr
        assert "not a user of this lab" in lab.admin("remove", outsider, exits=1).stderr
    finally:
        run("userdel", outsider)
    assert "public keys" in lab.admin("add", RED, lab.files / RED, exits=1).stderr
    (lab.files / "options.pub").write_text(f"port-forwarding {key.read_text()}")
    assert "no options" in lab.admin("add", RED, lab.files / "options.pub", exits=1).stderr


def test_removal_ends_a_session_and_keeps_the_ledgers(lab):
    with McpClient([*lab.ssh(BLUE), "livefire-mcp --hunt-id last"]) as blue:
        blue.query(COUNT)
        lab.admin("remove", BLUE)
        assert blue.process.wait(30) is not None
    assert BLUE not in [account.pw_name for account in pwd.getpwall()]
    assert grp.getgrnam(lab.dir.name).gr_mem == [RED]
    (kept,) = lab.dir.glob(f"archive/{BLUE}-*/last.jsonl")
    assert kept.owner() == "root" and json.loads(kept.read_text().splitlines()[0])
    assert "denied" in run(*lab.ssh(BLUE), exits=255).stderr
