"""An experiment's folder, and the operator's commands that fill it."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class CommandError(Exception):
    """`livefire-data` refused; the text says why."""


def livefire_data(*words: object) -> dict[str, Any]:
    """The command's document. A check that fails has one too, with an `error` in it."""
    program = shutil.which("livefire-data")
    if program is None:
        raise CommandError(
            "livefire-data is not on PATH. Run `make build`, and add target/release to it."
        )
    command = [program, *map(str, words)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    document: dict[str, Any] = json.loads(done.stdout or "{}")
    if set(document) <= {"error"}:
        raise CommandError((done.stdout or done.stderr).decode(errors="replace").strip())
    return document


@dataclass(frozen=True)
class Experiment:
    folder: Path

    def key(self, dataset: str) -> Path:
        return self.folder / "keys" / f"{dataset}.json"

    def make_dataset(self, dataset: str, command: list[object]) -> None:
        """`command` lacks only the directory. A dataset that has its key is whole, and is kept."""
        directory = self.folder / "datasets" / dataset
        if not self.key(dataset).exists():
            shutil.rmtree(directory, ignore_errors=True)
            livefire_data(*command, directory, "--answers-out", self.key(dataset))

    def options(self, dataset: str, hunt_id: str) -> list[object]:
        """Each hunt has a ledger directory of its own, so that its container sees no other."""
        return [
            *("--output-root", self.folder / "datasets" / dataset),
            *("--index-dir", self.folder / "indexes" / dataset),
            *("--ledger-dir", self.folder / "unscored" / hunt_id),
            *("--hunt-id", hunt_id),
        ]

    def keep(self, hunt_id: str) -> Path:
        """Move a hunt to where `compare` looks. One that crashed or was retried never gets there."""
        kept = self.folder / "hunts" / f"{hunt_id}.jsonl"
        kept.parent.mkdir(mode=0o700, exist_ok=True)
        own_directory = self.folder / "unscored" / hunt_id
        (own_directory / kept.name).rename(kept)
        shutil.rmtree(own_directory)
        return kept
