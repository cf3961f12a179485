//! Runs OpenCL in a child process, so that a driver's crash or hang is only an [`Error::Device`].
//!
//! The child is the running executable itself, which must call [`init`] first thing in `main`.
//! In a program that does not, these functions work in its own process.

mod child;
mod process;
mod purpose;
mod refiner;
mod spare;
mod watchdog;
mod wire;

use std::env;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use process::Process;
pub(crate) use purpose::Purpose;
use purpose::{needs_device, open_here};
pub(crate) use refiner::{Refiner, Sequel};
use serde::de::DeserializeOwned;
pub use spare::{expect_more, hand_on};
use wire::{Command, Task};

use super::Request;
use super::request::find_device;
use super::searcher::Opened;
use super::tune::{self, Fastest};
use crate::engine::faulty::FaultKind;
use crate::engine::gmp::Gmp;
use crate::engine::{Answer, Call, DeviceChoice, DeviceInfo, Engine, EngineInfo, Reg, Transform};
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::opencl::probe::{Bench, Finding, Probe};
use crate::residue::Residue;
use crate::sys;
use crate::trial::{Order, Searcher, Verdict};

const MOST_STRUCK: usize = 4;

static ENABLED: AtomicBool = AtomicBool::new(false);

/// Lets this executable serve as its own child. In a child it never returns.
pub fn init() {
    let mut args = env::args_os().skip(1);
    if args.next().is_some_and(|arg| arg == process::COMMAND)
        && let Some(parent) = args.next().and_then(|arg| arg.to_str()?.parse().ok())
    {
        child::run(parent);
    }
    // For debuggers and profilers, and to measure what supervision costs.
    ENABLED.store(env::var_os("LLTEST_UNSUPERVISED").is_none(), Ordering::Relaxed);
}

fn enabled() -> bool {
    ENABLED.load(Ordering::Relaxed)
}

/// As [`super::devices`].
pub fn devices() -> Result<Vec<DeviceInfo>> {
    if !enabled() {
        return super::devices();
    }
    Process::start()?.ask(&Task::Devices, None, &|_| ())
}

/// What `--device all` takes, which is nothing if there is no OpenCL.
pub fn cards() -> Vec<DeviceInfo> {
    DeviceChoice::all(&devices().unwrap_or_default())
}

/// Fails unless each of these devices is there.
pub fn confirm(named: &[DeviceChoice]) -> Result<()> {
    let all = devices()?;
    named.iter().try_for_each(|choice| choice.pick(&all).map(drop))
}

/// Does one probe after another on a device, in a process that keeps the memory they fill.
pub(crate) fn prober(device: &DeviceChoice) -> Result<Prober> {
    if !enabled() {
        let mut bench = Bench::new(find_device(device)?);
        return Ok(Box::new(move |probe| bench.run(probe)));
    }
    let mut process = Process::start()?;
    process.ask::<()>(&Task::Probe(device.clone()), None, &|_| ())?;
    Ok(Box::new(move |probe| process.ask(&probe, None, &|_| ())))
}

pub(crate) type Prober = Box<dyn FnMut(Probe) -> Result<Finding>>;

/// As [`super::searcher::open`].
pub(super) fn searcher(request: &Request) -> Result<Opened> {
    if !enabled() {
        return super::searcher::open(request);
    }
    let mut process = Process::start()?;
    let info: Result<DeviceInfo> = process.ask(&Task::Search(request.clone()), None, &|_| ())?;
    Ok(info.map(|info| (info, Box::new(process) as _)))
}

impl Searcher for Process {
    fn search(&mut self, order: &Order) -> Result<Verdict> {
        self.ask(order, None, &|_| ())
    }
}

/// As [`tune::thoroughly`].
pub fn tune(
    request: &Request,
    budget: Duration,
    observer: &dyn Observer,
) -> Result<(Transform, Fastest)> {
    if !enabled() {
        return tune::thoroughly(request, budget, observer);
    }
    past_crashes(request, |request| Task::Tune(request, budget), observer)?.1
}

/// Gives a task to a child, and to another if a trial of its tuning ends it. That trial is struck
/// off, unless so many are that the device must be at fault.
fn past_crashes<T: DeserializeOwned>(
    request: &Request,
    task: impl Fn(Request) -> Task,
    observer: &dyn Observer,
) -> Result<(Process, Result<T>)> {
    let mut request = request.clone();
    loop {
        let mut process = spare::take().map_or_else(Process::start, Ok)?;
        // A stop must not end the child, which would look like a crash.
        let answer = process.ask(&task(request.clone()), None, &|event| observer.tell(event));
        match (answer, process.trying.take()) {
            (Err(cause), Some(plan)) if request.struck.len() < MOST_STRUCK => {
                observer.tell(Event::PlanPassedOver { plan: plan.clone(), cause });
                request.struck.push(plan);
                // A stop request shows at the next wait.
                let _ = observer.wait(sys::DRIVER_RESET_GAP);
            }
            (answer, _) => return Ok((process, answer)),
        }
    }
}

/// As [`super::open`].
pub(crate) fn open(
    request: &Request,
    purpose: Purpose,
    observer: &dyn Observer,
) -> Result<Box<dyn Engine>> {
    // Only a child can be rescued from a hang, even one planted in GMP.
    let will_hang = purpose.fault().is_some_and(|fault| fault.kind == FaultKind::Hang);
    if !(enabled() && (needs_device(request) || will_hang)) {
        return open_here(request, purpose, observer);
    }
    let (mut process, answer) =
        past_crashes(request, |asked| Task::Open(asked, purpose), observer)?;
    let info: EngineInfo = match answer {
        Err(Error::Device(cause)) if request.plain && process.used_device => {
            let advice = "another --engine or another version of the driver may work";
            return Err(Error::Device(format!("{cause}; {advice}")));
        }
        info => info?,
    };
    if info.device.is_none() {
        if !will_hang {
            return Ok(purpose.plant_fault(Box::new(Gmp::new(request.exponent))));
        }
        process.device = Some("GMP".into());
    }
    Ok(Box::new(Proxy { info, process: Some(process) }))
}

/// An engine in a child. Each call waits for the child's, which leaves the device work queued
/// that lasts far longer than the round trip.
struct Proxy {
    info: EngineInfo,
    /// It is `None` only while this is dropped.
    process: Option<Process>,
}

impl Proxy {
    fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the proxy has not been dropped")
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.process.take().into_iter().for_each(spare::offer);
    }
}

impl Engine for Proxy {
    fn info(&self) -> &EngineInfo {
        &self.info
    }

    fn write(&mut self, dst: Reg, value: &Residue) -> Result<()> {
        self.process().ask(&Command::Write(dst), Some(value), &|_| ())
    }

    fn read(&mut self, src: Reg) -> Result<Residue> {
        self.process().ask::<()>(&Command::Read(src), None, &|_| ())?;
        let p = self.info.exponent;
        self.process().residue(p)
    }

    fn call(&mut self, call: Call) -> Result<Answer> {
        self.process().ask(&Command::Call(call), None, &|_| ())
    }
}
