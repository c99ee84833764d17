//! Who is calling, as far as the client says. Codex puts it in each call's `_meta`.

use std::borrow::Cow;

use livefire_hunt::Caller;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde_json::Value;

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
    Caller {
        session_id: text(context.meta.get("sessionId")),
        thread_id: text(context.meta.get("threadId")),
        is_subagent: turn["thread_source"] == "subagent" || parent_thread_id.is_some(),
        parent_thread_id,
        model: text(turn.get("model")),
        client: context
            .client_info()
            .map(|client| format!("{} {}", client.name, client.version)),
    }
}
