"""The worker fits itself inside the container, so the kernel never has to kill for memory."""

import subprocess

from mcp_client import McpClient
from support.deployment import holding

GREEDY = [
    "SELECT length(repeat('x', 1500000000))",
    "SELECT damerau_levenshtein(repeat('a', 18000), repeat('b', 18000))",
    "SELECT length(list_reduce(list_transform(range(40), i -> 'x'), (a, b) -> a || a))",
]
# It spills about 2 GB.
SPILLING = """SELECT count(DISTINCT repeat(md5(i::VARCHAR), 30)) FROM range(2000000) t(i)"""


def test_a_container_too_small_for_the_memory_limit_gives_clean_errors(hardened):
    command = hardened("server")
    for option in ("--memory", "--memory-swap"):
        command[command.index(option) + 1] = "600m"
    with McpClient(command) as client:
        for sql in GREEDY:
            assert client.refusal("sql_query", {"statement": sql})["code"] == "out_of_memory", sql
        assert client.query("SELECT count(*) > 0 FROM events")["rows"] == [[True]]
        assert "--memory-limit is lowered" in client.stderr()


def test_a_kill_by_the_kernel_is_told_as_a_lack_of_memory(hardened, tmp_path):
    command = hardened("server")
    command.insert(command.index("run") + 1, f"--cidfile={tmp_path}/id")
    with McpClient(command) as client:
        client.query("SELECT 1")
        # The worker has planned for more, as under a limit that it shares with other containers.
        shrink = ["--memory=300m", "--memory-swap=300m", (tmp_path / "id").read_text()]
        subprocess.run(["docker", "update", *shrink], capture_output=True, check=True)
        refusal = client.refusal("sql_query", {"statement": holding(800)})
        assert refusal["code"] == "out_of_memory" and "shares with others" in refusal["message"]
        assert client.query("SELECT count(*) > 0 FROM events")["rows"] == [[True]]


def volumes():
    listed = subprocess.run(["docker", "volume", "ls", "-q"], capture_output=True, check=True)
    return set(listed.stdout.split())


def test_a_query_spills_to_a_volume_that_goes_with_the_container(hardened):
    command, before = hardened("server"), volumes()
    with McpClient(command) as client:
        assert client.query(SPILLING)["rows"] == [[2_000_000]]
        assert len(volumes() - before) == 1
    assert volumes() == before


def test_a_tmpfs_of_an_earlier_registration_is_fitted_inside_the_container(hardened):
    command = hardened("server")
    at = command.index("type=volume,dst=/tmp")
    command[at - 1 : at + 1] = ["--tmpfs", "/tmp:rw,noexec,nosuid,nodev,size=1024m,mode=1777"]
    with McpClient(command) as client:
        assert client.refusal("sql_query", {"statement": SPILLING})["code"] == "out_of_memory"
        assert client.query("SELECT count(*) > 0 FROM events")["rows"] == [[True]]


def test_time_zones_are_known_in_the_image(hardened):
    with McpClient(hardened("server")) as client:
        sql = "SELECT TIMESTAMPTZ '2018-08-20 23:30:00+00' AT TIME ZONE 'America/New_York'"
        assert client.query(sql)["rows"] == [["2018-08-20T19:30:00"]]
