"""`register` and `launch-command`, with stand-ins for Codex and the engines."""

import json
import os
import shlex
import shutil
import stat
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from mcp_client import McpClient
from support.deployment import AWKWARD_NAME, COUNT, DEMO_ROWS, private_copy, run, run_flags
from support.programs import CLI, SERVER, TOOLS
from support.user import NATIVE

ADAPTER = {"lifecycle": "lazy-keep-alive", "directTools": TOOLS, "requestTimeoutMs": 70_000}
MINE = b"# mine\r\nmodel   = \"any\"\r\n\r\n[mcp_servers.other]\r\ncommand = 'x' # keep\r\n"


def start(server):
    return McpClient([server["command"], *server["args"]], env={})


def test_codex_gets_all_that_it_needs_and_keeps_what_it_had(user, tmp_path):
    user.codex_config.write_bytes(MINE)
    dataset = private_copy(user.programs.dataset, tmp_path)
    paths = ["--output-root", os.path.relpath(dataset, user.project), "--ledger-dir", "new/ledgers"]
    limits = ["--max-rows", 7, "--query-timeout-seconds", 100]
    registered = user.register("codex", "--runtime", "native", *paths, *limits, LIVEFIRE_THREADS=1)

    assert user.codex_config.read_bytes().startswith(MINE)
    assert (user.programs.home / "codex-was-asked").read_text().startswith("mcp get livefire")
    assert "/mcp" in registered["next_step"] and "top three" in registered["first_prompt"]
    assert (registered["rows"], registered["notes"]) == (DEMO_ROWS, [])
    assert stat.S_IMODE((user.project / "new/ledgers").stat().st_mode) == 0o700
    assert not list((user.project / "new/ledgers").iterdir()), "the check began a hunt"

    server = user.codex_servers()["livefire"]
    assert (server["required"], server["default_tools_approval_mode"]) == (True, "approve")
    assert (server["startup_timeout_sec"], server["tool_timeout_sec"]) == (30, 110)
    assert server["enabled_tools"] == TOOLS
    cache = user.programs.home / ".cache/livefire-mcp/index" / registered["dataset_sha256"]
    assert server["args"][server["args"].index("--index-dir") + 1] == str(cache)
    with start(server) as client:
        info = client.call("database_info")
    assert info["index"]["status"] == "ready"
    assert Path(info["ledger_path"]).parent == user.project / "new/ledgers"
    assert {"max_rows": 7, "threads": 1, "max_output_bytes": 16384}.items() <= info[
        "limits"
    ].items()


def test_registering_again_replaces_only_that_name(user):
    user.codex_config.write_bytes(MINE)
    user.register("codex", *NATIVE)
    once = user.codex_config.read_bytes()
    user.register("codex", *NATIVE, "--no-aids")
    assert "--no-aids" in user.codex_servers()["livefire"]["args"]
    user.register("codex", *NATIVE)
    assert user.codex_config.read_bytes() == once


def test_registrations_at_the_same_time_lose_nothing(user):
    names = [f"hunt{number}" for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: user.register("codex", *NATIVE, "--name", name), names))
    assert sorted(user.codex_servers()) == names


def test_codex_home_may_be_new_and_the_file_a_symlink(user, tmp_path):
    user.register("codex", *NATIVE, CODEX_HOME=tmp_path / "new/home")
    assert (tmp_path / "new/home/config.toml").exists() and not user.codex_config.exists()

    dotfile = tmp_path / "dotfile.toml"
    dotfile.write_bytes(MINE)
    dotfile.chmod(0o640)
    user.codex_config.symlink_to(dotfile)
    user.register("codex", *NATIVE)
    assert user.codex_config.is_symlink() and b"livefire" in dotfile.read_bytes()
    assert stat.S_IMODE(dotfile.stat().st_mode) == 0o640


def docker_serving(tools):
    """The script of a `docker` whose container lists `tools`."""
    listing = json.dumps({"id": 2, "result": {"tools": [{"name": name} for name in tools]}})
    return f"""[ "$1" = run ] || exit 0
read -r _; echo '{{"id":1,"result":{{}}}}'; read -r _; read -r _
echo '{listing}'"""


def test_a_later_server_may_have_more_tools(user):
    user.install("docker", docker_serving(["timeline", *TOOLS]))
    assert user.register("codex", "--runtime", "docker", "--no-index")["tools"] == TOOLS


def test_a_file_that_cannot_be_run_is_not_an_installed_program(user):
    (user.bin / "codex").chmod(0o644)
    assert user.register("codex", *NATIVE)["confirmed_by_client"] is False


