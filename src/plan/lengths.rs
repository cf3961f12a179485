//! The transform lengths, and the exponents that each can carry.

use std::ops::RangeInclusive;

use super::{Arithmetic, MIN_BITS, odd_part};
use crate::residue::Exponent;

/// Below this, lengths are far apart: a test takes minutes, and each length must be compiled.
const FINE_FROM: u32 = 256 << 10;

const PRECISION: &str = include_str!("precision.tsv");

/// Every length that the planner picks by itself, in words, ascending.
pub fn lengths(arithmetic: Arithmetic) -> Vec<u32> {
    let (range, odd_parts) = &arithmetic.lengths;
    let all = odd_parts.iter().flat_map(|odd| (0..27).map(move |power| odd << power));
    let mut lengths: Vec<u32> = all
        .filter(|&words| range.contains(&words) && (words >= FINE_FROM || odd_part(words) <= 3))
        .filter(|&words| (arithmetic.capacity)(words).is_some())
        .collect();
    lengths.sort_unstable();
    lengths
}

/// The most bits that a word may hold on average.
///
/// Measured lengths give their own figure. Others take the next shorter one's, less the quarter of
/// a bit that each doubling costs, and half of whatever their coefficients lose.
pub fn bits_per_word(arithmetic: Arithmetic, words: u32) -> f64 {
    let rows = PRECISION.lines().filter_map(|line| {
        let mut fields = line.strip_prefix(arithmetic.name)?.strip_prefix('\t')?.split('\t');
        Some((fields.next()?.parse::<u32>().ok()?, fields.next()?.parse::<f64>().ok()?))
    });
    let (measured, bits) = rows
        .reduce(|best, row| if row.0 <= words { row } else { best })
        .expect("the precision table has rows for every number type");
    let capacity = |words| (arithmetic.capacity)(words).unwrap_or(0.0);
    bits + (capacity(words) - capacity(measured)) / 2.0
        - 0.27 * (f64::from(words) / f64::from(measured)).log2()
}

/// The exponents that a length carries safely.
pub fn exponents(arithmetic: Arithmetic, words: u32) -> RangeInclusive<u64> {
    let top = bits_per_word(arithmetic, words) * f64::from(words);
    u64::from(MIN_BITS) * u64::from(words)
        ..=(top as u64).min(u64::from(arithmetic.most_bits) * u64::from(words) - 1)
}

/// The lengths above `longer_than` that carry `p` safely, ascending.
pub fn lengths_for(arithmetic: Arithmetic, p: Exponent, longer_than: u32) -> Vec<u32> {
    let mut lengths = lengths(arithmetic);
    lengths.retain(|&words| {
        words > longer_than && exponents(arithmetic, words).contains(&u64::from(p))
    });
    lengths
}
