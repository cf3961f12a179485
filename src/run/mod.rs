//! The loop of any job: slices of work, checks, checkpoints, and going back after trouble.

mod audit;
pub mod bench;
mod cadence;
mod saver;
mod sequence;
mod session;
mod settings;
mod speedometer;
mod stage;
mod stepper;

pub use sequence::{Hooks, Sequence, run};
pub use session::drive;
pub use settings::Settings;
pub use stage::{Checking, End, Loaded, Slice, Stage, Steps};
