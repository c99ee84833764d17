"""Each gate is broken in turn, and the refusal names the file, the expectation and the finding."""

import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.datasets import BRONZE_SHA256, ROWS, TinyDataset, events

HOSTS = "SELECT host, count(*) FROM events GROUP BY host"


@pytest.fixture
def tiny(programs, tmp_path):
    dataset = TinyDataset(tmp_path / "output")
    programs.dataset = dataset.root
    return dataset


def assert_refused(programs, code, *mentions):
    error = programs.refusal("info")
    assert (error["stage"], error["code"]) == ("dataset", code), error
    for mention in mentions:
        assert str(mention) in error["message"]
    assert error["hint"]


def test_a_sound_dataset_passes_every_gate(programs, tiny):
    info = programs.data("info")
    assert (info["rows"], info["parquet_files"]) == (ROWS, 3)
    assert info["dataset_sha256"] == tiny.sha256()
    assert info["bronze_sha256"] == BRONZE_SHA256
    assert set(info["gates"].values()) == {"passed"}


def test_unconfirmed_keys_may_be_missing_and_unknown_ones_present(programs, tiny):
    tiny.edit("validation", sha256=..., duplicate_event_addresses=..., buckets=[{"id": 1}])
    tiny.edit("parquet", parquet_bytes=..., codec="zstd")
    info = programs.data("info")
    assert info["bronze_sha256"] is None
    assert info["dataset_sha256"] == tiny.sha256()
    assert {gate: state for gate, state in info["gates"].items() if state != "passed"} == {
        "no_duplicates_counted": "not_reported",
        "total_bytes": "not_reported",
    }


@pytest.mark.parametrize(
    ("manifest", "key", "value", "code", "found"),
    [
        ("validation", "sha256_valid", False, "bronze_not_valid", "false"),
        ("validation", "sha256_valid", "false", "bronze_not_valid", '"false"'),
        ("validation", "row_count_valid", False, "bronze_not_valid", "false"),
        ("validation", "row_count_valid", ..., "manifest_invalid", "none"),
        ("validation", "rows", -1, "manifest_invalid", "-1"),
        ("validation", "bronze_sha256", "abc", "manifest_invalid", '"abc"'),
        ("validation", "event_addresses_unique", False, "addresses_not_unique", "false"),
        ("validation", "duplicate_event_addresses", 7, "addresses_not_unique", "7"),
        ("validation", "duplicate_addresses", 7, "addresses_not_unique", "7"),
        ("parquet", "status", "FAIL", "conversion_not_passed", '"FAIL"'),
        ("parquet", "rows", 13, "manifests_disagree", "13"),
        ("parquet", "parquet_files", 4, "file_count_mismatch", "3"),
        ("parquet", "parquet_bytes", 1, "total_bytes_mismatch", ""),
    ],
)
def test_a_manifest_gate_refuses(programs, tiny, manifest, key, value, code, found):
    tiny.edit(manifest, **{key: value})
    assert_refused(programs, code, tiny.manifest(manifest), key, "expected", f"found {found}")


@pytest.mark.parametrize("text", ["", '{"rows": ', "[]", "{} {}"])
def test_a_manifest_that_is_not_an_object_is_named(programs, tiny, text):
    tiny.manifest("parquet").write_text(text)
    assert_refused(programs, "manifest_invalid", tiny.manifest("parquet"))


def test_a_missing_manifest_is_named(programs, tiny):
    tiny.manifest("parquet").unlink()
    assert_refused(programs, "dataset_file_missing", tiny.manifest("parquet"))


def test_a_lost_or_an_extra_file_is_refused(programs, tiny):
    extra = shutil.copy(tiny.files[0], tiny.files[0].with_name("copy.parquet"))
    assert_refused(programs, "file_count_mismatch", "expected 3", "found 4")
    extra.unlink()
    tiny.files[0].unlink()
    assert_refused(programs, "file_count_mismatch", "expected 3", "found 2")


