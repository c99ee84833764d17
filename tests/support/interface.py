"""Records what programs can rely on: commands, flags, variables, tools, replies and error codes.

`tests/native/test_released_interface.py` holds every build to each release's record. To record a
release, build it, and from the root of its checkout run:

    PYTHONPATH=scripts:tests .venv/bin/python -m support.interface > tests/golden/interface-X.json
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from support.programs import CLI, ROOT, SERVER, Programs, flag

GOLDEN = ROOT / "tests/golden"
# A value that each kind of option accepts, by its placeholder in the help. Others take any text.
SAMPLE_VALUES = {
    "N": "2000",
    "BYTES": "65536",
    "SECONDS": "5",
    "SIZE": "256MB",
    "YEAR": "2024",
    "ZONE": "UTC",
    "ORDER": "dmy",
    "KEY=VALUE": "Port=22",
}
# The keys of these objects are data, such as the names of sourcetypes.
MAPS = ("sourcetypes", "time_fields")


def help_text(*command):
    return subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout


def command_line(*command):
    """The options and the positional argument of a command, as its help lists them."""
    described = {"options": {}, "positional": None}
    for entry in re.split(r"\n(?= {2,6}(?:--|<|-\w, ))", help_text(*command))[1:]:
        choices = re.findall(r"^ +- ([a-z-]+)", entry, re.MULTILINE)
        for listed in re.findall(r"\[possible values: ([^]]+)\]", entry):
            choices += listed.split(", ")
        option = re.match(r" +(?:-\w, )?(--[a-z-]+)(?: <(\S+)>)?", entry)
        if not option:
            described["positional"] = choices or ["x"]
        elif option[1] not in ("--help", "--version"):
            values = choices or ([SAMPLE_VALUES.get(option[2], "x")] if option[2] else [])
            described["options"][option[1]] = values
    return described


def command_names():
    listed = help_text(CLI).partition("Commands:\n")[2].partition("\n\n")[0]
    return [name for name in re.findall(r"^  ([a-z-]+)", listed, re.MULTILINE) if name != "help"]


def commands():
    described = {"livefire-mcp": command_line(SERVER), "livefire-data": command_line(CLI)}
    for name in command_names():
        command = described[f"livefire-data {name}"] = command_line(CLI, name)
        # A command accepts the shared options that its help leaves out.
        command["options"] = described["livefire-data"]["options"] | command["options"]
    return described


def variables():
    return sorted(set(re.findall(r"LIVEFIRE_\w+", help_text(SERVER))))


def tools(programs, *options):
    """Each tool's input schema and annotations, without the prose."""

    def bare(schema):
        kept = {key: schema[key] for key in ("type", "enum", "required") if key in schema}
        if "items" in schema:
            kept["items"] = bare(schema["items"])
        if "properties" in schema:
            kept["properties"] = {name: bare(it) for name, it in schema["properties"].items()}
        return kept

    with programs.serve(*options) as client:
        return {
            tool["name"]: {"input": bare(tool["inputSchema"]), "annotations": tool["annotations"]}
            for tool in client.tools()
        }


def fields(value, path=""):
    """The path and the JSON type of everything in a reply, such as `.flags[].title: str`."""
    if value is not None:
        yield f"{path or '.'}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict) and not path.endswith(MAPS):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from fields(member, f"{path}.{key}")
    elif isinstance(value, list) and not path.endswith(".rows"):
        for item in value:
            yield from fields(item, f"{path}[]")


def replies(programs, directory):
    """Runs every tool and command once, in `directory`. Yields a name and the reply for each."""
    dataset, index = directory / "demo", ("--index-dir", directory / "index")
    yield "demo", programs.data("demo", dataset)
    programs.dataset = dataset
    yield "index", programs.data("index", *index)
    yield "catalogue", programs.data("catalogue")
    logs = GOLDEN / "import-v1/logs"
    yield "import", programs.data("import", "--into", directory / "imported", logs)
    yield "launch-command", programs.data("launch-command", "server", "--runtime=native")
    register = ("register", "hermes", "--runtime=native", *index)
    yield "register", programs.data(*register, env={"HERMES_HOME": directory / "hermes"})

    evidence = "SELECT event_address, raw FROM events WHERE raw LIKE '%AllUsers%' ORDER BY row_id"
    cut = "SELECT raw, NULL AS nothing FROM events ORDER BY row_id"
    with programs.serve("--hunt-id=h", *index) as client:
        yield "database_info", client.call("database_info")
        yield "sql_schema", client.call("sql_schema")
        answer = client.query(evidence, purpose="Was a bucket made public?")
        yield "sql_query", answer
        yield "sql_query, cut", client.query(cut, max_rows=2, max_cell_bytes=9)
        unstable = client.query("SELECT random()")
        yield "sql_query, refused", {"error": client.refusal("sql_query", {"statement": "FROM x"})}
        submitted = flag(
            [answer["query_id"], unstable["query_id"]],
            indicators=[
                {"kind": "grantee", "value": "AllUsers", "role": "target"},
                {"kind": "host", "value": "no-such-host"},
            ],
            event_addresses=[answer["rows"][0][0], "0:0"],
            attack_techniques=["T1530"],
            outcome="succeeded",
        )
        yield "submit_flag", client.call("submit_flag", submitted)
        decision = {"flag_id": "flag-000001", "disposition": "accepted", "reason": "It holds."}
        seal = {"client_request_id": "seal", "decisions": [decision]}
        yield "finalize_flags", client.call("finalize_flags", seal)
        yield "list_flags", client.call("list_flags")

    hunt = "--hunt-id=h"
    yield "info", programs.data("info")
    yield "schema", programs.data("schema")
    yield "query", programs.data("query", "--statement", evidence)
    yield "submit-flag", programs.data("submit-flag", hunt, stdin=submitted)
    yield "finalize-flags", programs.data("finalize-flags", hunt, stdin=seal)
    yield "list-flags", programs.data("list-flags", hunt)
    yield "hunts", programs.data("hunts")
    yield "verify", programs.data("verify", hunt, "--all")
    yield "verify, failed", programs.data("verify", hunt, "--strict", exits=1)
    yield "report", programs.data("report", hunt, "--out", directory / "report.html")
    yield "score", programs.data("score", hunt, "--answers", dataset / "attacks.json")
    for record in programs.records("h"):
        yield f"record {record['sequence']}", record


