"""Workbooks and Parquet files give the values, times and row numbers that their own tools show."""

import gzip
import io
import json
import random
import uuid
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from support.importing import import_files
from support.packages import lines, parquet, tarred, workbook, zipped

# 2024-03-18 09:15:02 in days from Excel's start, with the error of a float.
SERIAL = 45369.38543981481
MOMENT = datetime(2024, 3, 18, 9, 15, 2, 123456, tzinfo=UTC)


def records(result):
    return [json.loads(raw) for raw in result.column("raw")]


def test_each_sheet_is_a_member_and_an_address_is_a_row(programs):
    signins = [
        [None, "Sign-ins, March"],
        [],
        [None, "time", "User\nname", "note"],
        [None, (SERIAL, 22), "alice", 'two\nlines, "quoted" & _x005F_x000D_'],
        [],
        [None, (SERIAL + 1, "dd/mm/yyyy\\ hh:mm"), None, "a_x000D_\nb_x001B_"],
    ]
    pasted = [['Mar 18 09:15:02 web01 sshd[810]: user "bob", refused']]
    book = workbook({"Sign ins": signins, "Pasted": pasted, "Empty": []})
    result = import_files(programs, {"a.zip": zipped({"b.xlsx": book})}, "--year=2023", "--strict")
    assert result.column("event_address") == [
        f"a.zip!/b.xlsx!/{place}" for place in ("Sign ins:4", "Sign ins:6", "Pasted:1")
    ]
    days = ("2024-03-18", "2024-03-19", "2023-03-18")
    assert result.column("time") == [f"{day}T09:15:02" for day in days]
    first, second, line = result.column("raw")
    assert json.loads(first)["note"] == 'two\nlines, "quoted" & _x000D_'
    assert json.loads(second) == {
        "time": "2024-03-19 09:15:02",
        "User\nname": "",
        "note": "a\nb\x1b",
    }
    assert (line, result.events[2]["host"]) == (pasted[0][0], "web01")


def test_a_cell_reads_as_it_is_shown(programs):
    cells = {
        (SERIAL + 0.25 / 86_400, "yyyy-mm-dd hh:mm:ss.000"): "2024-03-18 09:15:02.25",
        (45369, 14): "2024-03-18",
        (45369, 22): "2024-03-18 00:00:00",
        (SERIAL, 14): "2024-03-18 09:15:02",
        (SERIAL, "[$-409]d\\-mmm\\-yy;@"): "2024-03-18 09:15:02",
        (0.5, 21): "12:00:00",
        (1.5, "[h]:mm:ss"): "36:00:00",
        (45369, '[Red]0" days"'): "45369",
        ("4.5999999999999996", 0): "4.6",
        ("1.710753302123E+12", "0.00E+00"): "1710753302123",
        12345678901234567890: "12345678901234567890",
        b'<c t="b"><v>1</v></c>': "TRUE",
        b'<c t="e"><f>1/0</f><v>#DIV/0!</v></c>': "#DIV/0!",
        b'<c t="inlineStr"><is><t>a</t><r><t>&#233;</t></r><rPh><t>x</t></rPh></is></c>': "aé",
    }
    book = workbook({"S": [["time", "value"], *([(SERIAL, 22), cell] for cell in cells)]})
    values = [record["value"] for record in records(import_files(programs, {"a": book}))]
    assert values == list(cells.values())


def test_a_workbook_may_count_from_1904_and_its_times_have_no_zone(programs):
    book = workbook({"S": [["time", "n"], [(SERIAL - 1462, 22), 1]]}, from_1904=True)
    result = import_files(programs, {"a.xlsx": book}, "--timezone", "+02:00")
    assert result.column("time") == ["2024-03-18T07:15:02"]


def test_a_sheet_of_one_column_has_no_header(programs):
    pasted = ["1706709909 started", "stopped, for now"]
    result = import_files(programs, {"a": workbook({"S": [[line] for line in pasted]})})
    assert result.column("raw") == pasted


def test_part_names_may_have_backslashes(programs):
    book = zipfile.ZipFile(io.BytesIO(workbook({"S": [["time", "n"], [(SERIAL, 22), 1]]})))
    repacked = zipped({name.replace("/", "\\"): book.read(name) for name in book.namelist()})
    assert import_files(programs, {"a": repacked}).column("event_address") == ["a!/S:2"]


def test_strings_that_do_not_fit_in_memory_are_found(programs):
    noise = random.Random(1)
    texts = [noise.randbytes(10_000).hex() for _ in range(500)]
    book = workbook({"S": [["time", "text"], *([(SERIAL, 22), text] for text in texts)]})
    assert [record["text"] for record in records(import_files(programs, {"a": book}))] == texts


