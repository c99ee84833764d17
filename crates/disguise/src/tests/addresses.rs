use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use livefire_logs::is_private_ip;

use super::{rewriter_of, today};
use crate::addresses::Addresses;
use crate::seed::Seed;

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(v4) => v4.to_bits().into(),
        IpAddr::V6(v6) => v6.to_bits(),
    }
}

#[test]
fn two_addresses_keep_their_common_prefix_and_their_class() {
    let mut random = fastrand::Rng::with_seed(2);
    let starts = [
        "10.0.0.0",
        "172.16.0.0",
        "192.168.0.0",
        "100.64.0.0",
        "169.254.0.0",
        "224.0.0.0",
        "8.8.8.8",
        "fd00::",
        "2a00::",
        "2001:db8::",
        "fe80::",
    ];
    for _ in 0..50_000 {
        let addresses = Addresses::new(Seed(random.u64(..)));
        let start: IpAddr = starts[random.usize(..starts.len())].parse().unwrap();
        let mut near = |address: IpAddr| match address {
            IpAddr::V4(v4) => IpAddr::from(Ipv4Addr::from_bits(
                v4.to_bits() ^ random.u32(..) >> random.u32(..32),
            )),
            IpAddr::V6(v6) => {
                Ipv6Addr::from_bits(v6.to_bits() ^ random.u128(..) >> random.u32(..128)).into()
            }
        };
        let first = near(start);
        let second = near(first);
        let [new_first, new_second] = [first, second].map(|it| addresses.map(it));
        let common = |a, b| (bits(a) ^ bits(b)).leading_zeros();
        assert_eq!(
            common(first, second),
            common(new_first, new_second),
            "{first} {second}"
        );
        let class = |it: IpAddr| {
            (
                is_private_ip(&it.to_string()),
                it.is_multicast(),
                it.is_loopback(),
            )
        };
        assert_eq!(class(first), class(new_first), "{first} {new_first}");
    }
}

#[test]
fn every_spelling_of_an_address_gets_the_same_replacement() {
    for seed in 0..20 {
        let rewriter = rewriter_of(&[], &[], seed);
        let map = |text: &str| rewriter.addresses.map(text.parse().unwrap());
        let v4 = |address: IpAddr| {
            let [.., a, b, c, d] = bits(address).to_be_bytes();
            format!(
                "{address} {address}:443 {address}.443 [::ffff:{address}]:1 fe80::5efe:{address} x%3D{address} \\t{address} \
                 {d}.{c}.{b}.{a}.in-addr.arpa {c}.{b}.{a}.IN-ADDR.ARPA ip-{a}-{b}-{c}-{d} c-{a}-{b}-{c}-{d}.isp.net \
                 {a}.{b}.{c}.0/24 {a}.{b}.0.0/16 {a}.{b}.0.0 255.255.0.0 {a}.{b}.{c}.255 DIRECT/{address} \\\\{address}\\c$ \
                 ::ffff:{:x}:{:x}",
                u16::from_be_bytes([a, b]),
                u16::from_be_bytes([c, d])
            )
        };
        let v6 = |address: IpAddr| {
            let groups = Ipv6Addr::from_bits(bits(address)).segments();
            let nibbles = Vec::from_iter(
                format!("{:032x}", bits(address))
                    .chars()
                    .rev()
                    .map(String::from),
            );
            let [short, long] =
                [1, 4].map(|width| groups.map(|it| format!("{it:0width$x}")).join(":"));
            format!(
                "{address} [{address}]:443 ip:{address}: {short} {} {}.ip6.arpa",
                long.to_uppercase(),
                nibbles.join(".")
            )
        };
        for old in [
            "10.20.30.40",
            "93.184.216.34",
            "2a09:bac5:111:105::1a:89",
            "fd12:abcd::1",
        ] {
            let spell = |it: IpAddr| if it.is_ipv4() { v4(it) } else { v6(it) };
            assert_ne!(map(old).to_string(), old);
            assert_eq!(
                rewriter.rewrite(&spell(old.parse().unwrap()), today()),
                spell(map(old))
            );
        }
    }
}

#[test]
fn special_addresses_and_what_only_looks_like_one_stay() {
    let rewriter = rewriter_of(&[], &[], 3);
    for text in [
        "127.0.0.1 0.0.0.0 169.254.169.254 224.0.0.251 255.255.255.0 0.0.0.0/0 10.0.0.0/8 192.168.0.0/16",
        "::1 fe80::1c2d:3e4f%eth0 ff02::fb fd00:ec2::254",
        "Mozilla/5.0 (rv:1.8.1.16) Chrome/144.0.0.0 Edg/120.0.22.91",
        "aws-cli/2.15.0 Python/3.11.6 Linux/5.10.0.1",
        r#"Version=4.0.0.0 "FileVersion":"10.2.3.4" v1.2.3.4 App_5.6.7.8_x64 C:\Update\5.3.35.45\a.exe"#,
        "1.3.6.1.5.5.7.3.1 2.5.29.15 1.2.840.113549.1.1.11 300.1.2.3",
        "24:91:bd:84:9a:6f:10:50:82:50:47:a5:2f:e7:96:a3 00:00:5e:00:53:01 09:15:02 std::bad Add::Face",
    ] {
        assert_eq!(rewriter.rewrite(text, today()), text);
    }
}
