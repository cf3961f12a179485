//! A note for each queued exponent whose job has been set aside, or is in a worker's hands.
//!
//! A note of the second sort that outlives its worker shows that the process died in that job.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::notes::{self, overwrite, to_json};
use crate::files;
use crate::residue::Exponent;
use crate::rundir::names::{self, JOURNAL};

/// After this many deaths with no new save between them, a job waits for all others.
const MOST_DEATHS: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct Setback {
    exponent: Exponent,
    /// Why the job was set aside.
    pub cause: Option<String>,
    /// How often a worker has begun it and not come back, with these checkpoints on disk.
    deaths: u32,
    checkpoints: Vec<String>,
}

impl Setback {
    /// Whether the job seems to be what kills the process.
    pub fn is_deadly(&self, dir: &Path) -> bool {
        self.deaths >= MOST_DEATHS && self.checkpoints == checkpoints(dir, self.exponent)
    }
}

fn path(dir: &Path, p: Exponent) -> PathBuf {
    dir.join(JOURNAL).join(format!("setback-{p}.json"))
}

fn checkpoints(dir: &Path, p: Exponent) -> Vec<String> {
    let all =
        files::matching(&names::folder(dir, p), |name| names::split_checkpoint(name).is_some());
    all.iter().flat_map(|path| path.file_name()).map(|name| name.display().to_string()).collect()
}

pub fn all(dir: &Path) -> HashMap<Exponent, Setback> {
    notes::all(dir, "setback-").into_iter().map(|note: Setback| (note.exponent, note)).collect()
}

/// Counts a death in advance. [`end`] takes that back.
pub fn begin(dir: &Path, exponent: Exponent) {
    let (path, checkpoints) = (path(dir, exponent), checkpoints(dir, exponent));
    let earlier = notes::read::<Setback>(&path).filter(|note| note.checkpoints == checkpoints);
    let deaths = earlier.map_or(1, |note| note.deaths.saturating_add(1));
    overwrite(&path, &to_json(&Setback { exponent, cause: None, deaths, checkpoints }));
}

/// Notes that a job is out of hand, and the `cause` if it is set aside.
pub fn end(dir: &Path, exponent: Exponent, cause: Option<String>) {
    let note = Setback { exponent, cause, deaths: 0, checkpoints: Vec::new() };
    match note.cause {
        Some(_) => overwrite(&path(dir, exponent), &to_json(&note)),
        None => drop(fs::remove_file(path(dir, exponent))),
    }
}
