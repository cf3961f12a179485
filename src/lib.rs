//! Primality tests of Mersenne numbers 2^p - 1 on OpenCL devices.

pub mod engine;
pub mod error;
pub mod random;
pub mod residue;
pub mod store;
