//! The hold that a job, a proof or a conversion has on a device, with the one policy for what to try
//! after trouble and when to give up.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::Request;
use super::calculator::Calculator;
use super::supervised::{self, Purpose, Refiner, Sequel};
use crate::engine::faulty::Fault;
use crate::engine::throttled::Throttled;
use crate::engine::{DeviceChoice, Engine, EngineInfo, EngineKind, Processor};
use crate::error::{Error, Halt, Result, Watched};
use crate::event::{Event, Observer, Remedy};
use crate::primality::{Attempt, Trouble};
use crate::residue::Exponent;
use crate::sys;

/// Failures in a row, with nothing verified between them, that end the work.
const LIMIT: u32 = 5;

/// How long a device is waited for that has worked, as after a driver's reset, and how long when
/// the user has asked to wait. Then a supervisor should hear of it.
const RESET: Duration = Duration::from_secs(60);
const OUTAGE: Duration = Duration::from_secs(3600);

/// An exponent that is large enough to run on a device, and fits any.
const SMALL_EXPONENT: u64 = 9941;

/// What a lease lends: an engine, or anything else that works on a device.
pub trait Tool: 'static {
    /// Opens one that is supervised, and has given known answers. The fault is to strike it once.
    fn open(request: &Request, fault: Option<Fault>, observer: &dyn Observer) -> Result<Box<Self>>;

    fn runs_on(&self) -> &EngineInfo;

    /// The same tool, but working only for this share of the time.
    fn throttled(self: Box<Self>, share: Option<f64>) -> Box<Self>;
}

impl Tool for dyn Engine {
    fn open(request: &Request, fault: Option<Fault>, observer: &dyn Observer) -> Result<Box<Self>> {
        supervised::open(request, Purpose::Work(fault), observer)
    }

    fn runs_on(&self) -> &EngineInfo {
        self.info()
    }

    fn throttled(self: Box<Self>, share: Option<f64>) -> Box<Self> {
        Throttled::around(self, share)
    }
}

pub type Opener<'a, T> = &'a dyn Fn(&Request, Option<Fault>, &dyn Observer) -> Result<Box<T>>;

pub struct Lease<'a, T: Tool + ?Sized = dyn Engine> {
    pub observer: &'a dyn Observer,
    /// What the next opening asks for.
    pub request: Request,
    /// Planted in the next tool that opens.
    pub fault: Option<Fault>,
    pub opener: Opener<'a, T>,
    /// Whether to sit out an outage of the device.
    pub waits: bool,
    /// The share of the time in which its tools work, if not all.
    pub throttle: Option<f64>,
    /// The slowest that the work may run on.
    pub needs: Processor,
    /// Looks for a faster plan while a test runs.
    refiner: Option<Refiner>,
    tool: Option<Box<T>>,
    /// What the tool that opened last runs on.
    info: Option<EngineInfo>,
    /// The failures since the last passed check, and when the first of them came.
    failures: u32,
    since: Option<Instant>,
    /// The checks that the plain kernels must pass before the fast ones get another chance. It
    /// grows with each chance.
    probation: u64,
    passes: u64,
    /// The engine that the user named.
    named: Option<EngineKind>,
    /// Where round-off was last too large, until the work is verified that far.
    roundoff_at: Option<u64>,
    /// Time for a driver to come back from a reset, before the next opening.
    pause: Duration,
    /// Whether the last opening failed, after as long as a hang lasts before Windows resets a driver.
    may_have_reset: Cell<bool>,
}

impl<'a, T: Tool + ?Sized> Lease<'a, T> {
    /// No tool is opened before it is used.
    pub fn new(request: Request, observer: &'a dyn Observer) -> Self {
        Self {
            observer,
            named: request.engine,
            request,
            fault: None,
            opener: &T::open,
            refiner: None,
            tool: None,
            info: None,
            waits: false,
            throttle: None,
            needs: Processor::Host,
            failures: 0,
            since: None,
            probation: 2,
            passes: 0,
            roundoff_at: None,
            pause: Duration::ZERO,
            may_have_reset: Cell::default(),
        }
    }

