//! The SQL functions: each applies one of `livefire_logs`'s to a batch of rows.

use std::borrow::Cow;

use livefire_duck::{Arguments, Body, ScalarFunction, TextMap};
use livefire_logs::search::{IpTerm, Term};
use livefire_logs::{
    Cidr, FieldName, decode_base64, decode_hex, decode_url, is_private_ip, is_public_suffix,
    pattern, registered_domain, text_entropy,
};

const DEFAULT_SNIPPET_WIDTH: usize = 120;

pub(crate) struct Function {
    pub(crate) scalar: ScalarFunction,
    pub(crate) description: &'static str,
    pub(crate) example: &'static str,
}

pub(crate) static FUNCTIONS: [Function; 14] = [
    Function {
        scalar: ScalarFunction {
            name: "field",
            parameters: &["raw", "name", "sourcetype"],
            optional: 1,
            body: Body::Text(field),
        },
        description: "One field as unescaped text, from JSON (a.b[0].c, also inside strings), XML, Windows text ('New Logon.Account Name'), key=value, syslog or access logs. Zeek TSV needs sourcetype. NULL if absent; never fails.",
        example: "field(raw, 'userIdentity.arn')",
    },
    Function {
        scalar: ScalarFunction {
            name: "fields",
            parameters: &["raw", "sourcetype"],
            optional: 1,
            body: Body::Map(fields),
        },
        description: "All fields, as a map.",
        example: "map_keys(fields(raw))",
    },
    Function {
        scalar: ScalarFunction {
            name: "has_text",
            parameters: &["raw", "term"],
            optional: 0,
            body: Body::Boolean(has_text),
        },
        description: "Substring search that ignores case and JSON or XML escaping; faster than ILIKE.",
        example: r"has_text(raw, 'CurrentVersion\Run')",
    },
    Function {
        scalar: ScalarFunction {
            name: "has_ip",
            parameters: &["raw", "ip"],
            optional: 0,
            body: Body::Boolean(has_ip),
        },
        description: "Whole addresses only: not 10.0.0.12.",
        example: "has_ip(raw, '10.0.0.1')",
    },
    Function {
        scalar: ScalarFunction {
            name: "pattern",
            parameters: &["text"],
            optional: 0,
            body: Body::Text(|batch| each_row(batch, |_, text| Some(pattern(&text).into()))),
        },
        description: "Masks numbers, times, addresses and ids. Group by it for kinds of message.",
        example: "pattern(raw)",
    },
    Function {
        scalar: ScalarFunction {
            name: "values_in",
            parameters: &["raw", "list"],
            optional: 0,
            body: Body::List(super::sweep::values_in),
        },
        description: "The values that raw holds, from one pass. For a lookup: (SELECT list(value ORDER BY value) FROM it).",
        example: "unnest(values_in(raw, ['a.example', '192.0.2.1']))",
    },
    Function {
        scalar: ScalarFunction {
            name: "snippet",
            parameters: &["raw", "term", "width"],
            optional: 1,
            body: Body::Text(snippet),
        },
        description: "The first match with width (120) characters around it.",
        example: "snippet(raw, 'mimikatz', 80)",
    },
    Function {
        scalar: ScalarFunction {
            name: "decode_base64",
            parameters: &["text"],
            optional: 0,
            body: Body::Text(|batch| {
                each_row(batch, |_, text| decode_base64(&text).map(Cow::Owned))
            }),
        },
        description: "Detects UTF-16, as in PowerShell -enc.",
        example: "decode_base64('aQBlAHgA')",
    },
    Function {
        scalar: ScalarFunction {
            name: "decode_hex",
            parameters: &["text"],
            optional: 0,
            body: Body::Text(|batch| each_row(batch, |_, text| decode_hex(&text).map(Cow::Owned))),
        },
        description: "Bytes that are not UTF-8 come out as \\xNN.",
        example: "decode_hex('77686F616D69')",
    },
    Function {
        scalar: ScalarFunction {
            name: "decode_url",
            parameters: &["text"],
            optional: 0,
            body: Body::Text(|batch| {
                each_row(batch, |_, text| {
                    part_of(text, |text| Some(decode_url(text)))
                })
            }),
        },
        description: "Undoes percent-encoding.",
        example: "decode_url(field(raw, 'uri'))",
    },
    Function {
        scalar: ScalarFunction {
            name: "cidr_match",
            parameters: &["cidr", "ip"],
            optional: 0,
            body: Body::Boolean(cidr_match),
        },
        description: "IPv4 or IPv6.",
        example: "cidr_match('10.0.0.0/8', field(raw, 'src_ip'))",
    },
    Function {
        scalar: ScalarFunction {
            name: "is_private_ip",
            parameters: &["ip"],
            optional: 0,
            body: Body::Boolean(|batch| each_row(batch, |_, text| is_private_ip(&text))),
        },
        description: "Private, loopback or link-local.",
        example: "NOT is_private_ip(field(raw, 'dest_ip'))",
    },
    Function {
        scalar: ScalarFunction {
            name: "text_entropy",
            parameters: &["text"],
            optional: 0,
            body: Body::Double(|batch| each_row(batch, |_, text| Some(text_entropy(&text)))),
        },
        description: "Bits per character.",
        example: "text_entropy(field(raw, 'query', sourcetype))",
    },
    Function {
        scalar: ScalarFunction {
            name: "registered_domain",
            parameters: &["name"],
            optional: 0,
            body: Body::Text(|batch| {
                each_row(batch, |_, text| registered_domain(&text).map(Cow::Owned))
            }),
        },
        description: "The public suffix and one label.",
        example: "registered_domain('a.b.example.co.uk')",
    },
];

