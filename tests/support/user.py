"""Someone who registers the server, with stand-ins for the programs that `register` runs."""

import json
import tomllib

from support.deployment import run
from support.programs import CLI

NATIVE = ["--runtime", "native", "--no-index"]


class User:
    """Someone in a project directory, with only the programs that a test installs on PATH."""

    def __init__(self, programs):
        self.programs = programs
        self.project = programs.home / "project"
        self.bin = programs.home / "bin"
        self.codex_config = programs.home / ".codex/config.toml"
        for directory in (self.project, self.bin, self.codex_config.parent):
            directory.mkdir()
        self.install("codex", 'echo "$@" >"$HOME/codex-was-asked"')

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def run(self, *arguments, exits=0, **variables):
        unset = {"CODEX_HOME": None, "HERMES_HOME": None}
        env = self.programs.env({"PATH": self.bin, **unset, **variables})
        return run(CLI, *arguments, env=env, cwd=self.project, exits=exits)

    def register(self, *arguments, **variables):
        return json.loads(self.run("register", *arguments, **variables).stdout)

    def refusal(self, *arguments):
        return self.register(*arguments, exits=1)["error"]

    def codex_servers(self):
        return tomllib.loads(self.codex_config.read_text())["mcp_servers"]
