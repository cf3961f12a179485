//! Primality tests of Mersenne numbers 2^p - 1 on OpenCL devices.

pub mod calculator;
pub mod engine;
pub mod error;
pub mod gimps;
#[doc(hidden)]
pub mod plan;
pub mod primality;
pub mod proof;
pub mod queue;
pub mod random;
pub mod residue;
pub mod run;
pub mod selftest;
pub mod store;
pub mod watch;
