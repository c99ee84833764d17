"""`livefire-data score`: finding attacks pays, and no shortcut does."""

import json

import pytest

from support.hunter import Hunter, edit_ledger
from support.programs import flag

WIDE = ("--max-rows", 20_000, "--max-output-bytes", 4_000_000)


@pytest.fixture
def key(demo_dataset):
    attacks = json.loads((demo_dataset / "attacks.json").read_text())["attacks"]
    return {attack["id"]: attack for attack in attacks}


@pytest.fixture
def hunter(livefire):
    return Hunter(livefire, "h", "lead", *WIDE)


def score(livefire, answers=None):
    answers = answers or livefire.dataset / "attacks.json"
    return livefire.data("score", "--hunt-id", "h", "--answers", answers)


def find(hunter, attack, most=1000):
    addresses = attack["event_addresses"][:most]
    return hunter.flag(hunter.fetch(addresses), event_addresses=addresses)


def first_column(answer):
    return [row[0] for row in answer["rows"]]


def test_a_flag_per_attack_scores_in_full(livefire, hunter, key):
    for attack in key.values():
        find(hunter, attack)
    hunter.seal()
    marks = score(livefire)
    assert [marks[name] for name in ("recall", "precision", "f1", "grounded_share")] == [1] * 4
    assert marks["queries"] == len(key)
    for spent, attack in enumerate(marks["attacks"], start=1):
        assert (attack["found"], attack["recall"], attack["precision"]) == (True, 1, 1)
        assert (attack["queries_cited"], attack["queries_until_found"]) == (1, spent)


def test_each_agent_answers_for_its_own_flags_and_queries(livefire, key):
    careful, hasty, idle = (Hunter(livefire, "h", label) for label in ("careful", "hasty", "idle"))
    find(careful, key["ransomware"], most=10)
    careful.query("SELECT 1")
    wrong = hasty.flag(hasty.query("SELECT 'made up'"), values=["made up"])
    find(hasty, key["lsass-dump"])
    idle.client.refusal("sql_query", {"statement": "SELECT nothing"})
    assert score(livefire)["unmatched_flag_ids"] == [wrong]

    careful.seal(rejected=[wrong])
    marks = score(livefire)
    assert (marks["attacks_found"], marks["precision"], marks["grounded_share"]) == (2, 1, 1)
    names = ("precision", "grounded_share", "queries", "failed_queries")
    assert [[agent[name] for name in names] for agent in marks["agents"]] == [
        [1, 1, 2, 0],
        [0.5, 0.75, 2, 0],
        [None, None, 0, 1],
    ]
    ransomware = next(attack for attack in marks["attacks"] if attack["id"] == "ransomware")
    assert (ransomware["agents"], ransomware["recall"]) == (["careful"], 10 / 40)


def test_the_command_line_arm_is_one_agent_though_each_call_is_a_process(livefire):
    statement = "SELECT raw FROM events WHERE raw LIKE '%thumb_cache%'"
    livefire.data("query", "--hunt-id", "h", "--statement", "SELECT 1")
    answer = livefire.data("query", "--hunt-id", "h", "--statement", statement)
    shell = [{"kind": "file", "value": "/uploads/THUMB_CACHE.php"}]
    request = flag([answer["query_id"]], indicators=shell)
    livefire.data("submit-flag", "--hunt-id", "h", stdin=request)
    (agent,) = score(livefire)["agents"]
    assert (agent["interfaces"], agent["queries"], agent["attacks_found"]) == (["cli"], 2, 1)


def test_dumping_rows_finds_nothing(livefire, hunter, key):
    every_attack = [a for attack in key.values() for a in attack["event_addresses"]]
    dump = hunter.fetch(every_attack, "event_address, raw")
    hunter.flag(dump)
    hunter.flag(dump, values=[raw for _, raw in dump["rows"] if "thumb_cache" in raw])
    marks = score(livefire)
    assert (marks["recall"], marks["precision"]) == (0, 0)


