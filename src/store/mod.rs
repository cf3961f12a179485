//! Files that survive a power cut.

pub mod atomic;
pub mod checkpoint;
pub mod folder;
