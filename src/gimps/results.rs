//! Results files. Whoever changes one must hold AutoPrimeNet's lock on it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytes;
use serde::de::IgnoredAny;

use super::result::ResultLine;
use super::text::is_blank;
use crate::error::{Error, Result};
use crate::files::{self, atomic, read_start};
use crate::residue::Exponent;
use crate::sys;

/// A line that is longer than this is read in pieces, none of which is a result.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The results files of a folder, AutoPrimeNet's of sent lines among them.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    files::matching(folder, |name| name.starts_with("results") && name.ends_with(".txt"))
}

/// The file from byte `start` to its present end, and nothing if it is missing.
fn open(path: &Path, start: u64) -> io::Result<Box<dyn Read>> {
    let mut file = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Box::new(io::empty())),
        file => file?,
    };
    // A file that is shorter than `start` has been cut since its length was noted.
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(if start <= length { start } else { 0 }))?;
    // A device or a pipe has the length 0, and may have no end.
    Ok(Box::new(file.take(length)))
}

/// Gives `each` the lines from byte `start` on that are not blank, one in memory at a time.
fn scan(path: &Path, start: u64, mut each: impl FnMut(&str)) -> Result<()> {
    let mut attempt = || {
        let decoded = DecodeReaderBytes::new(open(path, start)?);
        let (mut file, mut piece) = (BufReader::new(decoded), Vec::new());
        while file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut piece)? > 0 {
            let text = String::from_utf8_lossy(&piece);
            let lines = text.split('\r').map(|line| line.trim_matches(is_blank));
            lines.filter(|line| !line.is_empty()).for_each(&mut each);
            piece.clear();
        }
        Ok(())
    };
    attempt().map_err(|cause| Error::storage("read", path, &cause))
}

/// Gives `each` the results in a file, with the text of their lines. Returns the number of other
/// lines, which hold no result that we can read.
pub fn each(path: &Path, mut each: impl FnMut(&str, ResultLine)) -> Result<usize> {
    let mut unreadable = 0;
    scan(path, 0, |line| match ResultLine::parse(line) {
        Some(result) => each(line, result),
        // mfaktc and Prime95 write the time in brackets above a result.
        None if line.starts_with('#') || line.starts_with('[') && line.ends_with(']') => (),
        None => unreadable += 1,
    })?;
    Ok(unreadable)
}

/// The results of `p` in a file, each with its line. It ends at a failed read.
pub fn read(path: &Path, p: Exponent) -> Vec<(String, ResultLine)> {
    let (digits, mut found) = (p.to_string(), Vec::new());
    let _ = scan(path, 0, |line| {
        let result = line.contains(&digits).then(|| ResultLine::parse(line)).flatten();
        let result = result.filter(|result| result.exponent == p.get());
        found.extend(result.map(|result| (line.to_owned(), result)));
    });
    found
}

/// Whether `line` is in the file after its first `known` bytes.
pub fn has(path: &Path, line: &str, known: u64) -> Result<bool> {
    let mut found = false;
    scan(path, known, |old| found |= old == line).map(|()| found)
}

/// Whether the file has the byte order mark of UTF-16, as PowerShell leaves one that it has copied.
pub fn is_utf16(path: &Path) -> bool {
    path.is_file() && read_start(path, 2).is_ok_and(|start| Encoding::for_bom(&start).is_some())
}

/// Turns a file in UTF-16 into UTF-8, but only if every line of it decodes to JSON.
pub fn recode(path: &Path) -> Result<()> {
    let mut is_json = true;
    scan(path, 0, |line| is_json &= serde_json::from_str::<IgnoredAny>(line).is_ok())?;
    if !is_json {
        let advice = "mixes UTF-16 results with other text: move it away, or save it as UTF-8";
        return Err(Error::Storage(format!("{} {advice}", path.display())));
    }
    let old = fs::read(path).map_err(|cause| Error::storage("read", path, &cause))?;
    atomic::replace(
        &sys::real_path(path).unwrap_or(path.into()),
        &[UTF_8.decode(&old).0.as_bytes()],
    )
}

/// Appends `line` on a line of its own, and syncs it. Gives whether the line before is torn.
pub fn append(path: &Path, line: &str) -> Result<bool> {
    let attempt = || {
        let (mut file, mut tail) = (files::append(path)?, Vec::new());
        let length = file.metadata()?.len();
        open(path, length.saturating_sub(MAX_LINE_BYTES))?.read_to_end(&mut tail)?;
        let unfinished = tail.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let whole = format!("{line}\n");
        // A power cut may have left the start of this very line.
        let rest = whole.as_bytes().strip_prefix(unfinished);
        let bytes = rest.map_or_else(|| format!("\n{whole}").into_bytes(), Vec::from);
        // Half a line would stop AutoPrimeNet from reporting any result.
        let written = file.write_all(&bytes).and_then(|()| file.sync_all());
        written.inspect_err(|_| drop(sys::truncate(path, length)))?;
        sys::sync_folder(files::folder_of(path))?;
        let before = String::from_utf8_lossy(unfinished);
        let before = before.trim_matches(is_blank);
        Ok(rest.is_none() && before.starts_with('{') && !before.ends_with('}'))
    };
    attempt().map_err(|cause| Error::storage("write", path, &cause))
}
