//! The self-test's trial factoring, whose kernels no test uses.

use crate::device::{Sifter, Tool};
use crate::error::{Error, Result};
use crate::residue::Exponent;
use crate::run::Settings;
use crate::trial::{Part, Sieve};

/// An exponent, a factor that GIMPS's volunteers have found, and the sieve and the unit that list it.
type Known = (u32, u128, Sieve, u128);

/// Between them they use both sieves, and each arithmetic that a device has.
const KNOWN: [Known; 4] = [
    (51_157_933, 24_589_256_885_294_153_957_297, Sieve::Linear, 376_811_361),
    (53_120_449, 103_289_552_370_580_151_455_729, Sieve::Octic, 3_145_248_787),
    (51_094_921, 620_135_167_283_167_713_317_314_151, Sieve::Rest, 77_122_531_836),
    (53_091_919, 1_676_532_604_198_340_827_785_968_833, Sieve::Linear, 27_939_002_240_407),
];

pub fn find(is_full: bool, settings: &Settings) -> Result<String> {
    // A CPU takes seconds to compile each program, so it gets only the first.
    let known = if is_full { &KNOWN } else { &KNOWN[..1] };
    let request = settings.request(Exponent::new(known[0].0.into())?);
    let (mut sifter, mut near_misses) = (Sifter::open(&request, None, &|_| ())?, 0);
    for &(exponent, factor, sieve, unit) in known {
        let findings =
            sifter.sift(Part { exponent, bits: factor.ilog2() + 1, sieve }, unit, 0.0)?;
        if !findings.divisors.contains(&factor) {
            return Err(Error::Failed(format!("the factor {factor} of M{exponent} was missed")));
        }
        near_misses += findings.counts.near_misses;
    }
    Ok(format!("{0} of {0} known factors found, and {near_misses} other powers right", known.len()))
}
