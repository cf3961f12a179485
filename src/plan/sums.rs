//! What P-1's stage 2 asks of a plan: headroom for sums of products, and a kernel that convolves.

use super::{Arithmetic, EngineKind, Limits, MIN_BITS, exponents, lengths};
use crate::residue::Exponent;

/// The shortest and the longest convolution that kernels/convolve.cl is written for.
const SHORTEST: u32 = 32;
const LONGEST: u32 = 1024;

/// The highest exponent that a length carries safely if `terms` products are added before rounding.
///
/// The sum grows by the root of `terms`, and a product by four for each bit of its words. A product
/// is smaller than a square by the root of two, which FP64 loses again in the transform across slots.
pub fn top_for_sums(arithmetic: Arithmetic, words: u32, terms: u32) -> u64 {
    let gained = if arithmetic.engine == EngineKind::Fp64 { 0.0 } else { 0.25 };
    let lost = (f64::from(terms).log2() / 4.0 - gained).max(0.0);
    exponents(arithmetic, words).end() - (lost * f64::from(words)) as u64
}

/// The shortest length from `least` for sums of so many `terms`, with these numbers if they have one.
pub fn length_for_sums(arithmetic: Arithmetic, p: Exponent, terms: u32, least: u32) -> Option<u32> {
    let others = Arithmetic::of(arithmetic.engine).filter(|other| other.factors);
    [arithmetic].into_iter().chain(others).find_map(|arithmetic| {
        let own = Some(least).filter(|&words| words > 0 && (arithmetic.capacity)(words).is_some());
        own.into_iter().chain(lengths(arithmetic)).find(|&words| {
            let (lowest, p) = (u64::from(MIN_BITS) * u64::from(words), u64::from(p));
            words >= least
                && longest_ring(words) >= SHORTEST
                && (lowest..=top_for_sums(arithmetic, words, terms)).contains(&p)
        })
    })
}

/// Exact numbers may have no roots beyond those that their length needs. GMP's length is 0.
pub fn longest_ring(words: u32) -> u32 {
    1 << (words.trailing_zeros() - 1).min(LONGEST.ilog2())
}

/// How a work-group convolves. kernels/convolve.cl has the same terms.
#[derive(Clone, Copy)]
pub struct Convolver {
    pub power: u32,
    pub thirds: u32,
    pub run: u32,
    pub threads: u32,
    /// Enough for 16 numbers and a butterfly's work. With 80, FP64 spills and takes 2.5 times as long.
    pub registers: u32,
}

impl Convolver {
    pub fn new(arithmetic: Arithmetic, length: u32) -> Self {
        let (run, thirds) = (Self::run(arithmetic), super::odd_part(length));
        let registers = match arithmetic.square.number_bytes {
            ..=8 => 64,
            9..=16 => 128,
            _ => 168,
        };
        Self { power: length / thirds, thirds, run, threads: length / 4 * run, registers }
    }

    /// The numbers that fill a cache's sector of 32 bytes.
    pub fn run(arithmetic: Arithmetic) -> u32 {
        32_u32.div_ceil(arithmetic.square.number_bytes)
    }

    /// The longest convolution that a device can run; 0 if none.
    pub fn longest(arithmetic: Arithmetic, limits: &Limits) -> u32 {
        let powers = (SHORTEST.ilog2()..=LONGEST.ilog2()).map(|bits| 1 << bits);
        let fits = |&length: &u32| {
            let Self { threads, registers, .. } = Self::new(arithmetic, length);
            length <= LONGEST
                && threads <= limits.threads.min(limits.unit.registers / registers)
                && 9 * threads * arithmetic.square.number_bytes <= limits.local_bytes
        };
        powers.flat_map(|power| [power, 3 * power]).filter(fits).max().unwrap_or(0)
    }
}
