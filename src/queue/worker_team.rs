//! The workers of one process: their devices, and a thread for each.

use std::thread;
use std::time::SystemTime;

use super::alone::seat;
use super::claim::WorkQueue;
use super::worker::Worker;
use crate::device::{GpuWatch, supervised};
use crate::engine::{DeviceChoice, DeviceInfo, EngineKind, Processor};
use crate::error::{Halt, Result, Watched};
use crate::event::{Event, Interrupter, Observer};
use crate::jobs::Options;
use crate::run::Settings;
use crate::rundir::journal::Attendant;
use crate::sys::background;

#[derive(Clone, Debug)]
pub enum Devices {
    All,
    These(Vec<DeviceChoice>),
}

pub struct WorkerTeam<'a> {
    pub options: &'a Options,
    pub settings: Settings,
    /// `None` for the best one.
    pub devices: Option<Devices>,
    /// Workers on each device.
    pub workers: usize,
    /// Whether the lowest exponent goes first, and not the first line.
    pub smallest: bool,
    /// When all are to save and end. Time in which the computer sleeps counts.
    pub ends: Option<SystemTime>,
}

/// Gives the observer of a worker, by its number and its device.
type Hire<'a> = &'a dyn Fn(usize, &DeviceChoice) -> Box<dyn Observer + Send>;

impl WorkerTeam<'_> {
    /// Works through the queue. Where there are several workers, each has an observer from `hire`.
    pub fn work(mut self, observer: &dyn Observer, hire: Hire) -> Watched<()> {
        self.settings.placed = matches!(self.devices, Some(Devices::All));
        let Self { options, ref settings, workers, smallest, .. } = self;
        if workers > 1 && settings.engine != Some(EngineKind::Gmp) {
            observer.tell(Event::CardShared(workers));
        }
        let moves = settings.is_free() && settings.iters.is_none();
        Attendant::attend(options.taker(), observer, |observer| {
            GpuWatch::repeat(moves, observer, |gpu_watch| {
                let devices = self.place(gpu_watch, observer)?;
                let queue = &WorkQueue::open(smallest, options, settings, observer)?;
                self.run(queue, &devices, gpu_watch, observer, hire)?;
                queue.trouble.get().map_or(Ok(()), |error| Err(error.clone().into()))
            })
        })
    }

    /// Runs the workers on every one of `devices`, until all have ended.
    fn run(
        &self,
        queue: &WorkQueue,
        devices: &[DeviceChoice],
        gpu_watch: &GpuWatch,
        observer: &Attendant,
        hire: Hire,
    ) -> Watched<()> {
        let work = |number: usize, attendant: &Attendant| {
            let device = devices[number % devices.len()].clone();
            let settings = Settings { device, ..self.settings.clone() };
            attendant.sit(seat(&settings), self.workers);
            // The workers of a device share its time.
            let throttle = settings.throttle.map(|share| share / self.workers as f64);
            let is_over = || self.ends.is_some_and(|end| end <= SystemTime::now());
            let timed = &Interrupter(attendant, || is_over().then_some(Halt::Stopped));
            let (settings, observer) =
                (Settings { throttle, ..settings }, &gpu_watch.beside(timed));
            Worker { number, queue, settings, observer }.run()
        };
        let count = devices.len() * self.workers;
        if count == 1 {
            return work(0, observer);
        }
        let among_others = |worker, observer: Box<dyn Observer + Send>| {
            let outcome =
                Attendant::attend(self.options.taker(), &*observer, |own| work(worker, own));
            if let Err(Halt::Error(cause)) = outcome.clone() {
                observer.tell(Event::WorkerFailed { worker, cause });
            }
            outcome
        };
        let hire = |worker: usize| hire(worker, &devices[worker % devices.len()]);
        let outcomes: Vec<_> = thread::scope(|scope| {
            let start = |worker| {
                let own = hire(worker);
                background::scoped(scope, move || among_others(worker, own))
            };
            let all: Vec<_> = (0..count).map(start).collect();
            all.into_iter().map(|thread| thread?.join().expect("workers do not panic")).collect()
        });
        let gravity =
            |halt: &Halt| (matches!(halt, Halt::Error(_) | Halt::Aside(_)), *halt == Halt::Stopped);
        outcomes.into_iter().filter_map(Watched::err).max_by_key(gravity).map_or(Ok(()), Err)
    }

    /// The devices to work on, at least one. Each that the user named is there, or will be waited for.
    fn place(&self, gpu_watch: &GpuWatch, observer: &dyn Observer) -> Result<Vec<DeviceChoice>> {
        match self.devices.as_ref().filter(|_| self.settings.engine != Some(EngineKind::Gmp)) {
            None => Ok(vec![DeviceChoice::Best]),
            Some(Devices::These(choices)) => {
                match supervised::confirm(choices) {
                    Err(error) if self.settings.waits => observer.tell(Event::Warning(error)),
                    found => found?,
                }
                Ok(choices.clone())
            }
            Some(Devices::All) => {
                let cards = supervised::cards();
                gpu_watch.fix(Processor::of(cards.first()));
                for (worker, device) in cards.iter().cloned().enumerate() {
                    observer.tell(Event::WorkerPlaced { worker, device });
                }
                let choices = cards.iter().map(DeviceInfo::choice);
                Ok(choices.chain(cards.is_empty().then_some(DeviceChoice::Best)).collect())
            }
        }
    }
}
