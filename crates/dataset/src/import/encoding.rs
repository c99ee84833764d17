//! From a log's bytes to its text: UTF-16 becomes UTF-8.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::import::package::Stream;
use crate::import::window::Window;

/// The text of `stream`, which starts with `head`, and the encoding that it was converted from.
pub(crate) fn decode<'a>(
    head: &[u8],
    mut stream: Stream<'a>,
) -> (Window<'a>, Option<&'static Encoding>) {
    let encoding = utf16(head);
    if encoding.is_some() {
        stream = Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .build(stream),
        );
    }
    (Window::new(stream), encoding)
}

/// The one guess at an encoding. Text that is not UTF-16 is kept byte for byte.
fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, 2)) = Encoding::for_bom(head) {
        // Text that merely starts with these two invalid bytes has no NUL; any UTF-16 log does.
        return (head.contains(&0) || head.len() == 2).then_some(encoding);
    }
    // A piece of a UTF-16 file has no mark, but three quarters of a log are ASCII.
    let (units, _) = head.as_chunks::<2>();
    [UTF_16LE, UTF_16BE].into_iter().find(|encoding| {
        let low = usize::from(*encoding == UTF_16BE);
        let is_ascii = |unit: &&[u8; 2]| matches!(unit[low], 9..=126) && unit[1 - low] == 0;
        units.iter().filter(is_ascii).count() * 4 > units.len() * 3
    })
}
