//! What the user has asked of a run: its device, its length and its checks.

use std::time::Duration;

use crate::device::{Lease, Request, Tool};
use crate::engine::faulty::Fault;
use crate::engine::gmp::host_seconds;
use crate::engine::{DeviceChoice, EngineKind, Processor};
use crate::event::Observer;
use crate::plan::Like;
use crate::residue::Exponent;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub device: DeviceChoice,
    pub engine: Option<EngineKind>,
    /// An exact transform length in words.
    pub length: Option<u32>,
    pub like: Option<Like>,
    /// Pause after this many more iterations.
    pub iters: Option<u64>,
    /// `None` for the default.
    pub save_every: Option<Duration>,
    /// `None` lets the interval adapt.
    pub check_every: Option<Duration>,
    pub inject: Option<Fault>,
    /// The share of the time in which the device works, if not all.
    pub throttle: Option<f64>,
    /// Whether to wait for work, and for a device that is away.
    pub waits: bool,
    /// Whether a job pauses when only a long calculation on the host is left.
    pub hands_over: bool,
    /// Whether `device` is our choice and not the user's.
    pub placed: bool,
}

impl Settings {
    /// The engine that these settings ask for.
    pub fn request(&self, exponent: Exponent) -> Request {
        let Self { engine, length, like, .. } = *self;
        Request { device: self.device.clone(), engine, length, like, ..Request::new(exponent) }
    }

    /// A lease on that engine, or on any other tool. Only a long test has it tuned.
    pub fn lease<'a, T: Tool + ?Sized>(
        &self,
        exponent: Exponent,
        observer: &'a dyn Observer,
    ) -> Lease<'a, T> {
        let mut lease = Lease::new(Request { tune: false, ..self.request(exponent) }, observer);
        (lease.waits, lease.throttle) = (self.waits, self.throttle);
        lease
    }

    /// The iteration at which a run ends that begins at `start`.
    pub fn goal(&self, start: u64, end: u64) -> u64 {
        start.saturating_add(self.iters.unwrap_or(u64::MAX)).min(end)
    }

    /// Whether the user has left it to us what the work runs on.
    pub fn is_free(&self) -> bool {
        self.engine != Some(EngineKind::Gmp) && (self.placed || self.device == DeviceChoice::Best)
    }

    /// Keeps a job with `left` squarings off a processor that nobody named: off any slower than it
    /// has `ran_on` if it would take a day there, and off every CPU if it would take a month.
    pub fn keep_up<T: Tool + ?Sized>(&self, lease: &mut Lease<T>, ran_on: Processor, left: u64) {
        let days = left as f64 * host_seconds(lease.request.exponent) / 86400.0;
        let least = if days > 30.0 && self.iters.is_none() { Processor::Gpu } else { ran_on };
        if self.is_free() && days > 1.0 {
            lease.needs = lease.needs.max(least);
        }
    }
}