@pytest.mark.parametrize("earlier", [MINE, None])
@pytest.mark.parametrize(
    ("program", "script", "code", "said"),
    [
        ("codex", "echo too old >&2; exit 1", "client_check_failed", "too old"),
        ("codex", """echo '{"transport":{"command":"x"}}'""", "client_check_failed", "overrides"),
        ("docker", "echo no daemon >&2; exit 1", "runtime_unavailable", "no daemon"),
        ("docker", '[ "$1" = info ]', "image_missing", "livefire-mcp"),
        ("docker", 'echo no mount >&2; [ "$1" != run ]', "server_check_failed", "no mount"),
        ("docker", docker_serving(["shell"]), "server_check_failed", "shell"),
        ("docker", docker_serving([*TOOLS[1:], "shell"]), "server_check_failed", "shell"),
    ],
)
def test_a_failure_leaves_the_file_as_it_was(user, earlier, program, script, code, said):
    if earlier:
        user.codex_config.write_bytes(earlier)
    user.install(program, script)
    runtime = "docker" if program == "docker" else "native"
    refusal = user.refusal("codex", "--runtime", runtime, "--no-index")
    assert refusal["code"] == code and said in refusal["message"]
    assert [file.read_bytes() for file in user.codex_config.parent.iterdir()] == [earlier] * bool(
        earlier
    )


def test_the_dataset_is_bound_before_anything_is_made(user):
    for printing in ([], ["--print"]):
        refusal = user.refusal("codex", *NATIVE, "--output-root", user.project, *printing)
        assert refusal["stage"] == "dataset"
    assert not user.programs.ledger_dir.exists() and not user.codex_config.exists()


@pytest.mark.parametrize(
    ("content", "code"), [(b"model = ", "config_invalid"), (b"# \xff", "config_inaccessible")]
)
def test_a_broken_file_is_not_overwritten(user, content, code):
    user.codex_config.write_bytes(content)
    assert user.refusal("codex", *NATIVE)["code"] == code
    assert user.codex_config.read_bytes() == content


def test_without_codex_or_an_index_it_registers_and_says_so(user):
    (user.bin / "codex").unlink()
    (user.programs.home / ".cache").touch()
    registered = user.register("codex", "--runtime", "native")
    assert (registered["confirmed_by_client"], registered["index_dir"]) == (False, None)
    assert "no index" in registered["notes"][0] and "not on PATH" in registered["notes"][1]
    with start(user.codex_servers()["livefire"]) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]


def test_print_shows_what_would_be_written_and_makes_nothing(user):
    before = sorted(user.programs.home.rglob("*"))
    shown = user.run("register", "codex", "--runtime", "podman", "--print").stdout
    assert sorted(user.programs.home.rglob("*")) == before
    server = tomllib.loads(shown)["mcp_servers"]["livefire"]
    assert {"DOCKER_HOST", "CONTAINER_HOST", "XDG_RUNTIME_DIR"} <= set(server["env_vars"])
    assert f"--user {os.geteuid()}:{os.getegid()}" in run_flags(server["args"])

    user.register("codex", "--runtime", "native")
    shown = user.run("register", "codex", "--runtime", "native", "--print").stdout
    assert shown == user.codex_config.read_text() and "--index-dir" in shown


def test_hermes_gets_soft_errors_and_keeps_its_yaml(user, tmp_path):
    config = tmp_path / "config.yaml"
    head, tail = "# mine\nmcp_servers:\n", "  other: {enabled: no} # keep\nmodel: 'x'\n"
    config.write_text(head + tail)
    ledgers = tmp_path / f"{AWKWARD_NAME}\\\n\x85😀 #"
    user.register("hermes", *NATIVE, "--name", "off", "--ledger-dir", ledgers, HERMES_HOME=tmp_path)
    assert config.read_text().startswith(head) and config.read_text().endswith(tail)
    server = yaml.safe_load(config.read_text())["mcp_servers"]["off"]
    assert server["supports_parallel_tool_calls"] is False and str(ledgers) in server["args"]
    with start(server) as client:
        result = client.result("sql_query", {"statement": "DROP VIEW events"})
    assert "error" in result["structuredContent"] and not result.get("isError")


