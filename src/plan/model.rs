//! Guesses a plan's speed. The model is rough, and fitted to an H100: it picks the plan for an
//! untuned run, and the few that tuning will time.

use super::{Arithmetic, Limits, Plan, Relay, Shape, odd_part};

/// Times are in microseconds, and the rest are factors.
struct Costs {
    /// For a wave of groups, and for each step that a thread of it takes.
    wave: f64,
    step: f64,
    /// For each step of any thread of a compute unit.
    work: f64,
    /// For each unit of a butterfly's odd part.
    odd_radix: f64,
    /// The share added for a thousand threads in a group.
    large_group: f64,
    /// On steps, where no exchange stays inside a warp.
    barriers: f64,
    spills: f64,
    /// The shares added if a group has its compute unit to itself, if no thread had a unit, and if
    /// one stage kept none busy.
    alone: f64,
    idle: f64,
    uneven: f64,
    /// The carry pass does more for each point, and takes odd radices less well.
    carry: [f64; 2],
    /// Exact twiddles of odd order are shared out twice.
    odd_square: f64,
    /// The trips through memory that arithmetic does not hide, and those that a middle pass adds.
    trips: f64,
    middle_trips: f64,
}

/// A least-squares fit to the times of 159 plans, from 64K to 56M words. It errs by about 3%.
const FP64: Costs = Costs {
    wave: 2.24,
    step: 0.0069,
    work: 0.000139,
    odd_radix: 0.03,
    large_group: 0.96,
    barriers: 2.15,
    spills: 1.99,
    alone: 0.054,
    idle: 0.0,
    uneven: 0.27,
    carry: [1.206, 1.242],
    odd_square: 1.0,
    trips: 1.20,
    middle_trips: 1.69,
};

const NTT: Costs = Costs {
    wave: 2.0,
    step: 0.12,
    work: 0.00099,
    odd_radix: 0.2,
    large_group: 1.0,
    barriers: 1.05,
    spills: 1.3,
    alone: 0.0,
    idle: 0.5,
    uneven: 0.0,
    carry: [1.25, 1.35],
    odd_square: 1.15,
    trips: 0.4,
    middle_trips: 2.0,
};

fn costs(arithmetic: Arithmetic) -> &'static Costs {
    match arithmetic {
        Arithmetic::Fp64 => &FP64,
        Arithmetic::Ntt => &NTT,
    }
}

/// Microseconds for a pass of `groups` groups.
pub fn pass_time(arithmetic: Arithmetic, limits: &Limits, shape: &Shape, groups: u32) -> f64 {
    let costs = costs(arithmetic);
    // The steps of a point in a stage: its twiddle and exchange, and then its butterfly.
    let point = |radix: u32| {
        let odd = if radix == 15 { 6.0 } else { f64::from(odd_part(radix) - 1) };
        let crossings = f64::from(arithmetic.number_bytes() / shape.part_bytes);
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
    // Exchanges inside a warp need equal radices next to the inner stage.
    if shape.outer_radices().last() != Some(&(2 * inner)) {
        steps *= costs.barriers;
    }
    let spills = shape.registers_wanted(arithmetic) > Some(shape.registers);
    let scale = if spills { costs.spills } else { 1.0 };
    let per_unit = groups.div_ceil(limits.compute_units.max(1));
    let waves = per_unit.div_ceil(shape.resident_groups());
    let wave = (costs.wave + costs.step * scale * steps)
        * (1.0 + costs.large_group * f64::from(shape.threads) / 1024.0);
    let alone = if shape.resident_groups() == 1 { costs.alone } else { 0.0 };
    let idle = 1.0 - f64::from(shape.units()) / f64::from(shape.threads);
    let uneven = 1.0 - f64::from(fewest) / f64::from(most);
    (f64::from(waves) * wave + f64::from(per_unit) * work * scale * costs.work)
        * (1.0 + alone + costs.idle * idle + costs.uneven * uneven)
}

/// Microseconds for an iteration.
pub fn time(plan: &Plan, limits: &Limits) -> f64 {
    let (arithmetic, costs) = (plan.arithmetic, costs(plan.arithmetic));
    let carry = pass_time(arithmetic, limits, &plan.carry, plan.columns() + 1)
        * costs.carry[usize::from(!plan.width().is_power_of_two())];
    let square = pass_time(arithmetic, limits, &plan.square, (plan.live_rows() + 1) * plan.middle)
        * if plan.words().is_power_of_two() { 1.0 } else { costs.odd_square };
    let trip = plan.data_bytes() as f64 * 1e-4 / f64::from(limits.compute_units.max(1));
    let middle = if plan.middle == 1 { 0.0 } else { 8.0 + costs.middle_trips * trip };
    let relay_gain = match plan.relay(limits) {
        Some(Relay::Resident(_)) => 2.2,
        Some(Relay::OneTaskEach) => 5.3,
        None => 0.0,
    };
    carry + square + costs.trips * trip + middle - relay_gain
}
