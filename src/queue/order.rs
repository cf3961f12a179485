//! A job, and where it came from.

use std::io;
use std::path::{Path, PathBuf};

use super::runner::Options;
use crate::error::{Error, Result};
use crate::gimps::read_start;
use crate::gimps::worktodo::{Assignment, Task};
use crate::primality::{Job, Shift, Test};
use crate::residue::{Exponent, Residue};

pub struct Order {
    pub job: Job,
    pub assignment: Assignment,
    /// Its work file.
    pub source: Option<PathBuf>,
    /// The file of a Cert's start value.
    pub cert: Option<PathBuf>,
}

impl Order {
    /// A job from the command line.
    pub fn direct(job: Job) -> Self {
        let task = match &job.test {
            Test::Prp { residue_type, factors } => Task::Prp {
                residue_type: *residue_type,
                factors: factors.iter().map(ToString::to_string).collect(),
            },
            Test::Ll { .. } => Task::Ll { double_check: false },
            Test::Cert { squarings, .. } => Task::Cert { squarings: *squarings },
        };
        let assignment = Assignment { exponent: job.exponent, task, aid: None };
        Self { job, assignment, source: None, cert: None }
    }

    /// A job from the work file `source`.
    /// A Cert's start value is in the run directory or the pool.
    pub fn queued(assignment: Assignment, source: &Path, options: &Options) -> Result<Self> {
        let (exponent, mut cert) = (assignment.exponent, None);
        let test = match assignment.task {
            Task::Ll { double_check } => Test::Ll {
                shift: if double_check { Shift::Random } else { Shift::Any },
                checked: options.checked,
            },
            Task::Prp { residue_type, ref factors } => Test::Prp {
                residue_type,
                factors: factors.iter().flat_map(|f| f.parse()).collect(),
            },
            Task::Cert { squarings } => {
                let name = format!("M{exponent}.cert");
                let folders = [&options.dir].into_iter().chain(&options.pool);
                let path = folders.map(|folder| folder.join(&name)).find(|p| p.exists());
                let missing =
                    || Error::Input(format!("its start value, the file {name}, is missing"));
                let path = cert.insert(path.ok_or_else(missing)?);
                let start = start_value(path, exponent).map_err(|cause| {
                    Error::Input(format!("cannot use {}: {cause}", path.display()))
                })?;
                Test::Cert { start, squarings }
            }
        };
        Ok(Self { job: Job { exponent, test }, assignment, source: Some(source.into()), cert })
    }
}

fn start_value(path: &Path, p: Exponent) -> io::Result<Residue> {
    let bytes = read_start(path, p.bytes() + 1)?;
    let start = Residue::from_bytes(p, &bytes).filter(|r| bytes.len() == p.bytes() && !r.is_zero());
    start.ok_or_else(|| io::Error::other(format!("it is not a residue of {} bytes", p.bytes())))
}
