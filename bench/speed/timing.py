"""Timing contestants in turn, and ratios with their spread."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from .contestants import Contestant, QueryFailed
from .queries import Query

Times = dict[str, list[float]]
"""Seconds, by contestant and then by round."""


@dataclass(frozen=True)
class Ratio:
    """One ratio for each round."""

    rounds: list[float]

    @classmethod
    def of(cls, above: Sequence[float], below: Sequence[float]) -> "Ratio":
        return cls([a / b for a, b in zip(above, below, strict=True)])

    @classmethod
    def geometric_mean(cls, ratios: Iterable["Ratio"]) -> "Ratio":
        by_round = zip(*(ratio.rounds for ratio in ratios), strict=True)
        return cls([statistics.geometric_mean(values) for values in by_round])

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        def figure(value: float) -> str:
            return f"{value:.{0 if value >= 100 else 1 if value >= 3 else 2}f}"

        low, high = figure(min(self.rounds)), figure(max(self.rounds))
        return figure(self.median) + (f" ({low} to {high})" if len(self.rounds) > 1 else "")


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def in_turn(actions: Mapping[str, Callable[[], float]], rounds: int) -> Times:
    """Each round starts with another contestant."""
    names = list(actions)
    times: Times = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(actions[name]())
    return times


def race(contestants: Mapping[str, Contestant], query: Query, rounds: int) -> Times:
    """Raises `QueryFailed` if anyone fails, and ends the run if the answers differ in length."""
    counts: dict[str, int] = {}

    def ask(name: str) -> None:
        try:
            count = contestants[name].ask(query)
        except QueryFailed as error:
            raise QueryFailed(f"{name}: {error}") from None
        if count is not None:
            counts[name] = count

    times = in_turn({name: partial(seconds, partial(ask, name)) for name in contestants}, rounds)
    if len(set(counts.values())) > 1:
        sys.exit(f"The answers to {query.name} differ in their numbers of rows: {counts}")
    return times


def first_answer(start: Callable[[], Contestant]) -> float:
    started = time.perf_counter()
    contestant = start()
    try:
        contestant.ask(Query("first", "awkward", "SELECT count(*) FROM events"))
        return time.perf_counter() - started
    finally:
        contestant.close()


def crowd(agents: Sequence[Contestant], queries: Sequence[Query]) -> float:
    """The time in which the agents, all at once, get through the queries dealt out among them."""

    def work(number: int) -> None:
        for query in queries[number :: len(agents)]:
            agents[number].ask(query)

    with ThreadPoolExecutor(len(agents)) as pool:
        return seconds(lambda: list(pool.map(work, range(len(agents)))))
