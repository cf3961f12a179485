//! Arithmetic on an engine outside a primality test: proofs, imports and exports.

use std::time::{Duration, Instant};

use crate::engine::{Engine, Reg};
use crate::error::{Error, Result};
use crate::event::Observer;
use crate::primality::{Attempt, Trouble, settle};
use crate::residue::Residue;

/// Registers below this one belong to the calculator's own methods.
pub const FIRST_FREE: usize = 2;
const SCRATCH: Reg = Reg(0);
const BASE: Reg = Reg(1);

/// How long the engine may go without a look at the round-off and at a request to stop.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Calculator<'a> {
    pub engine: &'a mut dyn Engine,
    pub observer: &'a dyn Observer,
    /// Squarings in one call, grown until they take about [`PATIENCE`].
    stride: u64,
}

impl<'a> Calculator<'a> {
    pub fn new(engine: &'a mut dyn Engine, observer: &'a dyn Observer) -> Self {
        Self { engine, observer, stride: 1 }
    }

    fn settle(&mut self) -> Attempt<()> {
        settle(self.engine, 0)?;
        let must_leave = self.observer.stopping() || self.observer.pausing();
        if must_leave { Err(Trouble::Stopped) } else { Ok(()) }
    }

    pub fn read(&mut self, reg: Reg) -> Attempt<Residue> {
        self.settle()?;
        Ok(self.engine.read(reg)?)
    }

    /// For a value that no sound input leads to zero, which is what a failing device returns.
    pub fn read_nonzero(&mut self, reg: Reg) -> Attempt<Residue> {
        let value = Some(self.read(reg)?).filter(|value| !value.is_zero());
        Ok(value.ok_or_else(|| Error::Device("the device returned zeros".into()))?)
    }

    pub fn square(&mut self, reg: Reg, count: u64) -> Attempt<()> {
        self.iterate(count, |engine, step| engine.square(reg, step))
    }

    fn iterate(
        &mut self,
        mut count: u64,
        steps: impl Fn(&mut dyn Engine, u64) -> Result<()>,
    ) -> Attempt<()> {
        while count > 0 {
            let (step, start) = (count.min(self.stride), Instant::now());
            steps(self.engine, step)?;
            self.settle()?;
            if step == self.stride && start.elapsed() < PATIENCE / 2 {
                self.stride *= 2;
            }
            count -= step;
        }
        Ok(())
    }

    /// Does `count` steps s -> s^2 - 2.
    pub fn lucas(&mut self, reg: Reg, count: u64) -> Attempt<()> {
        self.iterate(count, |engine, step| engine.lucas(reg, step, 0))
    }

    /// `reg = reg^exponent`.
    pub fn power(&mut self, reg: Reg, exponent: u64) -> Attempt<()> {
        if exponent == 0 {
            return Ok(self.engine.write(reg, &Residue::new(self.engine.info().exponent, 1))?);
        }
        self.engine.copy(SCRATCH, reg)?;
        self.engine.power(reg, SCRATCH, exponent)?;
        self.settle()
    }

    /// `reg = reg^(1 + 2^step + 2^(2 step) + ...)`, with `terms` terms.
    pub fn geometric_power(&mut self, reg: Reg, step: u64, terms: u64) -> Attempt<()> {
        self.engine.copy(BASE, reg)?;
        for bit in (0..terms.ilog2()).rev() {
            self.engine.copy(SCRATCH, reg)?;
            self.square(reg, step * (terms >> (bit + 1)))?;
            self.engine.multiply(reg, SCRATCH)?;
            if terms >> bit & 1 == 1 {
                self.square(reg, step)?;
                self.engine.multiply(reg, BASE)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rug::Integer;

    use super::*;
    use crate::engine::gmp::Gmp;
    use crate::random::Random;
    use crate::residue::Exponent;

    #[test]
    fn powers_agree_with_gmp() {
        let p = Exponent::new(521).unwrap();
        let (mut gmp, x, reg) = (Gmp::new(p), Random::new(1).residue(p), Reg(FIRST_FREE));
        let mut calculator = Calculator::new(&mut gmp, &|_| ());
        let to_the =
            |e: Integer| Residue::new(p, x.value().clone().pow_mod(&e, &p.mersenne()).unwrap());
        let one = || Integer::from(1);
        for n in [0, 1, 2, 3, 10, 1 << 63, u64::MAX] {
            calculator.engine.write(reg, &x).unwrap();
            calculator.power(reg, n).unwrap();
            assert_eq!(calculator.read(reg), Ok(to_the(n.into())), "{n}");
        }
        for n in [1_u32, 2, 5, 99, 1000] {
            calculator.engine.write(reg, &x).unwrap();
            calculator.geometric_power(reg, 3, n.into()).unwrap();
            assert_eq!(calculator.read(reg), Ok(to_the(((one() << (3 * n)) - 1) / 7)), "{n}");
        }
    }
}
