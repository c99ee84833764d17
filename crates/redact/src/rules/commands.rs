//! Passwords that a program takes by a short option, by their place, or from a pipe.
//!
//! An option with a telling name, such as `--password`, is one of the `assignments`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::assignments::is_variable;
use super::extent::{Word, word_at};
use super::names::{self, Kind};
use super::{Match, Rule, compiled, looks_random};

/// Only so much of a command is read, which keeps the work linear.
const MAX_COMMAND_BYTES: usize = 4096;

/// How a program is given a password.
#[derive(Clone, Copy)]
enum Way {
    /// `-pSECRET`. With a blank after it, the option asks for the password.
    Attached(&'static str),
    /// `-p SECRET`, `-pSECRET`, `-p=SECRET` or `/p:SECRET`. An option with a slash has any case.
    Option(&'static str),
    /// The same, for a value such as `user:SECRET`, with what parts the two.
    AfterUser(&'static str, char),
    /// The same, for a value such as `a=SECRET; b=SECRET`.
    Cookies(&'static str),
    /// `user/SECRET@database`.
    Login,
    /// The last argument, if this option is there.
    LastWith(&'static str),
    /// `net use` and `net user`.
    Net,
}

/// Each is a program's name as an expression, a word that its command needs, and its ways.
const PROGRAMS: &[(&str, &str, &[Way])] = &[
    (
        r"mysql[a-z]*|mariadb(?:-[a-z]+)?",
        "",
        &[Way::Attached("-p")],
    ),
    (
        "7z[ar]?|(?:un|win)?rar",
        "",
        &[Way::Attached("-p"), Way::Attached("-hp")],
    ),
    (
        "(?:un)?zip|sqlcmd|osql|bcp|ipmitool|mosquitto_[ps]ub",
        "",
        &[Way::Option("-P")],
    ),
    (
        "sshpass|useradd|usermod|mongo(?:sh|dump|restore|export|import)?|cqlsh|certutil|\
         hydra|smbmap|certipy|bloodhound-python|rdesktop|winrs",
        "",
        &[Way::Option("-p")],
    ),
    (
        "evil-winrm|crackmapexec|netexec|nxc",
        "",
        &[Way::Option("-p"), Way::Option("-H")],
    ),
    (
        "p[as]exec(?:64)?",
        "",
        &[Way::Option("-p"), Way::Option("/p")],
    ),
    ("docker|podman|helm|az|oc|cf", "login", &[Way::Option("-p")]),
    ("schtasks", "", &[Way::Option("/rp"), Way::Option("/p")]),
    (
        "xfreerdp3?|tasklist|taskkill|systeminfo",
        "",
        &[Way::Option("/p"), Way::Option("/pth")],
    ),
    (
        "rubeus|sekurlsa::pth|kerberos::golden",
        "",
        &[
            Way::Option("/ntlm"),
            Way::Option("/rc4"),
            Way::Option("/aes256"),
            Way::Option("/krbtgt"),
        ],
    ),
    ("redis-cli", "", &[Way::Option("-a")]),
    (
        "ldap(?:search|add|modify|delete|whoami|passwd)",
        "",
        &[Way::Option("-w")],
    ),
    (
        "snmp(?:walk|get|set|bulkwalk)",
        "",
        &[Way::Option("-c"), Way::Option("-A"), Way::Option("-X")],
    ),
    ("ssh-keygen", "", &[Way::Option("-N"), Way::Option("-P")]),
    (
        "keytool",
        "",
        &[Way::Option("-storepass"), Way::Option("-keypass")],
    ),
    (
        "openssl",
        "",
        &[
            Way::Option("-k"),
            Way::AfterUser("-passin", ':'),
            Way::AfterUser("-passout", ':'),
        ],
    ),
    (
        "curl",
        "",
        &[
            Way::AfterUser("-u", ':'),
            Way::AfterUser("--user", ':'),
            Way::AfterUser("-U", ':'),
            Way::AfterUser("--proxy-user", ':'),
            Way::Cookies("-b"),
            Way::Cookies("--cookie"),
        ],
    ),
    ("lftp", "", &[Way::AfterUser("-u", ',')]),
    (
        "smbclient|rpcclient|winexe",
        "",
        &[Way::AfterUser("-U", '%'), Way::AfterUser("--user", '%')],
    ),
    ("sqlplus|expdp|impdp", "", &[Way::Login]),
    ("htpasswd", "", &[Way::LastWith("b")]),
    ("net1?", "", &[Way::Net]),
];

static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    let groups = Vec::from_iter(PROGRAMS.iter().map(|it| format!("({})", it.0))).join("|");
    compiled(&format!(
        r#"(?i)\b(?:{groups})(?:\.exe|\.py)?\\*["']?[ \t]"#
    ))
});

/// A text that is printed into a program which reads a password. `chpasswd` reads `user:SECRET`.
const READERS: &str = r"(?:sudo +(?:-\w+ +){0,3}-[a-zA-Z]*S|(?:sudo +)?(?:\S*/)?(?:(chpasswd)|passwd\b|su\b|kinit\b|[^|\n]{0,200}-password-stdin))";

static PIPE: LazyLock<Regex> = LazyLock::new(|| {
    let text = r#"'([^'\n]+)'|"([^"\n]+)"|([^\s|]+)"#;
    compiled(&format!(
        r"\b(?:echo|printf) +(?:-[ne]+ +)?(?:{text}) *\| *{READERS}"
    ))
});

pub(super) fn signs() -> String {
    // `net` alone is too common, as in `.NET` and `example.net`.
    let others = PROGRAMS
        .iter()
        .filter(|it| !matches!(it.2, [Way::Net]) && it.1.is_empty());
    let programs = Vec::from_iter(others.map(|it| it.0)).join("|");
    let gap = r#"(?:\.exe|\.py)?[\s"'\\+%&]"#;
    format!(r"(?i:(?:{programs}){gap}|net1?{gap}.{{0,24}}use|login{gap}.*-p|(?:echo|printf){gap})")
}

pub(super) fn in_text(text: &str) -> Vec<Match> {
    let mut places = Vec::new();
    let mut read_until = [0; PROGRAMS.len()];
    for found in PROGRAM.captures_iter(text.as_bytes()) {
        let Some(number) = (0..PROGRAMS.len()).find(|it| found.get(it + 1).is_some()) else {
            continue;
        };
        let start = found.get_match().end();
        if start > read_until[number] {
            let words = words_from(text, start);
            read_until[number] = words.last().map_or(start, |it| it.end);
            let arguments = Vec::from_iter(words.iter().map(|it| &text[it.clone()]));
            let secrets = secrets_of(number, &arguments).into_iter();
            places.extend(secrets.map(|(word, it)| shifted(it, words[word].start)));
        }
    }
    for found in PIPE.captures_iter(text.as_bytes()) {
        let printed = (1..=3)
            .find_map(|group| found.get(group))
            .map(|it| it.range());
        let Some((place, printed)) = printed.and_then(|it| Some((it.clone(), text.get(it)?)))
        else {
            continue;
        };
        let user = printed.find(':').filter(|_| found.get(4).is_some());
        let place = place.start + user.map_or(0, |colon| colon + 1)..place.end;
        places.extend(is_password(&text[place.clone()]).then_some(place));
    }
    places
        .into_iter()
        .map(|it| (it, Rule::CommandLine))
        .collect()
}

/// The same for a command whose arguments are apart already. Each match has its argument's number.
pub(crate) fn in_arguments(arguments: &[Cow<'_, str>]) -> Vec<(usize, Match)> {
    const MAX_ARGUMENTS: usize = 256;
    let arguments = Vec::from_iter(arguments.iter().map(|it| &**it));
    let mut matches = Vec::new();
    for (place, [argument, next]) in arguments.array_windows().enumerate() {
        // A header's name, or an option such as `--password`.
        let is_option = argument.starts_with(['-', '/']) && !next.starts_with('-');
        if let Some(kind) = names::kind_of(argument).filter(|_| !argument.contains(['=', ' ']))
            && (is_option || (looks_random(next) && !argument.contains('/')))
            && argument.rfind('/').is_none_or(|slash| slash == 0)
        {
            matches.extend(kind.secrets_in(next).into_iter().map(|it| (place + 1, it)));
        }
        let spaced = format!("{argument} ");
        let found = PROGRAM.captures(spaced.as_bytes());
        let found = found.filter(|it| it.get_match().end() == spaced.len());
        let program = found.and_then(|it| (0..PROGRAMS.len()).find(|n| it.get(n + 1).is_some()));
        let rest = &arguments[place + 1..arguments.len().min(place + MAX_ARGUMENTS)];
        for (word, secret) in program.map(|it| secrets_of(it, rest)).unwrap_or_default() {
            matches.push((place + 1 + word, (secret, Rule::CommandLine)));
        }
    }
    matches
}

/// The arguments of the command that goes on at `start`, without their quotes.
fn words_from(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let text = &text[..text.floor_char_boundary(start + MAX_COMMAND_BYTES)];
    let mut words = Vec::new();
    loop {
        let rest = text[start..].trim_start_matches([' ', '\t']);
        start = text.len() - rest.len();
        if rest.is_empty() || rest.starts_with(['|', ';', '&', '>', '\r', '\n']) {
            return words;
        }
        // In `-p'a b'`, the quotes start inside the word. The opening one stays in its range.
        let name = rest
            .bytes()
            .take_while(|it| it.is_ascii_alphanumeric() || b"-/:=".contains(it));
        let inner = word_at(text, start + name.count());
        let word = match inner.is_quoted && rest.starts_with(['-', '/']) {
            true => Word {
                place: start..inner.place.end,
                ..inner
            },
            false => word_at(text, start),
        };
        words.push(word.place);
        if !text[word.end..].starts_with([' ', '\t']) || text[..word.end].ends_with(';') {
            // A bare word also ends at something like `,key=`, after which the command goes on.
            match text[word.end..].strip_prefix(',') {
                Some(more) => start = text.len() - more.trim_start_matches(|it| it != ' ').len(),
                None => return words,
            }
        } else {
            start = word.end;
        }
    }
}

/// Each secret, as its argument's number and its place in that.
fn secrets_of(program: usize, arguments: &[&str]) -> Vec<(usize, Range<usize>)> {
    let (_, needed, ways) = PROGRAMS[program];
    let mut secrets = Vec::new();
    if !needed.is_empty() && !arguments.contains(&needed) {
        return secrets;
    }
    let whole = |word: usize| (word, 0..arguments[word].len());
    for way in ways {
        match *way {
            Way::Attached(option) => {
                secrets.extend(values_of(option, arguments).filter(|it| it.1.start > 0));
            }
            // A later `-p` is that of the program which this one runs, as in `sshpass … ssh -p 22`.
            Way::Option(option) => secrets.extend(values_of(option, arguments).next()),
            Way::AfterUser(option, separator) => {
                // Short options may be joined, as in `curl -su user:SECRET`.
                let is_joined = |it: &str| {
                    let switches = it
                        .strip_prefix('-')
                        .and_then(|it| it.strip_suffix(&option[1..]));
                    switches.is_some_and(|it| it.bytes().all(|it| it.is_ascii_alphabetic()))
                };
                let apart = arguments
                    .iter()
                    .map(|it| if is_joined(it) { option } else { it });
                let apart = Vec::from_iter(apart);
                secrets.extend(values_of(option, &apart).filter_map(|(word, value)| {
                    let user = arguments[word][value.clone()].find(separator)?;
                    Some((word, value.start + user + 1..value.end))
                }));
            }
            Way::Cookies(option) => {
                for (word, value) in values_of(option, arguments) {
                    let cookies = Kind::Cookie.secrets_in(&arguments[word][value.clone()]);
                    secrets.extend(
                        cookies
                            .into_iter()
                            .map(|it| (word, shifted(it.0, value.start))),
                    );
                }
            }
            Way::Login => secrets.extend(arguments.iter().enumerate().find_map(|(word, login)| {
                let start = login
                    .find('/')
                    .filter(|it| *it > 0 && !login.starts_with('@'))?
                    + 1;
                Some((
                    word,
                    start..login.rfind('@').unwrap_or(login.len()).max(start),
                ))
            })),
            Way::LastWith(letter) => {
                let has_it = arguments
                    .iter()
                    .any(|it| it.starts_with('-') && it.contains(letter));
                secrets.extend(has_it.then(|| whole(arguments.len() - 1)));
            }
            Way::Net => secrets.extend(password_of_net(arguments).map(whole)),
        }
    }
    secrets.retain(|(word, place)| is_password(&arguments[*word][place.clone()]));
    secrets
}

/// The value of each use of an option.
fn values_of(option: &str, arguments: &[&str]) -> impl Iterator<Item = (usize, Range<usize>)> {
    arguments
        .iter()
        .enumerate()
        .filter_map(move |(word, argument)| {
            let (name, rest) = argument.split_at_checked(option.len())?;
            let is_slashed = option.starts_with('/');
            (name == option || (is_slashed && name.eq_ignore_ascii_case(option))).then_some(())?;
            let value = match rest.strip_prefix([':', '=']) {
                Some(value) if is_slashed || option.len() > 2 => value,
                _ if rest.is_empty() => {
                    let next = arguments
                        .get(word + 1)
                        .filter(|it| !it.starts_with(&option[..1]))?;
                    return Some((word + 1, 0..next.len()));
                }
                // A longer option, such as `-privatekey`, starts in the same way.
                _ if is_slashed || option.starts_with("--") || is_long_option(rest) => return None,
                _ => rest,
            };
            let value = value.trim_start_matches(['\\', '"', '\'']);
            Some((word, argument.len() - value.len()..argument.len()))
        })
}

fn is_long_option(rest: &str) -> bool {
    const RESTS: [&str; 7] = ["rivatekey", "fx", "ing", "ulse", "olicy", "assword", "ass"];
    RESTS.iter().any(|it| it.eq_ignore_ascii_case(rest))
}

/// In `net user NAME SECRET` and `net use [DRIVE] SHARE SECRET`, options may stand anywhere.
fn password_of_net(arguments: &[&str]) -> Option<usize> {
    let (verb, rest) = arguments.split_first()?;
    let mut plain = (1..).zip(rest).filter(|(_, it)| !it.starts_with('/'));
    match verb.to_ascii_lowercase().as_str() {
        "user" | "users" => plain.next(),
        "use" => plain.find(|(_, it)| it.starts_with('\\') || it.contains("://")),
        _ => None,
    }?;
    plain
        .next()
        .filter(|(_, it)| !it.contains('>'))
        .map(|it| it.0)
}

fn is_password(word: &str) -> bool {
    !is_variable(word) && !Kind::Password.secrets_in(word).is_empty()
}

fn shifted(place: Range<usize>, by: usize) -> Range<usize> {
    place.start + by..place.end + by
}
