//! The observer that ties a worker to its run directory.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use super::live::{Instruction, Seat, Terms};
use super::recorder::Recorder;
use super::taken::Taker;
use crate::error::{Halt, Interruption, Watched};
use crate::event::{Event, Observer};
use crate::rundir::names;

/// Passes a worker's events on, keeps its journal, and hears what other processes ask of it.
pub struct Attendant<'a> {
    observer: &'a dyn Observer,
    recorder: RefCell<Recorder>,
    stop_file: PathBuf,
    sharers: Cell<usize>,
}

impl<'a> Attendant<'a> {
    /// Runs `work` as one worker of the taker's run directory.
    pub fn attend<T>(
        taker: Taker,
        observer: &'a dyn Observer,
        work: impl FnOnce(&Self) -> Watched<T>,
    ) -> Watched<T> {
        let stop_file = taker.dir.join(names::STOP);
        let this =
            Self { observer, recorder: Recorder::open(taker).into(), stop_file, sharers: 1.into() };
        let outcome = work(&this);
        this.recorder.borrow_mut().close(match &outcome {
            Err(Halt::Error(error) | Halt::Aside(error)) => Some(error),
            _ => None,
        });
        outcome
    }

    /// Notes where the worker works. It is one of so many `sharers` of that device's time.
    pub fn sit(&self, seat: Seat, sharers: usize) {
        self.sharers.set(sharers);
        self.recorder.borrow().presence.iter().for_each(|own| own.sit(&seat));
    }

    fn terms(&self, request: Instruction) -> Option<Terms> {
        self.recorder.borrow().presence.as_ref()?.worker.terms(request)
    }
}

impl Observer for Attendant<'_> {
    fn tell(&self, event: Event) {
        if let (Event::Released, Some(own)) = (&event, &self.recorder.borrow().presence) {
            let _ = own.worker.withdraw(Instruction::Release);
        }
        self.recorder.borrow_mut().record(&event);
        self.observer.tell(event);
    }

    fn halt(&self) -> Option<Halt> {
        let job = self.recorder.borrow().live.as_ref().map(|live| live.exponent);
        let is_done = job.is_none() && self.terms(Instruction::Finish).is_some();
        let is_stopped = self.terms(Instruction::Stop).is_some() || self.stop_file.is_file();
        if self.observer.stopping() || is_stopped || is_done {
            return Some(Halt::Stopped);
        }
        let is_released = job.is_some() && self.terms(Instruction::Release)?.exponent == job;
        is_released.then_some(Halt::Interrupted(Interruption::Released))
    }

    fn pausing(&self) -> bool {
        self.terms(Instruction::Pause).is_some()
    }

    fn throttle(&self) -> Option<f64> {
        let share = self.terms(Instruction::Throttle)?.share?.clamp(0.01, 1.0);
        Some(if share < 1.0 { share / self.sharers.get() as f64 } else { share })
    }
}