def reply_fields(programs, directory):
    return {name: sorted(set(fields(reply))) for name, reply in replies(programs, directory)}


def errors(programs, directory):
    """The code and the stage of common mistakes. `programs` has run `replies` in `directory`."""
    statements = {
        "empty": " ",
        "syntax": "SELEC 1",
        "write": "DROP TABLE events",
        "two statements": "SELECT 1; SELECT 2",
        "relation": "FROM logs",
        "table function": "FROM read_csv('x')",
        "denied function": "SELECT current_setting('threads')",
        "unknown function": "SELECT nosuch(1)",
        "parameter": "SELECT ?",
        "show": "SHOW TABLES",
        "pivot": "PIVOT events ON host",
        "binding": "SELECT nosuch FROM events",
    }
    other = ("--output-root", directory / "imported")
    calls = {name: (("query", "--statement", sql), None) for name, sql in statements.items()} | {
        "no rows": (("query", "--statement=SELECT 1", "--max-rows=0"), None),
        "sealed": (("query", "--statement=SELECT 1", "--hunt-id=h"), None),
        "hunt id": (("info", "--hunt-id=../x"), None),
        "not json": (("submit-flag", "--hunt-id=other"), "{"),
        "uncited": (("submit-flag", "--hunt-id=other"), flag(["query-000009"])),
        "no hunt": (("verify", "--hunt-id=absent"), None),
        "head": (("verify", "--hunt-id=h", "--head=00"), None),
        "join another dataset": (("info", "--hunt-id=h", *other), None),
        "verify another dataset": (("verify", "--hunt-id=h", *other), None),
        "no dataset": (("info", "--output-root", directory / "absent"), None),
        "occupied": (("demo", directory / "demo"), None),
        "no logs": (("import", "--into", directory / "new", directory / "absent"), None),
        "report format": (("report", "--hunt-id=h", "--out", directory / "x.pdf"), None),
        "no key": (("score", "--hunt-id=h", "--answers", directory / "absent"), None),
        "index inside": (("index", "--index-dir", directory / "demo/index"), None),
    }
    refusals = {name: programs.refusal(*args, stdin=text) for name, (args, text) in calls.items()}
    return {name: f"{error['code']} ({error['stage']})" for name, error in refusals.items()}


def error_codes():
    """The codes that the manual lists, which `test_manual.py` holds to the source."""
    errors, policy = ((ROOT / f"docs/{name}.md").read_text() for name in ("errors", "sql-policy"))
    refusals = re.findall(r"^\| (.*?) \|", policy.partition("| A denied function")[0], re.MULTILINE)
    return sorted(set(re.findall(r"`([a-z]+(?:_[a-z]+)+)`", "\n".join([errors, *refusals]))))


def make_targets():
    return re.findall(r"^([a-z-]+):.*## ", (ROOT / "Makefile").read_text(), re.MULTILINE)


def script_settings(path):
    """The options and the variables that a script reads, with the parts that it sources."""
    text = (ROOT / path).read_text()
    for part in re.findall(r"^# shellcheck source=(\w\S*)", text, re.MULTILINE):
        text += (ROOT / part).read_text()
    if path.endswith(".py"):
        declared = re.findall(r'\(\s*"--\w[\w-]*"', text)
    else:
        declared = re.findall(r"^ *[-\w |']+\)", text, re.MULTILINE)
    options = re.findall(r"--\w[\w-]*", " ".join(declared))
    return sorted({*options, *re.findall(r"\$\{([A-Z_]+):?[-?+]", text)})


def scripts():
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    named = re.findall(
        r"\b(?:scripts|deploy/ssh|deploy/kubernetes|bench|tests/support)/[a-z_-]+\.(?:sh|py)",
        manual,
    )
    return {path: script_settings(path) for path in sorted({*named, "compose.yaml"})}


def record(directory):
    programs = Programs(directory / "home")
    return {
        "commands": commands(),
        "variables": variables(),
        "replies": reply_fields(programs, directory),
        "errors": errors(programs, directory),
        "error_codes": error_codes(),
        "tools": tools(programs),
        "tools_without_aids": tools(programs, "--no-aids"),
        "make_targets": make_targets(),
        "scripts": scripts(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        json.dump(record(Path(temporary)), sys.stdout, indent=1)
        print()
