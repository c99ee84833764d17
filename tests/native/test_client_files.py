"""Clients with more than one file, replaced entries, and `unregister`."""

import json
import shlex

import pytest

from support.deployment import AWKWARD_NAME, private_copy, run
from support.hunts import finalization
from support.programs import SERVER
from support.user import NATIVE

MCP_JSON = '{\n  "mcpServers": {\n    "other": { "command": "x" }\n  }\n}\n'
SETTINGS = '{\n  "permissions": {\n    "allow": [\n      "Bash(ls)"\n    ]\n  }\n}\n'


def read(user, name):
    return json.loads((user.project / name).read_text())


def entry(user, name=".mcp.json"):
    return read(user, name)["mcpServers"].get("livefire")


def unregister(user, *arguments, exits=0):
    return json.loads(user.run("unregister", *arguments, exits=exits).stdout)


@pytest.fixture
def settings(user):
    path = user.project / ".claude/settings.local.json"
    path.parent.mkdir()
    path.write_text(SETTINGS)
    return path


def test_claude_code_gets_its_permission_once_and_keeps_the_users(user, settings):
    user.register("claude", *NATIVE)
    once = settings.read_text()
    assert user.register("claude", *NATIVE)["config_files"][1] == str(settings)
    assert settings.read_text() == once
    assert json.loads(once)["permissions"]["allow"] == ["Bash(ls)", "mcp__livefire"]
    unregister(user, "claude")
    assert "livefire" not in settings.read_text() and "Bash(ls)" in settings.read_text()


@pytest.mark.parametrize("broken", ["{", '{"permissions": {"allow": 3}}', '{"hooks": []}'])
def test_a_fault_in_the_second_file_leaves_the_first_as_it_was(user, settings, broken):
    settings.write_text(broken)
    (user.project / ".mcp.json").write_text(MCP_JSON)
    assert user.refusal("claude", *NATIVE)["code"] == "config_invalid"
    assert ((user.project / ".mcp.json").read_text(), settings.read_text()) == (MCP_JSON, broken)


def test_pi_gets_its_own_file_too(user):
    shown = user.run("register", "pi", *NATIVE, "--print")
    assert ".pi/mcp.json" in shown.stderr and json.loads(shown.stdout)
    user.register("pi", *NATIVE, "--query-timeout-seconds", 100)
    own = entry(user, ".pi/mcp.json")
    assert (own.pop("exposure"), own.pop("timeout")) == ("direct", 110)
    assert own == entry(user) and own["requestTimeoutMs"] == 110_000


