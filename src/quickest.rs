//! The quickest definite answer: trial factoring and P-1 for as long as they pay, and then the
//! tests. Only a result that settles the number is recorded.
//!
//! There is no plan on disk. A step that has found nothing keeps its last checkpoint until a later
//! step has one, so the checkpoints alone tell where to go on.

use std::cell::Cell;

use crate::device::{Lease, supervised};
use crate::engine::Processor;
use crate::engine::gmp::host_seconds;
use crate::error::{Halt, Result, Watched};
use crate::event::{Event, Interrupter, Observer};
use crate::factoring::Wish;
use crate::gimps::worktodo::{Assignment, Task};
use crate::jobs::trial::timing;
use crate::jobs::{self, Site};
use crate::primality::Kind;
use crate::queue::complete;
use crate::residue::Exponent;
use crate::run::{Settings, bench};
use crate::rundir::checkpoint::folder;
use crate::trial::depth::{Speed, squaring_work, worth};
use crate::trial::{Host, Span};

/// Before a test of fewer seconds, opening a device for another purpose costs more than it saves.
const WORTH_A_DEVICE: f64 = 5.0;

/// P-1 saves a few percent of a test, and must first build its kernels.
const WORTH_PM1: f64 = 60.0;

/// Starting the program takes longer than a level of this many seconds.
const MOMENT: f64 = 0.001;

/// From this exponent on, timing a squaring takes longer than finding most factors does. So the
/// levels of up to so many seconds come first.
const SLOW_TO_TIME: u32 = 5_000_000;
const EARLY_LEVEL: f64 = 1.0;

const TRIAL: Kind = Kind::Trial(up_to(0));
const PM1: Kind = Kind::Pm1(1);

/// What is left to do once the quick levels have found nothing.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// No factor is below 2^`cleared`, and trial factoring pays up to 2^`depth`.
    pub cleared: u32,
    pub depth: u32,
    pub trial_seconds: f64,
    pub has_pm1: bool,
    pub test_seconds: f64,
}

/// Settles the number of `site`. `tests` are those that it needs if no factor is found.
pub fn answer(tests: &[Assignment], site: &Site, announce: &dyn Fn(&Plan)) -> Watched<()> {
    let steps = Steps::new(site);
    // The loop asks about interruptions after each slice of work.
    let observer = &Interrupter(site.observer, || {
        // A failure only leaves the outdated checkpoints for the next time.
        let _ = steps.tidy();
        None
    });
    let site = &Site { observer, ..*site };
    let found =
        if steps.has_test_begun() { None } else { steps.factor(&tests[0], site, announce)? };
    if complete(found.as_ref().map_or(tests, std::slice::from_ref), site)?.is_some() {
        site.folder.retire(TRIAL, false)?;
    }
    Ok(())
}

/// The bits to which trial factoring pays before a test of `p`, on the device of `settings`.
pub fn depth(p: Exponent, settings: &Settings, observer: &dyn Observer) -> Watched<u32> {
    if p.get() > Exponent::MAX {
        return Ok(modelled_depth(p));
    }
    Ok(plan(p, depth_on_host(p), None, settings, settings.lease(p, observer))?.depth)
}

/// The depth that pays on a typical GPU. It needs no measurement.
pub fn modelled_depth(p: Exponent) -> u32 {
    let test = f64::from(p.get()) * squaring_work(p);
    Speed { work: 1.0, on: Processor::Gpu }.last_within(p, |bits| worth(bits, test))
}

fn test_on_host(p: Exponent) -> f64 {
    f64::from(p.get()) * host_seconds(p)
}

fn depth_on_host(p: Exponent) -> u32 {
    Speed::HOST
        .last_within(p, |bits| worth(bits, test_on_host(p)).clamp(MOMENT, Host::LONGEST_SECONDS))
}

const fn up_to(to: u32) -> Span {
    Span { from: 0, to, ends_at_factor: true }
}

/// Measures whatever is worth measuring, apart from a `speed` that is known.
fn plan(
    p: Exponent,
    cleared: u32,
    speed: Option<Speed>,
    settings: &Settings,
    mut lease: Lease,
) -> Watched<Plan> {
    let (mut test_seconds, observer) = (test_on_host(p), lease.observer);
    if test_seconds > WORTH_A_DEVICE {
        let squaring = lease.retry(|engine| Ok(bench::squaring_seconds(engine, bench::GLANCE)?))?;
        test_seconds = f64::from(p.get()) * squaring;
        lease.close();
        supervised::hand_on();
    }
    let (mut depth, mut trial_seconds) = (cleared, 0.0);
    if test_seconds > WORTH_A_DEVICE {
        let speed = speed.map_or_else(|| timing::glance(p, settings, observer), Ok)?;
        depth = depth.max(speed.last_within(p, |bits| worth(bits, test_seconds)));
        trial_seconds = (cleared + 1..=depth).map(|bits| speed.level(p, bits)).sum();
    }
    let has_pm1 = test_seconds > WORTH_PM1 && wish(Some(depth)).pays(p);
    Ok(Plan { cleared, depth, trial_seconds, has_pm1, test_seconds })
}

