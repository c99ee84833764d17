"""The image, and the hardened command around it."""

import json
import os
import subprocess
import tarfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mcp_client import McpClient
from support.demo_rules import HITS_AND_ASSETS, write_demo_rules
from support.deployment import (
    AWKWARD_NAME,
    COUNT,
    DEMO_ROWS,
    hardening,
    private_copy,
    run,
    tool,
    wait_until,
)
from support.hunter import verify_command_in
from support.programs import ENDLESS_QUERY, ROOT, flag


def inspect(*names):
    return json.loads(run("docker", "inspect", *names).stdout)[0]


def containers_using(directory):
    return run("docker", "ps", "--all", "--quiet", f"--filter=volume={directory}").stdout.split()


def test_the_image_holds_two_programs_and_their_notices(image, tmp_path):
    config = inspect(image)["Config"]
    assert config["User"] == "65532:65532"
    assert config["Entrypoint"] == ["/usr/local/bin/livefire-mcp"]
    listing = json.loads((ROOT / "server.json").read_text())
    assert config["Labels"]["io.modelcontextprotocol.server.name"] == listing["name"]
    version = config["Labels"]["org.opencontainers.image.version"]
    assert (
        run("docker", "run", "--rm", "--network=none", image, "--version").stdout.split()[1]
        == version
    )

    container = run("docker", "create", image).stdout.strip()
    try:
        run("docker", "export", "--output", tmp_path / "files.tar", container)
    finally:
        run("docker", "rm", container)
    with tarfile.open(tmp_path / "files.tar") as files:
        programs = [f.name for f in files if f.isfile() and f.size and f.mode & 0o111]
        # An image with DuckDB as a shared library also has the loader.
        libraries = [name for name in files.getnames() if name.startswith("usr/local/lib/")]
        programs = [name for name in programs if not (libraries and "/ld-linux-" in name)]
        assert sorted(programs) == ["usr/local/bin/livefire-data", "usr/local/bin/livefire-mcp"]
        assert all(".so" in name for name in libraries)
        assert not (libraries and os.environ.get("DUCKDB") == "source")
        assert {files.getmember(name).mode & 0o7777 for name in ("ledger", "out", "tmp")} == {
            0o1777
        }
        notices = files.extractfile(
            "usr/share/licenses/livefire-mcp/THIRD-PARTY-NOTICES.txt"
        ).read()
    for owner in (
        b"Stichting DuckDB",
        b"The RE2 Authors",
        b"\nrmcp ",
        b"\nsqlparser ",
        b"GNU LESSER",
    ):
        assert owner in notices
    assert b"\nproptest " not in notices


def test_a_bare_run_reads_data_and_writes_ledger(image, demo_dataset, public_dir):
    dataset = public_dir / "bare"
    run("cp", "-R", demo_dataset, dataset)
    run("chmod", "-R", "a+rX", dataset)
    bare = ["docker", "run", "-i", "--rm", "--network=none", "-v", f"{dataset}:/data:ro", image]
    with McpClient(bare) as client:
        info = client.call("database_info")
        assert (info["rows"], Path(info["ledger_path"]).parent) == (DEMO_ROWS, Path("/ledger"))
        assert not client.query(COUNT).get("warnings")
        assert client.stderr() == ""


def test_the_engine_applies_the_hardening(livefire, hardened):
    with McpClient(hardened("server")):
        (container,) = containers_using(livefire.ledger_dir)
        seen = inspect(container)
        status = Path(f"/proc/{seen['State']['Pid']}/status").read_text()
        interfaces = Path(f"/proc/{seen['State']['Pid']}/net/dev").read_text().splitlines()[2:]
    assert "CapBnd:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
    assert not [line for line in interfaces if "eth" in line]
    assert seen["HostConfig"]["ReadonlyRootfs"]
    assert seen["HostConfig"]["LogConfig"]["Type"] == "none"
    writable = {mount["Destination"]: mount["RW"] for mount in seen["Mounts"]}
    assert writable == {"/data": False, "/index": False, "/ledger": True, "/tmp": True}


