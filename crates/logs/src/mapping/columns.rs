//! The common views and their columns.

use super::spelling::{Kind, RECORD_TYPES, REPLY_CODES, TRANSPORTS};

#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    pub(super) kind: Kind,
}

impl Column {
    pub fn is_number(&self) -> bool {
        self.kind == Kind::Number
    }
}

#[derive(Debug)]
pub struct CommonView {
    pub name: &'static str,
    pub description: &'static str,
    /// Those that follow `event_address`, `event_time`, `host` and `sourcetype`.
    pub columns: &'static [Column],
}

impl CommonView {
    /// The fields that a rule on this view can read.
    pub fn fields(&self) -> impl Iterator<Item = &'static str> {
        ["host", "sourcetype"]
            .into_iter()
            .chain(self.columns.iter().map(|it| it.name))
    }
}

macro_rules! columns {
    ($($name:ident: $kind:ident $(($codes:ident))?),*) => {
        &[$(Column { name: stringify!($name), kind: Kind::$kind $((&$codes))? }),*]
    };
}

pub static COMMON_VIEWS: [CommonView; 8] = [
    CommonView {
        name: "processes",
        description: "Process starts.",
        columns: columns!(
            user: User, process_name: FileName, process_path: Text, command_line: Text,
            process_id: Number, process_guid: Text, parent_process_name: FileName,
            parent_command_line: Text, parent_process_guid: Text, sha256: Lower
        ),
    },
    CommonView {
        name: "authentications",
        description: "outcome is success or failure.",
        columns: columns!(
            user: User, src_ip: Address, dest: Host, outcome: Lower, method: Text,
            logon_type: Number, reason: Text
        ),
    },
    CommonView {
        name: "connections",
        description: "action is allowed or blocked.",
        columns: columns!(
            src_ip: Address, src_port: Number, dest_ip: Address, dest_port: Number,
            transport: Code(TRANSPORTS), action: Lower, bytes_out: Number, bytes_in: Number,
            process_name: FileName
        ),
    },
    CommonView {
        name: "dns",
        description: "",
        columns: columns!(
            src_ip: Address, query: Domain, record_type: Code(RECORD_TYPES), answer: List,
            reply_code: Code(REPLY_CODES)
        ),
    },
    CommonView {
        name: "http",
        description: "",
        columns: columns!(
            src_ip: Address, dest: Host, http_method: Text, url: Text, status: Number,
            user_agent: Text, bytes: Number
        ),
    },
    CommonView {
        name: "cloud_api",
        description: "",
        columns: columns!(
            user: User, src_ip: Address, service: Text, operation: Text, resource: Text,
            outcome: Lower, error: Text, user_agent: Text
        ),
    },
    CommonView {
        name: "files",
        description: "action is created, modified, deleted, renamed or accessed.",
        columns: columns!(action: Lower, file_path: Text, user: User, process_name: FileName),
    },
    CommonView {
        name: "registry",
        description: "action is as in files.",
        columns: columns!(
            action: Lower, registry_path: Text, registry_value_data: Text, user: User,
            process_name: FileName
        ),
    },
];

pub(super) fn column_of(view: &str, name: &str) -> Option<&'static Column> {
    let view = COMMON_VIEWS.iter().find(|it| it.name == view)?;
    view.columns.iter().find(|column| column.name == name)
}
