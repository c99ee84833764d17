use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use crate::{
    Cidr, decode_base64, decode_hex, decode_url, is_private_ip, registered_domain, text_entropy,
};

#[test]
fn base64_is_read_in_any_encoding_and_alphabet() {
    for text in [
        "a",
        "ls",
        "IEX (iwr 'http://192.0.2.1/?>>>~')",
        "Привет, мир",
        "echo 你好世界你好世界你好世界",
        "go 😀",
    ] {
        let units = || text.encode_utf16();
        for bytes in [
            text.as_bytes().to_vec(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
            [0xFEFF]
                .into_iter()
                .chain(units())
                .flat_map(u16::to_le_bytes)
                .collect(),
        ] {
            assert_eq!(
                decode_base64(&BASE64_STANDARD.encode(&bytes)).unwrap(),
                text,
                "{bytes:?}"
            );
            assert_eq!(
                decode_base64(&BASE64_URL_SAFE_NO_PAD.encode(&bytes)).unwrap(),
                text
            );
        }
    }
}

#[test]
fn base64_of_other_bytes_loses_none() {
    let decoded = |bytes: &[u8]| decode_base64(&BASE64_STANDARD.encode(bytes)).unwrap();
    assert_eq!(decoded(b"\0web01\0secret1"), "\0web01\0secret1");
    assert_eq!(
        decoded(b"MZ\x90\0\x03\0\0\0\xff\xff"),
        "MZ\\x90\0\x03\0\0\0\\xff\\xff"
    );
    assert_eq!(decoded(b"w\0h\0o\0a\0m\0i\0 \0/\0a"), "whoami /a");
    assert_eq!(decode_base64(" aGVs\r\nbG8= ").unwrap(), "hello");
    assert_eq!(decode_base64("").unwrap(), "");
    for not_base64 in ["$x", "a", "two words", "aGk=aGk=", "é"] {
        assert_eq!(decode_base64(not_base64), None, "{not_base64}");
    }
}

#[test]
fn hex() {
    assert_eq!(decode_hex("6C73002d6c").unwrap(), "ls\0-l");
    assert_eq!(decode_hex("0x68 69:ff").unwrap(), r"hi\xff");
    for not_hex in ["\"bash\"", "686", "6 8", "+1", "é"] {
        assert_eq!(decode_hex(not_hex), None, "{not_hex}");
    }
}

#[test]
fn url() {
    assert_eq!(
        decode_url("/c++/%2e%2E/caf%C3%A9?q=1+OR%201%2B1"),
        "/c++/../café?q=1 OR 1+1"
    );
    assert_eq!(decode_url("100% %zz %e4 %2527 %4"), r"100% %zz \xe4 %27 %4");
}

#[test]
fn blocks_of_addresses() {
    for (cidr, address, expected) in [
        ("172.16.0.0/12", "172.31.255.255", Some(true)),
        ("172.16.0.0/12", "172.32.0.0", Some(false)),
        ("10.1.2.3/8", "10.9.9.9:443", Some(true)),
        ("10.0.0.0/8", "::ffff:10.0.0.1", Some(true)),
        ("10.0.0.0/8", "2001:db8::1", Some(false)),
        ("0.0.0.0/0", "192.0.2.1", Some(true)),
        ("192.0.2.1", "192.0.2.1", Some(true)),
        ("2001:db8::/32", "[2001:DB8::1]:443", Some(true)),
        ("fe80::/10", "fe80:0:0:0:1:2:3:4%12", Some(true)),
        ("10.0.0.0/33", "10.0.0.1", None),
        ("10.0.0.0/8", "10.0.0.256", None),
        ("10.0.0.0/8", "-", None),
    ] {
        let found = Cidr::parse(cidr).and_then(|block| block.contains(address));
        assert_eq!(found, expected, "{address} in {cidr}");
    }
}

#[test]
fn private_addresses() {
    for address in [
        "10.0.0.1",
        "172.16.0.1",
        "192.168.1.1",
        "127.0.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "::1",
        "fd00::1",
        "fe80::1",
        "::ffff:192.168.0.1",
    ] {
        assert_eq!(is_private_ip(address), Some(true), "{address}");
    }
    for address in [
        "172.32.0.1",
        "100.128.0.1",
        "203.0.113.9",
        "224.0.0.251",
        "2001:db8::1",
    ] {
        assert_eq!(is_private_ip(address), Some(false), "{address}");
    }
    assert_eq!(is_private_ip("localhost"), None);
}

#[test]
fn registered_domains() {
    for (name, expected) in [
        ("a.b.Example.CO.UK.", Some("example.co.uk")),
        ("www.example.com:8443", Some("example.com")),
        ("a+b/c=.t.example.org", Some("example.org")),
        ("dc01.corp.internal", Some("corp.internal")),
        ("x.project.github.io", Some("project.github.io")),
        ("co.uk", Some("co.uk")),
        ("S3-1.amazonaws.com.", Some("s3-1.amazonaws.com")),
        ("wpad", None),
        ("192.0.2.1", None),
        ("example..com", None),
        ("no such. name", None),
        ("", None),
    ] {
        assert_eq!(registered_domain(name).as_deref(), expected, "{name}");
    }
}

#[test]
fn entropy_is_in_bits_per_character() {
    assert_eq!(text_entropy("").to_bits(), 0);
    assert_eq!(text_entropy("aaaa").to_bits(), 0);
    assert_eq!(text_entropy("abcd"), 2.0);
    assert_eq!(text_entropy("éé😀a"), 1.5);
}
