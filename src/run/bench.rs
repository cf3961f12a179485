//! Times the loop that real tests run.

use std::time::{Duration, Instant};

use super::stepper::Stepper;
use super::{Settings, cadence};
use crate::device::Request;
use crate::device::supervised::{self, Purpose};
use crate::engine::throttled::Throttled;
use crate::engine::{Engine, EngineInfo, Reg};
use crate::error::{Error, Result};
use crate::event::Observer;
use crate::primality::{Attempt, Course, Finding, Job};
use crate::random::Random;
use crate::rundir::checkpoint::Checkpoint;

const WARM_UP: Duration = Duration::from_millis(300);
const SECONDS: f64 = 3.0;

/// On a device so slow that a check would take longer than this, its cost is estimated.
const LONGEST_CHECK_SECONDS: f64 = 20.0;

#[derive(Clone, Debug)]
pub struct Timing {
    pub info: EngineInfo,
    /// The iteration at which it ended.
    pub iteration: u64,
    pub res64: u64,
    /// Wall time, with checks in the proportion that a long test has them.
    pub seconds_per_iteration: f64,
    pub roundoff: f64,
    /// Whether the last state passed its check.
    pub checked: bool,
}

/// Runs the start of `job` for a few seconds, or for `settings.iters` iterations.
pub fn bench(job: &Job, settings: &Settings, observer: &dyn Observer) -> Result<Timing> {
    job.validate()?;
    if job.end() == 0 || settings.iters == Some(0) {
        return Err(Error::Input("there are no iterations to time".into()));
    }
    // No lease: after trouble it would time other kernels than those asked for.
    let request = Request { checks: job.needs_checksum(), ..settings.request(job.exponent) };
    let engine = supervised::open(&request, Purpose::Work(None), observer)?;
    let mut engine = Throttled::around(engine, settings.throttle);
    Ok(measure(job, settings.iters, &mut *engine)?)
}

/// Seconds enough to time a squaring roughly.
pub const GLANCE: f64 = 0.05;

/// The time of a squaring, over a run of `least` seconds, or less if that takes very many.
pub fn squaring_seconds(engine: &mut dyn Engine, least: f64) -> Result<f64> {
    let reg = Reg(1);
    engine.write(reg, &Random::new(1).residue(engine.info().exponent))?;
    let mut time = |count| -> Result<f64> {
        let began = Instant::now();
        engine.square(reg, count).and_then(|()| engine.finish())?;
        Ok(began.elapsed().as_secs_f64())
    };
    // Some drivers compile a kernel at its first launch.
    time(2)?;
    let mut count = 2;
    loop {
        match time(count)? {
            seconds if seconds > least || count as f64 > 80_000.0 * least => {
                return Ok(seconds / count as f64);
            }
            _ => count *= 2,
        }
    }
}

fn measure(job: &Job, iters: Option<u64>, engine: &mut dyn Engine) -> Attempt<Timing> {
    let info = engine.info().clone();
    let Checkpoint { shift, block, verified: start, end, .. } = Checkpoint::start(job);
    let course = Course { job, shift, block, from: &start, verified: false, goal: end };
    let limit = iters.unwrap_or(end).min(end);

    // The first slice may include compiling. GMP's numbers have their full size after 32 steps.
    let mut stepper = Stepper::load(engine, &course)?;
    stepper.advance(limit)?;
    let started = Instant::now();
    while stepper.iteration() < limit && (started.elapsed() < WARM_UP || stepper.iteration() < 32) {
        stepper.advance(limit)?;
    }
    if iters.is_some() || stepper.iteration() == limit {
        stepper.reload(&course)?;
    }
    let first = stepper.iteration();
    let goal = match ((SECONDS / stepper.pace) as u64).clamp(1, limit) {
        _ if iters.is_some() => limit,
        count if 2 * count < block => limit.min(first + count),
        count => limit.min((first + count).next_multiple_of(block)),
    };
    let started = Instant::now();
    while stepper.iteration() < goal {
        stepper.advance(goal)?;
    }
    let pace = started.elapsed().as_secs_f64() / (goal - first) as f64;

    let mut check_seconds = stepper.check_seconds().unwrap_or(0.0);
    let checked = check_seconds <= LONGEST_CHECK_SECONDS;
    if checked {
        let started = Instant::now();
        let catch_up = (stepper.next_check() - goal) as f64 * pace;
        let mut pending = stepper.begin_check(&start)?;
        while stepper.poll(&mut pending)? != Finding::Passed {}
        check_seconds = (started.elapsed().as_secs_f64() - catch_up).max(0.0);
    }
    let mut interval = cadence::check_interval(f64::INFINITY, check_seconds, 0.0, 0);
    if stepper.check_seconds().is_none() {
        // Such a check comes with each save.
        interval = interval.min(cadence::SAVE_EVERY.as_secs_f64());
    }
    Ok(Timing {
        info,
        iteration: goal,
        res64: stepper.value()?.res64(),
        seconds_per_iteration: pace * (1.0 + check_seconds / interval),
        roundoff: stepper.roundoff,
        checked,
    })
}
