//! The form of the journal's notes: JSON with a version.

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;
use crate::files::record::Versioned;
use crate::rundir::names::JOURNAL;

const VERSION: u32 = 1;

/// A note is padded to this length.
pub const NOTE_BYTES: usize = 1024;

const MAX_BYTES: usize = 1 << 16;

pub fn to_json(content: &impl Serialize) -> String {
    serde_json::to_string(&Versioned { version: VERSION, content }).expect("notes are plain data")
}

pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    // What follows is padding, or the end of a longer note.
    let read: Versioned<T> =
        serde_json::Deserializer::from_slice(bytes).into_iter().next()?.ok()?;
    (read.version == VERSION).then_some(read.content)
}

/// `None` if the note is missing, or cannot be understood.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    from_json(&files::read_start(path, MAX_BYTES).ok()?)
}

/// The notes in the journal of `dir` whose names have this `prefix`.
pub fn all<T: DeserializeOwned>(dir: &Path, prefix: &str) -> Vec<T> {
    let paths = files::matching(&dir.join(JOURNAL), |name| name.starts_with(prefix));
    paths.iter().filter_map(|path| read(path)).collect()
}

/// Writes a note over the last, which unlike a new file never waits for the disk.
pub fn overwrite(path: &Path, note: &str) {
    let note = format!("{note:NOTE_BYTES$}");
    let _ = files::open_lock(path).and_then(|mut file| file.write_all(note.as_bytes()));
}
