//! Feeds an engine in slices of about a second, and watches the round-off of each.

use std::sync::Arc;
use std::time::Instant;

use crate::engine::Engine;
use crate::error::Error;
use crate::primality::{self, Attempt, Check, Course, Finding, Method, State, Trouble};
use crate::residue::Residue;

/// Long enough that waiting for the device costs nothing, short enough to stop promptly.
const SLICE_SECONDS: f64 = 1.0;

/// A state and its unfinished check.
pub struct Pending {
    pub state: Arc<State>,
    pub check: Box<dyn Check>,
}

pub struct Stepper<'a> {
    engine: &'a mut dyn Engine,
    method: Box<dyn Method>,
    /// Iterations in a slice.
    budget: u64,
    /// Seconds an iteration, by the last full slice; infinite before the first.
    pub pace: f64,
    /// The worst round-off so far.
    pub roundoff: f64,
}

impl<'a> Stepper<'a> {
    /// Reads the state back, so that a dead device is not mistaken for a bad checkpoint.
    pub fn load(engine: &'a mut dyn Engine, course: &Course) -> Attempt<Self> {
        let method = primality::load(engine, course)?;
        if method.value(engine)? != course.from.value[0] {
            let device = engine.info().device.as_ref().map_or("GMP".into(), ToString::to_string);
            let fault = format!("{device} does not return the number that was written to it");
            return Err(Error::Device(fault).into());
        }
        Ok(Self { engine, method, budget: 1, pace: f64::INFINITY, roundoff: 0.0 })
    }

    /// Starts over, keeping what is known of the engine's speed.
    pub fn reload(&mut self, course: &Course) -> Attempt<()> {
        self.method = primality::load(self.engine, course)?;
        self.settle(0, Instant::now())
    }

    pub fn iteration(&self) -> u64 {
        self.method.iteration()
    }

    pub fn next_check(&self) -> u64 {
        self.method.next_check()
    }

    /// About how long a routine check takes. `None` if it is only a snapshot.
    pub fn check_seconds(&self) -> Option<f64> {
        self.method.check_iterations().map(|count| count as f64 * self.pace)
    }

    /// Does one slice, or less so as not to pass iteration `limit`.
    pub fn advance(&mut self, limit: u64) -> Attempt<()> {
        let started = Instant::now();
        let count = self.budget.min(limit - self.iteration());
        self.method.advance(self.engine, count)?;
        self.settle(count, started)?;
        self.method.watch(self.engine)
    }

    /// Waits for the `count` iterations that were begun at `started`.
    fn settle(&mut self, count: u64, started: Instant) -> Attempt<()> {
        let roundoff = primality::settle(self.engine, self.method.iteration())?;
        self.roundoff = self.roundoff.max(roundoff);
        let seconds = started.elapsed().as_secs_f64();
        if 2 * count >= self.budget || (count > 0 && seconds > SLICE_SECONDS) {
            self.pace = seconds / count as f64;
            // Only doubling, because GMP is fast while the number is still small.
            self.budget = ((SLICE_SECONDS / self.pace) as u64).clamp(1, 2 * count);
        }
        Ok(())
    }

    pub fn value(&mut self) -> Attempt<Residue> {
        Ok(self.method.value(self.engine)?)
    }

    /// The state, unless it has a flaw that shows at once.
    pub fn snapshot(&mut self) -> Attempt<Arc<State>> {
        self.method.snapshot(self.engine).map(Arc::new)
    }

    pub fn begin_check(&mut self, verified: &State) -> Attempt<Pending> {
        let state = self.snapshot()?;
        let check = self.method.check(self.engine, &state, verified)?;
        Ok(Pending { state, check })
    }

    /// Does one slice of a check. A failure comes back as trouble.
    pub fn poll(&mut self, pending: &mut Pending) -> Attempt<Finding> {
        let started = Instant::now();
        let finding = pending.check.poll(self.engine, self.budget)?;
        match finding {
            Finding::Busy(count) => self.settle(count, started)?,
            Finding::Waiting => {}
            Finding::Passed => self.settle(0, started)?,
            Finding::Failed(flaw) => {
                self.settle(0, started)?;
                return Err(Trouble::Flaw(flaw, pending.state.iteration));
            }
        }
        Ok(finding)
    }
}
