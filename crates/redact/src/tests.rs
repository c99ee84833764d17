//! `«` and `»` mark what has to be masked in each text. Everything else has to stay as it is.

use livefire_logs::{FieldName, fields};

use crate::masker::Masker;
use crate::placeholder::after_placeholder;
use crate::rules::Custom;

fn masker(fields: &[&str], patterns: &[&str]) -> Masker {
    let owned = |texts: &[&str]| Vec::from_iter(texts.iter().map(|it| it.to_string()));
    Masker::new(Custom::new(&owned(fields), &owned(patterns)).unwrap()).unwrap()
}

fn masked(masker: &Masker, text: &str) -> String {
    let [raw, _] = masker.event("", text.as_bytes(), text.as_bytes());
    raw.map_or(text.to_owned(), |it| String::from_utf8(it.text).unwrap())
}

/// The text with `#` for each placeholder.
fn outline(mut text: &str) -> String {
    let mut outline = String::new();
    while let Some(first) = text.chars().next() {
        let rest = after_placeholder(text);
        outline.push(rest.map_or(first, |_| '#'));
        text = rest.unwrap_or(&text[first.len_utf8()..]);
    }
    outline
}

/// Each line of `cases` is one text, in which `⏎` is a line break and `→` a tab.
fn check(masker: &Masker, cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(str::trim).filter(|it| !it.is_empty()) {
        let case = case.replace('⏎', "\n").replace('→', "\t");
        let kept = case.split('«').map(|it| it.rsplit('»').next().unwrap());
        let expected = Vec::from_iter(kept).join("#");
        let text = case.replace(['«', '»'], "");
        // As the value of a member of JSON, and of XML, it has to be masked in the same way.
        let json = |text: &str| serde_json::json!({"message": text, "next": 1}).to_string();
        let xml = |text: &str| {
            let text = text
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('"', "&quot;");
            format!("<Event><Data Name='Note'>{text}</Data></Event>")
        };
        let twice = |text: &str| json(&json(text));
        for wrap in [
            &str::to_owned as &dyn Fn(&str) -> String,
            &json,
            &xml,
            &twice,
        ] {
            let found = outline(&masked(masker, &wrap(&text)));
            if found != wrap(&expected) {
                wrong.push(format!("{case}\n  gives {found}"));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn secrets_are_masked_and_nothing_beside_them() {
    check(&masker(&[], &[]), include_str!("../tests/secrets.txt"));
}

#[test]
fn what_only_looks_like_a_secret_stays() {
    let cases = include_str!("../tests/no-secrets.txt");
    assert!(!cases.contains('«'));
    check(&masker(&[], &[]), cases);
}

/// These are put together here, so that no scanner takes this file for a leak.
#[test]
fn well_known_shapes_are_masked_wherever_they_stand() {
    let body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
    let starts = "ghp_ github_pat_ glpat- xoxb- sk_live_ sk-ant- sk- hf_ AIza ya29. npm_ hvs.";
    let tokens = starts
        .split(' ')
        .map(|start| format!("saw «{start}{body}» today\n"));
    let mut cases = String::from_iter(tokens);
    cases += &format!("saw «eyJ{body}.eyJ{body}.{body}» today\n");
    cases += &format!("saw «IQoJb3JpZ2lu{body}/{body}==» today\n");
    cases += &format!("saw {}IAIOSFODNN7EXAMPLE,«{body}+/ab» today\n", "AK");
    cases += &format!("root:«$6${body}${body}»:19000:0:99999:7:::\n");
    cases += &format!("POST https://hooks.slack.com/services/T0/B0/«{body}» 200\n");
    let armour = |edge: &str| format!("-----{edge} RSA {} KEY-----", "PRIVATE");
    cases += &format!("{}⏎«{body}⏎{body}==»⏎{}\n", armour("BEGIN"), armour("END"));
    cases += &format!("{}⏎«{body}⏎{body}»\n", armour("BEGIN"));
    cases += &format!("Base64 such as QUJDghp_{body} is no token\n");
    check(&masker(&[], &[]), &cases);
}

#[test]
fn a_users_fields_and_patterns_add_to_the_rules() {
    let patterns = [
        r"ACME-\d{4}",
        r"badge (?<secret>\d+)",
        r#""card":"\d+""#,
        r"^[a-z]/[0-9]<$",
        r"\bK-\w{2}\b",
    ];
    check(
        &masker(
            &[
                "ssn",
                "customer.address",
                "Home Phone",
                "clientip",
                "uri_query",
                "Straße",
            ],
            &patterns,
        ),
        r#"
        {"SSN":"«078-05-1120»","ssn_checked":"yes","user":"ann"}
        {"customer":{"address":{"street":"«1 Main St»","lines":["«a»"]},"name":"ann"},"address":"x"}
        user=ann ssn=«078-05-1120» result=ok
        GET /find?ssn=«078-05-1120»&page=2
        {"home_phone":"«555 0100»"}
        {"a":"«x\/1<»","b":"x/1<2"}
        {"a":"b\n«K-12»"}
        {"a":"«K-\u00e9a»"}
        GET /?licence=«ACME%2D1234»
        «192.0.2.1» - - [02/Jan/2024:03:04:05 +0000] "GET /?«a=1» HTTP/1.1" 200 5
        GET /?address=x&customer[address][street]=«Main1»&Home+Phone=«555»&Stra%C3%9Fe=«Main1»
        got {'address': 'x', 'customer': {'address': {«'street': 'Main', 'n': [1]»}, 'name': 'ann'}}
        Customer(address=Address(«street=Main, city=Rome»), name=ann) user_ssn=1 --ssn «078»
        sent <customer><address>«<s>Main</s>»</address></customer> with Home Phone: «5550100»
        {"Stra\u00dfe":"«Main»"}
        user=ann straße=«Main» customer_address=«Main1» ip_address=192.0.2.1
        a#012«K-12»
        licence «ACME-1234» for badge «77»
        {"note":"«ACME\u002d1234»","card":"«4111»","next":"1"}
        "#,
    );
}

#[test]
fn a_second_redaction_leaves_the_placeholders() {
    let (first, second) = (masker(&[], &[]), masker(&[], &[]));
    for case in include_str!("../tests/secrets.txt").lines() {
        let once = masked(&first, &case.replace(['«', '»'], ""));
        assert_eq!(masked(&second, &once), once);
    }
}

#[test]
fn a_number_becomes_a_string() {
    let text = masked(
        &masker(&[], &[]),
        r#"{"a":"{\"password\":123456}","passcode":9876}"#,
    );
    assert_eq!(
        outline(&text),
        r##"{"a":"{\"password\":\"#\"}","passcode":"#"}"##
    );
}

#[test]
fn auditds_hex_stays_hex() {
    let hex = |text: &str| hex::encode_upper(text);
    let start = "msg=audit(1700000000.123:7):";
    let title = format!(
        "type=PROCTITLE {start} proctitle={}",
        hex("mysql\0-ptwo words\0db")
    );
    let execve = format!(
        "type=EXECVE {start} a0=\"vault\" a1=\"--token\" a2={}",
        hex("a b c")
    );
    let command = hex("mysql -phunter db");
    let sudo = format!("type=USER_CMD {start} pid=7 msg='cwd=\"/\" cmd={command} res=success'");
    let bare = format!("type=USER_CMD {start} cmd={command}");
    for (event, name, expected) in [
        (title, "proctitle", "mysql -p# db"),
        (execve, "a2", "#"),
        (sudo, "cmd", "mysql -p# db"),
        (bare, "cmd", "mysql -p# db"),
    ] {
        let text = masked(&masker(&[], &[]), &event);
        assert_eq!(
            outline(&FieldName::new(name).read(&text, None).unwrap()),
            expected
        );
    }
}

#[test]
fn equal_secrets_have_one_placeholder_under_one_key() {
    let spellings = [
        r#"{"password":"a\"b&c d\u00e9"}"#,
        "<Password>a&quot;b&amp;c dé</Password>",
        "GET /?password=a%22b%26c+d%C3%A9&x=1",
        "mysql -p'a\"b&c dé' db",
    ];
    let placeholder = |masker: &Masker, text: &str| {
        let text = masked(masker, text);
        text[text.find("REDACTED_").unwrap()..][..25].to_owned()
    };
    let (one, other) = (masker(&[], &[]), masker(&[], &[]));
    let first = placeholder(&one, spellings[0]);
    for text in spellings {
        assert_eq!(placeholder(&one, text), first, "{text}");
        assert_ne!(placeholder(&other, text), first, "{text}");
    }
    assert_ne!(placeholder(&one, "password=another"), first);
}

#[test]
fn the_bytes_of_an_event_lose_what_its_text_does() {
    let bytes_of = |raw: &str, bytes: &[u8]| {
        let [_, masked] = masker(&[], &[]).event("csv", raw.as_bytes(), bytes);
        outline(&String::from_utf8_lossy(&masked.unwrap().text))
    };
    let row = r#"{"user":"ann","password":"a\"b,c"}"#;
    assert_eq!(bytes_of(row, br#"ann,"a""b,c""#), r##"ann,"#""##);
    // Which of the two columns is the password cannot be told, so the text takes the row's place.
    let twins = r#"{"user":"admin","password":"admin"}"#;
    assert_eq!(
        bytes_of(twins, b"admin,admin"),
        r##"{"user":"admin","password":"#"}"##
    );
    let latin = b"caf\xe9 password=p\xe4ss end";
    assert_eq!(
        bytes_of(&String::from_utf8_lossy(latin), latin),
        "caf\u{fffd} password=# end"
    );
}

#[test]
fn a_pattern_that_spans_cells_masks_each_of_them() {
    let raw = br#"{"n":"7","user":"bob","phone":"555 0100"}"#;
    let masked = masker(&[], &[r"bob,555 \d+"]).event("csv", raw, b"7,bob,555 0100");
    assert_eq!(
        masked.map(|it| outline(str::from_utf8(&it.unwrap().text).unwrap())),
        [r##"{"n":"7","user":"#","phone":"#"}"##, "7,#,#"]
    );
}

#[test]
fn only_a_pattern_that_describes_a_shape_is_recorded() {
    let patterns = [
        r"ACME-\d{4}",
        "Hunter2!",
        "(?i)pa+ss.word",
        r"Hunter2.*",
        r"x\d+|Hunter2",
        r"Winter\d{4}!",
    ];
    let custom = Custom::new(&[], &patterns.map(String::from)).unwrap();
    let shown = [Some(patterns[0].to_owned()), None, None, None, None, None];
    assert_eq!(custom.recorded(1).patterns, shown);
    let refusal = Custom::new(&[], &["Hunter2(".to_owned()]).err().unwrap();
    assert_eq!(
        refusal.message,
        "`--pattern` number 1 is not a regular expression: unclosed group"
    );
}

/// Pieces of the cases are spliced at random, so that rules and formats meet in every way.
#[test]
fn any_text_is_masked_without_a_panic_and_json_keeps_its_members() {
    let cases = include_str!("../tests/secrets.txt")
        .replace('⏎', "\n")
        .replace('→', "\t");
    let characters = Vec::from_iter(cases.chars());
    let (masker, mut random) = (masker(&["user"], &[r"\d.\W"]), fastrand::Rng::with_seed(17));
    for _ in 0..5000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..characters.len());
            text.extend(characters[start..].iter().take(random.usize(..80)));
        }
        fields(&masked(&masker, &text), None);
        let event = serde_json::json!({"first": text, "list": [text, "b"], "last": true});
        let after: serde_json::Value =
            serde_json::from_str(&masked(&masker, &event.to_string())).expect(&text);
        assert!(
            after["first"].is_string() && after["last"] == true,
            "{text}"
        );
        assert_eq!(after["list"].as_array().map(Vec::len), Some(2), "{text}");
    }
}
