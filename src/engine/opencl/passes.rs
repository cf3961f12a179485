//! The kernels of one plan with their tables, and the launch of each.

use std::path::Path;
use std::thread;

use super::api::{Arg, Buffer, Kernel, Program, Queue};
use super::source::{Pass, Source, Variant, source};
use super::tables::{self, Numbers};
use super::words::{CHAIN, Words};
use super::{Device, cache};
use crate::engine::DeviceKind;
use crate::error::{Error, Result};
use crate::plan::Plan;

/// Two mailbox slots with nothing in them.
const EMPTY_SLOTS: u64 = 0x8000_0000_8000_0000;

/// The word, and the bit of it, that a carry pass subtracts.
pub type Subtrahend = Option<(u32, u32)>;

/// What the square pass does with the spectrum of its number.
#[derive(Clone, Copy)]
pub enum Product<'a> {
    Square,
    /// Squares, and leaves the spectrum in this buffer.
    SquareKeeping(&'a Buffer),
    /// Only leaves the spectrum in place of the number.
    Spectrum,
    /// Multiplies by the spectrum in this buffer.
    Times(&'a Buffer),
}

pub fn build(device: &Device, queue: &Queue, cache: Option<&Path>, source: &Source) -> Result<Program> {
    // PoCL has a cache of its own, and compiles every kernel twice if asked for a binary.
    match cache.filter(|_| device.info.kind == DeviceKind::Gpu) {
        Some(folder) => cache::build(queue, &device.info, folder, &source.text, &source.options),
        None => queue.compile(&source.text, &source.options),
    }
}

pub struct CarryPass {
    enter: Kernel,
    leave: Kernel,
    add: Kernel,
    /// With its mailbox. `None` in the variant without a hand-over.
    carry: Option<(Kernel, Buffer)>,
    tables: CarryTables,
    status: Buffer,
    columns: u32,
    add_groups: u32,
}

struct CarryTables {
    buffers: [Buffer; 3],
    bits: u32,
    wide_phases: u32,
}

impl CarryTables {
    fn args<'a>(&'a self, data: &'a Buffer, rest: &[Arg<'a>]) -> Vec<Arg<'a>> {
        let mut args = vec![Arg::Buffer(data)];
        args.extend(self.buffers.iter().map(Arg::Buffer));
        args.extend([Arg::Uint(self.bits), Arg::Uint(self.wide_phases)]);
        args.extend(rest);
        args
    }
}

fn rounding_args<'a>(status: &'a Buffer, minus: Subtrahend, out: &'a Buffer) -> [Arg<'a>; 4] {
    let (word, bit) = minus.unwrap_or((u32::MAX, 0));
    [Arg::Buffer(status), Arg::Uint(word), Arg::Uint(bit), Arg::Buffer(out)]
}

impl CarryPass {
    pub fn enter(&mut self, queue: &Queue, data: &Buffer, register: &Buffer) -> Result<()> {
        queue.launch(&mut self.enter, self.columns, &self.tables.args(data, &[Arg::Buffer(register)]))
    }

    pub fn leave(&mut self, queue: &Queue, data: &Buffer, register: &Buffer, minus: Subtrahend) -> Result<()> {
        let args = self.tables.args(data, &rounding_args(&self.status, minus, register));
        queue.launch(&mut self.leave, self.columns, &args)
    }

    /// Carries `data` for another product. `register` may be overwritten.
    pub fn carry(&mut self, queue: &Queue, data: &Buffer, register: &Buffer, minus: Subtrahend) -> Result<()> {
        let Some((kernel, mailbox)) = &mut self.carry else {
            self.leave(queue, data, register, minus)?;
            return self.enter(queue, data, register);
        };
        let args = self.tables.args(data, &rounding_args(&self.status, minus, mailbox));
        queue.launch(kernel, self.columns + 1, &args)
    }

    pub fn add(&mut self, queue: &Queue, sum: &Buffer, a: &Buffer, b: &Buffer) -> Result<()> {
        let [bits, wide_phases] = [self.tables.bits, self.tables.wide_phases].map(Arg::Uint);
        let [sum, a, b] = [sum, a, b].map(Arg::Buffer);
        queue.launch(&mut self.add, self.add_groups, &[sum, a, b, bits, wide_phases])
    }

