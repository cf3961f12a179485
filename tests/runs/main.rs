//! Whole tests: their answers, and how they bear faults, kills and bad files.

mod answers;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod format;
mod rig;
mod sequences;
mod soak;
mod stopping;
mod storage;
