//! Sorts a record's fields by what their names mean, and finds its product in the catalogue.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::LazyLock;

use foldhash::HashMap;
use livefire_logs::sources::{Condition, SOURCES, Signature, Source, Template};
use livefire_logs::{label, zeek_log_in_file};

use super::cell::{Cell, find, find_with};
use crate::import::limits::NESTING;
use crate::import::names::{self, COLLECTOR_TIME, ROLES, Role};

/// In a template, the start of the file's name, by which Zeek names a log.
const LOG_NAME: &str = "$log";
/// Every well-known name is shorter.
const MAX_NAME_BYTES: usize = 48;

#[derive(Default)]
struct Meaning {
    role: Option<Role>,
    /// The signatures in which the name can meet a condition, with that condition's bit.
    conditions: Vec<(usize, u8)>,
}

/// One lookup for each name keeps a record's cost the same however long the catalogue grows.
struct Dictionary {
    meanings: HashMap<Vec<u8>, Meaning>,
    signatures: Vec<(&'static Source, &'static Signature)>,
}

static DICTIONARY: LazyLock<Dictionary> = LazyLock::new(|| {
    let of = |source: &'static Source| source.has.iter().map(move |it| (source, it));
    let signatures = Vec::from_iter(SOURCES.iter().flat_map(of));
    let mut meanings = HashMap::<Vec<u8>, Meaning>::default();
    let key = |name: &str| Vec::from_iter(names::folded(name.as_bytes()));
    for (role, names) in ROLES {
        for name in names.split(' ') {
            meanings.entry(key(name)).or_default().role = Some(role);
        }
    }
    for (number, (_, signature)) in signatures.iter().enumerate() {
        for (bit, condition) in signature.0.iter().enumerate() {
            for path in &condition.names {
                let ends = path.match_indices('.').map(|(dot, _)| dot);
                for end in ends.chain([path.len()]) {
                    let meaning = meanings.entry(key(&path[..end])).or_default();
                    meaning.conditions.push((number, 1 << bit));
                }
            }
        }
    }
    Dictionary {
        meanings,
        signatures,
    }
});

fn meaning(name: &[u8]) -> Option<&'static Meaning> {
    const MOST_NAMES: usize = 4096;
    thread_local! {
        /// A log repeats its names, and finding one as it is written spares folding it.
        static SEEN: RefCell<HashMap<Box<[u8]>, Option<&'static Meaning>>> = RefCell::default();
    }
    SEEN.with_borrow_mut(|seen| {
        if let Some(meaning) = seen.get(name) {
            return *meaning;
        }
        (names::bare(name).len() < MAX_NAME_BYTES).then_some(())?;
        let meaning = DICTIONARY
            .meanings
            .get(&Vec::from_iter(names::folded(name)));
        if seen.len() == MOST_NAMES {
            seen.clear();
        }
        if name.len() < MAX_NAME_BYTES {
            seen.insert(name.into(), meaning);
        }
        meaning
    })
}

pub(crate) fn role(name: &[u8]) -> Option<Role> {
    meaning(name)?.role
}

/// The conditions whose names a record has.
struct Met {
    bits: Vec<u8>,
    /// The signatures of which it has all.
    whole: Vec<usize>,
}

impl Met {
    fn add(&mut self, signature: usize, bit: u8) {
        let is_new = self.bits[signature] & bit == 0;
        self.bits[signature] |= bit;
        let count = self.bits[signature].count_ones() as usize;
        if is_new && count == DICTIONARY.signatures[signature].1.0.len() {
            self.whole.push(signature);
        }
    }
}

