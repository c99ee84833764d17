#!/usr/bin/env python3
"""Run real `claude -p`, or `claude` at a terminal, in the current directory, with a scripted model.

Standard input is a JSON list of steps, run in order:
  {"tool": NAME, "arguments": {...}}   call mcp__livefire__NAME
  {"subagent": [STEP, ...]}            start one subagent; only `claude -p` waits for it

No flag names a server or grants a permission: the project's own files must.
Prints {"session_id": ..., "tools": first offered to the lead, "calls": [...]}.
Exits 1 if Claude Code fails or a script is unfinished. Runs in a new network
namespace with loopback only, so it needs Linux, `unshare` and `ip`.
"""

import argparse
import contextlib
import json
import os
import pty
import re
import select
import subprocess
import sys
import termios
import threading
import uuid
from collections.abc import Generator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# A script yields the model's next content block and is sent Claude Code's next request.
Script = Generator[Json, Json, Any]

ENV = {
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
    # Tool search stays on whatever the default is, so a test of alwaysLoad can fail.
    "ENABLE_TOOL_SEARCH": "true",
}

# Each unfinished script is kept under the prompt that its agent was given.
scripts: dict[str, Script] = {}
offered: list[str] = []
calls: list[Json] = []


def ask(name: str, arguments: Json) -> Script:
    """Issue one call; return whether it failed and the text the model got."""
    call_id = f"toolu_{uuid.uuid4().hex}"
    request = yield {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    blocks = [b for m in request["messages"] for b in m["content"] if isinstance(b, dict)]
    result = next(block for block in blocks if block.get("tool_use_id") == call_id)
    shown = result.get("content", "")
    if not isinstance(shown, str):
        shown = "\n".join(block.get("text") or json.dumps(block) for block in shown)
    return {"is_error": result.get("is_error", False), "shown": shown}


def play(agent: str, prompt: str, steps: list[Json]) -> Script:
    """Act as one agent, from its first request to its final message."""
    request = yield {}
    if agent == "lead":
        offered.extend(tool["name"] for tool in request["tools"] if not tool.get("defer_loading"))
    # At a terminal, Claude Code starts before its servers do, and tells the model to wait so.
    told = json.dumps(request["messages"])
    while agent == "lead" and "still connecting" in told:
        told = (yield from ask("ToolSearch", {"query": "livefire"}))["shown"]
    for step in steps:
        if "tool" in step:
            result = yield from ask(f"mcp__livefire__{step['tool']}", step.get("arguments", {}))
            calls.append({"agent": agent, "tool": step["tool"], **result})
            continue
        task = {"description": "Follow a script", "prompt": enrol("subagent", step["subagent"])}
        task |= {"subagent_type": "general-purpose", "run_in_background": False}
        result = yield from ask("Agent", task)
        if task["prompt"] in scripts:
            print(f"A subagent has not finished: {result['shown']}", file=sys.stderr)
    del scripts[prompt]
    yield {"type": "text", "text": "Finished."}


def enrol(agent: str, steps: list[Json]) -> str:
    """Ready a script; return its prompt, which no resumed history can hold."""
    prompt = f"Follow the {agent} script {uuid.uuid4().hex}."
    scripts[prompt] = play(agent, prompt, steps)
    next(scripts[prompt])
    return prompt


def answer(request: Json) -> Json:
    """Pick the next block. Side requests, such as for a title, offer no tools."""
    said = json.dumps([message for message in request["messages"] if message["role"] == "user"])
    for prompt, script in [*scripts.items()]:
        if prompt in said and request.get("tools"):
            return script.send(request)
    return {"type": "text", "text": "Nothing is scripted."}


class Model(BaseHTTPRequestHandler):
    """The streaming Messages API, answered from each agent's script."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        block = answer(request)
        if block["type"] == "tool_use":
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            block, reason = {**block, "input": {}}, "tool_use"
        else:
            delta = {"type": "text_delta", "text": block["text"]}
            block, reason = {**block, "text": ""}, "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
        message |= {"model": request["model"], "content": [], "usage": usage}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keep standard error for problems."""


def text_of(shown: bytes) -> str:
    return " ".join(re.sub(r"\x1b\[[0-?]*[@-~]", " ", shown.decode(errors="replace")).split())


def at_terminal(command: list[str], env: dict[str, str], prompt: str) -> str:
    """Run in a trusted folder and press no key, until the scripts end. Return the screen."""
    settings = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [ENV["ANTHROPIC_API_KEY"]]},
        # The trust dialog stores this. It refuses early keys and resets its choice on a timer,
        # so a program cannot answer it reliably.
        "projects": {os.getcwd(): {"hasTrustDialogAccepted": True}},
    }
    with (Path.home() / ".claude.json").open("x") as file:
        json.dump(settings, file)
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (50, 200))
    claude = subprocess.Popen(
        [*command, prompt], env=env | {"TERM": "xterm"}, stdin=device, stdout=device, stderr=device
    )
    os.close(device)
    shown = b""
    # Linux reports the end of a terminal's output as an error.
    with contextlib.suppress(OSError):
        while scripts and claude.poll() is None:
            if select.select([screen], [], [], 0.3)[0]:
                shown += os.read(screen, 1 << 16)
    claude.terminate()
    os.close(screen)
    claude.wait()
    return text_of(shown)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--claude", required=True, metavar="PATH")
    parser.add_argument("--resume", metavar="SESSION_ID")
    parser.add_argument("--continue", action="store_true", dest="goes_on")
    parser.add_argument("--interactive", action="store_true", help="needs a HOME of its own")
    args = parser.parse_args()
    if os.environ.get("DRIVE_CLAUDE_PID") != str(os.getpid()):
        os.environ["DRIVE_CLAUDE_PID"] = str(os.getpid())
        unshare = ["unshare", "-rn" if os.geteuid() else "-n"]
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    prompt = enrol("lead", json.load(sys.stdin))
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    env = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("CLAUDE", "ANTHROPIC")) and not k.lower().endswith("_proxy")
    }
    env |= {**ENV, "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}"}
    # The tests wait longer than this, so that they get the screen of a run that is stuck.
    command = ["timeout", "--foreground", "-vk5", "240", args.claude]
    command += ["--resume", args.resume] if args.resume else []
    command += ["--continue"] if args.goes_on else []
    if args.interactive:
        session_id = str(uuid.uuid4())
        # Auto mode needs the provider's own server. This mode asks about whatever is not permitted.
        command += ["--permission-mode", "default", "--session-id", session_id]
        status, said = 0, at_terminal(command, env, prompt)
    else:
        command += ["-p", "--output-format=json"]
        claude = subprocess.run(command, env=env, input=prompt, stdout=subprocess.PIPE, text=True)
        status, said = claude.returncode, claude.stdout
        session_id = "" if status else json.loads(said)["session_id"]
    print(json.dumps({"session_id": session_id, "tools": offered, "calls": calls}, indent=2))
    if status or scripts:
        print(f"{said}exit {status}; unfinished: {[*scripts]}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
