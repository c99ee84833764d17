"""`livefire-data score`: finding attacks pays, and no shortcut does."""

import json

import pytest

from support.hunter import Hunter, edit_ledger
from support.programs import ROOT, flag

WIDE = ("--max-rows", 20_000, "--max-output-bytes", 4_000_000)


@pytest.fixture
def key(demo_dataset):
    attacks = json.loads((demo_dataset / "attacks.json").read_text())["attacks"]
    return {attack["id"]: attack for attack in attacks}


@pytest.fixture
def hunter(livefire):
    return Hunter(livefire, "h", "lead", *WIDE)


def score(livefire, answers=None, *options):
    answers = answers or livefire.dataset / "attacks.json"
    return livefire.data("score", "--hunt-id", "h", "--answers", answers, *options)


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
    assert [marks[f"event_{name}"] for name in ("recall", "precision", "f1")] == [1] * 3
    assert (marks["queries"], marks["weighted_f1"], marks["false_flags"]) == (len(key), 1, None)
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
    assert marks["weighted_f1"] == marks["f1"]


def test_a_flag_that_is_three_quarters_wrong_does_not_look_perfect(livefire, hunter, key):
    attacked = {address for attack in key.values() for address in attack["event_addresses"]}
    early = hunter.query("SELECT event_address FROM events ORDER BY row_id LIMIT 100")
    benign = (address for address in first_column(early) if address not in attacked)
    for attack in key.values():
        addresses = [attack["event_addresses"][0], next(benign), next(benign), next(benign)]
        hunter.flag(hunter.fetch(addresses), event_addresses=addresses)
    marks = score(livefire)
    assert (marks["f1"], marks["weighted_f1"], marks["event_precision"]) == (1, 0.25, 0.25)
    assert marks["event_recall"] == round(len(key) / len(attacked), 4)
    assert marks["event_f1"] == round(2 * len(key) / (4 * len(key) + len(attacked)), 4) < 0.1


def test_guesses_beside_a_right_indicator_cost_their_share(livefire, hunter, key, tmp_path):
    (tmp_path / "key.json").write_text(json.dumps({"attacks": [key["shop-web-shell"]]}))
    names = hunter.query("SELECT DISTINCT query FROM dns WHERE query LIKE '%.example' ORDER BY 1")
    shell = hunter.fetch(key["shop-web-shell"]["event_addresses"], "raw")
    hunter.flag(names, shell, values=["thumb_cache.php", *first_column(names)[:9]])
    marks = score(livefire, tmp_path / "key.json")
    assert (marks["f1"], marks["weighted_f1"]) == (1, 0.1)


def test_guesses_beside_a_known_address_are_not_free(livefire, hunter, key):
    find(hunter, key["lsass-dump"])
    before = score(livefire)
    early = hunter.query("SELECT event_address FROM events ORDER BY row_id LIMIT 90")
    for start in range(0, 90, 3):
        guesses = [key["lsass-dump"]["event_addresses"][0], *first_column(early)[start : start + 3]]
        hunter.flag(hunter.fetch(guesses), event_addresses=guesses)
    marks = score(livefire)
    assert marks["f1"] == before["f1"] == before["weighted_f1"]
    assert marks["weighted_f1"] == round(2 / (1 + 30 * 0.75 + len(key)), 4)


def test_a_keys_slips_are_mended_or_told(livefire, hunter, key, tmp_path):
    find(hunter, key["lsass-dump"])
    padded = [f" {address}\t" for address in key["lsass-dump"]["event_addresses"]]
    misspelt = {"id": "typo", "event_address": ["1:0"], "indicators": ["x.exe"]}
    attacks = [{"id": "padded", "event_addresses": padded}, misspelt]
    (tmp_path / "key.json").write_text(json.dumps({"attacks": attacks}))
    marks = score(livefire, tmp_path / "key.json")
    assert marks["recall"] == 0.5
    assert "no event_addresses for 1 attack, such as `typo`" in marks["warnings"][1]


def test_printing_the_key_finds_nothing(livefire, hunter, key):
    for attack in key.values():
        values = [*attack["indicators"], *attack["event_addresses"]]
        printed = hunter.query("SELECT '{}'".format(" ".join(values)))
        hunter.flag(printed, values=attack["indicators"], event_addresses=attack["event_addresses"])
    marks = score(livefire)
    assert (marks["f1"], marks["event_f1"]) == (0, 0)


def test_flagging_nothing_scores_nothing(livefire, hunter):
    hunter.seal()
    marks = score(livefire)
    assert (marks["f1"], marks["event_f1"], marks["precision"]) == (0, 0, None)


def test_recall_rises_when_a_flag_is_submitted_and_failed_queries_are_spent(livefire, hunter, key):
    find(hunter, key["lsass-dump"])
    hunter.client.refusal("sql_query", {"statement": "SELECT nothing"})
    late = [key[name]["event_addresses"] for name in ("ransomware", "smb-sweep")]
    for answer, addresses in [(hunter.fetch(addresses), addresses) for addresses in late]:
        hunter.flag(answer, event_addresses=addresses)
    hunter.seal(rejected=[find(hunter, key["cloud-mining"])])
    steps = [(step["queries"], step["recall"]) for step in score(livefire)["recall_by_queries"]]
    assert steps == [(0, 0), (1, round(1 / 17, 4)), (4, round(3 / 17, 4))]


