//! Exponents, and canonical values modulo 2^p - 1.

use std::fmt;

use rug::Integer;
use rug::integer::Order;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The p of 2^p - 1, from [`Exponent::MIN`] up. It need not be prime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Exponent(u32);

impl Exponent {
    pub const MIN: u32 = 2;
    /// The largest whose residues lltest computes with.
    pub const MAX: u32 = 1_200_000_000;

    pub fn new(p: u64) -> Result<Self> {
        Self::up_to(Self::MAX, p)
    }

    /// For work that needs no residue, and so can go beyond [`Exponent::MAX`].
    pub fn wide(p: u64) -> Result<Self> {
        Self::up_to(u32::MAX, p)
    }

    fn up_to(most: u32, p: u64) -> Result<Self> {
        match u32::try_from(p) {
            Ok(p) if (Self::MIN..=most).contains(&p) => Ok(Self(p)),
            _ => Err(Error::Input(format!(
                "exponent {p} is out of range: lltest tests exponents from {} to {most}",
                Self::MIN
            ))),
        }
    }

    pub fn get(self) -> u32 {
        self.0
    }

    /// The least prime factor of p, if p is composite.
    pub fn factor(self) -> Option<u32> {
        (2..=self.0.isqrt()).find(|&d| self.0.is_multiple_of(d))
    }

    /// 2^p - 1.
    pub fn mersenne(self) -> Integer {
        (Integer::from(1) << self.0) - 1
    }

    /// Whether `divisor` is above 1 and divides 2^p - 1, which it may equal.
    pub fn has_divisor(self, divisor: &Integer) -> bool {
        *divisor > 1
            && Integer::from(2).pow_mod(&self.0.into(), divisor).is_ok_and(|power| power == 1)
    }

    /// Bytes in a packed residue.
    pub fn bytes(self) -> usize {
        self.0.div_ceil(8) as usize
    }
}

impl TryFrom<u64> for Exponent {
    type Error = Error;

    fn try_from(p: u64) -> Result<Self> {
        Self::wide(p)
    }
}

impl From<Exponent> for u64 {
    fn from(p: Exponent) -> u64 {
        p.0.into()
    }
}

impl fmt::Display for Exponent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A value in `0..2^p - 1`: the one form in which numbers leave an engine or reach a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Residue {
    p: Exponent,
    value: Integer,
}

impl Residue {
    /// Reduces any integer, negative ones included.
    pub fn new(p: Exponent, value: impl Into<Integer>) -> Self {
        let mut value: Integer = value.into();
        while value < 0 || value.significant_bits() > p.0 {
            let high = Integer::from(&value >> p.0);
            value.keep_bits_mut(p.0);
            value += high;
        }
        if value.find_zero(0) == Some(p.0) {
            value = Integer::new();
        }
        Self { p, value }
    }

    /// Reads little-endian bytes; `None` unless they hold a canonical value.
    pub fn from_bytes(p: Exponent, bytes: &[u8]) -> Option<Self> {
        // GMP copies whole limbs many times faster than single bytes.
        let limbs: Vec<u64> = bytes
            .chunks(8)
            .map(|chunk| {
                let mut limb = [0; 8];
                limb[..chunk.len()].copy_from_slice(chunk);
                u64::from_le_bytes(limb)
            })
            .collect();
        let value = Integer::from_digits(&limbs, Order::Lsf);
        let canonical = value.significant_bits() <= p.0 && value.find_zero(0) != Some(p.0);
        canonical.then_some(Self { p, value })
    }

    /// The packed form: [`Exponent::bytes`] bytes, little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.p.bytes() + 8);
        for limb in self.value.as_limbs() {
            bytes.extend_from_slice(&limb.to_le_bytes());
        }
        bytes.resize(self.p.bytes(), 0);
        bytes
    }

    pub fn exponent(&self) -> Exponent {
        self.p
    }

    pub fn value(&self) -> &Integer {
        &self.value
    }

    pub fn is_zero(&self) -> bool {
        self.value.is_zero()
    }

    /// The low 64 bits.
    pub fn res64(&self) -> u64 {
        self.value.to_u64_wrapping()
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::new(self.p, &self.value + &other.value)
    }

    pub fn minus(&self, other: &Self) -> Self {
        Self::new(self.p, &self.value - &other.value)
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::new(self.p, &self.value * &other.value)
    }

    pub fn squared(&self) -> Self {
        Self::new(self.p, self.value.square_ref())
    }

    pub fn power(&self, exponent: &Integer) -> Self {
        (0..exponent.significant_bits()).rev().fold(Self::new(self.p, 1), |x, bit| {
            if exponent.get_bit(bit) { x.squared().times(self) } else { x.squared() }
        })
    }

    /// This value times 2^bits, which is a rotation.
    pub fn shifted(&self, bits: u32) -> Self {
        Self::new(self.p, &self.value << (bits % self.p.0))
    }
}

impl fmt::Debug for Residue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x} (M{})", self.res64(), self.p)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_integer_reduces_to_its_remainder() {
        let p = Exponent::new(5).unwrap();
        for value in -2000_i32..2000 {
            assert_eq!(*Residue::new(p, value).value(), value.rem_euclid(31));
        }
    }

    #[test]
    fn only_canonical_bytes_are_read() {
        let p = Exponent::new(11).unwrap();
        assert_eq!(Residue::new(p, -1).to_bytes(), [0xfe, 7]);
        assert_eq!(Residue::from_bytes(p, &[0xfe, 7, 0, 0]), Some(Residue::new(p, -1)));
        assert_eq!(Residue::from_bytes(p, &[0xff, 7]), None);
        assert_eq!(Residue::from_bytes(p, &[0, 8]), None);
    }

    #[test]
    fn exponents_know_their_range_and_factors() {
        for p in [0, 1, 1_200_000_001, 1 << 40] {
            assert!(Exponent::new(p).unwrap_err().to_string().contains("1200000000"));
        }
        let factor = |p| Exponent::new(p).unwrap().factor();
        assert_eq!([2, 4, 49, 9973, 9975].map(factor), [None, Some(2), Some(7), None, Some(3)]);
    }
}
