#!/usr/bin/env python3
"""Print a CycloneDX bill of materials for the two programs."""

import argparse
import json
import sys
from typing import Any

from notices import BUNDLED_IN_DUCKDB, Package, linked_crates

Component = dict[str, Any]


def library(name: str, licence: str, **details: object) -> Component:
    # Older crates write "MIT/Apache-2.0", which is not an SPDX expression.
    licenses = [{"expression": licence.replace("/", " OR ")}] if licence else []
    return {"type": "library", "name": name, **details, "licenses": licenses}


def crate_component(crate: Package) -> Component:
    purl = f"pkg:cargo/{crate['name']}@{crate['version'].replace('+', '%2B')}"
    return library(crate["name"], crate["license"], version=crate["version"], purl=purl)


def duckdb_component(crates: list[Package]) -> Component:
    """The crate's minor version spells DuckDB's: 1.20001.0 holds DuckDB 2.0.1."""
    crate = next(crate for crate in crates if crate["name"] == "libduckdb-sys")
    digits = int(crate["version"].split(".")[1])
    version = f"{digits // 10000}.{digits // 100 % 100}.{digits % 100}"
    bundled = [library(name, licence) for name, licence in BUNDLED_IN_DUCKDB.items()]
    purl = f"pkg:github/duckdb/duckdb@v{version}"
    return library("duckdb", "MIT", version=version, purl=purl, components=bundled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True, help="a Rust target triple")
    parser.add_argument("--version", required=True, help="the release's version")
    args = parser.parse_args()
    crates = linked_crates(args.target)
    product = library("livefire-mcp", "Apache-2.0", version=args.version, type="application")
    bill = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": product},
        "components": [duckdb_component(crates), *map(crate_component, crates)],
    }
    json.dump(bill, sys.stdout, indent=2)
    print()


if __name__ == "__main__":
    main()
