//! PRP, LL and Cert as a stage of the checked loop: one sequence of residues.

use std::sync::Arc;

use super::audit;
use super::session::drive;
use super::settings::Settings;
use super::speedometer::milestone;
use super::stage::{Checking, Loaded, Slice, Stage, Steps};
use super::stepper::{Pending, Stepper};
use crate::device::Lease;
use crate::engine::Engine;
use crate::error::{Error, Result, Watched};
use crate::event::{Event, Label, Observer};
use crate::primality::{Attempt, Course, Finding, Job, Shift, State, Test};
use crate::residue::Residue;
use crate::rundir::checkpoint::Checkpoint;
use crate::rundir::checkpoint::folder::Folder;

/// What a caller can add to a sequence.
pub trait Hooks {
    /// The first iteration above `after` whose value is wanted.
    fn next_point(&self, _after: u64) -> Option<u64> {
        None
    }

    /// Receives that value, unchecked; again if a rollback passes the point again.
    fn point(&mut self, _iteration: u64, _value: Residue) {}

    /// Comes before each checkpoint, to make the points so far durable.
    fn sync(&mut self) {}

    /// Comes with each checkpoint whose state has just passed its check.
    fn verified(&mut self, _checkpoint: &Checkpoint) {}
}

impl Hooks for () {}

/// Runs `job` from `checkpoint` to its end, or for [`Settings::iters`] iterations, and gives the
/// checkpoint there.
pub fn run(
    job: &Job,
    mut checkpoint: Checkpoint,
    folder: &Folder,
    settings: &Settings,
    lease: &mut Lease,
    hooks: &mut dyn Hooks,
) -> Watched<Checkpoint> {
    let stage = &mut Sequence::new(job, &checkpoint, folder, settings, lease, hooks)?;
    drive(stage, &mut checkpoint, folder, settings, lease, &|_| ())?;
    Ok(checkpoint)
}

pub struct Sequence<'a> {
    job: &'a Job,
    folder: &'a Folder,
    observer: &'a dyn Observer,
    hooks: &'a mut dyn Hooks,
    /// The iteration at which this run ends.
    goal: u64,
}

impl<'a> Sequence<'a> {
    /// Refuses a job that cannot go on `from` there, and fits the lease to the work that is left.
    pub fn new<'lease: 'a>(
        job: &'a Job,
        from: &Checkpoint,
        folder: &'a Folder,
        settings: &Settings,
        lease: &mut Lease<'lease>,
        hooks: &'a mut dyn Hooks,
    ) -> Result<Self> {
        job.validate()?;
        if let Test::Ll { shift: Shift::Exactly(shift) } = job.test
            && shift != from.shift
        {
            return Err(Error::Input(format!(
                "the test in {} was begun with shift {}, not {shift}: leave the shift out to \
                 resume it",
                folder.path().display(),
                from.shift
            )));
        }
        let start = from.latest().iteration;
        settings.keep_up(lease, from.processor(), job.end() - start);
        let goal = settings.goal(start, job.end());
        lease.request.tune = lease.request.repays_tuning(goal - start);
        lease.request.checks = job.needs_checksum();
        Ok(Self { job, folder, observer: lease.observer, hooks, goal })
    }
}

impl Stage for Sequence<'_> {
    type Tool = dyn Engine;

    fn load<'a>(&'a mut self, engine: &'a mut Self::Tool, checkpoint: &Checkpoint) -> Loaded<'a> {
        let (&Checkpoint { shift, block, end, .. }, from) = (checkpoint, checkpoint.latest());
        // A result rests on a check from iteration 0, and not on a saved state's being right.
        let verified = checkpoint.tip.is_none() && (self.goal < end || from.iteration == 0);
        let course = Course { job: self.job, shift, block, from, verified, goal: self.goal };
        let (stepper, hooks) = (Stepper::load(engine, &course)?, &mut *self.hooks);
        let (test, observer) = ((checkpoint.exponent, checkpoint.kind), self.observer);
        Ok(Some(Box::new(Squaring { test, observer, hooks, stepper, pending: None })))
    }

    fn audit(&mut self, engine: &mut Self::Tool, ours: &mut Checkpoint) -> Attempt<bool> {
        let is_sound = audit::is_sound(self.job, ours, engine, self.observer)?;
        if !is_sound {
            let older = self.folder.load_without(self.job, Some(&ours.verified), self.observer)?;
            (ours.verified, ours.tip, ours.block) = (older.verified, older.tip, older.block);
        }
        Ok(is_sound)
    }
}

/// A sequence that is on its engine.
struct Squaring<'a> {
    test: Label,
    observer: &'a dyn Observer,
    hooks: &'a mut dyn Hooks,
    stepper: Stepper<'a>,
    pending: Option<Pending>,
}

impl Steps for Squaring<'_> {
    fn advance(&mut self, limit: u64) -> Attempt<Slice> {
        let (from, stepper) = (self.stepper.iteration(), &mut self.stepper);
        let (point, milestone) = (self.hooks.next_point(from), milestone(from, stepper.pace));
        stepper.advance(point.unwrap_or(limit).min(limit).min(milestone))?;
        let iteration = stepper.iteration();
        if point == Some(iteration) {
            self.hooks.point(iteration, stepper.value()?);
        }
        if milestone == iteration {
            let (test, res64) = (self.test, stepper.value()?.res64());
            self.observer.tell(Event::Reached { test, iteration, res64 });
        }
        Ok(Slice { iteration, roundoff: std::mem::take(&mut stepper.roundoff), wants_check: false })
    }

    fn check(&mut self, checkpoint: &mut Checkpoint) -> Attempt<Checking> {
        let begin = || self.stepper.begin_check(&checkpoint.verified);
        let mut pending = self.pending.take().map_or_else(begin, Ok)?;
        let finding = self.stepper.poll(&mut pending)?;
        if finding == Finding::Passed {
            (checkpoint.verified, checkpoint.tip) = (pending.state, None);
            self.hooks.verified(checkpoint);
            return Ok(Checking::Passed);
        }
        self.pending = Some(pending);
        Ok(if finding == Finding::Waiting { Checking::Waiting } else { Checking::Busy })
    }

    /// Where a snapshot is the whole check, only a check on another thread is worth getting ahead of.
    fn has_tips(&self) -> bool {
        self.check_cost().is_some() || self.pending.is_some()
    }

    fn tip(&mut self) -> Attempt<Option<Arc<State>>> {
        self.stepper.snapshot().map(Some)
    }

    fn next_check(&self) -> Option<u64> {
        Some(self.stepper.next_check())
    }

    fn check_cost(&self) -> Option<f64> {
        self.stepper.check_seconds()
    }

    fn sync(&mut self) {
        self.hooks.sync();
    }
}
