//! Runs the job loop in this process, on GMP or on an engine that misbehaves to order.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use lltest::device::Request;
use lltest::engine::faulty::{Fault, Faulty};
use lltest::engine::gmp::Gmp;
use lltest::engine::{Answer, Call, Damage, Engine, EngineInfo, EngineKind, MAIN, Reg, Transform};
use lltest::error::{Halt, Result, Watched};
use lltest::event::{Event, Observer};
use lltest::primality::{Job, Shift, Test, Trouble};
use lltest::residue::{Exponent, Residue};
use lltest::run::{self, Hooks, Settings};
use lltest::rundir::checkpoint::Checkpoint;
use lltest::rundir::checkpoint::folder::Folder;
use rug::Integer;

use crate::common::Dir;

pub const LL: Test = Test::Ll { shift: Shift::Any };
pub const SHIFTED_LL: Test = Test::Ll { shift: Shift::Exactly(29) };

pub fn job(p: u64, test: Test) -> Job {
    Job { exponent: Exponent::new(p).unwrap(), test }
}

/// x_k or s_k, straight from its definition.
pub fn expected(job: &Job, k: u64) -> Residue {
    let modulus = job.exponent.mersenne();
    let (start, less) = match &job.test {
        Test::Prp { .. } => (Integer::from(3), 0),
        Test::Ll { .. } => (Integer::from(4), 2),
        Test::Cert { start, .. } => (start.value().clone(), 0),
    };
    Residue::new(job.exponent, (0..k).fold(start, |x, _| (x.square() - less) % &modulus))
}

/// What the rig's engine can be made to do wrong.
#[derive(Default)]
pub struct Ills {
    /// Replaces the main register after this many iterations in all, once.
    pub set: Option<(u64, i32)>,
    /// The Lucas step with this number, from 0, is left out.
    pub skip: Option<u64>,
    /// Reads give zero while the count of iterations in all is in this range.
    pub zero_reads: std::ops::Range<u64>,
    /// The read with this number, from 0, has a wrong bit.
    pub bad_read: Option<u64>,
    /// Every squaring or LL call is off by one, unless the request is `plain` and this is `Fancy`.
    pub wrong: Option<Kernels>,
    /// Round-off is too large at lengths below this.
    pub safe_length: u32,
    /// So many further readings of round-off are too large, whatever the length.
    pub roundoffs: u32,
    /// Counts of what it has done: on the main register, on any, and reads.
    pub iterations: u64,
    pub squarings: u64,
    pub reads: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kernels {
    Fancy,
    All,
}

pub struct Rig {
    pub dir: Dir,
    pub settings: Settings,
    pub ills: Rc<RefCell<Ills>>,
    pub requests: Vec<Request>,
    pub notes: Vec<Event>,
    stopped: Rc<Cell<bool>>,
    /// Points are wanted at the multiples of this.
    pub stride: Option<u64>,
    pub points: Vec<(u64, Residue)>,
    /// Asks for a stop at the first point at or after this iteration.
    pub stop_at: Option<u64>,
    pub verified: Vec<Checkpoint>,
    /// Whether the state changes between its checkpoint and the engine.
    pub flips_start: bool,
}

/// Keeps the events.
struct Notes(RefCell<Vec<Event>>, Rc<Cell<bool>>);

impl Observer for Notes {
    fn tell(&self, event: Event) {
        self.0.borrow_mut().extend((!matches!(event, Event::Progress(_))).then_some(event));
    }

    fn halt(&self) -> Option<Halt> {
        self.1.get().then_some(Halt::Stopped)
    }
}

impl Rig {
    pub fn new() -> Self {
        Self {
            dir: Dir::new(),
            settings: Settings::default(),
            ills: Rc::default(),
            requests: Vec::new(),
            notes: Vec::new(),
            stopped: Rc::default(),
            stride: None,
            points: Vec::new(),
            stop_at: None,
            verified: Vec::new(),
            flips_start: false,
        }
    }

    pub fn with(ills: Ills) -> Self {
        Self { ills: Rc::new(RefCell::new(ills)), ..Self::new() }
    }

    pub fn injecting(fault: &str) -> Self {
        let mut rig = Self::new();
        rig.settings.inject = Some(fault.parse().unwrap());
        rig
    }

    pub fn run(&mut self, job: &Job) -> Watched<Checkpoint> {
        let folder = Folder::lock(self.dir.path(), job.exponent)?.unwrap();
        let (settings, notes) =
            (self.settings.clone(), Notes(RefCell::default(), self.stopped.clone()));
        let (requests, ills) = (RefCell::new(Vec::new()), self.ills.clone());
        let opener = |request: &Request, fault, _: &dyn Observer| {
            requests.borrow_mut().push(request.clone());
            Ok(open(request, fault, ills.clone()))
        };
        let mut lease = settings.lease(job.exponent, &notes);
        lease.opener = &opener;
        let mut start = folder.load(job, &notes)?;
        let value = &mut Arc::make_mut(&mut start.verified).value[0];
        *value = value.plus(&Residue::new(job.exponent, u8::from(self.flips_start)));
        let outcome = run::run(job, start, &folder, &settings, &mut lease, self);
        self.requests.extend(requests.take());
        self.notes = notes.0.take();
        outcome
    }

    /// The exit status of a run that must fail.
    pub fn failure(&mut self, job: &Job) -> u8 {
        match self.run(job) {
            Err(Halt::Error(error)) => error.exit_status(),
            other => panic!("{other:?}"),
        }
    }

