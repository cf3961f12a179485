//! Checking a proof.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use super::file::{Challenges, Reader, invalid};
use super::points::span;
use crate::device::Lease;
use crate::device::calculator::{Calculator, FIRST_FREE};
use crate::engine::Reg;
use crate::error::{Error, Watched};
use crate::event::Event;
use crate::primality::Attempt;
use crate::residue::Residue;

const LOW: Reg = Reg(FIRST_FREE);
const HIGH: Reg = Reg(FIRST_FREE + 1);
const MIDDLE: Reg = Reg(FIRST_FREE + 2);

/// Gives the final residue that the proof vouches for, or [`Error::Failed`].
pub fn verify<R: Read + Seek>(proof: &mut Reader<R>, lease: &mut Lease) -> Watched<Residue> {
    proof.header.check_factors()?;
    lease
        .confirm(|calculator| evaluate(proof, calculator), |(low, high)| low == high)?
        .ok_or_else(|| invalid("its final squarings do not match"))?;
    Ok(proof.residue(0)?)
}

/// The same for a proof that lltest has written.
pub fn verify_file(path: &Path, lease: &mut Lease) -> Watched<Residue> {
    let file = File::open(path).map_err(|cause| Error::storage("read", path, &cause))?;
    verify(&mut Reader::new(file)?, lease)
}

/// Halves the claim `low^(2^squarings) = high` once per middle, and does the squarings left.
/// Gives the two sides.
fn evaluate<R: Read + Seek>(
    proof: &mut Reader<R>,
    calculator: &mut Calculator,
) -> Attempt<(Residue, Residue)> {
    let header = proof.header.clone();
    let (p, last) = (header.exponent, proof.residue(0)?);
    let mut challenges = Challenges::new(&last);
    calculator.engine.write(LOW, &Residue::new(p, header.base))?;
    calculator.engine.write(HIGH, &last)?;
    let mut squarings = u64::from(p.get());
    for level in 0..header.power {
        let middle = proof.residue(level + 1)?;
        let challenge = challenges.after(&middle) & (u64::MAX >> (64 - header.hash_size));
        calculator.engine.write(MIDDLE, &middle)?;
        calculator.power(LOW, challenge)?;
        calculator.engine.multiply(LOW, MIDDLE)?;
        calculator.square(HIGH, squarings % 2)?;
        calculator.power(MIDDLE, challenge)?;
        calculator.engine.multiply(HIGH, MIDDLE)?;
        squarings = span(p, level);
    }
    let piece = squarings.div_ceil(100).max(100);
    for done in (0..squarings).step_by(piece as usize) {
        calculator.observer.tell(Event::Verifying { exponent: p, done, squarings });
        calculator.square(LOW, piece.min(squarings - done))?;
    }
    Ok((calculator.read_nonzero(LOW)?, calculator.read_nonzero(HIGH)?))
}
