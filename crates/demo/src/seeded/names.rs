//! The names and public addresses of a seed. They are shuffled once and then dealt, so an
//! attacker's look like everybody else's, and nobody else has them.

use fastrand::Rng;

use crate::company::Machine;
use crate::draw::{pick, shuffled};

/// No first word ends another and no second word starts another, so no name holds another.
const FIRST_WORDS: &str = include_str!("first_words.txt");
const SECOND_WORDS: &str = include_str!("second_words.txt");
const DOCUMENTATION_NETWORKS: [&str; 3] = ["192.0.2", "198.51.100", "203.0.113"];

pub(super) const COUNTRIES: [&str; 12] = [
    "GB", "DE", "NL", "FR", "ES", "PL", "SE", "IE", "PT", "IN", "AE", "BR",
];
pub(super) const REGIONS: [&str; 10] = [
    "us-east-1",
    "us-east-2",
    "us-west-2",
    "eu-west-1",
    "eu-west-2",
    "eu-central-1",
    "eu-north-1",
    "ap-south-1",
    "sa-east-1",
    "me-south-1",
];
pub(super) const DEPARTMENTS: [&str; 9] = [
    "Finance",
    "Sales",
    "Legal",
    "Support",
    "Design",
    "Logistics",
    "Marketing",
    "Purchasing",
    "Research",
];

/// Two words that can name anything: a domain, a program, a task, a bucket.
#[derive(Clone, Copy)]
pub(super) struct Name(&'static str, &'static str);

impl Name {
    pub(super) fn joined(self) -> String {
        format!("{}{}", self.0, self.1)
    }

    pub(super) fn dashed(self) -> String {
        format!("{}-{}", self.0, self.1)
    }

    pub(super) fn title(self) -> String {
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        capital(self.0) + &capital(self.1)
    }

    pub(super) fn domain(self) -> String {
        format!("{}.example", self.dashed())
    }

    pub(super) fn site(self, rng: &mut Rng, address: impl Into<String>) -> Machine {
        let host = pick(
            rng,
            &["www", "api", "cdn", "app", "static", "updates", "portal"],
        );
        Machine::new(format!("{host}.{}", self.domain()), address)
    }

    /// The path of this program under `folder`.
    pub(super) fn program(self, folder: &str) -> String {
        format!(r"{folder}\{}\{}.exe", self.title(), self.joined())
    }

    pub(super) fn secret(self) -> String {
        format!("prod/{}/{}", self.0, self.1)
    }
}

/// Cards that are dealt in order. A deck is never empty, and starts again if it runs out.
pub(super) struct Deck<T> {
    cards: Vec<T>,
    dealt: usize,
}

impl<T: Clone> Deck<T> {
    pub(super) fn new(rng: &mut Rng, cards: impl IntoIterator<Item = T>) -> Self {
        Self {
            cards: shuffled(rng, cards),
            dealt: 0,
        }
    }

    pub(super) fn deal(&mut self) -> T {
        self.dealt += 1;
        self.cards[(self.dealt - 1) % self.cards.len()].clone()
    }

    fn split_off(&mut self, count: usize) -> Self {
        Self {
            cards: self.cards.split_off(self.cards.len() - count),
            dealt: 0,
        }
    }

    pub(super) fn rest(mut self) -> Vec<T> {
        self.cards.split_off(self.dealt)
    }
}

pub(super) struct Names {
    pub(super) words: Deck<Name>,
    pub(super) addresses: Deck<String>,
    /// Staff numbers, which keep accounts apart.
    numbers: Deck<u32>,
    account_style: u8,
}

impl Names {
    pub(super) fn new(rng: &mut Rng) -> Self {
        let words = FIRST_WORDS
            .lines()
            .flat_map(|first| SECOND_WORDS.lines().map(move |second| Name(first, second)));
        let addresses = DOCUMENTATION_NETWORKS
            .iter()
            .flat_map(|network| (1..=254).map(move |host| format!("{network}.{host}")));
        Self {
            words: Deck::new(rng, words),
            addresses: Deck::new(rng, addresses),
            numbers: Deck::new(rng, 100..1000),
            account_style: rng.u8(..5),
        }
    }

    /// Sets a share aside, so that how much of it is used changes no other name.
    pub(super) fn split_off(&mut self) -> Self {
        Self {
            words: self.words.split_off(300),
            addresses: self.addresses.split_off(100),
            numbers: self.numbers.split_off(100),
            account_style: self.account_style,
        }
    }

    pub(super) fn account(&mut self, department: &str) -> String {
        let (department, number) = (department.to_lowercase(), self.numbers.deal());
        match self.account_style {
            0 => format!("{department}{number}"),
            1 => format!("{department}.{number}"),
            2 => format!("{department:.3}-{number}"),
            3 => format!("u_{number}0"),
            _ => format!("emp-{number}"),
        }
    }
}

pub(super) fn browser_agent(rng: &mut Rng) -> String {
    let system = pick(
        rng,
        &[
            "Windows NT 10.0; Win64; x64",
            "Macintosh; Intel Mac OS X 10_15_7",
            "X11; Linux x86_64",
        ],
    );
    let version = rng.u16(109..148);
    if rng.bool() {
        format!("Mozilla/5.0 ({system}; rv:{version}.0) Gecko/20100101 Firefox/{version}.0")
    } else {
        format!(
            "Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Safari/537.36"
        )
    }
}

pub(super) fn library_agent(rng: &mut Rng) -> String {
    let library = pick(
        rng,
        &[
            "curl/8",
            "python-requests/2",
            "Wget/1",
            "okhttp/4",
            "axios/1",
        ],
    );
    format!("{library}.{}.{}", rng.u8(..30), rng.u8(..6))
}

pub(super) fn aws_agent(rng: &mut Rng) -> String {
    let client = pick(
        rng,
        &["aws-cli/2", "Boto3/1", "aws-sdk-go-v2/1", "aws-sdk-js/3"],
    );
    let system = pick(rng, &["Windows", "Linux", "Darwin"]);
    format!("{client}.{}.{} OS/{system}", rng.u8(10..36), rng.u8(..30))
}

/// A folder into which a program can install itself without an administrator.
pub(super) fn user_folder(rng: &mut Rng) -> &'static str {
    pick(
        rng,
        &[
            r"AppData\Roaming",
            r"AppData\Local",
            r"AppData\Local\Programs",
            r"AppData\Local\Temp",
        ],
    )
}
