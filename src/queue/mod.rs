//! Jobs from work files to results: who holds which, and how each ends exactly once.

pub mod claim;
pub mod ending;
mod hooks;
mod lock;
pub mod order;
pub mod pool;
mod record;
pub mod runner;
pub mod workfile;
