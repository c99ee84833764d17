"""`events` is exactly the bound files, and reading them reveals nothing about where they are."""

import json
import re
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.datasets import DAYS, ROWS, ROWS_PER_DAY, TinyDataset, events


@pytest.mark.parametrize("above", ["event_date=1999-01-01", "host=other/case=7"])
def test_folders_above_the_root_are_not_partitions(programs, tmp_path, above):
    programs.dataset = TinyDataset(tmp_path / above / "output").root
    reply = programs.data("query", "--statement", "FROM events ORDER BY row_id LIMIT 1")
    row = dict(zip((column["name"] for column in reply["columns"]), reply["rows"][0], strict=True))
    assert list(row) == [*events(DAYS[0]).column_names, "event_date"]
    assert (row["host"], row["event_date"]) == ("web01", "2018-08-20")


def test_a_files_name_is_not_a_pattern(programs, tmp_path):
    tiny = TinyDataset(tmp_path / "output")
    names = ["p1.parquet", "p[1].parquet", "it's *? é.parquet"]
    tiny.files = [
        path.rename(tiny.files[0].with_name(name))
        for path, name in zip(tiny.files, names, strict=True)
    ]
    programs.dataset = tiny.root
    reply = programs.data("query", "--statement", "SELECT count(DISTINCT row_id) FROM events")
    assert reply["rows"] == [[ROWS]]


def test_files_that_differ_are_united_by_name(programs, tmp_path):
    tiny = TinyDataset(tmp_path / "output")
    last = events(DAYS[-1]).append_column("index", pa.array(["main"] * ROWS_PER_DAY))
    pq.write_table(last.select(last.column_names[::-1]), tiny.files[-1])
    tiny.restate_size()
    programs.dataset = tiny.root
    sql = "SELECT index, host, count(*) FROM events GROUP BY ALL ORDER BY ALL"
    assert programs.data("query", "--statement", sql)["rows"] == [
        ["main", "web01", ROWS_PER_DAY],
        [None, "web01", ROWS - ROWS_PER_DAY],
    ]


def test_a_damaged_page_is_named_to_the_operator_only(programs, tmp_path):
    tiny = TinyDataset(tmp_path / "output")
    content = bytearray(tiny.files[1].read_bytes())
    content[4:200] = b"\xff" * 196
    tiny.files[1].write_bytes(content)
    programs.dataset = tiny.root
    done = programs.run("query", "--statement", "SELECT max(md5(event_address)) FROM events")
    assert json.loads(done.stdout)["error"]["code"] == "query_failed"
    assert not re.search("output|event_date=|part-0", done.stdout)


def test_a_first_page_costs_the_same_memory_at_ten_times_the_rows(programs, tmp_path):
    if not psutil.LINUX:
        pytest.skip("needs /proc")

    def peak_kib(rows_per_file):
        tiny = TinyDataset(tmp_path / str(rows_per_file))
        raw = pa.array(f"{number:0500}" for number in range(rows_per_file))
        table = events(DAYS[0]).take([0] * rows_per_file).set_column(6, "raw", raw)
        for path in tiny.files:
            pq.write_table(table, path, row_group_size=20_000, compression="zstd")
        tiny.restate_size()
        for manifest in ("validation", "parquet"):
            tiny.edit(manifest, rows=rows_per_file * len(DAYS))
        client = programs.serve("--output-root", tiny.root)
        assert client.query("SELECT * FROM events")["row_count"] == 100
        [worker] = psutil.Process(client.process.pid).children()
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[1])

    # The larger dataset holds 270 MB more text.
    assert peak_kib(200_000) < peak_kib(20_000) + 30_000
