//! What a device offers to P-1: its measured speeds, and its memory for stage 2.

use crate::device::Lease;
use crate::engine::slots::Room;
use crate::engine::{Engine, EngineInfo};
use crate::error::{Error, Result, Watched};
use crate::event::Event;
use crate::factoring::costs::{Capacity, Costs, Layout};
use crate::factoring::grid::Grid;
use crate::factoring::{News, Wish, stage2};
use crate::jobs::site::Site;
use crate::plan;
use crate::primality::{Attempt, Trouble, settle};
use crate::run::bench::{GLANCE, squaring_seconds};

/// Stage 2 is timed only if it would take this many seconds.
const WORTH_TIMING: f64 = 5.0;

/// What stage 1's engine has told of the device.
pub struct DeviceSpeeds {
    info: EngineInfo,
    room: Room,
    /// The seconds for one squaring.
    pub squaring: f64,
    /// The bytes that stage 2 may take.
    memory: u64,
    /// The length that the user has asked for.
    length: Option<u32>,
    /// The times of a point and of a convolution, divided by the model's.
    scales: [f64; 2],
}

impl DeviceSpeeds {
    /// Times stage 1, and stage 2 as well if that will take long.
    pub fn measure(wish: Wish, site: &Site, lease: &mut Lease) -> Watched<Self> {
        let mut this = lease.retry(|engine| Self::new(engine, site))?;
        this.time_stage_2(wish, site, lease).map(|()| this)
    }

    fn new(engine: &mut dyn Engine, site: &Site) -> Attempt<Self> {
        let (info, room) = (engine.info().clone(), engine.room()?);
        let squaring = squaring_seconds(engine, GLANCE)?;
        let memory = site.options.memory.unwrap_or(room.spare).min(room.most);
        Ok(Self { info, room, squaring, memory, length: site.settings.length, scales: [1.0; 2] })
    }

    fn tell(&self, site: &Site, news: News) {
        site.observer.tell(Event::Factoring(self.info.exponent, news));
    }

    /// The length of stage 2's transform for a polynomial of this degree; 0 for GMP.
    fn length(&self, degree: u32) -> Option<u32> {
        let Some(numbers) = self.info.numbers else { return Some(0) };
        let least = self.length.unwrap_or(0);
        plan::length_for_sums(numbers, self.info.exponent, degree + 1, least)
    }

    /// Stage 2's transform length divided by stage 1's.
    fn size(&self, degree: u32) -> Option<f64> {
        Some(f64::from(self.length(degree)?.max(1)) / f64::from(self.info.transform.length.max(1)))
    }

    pub fn costs(&self) -> Costs {
        let mut costs = Costs::new(self.squaring, |degree| {
            let size = self.size(degree)?;
            let slots = self.room.slots((self.memory as f64 / size) as u64);
            let longest_ring = self.room.longest_ring.min(plan::longest_ring(self.length(degree)?));
            Some(Capacity { slots, longest_ring, size })
        });
        for layout in &mut costs.layouts {
            layout.point *= self.scales[0];
            layout.convolution *= self.scales[1];
        }
        costs
    }

    pub fn too_little_memory(&self) -> Error {
        let (p, degree) = (self.info.exponent, Grid::new(6).degree());
        let least = self.room.bytes(stage2::reservation(degree, degree + 1)) as f64;
        let needed = (least * self.size(degree).unwrap_or(1.0) / 1e6).ceil();
        Error::Input(format!(
            "P-1's stage 2 needs at least {needed} MB of memory for M{p}, and has {} MB: free \
             some, raise --memory, or make B2 equal to B1 for stage 1 alone",
            self.memory / 1_000_000
        ))
    }

    /// Makes the lease's next engine one that can run `layout`.
    pub fn aim(&self, layout: &Layout, lease: &mut Lease) {
        let degree = layout.grid.degree();
        lease.close();
        lease.request.length = self.length(degree).filter(|&words| words > 0);
        (lease.request.terms, lease.request.tune) = (degree + 1, false);
    }

    /// The ring that the engine has reserved for `layout`, and its bytes. If it has none, the next
    /// layout is a smaller one.
    pub fn reserve(
        &mut self,
        engine: &mut dyn Engine,
        layout: &Layout,
        site: &Site,
    ) -> Result<Option<(u32, u64)>> {
        let (room, degree) = (engine.room()?, layout.grid.degree());
        if site.options.memory.is_none() {
            // Another program may have started since.
            self.memory = self.memory.min(room.spare + room.fixed);
        }
        let others = stage2::reservation(degree, 0).others;
        let free = room.slots(self.memory).saturating_sub(others.into());
        let ring = free.min(layout.ring.min(room.longest_ring).into()) as u32;
        let reservation = stage2::reservation(degree, ring);
        let bytes = room.bytes(reservation);
        if 2 * ring <= layout.ring + degree {
            self.memory = self.memory / 10 * 9;
        } else if engine.reserve(reservation)? {
            return Ok(Some((ring, bytes)));
        } else {
            self.tell(site, News::Shrinking { bytes });
            self.memory = bytes / 4 * 3;
        }
        Ok(None)
    }

    /// Times the layout that the model likes best, and corrects the model by it.
    fn time_stage_2(&mut self, wish: Wish, site: &Site, lease: &mut Lease) -> Watched<()> {
        let first = lease.request.clone();
        loop {
            let costs = self.costs();
            let chosen = wish.choose(self.info.exponent, &costs).map(|(bounds, _)| bounds);
            let best = chosen.filter(|b| b.b2 > b.b1).and_then(|bounds| costs.best(bounds));
            let Some((layout, _)) = best.filter(|&(_, seconds)| seconds > WORTH_TIMING) else {
                break;
            };
            self.aim(layout, lease);
            let timed = lease.retry(|engine| {
                let Some((ring, _)) = self.reserve(engine, layout, site)? else { return Ok(None) };
                let rest = &mut |engine: &mut dyn Engine| rest_or_leave(engine, site, 0);
                Ok(Some((ring, stage2::time(engine, layout.grid.degree(), ring, rest)?)))
            })?;
            if let Some((ring, [point, convolution])) = timed {
                let (squaring, spacing) = (self.squaring, layout.grid.spacing as u32);
                self.tell(site, News::Timed { squaring, point, convolution, spacing, ring });
                self.scales = [point / layout.point, convolution / layout.convolution];
                break;
            }
        }
        if lease.request != first {
            lease.close();
            lease.request = first;
        }
        Ok(())
    }
}

/// Waits for the engine, in work that a stop or a pause can throw away.
pub fn rest_or_leave(engine: &mut dyn Engine, site: &Site, iteration: u64) -> Attempt<()> {
    settle(engine, iteration)?;
    let must_leave = site.observer.stopping() || site.observer.pausing();
    if must_leave { Err(Trouble::Stopped) } else { Ok(()) }
}
