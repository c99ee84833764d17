//! Unpacks gzip of one or more members.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// Unlike flate2's `MultiGzDecoder`, this accepts the zeros that fill a tape or disk block.
pub(crate) struct Gunzip<'a>(GzDecoder<Box<dyn BufRead + 'a>>);

impl<'a> Gunzip<'a> {
    pub(crate) fn new(packed: impl BufRead + 'a) -> Self {
        Self(GzDecoder::new(Box::new(packed)))
    }
}

impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.0.read(buffer)?;
            let packed = self.0.get_mut();
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            while packed.fill_buf()?.first() == Some(&0) {
                packed.consume(1);
            }
            if packed.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let next_member = std::mem::replace(packed, Box::new(io::empty()));
            self.0.reset(next_member);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Write};

    use flate2::{Compression, GzBuilder};

    use super::*;

    const READ_BYTES: usize = 32 << 10;

    fn gunzip(archive: &[u8]) -> Gunzip<'_> {
        Gunzip::new(BufReader::with_capacity(READ_BYTES, archive))
    }

    fn member(content: &[u8]) -> Vec<u8> {
        let mut encoder = GzBuilder::new()
            .filename("a.log")
            .write(Vec::new(), Compression::none());
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn a_member_may_end_anywhere_in_a_read_and_a_cut_one_is_an_error() {
        for length in READ_BYTES - 70..READ_BYTES {
            let first = vec![b'x'; length];
            let archive = [member(&first), member(b""), member(b"end")].concat();
            let padded = [&archive[..], &[0; 512]].concat();
            let mut content = Vec::new();
            gunzip(&padded).read_to_end(&mut content).unwrap();
            assert_eq!(content, [&first[..], b"end"].concat());

            let cut = &archive[..archive.len() - 1 - length % 20];
            let error = gunzip(cut).read_to_end(&mut content).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
        }
    }
}
