//! The checked loop: one run of one stage, from its checkpoint to its end, a pause or a stop.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::cadence::{SAVE_EVERY, check_interval};
use super::saver::Saver;
use super::settings::Settings;
use super::speedometer::Speedometer;
use super::stage::{Checking, End, Stage, Steps};
use crate::device::{Lease, Tool};
use crate::engine::Processor;
use crate::engine::faulty::Fault;
use crate::error::{Halt, Result, Watched};
use crate::event::{Event, Label, Observer, Progress, Remedy};
use crate::primality::{Attempt, State, Trouble};
use crate::rundir::checkpoint::Checkpoint;
use crate::rundir::checkpoint::folder::Folder;

/// How long a job goes on without its folder, which may come back, as a network's disk does.
const LONGEST_ABSENCE: Duration = Duration::from_secs(900);

/// Runs `stage` from `checkpoint` to its end, or for [`Settings::iters`] iterations, and leaves the
/// last checkpoint there. `checked` sees each one that has passed a check.
pub fn drive<S: Stage>(
    stage: &mut S,
    checkpoint: &mut Checkpoint,
    folder: &Folder,
    settings: &Settings,
    lease: &mut Lease<S::Tool>,
    checked: &dyn Fn(&Checkpoint),
) -> Watched<End> {
    let (start, observer) = (checkpoint.latest().iteration, lease.observer);
    let goal = settings.goal(start, checkpoint.end);
    if start < goal {
        folder.check_space(checkpoint)?;
    }
    if checkpoint.longer_than.is_some() && checkpoint.longer_than != lease.request.longer_than {
        lease.request.longer_than = checkpoint.longer_than;
        lease.close();
    }
    thread::scope(|scope| {
        Session {
            test: (checkpoint.exponent, checkpoint.kind),
            folder,
            settings,
            observer,
            checked,
            saver: Saver::new(scope, folder, observer),
            fault: settings.inject.filter(|fault| fault.iteration >= start),
            refuted_save: false,
            // No later check will vouch for a final state.
            suspect: checkpoint.verified.iteration == checkpoint.end,
            lost_since: None,
            clean_since: None,
            goal,
            checks: 0,
            check_seconds: 0.0,
            roundoff: 0.0,
            speedometer: Speedometer::default(),
            earlier_seconds: checkpoint.seconds,
            started: Instant::now(),
            saved: Instant::now(),
            checkpoint,
        }
        .run(stage, lease)
    })
}

struct Session<'a, 'scope, 'env> {
    test: Label,
    folder: &'a Folder,
    settings: &'a Settings,
    observer: &'a dyn Observer,
    checked: &'a dyn Fn(&Checkpoint),
    saver: Saver<'scope, 'env>,
    /// Where trouble takes the work back to. A tip in it has yet to be checked.
    checkpoint: &'a mut Checkpoint,
    /// The injected fault, until it has struck.
    fault: Option<Fault>,
    /// Whether a saved state has failed since the last passed check, as it would on a sick device.
    refuted_save: bool,
    /// Whether the verified state is to be audited before it is used.
    suspect: bool,
    /// Since when the folder has not been where it was.
    lost_since: Option<Instant>,
    /// When the work without errors began, if the tool is opened again only after a trial.
    clean_since: Option<Instant>,
    goal: u64,
    checks: u64,
    /// What the last check took, and the worst round-off since then.
    check_seconds: f64,
    roundoff: f64,
    speedometer: Speedometer,
    earlier_seconds: f64,
    started: Instant,
    saved: Instant,
}

/// The work on one opening of a tool.
struct Stint {
    iteration: u64,
    /// Whether there is work that has not passed a check, and whether its check is under way.
    is_unchecked: bool,
    is_checking: bool,
    began: Instant,
    checked: Instant,
}

