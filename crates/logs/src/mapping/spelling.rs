//! Makes one spelling of the values that products write in different ways.

use std::borrow::Cow;

use super::value::{lowered, part_of};
use crate::network::{bare_address, shortest_form, without_port};

/// What a column holds, which decides how products' spellings of it are made one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    /// A word or a digest, in lower case.
    Lower,
    /// A protocol, a type of DNS record or a DNS reply code: by its name, if a log gives its number.
    Code(&'static Codes),
    /// A whole number, which a log may write in hex.
    Number,
    /// An account's name, without a Windows domain before it.
    User,
    /// An address, without its port. Other text stays, such as the name of a cloud's service.
    Address,
    /// A host's name or address, without a port.
    Host,
    /// A name in the DNS, in lower case and without a dot at its end.
    Domain,
    /// The last part of a path.
    FileName,
    /// All the field's values, parted by commas.
    List,
}

impl Kind {
    pub(super) fn normalise(self, text: Cow<'_, str>) -> Option<Cow<'_, str>> {
        match self {
            Self::Text => Some(text),
            Self::List => {
                let each = text.split(',').map(|it| shortest_form(it.into()));
                Some(Vec::from_iter(each).join(",").into())
            }
            Self::Lower => Some(lowered(text)),
            Self::Code(codes) => Some(codes.name(&text)),
            Self::Number => {
                let digits = text.trim_ascii();
                let number = match digits.strip_prefix("0x") {
                    Some(hex) => i64::from_str_radix(hex, 16),
                    None => digits.strip_suffix(".0").unwrap_or(digits).parse(),
                };
                Some(number.ok()?.to_string().into())
            }
            Self::User => part_of(text, |it| it.rsplit('\\').next().filter(|it| *it != "-")),
            Self::Address => part_of(text, |it| bare_address(it).or(Some(it))).map(shortest_form),
            Self::Host => {
                part_of(text, |it| bare_address(it).or(Some(without_port(it)))).map(shortest_form)
            }
            Self::Domain => {
                let name = text.strip_suffix('.').filter(|it| !it.is_empty());
                Some(name.unwrap_or(&text).to_ascii_lowercase().into())
            }
            Self::FileName => part_of(text, |it| it.rsplit(['\\', '/']).next()),
        }
    }
}

/// The names that IANA gives to numbers.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Codes {
    /// Each is a number, a colon and a name.
    names: &'static str,
    in_case: Case,
}

#[derive(Debug, PartialEq, Eq)]
enum Case {
    Lower,
    Upper,
}

pub(super) static TRANSPORTS: Codes = Codes {
    names: "1:icmp 2:igmp 6:tcp 17:udp 41:ipv6 47:gre 50:esp 51:ah 58:icmpv6 132:sctp",
    in_case: Case::Lower,
};
pub(super) static RECORD_TYPES: Codes = Codes {
    names: "1:A 2:NS 5:CNAME 6:SOA 10:NULL 12:PTR 15:MX 16:TXT 28:AAAA 33:SRV 35:NAPTR 43:DS \
            48:DNSKEY 64:SVCB 65:HTTPS 252:AXFR 255:ANY 257:CAA",
    in_case: Case::Upper,
};
pub(super) static REPLY_CODES: Codes = Codes {
    names: "0:NOERROR 1:FORMERR 2:SERVFAIL 3:NXDOMAIN 4:NOTIMP 5:REFUSED",
    in_case: Case::Upper,
};

impl Codes {
    fn name(&self, written: &str) -> Cow<'static, str> {
        let mut names = self.names.split(' ').filter_map(|it| it.split_once(':'));
        match (names.find(|(number, _)| *number == written), &self.in_case) {
            (Some((_, name)), _) => name.into(),
            (None, Case::Lower) => written.to_ascii_lowercase().into(),
            (None, Case::Upper) => written.to_ascii_uppercase().into(),
        }
    }
}
