//! The passes over whole events that decide most searches.
//!
//! Each tests a block of positions with no branch, a loop that compilers turn into vector code on
//! every architecture, and looks at single positions only in a block that has a candidate.

use memchr::memmem;

const BLOCK: usize = 32;

/// At most this much of a needle is compared at each candidate, which keeps the search linear.
const HEAD: usize = 48;

/// Where `needle`, which is lower-case and not empty, first occurs, ignoring ASCII case.
pub(super) fn find_ignoring_case(text: &[u8], needle: &[u8]) -> Option<usize> {
    let head = &needle[..needle.len().min(HEAD)];
    let offsets = [0, head.len() / 2, head.len() - 1];
    // Setting this bit lowers a letter. It also confuses some other bytes, which comparing sorts out.
    let [first, middle, last] = offsets.map(|offset| head[offset] | 0x20);
    let at = find_position(
        text,
        offsets,
        |[a, b, c]| (a | 0x20 == first) & (b | 0x20 == middle) & (c | 0x20 == last),
        |at| text[at..at + head.len()].eq_ignore_ascii_case(head),
    )?;
    if head.len() == needle.len() {
        return Some(at);
    }
    memmem::find(&text[at..].to_ascii_lowercase(), needle).map(|offset| at + offset)
}

/// Whether `confirm` accepts any position at which `\u`, `&#` or a character that folds to an
/// ASCII letter may start: those are U+0130 (`C4 B0`) and U+212A (`E2 84 AA`).
pub(super) fn any_disguise(text: &[u8], confirm: impl Fn(usize) -> bool) -> bool {
    let is_candidate =
        |[a, b]: [u8; 2]| ((a == b'\\') & (b == b'u')) | ((a == b'&') & (b == b'#')) | (a >= 0xC4);
    find_position(text, [0, 1], is_candidate, confirm).is_some()
}

/// The first position that `confirm` accepts, among those whose bytes at `offsets` (ascending)
/// make a candidate.
#[inline(always)]
fn find_position<const N: usize>(
    text: &[u8],
    offsets: [usize; N],
    is_candidate: impl Fn([u8; N]) -> bool,
    confirm: impl Fn(usize) -> bool,
) -> Option<usize> {
    let positions = text.len().checked_sub(offsets[N - 1])?;
    let lanes = offsets.map(|offset| &text[offset..offset + positions]);
    let one_by_one = |mut range: std::ops::Range<usize>| {
        range.find(|&at| is_candidate(std::array::from_fn(|lane| lanes[lane][at])) && confirm(at))
    };
    let Some(last_block) = positions.checked_sub(BLOCK) else {
        return one_by_one(0..positions);
    };
    let mut next = 0;
    while next < positions {
        // The last block overlaps the one before it.
        let start = next.min(last_block);
        let blocks: [&[u8]; N] = std::array::from_fn(|lane| &lanes[lane][start..start + BLOCK]);
        let mut candidates = 0u8;
        for at in 0..BLOCK {
            candidates |= u8::from(is_candidate(std::array::from_fn(|lane| blocks[lane][at])));
        }
        if candidates != 0
            && let Some(at) = one_by_one(next..start + BLOCK)
        {
            return Some(at);
        }
        next += BLOCK;
    }
    None
}