pub(super) struct Fields<'c, 'a> {
    /// The record's outermost fields.
    pub(super) cells: &'c [Cell<'a>],
    /// The members of its groups, and then of its envelope.
    others: Vec<Cell<'a>>,
    /// The value that a path last led into, and its members. Most entries keep to one.
    opened: RefCell<(&'a [u8], Vec<Cell<'a>>)>,
    file_name: &'a str,
    /// The usual names for a time, with their ranks, the best first.
    pub(super) times: Vec<(u8, Cell<'a>)>,
    hosts: Vec<(u8, Cell<'a>)>,
    pub(super) zone: Option<Cell<'a>>,
    pub(super) sourcetype: Option<Cell<'a>>,
    pub(super) source: Option<&'static Source>,
}

impl<'c, 'a> Fields<'c, 'a> {
    pub(super) fn new(cells: &'c [Cell<'a>], envelope: &[Cell<'a>], file_name: &'a str) -> Self {
        let mut fields = Self {
            cells,
            others: Vec::new(),
            opened: RefCell::default(),
            file_name,
            times: Vec::new(),
            hosts: Vec::new(),
            zone: None,
            sourcetype: None,
            source: None,
        };
        let mut met = Met {
            bits: vec![0; DICTIONARY.signatures.len()],
            whole: Vec::new(),
        };
        let mut level = Cow::Borrowed(cells);
        for _ in 0..NESTING {
            if level.is_empty() {
                break;
            }
            level = Cow::Owned(fields.gather(&level, &mut met));
            fields.others.extend_from_slice(&level);
        }
        // An outer time wins over an inner one, unless it is a collector's.
        fields
            .times
            .sort_by_key(|(rank, _)| *rank >= COLLECTOR_TIME);
        // An agent's own `host` is not the computer whose event it forwards.
        fields.hosts.sort_by_key(|(rank, _)| *rank > 0);
        let own_times = fields.times.len();
        fields.gather(envelope, &mut met);
        fields.times.truncate(own_times);
        fields.others.extend_from_slice(envelope);

        met.whole.sort_unstable();
        let mut named = met
            .whole
            .iter()
            .map(|number| DICTIONARY.signatures[*number]);
        let found = named.find(|(_, it)| it.0.iter().all(|it| fields.meets(it)));
        fields.source = found.map(|(source, _)| source);
        fields
    }

    /// Takes in one level of fields, and gives the members of its groups.
    fn gather(&mut self, cells: &[Cell<'a>], met: &mut Met) -> Vec<Cell<'a>> {
        let (times, hosts) = (self.times.len(), self.hosts.len());
        let mut members = Vec::new();
        for (cell, meaning) in cells.iter().filter_map(|it| Some((*it, meaning(it.name)?))) {
            for (signature, bit) in &meaning.conditions {
                met.add(*signature, *bit);
            }
            match meaning.role {
                Some(Role::Time(rank)) => self.times.push((rank, cell)),
                Some(Role::Host(rank)) => self.hosts.push((rank, cell)),
                Some(Role::Zone) => _ = self.zone.get_or_insert(cell),
                Some(Role::Sourcetype) => _ = self.sourcetype.get_or_insert(cell),
                Some(Role::Group) if cell.is_object() => {
                    members.extend(Cell::of_object(cell.value))
                }
                _ => {}
            }
        }
        self.times[times..].sort_by_key(|(rank, _)| *rank);
        self.hosts[hosts..].sort_by_key(|(rank, _)| *rank);
        members
    }

    fn meets(&self, condition: &Condition) -> bool {
        let is_met_by_name = condition.start.is_none() && !condition.has_paths;
        let mut cells = condition.names.iter().filter_map(|name| self.find(name));
        let start = condition.start.as_ref();
        is_met_by_name
            || cells.any(|cell| start.is_none_or(|start| cell.text().starts_with(start.as_bytes())))
    }

    pub(super) fn find(&self, path: &str) -> Option<Cell<'a>> {
        let inside = |parent: Cell<'a>, rest: &str| {
            let mut opened = self.opened.borrow_mut();
            if !std::ptr::eq(opened.0, parent.value) {
                *opened = (parent.value, parent.children());
            }
            find(&opened.1, rest)
        };
        find_with(self.cells, path, inside).or_else(|| find_with(&self.others, path, inside))
    }

    /// The text of each template that the record can fill, and the name of its first field.
    pub(super) fn fill(
        &self,
        templates: &'static [Template],
    ) -> impl Iterator<Item = (Cow<'a, [u8]>, &'a str)> {
        let read = |name: &str| {
            let text = match name {
                LOG_NAME => zeek_log_in_file(self.file_name).as_bytes().into(),
                _ => self.find(name)?.unwrapped_text(),
            };
            (!matches!(text.trim_ascii(), b"" | b"-")).then_some(text)
        };
        templates.iter().filter_map(move |it| it.fill(read))
    }

    pub(super) fn label(&self, templates: &'static [Template]) -> Option<String> {
        self.fill(templates).find_map(|(text, _)| label(&text))
    }

    /// The host under one of the usual names whose rank `is_wanted`.
    pub(super) fn usual_host(&self, is_wanted: impl Fn(u8) -> bool) -> Option<String> {
        let mut hosts = self.hosts.iter().filter(|(rank, _)| is_wanted(*rank));
        hosts.find_map(|(_, cell)| label(&cell.unwrapped_text()))
    }
}
