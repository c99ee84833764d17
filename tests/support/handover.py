"""A sealed hunt on the demo dataset with indicators of many kinds, and people's reviews of it."""

import json

from support.hunter import BUCKET_QUERY, Hunter

SUMMARY = "One intruder, three ways in.\n- Rotate the key of support-sync."


def review(programs, flag_id, verdict, *options, reviewer="First reviewer", note="Looked at it."):
    request = ["--reviewer", reviewer, "--verdict", verdict, "--note", note, *options]
    return programs.data("review", flag_id, "--hunt-id=h", *request)


def export(programs, format, name="export.json"):
    """The command's reply, and the file that it wrote."""
    out = programs.home / name
    return programs.data("report", "--hunt-id=h", "--format", format, "--out", out), out


def stix_objects(programs, kind):
    objects = json.loads(export(programs, "stix")[1].read_text())["objects"]
    return [it for it in objects if it["type"] == kind]


def hunt_for_handover(programs, *options):
    """Flags 1 to 3 are accepted, 4 is merged into 2, and 5 is rejected. Gives the ledger's head."""
    lead = Hunter(programs, "h", "lead", *options)

    def submit(answer, title, techniques, *indicators, **changes):
        named = [dict(zip(("kind", "value", "role"), it, strict=False)) for it in indicators]
        addresses = [row[0] for row in answer["rows"]]
        changes |= {"attack_techniques": techniques, "event_addresses": addresses}
        return lead.flag(answer, title=title, indicators=named, **changes)

    def events(condition):
        columns = "event_address, host, raw"
        return lead.query(f"SELECT {columns} FROM events WHERE {condition} ORDER BY row_id LIMIT 5")

    bucket, shell = lead.query(BUCKET_QUERY), events("raw LIKE '%thumb_cache%'")
    submit(
        bucket,
        "Public bucket",
        ["T1530", "TA0009"],
        ("ip", "203.0.113.66"),
        ("responsible_identity", "support-sync", "attacker"),
        ("storage_resource", "example-customer-exports", "target"),
        ("ipv4", "198.18.5.24", "attacker"),
        severity="critical",
    )
    webshell = submit(
        shell,
        "Web shell",
        ["T1505.003"],
        ("ip_address", "203.0.113.77", "attacker"),
        ("file", "thumb_cache.php", "tool"),
    )
    submit(
        events("raw LIKE '%198.51.100.73%' AND raw LIKE '%sales02@%'"),
        "Odd sign-in",
        ["T1110.003", "T1530"],
        ("source_ip", "198.51.100.73"),
        ("account", "sales02@example.com", "victim"),
        severity="medium",
    )
    twin = submit(shell, "The same shell", ["T1190"], ("ipv4", "203.0.113.77"))
    noise = submit(events("raw LIKE '%203.0.113.99%'"), "Noise", ["T1078"], ("ip", "203.0.113.99"))
    return lead.seal(rejected=[noise], merged={twin: webshell}, summary=SUMMARY)