def test_awkward_private_paths_work_for_the_server_and_the_cli(livefire, hardened, tmp_path):
    livefire.dataset = private_copy(livefire.dataset, tmp_path)
    livefire.ledger_dir = tmp_path / f"ledger {AWKWARD_NAME}"
    with McpClient(hardened("server", "--hunt-id", "h")) as client:
        client.call("submit_flag", flag([client.query(COUNT)["query_id"]]))
        assert client.call("list_flags")["ledger_path"] == str(livefire.ledger_dir / "h.jsonl")
    out = tmp_path / f"out {AWKWARD_NAME}"
    cli = hardened("cli", "--out-dir", out, "--hunt-id", "h")
    run(*cli, "verify")
    run(*cli, "report", "--out", "report.html")
    assert (out / "report.html").stat().st_uid == os.geteuid()
    printed = verify_command_in((out / "report.html").read_text())
    assert json.loads(run("sh", "-c", printed).stdout)["verified"]


def test_a_catalogue_is_mounted_beside_its_data(livefire, hardened, tmp_path):
    catalogue = livefire.data("catalogue")
    (tmp_path / "catalogue.json").write_text(json.dumps(catalogue))
    options = [
        "--catalogue",
        tmp_path / "catalogue.json",
        "--data-root",
        livefire.dataset / "parquet",
    ]
    info = json.loads(run(*hardened("cli", *options, "--no-index"), "info").stdout)
    assert info["dataset_sha256"] == catalogue["dataset_sha256"]


def test_eleven_containers_share_one_hunt(hardened):
    command = hardened("server", "--hunt-id", "crowd")
    with ThreadPoolExecutor(11) as pool:
        clients = list(pool.map(McpClient, [command] * 11))
        try:
            replies = list(pool.map(lambda client: client.query(COUNT), clients))
        finally:
            list(pool.map(McpClient.close, clients))
    assert sorted(reply["query_id"] for reply in replies) == [f"query-{n:06}" for n in range(1, 12)]


def test_a_killed_client_leaves_no_container(livefire, hardened):
    with McpClient(hardened("server")) as client:
        client.send_call("sql_query", {"statement": ENDLESS_QUERY})
        assert containers_using(livefire.ledger_dir)
        client.process.kill()
    wait_until(lambda: not containers_using(livefire.ledger_dir), "the container is gone", 50)


def from_image(image, *arguments, engine_options=(), exits=0):
    command = ["docker", "run", "--rm", "--network=none", "--read-only", "--tmpfs=/tmp"]
    command += [f"--user={os.geteuid()}:{os.getegid()}", "--entrypoint=livefire-data"]
    return run(*command, *engine_options, image, *arguments, "--image", image, exits=exits)


def test_the_image_alone_gives_a_working_registration(image, hardened, demo_dataset, tmp_path):
    paths = ["--output-root", demo_dataset, "--ledger-dir", tmp_path]
    mount = ["-v", f"{demo_dataset}:/data:ro"]
    shown = from_image(image, "register", "codex", "--print", *paths, engine_options=mount)
    assert "not checked" not in shown.stderr
    server = tomllib.loads(shown.stdout)["mcp_servers"]["livefire"]
    command = [server["command"], *server["args"]]
    assert hardening(command) == hardening(hardened("server", "--no-index"))
    with McpClient(command) as client:
        assert Path(client.call("database_info")["ledger_path"]).parent == tmp_path


def test_the_image_does_not_pass_off_its_mount_points_as_the_hosts(image, tmp_path):
    refusal = from_image(image, "register", "codex", exits=1).stdout
    assert "--output-root" in json.loads(refusal)["error"]["hint"]

    argv = json.loads(from_image(image, "launch-command", "server", "--demo").stdout)["argv"]
    assert f"type=volume,src=livefire-ledger-{os.geteuid()},dst=/ledger" in argv

    (tmp_path / "not-a-dataset").touch()
    mount = ["-v", f"{tmp_path}:/data:ro"]
    arguments = ["register", "codex", "--output-root", tmp_path]
    refusal = from_image(image, *arguments, engine_options=mount, exits=1).stdout
    assert json.loads(refusal)["error"]["stage"] == "dataset"


