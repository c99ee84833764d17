"""`livefire-data disguise`: the hunt stays the same, and what a model could remember does not."""

import json
import os
import re
import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.disguising import Disguised
from support.importing import Imported, import_files
from support.log_cases import read_cases
from support.programs import CLI, Programs

CASES = Path(__file__).resolve().parents[1] / "log-cases"
LOGON = "2024-03-18T09:15:02Z web01 sshd[1]: Accepted password for {} from 10.1.2.3 port 5 ssh2\n"


@pytest.fixture(scope="module")
def key(demo_dataset):
    return json.loads((demo_dataset / "attacks.json").read_text())


@pytest.fixture(scope="module")
def demo(demo_dataset, tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("disguise"))
    keys = ["--answers", demo_dataset / "attacks.json", "--answers-out", programs.home / "key.json"]
    yield Disguised(programs, demo_dataset, programs.home / "copy", *keys)
    programs.close()


@pytest.fixture
def small(programs):
    return import_files(programs, {"auth.log": LOGON.format("alice") + LOGON.format("bert-jan")})


def files_of(root):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def test_the_demo_keeps_its_shape_and_loses_its_names(demo, key):
    demo.check_events()
    demo.check_key(key)
    assert demo.view_counts(demo.root) == demo.view_counts(demo.original)
    assert demo.names_left() == set()
    assert {"root", "system", "test"} <= demo.kept
    assert not re.search("finance01|web01|svc-backup|helpdesk-tmp", json.dumps(demo.key))


def test_a_perfect_hunt_scores_in_full_with_the_mapped_key_only(demo):
    marks = demo.perfect_score()
    assert [marks[name] for name in ("recall", "precision", "f1")] == [1, 1, 1]
    answers = demo.original / "attacks.json"
    refusal = demo.programs.refusal("score", "--hunt-id", "perfect", "--answers", answers)
    assert refusal["code"] == "answer_key_mismatch"


def test_the_originals_answers_score_badly(demo, key):
    """The hunter knows each attack's addresses, and the hosts, users and IPs of its key by heart."""
    entities = demo.original_entities("host", "user", "ip") - demo.kept
    hunter, searched = demo.hunt("by-heart"), 0
    for attack in key["attacks"]:
        words = {*attack["indicators"], *re.split(r"[ ;']", attack["title"])} & entities
        searched += len(words)
        tests = [
            f"has_ip(raw, '{w}')" if w[0].isdigit() else f"has_text(raw, '{w}')" for w in words
        ]
        tests += [f"host = '{word}'" for word in words]
        tests.append(f"event_address IN {tuple([*attack['event_addresses'], ''])}")
        statement = f"SELECT event_address FROM events WHERE {' OR '.join(tests)} LIMIT 200"
        answer = hunter.query(statement)
        found = [row[0] for row in answer["rows"]]
        remembered = attack["event_addresses"][:200]
        hunter.flag(answer, values=sorted(words) or ["-"], event_addresses=found or remembered)
    hunter.seal()
    assert searched >= 15
    assert demo.score("by-heart")["recall"] < 0.15


def test_a_seed_gives_one_copy_whatever_the_threads(programs, tmp_path):
    original = Imported(programs, tmp_path / "cases", CASES).root
    before = files_of(original)
    first, other = (Disguised(programs, original, tmp_path / f"{n}", seed=n) for n in (1, 2))
    command = [CLI, "disguise", "--output-root", original, "--seed=1", "--into", tmp_path / "again"]
    one_core = {min(os.sched_getaffinity(0))}
    again = subprocess.run(
        command,
        env=programs.env(),
        capture_output=True,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, one_core),
    )
    assert json.loads(again.stdout)["dataset_sha256"] == first.reply["dataset_sha256"]
    for column in ("host", "event_address"):
        ours, theirs = (set(it.pairs(f"b.{column}", "a.host = 'web01'")) for it in (first, other))
        assert ours and not ours & theirs
    assert files_of(original) == before


