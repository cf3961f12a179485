//! Files that survive a power cut.

pub mod atomic;
pub mod checkpoint;
pub(crate) mod disk;
pub mod folder;