    pub fn info(&self) -> Option<&EngineInfo> {
        self.info.as_ref()
    }

    pub fn is_open(&self) -> bool {
        self.tool.is_some()
    }

    pub fn close(&mut self) {
        self.tool = None;
    }

    /// Whether unchecked work is worth keeping.
    pub fn is_trusted(&self) -> bool {
        self.failures < 2
    }

    /// Lends the tool to `task`, opening one if need be.
    pub fn lend<R>(&mut self, task: impl FnOnce(&mut T, &mut Self) -> R) -> Watched<R> {
        let mut tool = self.tool.take().map_or_else(|| self.open(), Ok)?;
        let outcome = task(&mut *tool, self);
        self.tool = Some(tool);
        self.refiner.iter_mut().for_each(Refiner::cancel);
        Ok(outcome)
    }

    fn open(&mut self) -> Watched<Box<T>> {
        let (mut told, mut pardoned) = (None, false);
        loop {
            self.observer.wait(std::mem::take(&mut self.pause))?;
            self.observer.sit_out()?;
            let cause = match self.try_open(&self.request, self.fault, self.observer) {
                Ok(tool) => {
                    self.pin(tool.runs_on());
                    return Ok(tool.throttled(self.throttle));
                }
                Err(cause @ Error::Device(_)) => cause,
                Err(error) => return Err(error.into()),
            };
            let trouble = Trouble::Error(cause.clone());
            if self.failures + 1 < LIMIT {
                self.recover(&trouble)?;
                // A job that lacks a GPU from its start says so once, when it waits or gives up.
                let is_news = told.replace(cause) != told;
                if is_news && (self.info.is_some() || !self.lacks_gpu()) {
                    self.observer.tell(Event::Retrying(trouble));
                }
            } else if self.await_device(&cause)? {
                // The kernels were not to blame.
                (self.failures, self.request.plain) = (0, false);
            } else if std::mem::replace(&mut pardoned, true) {
                // The first time, the device may have come back between two looks.
                return Err(Halt::Aside(cause));
            }
        }
    }

    fn try_open(
        &self,
        request: &Request,
        fault: Option<Fault>,
        observer: &dyn Observer,
    ) -> Result<Box<T>> {
        if self.needs > Processor::Host {
            self.find_device()?;
        }
        let began = Instant::now();
        let opened = (self.opener)(request, fault, observer);
        self.may_have_reset.set(opened.is_err() && began.elapsed() >= Duration::from_secs(2));
        opened.map_err(|error| match error {
            // A device that is away cannot be told from a mistyped one.
            Error::Input(_) if self.waits => self.find_device().err().unwrap_or(error),
            error => error,
        })
    }

    fn lacks_gpu(&self) -> bool {
        self.needs > Processor::Host && self.find_device().is_err()
    }

    fn find_device(&self) -> Result<()> {
        let found =
            supervised::devices().and_then(|all| Ok(self.request.device.pick(&all)?.cloned()));
        let cause = match found {
            Ok(device) if Processor::of(device.as_ref()) >= self.needs => return Ok(()),
            Ok(_) => format!("OpenCL has no GPU; {}", sys::opencl_advice(true)),
            Err(error) => error.to_string(),
        };
        Err(Error::Device(match self.info.is_none() && self.needs > Processor::Host {
            true => format!(
                "M{} would take far too long on a CPU, and {cause} (to use a CPU all the same, \
                 name it with --device or --engine gmp)",
                self.request.exponent
            ),
            false => cause,
        }))
    }

