"""Sigma rules that hit the demo dataset, on ws-finance01."""

from support.deployment import wait_until
from support.rules import rule, write_rules

HITS_AND_ASSETS = "SELECT (SELECT count(*) FROM detections), (SELECT count(owner) FROM assets)"
CONNECTIONS = {"product": "windows", "category": "network_connection"}


def beacon(name, **more):
    """It has eight hits."""
    return rule(name, {"Image|endswith": "synchelper.exe"}, CONNECTIONS, **more)


def macro(name, **more):
    """It has one hit."""
    logsource = {"product": "windows", "category": "process_creation"}
    return rule(name, {"ParentImage|endswith": "winword.exe"}, logsource, **more)


def write_demo_rules(folder):
    rules = [beacon("beacon"), macro("macro", level="critical"), macro("noted", level="low")]
    return write_rules(folder, *rules)


def gaps_of(client):
    """The `gaps` of `list_flags`, once all of them are known."""

    def if_known():
        gaps = client.call("list_flags")["gaps"]
        return (
            not any("unknown" in part for part in gaps.values() if isinstance(part, dict)) and gaps
        )

    return wait_until(if_known, "the gaps are known")
