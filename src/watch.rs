//! What long or waiting work needs of whoever started it.

use crate::error::Error;

pub trait Watch {
    /// Whether the user has asked us to stop.
    fn stopping(&self) -> bool;

    fn notice(&self, sentence: &str);
}

/// Why work ended without an answer.
#[derive(Debug, PartialEq)]
pub enum Halt {
    Stopped,
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub type Watched<T> = Result<T, Halt>;

/// Never stops, and keeps what it is told.
#[cfg(test)]
#[derive(Default)]
pub struct Notes(pub std::cell::RefCell<String>);

#[cfg(test)]
impl Watch for Notes {
    fn stopping(&self) -> bool {
        false
    }

    fn notice(&self, sentence: &str) {
        self.0.borrow_mut().extend([sentence, "\n"]);
    }
}
