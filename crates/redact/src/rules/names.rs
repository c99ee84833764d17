//! Which names hold secrets, and which of their values are none.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Match, Rule, compiled, looks_random};

/// A name that ends in one of these holds a password, whatever its letter case and separators.
const PASSWORDS: &str = "password|passwords|passwd|passphrase|passcode|passwort|kennwort|\
    motdepasse|contrasena|wachtwoord|senha|pswd";
/// These are too short to count as anything but a name's whole last word.
const SHORT_PASSWORDS: &str = "pass|pwd|pw|psk|(?:nt|lm|ntlm)[-_ ]?hash";
const TOKENS: &str = "secret|token|credential|credentials|secretstring|secretbinary|secrettext|\
    jsessionid|phpsessid|samlresponse|clientassertion|snmpcommunity|communitystring";
/// The words before `key` that make it a secret one. `access` is here as a key's id is told by
/// its shape.
const KEYS: &str = "api|app|application|access|account|auth|client|encryption|functions|license|\
    hmac|jwt|master|private|recovery|secret|session|shared|signing|storage|stripe|subscription|tls";
/// The words before `password` that make it a switch, as in `--ask-pass` and `NOPASSWD:`.
const SWITCHES: &str = "ask|ask_become|ask_vault|disabled|no|prompt|show|skip|without";
/// The words before `token` that make it no credential.
const HARMLESS_TOKENS: &str = "cancellation|change|client|continuation|creation|elevated|\
    idempotency|impersonation|lock|next|page|pagination|publickey|request|skip|sync";
/// What may follow a secret's name in the name of a field that still holds it.
const ENDINGS: &str = "confirm|confirmation|hash|new|old|plain|plaintext|text|value|\
    b64|base|base64|ci|dev|primary|prod|production|qa|secondary|staging|test|uat|v";
/// Only in a URL do these hold a credential.
const PARAMETERS: &str = "auth|code|jwt|key|session|sessionid|sid|sig|signature|tempauth|ticket";
/// A value under one of these is named by its neighbour or its parent.
const GENERIC: [&str; 6] = ["value", "newvalue", "oldvalue", "values", "data", "text"];

const MIN_TOKEN_BYTES: usize = 4;
/// Cookies and ambiguous parameters that are shorter are settings, and not sessions.
const MIN_SESSION_BYTES: usize = 12;
const MIN_SESSION_ID_BYTES: usize = 20;
pub(super) const MAX_NAME_BYTES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Password,
    /// A password, or else the working directory.
    Pwd,
    Token,
    /// A parameter of a URL whose name is ambiguous.
    Parameter,
    /// The id of a web session, or else of a logon, which is a GUID or a number.
    Session,
    Authorization,
    Cookie,
}

/// Matches the last word of each secret's name, with its endings.
pub(super) fn last_words() -> String {
    let names =
        format!("{PASSWORDS}|{SHORT_PASSWORDS}|{TOKENS}|authorization|cookies?|session[-_]?id");
    let spaced = "pass[-_ ]?(?:word|phrase|code)|secret[-_ ]?(?:string|binary)|community";
    format!("(?i:(?:{names}|{spaced}|(?:{KEYS})[-_ .+]?key)(?:[-_ (]{{0,2}}(?:{ENDINGS}))?[0-9]?)")
}

pub(super) fn parameters() -> String {
    format!("(?i:{PARAMETERS})")
}

pub(super) fn signs() -> String {
    let (names, parameters) = (last_words(), parameters());
    format!(
        r"(?:{names}|(?i:secrets))(?:[^A-Za-z]|$)|(?:^|[-?&;>\x22]|26|3[Ff]){parameters}(?:=|%3|\\u003)"
    )
}

/// Matches a name whose words are in lower case and joined by `_`.
static KINDS: LazyLock<[(Regex, Option<Kind>); 9]> = LazyLock::new(|| {
    let joined = |words: &str| {
        let letters = words
            .split('|')
            .map(|word| Vec::from_iter(word.split_inclusive(|_| true)));
        Vec::from_iter(letters.map(|it| it.join("_?"))).join("|")
    };
    let ending = format!("(?:_?(?:{}))?_?[0-9]?$", joined(ENDINGS));
    [
        (format!("(?:{})_?token$", joined(HARMLESS_TOKENS)), None),
        (format!("^(?:{SWITCHES})_?pass(?:wd|word)?$"), None),
        (format!("(?:^|_|old)pwd{ending}"), Some(Kind::Pwd)),
        (
            format!(
                "(?:{}|(?:^|_|user|db)(?:{SHORT_PASSWORDS})){ending}",
                joined(PASSWORDS)
            ),
            Some(Kind::Password),
        ),
        // A token's hash identifies it, and does not replace it.
        ("hash$".to_owned(), None),
        (
            format!("(?:{}|(?:{KEYS})_?key|^community){ending}", joined(TOKENS)),
            Some(Kind::Token),
        ),
        ("authorization$".to_owned(), Some(Kind::Authorization)),
        ("^session_?id$".to_owned(), Some(Kind::Session)),
        ("cookies?$".to_owned(), Some(Kind::Cookie)),
    ]
    .map(|(pattern, kind)| (compiled(&pattern), kind))
});

