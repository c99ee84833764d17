"""`--rules`: which files count, where the hits are kept, and what `verify` makes of them."""

import fcntl
import json
import os

import pytest

from support.forger import altered, rewrite
from support.hunter import Hunter
from support.importing import import_files
from support.rules import rule, security_log, write_rules

LOG = [
    (0, 4625, {"TargetUserName": "ann", "IpAddress": "192.0.2.1"}),
    (1, 4688, {"NewProcessName": "C:\\W\\whoami.exe", "CommandLine": "whoami /all"}),
    (2, 4624, {"TargetUserName": "bo", "IpAddress": "192.0.2.15"}),
]
PROCESSES = {"product": "windows", "category": "process_creation"}
HITS = "SELECT rule_id, event_address FROM detections ORDER BY ALL"
FOUND = [["failure", "log.jsonl:1"], ["whoami", "log.jsonl:2"]]


@pytest.fixture
def rules(programs):
    programs.dataset = import_files(programs, {"log.jsonl": security_log(LOG)}).root
    tags = ["attack.discovery", "attack.t1033", "attack.T1059.001"]
    return write_rules(
        programs.home / "rules",
        rule("failure", {"EventID": 4625}),
        rule("whoami", {"Image|endswith": "\\whoami.exe"}, PROCESSES, tags=tags),
        rule("quiet", {"EventID": 1102}),
        rule("cloud", {"eventName": "x"}, {"product": "aws", "service": "cloudtrail"}),
        rule("broken", {"EventID|sounds": 1}),
    )


def ask(programs, statement, *options):
    return programs.data("query", "--statement", statement, *options)["rows"]


def digest(programs, rules):
    return programs.data("info", "--rules", rules)["rules_sha256"]


def test_a_hit_has_its_rule_and_its_event_and_each_rule_its_count_or_a_reason(programs, rules):
    hit = ask(programs, "FROM detections WHERE rule_id = 'whoami'", "--rules", rules)
    about = ["whoami", "The rule whoami", "high", "The author of whoami", ["T1033", "T1059.001"]]
    event = ["log.jsonl:2", "2024-03-18T09:00:01Z", "dc01", "JsonWinEventLog:Security"]
    assert hit == [about + event]
    assert ask(programs, "SELECT rule_id, hits, reason FROM rules", "--rules", rules) == [
        ["broken.yml", 0, "not loaded: Unknown modifier 'sounds'"],
        ["cloud", 0, "no events of product aws, service cloudtrail"],
        ["failure", 1, None],
        ["quiet", 0, None],
        ["whoami", 1, None],
    ]


def test_without_rules_or_without_aids_there_are_no_detections(programs, rules):
    for options in ([], ["--rules", rules, "--no-aids"]):
        refused = programs.refusal("query", "--statement", HITS, *options)
        assert refused["code"] == "relation_not_exposed"
        assert ("--rules" in refused["hint"]) == (not options)
        assert "detections" not in json.dumps(programs.data("schema", *options))
    assert "detections" in json.dumps(programs.data("schema", "--rules", rules))


def test_neither_other_files_nor_how_a_rule_is_saved_change_the_rule_set(programs, rules):
    before = digest(programs, rules)
    write_rules(rules / ".github", rule("hidden", {"EventID": 4624}))
    (rules / "README.md").write_text("detection: none")
    (rules / "info.yml").write_text("id: 1\nregression_tests_info: []\n")
    (rules / "loop").symlink_to(rules)
    (rules / "gone").symlink_to(rules / "nothing")
    os.mkfifo(rules / "pipe.yml")
    for name, encoding in [("failure.yml", "utf-16"), ("whoami.yml", "utf-8-sig")]:
        text = (rules / name).read_text()
        (rules / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert digest(programs, rules) == before
    assert ask(programs, HITS, "--rules", rules) == FOUND
    assert ask(programs, HITS, "--rules", rules / "failure.yml") == FOUND[:1]


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "No such file"), ("logs-0", "no Sigma rule")]
)
def test_a_folder_without_rules_is_refused(programs, rules, name, cause):
    refused = programs.refusal("info", "--rules", programs.home / name)
    assert refused["code"] == "rules_unreadable" and cause in refused["message"]


def test_hits_are_kept_with_the_index_and_computed_again_if_damaged_or_outdated(programs, rules):
    options = ["--rules", rules, "--index-dir", programs.home / "index"]
    counts = {"rules": 5, "rules_not_loaded": 1, "rules_with_hits": 2, "hits": 2}
    counts["rules_sha256"] = digest(programs, rules)
    done = programs.run("index", *options)
    assert json.loads(done.stdout)["detections"] == {"status": "computed", **counts}
    assert "1 rule not loaded, such as `broken.yml`" in done.stderr
    assert programs.data("index", *options)["detections"] == {"status": "current", **counts}

    for file in (programs.home / "index/detections").iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole.replace(b"whoami", b"whoami".upper()))
        assert file.read_bytes() != whole
        assert ask(programs, HITS, *options) == FOUND
        assert file.read_bytes() == whole

    for number in range(9):
        write_rules(rules, rule("quiet", {"EventID": [4624, number]}))
        assert len(ask(programs, HITS, *options)) == 3
    assert len(list((programs.home / "index/detections").iterdir())) == 2 * 8