def test_a_damaged_workbook_keeps_the_rows_before_the_damage(programs):
    rows = [["time", "n"], [(SERIAL, 22), 1], [(SERIAL, 22), b'<c t="s"><v>99</v></c>']]
    book = workbook({"S": rows})
    result = import_files(programs, {"a": book, "cut": book[: len(book) // 2]})
    assert result.column("event_address") == ["a!/S:2"]
    assert (result.inputs["a!/S"]["status"], result.inputs["cut"]["status"]) == (
        "partial",
        "skipped",
    )
    assert result.codes().count("damaged") == 2


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        (pa.timestamp("ms", "Asia/Tokyo"), {}, "09:15:02.123000"),
        (pa.timestamp("us", "UTC"), {}, "09:15:02.123456"),
        (pa.timestamp("ns", "UTC"), {}, "09:15:02.123456"),
        (pa.timestamp("us"), {}, "07:15:02.123456"),
        (pa.timestamp("ns"), {"use_deprecated_int96_timestamps": True}, "09:15:02.123456"),
    ],
)
def test_a_zone_moves_only_the_timestamps_that_have_none(programs, kind, options, expected):
    table = parquet({"time": pa.array([MOMENT], kind)}, **options)
    result = import_files(programs, {"a": table}, "--timezone", "+02:00")
    assert result.column("time") == [f"2024-03-18T{expected}"]


def test_parquet_values_keep_their_meaning(programs):
    identity = uuid.UUID(int=0x0123456789ABCDEF << 40)
    wide = "-" + "9" * 60 + ".05"
    columns = {
        "date": (date(2024, 3, 18), pa.date32(), '"2024-03-18"'),
        "clock": (time(9, 15, 2), pa.time64("us"), '"09:15:02"'),
        "u32": (2**32 - 1, pa.uint32(), "4294967295"),
        "u64": (2**64 - 1, pa.uint64(), "18446744073709551615"),
        "small": (Decimal("-0.01"), pa.decimal128(5, 2), "-0.01"),
        "wide": (Decimal(wide), pa.decimal256(70, 2), wide),
        "port": (443.0, pa.float64(), "443"),
        "single": (0.1, pa.float32(), "0.1"),
        "half": (-1.5, pa.float16(), "-1.5"),
        "nan": (float("nan"), pa.float64(), '"NaN"'),
        "flag": (True, pa.bool_(), "true"),
        "id": (identity.bytes, pa.uuid(), f'"{identity}"'),
        "bytes": (b"a\xff\n", pa.binary(), r'"a\\xff\n"'),
    }
    table = {name: pa.array([value], kind) for name, (value, kind, _) in columns.items()}
    result = import_files(programs, {"a": parquet(table)})
    members = [f'"{name}":{text}' for name, (*_, text) in columns.items()]
    assert result.column("raw") == ["{" + ",".join(members) + "}"]


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(it) for key, it in value.items() if it is not None}
    return [without_nulls(it) for it in value] if isinstance(value, list) else value


@pytest.mark.parametrize("method", ["none", "snappy", "gzip", "lz4", "zstd"])
def test_nested_rows_come_out_as_they_went_in(programs, method):
    noise = random.Random(method)

    def maybe(value):
        return None if noise.random() < 0.2 else value

    def some(make):
        return maybe([make() for _ in range(noise.randrange(4))])

    def user():
        return maybe({"name": maybe("ann"), "groups": some(lambda: some(lambda: maybe(7)))})

    rows = [{"time": 1706709909 + n, "users": some(user), "actor": user()} for n in range(500)]
    table = pa.Table.from_pylist(rows)
    tags = pa.array([[(n, "x"), (-1, None)] for n in range(500)], pa.map_(pa.int32(), pa.string()))
    version = "2.0" if method == "zstd" else "1.0"
    layout = {"row_group_size": 170, "data_page_size": 64, "write_batch_size": 10}
    packed = parquet(
        table.append_column("tags", tags), compression=method, data_page_version=version, **layout
    )
    result = import_files(programs, {"a.tgz": tarred({"b": gzip.compress(packed)}, "w:gz")})
    assert records(result) == [
        without_nulls(row) | {"tags": {str(n): "x", "-1": None}} for n, row in enumerate(rows)
    ]
    assert result.column("event_address") == [f"a.tgz!/b:{row}" for row in range(1, 501)]


def test_parquet_that_cannot_be_read_says_why(programs):
    columns = {"time": range(1706709909, 1706710909)}
    whole = parquet(columns, row_group_size=500, write_page_checksum=True, compression="none")
    altered = bytearray(whole)
    altered[whole.index((1706709909 + 700).to_bytes(8, "little"))] ^= 1
    deep = pa.int8()
    for _ in range(70):
        deep = pa.struct([("a", deep)])
    files = {
        "altered": bytes(altered),
        "brotli": parquet(columns, compression="brotli"),
        "cut": whole[:-100],
        "deep": parquet({"a": pa.nulls(1, deep)}, store_schema=False),
    }
    result = import_files(programs, files)
    assert [record["time"] for record in records(result)] == list(columns["time"][:500])
    for name, cause in zip(files, ["damaged", "Brotli", "truncated", "too deep"], strict=True):
        assert cause in result.inputs[name]["warnings"][0]["message"]


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_no_damaged_byte_stops_an_import(programs, kind):
    whole = {
        "parquet": parquet({"time": [MOMENT] * 3, "tags": [["a"], [], None]}, store_schema=False),
        "xlsx": workbook({"S": [["time", "n"], [(SERIAL, 22), 1]]}),
    }[kind]
    files = {str(at): whole[:at] + b"\xff" + whole[at + 1 :] for at in range(len(whole))}
    result = import_files(programs, {"good.log": lines(1), **files})
    assert "good.log:1" in result.column("event_address")
    assert result.reply["complete"] is False
    assert "panicked" not in result.summary