static MAY_BE_A_NAME: LazyLock<Regex> =
    LazyLock::new(|| compiled(&format!(r"{}[^A-Za-z]*$|\\u", last_words())));

/// Values that say that there is no secret, or what became of it.
static NOT_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let states = "null|none|nil|true|false|yes|no|on|off|n/a|ok|undefined|unknown|empty|blank|\
        missing|present|required|optional|valid|invalid|incorrect|expired|changed|success|\
        failure|failed|denied|enabled|disabled|set|unset|public|private|bearer|basic|\
        not[ _]?(?:set|found|provided|specified|available|required)|value not set|\
        [a-z.]+(?:exception|error)|binary data|[dq]word [(].*|redacted|hidden|masked|removed|filtered|omitted|hidden_due_to_security_reasons";
    let variables = r"\$\{[^{}]*\}|\{\{[^{}]*\}\}|%[A-Za-z_]+%|%%[0-9]+|%[sdv]|\$\(.*|\$env:\w+";
    let paths = r"(?:/(?:etc|home|opt|root|run|tmp|usr|var)/|~/|\./|[A-Z]:\\).*|\S+\.(?:pem|pfx|p12|ppk|key|json)";
    let code = r"\[system\..*|system\.(?:security|management|net)\..*";
    let ids = "A(?:KI|SI|RO|ID)A[A-Z0-9]{12,17}(?:(?:/|%2F).*)?|arn:aws.*";
    compiled(&format!(
        r"(?is)^(?:[<(\[*]*(?:{states})[>)\]*.]*|[-*x#?.\s]*|[01]|{variables}|{paths}|{code}|{ids})$"
    ))
});

static MAP: LazyLock<Regex> = LazyLock::new(|| compiled("(?i)^(?:secrets|passwords)$"));
static ABOUT: LazyLock<Regex> =
    LazyLock::new(|| compiled("(?i)(?:secrets|name|id|arn|type|path|version|count|status)$"));
