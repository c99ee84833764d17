//! Reads `zeek_layouts.txt`, and tells which of a log's layouts a line has.

use std::sync::LazyLock;

use super::is_digits;

pub(super) struct Layout {
    pub(super) log: &'static str,
    test: &'static str,
    pub(super) columns: Vec<&'static str>,
}

pub(super) static LAYOUTS: LazyLock<Vec<Layout>> = LazyLock::new(|| {
    let layout = |paragraph: &'static str| {
        let (heading, columns) = paragraph.split_once(':')?;
        let (log, test) = heading.split_once(' ').unwrap_or((heading, ""));
        let columns = columns.split_ascii_whitespace().collect();
        Some(Layout { log, test, columns })
    };
    let paragraphs = include_str!("zeek_layouts.txt").split("\n\n");
    paragraphs.skip(1).filter_map(layout).collect()
});

impl Layout {
    pub(super) fn fits(&self, line: &str) -> bool {
        let width = || memchr::memchr_iter(b'\t', line.as_bytes()).count() + 1;
        let column = |index| line.split('\t').nth(index).unwrap_or_default();
        let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_flag = |index| matches!(column(index), "T" | "F");
        match self.test {
            "" => true,
            "names-a-kind" => matches!(column(2), "protocol" | "file" | "packet"),
            "has-kind-first" => matches!(column(1), "protocol" | "file" | "packet"),
            "has-sha256-fingerprint" => column(17).starts_with("SHA256:"),
            "has-ip-proto" => width() == 22 && is_digits(column(21)),
            "lacks-local-resp" => is_digits(column(13)),
            "has-uids" => width() >= 15,
            "has-opcode" => is_digits(column(24)),
            // A file that crossed no connection has no hosts, but its depth is where ports would be.
            "has-hosts" => {
                column(2).contains(['.', ':']) || (is_digits(column(6)) && !is_digits(column(4)))
            }
            "has-dropped" => is_flag(20),
            "has-interval" => column(20).contains('.'),
            // In later releases the first of these is the user agent, which a sender chooses.
            "lacks-cc" => is_flag(23) && !is_flag(24),
            "has-status" => matches!(column(6), "success" | "failure" | "undetermined"),
            "lacks-attempts" => matches!(width(), 17 | 22) && !is_digits(column(8)),
            "has-session-id" => is_flag(12) && !is_flag(10),
            "has-file-ids" => {
                width() >= 20 && (column(14) == "-" || column(14).starts_with(['F', '(']))
            }
            "lacks-ja3" => width() != 20 || !is_hex(column(18)),
            "has-file-id" => column(1).starts_with('F'),
            columns => columns.parse() == Ok(width()),
        }
    }
}
