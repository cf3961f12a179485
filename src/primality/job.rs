//! What is to be tested, and what its last residue means.

use std::fmt;

use rug::Integer;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::State;
use crate::error::{Error, Result};
use crate::residue::{Exponent, Residue};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub exponent: Exponent,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// A Fermat test to base 3 of 2^p - 1, or of what `factors` leave of it.
    Prp { residue_type: u8, factors: Vec<Integer> },
    /// The Lucas-Lehmer test.
    Ll { shift: Shift },
    /// Squares `start` so many times under Gerbicz checks.
    Cert { start: Residue, squarings: u64 },
}

impl Test {
    /// The usual PRP test.
    pub const PRP: Self = Self::Prp { residue_type: 1, factors: Vec::new() };
}

/// The power of two by which an LL test multiplies s_0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    /// That of the test's checkpoint, else 0.
    Any,
    /// That of the test's checkpoint, else a random one.
    Random,
    Exactly(u32),
}

/// A sequence of residues. Jobs of one exponent and kind share their checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Prp,
    Ll,
    /// LL as releases 0.1.0 and 0.2.0 ran it under `--checked`. It is read, and never written.
    #[serde(rename = "checked-ll")]
    PairedLl,
    /// With a hash of the start value.
    Cert(u64),
    /// A stage of P-1, which has saves and checks of its own.
    Pm1(u8),
    /// Trial factoring, which has no residues.
    Trial(Span),
}

/// The factors from 2^`from` to 2^`to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Span {
    pub from: u32,
    pub to: u32,
    /// Whether one factor is enough, as before a test.
    pub ends_at_factor: bool,
}

impl Span {
    pub fn whole(from: u32, to: u32) -> Self {
        Self { from, to, ends_at_factor: false }
    }
}

impl Kind {
    /// The residues in a [`State`]'s value and in its product.
    pub(crate) fn widths(self) -> (usize, usize) {
        match self {
            Self::Prp | Self::Cert(_) => (1, 1),
            Self::Ll | Self::Pm1(_) => (1, 0),
            Self::PairedLl => (2, 2),
            Self::Trial(_) => (0, 0),
        }
    }

    /// The name that it has in the names of files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prp => "prp",
            Self::Ll | Self::PairedLl => "ll",
            Self::Cert(_) => "cert",
            Self::Pm1(_) => "pm1",
            Self::Trial(_) => "tf",
        }
    }

    /// What the names of its checkpoints begin with. Kinds with one stem share their checkpoints.
    pub fn stem(self) -> String {
        match self {
            Self::PairedLl => "checked-ll".into(),
            Self::Cert(id) => format!("cert-{id:012x}"),
            Self::Trial(Span { from, ends_at_factor: false, .. }) => format!("tf-{from}"),
            Self::Prp | Self::Ll | Self::Pm1(_) | Self::Trial(_) => self.name().into(),
        }
    }

    /// The name that GIMPS gives it.
    pub fn worktype(self) -> &'static str {
        match self {
            Self::Prp => "PRP-3",
            Self::Ll | Self::PairedLl => "LL",
            Self::Cert(_) => "Cert",
            Self::Pm1(_) => "P-1",
            Self::Trial(_) => "TF",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Prp => "PRP",
            Self::Ll | Self::PairedLl => "LL",
            Self::Cert(_) => "Cert",
            Self::Pm1(1) => "P-1 stage 1",
            Self::Pm1(_) => "P-1 stage 2",
            Self::Trial(Span { from, to, .. }) => return write!(f, "TF from 2^{from} to 2^{to}"),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Prime for LL, a probable prime for PRP; false for a Cert.
    pub prime: bool,
    /// The residue as GIMPS wants it reported.
    pub residue: Residue,
}

impl Job {
    /// Refuses a job that cannot be done exactly as it is written.
    pub fn validate(&self) -> Result<()> {
        let p = self.exponent;
        let refuse = |reason: String| Err(Error::Input(reason));
        if let Some(q) = p.factor() {
            return refuse(format!(
                "the exponent {p} is divisible by {q}, so 2^{q} - 1 divides 2^{p} - 1"
            ));
        }
        match &self.test {
            Test::Prp { residue_type: t @ (0 | 6..), .. } => {
                refuse(format!("there is no PRP residue type {t}: the types are 1 to 5"))
            }
            Test::Prp { residue_type: t @ 1..=4, factors } if !factors.is_empty() => {
                refuse(format!("a test with known factors needs residue type 5, not {t}"))
            }
            Test::Prp { factors, .. } => validate_factors(p, factors),
            Test::Ll { shift: Shift::Exactly(shift) } if *shift >= p.get() => {
                refuse(format!("the shift {shift} must be less than the exponent {p}"))
            }
            Test::Cert { start, .. } if start.is_zero() || start.exponent() != p => {
                refuse(format!("the start value of a Cert must be a non-zero residue of M{p}"))
            }
            Test::Ll { .. } | Test::Cert { .. } => Ok(()),
        }
    }

