//! A name that the user gives with `--field`, and its spellings.

use livefire_common::{Failure, invalid_argument, quoted};
use livefire_logs::unescape_json;
use regex::Regex;

/// In prose, an outer step of a path counts if it stands at most this far before the last one.
const MAX_PATH_BYTES: usize = 512;
/// What may part the words of one name, in a text or in a URL.
const SEPARATOR: &str = "(?:[-_ .+]|%20)?";

pub(super) struct Field {
    pub(super) written: String,
    /// Finds its last step, however that is escaped.
    pub(super) sign: Regex,
    /// The steps of its path, from the inside out.
    steps: Vec<String>,
    /// Finds each of the others.
    outer: Vec<Regex>,
}

impl Field {
    pub(super) fn new(written: &str) -> Result<Self, Failure> {
        Self::parse(written).ok_or_else(|| {
            invalid_argument(
                "--field",
                &format!("is {}, which is not a field's name", quoted(written)),
                "Give a name or a dotted path, as for field(): ssn, or requestParameters.pin.",
            )
        })
    }

    fn parse(written: &str) -> Option<Self> {
        let steps = steps_of(written);
        let (last, outer) = steps.split_first()?;
        Some(Self {
            written: written.to_owned(),
            sign: spellings(last)?,
            outer: outer
                .iter()
                .map(|it| spellings(it))
                .collect::<Option<_>>()?,
            steps,
        })
    }

    /// Whether a step of `name` ends as its own last one does, which rules most names out quickly.
    pub(super) fn may_end_with(&self, name: &str) -> bool {
        let wanted = self.steps.iter().take(1).flat_map(|it| it.bytes().rev());
        let ends_alike = |step: &str| {
            let letters = step.bytes().rev().filter(u8::is_ascii_alphanumeric);
            let mut pairs = letters.zip(wanted.clone()).peekable();
            pairs.peek().is_some() && pairs.all(|(a, b)| a.eq_ignore_ascii_case(&b))
        };
        !name.is_ascii() || name.contains('\\') || name.split(['.', '[']).any(ends_alike)
    }

    /// Whether it is the value with these names, or holds it. They go from the inside out.
    pub(super) fn is_at(&self, path: &[&str]) -> bool {
        if !path.iter().any(|name| self.may_end_with(name)) {
            return false;
        }
        let mut steps = Vec::from_iter(path.iter().flat_map(|it| steps_of(&unescape_json(it))));
        // An array's elements have its name.
        steps.dedup();
        // Splunk spells a dot as `_`, so only the letters of the steps count, and where they end.
        let wanted = String::from_iter(self.steps.iter().rev().map(String::as_str));
        (0..steps.len()).any(|first| {
            let mut rest = wanted.as_str();
            let mut outwards = steps[first..].iter().map_while(|step| {
                rest = rest.strip_suffix(step.as_str())?;
                Some(rest.is_empty())
            });
            outwards.any(|is_whole| is_whole)
        })
    }

    /// Where its name ends in prose, which does not say what is inside what.
    pub(super) fn ends_in(&self, text: &str) -> impl Iterator<Item = usize> {
        let is_it = |found: &regex::Match<'_>| {
            let start = text.ceil_char_boundary(found.start().saturating_sub(MAX_PATH_BYTES));
            let before = &text[start..found.start()];
            let word =
                before.trim_end_matches(|it: char| it.is_alphanumeric() || "_-".contains(it));
            let is_whole = before[word.len()..].trim_start_matches('-').is_empty();
            let is_joined = || self.is_at(&[&text[start + word.len()..found.end()]]);
            (is_whole && self.outer.iter().all(|it| it.is_match(before))) || is_joined()
        };
        self.sign.find_iter(text).filter(is_it).map(|it| it.end())
    }
}

fn spellings(step: &str) -> Option<Regex> {
    let letters = step.chars().map(|letter| match letter.is_ascii() {
        true => letter.to_string(),
        false => {
            let cases = [letter].into_iter().chain(letter.to_uppercase());
            let cases = cases.filter(|it| !it.is_ascii()).map(|it| {
                let bytes = it.to_string().into_bytes().into_iter();
                let in_url = String::from_iter(bytes.map(|it| format!("%{it:02x}")));
                format!(r"|{in_url}|\\+u{:04x}", u32::from(it))
            });
            format!("(?:{letter}{})", String::from_iter(cases))
        }
    });
    Regex::new(&format!("(?i){}", Vec::from_iter(letters).join(SEPARATOR))).ok()
}

/// The steps of `a.b` or `a[b]` from its end, each as its letters and digits in lower case.
fn steps_of(name: &str) -> Vec<String> {
    let steps = name.rsplit(['.', '[']).filter_map(|step| {
        let is_index = (step.strip_suffix(']')).is_some_and(|it| it.parse::<usize>().is_ok());
        let letters = step
            .to_lowercase()
            .replace(|it: char| !it.is_alphanumeric(), "");
        (!is_index && !letters.is_empty()).then_some(letters)
    });
    steps.collect()
}
