//! What long work tells whoever started it. The words are in `cli`.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::engine::{DeviceInfo, EngineInfo, Transform};
use crate::error::{Error, Halt, Result, Watched};
use crate::factoring::News;
use crate::gimps::result::ResultLine;
use crate::primality::{Kind, Trouble};
use crate::residue::Exponent;

pub trait Observer {
    fn tell(&self, event: Event);

    /// Why the work is to save and end, if it is.
    fn halt(&self) -> Option<Halt> {
        None
    }

    /// Whether [`Observer::halt`] has a reason.
    fn stopping(&self) -> bool {
        self.halt().is_some()
    }

    /// Whether the work is to close its engine, and go on after [`Observer::sit_out`].
    fn pausing(&self) -> bool {
        false
    }

    /// The share of the time in which the device is to work, if that has been changed since the start.
    fn throttle(&self) -> Option<f64> {
        None
    }

    /// Waits until a pause is over, and gives how long that took.
    fn sit_out(&self) -> Watched<Duration> {
        let began = Instant::now();
        if self.pausing() {
            self.tell(Event::Suspended);
            while self.pausing() {
                self.wait(Duration::from_millis(100))?;
            }
            // `lltest stop` ends a pause too.
            self.wait(Duration::ZERO)?;
            self.tell(Event::Resumed);
        }
        Ok(began.elapsed())
    }

    /// Sleeps, unless a stop is asked for first.
    fn wait(&self, time: Duration) -> Watched<()> {
        let began = Instant::now();
        loop {
            self.halt().map_or(Ok(()), Err)?;
            let Some(left) = time.checked_sub(began.elapsed()) else { return Ok(()) };
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
    }
}

/// Waits for the answer of another thread, unless a stop is asked for first.
pub fn wait_for<T>(answer: &Receiver<T>, observer: &dyn Observer) -> Watched<T> {
    loop {
        match answer.recv_timeout(Duration::from_millis(100)) {
            Err(RecvTimeoutError::Timeout) => observer.wait(Duration::ZERO)?,
            answer => return Ok(answer.expect("the other thread does not panic")),
        }
    }
}

impl<F: Fn(Event)> Observer for F {
    fn tell(&self, event: Event) {
        self(event);
    }
}

/// An observer that also halts the work once its function gives a reason.
pub struct Interrupter<'a, F>(pub &'a dyn Observer, pub F);

impl<F: Fn() -> Option<Halt>> Observer for Interrupter<'_, F> {
    fn tell(&self, event: Event) {
        self.0.tell(event);
    }

    fn halt(&self) -> Option<Halt> {
        self.0.halt().or_else(&self.1)
    }

    fn pausing(&self) -> bool {
        self.0.pausing()
    }

    fn throttle(&self) -> Option<f64> {
        self.0.throttle()
    }
}

/// A test, as in "M127 LL".
pub type Label = (Exponent, Kind);

