//! The tests and their error checks, as step-wise state machines that do no I/O.
#![deny(clippy::wildcard_enum_match_arm)]

mod gerbicz;
mod job;
mod load;
mod lucas;
mod method;
mod state;
mod trouble;

pub use job::{Job, Kind, Shift, Span, Test, Verdict};
pub(crate) use load::load;
pub use lucas::jacobi_holds;
pub(crate) use method::{Check, Course, Finding, Method};
pub use state::State;
pub(crate) use trouble::settle;
pub use trouble::{Attempt, Errors, Flaw, Trouble};
