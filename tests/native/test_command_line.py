"""Options, variables, exit statuses and parity with the tools."""

import json
import subprocess

import pytest

from support.programs import CLI, SERVER, flag

MANY_ROWS = ("query", "--statement", "FROM range(500)")


@pytest.mark.parametrize(
    ("args", "env", "rows"),
    [
        (MANY_ROWS, {}, 100),
        ((*MANY_ROWS, "--max-rows", 7), {}, 7),
        ((*MANY_ROWS, "--max-rows", 300), {}, 100),
        (("--max-rows", 300, *MANY_ROWS), {}, 300),
        (("--max-rows", 5, *MANY_ROWS, "--max-rows", 300), {}, 5),
        ((*MANY_ROWS, "--max-rows", 300), {"LIVEFIRE_MAX_ROWS": 200}, 200),
        (MANY_ROWS, {"LIVEFIRE_MAX_ROWS": ""}, 100),
    ],
)
def test_max_rows_is_the_ceiling_before_query_and_the_request_after(livefire, args, env, rows):
    assert livefire.data(*args, env=env)["row_count"] == rows


def test_limits_have_the_documented_defaults_and_stand_anywhere(livefire):
    defaults = {
        "max_rows": 100,
        "max_output_bytes": 262144,
        "max_cell_bytes": 32768,
        "query_timeout_seconds": 60,
        "memory_limit": "512MB",
        "threads": 2,
    }
    assert livefire.data("info")["limits"].items() >= defaults.items()
    changed = dict(zip(defaults, (9, 20000, 999, 7, "300MB", 1), strict=True))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in changed.items()]
    variables = {f"LIVEFIRE_{name.upper()}": value for name, value in changed.items()}
    for info in (
        livefire.data(*flags, "info"),
        livefire.data("info", *flags),
        livefire.data("info", env=variables),
        livefire.serve(*flags).call("database_info"),
    ):
        assert info["limits"].items() >= changed.items()


def test_flags_and_demo_win_over_the_output_root_variable(programs, demo_dataset):
    digest = programs.data("--output-root", demo_dataset, "info")["dataset_sha256"]
    nowhere = {"LIVEFIRE_OUTPUT_ROOT": "/nowhere"}
    catalogue = programs.home / "catalogue.json"
    catalogue.write_text(json.dumps(programs.data("catalogue", "--output-root", demo_dataset)))
    catalogued = ("--catalogue", catalogue, "--data-root", demo_dataset / "parquet")
    for args, env in (
        (("--demo",), nowhere),
        ((), {**nowhere, "LIVEFIRE_DEMO": "1"}),
        (catalogued, nowhere),
        (("--output-root", demo_dataset), {"LIVEFIRE_CATALOGUE": "/x", "LIVEFIRE_DATA_ROOT": "/y"}),
    ):
        assert programs.data("info", *args, env=env)["dataset_sha256"] == digest
    assert programs.refusal("info", env={**nowhere, "LIVEFIRE_DEMO": "0"})["stage"] == "dataset"


def test_only_those_who_have_open_bots_are_told_of_it(
    programs, demo_dataset, tmp_path, monkeypatch
):
    monkeypatch.chdir(programs.home)
    for arguments in ([], ["--output-root=absent"], ["--output-root=."]):
        error = programs.refusal("info", *arguments)
        assert "open-bots" not in str(error) and "--output-root" in error["hint"]
    (tmp_path / "open-bots/v3").mkdir(parents=True)
    assert "../open-bots/v3/output" in programs.refusal("info")["message"]
    (tmp_path / "open-bots/v3/output").symlink_to(demo_dataset)
    assert programs.data("info")["rows"]


def test_a_command_cannot_leave_the_hunt_that_is_pinned_before_it(livefire):
    query = ["query", "--statement", "SELECT 1"]
    refused = livefire.run("--hunt-id", "pinned", *query, "--hunt-id=other")
    assert refused.returncode == 2 and "pinned" in refused.stderr and "other" in refused.stderr
    assert not livefire.ledger_dir.exists()
    assert livefire.data("--hunt-id", "a", *query, "--hunt-id", "a")["hunt_id"] == "a"
    assert livefire.data(*query, "--hunt-id", "b", env={"LIVEFIRE_HUNT_ID": "a"})["hunt_id"] == "b"
    assert livefire.data("--hunt-id", "b", *query, env={"LIVEFIRE_HUNT_ID": "a"})["hunt_id"] == "b"


