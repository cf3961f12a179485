//! Failures, sorted by the exit status that they end in.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// Each variant holds one sentence for the user that names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub enum Error {
    /// A self-test or a proof did not hold.
    Failed(String),
    /// Bad usage or input.
    Input(String),
    /// The device or its driver is missing, unfit or misbehaving.
    Device(String),
    /// A file could not be read or written.
    Storage(String),
}

impl Error {
    /// "cannot `action` `path`: `cause`".
    pub fn storage(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self::Storage(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// For a file that is intact, but not understood.
    pub fn later(path: &Path) -> Self {
        let path = path.display();
        Self::Storage(format!("{path} needs a later release of lltest, and is left as it is"))
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Failed(_) => 1,
            Self::Input(_) => 2,
            Self::Device(_) => 3,
            Self::Storage(_) => 4,
        }
    }
}

/// Why work ended without an answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// The user has asked for a stop, or nobody waits for the work any more.
    Stopped,
    /// The work is saved and has made way. Whoever interrupted it takes it up again.
    Interrupted(Interruption),
    /// This job cannot go on, though others may.
    Aside(Error),
    Error(Error),
}

/// Why lltest itself interrupts a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// A better device has appeared.
    BetterDevice,
    /// An earlier job has finished its work on the host, and its result goes first.
    ResultReady,
    /// The job's line has been removed from the queue.
    Released,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The outcome of work that can be stopped.
pub type Watched<T> = std::result::Result<T, Halt>;
