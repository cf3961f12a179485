//! Lists the plans that a device can run.

use std::collections::{HashMap, HashSet};

use super::model::{pass_time, time};
use super::schedule::CACHE_BYTES;
use super::{Arithmetic, Demands, EngineKind, Limits, Plan, Shape};

/// A number type, and what one of its passes asks.
type PassDemands<'a> = (Arithmetic, &'a Demands);

/// The longest sequence that one work-group takes.
const MAX_LENGTH: u32 = 4096;

/// The one length that gains by an inner radix of 12. With 8 it has nine warps, or idle threads.
const TWELVES: u32 = 24 * 8 * 12;

/// Every way to write `length` as `stages` outer radices.
fn factorings(arithmetic: Arithmetic, length: u32, stages: usize) -> Vec<Vec<u32>> {
    if stages == 0 {
        return if length == 1 { vec![Vec::new()] } else { Vec::new() };
    }
    let firsts = arithmetic.radices.iter().filter(|&&radix| length.is_multiple_of(radix));
    let with_first = |&first: &u32| {
        let rests = factorings(arithmetic, length / first, stages - 1).into_iter();
        rests.map(move |rest| [&[first], &rest[..]].concat())
    };
    firsts.flat_map(with_first).collect()
}

/// Gives `radices` and `threads` their registers and their size of part, if the device has room.
fn shape(pass: PassDemands, limits: &Limits, radices: &[u32], threads: u32) -> Option<Shape> {
    let (arithmetic, demands) = pass;
    let mut shape = Shape { radices: radices.to_vec(), threads, part_bytes: 16, registers: 0 };
    let registers = shape.registers_wanted(demands)?;
    // A unit of 24 points is three butterflies of eight.
    if shape.most_rounds() > demands.most_rounds.max(shape.inner_radix() / 4) {
        return None;
    }
    shape.registers = registers;
    let is_fp64 = arithmetic.engine == EngineKind::Fp64;
    if limits.unit.is_hungry {
        // Each quarter of a unit keeps 128 threads. Only FP64 has a use for more than 168 registers.
        let most = (limits.unit.registers / 512).min(if is_fp64 { 248 } else { 168 });
        shape.registers = (registers <= most).then_some(most.min(registers * 7 / 4 / 8 * 8))?;
    }
    if shape.groups_by_registers(limits) < 2 && shape.points() <= demands.squeezed_points {
        let halved = limits.unit.registers / (2 * threads.next_multiple_of(64)) / 8 * 8;
        shape.registers = if halved >= 96 { halved } else { registers };
    }
    // Larger parts need fewer barriers, but must not cost a group its place. Large FP64 groups
    // also miss the cache that they take.
    let whole = demands.slice_bytes;
    let parts = [whole, 8, 4].map(|part_bytes| Shape { part_bytes, ..shape.clone() });
    let fitting = parts.into_iter().filter(|shape| {
        shape.fits(arithmetic, demands, limits)
            && !(is_fp64 && shape.part_bytes == whole && shape.local_bytes(demands) >= 32 << 10)
    });
    let groups = |shape: &Shape| shape.resident_groups(demands, limits);
    let shape = fitting.rev().max_by_key(groups).filter(|shape| groups(shape) > 0)?;
    // Registers that no further group could use may as well save spills.
    let mut roomier =
        (shape.registers..129).step_by(8).map(|registers| Shape { registers, ..shape.clone() });
    let roomiest = roomier.rfind(|more| !is_fp64 && groups(more) == groups(&shape));
    roomiest.or(Some(shape))
}

fn shapes(pass: PassDemands, limits: &Limits, length: u32) -> Vec<Shape> {
    let mut shapes = Vec::new();
    let suits = |&inner: &u32| length.is_multiple_of(inner) && (inner != 12 || length == TWELVES);
    for inner in pass.1.inner_radices.iter().copied().filter(suits) {
        for mut radices in (1..=3).flat_map(|stages| factorings(pass.0, length / inner, stages)) {
            radices.push(inner);
            let units = length / inner;
            let whole = |threads: u32| threads.next_multiple_of(if threads > 16 { 32 } else { 4 });
            let mut threads = vec![whole(units), whole(2 * length / radices[0]).max(whole(units))];
            threads.dedup();
            shapes.extend(threads.into_iter().filter_map(|t| shape(pass, limits, &radices, t)));
        }
    }
    shapes
}

