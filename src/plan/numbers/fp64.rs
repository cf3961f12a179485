//! Complex doubles, for kernels/fp64.cl. Constants are worked out in 62-bit fixed point and rounded
//! once, so they are as exact as a double can be, and the same on every host.

use rug::Integer;

use super::{Arithmetic, Constants, Demands, Gain, NumberType, kernel_files};
use crate::plan::costs::PassCosts;
use crate::plan::{EngineKind, odd_part};

pub const FP64: Arithmetic = Arithmetic(&NumberType {
    name: "fp64",
    engine: EngineKind::Fp64,
    kernels: kernel_files!("fp64.cl", "eager.cl"),
    constants: |words| Box::new(Fp64::new(words)),
    bytes: 16,
    slices: 1,
    carry: Demands {
        costs: PassCosts { scale: [1.206, 1.242, 1.242], ..DEMANDS.costs },
        ..DEMANDS
    },
    square: Demands { inner_radices: &[8, 4, 2, 12], ..DEMANDS },
    radices: &[2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 24],
    has_roots: |_, _| true,
    lengths: (64..=80 << 20, &[1, 3, 5, 7, 9, 11, 13, 15]),
    capacity: |_| Some(53.0),
    most_bits: 25,
    factors: true,
    has_stamps: true,
    keeps_twiddles_from: [u32::MAX, 128],
});

const DEMANDS: Demands = Demands {
    number_bytes: 16,
    factor_bytes: 16,
    slice_bytes: 16,
    inner_radices: &[8, 4, 2],
    registers: &[(8, 96), (16, 128), (24, 168)],
    squeezed_points: 18,
    tight_radices: &[2, 3, 4, 5, 6, 7, 8],
    most_rounds: 12,
    mirrors: false,
    // A least-squares fit to the times of 159 plans, from 64K to 56M words. It errs by about 3%.
    costs: PassCosts {
        wave: 2.24,
        step: 0.0069,
        work: 0.000139,
        odd_radix: 0.03,
        large_group: 0.96,
        barriers: 2.15,
        spills: 1.99,
        alone: 0.054,
        uneven: 0.27,
        scale: [1.0, 1.0, 1.1],
        trips: 0.6,
        middle_trips: 1.69,
        ..PassCosts::NONE
    },
};

/// The powers of two by which the weights shrink numbers, and the square pass's outermost twists
/// lift them on the way in and again on the way out. kernels/fp64.cl gives the reason. Points leave
/// the carry pass below 2^(45 - 560) and the square pass below 2^(128 - 688), whatever the words.
const SHRINK: i32 = -560;
const LIFT: i32 = 144;

/// Weights are this share further from 1 than they should be, so that rounding takes none across it.
/// It is far less than one phase is from the next.
const MARGIN: f64 = 1.0 / (1_u64 << 32) as f64;

const ONE: i64 = 1 << 62;
const QUARTER_PI: u128 = 0x3243_f6a8_885a_308d;
const LN_2: u128 = 0x2c5c_85fd_f473_de6b;

struct Fp64 {
    words: u32,
    /// Of the outermost twists. A product meets them three times, and is thereby divided by what
    /// the weights leave: their margins, and the odd part of the transforms' gain.
    twist_length: i128,
}

/// x^k / k! for k from 0, until it vanishes.
fn taylor_terms(x: u128) -> impl Iterator<Item = i64> {
    let mut k = 0;
    std::iter::successors(Some(ONE), move |&term| {
        k += 1;
        Some(((term as u128 * x) >> 62) as i64 / k).filter(|&next| next > 0)
    })
}

/// The cosine and sine of k / order of a turn.
fn circle(k: u64, order: u64) -> [i64; 2] {
    let (octant, rest) = (k % order * 8 / order, k % order * 8 % order);
    let from_axis = if octant % 2 == 0 { rest } else { order - rest };
    let mut sums = [0; 4];
    for (k, term) in
        taylor_terms(QUARTER_PI * u128::from(from_axis) / u128::from(order)).enumerate()
    {
        sums[k % 4] += term;
    }
    let (cos, sin) = (sums[0] - sums[2], sums[1] - sums[3]);
    let [x, y] = if octant % 2 == 0 { [cos, sin] } else { [sin, cos] };
    [[x, y], [-y, x], [-x, -y], [y, -x]][octant as usize / 2]
}

fn real(fixed: i128) -> f64 {
    fixed as f64 / ONE as f64
}

fn bits(point: [i64; 2], less: i64) -> Vec<u64> {
    vec![real(i128::from(point[0]) - i128::from(less)).to_bits(), real(point[1].into()).to_bits()]
}

/// 2^(phase / words) * (1 + excess), for a phase from 0 to `words`.
fn power_of_two(phase: u32, words: u32, excess: f64) -> f64 {
    let terms = taylor_terms(LN_2 * u128::from(phase) / u128::from(words));
    let power: i128 = terms.map(i128::from).sum();
    real(power + (power as f64 * excess) as i128)
}