def test_the_registrys_listing_starts_a_hardened_server(image, hardened, livefire, tmp_path):
    listing = json.loads((ROOT / "server.json").read_text())
    (package,) = listing["packages"]
    version = inspect(image)["Config"]["Labels"]["org.opencontainers.image.version"]
    assert listing["version"] == package["identifier"].rpartition(":")[2] == version

    def words(arguments):
        given = {"user": f"{os.geteuid()}:0", "dataset": livefire.dataset, "ledgers": tmp_path}
        pairs = ((it["name"], it.get("value", "").format(**given)) for it in arguments)
        return [word for pair in pairs for word in pair if word]

    # A client adds the first two flags itself, and has to be able to pull the image.
    command = ["docker", "run", "-i", "--rm", "--pull", "never"]
    command += [*words(package["runtimeArguments"]), image, *words(package["packageArguments"])]
    assert hardening(command) == hardening(hardened("server"))
    with McpClient(command) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]


def test_a_missing_image_is_never_pulled(livefire):
    refusal = livefire.refusal(
        "register", "codex", "--runtime", "docker", "--image", "livefire-absent"
    )
    assert refusal["code"] == "image_missing"
    assert list(livefire.home.iterdir()) == []


@pytest.fixture
def compose(image, demo_dataset, tmp_path):
    command = [tool("docker-compose"), "-f", ROOT / "compose.yaml", "-p", f"livefire{os.getpid()}"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("LIVEFIRE_")}
    env["LIVEFIRE_OUTPUT_ROOT"] = str(demo_dataset)
    env["LIVEFIRE_USER"] = f"{os.geteuid()}:{os.getegid()}"
    env.update(LIVEFIRE_IMAGE=image, LIVEFIRE_OUT_DIR=str(tmp_path))
    yield [*command, "run", "--rm", "-T"], env
    subprocess.run([*command, "--profile", "cli", "down", "--volumes"], env=env, check=True)


def test_compose_runs_the_server_and_the_cli(compose, tmp_path):
    command, env = compose
    run(*command, "cli", "index", env=env)
    with McpClient([*command, "mcp", "--hunt-id", "composed"], env=env) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]
        assert client.call("database_info")["index"]["status"] == "ready"
    run(*command, "cli", "report", "--hunt-id", "composed", "--out", "report.html", env=env)
    assert "composed" in (tmp_path / "report.html").read_text()


def test_compose_passes_on_rules_and_lookups(compose, tmp_path):
    command, env = compose
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/assets.csv").write_text("owner\nfinance\n")
    env["LIVEFIRE_RULES"] = str(write_demo_rules(tmp_path / "sigma"))
    env["LIVEFIRE_LOOKUP_DIR"] = str(tmp_path / "lists")
    env["LIVEFIRE_LOOKUP"] = f"assets={tmp_path}/lists/assets.csv"
    with McpClient([*command, "mcp"], env=env) as client:
        assert client.query(HITS_AND_ASSETS)["rows"] == [[10, 1]]


@pytest.mark.parametrize(("rules", "hits"), [("", 10), ("beacon.yml", 8)])
def test_a_hunt_with_rules_and_a_lookup_verifies_outside_its_container(
    livefire, hardened, tmp_path, rules, hits
):
    assets = tmp_path / f"{AWKWARD_NAME}.csv"
    assets.write_text("owner\nfinance\n")
    supplied = [
        "--rules",
        write_demo_rules(tmp_path / "sigma") / rules,
        "--lookup",
        f"assets={assets}",
    ]
    with McpClient(hardened("server", "--hunt-id=h", *supplied)) as client:
        assert client.query(HITS_AND_ASSETS)["rows"] == [[hits, 1]]
    verified = livefire.data("verify", "--hunt-id=h", "--all", "--strict", *supplied)
    assert verified["verdicts"]["identical"] == 1


@pytest.mark.parametrize("program", ["livefire-mcp", "livefire-data"])
def test_no_image_is_laid_out_from_a_program_that_lacks_a_library(tmp_path, program):
    library = tmp_path / "libgone.so"
    compiler = [tool("cc"), "-x", "c", "-"]
    run(*compiler, "-shared", "-o", library, stdin="int gone(void) { return 0; }")
    for name in ("livefire-mcp", "livefire-data"):
        run(*compiler, "-o", tmp_path / name, stdin="int main(void) { return 0; }")
    main = "int gone(void); int main(void) { return gone(); }"
    run(*compiler, "-o", tmp_path / program, "-L", tmp_path, "-lgone", stdin=main)
    library.unlink()
    refused = run(ROOT / "deploy/image/make-rootfs.sh", tmp_path, tmp_path / "rootfs", exits=1)
    assert f"{program} needs libgone.so, which was not found" in refused.stderr
