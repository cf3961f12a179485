//! Ranks the plans that a device can run. The model is rough, and fitted to an H100: it picks the
//! plan for an untuned run, and the few that tuning will time.

use std::collections::HashMap;

use super::shape::REGISTER_FILE;
use super::{Arithmetic, Limits, Plan, Shape};

/// The longest sequence that one work-group takes.
const MAX_LENGTH: u32 = 4096;

/// Registers enough for a thread's numbers without spills; `None` if they are too many.
fn registers_wanted(arithmetic: Arithmetic, shape: &Shape) -> Option<u32> {
    let steps: &[(u32, u32)] = match arithmetic {
        Arithmetic::Fp64 => &[(8, 96), (16, 128), (24, 168)],
        Arithmetic::Ntt => &[(8, 128), (14, 168)],
    };
    steps.iter().find(|&&(points, _)| shape.points() <= points).map(|&(_, registers)| registers)
}

/// Every way to write `length` as `stages` outer radices.
fn factorings(arithmetic: Arithmetic, length: u32, stages: usize) -> Vec<Vec<u32>> {
    if stages == 0 {
        return if length == 1 { vec![Vec::new()] } else { Vec::new() };
    }
    let firsts = arithmetic.radices().iter().filter(|&&radix| length.is_multiple_of(radix));
    let with_first = |&first: &u32| {
        let rests = factorings(arithmetic, length / first, stages - 1).into_iter();
        rests.map(move |rest| [&[first], &rest[..]].concat())
    };
    firsts.flat_map(with_first).collect()
}

/// Gives `radices` and `threads` their registers and their size of part, if the device has room.
fn shape(arithmetic: Arithmetic, limits: &Limits, radices: &[u32], threads: u32) -> Option<Shape> {
    let mut shape = Shape { radices: radices.to_vec(), threads, part_bytes: 16, registers: 0 };
    // More rounds of exact arithmetic are more code than clang will unroll, and so would spill.
    if arithmetic == Arithmetic::Ntt && shape.most_rounds() > 2 {
        return None;
    }
    let registers = registers_wanted(arithmetic, &shape)?;
    shape.registers = registers;
    // A few spilled registers cost less than leaving a group alone on its compute unit.
    if shape.resident_groups() < 2 && arithmetic == Arithmetic::Fp64 && shape.points() <= 18 {
        let halved = REGISTER_FILE / (2 * threads.next_multiple_of(64)) / 8 * 8;
        shape.registers = if halved >= 96 { halved } else { registers };
    }
    // Whole numbers need the fewest barriers. Large FP64 groups miss the cache that they take.
    let whole = arithmetic.number_bytes();
    let most = if arithmetic == Arithmetic::Fp64 {
        32 << 10
    } else {
        limits.local_bytes / shape.resident_groups().max(1)
    };
    let fits = |&part_bytes: &u32| {
        let shape = Shape { part_bytes, ..shape.clone() };
        shape.fits(arithmetic, limits)
            && (part_bytes < whole || shape.local_bytes(arithmetic) < most)
    };
    shape.part_bytes = [whole, 8, 4].into_iter().find(fits)?;
    (shape.resident_groups() > 0).then_some(shape)
}

fn shapes(arithmetic: Arithmetic, limits: &Limits, length: u32) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for inner in [8, 4, 2].into_iter().filter(|&inner| length.is_multiple_of(inner)) {
        for mut radices in (1..=3).flat_map(|stages| factorings(arithmetic, length / inner, stages))
        {
            radices.push(inner);
            let units = length / inner;
            let whole = |threads: u32| threads.next_multiple_of(if threads > 16 { 32 } else { 4 });
            let mut threads = vec![whole(units), whole(2 * length / radices[0]).max(whole(units))];
            threads.dedup();
            shapes
                .extend(threads.into_iter().filter_map(|t| shape(arithmetic, limits, &radices, t)));
        }
    }
    shapes
}

