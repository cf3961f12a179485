//! Known answers on the very kernels that a job is about to use, and the record of those that passed.
//!
//! A fraction u/v modulo 2^p - 1 has p bits that look random, yet GMP can follow it through any
//! calculation on u and v alone. So full-size operands are checked in time linear in p.

use std::path::Path;

use rug::Integer;
use serde::{Deserialize, Serialize};

use super::request::cache_folder;
use crate::engine::{DeviceInfo, Engine, EngineInfo, Reg};
use crate::error::{Error, Result};
use crate::files::{self, atomic};
use crate::opencl;
use crate::plan::{self, Plan};
use crate::random::Random;
use crate::residue::{Exponent, Residue};

/// Below this exponent the check takes milliseconds, and is made at every start.
const REMEMBERED_FROM: u32 = 500_000;

const FILE: &str = "checked-v1.json";

/// The oldest passes make way for others beyond this many.
const MOST_PASSES: usize = 200;

/// The value `numerator / denominator * 2^shift`.
#[derive(Clone)]
struct Fraction {
    p: Exponent,
    numerator: Integer,
    denominator: Integer,
    shift: u32,
}

impl Fraction {
    fn residue(&self) -> Residue {
        // The multiple of 2^p - 1 that makes the division exact.
        let modulus = self.p.mersenne();
        let inverse = Integer::from(&modulus % &self.denominator).invert(&self.denominator);
        let multiple = -inverse.expect("the denominator is prime to 2^p - 1") * &self.numerator;
        let whole = modulus * multiple.modulo(&self.denominator) + &self.numerator;
        Residue::new(self.p, whole.div_exact(&self.denominator)).shifted(self.shift)
    }

    fn equals(&self, value: &Residue) -> bool {
        Residue::new(self.p, value.value() * &self.denominator)
            == Residue::new(self.p, &self.numerator).shifted(self.shift)
    }

    fn times(&self, other: &Self) -> Self {
        Self {
            p: self.p,
            numerator: (&self.numerator * &other.numerator).into(),
            denominator: (&self.denominator * &other.denominator).into(),
            shift: (self.shift + other.shift) % self.p.get(),
        }
    }

    fn squared(&self) -> Self {
        self.times(self)
    }

    fn lucas_step(&self) -> Self {
        let mut next = self.squared();
        next.numerator -= &next.denominator * 2_u32;
        next
    }
}

/// Whether one calculation on random operands, through every operation and every mode of every
/// kernel, comes out right. It overwrites the first three registers, and leaves a full-size number
/// in the first.
pub(crate) fn computes_right(engine: &mut dyn Engine, random: &mut Random) -> Result<bool> {
    let p = engine.info().exponent;
    let mut denominator = Integer::from(1 << 39 | random.below(1 << 39)).next_prime();
    while p.has_divisor(&denominator) {
        denominator.next_prime_mut();
    }
    let shift = random.below(p.get().into()) as u32;
    let [mut s, mut t] = [(); 2].map(|()| {
        let numerator = (1 + random.below(1 << 38)).into();
        Fraction { p, numerator, denominator: denominator.clone(), shift }
    });
    let [s_reg, t_reg, spare] = [0, 1, 2].map(Reg);
    engine.write(s_reg, &s.residue())?;
    engine.write(t_reg, &t.residue())?;

    // Two steps, since passing from one product to the next has a mode of its own.
    engine.lucas(s_reg, 2, shift)?;
    s = s.lucas_step().lucas_step();
    let is_vouched_for = engine.vouch()?.is_none_or(|voucher| voucher.holds);
    engine.add(s_reg, s_reg)?;
    s.numerator *= 2;
    engine.square(s_reg, 2)?;
    s = s.squared().squared();
    // Enough for a relay to use every stamp.
    engine.square(t_reg, 4)?;
    t = (0..4).fold(t, |t, _| t.squared());
    engine.copy(spare, s_reg)?;
    engine.multiply(t_reg, spare)?;
    let right = t.times(&s).equals(&engine.read(t_reg)?);
    engine.finish()?;
    Ok(right && is_vouched_for)
}

/// Everything that decides which machine code runs, and where.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct PassedCheck {
    program: String,
    device: String,
    id: Option<String>,
    driver: String,
    plan: String,
    wide_carry: bool,
}

impl PassedCheck {
    fn new(info: &EngineInfo, device: &DeviceInfo, wide_carry: bool) -> Self {
        Self {
            program: format!("{} {}", env!("CARGO_PKG_VERSION"), opencl::kernels_digest()),
            device: device.model(),
            id: device.uuid.clone().or_else(|| device.pci.clone()),
            driver: format!("{} {}", device.platform, device.driver),
            plan: info.plan.clone(),
            wide_carry,
        }
    }
}

/// A record that cannot be read or written costs only another check.
fn passes(path: &Path) -> Vec<PassedCheck> {
    serde_json::from_slice(&files::read_start(path, 1 << 20).unwrap_or_default())
        .unwrap_or_default()
}

fn record(path: &Path, pass: PassedCheck, passed: bool) {
    let mut passes = passes(path);
    passes.retain(|old| *old != pass);
    passes.extend(passed.then_some(pass));
    let kept = &passes[passes.len().saturating_sub(MOST_PASSES)..];
    let text = serde_json::to_string_pretty(kept).expect("the passes are plain data");
    let _ = atomic::write(path, &[text.as_bytes(), b"\n"]);
}

/// Checks a new engine that runs `plan`, unless these kernels have passed on this device and driver
/// and `afresh` is not asked for.
pub(super) fn establish(engine: &mut dyn Engine, plan: &Plan, afresh: bool) -> Result<()> {
    let info = engine.info().clone();
    let Some(device) = &info.device else { return Ok(()) };
    let p = info.exponent;
    // A length that the user forced may be too short. The round-off will show that, and cure it.
    if u64::from(p) > *plan::exponents(plan.arithmetic, plan.words()).end() {
        return Ok(());
    }
    let pass = PassedCheck::new(&info, device, plan.needs_wide_carry(p));
    let path = cache_folder().filter(|_| p.get() >= REMEMBERED_FROM).map(|dir| dir.join(FILE));
    if !afresh && path.as_ref().is_some_and(|path| passes(path).contains(&pass)) {
        return Ok(());
    }
    let right = computes_right(engine, &mut Random::new(p.into()))?;
    if let Some(path) = path {
        record(&path, pass, right);
    }
    let engine = info.transform.engine;
    right.then_some(()).ok_or_else(|| {
        Error::Device(format!("{device} failed the known-answer check of its {engine} kernels"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::faulty::{Fault, FaultKind, Faulty};
    use crate::engine::gmp::Gmp;

    #[test]
    fn version_1_of_the_record_opens() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checked-v1.json");
        let drivers: Vec<_> = passes(Path::new(path)).into_iter().map(|pass| pass.driver).collect();
        assert_eq!(drivers, ["Portable Computing Language 3.1+debian"]);
    }

    #[test]
    fn gmp_passes_and_a_flip_at_any_step_does_not() {
        for p in [1009, 4096, 9973].map(|p| Exponent::new(p).unwrap()) {
            let random = &mut Random::new(p.into());
            assert_eq!(computes_right(&mut Gmp::new(p), random), Ok(true));
            for iteration in 0..=4 {
                let fault = Fault { kind: FaultKind::Flip, iteration };
                let mut engine = Faulty::new(Box::new(Gmp::new(p)), fault);
                assert_eq!(computes_right(&mut engine, random), Ok(false));
            }
        }
    }
}
