"""Small Sigma rules, and Windows events for them to match."""

import json
from datetime import UTC, datetime, timedelta

import yaml

START = datetime(2024, 3, 18, 9, tzinfo=UTC)


def rule(name, selection, logsource=None, **more):
    return {
        "title": f"The rule {name}",
        "name": name,
        "author": f"The author of {name}",
        "level": "high",
        "logsource": logsource or {"product": "windows", "service": "security"},
        "detection": {"selection": selection, "condition": "selection"},
        **more,
    }


def correlation(name, kind, rules, **more):
    body = {"type": kind, "rules": rules, "group-by": ["IpAddress"], "timespan": "1m", **more}
    return {"title": f"The correlation {name}", "name": name, "correlation": body}


def write_rules(folder, *rules):
    folder.mkdir(parents=True, exist_ok=True)
    for each in rules:
        (folder / f"{each['name']}.yml").write_text(yaml.safe_dump(each))
    return folder


def security_log(events):
    """Each event is its second after `START`, its id, and its other fields."""
    lines = []
    for second, event_id, fields in events:
        time = (START + timedelta(seconds=second)).isoformat()
        header = {"@timestamp": time, "Channel": "Security", "Computer": "dc01"}
        lines.append(json.dumps({**header, "EventID": event_id, **fields}) + "\n")
    return "".join(lines)
