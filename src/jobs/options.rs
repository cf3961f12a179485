//! Where a job's files go, and what its result says of its owner.

use std::path::{Path, PathBuf};

use crate::files::Place;
use crate::primality::Shift;
use crate::proof::Residues;
use crate::residue::Exponent;
use crate::rundir::checkpoint::{Checkpoint, Remembered};
use crate::rundir::journal::taken::Taker;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub dir: PathBuf,
    /// Jobs come from here when the run directory has none; results and proofs go here.
    pub pool: Option<PathBuf>,
    pub results: Option<PathBuf>,
    /// The proof's power; `None` for the default.
    pub proof: Option<u32>,
    /// The most bytes that one test's residues may take.
    pub proof_cap: Option<u64>,
    /// The folder for those residues, if not the run directory.
    pub proof_dir: Option<PathBuf>,
    pub user: Option<String>,
    pub computer: Option<String>,
    pub shift: Option<Shift>,
    /// Whether a finished test's checkpoints and residues stay.
    pub keep: bool,
    /// The bounds of P-1 jobs that leave them open.
    pub b1: Option<u64>,
    pub b2: Option<u64>,
    /// B2 divided by B1, where nothing else names B2.
    pub b2_ratio: Option<u64>,
    /// The most bytes of the device's memory for P-1's stage 2.
    pub memory: Option<u64>,
    /// Whether tests begin at once, though their lines ask for P-1.
    pub no_pm1: bool,
}

impl Options {
    pub fn taker(&self) -> Taker {
        Taker { dir: self.dir.clone(), pool: self.pool.clone(), computer: self.computer.clone() }
    }

    /// The run directory, and then its pool.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.dir].into_iter().chain(&self.pool)
    }

    /// What a test remembers from `earlier`, with these options over it.
    pub fn over(&self, earlier: Option<&Remembered>) -> Remembered {
        let mut kept = earlier.cloned().unwrap_or_default();
        kept.proof = self.proof.or(kept.proof);
        kept.proof_cap = self.proof_cap.or(kept.proof_cap);
        kept.keep |= self.keep;
        if let Some(space) = self.proof_dir.as_deref().map(|space| self.place(space)) {
            kept.proof_dirs.retain(|other| *other != space);
            kept.proof_dirs.insert(0, space);
        }
        kept
    }

    pub fn residues(&self, test: &Checkpoint) -> Residues {
        self.residues_under(test.exponent, &self.over(test.options.as_ref()).proof_dirs)
    }

    pub fn residues_under(&self, p: Exponent, spaces: &[Place]) -> Residues {
        let spaces: Vec<_> = spaces.iter().map(|space| self.dir.join(space)).collect();
        Residues::new(p, &self.dir, &spaces)
    }

    pub fn place(&self, path: &Path) -> Place {
        Place::new(&self.dir, path)
    }
}
