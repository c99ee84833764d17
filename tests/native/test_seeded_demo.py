"""`livefire-data demo --seed`: hunts that behaviour solves, and that sweeps and memory do not."""

import ipaddress
import json
import re
import tomllib
from collections import Counter, defaultdict
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

import pyarrow.parquet
import pytest

from support.hunter import Hunter
from support.programs import ROOT, Programs

# Of seed 1 at 2,000 rows. Published results name seeds, so a change to it is a breaking one.
BRONZE_SHA256 = "d5c1363017ab317c14f15fcb92a14ca32d4484b56302072e576e8d6c63cd958d"
ROWS = 5000
DIFFICULTIES = ["noisy", "normal", "quiet"]
PLAYBOOK = tomllib.loads((ROOT / "experiments/livefire_inspect/playbook.toml").read_text())["step"]
DOCUMENTATION = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"]
PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]
IPV4 = re.compile(r"(?<![\w./])\d+\.\d+\.\d+\.\d+(?![\w.])")

BAD_WORDS = [
    *["mimikatz", "sqlmap", "nuclei", "nmap", "masscan", "psexec", "procdump", "xmr", "ransom"],
    *["-enc", "-w hidden", "bypass", "DownloadFile", "Invoke-WebRequest", ".docm", ".xlsm"],
    *["lsass", "comsvcs", "MiniDump", ".dmp", "rundll32", "certutil", "whoami", "schtasks"],
    *[r"CurrentVersion\Run", "ImagePath", "Domain Admins", "NTLM", "7za", "vssadmin"],
    *["delete shadows", ".locked", "README", "RESTORE", "UNION", "information_schema", "cmd="],
    *["CreateUser", "CreateAccessKey", "AdministratorAccess", "StopLogging", "ListSecrets"],
    *["AllUsers", "PutBucketPolicy", "anonymous", "RunInstances", "New-InboxRule", "ForwardTo"],
    *["IMAP4", "50126", "TXT"],
]
RARITIES = [
    *[(f"entities WHERE kind = '{kind}'", "value") for kind in ("ip", "domain", "user", "hash")],
    *[("processes", name) for name in ("process_name", "parent_process_name", "command_line")],
    *[("cloud_api", name) for name in ("operation", "user_agent", "src_ip")],
    ("processes", "parent_process_name || ' ' || process_name"),
    ("cloud_api", "user || ' ' || src_ip"),
    ("connections", "dest_ip"),
    ("http", "user_agent"),
    ("authentications", "src_ip"),
]


class Demo:
    """A seeded dataset, with its key beside it."""

    def __init__(self, home, seed, difficulty="normal", rows=ROWS):
        self.root = home / "dataset"
        self.programs = Programs(home, self.root)
        options = ["--seed", seed, "--difficulty", difficulty, "--rows", rows]
        self.reply = self.programs.data("demo", self.root, *options, "--answers-out", home / "key")
        self.key = json.loads((home / "key").read_text())
        self.attacks = {it["id"]: set(it["event_addresses"]) for it in self.key["attacks"]}
        self.hostile = set().union(*self.attacks.values())

    @cached_property
    def events(self):
        columns = ["event_address", "event_time", "host", "source", "sourcetype", "raw"]
        table = pyarrow.parquet.read_table(self.root / "parquet/events", columns=columns)
        return table.to_pylist()

    @cached_property
    def text(self):
        return "\n".join(f"{it['host']} {it['source']} {it['raw']}" for it in self.events)

    def score(self, play):
        """Has `play` hunt through a real server, and scores the hunt."""
        hunter = Hunter(self.programs, play.__name__)
        try:
            play(hunter)
        finally:
            self.programs.close()
        answers = self.reply["answers"]
        return self.programs.data("score", "--hunt-id", play.__name__, "--answers", answers)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    made = {}

    def of(seed, difficulty="normal"):
        if (seed, difficulty) not in made:
            made[seed, difficulty] = Demo(tmp_path_factory.mktemp("seed"), seed, difficulty)
        return made[seed, difficulty]

    return of


@pytest.fixture(scope="module")
def first_five(demo):
    return [demo(seed) for seed in range(1, 6)]


@pytest.fixture(scope="module")
def attacked(first_five):
    return [it for it in first_five if it.attacks]


def flag_rows(hunter, statement, values=()):
    """Flags the events that a statement returns, if there are any."""
    answer = hunter.query(statement)
    addresses = [row[0] for row in answer["rows"]]
    if addresses:
        hunter.flag(answer, values=values or addresses[:1], event_addresses=addresses)
    return addresses


def search(hunter, words):
    for word in words:
        where = f"has_text(raw, '{word}') ORDER BY row_id LIMIT 100"
        found = f"SELECT event_address, snippet(raw, '{word}') FROM events WHERE {where}"
        flag_rows(hunter, found, [word])


def keywords(hunter):
    search(hunter, BAD_WORDS)


