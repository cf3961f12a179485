//! How a plan's work is dealt out to a device's work-groups.

use super::shape::REGISTER_FILE;
use super::{Arithmetic, Limits, Plan, Shape};

/// More segments gain nothing, and each costs half a column's work.
const MOST_SEGMENTS: u32 = 64;

/// What one compute unit can hold, on the devices that relay.
const MOST_GROUPS: u32 = 32;
const RESERVED_LOCAL_BYTES: u32 = 1024;

/// The ways to run many iterations in one launch, which kernels/relay.cl explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relay {
    /// This many groups take part in every pass. The device must run them all at once.
    Resident(u32),
    OneTaskEach,
}

impl Plan {
    /// The rows that are not padding.
    pub fn live_rows(&self) -> u32 {
        self.width() / 2 + 1
    }

    /// Into how many segments the carry pass cuts its columns; see kernels/carry.cl.
    ///
    /// As many as put a group's neighbour a quarter of a wave ahead, but never so many that their
    /// heads need another wave. In a single wave nobody is ahead.
    pub fn segments(&self, limits: &Limits) -> u32 {
        let wave = (limits.compute_units * self.carry.resident_groups()).max(1);
        let waves = |segments: u32| (self.columns() + segments).div_ceil(wave);
        let most = if waves(1) == 1 { 1 } else { MOST_SEGMENTS.min(wave / 4) };
        let suits = |&n: &u32| self.columns().is_multiple_of(n) && waves(n) == waves(1);
        (1..=most).rfind(suits).unwrap_or(1)
    }

    /// `None` if each pass needs a launch of its own.
    pub fn relay(&self, limits: &Limits) -> Option<Relay> {
        let (carry, square) = (&self.carry, &self.square);
        // Exact numbers have no bits to spare for a stamp.
        let is_possible = self.arithmetic == Arithmetic::Fp64
            && self.middle == 1
            && carry.threads == square.threads;
        if !(limits.relays && is_possible) {
            return None;
        }
        let (rows, tickets) = (self.live_rows(), self.columns() + self.segments(limits));
        let surely_held = |shape: &Shape| {
            let local_bytes = shape.local_bytes(self.arithmetic) + RESERVED_LOCAL_BYTES;
            shape.resident_groups().min(limits.local_bytes / local_bytes).min(MOST_GROUPS)
        };
        let groups = rows.max(tickets);
        if groups <= limits.compute_units * surely_held(carry).min(surely_held(square)) {
            return Some(Relay::Resident(groups));
        }
        // However few registers the compiler uses, it needs those that hold the points.
        let fewest_registers = carry.points().max(square.points()) * 4;
        let most_held = REGISTER_FILE / (fewest_registers * carry.threads);
        (limits.compute_units * most_held < rows + tickets).then_some(Relay::OneTaskEach)
    }
}
