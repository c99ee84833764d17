//! Unpacks gzip of one or more members, with decoders that are used again and again.
//!
//! A decoder's state is an aligned allocation, which glibc before 2.38 seldom reuses once freed.
//! With a new one per file, a folder of CloudTrail's small archives cost 10 KB of memory a file.

use std::cell::RefCell;
use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::GzDecoder;

const FEED_BYTES: u64 = 32 << 10;

thread_local! {
    static SPARE_DECODERS: RefCell<Vec<GzDecoder<Feed>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Gunzip<R> {
    packed: R,
    /// `None` only while it is being dropped.
    decoder: Option<GzDecoder<Feed>>,
    is_between_members: bool,
}

impl<R: Read> Gunzip<R> {
    pub(crate) fn new(packed: R) -> Self {
        let spare = SPARE_DECODERS.with_borrow_mut(Vec::pop);
        let mut decoder = spare.unwrap_or_else(|| GzDecoder::new(Feed::default()));
        decoder.reset(Feed::default());
        Self {
            packed,
            decoder: Some(decoder),
            is_between_members: false,
        }
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(decoder) = self.decoder.as_mut().filter(|_| !buffer.is_empty()) else {
            return Ok(0);
        };
        loop {
            if self.is_between_members {
                if !decoder.get_mut().skip_padding(&mut self.packed)? {
                    return Ok(0);
                }
                let feed = std::mem::take(decoder.get_mut());
                decoder.reset(feed);
                self.is_between_members = false;
            }
            match decoder.read(buffer) {
                Ok(0) => self.is_between_members = true,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    decoder.get_mut().refill(&mut self.packed)?;
                }
                outcome => return outcome,
            }
        }
    }
}

impl<R> Drop for Gunzip<R> {
    fn drop(&mut self) {
        SPARE_DECODERS.with_borrow_mut(|spares| spares.extend(self.decoder.take()));
    }
}

/// A decoder's input. It borrows no file, so that it can outlive one: it asks for more by
/// answering `WouldBlock`.
#[derive(Default)]
struct Feed {
    bytes: Vec<u8>,
    used: usize,
    is_last: bool,
}

impl Feed {
    fn refill(&mut self, packed: impl Read) -> io::Result<()> {
        self.bytes.clear();
        self.used = 0;
        self.is_last = packed.take(FEED_BYTES).read_to_end(&mut self.bytes)? == 0;
        Ok(())
    }

    /// Skips the zeros that fill a tape or disk block, and says whether anything follows.
    fn skip_padding(&mut self, packed: &mut impl Read) -> io::Result<bool> {
        while !self.is_last {
            if let Some(zeros) = self.bytes[self.used..].iter().position(|byte| *byte != 0) {
                self.used += zeros;
                return Ok(true);
            }
            self.refill(&mut *packed)?;
        }
        Ok(false)
    }
}

impl BufRead for Feed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match &self.bytes[self.used..] {
            [] if !self.is_last => Err(ErrorKind::WouldBlock.into()),
            rest => Ok(rest),
        }
    }

    fn consume(&mut self, count: usize) {
        self.used += count;
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, GzBuilder};

    use super::*;

    fn member(content: &[u8]) -> Vec<u8> {
        let mut encoder = GzBuilder::new()
            .filename("a.log")
            .write(Vec::new(), Compression::none());
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn a_member_may_end_anywhere_in_a_feed_and_a_cut_one_is_an_error() {
        for length in FEED_BYTES as usize - 70..FEED_BYTES as usize {
            let first = vec![b'x'; length];
            let archive = [member(&first), member(b""), member(b"end")].concat();
            let padded = [&archive[..], &[0; 512]].concat();
            let mut content = Vec::new();
            Gunzip::new(&padded[..]).read_to_end(&mut content).unwrap();
            assert_eq!(content, [&first[..], b"end"].concat());

            let cut = &archive[..archive.len() - 1 - length % 20];
            let error = Gunzip::new(cut).read_to_end(&mut content).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
        }
    }
}
