//! Pass or fail for one device.

mod arithmetic;
pub mod burn_in;
mod factoring;
mod jobs;
mod probes;
mod sizes;
mod trial;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use factoring::Vector;
use jobs::Scratch;
use probes::Probes;
use serde::Serialize;
use sizes::{Case, Layout, Sizes};

use crate::device::Request;
use crate::device::supervised::{self, Purpose};
use crate::engine::{DeviceInfo, DeviceKind, Engine, EngineKind};
use crate::error::{Error, Halt, Result, Watched};
use crate::primality::{Shift, Test};
use crate::residue::Exponent;
use crate::run::Settings;
use crate::run::bench::squaring_seconds;
use crate::sys::background;

/// Cases run side by side, since most of their time goes to the kernel compiler.
const MOST_WORKERS: usize = 4;

/// One check's outcome.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Row {
    pub check: &'static str,
    pub exponent: Option<Exponent>,
    pub engine: Option<EngineKind>,
    pub passed: bool,
    /// What was found, or what went wrong.
    pub detail: String,
}

impl Row {
    fn new(check: &'static str, exponent: Option<Exponent>, outcome: Result<String>) -> Self {
        let passed = outcome.is_ok();
        let detail = outcome.unwrap_or_else(|error| error.to_string());
        Self { check, exponent, engine: None, passed, detail }
    }
}

/// The speed of plain squarings.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Speed {
    pub exponent: Exponent,
    pub engine: EngineKind,
    pub fft_length: u32,
    pub us_per_iteration: f64,
}

pub struct Selftest {
    pub device: DeviceInfo,
    /// With the device pinned.
    settings: Settings,
    /// Whether the machine has a GPU, be it this device or another.
    pub has_gpu: bool,
    sizes: Sizes,
}

impl Selftest {
    /// Finds the device. `quick` keeps to one tiny exponent, which tries little but the code.
    pub fn new(settings: &Settings, quick: bool) -> Result<Self> {
        if settings.engine == Some(EngineKind::Gmp) {
            return Err(Error::Input("selftest tries an OpenCL device, and gmp uses none".into()));
        }
        if settings.length.is_some() || settings.iters.is_some() {
            return Err(Error::Input("selftest chooses its own --fft and --iters".into()));
        }
        let devices = supervised::devices()?;
        let device = settings.device.pick(&devices)?.expect("no device is an error").clone();
        if settings.engine == Some(EngineKind::Fp64) && !device.fp64 {
            return Err(Error::Device(format!("{device} has no FP64; `--engine ntt` needs none")));
        }
        let settings = Settings { device: device.choice(), ..settings.clone() };
        let sizes = Sizes::new(&device, settings.engine, quick);
        let has_gpu = devices.iter().any(|device| device.kind == DeviceKind::Gpu);
        Ok(Self { device, settings, has_gpu, sizes })
    }

    /// Gives `row` each check but the burn-in. A device's faults are rows, never errors.
    pub fn run(&self, row: &mut dyn FnMut(Row)) -> Result<Option<Speed>> {
        let probes = || Probes::open(&self.settings.device);
        if self.device.fp64 && self.settings.engine != Some(EngineKind::Ntt) {
            row(Row::new("fma", None, probes().and_then(Probes::check_fma)));
        }
        let memory = probes().and_then(|probes| probes.check_memory(self.sizes.memory_bytes));
        row(Row::new("memory", None, memory));
        self.try_cases()?.into_iter().for_each(&mut *row);

        let p = self.sizes.proof;
        let caught =
            |finished: Watched<_>| not_storage(finished.map(|_| "caught and corrected".into()));
        let scratch = Scratch::new(p, Test::PRP)?;
        let mut lease = self.settings.lease(p, &|_| ());
        let finished = scratch.survive_flip(&self.settings, &mut lease);
        row(Row::new("planted error", Some(p), caught(finished.clone())?));
        if let Ok(last) = finished {
            row(Row::new("proof", Some(p), not_storage(scratch.prove(&last, lease))?));
        } else {
            lease.close();
        }
        let scratch = Scratch::new(p, Test::Ll { shift: Shift::Random })?;
        let finished = scratch.survive_flip(&self.settings, &mut self.settings.lease(p, &|_| ()));
        row(Row::new("planted error in LL", Some(p), caught(finished)?));
        let vector = Vector::new(self.sizes.is_full)?;
        row(Row::new("P-1", Some(vector.p), not_storage(vector.find(&self.settings))?));
        row(Row::new("trial factoring", None, trial::find(self.sizes.is_full, &self.settings)));
        let failed = |error| row(Row::new("speed", Some(self.sizes.speed), Err(error)));
        Ok(self.speed().map_err(failed).ok())
    }

