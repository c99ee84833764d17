"""Each log format read with Python's own parsers, sharing nothing with crates/logs."""

import json
import re
import shlex
from xml.etree import ElementTree

CONNECTION = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p"
PLACE = " ".join(
    f"remote_location.{part}"
    for part in ("country_code", "region", "city", "latitude", "longitude")
)
CERTIFICATE = " ".join(
    f"certificate.{part}"
    for part in "version serial subject issuer not_valid_before not_valid_after key_alg sig_alg "  # noqa: SIM905
    "key_type key_length exponent curve".split()
)
# The `#fields` lines of the files that the corpus was cut from.
ZEEK_COLUMNS = {
    "analyzer": "ts cause analyzer_kind analyzer_name uid fuid id.orig_h id.orig_p id.resp_h "
    "id.resp_p failure_reason failure_data",
    "dce_rpc": f"{CONNECTION} rtt named_pipe endpoint operation",
    "dns": f"{CONNECTION} proto trans_id rtt query qclass qclass_name qtype qtype_name rcode "
    "rcode_name AA TC RD RA Z answers TTLs rejected",
    "dpd": f"{CONNECTION} proto analyzer failure_reason",
    "ftp": f"{CONNECTION} user password command arg mime_type file_size reply_code reply_msg "
    "data_channel.passive data_channel.orig_h data_channel.resp_h data_channel.resp_p fuid",
    "kerberos": f"{CONNECTION} request_type client service success error_msg from till cipher "
    "forwardable renewable client_cert_subject client_cert_fuid server_cert_subject "
    "server_cert_fuid",
    "notice": f"{CONNECTION} fuid file_mime_type file_desc proto note msg sub src dst p n "
    f"peer_descr actions email_dest suppress_for {PLACE}",
    "ntlm": f"{CONNECTION} username hostname domainname server_nb_computer_name "
    "server_dns_computer_name server_tree_name success",
    "ntp": f"{CONNECTION} version mode stratum poll precision root_delay root_disp ref_id "
    "ref_time org_time rec_time xmt_time num_exts",
    "rdp": f"{CONNECTION} cookie result security_protocol client_channels keyboard_layout "
    "client_build client_name client_dig_product_id desktop_width desktop_height "
    "requested_color_depth cert_type cert_count cert_permanent encryption_level encryption_method",
    "smb_files": f"{CONNECTION} fuid action path name size prev_name times.modified "
    "times.accessed times.created times.changed",
    "smb_mapping": f"{CONNECTION} path service native_file_system share_type",
    "smtp": f"{CONNECTION} trans_depth helo mailfrom rcptto date from to cc reply_to msg_id "
    "in_reply_to subject x_originating_ip first_received second_received last_reply path "
    "user_agent tls fuids is_webmail",
    "snmp": f"{CONNECTION} duration version community get_requests get_bulk_requests "
    "get_responses set_requests display_string up_since",
    "software": "ts host host_p software_type name version.major version.minor version.minor2 "
    "version.minor3 version.addl unparsed_version",
    "ssh": f"{CONNECTION} version auth_success auth_attempts direction client server cipher_alg "
    f"mac_alg compression_alg kex_alg host_key_alg host_key {PLACE}",
    "ssl": f"{CONNECTION} version cipher curve server_name resumed last_alert next_protocol "
    "established ssl_history cert_chain_fps client_cert_chain_fps sni_matches_cert "
    "validation_status",
    "syslog": f"{CONNECTION} proto facility severity message",
    "weird": f"{CONNECTION} name addl notice peer source",
    "x509": f"ts fingerprint {CERTIFICATE} san.dns san.uri san.email san.ip basic_constraints.ca "
    "basic_constraints.path_len host_cert client_cert",
}
QUOTED = r'"((?:[^"\\]|\\.)*)"?'
ACCESS_LINE = re.compile(rf"(\S+) (\S+) (\S+) \[(.*?)\] {QUOTED} (\S+) (\S+) {QUOTED} {QUOTED}")
SYSLOG_LINE = re.compile(r"(.{15}) (\S+) +(?:([\w.-]+)(?:\[(\d+)\])?: +)?(.*)")


