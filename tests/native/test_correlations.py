"""Each kind of correlation gives the hits that a plain loop over the events gives."""

import random
import statistics

import pytest

from support.importing import import_files
from support.programs import ROOT, Programs
from support.rules import correlation, rule, security_log, write_rules

A, B, C = 4625, 4624, 4634
SPAN = 60


def in_order(window, ids):
    """Whether these ids occur in this order, which events of one second may have in any way."""
    time = -1
    for wanted in ids:
        times = [second for second, event_id, _ in window if event_id == wanted and second >= time]
        if not times:
            return False
        time = min(times)
    return True


def sizes(window):
    return [fields["Size"] for _, _, fields in window]


def ids(window):
    return {event_id for _, event_id, _ in window}


# Each has its kind, its inputs, its condition, and the same as a test of a window and its last event.
CASES = {
    "events": ("event_count", [A], {"gte": 3}, lambda w, _: len(w) >= 3),
    "range": ("event_count", [A, B], {"gt": 3, "lte": 4}, lambda w, _: len(w) == 4),
    "values": (
        "value_count",
        [A],
        {"field": "TargetUserName", "gte": 3},
        lambda w, _: len({fields["TargetUserName"].lower() for _, _, fields in w}) >= 3,
    ),
    "sum": ("value_sum", [A], {"field": "Size", "gt": 20}, lambda w, _: sum(sizes(w)) > 20),
    "mean": (
        "value_avg",
        [B],
        {"field": "Size", "lt": 2},
        lambda w, _: statistics.mean(sizes(w)) < 2,
    ),
    "median": (
        "value_median",
        [B],
        {"field": "Size", "gte": 8},
        lambda w, _: statistics.median(sizes(w)) >= 8,
    ),
    "all": ("temporal", [A, B, C], None, lambda w, _: ids(w) == {A, B, C}),
    "named": ("temporal", [A, B], "r4625 and not r4624", lambda w, _: ids(w) == {A}),
    "ordered": (
        "temporal_ordered",
        [A, B, C],
        None,
        lambda w, last: last[1] == C and in_order(w, [A, B, C]),
    ),
}


@pytest.fixture(scope="module")
def events():
    chance = random.Random(7)
    made = []
    for _ in range(400):
        fields = {"TargetUserName": chance.choice(["ann", "ANN", "bo", "cy", "di"])}
        fields |= {"Size": chance.randrange(10)}
        if chance.random() < 0.9:
            fields["IpAddress"] = chance.choice(["192.0.2.1", "192.0.2.2"])
        made.append((chance.randrange(600) * 5, chance.choice([A, A, B, C]), fields))
    return made


@pytest.fixture(scope="module")
def found(events, tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("home"))
    rules = [rule(f"r{event_id}", {"EventID": event_id}) for event_id in (A, B, C)]
    for name, (kind, inputs, condition, _) in CASES.items():
        more = {"condition": condition} if condition else {}
        rules.append(correlation(name, kind, [f"r{it}" for it in inputs], **more))
    folder = write_rules(programs.home / "rules", *rules)
    imported = import_files(programs, {"log.jsonl": security_log(events)})
    statement = """SELECT rule_id, any_value(reason), list(event_address) FROM rules
        LEFT JOIN detections USING (rule_id) GROUP BY 1"""
    return {name: rest for name, *rest in imported.query(statement, "--rules", folder)}


@pytest.mark.parametrize("name", CASES)
def test_the_hits_are_the_events_of_each_window_that_meets_the_condition(name, events, found):
    _, inputs, _, holds = CASES[name]
    lines = {
        f"log.jsonl:{number}": event
        for number, event in enumerate(events, 1)
        if event[1] in inputs and "IpAddress" in event[2]
    }
    wanted = set()
    for last in lines.values():
        window = {
            address: event
            for address, event in lines.items()
            if event[2]["IpAddress"] == last[2]["IpAddress"] and 0 <= last[0] - event[0] <= SPAN
        }
        if holds(list(window.values()), last):
            wanted |= window.keys()

    assert 0 < len(wanted) < len(lines)
    assert (found[name][0], sorted(found[name][1])) == (None, sorted(wanted))


def test_a_rule_that_only_feeds_correlations_shows_no_hits_and_says_so(found):
    reason, hits = found[f"r{A}"]
    assert "only feeds the correlation" in reason and hits == [None]


def test_aliases_join_fields_of_other_names_and_generate_keeps_the_inputs_hits(programs):
    aliases = {"who": {"made": "TargetUserName", "used": "SubjectUserName"}}
    pair = correlation("pair", "temporal", ["made", "used"], aliases=aliases, generate=True)
    pair["correlation"]["group-by"] = ["who", "host"]
    inputs = rule("made", {"EventID": 4720}), rule("used", {"EventID": 4672})
    folder = write_rules(programs.home / "rules", pair, *inputs)
    log = [
        (0, 4720, {"TargetUserName": "ann", "SubjectUserName": "bo"}),
        (1, 4672, {"SubjectUserName": "bo"}),
        (2, 4672, {"SubjectUserName": "Ann"}),
    ]
    imported = import_files(programs, {"l.jsonl": security_log(log)})
    statement = (
        "SELECT rule_id, list(event_address[-1] ORDER BY event_time) FROM detections GROUP BY 1"
    )
    hits = dict(imported.query(statement, "--rules", folder))
    assert hits == {"made": ["1"], "used": ["2", "3"], "pair": ["1", "3"]}


def test_our_rules_tell_guessing_spraying_and_their_success_from_ordinary_failures(programs):
    def attempt(second, event_id, address, user):
        return second, event_id, {"IpAddress": f"192.0.2.{address}", "TargetUserName": user}

    log = [attempt(second, A, 1, "ann") for second in range(10)] + [attempt(20, B, 1, "ann")]
    log += [attempt(second, A, 2, f"user{second}") for second in range(5)]
    log += [attempt(second, A, 3, "bo") for second in range(9)] + [attempt(20, B, 3, "bo")]
    log += [attempt(0, B, 4, "cy")] + [
        attempt(second, A, 4, f"u{second}") for second in range(1, 6)
    ]
    log += [attempt(second, A, 5, f"u{second}") for second in range(5)] + [attempt(90, B, 5, "di")]
    imported = import_files(programs, {"l.jsonl": security_log(log)})
    statement = """SELECT right(rule_id, 1), src_ip[-1], count(*) FILTER (outcome = 'success')
        FROM detections JOIN authentications USING (event_address) GROUP BY ALL ORDER BY ALL"""
    assert imported.query(statement, "--rules", ROOT / "rules") == [
        ["2", "1", 0],
        ["3", "2", 0],
        ["3", "4", 0],
        ["3", "5", 0],
        ["5", "1", 1],
        ["6", "5", 1],
    ]
