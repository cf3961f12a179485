//! What this process is asking of an OpenCL driver, for a watcher on another thread.

use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// The latest call begun, worded as in "while building kernels".
    pub stage: &'static str,
    /// Calls under way. While it is 0 the driver is not being waited for.
    pub calls_running: u32,
    /// Calls that have returned. Waiting for the device counts as one call.
    pub calls_done: u64,
}

static ACTIVITY: Mutex<Activity> =
    Mutex::new(Activity { stage: "starting", calls_running: 0, calls_done: 0 });

fn update(change: impl FnOnce(&mut Activity)) -> Activity {
    let mut activity = ACTIVITY.lock().unwrap_or_else(PoisonError::into_inner);
    change(&mut activity);
    *activity
}

pub fn current() -> Activity {
    update(|_| ())
}

pub(crate) fn during<T>(stage: &'static str, call: impl FnOnce() -> T) -> T {
    update(|activity| {
        activity.stage = stage;
        activity.calls_running += 1;
    });
    let result = call();
    update(|activity| {
        activity.calls_running -= 1;
        activity.calls_done += 1;
    });
    result
}
