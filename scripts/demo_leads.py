"""What the demo's scripted agents ask, what they make of it, and what their lead decides."""

from __future__ import annotations

from dataclasses import dataclass

SYSMON_XML = "XmlWinEventLog:Microsoft-Windows-Sysmon/Operational"
SUMMARY = (
    "An intruder got in by three ways: a guessed mailbox password, a web shell on web01, and a "
    "Word macro on ws-finance01. They took customer exports from cloud storage, sent data out "
    "through DNS, and encrypted three shares on fs01.\n"
    "Isolate those three hosts, remove the user support-sync, and change the credentials of "
    "finance01 and web-deploy."
)


@dataclass(frozen=True)
class Finding:
    key: str
    title: str
    classification: str
    severity: str
    confidence: int
    outcome: str
    technique: str
    summary: str
    evidence: str
    benign_reading: str
    # Each is a kind, a value and a role.
    indicators: tuple[tuple[str, str, str], ...]
    lead_reason: str
    disposition: str = "accepted"
    merged_into: str | None = None


@dataclass(frozen=True)
class Step:
    purpose: str
    statement: str
    finding: Finding | None = None


@dataclass(frozen=True)
class Worker:
    label: str
    scope: str
    steps: tuple[Step, ...]


DETECTIONS = Step(
    "What do the Sigma rules make of the logs?",
    """SELECT level, count(*) AS hits, title, author FROM detections
GROUP BY ALL ORDER BY hits""",
)

SPRAY = Step(
    "Which sign-ins did the rules hit, and did any succeed?",
    """SELECT event_address, event_time, src_ip, user, outcome FROM authentications
WHERE event_address IN (SELECT event_address FROM detections)
ORDER BY outcome DESC, event_time""",
    Finding(
        key="spray",
        title="A password spray got into finance01's mailbox",
        classification="credential_attack",
        severity="high",
        confidence=90,
        outcome="succeeded",
        technique="T1110.003",
        summary="One outside address tried all 14 accounts twice, and signed in as finance01.",
        evidence="27 failures and one success from one address, in about eleven minutes.",
        benign_reading="A shared mail gateway with stale passwords; but no staff use this address.",
        indicators=(
            ("ip_address", "203.0.113.66", "attacker"),
            ("account", "finance01@example.com", "victim"),
        ),
        lead_reason="The same address later uses a stolen AWS key.",
    ),
)

TRAVELLER = Step(
    "Did anyone else sign in from abroad?",
    """SELECT event_address, event_time, field(raw, 'userPrincipalName') AS account,
       field(raw, 'status.errorCode') AS error, field(raw, 'authenticationRequirement') AS factors
FROM events
WHERE sourcetype = 'azure:aad:signin' AND field(raw, 'location.countryOrRegion') = 'DE'
ORDER BY row_id""",
    Finding(
        key="traveller",
        title="sales02 signed in from Germany after four failures",
        classification="suspicious_sign_in",
        severity="low",
        confidence=30,
        outcome="unknown",
        technique="T1078.004",
        summary="Four wrong passwords and then a success, from a country new for this account.",
        evidence="Five sign-ins in two minutes.",
        benign_reading="A traveller who mistyped a password.",
        # The address is not in the rows, so grounding reports it.
        indicators=(
            ("account", "sales02@example.com", "victim"),
            ("ip_address", "198.51.100.73", "attacker"),
        ),
        disposition="rejected",
        lead_reason="One account only, and the sign-in passed its second factor.",
    ),
)

