//! Files that survive a power cut.

pub mod atomic;
pub(crate) mod disk;
mod place;
pub mod record;
pub mod sealed;

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub use place::Place;

use crate::sys;

/// At most `limit` bytes of a file.
pub fn read_start(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The name and the path of each entry of `folder`. A folder that cannot be read has none.
pub fn list(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path()))
}

/// The entries of `folder` whose names are `wanted`, in order.
pub fn matching(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut paths: Vec<_> = list(folder).filter(|(name, _)| wanted(name)).map(|e| e.1).collect();
    paths.sort();
    paths
}

/// Whether a process holds the lock on this file. It creates nothing.
pub fn is_locked(path: &Path) -> bool {
    let file = File::open(path);
    file.is_ok_and(|file| matches!(sys::try_lock_shared(&file), Err(TryLockError::WouldBlock)))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The absolute path, through any links, that a file will have once it and its folders exist.
pub fn destination(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or(path.into()).components() {
        if part == Component::ParentDir {
            place.pop();
        } else {
            place.push(part);
        }
        // A drive's letter alone stands for the current folder on that drive.
        if place.is_absolute() {
            place = sys::real_path(&place).unwrap_or(place);
        }
    }
    place
}

/// Runs `open`, which may create `path`. What is new belongs to its folder's owner, even under sudo.
fn owned<T>(path: &Path, open: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let is_new = fs::symlink_metadata(path).is_err();
    let opened = open()?;
    if is_new {
        sys::inherit_owner(path, folder_of(path));
    }
    Ok(opened)
}

/// Opens or creates a file, to add to its end.
pub fn append(path: &Path) -> io::Result<File> {
    owned(path, || sys::create(path, || File::options().create(true).append(true).open(path)))
}

/// Opens or creates a file, to lock it. Another user's is locked as well through reading.
pub fn open_lock(path: &Path) -> io::Result<File> {
    owned(path, || sys::open_lock(path)).or_else(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => File::open(path).or(Err(cause)),
        _ => Err(cause),
    })
}

/// Creates a folder, unless it is there. A parent that has vanished is not invented.
pub fn create_folder(path: &Path) -> io::Result<()> {
    match owned(path, || sys::create(path, || fs::create_dir(path))) {
        Err(_) if path.is_dir() => Ok(()),
        created => created,
    }
}

/// Creates a folder and those above it.
pub fn create_folders(path: &Path) -> io::Result<()> {
    match create_folder(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && folder_of(path) != path => {
            create_folders(folder_of(path)).and_then(|()| create_folder(path))
        }
        // The system's word that the name is taken does not tell what is wrong with that.
        Err(cause) if path.is_file() => Err(fs::read_dir(path).err().unwrap_or(cause)),
        created => created,
    }
}
