"""Asks `livefire-data launch-command` how to start the programs, so that no script repeats it."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

RUNTIMES = ("native", "docker", "podman")
ROOT = Path(__file__).resolve().parent.parent
BUILT_CLI = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/livefire-data"


class LaunchError(Exception):
    """There is no command to give; the text says why."""


def launch_command(program: str, runtime: str, options: Sequence[str]) -> list[str]:
    """The hardened command for `server` or `cli`. Paths in `options` must be absolute and exist.

    Someone who has only a container engine has no local build, so the image is asked instead.
    """
    image = os.environ.get("IMAGE") or "livefire-mcp"
    if runtime == "native":
        if not BUILT_CLI.exists():
            raise LaunchError(f"{BUILT_CLI} is missing; run `make build`")
        ask = [str(BUILT_CLI)]
    else:
        ask = [str(ROOT / "scripts/ask-image.sh"), runtime, image]
        options = [*options, "--image", image]
    command = [*ask, "launch-command", program, "--runtime", runtime, *options]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise LaunchError((done.stdout + done.stderr).decode(errors="replace").strip())
    return list(json.loads(done.stdout)["argv"])
