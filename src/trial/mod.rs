//! Trial factoring: looking for the factors f = 2kp + 1 of 2^p - 1, one level of bits at a time.
//! Nothing here does I/O. docs/trial-factoring.md has the method.

pub mod checks;
pub mod depth;
pub mod forms;
mod host;
mod layout;
pub mod linear;
pub mod modular;
mod pace;
pub mod part;
pub mod search;
mod span;

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

pub use checks::Counts;
pub use host::Host;
pub use layout::Layout;
pub use pace::Pace;
pub use part::{Part, Sieve};
pub use search::Search;
use serde::{Deserialize, Serialize};

use crate::engine::throttled::{LONGEST_REST_SECONDS, rest_ratio};
use crate::error::Result;
pub use crate::primality::Span;

/// The most bits that a factor may have.
pub const MOST_BITS: u32 = 92;

/// A request for one batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub part: Part,
    /// Some of the part's units, and at least one.
    pub units: Range<u128>,
    /// Whether enough work lies ahead to repay building kernels for this exponent alone.
    pub is_long: bool,
    /// The share of the time in which to work, if not all.
    pub throttle: Option<f64>,
    /// For the choices that the checks make.
    pub seed: u64,
}

impl Order {
    /// Sleeps for as long as the throttle asks, after work that `began` then.
    pub fn rest(&self, began: Instant) {
        if let Some(share) = self.throttle {
            let earned = began.elapsed().as_secs_f64() * rest_ratio(share);
            thread::sleep(Duration::from_secs_f64(earned.min(LONGEST_REST_SECONDS)));
        }
    }
}

/// What a batch has found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    /// The search is done up to this unit, which may be before the order's end or after it.
    pub end: u128,
    /// They need not be prime, or differ.
    pub divisors: Vec<u128>,
    pub counts: Counts,
    /// The time that the batch took, without building kernels and tables.
    pub seconds: f64,
}

/// The error says which check a batch has failed.
pub type Verdict = std::result::Result<Findings, String>;

/// The host, or a device.
pub trait Searcher {
    fn search(&mut self, order: &Order) -> Result<Verdict>;
}
