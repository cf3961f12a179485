//! Making a verified proof from a finished test's residues.

use std::fs;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};

use md5::{Digest, Md5};

use super::file::{Challenges, Header};
use super::points;
use super::residues::Residues;
use super::verify::verify_file;
use crate::device::Lease;
use crate::device::calculator::{Calculator, FIRST_FREE};
use crate::engine::Reg;
use crate::error::{Error, Halt, Result, Watched};
use crate::event::{Event, Shortage};
use crate::files::{atomic, disk};
use crate::primality::Attempt;
use crate::residue::Residue;

/// The most power that a damaged residue may cost. Beyond that it is recomputed.
const MOST_LOST: u32 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Built {
    pub power: u32,
    pub md5: String,
}

/// Writes beside the residues the best proof that holds, from power `least` up to that in `wanted`,
/// of the final residue `last`. `None` if too many residues are lost. If they are there and no
/// proof holds, that is [`Error::Failed`]: they, or `last`, are wrong.
pub fn build(
    wanted: &Header,
    least: u32,
    last: &Residue,
    residues: &Residues,
    lease: &mut Lease,
) -> Watched<Option<Built>> {
    let (observer, path) = (lease.observer, &residues.proof_path());
    let (mut refuted, mut unwritten) = (None::<Error>, None);
    // The first failure may be the device's. If it recurs, a residue is wrong.
    for lower in [false, true] {
        let middles = lease.persist(|calculator| {
            let (power, challenges) = (wanted.power, Vec::new());
            let budget = points::span(residues.exponent, 1);
            Builder { residues, power, least, calculator, challenges, budget }.middles(last)
        })?;
        // A proof of a lower power is the start of one of a higher power.
        for power in (least..=middles.len() as u32).rev() {
            let (header, end) = (Header { power, ..wanted.clone() }.to_string(), last.to_bytes());
            let body = middles[..power as usize].iter().map(Vec::as_slice);
            let parts: Vec<&[u8]> = [header.as_bytes(), &end].into_iter().chain(body).collect();
            let size: u64 = parts.iter().map(|part| part.len() as u64).sum();
            if lower && power > least && disk::free_bytes(path) < size {
                // The middles are in memory.
                residues.discard(power - 1);
            }
            let cause = match atomic::attempt(path, &parts).map(|()| verify_file(path, lease)) {
                Ok(Ok(_)) => {
                    let md5 =
                        hex::encode(parts.iter().fold(Md5::new(), Md5::chain_update).finalize());
                    return Ok(Some(Built { power, md5 }));
                }
                Ok(Err(Halt::Error(cause @ Error::Failed(_)))) => refuted.insert(cause),
                Ok(Err(halt)) => return Err(halt),
                Err(cause) => {
                    let error = Error::storage("write", path, &cause);
                    // A smaller proof is the answer only to a lack of room.
                    if lower && !matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
                    {
                        return Err(refuted.unwrap_or(error).into());
                    }
                    unwritten.insert(error)
                }
            };
            let _ = fs::remove_file(path);
            observer.tell(Event::ProofFailed { power, cause: cause.clone() });
            if !lower {
                break;
            }
        }
    }
    refuted.or(unwritten).map_or(Ok(None), |error| Err(error.into()))
}

struct Builder<'a, 'w> {
    residues: &'a Residues,
    power: u32,
    least: u32,
    calculator: &'a mut Calculator<'w>,
    challenges: Vec<u64>,
    /// Squarings that we may still spend on damaged residues.
    budget: u64,
}

impl Builder<'_, '_> {
    /// The packed middles, up to the first level that lacks a residue.
    fn middles(mut self, last: &Residue) -> Attempt<Vec<Vec<u8>>> {
        let (mut chain, mut middles) = (Challenges::new(last), Vec::new());
        for level in 0..self.power {
            if !self.combine(0, points::span(self.residues.exponent, level), FIRST_FREE)? {
                break;
            }
            let middle = self.calculator.read_nonzero(Reg(FIRST_FREE))?;
            self.challenges.push(chain.after(&middle));
            middles.push(middle.to_bytes());
        }
        Ok(middles)
    }

    /// Leaves in `reg` the tree of residues from point `k` on, joined by the challenges from
    /// `depth` on. Depth first, it takes one register per level.
    fn combine(&mut self, depth: u32, k: u64, reg: usize) -> Attempt<bool> {
        let Some(&challenge) = self.challenges.get(depth as usize) else {
            return self.fetch(k, Reg(reg));
        };
        if !self.combine(depth + 1, k, reg)? {
            return Ok(false);
        }
        self.calculator.power(Reg(reg), challenge)?;
        if !self.combine(depth + 1, k + points::span(self.residues.exponent, depth), reg + 1)? {
            return Ok(false);
        }
        self.calculator.engine.multiply(Reg(reg), Reg(reg + 1))?;
        Ok(true)
    }

    fn fetch(&mut self, k: u64, reg: Reg) -> Attempt<bool> {
        let found = match self.residues.load(k)? {
            Some(value) => Some((k, value)),
            None => self.before(k)?,
        };
        let Some((from, value)) = found else { return Ok(false) };
        self.calculator.engine.write(reg, &value)?;
        self.calculator.square(reg, k - from)?;
        Ok(true)
    }

    /// The point from which to recompute the damaged one at `k`, if that is worth its cost.
    fn before(&mut self, k: u64) -> Result<Option<(u64, Residue)>> {
        let (p, level) = (self.residues.exponent, self.challenges.len() as u32);
        let spared = level + MOST_LOST >= self.power && level >= self.least;
        let earlier = [0].into_iter().chain(points::of_power(p, self.power)).rev();
        let found = earlier
            .filter(|&from| !spared && from < k && k - from <= self.budget)
            .find_map(|from| match from {
                0 => Some(Ok((0, Residue::new(p, 3)))),
                _ => Some(self.residues.load(from).transpose()?.map(|value| (from, value))),
            })
            .transpose()?;
        self.budget -= found.as_ref().map_or(0, |(from, _)| k - from);
        self.calculator.observer.tell(match found {
            Some(_) => Event::ResidueRecomputed { iteration: k },
            None => Event::ProofLowered {
                from: self.power,
                to: if level < self.least { 0 } else { level },
                cause: Shortage::Lost(k),
            },
        });
        Ok(found)
    }
}