def parse(sourcetype, raw):
    """Every field by name. None is an absent one, and a list or a dict stands for its JSON."""
    if raw.startswith("{"):
        return dict(_json_fields("", _load_json(raw)))
    if raw.startswith("<Event"):
        return _first_of_each(_xml_fields(raw))
    if sourcetype.startswith("WinEventLog:"):
        return _first_of_each(_windows_fields(raw))
    if sourcetype.startswith("bro:"):
        names = ZEEK_COLUMNS[sourcetype.removeprefix("bro:")].split()
        values = (_unescaped(value.replace("(empty)", "")) for value in raw.split("\t"))
        return dict(zip(names, values, strict=True))
    readers = {
        "access_combined": _access_fields,
        "syslog": _syslog_fields,
        "cisco:asa": _syslog_fields,
        "linux_audit": _audit_fields,
    }
    return _first_of_each(readers[sourcetype](raw))


def agrees(found, expected):
    return (_load_json(found) if found and isinstance(expected, list | dict) else found) == expected


def _first_of_each(pairs):
    return dict(reversed(list(pairs)))


def _load_json(text):
    return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_first_of_each)


def _json_fields(path, value):
    if path:
        yield path, json.dumps(value) if isinstance(value, bool) else value
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            value = _load_json(value)
        except ValueError:
            return
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _json_fields(f"{path}.{key}" if path else key, member)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _json_fields(f"{path}[{index}]", member)


def _xml_fields(raw):
    # An XML parser would turn CR LF into LF, and `field` keeps what the event holds.
    for section in ElementTree.fromstring(raw.replace("\r", "&#13;")):
        for element in section:
            parent, tag = (node.tag.split("}")[-1] for node in (section, element))
            attributes = dict(element.attrib)
            name = attributes.pop("Name") if tag == "Data" else tag
            if element.text or not attributes:
                yield name, element.text or ""
                yield f"{parent}.{name}", element.text or ""
            yield from ((f"{tag}.{key}", value) for key, value in attributes.items())


def _windows_fields(raw):
    header, found, message = raw.partition("\nMessage=")
    yield from (line.strip().split("=", 1) for line in header.split("\n")[1:])
    if found:
        yield "Message", message.strip()
    label = r"[A-Z][\w()]*(?: [\w()]+){0,4}"
    # A value goes on over indented lines that have no label.
    more = rf"(?:\r?\n\t(?!\t*{label}:).*)*"
    line = re.compile(rf"^([\t ]?)({label}) ?:((?:[ \t].*|\r?$){more})", re.M)
    heading = None
    for match in line.finditer(message):
        indent, name, value = match.groups()
        if not indent and not value.strip() and message.startswith("\n\t", match.end()):
            heading = name
        elif name.count("(") == name.count(")"):
            yield name, value.strip()
            if indent and heading:
                yield f"{heading}.{name}", value.strip()


def _unescaped(value):
    def byte(match):
        return bytes.fromhex(match[1].decode()) if match[1] else match[2]

    text = re.sub(rb'\\(?:x([0-9a-f]{2})|([\\"]))', byte, value.encode())
    return None if value == "-" else text.decode(errors="backslashreplace")


def _access_fields(raw):
    names = ["clientip", "ident", "user", "req_time", "request", "status", "bytes"]
    values = ACCESS_LINE.fullmatch(raw).groups()
    fields = dict(zip([*names, "referer", "useragent"], map(_unescaped, values), strict=True))
    yield from fields.items()
    method, uri, version = fields["request"].split(" ")
    path, _, query = uri.partition("?")
    yield from {"method": method, "uri": uri, "version": version}.items()
    yield from {"uri_path": path, "uri_query": query or None}.items()


def _syslog_fields(raw):
    values = SYSLOG_LINE.fullmatch(raw.rstrip()).groups()
    yield from zip(["timestamp", "host", "process", "pid", "message"], values, strict=True)
    message = values[-1]
    if " ; " in message:
        yield from re.findall(r"(\w+)=(.*?)(?= ; |$)", message)
    else:
        yield from re.findall(r"(\w+)=([^\s,)]*)", message)


def _audit_fields(raw):
    encoded = "proctitle|name|cwd|comm|exe|cmd|key|acct" + (r"|a\d+" if "=EXECVE" in raw else "")
    in_hex = dict(re.findall(rf"[ '](?=(?:{encoded})=)(\w+)=((?:[0-9A-F]{{2}})+)\b", raw))
    for word in shlex.split(raw.replace("\x1d", " ")):
        name, equals, value = word.partition("=")
        if name in in_hex:
            value = bytes.fromhex(in_hex[name]).decode(errors="replace").replace("\0", " ")
        if equals:
            yield name, value
