//! The kernels of one plan with their tables, and the launch of each.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use super::api::{Arg, Buffer, Kernel, Program, Queue};
use super::ledger::{LEDGER_LEN, SCRATCH_ENTRY, STATUS_LEN};
use super::source::{Pass, Source, source};
use super::tables;
use super::variant::{MOST_ITERATIONS, Variant};
use super::words::{CHAIN, Words};
use super::{Device, cache};
use crate::engine::DeviceKind;
use crate::error::{Error, Result};
use crate::plan::{Constants, Plan, Relay};
use crate::sys::background;

/// Two mailbox slots with nothing in them.
const EMPTY_SLOTS: u64 = 0x8000_0000_8000_0000;

/// What a carry pass does besides carrying.
#[derive(Clone, Copy)]
pub struct Step {
    /// The word, and the bit of it, that it subtracts.
    pub minus: Option<(u32, u32)>,
    /// The ledger's entry for its carries.
    pub entry: u32,
}

impl Step {
    pub const PLAIN: Self = Self { minus: None, entry: SCRATCH_ENTRY };
}

/// What the square pass does with the spectrum of its number.
#[derive(Clone, Copy)]
pub enum Product<'a> {
    Square,
    /// Only leaves the spectrum in place of the number.
    Spectrum,
    /// Multiplies by the spectrum in this buffer.
    Times(&'a Buffer),
}

pub fn build(
    device: &Device,
    queue: &Queue,
    cache: Option<&Path>,
    source: &Source,
) -> Result<Program> {
    // Mesa does not even define __SPIR__, so a kernel cannot tell it by itself.
    let name = if device.info.platform == "rusticl" { " -DRUSTICL" } else { "" };
    let options = source.options.clone() + name;
    // PoCL has a cache of its own, and compiles every kernel twice if asked for a binary.
    match cache.filter(|_| device.info.kind == DeviceKind::Gpu) {
        Some(folder) => cache::build(queue, &device.info, folder, &source.text, &options),
        None => queue.compile(&source.text, &options),
    }
}

/// The carry kernel's modes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// From one product to the next. The register may be overwritten.
    Through,
    /// From the register to a product.
    Enter,
    /// From a product to the register.
    Leave,
}

/// What every carry pass reads.
struct CarryConstants {
    table: Buffer,
    steps: Buffer,
    /// The steps again, where the kernel takes them by value.
    steps_by_value: Option<Vec<u64>>,
    words: Words,
}

impl CarryConstants {
    fn args(&self) -> [Arg<'_>; 4] {
        let steps = self.steps_by_value.as_deref().map_or(Arg::Buffer(&self.steps), Arg::Fixed);
        let [bits, fraction] = [self.words.bits(), self.words.fraction()].map(Arg::Uint);
        [Arg::Buffer(&self.table), steps, bits, fraction]
    }
}

pub struct CarryPass {
    carry: Kernel,
    add: Kernel,
    /// Only where Lucas steps are checked.
    sum: Option<Kernel>,
    constants: CarryConstants,
    pub status: Arc<Buffer>,
    hand_over: bool,
    columns: u32,
    segments: u32,
    /// Enough for a thread for each chain.
    chain_groups: u32,
}

impl CarryPass {
    pub fn run(
        &mut self,
        queue: &Queue,
        span: Span,
        data: &Buffer,
        register: &Buffer,
        step: Step,
    ) -> Result<()> {
        if span == Span::Through && !self.hand_over {
            self.run(queue, Span::Leave, data, register, step)?;
            return self.run(queue, Span::Enter, data, register, Step { minus: None, ..step });
        }
        let (word, bit) = step.minus.unwrap_or((u32::MAX, 0));
        let [mode, word, bit, entry] = [span as u32, word, bit, step.entry].map(Arg::Uint);
        let [table, steps, bits, fraction] = self.constants.args();
        let [data, status] = [data, &self.status].map(Arg::Buffer);
        let register = if span == Span::Through { Arg::Null } else { Arg::Buffer(register) };
        let args = [data, register, mode, word, bit, entry, table, steps, bits, fraction, status];
        let groups = self.columns + if span == Span::Through { self.segments } else { 0 };
        queue.launch(&mut self.carry, groups, &args)
    }

    pub fn add(&mut self, queue: &Queue, sum: &Buffer, a: &Buffer, b: &Buffer) -> Result<()> {
        let [sum, a, b] = [sum, a, b].map(Arg::Buffer);
        let p = Arg::Uint(self.constants.words.exponent().get());
        queue.launch(&mut self.add, self.chain_groups, &[sum, a, b, p])
    }