    /// Waits until the device takes a small job, and gives whether that took any waiting.
    fn await_device(&mut self, cause: &Error) -> Watched<bool> {
        let Request { device, engine, .. } = self.request.clone();
        let small = Request::new(Exponent::new(SMALL_EXPONENT)?);
        let small = Request { device, engine, plain: true, tune: false, ..small };
        let patience = if self.waits { OUTAGE } else { RESET * u32::from(self.info.is_some()) };
        let (since, mut waited) = (*self.since.get_or_insert_with(Instant::now), false);
        while self.try_open(&small, None, &|_| ()).is_err() {
            if since.elapsed() >= patience {
                return Err(cause.clone().into());
            }
            if !std::mem::replace(&mut waited, true) {
                self.observer
                    .tell(Event::DeviceAway { cause: cause.clone(), seconds: patience.as_secs() });
            }
            self.observer.wait(self.rest(since))?;
        }
        Ok(waited)
    }

    /// The time between two tries during an outage, which it lengthens by a few percent at most.
    fn rest(&self, since: Instant) -> Duration {
        (since.elapsed() / 32)
            .clamp(Duration::from_secs(1), Duration::from_secs(30))
            .max(self.gap())
    }

    fn gap(&self) -> Duration {
        let gpu =
            Processor::of(self.info().and_then(|info| info.device.as_ref())) == Processor::Gpu;
        sys::DRIVER_RESET_GAP * u32::from(gpu || self.may_have_reset.get())
    }

    /// If this device vanishes, a week's work must not slide onto a CPU.
    fn pin(&mut self, info: &EngineInfo) {
        self.request.engine = Some(info.transform.engine);
        if let (DeviceChoice::Best, Some(device)) = (&self.request.device, &info.device) {
            let id = device.pci.clone().or_else(|| device.uuid.clone());
            self.request.device = id.map_or(DeviceChoice::Index(device.index), DeviceChoice::Id);
        }
        self.needs = Processor::of(info.device.as_ref());
        self.info = Some(info.clone());
    }

    /// Notes that the work is right up to `iteration`.
    pub fn passed(&mut self, iteration: u64) {
        (self.failures, self.since) = (0, None);
        self.passes += u64::from(self.request.plain);
        self.roundoff_at.take_if(|at| *at <= iteration);
    }

    /// Whether the fast kernels are due another chance, which the next opening then gives them.
    pub fn leaves_plain(&mut self) -> bool {
        let due = self.request.plain && self.passes >= self.probation;
        if due {
            (self.passes, self.probation) = (0, self.probation.saturating_mul(4));
            (self.request.plain, self.request.engine) = (false, self.named);
        }
        due
    }

    /// Whether a plan waits to be tried beside work that has so many `seconds` left. It needs the
    /// work to pass a check first, which takes `check` seconds.
    pub fn has_challenger(&mut self, seconds: f64, check: f64) -> bool {
        // Whoever throttles a card has other work on it, which would spoil the times.
        let is_fit = self.needs == Processor::Gpu && !self.request.plain && self.throttle.is_none();
        let request = || Request { engine: self.named, ..self.request.clone() };
        is_fit && self.refiner.as_mut().is_some_and(|own| own.prepare(request, seconds, check))
    }

    /// Gives the idle device to the plan that waits, if one does. Says whether the tool must then be
    /// opened again.
    pub fn try_challenger(&mut self, check: f64) -> bool {
        let Some((refiner, info)) = self.refiner.as_mut().zip(self.info.as_ref()) else {
            return false;
        };
        match refiner.hold(&info.plan, check, self.observer) {
            Sequel::GoOn => return false,
            Sequel::Switch => {
                self.observer.tell(Event::FasterPlan);
                self.request.engine = self.named;
            }
            Sequel::Recover => self.pause = self.gap(),
        }
        true
    }

