//! What a job gives to the checked loop: a stretch of work that can load, advance and check.

use std::sync::Arc;

use crate::device::Tool;
use crate::primality::{Attempt, State};
use crate::rundir::checkpoint::Checkpoint;

/// Work from a checkpoint to its end, on one kind of tool.
pub trait Stage {
    type Tool: Tool + ?Sized;

    /// Puts the latest state of `from` on the tool. It is called again after trouble or a pause.
    fn load<'a>(&'a mut self, tool: &'a mut Self::Tool, from: &Checkpoint) -> Loaded<'a>;

    /// Tells a wrong verified state from a sick device, after repeated failures. If the state is
    /// wrong, this puts an older one in its place and gives false.
    fn audit(&mut self, _tool: &mut Self::Tool, _checkpoint: &mut Checkpoint) -> Attempt<bool> {
        Ok(true)
    }

    /// The residue by which people compare two runs at the verified iteration.
    fn res64(checkpoint: &Checkpoint) -> u64 {
        checkpoint.verified.value.first().map_or(0, |value| value.res64())
    }
}

/// What [`Stage::load`] gives. `None` ends the run with [`End::Withdrawn`].
pub type Loaded<'a> = Attempt<Option<Box<dyn Steps + 'a>>>;

/// A stage that is on its tool. Trouble from any method voids the work since the last check.
pub trait Steps {
    /// Works for about a second, or less so as to end at iteration `limit`.
    fn advance(&mut self, limit: u64) -> Attempt<Slice>;

    /// Begins or goes on with a check of the work so far. What has passed is put into `checkpoint`,
    /// whose end may be brought forward.
    fn check(&mut self, checkpoint: &mut Checkpoint) -> Attempt<Checking>;

    /// Whether [`Steps::tip`] gives unchecked work to save. If not, each save follows a check.
    fn has_tips(&self) -> bool {
        false
    }

    /// The present state, which a later run can check.
    fn tip(&mut self) -> Attempt<Option<Arc<State>>> {
        Ok(None)
    }

    /// The next iteration, this one included, at which a check is cheapest, if that matters.
    fn next_check(&self) -> Option<u64> {
        None
    }

    /// The seconds that a check takes. If this is `None`, the loop times the checks.
    fn check_cost(&self) -> Option<f64> {
        None
    }

    /// Comes before each save, to make durable what the checkpoint relies on.
    fn sync(&mut self) {}
}

/// What one call of [`Steps::advance`] has come to.
pub struct Slice {
    pub iteration: u64,
    /// The worst round-off since the last slice.
    pub roundoff: f64,
    /// Whether a check must come before the next slice.
    pub wants_check: bool,
}

pub enum Checking {
    /// The check has had a slice of the tool's time, and needs more.
    Busy,
    /// The rest of the check happens on another thread, so the work can go on.
    Waiting,
    Passed,
    /// The stage ends here, and its work since the last check is dropped.
    Withdrawn,
}

/// How a run of a stage has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Done,
    /// The iterations that were asked for are done, checked and saved.
    Paused,
    /// The stage has given up by itself, and its job knows what comes next.
    Withdrawn,
}
