//! Lists the plans that a device can run.

use std::collections::{HashMap, HashSet};

use super::model::{pass_time, time};
use super::shape::REGISTER_FILE;
use super::{Arithmetic, Limits, Plan, Shape};

/// The longest sequence that one work-group takes.
const MAX_LENGTH: u32 = 4096;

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
    let registers = shape.registers_wanted(arithmetic)?;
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

/// `plan` with the same threads and registers in both passes, if it can then relay.
fn for_relay(plan: &Plan, limits: &Limits) -> Option<Plan> {
    let threads = plan.carry.threads.max(plan.square.threads);
    let widened = |narrow: &Shape| shape(plan.arithmetic, limits, &narrow.radices, threads);
    let (mut carry, mut square) = (widened(&plan.carry)?, widened(&plan.square)?);
    carry.registers = carry.registers.max(square.registers);
    square.registers = carry.registers;
    let plan = Plan { carry, square, ..*plan };
    plan.relay(limits).map(|_| plan)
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
        timed.into_iter().take(2).map(|(_, shape)| shape.clone()).collect::<Vec<_>>()
    };
    let mut plans = Vec::new();
    for width in sides() {
        let lines = points / width;
        let carries = best(width, lines / 2 + 1);
        for &middle in [1].iter().chain(arithmetic.radices()) {
            for square in best(lines / middle, (width / 2 + 2) * middle) {
                for carry in carries.iter().cloned() {
                    let plan = Plan { arithmetic, carry, middle, square: square.clone() };
                    if plan.words() == words && plan.fits(limits) {
                        plans.extend(for_relay(&plan, limits));
                        plans.extend(plan.relay(limits).is_none().then_some(plan));
                    }
                }
            }
        }
    }
    let mut seen = HashSet::new();
    plans.retain(|plan| seen.insert(plan.clone()));
    plans.into_iter().map(|plan| (time(&plan, limits), plan)).collect()
}

/// Plans of these lengths that fit the device, the most promising first.
pub fn candidates(arithmetic: Arithmetic, limits: &Limits, lengths: &[u32]) -> Vec<Plan> {
    let mut plans: Vec<_> =
        lengths.iter().flat_map(|&words| layouts(arithmetic, limits, words)).collect();
    plans.sort_by(|a, b| a.0.total_cmp(&b.0));
    plans.into_iter().map(|(_, plan)| plan).collect()
}
