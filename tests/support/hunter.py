"""Short hunts for the tests of the review commands."""

import html
import re

from support.hunts import listed_flags
from support.programs import flag

BUCKET_QUERY = (
    "SELECT event_address, event_time, raw FROM events "
    "WHERE sourcetype = 'aws:cloudtrail' AND raw LIKE '%AllUsers%' ORDER BY row_id"
)


class Hunter:
    """One agent of a hunt, with a server of its own."""

    def __init__(self, programs, hunt_id, label="lead", *options, **client_options):
        self.client = programs.serve("--hunt-id", hunt_id, *options, **client_options)
        self.label = label
        self.submitted = 0

    def query(self, statement, **arguments):
        return self.client.query(statement, **arguments)

    def fetch(self, addresses, columns="event_address"):
        """A query that returns these events."""
        listed = ", ".join(f"'{address}'" for address in addresses)
        return self.query(f"SELECT {columns} FROM events WHERE event_address IN ({listed})")

    def flag(self, *answers, values=(), **changes):
        """Submit a flag that cites `answers` and has `values` as indicators; return its id."""
        self.submitted += 1
        indicators = [{"kind": "value", "value": value} for value in values]
        request = flag(
            [answer["query_id"] for answer in answers],
            key=f"{self.label}-{self.submitted}",
            **{"agent_label": self.label, "indicators": indicators, **changes},
        )
        return self.client.call("submit_flag", request)["flag_id"]

    def seal(self, rejected=(), merged=None, reason="It holds up.", summary=None):
        """Accept every flag but those `rejected`, and those that `merged` maps to another."""
        merged = merged or {}
        flags = [each["flag_id"] for each in listed_flags(self.client)]
        other = dict.fromkeys(rejected, "rejected") | dict.fromkeys(merged, "merged")
        decisions = [
            {
                "flag_id": flag_id,
                "disposition": other.get(flag_id, "accepted"),
                "canonical_flag_id": merged.get(flag_id),
                "reason": reason,
            }
            for flag_id in flags
        ]
        request = {"client_request_id": "seal", "decisions": decisions, "summary": summary}
        return self.client.call("finalize_flags", request)["ledger_head_sha256"]


def edit_ledger(programs, hunt_id, old, new):
    """Replace the first `old` in a ledger, and leave its digests as they were."""
    path = programs.ledger_dir / f"{hunt_id}.jsonl"
    before = path.read_bytes()
    assert old in before
    path.write_bytes(before.replace(old, new, 1))


def verify_command_in(page):
    """The command that an HTML report tells its reader to run."""
    return html.unescape(re.search(r"Check it yourself.*?<code.*?>(.*?)</code>", page)[1])
