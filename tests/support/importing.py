"""Imports logs with `livefire-data import`, and reads the result back with pyarrow."""

import json
from datetime import UTC
from pathlib import Path

import pyarrow.parquet as pq

GOLDEN = Path(__file__).resolve().parents[1] / "golden/import-v1"


def sample(name):
    return (GOLDEN / "logs" / name).read_bytes()


def read_events(root):
    """The dataset's rows in `row_id` order, each with its `time` as ISO text or None."""
    files = sorted(Path(root).glob("parquet/events/*/*.parquet"))
    rows = [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]
    for row in rows:
        time = row.pop("event_time")
        row["time"] = time and time.astimezone(UTC).replace(tzinfo=None).isoformat()
    return sorted(rows, key=lambda row: row["row_id"])


class Imported:
    """One successful import."""

    def __init__(self, programs, into, *args):
        done = programs.run("import", "--into", into, *args)
        assert done.returncode == 0, done.stdout + done.stderr
        self.programs, self.root, self.summary = programs, Path(into), done.stderr
        self.reply = json.loads(done.stdout)
        self.inputs = {entry["path"]: entry for entry in self.reply["inputs"]}
        self.events = read_events(into)

    def column(self, name):
        return [event[name] for event in self.events]

    def codes(self, kind="warnings"):
        return [note["code"] for entry in self.inputs.values() for note in entry[kind]]

    def query(self, statement, *options):
        arguments = ("--output-root", self.root, *options, "query", "--statement", statement)
        return self.programs.data(*arguments)["rows"]


def import_files(programs, files, *options):
    """Imports a fresh folder that holds `files`, a map from name to content."""
    number = len(list(programs.home.glob("logs-*")))
    folder = programs.home / f"logs-{number}"
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Imported(programs, programs.home / f"dataset-{number}", folder, *options)