@pytest.mark.parametrize(("client", "extras"), [("claude", {"alwaysLoad": True}), ("pi", ADAPTER)])
def test_mcp_json_keeps_its_other_servers(user, client, extras):
    config = user.project / ".mcp.json"
    config.write_text('{\n\t"n": 1.10,\n\t"mcpServers": {\n\t\t"other": {"command":"x"}\n\t}\n}')
    user.register(client, *NATIVE, "--demo")
    assert '\t"n": 1.10,\n\t"mcpServers": {\n\t\t"other": {"command":"x"},\n' in config.read_text()
    server = json.loads(config.read_text())["mcpServers"]["livefire"]
    assert server == {"command": str(SERVER.resolve()), "args": server["args"], **extras}
    with start(server) as started:
        assert started.query(COUNT)["rows"] == [[DEMO_ROWS]]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["hermes", *NATIVE, "--project"], "config_location_unknown"),
        (["claude", *NATIVE, "--ledger-dir", "${HOME}"], "path_unusable"),
        (["pi", *NATIVE, "--ledger-dir", "$env:HOME"], "path_unusable"),
        (["pi", *NATIVE, "--ledger-dir", "{env:HOME}"], "path_unusable"),
        (["codex", *NATIVE, "--ledger-dir", "/dev/null/ledgers"], "directory_unwritable"),
        (["codex", *NATIVE, "--hunt-id", "../up"], "invalid_hunt_id"),
        (["codex", *NATIVE, "--host", "lab"], "launch_options_conflict"),
        (["codex", "--runtime", "ssh", "--host", "lab", "--threads", 9], "launch_options_conflict"),
        (["codex", "--no-index"], "runtime_unavailable"),
    ],
)
def test_what_cannot_work_is_refused(user, arguments, code):
    assert user.refusal(*arguments)["code"] == code


@pytest.mark.parametrize(
    "arguments",
    [
        ["--name", "a.b"],
        ["--name", ""],
        ["--image=--privileged"],
        ["--runtime", "ssh"],
        ["--host=-oX"],
        ["--dataset", "case"],
        ["--namespace", "mine", "--dataset", "case"],
        ["--host", "lab", "--dataset", "a b"],
    ],
)
def test_wrong_usage_exits_with_two(user, arguments):
    user.run("register", "codex", *arguments, exits=2)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--host", "hunter@lab:2222"], "--host hunter@lab --ssh-option Port=2222"),
        (["--host", "[lab]:2222"], "--host lab --ssh-option Port=2222"),
        (["--host", "me@[2001:db8::1]:22"], "--host me@2001:db8::1 --ssh-option Port=22"),
        (["--host", "ssh://me@[2001:db8::1]:22"], None),
        (["--namespace", "mine", "--ssh-option", "Port=2222"], "--ssh-option is for --host"),
        (["--host", "lab", "--context", "mine"], "--context is for --namespace"),
        (["--host", "ssh://hunter@lab:2222"], None),
        (["--host", "hunter@2001:db8::22"], None),
        (["--host", "lab", "--ssh-option", "Port=2222"], None),
        (["--namespace", "mine", "--context", "mine"], None),
    ],
)
def test_a_note_names_a_mistake_in_reaching_a_lab(user, arguments, advice):
    user.programs.dataset = user.programs.ledger_dir = None
    notes = json.loads(user.run("launch-command", "server", *arguments).stdout)["notes"]
    assert [advice in note for note in notes] == ([True] if advice else [])


def test_a_failed_check_keeps_the_note_that_explains_it(user):
    user.install("ssh", "echo no such host >&2; exit 255")
    refused = user.run("register", "claude", "--host", "lab:2222", exits=1)
    assert json.loads(refused.stdout)["error"]["code"] == "server_check_failed"
    assert "--ssh-option Port=2222" in refused.stderr


def test_native_needs_the_server_beside_the_cli(user, tmp_path):
    alone = shutil.copy(CLI, tmp_path)
    refused = run(
        alone, "register", "claude", *NATIVE, env=user.programs.env(), cwd=tmp_path, exits=1
    )
    assert json.loads(refused.stdout)["error"]["code"] == "program_missing"


def test_scripts_get_the_same_words_as_json_for_a_shell_and_for_codex(user):
    options = [*NATIVE, "--ledger-dir", f"{AWKWARD_NAME} $(false) `false` !\n"]
    argv = json.loads(user.run("launch-command", "codex", *options).stdout)["argv"]
    line = user.run("launch-command", "codex", *options, "--shell").stdout
    assert run("sh", "-c", f"printf '%s\\0' {line}").stdout.split("\0")[:-1] == argv

    user.register("codex", *options)
    assert set(argv[::2]) == {"-c"}
    assert tomllib.loads("\n".join(argv[1::2]))["mcp_servers"] == user.codex_servers()

    cli = user.run("launch-command", "cli", *NATIVE, "--max-rows", 3, "--shell").stdout
    reply = run(*shlex.split(cli), "query", "--statement", "FROM range(9)", env={}).stdout
    assert json.loads(reply)["row_count"] == 3


def test_the_container_grows_with_the_memory_limit(user):
    user.install("podman", "")
    argv = user.run("launch-command", "server", "--no-index", "--memory-limit", "4GiB").stdout
    argv = json.loads(argv)["argv"]
    assert argv[0] == "podman" and {"--memory 9728m", "--memory-swap 9728m"} <= run_flags(argv)