PUBLIC_BUCKET = Step(
    "Was a bucket opened to everyone, and read?",
    """SELECT event_address, event_time, field(raw, 'eventName') AS action,
       coalesce(field(raw, 'userIdentity.userName'), 'anonymous') AS actor,
       field(raw, 'sourceIPAddress') AS address, has_text(raw, 'AllUsers') AS public,
       field(raw, 'requestParameters.bucketName') AS bucket
FROM events
WHERE sourcetype = 'aws:cloudtrail' AND bucket = 'example-customer-exports'
  AND action <> 'PutObject'
ORDER BY row_id""",
    Finding(
        key="bucket",
        title="Customer exports were made public and downloaded",
        classification="data_exposure",
        severity="critical",
        confidence=95,
        outcome="reverted",
        technique="T1530",
        summary="support-sync opened example-customer-exports to everyone. Six files were "
        "downloaded anonymously before an administrator closed it, 56 minutes later.",
        evidence="A PutBucketAcl that grants AllUsers, then anonymous GetObject calls.",
        benign_reading="A hurried way to share files with a partner; but the user was 15 minutes old.",
        indicators=(
            ("storage_resource", "example-customer-exports", "target"),
            ("responsible_identity", "support-sync", "attacker"),
            ("ip_address", "203.0.113.88", "attacker"),
        ),
        lead_reason="The grant, the downloads and the reversal are all in the rows.",
    ),
)

BACKDOOR_USER = Step(
    "What was the web server's AWS key used for from elsewhere?",
    """SELECT event_address, event_time, field(raw, 'eventName') AS action,
       field(raw, 'userIdentity.userName') AS actor, field(raw, 'sourceIPAddress') AS address,
       field(raw, 'requestParameters.userName') AS target, field(raw, 'errorCode') AS error
FROM events
WHERE sourcetype = 'aws:cloudtrail' AND actor = 'web-deploy' AND address <> '192.0.2.80'
ORDER BY row_id""",
    Finding(
        key="backdoor",
        title="A stolen AWS key created a backdoor user",
        classification="persistence",
        severity="high",
        confidence=92,
        outcome="succeeded",
        technique="T1136.003",
        summary="web-deploy's key, used from outside, failed to stop CloudTrail. It then created "
        "support-sync, and gave it a policy and an access key.",
        evidence="Six calls in a few minutes, from an address that the key never otherwise uses.",
        benign_reading="A developer working from home would have no reason to stop the audit log.",
        indicators=(
            ("responsible_identity", "support-sync", "attacker"),
            ("account", "web-deploy", "victim"),
            ("ip_address", "203.0.113.66", "attacker"),
        ),
        lead_reason="This is the user that opened the bucket.",
    ),
)

ROOT_ACCOUNT = Step(
    "Was the AWS root account used?",
    """SELECT event_address, event_time FROM events
WHERE sourcetype = 'aws:cloudtrail' AND field(raw, 'userIdentity.type') = 'Root'""",
)

WEB_SHELL = Step(
    "Does anything in the uploads folder run commands?",
    """SELECT event_address, event_time, decode_url(raw) AS request
FROM events
WHERE sourcetype = 'access_combined' AND regexp_matches(raw, '/uploads/\\w+\\.php')
ORDER BY row_id""",
    Finding(
        key="shell",
        title="A web shell on web01 read the AWS credentials",
        classification="web_shell",
        severity="high",
        confidence=88,
        outcome="succeeded",
        technique="T1505.003",
        summary="A PHP file among the shop's uploads ran five commands, one of which printed "
        "the web server's AWS credentials.",
        evidence="Requests with a cmd parameter, each answered with status 200.",
        benign_reading="A penetration test, though none is announced in these logs.",
        indicators=(
            ("file", "thumb_cache.php", "tool"),
            ("ip_address", "203.0.113.77", "attacker"),
        ),
        lead_reason="It explains how web-deploy's key was stolen.",
    ),
)

MACRO = Step(
    "Did Word start PowerShell, and to do what?",
    f"""SELECT event_address, event_time, host,
       decode_base64(regexp_extract(field(raw, 'CommandLine'), '-enc (\\S+)', 1)) AS script
FROM events
WHERE sourcetype = '{SYSMON_XML}'
  AND field(raw, 'ParentImage') ILIKE '%winword.exe'
ORDER BY row_id""",
    Finding(
        key="macro",
        title="A Word macro fetched an implant on ws-finance01",
        classification="malware_execution",
        severity="high",
        confidence=85,
        outcome="succeeded",
        technique="T1059.001",
        summary="Word started encoded PowerShell, which downloads synchelper.exe and runs it.",
        evidence="The decoded command names the download and where it is saved.",
        benign_reading="The inventory agent also encodes its PowerShell, but Word never starts it.",
        indicators=(
            ("domain", "api.cdn-sync.example", "attacker"),
            ("file", "synchelper.exe", "tool"),
            ("host", "ws-finance01", "victim"),
        ),
        lead_reason="The network agent found the same host calling that domain all day.",
    ),
)

