//! Times the planner's candidates on a device, and remembers the fastest that computes right.

use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use super::opencl::Device;
use super::select::{Choice, cache_folder, choices, find_device, open_plan};
pub use super::tuning::Fastest;
use super::tuning::Tuning;
use super::{Engine, ROUNDOFF_LIMIT, Reg, Request, Transform};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::random::Random;
use crate::residue::{Exponent, Residue};

/// What first use may take, and how many plans of an engine it tries at most.
const BRIEF: (Duration, usize) = (Duration::from_secs(20), 8);

const THOROUGH_PLANS: usize = 100;

/// An engine this many times slower than the other is not searched further.
const HOPELESS: f64 = 1.4;

/// One plan's result.
#[derive(Clone, Debug)]
pub struct Trial {
    pub plan: String,
    /// Microseconds for a squaring, or why the plan is unfit.
    pub outcome: Result<f64>,
}

/// What every plan must compute.
struct Reference {
    /// Short, so that GMP takes at most seconds over the first two squarings. It is placed so that
    /// the second one wraps around.
    start: Residue,
    after_two: OnceLock<Residue>,
    /// After enough more to fill the number, from the first plan that came so far.
    later: OnceLock<Residue>,
}

impl Reference {
    fn new(p: Exponent) -> Self {
        let short = Random::new(1).residue(p).value().clone().keep_bits(p.get() / 16);
        let start = Residue::new(p, short << (p.get() / 32 * 7));
        Self { start, after_two: OnceLock::new(), later: OnceLock::new() }
    }

    fn after_two(&self) -> &Residue {
        self.after_two.get_or_init(|| {
            let p = self.start.exponent();
            let shift = p.get() / 32 * 7;
            let short = Residue::new(p, self.start.value() >> shift);
            short.squared().squared().shifted(4 * shift)
        })
    }

    fn check(&self, engine: &mut dyn Engine) -> Result<()> {
        engine.write(Reg(0), &self.start)?;
        engine.square(Reg(0), 2)?;
        let agrees = engine.read(Reg(0))? == *self.after_two();
        engine.square(Reg(0), 20)?;
        let (later, roundoff) = (engine.read(Reg(0))?, engine.finish()?);
        if roundoff > ROUNDOFF_LIMIT {
            return Err(Error::Device(format!("its round-off is {roundoff:.2}")));
        }
        if !agrees || *self.later.get_or_init(|| later.clone()) != later {
            return Err(Error::Device("it computed a wrong residue".into()));
        }
        Ok(())
    }
}

/// The best of three runs of about 50 ms.
fn microseconds(engine: &mut dyn Engine) -> Result<f64> {
    let mut time = |count: u64| -> Result<f64> {
        let began = Instant::now();
        engine.square(Reg(0), count)?;
        engine.finish()?;
        Ok(began.elapsed().as_secs_f64() * 1e6 / count as f64)
    };
    let count = ((50_000.0 / time(10)?) as u64).max(10);
    Ok(time(count)?.min(time(count)?).min(time(count)?))
}

/// Tries each engine's first plan, then more of whichever might win, while time allows.
fn search(
    request: &Request,
    device: &Device,
    choices: &[Choice],
    (budget, most): (Duration, usize),
    tried: &mut dyn FnMut(&Trial),
) -> Vec<Option<Fastest>> {
    let began = Instant::now();
    let reference = Reference::new(request.exponent);
    let measure = |plan: &Plan| {
        let mut engine = open_plan(request, device, plan)?;
        reference.check(&mut engine)?;
        microseconds(&mut engine)
    };
    let mut fastest: Vec<Option<Fastest>> = vec![None; choices.len()];
    let mut longest_trial = vec![Duration::ZERO; choices.len()];
    thread::scope(|scope| {
        scope.spawn(|| reference.after_two());
        for (rank, index) in (0..most).flat_map(|rank| (0..choices.len()).map(move |i| (rank, i))) {
            let time = |best: &Option<Fastest>| best.as_ref().map(|best| best.us_per_iteration);
            let lead = fastest.iter().filter_map(time).fold(f64::INFINITY, f64::min);
            let own = time(&fastest[index]);
            // A compiler cannot be interrupted, so leave room for a slow one.
            let in_time = began.elapsed() + longest_trial[index] * 3 / 2 < budget;
            let worthwhile = rank == 0 || in_time && own.is_none_or(|own| own < HOPELESS * lead);
            let Some(plan) = choices[index].plans.get(rank).filter(|_| worthwhile) else {
                continue;
            };
            let started = Instant::now();
            let trial = Trial { plan: plan.to_string(), outcome: measure(plan) };
            longest_trial[index] = longest_trial[index].max(started.elapsed());
            tried(&trial);
            if let Ok(us_per_iteration) = trial.outcome
                && own.is_none_or(|own| us_per_iteration < own)
            {
                fastest[index] = Some(Fastest { plan: trial.plan, us_per_iteration });
            }
        }
    });
    fastest
}

/// A device on which nothing worked is not remembered, since it may be well next time.
fn remember(
    tuning: &mut Tuning,
    device: &Device,
    choices: &[Choice],
    found: Vec<Option<Fastest>>,
) -> Result<()> {
    if found.iter().all(Option::is_none) {
        return Err(Error::Device(format!("no plan worked on {}", device.info)));
    }
    let saves =
        choices.iter().zip(found).map(|(choice, best)| tuning.remember(&device.info, choice, best));
    saves.collect::<Vec<_>>().into_iter().collect()
}

/// The tuning of first use. Whatever goes wrong in it, the run goes on.
pub(super) fn briefly(
    request: &Request,
    device: &Device,
    choices: &[Choice],
    tuning: &mut Tuning,
    notice: &mut dyn FnMut(&str),
) {
    let seconds = BRIEF.0.as_secs();
    notice(&format!("Tuning for this size on {}, once, for up to {seconds} seconds.", device.info));
    let found = search(request, device, choices, BRIEF, &mut |trial| {
        if let Err(why) = &trial.outcome {
            notice(&format!("Passing over the plan {}: {why}.", trial.plan));
        }
    });
    if let Err(error) = remember(tuning, device, choices, found) {
        notice(&format!("The tuning is not remembered: {error}."));
    }
}

/// Tries plans for about `budget`, and returns the fastest, which is now remembered.
pub fn thoroughly(
    request: &Request,
    budget: Duration,
    tried: &mut dyn FnMut(&Trial),
    notice: &mut dyn FnMut(&str),
) -> Result<(Transform, Fastest)> {
    let device = find_device(&request.device)?;
    let choices = choices(request, &device)?;
    let mut tuning = Tuning::load(cache_folder(), notice);
    let found = search(request, &device, &choices, (budget, THOROUGH_PLANS), tried);
    remember(&mut tuning, &device, &choices, found)?;
    let (plan, fastest) = tuning
        .fastest(&device.info, &device.limits(request.plain), &choices)
        .expect("a plan has just been remembered");
    Ok((plan.transform(), fastest))
}