    /// Prepares the next try after `trouble`, or gives up.
    pub fn recover(&mut self, trouble: &Trouble) -> Watched<Remedy> {
        let remedy = match (trouble, self.failures) {
            (Trouble::Stopped, _) => return Err(self.observer.halt().unwrap_or(Halt::Stopped)),
            (Trouble::Error(Error::Device(_)), 0) | (Trouble::Flaw(..), 1) => Remedy::Reopen,
            (Trouble::Error(Error::Device(_)), _) | (Trouble::Flaw(..), 2..) => Remedy::Plain,
            (Trouble::Error(error), _) => return Err(error.clone().into()),
            (Trouble::Flaw(..), 0) => Remedy::Retry,
            (Trouble::Roundoff(..), _) if self.roundoff_at.take().is_some() => Remedy::Lengthen,
            (Trouble::Roundoff(_, at), failures) => {
                self.roundoff_at = Some(*at);
                // After two failures the length is not the only suspect.
                if failures < 2 { Remedy::Retry } else { Remedy::Plain }
            }
        };
        let (since, refused) =
            (*self.since.get_or_insert_with(Instant::now), matches!(trouble, Trouble::Error(_)));
        self.failures += 1;
        self.pause = match self.failures {
            _ if !refused => Duration::ZERO,
            failures @ ..LIMIT => {
                self.gap().max(Duration::from_millis(100) * (failures - 1).pow(2))
            }
            _ => self.rest(since),
        };
        if self.failures >= LIMIT && !(refused && self.waits && since.elapsed() < OUTAGE) {
            let failures = self.failures;
            return Err(Halt::Error(Error::Device(format!(
                "{trouble}; that makes {failures} failures in a row, so the device or its driver is \
                 at fault (the checkpoints are intact, and `lltest selftest` may tell more)"
            ))));
        }
        self.request.plain |= remedy == Remedy::Plain;
        if remedy == Remedy::Lengthen {
            self.request.longer_than = self.info().map(|info| info.transform);
        }
        // Closed first, since the device may have no room for two tools.
        self.tool.take_if(|_| remedy != Remedy::Retry);
        Ok(remedy)
    }

    /// Lends the tool to `task`, and again after trouble.
    pub fn retry<R>(&mut self, mut task: impl FnMut(&mut T) -> Attempt<R>) -> Watched<R> {
        loop {
            match self.lend(|tool, _| task(tool))? {
                Ok(answer) => {
                    self.passed(u64::MAX);
                    return Ok(answer);
                }
                // Only a pause, which the next opening sits out.
                Err(Trouble::Stopped) if !self.observer.stopping() => self.close(),
                Err(trouble) => {
                    self.recover(&trouble)?;
                    self.observer.tell(Event::Retrying(trouble));
                }
            }
        }
    }
}

impl Lease<'_> {
    /// Lets a test that is long enough look for a faster plan while it runs.
    pub fn refine(&mut self) {
        self.refiner = Some(Refiner::default());
    }

    /// As [`Lease::retry`], for a task that needs a calculator.
    pub fn persist<T>(
        &mut self,
        mut task: impl FnMut(&mut Calculator) -> Attempt<T>,
    ) -> Watched<T> {
        let observer = self.observer;
        self.retry(|engine| task(&mut Calculator::new(engine, observer)))
    }

    /// The answer of `task` if it is `right`, and `None` if two engines in a row give the same
    /// wrong one. That tells a bad file from a bad device.
    pub fn confirm<T: PartialEq>(
        &mut self,
        mut task: impl FnMut(&mut Calculator) -> Attempt<T>,
        right: impl Fn(&T) -> bool,
    ) -> Watched<Option<T>> {
        let mut earlier = None;
        for _ in 0..LIMIT {
            match self.persist(&mut task)? {
                answer if right(&answer) => return Ok(Some(answer)),
                answer if earlier.as_ref() == Some(&answer) => return Ok(None),
                answer => earlier = Some(answer),
            }
            (self.tool, self.request.plain) = (None, true);
        }
        Err(Error::Device("the device gives a new answer each time it is asked".into()).into())
    }
}
