//! The names that are never replaced, and the domains that are no organisation's own.

use std::sync::LazyLock;

use foldhash::HashSet;

/// Each line of a list has entries that commas part, or is a comment.
fn read(list: &'static str) -> HashSet<&'static str> {
    let lines = list.lines().filter(|it| !it.starts_with('#'));
    lines
        .flat_map(|it| it.split(','))
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .collect()
}

static BUILT_IN: LazyLock<HashSet<&str>> = LazyLock::new(|| read(include_str!("built_in.txt")));
static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| read(include_str!("common_words.txt")));
static SERVICES: LazyLock<HashSet<&str>> = LazyLock::new(|| read(include_str!("services.txt")));

pub(super) fn is_built_in(name: &str) -> bool {
    BUILT_IN.contains(name)
        || BUILT_IN
            .iter()
            .filter_map(|it| it.strip_suffix('*'))
            .any(|it| name.starts_with(it))
}

pub(super) fn is_common_word(name: &str) -> bool {
    COMMON.contains(name)
}

/// Whether a name's last label is one that only a private network has.
pub(super) fn is_private_domain(name: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "local",
        "lan",
        "internal",
        "corp",
        "home",
        "intranet",
        "localdomain",
        "private",
    ];
    name.rsplit_once('.')
        .is_some_and(|(_, last)| ENDINGS.contains(&last))
}

/// Whether a name ends as one in the DNS does, unlike `john.doe` or `getty@tty1.service`.
pub(super) fn is_domain(name: &str) -> bool {
    let is_known = psl::suffix(name.as_bytes()).is_some_and(|it| it.is_known());
    name.contains('.')
        && (is_known
            || is_private_domain(name)
            || name.ends_with(".example")
            || name.ends_with(".test"))
}

/// Splits a domain name into the labels that its owner chose and the suffix that others share.
/// `None` for a public service's name.
pub(super) fn split_domain(name: &str) -> Option<(&str, &str)> {
    let mut suffixes = std::iter::successors(Some(name), |it| Some(it.split_once('.')?.1));
    let listed = suffixes.find_map(|suffix| match SERVICES.contains(suffix) {
        true => Some(None),
        false => SERVICES
            .contains(&*format!("*.{suffix}"))
            .then_some(Some(suffix)),
    });
    let suffix = listed.unwrap_or_else(|| psl::suffix_str(name))?;
    let own = name.strip_suffix(suffix)?.strip_suffix('.')?;
    Some((own, &name[own.len() + 1..]))
}

/// Whether it is a GUID, or the id of an EC2 instance.
pub(super) fn is_id(name: &str) -> bool {
    let digits = name.strip_prefix("i-").unwrap_or(name);
    (name.len() == 36 || digits.len() < name.len() && digits.len() >= 8)
        && digits.chars().all(|it| it.is_ascii_hexdigit() || it == '-')
}
