"""Real hunting questions on real logs, natively and through the container."""

import json
import shutil

import pytest

from launchers import launch_command
from mcp_client import McpClient


@pytest.mark.parametrize("runtime", ["native", "docker"])
def test_every_question_returns_its_expected_rows(corpus, tmp_path, runtime):
    if runtime != "native" and not shutil.which(runtime):
        pytest.skip(f"{runtime} is not installed")
    questions = json.loads((corpus / "questions.json").read_text())
    assert questions
    options = ["--output-root", str(corpus / "public-logs"), "--ledger-dir", str(tmp_path)]
    with McpClient(launch_command("server", runtime, [*options, "--no-index"])) as client:
        for question in questions:
            reply = client.query(question["sql"])
            assert reply["rows"] == question["expected_rows"], question["id"]
