//! The lock that keeps an exponent's folder to one process, and notices when the folder is gone.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use crate::error::{Error, Result};
use crate::rundir::names::LOCK;
use crate::{files, sys};

/// Lasts until it is dropped or the process dies.
#[derive(Debug)]
pub struct Hold {
    path: PathBuf,
    /// The run directory, where the system lets one open, and move, a folder that is in use.
    dir: Option<File>,
    /// The folder itself is locked too where that can be done, since people delete lock files.
    folder: Option<File>,
    /// `None` once another process has come between.
    file: Option<File>,
}

impl Hold {
    /// `None` if another process has it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let dir = files::folder_of(path);
        // A failure shows below, with a better reason.
        let _ = files::create_folders(dir);
        let mut hold =
            Self { path: path.into(), dir: File::open(dir).ok(), folder: None, file: None };
        Ok(hold.lock()?.then_some(hold))
    }

    fn lock(&mut self) -> Result<bool> {
        let (path, name) = (&self.path, self.path.join(LOCK));
        let failed = |cause| Error::storage("lock", &name, &cause);
        // The last holder removes the file and an empty folder, perhaps just as we open them.
        for _ in 0..100 {
            match files::create_folder(path) {
                Err(_) if path.is_file() => {
                    let advice = "is a file where lltest needs a folder: rename it";
                    return Err(Error::Storage(format!("{} {advice}", path.display())));
                }
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => continue,
                created => created.map_err(|cause| Error::storage("create", path, &cause))?,
            }
            if !self.folder.as_ref().is_some_and(|folder| sys::is_named(folder, path)) {
                self.folder = File::open(path).ok();
                if let Some(Err(TryLockError::WouldBlock)) = self.folder.as_ref().map(sys::try_lock)
                {
                    return Ok(false);
                }
            }
            let file = match files::open_lock(&name) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.map_err(failed)?,
            };
            match sys::try_lock(&file) {
                Ok(()) if sys::is_named(&file, &name) => {
                    self.file = Some(file);
                    return Ok(true);
                }
                Ok(()) => {}
                // A shared lock is only `files::is_locked` looking.
                Err(TryLockError::WouldBlock) if sys::try_lock_shared(&file).is_ok() => {
                    drop(file);
                    thread::sleep(Duration::from_millis(10));
                }
                Err(TryLockError::WouldBlock) => return Ok(false),
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            }
        }
        Err(failed(io::ErrorKind::NotFound.into()))
    }

    fn is_named(&self) -> bool {
        self.file.as_ref().is_some_and(|file| sys::is_named(file, &self.path.join(LOCK)))
    }

    /// Makes sure that the path still leads to a folder of ours. One that was deleted is made
    /// anew, but never in a run directory that has gone.
    pub fn renew(&mut self) -> Result<()> {
        let dir = files::folder_of(&self.path).to_owned();
        if self.is_named() {
            return Ok(());
        }
        if self.dir.as_ref().is_some_and(|open| !sys::is_named(open, &dir)) {
            let gone = "has been moved, deleted or unmounted; run lltest where it is now";
            return Err(Error::Storage(format!("{} {gone}", dir.display())));
        }
        if self.file.is_some() && self.lock()? {
            return Ok(());
        }
        self.file = None;
        Err(Error::Storage(format!("another lltest has taken {} over", self.path.display())))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.is_named() {
            let _ = fs::remove_file(self.path.join(LOCK));
            // On Windows the name may last until the file is closed.
            self.file = None;
            let _ = fs::remove_dir(&self.path);
        }
        // Closing is not enough while a child that is just starting has a copy.
        let _ = self.folder.as_ref().map(File::unlock);
    }
}