    /// Reads and clears the worst round-off, in the kernels' own encoding.
    pub fn take_worst(&self, queue: &Queue) -> Result<u32> {
        let mut status = [0; 2];
        queue.read(&self.status, 0, &mut status)?;
        if status[1] != 0 {
            let device = queue.name();
            return Err(Error::Device(format!("{device} stalled while handing carries between work-groups")));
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

/// The square pass, with the middle pass around it if the plan has one.
pub struct SquarePass {
    square: Kernel,
    multiply: Kernel,
    roots: Buffer,
    twists: Buffer,
    groups: u32,
    middle: Option<MiddlePass>,
}

impl SquarePass {
    pub fn run(&mut self, queue: &Queue, data: &Buffer, product: Product) -> Result<()> {
        let [data, roots, twists] = [data, &self.roots, &self.twists].map(Arg::Buffer);
        if let Some(middle) = &mut self.middle {
            queue.launch(&mut middle.cut, middle.groups, &[data, Arg::Buffer(&middle.twists)])?;
        }
        let mut square = |spectrum, mode| {
            queue.launch(&mut self.square, self.groups, &[data, spectrum, roots, twists, Arg::Uint(mode)])
        };
        match product {
            Product::Square => square(data, 0)?,
            Product::SquareKeeping(spectrum) => square(Arg::Buffer(spectrum), 1)?,
            Product::Spectrum => return square(data, 3),
            Product::Times(spectrum) => {
                let args = [data, Arg::Buffer(spectrum), roots, twists];
                queue.launch(&mut self.multiply, self.groups, &args)?;
            }
        }
        if let Some(middle) = &mut self.middle {
            queue.launch(&mut middle.join, middle.groups, &[data, Arg::Buffer(&middle.twists)])?;
        }
        Ok(())
    }
}

/// Builds the programs side by side while the tables are worked out.
pub fn prepare(
    device: &Device,
    queue: &Queue,
    cache: Option<&Path>,
    (plan, variant): (&Plan, Variant),
    numbers: &dyn Numbers,
    words: &Words,
) -> Result<(CarryPass, SquarePass)> {
    thread::scope(|scope| {
        let start = |pass| {
            let building = scope.spawn(move || {
                let source = source(plan, variant, pass);
                build(device, queue, cache, &source).map(|program| (program, source.threads))
            });
            move || building.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let (carry, square) = (start(Pass::Carry), start(Pass::Square));
        let middle = (plan.middle > 1).then(|| start(Pass::Middle));

        let own_inverses = numbers.has_own_inverses(plan.lines());
        let roots = queue.upload(&tables::roots(numbers, &plan.square, own_inverses))?;
        let twists = queue.upload(&tables::square_twists(numbers, plan))?;
        let buffers = [
            queue.upload(&tables::roots(numbers, &plan.carry, false))?,
            queue.upload(&tables::places(numbers, plan, words))?,
            queue.upload(&tables::steps(numbers, plan, words))?,
        ];

        let (program, threads) = carry()?;
        //LAB
        if std::env::var("LOG").is_ok() { eprintln!("{}", queue.build_log(&program)); }
        //END
        let kernel = |name| queue.kernel(&program, name, threads);
        let slots = (plan.words() / CHAIN) as usize * (1 + usize::from(variant.wide_carry));
        let hand_over = || Ok((kernel("carry")?, queue.filled(slots / 2, EMPTY_SLOTS)?));
        let carry = CarryPass {
            enter: kernel("enter")?,
            leave: kernel("leave")?,
            add: kernel("add_registers")?,
            carry: variant.hand_over.then(hand_over).transpose()?,
            tables: CarryTables { buffers, bits: words.bits(), wide_phases: words.wide_phases() },
            status: queue.filled(2, 0)?,
            columns: plan.columns(),
            add_groups: (plan.words() / CHAIN).div_ceil(threads),
        };

        let middle = middle.map(|built| {
            let (program, threads) = built()?;
            Ok(MiddlePass {
                cut: queue.kernel(&program, "cut", threads)?,
                join: queue.kernel(&program, "join", threads)?,
                twists: queue.upload(&tables::middle_twists(numbers, plan))?,
                groups: (plan.rows() * 2 * plan.square.length()).div_ceil(threads),
            })
        });
        let (program, threads) = square()?;
        //LAB
        if std::env::var("LOG").is_ok() { eprintln!("{}", queue.build_log(&program)); }
        //END
        let square = SquarePass {
            square: queue.kernel(&program, "square", threads)?,
            multiply: queue.kernel(&program, "multiply", threads)?,
            roots,
            twists,
            groups: plan.rows() * plan.middle,
            middle: middle.transpose()?,
        };
        Ok((carry, square))
    })
}
