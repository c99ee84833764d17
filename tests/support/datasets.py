"""A tiny dataset in the open-bots layout, written by pyarrow and not by our own code."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

BRONZE_SHA256 = hashlib.sha256(b"bronze").hexdigest()
DAYS = (20, 21, 22)
ROWS_PER_DAY = 4
ROWS = len(DAYS) * ROWS_PER_DAY


def events(day, host="web01"):
    ids = range(day * 100, day * 100 + ROWS_PER_DAY)
    raw = [f"event {n}" for n in ids]
    return pa.table(
        {
            "event_address": [f"{day}:{n}" for n in ids],
            "row_id": list(ids),
            "event_time": [datetime(2018, 8, day, tzinfo=UTC) for _ in ids],
            "host": [host for _ in ids],
            "source": ["/var/log/syslog" for _ in ids],
            "sourcetype": ["syslog" for _ in ids],
            "raw": raw,
            "raw_bytes": [text.encode() for text in raw],
        }
    )


class TinyDataset:
    def __init__(self, root, host="web01"):
        self.root = Path(root)
        self.files = [
            self.root / f"parquet/events/event_date=2018-08-{day}/part-00000.parquet"
            for day in DAYS
        ]
        for day, path in zip(DAYS, self.files, strict=True):
            path.parent.mkdir(parents=True)
            pq.write_table(events(day, host), path, compression="none")
        (self.root / "manifests").mkdir()
        self.edit(
            "validation",
            rows=ROWS,
            row_count_valid=True,
            sha256=BRONZE_SHA256,
            sha256_valid=True,
            event_addresses_unique=True,
            duplicate_event_addresses=0,
        )
        self.edit("parquet", status="PASS", rows=ROWS, parquet_files=len(DAYS), raw_bytes=120)
        self.restate_size()

    def manifest(self, name):
        return self.root / f"manifests/{name}.json"

    def edit(self, name, **changes):
        """Set keys of a manifest; `...` removes one."""
        path = self.manifest(name)
        keys = (json.loads(path.read_bytes()) if path.exists() else {}) | changes
        path.write_text(json.dumps({k: v for k, v in keys.items() if v is not ...}, indent=2))

    def restate_size(self):
        self.edit("parquet", parquet_bytes=sum(path.stat().st_size for path in self.files))

    def sha256(self):
        """`dataset_sha256`, as docs/datasets.md defines it."""
        lines = ""
        for path in self.files:
            content = path.read_bytes()
            name = path.relative_to(self.root / "parquet")
            lines += f"{name}\t{len(content)}\t{hashlib.sha256(content).hexdigest()}\n"
        return hashlib.sha256(lines.encode()).hexdigest()
