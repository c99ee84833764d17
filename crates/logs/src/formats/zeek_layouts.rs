//! The columns of Zeek's common logs, as its stock scripts write them.
//!
//! Where releases differ, a log has several layouts, and the first that fits the line is used.
//! Columns that a site has added at the end get no name.

use super::is_digits;

pub(super) struct Layout {
    pub(super) log: &'static str,
    pub(super) fits: fn(&str) -> bool,
    start: &'static [&'static str],
    rest: &'static [&'static str],
}

impl Layout {
    pub(super) fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.start.iter().chain(self.rest).copied()
    }
}

const TIME: &[&str] = &["ts"];
const CONNECTION: &[&str] = &[
    "ts",
    "uid",
    "id.orig_h",
    "id.orig_p",
    "id.resp_h",
    "id.resp_p",
];

fn always(_line: &str) -> bool {
    true
}

fn width(line: &str) -> usize {
    memchr::memchr_iter(b'\t', line.as_bytes()).count() + 1
}

fn column(line: &str, index: usize) -> &str {
    line.split('\t').nth(index).unwrap_or_default()
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[rustfmt::skip]
pub(super) static LAYOUTS: &[Layout] = &[
    Layout { log: "analyzer", start: TIME, fits: |line| matches!(column(line, 2), "protocol" | "file" | "packet"), rest: &[
        "cause", "analyzer_kind", "analyzer_name", "uid", "fuid", "id.orig_h", "id.orig_p",
        "id.resp_h", "id.resp_p", "failure_reason", "failure_data"
    ] },
    Layout { log: "capture_loss", start: TIME, fits: always, rest: &[
        "ts_delta", "peer", "gaps", "acks", "percent_lost"
    ] },
    Layout { log: "conn", start: CONNECTION, fits: |line| width(line) == 22 && is_digits(column(line, 21)), rest: &[
        "proto", "service", "duration", "orig_bytes", "resp_bytes", "conn_state", "local_orig",
        "local_resp", "missed_bytes", "history", "orig_pkts", "orig_ip_bytes", "resp_pkts",
        "resp_ip_bytes", "tunnel_parents", "ip_proto"
    ] },
    Layout { log: "conn", start: CONNECTION, fits: always, rest: &[
        "proto", "service", "duration", "orig_bytes", "resp_bytes", "conn_state", "local_orig",
        "local_resp", "missed_bytes", "history", "orig_pkts", "orig_ip_bytes", "resp_pkts",
        "resp_ip_bytes", "tunnel_parents"
    ] },
    Layout { log: "dce_rpc", start: CONNECTION, fits: always, rest: &[
        "rtt", "named_pipe", "endpoint", "operation"
    ] },
    Layout { log: "dhcp", start: TIME, fits: |line| width(line) >= 15, rest: &[
        "uids", "client_addr", "server_addr", "mac", "host_name", "client_fqdn", "domain",
        "requested_addr", "assigned_addr", "lease_time", "client_message", "server_message",
        "msg_types", "duration"
    ] },
    Layout { log: "dns", start: CONNECTION, fits: |line| width(line) == 23, rest: &[
        "proto", "trans_id", "query", "qclass", "qclass_name", "qtype", "qtype_name", "rcode",
        "rcode_name", "AA", "TC", "RD", "RA", "Z", "answers", "TTLs", "rejected"
    ] },
    Layout { log: "dns", start: CONNECTION, fits: always, rest: &[
        "proto", "trans_id", "rtt", "query", "qclass", "qclass_name", "qtype", "qtype_name",
        "rcode", "rcode_name", "AA", "TC", "RD", "RA", "Z", "answers", "TTLs", "rejected"
    ] },
    Layout { log: "dpd", start: CONNECTION, fits: always, rest: &[
        "proto", "analyzer", "failure_reason"
    ] },
    Layout { log: "files", start: TIME, fits: |line| column(line, 2).contains(['.', ':']), rest: &[
        "fuid", "tx_hosts", "rx_hosts", "conn_uids", "source", "depth", "analyzers",
        "mime_type", "filename", "duration", "local_orig", "is_orig", "seen_bytes",
        "total_bytes", "missing_bytes", "overflow_bytes", "timedout", "parent_fuid", "md5",
        "sha1", "sha256", "extracted", "extracted_cutoff", "extracted_size"
    ] },
    Layout { log: "files", start: TIME, fits: always, rest: &[
        "fuid", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "source", "depth",
        "analyzers", "mime_type", "filename", "duration", "local_orig", "is_orig", "seen_bytes",
        "total_bytes", "missing_bytes", "overflow_bytes", "timedout", "parent_fuid", "md5",
        "sha1", "sha256", "extracted", "extracted_cutoff", "extracted_size"
    ] },
    Layout { log: "ftp", start: CONNECTION, fits: always, rest: &[
        "user", "password", "command", "arg", "mime_type", "file_size", "reply_code",
        "reply_msg", "data_channel.passive", "data_channel.orig_h", "data_channel.resp_h",
        "data_channel.resp_p", "fuid"
    ] },
    Layout { log: "http", start: CONNECTION, fits: |line| width(line) == 27, rest: &[
        "trans_depth", "method", "host", "uri", "referrer", "user_agent", "request_body_len",
        "response_body_len", "status_code", "status_msg", "info_code", "info_msg", "filename",
        "tags", "username", "password", "proxied", "orig_fuids", "orig_mime_types",
        "resp_fuids", "resp_mime_types"
    ] },
    Layout { log: "http", start: CONNECTION, fits: |line| width(line) == 29, rest: &[
        "trans_depth", "method", "host", "uri", "referrer", "version", "user_agent",
        "request_body_len", "response_body_len", "status_code", "status_msg", "info_code",
        "info_msg", "tags", "username", "password", "proxied", "orig_fuids", "orig_filenames",
        "orig_mime_types", "resp_fuids", "resp_filenames", "resp_mime_types"
    ] },
    Layout { log: "http", start: CONNECTION, fits: always, rest: &[
        "trans_depth", "method", "host", "uri", "referrer", "version", "user_agent", "origin",
        "request_body_len", "response_body_len", "status_code", "status_msg", "info_code",
        "info_msg", "tags", "username", "password", "proxied", "orig_fuids", "orig_filenames",
        "orig_mime_types", "resp_fuids", "resp_filenames", "resp_mime_types"
    ] },
    Layout { log: "irc", start: CONNECTION, fits: always, rest: &[
        "nick", "user", "command", "value", "addl", "dcc_file_name", "dcc_file_size",
        "dcc_mime_type", "fuid"
    ] },
    Layout { log: "kerberos", start: CONNECTION, fits: always, rest: &[
        "request_type", "client", "service", "success", "error_msg", "from", "till", "cipher",
        "forwardable", "renewable", "client_cert_subject", "client_cert_fuid",
        "server_cert_subject", "server_cert_fuid"
    ] },
    Layout { log: "known_certs", start: TIME, fits: always, rest: &[
        "host", "port_num", "subject", "issuer_subject", "serial"
    ] },
    Layout { log: "known_hosts", start: TIME, fits: always, rest: &[
        "host"
    ] },
    Layout { log: "known_services", start: TIME, fits: always, rest: &[
        "host", "port_num", "port_proto", "service"
    ] },
    Layout { log: "ldap_search", start: CONNECTION, fits: always, rest: &[
        "message_id", "scope", "deref_aliases", "base_object", "result_count", "result",
        "diagnostic_message", "filter", "attributes"
    ] },
    Layout { log: "mysql", start: CONNECTION, fits: always, rest: &[
        "cmd", "arg", "success", "rows", "response"
    ] },
    Layout { log: "notice", start: CONNECTION, fits: |line| matches!(column(line, 20), "T" | "F"), rest: &[
        "fuid", "file_mime_type", "file_desc", "proto", "note", "msg", "sub", "src", "dst", "p",
        "n", "peer_descr", "actions", "suppress_for", "dropped", "remote_location.country_code",
        "remote_location.region", "remote_location.city", "remote_location.latitude",
        "remote_location.longitude"
    ] },
    Layout { log: "notice", start: CONNECTION, fits: |line| column(line, 20).contains('.'), rest: &[
        "fuid", "file_mime_type", "file_desc", "proto", "note", "msg", "sub", "src", "dst", "p",
        "n", "peer_descr", "actions", "email_dest", "suppress_for",
        "remote_location.country_code", "remote_location.region", "remote_location.city",
        "remote_location.latitude", "remote_location.longitude"
    ] },
    Layout { log: "notice", start: CONNECTION, fits: always, rest: &[
        "fuid", "file_mime_type", "file_desc", "proto", "note", "msg", "sub", "src", "dst", "p",
        "n", "peer_descr", "actions", "suppress_for", "remote_location.country_code",
        "remote_location.region", "remote_location.city", "remote_location.latitude",
        "remote_location.longitude"
    ] },
    Layout { log: "ntlm", start: CONNECTION, fits: |line| width(line) == 11, rest: &[
        "username", "hostname", "domainname", "success", "status"
    ] },
    Layout { log: "ntlm", start: CONNECTION, fits: always, rest: &[
        "username", "hostname", "domainname", "server_nb_computer_name",
        "server_dns_computer_name", "server_tree_name", "success"
    ] },
    Layout { log: "ntp", start: CONNECTION, fits: always, rest: &[
        "version", "mode", "stratum", "poll", "precision", "root_delay", "root_disp", "ref_id",
        "ref_time", "org_time", "rec_time", "xmt_time", "num_exts"
    ] },
    Layout { log: "ocsp", start: TIME, fits: always, rest: &[
        "id", "hashAlgorithm", "issuerNameHash", "issuerKeyHash", "serialNumber", "certStatus",
        "revoketime", "revokereason", "thisUpdate", "nextUpdate"
    ] },
    Layout { log: "pe", start: TIME, fits: always, rest: &[
        "id", "machine", "compile_ts", "os", "subsystem", "is_exe", "is_64bit", "uses_aslr",
        "uses_dep", "uses_code_integrity", "uses_seh", "has_import_table", "has_export_table",
        "has_cert_table", "has_debug_data", "section_names"
    ] },
    Layout { log: "rdp", start: CONNECTION, fits: |line| width(line) == 21, rest: &[
        "cookie", "result", "security_protocol", "keyboard_layout", "client_build",
        "client_name", "client_dig_product_id", "desktop_width", "desktop_height",
        "requested_color_depth", "cert_type", "cert_count", "cert_permanent",
        "encryption_level", "encryption_method"
    ] },
    Layout { log: "rdp", start: CONNECTION, fits: always, rest: &[
        "cookie", "result", "security_protocol", "client_channels", "keyboard_layout",
        "client_build", "client_name", "client_dig_product_id", "desktop_width",
        "desktop_height", "requested_color_depth", "cert_type", "cert_count", "cert_permanent",
        "encryption_level", "encryption_method"
    ] },
    Layout { log: "rfb", start: CONNECTION, fits: always, rest: &[
        "client_major_version", "client_minor_version", "server_major_version",
        "server_minor_version", "authentication_method", "auth", "share_flag", "desktop_name",
        "width", "height"
    ] },
    Layout { log: "sip", start: CONNECTION, fits: always, rest: &[
        "trans_depth", "method", "uri", "date", "request_from", "request_to", "response_from",
        "response_to", "reply_to", "call_id", "seq", "subject", "request_path", "response_path",
        "user_agent", "status_code", "status_msg", "warning", "request_body_len",
        "response_body_len", "content_type"
    ] },
    Layout { log: "smb_files", start: CONNECTION, fits: always, rest: &[
        "fuid", "action", "path", "name", "size", "prev_name", "times.modified",
        "times.accessed", "times.created", "times.changed"
    ] },
    Layout { log: "smb_mapping", start: CONNECTION, fits: always, rest: &[
        "path", "service", "native_file_system", "share_type"
    ] },
    Layout { log: "smtp", start: CONNECTION, fits: always, rest: &[
        "trans_depth", "helo", "mailfrom", "rcptto", "date", "from", "to", "cc", "reply_to",
        "msg_id", "in_reply_to", "subject", "x_originating_ip", "first_received",
        "second_received", "last_reply", "path", "user_agent", "tls", "fuids", "is_webmail"
    ] },
    Layout { log: "snmp", start: CONNECTION, fits: always, rest: &[
        "duration", "version", "community", "get_requests", "get_bulk_requests",
        "get_responses", "set_requests", "display_string", "up_since"
    ] },
    Layout { log: "software", start: TIME, fits: always, rest: &[
        "host", "host_p", "software_type", "name", "version.major", "version.minor",
        "version.minor2", "version.minor3", "version.addl", "unparsed_version"
    ] },
    Layout { log: "ssh", start: CONNECTION, fits: always, rest: &[
        "version", "auth_success", "auth_attempts", "direction", "client", "server",
        "cipher_alg", "mac_alg", "compression_alg", "kex_alg", "host_key_alg", "host_key",
        "remote_location.country_code", "remote_location.region", "remote_location.city",
        "remote_location.latitude", "remote_location.longitude"
    ] },
    Layout { log: "ssl", start: CONNECTION, fits: |line| width(line) >= 20 && (column(line, 14) == "-" || column(line, 14).starts_with(['F', '('])), rest: &[
        "version", "cipher", "curve", "server_name", "resumed", "last_alert", "next_protocol",
        "established", "cert_chain_fuids", "client_cert_chain_fuids", "subject", "issuer",
        "client_subject", "client_issuer", "validation_status"
    ] },
    Layout { log: "ssl", start: CONNECTION, fits: |line| width(line) != 20 || !is_hex(column(line, 18)), rest: &[
        "version", "cipher", "curve", "server_name", "resumed", "last_alert", "next_protocol",
        "established", "ssl_history", "cert_chain_fps", "client_cert_chain_fps",
        "sni_matches_cert", "validation_status"
    ] },
    Layout { log: "ssl", start: CONNECTION, fits: always, rest: &[
        "version", "cipher", "curve", "server_name", "resumed", "last_alert", "next_protocol",
        "established", "ssl_history", "cert_chain_fps", "client_cert_chain_fps",
        "sni_matches_cert", "ja3", "ja3s"
    ] },
    Layout { log: "syslog", start: CONNECTION, fits: always, rest: &[
        "proto", "facility", "severity", "message"
    ] },
    Layout { log: "tunnel", start: CONNECTION, fits: always, rest: &[
        "tunnel_type", "action"
    ] },
    Layout { log: "weird", start: CONNECTION, fits: always, rest: &[
        "name", "addl", "notice", "peer", "source"
    ] },
    Layout { log: "x509", start: TIME, fits: |line| column(line, 1).starts_with('F'), rest: &[
        "id", "certificate.version", "certificate.serial", "certificate.subject",
        "certificate.issuer", "certificate.not_valid_before", "certificate.not_valid_after",
        "certificate.key_alg", "certificate.sig_alg", "certificate.key_type",
        "certificate.key_length", "certificate.exponent", "certificate.curve", "san.dns",
        "san.uri", "san.email", "san.ip", "basic_constraints.ca", "basic_constraints.path_len"
    ] },
    Layout { log: "x509", start: TIME, fits: always, rest: &[
        "fingerprint", "certificate.version", "certificate.serial", "certificate.subject",
        "certificate.issuer", "certificate.not_valid_before", "certificate.not_valid_after",
        "certificate.key_alg", "certificate.sig_alg", "certificate.key_type",
        "certificate.key_length", "certificate.exponent", "certificate.curve", "san.dns",
        "san.uri", "san.email", "san.ip", "basic_constraints.ca", "basic_constraints.path_len",
        "host_cert", "client_cert"
    ] },
];
