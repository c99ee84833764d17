use super::{rewriter_of, today};
use crate::FurtherNames;
use crate::names::Reason;
use crate::rewrite::{Rewriter, apply, place_in_bytes};

fn logon(user: &str) -> String {
    format!(r#"{{"EventID":4624,"Channel":"Security","TargetUserName":"{user}","IpAddress":"-"}}"#)
}

fn with_users(users: &[&str], others: &[&str]) -> Rewriter {
    let logons = Vec::from_iter(users.iter().map(|it| logon(it)));
    let logons = logons.iter().map(|it| {
        (
            "dc01.corp.acme.com",
            "JsonWinEventLog:Security",
            it.as_str(),
        )
    });
    let others = others.iter().map(|it| ("dc01", "unknown", *it));
    rewriter_of(&Vec::from_iter(logons.chain(others)), &[], 1)
}

/// The text as it is disguised, with `#` for the digits of each invented name.
fn shape(rewriter: &Rewriter, text: &str) -> String {
    let mut shape = rewriter.rewrite(text, today());
    for name in &rewriter.names.replaced {
        let new = rewriter.rewrite(&format!("{}@", name.old), today());
        shape = shape.replace(
            &String::from_iter(new.chars().filter(char::is_ascii_digit)),
            "#",
        );
    }
    shape
}

#[test]
fn a_name_is_replaced_as_a_whole_word_in_its_case() {
    let rewriter = with_users(&["alice", "ted", "Jürgen Groß", "bert-jan", "Åsa"], &[]);
    for (text, expected) in [
        (
            "alice ALICE Alice malice alice2 alicé",
            "acct# ACCT# Acct# malice alice2 alicé",
        ),
        (
            "DC01$ dc01.corp.acme.com ACME\\alice DC=acme",
            "HOST#$ host#.corp.org#.com ORG#\\acct# DC=org#",
        ),
        (
            "arn:aws:iam::1:user/bert-jan bert",
            "arn:aws:iam::1:user/acct# bert",
        ),
        (
            "a%5Calice alice%40acme.com %255Calice",
            "a%5Cacct# acct#%40org#.com %255Cacct#",
        ),
        (
            r#"{"a":"x\nalice \u0027alice\\ted\ted"}"#,
            r#"{"a":"x\nacct# \u0027acct#\\acct#\ted"}"#,
        ),
        (
            "&quot;alice&quot; \\x5calice #012alice \x1b[31malice",
            "&quot;acct#&quot; \\x5cacct# #012acct# \x1b[31macct#",
        ),
        (
            "Jürgen Groß, j%C3%BCrgen+gro%C3%9F, J\\u00fcrgen Gro\\u00df",
            "Acct#, acct#, Acct#",
        ),
        ("åsa u=%C3%85sa xåsa", "acct# u=acct# xåsa"),
        (
            "(4)dc01(4)corp(4)acme(3)com(0)",
            "(8)host#(4)corp(7)org#(3)com(0)",
        ),
        (
            "12345678-dc01-4000-8000-123456789abc",
            "12345678-dc01-4000-8000-123456789abc",
        ),
    ] {
        assert_eq!(shape(&rewriter, text), expected);
    }
}

#[test]
fn names_that_no_view_has_are_found() {
    let others = [
        r"C:\Users\mallory\a.txt /home/trent/.ssh",
        "from peggy@acme.com to parse@elsewhere.org via files7.corp.acme.com",
        r#"{"SubjectDomainName":"WIDGETS"}"#,
        r#"GET /home/pricing/ HTTP/1.1 aes128-gcm@openssh.com logo@2x.png"#,
    ];
    let rewriter = with_users(&[r"GIZMO\\alice"], &others);
    assert_eq!(
        shape(
            &rewriter,
            "mallory trent peggy parse@elsewhere.org files7 widgets gizmo"
        ),
        "acct# acct# acct# acct#@elsewhere.org host# org# org#"
    );
    let others = "parse elsewhere.org pricing aes128-gcm logo";
    assert_eq!(shape(&rewriter, others), others);
}

#[test]
fn a_name_that_means_something_else_stays_and_is_listed() {
    let kept = [
        ("system", Reason::BuiltIn),
        ("www-data", Reason::BuiltIn),
        ("user", Reason::CommonWord),
        ("mail", Reason::CommonWord),
        ("flavour", Reason::FieldName),
        ("jo", Reason::TooShort),
        ("1234", Reason::NotAName),
        ("ec2.amazonaws.com", Reason::PublicService),
    ];
    let rewriter = with_users(&kept.map(|it| it.0), &[r#"{"a":"{\"flavour\":1}"}"#]);
    for (name, reason) in kept {
        assert_eq!(rewriter.rewrite(name, today()), name);
        assert_eq!(rewriter.names.kept.get(name), Some(&reason), "{name}");
    }
}

#[test]
fn new_names_collide_with_nothing() {
    let users = Vec::from_iter((0..900).map(|it| format!("person{it}")));
    let users = Vec::from_iter(users.iter().map(String::as_str));
    let new_names = |rewriter: &Rewriter| {
        std::collections::BTreeSet::from_iter(users.iter().map(|it| rewriter.rewrite(it, today())))
    };
    assert_eq!(new_names(&with_users(&users, &[])).len(), users.len());
    let taken = with_users(&["alice"], &[]).rewrite("ALICE", today());
    let other = with_users(&["alice"], &[&taken]).rewrite("ALICE", today());
    assert!(
        other != taken && other.len() == taken.len(),
        "{taken} {other}"
    );
}

#[test]
fn a_name_in_auditds_hex_is_replaced() {
    let rewriter = with_users(&["alice"], &[]);
    let hex = |text: &str| String::from_iter(text.bytes().map(|it| format!("{it:02X}")));
    let record = |user: &str| format!("proctitle={}", hex(&format!("su\0-\0{user}")));
    let event = format!(
        "type=PROCTITLE msg=audit(1710753302.243:900): {}",
        record("alice")
    );
    let disguised = rewriter.rewrite(&event, today());
    assert!(
        disguised.ends_with(&record(&rewriter.rewrite("alice", today()))),
        "{disguised}"
    );
}

#[test]
fn edits_find_their_places_among_bytes_that_are_not_utf8() {
    let rewriter = with_users(&["alice", "j\u{fffd}rgen"], &[]);
    let bytes = b"\xff alice \xe2\x80 j\xfcrgen\xfe";
    let mut edits = rewriter.edits(String::from_utf8_lossy(bytes).as_bytes(), today());
    place_in_bytes(&mut edits, bytes);
    let [alice, other] = [&edits[0].text[..], &edits[1].text];
    assert_eq!(
        apply(bytes, &edits),
        [b"\xff ", alice, b" \xe2\x80 ", other, b"\xfe"].concat()
    );
}

#[test]
fn a_further_name_is_replaced_unless_the_views_need_it() {
    let rewriter = rewriter_of(&[("jo", "x", "")], &["Globex Inc", "jo", "initech.com"], 1);
    assert_eq!(
        shape(&rewriter, "GLOBEX INC jo www.initech.com"),
        "ALIAS# host# www.alias#.com"
    );
    for word in ["", " ", "user", "a/b", "42"] {
        assert!(FurtherNames::new(&[word.to_owned()]).is_err(), "{word}");
    }
}

#[test]
fn names_that_no_mapping_reads_are_found_by_their_fields_and_paths() {
    let cases = [
        (r"copy \\NASBOX1\share\a.txt", r"copy \\HOST#\share\a.txt"),
        (
            r#"{"path":"\\\\filesrv9\\d$"}"#,
            r#"{"path":"\\\\host#\\d$"}"#,
        ),
        (
            r#"{"path":"\\Device\\Harddisk0\\a"}"#,
            r#"{"path":"\\Device\\Harddisk0\\a"}"#,
        ),
        (
            r#"{"ServiceName":"SQLPROD3$"}"#,
            r#"{"ServiceName":"HOST#$"}"#,
        ),
        (
            r#"{"ShareName":"NETLOGON$"}"#,
            r#"{"ShareName":"NETLOGON$"}"#,
        ),
        (
            r#"{"hostname":"www.vendor.org"}"#,
            r#"{"hostname":"www.vendor.org"}"#,
        ),
        (
            "srcname=laptop-7 unauthuser=j.okoro",
            "srcname=host# unauthuser=acct#",
        ),
        (r"C:\Users\MKOWAL~1\a.exe", r"C:\Users\ACCT#~1\a.exe"),
    ];
    let rewriter = with_users(&[], &cases.map(|it| it.0));
    for (text, expected) in cases {
        assert_eq!(shape(&rewriter, text), expected);
    }
}
