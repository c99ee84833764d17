//! Who is calling, as far as the client says. Codex puts it in each call's `_meta`.

use std::borrow::Cow;
use std::env;

use livefire_hunt::Caller;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde_json::Value;

/// Claude Code gives its servers this variable, with the same value after `--resume`. After
/// `--continue` it has another value.
pub(crate) const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

pub(super) fn of(context: &RequestContext<RoleServer>) -> Caller {
    let text = |value: Option<&Value>| {
        value?
            .as_str()
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    };
    // The same metadata is an HTTP header elsewhere in Codex, so take it as a JSON string too.
    let turn = match context.meta.get("x-codex-turn-metadata") {
        Some(Value::String(json)) => Cow::Owned(serde_json::from_str(json).unwrap_or_default()),
        Some(turn) => Cow::Borrowed(turn),
        None => Cow::Owned(Value::Null),
    };
    let parent_thread_id = text(turn.get("parent_thread_id"));
    let from_variable = || env::var(SESSION_VARIABLE).ok().filter(|id| !id.is_empty());
    let session_id = text(context.meta.get("sessionId"));
    Caller {
        hunt_id: None,
        session_may_change: session_id.is_none(),
        session_id: session_id.or_else(from_variable),
        thread_id: text(context.meta.get("threadId")),
        is_subagent: turn["thread_source"] == "subagent" || parent_thread_id.is_some(),
        parent_thread_id,
        model: text(turn.get("model")),
        client: context
            .client_info()
            .map(|client| format!("{} {}", client.name, client.version)),
    }
}
