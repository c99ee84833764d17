//! Passes the offset that some of a host's events give away on to its others.
//!
//! A collector writes local time on all Windows events, but only Sysmon's also hold UTC. Without
//! this, those would be right and their neighbours hours away.

use std::collections::HashMap;

use crate::import::notes::{Notes, Topic};
use crate::import::record::EventMeta;

const MOST_HOSTS: usize = 10_000;

/// Each host's latest offset in seconds, or `None` once an event of its had to go without.
#[derive(Default)]
pub(crate) struct HostOffsets(HashMap<String, Option<i32>>);

impl HostOffsets {
    /// Keeps the first offset of each host, from a look at the start of the file.
    pub(crate) fn observe(&mut self, meta: &EventMeta) {
        if let Some(offset) = meta.clock.likely_offset {
            let host = meta.host.clone().unwrap_or_default();
            self.0.entry(host).or_insert(Some(offset));
        }
    }

    /// Whether the event has an offset to give, or needs one.
    pub(crate) fn concerns(meta: &EventMeta) -> bool {
        let is_local = meta.time.is_some_and(|it| !it.has_zone()) && meta.clock.zone.is_none();
        meta.clock.likely_offset.is_some() || is_local && meta.time_field.is_some()
    }

    pub(crate) fn share(&mut self, meta: &mut EventMeta, line: u64, notes: &mut Notes) {
        let (host, own) = (
            meta.host.as_deref().unwrap_or_default(),
            &mut meta.clock.likely_offset,
        );
        let has_room = self.0.len() < MOST_HOSTS;
        match self.0.get_mut(host) {
            None if has_room => _ = self.0.insert(host.to_owned(), *own),
            None => {}
            Some(known) => {
                if known.is_none() && own.is_some_and(|seconds| seconds != 0) {
                    notes.add(Topic::TimesDisagree, line, || {
                        "this event shows that its host keeps local time, but the host's earlier \
                         events were read as UTC; import again with --timezone"
                            .to_owned()
                    });
                }
                *own = own.or(*known);
                *known = *own;
            }
        }
    }
}
