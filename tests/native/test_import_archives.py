"""Import reads what logs are packed in, and each address leads back through the archive."""

import bz2
import gzip
import hashlib
import lzma
import os
import random
import stat
import struct
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest

from support.importing import import_files
from support.packages import Pipe, lines, tar_info, tarred, zipped, zstd

MIB = 1 << 20
LOG = lines(3)
SYSLOG = b"Mar 18 09:15:02 web01 sshd[810]: Accepted password for alice\n"
COMPRESSORS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd}
ARCHIVERS = {
    "zip": zipped,
    "zip-stored": lambda members: zipped(members, zipfile.ZIP_STORED),
    "zip-bzip2": lambda members: zipped(members, zipfile.ZIP_BZIP2),
    "zip-lzma": lambda members: zipped(members, zipfile.ZIP_LZMA),
    "zip-piped": lambda members: zipped(members, buffer=Pipe),
    "zip.gz": lambda members: gzip.compress(zipped(members)),
    "tar": tarred,
    "tar-gnu": lambda members: tarred(members, form=tarfile.GNU_FORMAT),
    "tar.gz": lambda members: tarred(members, "w:gz"),
    "tar.xz": lambda members: tarred(members, "w:xz"),
    "tar.zst": lambda members: zstd(tarred(members)),
}


def noisy_lines(count):
    """Lines that compress little, so that half of an archive holds about half of them."""
    noise = random.Random(count)
    return b"".join(b"1706709909 %s\n" % noise.randbytes(30).hex().encode() for _ in range(count))


def statuses(result):
    return {name: entry["status"] for name, entry in result.inputs.items()}


def message(result, name):
    return result.inputs[name]["warnings"][0]["message"]


def kept(result, source):
    return b"\n".join(event["raw_bytes"] for event in result.events if event["source"] == source)


@pytest.mark.parametrize("method", COMPRESSORS)
def test_compression_is_known_by_content_and_may_come_in_several_streams(programs, method):
    compress = COMPRESSORS[method]
    result = import_files(programs, {"a.log": compress(lines(2)) + compress(lines(1, start=2))})
    assert result.column("raw_bytes") == LOG.splitlines()
    assert result.column("event_address") == ["a.log:1", "a.log:2", "a.log:3"]
    assert result.inputs["a.log"]["packaging"] == [method]


