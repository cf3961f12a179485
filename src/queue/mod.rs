//! Jobs from work files to results: who holds which, and how each ends exactly once.

pub mod add;
mod alone;
mod claim;
mod ending;
mod host_jobs;
mod lock;
mod merge;
pub mod pool;
mod publish;
mod records_v1;
pub mod remove;
mod worker;
mod worker_team;
pub mod workfile;

pub use alone::run_alone;
pub use ending::complete;
pub use worker_team::{Devices, WorkerTeam};