    fn open(
        &self,
        p: Exponent,
        engine: Option<EngineKind>,
        layout: Layout,
    ) -> Result<Box<dyn Engine>> {
        let plain = layout == Layout::Plain;
        let request = Request { engine, plain, tune: false, ..self.settings.request(p) };
        let purpose = Purpose::Trial { middle_pass: layout == Layout::Middle };
        supervised::open(&request, purpose, &|_| ())
    }

    /// By engine, and then by exponent.
    fn try_cases(&self) -> Result<Vec<Row>> {
        let next = AtomicUsize::new(0);
        let take = || self.sizes.cases.get(next.fetch_add(1, Ordering::Relaxed));
        let work = || -> Vec<_> {
            std::iter::from_fn(take).map(|case| (case, self.try_case(case))).collect()
        };
        let workers = thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
        let mut outcomes: Vec<_> = thread::scope(|scope| {
            let others = (1..workers).map(|_| background::scoped(scope, work));
            let others = others.collect::<Result<Vec<_>>>()?;
            let theirs = others.into_iter().flat_map(|other| other.join().expect("no case panics"));
            Result::Ok(work().into_iter().chain(theirs).collect())
        })?;
        outcomes.sort_by_key(|(case, _)| (case.engine as u8, case.exponent, case.layout as u8));
        let row = |(case, outcome): (&Case, Result<String>)| {
            let outcome = if is_crowded(&outcome) { self.try_case(case) } else { outcome };
            let row = Row::new("residues and operands", Some(case.exponent), outcome);
            Row { engine: Some(case.engine), ..row }
        };
        Ok(outcomes.into_iter().map(row).collect())
    }

    fn try_case(&self, case: &Case) -> Result<String> {
        let mut engine = self.open(case.exponent, Some(case.engine), case.layout)?;
        let roundoff = arithmetic::known_residues(&mut *engine)?;
        let seed = jiff::Timestamp::now().subsec_nanosecond().unsigned_abs();
        arithmetic::random_operands(&mut *engine, seed.into())?;
        let layout = match case.layout {
            Layout::Planned => "",
            Layout::Middle => ", middle pass",
            Layout::Plain => ", plain kernels",
        };
        Ok(match engine.info().transform.length {
            0 => "on the host".into(),
            words => format!("{words} words{layout}, round-off {roundoff:.3}"),
        })
    }

    fn speed(&self) -> Result<Speed> {
        let exponent = self.sizes.speed;
        let mut engine = self.open(exponent, self.settings.engine, Layout::Planned)?;
        let pace = squaring_seconds(&mut *engine, 0.5)?;
        let transform = engine.info().transform;
        Ok(Speed {
            exponent,
            engine: transform.engine,
            fft_length: transform.length,
            us_per_iteration: (pace * 1e7).round() / 10.0,
        })
    }
}

/// Whether a case may have failed only for sharing the device: some admit one process at a time,
/// and some are short of memory.
fn is_crowded(outcome: &Result<String>) -> bool {
    let refusals = ["failed while creating a context", "failed while allocating"];
    matches!(outcome, Err(Error::Device(cause)) if refusals.iter().any(|text| cause.contains(text)))
}

/// A full disk is no verdict on the device.
fn not_storage(outcome: Watched<String>) -> Result<Result<String>> {
    match outcome {
        Ok(detail) => Ok(Ok(detail)),
        Err(Halt::Error(error @ Error::Storage(_))) => Err(error),
        Err(Halt::Error(error) | Halt::Aside(error)) => Ok(Err(error)),
        Err(Halt::Stopped | Halt::Interrupted(_)) => {
            Ok(Err(Error::Failed("it was stopped".into())))
        }
    }
}
