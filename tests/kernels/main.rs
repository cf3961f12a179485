//! The OpenCL engines against GMP, on several OpenCL implementations, and the planner that drives
//! them.

#[path = "../common/mod.rs"]
mod common;

mod amd;
mod conformance;
mod other_drivers;
mod planner;
mod residues;
mod tuning;
