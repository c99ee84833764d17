"""The corpus's rows in each common view, worked out from the formats and not from the mappings.

Each reader takes an event's fields, and yields a view's name and the row. An item of `entities`
holds what no view has a column for.
"""

import ipaddress
import json
import re

from support.reference_parsers import parse

TRANSPORTS = {"1": "icmp", "2": "igmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
NT_STATUSES = {"0xc0000064": "unknown user", "0xc000006a": "wrong password"}
KERBEROS_ERRORS = {"0x6": "unknown user", "0x17": "password expired", "0x18": "wrong password"}
DNS_STATUSES = {"0": "NOERROR", "9002": "SERVFAIL", "9003": "NXDOMAIN", "9501": "NOERROR"}
ZEEK_OUTCOMES = {"T": "success", "true": "success", "F": "failure", "false": "failure"}
NUMBERS = {"process_id", "logon_type", "src_port", "dest_port", "bytes_out", "bytes_in", "status"}
NUMBERS |= {"bytes"}


def rows(sourcetype, raw):
    """The event's row in each view, and its entities by role."""
    reader = next((it for start, it in READERS if re.match(start, sourcetype)), None)
    if reader is None:
        return {}, set()
    fields = {name: it for name, it in parse(sourcetype, raw).items() if it not in ("", "-", None)}
    found = {view: _tidy(row) for view, row in reader(fields, sourcetype, raw)}
    others = found.pop("entities", {})
    return found, set(_entities(found, others))


def _tidy(row):
    def shortest(text):
        is_plain = _is_address(text) and not text.startswith("::ffff:")
        return str(ipaddress.ip_address(text)) if is_plain else text

    def tidy(name, value):
        if name in NUMBERS:
            return int(value, 0)
        if name.endswith("user"):
            return value.split("\\")[-1]
        if name.endswith("process_name"):
            return re.split(r"[\\/]", value)[-1]
        if name.endswith("_ip") or name == "dest":
            bare = re.sub(
                r"^::ffff:|%\d+$",
                "",
                re.sub(r"^\[?(.*?)(?:\]|(?<=\.\d)|(?<=\.\d\d)|(?<=\.\d\d\d)):\d+$", r"\1", value),
            )
            return shortest(bare)
        if name == "answer":
            return ",".join(map(shortest, value.split(",")))
        return value.lower().rstrip(".") or "." if name == "query" else value

    tidied = {name: tidy(name, value) for name, value in row.items() if value}
    return {name: value for name, value in tidied.items() if value not in ("", "-")}


def _is_address(text):
    try:
        return bool(ipaddress.ip_address(text).version)
    except ValueError:
        return False


def _entities(views, others):
    roles = {}
    for view, row in [*views.items(), ("entities", others)]:
        for name, value in row.items():
            role = name
            if name == "dest":
                role = (
                    "dest_ip"
                    if _is_address(value)
                    else "dest_domain"
                    if view == "http"
                    else "dest_host"
                )
            if role in ("src_ip", "dest_ip"):
                fits = _is_address(value)
            else:
                names = ("src_host", "dest_host", "dest_domain", "query")
                fits = role in ("user", "target_user", "sha256", "sha1", "md5") or (
                    role in names and not _is_address(value)
                )
            if fits:
                roles.setdefault(role, value.lower())
    yield from roles.items()
    answers = views.get("dns", {}).get("answer", "").split(",")
    yield from (("answer", it.lower()) for it in answers if _is_address(it))


def _windows(fields, sourcetype, _raw):
    get = fields.get
    number = int(get("EventID") or get("EventCode"))
    # A collector's own fields hide some of Sysmon's, which its message repeats.
    message = dict(re.findall(r"^(\w+): (.*?)\r?$", get("Message", ""), re.M))
    hashes = {
        name.lower(): it.lower() for name, it in re.findall(r"(\w+)=(\w+)", get("Hashes", ""))
    }
    if "sysmon" in sourcetype.lower():
        yield from _sysmon(number, fields, message, hashes)
    elif sourcetype.endswith(":Security"):
        yield from _security(number, fields)
    subject = (
        get("SubjectUserName") or get("Subject.Account Name") or get("Creator Subject.Account Name")
    )
    has_target = number in (
        4634,
        4647,
        4648,
        4720,
        4722,
        4723,
        4724,
        4725,
        4726,
        4738,
        4740,
        4767,
        4769,
    )
    yield (
        "entities",
        {
            "user": subject,
            "target_user": has_target and get("TargetUserName"),
            "src_ip": get("IpAddress") or get("ClientAddress"),
            "src_host": get("WorkstationName") or get("Workstation"),
            **hashes,
        },
    )


def _sysmon(number, fields, message, hashes):
    get = fields.get
    actor = {"user": get("User"), "process_name": get("Image")}
    if number == 1:
        yield (
            "processes",
            actor
            | {
                "process_path": get("Image"),
                "command_line": get("CommandLine"),
                "process_id": get("ProcessId") or message.get("ProcessId"),
                "process_guid": get("ProcessGuid"),
                "parent_process_name": get("ParentImage"),
                "parent_command_line": get("ParentCommandLine"),
                "parent_process_guid": get("ParentProcessGuid"),
                "sha256": hashes.get("sha256"),
            },
        )
    elif number == 3:
        ends = _ends(get, "SourceIp SourcePort DestinationIp DestinationPort")
        yield (
            "connections",
            ends
            | {"transport": get("Protocol"), "action": "allowed", "process_name": get("Image")},
        )
    elif number == 22:
        results = [
            it.split()[-1].removeprefix("::ffff:")
            for it in get("QueryResults", "").split(";")
            if it
        ]
        yield (
            "dns",
            {
                "query": get("QueryName"),
                "answer": ",".join(it for it in results if not it.isdigit()),
                "reply_code": DNS_STATUSES.get(get("QueryStatus"), get("QueryStatus")),
            },
        )
    elif action := {2: "modified", 11: "created", 15: "created", 23: "deleted", 26: "deleted"}.get(
        number
    ):
        yield "files", actor | {"action": action, "file_path": get("TargetFilename")}
    elif number in (12, 13):
        kind = message.get("EventType") or get("EventType") or ""
        action = (
            "modified" if number == 13 else {"Create": "created", "Delete": "deleted"}.get(kind[:6])
        )
        yield (
            "registry",
            actor
            | {
                "action": action,
                "registry_path": get("TargetObject"),
                "registry_value_data": get("Details"),
            },
        )


def _security(number, fields):
    get = fields.get
    if number == 4688:
        path = get("NewProcessName") or get("New Process Name")
        target = get("TargetUserName") or get("Target Subject.Account Name")
        yield (
            "processes",
            {
                "user": target or get("SubjectUserName") or get("Creator Subject.Account Name"),
                "process_name": path,
                "process_path": path,
                "command_line": get("CommandLine") or get("Process Command Line"),
                "process_id": get("NewProcessId") or get("New Process ID"),
                "parent_process_name": get("ParentProcessName") or get("Creator Process Name"),
            },
        )
    elif number in (4624, 4625, 4768, 4771, 4776):
        status = get("SubStatus") if int(get("SubStatus", "0"), 16) else get("Status", "0x0")
        has_failed = int(status, 16) != 0
        package = get("AuthenticationPackageName") or get("Authentication Package")
        yield (
            "authentications",
            {
                "user": get("TargetUserName") or get("New Logon.Account Name"),
                "src_ip": get("IpAddress") or get("Source Network Address"),
                "dest": get("Computer") or get("ComputerName") or get("Hostname"),
                "outcome": "failure" if has_failed else "success",
                "method": {4768: "Kerberos", 4771: "Kerberos", 4776: "NTLM"}.get(number, package),
                "logon_type": get("LogonType") or get("Logon Type"),
                "reason": has_failed
                and (NT_STATUSES | KERBEROS_ERRORS).get(status.lower(), status),
            },
        )
    elif number in (5152, 5156, 5157):
        yield (
            "connections",
            _ends(get, "SourceAddress SourcePort DestAddress DestPort")
            | {
                "transport": TRANSPORTS.get(get("Protocol"), get("Protocol")),
                "action": "allowed" if number == 5156 else "blocked",
                "process_name": get("Application"),
            },
        )
    elif number == 4663 and get("ObjectType") == "File":
        rights = int(get("AccessMask"), 16)
        yield (
            "files",
            {
                "action": "deleted"
                if rights & 0x10000
                else "modified"
                if rights & 6
                else "accessed",
                "file_path": get("ObjectName"),
                "user": get("SubjectUserName"),
                "process_name": get("ProcessName"),
            },
        )


def _ends(get, names):
    return dict(
        zip(("src_ip", "src_port", "dest_ip", "dest_port"), map(get, names.split()), strict=True)
    )


def _zeek(fields, sourcetype, _raw):
    log = sourcetype.split(":")[1]
    joined = {name: it for name, it in fields.items() if "[" not in name}
    get = {
        name.replace("id.", "id_"): ",".join(it) if isinstance(it, list) else it
        for name, it in joined.items()
    }.get
    ends = {"src_ip": get("id_orig_h"), "dest": get("id_resp_h")}
    if log == "conn":
        yield (
            "connections",
            _ends(get, "id_orig_h id_orig_p id_resp_h id_resp_p")
            | {
                "transport": get("proto"),
                "bytes_out": get("orig_bytes"),
                "bytes_in": get("resp_bytes"),
            },
        )
    elif log == "dns":
        yield (
            "dns",
            {
                "src_ip": get("id_orig_h"),
                "query": get("query"),
                "record_type": "ANY" if get("qtype") == "255" else get("qtype_name"),
                "answer": get("answers"),
                "reply_code": get("rcode_name"),
            },
        )
    elif log == "http":
        yield (
            "http",
            ends
            | {
                "dest": (get("host") or get("id_resp_h")).split(":")[0],
                "http_method": get("method"),
                "url": get("uri"),
                "status": get("status_code"),
                "user_agent": get("user_agent"),
                "bytes": get("response_body_len"),
            },
        )
    elif log == "ssh" and get("auth_success"):
        yield (
            "authentications",
            ends | {"outcome": ZEEK_OUTCOMES[get("auth_success")], "method": "ssh"},
        )
    elif log == "ntlm" and get("success"):
        yield (
            "authentications",
            ends
            | {"user": get("username"), "outcome": ZEEK_OUTCOMES[get("success")], "method": "NTLM"},
        )
    elif log == "kerberos" and get("request_type") == "AS" and get("success"):
        if get("error_msg") != "KDC_ERR_PREAUTH_REQUIRED":
            yield (
                "authentications",
                ends
                | {
                    "user": get("client", "").split("/")[0],
                    "outcome": ZEEK_OUTCOMES[get("success")],
                    "method": "Kerberos",
                    "reason": get("error_msg"),
                },
            )
    elif log == "smb_files":
        verbs = {"OPEN": "accessed", "WRITE": "modified", "DELETE": "deleted", "RENAME": "renamed"}
        path = "\\".join(filter(None, [get("path"), get("name")]))
        yield (
            "files",
            {"action": verbs[get("action").removeprefix("SMB::FILE_")], "file_path": path},
        )
    yield (
        "entities",
        {
            "src_ip": get("id_orig_h") or get("tx_hosts") or get("src"),
            "dest_ip": get("id_resp_h") or get("rx_hosts") or get("dst"),
            "user": get("username") or get("user"),
            "src_host": get("hostname"),
            "dest_domain": get("server_name"),
            **{name: get(name) for name in ("md5", "sha1", "sha256")},
        },
    )


def _access(fields, _sourcetype, _raw):
    names = {"src_ip": "clientip", "http_method": "method", "url": "uri", "user_agent": "useragent"}
    yield (
        "http",
        {
            column: fields.get(name)
            for column, name in (names | {"status": "status", "bytes": "bytes"}).items()
        },
    )


def _cloudtrail(fields, _sourcetype, _raw):
    get = fields.get
    identity = (get(f"userIdentity.{name}") for name in ("userName", "arn", "invokedBy"))
    caller = {"user": next(filter(None, identity)), "src_ip": get("sourceIPAddress")}
    names = "bucketName roleArn userName roleName secretId functionName instanceId "
    names += "instancesSet.items[0].instanceId groupId name"
    resources = [it.get("ARN") for it in get("resources", [])]
    resources += [get(f"requestParameters.{name}") for name in names.split()]
    error = get("errorCode") or get("errorMessage")
    yield (
        "cloud_api",
        caller
        | {
            "service": get("eventSource"),
            "operation": get("eventName"),
            "resource": next(filter(None, resources), None),
            "outcome": "failure" if error else "success",
            "error": error,
            "user_agent": get("userAgent"),
        },
    )
    if get("eventName") == "ConsoleLogin":
        yield (
            "authentications",
            caller
            | {
                "dest": get("eventSource"),
                "outcome": get("responseElements.ConsoleLogin").lower(),
                "method": get("additionalEventData.MFAUsed") == "Yes" and "mfa",
            },
        )
    yield "entities", {"target_user": get("requestParameters.userName")}


def _microsoft_365(fields, _sourcetype, _raw):
    get = fields.get
    extended = {it["Name"]: it["Value"] for it in get("ExtendedProperties", [])}
    caller = {"user": get("UserId"), "src_ip": get("ClientIP") or get("Client_IPAddress")}
    if get("RecordType") == "15":
        yield (
            "authentications",
            caller
            | {
                "dest": get("ApplicationId"),
                "outcome": "success"
                if get("Operation") == "UserLoggedIn" and not get("LogonError")
                else "failure",
                "method": extended.get("RequestType"),
                "reason": get("LogonError"),
            },
        )
    else:
        yield (
            "cloud_api",
            caller
            | {
                "service": get("Workload") or get("OfficeWorkload"),
                "operation": get("Operation"),
                "resource": get("ObjectId") or get("MailboxOwnerUPN"),
                "outcome": "success"
                if get("ResultStatus") in ("True", "Success", "Succeeded")
                else "failure",
                "user_agent": get("ClientInfoString"),
            },
        )


def _entra_audit(fields, _sourcetype, _raw):
    get = fields.get
    details = {it["key"]: it["value"] for it in json.loads(get("AdditionalDetails", "[]"))}
    yield (
        "cloud_api",
        {
            "user": get("InitiatedBy.user.userPrincipalName"),
            "src_ip": get("InitiatedBy.user.ipAddress"),
            "service": get("LoggedByService"),
            "operation": get("ActivityDisplayName"),
            "resource": get("TargetResources[0].displayName"),
            "outcome": get("Result"),
            "user_agent": details.get("User-Agent"),
        },
    )


def _auth_log(fields, _sourcetype, _raw):
    program, text, dest = fields.get("process"), fields.get("message", ""), {"dest": fields["host"]}
    text = re.sub(r"^message repeated \d+ times: \[ (.*)\]$", r"\1", text)
    if program == "sshd":
        yield from _sshd(text, dest)
    elif program == "sudo" and (
        it := re.fullmatch(r"(\S+) : TTY=\S+ ; PWD=.*? ; USER=(\S+) ; COMMAND=(.*)", text)
    ):
        path = it[3].split()[0]
        yield "authentications", dest | {"user": it[1], "outcome": "success", "method": "sudo"}
        yield (
            "processes",
            {
                "user": it[2],
                "process_name": path,
                "process_path": path.startswith("/") and path,
                "command_line": it[3],
                "parent_process_name": "sudo",
            },
        )
        yield "entities", {"target_user": it[2]}
    elif it := re.match(r"pam_unix\((su|login):session\): session opened for user (\S+)", text):
        yield "authentications", dest | {"user": it[2], "outcome": "success", "method": it[1]}
    elif it := re.search(r"^new user: name=([^,]+)|password changed for (\S+)|^add '(.*?)'", text):
        yield "entities", {"target_user": it[it.lastindex]}


def _sshd(text, dest):
    if it := re.match(r"(Accepted|Failed) (\S+) for (invalid user )?(.*) from (\S+) port", text):
        yield (
            "authentications",
            dest
            | {
                "user": it[4],
                "src_ip": it[5],
                "outcome": "success" if it[1] == "Accepted" else "failure",
                "method": it[2],
                "reason": it[3] and "unknown user",
            },
        )
    elif it := re.match(r"Invalid user (.*) from (\S+)", text):
        yield "authentications", dest | {"user": it[1], "src_ip": it[2], "reason": "unknown user"}


def _audit(_fields, sourcetype, raw):
    # An argument may be a dash.
    get = parse(sourcetype, raw).get
    if get("type") == "EXECVE":
        words = [get(f"a{number}", "") for number in range(int(get("argc")))]
        yield (
            "processes",
            {
                "process_name": words[0],
                "process_path": words[0].startswith("/") and words[0],
                "command_line": " ".join(words),
            },
        )
    elif get("type") == "PATH" and get("nametype") in ("CREATE", "DELETE"):
        yield "files", {"action": get("nametype").lower() + "d", "file_path": get("name")}
    elif get("type") == "SYSCALL":
        yield "entities", {"user": get("UID")}


def _asa(_fields, _sourcetype, raw):
    end = r"(?:\w+:)?([\d.]+)/(\d+)"
    built = re.search(
        rf"302013: Built (in|out)bound (TCP) connection \d+ for {end} .* to {end} ", raw
    )
    discarded = re.search(rf"710005: ()(TCP|UDP) request discarded from {end} to {end}", raw)
    if it := built or discarded:
        ends = dict(enumerate(it.groups()[2:]))
        order = (2, 3, 0, 1) if it[1] == "out" else (0, 1, 2, 3)
        yield (
            "connections",
            _ends(lambda at: ends[order[int(at)]], "0 1 2 3")
            | {"transport": it[2].lower(), "action": "allowed" if built else "blocked"},
        )


READERS = [
    (r"\w*WinEventLog|sysmon:linux", _windows),
    ("bro:", _zeek),
    ("access_combined", _access),
    ("aws:cloudtrail", _cloudtrail),
    ("o365:|ms:o365:", _microsoft_365),
    ("ms:aad:audit", _entra_audit),
    ("syslog", _auth_log),
    ("linux_audit", _audit),
    ("cisco:asa", _asa),
]
