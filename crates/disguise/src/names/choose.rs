//! Decides which of the names are replaced, and invents their replacements.

use std::collections::{BTreeMap, BTreeSet};

use livefire_common::{Failure, invalid_argument, quoted};
use livefire_logs::mapping::definitions;
use livefire_logs::search::fold;

use super::lists::{is_built_in, is_common_word, is_domain, is_id, split_domain};
use super::{FEWEST_DIGITS, Found, Kind, Matcher, Name, Names, Reason, Vocabulary};
use crate::seed::Seed;
use crate::words::Text;

const MAX_NAME_BYTES: usize = 128;

/// The words of `--name`, in lower case.
#[derive(Default)]
pub struct FurtherNames(pub(super) BTreeSet<String>);

impl FurtherNames {
    pub fn new(words: &[String]) -> Result<Self, Failure> {
        let names = BTreeSet::from_iter(words.iter().map(|it| fold(it.trim())));
        let reserved = words_in(&names, &mappings_text());
        for name in &names {
            let problem = if !is_name(name) {
                "is not a name"
            } else if reserved.contains(name) {
                "is a word that the views read events by"
            } else {
                continue;
            };
            return Err(invalid_argument(
                "--name",
                &format!("is {}, which {problem}", quoted(name)),
                "Give a company's, a person's or a host's name, which has a letter, starts and \
                 ends with a letter or a digit, and is no word of a log format.",
            ));
        }
        Ok(Self(names))
    }
}

impl Names {
    pub(crate) fn choose(
        mut found: Found,
        vocabulary: &Vocabulary,
        further: &FurtherNames,
        seed: Seed,
    ) -> Self {
        for folder in std::mem::take(&mut found.folders) {
            // Windows calls a second profile `alice.CORP`.
            let first = folder.split('.').next().unwrap_or_default();
            found.add(
                if found.names.contains_key(first) {
                    first
                } else {
                    &folder
                },
                Kind::User,
            );
        }
        // The organisation's own domains are replaced label by label, like their hosts' names.
        let further =
            BTreeSet::from_iter(further.0.iter().filter(|it| !found.domains.contains(*it)));
        further.iter().for_each(|name| found.add(name, Kind::Other));
        let only_in_mail = found.settle_mailboxes();

        let candidates = BTreeSet::from_iter(found.names.keys().filter(|it| is_name(it)).cloned());
        let fields = Vec::from_iter(vocabulary.fields.iter().map(String::as_str)).join("\n");
        let (in_fields, in_mappings) = (
            words_in(&candidates, &fields),
            words_in(&candidates, &mappings_text()),
        );
        let reason_to_keep = |name: &String| match name {
            _ if further.contains(name) => None,
            _ if is_built_in(name) => Some(Reason::BuiltIn),
            _ if !is_name(name) || is_id(name) => Some(Reason::NotAName),
            _ if name.len() < 3 => Some(Reason::TooShort),
            _ if only_in_mail.contains(name) => None,
            _ if is_common_word(name) || in_mappings.contains(name) => Some(Reason::CommonWord),
            // A key such as `web01` is data, and not a part of the format.
            _ if in_fields.contains(name) && !name.contains(|it: char| it.is_ascii_digit()) => {
                Some(Reason::FieldName)
            }
            _ => None,
        };

        let mut inventor = Inventor::new(found.len(), vocabulary, seed);
        let (mut replaced, mut kept) = (BTreeMap::new(), found.kept);
        for (name, kind) in found.names {
            match reason_to_keep(&name) {
                Some(reason) => drop(kept.insert(name, reason)),
                None => {
                    let mut new = inventor.invent(&name, kind);
                    // A further name such as `acme.com` stays a domain.
                    if let Some((_, suffix)) = split_domain(&name).filter(|it| {
                        kind == Kind::Other && is_domain(&name) && it.1.len() <= "co.uk".len()
                    }) {
                        new = format!("{new}.{suffix}");
                    }
                    replaced.insert(name, (new, kind));
                }
            }
        }
        // A domain whose label had to stay, as in `example.com`, is replaced where it is whole.
        for domain in found.domains {
            if let Some((own, suffix)) = split_domain(&domain)
                && kept.contains_key(own)
                && is_name(&domain)
            {
                let new = format!("{}.{suffix}", inventor.invent(&domain, Kind::Domain));
                replaced.insert(domain, (new, Kind::Domain));
            }
        }
        let names = replaced.into_iter().map(|(old, (new, kind))| Name {
            is_in_fields: in_fields.contains(&old) && !only_in_mail.contains(&old),
            is_only_in_mail: only_in_mail.contains(&old),
            old,
            new,
            kind,
        });
        Self::new(names.collect(), kept)
    }
}

impl Found {
    /// Adds the local parts as users. Gives those that are a plain word and known only from outside
    /// domains, as in `parse@example.org`. Elsewhere, such a word is likely to mean something else.
    fn settle_mailboxes(&mut self) -> BTreeSet<String> {
        let is_own = |domain: &str| self.domains.contains(domain);
        let mailboxes = std::mem::take(&mut self.mailboxes).into_iter();
        let (words, names): (Vec<_>, Vec<_>) = mailboxes
            .partition(|(name, domain)| !is_own(domain) && name.chars().all(char::is_alphabetic));
        names
            .iter()
            .for_each(|(name, _)| self.add(name, Kind::User));
        let words = words.into_iter().map(|(name, _)| name);
        let words = BTreeSet::from_iter(words.filter(|it| !self.names.contains_key(it)));
        words.iter().for_each(|name| self.add(name, Kind::User));
        words
    }
}

/// All names of a kind have one shape, so none shows who is a person, a server or an intruder.
struct Inventor {
    seed: Seed,
    taken: BTreeSet<String>,
    digits: usize,
}

impl Inventor {
    fn new(names: usize, vocabulary: &Vocabulary, seed: Seed) -> Self {
        // Nine in ten numbers stay free, so a free one is soon drawn.
        let digits = (10 * (names + vocabulary.taken.len())).to_string().len();
        Self {
            seed: seed.of("names"),
            taken: vocabulary.taken.clone(),
            digits: digits.max(FEWEST_DIGITS),
        }
    }

    fn invent(&mut self, old: &str, kind: Kind) -> String {
        let mut drawn = self.seed.draw(old.as_bytes());
        loop {
            let (digits, number) = (self.digits, drawn % 10_u64.pow(self.digits as u32));
            let name = format!("{}{number:0digits$}", kind.prefix());
            if self.taken.insert(name.clone()) {
                return name;
            }
            drawn = self.seed.draw(&drawn.to_le_bytes());
        }
    }
}

/// Other text, such as an injection that was sent as a user's name, is evidence.
fn is_name(name: &str) -> bool {
    let is_letter = |it: char| it.is_ascii_alphanumeric() || !it.is_ascii();
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(is_letter)
        && name.ends_with(is_letter)
        && name
            .chars()
            .all(|it| is_letter(it) || " ._-'+,&".contains(it))
        && name.contains(|it: char| it.is_alphabetic())
}

/// What the mappings say, without their comments.
fn mappings_text() -> String {
    let lines = definitions().flat_map(str::lines);
    Vec::from_iter(lines.filter(|it| !it.trim_start().starts_with('#'))).join("\n")
}

/// Those of `names` that `text` has as whole words.
fn words_in(names: &BTreeSet<String>, text: &str) -> BTreeSet<String> {
    let names = Vec::from_iter(names);
    let found = Matcher::new(names.iter().zip(0..)).find(Text::new(text.as_bytes()));
    found.into_iter().map(|(_, at)| names[at].clone()).collect()
}