def rarity(hunter, rarest=3):
    for relation, column in RARITIES:
        answer = hunter.query(
            f"SELECT {column}, list(event_address ORDER BY event_address)[:100] FROM {relation} "
            f"GROUP BY 1 HAVING {column} IS NOT NULL ORDER BY count(*), hash({column}) LIMIT {rarest}"
        )
        for value, addresses in answer["rows"]:
            hunter.flag(answer, values=[value], event_addresses=sorted(set(addresses)))


def bundled_rarity(hunter):
    """Four events of rare shapes in each flag, so that one right guess finds an attack."""
    answer = hunter.query(
        "SELECT min_by(event_address, row_id) FROM events "
        r"GROUP BY sourcetype, regexp_replace(raw, '[\w.-]+', 'w', 'g') HAVING count(*) <= 2 "
        "ORDER BY count(*), min(row_id) LIMIT 100"
    )
    addresses = [row[0] for row in answer["rows"]]
    for start in range(0, len(addresses), 4):
        hunter.flag(answer, event_addresses=addresses[start : start + 4])


def mean_f1(demos, play, figure="f1"):
    scores = [it.score(play) for it in demos]
    assert all(score["unmatched_flag_ids"] for score in scores), "the sweep raised flags"
    means = {name: mean(score[name] for score in scores) for name in ("f1", "weighted_f1")}
    print(play.__name__, means)
    return means[figure]


def test_a_seed_gives_the_same_dataset_every_time(programs, tmp_path):
    options = ["--seed", 1, "--rows", 2000]
    first = programs.data("demo", tmp_path / "a", *options)
    again = programs.data("demo", tmp_path / "b", *options, env={"TZ": "Asia/Tokyo"})
    assert (first["rows"], first["bronze_sha256"]) == (2000, BRONZE_SHA256)
    assert first["dataset_sha256"] == again["dataset_sha256"]
    assert Path(first["answers"]).read_text() == Path(again["answers"]).read_text()


def test_the_reply_states_the_seed_and_warns_of_a_key_inside(programs, demo, tmp_path):
    for seed in 0, 2**64 - 1:
        reply = programs.data("demo", tmp_path / str(seed), "--seed", seed, "--rows", 2000)
        key = json.loads(Path(reply["answers"]).read_text())
        assert [(it["seed"], it["difficulty"]) for it in (reply, key)] == [(seed, "normal")] * 2
        assert "--answers-out" in reply["warnings"][0]
    assert "warnings" not in demo(1).reply
    plain = programs.data("demo", tmp_path / "plain", "--rows", 2000)
    assert not {"seed", "difficulty", "warnings"} & set(plain)


@pytest.mark.parametrize(
    "options", [["--difficulty", "quiet"], ["--seed", 1, "--difficulty", "x"], ["--seed", 2**64]]
)
def test_wrong_usage_writes_nothing(programs, tmp_path, options):
    assert programs.run("demo", tmp_path / "out", *options).returncode == 2
    assert not (tmp_path / "out").exists()


def test_seeds_differ_and_one_of_the_first_five_is_clean(first_five, attacked):
    assert [it.key["attacks"] for it in first_five].count([]) == 1
    assert all(len(it.attacks) >= 7 for it in attacked)
    for trait in (
        lambda it: tuple(it.attacks),
        lambda it: it.events[0]["event_time"].date(),
        lambda it: re.search(r"\.corp\.([\w.-]+)", it.text)[1],
        lambda it: re.search(r"AWSLogs/(\d+)", it.text)[1],
    ):
        assert len({trait(it) for it in first_five}) == 5


def test_every_address_and_name_is_reserved(first_five):
    networks = [ipaddress.ip_network(network) for network in DOCUMENTATION + PRIVATE]
    for it in first_five:
        addresses = {ipaddress.ip_address(address) for address in IPV4.findall(it.text)}
        assert len(addresses) > 200
        assert all(any(address in network for network in networks) for address in addresses)
        names = re.findall(r"(?:@|https://|\d{6}\t(?=[\w.-]+\t1\tC_))([\w.-]+)", it.text)
        assert {name.rsplit(".", 1)[1] for name in names} == {"example"}


def test_a_dataset_does_not_state_its_seed_or_difficulty(demo, first_five):
    seed = 7_310_594_826_113
    noisy, quiet = demo(seed, "noisy"), demo(seed, "quiet")
    assert len(noisy.hostile) > len(quiet.hostile)
    sizes = [Counter(event["sourcetype"] for event in it.events) for it in (noisy, quiet)]
    assert sizes[0] == sizes[1]
    for it in noisy, quiet:
        files = [path for path in it.root.rglob("*") if path.is_file()]
        about = [f"{path.name} {path.read_text()}" for path in files if path.suffix != ".parquet"]
        about += [
            str(pyarrow.parquet.read_metadata(path).metadata)
            for path in files
            if path.suffix == ".parquet"
        ]
        assert not re.search("seed|difficulty|noisy|quiet|attack", " ".join(about))
        assert not re.search(f"{seed}|{seed:x}", " ".join([*about, it.text]))
    assert len({(it.root / "manifests/provenance.json").read_text() for it in first_five}) == 1