/// The forms of `plan` that can relay by stamps: both passes with the same registers, and a row with a
/// column's threads or half of them. Each also comes with whole numbers for parts, if that costs no
/// group, and the number fits the cache or a group has its compute unit to itself.
fn relaying(plan: &Plan, limits: &Limits) -> Vec<Plan> {
    let (numbers, threads) = (plan.arithmetic, plan.carry.threads.max(plan.square.threads));
    let with = |row_threads| {
        let mut carry = shape((numbers, &numbers.carry), limits, &plan.carry.radices, threads)?;
        let mut square =
            shape((numbers, &numbers.square), limits, &plan.square.radices, row_threads)?;
        carry.registers = carry.registers.max(square.registers);
        square.registers = carry.registers;
        Some(Plan { carry, square, ..*plan })
    };
    // Rows gain by going abreast only if few threads idle, the number is too large to stay resident,
    // and a compute unit still has two groups.
    let is_full = |shape: &Shape| 4 * shape.units() > 3 * shape.threads;
    let is_half =
        2 * plan.square.threads == threads && is_full(&plan.carry) && is_full(&plan.square);
    let is_large = plan.data_bytes() > u64::from(2 * limits.compute_units * limits.unit.registers);
    let abreast =
        with(threads / 2).filter(|p| is_half && is_large && p.resident_groups(limits)[0] > 1);
    let mut forms: Vec<Plan> = with(threads).into_iter().chain(abreast).collect();
    let may_gain = |form: &Plan| {
        form.data_bytes() < u64::from(CACHE_BYTES) || form.resident_groups(limits) == [1, 1]
    };
    for narrow in forms.clone().into_iter().filter(may_gain) {
        let mut whole = narrow.clone();
        (whole.carry.part_bytes, whole.square.part_bytes) = (numbers.bytes, numbers.bytes);
        let is_free = whole.resident_groups(limits) == narrow.resident_groups(limits);
        forms.extend((is_free && whole.fits(limits)).then_some(whole));
    }
    forms.retain(|plan| !plan.resident_groups(limits).contains(&0) && plan.relay(limits).is_some());
    forms
}

/// For each way to lay `words` out, its best plans with the time that the model gives them.
fn layouts(arithmetic: Arithmetic, limits: &Limits, words: u32) -> Vec<(f64, Plan)> {
    let points = words / 2;
    let sides = || (4..=MAX_LENGTH).filter(|&side| points.is_multiple_of(side));
    let known = |demands| -> (_, HashMap<u32, Vec<Shape>>) {
        (demands, sides().map(|side| (side, shapes((arithmetic, demands), limits, side))).collect())
    };
    let (carry_pass, square_pass) = (known(&arithmetic.carry), known(&arithmetic.square));
    // The best shape, and the best with another count of threads, which the model judges least well.
    let best =
        |(demands, known): &(&Demands, HashMap<u32, Vec<Shape>>), length: u32, groups: u32| {
            let shapes = known.get(&length).into_iter().flatten();
            let mut timed: Vec<_> =
                shapes.map(|s| (pass_time(demands, limits, s, groups), s)).collect();
            timed.sort_by(|a, b| a.0.total_cmp(&b.0));
            timed.dedup_by_key(|(_, shape)| shape.threads);
            timed.into_iter().take(2).map(|(_, shape)| shape.clone()).collect::<Vec<_>>()
        };
    let mut plans = Vec::new();
    for width in sides() {
        let lines = points / width;
        let carries = best(&carry_pass, width, lines / 2 + 1);
        for &middle in [1].iter().chain(arithmetic.radices) {
            let groups = (width / 2 + 2) * middle * arithmetic.slices;
            for square in best(&square_pass, lines / middle, groups) {
                for carry in carries.iter().cloned() {
                    let plan = Plan { arithmetic, carry, middle, square: square.clone() };
                    if plan.words() == words && plan.fits(limits) {
                        let has_forms = middle == 1 && limits.relays && arithmetic.has_stamps;
                        if has_forms {
                            plans.extend(relaying(&plan, limits));
                        }
                        plans.extend((!has_forms || plan.relay(limits).is_none()).then_some(plan));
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