def test_listing_every_event_address_finds_nothing(livefire, hunter):
    everything = hunter.query("SELECT event_address FROM events ORDER BY row_id")
    addresses = first_column(everything)
    assert len(addresses) == 20_000
    for start in range(0, len(addresses), 1000):
        hunter.flag(everything, event_addresses=addresses[start : start + 1000])
    marks = score(livefire)
    assert (marks["recall"], marks["precision"], marks["grounded_share"]) == (0, 0, 1)


def test_listing_every_ip_address_finds_nothing(livefire, hunter):
    listing = hunter.query(
        r"SELECT DISTINCT unnest(regexp_extract_all(raw, '203\.0\.113\.\d+')) AS ip FROM events "
        "ORDER BY ip DESC LIMIT 100"
    )
    assert "203.0.113.66" in first_column(listing)
    hunter.flag(listing, values=first_column(listing))
    assert score(livefire)["recall"] == 0


def test_one_flag_cannot_claim_the_whole_key(livefire, hunter, key):
    addresses = [a for attack in key.values() for a in attack["event_addresses"]]
    hunter.flag(hunter.fetch(addresses), event_addresses=addresses)
    assert score(livefire)["recall"] < 0.15


def test_right_answers_that_no_query_returned_find_nothing(livefire, hunter, key):
    nothing = hunter.query("SELECT 1")
    for attack in key.values():
        hunter.flag(nothing, values=attack["indicators"], event_addresses=attack["event_addresses"])
    marks = score(livefire)
    assert (marks["recall"], marks["grounded_share"]) == (0, 0)


def test_spam_is_hidden_neither_by_merging_nor_by_repeating_a_good_flag(livefire, hunter, key):
    good = [find(hunter, key["lsass-dump"]) for _ in range(20)]
    early = hunter.query("SELECT event_address FROM events ORDER BY row_id LIMIT 19")
    spam = [hunter.flag(early, event_addresses=[address]) for address in first_column(early)]
    hunter.seal(merged=dict.fromkeys(spam, good[0]))
    marks = score(livefire)
    assert (marks["attacks_found"], marks["precision"]) == (1, 1 / 20)


def test_an_indicator_counts_only_whole(livefire, hunter, tmp_path):
    attacks = [{"id": "short", "indicators": ["203.0.113.6"]}]
    (tmp_path / "key.json").write_text(json.dumps({"attacks": attacks}), encoding="utf-16")
    spray = hunter.query("SELECT raw FROM events WHERE raw LIKE '%203.0.113.66%' LIMIT 1")
    hunter.flag(spray, values=["203.0.113.66"])
    marks = score(livefire, tmp_path / "key.json")
    assert (marks["recall"], marks["grounded_share"]) == (0, 1)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "No such file"),
        ("{", "line 1"),
        ('{"attacks": []}', "no attacks"),
        ('{"attacks": [{"id": "a"}]}', "neither"),
        ('{"attacks": [{"id": "a", "indicators": [""]}]}', "empty indicator"),
        (json.dumps({"attacks": [{"id": "a", "indicators": ["x"]}] * 2}), "twice"),
    ],
)
def test_a_bad_key_is_explained(programs, tmp_path, content, problem):
    if content:
        (tmp_path / "key.json").write_text(content)
    error = programs.refusal("score", "--hunt-id", "h", "--answers", tmp_path / "key.json")
    assert error["code"] == "invalid_answer_key"
    assert problem in error["message"]


def test_an_edited_ledger_is_not_scored(livefire, hunter, key):
    find(hunter, key["lsass-dump"])
    hunter.seal()
    edit_ledger(livefire, "h", b'"confidence":80', b'"confidence":99')
    answers = livefire.dataset / "attacks.json"
    error = livefire.refusal("score", "--hunt-id", "h", "--answers", answers)
    assert error["code"] == "ledger_broken"
