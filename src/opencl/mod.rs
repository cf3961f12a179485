//! The engine that runs kernels/ on an OpenCL device. docs/engine.md explains the passes.

pub(crate) mod activity;
mod api;
#[cfg(test)]
mod bounds;
mod cache;
mod devices;
mod memory;
mod pace;
mod passes;
pub(crate) mod probe;
mod slots;
mod source;
mod tables;
mod variant;
mod words;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use api::{Buffer, Queue};
pub use devices::Device;
use pace::Pace;
use passes::{CarryPass, Product, RelayPass, Span, SquarePass, Subtrahend};
use slots::Slots;
pub use source::{Pass, Source, kernels_digest, source};
pub use variant::Variant;
use words::Words;

use crate::engine::slots::{Op, Reservation, Room};
use crate::engine::{Engine, EngineInfo, Reg};
use crate::error::Result;
use crate::plan::{Constants, Plan};
use crate::residue::{Exponent, Residue};

pub struct OpenCl {
    info: EngineInfo,
    /// What the kernels for slots are built from, if any are reserved.
    device: Device,
    plan: Plan,
    variant: Variant,
    cache: Option<PathBuf>,
    slots: Option<Slots>,
    words: Words,
    numbers: Box<dyn Constants>,
    carry: CarryPass,
    square: SquarePass,
    relay: Option<RelayPass>,
    registers: HashMap<Reg, Buffer>,
    /// Takes a sum, and then changes places with its register.
    spare_register: Option<Buffer>,
    /// Numbers between passes, allocated as they are needed.
    data: Vec<Buffer>,
    data_len: usize,
    pace: Pace,
    queue: Queue,
}

impl OpenCl {
    /// `plan` must fit the device and be able to hold `p`. Compiled kernels are kept in `cache`.
    pub fn new(
        device: &Device,
        p: Exponent,
        plan: &Plan,
        variant: Variant,
        cache: Option<&Path>,
    ) -> Result<Self> {
        assert!(
            plan.fits(&device.profile.limits(device.profile.allowed))
                && plan.arithmetic.can_hold(p, plan.words()),
            "{plan} cannot run M{p}"
        );
        let queue = device.open()?;
        let (numbers, words) = (plan.constants(), Words::new(p, plan));
        let (carry, square, relay) =
            passes::prepare(device, &queue, cache, (plan, variant), &*numbers, &words)?;
        Ok(Self {
            info: EngineInfo {
                exponent: p,
                transform: plan.transform(),
                plan: format!("{plan}{}", if variant.hand_over { "" } else { ":plain" }),
                device: Some(device.info.clone()),
            },
            device: device.clone(),
            plan: plan.clone(),
            variant,
            cache: cache.map(Into::into),
            slots: None,
            words,
            numbers,
            carry,
            square,
            relay,
            registers: HashMap::new(),
            spare_register: None,
            data: Vec::new(),
            data_len: plan.segmented_bytes(variant.segments) as usize / 8,
            pace: Pace::new(device, plan),
            queue,
        })
    }

    /// Gives the plan another name in [`EngineInfo`].
    pub fn labelled(mut self, plan: String) -> Self {
        self.info.plan = plan;
        self
    }

    fn new_register(&self) -> Result<Buffer> {
        self.queue.filled(self.words.register_len(), 0)
    }

    fn allocate(&mut self, reg: Reg) -> Result<()> {
        if !self.registers.contains_key(&reg) {
            self.registers.insert(reg, self.new_register()?);
        }
        Ok(())
    }

    /// Makes sure of `count` data buffers, and transforms `regs` into the first of them.
    fn enter(&mut self, regs: &[Reg], count: usize) -> Result<()> {
        while self.data.len() < count {
            self.data.push(self.queue.filled(self.data_len, 0)?);
        }
        let mut pairs = self.data.iter().zip(regs);
        pairs.try_for_each(|(data, reg)| {
            self.carry.run(&self.queue, Span::Enter, data, &self.registers[reg], None)
        })
    }

    /// Rounds the product in a data buffer: into `reg` if it is the last, else for another.
    fn round(&mut self, data: usize, reg: Reg, minus: Subtrahend, last: bool) -> Result<()> {
        let span = if last { Span::Leave } else { Span::Through };
        self.carry.run(&self.queue, span, &self.data[data], &self.registers[&reg], minus)?;
        self.pace.count_products(&self.queue, 1)
    }