/// `value * 2^power`
fn scaled(value: f64, power: i32) -> u64 {
    (value * f64::from_bits(((1023 + power) as u64) << 52)).to_bits()
}

impl Fp64 {
    fn new(words: u32) -> Self {
        let margin = (MARGIN * ONE as f64) as i64;
        let rest = Integer::from(ONE + margin).square() * (ONE - margin) * odd_part(words);
        let cube: Integer = (Integer::from(1) << (6 * ONE.ilog2())) / rest;
        Self { words, twist_length: cube.root(3).to_i128_wrapping() }
    }

    fn up_and_down(&self, phase: u32, [up, down]: [f64; 2]) -> [f64; 2] {
        let words = self.words;
        [power_of_two(phase, words, up), power_of_two(words - phase, words, down) / 2.0]
    }
}

impl Constants for Fp64 {
    fn root(&self, k: u64, order: u64) -> Vec<u64> {
        bits(circle(k, order), 0)
    }

    fn reciprocal(&self, divisor: u32) -> Vec<u64> {
        vec![f64::from(divisor).recip().to_bits(), 0]
    }

    fn twist(&self, k: u64, order: u64) -> Vec<u64> {
        bits(circle(k, order), ONE)
    }

    fn excess(&self, k: u64, order: u64) -> f64 {
        let along_radius = |x: i64| real(x.into()) * real(x as f64 as i128 - i128::from(x));
        circle(k, order).map(along_radius).iter().sum()
    }

    fn weights(&self, phase: u32) -> Vec<u64> {
        self.up_and_down(phase, [0.0; 2]).map(f64::to_bits).into()
    }

    fn steps(&self, phase: u32, gain: Gain) -> Vec<u64> {
        let [up, down] = self.up_and_down(phase, [MARGIN, -MARGIN - gain.excess]);
        let halvings = gain.whole.trailing_zeros() as i32;
        vec![scaled(up, SHRINK), scaled(down, -2 * SHRINK - 3 * LIFT - halvings)]
    }

    fn outermost_twist(&self, k: u64, order: u64) -> Vec<u64> {
        circle(k, order)
            .map(|x| scaled(real(i128::from(x) * self.twist_length / i128::from(ONE)), LIFT))
            .into()
    }

    fn root_literal(&self, k: u64, order: u64) -> String {
        let [re, im] = circle(k, order).map(|x| real(x.into()));
        format!("number({re:?}, {im:?})")
    }

    fn cosine_and_sine_literals(&self, k: u64, order: u64) -> [String; 2] {
        circle(k, order).map(|x| format!("{:?}", real(x.into())))
    }

    fn roundoff(&self, worst: u32, _bits: u32) -> f64 {
        // Errors of a half or more, and NaN, all mean the same.
        f64::from_bits(u64::from(worst.min(0x3fe0_0000 << 1)) << 31)
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2, TAU};

    use super::*;

    #[test]
    fn roots_agree_with_the_library_in_every_octant() {
        for k in 0..240 {
            let (sin, cos) = (TAU * k as f64 / 120.0).sin_cos();
            let [re, im] = circle(k, 120).map(|x| real(x.into()));
            assert!((re - cos).abs() < 4e-15 && (im - sin).abs() < 4e-15, "{k}");
        }
    }

    #[test]
    fn the_rounded_root_of_a_half_is_too_large() {
        // 0.70710678118654757274 for 0.70710678118654752440.
        assert!((Fp64::new(64).excess(1, 8) - 6.836e-17).abs() < 2e-18);
        assert_eq!(Fp64::new(64).excess(1, 4), 0.0);
    }

    #[test]
    fn known_values_are_correctly_rounded() {
        assert_eq!(Fp64::new(64).root(3, 8), [(-FRAC_1_SQRT_2).to_bits(), FRAC_1_SQRT_2.to_bits()]);
        assert_eq!(Fp64::new(64).root(1, 12), [0.75_f64.sqrt().to_bits(), 0.5_f64.to_bits()]);
        assert_eq!(Fp64::new(64).weights(32), [SQRT_2.to_bits(), FRAC_1_SQRT_2.to_bits()]);
    }

    #[test]
    fn steps_lie_clear_of_the_powers_of_two() {
        let (words, gain) = (1 << 28, Gain { whole: 1 << 27, excess: -1e-15 });
        let steps = [0, words - 1].map(|phase| Fp64::new(words).steps(phase, gain));
        for way in 0..2 {
            let [first, last] = steps.each_ref().map(|step| step[way]);
            assert_eq!([(first - 99) >> 52, (last - 99) >> 52], [(first + 99) >> 52; 2]);
            assert_eq!((last + 99) >> 52, first >> 52);
        }
    }
}
