//! The tables that the kernels read, for any kind of number. Their layouts are described where
//! they are read: kernels/transform.cl, square.cl, middle.cl and carry.cl.

use super::checksum::Identity;
use super::words::{CHAIN, Words};
use crate::plan::{Constants, Convolver, Gain, Plan, Shape, odd_part};

/// What the transforms multiply a product by. Every point meets the same few rounded constants,
/// such as the root of a half, so their errors add up where others average out.
fn gain(numbers: &dyn Constants, plan: &Plan) -> Gain {
    // A stage's twiddles, or a butterfly's constants, are all the products of two digits.
    let mean = |rows: u32, columns: u32, order: u32| {
        let angles = (0..rows).flat_map(|row| (0..columns).map(move |column| row * column));
        angles.map(|k| numbers.excess(k.into(), order.into())).sum::<f64>()
            / f64::from(rows * columns)
    };
    let butterfly = |radix: u32| coprime_split(radix).map(|r| mean(r, r, r)).iter().sum::<f64>();
    let mut one_way = butterfly(plan.middle);
    for shape in [&plan.carry, &plan.square] {
        let mut blocks = 1;
        for &radix in shape.outer_radices() {
            one_way += butterfly(radix) + mean(blocks, radix, blocks * radix);
            blocks *= radix;
        }
        let (last, inner) = (shape.radices[shape.radices.len() - 2], shape.inner_radix());
        one_way += butterfly(inner) + mean(last, inner, last * inner);
    }
    // Two factors go forward, and their product comes back.
    Gain { whole: plan.words() / 2, excess: 3.0 * one_way }
}

/// The two butterflies that make up one of this radix; the first is 1 for an odd prime or 9.
pub fn coprime_split(radix: u32) -> [u32; 2] {
    if radix == 15 { [3, 5] } else { [radix / odd_part(radix), odd_part(radix)] }
}

/// Puts each slice of a table's numbers in a table of its own.
pub fn sliced(table: Vec<u64>, plan: &Plan) -> Vec<u64> {
    let (slices, len) = (plan.arithmetic.slices as usize, plan.arithmetic.square.number_bytes / 8);
    let slice = |index| table.chunks(len as usize).skip(index).step_by(slices);
    (0..slices).flat_map(slice).flatten().copied().collect()
}

pub fn for_square(numbers: &dyn Constants, plan: &Plan) -> Vec<u64> {
    let roots = roots(numbers, &plan.square, numbers.has_own_inverses(plan.lines()), false);
    sliced([roots, square_twists(numbers, plan)].concat(), plan)
}

pub fn for_carry(numbers: &dyn Constants, plan: &Plan, words: &Words) -> Vec<u64> {
    let roots = roots(numbers, &plan.carry, false, plan.is_mirrored());
    [sliced(roots, plan), places(numbers, plan, words)].concat()
}

fn roots(
    numbers: &dyn Constants,
    shape: &Shape,
    with_inverses: bool,
    is_mirrored: bool,
) -> Vec<u64> {
    // Each entry's angle as k and its order, and whether it is stored as a twist.
    let mut entries = Vec::new();
    let mut blocks = 1;
    for (stage, &radix) in shape.outer_radices().iter().enumerate() {
        let is_negative = |digit| is_mirrored && stage == 1 && 2 * digit >= radix;
        let digit = |own| own + if is_negative(own) { (blocks - 1) * radix } else { 0 };
        let angle = |at| shape.block_frequency(stage, at / radix) * digit(at % radix);
        entries.extend((0..blocks * radix).map(|at| (angle(at), blocks * radix, false)));
        blocks *= radix;
    }
    let (stage, inner) = (shape.radices.len() - 2, shape.inner_radix());
    let last = shape.radices[stage];
    let fine = |at| shape.block_frequency(stage, at / inner) * (at % inner);
    entries.extend((0..shape.length() / last).map(|at| (fine(at), shape.length(), true)));
    entries.extend((0..inner * last).map(|at| (at / last * (at % last), inner * last, false)));

    let mut table = Vec::new();
    for &(k, order, is_twist) in &entries {
        let (k, order) = (k.into(), order.into());
        table.extend(if is_twist { numbers.twist(k, order) } else { numbers.root(k, order) });
    }
    if with_inverses {
        table.extend(
            entries
                .iter()
                .flat_map(|&(k, order, _)| numbers.inverse_root(k.into(), order.into(), 1)),
        );
    }
    table
}