    /// Squarings, each less its subtrahend.
    fn iterate(
        &mut self,
        reg: Reg,
        mut count: u64,
        mut next_minus: impl FnMut() -> Subtrahend,
    ) -> Result<()> {
        self.enter(&[reg], 1)?;
        if let Some(relay) = &mut self.relay {
            // The last iteration ends in the register, which is no work for a relay.
            while count > 1 {
                let run = (count - 1).min(self.pace.longest_launch().into());
                let subtrahends: Vec<_> = (0..run).map(|_| next_minus()).collect();
                relay.run(&self.queue, (&self.carry, &self.square), &self.data[0], &subtrahends)?;
                self.pace.count_products(&self.queue, run as u32)?;
                count -= run;
            }
        }
        (1..=count).try_for_each(|step| {
            let minus = next_minus();
            self.square.run(&self.queue, &self.data[0], Product::Square)?;
            self.round(0, reg, minus, step == count)
        })
    }

    fn drain(&mut self) -> Result<()> {
        self.pace.drain(&self.queue)
    }
}

impl Engine for OpenCl {
    fn info(&self) -> &EngineInfo {
        &self.info
    }

    fn write(&mut self, dst: Reg, value: &Residue) -> Result<()> {
        self.allocate(dst)?;
        self.drain()?;
        self.words
            .split(value, |start, chains| self.queue.write(&self.registers[&dst], start, chains))
    }

    fn read(&mut self, src: Reg) -> Result<Residue> {
        self.drain()?;
        self.words.join(|start, chains| self.queue.read(&self.registers[&src], start, chains))
    }

    fn copy(&mut self, dst: Reg, src: Reg) -> Result<()> {
        if dst == src {
            return Ok(());
        }
        self.allocate(dst)?;
        self.queue.copy(&self.registers[&dst], &self.registers[&src])
    }

    fn add(&mut self, dst: Reg, src: Reg) -> Result<()> {
        let sum = self.spare_register.take().map_or_else(|| self.new_register(), Ok)?;
        self.carry.add(&self.queue, &sum, &self.registers[&dst], &self.registers[&src])?;
        self.spare_register = self.registers.insert(dst, sum);
        Ok(())
    }

    fn multiply(&mut self, dst: Reg, src: Reg) -> Result<()> {
        self.enter(&[dst, src], 2)?;
        self.square.run(&self.queue, &self.data[1], Product::Spectrum)?;
        self.square.run(&self.queue, &self.data[0], Product::Times(&self.data[1]))?;
        self.round(0, dst, None, true)
    }

    fn square(&mut self, reg: Reg, count: u64) -> Result<()> {
        self.iterate(reg, count, || None)
    }

    fn lucas(&mut self, s: Reg, count: u64, mut shift: u32) -> Result<()> {
        let words = self.words;
        self.iterate(s, count, || Some(words.next_two(&mut shift)))
    }

    fn lucas_pair(&mut self, s: Reg, t: Reg, count: u64, mut shift: u32) -> Result<()> {
        self.enter(&[s, t], 3)?;
        (1..=count).try_for_each(|step| {
            let minus = Some(self.words.next_two(&mut shift));
            self.square.run(&self.queue, &self.data[0], Product::SquareKeeping(&self.data[2]))?;
            self.square.run(&self.queue, &self.data[1], Product::Times(&self.data[2]))?;
            self.round(1, t, None, step == count)?;
            self.round(0, s, minus, step == count)
        })
    }

    fn square_and_triple(&mut self, reg: Reg, bits: &[bool]) -> Result<()> {
        assert!(self.variant.triples, "the engine was not opened for P-1");
        // To the carry pass, the word after the last means tripling.
        let (triple, mut each) = ((self.words.count(), 0), bits.iter());
        self.iterate(reg, bits.len() as u64, || each.next().and_then(|bit| bit.then_some(triple)))
    }

    fn room(&mut self) -> Result<Room> {
        Ok(self.room_for_slots())
    }

    fn reserve(&mut self, slots: Reservation) -> Result<bool> {
        self.reserve_slots(slots)
    }

    fn operate(&mut self, ops: &[Op]) -> Result<()> {
        ops.iter().try_for_each(|&op| self.operate_on_slots(op))
    }

    fn finish(&mut self) -> Result<f64> {
        self.drain()?;
        Ok(self.numbers.roundoff(self.carry.take_worst(&self.queue)?, self.words.bits()))
    }
}
