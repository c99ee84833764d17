//! Secrets that are known by how they look, wherever they stand.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::Kind;
use super::{Match, Rule, compiled};

/// Each is a start that no escaping changes, and the rest. Where the rest has a group, that alone
/// is the secret.
const SHAPES: &[(&str, &str)] = &[
    // A JSON Web Token, signed or encrypted.
    ("eyJ", r"[\w-]{10,}\.[\w-]{2,}(?:\.[\w-]*){1,3}"),
    // AWS: a session token, and a secret key that follows its id.
    (
        "IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz|FQoDYXdz|AgoJb3JpZ2lu",
        "[A-Za-z0-9+/=]{40,}",
    ),
    (
        "AKIA",
        r#"[A-Z0-9]{16}["']?[\s,:;]+["']?([A-Za-z0-9+/]{40})(?:[^A-Za-z0-9+/=]|$)"#,
    ),
    // GitHub and GitLab.
    ("gh[pousr]_", "[A-Za-z0-9]{30,}"),
    ("github_pat_", r"\w{30,}"),
    ("gl(?:pat|rt|dt|ptt)-", r"[\w.-]{20,}"),
    // Slack, Discord and Telegram.
    ("xox[abeprs]-|xapp-", r"[\w-]{10,}"),
    (r"hooks\.slack\.com", r"/\w+/\w+/\w+/(\w{16,})"),
    (
        r"discord(?:app)?\.com",
        r"/api/webhooks/[0-9]+/([\w-]{30,})",
    ),
    (r"api\.telegram\.org", r"/bot[0-9]+:([\w-]{30,})"),
    // Stripe, and the providers of language models.
    ("[sr]k_(?:live|test)_|whsec_", "[A-Za-z0-9]{16,}"),
    ("sk-(?:ant|proj|svcacct)-", r"[\w-]{20,}"),
    ("sk-[A-Za-z0-9]{20}", "[A-Za-z0-9]{12,}"),
    ("hf_", "[A-Za-z0-9]{30,}"),
    // Google.
    ("AIza", r"[\w-]{30,}"),
    (r"ya29\.", r"[\w.-]{20,}"),
    ("GOCSPX-", r"[\w-]{20,}"),
    // A client secret of Entra ID.
    (r"[\w~.]{3}[0-9]Q~", r"[\w~.-]{31,34}"),
    // npm, PyPI, Docker Hub, SendGrid, Vault, DigitalOcean, Shopify and age.
    ("npm_", "[A-Za-z0-9]{36}"),
    ("pypi-AgE", r"[\w-]{40,}"),
    ("dckr_pat_", r"[\w-]{20,}"),
    (r"SG\.", r"[\w-]{20,}\.[\w-]{30,}"),
    (r"hv[sbr]\.", r"[\w-]{24,}"),
    ("do[opr]_v1_", "[0-9a-f]{64}"),
    ("shp(?:at|ca|pa|ss)_", "[0-9a-f]{32}"),
    ("AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    // The body of a private key in PEM, which a log may have cut short.
    (
        "PRIVATE KEY",
        r"(?: BLOCK)?-----(?:\s|\\+[rn]|#012)*((?:[A-Za-z0-9+/=]|[\w-]+: [\w,-]+|(?:\s|\\+[rn/]|#012)+[A-Za-z0-9+/=]){20,})",
    ),
    // A password as crypt(3) or a cracker's input has it.
    (
        r"\$(?:1|2[abxy]|5|6|7|y|gy|apr1|argon2(?:id|i|d))\$",
        r"[\w./$=,+]{20,}",
    ),
    // An NT hash, after the LM hash of no password.
    ("aad3b435b51404eeaad3b435b51404ee", ":([0-9a-f]{32})"),
    (
        r"\$krb5(?:tgs|asrep|pa)\$",
        r"\S*[$:]([0-9A-Fa-f]{32}\$[0-9A-Fa-f]+)",
    ),
];

/// Secrets that the words around them mark, in any letter case. The group is the secret.
const PHRASES: &[(&str, &str, Rule)] = &[
    ("bearer", r"[ +]([\w.~+/-]{16,}=*)", Rule::Header),
    (
        "identified",
        r#" (?:with \w+ )?by (?:password )?(?:'([^']+)'|"([^"]+)"|(\S*[0-9][^\s;]*))"#,
        Rule::Name,
    ),
    (
        "convertto-securestring",
        r#" +(?:-(?:asplaintext|force|string) +)*(?:'([^']+)'|"([^"]+)"|([^\s$-]\S*) +-as)"#,
        Rule::CommandLine,
    ),
    (
        "asplaintext",
        r#" +(?:-force +)?-string +(?:'([^']+)'|"([^"]+)")"#,
        Rule::CommandLine,
    ),
    (
        "networkcredential",
        r#"(?:\]::new)?\s*\(\s*["'][^"']*["']\s*,\s*(?:'([^']+)'|"([^"]+)")"#,
        Rule::CommandLine,
    ),
    (
        "convertto-securestring",
        r#"\): name="string"; value="([^"]+)""#,
        Rule::CommandLine,
    ),
    (
        "defaultpassword",
        r#""?(?: +/t +\w+| +/f)* +/d +(?:"([^"]+)"|(\S+))"#,
        Rule::CommandLine,
    ),
    (
        "sshpass",
        r#"=(?:'([^']+)'|"([^"]+)"|([^\s;'"$][^\s;]*))"#,
        Rule::Name,
    ),
    (
        "parameterkey",
        r"=\w*(?:password|secret|token),parametervalue=([^\s,]+)",
        Rule::CommandLine,
    ),
    (
        "set password for",
        r" \S+ *= *(?:password\()?'([^']+)'",
        Rule::Name,
    ),
    (
        "reset[-_]?password|password[-_]?reset",
        r"/([\w-]{20,})",
        Rule::Url,
    ),
    ("oracle:thin", r":\w+/([^\s@]+)@", Rule::Url),
    // As the honeypot Cowrie logs it.
    ("login attempt ", r"\[[^\s/]+/(\S+)\]", Rule::Name),
    // As Impacket's tools take it.
    (
        "hashes ",
        r"(?:(?:aad3b435\w{24})?:([0-9a-f]{32})|([0-9a-f]{32}:[0-9a-f]{32}))",
        Rule::CommandLine,
    ),
    // As Mimikatz prints it.
    (
        "ntlm *:|(?:nt)?lm *- [0-9]+:",
        r" ([0-9a-f]{32})\b",
        Rule::Name,
    ),
    (
        "aes(?:128|256)_hmac",
        r" +(?:\([0-9]+\) : )?([0-9a-f]{32,64})\b",
        Rule::Name,
    ),
    // Cisco's and others' configurations.
    (
        "enable secret|key-string|pre-shared-key|isakmp key|-server key|-server community",
        r" (?:[0-9] )?([^\s']+)",
        Rule::CommandLine,
    ),
    (
        "username ",
        r"\S+ (?:privilege [0-9]+ )?(?:secret|password) (?:[0-9] )?([^\s']+)",
        Rule::CommandLine,
    ),
];

/// Secrets that come before what marks them, which [`signs`] has to have.
const MARKED_AFTER: [(&str, Rule); 4] = [
    // The password of a URL, or of `domain/user:password@host` as Impacket's tools take it. It may
    // hold an `@` of its own.
    (
        r#"(?:://[^\s/:"'<>]*|(?:^|[\s"'])[\w.-]+/[\w.$-]+):([^\s/"<>]+)["']?@[\w\[]"#,
        Rule::Url,
    ),
    // It may hold a slash instead, after something that is not a port.
    (
        r#"://[\w.%-]+:([0-9]*[^\s/"<>@0-9][^\s/"<>@]*/[^\s"<>@]*)@[\w\[]"#,
        Rule::Url,
    ),
    (r#"\w:([^\s:"'=]+)@tcp\("#, Rule::Url),
    (
        r#"(?i)(?:'([^'\n]+)'|"([^"\n$]+)") *\| *convertto-securestring"#,
        Rule::CommandLine,
    ),
];

/// Each expression is searched by itself, since only then does the search skip to its start.
static COMPILED: LazyLock<Vec<(Regex, Rule)>> = LazyLock::new(|| {
    let shapes = SHAPES.iter();
    let shapes = shapes.map(|(start, rest)| (format!("(?:{start}){rest}"), Rule::Shape));
    let phrases = PHRASES.iter();
    let phrases = phrases.map(|(start, rest, rule)| (format!(r"(?i)\b(?:{start}){rest}"), *rule));
    let all = shapes
        .chain(phrases)
        .chain(MARKED_AFTER.map(|(pattern, rule)| (pattern.to_owned(), rule)));
    all.map(|(pattern, rule)| (compiled(&pattern), rule))
        .collect()
});

static SIGNS: LazyLock<Regex> = LazyLock::new(|| compiled(&signs()));

pub(super) fn signs() -> String {
    let shapes = Vec::from_iter(SHAPES.iter().map(|it| it.0)).join("|");
    let phrases = Vec::from_iter(PHRASES.iter().map(|it| it.0)).join("|");
    // A URL may have encoded the blanks.
    let signs = format!("{shapes}|(?i:{phrases})").replace(' ', "(?: |[+]|%20)");
    signs + r#"|:[^\s/"<>][^\s"<>]*(?:\\*["'])?@"#
}

pub(super) fn in_text(text: &str) -> Vec<Match> {
    let (bytes, mut matches) = (text.as_bytes(), Vec::new());
    if !SIGNS.is_match(bytes) {
        return matches;
    }
    for (regex, rule) in COMPILED.iter().filter(|it| it.0.is_match(bytes)) {
        for found in regex.captures_iter(bytes) {
            let whole = found.get_match();
            let place = found.iter().flatten().last().unwrap_or(whole).range();
            // Base64 holds any short run of letters now and then.
            let is_inside_word = *rule == Rule::Shape
                && whole.as_bytes()[0].is_ascii_alphanumeric()
                && ends_in_word(&bytes[..whole.start()]);
            let value = text.get(place.clone()).unwrap_or_default();
            // A container's image is written `registry/name:tag@sha256:…`.
            let is_tag = bytes[place.end..].starts_with(b"@sha256:");
            if !is_inside_word && !is_tag && !Kind::Password.secrets_in(value).is_empty() {
                matches.push((place, *rule));
            }
        }
    }
    matches
}

/// The letter of an escape such as `\n` ends no word.
fn ends_in_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] => false,
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}
