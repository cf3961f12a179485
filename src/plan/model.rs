//! Guesses a plan's speed. The model is rough, and fitted to an H100: it picks the plan for an
//! untuned run, and the few that tuning will time.

use super::{Demands, Limits, Plan, Relay, Shape, odd_part};

/// The factor on a pass that cannot be mirrored, and so stores half of a cache sector at a time.
const HALF_SECTORS: f64 = 1.1;

/// Microseconds for a pass of `groups` groups.
pub fn pass_time(demands: &Demands, limits: &Limits, shape: &Shape, groups: u32) -> f64 {
    let costs = &demands.costs;
    // The steps of a point in a stage: its twiddle and exchange, and then its butterfly.
    let point = |radix: u32| {
        let odd = if radix == 15 { 6.0 } else { f64::from(odd_part(radix) - 1) };
        let crossings = f64::from(demands.number_bytes / shape.part_bytes);
        0.6 + 0.01 * crossings + 0.1 * f64::from(radix.trailing_zeros()) + costs.odd_radix * odd
    };
    let inner = shape.inner_radix();
    let stages =
        shape.outer_radices().iter().map(|&radix| (radix, radix, 2 * shape.length() / radix));
    let (mut steps, mut work, mut fewest, mut most) = (0.0, 0.0, u32::MAX, 0);
    for (radix, points, busy) in stages.chain([(inner, 2 * inner, shape.units())]) {
        steps += 4.0 + f64::from(busy.div_ceil(shape.threads) * points) * point(radix);
        work += f64::from(busy.next_multiple_of(32) * points) * point(radix);
        (fewest, most) = (fewest.min(busy), most.max(busy));
    }
    // An exchange stays inside a warp if the radix next to the inner stage is the unit's even part.
    if shape.outer_radices().last() != Some(&(2 * inner / odd_part(inner))) {
        steps *= costs.barriers;
    }
    let spills = shape.registers_wanted(demands) > Some(shape.registers);
    // Intel's compiler spills for either of these, and more for both.
    let is_heavy = shape.points() > 8 || inner * demands.number_bytes > 48;
    let is_awkward = !shape.radices.iter().all(|radix| demands.tight_radices.contains(radix));
    let scale = if limits.unit.is_tight && (is_heavy || is_awkward) {
        if is_heavy && is_awkward { 5.0 } else { 3.0 }
    } else if spills {
        costs.spills
    } else {
        1.0
    };
    let per_unit = groups.div_ceil(limits.compute_units.max(1));
    let resident = shape.resident_groups(demands, limits);
    let waves = per_unit.div_ceil(resident);
    let wave = (costs.wave + costs.step * scale * steps)
        * (1.0 + costs.large_group * f64::from(shape.threads) / 1024.0);
    let alone = if resident == 1 { costs.alone } else { 0.0 };
    let idle = 1.0 - f64::from(shape.units()) / f64::from(shape.threads);
    let warps = shape.threads.div_ceil(32);
    let odd_warps = if warps > 4 { f64::from(warps % 2) } else { 0.0 };
    let uneven = 1.0 - f64::from(fewest) / f64::from(most);
    let barriers = shape.wide_exchanges() * (2 * demands.number_bytes / shape.part_bytes - 1);
    let overfull = if shape.points() > 2 * inner { costs.overfull } else { 0.0 };
    let ideal = f64::from(waves) * wave + f64::from(per_unit) * work * scale * costs.work;
    let waste = alone + costs.idle * idle + costs.uneven * uneven + costs.odd_warps * odd_warps;
    let waits = costs.wide_exchange * f64::from(barriers);
    let whole =
        costs.scale[[shape.length(), inner].iter().filter(|n| !n.is_power_of_two()).count()];
    let half_sectors = if demands.mirrors && !shape.can_mirror() { HALF_SECTORS } else { 1.0 };
    costs.launch + half_sectors * ideal * (1.0 + waste) * (1.0 + waits) * (1.0 + overfull) * whole
}

/// Intel's compiler spills the two largest radices, and AMD's the largest with whole numbers.
fn middle_spills(plan: &Plan, limits: &Limits) -> bool {
    (limits.unit.is_tight && plan.middle > 18) || (plan.arithmetic.slices == 1 && plan.middle > 20)
}

/// Microseconds for an iteration.
pub fn time(plan: &Plan, limits: &Limits) -> f64 {
    let arithmetic = plan.arithmetic;
    let carry = pass_time(&arithmetic.carry, limits, &plan.carry, plan.columns() + 1);
    let groups = (plan.live_rows() + 1) * plan.middle * arithmetic.slices;
    let square = pass_time(&arithmetic.square, limits, &plan.square, groups);
    let costs = &arithmetic.square.costs;
    let trips = arithmetic.carry.costs.trips + costs.trips;
    let trip = plan.data_bytes() as f64 * 1e-4 / f64::from(limits.compute_units.max(1));
    let spills = if middle_spills(plan, limits) { 2.0 } else { 1.0 };
    let middle = if plan.middle == 1 { 0.0 } else { 8.0 + spills * costs.middle_trips * trip };
    let relay_gain = match plan.relay(limits) {
        Some(Relay::Resident(_)) => 2.2,
        Some(Relay::OneTaskEach) => (0.025 * (carry + square)).max(5.3),
        Some(Relay::Sweep(_)) => middle / 2.0,
        Some(Relay::Counting { .. }) if plan.gains_by_counting(limits) => 0.06 * (carry + square),
        Some(Relay::Counting { .. }) | None => 0.0,
    };
    carry + square + trips * trip + middle - relay_gain
}
