//! Working through a queue of jobs.

pub mod lock;
