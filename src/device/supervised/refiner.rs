//! Tuning beside a long job. Each trial has a child of its own, which compiles while the job runs,
//! and gets the device only when the job has just passed a check.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::Instant;

use super::process::Process;
use super::wire::Task;
use super::{MOST_STRUCK, enabled};
use crate::device::Request;
use crate::device::request::cache_folder;
use crate::error::{Halt, Result};
use crate::event::{Event, Interrupter, Observer};
use crate::sys::background;

/// The most of a job's time that trials may hold it up.
const SHARE: f64 = 0.005;

/// About the seconds for a trial that wins, and for opening the job's engine again.
const TRIAL_SECONDS: f64 = 1.0;
const REOPENING_SECONDS: f64 = 3.0;

#[derive(Default)]
pub struct Refiner {
    state: TrialState,
    /// The seconds for which the job has been held up.
    spent: f64,
    /// The plans that have ended their child.
    struck: Vec<String>,
    is_over: bool,
}

#[derive(Default)]
enum TrialState {
    #[default]
    Idle,
    /// The child is ended once nobody holds the `Arc`.
    Building(Receiver<Built>, #[allow(dead_code, reason = "it is only held")] Arc<()>),
    Ready {
        process: Box<Process>,
        has_challenger: bool,
    },
}

/// A child that has built its trial, and whether that has a challenger.
type Built = (Process, Result<bool>);

/// What a job is to do after a trial.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    GoOn,
    /// Open its engine again, to get the plan that now leads.
    Switch,
    /// Open it again after a while, since the trial may have upset the driver.
    Recover,
}

impl Refiner {
    /// Ends the trial that is being prepared, which frees the device.
    pub fn cancel(&mut self) {
        self.state = TrialState::Idle;
    }

    /// Prepares the next trial, if a job with so many `seconds` left can afford that and one more
    /// `check`. Gives whether a challenger now waits for its turn.
    pub fn prepare(&mut self, request: impl Fn() -> Request, seconds: f64, check: f64) -> bool {
        let is_affordable =
            self.spent + check + TRIAL_SECONDS + REOPENING_SECONDS < SHARE * seconds;
        self.state = match std::mem::take(&mut self.state) {
            TrialState::Idle if is_affordable && !self.is_over => self.begin(request()),
            TrialState::Building(answer, wanted) => match answer.try_recv() {
                Ok((process, Ok(has_challenger))) => {
                    TrialState::Ready { process: process.into(), has_challenger }
                }
                Err(TryRecvError::Empty) => TrialState::Building(answer, wanted),
                failed => {
                    self.strike(failed.ok().and_then(|(mut process, _)| process.trying.take()));
                    TrialState::Idle
                }
            },
            state => state,
        };
        matches!(self.state, TrialState::Ready { has_challenger: true, .. })
    }

    fn begin(&mut self, request: Request) -> TrialState {
        // Without a child of its own a trial could end the job, and without a cache it is forgotten.
        let may_begin = enabled() && cache_folder().is_some();
        // On Linux a child ends with the thread that has started it.
        let process = may_begin.then(Process::start).and_then(Result::ok);
        let task = Task::Contest(Request { struck: self.struck.clone(), ..request });
        let wanted = Arc::new(());
        let link = Arc::downgrade(&wanted);
        let halt = move || (link.strong_count() == 0).then_some(Halt::Stopped);
        let build = move |mut process: Process| {
            let has_challenger = process.ask(&task, None, &Interrupter(&|_| (), halt));
            (process, has_challenger)
        };
        let answer = process.and_then(|process| background::start(|| build(process)).ok());
        self.is_over = answer.is_none();
        answer.map_or(TrialState::Idle, |answer| TrialState::Building(answer, wanted))
    }

    /// A failure that no plan is to blame for would only come again.
    fn strike(&mut self, plan: Option<String>) {
        self.is_over = plan.is_none() || self.struck.len() >= MOST_STRUCK;
        self.struck.extend(plan);
    }

    /// Holds the trial that is ready, if one is. The job runs on the plan `running`, and has spent
    /// `check` seconds on getting its work safe.
    pub fn hold(&mut self, running: &str, check: f64, observer: &dyn Observer) -> Sequel {
        let TrialState::Ready { ref mut process, has_challenger } = self.state else {
            return Sequel::GoOn;
        };
        let (began, plan) = (Instant::now(), process.trying.take());
        let leader: Result<String> = process.ask(&(), None, &|event| observer.tell(event));
        self.cancel();
        let sequel = match leader {
            Ok(leader) => {
                // If there was no challenger now, there will be none later either.
                self.is_over = !has_challenger;
                if leader == running { Sequel::GoOn } else { Sequel::Switch }
            }
            Err(cause) => {
                let outcome = Err(cause);
                observer.tell(Event::Timed { plan: plan.clone().unwrap_or_default(), outcome });
                self.strike(plan);
                Sequel::Recover
            }
        };
        let reopening = if sequel == Sequel::GoOn { 0.0 } else { REOPENING_SECONDS };
        self.spent += check + began.elapsed().as_secs_f64() + reopening;
        sequel
    }
}
