//! What a run directory holds: its jobs, results, cards and disk use. Only `clean` takes a lock or
//! changes anything.

pub mod clean;
mod disk;
mod forecast;
pub mod history;
mod jobs;
mod primenet;
pub mod report;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use disk::Disk;
pub use forecast::Forecast;
pub use history::{Done, History};
pub use jobs::{JobRow, JobState};
pub use primenet::AutoPrimeNet;

use crate::error::Result;
use crate::files;
use crate::jobs::Options;
use crate::rundir::journal::live::{self, Instruction};
use crate::rundir::journal::samples::{self, Sample};
use crate::rundir::{journal, names, steer};

/// A day of samples from several cards.
const RECENT_BYTES: u64 = 2 << 20;

pub const DAY: i64 = 86400;

pub struct Survey {
    pub dir: PathBuf,
    /// Unix time.
    pub time: i64,
    pub jobs: Vec<JobRow>,
    pub forecast: Option<Forecast>,
    pub history: History,
    /// The files in `proof/`, with their sizes.
    pub proofs: Vec<(PathBuf, u64)>,
    pub disk: Disk,
    /// The samples of each card, oldest first.
    pub cards: BTreeMap<String, Vec<Sample>>,
    /// Whether any lltest runs here, with a job or without.
    pub running: bool,
    /// Whether `lltest pause` holds them.
    pub paused: bool,
    pub stop_file: Option<PathBuf>,
}

impl Survey {
    /// With the last day's samples at least, or with all that are kept.
    pub fn take(options: &Options, all_samples: bool) -> Result<Self> {
        let (dir, time) = (&options.dir, journal::now());
        let (workers, history) = (live::workers(dir), History::read(options)?);
        let paused = !workers.is_empty() && workers.iter().all(|w| w.is_asked(Instruction::Pause));
        let samples = samples::read(
            dir,
            if all_samples { 4 * journal::rolling::LIMIT } else { RECENT_BYTES },
        );
        let mut jobs = jobs::rows(options, &workers, &history, time)?;
        let forecast = forecast::make(&mut jobs, &samples);
        let mut cards = BTreeMap::<_, Vec<_>>::new();
        for sample in samples {
            cards.entry(sample.card.clone()).or_default().push(sample);
        }
        let proofs = proofs(options);
        Ok(Self {
            dir: std::path::absolute(dir).unwrap_or(dir.clone()),
            running: !workers.is_empty() || jobs.iter().any(|job| job.state == JobState::Running),
            stop_file: steer::stop_file(dir),
            disk: Disk::measure(options),
            time,
            jobs,
            forecast,
            history,
            proofs,
            cards,
            paused,
        })
    }
}

fn proofs(options: &Options) -> Vec<(PathBuf, u64)> {
    let in_folder = |folder: &PathBuf| {
        files::matching(&folder.join(names::PROOFS), |name| name.ends_with(".proof"))
    };
    let sized = |path: PathBuf| Some((path.clone(), path.metadata().ok()?.len()));
    options.folders().flat_map(in_folder).filter_map(sized).collect()
}