/// Microseconds for a pass of `groups` groups.
fn pass_time(arithmetic: Arithmetic, limits: &Limits, shape: &Shape, groups: u32) -> f64 {
    // What a point costs in a stage: its twiddle and exchange, and then its butterfly.
    let point = |radix: u32| {
        let odd = f64::from(super::odd_part(radix) - 1);
        let odd = if radix == 15 { 6.0 } else { odd };
        let odd_cost = if arithmetic == Arithmetic::Fp64 { 0.03 } else { 0.2 };
        let crossings = f64::from(arithmetic.number_bytes() / shape.part_bytes);
        0.6 + 0.01 * crossings + 0.1 * f64::from(radix.trailing_zeros()) + odd_cost * odd
    };
    let inner = shape.inner_radix();
    let stages =
        shape.outer_radices().iter().map(|&radix| (radix, radix, 2 * shape.length() / radix));
    let (mut latency, mut work) = (0.0, 0.0);
    for (radix, points, busy) in stages.chain([(inner, 2 * inner, shape.units())]) {
        latency += 4.0 + f64::from(busy.div_ceil(shape.threads) * points) * point(radix);
        work += f64::from(busy.next_multiple_of(32) * points) * point(radix);
    }
    // Exchanges inside a warp are cheaper, and need equal radices next to the inner stage.
    if shape.outer_radices().last() != Some(&(2 * inner)) {
        latency *= 1.05;
    }
    let spills = registers_wanted(arithmetic, shape) > Some(shape.registers);
    let scale =
        if arithmetic == Arithmetic::Fp64 { 1.0 } else { 3.0 } * if spills { 1.3 } else { 1.0 };
    let per_unit = groups.div_ceil(limits.compute_units.max(1));
    let waves = per_unit.div_ceil(shape.resident_groups());
    let wave = (2.0 + 0.04 * scale * latency) * (1.0 + f64::from(shape.threads) / 1024.0);
    let idle = 1.0 - f64::from(shape.units()) / f64::from(shape.threads);
    (f64::from(waves) * wave + f64::from(per_unit) * work * scale * 0.00033) * (1.0 + 0.5 * idle)
}

/// Microseconds of memory traffic that the arithmetic of the passes does not hide.
fn memory_time(plan: &Plan, limits: &Limits) -> f64 {
    let trip = plan.data_bytes() as f64 * 1e-4 / f64::from(limits.compute_units.max(1));
    0.4 * trip + if plan.middle == 1 { 0.0 } else { 8.0 + 2.0 * trip }
}

/// For each way to lay `words` out, its best plans with the time that the model gives them.
fn layouts(arithmetic: Arithmetic, limits: &Limits, words: u32) -> Vec<(f64, Plan)> {
    let points = words / 2;
    let sides = || (4..=MAX_LENGTH).filter(|&side| points.is_multiple_of(side));
    let known: HashMap<u32, Vec<Shape>> =
        sides().map(|side| (side, shapes(arithmetic, limits, side))).collect();
    // The best shape, and the best with another count of threads, which the model judges least well.
    let best = |length: u32, groups: u32| {
        let shapes = known.get(&length).into_iter().flatten();
        let mut timed: Vec<_> =
            shapes.map(|s| (pass_time(arithmetic, limits, s, groups), s)).collect();
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        timed.dedup_by_key(|(_, shape)| shape.threads);
        timed.truncate(2);
        timed
    };
    // Exact twiddles of odd order are shared out twice.
    let square_cost =
        if arithmetic == Arithmetic::Ntt && !words.is_power_of_two() { 1.15 } else { 1.0 };
    let mut plans = Vec::new();
    for width in sides() {
        let lines = points / width;
        // The carry pass does more for each point, and takes odd radices less well.
        let carry_cost = if width.is_power_of_two() { 1.25 } else { 1.35 };
        let carries = best(width, lines / 2 + 1);
        for &middle in [1].iter().chain(arithmetic.radices()) {
            for (square_time, square) in best(lines / middle, (width / 2 + 2) * middle) {
                for &(carry_time, carry) in &carries {
                    let plan =
                        Plan { arithmetic, carry: carry.clone(), middle, square: square.clone() };
                    if plan.words() == words && plan.fits(limits) {
                        plans.push((
                            carry_cost * carry_time
                                + square_cost * square_time
                                + memory_time(&plan, limits),
                            plan,
                        ));
                    }
                }
            }
        }
    }
    plans
}

/// Plans of these lengths that fit the device, the most promising first.
pub fn candidates(arithmetic: Arithmetic, limits: &Limits, lengths: &[u32]) -> Vec<Plan> {
    let mut plans: Vec<_> =
        lengths.iter().flat_map(|&words| layouts(arithmetic, limits, words)).collect();
    plans.sort_by(|a, b| a.0.total_cmp(&b.0));
    plans.into_iter().map(|(_, plan)| plan).collect()
}