def test_an_appended_batch_gets_hits_and_an_earlier_hunt_keeps_its_own(programs, rules):
    early = ["--rules", rules, "--hunt-id=early"]
    assert ask(programs, HITS, *early) == FOUND
    (programs.home / "more.jsonl").write_text(security_log([(9, 4625, {})]))
    programs.data("import", programs.home / "more.jsonl", "--into", programs.dataset, "--append")
    assert len(ask(programs, HITS, "--rules", rules)) == 3
    assert ask(programs, HITS, *early) == FOUND
    assert programs.data("verify", "--all", "--strict", *early)["verdicts"]["identical"] == 2


def test_a_server_answers_other_statements_while_the_rules_run(programs, rules):
    folder = programs.home / "index/detections"
    folder.mkdir(parents=True)
    # Holding the folder stands for another server that computes the same hits.
    held = os.open(folder, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    options = ["--rules", rules, "--index-dir", folder.parent, "--query-timeout-seconds=4"]
    client = programs.serve(*options)
    assert client.query("SELECT count(*) FROM processes")["rows"] == [[1]]
    pending = client.refusal("sql_query", {"statement": HITS})
    assert (pending["code"], "0 of 3 events" in pending["message"]) == ("detections_pending", True)
    os.close(held)
    programs.data("index", *options)
    assert client.query(HITS)["rows"] == FOUND


@pytest.fixture
def supplied(programs, rules):
    """The options of a sealed hunt that cites a view, detections and a lookup."""
    (programs.home / "iocs.txt").write_text("192.0.2.1\n203.0.113.9\n")
    supplied = ["--rules", rules, "--lookup", f"iocs={programs.home}/iocs.txt"]
    index = ["--index-dir", programs.home / "index"]
    programs.data("index", *supplied, *index)
    hunter = Hunter(programs, "h", "lead", *supplied, *index)
    answers = [
        hunter.query("SELECT event_address, command_line FROM processes"),
        hunter.query("SELECT title, author, list(event_address) FROM detections GROUP BY ALL"),
        hunter.query("SELECT event_address, value FROM entities JOIN iocs USING (value)"),
    ]
    addresses = ["log.jsonl:1", "log.jsonl:2"]
    hunter.flag(*answers, values=["whoami /all", "192.0.2.1"], event_addresses=addresses)
    hunter.seal()
    return supplied


def verify(programs, *options, exits=0):
    return programs.data("verify", "--hunt-id=h", "--all", "--strict", *options, exits=exits)


def test_a_hunt_that_cites_a_view_detections_and_a_lookup_verifies(programs, rules, supplied):
    verified = verify(programs, *supplied)
    assert (verified["verdicts"]["identical"], verified["flag_problems"]) == (3, [])
    settings = programs.records("h")[1]["settings"]
    assert settings["rules_sha256"] == digest(programs, rules)
    assert settings["lookups"]["iocs"]["columns"] == ["value"]


def test_what_was_not_supplied_leaves_only_its_own_queries_unverifiable(programs, supplied):
    verified = verify(programs, exits=1)
    view, detections, lookup = verified["queries"]
    assert (view["verdict"], verified["flag_problems"]) == ("identical", [])
    assert detections["verdict"] == lookup["verdict"] == "unverifiable"
    assert "--rules" in detections["reason"] and "--lookup" in lookup["reason"]


def test_a_changed_rule_or_lookup_is_noticed(programs, rules, supplied):
    (programs.home / "iocs.txt").write_text("192.0.2.1\n")
    assert verify(programs, *supplied, exits=1)["error"]["code"] == "lookup_mismatch"
    write_rules(rules, rule("quiet", {"EventID": 1103}))
    assert verify(programs, *supplied, exits=1)["error"]["code"] == "rules_mismatch"


def test_a_forged_hit_differs(programs, supplied):
    def forge(records):
        records[2]["rows"][0][0] = altered(records[2]["rows"][0][0])

    rewrite(programs, "h", forge)
    assert verify(programs, *supplied, exits=1)["queries"][1]["verdict"] == "differs"


def test_verify_neither_reads_nor_leaves_stored_hits(programs, supplied):
    verify(programs, *supplied)
    assert not list(programs.home.glob(".cache/**/detections"))
    for file in (programs.home / "index/detections").iterdir():
        file.write_bytes(b"damaged")
    verify(programs, *supplied, "--index-dir", programs.home / "index")
    assert {it.read_bytes() for it in (programs.home / "index/detections").iterdir()} == {
        b"damaged"
    }
