"""The libraries inside DuckDB are not crates, so `make check-licences` cannot see them."""

import tomllib

from notices import BUNDLED_IN_DUCKDB, ROOT, full_licences

BUNDLED = {name for terms in BUNDLED_IN_DUCKDB.values() for name in terms.split(" AND ")}


def test_duckdb_bundles_only_what_we_allow():
    allowed = tomllib.loads((ROOT / "deny.toml").read_text())["licenses"]["allow"]
    assert BUNDLED - set(allowed) == set()


def test_the_notices_give_each_of_those_licences_in_full():
    assert BUNDLED - dict(full_licences()).keys() == set()
