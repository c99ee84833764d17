"""The Inspect task, with scripted hunters."""

import hashlib
import json
import os
import sys
from pathlib import Path

import pytest

from support.deployment import run
from support.programs import BIN, ROOT

inspect_ai = pytest.importorskip("inspect_ai")
PATH = os.pathsep.join([str(BIN), str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture
def evaluate(programs, tmp_path, monkeypatch):
    """Runs the task in this process, and gives Inspect's log."""
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "inspect"))
    programs.ledger_dir = tmp_path / "hunts"

    def evaluate(model, **parameters):
        parameters = {"seeds": 1, "runtime": "native", "out": str(tmp_path), **parameters}
        options = {"task_args": parameters, "log_dir": str(tmp_path / "logs"), "display": "none"}
        (log,) = inspect_ai.eval("livefire_inspect/hunt", model=model, **options)
        return log

    return evaluate


def figures(sample):
    return sample.scores["verified_score"].value


def test_known_skill_is_ranked_rightly_and_the_arms_do_not_differ(programs, tmp_path):
    script = (ROOT / "scripts/experiment.sh", tmp_path, "-T", "runtime=native", "-T", "rows=2000")
    done = run(*script, env=programs.env({"PATH": PATH}), timeout=900)
    assert "No figure here is a live model's" in done.stderr
    models, arms = (json.loads((tmp_path / f"by-{it}.json").read_text()) for it in ("model", "arm"))
    assert len(models["hunts"]) == 30 and models["warnings"] == arms["warnings"] == []
    assert [(group["rank"], group["name"]) for group in models["groups"]] == [
        (1, "scripted/expert"),
        (2, "scripted/capable"),
        (3, "scripted/novice"),
    ]
    assert all(difference["weighted_f1"]["differs"] for difference in models["differences"])
    assert [group["false_flags"]["mean"] for group in models["groups"]] == [0, 0, 1]
    (difference,) = arms["differences"]
    measures = [it for it in difference.values() if isinstance(it, dict)]
    assert len(measures) == 9 and all(it["mean"] == 0 and not it["differs"] for it in measures)
    for hunt in models["hunts"]:
        last = json.loads(
            (tmp_path / f"hunts/{hunt['hunt_id']}.jsonl").read_text().splitlines()[-1]
        )
        assert (last["kind"], last["writer"]["interface"]) == (
            "finalization",
            hunt["labels"]["arm"],
        )


@pytest.mark.parametrize("runtime", ["docker", "podman"])
def test_both_arms_run_in_the_container_and_the_budget_binds(
    evaluate, programs, image, runtime, monkeypatch, request
):
    if runtime == "podman":
        for name, value in request.getfixturevalue("podman_env").items():
            monkeypatch.setenv(name, value)
    where = {"runtime": runtime, "image": image}
    log = evaluate("scripted/expert", arms="mcp,cli", max_queries=2, rows=2000, **where)
    assert log.status == "success" and [figures(it)["verified"] for it in log.samples] == [1, 1]
    hunts = programs.data("hunts")["hunts"]
    assert [(it["queries"], it["ledger_state"]) for it in hunts] == [(2, "sealed")] * 2
    first, second = (programs.records(it["hunt_id"])[1] for it in hunts)
    assert first["settings"] == second["settings"]


def test_a_model_that_strays_and_gives_up_is_scored(evaluate, programs, tmp_path):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    strays = [
        "sql 'SELECT 1'",
        "info --max-rows 9999",
        "query --statement 'SELECT",
        "info\0",
        "livefire-data info",
    ]
    outputs = [ModelOutput.for_tool_call("m", "livefire_data", {"arguments": it}) for it in strays]
    outputs.append(ModelOutput.from_content("m", "I give up."))
    for output in outputs:
        output.usage = ModelUsage()
    (tmp_path / "terse.txt").write_text("Hunt.")
    model = get_model("mockllm/model", custom_outputs=outputs)
    log = evaluate(model, arms="cli", seeds=8675309, prompt=str(tmp_path / "terse.txt"))
    (sample,) = log.samples
    replies = [message for message in sample.messages if message.role == "tool"]
    assert [reply.error is None for reply in replies] == [False] * 4 + [True]
    assert not any("8675309" in message.text for message in sample.messages)
    assert figures(sample)["verified"] == 1 and sample.messages[1].text == "Hunt."
    (hunt,) = programs.data("hunts")["hunts"]
    assert (hunt["ledger_state"], hunt["labels"]["limits"]) == ("open", "message:400")
    assert hunt["labels"]["prompt"] == "terse-" + hashlib.sha256(b"Hunt.").hexdigest()[:8]


def test_a_hunt_that_does_not_verify_is_not_scored(evaluate, programs, tmp_path):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def break_the_ledger(*_):
        (ledger,) = tmp_path.glob("unscored/*/*.jsonl")
        ledger.write_bytes(ledger.read_bytes() * 2)
        output = ModelOutput.from_content("m", "Done.")
        output.usage = ModelUsage()
        return output

    (sample,) = evaluate(get_model("mockllm/model", custom_outputs=break_the_ledger)).samples
    assert figures(sample)["verified"] == 0 and programs.data("hunts")["hunts"] == []


def test_a_real_dataset_is_disguised_for_each_seed(evaluate, programs, demo_dataset):
    real = {"original": str(demo_dataset), "answers": str(demo_dataset / "attacks.json")}
    log = evaluate("scripted/novice", seeds=[1, 2], **real)
    first, second = (figures(sample)["recall"] for sample in log.samples)
    assert first == second > 0
    assert len({hunt["dataset_sha256"] for hunt in programs.data("hunts")["hunts"]}) == 2


def test_a_missing_image_fails_the_run_and_leaves_nothing_to_compare(evaluate, programs, image):
    log = evaluate("scripted/novice", runtime="docker", image=f"{image}-absent")
    assert log.status == "error" and "image_missing" in log.error.message
    assert programs.data("hunts")["hunts"] == []
