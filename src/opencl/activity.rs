//! What this process is asking of an OpenCL driver, for whoever supervises it.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

#[derive(Clone)]
pub(crate) struct Activity {
    /// The calls under way, worded as in "while building kernels".
    pub running: Vec<&'static str>,
    /// Calls that have returned. Waiting for the device counts as one call.
    pub calls_done: u64,
}

type Listener = Box<dyn Fn(&[&'static str]) + Send + Sync>;

static ACTIVITY: Mutex<Activity> = Mutex::new(Activity { running: Vec::new(), calls_done: 0 });
static LISTENER: OnceLock<Listener> = OnceLock::new();

fn lock() -> MutexGuard<'static, Activity> {
    ACTIVITY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn update(change: impl FnOnce(&mut Activity)) {
    let mut activity = lock();
    change(&mut activity);
    if let Some(listener) = LISTENER.get().filter(|_| !activity.running.is_empty()) {
        listener(&activity.running);
    }
}

pub(crate) fn current() -> Activity {
    lock().clone()
}

/// Tells `listener` of any calls under way before each call and after it. Only the first counts.
pub(crate) fn listen(listener: Listener) {
    let _ = LISTENER.set(listener);
}

pub(crate) fn during<T>(stage: &'static str, call: impl FnOnce() -> T) -> T {
    update(|activity| activity.running.push(stage));
    let result = call();
    update(|activity| {
        if let Some(index) = activity.running.iter().position(|&running| running == stage) {
            activity.running.remove(index);
        }
        activity.calls_done += 1;
    });
    result
}
