//! The parts of the self-test that run real jobs, in a temporary folder.

use std::cell::Cell;
use std::env;

use tempfile::TempDir;

use crate::device::Lease;
use crate::engine::faulty::{Fault, FaultKind};
use crate::error::{Error, Result, Watched};
use crate::event::Event;
use crate::primality::{Job, Test};
use crate::proof::file::Header;
use crate::proof::points::Powers;
use crate::proof::{self, Collector, Residues};
use crate::residue::Exponent;
use crate::run::{self, Hooks, Settings};
use crate::rundir::checkpoint::Checkpoint;
use crate::rundir::checkpoint::folder::Folder;

const PROOF_POWER: u32 = 4;

/// A test that leaves nothing behind.
pub struct Scratch {
    job: Job,
    pub folder: Folder,
    dir: TempDir,
}

impl Scratch {
    pub fn new(exponent: Exponent, test: Test) -> Result<Self> {
        let dir = TempDir::with_prefix("lltest-")
            .map_err(|cause| Error::storage("write", &env::temp_dir(), &cause))?;
        let folder = Folder::lock(dir.path(), exponent)?.expect("the folder is ours alone");
        Ok(Self { job: Job { exponent, test }, folder, dir })
    }

    fn residues(&self) -> Residues {
        Residues::new(self.job.exponent, self.dir.path(), &[])
    }

    pub fn run(
        &self,
        settings: &Settings,
        lease: &mut Lease,
        hooks: &mut dyn Hooks,
    ) -> Watched<Checkpoint> {
        run::run(&self.job, Checkpoint::start(&self.job), &self.folder, settings, lease, hooks)
    }

    /// Runs the whole test, with one bit flipped on the way. That must be the only error found.
    pub fn survive_flip(&self, settings: &Settings, lease: &mut Lease) -> Watched<Checkpoint> {
        let iteration = u64::from(self.job.exponent) / 2;
        let inject = Some(Fault { kind: FaultKind::Flip, iteration });
        let powers = Powers::new(if self.job.test == Test::PRP { PROOF_POWER } else { 0 }, false);
        let kept = &mut Collector::new(self.residues(), powers, None, 0, lease.observer);
        let last = self.run(&Settings { inject, ..settings.clone() }, lease, kept)?;
        match last.errors.total() {
            0 => Err(Error::Failed("it went unnoticed".into()).into()),
            1 if last.errors.gerbicz + last.errors.checksum == 1 => Ok(last),
            _ => Err(Error::Failed("the device added errors of its own".into()).into()),
        }
    }

    /// Builds and verifies the proof of the finished test, at the first attempt.
    pub fn prove(&self, last: &Checkpoint, lease: Lease) -> Watched<String> {
        let (residues, last) = (self.residues(), self.job.final_residue(&last.verified));
        let troubled = Cell::new(false);
        // Whatever else is told during a proof is about trouble.
        let note =
            |event| troubled.set(troubled.get() || !matches!(event, Event::Verifying { .. }));
        let mut lease = lease;
        lease.observer = &note;
        let header = Header::new(self.job.exponent, &[], PROOF_POWER);
        proof::build(&header, PROOF_POWER, &last, &residues, &mut lease)?;
        if troubled.get() {
            return Err(Error::Failed("the first attempt went wrong".into()).into());
        }
        match proof::verify_file(&residues.proof_path(), &mut lease)? == last && !troubled.get() {
            true => Ok(format!("built and verified at power {PROOF_POWER}")),
            false => Err(Error::Failed("a second verification went wrong".into()).into()),
        }
    }
}