@pytest.mark.parametrize(
    ("args", "named"),
    [
        ((), "Usage"),
        (("query",), "--statement"),
        (("info", "--skip-object-verification"), "--catalogue"),
        (("info", "--catalogue", "c.json"), "--data-root"),
        (("info", "--data-root", "d"), "--catalogue"),
        (("info", "--demo", "--output-root", "d"), "only one of"),
        (("info", "--threads", "0"), "--threads"),
        (("info", "--memory-limit", "lots"), "--memory-limit"),
        (("submit-flag",), "--hunt-id"),
        (("list-flags",), "--hunt-id"),
        (("finalize-flags",), "--hunt-id"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(livefire, args, named):
    done = livefire.run(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr


def test_without_a_hunt_id_nothing_is_recorded_and_the_rest_matches_the_tools(livefire, session):
    statement = "-- a comment first\nSELECT * FROM events ORDER BY row_id LIMIT 150"
    hunt_fields = {"hunt_id", "query_id", "ledger_path", "ledger_state"}
    for printed, reply in (
        (livefire.data("info"), session.call("database_info")),
        (livefire.data("schema"), session.call("sql_schema")),
        (livefire.data("query", "--statement", statement), session.query(statement)),
    ):
        assert not hunt_fields & printed.keys()
        for name in (reply.keys() | printed.keys()) - hunt_fields - {"elapsed_ms", "output_bytes"}:
            assert printed[name] == reply[name]
    assert not livefire.ledger_dir.exists()


def test_the_ledger_follows_xdg_data_home_then_home(livefire, tmp_path):
    def ledger_path(**env):
        env = {"LIVEFIRE_LEDGER_DIR": None, **env}
        return livefire.data("info", "--hunt-id", "h", env=env)["ledger_path"]

    in_home = f"{livefire.home}/.local/share/livefire-mcp/hunts/h.jsonl"
    assert ledger_path() == ledger_path(XDG_DATA_HOME="relative") == in_home
    assert ledger_path(XDG_DATA_HOME=tmp_path) == f"{tmp_path}/livefire-mcp/hunts/h.jsonl"
    assert ledger_path(LIVEFIRE_LEDGER_DISPLAY_DIR="/on/the/host") == "/on/the/host/h.jsonl"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_request_is_read_as_editors_save_it(livefire, encoding):
    livefire.data("query", "--hunt-id", "h", "--statement", "SELECT 1")
    text = json.dumps(flag(["query-000001"], title="Café"), indent=2, ensure_ascii=False)
    request = text.replace("\n", "\r\n").encode(encoding)
    command = [CLI, "submit-flag", "--hunt-id", "h"]
    subprocess.run(command, input=request, env=livefire.env(), check=True, capture_output=True)
    assert [f["title"] for f in livefire.data("list-flags", "--hunt-id", "h")["flags"]] == ["Café"]


def test_a_broken_request_is_an_error_document(livefire):
    def code(stdin):
        return livefire.refusal("submit-flag", "--hunt-id", "h", stdin=stdin)["code"]

    assert code('{"title": ') == "invalid_json"
    assert code("") == code("[]") == "invalid_argument"
    assert code(" " * ((16 << 20) + 1)) == "message_too_large"


def test_list_flags_does_not_wait_for_a_silent_input(livefire):
    livefire.data("info", "--hunt-id", "h")
    command = [CLI, "list-flags", "--hunt-id", "h"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=livefire.env(), **pipes) as listing:
        assert json.loads(listing.stdout.readline())["flags"] == []


def test_log_text_cannot_steer_a_terminal(livefire):
    done = livefire.run("query", "--statement", "SELECT chr(27) || chr(155) || chr(8238) || 'é'")
    assert done.stdout.rstrip("\n").isprintable()
    assert json.loads(done.stdout)["rows"] == [["\x1b\x9b\u202eé"]]


@pytest.mark.parametrize("program", [SERVER, CLI], ids=lambda program: program.name)
def test_version_and_completions(programs, program):
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True)
    assert version.stdout.split()[0] == program.name
    script = programs.run("completions", "bash", "--program", program.name).stdout
    complete = f"""{script}
        COMP_WORDS=({program.name} --output-r); COMP_CWORD=1
        "$(complete -p {program.name} | sed 's/.*-F \\([^ ]*\\).*/\\1/')" {program.name} --output-r
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash"], input=complete, capture_output=True, text=True, check=True)
    assert done.stdout == "--output-root\n"
