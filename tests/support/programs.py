"""Runs the two programs as a user would, with a home and a ledger of the test's own."""

import contextlib
import json
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from mcp_client import McpClient
from smoke import TOOL_IS_READ_ONLY

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("LIVEFIRE_TEST_BIN", ROOT / "target/release"))
SERVER = BIN / "livefire-mcp"
CLI = BIN / "livefire-data"
TOOLS = list(TOOL_IS_READ_ONLY)
ENDLESS_QUERY = "SELECT count(*) FROM range(9000000000000000000) t(i) WHERE hash(i) = 1"


class Programs:
    """`dataset` and `ledger_dir` reach the programs as variables, so any flag wins over them."""

    def __init__(self, home, dataset=None):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.dataset = dataset
        self.ledger_dir = self.home / "ledger"
        self._clients = []

    def env(self, extra=None):
        ours = ("LIVEFIRE_", "XDG_", "CLAUDE_")
        env = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        env.update(HOME=self.home, LIVEFIRE_LEDGER_DIR=self.ledger_dir)
        if self.dataset:
            env["LIVEFIRE_OUTPUT_ROOT"] = self.dataset
        env.update(extra or {})
        return {name: str(value) for name, value in env.items() if value is not None}

    def serve(self, *args, env=None, **client_options):
        """An initialised MCP session, which ends with the test."""
        client = McpClient([SERVER, *map(str, args)], env=self.env(env), **client_options)
        self._clients.append(client)
        return client

    def run(self, *args, stdin=None, env=None, timeout=180):
        """The finished `livefire-data` process. `stdin` is text, or else is sent as JSON."""
        text = stdin if isinstance(stdin, str) else "" if stdin is None else json.dumps(stdin)
        return subprocess.run(
            [CLI, *map(str, args)],
            input=text,
            env=self.env(env),
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            check=False,
        )

    def data(self, *args, exits=0, **options):
        """The document that `livefire-data` prints, having checked its exit status."""
        done = self.run(*args, **options)
        assert done.returncode == exits, f"{done.stdout[:2000]}\n{done.stderr[-2000:]}"
        return json.loads(done.stdout)

    def at_terminal(self, *args, exits=0, columns=80, cwd=None):
        """What `livefire-data` shows at a terminal, on both of its outputs."""
        screen, device = pty.openpty()
        termios.tcsetwinsize(device, (24, columns))
        streams = {"stdin": device, "stdout": device, "stderr": device}
        process = subprocess.Popen([CLI, *map(str, args)], env=self.env(), cwd=cwd, **streams)
        os.close(device)
        shown = b""
        # Linux reports the end of a terminal's output as an error.
        with open(screen, "rb", buffering=0) as output, contextlib.suppress(OSError):
            while more := output.read(4096):
                shown += more
        assert process.wait() == exits, shown
        return shown.decode().replace("\r\n", "\n")

    def refusal(self, *args, **options):
        """The `{code, stage, message, hint}` of a command that has to fail."""
        return self.data(*args, exits=1, **options)["error"]

    def by_catalogue(self, data_root, *dataset):
        """Saves the dataset's catalogue, and gives the options that bind it at `data_root`."""
        file = self.home / "catalogue.json"
        file.write_text(self.run("catalogue", *dataset).stdout)
        return ["--catalogue", file, "--data-root", data_root]

    def records(self, hunt_id):
        lines = (self.ledger_dir / f"{hunt_id}.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines]

    def close(self):
        for client in self._clients:
            client.close()


def flag(query_ids, key="lead-1", **changes):
    """A valid `submit_flag` request."""
    return {
        "client_submission_id": key,
        "agent_label": "lead",
        "hunt_scope": "cloud storage",
        "title": "A bucket was made public",
        "summary": "An access control list now grants read to everyone.",
        "evidence_summary": "One PutBucketAcl call.",
        "alternative_explanation": "The bucket may serve a public site.",
        "classification": "exploitable_misconfiguration",
        "severity": "high",
        "confidence": 80,
        "indicators": [{"kind": "api_call", "value": "PutBucketAcl"}],
        "query_ids": query_ids,
        **changes,
    }


def preloading(directory, c_source):
    """The variable under which a program gets the functions of `c_source` in place of its own."""
    if sys.platform != "linux":
        pytest.skip("only Linux has LD_PRELOAD")
    library = directory / "preloaded.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=c_source, text=True, check=True)
    return {"LD_PRELOAD": library}
