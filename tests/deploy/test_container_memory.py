"""The worker fits itself inside the container, so the kernel never has to kill for memory."""

from mcp_client import McpClient

GREEDY = [
    "SELECT length(repeat('x', 1500000000))",
    "SELECT damerau_levenshtein(repeat('a', 18000), repeat('b', 18000))",
    "SELECT length(list_reduce(list_transform(range(40), i -> 'x'), (a, b) -> a || a))",
    # Spills to the tmpfs, which counts as memory.
    "SELECT repeat(md5(i::VARCHAR), 99) FROM range(9000000) t(i) ORDER BY hash(i) OFFSET 8999999",
]


def test_a_container_too_small_for_the_memory_limit_gives_clean_errors(hardened):
    command = hardened("server")
    for option in ("--memory", "--memory-swap"):
        command[command.index(option) + 1] = "600m"
    with McpClient(command) as client:
        for sql in GREEDY:
            assert client.refusal("sql_query", {"statement": sql})["code"] == "out_of_memory", sql
        assert client.query("SELECT count(*) > 0 FROM events")["rows"] == [[True]]
        assert "--memory-limit is lowered" in client.stderr()


def test_time_zones_are_known_in_the_image(hardened):
    with McpClient(hardened("server")) as client:
        sql = "SELECT TIMESTAMPTZ '2018-08-20 23:30:00+00' AT TIME ZONE 'America/New_York'"
        assert client.query(sql)["rows"] == [["2018-08-20T19:30:00"]]
