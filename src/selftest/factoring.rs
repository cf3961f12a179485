//! The self-test's P-1 run, whose kernels no test uses.

use super::jobs::Scratch;
use crate::error::{Error, Result, Watched};
use crate::factoring::Wish;
use crate::gimps::worktodo::{Assignment, Task};
use crate::jobs::{self, Options, Site};
use crate::primality::Test;
use crate::residue::Exponent;
use crate::run::Settings;

/// Enough for a ring of some hundreds at these exponents.
const MEMORY: u64 = 1 << 28;

/// An exponent with a factor that only stage 2 finds.
pub struct Vector {
    pub p: Exponent,
    bounds: [u64; 2],
    known: &'static [&'static str],
    factor: &'static str,
}

impl Vector {
    pub fn new(is_full: bool) -> Result<Self> {
        let (p, bounds, known, factor): (_, _, &[_], _) = match is_full {
            true => (1_059_857, [100, 1_000_000], &[], "125137315991"),
            false => (9479, [343, 1400], &["18959"], "9222544536479"),
        };
        Ok(Self { p: Exponent::new(p)?, bounds, known, factor })
    }

    pub fn find(&self, settings: &Settings) -> Watched<String> {
        let ([b1, b2], scratch) = (self.bounds.map(Some), Scratch::new(self.p, Test::PRP)?);
        let factors = self.known.iter().map(|&factor| factor.into()).collect();
        let task = Task::Pm1 { wish: Wish { b1, b2, ..Wish::default() }, factors, test: None };
        // A planted fault is meant for the burn-in.
        let settings = &Settings { inject: None, ..settings.clone() };
        let options = &Options { memory: Some(MEMORY), ..Options::default() };
        let site =
            Site { options, settings, observer: &|_| (), folder: &scratch.folder, source: None };
        let done = jobs::of(&Assignment { exponent: self.p, task, aid: None }).perform(&site)?;
        let line = done.map(|done| done.line).unwrap_or_default();
        match (line.errors.total(), line.factors.iter().any(|factor| factor == self.factor)) {
            (0, true) => Ok(format!("stage 2 found the factor {}", self.factor)),
            (0, false) => Err(Error::Failed("a known factor was missed".into()).into()),
            _ => Err(Error::Failed("its checks found errors".into()).into()),
        }
    }
}
