"""The task: one hunt for each seed and arm, scored by `verify` and `score`."""

import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, GenerateConfig
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import mcp_connection
from inspect_ai.util import sample_limits, subprocess

from livefire_inspect.arms import CLI_TOOL, cli_arm, mcp_arm
from livefire_inspect.experiment import CommandError, Experiment, livefire_data

ARMS = ("mcp", "cli")
RUNTIMES = ("docker", "podman", "native")
PROMPT = """\
You are a threat hunter, alone with a company's logs. They may hold several attacks, or none.
Submit one flag for each attack, with the event_addresses of its events and of no others. A flag \
for benign activity counts against you. Submit each flag as soon as you can support it.
The hunt has a budget of queries, and a failed one counts. When you are done, seal the hunt."""
FIGURES = ("weighted_f1", "f1", "recall", "false_flags")
# Inspect would cut a reply at 16 KiB. The server's own limit is the same for both arms.
UNCUT_REPLY_BYTES = 1 << 30


@task
def hunt(
    seeds: int | str | Sequence[int | str] = (1, 2, 3, 4, 5),
    arms: str | Sequence[str] = "mcp",
    max_queries: int = 50,
    difficulty: str | None = None,
    rows: int | None = None,
    original: str | None = None,
    answers: str | None = None,
    prompt: str | None = None,
    out: str = "out/experiment",
    runtime: str = "docker",
    image: str = "livefire-mcp",
) -> Task:
    """Hunt in seeded datasets. docs/experiments.md explains each parameter."""
    chosen_arms = _listed(arms)
    if not set(chosen_arms) <= set(ARMS) or runtime not in RUNTIMES:
        raise ValueError(f"`arms` are among {ARMS}, and `runtime` is one of {RUNTIMES}.")
    if not isinstance(max_queries, int) or max_queries < 1:
        raise ValueError("`max_queries` is a whole number from 1.")
    if (original is None) != (answers is None) or (original and (difficulty or rows)):
        raise ValueError("`original` goes with `answers`, and not with `difficulty` or `rows`.")
    experiment = Experiment(Path(out).expanduser().absolute())
    labels: dict[str, object] = {}
    maker: list[object]
    if original and answers:
        maker = ["disguise", "--output-root", original, "--answers", answers]
        digest = livefire_data("info", "--output-root", original)["dataset_sha256"]
        kind = _short_digest(digest.encode() + Path(answers).read_bytes())
    else:
        labels["difficulty"] = difficulty or "normal"
        maker = ["demo", "--difficulty", labels["difficulty"], *(["--rows", rows] if rows else [])]
        kind = f"{labels['difficulty']}-{rows or 'default'}"
    request = Path(prompt).read_text(encoding="utf-8-sig") if prompt else PROMPT
    # The digest keeps two versions of one file apart.
    labels["prompt"] = f"{Path(prompt or 'default').stem}-{_short_digest(request.encode())}"

    samples = []
    for seed in _listed(seeds):
        dataset = f"{kind}-{seed}"
        experiment.make_dataset(dataset, [*maker, "--seed", seed, *["--into"] * bool(original)])
        for arm in chosen_arms:
            metadata = {"dataset": dataset, "labels": {"arm": arm, "seed": seed, **labels}}
            samples.append(Sample(request, id=f"seed-{seed}-{arm}", metadata=metadata))
    return Task(
        dataset=samples,
        solver=hunter(str(experiment.folder), max_queries, runtime, image),
        scorer=verified_score(str(experiment.folder)),
        config=GenerateConfig(max_tool_output=UNCUT_REPLY_BYTES),
        # This only stops a model that never ends. Each call takes two messages.
        message_limit=4 * max_queries + 200,
    )


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _limits() -> str:
    """Inspect's limits can end a hunt early, so `compare` has to see where they differ."""
    limits = vars(sample_limits()).items()
    return ",".join(f"{name}:{it.limit}" for name, it in limits if it.limit is not None) or "none"


def _listed(given: object) -> list[str]:
    """Inspect reads `-T seeds=1` as a number, and `-T seeds=1,2` as a list."""
    items = given if isinstance(given, list | tuple) else str(given).split(",")
    return list(dict.fromkeys(str(item).strip() for item in items))


async def _in_hunt(folder: str, state: TaskState, *words: object) -> dict[str, Any]:
    options = Experiment(Path(folder)).options(state.metadata["dataset"], _hunt_id(state))
    return await to_thread.run_sync(lambda: livefire_data(*options, *words))


def _hunt_id(state: TaskState) -> str:
    """The model sees this, so it says nothing of the seed. A retried sample gets another."""
    hunt_id: str = state.metadata.setdefault("hunt_id", f"hunt-{os.urandom(8).hex()}")
    return hunt_id


@solver
def hunter(folder: str, max_queries: int, runtime: str, image: str) -> Solver:
    """Start the sample's container, and let the model call it until it stops."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        labels = {"model": state.model, "limits": _limits(), **state.metadata["labels"]}
        written = [f"{key}={value}" for key, value in labels.items()]
        # A flag would hide the variable.
        written += os.environ.get("LIVEFIRE_LABEL", "").splitlines()
        terms = ["--client-limits", "--max-queries", max_queries]
        terms += [word for label in written for word in ("--label", label)]
        # A model that never calls a tool has a hunt too, and its score counts.
        await _in_hunt(folder, state, *terms, "info")

        async def launch(program: str) -> list[str]:
            where = ["--runtime", runtime, "--image", image]
            planned = await _in_hunt(folder, state, *terms, "launch-command", program, *where)
            return list(planned["argv"])

        agent = [*await launch("cli"), "agent", "--"]
        manual = await subprocess([*agent, "--help"], input="")
        if not manual.success:
            raise CommandError(f"The container did not start: {manual.stderr or manual.stdout}")
        if labels["arm"] == "cli":
            told = f"{manual.stdout}\nRun these commands with the tool {CLI_TOOL}."
            state.messages.insert(0, ChatMessageSystem(content=told))
            state.tools = [cli_arm(agent)]
            return await generate(state)
        # Inspect does not pass a server's instructions on. They are the help's first paragraph.
        state.messages.insert(0, ChatMessageSystem(content=manual.stdout.split("\n\n")[0]))
        server = mcp_arm(await launch("server"))
        async with mcp_connection(server):
            state.tools = await server.tools()
            return await generate(state)

    return solve


@scorer(metrics={name: [mean()] for name in (*FIGURES, "verified")})
def verified_score(folder: str) -> Scorer:
    """Replay the hunt's evidence, and only then score it. NaN is a figure that does not apply."""

    async def score(state: TaskState, target: Target) -> Score:
        experiment = Experiment(Path(folder))
        figures = dict.fromkeys(FIGURES, math.nan)
        try:
            verification = await _in_hunt(folder, state, "verify")
        except CommandError as error:
            verification = {"verified": False, "error": str(error)}
        if not verification["verified"]:
            return Score(value={**figures, "verified": 0}, metadata=verification)
        key = experiment.key(state.metadata["dataset"])
        scored = await _in_hunt(folder, state, "score", "--answers", key)
        figures |= {name: scored[name] for name in FIGURES if scored[name] is not None}
        ledger = experiment.keep(_hunt_id(state))
        return Score(value={**figures, "verified": 1}, answer=str(ledger), metadata=scored)

    return score
