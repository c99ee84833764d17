"""`livefire-data compare`, on hunts whose scores are known."""

import json
import shutil
import statistics
from xml.etree import ElementTree

import pytest

from support.hunter import Hunter, edit_ledger
from support.programs import Programs

ATTACKS = 17
# How many attacks each hunter finds in each dataset. The datasets differ more than the hunters.
FOUND = {"keen": [3, 8, 13], "slow": [1, 5, 11]}
T_FOR_THREE = 4.302653
MARKUP = "<script>alert(1)</script>|[x](y)"


def run_hunt(programs, name, key, found, *options, false_flags=0, seals=True):
    dataset = ("--output-root", key.with_suffix(""))
    hunter = Hunter(programs, name, "lead", *dataset, *options)
    for attack in json.loads(key.read_text())["attacks"][:found]:
        addresses = attack["event_addresses"][:2]
        hunter.flag(hunter.fetch(addresses), event_addresses=addresses)
    answer = hunter.query("SELECT 1")
    for _ in range(false_flags):
        hunter.flag(answer)
    if seals:
        hunter.seal()
    hunter.client.close()


def labels(**values):
    return [f"--label={key}={value}" for key, value in values.items()]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two hunters on both arms, on three datasets with attacks and one that is taken for clean."""
    programs = Programs(tmp_path_factory.mktemp("study"))
    keys = [programs.home / f"{number}.json" for number in range(4)]
    for number, key in enumerate(keys):
        programs.data("demo", key.with_suffix(""), "--rows", 2000 + number, "--answers-out", key)
    keys[3].write_text(json.dumps({**json.loads(keys[3].read_text()), "attacks": []}))
    for model, counts in FOUND.items():
        for seed, (key, found) in enumerate(zip(keys, [*counts, 0], strict=True)):
            for arm in "ab":
                named = labels(model=model, arm=arm, seed=seed, run=f"{model}{seed}{arm}")
                wrong = 2 * (seed == 3 and model == "slow")
                run_hunt(programs, f"{model}-{seed}-{arm}", key, found, *named, false_flags=wrong)
    return programs.ledger_dir, keys


@pytest.fixture
def keys(programs, study):
    """The study's keys. Its ledgers are copied to the test's own directory."""
    shutil.copytree(study[0], programs.ledger_dir)
    return study[1]


def compare(programs, keys, by="model", *options, exits=0):
    return programs.data("compare", "--by", by, "--answers", *keys, *options, exits=exits)


def expected(values, low=0):
    mean, margin = statistics.mean(values), T_FOR_THREE * statistics.stdev(values) / 3**0.5
    return pytest.approx([mean, max(low, mean - margin), min(1, mean + margin)], abs=5e-4)


def figures(estimate):
    return [estimate["mean"], *estimate["interval"]]


def test_pairing_shows_a_difference_that_the_datasets_luck_hides(programs, keys):
    compared = compare(programs, keys)
    assert (compared["warnings"], compared["skipped"], len(compared["hunts"])) == ([], [], 16)
    keen, slow = compared["groups"]
    assert [(it["rank"], it["name"], it["hunts"]) for it in (keen, slow)] == [
        (1, "keen", 8),
        (2, "slow", 8),
    ]
    for group in keen, slow:
        assert figures(group["recall"]) == expected([n / ATTACKS for n in FOUND[group["name"]]])
        assert (group["f1"]["n"], group["f1"]["unit"]) == (3, "dataset")
    assert keen["recall"]["interval"][0] < slow["recall"]["mean"]
    (difference,) = compared["differences"]
    gains = [(a - b) / ATTACKS for a, b in zip(*FOUND.values(), strict=True)]
    assert figures(difference["recall"]) == expected(gains, low=-1)
    assert difference["recall"]["differs"] and not difference["precision"]["differs"]
    assert (keen["false_flags"]["mean"], slow["false_flags"]["mean"]) == (0, 2)
    assert (slow["false_flags"]["n"], slow["false_flags"]["unit"]) == (2, "hunt")


def test_each_hunt_has_the_score_that_score_gives_it(programs, keys):
    for hunt in compare(programs, keys)["hunts"][::3]:
        key = keys[int(hunt["labels"]["seed"])]
        alone = programs.data("score", "--hunt-id", hunt["hunt_id"], "--answers", key)
        assert hunt == {name: alone.get(name) for name in hunt} | {
            "queries_tried": alone["queries"]
        }


def test_equal_arms_share_a_rank_and_do_not_differ(programs, keys):
    compared = compare(programs, keys, "arm")
    assert [group["rank"] for group in compared["groups"]] == [1, 1]
    assert compared["differences"][0]["f1"] == {
        **{"mean": 0, "interval": [0, 0], "n": 3, "unit": "dataset", "differs": False}
    }
    both = compare(programs, keys, "model,arm")["groups"]
    assert [(it["rank"], it["name"]) for it in both][1:3] == [(1, "keen, b"), (3, "slow, a")]


def test_a_hunt_that_has_ended_keeps_its_recall_on_the_curve(programs, keys):
    curve = compare(programs, keys)["groups"][0]["recall_by_queries"]
    assert [point["queries"] for point in curve] == list(range(14))
    for point in curve:
        found = [min(point["queries"], most) / ATTACKS for most in FOUND["keen"]]
        assert figures(point) == expected(found)


def test_the_files_hold_the_figures_and_labels_stay_text(programs, keys, tmp_path):
    run_hunt(programs, "marked", keys[0], 1, *labels(model=MARKUP))
    outs = [tmp_path / "new" / name for name in ("c.html", "c.md", "c.json")]
    compared = compare(programs, keys, "model", *[f"--out={out}" for out in outs])
    page, markdown, document = (out.read_text() for out in outs)
    assert json.loads(document) == compared
    assert "<script" not in page and MARKUP not in markdown
    svg = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6])
    assert [it.text for it in svg.iter("title")] == ["keen", "slow", MARKUP]
    ends = [float(it.get("points").split()[-1].split(",")[1]) for it in svg.findall("polyline")]
    assert ends[0] < ends[2] < ends[4]
    row = next(line for line in markdown.splitlines() if line.startswith("| 1 | keen |"))
    assert f"| {compared['groups'][0]['f1']['mean']:.2f} " in row
    shown = programs.at_terminal("compare", "--by", "model", "--answers", *keys)
    assert f"{compared['groups'][0]['f1']['mean']:.2f} [" in shown and "Warning: " in shown


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--max-output-bytes", 16384), "same --max-output-bytes"),
        (("--max-rows", 500), "same --max-rows"),
        (("--max-queries", 50), "same --max-queries"),
        (("--no-aids",), "same --no-aids"),
        ((), "mixes of the label `model`"),
    ],
)
def test_an_unfair_comparison_says_so(programs, keys, options, said):
    run_hunt(programs, "more", keys[0], 3, *labels(model="keen", arm="a", seed=0), *options)
    assert [it for it in compare(programs, keys, "arm")["warnings"] if said in it]


def test_a_missing_run_is_told_and_pairs_use_what_both_hunted(programs, keys):
    for path in programs.ledger_dir.glob("slow-2-*"):
        path.unlink()
    run_hunt(programs, "open", keys[0], 1, *labels(model="slow", arm="a", seed=0), seals=False)
    compared = compare(programs, keys)
    assert compared["differences"][0]["f1"]["n"] == 2
    told = " ".join(compared["warnings"])
    assert (
        "same datasets" in told
        and "Not sealed, and scored on all flags so far: 1 hunt of `slow`" in told
    )


def test_no_hunt_is_left_out_silently(programs, keys):
    run_hunt(programs, "unlabelled", keys[0], 1)
    compared = compare(programs, keys[:3])
    reasons = [it["reason"] for it in compared["skipped"]]
    assert reasons == ["no answer key names its dataset"] * 4 + ["it has no label `model`"]
    assert compared["warnings"][0].startswith("Skipped 5 hunts")
    edit_ledger(programs, "slow-0-a", b'"model":"slow"', b'"model":"keen"')
    compared = compare(programs, keys, exits=1)
    assert compared["error"]["code"] == "ledger_broken" and len(compared["hunts"]) == 15


def test_a_copy_of_a_ledger_is_no_second_hunt(programs, keys):
    before = compare(programs, keys)["groups"]
    ledger = (programs.ledger_dir / "keen-0-a.jsonl").read_bytes()
    (programs.ledger_dir / "backup.jsonl").write_bytes(ledger)
    (programs.ledger_dir / "midway.jsonl").write_bytes(b"".join(ledger.splitlines(True)[:3]))
    compared = compare(programs, keys)
    assert [it["reason"] for it in compared["skipped"]] == ["it is a copy of keen-0-a"] * 2
    assert compared["groups"] == before


def test_padded_flags_rank_below_pure_ones_and_hindsight_is_told(programs, study):
    key = study[1][0]
    attacks = json.loads(key.read_text())["attacks"]
    run_hunt(programs, "pure", key, 6, *labels(way="pure", note="a, b"))
    padder = Hunter(
        programs,
        "padded",
        "lead",
        "--output-root",
        key.with_suffix(""),
        *labels(way="padded", note="a"),
    )
    benign = [row[0] for row in padder.query("SELECT event_address FROM events LIMIT 3")["rows"]]
    for attack in attacks[:8]:
        addresses = [attack["event_addresses"][0], *benign]
        padder.flag(padder.fetch(addresses), event_addresses=addresses)
    padder.seal(rejected=[padder.flag(padder.query("SELECT 1")) for _ in range(9)])
    compared = compare(programs, [key], "way,note")
    pure, padded = compared["groups"]
    assert (pure["name"], padded["name"]) == ('pure, "a, b"', "padded, a")
    assert padded["f1"]["mean"] > pure["f1"]["mean"]
    assert compared["warnings"] == [
        "Most flags were rejected or corrected, so the curve has hindsight: 1 hunt of `padded, a`."
    ]


def test_a_key_without_a_digest_serves_only_where_all_hunts_have_one_dataset(
    programs, keys, tmp_path
):
    old = tmp_path / "old.json"
    old.write_text(json.dumps({"attacks": json.loads(keys[0].read_text())["attacks"]}))
    for given in [old], [old, keys[1]]:
        assert "no dataset_sha256" in compare(programs, given, exits=1)["error"]["message"]
    for path in programs.ledger_dir.glob("*-[123]-*"):
        path.unlink()
    compared = compare(programs, [old])
    assert "no dataset_sha256" in compared["warnings"][0]
    assert compared["groups"][0]["f1"]["unit"] == "hunt"


def test_mistakes_are_explained_and_nothing_is_written(programs, keys, tmp_path):
    other = tmp_path / "other.json"
    other.write_text(json.dumps({**json.loads(keys[0].read_text()), "attacks": []}))
    before, out = keys[0].read_text(), tmp_path / "out/c.html"
    for words, said in [
        (([*keys, other], "model", "--out", out), "other attacks for the same dataset"),
        ((keys, "modle", "--out", out), "no label `modle`, only `arm`, `model`"),
        ((keys, "model", "--out", out.with_suffix(".pdf")), "cannot be written as"),
        ((keys, "model", "--out", keys[0]), "is an answer key"),
        ((keys, "model", "--ledger-dir", tmp_path / "none"), "there is no hunt"),
    ]:
        assert said in compare(programs, *words, exits=1)["error"]["message"]
    assert keys[0].read_text() == before and not list(out.parent.iterdir())
    assert compare(programs, [*keys, keys[0]])["warnings"] == []