#[rustfmt::skip]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// There is no OpenCL device, so GMP takes its place.
    NoDevice(Error),
    Tuning { device: DeviceInfo, seconds: u64 },
    /// A plan's microseconds for a squaring, or why it is unfit.
    Timed { plan: String, outcome: Result<f64> },
    /// The plan that is now on trial, which a crash would strike off.
    Trying(Option<String>),
    PlanPassedOver { plan: String, cause: Error },
    /// A test moves to a plan that has won its trial.
    FasterPlan,
    TuningIgnored { path: PathBuf, reason: String },
    TuningNotSaved(Error),
    /// An opening or a calculation outside a test is tried again.
    Retrying(Trouble),
    /// The device cannot be opened, and is waited for, at most this long.
    DeviceAway { cause: Error, seconds: u64 },
    /// Work on a CPU moves to this device.
    DeviceAppeared(DeviceInfo),

    /// A job of any kind is in hand.
    Begun(Label),
    /// An engine has taken a test on, at the start or after trouble.
    Started { test: Label, from: u64, end: u64, shift: u32, engine: EngineInfo },
    /// Comes about once a second.
    Progress(Progress),
    /// A round iteration, whose residue has not been checked yet.
    Reached { test: Label, iteration: u64, res64: u64 },
    /// A check has passed. The round-off is the worst since the last.
    Checked { test: Label, iteration: u64, res64: u64, roundoff: f64 },
    /// The device is free until `Resumed`.
    Suspended,
    Resumed,
    RolledBack { test: Label, trouble: Trouble, remedy: Remedy, to: u64 },
    NotSaved { test: Label, cause: Error },
    /// A save has succeeded after one that failed.
    SavedAgain(Label),
    Stopped { test: Label, iteration: u64 },
    /// The iterations that were asked for are done, checked and saved.
    Paused { test: Label, iteration: u64, res64: u64, transform: Transform },

    Factoring(Exponent, News),

    /// A file has been renamed to `*.bad`.
    Damaged { path: PathBuf, reason: String },
    StartingOver,
    TookOver { path: PathBuf, iteration: u64 },
    SaveRefused { path: PathBuf, reason: String },

    ProofPlanned { power: u32, bytes: u64, folder: PathBuf },
    /// Power 0 is no proof.
    ProofLowered { from: u32, to: u32, cause: Shortage },
    Proving { exponent: Exponent, power: u32 },
    /// The last squarings of a proof's check, which are most of it.
    Verifying { exponent: Exponent, done: u64, squarings: u64 },
    ResidueRecomputed { iteration: u64 },
    ProofFailed { power: u32, cause: Error },

    /// A job has its result. `line` is the text that the results file gets.
    Finished { result: Box<ResultLine>, line: String },
    /// The result line of a killed process has been published.
    Settled(Box<ResultLine>),
    /// A result's proof is damaged or gone. It is made `again`, or else left out of the result.
    ProofGone { path: PathBuf, again: bool },
    /// A line is removed without being run, since this result answers its ID.
    AlreadyDone(Box<ResultLine>),
    /// A test's line is removed without being run, since its number has this factor.
    Factored { exponent: Exponent, factor: String },
    /// A line is removed from a pool, since another has the same work and ID.
    Twin { file: PathBuf, line: usize },
    /// A test from the command line begins although this file has such a result.
    Repeating { file: PathBuf, result: Box<ResultLine> },
    /// A results file has been turned from UTF-16 into UTF-8.
    Recoded(PathBuf),
    /// A results file had an unfinished last line.
    Torn(PathBuf),
    /// A line may be stuck on its way from a pool.
    MoveForgotten,
    /// LL calls a probable prime composite.
    Disagreement,
    /// The lines of a `.add` file are now in its work file.
    Merged { file: PathBuf, lines: usize },
    Skipped { file: PathBuf, line: usize, reason: String },
    /// A job has left the queue, and its worker has let it go.
    Released,
    /// No job is left. The work file may be `missing`.
    Idle { missing: Option<PathBuf>, waiting: bool },
    WaitingForLock(PathBuf),
    /// Another program has this work file open for writing.
    WaitingForWriter(PathBuf),
    WorkerPlaced { worker: usize, device: DeviceInfo },
    /// This many workers are to share each card.
    CardShared(usize),
    WorkerFailed { worker: usize, cause: Error },
    /// A failure that does not end the work.
    Warning(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub test: Label,
    pub iteration: u64,
    /// The test's last iteration.
    pub end: u64,
    /// Where this run ends, which may be before `end`.
    pub goal: u64,
    /// Over the last minutes, with the checks that the rest of the run will have.
    pub seconds_per_iteration: f64,
    /// The worst since the last check.
    pub roundoff: f64,
    /// Checks passed in this run.
    pub checks: u64,
    /// Errors in the whole test.
    pub errors: u64,
}

/// What is done about trouble with an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    Retry,
    Reopen,
    /// Reopen with the portable kernels.
    Plain,
    /// Reopen with a longer transform.
    Lengthen,
}

/// Why a proof cannot have the power that was wanted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shortage {
    SmallExponent,
    Cap,
    /// Too few of the residues so far are in this folder.
    NotKept(PathBuf),
    Disk,
    Unwritable(Error),
    /// The residue of this iteration is missing or damaged.
    Lost(u64),
}
