"""What a person sees: short help, and summaries that end in the next command."""

import json
import re
import shlex

import pytest

from support import interface
from support.hunts import ledger_of
from support.programs import flag

TWO_SCREENS = 66
COMMANDS = interface.command_names()


def listed(programs, command):
    return set(re.findall(r"^ +--([a-z-]+)", programs.run(command, "--help").stdout, re.MULTILINE))


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_fits_two_screens(programs, command):
    lines = programs.at_terminal(*command, "--help").splitlines()
    assert len(lines) <= TWO_SCREENS


def test_help_lists_what_applies_and_the_rest_is_still_accepted(programs):
    assert listed(programs, "hunts") == {"ledger-dir", "ledger-display-dir"}
    assert listed(programs, "completions") == {"program"}
    assert {"into", "timezone"} <= listed(programs, "import")
    assert not {"hunt-id", "max-rows", "output-root"} & listed(programs, "import")
    assert {"strict", "output-root", "hunt-id"} <= listed(programs, "verify")
    assert not {"soft-errors", "role", "index-dir"} & listed(programs, "verify")
    assert programs.data("hunts", "--max-rows=5", "--soft-errors", "--threads=1")["hunts"] == []


def next_command(shown):
    assert not shown.startswith("{") and len(shown.splitlines()) <= 20
    return shlex.split(shown.splitlines()[-1])[1:]


def test_each_summary_ends_in_a_command_that_works(programs, tmp_path):
    (tmp_path / "a.log").write_text('{"time": "2024-01-02T03:04:05Z", "user": "PutBucketAcl"}\n')
    dataset = tmp_path / "it's a case"
    shown = programs.at_terminal("import", "--into", dataset, tmp_path / "a.log")
    assert "1 event" in shown
    register = next_command(shown)
    assert register[0] == "register"
    register = [word for word in register if word != "--runtime=native"]
    shown = programs.at_terminal("register", "hermes", *register[2:], "--runtime=native")
    assert "config.yaml" in shown and "top three" in shown

    with programs.serve("--output-root", dataset, "--hunt-id=first") as client:
        client.call("submit_flag", flag([client.query("SELECT raw FROM events")["query_id"]]))
    shown = programs.at_terminal(*next_command(shown))
    assert re.search(r"first +open .* 1 query, 1 flag", shown)
    shown = programs.at_terminal(*next_command(shown))
    assert "is verified" in shown and "1 identical" in shown
    assert json.loads(programs.at_terminal(*next_command(shown), cwd=tmp_path))["hunt_id"]
    assert (tmp_path / "first.html").exists()


def test_hunts_proposes_to_verify_a_hunt_of_the_named_dataset(livefire, other_dataset):
    livefire.data("info", "--hunt-id=ours")
    livefire.data("info", "--hunt-id=latest", "--output-root", other_dataset)
    assert next_command(livefire.at_terminal("hunts"))[-1] == "ours"


def test_a_failure_is_told_in_words_and_keeps_its_status(livefire):
    shown = livefire.at_terminal("verify", "--hunt-id=h", exits=1)
    assert "hunt_not_found" in shown and "livefire-data hunts" in shown and "{" not in shown
    livefire.data("query", "--hunt-id=h", "--statement=SELECT random()")
    shown = livefire.at_terminal("verify", "--hunt-id=h", "--all", "--strict", exits=1)
    assert "NOT verified" in shown and "query-000001" in shown


def test_a_strangers_ledger_cannot_steer_the_terminal(livefire):
    livefire.data("info", "--hunt-id=h")
    ledger_of(livefire, "h").rename(ledger_of(livefire, "\x1b[2J\n$(x)"))
    shown = livefire.at_terminal("hunts")
    assert "\x1b" not in shown and "invalid_hunt_id" in shown and len(shown.splitlines()) == 2


def test_the_tool_commands_print_json_at_a_terminal_too(livefire):
    assert json.loads(livefire.at_terminal("query", "--statement=SELECT 1"))["rows"] == [[1]]
    assert json.loads(livefire.at_terminal("list-flags", "--hunt-id=x", exits=1))["error"]
