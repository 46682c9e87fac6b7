//! Stops a stream of JSON that is too long, too deep or has too long a string, before the parser spends memory on it.

use std::io::{self, Read};

pub const MAX_BYTES: u64 = 1 << 30;
/// The parser holds a whole string in memory, unless it is told to skip it.
const MAX_STRING_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 500;

pub fn too_large() -> String {
    "it is over the limit of 1 GiB".into()
}

pub struct Bounded<R> {
    source: R,
    bytes: u64,
    depth: usize,
    in_string: bool,
    string_bytes: usize,
    escaped: bool,
}

impl<R> Bounded<R> {
    pub fn new(source: R) -> Self {
        Self { source, bytes: 0, depth: 0, in_string: false, string_bytes: 0, escaped: false }
    }
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Filled completely, so that the first read is enough to tell what kind of file this is.
        let count = io::copy(&mut self.source.by_ref().take(buffer.len() as u64), &mut &mut *buffer)? as usize;
        self.bytes += count as u64;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(too_large()));
        }
        for byte in &buffer[..count] {
            self.string_bytes = if self.in_string { self.string_bytes + 1 } else { 0 };
            if self.string_bytes > MAX_STRING_BYTES {
                return Err(io::Error::other("one of its strings is over the limit of 64 MiB"));
            }
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.escaped = *byte == b'\\',
                b'[' | b'{' if self.depth == MAX_DEPTH => {
                    return Err(io::Error::other(format!("it is nested more than {MAX_DEPTH} deep")));
                }
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(count)
    }
}
