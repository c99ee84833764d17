"""The SSH lab as the manual sets it up, on systemd and cgroup v2. The tests run in order."""

import json
from contextlib import ExitStack

import pytest

from mcp_client import McpClient, ProtocolError, ServerEnded, ToolError
from support.deployment import COUNT, DEMO_ROWS, holding, run, wait_until
from support.guest import PATIENCE
from support.hunts import accept_all
from support.programs import ENDLESS_QUERY, flag

LAB = "/srv/checkout/deploy/ssh/lab.sh"
HOMES = "/var/lib/livefire-lab/users"
MEMORY_MIB, PROCESSES = 1200, 160
SLOW = f"livefire-mcp --query-timeout-seconds {PATIENCE}"


@pytest.fixture(scope="module")
def lab(guest):
    guest.write("/etc/environment", "XDG_CONFIG_HOME=/root/.config\n")
    guest.sh(f"""
        livefire-data index --output-root /srv/demo --index-dir /srv/index
        chmod -R a+rX /srv/index
        {LAB} setup --output-root /srv/demo --index-dir /srv/index --image-archive /srv/image.tar \
            --memory-mib {MEMORY_MIB} --cpus 1 --processes {PROCESSES}
        sshd -t && systemctl reload ssh
    """)
    for user in ("red", "blue"):
        add(guest, user)
    return guest


def add(lab, user):
    lab.write(f"/root/{user}.pub", lab.new_key(user).read_text())
    lab.run(LAB, "add", user, f"/root/{user}.pub")


def slice_of(lab, user):
    return f"/sys/fs/cgroup/user.slice/user-{lab.sh(f'id -u {user}')}.slice"


def counters(lab, user, file):
    lines = lab.sh(f"cat {slice_of(lab, user)}/{file}").splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def wait_until_idle(lab, user):
    pattern = "session.sh|livefire-mcp|livefire-worker"
    wait_until(lambda: lab.run("pgrep", "-fu", user, pattern, exits=None).returncode, "it is idle")


def connect(lab, user, sessions, count):
    return [sessions.enter_context(McpClient([*lab.ssh(user), SLOW])) for _ in range(count)]


def assert_served(lab, user):
    with McpClient(lab.ssh(user)) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]


def test_the_guest_has_cgroup_v2_crun_and_no_route(lab):
    assert lab.sh("stat -fc %T /sys/fs/cgroup") == "cgroup2fs"
    assert lab.sh("podman info --format {{.Host.OCIRuntime.Name}}") == "crun"
    assert lab.sh("ip route show default; ip -6 route show default") == ""


def test_two_users_hunts_outlive_a_reboot(lab):
    commands = [lab.register(user, "--hunt-id", "first") for user in ("red", "blue")]
    with McpClient(commands[0]) as red, McpClient(commands[1]) as blue:
        assert red.query(COUNT)["rows"] == blue.query(COUNT)["rows"] == [[DEMO_ROWS]]
        red.call("submit_flag", flag(["query-000001"]))
        lab.reboot()
    with McpClient(commands[0]) as red, McpClient(commands[1]) as blue:
        assert blue.call("list_flags")["flags"] == []
        assert red.query(COUNT)["query_id"] == "query-000002"
        head = accept_all(red)["ledger_head_sha256"]
    ledger = ["--ledger-dir", f"{HOMES}/red/ledger", "--latest", "--head", head]
    verified = lab.run("livefire-data", "verify", "--output-root", "/srv/demo", *ledger)
    assert json.loads(verified.stdout)["verdicts"]["identical"] == 1
    for user in ("red", "blue"):
        wait_until_idle(lab, user)
        as_user = ["systemd-run", "--quiet", "--pipe", "--user", f"--machine={user}@"]
        as_user += ["env", "--unset=XDG_CONFIG_HOME"]
        assert lab.run(*as_user, "sh", "-ec", "podman ps -aq; podman volume ls -q").stdout == ""


