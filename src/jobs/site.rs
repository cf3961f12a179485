//! Where and how a job runs, and what that gives every kind of job.

use std::io;
use std::path::Path;

use super::options::Options;
use crate::device::Lease;
use crate::error::{Result, Watched};
use crate::event::{Event, Observer};
use crate::gimps::owl::{self, PrpFields, SaveHeader};
use crate::gimps::{companion, progress};
use crate::primality::Kind;
use crate::residue::Residue;
use crate::run::{self, End, Settings, Stage};
use crate::rundir::checkpoint::Checkpoint;
use crate::rundir::checkpoint::folder::{Folder, Judge};
use crate::rundir::names;

/// Writes the progress that AutoPrimeNet reads. It gets the job's work file, a checkpoint that has
/// passed its check, and the seconds for an iteration.
pub type Show<'a> = &'a dyn Fn(&Path, &Checkpoint, f64) -> io::Result<()>;

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub options: &'a Options,
    pub settings: &'a Settings,
    pub observer: &'a dyn Observer,
    /// The folder of the job's exponent.
    pub folder: &'a Folder,
    /// The work file, unless the job is from the command line.
    pub source: Option<&'a Path>,
}

impl Site<'_> {
    /// The job's newest checkpoint that the `judge` accepts, or else `start`.
    pub fn resume(&self, start: Checkpoint, judge: Judge) -> Result<Checkpoint> {
        self.folder.resume(start, judge, self.observer)
    }

    /// Runs a stage in the checked loop, which moves `checkpoint` along and saves it.
    pub fn run<S: Stage>(
        &self,
        show: Show,
        stage: &mut S,
        checkpoint: &mut Checkpoint,
        lease: &mut Lease<S::Tool>,
    ) -> Watched<End> {
        let (dir, p) = (&self.options.dir, checkpoint.exponent);
        let others = owl::unusable(dir, p, matches!(checkpoint.kind, Kind::Pm1(_)));
        if let Some(path) = others.into_iter().next().filter(|_| checkpoint.saved_at == 0) {
            let reason =
                "lltest cannot read such saves of other programs, and starts afresh".into();
            self.observer.tell(Event::SaveRefused { path, reason });
        }
        let mut remembered = self.options.over(checkpoint.options.as_ref());
        // A folder that got no residues will not be missed.
        remembered.proof_dirs.retain(|space| names::folder(&dir.join(space), p).is_dir());
        checkpoint.options = Some(remembered);
        let (from, seconds) = (checkpoint.latest().iteration, checkpoint.seconds);
        let checked = |now: &Checkpoint| {
            let k = now.verified.iteration;
            if let Some(source) = self.source.filter(|_| (from + 1..now.end).contains(&k)) {
                // At today's pace: earlier iterations may have run elsewhere, or untimed.
                let pace = (now.seconds - seconds) / (k - from) as f64;
                // Progress is a courtesy, and a disk that refuses it is reported by the checkpoint.
                let _ = show(source, now, pace);
            }
        };
        run::drive(stage, checkpoint, self.folder, self.settings, lease, &checked)
    }

    /// Saves a change that the checked loop has not made. A failure is only told.
    pub fn save(&self, checkpoint: &mut Checkpoint) {
        checkpoint.saved_at = jiff::Timestamp::now().as_second();
        if let Err(cause) = self.folder.save(checkpoint) {
            let test = (checkpoint.exponent, checkpoint.kind);
            self.observer.tell(Event::NotSaved { test, cause });
        }
    }

    /// Deletes an ended job's progress and its checkpoints, or moves those to `finished/`.
    pub fn retire(&self, kind: Kind, keep: bool) -> Result<()> {
        progress::clear(&self.options.dir, self.folder.exponent);
        self.folder.retire(kind, keep)
    }

    /// Shows AutoPrimeNet the progress of a stage that follows so many squarings.
    pub fn show_squarings(
        &self,
        source: &Path,
        now: &Checkpoint,
        before: u64,
        pace: f64,
    ) -> io::Result<()> {
        let iteration = before + now.verified.iteration;
        let is_prp = matches!(now.kind, Kind::Prp | Kind::Cert(_));
        let fields = |x: &Residue| PrpFields {
            block: now.block,
            res64: x.res64(),
            errors: now.errors.gerbicz,
        };
        let prp = now.verified.value.first().filter(|_| is_prp).map(fields);
        let seconds = Some(pace * iteration as f64);
        let header = SaveHeader { exponent: now.exponent, iteration, seconds, prp };
        progress::show(&self.options.dir, &companion(source, "gpuowl", "log"), &header)
    }
}