@pytest.mark.parametrize(
    "below",
    [
        "manifests",
        "manifests/validation.json",
        "parquet",
        "parquet/events",
        "parquet/events/event_date=2018-08-21",
        "parquet/events/event_date=2018-08-21/part-00000.parquet",
    ],
)
def test_a_symlink_below_the_root_is_refused(programs, tiny, tmp_path, below):
    path = tiny.root / below
    path.symlink_to(path.rename(tmp_path / "outside"))
    assert_refused(programs, "dataset_path_not_plain", path, "found a symlink")


def test_a_pipe_is_refused_without_waiting_on_it(programs, tiny):
    for path in (tiny.files[0], tiny.manifest("parquet")):
        path.unlink()
        os.mkfifo(path)
        assert_refused(programs, "dataset_path_not_plain", path, "found a special file")


def test_the_root_may_be_reached_through_a_symlink(programs, tiny, tmp_path):
    programs.dataset = tmp_path / "link"
    programs.dataset.symlink_to(tiny.root)
    assert programs.data("info")["dataset_sha256"] == tiny.sha256()


def test_the_digest_follows_the_files_content(programs, tiny):
    before = programs.data("info")["dataset_sha256"]
    tiny.files[1].write_bytes(tiny.files[1].read_bytes().replace(b"web01", b"web02"))
    assert before != programs.data("info")["dataset_sha256"] == tiny.sha256()


def test_the_engine_must_count_the_stated_rows(programs, tiny):
    tiny.edit("validation", rows=ROWS + 1)
    tiny.edit("parquet", rows=ROWS + 1)
    assert_refused(programs, "row_count_mismatch", "parquet.json", "expected 13", "found 12")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_manifests_are_read_as_editors_save_them(programs, tiny, encoding):
    before = programs.data("info")
    for path in (tiny.manifest("validation"), tiny.manifest("parquet")):
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert programs.data("info") == before


def test_stray_files_are_ignored(programs, tiny):
    partition = tiny.files[0].parent
    (partition / "_temporary").mkdir()
    for folder in (tiny.root, tiny.root / "parquet", partition.parent, partition):
        for name in (".DS_Store", "_SUCCESS", "._part-00000.parquet", "Thumbs.db"):
            (folder / name).write_text("stray")
    shutil.copy(tiny.files[0], partition / "_temporary")
    reply = programs.data("query", "--statement", HOSTS)
    assert (reply["rows"], reply["dataset_sha256"]) == ([["web01", ROWS]], tiny.sha256())


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-20],
        lambda content: b"",
        lambda content: b"version https://git-lfs.github.com/spec/v1\n",
        lambda content: content[:-300] + b"\xff" * 292 + content[-8:],
    ],
    ids=["truncated", "empty", "not-parquet", "garbled-footer"],
)
def test_a_damaged_file_is_named(programs, tiny, damage):
    tiny.files[1].write_bytes(damage(tiny.files[1].read_bytes()))
    assert_refused(programs, "parquet_file_damaged", tiny.files[1])


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"price": [1.5]}),
        events(20).drop_columns("raw"),
        events(20).set_column(1, "row_id", pa.array(list("abcd"))),
    ],
    ids=["other-columns", "column-missing", "column-retyped"],
)
def test_a_foreign_file_is_named(programs, tiny, table):
    pq.write_table(table, tiny.files[0])
    assert_refused(programs, "parquet_file_foreign", tiny.files[0])


def test_events_exposes_columns_beyond_the_known_ones(programs, tiny):
    pq.write_table(events(22).append_column("bucket", pa.array([1, 2, 3, 4])), tiny.files[2])
    tiny.restate_size()
    reply = programs.data("query", "--statement", "SELECT count(*), max(bucket) FROM events")
    assert reply["rows"] == [[ROWS, 4]]


