//! A pool's notes of who has its jobs. A job's line has left the pool by then.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::live::Live;
use super::notes::{self, overwrite, to_json};
use crate::files;
use crate::rundir::names::{JOURNAL, WORK_FILE};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    pub computer: String,
    /// The run directory, on that computer.
    pub dir: String,
    /// Unix time of the note.
    pub time: i64,
    pub job: Live,
}

/// A run directory's path, as a note has it.
pub fn name_of(dir: &Path) -> String {
    std::path::absolute(dir).unwrap_or(dir.into()).display().to_string()
}

/// Who takes jobs: a run directory, with its pool and the name that the user gave its computer.
pub struct Taker {
    pub dir: PathBuf,
    pub pool: Option<PathBuf>,
    pub computer: Option<String>,
}

impl Taker {
    /// A note's name leaves out the computer, since a cluster resumes a run directory on any node.
    fn path(&self, p: u32) -> Option<PathBuf> {
        let dir = crc32fast::hash(name_of(&self.dir).as_bytes());
        Some(self.pool.as_ref()?.join(JOURNAL).join(format!("taken-{p}-{dir:08x}.json")))
    }

    pub(super) fn note(&self, live: &Live) {
        let Some(path) = self.path(live.exponent.get()) else { return };
        let host = || gethostname::gethostname().to_string_lossy().into();
        let (computer, dir) = (self.computer.clone().unwrap_or_else(host), name_of(&self.dir));
        let time = jiff::Timestamp::now().as_second();
        // A pool that is unmounted may have left its mount point.
        let is_there = self.pool.iter().all(|pool| pool.join(WORK_FILE).exists());
        if is_there && files::create_folder(files::folder_of(&path)).is_ok() {
            overwrite(&path, &to_json(&Taken { computer, dir, time, job: live.clone() }));
        }
    }

    pub fn forget(&self, p: u32) {
        let _ = self.path(p).map(fs::remove_file);
    }
}

pub fn read(pool: &Path) -> Vec<Taken> {
    let mut all: Vec<Taken> = notes::all(pool, "taken-");
    all.sort_by_key(|taken| (taken.computer.clone(), taken.job.exponent));
    all
}
