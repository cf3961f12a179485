//! A file of lines that several processes append to, and that is kept from growing without bound.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::rundir::names::JOURNAL;
use crate::{files, sys};

/// Beyond this size a file becomes `NAME.1`, in place of the one before.
pub const LIMIT: u64 = 8 << 20;

pub struct Rolling {
    path: PathBuf,
    /// Its lock lets only one process rename a full file.
    turn: PathBuf,
    file: File,
}

pub fn older(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".1");
    name.into()
}

impl Rolling {
    /// `path` is in the run directory `dir`.
    pub fn open(dir: &Path, path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: files::append(&path)?, turn: dir.join(JOURNAL).join("rolling"), path })
    }

    /// In one write, so that the lines of several processes do not mix.
    pub fn append(&mut self, line: &str) {
        if self.file.metadata().is_ok_and(|file| file.len() > LIMIT) {
            let _ = self.roll();
        }
        let _ = self.file.write_all(format!("{line}\n").as_bytes());
    }

    fn roll(&mut self) -> io::Result<()> {
        files::create_folder(files::folder_of(&self.turn))?;
        let turn = files::open_lock(&self.turn)?;
        sys::try_lock(&turn)?;
        // Otherwise another process has just done it.
        if fs::metadata(&self.path).is_ok_and(|file| file.len() > LIMIT) {
            // Not waiting for a scanner, since the next line tries again.
            fs::rename(&self.path, older(&self.path))?;
        }
        self.file = files::append(&self.path)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_writers_roll_a_full_file_once_and_lose_no_line() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join(JOURNAL)).unwrap();
        let path = dir.path().join("log");
        File::create(&path).unwrap().set_len(LIMIT).unwrap();
        let [mut one, mut two] = [(); 2].map(|()| Rolling::open(dir.path(), path.clone()).unwrap());
        one.append("a");
        two.append("b");
        one.append("c");
        assert_eq!(fs::read_to_string(&path).unwrap(), "b\nc\n");
        assert_eq!(fs::metadata(older(&path)).unwrap().len(), LIMIT + 2);
    }
}
