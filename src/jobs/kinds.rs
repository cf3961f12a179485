//! The only place where the kinds of job are listed. The queue and `status` ask here.

use std::path::Path;

use super::options::Options;
use super::work::Work;
use super::{cert, ll, pm1, prp, trial};
use crate::error::Result;
use crate::gimps::owl;
use crate::gimps::worktodo::{self, Assignment, Task};
use crate::primality::{Kind, Span};
use crate::residue::Exponent;
use crate::rundir::checkpoint::{Checkpoint, folder};

pub fn of(assignment: &Assignment) -> Box<dyn Work> {
    let p = assignment.exponent;
    match &assignment.task {
        Task::Prp { residue_type, factors } => Box::new(prp::Prp::new(p, *residue_type, factors)),
        &Task::Ll { double_check } => Box::new(ll::Ll { p, double_check }),
        &Task::Cert { squarings } => Box::new(cert::Cert { p, squarings }),
        Task::Pm1 { wish, factors, test } => {
            let known = factors.iter().flat_map(|factor| factor.parse()).collect();
            Box::new(pm1::Pm1 { p, wish: *wish, known, before_test: test.is_some() })
        }
        &Task::Trial(span) => Box::new(trial::Trial { p, span }),
    }
}

/// What `status` says of a checkpoint, beside its iteration.
fn note(checkpoint: &Checkpoint) -> Option<String> {
    match checkpoint.kind {
        Kind::Pm1(_) => Some(pm1::note(checkpoint)),
        Kind::Trial(span) => trial::note(checkpoint, span),
        Kind::Prp | Kind::Ll | Kind::PairedLl | Kind::Cert(_) => None,
    }
}

/// What is amiss with a begun job of `p` and this `worktype`. An error keeps it from going on.
pub fn trouble(p: Exponent, worktype: &str, options: &Options) -> Result<Option<String>> {
    if worktype == Kind::Prp.worktype() { prp::outlook(p, options) } else { Ok(None) }
}

/// The job that is to come before the one that a work `line` names: P-1, until the test has begun.
pub fn first_of(line: &str, Options { dir, no_pm1, .. }: &Options) -> Option<Assignment> {
    let first = worktodo::pm1_before(line).filter(|_| !no_pm1)?;
    (!has_test_begun(dir, first.exponent)).then_some(first)
}

/// Whether `dir` has saved work of a PRP or LL test of `p`, ours or another program's.
pub fn has_test_begun(dir: &Path, p: Exponent) -> bool {
    let tests = [Kind::Prp, Kind::Ll, Kind::PairedLl].map(Kind::stem);
    folder::begun(dir, p).iter().any(|stem| tests.contains(stem))
        || to_take_over(dir, p).next().is_some()
}

/// Whether `dir` has saved work of any job of `p`, ours or another program's.
pub fn has_begun(dir: &Path, p: Exponent) -> bool {
    !folder::begun(dir, p).is_empty() || to_take_over(dir, p).next().is_some()
}

/// The known factors with which an unfinished job of this kind was begun.
pub fn known_factors(dir: &Path, p: Exponent, kind: Kind) -> Vec<String> {
    let own = folder::peek(dir, p).into_iter().filter(|saved| saved.kind.name() == kind.name());
    own.flat_map(|saved| saved.options).flat_map(|options| options.factors).collect()
}

/// The saved work of one unfinished job.
#[derive(Default)]
pub struct Saved {
    pub worktype: &'static str,
    pub iteration: u64,
    pub end: u64,
    pub errors: u64,
    pub seconds_left: Option<f64>,
    /// Unix time; `None` for another program's save.
    pub saved_at: Option<i64>,
    pub note: Option<String>,
    /// The option with which `lltest P` resumes it, less its dashes.
    pub option: Option<&'static str>,
}

/// Each unfinished job of `p` in `dir`, those of other programs first. It reads checkpoints whole,
/// takes no lock and changes nothing.
pub fn saved(dir: &Path, p: Exponent) -> impl Iterator<Item = Saved> {
    let ours = folder::peek(dir, p).into_iter().map(|checkpoint| {
        let (end, seconds, k) = (checkpoint.end, checkpoint.seconds, checkpoint.latest().iteration);
        let note = note(&checkpoint);
        // The time of a job with several stages is not that of the present one.
        let is_timed = k > 0 && note.is_none();
        let is_named = !matches!(
            checkpoint.kind,
            Kind::Cert(_) | Kind::Trial(Span { ends_at_factor: true, .. })
        );
        Saved {
            worktype: checkpoint.kind.worktype(),
            iteration: k,
            end,
            errors: checkpoint.errors.total(),
            seconds_left: is_timed.then(|| seconds / k as f64 * (end - k) as f64),
            saved_at: Some(checkpoint.saved_at),
            note,
            option: is_named.then(|| checkpoint.kind.name()),
        }
    });
    to_take_over(dir, p).chain(ours)
}

/// The furthest save of PRPLL's or gpuowl's for each kind of test.
fn to_take_over(dir: &Path, p: Exponent) -> impl Iterator<Item = Saved> {
    let tests = [(Kind::Prp, u64::from(p)), (Kind::Ll, u64::from(p) - 2)];
    tests.into_iter().filter_map(move |(kind, end)| {
        let (path, header) = owl::saves(dir, p, kind == Kind::Prp).into_iter().next()?;
        let (worktype, iteration) = (kind.worktype(), header.iteration);
        let note = Some(format!("to be taken over from {}", path.display()));
        Some(Saved {
            worktype,
            iteration,
            end,
            note,
            option: Some(kind.name()),
            ..Saved::default()
        })
    })
}
