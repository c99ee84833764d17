"""The arm64 programs work, and agree with the x86-64 ones. `make check-arm64` runs this.

The usual fixtures start the arm64 programs, except inside `on_x86_64`.
"""

import contextlib
import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

import support.programs
from launchers import BUILT_CLI
from support.chance_grammar import ChanceGrammar
from support.deployment import run
from support.programs import BIN, CLI, ROOT, SERVER, Programs
from support.select_grammar import SelectGrammar
from support.tricky_events import SEED, STATEMENTS, Tricky

NATIVE = BUILT_CLI.parent


def is_arm64(program: Path) -> bool:
    return program.exists() and program.read_bytes()[18:20] == b"\xb7\x00"


pytestmark = pytest.mark.skipif(
    not is_arm64(CLI) or is_arm64(NATIVE / CLI.name), reason="needs `make check-arm64`, on x86-64"
)


@contextlib.contextmanager
def on_x86_64() -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(support.programs, "CLI", NATIVE / CLI.name)
        patch.setattr(support.programs, "SERVER", NATIVE / SERVER.name)
        yield


def replay(programs: Programs, statements: list[str]) -> list[tuple[str, str]]:
    """Records the statements on x86-64, and gives each with its verdict on arm64."""
    with on_x86_64():
        client = programs.serve("--hunt-id=h")
    for statement in statements:
        client.result("sql_query", {"statement": statement})
    queries = [record for record in programs.records("h") if record["kind"] == "query"]
    done = programs.run("verify", "--hunt-id=h", "--all", timeout=1800)
    return [
        (query["statement"], check["verdict"])
        for query, check in zip(queries, json.loads(done.stdout)["queries"], strict=True)
        if query["execution"] != "unrepeatable"
    ]


def test_the_smoke_test_passes(livefire: Programs) -> None:
    env = livefire.env({"CARGO_TARGET_DIR": BIN.parent})
    done = run(sys.executable, ROOT / "scripts/smoke.py", livefire.dataset, env=env)
    assert done.stdout.endswith("Passed.\n")


def test_the_image_works_and_confines_the_worker_on_an_arm64_kernel(tmp_path: Path) -> None:
    """qemu-user passes on neither Landlock nor the cap on memory, so this needs a whole guest."""
    for folder in ("deploy", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("Cargo.toml", "Containerfile", "LICENSE"):
        shutil.copy(ROOT / file, tmp_path)
    # The licence notices need Cargo, which the guest lacks.
    (tmp_path / "scripts/notices.py").write_text("")
    # The query's 512 MB fit the container, and DuckDB does not count them. Only the cap refuses.
    script = """
        scripts/build-image.sh --binaries /opt/bin
        podman image inspect --format 'Built for {{.Architecture}}.' livefire-mcp
        livefire-data demo /tmp/demo --rows 2000 >/dev/null
        python3 scripts/smoke.py --runtime podman /tmp/demo
        cli=$(livefire-data launch-command cli --runtime podman --output-root /tmp/demo --shell)
        eval "set -- $cli"
        "$@" info
        statement="SELECT damerau_levenshtein(repeat('a', 8000), repeat('b', 8000))"
        "$@" --memory-limit 64MB query --statement "$statement"
    """
    boot = Path(__file__).with_name("boot.sh")
    console = run(boot, BIN, tmp_path, stdin=script, timeout=1800).stdout
    assert "Built for arm64." in console and "Passed." in console, console
    assert re.search(r'"landlock": ?"(partial|enforced)"', console), console
    assert re.search(r'"code": ?"out_of_memory"', console), console


@pytest.mark.parametrize("options", [[], ["--seed=1", "--rows=2000"]], ids=["fixed", "seeded"])
def test_a_demo_dataset_has_the_same_digest(programs: Programs, options: list[str]) -> None:
    def digest(name: str) -> str:
        return programs.data("demo", programs.home / name, *options)["dataset_sha256"]

    with on_x86_64():
        expected = digest("x86-64")
    assert digest("arm64") == expected


@pytest.mark.parametrize("grammar", ["chance", "select"])
def test_seeded_statements_repeat(programs: Programs, grammar: str) -> None:
    events = Tricky(SEED, rows=3000)
    programs.dataset = events.write(programs.home / "dataset")
    chance, select = ChanceGrammar(SEED, events.where), SelectGrammar(SEED, events)
    compose = chance.statement if grammar == "chance" else lambda: select.statement().sql
    verdicts = replay(programs, [compose() for _ in range(STATEMENTS // 2)])
    assert len(verdicts) > 0.4 * STATEMENTS
    assert [it for it in verdicts if it[1] != "identical"] == []


def test_statistics_repeat_to_the_last_digit(livefire: Programs) -> None:
    """An arm64 compiler may fuse a product with a sum, which then rounds once instead of twice."""
    totals = ["avg(x)", "stddev(x)", "corr(x, i)", "skewness(x)", "entropy(i % 7 + i % 11)"]
    totals += ["quantile_cont(x, 0.37)", "approx_quantile(x, 0.3)", "sum(ln(x + 1) * pow(x, 1.3))"]
    numbers = "SELECT i, sqrt(i) / 7 AS x FROM range(3000) t(i)"
    statements = [f"SELECT {total} FROM ({numbers}) GROUP BY i % 100" for total in totals]
    assert replay(livefire, statements) == [(statement, "identical") for statement in statements]


def test_a_function_that_rounds_otherwise_does_not_accuse_the_record(livefire: Programs) -> None:
    values = ["cbrt(x)", "gamma(x)", "lgamma(x)", "[x, 1, x * x] <=> [1, x / 3, x]"]
    numbers = "SELECT sqrt(i + 1) / 7 AS x FROM range(1000) t(i)"
    verdicts = replay(livefire, [f"SELECT sum(hash({it})) FROM ({numbers})" for it in values])
    # DuckDB's own build fuses a distance's products and sums. Our static programs do not.
    distance = "unverifiable" if any(BIN.parent.glob("lib/libduckdb-*.so")) else "identical"
    assert [verdict for _, verdict in verdicts] == ["unverifiable"] * 3 + [distance]
