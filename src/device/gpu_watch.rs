//! Moving work that runs on a CPU, for want of a GPU, to one that appears.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::supervised;
use crate::engine::{DeviceChoice, DeviceInfo, Processor};
use crate::error::{Halt, Interruption, Watched};
use crate::event::{Event, Observer};

/// The shortest and the longest time between two looks.
const GAPS: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(60));

pub struct GpuWatch {
    enabled: bool,
    began: Instant,
    sight: Mutex<Sight>,
    found: OnceLock<DeviceInfo>,
}

struct Sight {
    /// What the work runs on.
    has: Processor,
    /// Whether that stays so, whatever the jobs open.
    fixed: bool,
    next: Instant,
}

impl GpuWatch {
    /// Runs `work`, and again each time that it has made way for a better device.
    pub fn repeat<T>(
        enabled: bool,
        observer: &dyn Observer,
        mut work: impl FnMut(&Self) -> Watched<T>,
    ) -> Watched<T> {
        loop {
            let began = Instant::now();
            let sight = Sight { has: Processor::Gpu, fixed: false, next: began + GAPS.0 }.into();
            let gpu_watch = Self { enabled, began, sight, found: OnceLock::new() };
            match (work(&gpu_watch), gpu_watch.found.into_inner()) {
                (Err(Halt::Interrupted(Interruption::BetterDevice)), Some(device)) => {
                    observer.tell(Event::DeviceAppeared(device));
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// For workers that were placed on the devices of a moment.
    pub fn fix(&self, has: Processor) {
        if let Ok(mut sight) = self.sight.lock() {
            (sight.has, sight.fixed) = (has, true);
        }
    }

    /// `observer`, but it also interrupts the work once there is a better device.
    pub fn beside<'a>(&'a self, observer: &'a dyn Observer) -> impl Observer {
        Beside(self, observer)
    }

    fn look(&self) {
        let Ok(mut sight) = self.sight.try_lock() else { return };
        let now = Instant::now();
        if !self.enabled || sight.has == Processor::Gpu || now < sight.next {
            return;
        }
        let all = supervised::devices().unwrap_or_default();
        let best = DeviceChoice::Best.pick(&all).unwrap_or_default();
        if let Some(device) = best.filter(|_| Processor::of(best) > sight.has) {
            let _ = self.found.set(device.clone());
        }
        // A driver that hangs must not take the CPU's time.
        let gap = (self.began.elapsed() / 32).clamp(GAPS.0, GAPS.1);
        sight.next = now + gap.max(10 * now.elapsed());
    }
}

struct Beside<'a>(&'a GpuWatch, &'a dyn Observer);

impl Observer for Beside<'_> {
    fn tell(&self, event: Event) {
        let has = match &event {
            Event::NoDevice(_) => Some(Processor::Host),
            Event::Started { engine, .. } => engine.device.as_ref().map(|d| Processor::of(Some(d))),
            _ => None,
        };
        if let Some(has) = has
            && let Some(mut sight) = self.0.sight.lock().ok().filter(|sight| !sight.fixed)
        {
            sight.has = has;
        }
        self.1.tell(event);
    }

    fn pausing(&self) -> bool {
        self.1.pausing()
    }

    fn throttle(&self) -> Option<f64> {
        self.1.throttle()
    }

    fn halt(&self) -> Option<Halt> {
        self.1.halt().or_else(|| {
            self.0.look();
            self.0.found.get().map(|_| Halt::Interrupted(Interruption::BetterDevice))
        })
    }
}
