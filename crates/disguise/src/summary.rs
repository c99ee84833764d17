//! What a run says of itself. It names the originals that were kept, so it is not stored in the copy.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use livefire_common::{counted, excerpt, quoted};
use serde::Serialize;

use crate::editor::Disguiser;
use crate::names::{Kind, Reason};

/// Further names of one reason are only counted.
const MAX_LISTED: usize = 1000;
const MAX_NAME_CHARACTERS: usize = 200;

#[derive(Serialize)]
pub struct Summary {
    shift_days: i64,
    /// How many distinct names of each kind were replaced.
    renamed: BTreeMap<&'static str, usize>,
    /// At how many places `raw` changed.
    replacements: BTreeMap<&'static str, u64>,
    kept: BTreeMap<Reason, Kept>,
    events_without_mapping: u64,
    pub warnings: Vec<String>,
}

#[derive(Default, Serialize)]
struct Kept {
    count: usize,
    names: Vec<String>,
}

impl Summary {
    pub(crate) fn of(disguiser: &Disguiser, events_without_mapping: u64) -> Self {
        let names = &disguiser.rewriter.names;
        let replaced = || {
            names
                .replaced
                .iter()
                .zip(&disguiser.is_used)
                .map(|(name, it)| (name, it.load(Relaxed)))
        };
        let count = |kind| {
            replaced()
                .filter(|(name, is_used)| *is_used && name.kind == kind)
                .count()
        };
        let kinds = [
            ("hosts", Kind::Host),
            ("users", Kind::User),
            ("domains", Kind::Domain),
            ("further_names", Kind::Other),
        ];

        let mut kept = BTreeMap::<_, Kept>::new();
        for (name, reason) in &names.kept {
            let kept = kept.entry(*reason).or_default();
            kept.count += 1;
            kept.names
                .extend((kept.count <= MAX_LISTED).then(|| excerpt(name, MAX_NAME_CHARACTERS)));
        }

        let mut warnings = Vec::new();
        let idle = replaced().filter(|(name, is_used)| !is_used && name.kind == Kind::Other);
        warnings.extend(
            idle.map(|(name, _)| format!("--name {} replaced nothing.", quoted(&name.old))),
        );
        let mut in_fields = replaced().filter(|(name, _)| name.is_in_fields);
        warnings.extend(in_fields.next().map(|(name, _)| {
            let names = counted(in_fields.count() + 1, "replaced name");
            format!("Some fields or sourcetypes have other names now, as they held {names}, such as {}.", quoted(&name.old))
        }));
        let telling = kept
            .iter()
            .filter(|(reason, _)| ![Reason::BuiltIn, Reason::PublicService].contains(reason));
        let telling: usize = telling.map(|(_, it)| it.count).sum();
        warnings.extend((telling > 0).then(|| {
            let names = counted(telling, "name");
            format!("{names} of the original could not be replaced safely. Read `kept`, and give --name any word there that gives the dataset away.")
        }));

        let places = disguiser.places.iter().map(|it| it.load(Relaxed));
        Self {
            shift_days: disguiser.rewriter.shift.days,
            renamed: kinds.map(|(label, kind)| (label, count(kind))).into(),
            replacements: ["names", "ip_addresses", "times"]
                .into_iter()
                .zip(places)
                .collect(),
            kept,
            events_without_mapping,
            warnings,
        }
    }
}