    pub fn kind(&self) -> Kind {
        match &self.test {
            Test::Prp { .. } => Kind::Prp,
            Test::Ll { .. } => Kind::Ll,
            Test::Cert { start, .. } => {
                let hash = Sha256::digest(start.to_bytes());
                Kind::Cert(hash[..6].iter().fold(0, |id, &byte| id << 8 | u64::from(byte)))
            }
        }
    }

    /// Whether its engine must keep a checksum of each step.
    pub fn needs_checksum(&self) -> bool {
        matches!(self.test, Test::Ll { .. })
    }

    /// The iteration at which the engine's work ends.
    pub fn end(&self) -> u64 {
        let p = u64::from(self.exponent);
        match self.test {
            Test::Cert { squarings, .. } => squarings,
            // Neither test applies to 3: it is PRP's base, and LL needs an odd exponent.
            Test::Prp { .. } | Test::Ll { .. } if p == 2 => 0,
            Test::Prp { residue_type: 2 | 4, .. } => p - 1,
            Test::Prp { .. } => p,
            Test::Ll { .. } => p - 2,
        }
    }

    /// The state at iteration 0.
    pub fn start(&self) -> State {
        let small = |value: u32| Residue::new(self.exponent, value);
        match &self.test {
            Test::Prp { .. } => State::new(0, vec![small(3)], vec![small(1)]),
            Test::Ll { .. } => State::vouched(0, small(4)),
            Test::Cert { start, .. } => State::new(0, vec![start.clone()], vec![small(1)]),
        }
    }

    /// x_p, s_(p-2) or a Cert's last square, from the state at [`Job::end`].
    pub fn final_residue(&self, last: &State) -> Residue {
        match self.test {
            Test::Prp { residue_type: 2 | 4, .. } => last.value[0].squared(),
            Test::Prp { .. } | Test::Ll { .. } | Test::Cert { .. } => last.value[0].clone(),
        }
    }

    /// What the state at [`Job::end`] says of the number.
    pub fn verdict(&self, last: &State) -> Verdict {
        let p = self.exponent;
        let x = &last.value[0];
        let small = |value: i32| Residue::new(p, value);
        let (residue, primes) = match &self.test {
            Test::Cert { .. } => (x.clone(), vec![]),
            Test::Ll { .. } if p.get() == 2 => (small(0), vec![0]),
            Test::Prp { .. } if p.get() == 2 => (small(1), vec![1]),
            Test::Ll { .. } => (x.clone(), vec![0]),
            Test::Prp { residue_type: 2, .. } => (divided(x, 3), vec![1, -1]),
            Test::Prp { residue_type: 3, .. } => (x.clone(), vec![9]),
            Test::Prp { residue_type: 4, .. } => (x.clone(), vec![3, -3]),
            Test::Prp { factors, .. } => {
                let residue = divided(x, 9);
                return Verdict { prime: cofactor_passes(&residue, factors), residue };
            }
        };
        Verdict { prime: primes.into_iter().any(|value| small(value) == residue), residue }
    }
}

fn validate_factors(p: Exponent, factors: &[Integer]) -> Result<()> {
    let mut product = Integer::from(1);
    for factor in factors {
        product *= factor;
        if *factor <= 1 || !p.has_divisor(&product) {
            let repeated = factors.iter().filter(|&other| other == factor).count() > 1;
            let fault = if repeated { "is given twice as a factor" } else { "is not a factor" };
            return Err(Error::Input(format!("{factor} {fault} of 2^{p} - 1")));
        }
    }
    if product.significant_bits() == p.get() {
        return Err(Error::Input(format!("the factors leave nothing of 2^{p} - 1 to test")));
    }
    Ok(())
}

/// x / divisor, for a divisor that is a power of 3 and an odd exponent.
fn divided(x: &Residue, divisor: u32) -> Residue {
    let modulus = x.exponent().mersenne();
    let mut sum = x.value().clone();
    while !sum.is_divisible_u(divisor) {
        sum += &modulus;
    }
    Residue::new(x.exponent(), sum.div_exact_u(divisor))
}

/// Whether 3^(N-1), which is `residue`, equals 3^(F-1) modulo N/F, F being the factors' product.
fn cofactor_passes(residue: &Residue, factors: &[Integer]) -> bool {
    let p = residue.exponent();
    let product: Integer = factors.iter().product();
    let power = Residue::new(p, 3).power(&Integer::from(&product - 1));
    residue.minus(&power).times(&Residue::new(p, product)).is_zero()
}
