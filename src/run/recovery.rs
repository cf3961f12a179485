//! What to try after each kind of trouble, and when to give up.

use std::time::Duration;

use super::stepper::Trouble;
use crate::engine::Transform;
use crate::error::{Error, Result};
use crate::primality::{Errors, Flaw};

/// Failures in a row, with no check passed between them, that end a run.
const LIMIT: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Go back and try again on the same engine.
    Retry,
    Reopen,
    /// Reopen with the portable kernels.
    Plain,
    /// Reopen with a transform longer than this.
    Lengthen(Transform),
}

#[derive(Default)]
pub struct Recovery {
    /// Failures since the last passed check.
    failures: u32,
    /// Whether one of them condemned a saved state, which a sick device would do too.
    pub refuted_save: bool,
    /// Where round-off was last too large, until the test is verified that far.
    roundoff_at: Option<u64>,
}

impl Recovery {
    pub fn passed(&mut self, iteration: u64) {
        (self.failures, self.refuted_save) = (0, false);
        self.roundoff_at.take_if(|at| *at <= iteration);
    }

    /// Whether unchecked work is worth saving. From a failing device it would only push good
    /// checkpoints out.
    pub fn trusts_device(&self) -> bool {
        self.failures < 2 && !self.refuted_save
    }

    /// Counts `trouble` in `errors`. `transform` is that of the engine, if one was open.
    pub fn remedy(
        &mut self,
        trouble: &Trouble,
        transform: Option<Transform>,
        errors: &mut Errors,
    ) -> Result<Remedy> {
        let count = |counter: &mut u32| *counter = counter.saturating_add(1);
        self.failures += 1;
        let repeated = self.failures > 1;
        let remedy = match *trouble {
            Trouble::Error(Error::Device(_)) => {
                // An engine that never opened has done the test no harm.
                if transform.is_some() {
                    count(&mut errors.device);
                }
                if repeated { Remedy::Plain } else { Remedy::Reopen }
            }
            Trouble::Error(ref error) => return Err(error.clone()),
            Trouble::Flaw(flaw, _) => {
                count(match flaw {
                    Flaw::Gerbicz => &mut errors.gerbicz,
                    Flaw::Jacobi => &mut errors.jacobi,
                    Flaw::Stuck => &mut errors.stuck,
                    Flaw::Replay => &mut errors.replay,
                });
                match self.failures {
                    1 => Remedy::Retry,
                    2 => Remedy::Reopen,
                    _ => Remedy::Plain,
                }
            }
            Trouble::Roundoff(_, at) => {
                count(&mut errors.roundoff);
                match (self.roundoff_at.take(), transform) {
                    (Some(_), Some(transform)) => {
                        count(&mut errors.repeated_roundoff);
                        Remedy::Lengthen(transform)
                    }
                    _ => {
                        self.roundoff_at = Some(at);
                        // After two failures the length is not the only suspect.
                        if self.failures > 2 { Remedy::Plain } else { Remedy::Retry }
                    }
                }
            }
        };
        if self.failures < LIMIT {
            Ok(remedy)
        } else if transform.is_none() {
            Err(Error::Device(trouble.to_string()))
        } else {
            Err(Error::Device(format!(
                "{trouble}; that makes {LIMIT} failures in a row, so the device or its driver is \
                 at fault (the checkpoints are intact, and `lltest selftest` may tell more)"
            )))
        }
    }

    /// Time for a driver to come back from a reset.
    pub fn pause(&self, trouble: &Trouble) -> Duration {
        let refused = matches!(trouble, Trouble::Error(_));
        Duration::from_millis(if refused { 100 * u64::from(self.failures - 1).pow(2) } else { 0 })
    }
}
