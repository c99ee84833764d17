"""Catalogue mode binds the same files under the same digest, and refuses any others."""

import json
import shutil

import pytest

from support.datasets import BRONZE_SHA256, ROWS, TinyDataset


class Snapshot:
    """A dataset's Parquet files with no manifests, and their catalogue."""

    def __init__(self, programs, folder):
        self.original = TinyDataset(folder / "output")
        self.catalogue = programs.data("--output-root", self.original.root, "catalogue")
        self.root = shutil.copytree(self.original.root / "parquet", folder / "snapshot")
        self.second = self.root / self.catalogue["objects"][1]["path"]
        self.file = folder / "catalogue.json"

    def options(self, root=None, **write_options):
        self.file.write_text(json.dumps(self.catalogue, indent=2), **write_options)
        return "--catalogue", self.file, "--data-root", root or self.root


@pytest.fixture
def snapshot(programs, tmp_path):
    return Snapshot(programs, tmp_path)


def test_a_catalogue_binds_the_same_dataset(programs, snapshot):
    for root in (snapshot.root, snapshot.original.root):
        info = programs.data(*snapshot.options(root), "info")
        assert (info["rows"], info["bronze_sha256"]) == (ROWS, BRONZE_SHA256)
        assert info["dataset_sha256"] == snapshot.original.sha256()
        assert info["gates"]["file_digests"] == "passed"
        assert info["gates"]["bronze_valid"] == "not_reported"
    assert programs.data(*snapshot.options(), "catalogue") == snapshot.catalogue


def test_a_catalogue_is_read_as_editors_save_it(programs, snapshot):
    snapshot.catalogue["objects"].reverse()
    snapshot.catalogue["publisher"] = "unknown keys are ignored"
    options = snapshot.options(encoding="utf-8-sig", newline="\r\n")
    assert programs.data(*options, "info")["dataset_sha256"] == snapshot.original.sha256()


def test_unlisted_files_are_not_queried(programs, snapshot):
    shutil.copy(snapshot.second, snapshot.second.with_name("unlisted.parquet"))
    reply = programs.data(
        *snapshot.options(), "query", "--statement", "SELECT count(*) FROM events"
    )
    assert reply["rows"] == [[ROWS]]


def test_a_changed_object_is_refused_unless_verification_is_skipped(programs, snapshot):
    snapshot.second.write_bytes(snapshot.second.read_bytes().replace(b"web01", b"web02"))
    error = programs.refusal(*snapshot.options(), "info")
    assert error["code"] == "object_digest_mismatch"
    assert str(snapshot.second) in error["message"]
    assert snapshot.catalogue["objects"][1]["sha256"] in error["message"]

    info = programs.data(*snapshot.options(), "--skip-object-verification", "--hunt-id=h", "info")
    assert info["gates"]["file_digests"] == "skipped"
    assert programs.records("h")[0]["gates"]["file_digests"] == "skipped"


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "object_size_mismatch"),
        (lambda path: path.unlink(), "dataset_file_missing"),
        (lambda path: path.symlink_to(path.rename(path.with_name("x"))), "dataset_path_not_plain"),
    ],
)
def test_skipping_verification_skips_nothing_else(programs, snapshot, damage, code):
    damage(snapshot.second)
    error = programs.refusal(*snapshot.options(), "--skip-object-verification", "info")
    assert error["code"] == code
    assert str(snapshot.second) in error["message"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda it: it.update(rows=ROWS + 1), "row_count_mismatch"),
        (lambda it: it.update(dataset_sha256="0" * 64), "dataset_digest_mismatch"),
        (lambda it: it.update(format_version=3, objects={}), "catalogue_format_newer"),
        (lambda it: it.pop("dataset_sha256"), "catalogue_invalid"),
        (lambda it: it["objects"].pop(), "dataset_digest_mismatch"),
        (lambda it: it["objects"].clear(), "catalogue_invalid"),
        (lambda it: it["objects"].append(it["objects"][0]), "catalogue_invalid"),
        (lambda it: it["objects"][0].update(path="../output/x.parquet"), "catalogue_invalid"),
        (lambda it: it["objects"][0].update(path="/x.parquet"), "catalogue_invalid"),
    ],
)
def test_a_wrong_catalogue_is_refused(programs, snapshot, edit, code):
    edit(snapshot.catalogue)
    error = programs.refusal(*snapshot.options(), "info")
    assert error["code"] == code
    assert str(snapshot.file) in error["message"]


def test_an_edited_digest_never_binds(programs, snapshot):
    snapshot.catalogue["objects"][1]["sha256"] = "0" * 64
    assert str(snapshot.second) in programs.refusal(*snapshot.options(), "info")["message"]
    error = programs.refusal(*snapshot.options(), "--skip-object-verification", "info")
    assert error["code"] == "dataset_digest_mismatch"
