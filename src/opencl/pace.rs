//! Keeps the device one to two batches of work ahead of us: fed, but with a queue short enough
//! that the driver never spins for room in it.

use std::time::{Duration, Instant};

use super::Device;
use super::api::{Marker, Queue};
use super::variant::MOST_ITERATIONS;
use crate::engine::DeviceKind;
use crate::error::Result;
use crate::plan::Plan;

/// The shortest sleep while waiting for the device.
const NAP: Duration = Duration::from_micros(30);

/// In a batch. NVIDIA's driver spins once its queue holds about a thousand.
const MOST_LAUNCHES: u32 = 384;

pub struct Pace {
    batch: u32,
    queued: u32,
    previous: Option<Marker>,
    last_wait: Duration,
    /// When the device got its first batch since it stood idle.
    busy_since: Option<Instant>,
}

impl Pace {
    /// A batch is some 15 to 50 ms of work on an H100, and on other cards in proportion to their
    /// lanes, which keeps a launch far below the 2 s at which Windows resets a driver. A CPU takes
    /// seconds at most.
    pub fn new(device: &Device, plan: &Plan) -> Self {
        let lanes = device.profile.lanes(plan.arithmetic.engine).clamp(32, 1 << 13) as u32;
        let words = if device.info.kind == DeviceKind::Gpu { lanes << 17 } else { 1 << 22 };
        let batch = (words / plan.words()).clamp(1, 16 * MOST_ITERATIONS);
        Self { batch, queued: 0, previous: None, last_wait: NAP, busy_since: None }
    }

    /// The iterations that a relay may do at once.
    pub fn longest_launch(&self) -> u32 {
        self.batch.min(MOST_ITERATIONS)
    }

    pub fn count_products(&mut self, queue: &Queue, count: u32) -> Result<()> {
        self.queued += count;
        if self.queued >= self.batch || queue.launches_since_mark() >= MOST_LAUNCHES {
            self.queued = 0;
            self.busy_since.get_or_insert_with(Instant::now);
            if let Some(marker) = self.previous.replace(queue.mark()?) {
                self.last_wait = queue.wait(&marker, NAP.max(self.last_wait / 2))?;
            }
        }
        Ok(())
    }

    /// Waits for all the work, oversleeping by at most a thousandth of the time that it took.
    pub fn drain(&mut self, queue: &Queue) -> Result<()> {
        (self.queued, self.previous) = (0, None);
        let busy = self.busy_since.take().map_or(Duration::ZERO, |since| since.elapsed());
        queue.wait(&queue.mark()?, NAP.max(busy / 1000)).map(drop)
    }
}
