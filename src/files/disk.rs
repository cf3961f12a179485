//! Free space, and deleting what is no longer needed.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use crate::error::{Error, Result};
use crate::sys;

/// Bytes that we may still write at `path`, which need not exist yet. Without limit if unknown.
pub fn free_bytes(path: &Path) -> u64 {
    let mut folders = path.ancestors().chain([Path::new(".")]);
    folders.find_map(|folder| sys::free_bytes(folder).ok()).unwrap_or(u64::MAX)
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match sys::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::storage("remove", path, &cause))
        }
        _ => Ok(()),
    }
}

/// Renames a damaged file to `*.bad`.
pub fn set_aside(path: &Path) -> Result<()> {
    sys::rename(path, &path.with_extension("bad"))
        .map_err(|cause| Error::storage("rename", path, &cause))
}

/// The plain files in `folder`, and no links, that are `recognised` by their name, their length and
/// their first bytes.
pub fn recognise(folder: &Path, recognised: impl Fn(&str, u64, &[u8]) -> bool) -> Vec<PathBuf> {
    let judge = |(name, path): (String, PathBuf)| {
        let file = fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file)?;
        recognised(&name, file.len(), &super::read_start(&path, 64).ok()?).then_some(path)
    };
    super::list(folder).filter_map(judge).collect()
}

/// Removes `files` if it can, and then their folders if those are empty.
pub fn discard(files: &[PathBuf]) {
    files.iter().for_each(|file| drop(fs::remove_file(file)));
    let mut folders: Vec<_> = files.iter().map(|file| super::folder_of(file)).collect();
    folders.dedup();
    folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
}

/// The files in `folder` that [`super::atomic`] is writing, or was when it was killed.
pub fn temporary(folder: &Path) -> Vec<PathBuf> {
    let named =
        super::matching(folder, |name| name.starts_with(".lltest-") && name.ends_with(".tmp"));
    named.into_iter().filter(|path| path.is_file()).collect()
}

/// Nobody is still writing a file of this age, even by another host's clock.
pub fn is_day_old(path: &Path) -> bool {
    let age = fs::metadata(path).and_then(|file| file.modified()).map(|time| time.elapsed());
    matches!(age, Ok(Ok(age)) if age > Duration::from_secs(86400))
}
