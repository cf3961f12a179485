//! Which run directories use a folder of residues. Several may share one `--proof-dir`, and test the
//! same exponent, so each leaves a note there with its computer and its path.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{self, atomic, folder_of};
use crate::rundir::names;
use crate::sys::real_path;

const PREFIX: &str = ".used-by-";

/// A note's name leaves out the computer, since a cluster resumes a run directory on any node.
fn note_path(folder: &Path, dir: &Path) -> PathBuf {
    let dir = real_path(dir).unwrap_or(dir.into());
    folder.join(format!("{PREFIX}{:08x}", crc32fast::hash(dir.as_os_str().as_encoded_bytes())))
}

fn computer() -> String {
    gethostname::gethostname().display().to_string()
}

/// Whether `folder` is under the run directory `dir`'s own folder for the exponent.
fn is_within(folder: &Path, dir: &Path) -> bool {
    real_path(folder_of(folder_of(folder))).ok() == real_path(dir).ok()
}

/// Notes that the run directory `dir` uses `folder`.
pub fn join(folder: &Path, dir: &Path) -> Result<()> {
    if is_used(folder, dir) {
        return Ok(());
    }
    let note = format!("{}\n{}", computer(), real_path(dir).unwrap_or(dir.into()).display());
    atomic::replace(&note_path(folder, dir), &[note.as_bytes()])
}

pub fn own_note(folder: &Path, dir: &Path) -> Option<PathBuf> {
    Some(note_path(folder, dir)).filter(|note| note.is_file())
}

pub fn is_used(folder: &Path, dir: &Path) -> bool {
    is_within(folder, dir) || own_note(folder, dir).is_some()
}

/// Whether a run directory other than `dir` uses `folder`, which may even lie within that one.
pub fn has_others(folder: &Path, dir: &Path) -> bool {
    let is_checkpoint = |name: &str| names::split_checkpoint(name).is_some();
    let is_theirs =
        !is_within(folder, dir) && !files::matching(folder_of(folder), is_checkpoint).is_empty();
    let own = note_path(folder, dir);
    let notes = files::matching(folder, |name| name.starts_with(PREFIX));
    is_theirs || notes.iter().any(|note| *note != own && !is_stale(note))
}

/// Whether the note is of a run directory on this computer that has been moved or deleted.
fn is_stale(note: &Path) -> bool {
    let text = fs::read_to_string(note).unwrap_or_default();
    text.split_once('\n').is_some_and(|(host, dir)| host == computer() && !Path::new(dir).exists())
}