@pytest.mark.parametrize("order", [("pi", "claude"), ("claude", "pi")])
def test_two_clients_in_one_directory_keep_their_own_registrations(user, order):
    options = {"pi": ["--demo"], "claude": []}
    for client in order:
        user.register(client, *NATIVE, *options[client])
    assert entry(user)["alwaysLoad"] and entry(user)["lifecycle"] == "lazy-keep-alive"
    assert "--demo" not in entry(user)["args"] and "--demo" in entry(user, ".pi/mcp.json")["args"]

    kept, removed = order
    assert unregister(user, removed)["removed"] and not unregister(user, removed)["removed"]
    assert ("alwaysLoad" in entry(user), "lifecycle" in entry(user)) == (
        kept == "claude",
        kept == "pi",
    )
    unregister(user, kept)
    assert entry(user) is None and entry(user, ".pi/mcp.json") is None


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("codex", "../.codex/config.toml", "# mine\n[mcp_servers.other]\ncommand = 'x'\n"),
        ("codex", "../.codex/config.toml", "mcp_servers = { other = { command = 'x' } }\n"),
        ("hermes", "../.hermes/config.yaml", "model: x # mine\n"),
        ("hermes", "../.hermes/config.yaml", "mcp_servers:\n  other: {command: x}\nmodel: x\n"),
        ("claude", ".mcp.json", MCP_JSON),
        ("pi", ".mcp.json", MCP_JSON),
    ],
)
@pytest.mark.parametrize("windows", [False, True])
def test_unregister_gives_back_the_file_as_it_was(user, client, name, text, windows):
    path = user.project / name
    path.parent.mkdir(exist_ok=True)
    original = ("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode()
    path.write_bytes(original)
    user.register(client, *NATIVE)
    assert unregister(user, client)["removed"] and path.read_bytes() == original
    if "other" in text:
        assert (
            unregister(user, client, "--name=other", exits=1)["error"]["code"] == "config_invalid"
        )
    assert not unregister(user, client)["removed"] and path.read_bytes() == original


def test_unregister_makes_no_file(user):
    before = sorted(user.programs.home.rglob("*"))
    for client in ("codex", "hermes", "pi", "claude"):
        assert not unregister(user, client)["removed"]
    assert sorted(user.programs.home.rglob("*")) == before


def serve_in_docker(user, ledger_dir):
    """A `docker` whose container is the native server, with its ledgers in `ledger_dir`."""
    server = shlex.join(map(str, [SERVER, "--demo", "--ledger-dir", ledger_dir]))
    user.install("docker", f'[ "$1" = run ] || exit 0\nexec {server}')


@pytest.mark.parametrize("client", ["codex", "hermes", "pi", "claude"])
def test_replacing_another_datasets_entry_is_said(user, client, tmp_path):
    first = private_copy(user.programs.dataset, tmp_path)
    serve_in_docker(user, tmp_path / "ledgers")
    assert user.register(client, *NATIVE, "--output-root", f"{first}/")["notes"] == []
    assert user.register(client, "--no-index", "--output-root", first)["notes"] == []
    (note,) = user.register(client, *NATIVE, "--demo")["notes"]
    assert f"data {AWKWARD_NAME}" in note and "--name" in note
    assert user.register(client, *NATIVE, "--name", "second")["notes"] == []


def test_a_server_that_cannot_keep_a_ledger_is_not_registered(user):
    serve_in_docker(user, "/dev/null/ledgers")
    refusal = user.refusal("codex", "--no-index")
    assert refusal["code"] == "directory_unwritable" and "/dev/null/ledgers" in refusal["message"]
    assert not user.codex_config.exists()


def test_the_hook_refuses_only_a_subagent(user, settings):
    user.register("claude", *NATIVE)
    (hook,) = json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"]
    for sent, status in [({"agent_id": "a"}, 2), ({"tool_input": {"reason": '"agent_id":'}}, 0)]:
        run("sh", "-c", hook["command"], stdin=json.dumps(sent), exits=status)


def test_pis_file_may_be_a_link_to_the_shared_one(user):
    user.register("claude", *NATIVE)
    claudes = entry(user)
    (user.project / ".pi").mkdir()
    (user.project / ".pi/mcp.json").symlink_to("../.mcp.json")
    user.register("pi", *NATIVE)
    assert entry(user).items() > claudes.items()
    unregister(user, "pi")
    assert entry(user) == claudes


@pytest.mark.parametrize(
    ("key", "value"), [("disableAllHooks", True), ("disabledMcpjsonServers", ["livefire"])]
)
def test_a_setting_that_defeats_the_registration_is_named(user, settings, key, value):
    settings.write_text(json.dumps({key: value}))
    (note,) = user.register("claude", *NATIVE)["notes"]
    assert key in note and json.loads(settings.read_text())[key] == value


def test_a_pinned_hunt_that_can_take_no_query_is_named(user, other_dataset):
    def notes(*options):
        return " ".join(user.register("hermes", *NATIVE, "--hunt-id=h", *options)["notes"])

    assert notes() == ""
    user.programs.data("info", "--hunt-id=h")
    assert notes() == ""
    assert "is about another dataset" in notes("--output-root", other_dataset, "--name=other")
    user.programs.data("finalize-flags", "--hunt-id=h", stdin=finalization())
    assert "is sealed" in notes() and notes("--hunt-sharing=process") == ""
