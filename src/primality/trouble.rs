//! What can go wrong on an engine, and how often it has.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, ROUNDOFF_LIMIT};
use crate::error::Error;

pub type Attempt<T> = Result<T, Trouble>;

/// Why work since the last verified state is void.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Trouble {
    /// The state at this iteration is wrong.
    #[error("{0} at iteration {1}")]
    Flaw(Flaw, u64),
    /// This much round-off was seen by this iteration, which is 0 outside a test.
    #[error("round-off reached {:.3}{}", .0, by_iteration(*.1))]
    Roundoff(f64, u64),
    #[error(transparent)]
    Error(#[from] Error),
    #[error("a stop was asked for")]
    Stopped,
}

fn by_iteration(at: u64) -> String {
    if at == 0 { String::new() } else { format!(" by iteration {at}") }
}

/// Waits for the engine, which has come to `iteration`, and gives its round-off if that is safe.
pub(crate) fn settle(engine: &mut dyn Engine, iteration: u64) -> Attempt<f64> {
    match engine.finish()? {
        roundoff if roundoff <= ROUNDOFF_LIMIT => Ok(roundoff),
        roundoff => Err(Trouble::Roundoff(roundoff, iteration)),
    }
}

/// For work that has no second try.
impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        if let Trouble::Error(error) = trouble { error } else { Self::Device(trouble.to_string()) }
    }
}

/// The errors that a test has met and recovered from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Errors {
    pub gerbicz: u32,
    pub checksum: u32,
    pub jacobi: u32,
    pub stuck: u32,
    pub replay: u32,
    pub roundoff: u32,
    /// Those of the round-off errors that led to a longer transform.
    pub repeated_roundoff: u32,
    /// Crashes, hangs and refused calls.
    pub device: u32,
}

impl Errors {
    pub fn total(&self) -> u64 {
        let Self { gerbicz, checksum, jacobi, stuck, replay, roundoff, device, .. } = *self;
        [gerbicz, checksum, jacobi, stuck, replay, roundoff, device].map(u64::from).iter().sum()
    }

    pub(crate) fn count(&mut self, trouble: &Trouble) {
        let counter = match trouble {
            Trouble::Flaw(Flaw::Gerbicz, _) => &mut self.gerbicz,
            Trouble::Flaw(Flaw::Checksum, _) => &mut self.checksum,
            Trouble::Flaw(Flaw::Jacobi, _) => &mut self.jacobi,
            Trouble::Flaw(Flaw::Stuck, _) => &mut self.stuck,
            Trouble::Flaw(Flaw::Replay, _) => &mut self.replay,
            Trouble::Roundoff(..) => &mut self.roundoff,
            Trouble::Error(Error::Device(_)) => &mut self.device,
            Trouble::Error(_) | Trouble::Stopped => return,
        };
        *counter = counter.saturating_add(1);
    }
}

/// Why a state cannot be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Flaw {
    #[error("the Gerbicz check failed")]
    Gerbicz,
    #[error("the checksum failed")]
    Checksum,
    #[error("the Jacobi check failed")]
    Jacobi,
    #[error("the residue was stuck on a fixed value")]
    Stuck,
    #[error("a second computation gave another residue")]
    Replay,
}
