//! Seeded pseudo-random numbers, the same on every machine and in every release.

use rug::Integer;
use rug::integer::Order;

use crate::residue::{Exponent, Residue};

/// Steele, Lea and Flood's SplitMix64.
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// A number in `0..bound`.
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    pub fn residue(&mut self, p: Exponent) -> Residue {
        let limbs: Vec<u64> = (0..p.get().div_ceil(64)).map(|_| self.next_u64()).collect();
        Residue::new(p, Integer::from_digits(&limbs, Order::Lsf))
    }
}
