//! The burn-in: every card at once runs a real PRP test, while the rest of its memory holds patterns.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use serde::Serialize;

use super::Selftest;
use super::jobs::Scratch;
use super::probes::Probes;
use crate::engine::{DeviceInfo, EngineKind};
use crate::error::{Error, Halt, Result, Watched};
use crate::event::{Event, Observer};
use crate::opencl::probe::Probe;
use crate::primality::Test;
use crate::residue::Exponent;
use crate::run::Settings;
use crate::sys::background;
use crate::sys::sensors::Reading;

/// A burn-in has this many checks and samples, or more if they would be further apart than the gap.
const FEWEST_SAMPLES: u32 = 12;
const LONGEST_GAP: Duration = Duration::from_secs(20);

/// The memory left for what a test allocates after its start, such as the registers of its checks.
const BYTES_FOR_EACH_BIT: u64 = 3;

/// A card at one moment.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct BurnInSample {
    pub seconds: u64,
    /// Since the last sample, without the time of checks and sweeps.
    pub us_per_iteration: f64,
    #[serde(flatten)]
    pub reading: Reading,
    /// So far.
    pub errors: u64,
}

pub enum BurnInNews {
    /// Patterns fill this many bytes, or cannot.
    Filled(Result<u64>),
    Sample(BurnInSample),
    /// A sweep has found this many words of memory changed.
    WrongWords(u64),
    /// What the test tells, but for its progress.
    Event(Box<Event>),
}

/// One card's burn-in.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Record {
    pub exponent: Option<Exponent>,
    pub engine: Option<EngineKind>,
    pub fft_length: Option<u32>,
    pub seconds: f64,
    pub stopped_early: bool,
    pub pattern_bytes: u64,
    /// Gerbicz checks passed.
    pub checks: u64,
    /// Each time that the test went back, and each sweep that found words changed.
    pub errors: u64,
    pub wrong_words: u64,
    /// How much faster the last third of the samples was than the first.
    pub drift_percent: Option<f64>,
    pub samples: Vec<BurnInSample>,
    /// What ended the test or the sweeps before their time.
    #[serde(skip)]
    pub failure: Option<Error>,
}

impl Record {
    pub fn passed(&self) -> bool {
        self.errors == 0 && self.checks > 0 && self.failure.is_none()
    }
}

fn drift_percent(samples: &[BurnInSample]) -> Option<f64> {
    let third = (samples.len() > 1).then(|| (samples.len() / 3).max(1))?;
    let time = |samples: &[BurnInSample]| samples.iter().map(|s| s.us_per_iteration).sum::<f64>();
    let ratio = time(&samples[..third]) / time(&samples[samples.len() - third..]);
    Some(((ratio - 1.0) * 1000.0).round() / 10.0)
}

/// Burns in all `cards` for `length`, or until `stopping`. Without an `exponent`, each has the usual
/// one for its kind. Only trouble with the temporary folder is an error.
pub fn run(
    cards: &[Selftest],
    exponent: Option<Exponent>,
    length: Duration,
    stopping: &dyn Fn() -> bool,
    show: &dyn Fn(&DeviceInfo, BurnInNews),
) -> Result<Vec<Record>> {
    let (stop, began) = (&AtomicBool::new(false), Instant::now());
    let unready = &AtomicUsize::new(cards.len());
    let (sender, inbox) = mpsc::channel();
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for (card, sender) in cards.iter().zip(vec![sender; cards.len()]) {
            let thread = background::scoped(scope, move || {
                let (exponent, state) =
                    (exponent.unwrap_or(card.sizes.burn_in), RefCell::default());
                let send = &|news| drop(sender.send((&card.device, news)));
                Watch { card, exponent, began, length, stop, unready, send, state }.burn()
            });
            threads.push(thread.inspect_err(|_| stop.store(true, Relaxed))?);
        }
        loop {
            match inbox.recv_timeout(Duration::from_millis(100)) {
                Ok((device, news)) => show(device, news),
                Err(RecvTimeoutError::Timeout) => (),
                Err(RecvTimeoutError::Disconnected) => break,
            }
            stop.fetch_or(stopping(), Relaxed);
        }
        threads.into_iter().map(|thread| thread.join().expect("no burn-in panics")).collect()
    })
}

/// Observes one card's test. Between its slices it reads the sensors and sweeps the memory.
struct Watch<'a> {
    card: &'a Selftest,
    exponent: Exponent,
    began: Instant,
    length: Duration,
    stop: &'a AtomicBool,
    /// The cards that still lack the two samples of a drift. All keep their load on until none does.
    unready: &'a AtomicUsize,
    send: &'a dyn Fn(BurnInNews),
    state: RefCell<BurnInState>,
}

#[derive(Default)]
struct BurnInState {
    record: Record,
    probes: Option<Probes>,
    /// The iteration at which the running slice began, and when.
    slice: Option<(u64, Instant)>,
    /// The iterations since the last sample, and their time.
    timed: (u64, Duration),
    next_sample: Duration,
    is_ready: bool,
    /// Whether a check has passed after the time was up.
    is_done: bool,
}

