//! The disk that a run directory takes.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::files;
use crate::files::disk::free_bytes;
use crate::jobs::Options;
use crate::rundir::names;

pub struct Disk {
    /// The bytes in the files of lltest and of the programs whose place it takes.
    pub used: u64,
    pub free: Option<u64>,
    /// The folder of `--proof-dir`, and what is free there.
    pub elsewhere: Option<(PathBuf, u64)>,
}

impl Disk {
    pub fn measure(options: &Options) -> Self {
        let same = |space: &Path| {
            crate::sys::real_path(space).ok() == crate::sys::real_path(&options.dir).ok()
        };
        let space = options.proof_dir.as_ref().filter(|space| !same(space));
        // The run directory may be somebody's home, with much else in it.
        let folders = [&options.dir].into_iter().chain(space);
        let ours = folders.flat_map(|folder| files::matching(folder, names::is_known));
        let free = |folder: &Path| Some(free_bytes(folder)).filter(|&bytes| bytes < u64::MAX);
        Self {
            used: ours.map(|path| size(&path)).sum(),
            free: free(&options.dir),
            elsewhere: space.and_then(|space| Some((space.clone(), free(space)?))),
        }
    }
}

/// The size of a file, or of all that is under a folder.
pub fn size(path: &Path) -> u64 {
    let files = WalkDir::new(path).into_iter().flatten().filter(|file| file.file_type().is_file());
    files.flat_map(|file| file.metadata()).map(|file| file.len()).sum()
}