/// The first version of the aids gave NULL for a name that is itself a public suffix.
pub(crate) static FIRST_REGISTERED_DOMAIN: ScalarFunction = ScalarFunction {
    name: "registered_domain",
    parameters: &["name"],
    optional: 0,
    body: Body::Text(|batch| {
        each_row(batch, |_, text| {
            let domain = registered_domain(&text).filter(|domain| !is_public_suffix(domain));
            domain.map(Cow::Owned)
        })
    }),
};

fn field(arguments: &Arguments) -> Vec<Option<Cow<'_, str>>> {
    let mut name = Prepared::new(FieldName::new);
    each_row(arguments, |row, raw| {
        let (name, sourcetype) = (name.of(arguments.text(1, row)?), arguments.text(2, row));
        part_of(raw, |raw| name.read(raw, sourcetype.as_deref()))
    })
}

fn fields(arguments: &Arguments) -> Vec<Option<TextMap<'_>>> {
    each_row(arguments, |row, raw| {
        let sourcetype = arguments.text(1, row);
        Some(match raw {
            Cow::Borrowed(raw) => livefire_logs::fields(raw, sourcetype.as_deref()),
            Cow::Owned(raw) => livefire_logs::fields(&raw, sourcetype.as_deref())
                .into_iter()
                .map(|(name, value)| (name, Cow::Owned(value.into_owned())))
                .collect(),
        })
    })
}

fn has_text(arguments: &Arguments) -> Vec<Option<bool>> {
    let mut term = Prepared::new(Term::new);
    each_row(arguments, |row, raw| {
        Some(term.of(arguments.text(1, row)?).is_in(&raw))
    })
}

fn has_ip(arguments: &Arguments) -> Vec<Option<bool>> {
    let mut address = Prepared::new(IpTerm::new);
    each_row(arguments, |row, raw| {
        Some(address.of(arguments.text(1, row)?).as_ref()?.is_in(&raw))
    })
}

fn snippet(arguments: &Arguments) -> Vec<Option<Cow<'_, str>>> {
    let mut term = Prepared::new(Term::new);
    each_row(arguments, |row, raw| {
        // The conversion saturates: a negative width is 0, and a huge one is the whole event.
        let width = arguments
            .text(2, row)
            .and_then(|width| width.parse::<f64>().ok());
        let width = width.map_or(DEFAULT_SNIPPET_WIDTH, |width| width as usize);
        term.of(arguments.text(1, row)?)
            .snippet(&raw, width)
            .map(Cow::Owned)
    })
}

fn cidr_match(arguments: &Arguments) -> Vec<Option<bool>> {
    let mut block = Prepared::new(Cidr::parse);
    each_row(arguments, |row, cidr| {
        block.of(cidr).as_ref()?.contains(&arguments.text(1, row)?)
    })
}

/// Calls `compute` with each row's number and first argument. Where that is NULL, so is the result.
fn each_row<'a, T>(
    arguments: &'a Arguments,
    mut compute: impl FnMut(usize, Cow<'a, str>) -> Option<T>,
) -> Vec<Option<T>> {
    (0..arguments.row_count())
        .map(|row| compute(row, arguments.text(0, row)?))
        .collect()
}

/// What `read` finds in `text`, which is copied only if `text` is a temporary.
fn part_of<'a>(
    text: Cow<'a, str>,
    read: impl for<'t> FnOnce(&'t str) -> Option<Cow<'t, str>>,
) -> Option<Cow<'a, str>> {
    match text {
        Cow::Borrowed(text) => read(text),
        Cow::Owned(text) => read(&text).map(|part| Cow::Owned(part.into_owned())),
    }
}

/// An argument that is costly to prepare, and nearly always the same as in the row before.
struct Prepared<'a, T> {
    prepare: fn(&str) -> T,
    last: Option<(Cow<'a, str>, T)>,
}

impl<'a, T> Prepared<'a, T> {
    fn new(prepare: fn(&str) -> T) -> Self {
        Self {
            prepare,
            last: None,
        }
    }

    fn of(&mut self, text: Cow<'a, str>) -> &T {
        self.last
            .take_if(|(last, _)| !std::ptr::eq::<str>(&**last, &*text) && *last != text);
        let (_, prepared) = self.last.get_or_insert_with(|| {
            let prepared = (self.prepare)(&text);
            (text, prepared)
        });
        prepared
    }
}