def test_the_memory_limit_binds_across_containers(lab):
    # One such query fits the user's limit, and its own container's. Three do not fit together.
    greedy = {"statement": holding(600)}
    with ExitStack() as sessions:
        clients = connect(lab, "red", sessions, 3)
        alone = clients[0].receive(clients[0].send_call("sql_query", greedy), PATIENCE)
        assert "rows" in alone["structuredContent"]
        assert counters(lab, "red", "memory.events.local")["oom"] == 0
        calls = [(client, client.send_call("sql_query", greedy)) for client in clients]
        assert_served(lab, "blue")
        replies = [client.receive(call, PATIENCE)["structuredContent"] for client, call in calls]
        codes = {reply["error"]["code"] for reply in replies if "error" in reply}
        assert codes == {"out_of_memory"}
        assert counters(lab, "red", "memory.events.local")["oom"] > 0
        assert int(lab.sh(f"cat {slice_of(lab, 'red')}/memory.peak")) >> 20 <= MEMORY_MIB + 1
        for client in clients:
            assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]
    assert counters(lab, "blue", "memory.events")["oom_kill"] == 0


def test_the_cpu_limit_binds_across_containers(lab):
    with ExitStack() as sessions:
        for client in connect(lab, "red", sessions, 3):
            client.send_call("sql_query", {"statement": ENDLESS_QUERY})
        before = counters(lab, "red", "cpu.stat")
        assert_served(lab, "blue")

        def if_throttled():
            now = counters(lab, "red", "cpu.stat")
            return now["nr_throttled"] > before["nr_throttled"] + 200 and now

        after = wait_until(if_throttled, "red is throttled", PATIENCE)
    used, periods = (after[name] - before[name] for name in ("usage_usec", "nr_periods"))
    assert used / (periods * 100_000) < 1.1
    wait_until_idle(lab, "red")


def test_the_process_limit_binds_across_containers(lab):
    with ExitStack() as sessions:
        for client in connect(lab, "red", sessions, 2):
            client.query(COUNT)
        assert counters(lab, "red", "pids.events")["max"] == 0
        # Whichever of Podman, the server and its worker meets the limit says so.
        with pytest.raises((ServerEnded, ProtocolError, ToolError)):
            for _ in range(10):
                connect(lab, "red", sessions, 1)[0].query(COUNT)
        assert counters(lab, "red", "pids.events")["max"] > 0
        assert_served(lab, "blue")
    wait_until_idle(lab, "red")
    assert_served(lab, "red")


def test_a_lab_may_have_only_granted_datasets(lab):
    lab.sh(f"""
        {LAB} setup --output-root '' --processes 1024
        {LAB} dataset demo --output-root /srv/demo --index-dir /srv/index
        {LAB} grant demo red
    """)
    assert lab.sh(f"cat {slice_of(lab, 'blue')}/pids.max") == "1024"
    assert "no dataset is granted" in run(*lab.ssh("blue"), exits=1).stderr
    assert "one of yours: demo." in run(*lab.ssh("red"), exits=1).stderr
    with McpClient(lab.register("red", "--dataset", "demo")) as client:
        assert client.call("database_info")["index"]["status"] == "ready"


def test_removal_leaves_nothing_for_the_next_user(lab):
    uid = lab.sh("id -u blue")
    lab.run(LAB, "grant", "demo", "blue")
    with McpClient(lab.register("blue", "--dataset", "demo", "--hunt-id", "last")) as blue:
        blue.query(COUNT)
        lab.run(LAB, "remove", "blue")
        assert blue.process.wait(60) is not None
    assert lab.sh(f"find / /run -xdev -uid {uid} -o -name 'user-{uid}.slice*'") == ""
    assert lab.sh("ls /var/lib/systemd/linger; cut -d: -f1 /etc/subuid") == "red\nred"
    assert lab.sh("ls /var/lib/livefire-lab/archive/blue-*/datasets/demo") == "last.jsonl"
    (lab.files / "blue").unlink()
    add(lab, "blue")
    assert run(*lab.ssh("blue"), "datasets").stdout == ""
    lab.run(LAB, "grant", "demo", "blue")
    assert json.loads(run(*lab.ssh("blue"), "hunts --dataset demo").stdout)["hunts"] == []


def test_the_labs_other_tests_pass_here_too(guest):
    guest.sh("systemctl start docker; docker load --input /srv/image.tar")
    variables = ["LIVEFIRE_TEST_BIN=/usr/local/bin", "LIVEFIRE_TEST_NO_SKIPS=1"]
    pytest_there = ["python3", "-m", "pytest", "--tb=short", "tests/deploy/test_ssh_lab.py"]
    guest.run("env", "--chdir=/srv/checkout", *variables, *pytest_there, timeout=4 * PATIENCE)