impl Session<'_, '_, '_> {
    /// However the work ends, its last checkpoint is on disk or the user hears why not.
    fn run<S: Stage>(mut self, stage: &mut S, lease: &mut Lease<S::Tool>) -> Watched<End> {
        let (outcome, saved) = (self.persist(stage, lease), self.saver.finish());
        let (test, iteration) = (self.test, self.checkpoint.latest().iteration);
        match (&outcome, saved, self.checkpoint.transform) {
            (Ok(End::Paused) | Err(Halt::Stopped | Halt::Interrupted(_)), Err(cause), _) => {
                return Err(cause.into());
            }
            // A result is a few bytes, and may well fit where the checkpoint did not.
            (_, Err(cause), _) => self.observer.tell(Event::NotSaved { test, cause }),
            (Ok(End::Paused), _, Some(transform)) => {
                let res64 = S::res64(self.checkpoint);
                self.observer.tell(Event::Paused { test, iteration, res64, transform });
            }
            (Err(Halt::Stopped | Halt::Interrupted(_)), ..) => {
                self.observer.tell(Event::Stopped { test, iteration });
            }
            _ => (),
        }
        outcome
    }

    /// Gives the stage a tool, and another after each trouble or pause.
    fn persist<S: Stage>(&mut self, stage: &mut S, lease: &mut Lease<S::Tool>) -> Watched<End> {
        let mut is_first = true;
        loop {
            self.started += self.observer.sit_out()?;
            let Checkpoint { end, shift, .. } = *self.checkpoint;
            let (test, from) = (self.test, self.checkpoint.latest().iteration);
            // A fault that is still to come counts its iterations from the tool's opening.
            lease.fault = self.fault.map(|f| Fault { iteration: f.iteration - from, ..f });
            let throttle = std::mem::replace(&mut lease.throttle, self.throttle());
            if lease.fault.is_some() || throttle != lease.throttle {
                lease.close();
            }
            let announces = std::mem::take(&mut is_first) || !lease.is_open();
            let worked = lease.lend(|tool, lease| {
                lease.fault = None;
                if announces {
                    let engine = tool.runs_on().clone();
                    self.observer.tell(Event::Started { test, from, end, shift, engine });
                }
                self.work(stage, tool, lease)
            });
            match worked? {
                Ok(Some(end)) => return Ok(end),
                Ok(None) => lease.close(),
                Err(Trouble::Stopped) if !self.observer.stopping() => lease.close(),
                Err(trouble) => self.go_back(trouble, lease)?,
            }
        }
    }

    fn go_back<T: Tool + ?Sized>(&mut self, trouble: Trouble, lease: &mut Lease<T>) -> Watched<()> {
        let (checkpoint, remedy) = (&mut *self.checkpoint, lease.recover(&trouble));
        let before = checkpoint.errors;
        checkpoint.errors.count(&trouble);
        if remedy == Ok(Remedy::Lengthen) {
            checkpoint.longer_than = lease.request.longer_than;
            checkpoint.errors.repeated_roundoff = before.repeated_roundoff.saturating_add(1);
        }
        if checkpoint.errors != before
            && let Err(error) = self.folder.save_errors(checkpoint.kind, &checkpoint.errors)
        {
            self.observer.tell(Event::Warning(error));
        }
        if let Trouble::Flaw(_, at) = trouble {
            self.refuted_save |= checkpoint.tip.take_if(|tip| tip.iteration == at).is_some();
        }
        let (test, remedy, to) = (self.test, remedy?, checkpoint.latest().iteration);
        self.fault = None;
        self.suspect |= remedy == Remedy::Plain && matches!(trouble, Trouble::Flaw(..));
        self.observer.tell(Event::RolledBack { test, trouble, remedy, to });
        Ok(())
    }

    /// Works until the run ends, or else until the tool is to be closed.
    fn work<S: Stage>(
        &mut self,
        stage: &mut S,
        tool: &mut S::Tool,
        lease: &mut Lease<S::Tool>,
    ) -> Attempt<Option<End>> {
        if self.suspect && self.checkpoint.verified.iteration > 0 {
            self.saver.wait();
            if !stage.audit(tool, self.checkpoint)? {
                return Ok(None);
            }
        }
        self.suspect = false;
        let info = tool.runs_on();
        if self.end().is_none() || self.checkpoint.transform.is_none() {
            self.checkpoint.transform = Some(info.transform);
            self.checkpoint.ran_on = Some(Processor::of(info.device.as_ref()));
            // Even a job with no iterations needs a last checkpoint, which dates its result.
            self.end().iter().try_for_each(|_| self.save(None))?;
        }
        if let Some(end) = self.end() {
            return Ok(Some(end));
        }
        match stage.load(tool, self.checkpoint)? {
            Some(mut steps) => self.step(&mut *steps, lease, S::res64),
            None => Ok(Some(End::Withdrawn)),
        }
    }

    /// How the run ends, if its goal is verified.
    fn end(&self) -> Option<End> {
        let Checkpoint { end, ref verified, .. } = *self.checkpoint;
        let end = if verified.iteration >= end { End::Done } else { End::Paused };
        (end == End::Done || verified.iteration >= self.goal).then_some(end)
    }

    /// Slices and checks in turn.
    fn step<T: Tool + ?Sized>(
        &mut self,
        steps: &mut dyn Steps,
        lease: &mut Lease<T>,
        res64: fn(&Checkpoint) -> u64,
    ) -> Attempt<Option<End>> {
        let (iteration, has_tip) =
            (self.checkpoint.latest().iteration, self.checkpoint.tip.is_some());
        let (began, checked) =
            (self.clean_since.take().unwrap_or_else(Instant::now), Instant::now());
        let mut stint =
            Stint { iteration, is_unchecked: has_tip, is_checking: has_tip, began, checked };
        (self.speedometer, self.roundoff) = Default::default();
        loop {
            let k = stint.iteration;
            // A failing device's unchecked work would only push good checkpoints out.
            let trusted = lease.is_trusted() && !self.refuted_save;
            let must_leave = self.observer.stopping()
                || self.observer.pausing()
                || self.throttle() != lease.throttle;
            if must_leave && (steps.has_tips() || !stint.is_unchecked) {
                if k > self.checkpoint.latest().iteration && trusted {
                    self.checkpoint.tip = steps.tip()?;
                    steps.sync();
                    self.save(self.checkpoint.tip.clone())?;
                }
                self.saver.wait();
                return Err(Trouble::Stopped);
            }
            let interval = self.interval(steps, stint.checked - stint.began);
            let check_cost = steps.check_cost().unwrap_or(self.check_seconds);
            let left = self.checkpoint.end.saturating_sub(k) as f64 * self.speedometer.pace();
            let has_challenger = self.checks > 0 && lease.has_challenger(left, check_cost);
            let is_due = stint.checked.elapsed().as_secs_f64() >= interval
                || (has_challenger && self.settings.check_every.is_none());
            let is_due = is_due && stint.is_unchecked;
            let check_at = is_due.then(|| steps.next_check().unwrap_or(k));
            stint.is_checking |= must_leave || k >= self.goal || check_at == Some(k);
            if stint.is_checking {
                let began = Instant::now();
                match steps.check(self.checkpoint)? {
                    Checking::Passed => {
                        lease.passed(self.checkpoint.verified.iteration);
                        self.check_seconds = began.elapsed().as_secs_f64();
                        self.accept(steps, res64(self.checkpoint))?;
                        if self.end().is_some() || lease.leaves_plain() {
                            return Ok(self.end());
                        }
                        stint.is_unchecked = k > self.checkpoint.verified.iteration;
                        if !stint.is_unchecked && !must_leave && lease.try_challenger(check_cost) {
                            self.clean_since = Some(stint.began);
                            return Ok(None);
                        }
                        (stint.is_checking, stint.checked) = (false, Instant::now());
                        continue;
                    }
                    Checking::Withdrawn => return Ok(Some(End::Withdrawn)),
                    Checking::Busy => continue,
                    Checking::Waiting if k < self.goal => (),
                    Checking::Waiting => {
                        thread::sleep(Duration::from_millis(5));
                        continue;
                    }
                }
            }
            let limit = check_at.filter(|_| !stint.is_checking).unwrap_or(self.goal);
            self.advance(steps, &mut stint, limit.min(self.goal))?;
            if !self.saver.is_busy() {
                self.saver.wait();
                let is_due = self.saved.elapsed() >= self.save_every();
                if is_due && steps.has_tips() && stint.iteration < self.goal && trusted {
                    let tip = steps.tip()?;
                    steps.sync();
                    self.save(tip)?;
                }
            }
        }
    }

    /// A change of it takes a new opening of the tool.
    fn throttle(&self) -> Option<f64> {
        self.observer
            .throttle()
            .map_or(self.settings.throttle, |share| Some(share).filter(|&s| s < 1.0))
    }

    fn save_every(&self) -> Duration {
        self.settings.save_every.unwrap_or(SAVE_EVERY)
    }

    /// Seconds from the last check to the next, after `clean` work with no error.
    fn interval(&self, steps: &dyn Steps, clean: Duration) -> f64 {
        let (errors, clean) = (self.checkpoint.errors.total(), clean.as_secs_f64());
        let interval = match (self.settings.check_every, steps.check_cost()) {
            (Some(fixed), _) => fixed.as_secs_f64(),
            (_, Some(cost)) => check_interval(clean, cost, self.seconds(), errors),
            // Some such stages last only minutes, so their checks must thin out sooner.
            (_, None) => check_interval(4.0 * clean, self.check_seconds, self.seconds(), errors),
        };
        if steps.has_tips() { interval } else { interval.min(self.save_every().as_secs_f64()) }
    }

    /// One slice, and the report of progress that follows it.
    fn advance(&mut self, steps: &mut dyn Steps, stint: &mut Stint, limit: u64) -> Attempt<()> {
        let began = Instant::now();
        let slice = steps.advance(limit)?;
        let (from, k) = (std::mem::replace(&mut stint.iteration, slice.iteration), slice.iteration);
        (stint.is_unchecked, stint.is_checking) = (true, stint.is_checking || slice.wants_check);
        self.fault.take_if(|fault| fault.iteration <= k);
        self.speedometer.add(k - from, began.elapsed().as_secs_f64());
        self.roundoff = self.roundoff.max(slice.roundoff);
        self.observer.tell(Event::Progress(Progress {
            test: self.test,
            iteration: k,
            end: self.checkpoint.end.max(k),
            goal: self.goal.max(k),
            seconds_per_iteration: self.pace(steps, self.goal.saturating_sub(k)),
            roundoff: self.roundoff,
            checks: self.checks,
            errors: self.checkpoint.errors.total(),
        }));
        match (self.folder.confirm(), self.lost_since) {
            (Ok(()), _) => self.lost_since = None,
            (Err(error), Some(since)) if since.elapsed() > LONGEST_ABSENCE => Err(error)?,
            (Err(_), Some(_)) => (),
            (Err(cause), None) => {
                self.lost_since = Some(Instant::now());
                self.observer.tell(Event::NotSaved { test: self.test, cause });
            }
        }
        Ok(())
    }

    /// Seconds an iteration for those that are `left`, with the checks that will hold them up.
    fn pace(&self, steps: &dyn Steps, left: u64) -> f64 {
        let pace = self.speedometer.pace();
        let cost = steps.check_cost().unwrap_or(self.check_seconds);
        let whole = self.seconds() + left as f64 * pace;
        let interval = self.interval(steps, Duration::from_secs_f64(whole.min(1e6) / 2.0));
        if cost.is_finite() { pace * (1.0 + cost / interval.max(1.0)) } else { pace }
    }

    /// Tells of a check that has passed, and saves what it vouches for.
    fn accept(&mut self, steps: &mut dyn Steps, res64: u64) -> Result<()> {
        let (iteration, roundoff) =
            (self.checkpoint.verified.iteration, std::mem::take(&mut self.roundoff));
        self.observer.tell(Event::Checked { test: self.test, iteration, res64, roundoff });
        (self.refuted_save, self.checkpoint.tip) = (false, None);
        self.checks += 1;
        steps.sync();
        self.save(None)?;
        (self.checked)(self.checkpoint);
        Ok(())
    }

    fn save(&mut self, tip: Option<Arc<State>>) -> Result<()> {
        self.checkpoint.seconds = self.seconds();
        self.checkpoint.saved_at = jiff::Timestamp::now().as_second();
        self.saved = Instant::now();
        self.saver.begin(Checkpoint { tip, ..self.checkpoint.clone() })
    }

    fn seconds(&self) -> f64 {
        self.earlier_seconds + self.started.elapsed().as_secs_f64()
    }
}