impl Watch<'_> {
    fn gap(&self) -> Duration {
        LONGEST_GAP.min(self.length / FEWEST_SAMPLES)
    }

    fn ready(&self, state: &mut BurnInState) {
        self.unready.fetch_sub(usize::from(!mem::replace(&mut state.is_ready, true)), Relaxed);
    }

    /// Tests the exponent, again and again if need be.
    fn test(&self) -> Watched<()> {
        let check_every = self.card.settings.check_every.or(Some(self.gap()));
        let mut settings = Settings { check_every, ..self.card.settings.clone() };
        while !self.stopping() {
            let lease = &mut settings.lease(self.exponent, self);
            Scratch::new(self.exponent, Test::PRP)?.run(&settings, lease, &mut ())?;
            settings.inject = None;
        }
        Ok(())
    }

    fn burn(self) -> Result<Record> {
        let (ending, mut state) = (self.test(), self.state.take());
        self.ready(&mut state);
        match ending {
            Ok(()) | Err(Halt::Stopped | Halt::Interrupted(_)) => (),
            Err(Halt::Error(error @ Error::Storage(_))) => {
                self.stop.store(true, Relaxed);
                return Err(error);
            }
            Err(Halt::Error(error) | Halt::Aside(error)) => state.record.failure = Some(error),
        }
        self.sweep(&mut state);
        let elapsed = self.began.elapsed();
        Ok(Record {
            exponent: Some(self.exponent),
            seconds: elapsed.as_secs_f64(),
            stopped_early: elapsed < self.length,
            drift_percent: drift_percent(&state.record.samples),
            ..state.record
        })
    }

    /// Comes once the test has its memory. A card that admits only one process gets no patterns.
    fn fill(&self, state: &mut BurnInState) {
        let leave = BYTES_FOR_EACH_BIT * u64::from(self.exponent);
        let fill = Probe::Fill { most: self.card.sizes.burn_in_bytes, leave };
        let filled = Probes::open(&self.card.settings.device)
            .and_then(|probes| state.probes.insert(probes).count(fill));
        state.record.pattern_bytes = filled.clone().unwrap_or(0);
        state.next_sample = self.began.elapsed() + self.gap();
        (self.send)(BurnInNews::Filled(filled));
    }

    fn sweep(&self, BurnInState { probes, record, .. }: &mut BurnInState) {
        match probes.as_mut().map_or(Ok(0), |probes| probes.count(Probe::Sweep)) {
            Ok(0) => (),
            Ok(words) => {
                (record.errors, record.wrong_words) =
                    (record.errors + 1, record.wrong_words + words);
                (self.send)(BurnInNews::WrongWords(words));
            }
            Err(error) => {
                (*probes, record.errors) = (None, record.errors + 1);
                (self.send)(BurnInNews::Event(Event::Warning(error.clone()).into()));
                record.failure = Some(error);
            }
        }
    }

    fn sample(&self, state: &mut BurnInState) {
        // First, while the sensors still show the test's load.
        let reading = state.probes.as_mut().and_then(|probes| probes.sense().ok());
        self.sweep(state);
        let ((iterations, time), elapsed) = (mem::take(&mut state.timed), self.began.elapsed());
        let sample = BurnInSample {
            seconds: elapsed.as_secs(),
            us_per_iteration: (time.as_secs_f64() * 1e8 / iterations as f64).round() / 100.0,
            reading: reading.unwrap_or_default(),
            errors: state.record.errors,
        };
        state.next_sample = elapsed + self.gap();
        state.record.samples.push(sample);
        if state.record.samples.len() == 2 {
            self.ready(state);
        }
        (self.send)(BurnInNews::Sample(sample));
    }
}

impl Observer for Watch<'_> {
    fn tell(&self, event: Event) {
        let state = &mut *self.state.borrow_mut();
        match event {
            Event::Started { ref engine, .. } => {
                let (transform, record) = (engine.transform, &mut state.record);
                let is_first = record.engine.replace(transform.engine).is_none();
                (record.fft_length, state.slice) = (Some(transform.length), None);
                if is_first {
                    self.fill(state);
                }
            }
            Event::Progress(progress) => {
                if let Some((from, since)) = state.slice.filter(|s| s.0 < progress.iteration) {
                    state.timed.0 += progress.iteration - from;
                    state.timed.1 += since.elapsed();
                    if self.began.elapsed() >= state.next_sample {
                        self.sample(state);
                    }
                }
                state.slice = Some((progress.iteration, Instant::now()));
            }
            Event::Checked { iteration, .. } => {
                state.record.checks += 1;
                state.slice = Some((iteration, Instant::now()));
                state.is_done =
                    self.began.elapsed() >= self.length && self.unready.load(Relaxed) == 0;
            }
            Event::Reached { .. } | Event::Stopped { .. } => (),
            event => {
                state.record.errors += u64::from(matches!(event, Event::RolledBack { .. }));
                state.slice = None;
                (self.send)(BurnInNews::Event(event.into()));
            }
        }
    }

    fn halt(&self) -> Option<Halt> {
        (self.state.borrow().is_done || self.stop.load(Relaxed)).then_some(Halt::Stopped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_compares_the_last_third_with_the_first() {
        let reading = Reading::default();
        let sample =
            |&us: &f64| BurnInSample { seconds: 0, us_per_iteration: us, reading, errors: 0 };
        let drift = |times: &[f64]| drift_percent(&times.iter().map(sample).collect::<Vec<_>>());
        assert_eq!(drift(&[99.0, 101.0, 500.0, 500.0, 120.0, 130.0]), Some(-20.0));
        assert_eq!((drift(&[110.0, 100.0]), drift(&[100.0])), (Some(10.0), None));
    }
}