    /// The trouble of each rollback, and the iteration that it went back to.
    pub fn rollbacks(&self) -> impl Iterator<Item = (Trouble, u64)> {
        self.notes.iter().filter_map(|event| match event {
            Event::RolledBack { trouble, to, .. } => Some((trouble.clone(), *to)),
            _ => None,
        })
    }

    /// Runs to the end or for `settings.iters`, and asserts that the residue is right.
    #[track_caller]
    pub fn reach(&mut self, job: &Job) -> Checkpoint {
        let last = self.reach_unjudged(job);
        let state = &last.verified;
        assert_eq!(state.value[0], expected(job, state.iteration), "{job:?}\n{:?}", self.notes);
        last
    }

    #[track_caller]
    pub fn reach_unjudged(&mut self, job: &Job) -> Checkpoint {
        self.run(job).unwrap_or_else(|halt| panic!("{job:?}: {halt:?}\n{:?}", self.notes))
    }

    /// Runs until a stop at iteration `k`.
    pub fn stop(&mut self, job: &Job, k: u64) {
        (self.stride, self.stop_at) = (Some(k), Some(k));
        assert_eq!(self.run(job), Err(Halt::Stopped), "{:?}", self.notes);
        (self.stride, self.stop_at, self.stopped) = Default::default();
    }
}

impl Hooks for Rig {
    fn next_point(&self, after: u64) -> Option<u64> {
        self.stride.map(|stride| (after + 1).next_multiple_of(stride))
    }

    fn point(&mut self, iteration: u64, value: Residue) {
        self.points.push((iteration, value));
        if self.stop_at.is_some_and(|at| at <= iteration) {
            self.stopped.set(true);
        }
    }

    fn verified(&mut self, checkpoint: &Checkpoint) {
        self.verified.push(checkpoint.clone());
    }
}

fn open(request: &Request, fault: Option<Fault>, ills: Rc<RefCell<Ills>>) -> Box<dyn Engine> {
    let gmp = Gmp::new(request.exponent);
    let length = request.longer_than.map_or(64, |short| 2 * short.length);
    let transform = Transform { engine: EngineKind::Fp64, length };
    let info = EngineInfo { transform, ..gmp.info().clone() };
    let engine = Box::new(Sick { gmp, info, plain: request.plain, ills });
    match fault {
        Some(fault) => Box::new(Faulty::new(engine, fault)),
        None => engine,
    }
}

struct Sick {
    gmp: Gmp,
    info: EngineInfo,
    plain: bool,
    ills: Rc<RefCell<Ills>>,
}

impl Sick {
    fn small(&self, value: i32) -> Residue {
        Residue::new(self.info.exponent, value)
    }

    /// Changes a register as a fault would, with no word to the engine's checks.
    fn replace(&mut self, reg: Reg, value: &Residue) -> Result<()> {
        if reg != MAIN {
            return self.gmp.write(reg, value);
        }
        self.gmp.damage(Damage::Zero)?;
        let mut ones = (0..self.info.exponent.get()).filter(|&bit| value.value().get_bit(bit));
        ones.try_for_each(|bit| self.gmp.damage(Damage::Flip(bit)))
    }

    fn stepped(&mut self, reg: Reg) -> Result<()> {
        let ills = self.ills.clone();
        let mut ills = ills.borrow_mut();
        if ills.wrong.is_some_and(|wrong| wrong == Kernels::All || !self.plain) {
            let wrong = self.gmp.read(reg)?.plus(&self.small(1));
            self.replace(reg, &wrong)?;
        }
        ills.squarings += 1;
        ills.iterations += u64::from(reg == MAIN);
        let now = ills.iterations;
        match ills.set.take_if(|(at, _)| *at == now) {
            Some((_, value)) => self.replace(MAIN, &self.small(value)),
            None => Ok(()),
        }
    }
}

impl Engine for Sick {
    fn info(&self) -> &EngineInfo {
        &self.info
    }

    fn write(&mut self, dst: Reg, value: &Residue) -> Result<()> {
        self.gmp.write(dst, value)
    }

    fn read(&mut self, src: Reg) -> Result<Residue> {
        let mut ills = self.ills.borrow_mut();
        let error = self.small(i32::from(ills.bad_read == Some(ills.reads)));
        ills.reads += 1;
        if ills.zero_reads.contains(&ills.iterations) {
            return Ok(self.small(0));
        }
        Ok(self.gmp.read(src)?.plus(&error))
    }

    fn call(&mut self, call: Call) -> Result<Answer> {
        match call {
            Call::Square(reg, count) | Call::Lucas(reg, count, _) => {
                for done in 0..count {
                    let now = self.ills.borrow().iterations;
                    let is_due = |at: &mut u64| matches!(call, Call::Lucas(MAIN, ..)) && *at == now;
                    if self.ills.borrow_mut().skip.take_if(is_due).is_none() {
                        self.gmp.call(call.part(self.info.exponent, done..done + 1))?;
                    }
                    self.stepped(reg)?;
                }
                Ok(Answer::Done)
            }
            Call::Finish => {
                let mut ills = self.ills.borrow_mut();
                let bad = ills.roundoffs > 0 || self.info.transform.length < ills.safe_length;
                ills.roundoffs = ills.roundoffs.saturating_sub(1);
                Ok(Answer::roundoff(if bad { 0.47 } else { 0.2 }))
            }
            call => self.gmp.call(call),
        }
    }
}
