//! Reads the original before anything is written, for its names, its times and the key's events.

use std::sync::atomic::AtomicBool;

use livefire_common::{Code, Failure, number};
use livefire_dataset::{BoundDataset, StoredEvent, read_events};
use livefire_logs::mapping::Mappings;
use livefire_logs::text::lossy;

use crate::key::KeyMapper;
use crate::names::{Found, OwnDomains, Vocabulary};
use crate::times::Calendar;

/// All names are held in memory.
const MAX_NAMES: usize = 1_000_000;
/// The mappings of this many sourcetypes are kept at hand.
const MAX_SOURCETYPES: usize = 1024;

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) found: Found,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) calendar: Calendar,
    /// How many events no mapping fits, so that their names are known only from other events.
    pub(crate) unmapped_events: u64,
    mappings: foldhash::HashMap<String, Mappings>,
    last_host: Vec<u8>,
    last_source: Vec<u8>,
}

impl Survey {
    pub(crate) fn of(
        dataset: &BoundDataset,
        key: &KeyMapper,
        interrupted: &AtomicBool,
    ) -> Result<Self, Failure> {
        let see = |survey: &mut Self, event: &StoredEvent<'_>| {
            key.see(event);
            survey.add(event);
            check_size(survey.found.len() + survey.vocabulary.len())
        };
        let mut all = Self::default();
        for survey in read_events(dataset, interrupted, see)? {
            all.found.merge(survey.found);
            all.vocabulary.merge(survey.vocabulary);
            all.calendar.merge(survey.calendar);
            all.unmapped_events += survey.unmapped_events;
        }
        key.check_addresses()?;
        if let Some(domains) = OwnDomains::of(&all.found) {
            let see = |found: &mut Found, event: &StoredEvent<'_>| {
                domains.add_hosts(event.raw, found);
                check_size(found.len())
            };
            read_events(dataset, interrupted, see)?
                .into_iter()
                .for_each(|it| all.found.merge(it));
        }
        check_size(all.found.len() + all.vocabulary.len())?;
        Ok(all)
    }

    pub(crate) fn add(&mut self, event: &StoredEvent<'_>) {
        let (raw, sourcetype) = (lossy(event.raw), lossy(event.sourcetype));
        self.calendar
            .add(event.sourcetype, event.time_micros, event.raw);
        if self.last_host != event.host {
            self.last_host = event.host.to_vec();
            self.found.add_host(&lossy(event.host));
            self.vocabulary.add_taken(event.host);
        }
        if self.last_source != event.source {
            self.last_source = event.source.to_vec();
            self.found.add_event(&lossy(event.source), &[]);
            self.vocabulary.add_taken(event.source);
        }
        if self.mappings.len() == MAX_SOURCETYPES {
            self.mappings.clear();
        }
        let mappings = self.mappings.entry(sourcetype.to_string());
        let entities = mappings
            .or_insert_with(|| Mappings::of(&sourcetype))
            .entities(&raw, None);
        self.unmapped_events += u64::from(entities.is_none());
        self.found.add_event(&raw, &entities.unwrap_or_default());
        self.vocabulary
            .add_event(&raw, &sourcetype, &mut self.found);
    }
}

fn check_size(names: usize) -> Result<(), Failure> {
    if names <= MAX_NAMES {
        return Ok(());
    }
    Err(Failure::new(
        Code::InvalidArgument,
        format!(
            "the dataset has more than {} names of hosts, users and domains",
            number(MAX_NAMES)
        ),
        "Nothing was written. Import fewer of the logs, and disguise that dataset.",
    ))
}
