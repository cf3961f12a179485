//! Jobs whose last part, a GCD, runs on the host while their worker's device does the next.
//!
//! The other thread only takes the job as far as its last save. The worker then interrupts what it is
//! doing, ends the job as any other, and starts again from the top of the queue.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use super::claim::Claim;
use crate::error::Interruption::ResultReady;
use crate::error::{Halt, Result, Watched};
use crate::event::{Interrupter, Observer};
use crate::jobs::{self, Options, Site};
use crate::run::Settings;
use crate::sys::background;

/// With more than this many, the device waits for the host.
const MOST: usize = 2;

#[derive(Default)]
pub struct HostJobs {
    jobs: VecDeque<(Arc<Claim>, JoinHandle<()>)>,
    is_leaving: Arc<AtomicBool>,
}

impl HostJobs {
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn add(&mut self, claim: Arc<Claim>, options: &Options, settings: &Settings) -> Result<()> {
        let (own, options, is_leaving) = (claim.clone(), options.clone(), self.is_leaving.clone());
        let settings = Settings { hands_over: false, ..settings.clone() };
        let thread = background::spawn(move || {
            let halt = || is_leaving.load(Ordering::Relaxed).then_some(Halt::Stopped);
            // Nothing is told from here: what goes wrong will do so again, aloud.
            let observer = &Interrupter(&|_| (), halt);
            let (options, settings, source) = (&options, &settings, Some(&*own.source));
            let site = Site { options, settings, observer, folder: &own.folder, source };
            let _ = jobs::of(&own.assignment).perform(&site);
        })?;
        self.jobs.push_back((claim, thread));
        Ok(())
    }

    fn has_one_done(&self) -> bool {
        self.jobs.front().is_some_and(|(_, thread)| thread.is_finished())
    }

    /// The oldest job, if it is ready to be ended. It is waited for if the worker `is_idle`.
    pub fn take(&mut self, is_idle: bool, observer: &dyn Observer) -> Watched<Option<Arc<Claim>>> {
        while !self.has_one_done() {
            if self.jobs.len() <= if is_idle { 0 } else { MOST } {
                return Ok(None);
            }
            observer.wait(Duration::from_millis(20))?;
        }
        Ok(self.jobs.pop_front().map(|(claim, thread)| {
            // The thread has a share of the folder's lock.
            let _ = thread.join();
            claim
        }))
    }

    /// `observer`, but it also interrupts the work once a job is ready.
    pub fn beside<'a>(&'a self, observer: &'a dyn Observer) -> impl Observer {
        Interrupter(observer, || self.has_one_done().then_some(Halt::Interrupted(ResultReady)))
    }
}

impl Drop for HostJobs {
    fn drop(&mut self) {
        self.is_leaving.store(true, Ordering::Relaxed);
        self.jobs.drain(..).for_each(|(_, thread)| drop(thread.join()));
    }
}
