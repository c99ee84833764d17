//! Finds where a key can first be in a JSON object without walking the members before it, which
//! for many short members costs several times as much.

use memchr::{memchr3, memmem};

use crate::escapes::UNICODE_ESCAPE;

/// How every key that can start a path begins, with its opening quote.
#[derive(Clone, Debug)]
pub(super) struct KeyStart(memmem::Finder<'static>);

impl KeyStart {
    /// None if the path's first step could be escaped other than by `\u`, or taken for punctuation.
    pub(super) fn of(path: &str) -> Option<Self> {
        let step = path.split(['.', '[']).next()?;
        let is_plain = |c: char| c.is_alphanumeric() || "_@$-".contains(c);
        (!step.is_empty() && step.chars().all(is_plain))
            .then(|| Self(memmem::Finder::new(&format!("\"{step}")).into_owned()))
    }

    /// How many bytes of an object's `members` can be passed over; none if it has no such key.
    pub(super) fn skippable(&self, members: &[u8]) -> Option<usize> {
        let found = self.0.find(members);
        let before = &members[..found.unwrap_or(members.len())];
        let may_hide_it = || UNICODE_ESCAPE.find(before).is_some();
        let Some(at) = found else {
            return may_hide_it().then_some(0);
        };
        // With nothing nested so far, a quote after a comma opens one of the object's own keys.
        let is_own_key =
            before.trim_ascii_end().ends_with(b",") && memchr3(b'{', b'[', b'}', before).is_none();
        Some(if is_own_key && !may_hide_it() { at } else { 0 })
    }
}