def test_every_format_reads_the_same_and_imports_at_its_new_time(programs, tmp_path):
    original = Imported(programs, tmp_path / "cases", CASES)
    copy = Disguised(programs, original.root, tmp_path / "copy")
    copy.check_events()
    assert copy.view_counts(copy.root) == copy.view_counts(copy.original)
    assert copy.names_left() == set()

    # An event of a line-based format is a log by itself, if its line states its whole time.
    names = [case["file"] for case in read_cases(CASES) if not case["options"]]
    lines = "a.raw_bytes, b.raw_bytes, epoch_us(a.event_time), epoch_us(b.event_time)"
    events = copy.pairs(lines, "list_contains($1, a.source) AND a.event_time IS NOT NULL", names)
    times = []
    for side in (0, 1):
        logs = {f"{n:04}.log": event[side] + b"\n" for n, event in enumerate(events)}
        imported = import_files(programs, logs).root
        rows = copy.sql(imported, "SELECT source, epoch_us(event_time) FROM events")
        times.append({int(source[:4]): time for source, time in rows if source[:4].isdigit()})
    whole = [n for n, event in enumerate(events) if times[0].get(n) == event[2]]
    whole = [n for n in whole if re.search(rb"20[12]\d|17\d{8}", events[n][0])]
    assert len(whole) > 100
    wrong = [events[n][1] for n in whole if times[1].get(n) != events[n][3]]
    # With a day up to 12, a date such as 08/12/2019 no longer shows its order to import.
    assert [line for line in wrong if not re.search(rb"\b\d\d?[/.]\d\d?[/.]20\d\d", line)] == []


def test_the_source_may_be_the_demo_or_a_catalogue(programs, demo, small, tmp_path):
    built_in = programs.data("disguise", "--demo", "--seed=1", "--into", tmp_path / "a")
    assert built_in["dataset_sha256"] == demo.reply["dataset_sha256"]
    assert programs.data("redact", "--demo", "--into", tmp_path / "b")["rows"] == built_in["rows"]
    catalogue = programs.by_catalogue(small.root, "--output-root", small.root)
    listed = programs.data("disguise", *catalogue, "--seed=1", "--into", tmp_path / "c")
    plain = Disguised(programs, small.root, tmp_path / "d").reply
    assert listed["dataset_sha256"] == plain["dataset_sha256"]


def test_nothing_beside_the_events_tells_of_the_original(programs, small, tmp_path):
    copy = Disguised(programs, small.root, tmp_path / "copy", seed=987654321)
    told = "".join(f"{path.relative_to(copy.root)}" for path in files_of(copy.root))
    told += b"".join(files_of(copy.root / "manifests").values()).decode()
    digests = re.findall(r"[0-9a-f]{64}", str(files_of(small.root / "manifests")))
    assert digests
    for secret in [*digests, small.reply["dataset_sha256"], "auth.log", "987654321", "2024-03"]:
        assert secret not in told


def test_nulls_odd_bytes_and_further_columns_survive(programs, small, tmp_path):
    (file,) = small.root.glob("parquet/events/*/*.parquet")
    table = pq.ParquetFile(file).read()
    time = datetime(2024, 3, 18, 9, 15, 2, tzinfo=UTC)
    changes = {
        "host": pa.array([None, "web01"]),
        "raw": pa.array([LOGON.format("alice") + "\ufffd", None]),
        "raw_bytes": pa.array([LOGON.format("alice").encode() + b"\xff", None]),
        "event_time": pa.array([time, None], table["event_time"].type),
        "tags": pa.array([["by Alice", None], None]),
        "seen": pa.array([time, None], pa.timestamp("ms", "UTC")),
        "day": pa.array([time.date(), None]),
    }
    pq.write_table(pa.table({name: table[name] for name in table.column_names} | changes), file)
    manifest = small.root / "manifests/parquet.json"
    stated = json.loads(manifest.read_text()) | {"parquet_bytes": file.stat().st_size}
    manifest.write_text(json.dumps(stated))

    copy = Disguised(programs, small.root, tmp_path / "copy")
    (file,) = copy.root.glob("parquet/events/*/*.parquet")
    first, second = pq.ParquetFile(file).read().to_pylist()
    user = re.search(r"for (acct\d+) from", first["raw"])[1]
    assert first["raw_bytes"] == first["raw"][:-1].encode() + b"\xff"
    assert (first["host"], first["tags"]) == (None, [f"by {user.title()}", None])
    assert (first["event_time"] - time).days == copy.reply["shift_days"]
    assert (first["seen"], first["day"]) == (first["event_time"], first["event_time"].date())
    assert [name for name in changes if second[name] is not None] == ["host"]


