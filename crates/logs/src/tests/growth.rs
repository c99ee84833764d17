//! No input makes a function slower than linear. This compares a function with itself at two
//! sizes, so it holds on any machine; speed itself is the benchmark's subject.

use std::time::{Duration, Instant};

use proptest::prelude::*;

use super::{EVERY_FUNCTION, STARTS, pieces, seeded};

const SMALL_BYTES: usize = 1_500;
const GROWTH: u32 = 64;
/// Linear work grows 64 times and quadratic work 4,096 times; caches account for the rest.
const ALLOWED_GROWTH: u32 = 8 * GROWTH;
/// Another process can only make a run slower, so one quick run is proof enough.
const ATTEMPTS: usize = 20;

/// An event and a name, of about the given size.
type Input<'a> = dyn Fn(usize) -> (String, String) + 'a;

fn superlinear_function(input: &Input<'_>) -> Option<&'static str> {
    let (small, large) = (input(SMALL_BYTES), input(SMALL_BYTES * GROWTH as usize));
    let slow = EVERY_FUNCTION
        .iter()
        .find(|(_, call)| is_superlinear(*call, &small, &large));
    slow.map(|(name, _)| *name)
}

fn is_superlinear(call: super::Call, small: &(String, String), large: &(String, String)) -> bool {
    let time = |(raw, name): &(String, String)| {
        let started = Instant::now();
        call(raw, name);
        started.elapsed()
    };
    let baseline = (0..3).map(|_| time(small)).min().unwrap_or_default();
    let allowed = ALLOWED_GROWTH * baseline.max(Duration::from_micros(1));
    (0..ATTEMPTS).all(|_| time(large) > allowed)
}

fn filled(piece: &str, bytes: usize) -> String {
    piece.repeat(bytes / piece.len().max(1))
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(300) })]

    #[test]
    fn repeating_any_pieces_takes_linear_time(
        start in prop::sample::select(STARTS),
        first in pieces(3),
        second in pieces(3),
        name in pieces(2),
        name_grows in any::<bool>(),
    ) {
        let input = |bytes| {
            let raw = format!("{start}{}{}", filled(&first, bytes / 2), filled(&second, bytes / 2));
            (raw, if name_grows { filled(&first, bytes / 4) + &name } else { name.clone() })
        };
        prop_assert_eq!(superlinear_function(&input), None);
    }
}

#[test]
fn shapes_known_to_slow_parsers_take_linear_time() {
    let shapes: [&Input<'_>; 8] = [
        &|n| (filled("{\"b\":1,\"a\":", n), filled("a.", n / 8) + "z"),
        &|n| {
            (
                format!(
                    "{{\"{}\":{{{}\"z\":1}}}}",
                    filled("k", n),
                    filled("\"a\":1,", n)
                ),
                "z".into(),
            )
        },
        &|n| {
            (
                format!("<{0}>{1}</{0}>", filled("k", n), filled("<a>1</a>", n)),
                "a[99999]".into(),
            )
        },
        &|n| {
            (
                format!("<{} {}/>", filled("k", n), filled("a='1' ", n)),
                "z".into(),
            )
        },
        &|n| {
            (
                format!(
                    "<1>1 - - - - - [{} {}]",
                    filled("k", n),
                    filled("a=\"1\" ", n)
                ),
                "z".into(),
            )
        },
        &|n| {
            (
                filled("a", n),
                filled("a", n / 4) + "b" + &filled("a", n / 4),
            )
        },
        &|n| (filled("a\\\\", n), filled("a\\", n / 4) + "b"),
        &|n| (filled("a=1\n", n), "a[99999]".into()),
    ];
    for (number, shape) in shapes.into_iter().enumerate() {
        assert_eq!(superlinear_function(shape), None, "shape {number}");
    }
}

#[test]
fn the_check_notices_quadratic_work() {
    let quadratic: super::Call = |raw, _| {
        for start in (0..raw.len()).step_by(4) {
            std::hint::black_box(memchr::memchr(b'z', &raw.as_bytes()[start..]));
        }
    };
    let input = |bytes| (filled("a", bytes), String::new());
    assert!(is_superlinear(
        quadratic,
        &input(SMALL_BYTES),
        &input(SMALL_BYTES * GROWTH as usize)
    ));
}