static SCHEME: LazyLock<Regex> = LazyLock::new(|| compiled(r"^[A-Za-z][\w-]*[ +]+"));
/// Schemes such as Digest and AWS's have parameters, most of which name the caller.
static PROOF: LazyLock<Regex> =
    LazyLock::new(|| compiled(r#"(?i)(?:signature|response|token|mac|sig)="?([^\s",&]+)"#));
static COOKIE: LazyLock<Regex> =
    LazyLock::new(|| compiled(r#"(?:^|[;,])[ +]*([^\s;,=]+)="?([^\s;,"]+)"#));

/// What a field of this name holds.
pub(crate) fn kind_of(name: &str) -> Option<Kind> {
    let name = &name[name.floor_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..];
    MAY_BE_A_NAME.is_match(name.as_bytes()).then_some(())?;
    let mut words = String::new();
    let mut previous = ' ';
    for character in livefire_logs::unescape_json(name).chars() {
        let starts_word = character.is_uppercase() && previous.is_lowercase();
        if starts_word || (character.is_alphanumeric() && !previous.is_alphanumeric()) {
            words.push('_');
        }
        words.extend(character.to_lowercase().filter(|it| it.is_alphanumeric()));
        previous = character;
    }
    let words = words.trim_start_matches('_').as_bytes();
    KINDS.iter().find(|(it, _)| it.is_match(words))?.1
}

/// What a value holds, by its own name and then those of the groups around it.
pub(crate) fn kind_at(path: &[&str]) -> Option<Kind> {
    let (name, outer) = path.split_first()?;
    kind_of(name).or_else(|| {
        let is_variant = ["old", "new", "current", "access", "refresh"]
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it));
        let is_unnamed = is_generic(name) || is_variant;
        // Such an object has one for each name, unless it only refers to one.
        let is_map = outer.first().is_some_and(|it| MAP.is_match(it.as_bytes()));
        if is_map && !name.is_empty() && !ABOUT.is_match(name.as_bytes()) {
            return Some(Kind::Token);
        }
        match kind_of(outer.iter().find(|it| !it.is_empty() && *it != name)?)? {
            // Each member is one cookie.
            Kind::Cookie if !name.is_empty() => Some(Kind::Parameter),
            kind => is_unnamed.then_some(kind),
        }
    })
}

pub(super) fn is_parameter(name: &str) -> bool {
    let last_word = name.rsplit(['-', '_', '.']).next().unwrap_or_default();
    // `X-Amz-Signature` is one, but `error_code` is not.
    let is_it = |it: &str| it.eq_ignore_ascii_case(name);
    PARAMETERS.split('|').any(is_it) || last_word.eq_ignore_ascii_case("signature")
}

pub(crate) fn is_generic(name: &str) -> bool {
    GENERIC.iter().any(|it| it.eq_ignore_ascii_case(name))
}

impl Kind {
    /// The secret parts of a whole value of this kind.
    pub(crate) fn secrets_in(self, value: &str) -> Vec<Match> {
        let whole = |is_secret: bool, rule| {
            let is_secret = is_secret && !NOT_A_SECRET.is_match(value.as_bytes());
            Vec::from_iter(is_secret.then_some((0..value.len(), rule)))
        };
        let is_session = value.len() >= MIN_SESSION_BYTES && !value.contains([' ', ',']);
        match self {
            Self::Password => whole(true, Rule::Name),
            Self::Pwd => whole(!value.starts_with('/'), Rule::Name),
            Self::Token
                if value
                    .get(..7)
                    .is_some_and(|it| it.eq_ignore_ascii_case("bearer ")) =>
            {
                Self::Authorization.secrets_in(value)
            }
            Self::Token => whole(value.len() >= MIN_TOKEN_BYTES, Rule::Name),
            Self::Parameter => whole(is_session && !is_words(value), Rule::Url),
            Self::Session => {
                let is_key = value.len() >= MIN_SESSION_ID_BYTES && !is_guid(value);
                whole(is_key && is_session && !is_words(value), Rule::Name)
            }
            Self::Authorization => match SCHEME.find(value.as_bytes()) {
                Some(scheme) => credentials_after(value, scheme.end()),
                None => whole(is_session && !is_words(value), Rule::Header),
            },
            // Zeek's `cookie` of RDP is a user's name.
            Self::Cookie if !value.contains('=') => whole(
                is_session && looks_random(value) && !is_words(value),
                Rule::Header,
            ),
            Self::Cookie => cookies(value),
        }
    }
}

/// Whether it reads as a name or a path, which a token that a machine made does not.
fn is_words(value: &str) -> bool {
    let is_word = |it: &str| {
        let is_in = |class: fn(&u8) -> bool| it.as_bytes().iter().skip(1).all(class);
        let is_name = is_in(u8::is_ascii_lowercase) || is_in(u8::is_ascii_uppercase);
        it.len() <= 4 || (is_name && it.len() <= 15)
    };
    !is_guid(value)
        && value
            .split(['-', '_', '.', '/', '\\', ':', '@'])
            .all(is_word)
}

fn is_guid(value: &str) -> bool {
    value.trim_matches(['{', '}']).len() == 36 && value.matches('-').count() == 4
}

fn credentials_after(value: &str, start: usize) -> Vec<Match> {
    let rest = &value[start..];
    if rest.trim_end_matches('=').contains('=') {
        let proofs = PROOF.captures_iter(value.as_bytes());
        return Vec::from_iter(proofs.filter_map(|it| Some((it.get(1)?.range(), Rule::Header))));
    }
    let token = rest.split([' ', ',', ';']).next().unwrap_or_default();
    // In `authorization: denied for bob`, there is no scheme.
    let is_secret =
        token.len() >= 6 && !is_prose(token) && !NOT_A_SECRET.is_match(token.as_bytes());
    Vec::from_iter(is_secret.then(|| (start..start + token.len(), Rule::Header)))
}

/// Whether it is one word as prose has them.
pub(super) fn is_prose(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ':', ',']);
    word.len() <= 15 && word.chars().skip(1).all(char::is_lowercase)
}

fn cookies(header: &str) -> Vec<Match> {
    // RDP's `mstshash` is a user's name.
    const NOT_SESSIONS: [&str; 5] = ["domain", "expires", "path", "samesite", "mstshash"];
    const SESSIONS: [&str; 3] = ["sess", "sid", "auth"];
    let secret = |cookie: regex::bytes::Captures<'_>| {
        let (name, value) = (cookie.get(1)?.range(), cookie.get(2)?.range());
        let name = header.get(name)?.to_ascii_lowercase();
        let is_named = kind_of(&name).is_some() || SESSIONS.iter().any(|it| name.contains(it));
        let is_secret = (is_named || value.len() >= MIN_SESSION_BYTES)
            && !NOT_SESSIONS.iter().any(|it| name.starts_with(it))
            && !NOT_A_SECRET.is_match(&header.as_bytes()[value.clone()]);
        is_secret.then_some((value, Rule::Header))
    };
    COOKIE
        .captures_iter(header.as_bytes())
        .filter_map(secret)
        .collect()
}
