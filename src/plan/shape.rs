//! How one work-group transforms its two sequences. kernels/transform.cl has the same terms.

use std::fmt;
use std::str::FromStr;

use super::{Arithmetic, Demands, Limits};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Two to four stages, outermost first.
    pub radices: Vec<u32>,
    pub threads: u32,
    /// How much of a number may cross local memory at once. Slices always cross apart.
    pub part_bytes: u32,
    /// A cap on each thread's registers, where the compiler takes one.
    pub registers: u32,
}

impl Shape {
    pub fn length(&self) -> u32 {
        self.radices.iter().product()
    }

    pub fn inner_radix(&self) -> u32 {
        self.radices[self.radices.len() - 1]
    }

    pub fn outer_radices(&self) -> &[u32] {
        &self.radices[..self.radices.len() - 1]
    }

    /// The threads that the innermost stage keeps busy.
    pub fn units(&self) -> u32 {
        self.length() / self.inner_radix()
    }

    /// The butterflies that a thread does in an outer stage of this radix.
    pub fn rounds(&self, radix: u32) -> u32 {
        (2 * self.length() / radix).div_ceil(self.threads)
    }

    pub fn most_rounds(&self) -> u32 {
        self.outer_radices().iter().fold(1, |most, &radix| self.rounds(radix).max(most))
    }

    /// The most numbers that a thread holds at once.
    pub fn points(&self) -> u32 {
        let outer = self.outer_radices().iter().map(|&radix| self.rounds(radix) * radix);
        outer.fold(2 * self.inner_radix(), u32::max)
    }

    /// Whether it has a second outer stage, whose digit can be cut into two halves.
    pub fn can_mirror(&self) -> bool {
        self.outer_radices().get(1).is_some_and(|radix| radix.is_multiple_of(2))
    }

    /// The threads that share a block of this stage, if they keep to one.
    fn team(&self, stage: usize) -> Option<u32> {
        if stage == self.radices.len() - 1 {
            return Some(1);
        }
        let stride = 2 * self.radices[stage + 1..].iter().product::<u32>();
        let rounds = self.rounds(self.radices[stage]);
        stride.is_multiple_of(rounds).then_some(stride / rounds)
    }

    /// The exchanges that do not stay inside a warp.
    pub fn wide_exchanges(&self) -> u32 {
        let stays = |stage: usize| {
            let next = self.team(stage + 1).map(|next| next * self.radices[stage]);
            self.team(stage).is_some_and(|team| Some(team) == next && 32 % team == 0)
        };
        1 + (1..self.radices.len() - 1).filter(|&stage| !stays(stage)).count() as u32
    }

    /// Registers enough for a thread's numbers without spills; `None` if they are too many.
    pub fn registers_wanted(&self, demands: &Demands) -> Option<u32> {
        let mut steps = demands.registers.iter();
        let &(_, registers) = steps.find(|&&(points, _)| self.points() <= points)?;
        // With fewer, NVIDIA's assembler spills hundreds of bytes around a butterfly of seven.
        let has_sevens = self.most_rounds() > 1 && self.radices.iter().any(|r| r % 7 == 0);
        // A unit's twiddles need room too.
        Some(registers.max(8 * self.inner_radix()).max(if has_sevens { 128 } else { 0 }))
    }

    /// The groups whose registers a compute unit has. Each quarter of it has its own.
    pub fn groups_by_registers(&self, limits: &Limits) -> u32 {
        let unit = limits.unit;
        unit.registers / 4 / (unit.warp * self.registers.next_multiple_of(8)) * 4
            / self.threads.div_ceil(unit.warp)
    }

    /// Groups on a compute unit at once.
    pub fn resident_groups(&self, demands: &Demands, limits: &Limits) -> u32 {
        let by_local_bytes = limits.groups_by_local_bytes(self.local_bytes(demands));
        self.groups_by_registers(limits).min(by_local_bytes)
    }

    /// The frequency that the first `stages` stages have given to one of their blocks.
    pub fn block_frequency(&self, stages: usize, mut block: u32) -> u32 {
        self.radices[..stages].iter().rev().fold(0, |frequency, radix| {
            let digit = block % radix;
            block /= radix;
            frequency * radix + digit
        })
    }

    pub fn local_bytes(&self, demands: &Demands) -> u32 {
        let stages = 1..self.radices.len();
        let outer_roots: u32 = stages.map(|s| self.radices[..s].iter().product::<u32>()).sum();
        let last = self.radices[self.radices.len() - 2];
        let factors = (outer_roots + self.length() / last) * demands.factor_bytes;
        let coarse = last * self.inner_radix() * demands.number_bytes;
        let parts = 2 * self.length() + self.units() + 2 * self.inner_radix();
        parts * self.part_bytes.min(demands.slice_bytes) + factors + coarse + 64
    }

    /// Whether the kernels are written for this shape, and the device can run it.
    pub fn fits(&self, arithmetic: Arithmetic, demands: &Demands, limits: &Limits) -> bool {
        (2..=4).contains(&self.radices.len())
            && self.outer_radices().iter().all(|radix| arithmetic.radices.contains(radix))
            && demands.inner_radices.contains(&self.inner_radix())
            && (self.units()..=limits.threads).contains(&self.threads)
            && self.threads.is_multiple_of(4)
            && [4, 8, demands.number_bytes].contains(&self.part_bytes)
            && self.local_bytes(demands) <= limits.local_bytes
            && (32..=255).contains(&self.registers)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let radices: Vec<String> = self.radices.iter().map(u32::to_string).collect();
        write!(f, "{}/{}/{}/{}", radices.join("x"), self.threads, self.part_bytes, self.registers)
    }
}

impl FromStr for Shape {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let small = |field: &str| field.parse::<u8>().map(u32::from).map_err(drop);
        let [radices, threads, part_bytes, registers] = text.split('/').collect::<Vec<_>>()[..]
        else {
            return Err(());
        };
        let radices = radices.split('x').map(small).collect::<Result<Vec<_>, ()>>()?;
        if !(2..=4).contains(&radices.len()) || radices.iter().any(|r| !(2..=32).contains(r)) {
            return Err(());
        }
        let threads = threads.parse::<u16>().map_err(drop)?.into();
        Ok(Self { radices, threads, part_bytes: small(part_bytes)?, registers: small(registers)? })
    }
}
