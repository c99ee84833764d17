"""`has_ip` finds an address in each of its spellings, and the index skips none of them."""

import json

import pytest

from support.importing import import_files
from support.programs import Programs

EVENTS = {
    "plain": "from 10.9.8.7 port 22",
    "mapped": "from ::ffff:10.9.8.7",
    "escaped": r'{"ip": "10.9.8.\u0037"}',
    "longer": "from 10.9.8.71 and 110.9.8.7",
    "short": "from [2001:db8::a1]:443",
    "groups": "<Data Name='DestinationIp'>2001:DB8:0:0:0:0:0:A1</Data>",
    "digits": "src=2001:0db8:0000:0000:0000:0000:0000:00a1",
    "other": "from 2001:db8::a1:5 and 2001:db8:0:0:0:0:0:a12",
}
IPV4, IPV6 = ["escaped", "mapped", "plain"], ["digits", "groups", "short"]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("addresses"))
    events = [*EVENTS.items(), *(("filler", f"nothing {n}") for n in range(2_000))]
    lines = (json.dumps({"_time": 1710753302, "sourcetype": s, "_raw": raw}) for s, raw in events)
    programs.dataset = import_files(programs, {"export.json": "\n".join(lines)}).root
    index = ("--index-dir", programs.home / "index")
    programs.data("index", *index)
    yield programs, programs.serve(*index, "--hunt-id", "indexed"), programs.serve()
    programs.close()


@pytest.mark.parametrize(
    ("ip", "expected"),
    [
        *((ip, IPV4) for ip in ["10.9.8.7", " 10.9.8.7:80", "::ffff:10.9.8.7", "::FFFF:a09:807"]),
        *((ip, IPV6) for ip in ["2001:db8::a1", "2001:0DB8:0::A1", "[2001:db8::a1%eth0]:1"]),
        *((ip, []) for ip in ["10.9.8", "10.9.8.0/24", ""]),
    ],
)
def test_every_spelling_finds_the_same_events_on_both_paths(both, ip, expected):
    programs, *clients = both
    statement = f"SELECT sourcetype FROM events WHERE has_ip(raw, '{ip}')"
    for client in clients:
        assert sorted(name for (name,) in client.query(statement)["rows"]) == expected
    assert programs.records("indexed")[-1]["answered_from"] == "index"
