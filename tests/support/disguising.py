"""Compares a dataset with its disguised copy."""

import json
import re
from pathlib import Path

import duckdb

from support.hunter import Hunter

VIEWS = {
    "processes": ["user", "process_name"],
    "authentications": ["user", "src_ip", "dest", "outcome"],
    "connections": ["src_ip", "dest_ip", "bytes_out"],
    "dns": ["src_ip", "query", "answer"],
    "http": ["src_ip", "dest", "status"],
    "cloud_api": ["user", "src_ip", "operation"],
    "files": ["user", "action"],
    "registry": ["user", "action"],
}


class Disguised:
    """One successful run. In `pairs`, an event is `a` in the original and `b` in the copy."""

    def __init__(self, programs, original, into, *options, seed=1):
        self.programs, self.original, self.root = programs, Path(original), Path(into)
        arguments = ["--output-root", original, "--into", into, "--seed", seed, *options]
        self.reply = programs.data("disguise", *arguments)
        self.kept = {name for each in self.reply["kept"].values() for name in each["names"]}
        self.database = duckdb.connect(config={"autoinstall_known_extensions": False})
        for name, root in (("a", self.original), ("b", self.root)):
            files = f"{root}/parquet/events/**/*.parquet"
            self.database.execute(f"CREATE VIEW {name} AS FROM read_parquet('{files}')")

    @property
    def key(self):
        return json.loads(Path(self.reply["answers"]).read_text())

    def pairs(self, columns, where="true", *parameters):
        statement = f"SELECT {columns} FROM a JOIN b USING (row_id) WHERE {where} ORDER BY ALL"
        return self.database.execute(statement, parameters).fetchall()

    def sql(self, root, statement):
        done = self.programs.run("sql", "--output-root", root, "--format", "jsonl", statement)
        assert done.returncode == 0, done.stdout + done.stderr
        return [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]

    def original_entities(self, *kinds):
        rows = self.sql(self.original, "SELECT DISTINCT kind, value FROM entities")
        return {value for kind, value in rows if kind in kinds}

    def view_counts(self, root):
        """Each view's rows, and the distinct values of its columns."""
        selects = [
            f"SELECT '{view}', [count(*), count(DISTINCT lower(host)), "
            + ", ".join(f'count(DISTINCT lower("{column}"::VARCHAR))' for column in columns)
            + f"] FROM {view}"
            for view, columns in VIEWS.items()
        ]
        selects.append("SELECT role, [count(*), count(DISTINCT value)] FROM entities GROUP BY role")
        return {name: counts for select in selects for name, counts in self.sql(root, select)}

    def names_left(self):
        """The original's hosts and users that the copy has as whole words, but for those reported."""
        entities = self.original_entities("host", "user")
        entities |= {host.lower() for (host,) in self.pairs("DISTINCT a.host", "a.host <> ''")}
        short = {re.split(r"[@:$.]", name)[0] for name in entities if not name.startswith("arn:")}
        reported = {re.split(r"[@:$.]", name)[0] for name in self.kept} | {"unknown"}
        names = {name for name in short - reported if not name.isdigit()}
        assert len(names) > 10
        words = "|".join(re.escape(name).replace("\\ ", " ") for name in names)
        text = "lower(concat_ws(' ', b.event_address, b.host, b.source, b.sourcetype, b.raw))"
        pattern = rf"(?:^|[^a-z0-9]|\\[nrt]|%5c)({words})(?:$|[^a-z0-9])"
        found = self.pairs(f"DISTINCT regexp_extract({text}, $1, 1)", "true", pattern)
        return {name for (name,) in found if name}

    def check_events(self):
        """Times keep their differences, partitions follow them, and JSON stays JSON."""
        shifts = self.pairs(
            "DISTINCT epoch_us(b.event_time) - epoch_us(a.event_time), b.event_date - a.event_date",
            "a.event_time IS NOT NULL",
        )
        days = self.reply["shift_days"]
        assert days % 7 == 0 and shifts == [(days * 86_400_000_000, days)]
        assert self.pairs("DISTINCT json_valid(a.raw) = json_valid(b.raw)") == [(True,)]
        rows = self.reply["rows"]
        assert self.pairs("count(*), count(DISTINCT b.event_address)") == [(rows, rows)]

    def check_key(self, original_key):
        """The mapped key lists the same events, and they hold its indicators as they did."""
        events = self.pairs("a.event_address, b.event_address")
        addresses, checked = dict(events), 0
        assert not set(addresses) & set(addresses.values())
        for old, new in zip(original_key["attacks"], self.key["attacks"], strict=True):
            assert new["event_addresses"] == [addresses[it] for it in old["event_addresses"]]
            listed = "list_contains($1, a.event_address)"
            texts = self.pairs("lower(a.raw), lower(b.raw)", listed, old["event_addresses"])
            for before, after in zip(old["indicators"], new["indicators"], strict=True):
                holding = [b for a, b in texts if before.lower() in a]
                assert all(after.lower() in text for text in holding), (before, after)
                checked += len(holding)
        assert checked

    def hunt(self, hunt_id):
        return Hunter(
            self.programs, hunt_id, "lead", "--output-root", self.root, "--max-rows", 2000
        )

    def score(self, hunt_id):
        return self.programs.data("score", "--hunt-id", hunt_id, "--answers", self.reply["answers"])

    def perfect_score(self):
        hunter = self.hunt("perfect")
        for attack in self.key["attacks"]:
            addresses = attack["event_addresses"][:1000]
            hunter.flag(hunter.fetch(addresses), event_addresses=addresses)
        hunter.seal()
        return self.score("perfect")
