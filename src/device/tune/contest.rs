//! One trial beside a running job: the next untried plan against the fastest so far.
//!
//! Clocks and temperatures change over a job's hours. So the two are timed in turn, and only the
//! ratio of their times is believed.

use super::search::PlanSearch;
use super::timing::{self, CLEARLY};
use crate::device::Request;
use crate::device::choices::{Candidate, choices};
use crate::device::request::cache_folder;
use crate::device::tuning::Tuning;
use crate::engine::{Engine, MAIN};
use crate::error::Result;
use crate::event::{Event, Observer};
use crate::opencl::OpenCl;
use crate::random::Random;

/// The trials for one size on one model of card, in all jobs together.
const MOST_TRIALS: usize = 64;

/// A challenger must win each.
const ROUNDS: usize = 3;

/// Builds both engines, and runs no kernel until `await_turn` has returned. That is told whether
/// there is a challenger. Gives the plan that is now the fastest, as its engine would name it.
pub fn hold(
    request: &Request,
    await_turn: &mut dyn FnMut(bool) -> Result<()>,
    observer: &dyn Observer,
) -> Result<String> {
    let device = request.find_device()?;
    let (choices, profile) = (choices(request, &device)?, &device.profile);
    let mut tuning = Tuning::load(cache_folder(), observer);
    let leader = tuning.best(request, &device, &choices);
    let mut search = PlanSearch::new(request, &device, &choices);
    search.recall(&tuning);
    let (tried, label) = (&mut search.findings(&leader).tried, leader.label(profile));
    tried.extend((!tried.contains(&label)).then_some(label));
    let Some(challenger) = search.next(search.trials() >= MOST_TRIALS) else {
        await_turn(false)?;
        return Ok(leader.engine_label(request, profile));
    };

    let start = Random::new(1).residue(request.exponent);
    let open = |candidate: &Candidate| -> Result<OpenCl> {
        let mut engine = candidate.open(request, &device)?;
        engine.write(MAIN, &start).map(|()| engine)
    };
    let (mut ours, plan) = (open(&leader)?, challenger.label(profile));
    observer.tell(Event::Trying(Some(plan.clone())));
    let theirs = open(&challenger);
    await_turn(true)?;
    // Before any launch, so that even a plan that halts the machine is tried only once.
    let choice_of = |candidate: &Candidate| &choices[candidate.place_among(&choices)];
    let tried = search.findings(&challenger).tried.clone();
    tuning.change(&device, choice_of(&challenger), |found| found.with_tried(tried))?;

    // A plan that cannot be built has harmed nothing. One that fails as it runs may have.
    let times = match theirs {
        Ok(mut theirs) => Ok(race([&mut ours, &mut theirs])?),
        Err(cause) => Err(cause),
    };
    observer.tell(Event::Timed { plan, outcome: times.clone().map(|[_, time]| time) });
    let winner = match (times, tuning.fastest(&device, &choices, false)) {
        // Another card of this model has found that one meanwhile.
        (_, Some((other, _))) if other != leader => other,
        (Ok([ours, theirs]), remembered) => {
            let lead = remembered.map_or(ours, |(_, time)| time);
            let (time, wins) = (lead * theirs / ours, theirs < CLEARLY * ours);
            let time = if wins { time } else { time.max(lead / CLEARLY) };
            for (candidate, time) in [(&leader, lead), (&challenger, time)] {
                tuning
                    .change(&device, choice_of(candidate), |found| found.with(candidate, time))?;
            }
            if wins { challenger } else { leader }
        }
        (Err(_), _) => leader,
    };
    Ok(winner.engine_label(request, profile))
}

/// The times of the leader and the challenger, in the round that was the challenger's worst.
fn race([leader, challenger]: [&mut dyn Engine; 2]) -> Result<[f64; 2]> {
    let count = timing::warm_up(leader)?;
    timing::run(challenger, 2)?;
    let mut worst = [1.0, 0.0];
    for round in 0..ROUNDS {
        let mut times = [0.0; 2];
        for side in [round % 2, 1 - round % 2] {
            times[side] = timing::run(if side == 0 { leader } else { challenger }, count)?;
        }
        if times[1] / times[0] > worst[1] / worst[0] {
            worst = times;
        }
        if worst[1] >= CLEARLY * worst[0] {
            return Ok(worst);
        }
    }
    timing::check(challenger).map(|()| worst)
}
