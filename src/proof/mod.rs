//! Pietrzak proofs of PRP tests, in GIMPS's format version 2.
//!
//! A test claims 3^(2^p) = B. Showing the value half way, and a challenge drawn from its hash,
//! folds the two halves of that claim into one of half the length. After `power` such steps a
//! verifier is left with p / 2^power squarings.

mod build;
mod collect;
pub mod file;
pub mod points;
mod residues;
mod roots;
mod sharing;
mod verify;

pub use build::{Built, build};
pub use collect::Collector;
pub use residues::Residues;
pub use roots::refuse_disguised_prime;
pub use verify::{verify, verify_file};

#[cfg(test)]
mod tests;