@pytest.mark.parametrize(
    ("name", "lookalike"),
    [
        ("out[1]", "out1"),
        ("out*", "out-more"),
        ("out?", "outs"),
        ('l\'été "2018" {a,b} %41', "other"),
        ("back\\slash", "back/slash"),
        ("host=elsewhere/tenant=a", "other"),
    ],
)
def test_the_files_queried_are_the_files_hashed(programs, tmp_path, name, lookalike):
    dataset = TinyDataset(tmp_path / name)
    TinyDataset(tmp_path / lookalike, host="decoy")
    programs.dataset = dataset.root
    reply = programs.data("query", "--statement", "SELECT * FROM events")
    assert [column["name"] for column in reply["columns"]][8:] == ["event_date"]
    assert [row[3] for row in reply["rows"]] == ["web01"] * ROWS
    assert reply["dataset_sha256"] == dataset.sha256()


@pytest.mark.parametrize("miss", ["parquet", "parquet/events", "botsv3.duckdb", ".."])
def test_a_near_miss_is_told_the_output_root(programs, tiny, miss):
    (tiny.root / "botsv3.duckdb").write_bytes(b"\0" * 8 + b"DUCK")
    error = programs.refusal("--output-root", tiny.root / miss, "info")
    assert error["code"] == "not_an_output_root"
    assert f"Point --output-root at {tiny.root} instead" in error["hint"]


def test_the_original_bots_directory_is_sent_to_open_bots(programs, tmp_path):
    (tmp_path / "botsv3/default").mkdir(parents=True)
    (tmp_path / "botsv3/default/indexes.conf").write_text("[botsv3]\n")
    error = programs.refusal("--output-root", tmp_path / "botsv3", "info")
    assert "original BOTS v3" in error["message"]
    assert "open-bots" in error["hint"]


def test_a_missing_root_suggests_the_demo(programs, tmp_path):
    error = programs.refusal("--output-root", tmp_path / "nowhere", "info")
    assert error["code"] == "dataset_not_found"
    assert "--demo" in error["hint"]


def overwrite_keeping_size_and_time(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"web01", b"web02"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_by_rename(path):
    other = shutil.copy2(path, path.with_name("other"))
    overwrite_keeping_size_and_time(other)
    other.replace(path)


@pytest.mark.parametrize("change", [overwrite_keeping_size_and_time, replace_by_rename, os.unlink])
def test_a_file_changed_after_binding_gives_no_rows(programs, tiny, change):
    client = programs.serve()
    assert client.query(HOSTS)["rows"] == [["web01", ROWS]]
    change(tiny.files[1])
    for _ in range(2):
        error = client.refusal("sql_query", {"statement": HOSTS})
        assert (error["stage"], error["code"]) == ("dataset", "dataset_changed")
        assert ".parquet" not in str(error)
    assert str(tiny.files[1]) in client.stderr()


def test_a_new_file_or_mode_after_binding_changes_nothing(programs, tiny):
    client = programs.serve()
    client.query(HOSTS)
    tiny.files[0].chmod(0o444)
    pq.write_table(events(20, host="late"), tiny.files[0].with_name("late.parquet"))
    assert client.query(HOSTS)["rows"] == [["web01", ROWS]]


def test_a_vague_key_that_disagrees_is_noted_and_locks_nobody_out(programs, tiny):
    tiny.edit("validation", sha256={"export": "x"}, duplicate_event_addresses=..., duplicates=12)
    tiny.edit("parquet", parquet_bytes=..., compressed_bytes=1)
    info = programs.data("info")
    assert (info["bronze_sha256"], info["dataset_sha256"]) == (None, tiny.sha256())
    assert {info["gates"][gate] for gate in ("no_duplicates_counted", "total_bytes")} == {
        "not_reported"
    }
    assert [note.split("`")[1] for note in info["gate_notes"]] == [
        "duplicates",
        "sha256",
        "compressed_bytes",
    ]
    assert programs.data("catalogue")["dataset_sha256"] == tiny.sha256()