def test_an_indicator_that_is_part_of_a_name_follows_it(programs, small, tmp_path):
    attack = {"id": "a", "event_addresses": ["auth.log:2"], "indicators": ["for bert", "10.1.2."]}
    (tmp_path / "key.json").write_text(json.dumps({"attacks": [attack], "benign": ["auth.log:1"]}))
    options = ["--answers", tmp_path / "key.json", "--name", "Globex"]
    copy = Disguised(programs, small.root, tmp_path / "copy", *options)
    (first, _), (_, raw) = copy.pairs("b.event_address, b.raw")
    expected = list(re.search(r"(for acct\d+) from (\S+)", raw).groups())
    assert (copy.key["attacks"][0]["indicators"], copy.key["benign"]) == (expected, [first])
    assert copy.reply["answers"] == str(copy.root / "attacks.json")
    warnings = " ".join(copy.reply["warnings"])
    assert "--answers-out" in warnings and "replaced nothing" in warnings


def test_a_refusal_leaves_nothing(programs, small, demo_dataset, tmp_path):
    key = {"attacks": [{"id": "a", "event_addresses": ["auth.log:3"]}]}
    (tmp_path / "key.json").write_text(json.dumps(key))
    lacking, out = ["--answers", tmp_path / "key.json"], tmp_path / "out"
    out.mkdir()
    for options, code, cause in [
        ([*lacking, "--answers-out", out / "key.json"], "answer_key_mismatch", "auth.log:3"),
        (["--answers", demo_dataset / "attacks.json"], "answer_key_mismatch", "dataset_sha256"),
        (["--answers", tmp_path / "absent"], "invalid_answer_key", "absent"),
        ([*lacking, "--answers-out", small.root / "key.json"], "invalid_argument", "inside"),
        (["--name", "user"], "invalid_argument", "--name"),
        (["--hunt-id", "h"], "hunt_pinned", "disguise"),
        (["--into", small.root / "copy"], "invalid_argument", "inside"),
        (["--into", demo_dataset], "destination_not_empty", "exists"),
    ]:
        into = [] if "--into" in options else ["--into", out / "copy"]
        error = programs.refusal(
            "disguise", "--output-root", small.root, "--seed=1", *into, *options
        )
        assert error["code"] == code and cause in error["message"], error
        assert list(out.iterdir()) == []


@pytest.mark.parametrize("phase", ["Reading", "Copying"])
def test_ctrl_c_leaves_nothing(livefire, tmp_path, phase):
    out = tmp_path / "out"
    out.mkdir()
    keys = ["--answers", livefire.dataset / "attacks.json", "--answers-out", out / "key.json"]
    command = [CLI, "disguise", "--seed=1", "--into", out / "copy", *keys]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=livefire.env(), text=True, **pipes) as process:
        next(line for line in process.stderr if line.startswith(phase))
        process.send_signal(signal.SIGINT)
        reply, _ = process.communicate()
    assert json.loads(reply)["error"]["code"] == "import_interrupted"
    assert list(out.iterdir()) == []
