"""The index of the corpus is small, and answers the hunt's queries as the plain path does."""

import json

import pytest

from support.programs import Programs

# SQL does not fix their rows: `any_value`, an unordered list, or ties under a LIMIT.
UNFIXED = {"h03", "h05", "h08", "h10", "h14", "h19", "h21", "h25", "h26", "h29", "h37", "h40"}
UNFIXED |= {"h43", "h49", "h50", "h56"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory, corpus):
    programs = Programs(tmp_path_factory.mktemp("indexed"), corpus / "public-logs")
    yield programs
    programs.close()


@pytest.fixture(scope="module")
def built(programs):
    return programs.data("index")


def test_the_index_is_at_most_one_and_a_half_times_the_dataset(built):
    assert built["index_bytes"] <= 1.5 * built["dataset_bytes"]


def test_the_questions_get_their_rows(programs, built, corpus):
    client = programs.serve("--index-dir", built["index_dir"])
    for question in json.loads((corpus / "questions.json").read_text()):
        assert client.query(question["sql"])["rows"] == question["expected_rows"], question["id"]


def test_the_workload_gets_the_rows_of_the_plain_path(programs, built, corpus):
    indexed = programs.serve("--index-dir", built["index_dir"], "--hunt-id", "indexed")
    plain = programs.serve()
    workload = json.loads((corpus / "workload.json").read_text())
    for entry in workload:
        found, expected = indexed.query(entry["sql"]), plain.query(entry["sql"])
        for field in ("columns", "row_count"):
            assert found[field] == expected[field], entry["id"]
        if entry["id"] not in UNFIXED:
            assert sorted(map(str, found["rows"])) == sorted(map(str, expected["rows"])), entry[
                "id"
            ]
    paths = [record.get("answered_from") for record in programs.records("indexed")]
    assert paths.count("index") >= len(workload) - 2
