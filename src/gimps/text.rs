//! Text files as editors on any system save them, edited without touching other lines.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::read_start;
use crate::error::{Error, Result};

/// Room for some 200,000 jobs.
pub const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    /// UTF-8, or any other extension of ASCII.
    Bytes,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    fn width(self) -> usize {
        if self == Self::Bytes { 1 } else { 2 }
    }

    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Bytes => text.into(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    fn unit(self, bytes: &[u8]) -> u16 {
        match (self, bytes) {
            (Self::Bytes, &[byte]) => byte.into(),
            (Self::Utf16Le, &[low, high]) | (Self::Utf16Be, &[high, low]) => {
                u16::from_le_bytes([low, high])
            }
            _ => char::REPLACEMENT_CHARACTER as u16,
        }
    }

    fn decode(self, bytes: &[u8]) -> String {
        if self == Self::Bytes {
            return String::from_utf8_lossy(bytes).into_owned();
        }
        String::from_utf16_lossy(&bytes.chunks(2).map(|unit| self.unit(unit)).collect::<Vec<_>>())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    /// Without the line's ending and the blanks around it.
    pub text: String,
    /// The line's bytes, with its ending.
    range: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    bytes: Vec<u8>,
    encoding: Encoding,
    /// Length of the byte order mark.
    mark: usize,
}

impl Text {
    pub fn new(bytes: Vec<u8>) -> Self {
        let (encoding, mark) = match bytes[..] {
            [0xef, 0xbb, 0xbf, ..] => (Encoding::Bytes, 3),
            [0xff, 0xfe, ..] => (Encoding::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Encoding::Utf16Be, 2),
            [1..=127, 0, 1..=127, 0, ..] => (Encoding::Utf16Le, 0),
            [0, 1..=127, 0, 1..=127, ..] => (Encoding::Utf16Be, 0),
            _ => (Encoding::Bytes, 0),
        };
        Self { bytes, encoding, mark }
    }

    /// A missing file reads as an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        match read_start(path, MAX_FILE_BYTES + 1) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::storage("read", path, &cause))
            }
            Ok(bytes) if bytes.len() > MAX_FILE_BYTES => Err(Error::Input(format!(
                "{} is larger than the limit of {} MiB",
                path.display(),
                MAX_FILE_BYTES >> 20
            ))),
            bytes => Ok(Self::new(bytes.unwrap_or_default())),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Lines end in LF, CRLF or CR.
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        let (width, mut start) = (self.encoding.width(), self.mark);
        let unit = move |at: usize| self.bytes.get(at..at + width).map(|u| self.encoding.unit(u));
        (1..).map_while(move |number| {
            let ends_line = |&at: &usize| match unit(at) {
                Some(0x0d) => unit(at + width) != Some(0x0a),
                other => other == Some(0x0a),
            };
            let ending = (start..self.bytes.len()).step_by(width).find(ends_line);
            let range = start..ending.map_or(self.bytes.len(), |at| at + width);
            start = range.end;
            let text =
                self.encoding.decode(&self.bytes[range.clone()]).trim_matches(is_blank).into();
            (!range.is_empty()).then_some(Line { number, text, range })
        })
    }

    pub fn remove(&mut self, line: &Line) {
        self.bytes.drain(line.range.clone());
    }

    /// Puts `prefix` in front of `line`.
    pub fn prefix(&mut self, line: &Line, prefix: &str) {
        self.bytes.splice(line.range.start..line.range.start, self.encoding.encode(prefix));
    }

    /// Adds a last line, with the ending that the file uses.
    pub fn push(&mut self, line: &str) {
        self.bytes.resize(self.bytes.len().next_multiple_of(self.encoding.width()), 0);
        let crlf = self.encoding.encode("\r\n");
        let windows = self.bytes.windows(crlf.len()).any(|window| window == crlf);
        let ending = if windows { crlf } else { self.encoding.encode("\n") };
        let ended = ["\n", "\r"].iter().any(|end| self.bytes.ends_with(&self.encoding.encode(end)));
        if !ended && self.bytes.len() > self.mark {
            self.bytes.extend(&ending);
        }
        self.bytes.extend(self.encoding.encode(line));
        self.bytes.extend(ending);
    }
}

/// Joined files have byte order marks inside, and DOS editors end a file with Ctrl-Z.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\x1a')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &Text) -> Vec<String> {
        text.lines().map(|line| line.text).collect()
    }

    #[test]
    fn a_line_added_after_half_a_character_stays_whole() {
        let mut text = Text::new(b"\xfe\xff\x00\x00\n".to_vec());
        text.push("PRP=86249");
        assert_eq!(texts(&text).last().unwrap(), "PRP=86249");
    }

    #[test]
    fn edits_leave_other_lines_byte_for_byte() {
        for encoding in [Encoding::Bytes, Encoding::Utf16Le, Encoding::Utf16Be] {
            for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r\n")] {
                let file =
                    |lines: &str| encoding.encode(&(mark.to_owned() + &lines.replace('|', end)));
                let mut text = Text::new(file("one|  twö \t||three"));
                assert_eq!(texts(&text), ["one", "twö", "", "three"]);
                let first = text.lines().next().unwrap();
                text.remove(&first);
                assert_eq!(text.bytes(), file("  twö \t||three"));
                text.push("four");
                assert_eq!(text.bytes(), file("  twö \t||three|four|"));
            }
        }
    }

    #[test]
    fn old_line_endings_and_code_pages_are_read() {
        let text = Text::new(b"# caf\xe9\rTest=11\r\x1a".to_vec());
        assert_eq!(texts(&text), ["# caf\u{fffd}", "Test=11", ""]);
    }
}