    /// Adds a register's checksum to an entry of the ledger.
    pub fn sum(&mut self, queue: &Queue, register: &Buffer, entry: u32) -> Result<()> {
        let kernel = self.sum.as_mut().expect("the engine was opened to check");
        let [p, entry] = [self.constants.words.exponent().get(), entry].map(Arg::Uint);
        let args = [Arg::Buffer(register), p, entry, Arg::Buffer(&self.status)];
        queue.launch(kernel, self.chain_groups, &args)
    }

    /// Reads and clears the worst round-off, in the kernels' own encoding.
    pub fn take_worst(&self, queue: &Queue) -> Result<u32> {
        let mut status = [0; 2];
        queue.read(&self.status, 0, &mut status)?;
        if status[1] != 0 {
            let device = queue.name();
            return Err(Error::Device(format!(
                "{device} stalled while its work-groups waited for one another"
            )));
        }
        queue.write(&self.status, 0, &[0])?;
        Ok(status[0] as u32)
    }
}

struct MiddlePass {
    cut: Kernel,
    join: Kernel,
    twists: Buffer,
    groups: u32,
}

/// Does the middle and square passes of a plain squaring in one launch.
struct Sweep {
    kernel: Kernel,
    groups: u32,
    status: Arc<Buffer>,
}

/// The square pass, with the middle pass around it if the plan has one.
pub struct SquarePass {
    square: Kernel,
    table: Buffer,
    groups: u32,
    middle: Option<MiddlePass>,
    sweep: Option<Sweep>,
}

impl SquarePass {
    pub fn table(&self) -> &Buffer {
        &self.table
    }

    pub fn cut(&mut self, queue: &Queue, data: &Buffer) -> Result<()> {
        let Some(MiddlePass { cut, twists, groups, .. }) = &mut self.middle else { return Ok(()) };
        queue.launch(cut, *groups, &[data, twists].map(Arg::Buffer))
    }

    pub fn join(&mut self, queue: &Queue, data: &Buffer) -> Result<()> {
        let Some(MiddlePass { join, twists, groups, .. }) = &mut self.middle else { return Ok(()) };
        queue.launch(join, *groups, &[data, twists].map(Arg::Buffer))
    }

    pub fn run(&mut self, queue: &Queue, data: &Buffer, product: Product) -> Result<()> {
        if let (Product::Square, Some(sweep), Some(middle)) =
            (product, &mut self.sweep, &self.middle)
        {
            let args = [data, &self.table, &middle.twists, &sweep.status];
            return queue.launch(&mut sweep.kernel, sweep.groups, &args.map(Arg::Buffer));
        }
        self.cut(queue, data)?;
        let (mode, spectrum) = match product {
            Product::Square => (0, Arg::Null),
            Product::Times(spectrum) => (1, Arg::Buffer(spectrum)),
            Product::Spectrum => (2, Arg::Buffer(data)),
        };
        let args = [Arg::Buffer(data), spectrum, Arg::Uint(mode), Arg::Buffer(&self.table)];
        queue.launch(&mut self.square, self.groups, &args)?;
        if matches!(product, Product::Spectrum) { Ok(()) } else { self.join(queue, data) }
    }
}

/// Both passes, many times over, in one launch.
pub struct RelayPass {
    relay: Kernel,
    /// The groups of a launch, and more for each of its iterations.
    groups: [u32; 2],
}

impl RelayPass {
    /// Does one iteration, from product to product, for each step. Any entries are consecutive.
    pub fn run(
        &mut self,
        queue: &Queue,
        (carry, square): (&CarryPass, &SquarePass),
        data: &Buffer,
        steps: &[Step],
    ) -> Result<()> {
        let mut packed = [u32::MAX; MOST_ITERATIONS as usize];
        for (index, step) in steps.iter().enumerate() {
            packed[index] = step.minus.map_or(u32::MAX, |(word, bit)| 64 * word + bit);
        }
        let count = steps.len() as u32;
        let groups = self.groups[0] + self.groups[1] * count;
        let own =
            [Arg::Buffer(data), Arg::Uint(count), Arg::Uints(&packed), Arg::Uint(steps[0].entry)];
        let [table, status] = [&square.table, &carry.status].map(Arg::Buffer);
        let args = [&own[..], &[table], &carry.constants.args(), &[status]].concat();
        queue.launch(&mut self.relay, groups, &args)
    }
}

