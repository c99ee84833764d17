"""How `scripts/quick_cargo.py` chooses DuckDB, with stand-ins for Cargo and for the index."""

import platform
import sys
import zipfile

import pytest

from quick_cargo import VERSION, WHEEL_SHA256
from support.deployment import run
from support.programs import ROOT, SERVER, preloading

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or platform.machine() not in WHEEL_SHA256,
    reason="DuckDB's own build is not linked on this platform",
)


@pytest.fixture
def quick_cargo(programs, tmp_path):
    """Runs it where pip can find only the wheels in `tmp_path`, and Cargo prints its arguments."""

    def start(exits=0, **variables):
        env = {"CARGO": "echo", "CARGO_TARGET_DIR": tmp_path / "target", "DUCKDB": None}
        env |= {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path, **variables}
        script = ROOT / "scripts/quick_cargo.py"
        return run(sys.executable, script, "build", "-q", env=programs.env(env), exits=exits)

    return start


def test_without_the_wheel_it_says_why_and_compiles(quick_cargo):
    done = quick_cargo()
    assert done.stdout == "build -q\n"
    assert "could not download" in done.stderr and "from source" in done.stderr


def test_a_wheel_with_another_digest_is_never_unpacked(quick_cargo, programs, tmp_path):
    name = f"duckdb-{VERSION}-cp312-abi3-manylinux_2_28_{platform.machine()}.whl"
    with zipfile.ZipFile(tmp_path / name, "w") as wheel:
        info = f"duckdb-{VERSION}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: duckdb\nVersion: {VERSION}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr("_duckdb.abi3.so", "forged")
    cached = programs.home / f".cache/livefire-mcp/duckdb-{VERSION}-{platform.machine()}.whl"
    cached.parent.mkdir(parents=True)
    cached.write_bytes((tmp_path / name).read_bytes())
    done = quick_cargo()
    assert done.stdout == "build -q\n" and "pinned SHA-256" in done.stderr
    assert not list(tmp_path.glob("target/lib/*.so"))


def test_source_can_be_asked_for_and_a_typo_cannot(quick_cargo, tmp_path):
    assert quick_cargo(DUCKDB="source").stdout == "build -q\n"
    assert "'source'" in quick_cargo(DUCKDB="sorce", exits=1).stderr
    assert not (tmp_path / "target").exists()


def test_the_script_pins_the_version_that_the_programs_accept(livefire):
    assert livefire.data("info")["duckdb_version"] == f"v{VERSION}"


def test_another_version_of_the_engine_is_refused(livefire, tmp_path):
    if "libduckdb" not in run("ldd", SERVER, exits=None).stdout:
        pytest.skip("DuckDB is compiled into these programs")
    other = """struct text { const char *start; unsigned long length; };
    int duckdb_v2_library_version(struct text *out, void *error) {
        *out = (struct text){"v2.0.2", 6};
        return 0;
    }"""
    error = livefire.refusal("info", env=preloading(tmp_path, other))
    assert error["code"] == "worker_not_started" and "v2.0.2" in error["message"]
