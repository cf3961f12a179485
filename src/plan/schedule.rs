//! How a plan's work is dealt out to a device's work-groups.

use super::families::Unit;
use super::{Limits, Plan, Shape};

/// More segments gain nothing, and each costs half a column's work.
const MOST_SEGMENTS: u32 = 16;

/// What one compute unit can hold, on the devices that relay.
const MOST_GROUPS: u32 = 32;

/// An H100's, to which what depends on it was fitted.
pub(super) const CACHE_BYTES: u32 = 50 << 20;

/// The ways to run many iterations in one launch, which kernels/relay_*.cl explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relay {
    /// This many groups take part in every pass. The device must run them all at once.
    Resident(u32),
    OneTaskEach,
    /// For a number that has slices, and no stamps. Its rows have the registers of its columns, and
    /// so may have room for larger parts than in a launch of their own.
    Counting {
        part_bytes: u32,
    },
    /// With a middle pass, only that and the square pass share a launch: see kernels/sweep.cl. A
    /// tile is squared, and joined, so many steps after it is cut.
    Sweep([u32; 2]),
}

impl Plan {
    /// The rows that are not padding.
    pub fn live_rows(&self) -> u32 {
        self.width() / 2 + 1
    }

    /// The groups of the carry pass, and of the square pass, that a compute unit holds at once.
    pub fn resident_groups(&self, limits: &Limits) -> [u32; 2] {
        [(&self.carry, &self.arithmetic.carry), (&self.square, &self.arithmetic.square)]
            .map(|(shape, demands)| shape.resident_groups(demands, limits))
    }

    /// Into how many segments the carry pass cuts its columns; see kernels/mailbox.cl.
    ///
    /// As many as put a group's neighbour well ahead, but never so many that their
    /// heads need another wave. In a single wave nobody is ahead.
    pub fn segments(&self, limits: &Limits) -> u32 {
        let wave = (limits.compute_units * self.resident_groups(limits)[0]).max(1);
        let waves = |segments: u32| (self.columns() + segments).div_ceil(wave);
        let most = if waves(1) == 1 { 1 } else { MOST_SEGMENTS.min(wave / 4) };
        let suits = |&n: &u32| self.columns().is_multiple_of(n) && waves(n) == waves(1);
        (1..=most).rfind(suits).unwrap_or(1)
    }

    /// The rows that a relay keeps in the cache, of which they take a third; half was slower. A
    /// point of the carry pass's threads is kept in all of them or in none.
    pub fn pinned_rows(&self) -> u32 {
        let step = self.width() / self.carry.radices[0];
        let row_bytes = 2 * self.lines() * self.arithmetic.bytes;
        CACHE_BYTES / 3 / row_bytes / step * step
    }

    /// The rows that one group of a relay does side by side.
    pub fn abreast(&self) -> u32 {
        if self.carry.threads == 2 * self.square.threads { 2 } else { 1 }
    }

    /// The tasks of a relay's square pass.
    pub fn row_tasks(&self) -> u32 {
        self.live_rows().div_ceil(self.abreast()) * self.arithmetic.slices
    }

    /// The square pass's shape in a counting relay.
    pub fn counting_square(&self, part_bytes: u32) -> Shape {
        let registers = self.carry.registers.max(self.square.registers);
        Shape { part_bytes, registers, ..self.square.clone() }
    }

    /// A counting relay leaves a compute unit fewer rows at once, which must then keep it busy. A
    /// task's wait also costs more than a launch, unless another group has work meanwhile: so a unit
    /// needs two groups, and a pass more than one wave.
    pub fn gains_by_counting(&self, limits: &Limits) -> bool {
        let (square, groups) = (&self.square, self.resident_groups(limits)[0]);
        let is_busy = 4 * square.units() >= 3 * square.threads && square.points() <= 16;
        is_busy && groups > 1 && self.columns() > groups * limits.compute_units
    }

    /// With the largest parts that cost a compute unit none of its groups.
    fn counting_relay(&self, limits: &Limits) -> Option<Relay> {
        let fits = |&part_bytes: &u32| {
            let square = self.counting_square(part_bytes);
            let groups = Shape { registers: square.registers, ..self.carry.clone() }
                .resident_groups(&self.arithmetic.carry, limits);
            let local_bytes = self.abreast() * square.local_bytes(&self.arithmetic.square);
            local_bytes <= limits.local_bytes
                && (1..=limits.groups_by_local_bytes(local_bytes)).contains(&groups)
        };
        [8, 4].into_iter().find(fits).map(|part_bytes| Relay::Counting { part_bytes })
    }

    /// The middle pass's butterflies for a thread of a sweep: as many as it has registers for.
    pub fn middle_rounds(&self) -> u32 {
        (self.square.points().min(16) / self.middle).clamp(1, 4)
    }

    /// The tasks of a sweep that cut one tile, square one and join one.
    pub fn step_tasks(&self) -> u32 {
        let butterflies = 2 * self.square.length() * self.tile();
        2 * butterflies.div_ceil(self.square.threads * self.middle_rounds())
            + self.middle * self.tile()
    }

    /// `None` if each pass needs a launch of its own.
    pub fn relay(&self, limits: &Limits) -> Option<Relay> {
        let (carry, square, abreast) = (&self.carry, &self.square, self.abreast());
        let has_equal_groups = carry.threads == abreast * square.threads;
        if !limits.relays {
            return None;
        }
        if !self.arithmetic.has_stamps {
            let counts = self.arithmetic.slices > 1 && self.middle == 1 && has_equal_groups;
            return counts.then(|| self.counting_relay(limits))?;
        }
        if self.middle > 1 {
            // A tile is cut before a wave of tasks has started, and squared before two more have.
            let wave = limits.compute_units * self.resident_groups(limits)[1];
            return Some(Relay::Sweep(
                [3, 10].map(|quarters| (quarters * wave / 4).div_ceil(self.step_tasks())),
            ));
        }
        let local_bytes = abreast * square.local_bytes(&self.arithmetic.square);
        if !has_equal_groups || local_bytes > limits.local_bytes {
            return None;
        }
        let rows = self.row_tasks();
        let tickets = self.columns() + self.segments(limits);
        // A driver may give its cache whatever local memory no group is allowed.
        let unit = Unit { local_bytes: limits.local_bytes, ..limits.unit };
        let [columns_held, rows_held] = self.resident_groups(&Limits { unit, ..*limits });
        let surely_held = MOST_GROUPS.min(columns_held).min(rows_held / abreast);
        let groups = rows.max(tickets);
        if groups <= limits.compute_units * surely_held {
            return Some(Relay::Resident(groups));
        }
        // However few registers the compiler uses, it needs those that hold the points.
        let fewest_registers = carry.points().max(square.points()) * 4;
        let most_held = limits.unit.registers / (fewest_registers * carry.threads);
        (limits.compute_units * most_held < rows + tickets).then_some(Relay::OneTaskEach)
    }
}
