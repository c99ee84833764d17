"""Who answers: our server, the peer, and DuckDB by itself. All get the same files and limits."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import duckdb
import psutil

from mcp_client import Json, McpClient, ToolError

from .queries import Query

PEER = "mcp-server-motherduck"
PEER_VERSION = "1.1.0"
THREADS = 2
MEMORY_LIMIT = "512MB"
MAX_ROWS = 100


class QueryFailed(Exception):
    pass


class Contestant(Protocol):
    def ask(self, query: Query) -> int | None:
        """Run the query; return its number of rows, unless the reply was cut."""

    def close(self) -> object: ...


@dataclass(frozen=True)
class Programs:
    directory: Path
    scratch: Path

    def options(self, dataset: Path, index: Path | None) -> list[str]:
        return [
            *("--output-root", str(dataset), "--ledger-dir", str(self.scratch / "ledger")),
            *("--threads", str(THREADS), "--memory-limit", MEMORY_LIMIT),
            *(("--index-dir", str(index)) if index else ()),
        ]

    def server(self, dataset: Path, index: Path | None) -> list[str]:
        return [str(self.directory / "livefire-mcp"), *self.options(dataset, index)]

    def data(self, *arguments: str) -> tuple[Json, int]:
        """What `livefire-data` prints, and the most memory that it held, in bytes."""
        command = [str(self.directory / "livefire-data"), *arguments]
        with tempfile.TemporaryFile() as output:
            redirect = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1)]
            process = os.posix_spawn(command[0], command, _environment(), file_actions=redirect)
            _, status, usage = os.wait4(process, 0)
            output.seek(0)
            text = output.read().decode()
        if status != 0:
            sys.exit(f"{' '.join(command)} failed: {text}")
        return json.loads(text), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("LIVEFIRE_")}


class Ours:
    def __init__(self, command: Sequence[str]) -> None:
        self.client = McpClient(command, env=_environment())

    def ask(self, query: Query) -> int | None:
        try:
            reply = self.client.query(query.sql)
        except ToolError as error:
            raise QueryFailed(str(error)) from None
        return None if reply["truncated"] else int(reply["row_count"])

    def peak_memory(self) -> int:
        """The server's and its worker's together. Only Linux keeps the peak; elsewhere, now."""
        server = psutil.Process(self.client.process.pid)
        return sum(map(_peak_memory, [server, *server.children()]))

    def close(self) -> object:
        return self.client.close()


def _peak_memory(process: psutil.Process) -> int:
    if sys.platform != "linux":
        return int(process.memory_info().rss)
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def _setup_sql(dataset: Path, scratch: Path) -> str:
    def literal(path: Path) -> str:
        return "'" + str(path).replace("'", "''") + "'"

    files = literal(dataset / "parquet/events/*/*.parquet")
    return f"""SET autoinstall_known_extensions = false;
        SET threads = {THREADS}; SET memory_limit = '{MEMORY_LIMIT}'; SET TimeZone = 'UTC';
        SET temp_directory = {literal(Path(tempfile.mkdtemp(dir=scratch)))};
        CREATE VIEW events AS FROM read_parquet({files}, hive_partitioning = true);"""


def install_peer(environment: Path) -> Path:
    """The peer's program, in a virtual environment of its own: it pins another DuckDB."""
    program = environment / "bin" / PEER
    if not program.exists():
        print(f"Installing {PEER} {PEER_VERSION} in {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = [str(environment / "bin/pip"), "install", "--quiet", f"{PEER}=={PEER_VERSION}"]
        subprocess.run(install, check=True)
    return program


class Peer:
    """On an in-memory database over stdio. It inherits no variable, so no token or address."""

    def __init__(self, program: Path, dataset: Path, scratch: Path) -> None:
        command = [
            *(str(program), "--transport", "stdio", "--db-path", ":memory:", "--read-write"),
            *("--max-rows", str(MAX_ROWS), "--init-sql", _setup_sql(dataset, scratch)),
        ]
        environment = {
            "HOME": str(scratch),
            "FASTMCP_ENV_FILE": os.devnull,
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "FASTMCP_SHOW_SERVER_BANNER": "false",
        }
        self.client = McpClient(command, env=environment)

    def ask(self, query: Query) -> int | None:
        result = self.client.result("execute_query", {"sql": query.bare_sql or query.sql})
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise QueryFailed(text)
        reply = json.loads(text)
        return None if reply.get("truncated") else int(reply["rowCount"])

    def close(self) -> object:
        return self.client.close()


class BareDuckDb:
    """Our engine's version in this process, with no protocol, policy or ledger."""

    def __init__(self, dataset: Path, scratch: Path) -> None:
        self.connection = duckdb.connect()
        self.connection.execute(_setup_sql(dataset, scratch))

    def ask(self, query: Query) -> int | None:
        try:
            rows = self.connection.execute(query.bare_sql or query.sql).fetchmany(MAX_ROWS + 1)
            # Until then, the rest of a long result is computed during the next one's turn.
            self.connection.execute("SELECT 1").fetchall()
        except duckdb.Error as error:
            raise QueryFailed(str(error)) from None
        return len(rows) if len(rows) <= MAX_ROWS else None

    def close(self) -> object:
        self.connection.close()
        return None
