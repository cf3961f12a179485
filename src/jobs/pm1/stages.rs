//! Both stages of P-1, as the checked loop runs them.

use std::time::Duration;

use rug::Integer;

use super::gcd::Gcd;
use super::save::{revise, standing};
use super::speeds::{DeviceSpeeds, rest_or_leave};
use crate::engine::Engine;
use crate::event::Event;
use crate::factoring::News;
use crate::factoring::costs::Layout;
use crate::factoring::stage1::Ladder;
use crate::factoring::stage2::Stage2Sweep;
use crate::factoring::standing::NextPoint;
use crate::jobs::site::Site;
use crate::primality::{Attempt, Flaw, Trouble, settle};
use crate::run::{Checking, Loaded, Slice, Stage, Steps};
use crate::rundir::checkpoint::Checkpoint;

/// A stop waits for a slice of stage 1, and for up to another to check it.
const SLICE_SECONDS: f64 = 1.0;

/// Up to this exponent stage 2 can find every factor at once, and so rightly end on zero.
const MAY_VANISH: u32 = 100_000;

/// One leg of stage 1. Its iterations are the bits of `exponent`.
pub struct First {
    pub exponent: Integer,
    /// The seconds for one squaring.
    pub squaring: f64,
}

struct Climbing<'a> {
    engine: &'a mut dyn Engine,
    ladder: Ladder<'a>,
    /// The most bits in a slice, and in a block.
    slice: u32,
    longest: u32,
    /// The bits in each block since the last check, if there has been one.
    block: Option<u32>,
}

impl Stage for First {
    type Tool = dyn Engine;

    fn load<'a>(&'a mut self, engine: &'a mut Self::Tool, from: &Checkpoint) -> Loaded<'a> {
        let (state, done) = (&from.verified, from.verified.iteration as u32);
        let base = state.product.first();
        let ladder = Ladder::load(engine, &self.exponent, base, done, &state.value[0])?;
        let slice = (SLICE_SECONDS / self.squaring) as u32;
        let longest = (2 * (from.end as u32).isqrt()).min(slice).max(16);
        Ok(Some(Box::new(Climbing { engine, ladder, slice, longest, block: None })))
    }
}

impl Steps for Climbing<'_> {
    fn advance(&mut self, limit: u64) -> Attempt<Slice> {
        let left = limit as u32 - self.ladder.done;
        let block = *self.block.get_or_insert(self.longest.min(left));
        // Waiting for the device leaves it idle for a moment, so several blocks go at once.
        for _ in 0..(self.slice.min(left) / block).clamp(1, 4) {
            self.ladder.advance(self.engine, block)?;
        }
        let iteration = u64::from(self.ladder.done);
        let wants_check = limit - iteration < u64::from(block);
        Ok(Slice { iteration, roundoff: settle(self.engine, iteration)?, wants_check })
    }

    fn check(&mut self, checkpoint: &mut Checkpoint) -> Attempt<Checking> {
        let (x, done) = (self.ladder.check(self.engine)?, self.ladder.done);
        settle(self.engine, done.into())?;
        let x = x.ok_or(Trouble::Flaw(Flaw::Gerbicz, done.into()))?;
        revise(checkpoint, |standing, state| {
            (standing.leg.done, state.value) = (done, vec![x]);
            standing.transform = Some(self.engine.info().transform);
        });
        self.block = None;
        Ok(Checking::Passed)
    }
}

/// Stage 2 in one layout. Its iterations are points. It withdraws if the layout's memory is
/// refused, and if stage 1's GCD finds a factor meanwhile.
pub struct Second<'a> {
    pub site: &'a Site<'a>,
    pub speeds: &'a mut DeviceSpeeds,
    pub layout: &'a Layout,
    pub first_gcd: Option<Gcd>,
    /// Whether the product has come to zero before. Only the second time is that believed.
    pub has_vanished: &'a mut bool,
}

struct Sweeping<'a, 'b> {
    stage: &'a mut Second<'b>,
    engine: &'a mut dyn Engine,
    sweep: Stage2Sweep<'a>,
    /// The first point of stage 2, and whether a block has been done on this engine.
    start: u64,
    has_begun: bool,
}

impl Stage for Second<'_> {
    type Tool = dyn Engine;

    fn load<'a>(&'a mut self, engine: &'a mut Self::Tool, from: &Checkpoint) -> Loaded<'a> {
        let (site, grid, state) = (self.site, &self.layout.grid, &from.verified);
        let Some((ring, bytes)) = self.speeds.reserve(engine, self.layout, site)? else {
            return Ok(None);
        };
        let news = News::Reserved { spacing: grid.spacing as u32, ring, bytes };
        site.observer.tell(Event::Factoring(from.exponent, news));
        let start = grid.points(standing(from).bounds).expect("the layout suits the bounds").start;
        let rest = &mut |engine: &mut dyn Engine| rest_or_leave(engine, site, state.iteration);
        let next = (start + state.iteration, &state.product[0]);
        let sweep = Stage2Sweep::load(engine, (grid, ring), &state.value[0], next, rest)?;
        Ok(Some(Box::new(Sweeping { stage: self, engine, sweep, start, has_begun: false })))
    }

    fn res64(checkpoint: &Checkpoint) -> u64 {
        checkpoint.verified.product[0].res64()
    }
}

impl Sweeping<'_, '_> {
    /// Whether stage 1's GCD has found a factor, once it has ended.
    fn has_factor(&mut self) -> Option<bool> {
        Some(!self.stage.first_gcd.as_mut()?.poll(Duration::ZERO)?.is_empty())
    }
}

impl Steps for Sweeping<'_, '_> {
    fn advance(&mut self, limit: u64) -> Attempt<Slice> {
        let (at, mut roundoff) = (self.sweep.point - self.start, 0.0_f64);
        let rest = &mut |engine: &mut dyn Engine| {
            settle(engine, at).map(|worst| roundoff = roundoff.max(worst))
        };
        self.sweep.advance(self.engine, self.start + limit, rest)?;
        // The first block's check vouches for the polynomial, on which all others rest.
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let wants_check = is_first || self.has_factor() == Some(true);
        Ok(Slice { iteration: self.sweep.point - self.start, roundoff, wants_check })
    }

    fn check(&mut self, checkpoint: &mut Checkpoint) -> Attempt<Checking> {
        let (has_factor, point) = (self.has_factor(), self.sweep.point);
        if has_factor == Some(true) {
            return Ok(Checking::Withdrawn);
        }
        let done = point - self.start;
        let product =
            self.sweep.check(self.engine, &mut |engine| settle(engine, done).map(drop))?;
        let product = product.ok_or(Trouble::Flaw(Flaw::Replay, done))?;
        if product.is_zero() && checkpoint.exponent.get() > MAY_VANISH {
            return Err(Trouble::Flaw(Flaw::Stuck, done));
        } else if product.is_zero() && !std::mem::replace(self.stage.has_vanished, true) {
            return Ok(Checking::Withdrawn);
        }
        revise(checkpoint, |standing, state| {
            standing.sweep = standing.sweep.map(|next| NextPoint { point, ..next });
            standing.sifted |= has_factor.is_some();
            state.product = vec![product];
        });
        Ok(Checking::Passed)
    }
}