/// Builds the programs, and works out their tables.
pub fn prepare(
    device: &Device,
    queue: &Queue,
    cache: Option<&Path>,
    (plan, variant): (&Plan, Variant),
    numbers: &dyn Constants,
    words: &Words,
) -> Result<(CarryPass, SquarePass, Option<RelayPass>)> {
    thread::scope(|scope| {
        let start = |pass| {
            let built = move || {
                let source = source(plan, variant, pass);
                build(device, queue, cache, &source).map(|program| (program, source.threads))
            };
            // Not every driver survives two builds at once.
            let building = variant.is_nvidia().then(|| background::scoped(scope, built));
            move || match building {
                Some(thread) => thread?.join().unwrap_or_else(|panic| resume_unwind(panic)),
                None => built(),
            }
        };
        let (carry, square) = (start(Pass::Carry), start(Pass::Square));
        let middle = (plan.middle > 1).then(|| start(Pass::Middle));
        let tasks = plan.row_tasks() + plan.columns() + variant.segments;
        let (relay, sweep) = match variant.relay {
            None => (None, None),
            Some(Relay::Resident(groups)) => (Some(([groups, 0], start(Pass::Relay))), None),
            Some(Relay::OneTaskEach | Relay::Counting { .. }) => {
                (Some(([0, tasks], start(Pass::Relay))), None)
            }
            Some(Relay::Sweep([_, lag])) => {
                let groups = (plan.rows() / plan.tile() + lag) * plan.step_tasks();
                (None, Some((groups, start(Pass::Sweep))))
            }
        };

        let square_table = queue.upload(&tables::for_square(numbers, plan))?;
        let carry_table = queue.upload(&tables::for_carry(numbers, plan, words))?;
        let steps = tables::steps(numbers, plan, words);

        let (program, threads) = carry()?;
        let kernel = |name| queue.kernel(&program, name, threads);
        let carry_slots = plan.words() / CHAIN * (1 + u32::from(variant.wide_carry));
        let release_slots = relay.as_ref().map_or(0, |_| variant.segments * plan.carry.units());
        let slots = (carry_slots + release_slots).div_ceil(2) as usize;
        let zeros = vec![0; STATUS_LEN + LEDGER_LEN * usize::from(variant.checks)];
        let status =
            queue.filled(zeros.len() + slots * usize::from(variant.hand_over), EMPTY_SLOTS)?;
        queue.write(&status, 0, &zeros)?;
        let carry = CarryPass {
            carry: kernel("carry")?,
            add: kernel("add_registers")?,
            sum: variant.checks.then(|| kernel("sum_register")).transpose()?,
            constants: CarryConstants {
                table: carry_table,
                steps: queue.upload(&steps)?,
                steps_by_value: variant.is_nvidia().then_some(steps),
                words: *words,
            },
            status: status.into(),
            hand_over: variant.hand_over,
            columns: plan.columns(),
            segments: variant.segments,
            chain_groups: (plan.words() / CHAIN).div_ceil(threads),
        };

        let middle = middle.map(|built| -> Result<_> {
            let (program, threads) = built()?;
            let tasks = (plan.rows() * 2 * plan.square.length()).div_ceil(threads);
            Ok(MiddlePass {
                cut: queue.kernel(&program, "cut", threads)?,
                join: queue.kernel(&program, "join", threads)?,
                twists: queue.upload(&tables::middle_twists(numbers, plan))?,
                groups: tasks.next_multiple_of(plan.tile()) * plan.arithmetic.slices,
            })
        });
        let sweep = sweep.map(|(groups, built)| -> Result<_> {
            let (program, threads) = built()?;
            let kernel = queue.kernel(&program, "sweep", threads)?;
            Ok(Sweep { kernel, groups, status: carry.status.clone() })
        });
        let (program, threads) = square()?;
        let square = SquarePass {
            square: queue.kernel(&program, "square", threads)?,
            table: square_table,
            groups: plan.rows() * plan.middle * plan.arithmetic.slices,
            middle: middle.transpose()?,
            sweep: sweep.transpose()?,
        };
        let relay = relay.map(|(groups, built)| -> Result<_> {
            let (program, threads) = built()?;
            Ok(RelayPass { relay: queue.kernel(&program, "relay", threads)?, groups })
        });
        Ok((carry, square, relay.transpose()?))
    })
}
