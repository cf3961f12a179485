//! Telling a wrong state under a right hash, as bad host memory leaves it, from a sick device.

use std::time::Duration;

use super::stepper::Stepper;
use crate::device::trust;
use crate::engine::Engine;
use crate::error::Error;
use crate::event::Observer;
use crate::primality::{Attempt, Course, Finding, Job, Trouble};
use crate::random::Random;
use crate::rundir::checkpoint::Checkpoint;

/// Whether the verified state passes a check of its own. It is blamed only if it fails twice in
/// the same way, with a known answer in between.
pub fn is_sound(
    job: &Job,
    checkpoint: &Checkpoint,
    engine: &mut dyn Engine,
    observer: &dyn Observer,
) -> Attempt<bool> {
    let Checkpoint { shift, block, verified: ref from, end, .. } = *checkpoint;
    let course = &Course { job, shift, block, from, verified: false, goal: end };
    let Some(first) = witness(course, engine, observer)? else { return Ok(true) };
    if trust::computes_right(engine, &mut Random::new(first))?
        && witness(course, engine, observer)? == Some(first)
    {
        return Ok(false);
    }
    Err(Error::Device("the device gives a new answer each time it is asked".into()).into())
}

/// How the check fails, if it does.
fn witness(
    course: &Course,
    engine: &mut dyn Engine,
    observer: &dyn Observer,
) -> Attempt<Option<u64>> {
    let mut stepper = Stepper::load(engine, course)?;
    let mut pending = match stepper.begin_check(course.from) {
        Err(Trouble::Flaw(..)) => return Ok(Some(0)),
        pending => pending?,
    };
    while !observer.stopping() {
        match stepper.poll(&mut pending) {
            Ok(Finding::Passed) => return Ok(None),
            Ok(Finding::Waiting) => std::thread::sleep(Duration::from_millis(5)),
            Ok(_) => (),
            Err(Trouble::Flaw(..)) => return Ok(Some(pending.check.witness())),
            Err(trouble) => return Err(trouble),
        }
    }
    Err(Trouble::Stopped)
}
