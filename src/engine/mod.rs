//! Arithmetic modulo 2^p - 1 on numbered registers. Primality tests see nothing else of a device.

mod call;
pub mod checksum;
mod device;
pub mod faulty;
pub mod gmp;
pub mod slots;
pub mod throttled;

use serde::{Deserialize, Serialize};

pub use call::{Answer, Call, Damage, MAIN, shift_after};
pub use device::{Class, DeviceChoice, DeviceInfo, DeviceKind, Rating};

use self::checksum::Voucher;
pub use self::slots::Reg;
use self::slots::{Op, Reservation, Room};
use crate::error::Result;
use crate::plan::Arithmetic;
pub use crate::plan::{EngineKind, Transform};
use crate::residue::{Exponent, Residue};

/// Above this [`Engine::finish`] reading, nothing computed since the last one can be trusted.
/// At 0.5 a word rounds the wrong way, and then reads as less.
pub const ROUNDOFF_LIMIT: f64 = 0.44;

/// What an open engine runs on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EngineInfo {
    pub exponent: Exponent,
    pub transform: Transform,
    /// The kernels' shape and variant as one word; empty for GMP.
    pub plan: String,
    /// What its transform works on, if it has one.
    pub numbers: Option<Arithmetic>,
    /// `None` for GMP.
    pub device: Option<DeviceInfo>,
}

/// What does an engine's arithmetic, from the slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Processor {
    /// GMP.
    Host,
    Cpu,
    Gpu,
}

impl Processor {
    pub fn of(device: Option<&DeviceInfo>) -> Self {
        device.map_or(Self::Host, |d| if d.kind == DeviceKind::Gpu { Self::Gpu } else { Self::Cpu })
    }
}

/// Operations run in order, but may return before they are done: a failure can surface in a later
/// call. Only [`Engine::read`], [`Engine::finish`] and [`Engine::vouch`] wait for the device. A call
/// with a large `count` blocks for most of its run, so callers that must stay responsive split it.
pub trait Engine {
    fn info(&self) -> &EngineInfo;

    fn write(&mut self, dst: Reg, value: &Residue) -> Result<()>;

    fn read(&mut self, src: Reg) -> Result<Residue>;

    /// Does any of the operations below.
    fn call(&mut self, call: Call) -> Result<Answer>;

    fn copy(&mut self, dst: Reg, src: Reg) -> Result<()> {
        self.call(Call::Copy(dst, src)).map(drop)
    }

    /// `dst += src`. They may be the same register.
    fn add(&mut self, dst: Reg, src: Reg) -> Result<()> {
        self.call(Call::Add(dst, src)).map(drop)
    }

    /// `dst *= src`, at the cost of about three squarings. They may be the same register.
    fn multiply(&mut self, dst: Reg, src: Reg) -> Result<()> {
        self.call(Call::Multiply(dst, src)).map(drop)
    }

    /// Squares `reg` `count` times. Each call costs about one squaring more than that.
    fn square(&mut self, reg: Reg, count: u64) -> Result<()> {
        self.call(Call::Square(reg, count)).map(drop)
    }

    /// `dst = base^exponent`, for an exponent of at least 1. They must be different registers.
    fn power(&mut self, dst: Reg, base: Reg, exponent: u64) -> Result<()> {
        let mut done = exponent.ilog2();
        self.copy(dst, base)?;
        for bit in (0..done).rev().filter(|bit| exponent >> bit & 1 == 1) {
            self.square(dst, (done - bit).into())?;
            self.multiply(dst, base)?;
            done = bit;
        }
        self.square(dst, done.into())
    }

    /// Does `count` steps s -> s^2 - 2 on a register that holds s * 2^shift. Each step doubles
    /// the shift: see [`shift_after`].
    fn lucas(&mut self, s: Reg, count: u64, shift: u32) -> Result<()> {
        self.call(Call::Lucas(s, count, shift)).map(drop)
    }

    /// For each of `bits`, squares `reg`, and then triples it if the bit is set. A device's engine
    /// must have been opened for that.
    fn square_and_triple(&mut self, reg: Reg, bits: &[bool]) -> Result<()> {
        self.call(Call::SquareAndTriple(reg, bits.into())).map(drop)
    }

    fn operate(&mut self, ops: &[Op]) -> Result<()> {
        self.call(Call::Operate(ops.into())).map(drop)
    }

    /// Spoils the engine's own copy of [`MAIN`], behind the back of its checks.
    fn damage(&mut self, damage: Damage) -> Result<()> {
        self.call(Call::Damage(damage)).map(drop)
    }

    fn room(&mut self) -> Result<Room> {
        let Answer::Room(room) = self.call(Call::Room)? else { unreachable!("another answer") };
        Ok(room)
    }

    /// Replaces all slots by new ones. Gives false if the memory is refused.
    fn reserve(&mut self, slots: Reservation) -> Result<bool> {
        Ok(self.call(Call::Reserve(slots))? == Answer::Reserved(true))
    }

    /// Waits for all work, and returns the worst round-off of any word since the last call. The
    /// integer engine gives its largest coefficient over the modulus, on the same scale; GMP 0.
    fn finish(&mut self) -> Result<f64> {
        let Answer::Roundoff(bits) = self.call(Call::Finish)? else {
            unreachable!("another answer")
        };
        Ok(f64::from_bits(bits))
    }

    /// What the checks say of the Lucas steps on [`MAIN`]. `None` if anything else has changed it
    /// since it was written, or a device's engine was not opened to check.
    fn vouch(&mut self) -> Result<Option<Voucher>> {
        let Answer::Voucher(voucher) = self.call(Call::Vouch)? else {
            unreachable!("another answer")
        };
        Ok(voucher)
    }
}
