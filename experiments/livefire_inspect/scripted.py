"""Hunters of known skill, as the models `scripted/novice`, `scripted/capable` and `scripted/expert`.

No language model takes part. Each runs the first statements of a playbook through the same tools
as a live model, and sees only their replies.
"""

import json
import shlex
import tomllib
from collections.abc import Generator
from importlib.resources import files
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    GenerateConfig,
    ModelAPI,
    ModelOutput,
    modelapi,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from livefire_inspect.arms import CLI_TOOL

Json = dict[str, Any]
Call = tuple[str, Json]

PLAYBOOK = tomllib.loads((files(__package__) / "playbook.toml").read_text("utf-8"))["step"]
GUESS = {
    "title": "The day's first event",
    "technique": "T1078",
    "statement": "SELECT event_address FROM events ORDER BY row_id LIMIT 1",
}
STEPS_BY_SKILL = {
    "novice": [*PLAYBOOK[: len(PLAYBOOK) // 5], GUESS],
    "capable": PLAYBOOK[: len(PLAYBOOK) // 2],
    "expert": PLAYBOOK,
}


def play(steps: list[Json]) -> Generator[Call, Json, None]:
    """Yield each call, and take its reply."""
    decisions = []
    for number, step in enumerate(steps):
        reply = yield "sql_query", {"statement": step["statement"], "purpose": step["title"]}
        if reply.get("rows"):
            flag = yield "submit_flag", _flag(number, step, reply)
            reason = "The playbook's statement returned rows."
            decisions.append(
                {"flag_id": flag["flag_id"], "disposition": "accepted", "reason": reason}
            )
    yield "finalize_flags", {"client_request_id": "final", "decisions": decisions}


def _flag(number: int, step: Json, reply: Json) -> Json:
    return {
        "client_submission_id": f"scripted-{number}",
        "agent_label": "scripted",
        "hunt_scope": "All logs",
        "title": step["title"],
        "summary": "A script submits this flag whenever its statement returns rows.",
        "evidence_summary": "The cited rows are the events.",
        "alternative_explanation": "",
        "classification": "malicious_activity",
        "severity": "high",
        "confidence": 50,
        "attack_techniques": [step["technique"]],
        "indicators": [],
        "query_ids": [reply["query_id"]],
        "event_addresses": [address for (address,) in reply["rows"]],
    }


def _as_command(tool: str, arguments: Json) -> Call:
    if tool == "sql_query":
        options = [f"--{name}={value}" for name, value in arguments.items()]
        return CLI_TOOL, {"arguments": shlex.join(["query", *options])}
    return CLI_TOOL, {"arguments": tool.replace("_", "-"), "stdin": json.dumps(arguments)}


class ScriptedHunter(ModelAPI):
    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        if self.model_name not in STEPS_BY_SKILL:
            raise ValueError(f"The scripted hunters are {', '.join(STEPS_BY_SKILL)}.")
        # One instance serves all samples, so the script is played again up to this turn.
        script = play(STEPS_BY_SKILL[self.model_name])
        call = next(script)
        try:
            for message in input:
                if isinstance(message, ChatMessageTool):
                    call = script.send(_reply(message))
        except StopIteration:
            return ModelOutput.from_content(self.model_name, "The hunt is sealed.")
        if any(tool.name == CLI_TOOL for tool in tools):
            call = _as_command(*call)
        return ModelOutput.for_tool_call(self.model_name, *call)


def _reply(message: ChatMessageTool) -> Json:
    """Any error but a spent budget is a fault, which would pass for a lack of skill."""
    if message.error is None:
        return dict(json.loads(message.text))
    if "query_budget_spent" in message.error.message:
        return {}
    raise RuntimeError(f"A scripted call failed: {message.error.message}")


@modelapi(name="scripted")
def scripted() -> type[ModelAPI]:
    return ScriptedHunter
