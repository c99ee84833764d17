"""Sigma rules that hit the demo dataset, on ws-finance01."""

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