/// The square pass's twists, in the order of its groups.
fn square_twists(numbers: &dyn Constants, plan: &Plan) -> Vec<u64> {
    let order = u64::from(plan.words() / 2);
    // Each twist's distance along the row, and whether it belongs to the outermost stage.
    let mut distances = Vec::new();
    let mut step = plan.square.length();
    for (stage, &radix) in plan.square.radices.iter().enumerate() {
        step /= radix;
        distances.extend((0..radix).map(|i| (u64::from(i * step), stage == 0)));
    }
    let mut table = Vec::new();
    let tile = plan.tile();
    for group in 0..plan.rows() * plan.middle {
        let row = group / (plan.middle * tile) * tile + group % tile;
        let frequency = u64::from(row + plan.width() * (group / tile % plan.middle));
        for &(distance, outermost) in &distances {
            let k = frequency * distance;
            if outermost {
                table.extend(numbers.outermost_twist(k, order));
            } else {
                table.extend(numbers.twist(k, order));
            }
        }
        if numbers.has_own_inverses(plan.lines()) {
            for &(distance, outermost) in &distances {
                let divisor = if outermost { odd_part(plan.lines()) } else { 1 };
                table.extend(numbers.inverse_root(frequency * distance, order, divisor));
            }
        }
    }
    table
}

pub fn middle_twists(numbers: &dyn Constants, plan: &Plan) -> Vec<u64> {
    let order = u64::from(plan.width() * plan.middle);
    let mut table = Vec::new();
    for row in 0..plan.rows() {
        let angles = (0..plan.middle).map(|i| u64::from(row * i));
        table.extend(angles.clone().flat_map(|k| numbers.root(k, order)));
        if numbers.has_own_inverses(plan.lines()) {
            table.extend(angles.flat_map(|k| numbers.inverse_root(k, order, 1)));
        }
    }
    table
}

/// A `Place` or a `Step`. The phase is rounded up, so that a sum of three never falls short of one
/// that it should equal.
fn with_phase(words: &Words, word: u32, weights: impl Fn(u32) -> Vec<u64>) -> Vec<u64> {
    let phase = words.phase(word);
    let fraction = (u64::from(phase) << 32).div_ceil(words.count().into());
    let factor = Identity::new(*words).step_factor(word);
    [weights(phase), vec![fraction | u64::from(factor) << 32]].concat()
}

fn places(numbers: &dyn Constants, plan: &Plan, words: &Words) -> Vec<u64> {
    let shape = &plan.carry;
    let outer_stages = shape.outer_radices().len();
    let units =
        (0..shape.units()).map(|unit| shape.block_frequency(outer_stages, unit) * plan.columns());
    let chains = units.chain(0..plan.columns());
    chains
        .flat_map(|chain| with_phase(words, chain * CHAIN, |phase| numbers.weights(phase)))
        .collect()
}

/// These also undo the transforms' gain.
pub fn steps(numbers: &dyn Constants, plan: &Plan, words: &Words) -> Vec<u64> {
    let chain_distance = plan.carry.units() * plan.columns() * CHAIN;
    let held =
        (0..plan.carry.inner_radix() * CHAIN).map(|i| i / CHAIN * chain_distance + i % CHAIN);
    let gain = gain(numbers, plan);
    held.flat_map(|word| with_phase(words, word, |phase| numbers.steps(phase, gain))).collect()
}

/// The roots of kernels/convolve.cl.
pub fn across_slots(
    numbers: &dyn Constants,
    Convolver { power, thirds, .. }: Convolver,
) -> Vec<u64> {
    let roots = (0..power).flat_map(|k| numbers.root(k.into(), power.into()));
    roots.chain(numbers.third_turn()).chain(numbers.reciprocal(power * thirds)).collect()
}