@pytest.mark.parametrize("method", COMPRESSORS)
def test_a_truncated_stream_keeps_what_came_before(programs, method):
    log = noisy_lines(40_000)
    packed = COMPRESSORS[method](log)
    result = import_files(programs, {"a": packed[: len(packed) // 2]})
    assert statuses(result) == {"a": "partial"}
    assert f"the {method} archive is truncated" in message(result, "a")
    assert len(result.events) > 10_000
    assert log.startswith(kept(result, "a"))


@pytest.mark.parametrize("kind", ARCHIVERS)
def test_each_member_is_an_input(programs, kind):
    members = {"web/x.log": LOG, "y.log.gz": gzip.compress(lines(1)), "empty.log": b""}
    archive = ARCHIVERS[kind](members)
    result = import_files(programs, {"case": archive}, "--strict")
    addresses = [f"case!/web/x.log:{line}" for line in (1, 2, 3)]
    assert result.column("event_address") == [*addresses, "case!/y.log.gz:1"]
    assert kept(result, "case!/web/x.log") + b"\n" == LOG
    contents = {"case": archive} | {f"case!/{name}": it for name, it in members.items()}
    assert [(name, it["sha256"], it["bytes"]) for name, it in result.inputs.items()] == [
        (name, hashlib.sha256(it).hexdigest(), len(it)) for name, it in contents.items()
    ]
    assert result.inputs["case"]["members"] == 3
    assert result.inputs["case!/web/x.log"]["archive"] == "case"
    assert "4 events from 3 files" in result.summary


def test_archives_nest_to_a_limit(programs):
    inner = tarred({"x.log": LOG, "e.zip": zipped({"deep.log": LOG})})
    nested = zipped({"b.tgz": tarred({"c.zip": zipped({"d.tar.zst": zstd(inner)})}, "w:gz")})
    result = import_files(programs, {"a.zip": nested, "layers": zstd(zstd(zstd(zstd(LOG))))})
    way = "a.zip!/b.tgz!/c.zip!/d.tar.zst!/"
    assert result.column("event_address") == [f"{way}x.log:{line}" for line in (1, 2, 3)]
    assert "inside 4 others; unpack" in message(result, f"{way}e.zip")
    assert "too many times" in message(result, "layers")


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("kind", ["zip", "tar", "tar-gnu"])
def test_a_name_is_only_text_and_no_address_repeats(programs, tmp_path, kind):
    outside = tmp_path / "escaped.log"
    names = ["x.log", "x.log", "./x.log", "../../up.log", str(outside), "\x1b[2J", "n" * 60_000]
    names += ["a\nb", "x.log:1", "caf\udce9" if kind != "zip" else "caf~"]
    archive = ARCHIVERS[kind]([(name, lines(1, start=n)) for n, name in enumerate(names)])
    if kind == "zip":
        archive = archive.replace(b"caf~", b"caf\xe9")
    result = import_files(programs, {"a": archive, "a!/x.log": lines(1, start=len(names))})

    assert result.column("raw_bytes") == lines(len(names) + 1).splitlines()
    assert len(set(result.column("event_address"))) == len(names) + 1
    paths = {entry["address_prefix"]: entry["path"] for entry in result.reply["inputs"]}
    for event in result.events:
        assert paths[event["event_address"].removesuffix(":1")] == event["source"]
    assert {r"a!/caf\xe9", "a!/../../up.log"} <= set(paths.values())
    assert max(map(len, paths.values())) < 1100
    assert not outside.exists() and not list(tmp_path.parent.rglob("up.log"))
    assert "\x1b" not in result.summary


def test_litter_and_links_lose_nothing(programs):
    link = zipfile.ZipInfo("link.log")
    link.create_system, link.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
    apple_double = b"\0\x05\x16\x07" + bytes(80)
    litter = {"__MACOSX/._x.log": apple_double, ".DS_Store": b"\0\0\0\1Bud1"}
    special = [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.DIRTYPE]
    entries = [(tar_info(f"s{it.decode()}", type=it, linkname="x.log"), b"") for it in special]
    files = {
        "a.zip": zipped({"logs/": b"", "logs\\x.log": LOG, link: b"x.log", **litter}),
        "b.tar": tarred([*entries, ("._x.log", apple_double), ("._real.log", LOG)]),
        **litter,
    }
    result = import_files(programs, files, "--strict")
    assert set(result.column("source")) == {"a.zip!/logs/x.log", "b.tar!/._real.log"}
    assert result.codes("assumptions").count("passed_over") == 9


def test_what_only_looks_like_logs_is_not_imported(programs):
    sparse = tar_info("GNUSparseFile.0/lastlog", pax_headers={"GNU.sparse.name": "lastlog"})
    files = {
        "a.log": b"BZh9 is how bzip2 starts, and PAR1 Parquet " + b"x" * 214 + b"ustar" * 99,
        "a.docx": zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<w/>"}),
        "a.7z": b"7z\xbc\xaf\x27\x1c",
        "a.tar": tarred([(sparse, b"1\n0\n5\n")]),
    }
    result = import_files(programs, files)
    assert result.column("source") == ["a.log"]
    assert "Word" in message(result, "a.docx") and "7-Zip" in message(result, "a.7z")
    assert "sparse" in message(result, "a.tar!/lastlog")


def test_a_member_that_cannot_be_read_costs_no_other(programs):
    names = ["locked.log", "ppmd.log", "altered.log", "good.log"]
    archive = bytearray(zipped(dict.fromkeys(names, LOG), zipfile.ZIP_STORED))
    in_directory = [archive.rindex(name.encode()) - 46 for name in names]
    archive[in_directory[0] + 8] |= 1
    archive[in_directory[1] + 10] = 98
    archive[archive.index(b"event", archive.index(b"altered.log"))] = ord("E")
    result = import_files(programs, {"a.zip": bytes(archive)})
    assert list(statuses(result).values()) == [
        "imported",
        "skipped",
        "skipped",
        "partial",
        "imported",
    ]
    assert "encrypted; unpack the archive with its password" in message(result, "a.zip!/locked.log")
    assert "not supported; unpack" in message(result, "a.zip!/ppmd.log")
    assert "checksum" in message(result, "a.zip!/altered.log")
    assert result.reply["complete"] is False


@pytest.mark.parametrize("kind", ARCHIVERS)
def test_a_truncated_archive_keeps_what_came_before(programs, kind):
    log = noisy_lines(40_000)
    archive = ARCHIVERS[kind]({"first.log": LOG, "cut.log": log, "lost.log": LOG})
    result = import_files(programs, {"a": archive[: len(archive) // 2]})
    assert statuses(result) == {"a": "partial", "a!/first.log": "imported", "a!/cut.log": "partial"}
    assert "truncated" in message(result, "a") and "truncated" in message(result, "a!/cut.log")
    assert len(result.events) > 10_000
    assert log.startswith(kept(result, "a!/cut.log"))


def test_a_cut_at_a_boundary_is_seen(programs):
    outer = zipped({"x.log": LOG, "in.zip": zipped({"y.log": LOG})}, zipfile.ZIP_STORED)
    files = {
        "a.tar": tarred({"x.log": LOG, "y.log": LOG}, form=tarfile.GNU_FORMAT)[:1024],
        # The last directory in it is that of the archive inside.
        "b.zip": outer[: outer.index(b"PK\x05\x06") + 22],
        "joined.tar": tarred({"x.log": LOG}) + tarred({"y.log": LOG}),
    }
    result = import_files(programs, files)
    assert [statuses(result)[name] for name in files] == ["partial", "partial", "imported"]
    assert sorted(set(result.column("source"))) == [
        "a.tar!/x.log",
        "b.zip!/in.zip!/y.log",
        "b.zip!/x.log",
        "joined.tar!/x.log",
        "joined.tar!/y.log",
    ]


def test_the_year_comes_from_the_member(programs):
    def modified(year):
        return datetime(year, 6, 1, tzinfo=UTC).timestamp()

    # It is too long to wait in memory, and is read twice all the same.
    long_log = SYSLOG.replace(b"alice", random.Random(1).randbytes(MIB // 2).hex().encode()) * 9
    old = [(tar_info("a", mtime=modified(2012)), SYSLOG), (tar_info("b", mtime=0), SYSLOG)]
    # The zone of this time is unknown, so it may well be after the event.
    early = zipfile.ZipInfo("d", (2016, 3, 18, 1, 15, 2))
    inner = tarred([*old, (tar_info("c", mtime=modified(2014)), long_log)], "w:gz")
    archive = zipped({zipfile.ZipInfo("in.tgz", (2019, 6, 1, 0, 0, 0)): inner, early: SYSLOG})
    years = [time[:4] for time in import_files(programs, {"a.zip": archive}).column("time")]
    assert years == ["2012", "2019", *["2014"] * 9, "2016"]


def shared_entries(count, content):
    """A ZIP archive whose directory lists its one member `count` times."""
    archive = zipped({"x": content}, zipfile.ZIP_STORED)
    start, end = archive.index(b"PK\x01\x02"), archive.index(b"PK\x05\x06")
    directory = archive[start:end] * count
    counts = [min(count, 0xFFFF)] * 2
    ending = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, *counts, len(directory), start, 0)
    return archive[:start] + directory + ending


@pytest.mark.parametrize(
    "make",
    [
        lambda: zstd(b" " * (200 * MIB)),
        lambda: zipped({"in.zip": zipped({f"{n}.log": b" " * MIB for n in range(100)})}),
        lambda: shared_entries(700, b"\1\2" * (MIB // 4)),
        lambda: shared_entries(150_001, b""),
    ],
    ids=["one stream", "many members", "shared bytes", "too many members"],
)
def test_a_bomb_is_refused_and_leaves_nothing(programs, tmp_path, make):
    (tmp_path / "culprit").write_bytes(make())
    refusal = programs.refusal("import", "--into", tmp_path / "out/dataset", tmp_path / "culprit")
    assert refusal["code"] == "import_decompression_limit"
    assert "culprit" in refusal["message"]
    assert os.listdir(tmp_path / "out") == []


def test_a_window_that_would_fill_memory_is_refused(programs):
    one_gibibyte_window = b"\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
    result = import_files(programs, {"a.zst": one_gibibyte_window, "b.log": LOG})
    assert "window of over 128 MiB; unpack it first" in message(result, "a.zst")


def test_originals_are_checked_through_their_archive(programs):
    result = import_files(programs, {"a.zip": zipped({"x.log": LOG, "y.log": LOG})})
    hunt = ("--output-root", result.root, "--hunt-id", "h")
    programs.data(*hunt, "query", "--statement", "SELECT count(*) FROM events")
    verify = (*hunt, "verify", "--originals", programs.home / "logs-0")
    originals = programs.data(*verify)["originals"]
    assert (originals["files_matched"], originals["problems"]) == (1, [])
    (programs.home / "logs-0/a.zip").write_bytes(zipped({"x.log": LOG, "y.log": lines(2)}))
    assert programs.refusal(*verify)["code"] == "originals_differ"
