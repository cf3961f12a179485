//! Times trial factoring, by the batches that a job would run.

use std::time::Instant;

use crate::device::{Sifter, Tool};
use crate::engine::DeviceInfo;
use crate::error::{Result, Watched};
use crate::event::Observer;
use crate::residue::Exponent;
use crate::run::Settings;
use crate::trial::depth::Speed;
use crate::trial::search::{level_work, sieves};
use crate::trial::{Pace, Part, Sieve};

/// Each of a level's sieves is timed for at least this long, which is one batch of the full size.
const BENCH_SECONDS: f64 = 0.7;

/// The time of a batch when only a rough speed is wanted.
const GLANCE_SECONDS: f64 = 0.1;

/// The seconds for a whole level, by the clock and with the checks, and what it would run on.
/// There is no lease, which after trouble would time other kernels than those asked for.
pub fn bench(
    p: Exponent,
    bits: u32,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<(f64, Option<DeviceInfo>)> {
    let mut sifter =
        Sifter::open(&settings.request(p), None, observer)?.throttled(settings.throttle);
    let (exponent, on, mut seconds) = (p.get(), rough_speed(p, &mut sifter)?.on, 0.0);
    let ahead = level_work(exponent, bits, on);
    for &sieve in sieves(exponent, bits, on) {
        let part = Part { exponent, bits, sieve };
        // The last unit alone has the kernels and the tables made.
        sifter.sift(part, part.units() - 1, ahead)?;
        sifter.pace.aim_at(Sifter::BATCH_SECONDS);
        let (began, mut done) = (Instant::now(), 0);
        while began.elapsed().as_secs_f64() < BENCH_SECONDS {
            let first = done % part.units();
            done += sifter.sift(part, first, ahead)?.end - first;
        }
        seconds += began.elapsed().as_secs_f64() * part.units() as f64 / done as f64;
    }
    Ok((seconds, sifter.runs_on().device.clone()))
}

fn rough_speed(p: Exponent, sifter: &mut Sifter) -> Result<Speed> {
    // No device can get through this level meanwhile, and most factoring is of its size.
    let (part, mut first) = (Part { exponent: p.get(), bits: 77, sieve: Sieve::Linear }, 0);
    sifter.pace = Pace::new(GLANCE_SECONDS);
    loop {
        first = sifter.sift(part, first, 0.0)?.end;
        if let Some(work) = sifter.pace.speed() {
            return Ok(Speed { work, on: sifter.processor() });
        }
    }
}

/// A rough speed for plans, in a fraction of a second.
pub fn glance(p: Exponent, settings: &Settings, observer: &dyn Observer) -> Watched<Speed> {
    settings.lease(p, observer).retry(|sifter| Ok(rough_speed(p, sifter)?))
}