RANSOMWARE = Step(
    "Were backups destroyed or files encrypted?",
    """SELECT event_address, event_time, host,
       coalesce(field(raw, 'CommandLine'), field(raw, 'TargetFilename')) AS detail
FROM events
WHERE sourcetype = 'sysmon:json' AND (has_text(raw, 'delete shadows') OR has_text(raw, '.locked'))
ORDER BY row_id""",
    Finding(
        key="ransomware",
        title="Ransomware encrypted three shares on fs01",
        classification="ransomware",
        severity="critical",
        confidence=90,
        outcome="succeeded",
        technique="T1486",
        summary="The shadow copies on fs01 were deleted, and 36 files were rewritten as .locked.",
        evidence="vssadmin delete shadows, and the new files seconds later.",
        benign_reading="The nightly backup runs vssadmin too, but only to create a copy.",
        indicators=(("file_extension", ".locked", "tool"), ("host", "fs01", "victim")),
        lead_reason="Nothing benign deletes every shadow copy and renames files in bulk.",
    ),
)

IMPLANT_LOOKUPS = Step(
    "Which names does only one workstation look up, again and again?",
    """SELECT event_address, event_time, field(raw, 'id.orig_h', sourcetype) AS client,
       field(raw, 'query', sourcetype) AS name
FROM events WHERE sourcetype = 'bro:dns' AND client LIKE '10.20.1.%'
QUALIFY count(DISTINCT client) OVER (PARTITION BY name) = 1
    AND count(*) OVER (PARTITION BY name) > 5
ORDER BY row_id""",
    Finding(
        key="lookups",
        title="One workstation looks up api.cdn-sync.example every hour",
        classification="command_and_control",
        severity="medium",
        confidence=70,
        outcome="succeeded",
        technique="T1071.001",
        summary="10.20.1.31 alone resolves this name, from the morning until late afternoon.",
        evidence="Nine lookups, nearly all an hour apart.",
        benign_reading="An updater that only this machine has.",
        indicators=(("domain", "api.cdn-sync.example", "attacker"),),
        disposition="merged",
        merged_into="macro",
        lead_reason="This is the macro's implant, seen from the network.",
    ),
)

TUNNEL = Step(
    "Is data leaving in long DNS names?",
    """SELECT event_address, event_time, field(raw, 'id.orig_h', sourcetype) AS client,
       field(raw, 'query', sourcetype) AS name
FROM events WHERE sourcetype = 'bro:dns' AND length(name) > 60
QUALIFY count(DISTINCT client) OVER (PARTITION BY registered_domain(name)) = 1
ORDER BY row_id""",
    Finding(
        key="tunnel",
        title="The file server sent data out through DNS",
        classification="exfiltration",
        severity="medium",
        confidence=80,
        outcome="unknown",
        technique="T1048.003",
        summary="10.20.0.20 asked for over a hundred long, numbered names under one domain.",
        evidence="The names are random text followed by a counter.",
        benign_reading="The antivirus sends long names too, but from every workstation.",
        indicators=(
            ("domain", "ns-relay.example", "attacker"),
            ("ip_address", "10.20.0.20", "victim"),
        ),
        lead_reason="A counter in the name is what a tunnel needs; what was sent is not known.",
    ),
)

WORKERS = (
    Worker("identity", "Sign-ins and stolen accounts", (SPRAY, TRAVELLER)),
    Worker("cloud", "Cloud APIs, IAM and buckets", (PUBLIC_BUCKET, BACKDOOR_USER, ROOT_ACCOUNT)),
    Worker("web", "Attacks on web applications", (WEB_SHELL,)),
    Worker("endpoint", "What runs on endpoints", (MACRO, RANSOMWARE)),
    Worker("network", "Beacons and tunnels", (IMPLANT_LOOKUPS, TUNNEL)),
)
