use crate::pattern;

#[test]
fn what_varies_is_masked() {
    for (text, masked) in [
        (
            "Mar  9 10:32:53 web014 sshd[71]: Failed password for root from 192.0.2.7 port 4022 ssh2",
            "<time> web<n> sshd[<n>]: Failed password for <user> from <ip> port <n> ssh2",
        ),
        ("Invalid user a.b from ::1", "Invalid user <user> from <ip>"),
        ("[2001:db8::1]:443, fe80::1%4.", "[<ip>]:<n>, <ip>%<n>."),
        ("192.0.2.1.443 > 192.0.2.2: 1.2.3", "<ip>.<n> > <ip>: <n>"),
        ("00:1A:2b:3c:4d:5e aabb.ccdd.eeff", "<mac> <mac>"),
        (
            "{5770385F-C22A-43E0-BF4C-06F5698FFBD9} S-1-5-21-7-500",
            "{<id>} <id>",
        ),
        (
            "2024-03-09T10:32:53.120Z, 2024-03-09 for 0:00:07",
            "<time>, <time> for <time>",
        ),
        (
            "to=<bo@example.com> via mx.example.co.uk.",
            "to=<<email>> via <host>.",
        ),
        (
            "md5=d41d8cd98f00b204e9800998ecf8427e 0x3E7 30ms",
            "md5=<n> <n> <n>ms",
        ),
        (
            "audit(1710753302.120:24): a0=ff a1=7",
            "audit(<n>:<n>): a0=<n> a1=<n>",
        ),
        ("CHhAvVGS1DHFjwGM9 AKIAIOSFODNN7EXAMPLE", "<id> <id>"),
        ("%ASA-6-302013: Built 81", "%ASA-6-302013: Built <n>"),
        (" é1\t\r\n 二22 ", "é<n> 二<n>"),
    ] {
        assert_eq!(pattern(text), masked);
    }
}

#[test]
fn what_names_the_kind_is_kept() {
    for text in [
        "",
        "user unknown, session closed for user root",
        r"C:\Windows\System32\rundll32.exe /bin/run.sh setup.py std::add",
        "sha256 ec2 eth0 decade DescribeDBClusterSnapshots",
        "GET /?q=%27%20or",
    ] {
        assert_eq!(pattern(text), text);
    }
}

#[test]
fn long_runs_take_linear_time() {
    let started = std::time::Instant::now();
    for unit in ["1", "1.", "a.", "a-", ":", "%", " ", "Mar ", "S-1-"] {
        assert!(pattern(&unit.repeat(20_000)).len() <= 200_000);
    }
    assert!(started.elapsed().as_secs() < 30);
}
