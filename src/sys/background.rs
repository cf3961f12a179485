//! Work on another thread.

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle, Scope, ScopedJoinHandle};

use crate::error::{Error, Result};

/// Starts `work`, whose answer comes through the receiver.
pub fn start<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    spawn(move || drop(sender.send(work()))).map(|_| receiver)
}

/// Starts `work` that has no answer, but is waited for.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    thread::Builder::new().spawn(work).map_err(refusal)
}

/// Starts `work` that borrows from its caller.
pub fn scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().spawn_scoped(scope, work).map_err(refusal)
}

fn refusal(cause: io::Error) -> Error {
    Error::Storage(format!("cannot start a thread: {cause}; raise the limit on processes"))
}
