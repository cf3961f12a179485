//! The device's part of P-1: each leg of stage 1, and then stage 2.

use std::path::Path;

use rug::Integer;

use super::gcd::Gcd;
use super::save::{revise, standing};
use super::speeds::DeviceSpeeds;
use super::stages::{First, Second};
use crate::device::Lease;
use crate::engine::Engine;
use crate::engine::faulty::Fault;
use crate::error::Watched;
use crate::event::{Event, wait_for};
use crate::factoring::standing::{Leg, NextPoint, Standing};
use crate::factoring::{News, stage1};
use crate::jobs::site::Site;
use crate::residue::Residue;
use crate::run::{End, Settings, Stage};
use crate::rundir::checkpoint::Checkpoint;
use crate::sys::background;

/// From this exponent a GCD takes long enough for the device to do something else meanwhile.
pub const SLOW_GCD: u32 = 1_000_000;

pub struct Pm1Run<'a> {
    pub site: &'a Site<'a>,
    pub checkpoint: Checkpoint,
    /// The factors that are known already.
    pub known: &'a [Integer],
    /// The GCD of stage 1, which runs beside stage 2.
    pub first_gcd: Option<Gcd>,
    /// The iterations that this run has done, in both stages.
    pub iterations: u64,
}

impl Pm1Run<'_> {
    pub fn tell(&self, news: News) {
        self.site.observer.tell(Event::Factoring(self.checkpoint.exponent, news));
    }

    /// Gives false if the run has paused.
    pub fn compute(&mut self, speeds: &mut DeviceSpeeds, lease: &mut Lease) -> Watched<bool> {
        while standing(&self.checkpoint).is_in_stage_1() {
            if self.climb(speeds.squaring, lease)? == End::Paused {
                return Ok(false);
            }
        }
        let x = &self.checkpoint.verified.value[0];
        self.tell(News::Stage1Done { res64: x.res64() });
        // If x is 1, no power of it finds more.
        if *x.value() == 1 {
            revise(&mut self.checkpoint, |standing, _| standing.bounds.b2 = standing.bounds.b1);
        }
        let is_due = |now: &Standing| !now.is_computed() && !now.sifted;
        if is_due(&standing(&self.checkpoint)) {
            let gcd = self.first_gcd.insert(Gcd::start(1, &self.checkpoint, self.known)?);
            if self.checkpoint.exponent.get() < SLOW_GCD {
                gcd.wait(self.site.observer)?;
            }
        }
        lease.request.longer_than = None;
        let mut has_vanished = false;
        while !(standing(&self.checkpoint).is_computed() || self.has_factor()) {
            if self.sweep(speeds, &mut has_vanished, lease)? == End::Paused {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn has_factor(&self) -> bool {
        self.first_gcd.as_ref().is_some_and(Gcd::has_found)
    }

    /// Finishes the present leg of stage 1, or else does one that raises B1.
    fn climb(&mut self, squaring: f64, lease: &mut Lease) -> Watched<End> {
        let (p, Standing { mut leg, bounds, .. }) =
            (self.checkpoint.exponent, standing(&self.checkpoint));
        let extends = leg.done == leg.bits;
        if extends {
            self.tell(News::Extending { from: leg.to, to: bounds.b1 });
            leg = Leg::new(p, Some(leg.to), bounds.b1);
        }
        // For a very large B1 this takes minutes, which a stop must not wait for.
        let exponent = background::start(move || stage1::exponent(p, leg.to, leg.from))?;
        let exponent = wait_for(&exponent, self.site.observer)?;
        revise(&mut self.checkpoint, |standing, state| {
            standing.leg = Leg { bits: exponent.significant_bits().max(leg.done), ..leg };
            if extends {
                state.product = std::mem::replace(&mut state.value, vec![Residue::new(p, 1)]);
            }
        });
        self.drive(&mut First { exponent, squaring }, 0, None, lease)
    }

    /// Runs stage 2 in the layout that now suits the memory best.
    fn sweep(
        &mut self,
        speeds: &mut DeviceSpeeds,
        has_vanished: &mut bool,
        lease: &mut Lease,
    ) -> Watched<End> {
        let (now, costs, site) = (standing(&self.checkpoint), speeds.costs(), self.site);
        let (layout, _) = costs.best_for(&now).ok_or_else(|| speeds.too_little_memory())?;
        let (spacing, one) =
            (layout.grid.spacing as u32, Residue::new(self.checkpoint.exponent, 1));
        if now.sweep.is_none_or(|next| next.spacing != spacing) {
            if now.points().is_some_and(|(done, _)| done > 0) {
                self.tell(News::Stage2Restarted);
            }
            revise(&mut self.checkpoint, |standing, state| {
                (standing.sweep, state.product) =
                    (Some(NextPoint { spacing, point: 0 }), vec![one]);
            });
        }
        speeds.aim(layout, lease);
        let (first_gcd, squaring) = (self.first_gcd.take(), speeds.squaring);
        let mut stage = Second { site, speeds, layout, first_gcd, has_vanished };
        let end = self.drive(&mut stage, now.leg.bits.into(), Some(squaring), lease);
        self.first_gcd = stage.first_gcd;
        end
    }

    /// Runs a stage that follows `before` iterations. `--iters` and `--inject` count through both.
    fn drive(
        &mut self,
        stage: &mut impl Stage<Tool = dyn Engine>,
        before: u64,
        squaring: Option<f64>,
        lease: &mut Lease,
    ) -> Watched<End> {
        let (settings, from) = (self.site.settings, self.checkpoint.verified.iteration);
        let iters = settings.iters.map(|iters| iters - self.iterations);
        let inject = settings.inject.filter(|fault| before == 0 || fault.iteration > before);
        let inject = inject.map(|fault| Fault { iteration: fault.iteration - before, ..fault });
        let site = Site { settings: &Settings { iters, inject, ..settings.clone() }, ..*self.site };
        // AutoPrimeNet takes iterations for squarings, so stage 2 gives the time of one of those.
        let show = |source: &Path, now: &Checkpoint, pace| {
            site.show_squarings(source, now, before, squaring.unwrap_or(pace))
        };
        let end = site.run(&show, stage, &mut self.checkpoint, lease);
        self.iterations += self.checkpoint.verified.iteration - from;
        end
    }
}