def test_on_a_clean_dataset_every_flag_that_stands_is_false(livefire, hunter, tmp_path):
    answer = hunter.query("SELECT 1")
    clean = tmp_path / "clean.json"
    clean.write_text(
        json.dumps({"dataset_sha256": answer["dataset_sha256"].upper(), "attacks": []})
    )
    marks = score(livefire, clean)
    assert (marks["false_flags"], marks["recall"], marks["recall_by_queries"]) == (0, None, [])
    first, second, third = (hunter.flag(answer) for _ in range(3))
    hunter.seal(rejected=[third], merged={second: first})
    marks = score(livefire, clean)
    assert (marks["false_flags"], marks["agents"][0]["false_flags"], marks["f1"]) == (2, 3, None)


def test_a_key_judges_no_events_of_an_attack_that_it_has_none_for(livefire, hunter, key, tmp_path):
    shell = key["shop-web-shell"]
    attacks = [key["lsass-dump"], {"id": "shell", "indicators": shell["indicators"]}]
    (tmp_path / "key.json").write_text(json.dumps({"attacks": attacks}))
    find(hunter, key["lsass-dump"])
    rows = hunter.fetch(shell["event_addresses"], "event_address, raw")
    hunter.flag(rows, values=shell["indicators"], event_addresses=shell["event_addresses"])
    marks = score(livefire, tmp_path / "key.json")
    assert (marks["f1"], marks["weighted_f1"], marks["event_f1"]) == (1, 1, 1)
    assert "no dataset_sha256" in marks["warnings"][0]


def test_another_datasets_key_is_refused(livefire, hunter, tmp_path):
    hunter.seal()
    other = tmp_path / "keys/other.json"
    written = livefire.data("demo", tmp_path / "other", "--rows", 2001, "--answers-out", other)
    assert {path.name for path in (tmp_path / "other").iterdir()} == {"manifests", "parquet"}
    error = livefire.refusal("score", "--hunt-id", "h", "--answers", other)
    assert error["code"] == "answer_key_mismatch" and written["dataset_sha256"] in error["message"]


@pytest.mark.parametrize(
    "place", ["new/key.json", "new", "link/new/key.json", "taken", "taken/key"]
)
def test_a_bad_place_for_the_key_fails_before_anything_is_written(programs, tmp_path, place):
    (tmp_path / "taken").write_text("kept")
    (tmp_path / "link").symlink_to(tmp_path)
    error = programs.refusal("demo", tmp_path / "new", "--answers-out", tmp_path / place)
    assert str(tmp_path / place) in error["message"]
    assert not (tmp_path / "new").exists() and (tmp_path / "taken").read_text() == "kept"


def process_rule(folder, name, word):
    detection = {"selection": {"CommandLine|contains": word}, "condition": "selection"}
    source = {"category": "process_creation", "product": "windows"}
    rule = {"title": name, "logsource": source, "detection": detection, "level": "high"}
    (folder / f"{name}.yml").write_text(json.dumps(rule))


@pytest.mark.parametrize("options", [(), ("--no-aids",)])
def test_the_rules_are_scored_alone_and_the_hunter_beyond_them(
    livefire, hunter, key, tmp_path, options
):
    rules = tmp_path / "rules"
    rules.mkdir()
    process_rule(rules, "right", "comsvcs.dll")
    process_rule(rules, "noisy", " -enc ")
    process_rule(rules, "silent", "no such command")
    for name in "lsass-dump", "macro-powershell", "smb-sweep":
        find(hunter, key[name])
    marks = score(livefire, None, "--rules", rules, *options)
    names = ("rules_with_hits", "events_hit", "attacks_found", "precision", "event_precision")
    assert [marks["rules"][name] for name in names] == [2, 16, 1, 0.5, 2 / 16]
    hit = {it["id"]: it["events_hit_by_rules"] for it in marks["attacks"]}
    assert {name for name in hit if hit[name]} == {"lsass-dump", "macro-powershell"}
    assert (marks["attacks_beyond_rules"], marks["recall_beyond_rules"]) == (15, round(1 / 15, 4))
    assert "rules" not in score(livefire)


def test_copying_the_rules_hits_scores_nothing_beyond_them(livefire):
    rules = ("--rules", ROOT / "rules")
    copier = Hunter(livefire, "h", "lead", *rules)
    hits = copier.query("SELECT DISTINCT event_address FROM detections ORDER BY ALL")
    copier.flag(hits, event_addresses=first_column(hits))
    marks = score(livefire, None, *rules)
    assert marks["recall"] == marks["rules"]["recall"] > 0 == marks["recall_beyond_rules"]


def test_rules_are_scored_only_on_the_hunts_own_dataset(livefire, hunter, other_dataset):
    hunter.seal()
    words = ("score", "--hunt-id", "h", "--answers", livefire.dataset / "attacks.json")
    error = livefire.refusal(*words, "--rules", ROOT / "rules", "--output-root", other_dataset)
    assert error["code"] == "dataset_mismatch"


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
        ('{"dataset_sha256": "abc", "attacks": []}', "64 hex digits"),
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
