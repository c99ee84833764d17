#!/usr/bin/env python3
"""Print the licence notices of everything that is linked into the two programs.

Crates come from `cargo metadata`. DuckDB's source archive holds no licence files, so the notices
of the libraries that it bundles are read from their source comments. Which licences are acceptable
is for deny.toml to say.
"""

import argparse
import json
import re
import subprocess
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Package = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
COMMENT = re.compile(r"/\*.*?\*/|(?:^[ \t]*//[^\n]*\n)+", re.DOTALL | re.MULTILINE)
LEGAL_WORDS = re.compile(r"copyright|\blicen[cs]ed? |hereby granted", re.IGNORECASE)

# Where a library offers a choice, this is the licence that we take it under.
BUNDLED_IN_DUCKDB = {
    "brotli": "MIT",
    "concurrentqueue": "BSD-2-Clause AND Zlib",
    "fast_float": "MIT",
    "fastpforlib": "Apache-2.0",
    "fmt": "MIT",
    "fsst": "MIT",
    "httplib": "MIT",
    "hyperloglog": "BSD-3-Clause",
    "jaro_winkler": "MIT",
    "lz4": "BSD-2-Clause",
    "mbedtls": "Apache-2.0",
    "miniz": "MIT",
    "parquet": "Apache-2.0",
    "pcg": "MIT",
    "pdqsort": "Zlib",
    "re2": "BSD-3-Clause",
    "ska_sort": "BSL-1.0",
    "skiplist": "MIT",
    "snappy": "BSD-3-Clause",
    "tdigest": "Apache-2.0",
    "thrift": "Apache-2.0",
    "utf8proc": "MIT AND Unicode-3.0",
    "vergesort": "MIT",
    "yyjson": "MIT",
    "zstd": "BSD-3-Clause",
}

PREFACE = """\
livefire-mcp is under the Apache License 2.0 (see LICENSE). It includes the software below.
The licences that a notice only names are given in full at the end.

DuckDB (MIT): its licence is that of the crate libduckdb-sys. Its collation, calendar and time
zone code derives from ICU and Unicode data, Copyright Unicode, Inc. (Unicode-3.0).

The Rust standard library (MIT OR Apache-2.0), Copyright The Rust Project Developers.

Static Linux builds also hold the GNU C Library (LGPL-2.1-or-later; source at
https://www.gnu.org/software/libc/), and libstdc++ and libgcc (GPL-3.0-or-later WITH
GCC-exception-3.1). To link the programs against another C library, run scripts/build-static.sh
in livefire-mcp's source.

An image with files in /usr/local/lib has those libraries as shared ones, copied from the system
that built it, and DuckDB as its makers build it for Python. That build also holds jemalloc
(BSD-2-Clause), Copyright Jason Evans, Mozilla Foundation and Facebook, Inc., and nanobind
(BSD-3-Clause), Copyright Wenzel Jakob.
"""


def output_of(*command: str) -> str:
    return subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def linked_crates(target: str) -> list[Package]:
    """The crates of others that the programs depend on, without build and test tools."""
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    metadata = json.loads(output_of(*command, f"--filter-platform={target}"))
    packages = {package["id"]: package for package in metadata["packages"]}
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    pending = [key for key, package in packages.items() if package["name"] == "livefire-mcp"]
    reached: set[str] = set()
    while pending:
        key = pending.pop()
        is_macro = any("proc-macro" in built["kind"] for built in packages[key]["targets"])
        if key in reached or is_macro:
            continue
        reached.add(key)
        for edge in edges[key]:
            if any(use["kind"] is None for use in edge["dep_kinds"]):
                pending.append(edge["pkg"])
    crates = [packages[key] for key in reached if packages[key]["source"]]
    return sorted(crates, key=lambda crate: (crate["name"], crate["version"]))


def crate_sections(crates: list[Package]) -> Iterator[tuple[str, str]]:
    """A list of the crates, then each distinct licence text with the crates that carry it."""
    listing = []
    carriers: defaultdict[str, list[str]] = defaultdict(list)
    for crate in crates:
        name = f"{crate['name']} {crate['version']}"
        directory = Path(crate["manifest_path"]).parent
        # One level down are the C libraries that a -sys crate carries.
        candidates = sorted([*directory.glob("*"), *directory.glob("*/*")])
        files = [
            path
            for path in candidates
            if LICENCE_FILE.match(path.name) and path.is_file() and path.suffix != ".rs"
        ]
        authors = "" if files else ", ".join(crate["authors"])
        parts = [name, f"({crate['license'] or 'see below'})", crate["repository"], authors]
        listing.append(" ".join(filter(None, parts)))
        for path in files:
            carriers[path.read_text("utf-8", "replace").strip()].append(name)
    yield "Rust crates", "\n".join(listing)
    for text, names in carriers.items():
        yield ", ".join(dict.fromkeys(names)), text


def duckdb_sections(archive: Path) -> Iterator[tuple[str, str]]:
    """The distinct legal comments in each part of DuckDB's source."""
    comments: defaultdict[str, set[str]] = defaultdict(set)
    with tarfile.open(archive, "r|gz") as sources:
        for member in sources:
            if not (source := sources.extractfile(member) if member.isfile() else None):
                continue
            library = re.search(r"third_party/([^/]+)/", member.name)
            found = comments[library[1] if library else ""]
            data = source.read()
            if library or b"Copyright" in data:
                blocks = COMMENT.findall(data.decode("utf-8", "replace"))
                found.update(block.strip() for block in blocks if LEGAL_WORDS.search(block))
    yield "Code of others within DuckDB's own files", "\n\n".join(sorted(comments.pop("")))
    if unknown := sorted(comments.keys() - BUNDLED_IN_DUCKDB.keys()):
        sys.exit(f"notices: DuckDB now bundles {unknown}. Add their licences to {__file__}.")
    for name, found in sorted(comments.items()):
        yield f"{name}, bundled in DuckDB ({BUNDLED_IN_DUCKDB[name]})", "\n\n".join(sorted(found))


def full_licences() -> Iterator[tuple[str, str]]:
    yield "Apache-2.0", (ROOT / "LICENSE").read_text("utf-8")
    for path in sorted((ROOT / "deploy/image/licenses").iterdir()):
        yield path.stem, path.read_text("utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="a Rust target triple (default: this machine's)")
    target = parser.parse_args().target or output_of("rustc", "--print=host-tuple").strip()
    crates = linked_crates(target)
    duckdb = next(crate for crate in crates if crate["name"] == "libduckdb-sys")
    archive = Path(duckdb["manifest_path"]).with_name("duckdb.tar.gz")
    rule = "=" * 100
    sections = [*crate_sections(crates), *duckdb_sections(archive), *full_licences()]
    body = "".join(f"\n{rule}\n{title}\n{rule}\n\n{text}\n" for title, text in sections)
    sys.stdout.buffer.write((PREFACE + body).encode())


if __name__ == "__main__":
    main()