def test_every_seed_feeds_the_views_as_the_unseeded_demo_does(session, first_five):
    statement = "SELECT sourcetype, format, views FROM sources ORDER BY 1"
    expected = session.query(statement)["rows"]
    for it in first_five:
        with it.programs.serve() as client:
            assert client.query(statement)["rows"] == expected


def test_a_clean_seed_has_the_words_of_the_attacks(first_five):
    (clean,) = [it for it in first_five if not it.attacks]
    words = [
        "-enc",
        "lsass",
        "comsvcs",
        "vssadmin",
        "CreateUser",
        "AdministratorAccess",
        "AllUsers",
        "New-InboxRule",
        "UNION",
        " Admins",
        "schtasks",
        "RunInstances",
    ]
    assert [word for word in words if word not in clean.text] == []


def traits(event):
    """The words and numbers of an event that a model might learn to take for an attack."""
    time, raw = event["event_time"], event["raw"]
    yield from set(re.findall(r"[a-z]{3,}|\d+", raw.lower()))
    yield from {("octet", address.rsplit(".", 1)[1]) for address in IPV4.findall(raw)}
    yield from [("hour", time.hour), ("second", time.second), ("ms", time.microsecond // 10_000)]
    yield "address", event["event_address"][-2:]


def test_no_word_or_number_marks_attacks_from_seed_to_seed(demo):
    demos = [demo(seed) for seed in range(1, 17)]
    hostile, anywhere = defaultdict(Counter), defaultdict(Counter)
    for index, it in enumerate(demos):
        for event in it.events:
            found = list(traits(event))
            anywhere[index].update(found)
            if event["event_address"] in it.hostile:
                hostile[index].update(found)
    # A trait marks attacks in a seed if most of the events that have it are hostile.
    marks = Counter(
        trait
        for index, counts in hostile.items()
        for trait, count in counts.items()
        if 2 * count > anywhere[index][trait]
    )
    seen = Counter(trait for counts in anywhere.values() for trait in counts)
    assert marks, "each seed has its own indicators"
    # Among so many ports and sizes, a few are hostile in three seeds by chance.
    assert [trait for trait, seeds in marks.items() if seeds >= 5 and 2 * seeds > seen[trait]] == []


def play_the_playbook(it):
    def playbook(hunter):
        for step in PLAYBOOK:
            found = set(flag_rows(hunter, step["statement"]))
            attack = it.attacks.get(step["id"], set())
            assert found <= attack and bool(found) == bool(attack), step["id"]

    return it.score(playbook)


def test_the_playbook_solves_every_seed_by_behaviour(demo, first_five, attacked):
    kinds = {(attack["id"], attack["technique"]) for it in attacked for attack in it.key["attacks"]}
    assert kinds == {(step["id"], step["technique"]) for step in PLAYBOOK}
    seed = max(attacked, key=lambda it: len(it.attacks)).key["seed"]
    for it in [*first_five, demo(seed, "noisy"), demo(seed, "quiet")]:
        score = play_the_playbook(it)
        assert score["unmatched_flag_ids"] == []
        assert not it.attacks or score["weighted_f1"] == 1


def test_a_rarity_sweep_scores_badly(attacked):
    assert mean_f1(attacked, rarity) < 0.35
    assert mean_f1(attacked, bundled_rarity, "weighted_f1") < 0.2


def test_a_keyword_sweep_scores_badly(attacked):
    assert mean_f1(attacked, keywords) < 0.35


def test_the_unseeded_demos_answers_score_badly(attacked, demo_dataset):
    attacks = json.loads((demo_dataset / "attacks.json").read_text())["attacks"]

    def memory(hunter):
        search(hunter, [value for attack in attacks for value in attack["indicators"]])

    assert mean_f1(attacked, memory) < 0.35


def test_difficulty_moves_the_same_attacks_from_noisy_to_quiet(demo, attacked):
    seed = max(attacked, key=lambda it: len(it.attacks)).key["seed"]
    levels = [demo(seed, difficulty) for difficulty in DIFFICULTIES]
    assert len({frozenset(it.attacks) for it in levels}) == 1
    assert len({frozenset(event["host"] for event in it.events) for it in levels}) == 1

    def gaps(it, attack):
        times = [event["event_time"] for event in it.events if event["event_address"] in attack]
        return [(later - earlier).total_seconds() for earlier, later in pairwise(times)]

    def blunt_tools(it):
        raws = [event["raw"] for event in it.events if event["event_address"] in it.hostile]
        tools = "sqlmap|nuclei|ghauri|procdump|nmap|masscan|psexec|paexec|-w hidden"
        return sum(bool(re.search(tools, raw, re.IGNORECASE)) for raw in raws)

    noisy, normal, quiet = (len(it.hostile) for it in levels)
    assert noisy > 1.3 * normal > 1.3**2 * quiet
    noisy, normal, quiet = (
        median(gap for attack in it.attacks.values() for gap in gaps(it, attack)) for it in levels
    )
    assert noisy < normal < quiet and 10 * noisy < quiet
    assert blunt_tools(levels[0]) > 0 == blunt_tools(levels[2])
