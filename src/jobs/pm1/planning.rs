//! From what is asked and what is saved to bounds and a starting point.

use rug::Integer;

use super::run::Pm1Run;
use super::save::{KIND, judge, revise, standing};
use super::speeds::DeviceSpeeds;
use crate::device::Lease;
use crate::error::Watched;
use crate::factoring::standing::{Leg, Standing};
use crate::factoring::{Bounds, MOST_B2, News, Wish, chance, stage1};
use crate::residue::Residue;

/// Whether a saved run does all that `wish` asks.
pub fn is_as_asked(saved: &Standing, wish: Wish, known: &[Integer]) -> bool {
    let Bounds { b1, b2 } = saved.bounds;
    wish.b1.is_none_or(|asked| asked <= b1)
        && wish.b2.is_none_or(|asked| asked.max(b1) == b2)
        && saved.known_factors.iter().cloned().eq(known.iter().map(Integer::to_string))
}

/// Chooses the bounds by what the device measures, and puts as much of an earlier run as is of use
/// into the checkpoint.
pub fn plan(run: &mut Pm1Run, mut wish: Wish, lease: &mut Lease) -> Watched<DeviceSpeeds> {
    let (p, site, saved) = (run.checkpoint.exponent, run.site, standing(&run.checkpoint));
    if saved.is_sound() {
        // Saved bounds win over any that would be chosen, and a saved B1 over a smaller one.
        let b1 = wish.b1.unwrap_or(saved.bounds.b1).max(saved.leg.to);
        if wish.b1.is_some_and(|asked| asked < b1) {
            run.tell(News::KeepsB1(b1));
        }
        let b2 = wish.b2.or((b1 == saved.bounds.b1).then_some(saved.bounds.b2));
        wish = Wish { b1: Some(b1), b2: b2.map(|b2| b2.max(b1)), ..wish };
    } else if let Some(kept) = site.folder.kept(KIND, &judge, site.observer)? {
        (run.checkpoint.verified, run.checkpoint.details) = (kept.verified, kept.details);
        revise(&mut run.checkpoint, |standing, _| standing.b1_named = false);
    }
    let squarings = stage1::bits(p, wish.b1.unwrap_or(u64::from(p) / 200)) as u64;
    // Stage 2 takes about as long as stage 1.
    let stages = if wish.b1.is_some() && wish.b2 == wish.b1 { 1 } else { 2 };
    site.settings.keep_up(lease, run.checkpoint.processor(), stages * squarings);
    lease.request.triples = true;
    // In the queue, a test or as much P-1 will follow.
    lease.request.tune = site.source.is_some() && lease.request.repays_tuning(p.into());
    let speeds = DeviceSpeeds::measure(wish, site, lease)?;
    let costs = speeds.costs();
    // Without a word from the user, a card that is too small does stage 1 alone.
    let is_starved = costs.layouts.is_empty() && wish.b2.is_none() && site.options.memory.is_some();
    if let (None, Some(ratio)) = (wish.b2, site.options.b2_ratio) {
        wish.b1 = wish.choose(p, &costs).map(|(bounds, _)| bounds.b1);
        wish.b2 = wish.b1.map(|b1| b1.saturating_mul(ratio).clamp(b1, MOST_B2));
    }
    let chosen = wish.choose(p, &costs).filter(|_| !is_starved);
    let (bounds, _) = chosen.ok_or_else(|| speeds.too_little_memory())?;

    let known_factors: Vec<_> = run.known.iter().map(Integer::to_string).collect();
    run.checkpoint.options.get_or_insert_default().factors.clone_from(&known_factors);
    revise(&mut run.checkpoint, |now, state| {
        let (leg, is_same_b1) = (now.leg, now.bounds.b1 == bounds.b1);
        let is_cheaper =
            leg.to < bounds.b1 && leg.cost_to(p, bounds.b1) < stage1::bits(p, bounds.b1);
        if !now.is_sound() || (leg.to != bounds.b1 && !is_cheaper) {
            (now.leg, state.value) = (Leg::new(p, None, bounds.b1), vec![Residue::new(p, 1)]);
        }
        // A lower B2 has points before the first that was done.
        now.sweep.take_if(|_| !is_same_b1 || bounds.b2 < now.bounds.b2);
        now.sifted &= is_same_b1 && now.known_factors == known_factors;
        (now.bounds, now.known_factors, now.outcome) = (bounds, known_factors, None);
    });

    let (now, factored) = (standing(&run.checkpoint), wish.factored(p));
    let second = costs.best_for(&now).filter(|_| bounds.b2 > bounds.b1);
    let seconds = now.leg.cost_to(p, bounds.b1) * speeds.squaring
        + second.map_or(0.0, |(_, seconds)| seconds);
    run.tell(News::Planned { bounds, factored, chance: chance(p, factored, bounds), seconds });
    Ok(speeds)
}
