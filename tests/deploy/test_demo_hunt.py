"""`make demo`'s hunt, with a container for each agent."""

import os
import sys

import pytest

from support.deployment import run
from support.hunter import verify_command_in
from support.programs import ROOT


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_the_demo_ends_with_a_verified_hunt_and_its_report(engine, image, request, tmp_path):
    env = request.getfixturevalue("podman_env") if engine == "podman" else os.environ
    script = [sys.executable, ROOT / "scripts/demo_hunt.py"]
    done = run(*script, "--runtime", engine, "--out-dir", tmp_path, env={**env, "IMAGE": image})
    assert f"{engine} run" in done.stdout and "is sealed and verified" in done.stdout
    page = (tmp_path / "demo-1.html").read_text()
    assert "The evidence replays." in page and "The livefire-mcp maintainers" in page
    assert "dst=/rules,readonly" in verify_command_in(page)
