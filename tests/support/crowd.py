"""A lead and ten workers in one hunt, some of them killed as they work."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from mcp_client import ServerEnded
from support.hunts import accept_all, by_id, checked_records, lead, subagent
from support.programs import flag

AGENTS = 11
QUERIES_EACH = 50
FLAGS_EACH = 5
KILLS_OF_EACH_VICTIM = 2


def statement(agent, number):
    """An ordinary mix: some fix their answer, and some may honestly differ on a rerun."""
    first = agent * 1000 + number * 10
    rows = f"FROM events WHERE row_id BETWEEN {first} AND {first + 9}"
    return [
        f"SELECT event_address, host, raw {rows} ORDER BY row_id",
        f"SELECT sourcetype, count(*) {rows} GROUP BY 1",
        f"SELECT event_address, host {rows} LIMIT 3",
    ][number % 3]


class Agent:
    """`start(meta)` gives a client and a function that kills its server."""

    def __init__(self, number, start):
        self.number = number
        self.meta = subagent(f"worker-{number}") if number else lead()
        self.start = start
        self.client, self.kill = start(self.meta)
        self.random = random.Random(number)
        calls = range(QUERIES_EACH + FLAGS_EACH)
        is_victim = number % 3 == 0
        self.kill_at = set(self.random.sample(calls, KILLS_OF_EACH_VICTIM) if is_victim else [])
        self.queries, self.flags = [], []

    def call(self, tool, request):
        """As a client would after a crash: start again, and resend what had no answer."""
        if len(self.queries) + len(self.flags) in self.kill_at:
            sent = self.client.send_call(tool, request)
            time.sleep(self.random.uniform(0, 0.02))
            self.kill()
            try:
                reply = self.client.receive(sent)["structuredContent"]
            except ServerEnded:
                reply = None
            self.client.close()
            self.client, self.kill = self.start(self.meta)
            if reply and "error" not in reply:
                return reply
        return self.client.call(tool, request)

    def work(self):
        for number in range(QUERIES_EACH):
            query = self.call("sql_query", {"statement": statement(self.number, number)})
            self.queries.append(query)
            if number % (QUERIES_EACH // FLAGS_EACH) == 0:
                request = flag(
                    [query["query_id"], "query-000001"],
                    key=f"agent-{self.number}-{number}",
                    agent_label=f"agent-{self.number}",
                    indicators=[{"kind": "first_cell", "value": query["rows"][0][0]}],
                )
                self.flags.append(self.call("submit_flag", request))


def hunt_together(programs, start):
    """Runs the hunt to its seal, checks that nothing was lost, and returns the seal's reply."""
    with ThreadPoolExecutor(AGENTS) as pool:
        agents = list(pool.map(lambda number: Agent(number, start), range(AGENTS)))
        list(pool.map(Agent.work, agents))
    sealed = accept_all(agents[0].client)

    records = checked_records(programs, sealed["hunt_id"])
    for replies, field, count, compared in [
        ("queries", "query_id", QUERIES_EACH, "rows"),
        ("flags", "flag_id", FLAGS_EACH, "grounding"),
    ]:
        kept = by_id(records, field)
        acknowledged = [(agent, reply) for agent in agents for reply in getattr(agent, replies)]
        assert len({reply[field] for _, reply in acknowledged}) == AGENTS * count
        for agent, reply in acknowledged:
            assert reply["hunt_id"] == sealed["hunt_id"]
            assert kept[reply[field]][compared] == reply[compared]
            assert kept[reply[field]]["writer"]["thread_id"] == agent.meta["threadId"]
    assert sealed["accepted"] == AGENTS * FLAGS_EACH
    assert len({record["writer"]["id"] for record in records}) > AGENTS
    return sealed


def assert_verifies(programs, sealed):
    head = sealed["ledger_head_sha256"]
    programs.data("verify", "--hunt-id", sealed["hunt_id"], "--all", "--head", head, timeout=600)
