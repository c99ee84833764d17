"""A small stdio MCP client on the standard library, for the scripts, tests and benchmarks."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

Json = dict[str, Any]

PROTOCOL_VERSION = "2025-06-18"
DEFAULT_TIMEOUT_SECONDS = 120.0


class ServerEnded(Exception):
    """The server closed its output before it answered."""


class ProtocolError(Exception):
    """The server answered with a JSON-RPC error."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.error = error


class ToolError(Exception):
    """A tool answered with an error document."""

    def __init__(self, error: Json) -> None:
        super().__init__(f"{error['code']}: {error['message']} ({error['hint']})")
        self.error = error


class McpClient:
    """One server process. Use it from one thread; `with` ends the process."""

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        meta: Json | None = None,
        initialize: bool = True,
    ) -> None:
        """Start `command`. `meta` goes with every tool call as `_meta`."""
        self.meta = meta
        self.server: Json = {}
        self._last_id = 0
        self._unclaimed: dict[object, Json] = {}
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (read after the process ends)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, env=env
        )
        threading.Thread(target=self._read_lines, daemon=True).start()
        if initialize:
            try:
                self.initialize()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> McpClient:  # noqa: PYI034 (typing.Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_lines(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            for line in output:
                if line.endswith(b"\n"):  # a killed server may leave half a line
                    self._lines.put(line)
        self._lines.put(b"")

    def write(self, data: bytes) -> None:
        """Send bytes as they are."""
        assert self.process.stdin
        try:
            self.process.stdin.write(data)
            self.process.stdin.flush()
        except BrokenPipeError:
            raise ServerEnded(self.stderr()) from None

    def notify(self, method: str, params: Json | None = None) -> None:
        self._write_message({"method": method, "params": params or {}})

    def send(self, method: str, params: Json | None = None) -> int:
        """Send a request without waiting; return its id for `receive`."""
        self._last_id += 1
        self._write_message({"id": self._last_id, "method": method, "params": params or {}})
        return self._last_id

    def _write_message(self, message: Json) -> None:
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def receive(self, request_id: object, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> Json:
        """Wait for the result of a request. Output that is not JSON raises `ValueError`."""
        deadline = time.monotonic() + timeout
        while request_id not in self._unclaimed:
            try:
                line = self._lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise TimeoutError(f"no answer to request {request_id} in {timeout} s") from None
            if not line:
                self._lines.put(line)
                raise ServerEnded(self.stderr())
            message = json.loads(line)
            if "method" not in message:
                self._unclaimed[message.get("id")] = message
        answer = self._unclaimed.pop(request_id)
        if "error" in answer:
            raise ProtocolError(answer["error"])
        result: Json = answer["result"]
        return result

    def request(self, method: str, params: Json | None = None) -> Json:
        return self.receive(self.send(method, params))

    def initialize(self) -> Json:
        client = {"name": "livefire-scripts", "version": "1"}
        self.server = self.request(
            "initialize",
            {"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client},
        )
        self.notify("notifications/initialized")
        return self.server

    def tools(self) -> list[Json]:
        return list(self.request("tools/list")["tools"])

    def send_call(self, tool: str, arguments: Json | None = None) -> int:
        """Start a tool call without waiting; return its id for `receive`."""
        meta = {"_meta": self.meta} if self.meta else {}
        return self.send("tools/call", {"name": tool, "arguments": arguments or {}, **meta})

    def result(self, tool: str, arguments: Json | None = None) -> Json:
        """The whole tool result: `content`, `structuredContent` and `isError`."""
        return self.receive(self.send_call(tool, arguments))

    def call(self, tool: str, arguments: Json | None = None) -> Json:
        """The tool's reply. An error document raises `ToolError`."""
        reply: Json = self.result(tool, arguments)["structuredContent"]
        if "error" in reply:
            raise ToolError(reply["error"])
        return reply

    def refusal(self, tool: str, arguments: Json | None = None) -> Json:
        """The `{code, stage, message, hint}` of a call that has to fail."""
        try:
            reply = self.call(tool, arguments)
        except ToolError as refused:
            return refused.error
        raise AssertionError(f"{tool} was not refused: {str(reply)[:500]}")

    def query(self, statement: str, **arguments: Any) -> Json:
        return self.call("sql_query", {"statement": statement, **arguments})

    def stderr(self) -> str:
        """What the server has logged so far."""
        descriptor = self._stderr.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def end_input(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def close(self, timeout: float = 20) -> int:
        """End the input and wait for the server; kill it if it stays. Return its exit status."""
        self.end_input()
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()