fn wish(factored: Option<u32>) -> Wish {
    Wish { factored: factored.map(f64::from), ..Wish::default() }
}

/// The steps before the tests, and what they have left in the number's folder.
struct Steps<'a> {
    site: &'a Site<'a>,
    /// Whether the folder has a P-1 run that the user began as a job of its own. It is left alone.
    has_other_pm1: bool,
    is_tidy: Cell<bool>,
}

impl<'a> Steps<'a> {
    fn new(site: &'a Site<'a>) -> Self {
        let run = jobs::pm1::peek(&site.options.dir, site.folder.exponent);
        let has_other_pm1 = run.is_some_and(|run| !run.before_test);
        Self { site, has_other_pm1, is_tidy: Cell::new(false) }
    }

    fn has_begun(&self, kind: Kind) -> bool {
        folder::begun(&self.site.options.dir, self.site.folder.exponent).contains(&kind.stem())
    }

    fn has_pm1_begun(&self) -> bool {
        !self.has_other_pm1 && self.has_begun(PM1)
    }

    fn has_test_begun(&self) -> bool {
        jobs::has_test_begun(&self.site.options.dir, self.site.folder.exponent)
    }

    /// Deletes the checkpoints of the steps that a later one has outdated.
    fn tidy(&self) -> Result<()> {
        if self.is_tidy.get() {
            return Ok(());
        }
        let is_testing = self.has_test_begun();
        if is_testing || self.has_pm1_begun() {
            self.site.folder.retire(TRIAL, false)?;
        }
        if is_testing && self.has_pm1_begun() {
            self.site.folder.retire(PM1, false)?;
        }
        self.is_tidy.set(is_testing);
        Ok(())
    }

    /// Looks for a factor, and gives the job that has found one.
    fn factor(
        &self,
        test: &Assignment,
        site: &Site,
        announce: &dyn Fn(&Plan),
    ) -> Watched<Option<Assignment>> {
        let (p, Site { options, settings, observer, .. }) = (test.exponent, *site);
        let (mut factored, wants_pm1) = (None, !options.no_pm1 && !self.has_other_pm1);
        if !self.has_pm1_begun() {
            let (mut cleared, mut speed) = (depth_on_host(p), None);
            let trial = |to| finds_factor(Task::Trial(up_to(to)), site);
            if let found @ Some(_) = trial(cleared)? {
                return Ok(found);
            }
            if p.get() >= SLOW_TO_TIME {
                let speed = speed.insert(timing::glance(p, settings, observer)?);
                cleared = cleared.max(speed.last_within(p, |_| EARLY_LEVEL).min(modelled_depth(p)));
                if let found @ Some(_) = trial(cleared)? {
                    return Ok(found);
                }
            }
            // Days of factoring must not come before the refusal of a test that needs a GPU.
            let mut lease = settings.lease(p, observer);
            settings.keep_up(&mut lease, Processor::Host, p.into());
            let plan = plan(p, cleared, speed, settings, lease)?;
            let is_named = options.b1.or(options.b2).is_some();
            let plan = Plan { has_pm1: wants_pm1 && (plan.has_pm1 || is_named), ..plan };
            announce(&plan);
            match trial(plan.depth)? {
                None if plan.has_pm1 => factored = Some(plan.depth),
                found => return Ok(found),
            }
        }
        let (factors, test) = (Vec::new(), Some(test.task.clone().into()));
        let pm1 = Task::Pm1 { wish: wish(factored), factors, test };
        if wants_pm1 { finds_factor(pm1, site) } else { Ok(None) }
    }
}

/// Runs a job to its last checkpoint, and records nothing. Gives the job if it has found a factor.
fn finds_factor(task: Task, site: &Site) -> Watched<Option<Assignment>> {
    let job = Assignment { exponent: site.folder.exponent, task, aid: None };
    let work = jobs::of(&job);
    site.observer.tell(Event::Begun((job.exponent, work.kind())));
    let finished = work.perform(site)?.ok_or(Halt::Stopped)?;
    Ok((!finished.line.factors.is_empty()).then_some(job))
}
