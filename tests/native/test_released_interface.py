"""A program that was written against a release keeps working: this build may only add to it."""

import itertools
import json
import subprocess

import pytest

from support import interface
from support.programs import BIN

RECORDS = sorted(interface.GOLDEN.glob("interface-*.json"))


@pytest.fixture(params=RECORDS, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def lost(released, current):
    """What each named list of the release has, and the same list of this build lacks."""
    missing = {name: set(items) - set(current.get(name, ())) for name, items in released.items()}
    return {name: items for name, items in missing.items() if items}


def test_there_is_a_release_to_compare_with():
    assert RECORDS


def test_every_command_accepts_its_flags_and_their_values(released, programs):
    """The parser stops at the first word that it does not accept, before it reaches `--help`."""

    def is_accepted(program, *words):
        command = [BIN / program, *words, "--help"]
        return subprocess.run(command, env=programs.env(), capture_output=True).returncode == 0

    for name, command in released["commands"].items():
        choices = [
            [[f"{option}={value}"] for value in values] or [[option]]
            for option, values in command["options"].items()
        ]
        choices.append([[value] for value in command["positional"] or []] or [[]])
        for chosen in itertools.zip_longest(*choices, fillvalue=[]):
            words = [*name.split(), *itertools.chain(*chosen)]
            assert is_accepted(*words), words
        assert not is_accepted(*name.split(), "--no-such-flag")


def test_variables_error_codes_and_make_targets_remain(released):
    current = {
        "variables": interface.variables(),
        "error_codes": interface.error_codes(),
        "make_targets": interface.make_targets(),
    }
    assert lost({name: released[name] for name in current}, current) == {}


def test_the_manuals_scripts_keep_their_options_and_variables(released):
    current = {path: interface.script_settings(path) for path in released["scripts"]}
    assert lost(released["scripts"], current) == {}


def assert_accepts_as_much(current, released, path):
    assert current.get("type") == released.get("type"), path
    assert set(current.get("required", ())) <= set(released.get("required", ())), path
    if "enum" in current:
        assert "enum" in released and set(released["enum"]) <= set(current["enum"]), path
    if "items" in released:
        assert_accepts_as_much(current["items"], released["items"], f"{path}[]")
    for name, schema in released.get("properties", {}).items():
        assert_accepts_as_much(current["properties"][name], schema, f"{path}.{name}")


@pytest.mark.parametrize(
    ("mode", "options"), [("tools", []), ("tools_without_aids", ["--no-aids"])]
)
def test_every_tool_accepts_its_inputs(released, livefire, mode, options):
    current = interface.tools(livefire, *options)
    for name, tool in released[mode].items():
        assert_accepts_as_much(current[name]["input"], tool["input"], name)
        assert tool["annotations"].items() <= current[name]["annotations"].items(), name


def test_replies_keep_their_fields_and_mistakes_their_codes(released, programs, tmp_path):
    assert lost(released["replies"], interface.reply_fields(programs, tmp_path)) == {}
    assert released["errors"].items() <= interface.errors(programs, tmp_path).items()
