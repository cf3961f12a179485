//! Keeping a running test's values for its proof, within the disk that there is.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use super::points::{self, Powers};
use super::residues::Residues;
use crate::error::{Error, Result};
use crate::event::{Event, Observer, Shortage};
use crate::residue::Residue;
use crate::run::Hooks;
use crate::sys::background;

/// Disk left for checkpoints, in residues. Losing a proof's power is better than losing work.
const CHECKPOINT_ROOM: u64 = 16;

/// The most memory for values that wait for a disk to come back.
const MOST_WAITING_BYTES: usize = 512 << 20;

pub struct Collector<'a> {
    residues: Residues,
    power: u32,
    least: u32,
    points: Vec<u64>,
    /// The values that are not on disk yet.
    waiting: Vec<(u64, Arc<Residue>)>,
    /// The write of the last of them.
    writing: Option<Receiver<Result<()>>>,
    /// Why they wait.
    trouble: Option<Error>,
    observer: &'a dyn Observer,
}

impl<'a> Collector<'a> {
    /// Chooses the highest power among `powers` that the residues kept before iteration `reached`,
    /// the cap in bytes and the free disk allow.
    pub fn new(
        residues: Residues,
        powers: Powers,
        cap: Option<u64>,
        reached: u64,
        observer: &'a dyn Observer,
    ) -> Self {
        let (p, Powers { wanted, least }) = (residues.exponent, powers);
        let mut this = Self {
            residues,
            power: 0,
            least,
            points: Vec::new(),
            waiting: Vec::new(),
            writing: None,
            trouble: None,
            observer,
        };
        this.set_power(wanted);
        let size = p.bytes() as u64;
        this.lower_while(Shortage::SmallExponent, |c| c.power > points::highest_power(p));
        this.lower_while(Shortage::Cap, |c| cap.is_some_and(|cap| size << c.power > cap));
        let missing = Shortage::NotKept(this.residues.folder().into());
        this.lower_while(missing, |c| !c.residues.suffice(c.power, reached));
        this.lower_while(Shortage::Disk, |c| {
            let ahead = c.points.iter().filter(|&&k| k > reached && !c.residues.has(k)).count();
            // A disk may be cleared again, but residues that are given up stay lost.
            let at_stake = c.power == least && c.points.iter().any(|&k| c.residues.has(k));
            let short = ahead > 0 && !at_stake && !c.has_room(ahead as u64);
            if short {
                c.residues.discard(c.power - 1);
            }
            short
        });
        if let Some(Err(error)) = (this.power > 0).then(|| this.residues.prepare()) {
            this.lower_while(Shortage::Unwritable(error), |_| reached == 0);
        }
        if this.power > 0 {
            let (power, folder) = (this.power, this.residues.folder().into());
            observer.tell(Event::ProofPlanned { power, bytes: size << power, folder });
        }
        this
    }

    fn set_power(&mut self, power: u32) {
        self.power = if power < self.least { 0 } else { power };
        self.points = points::of_power(self.residues.exponent, self.power);
    }

    fn lower_while(&mut self, cause: Shortage, mut too_high: impl FnMut(&Self) -> bool) {
        let before = self.power;
        while self.power > 0 && too_high(self) {
            self.set_power(self.power - 1);
        }
        if self.power < before {
            self.observer.tell(Event::ProofLowered { from: before, to: self.power, cause });
        }
    }

    /// Whether `count` more residues leave room for the proof and for checkpoints.
    fn has_room(&self, count: u64) -> bool {
        let residues = count + u64::from(self.power + 1) + CHECKPOINT_ROOM;
        (self.residues.free_bytes)(self.residues.folder())
            >= residues * self.residues.exponent.bytes() as u64
    }

    /// Gives up the highest level, which is half of the disk in use.
    fn shrink(&mut self, cause: Shortage) {
        let before = self.power;
        self.lower_while(cause, |c| c.power == before);
        (self.power..before).rev().for_each(|level| self.residues.discard(level));
        self.waiting.retain(|(k, _)| self.points.binary_search(k).is_ok());
    }

    /// Waits until every value is on disk, and gives the power that is left.
    pub fn power(&mut self) -> Result<u32> {
        self.sync();
        self.trouble.clone().map_or(Ok(self.power), Err)
    }
}

impl Hooks for Collector<'_> {
    fn next_point(&self, after: u64) -> Option<u64> {
        self.points.get(self.points.partition_point(|&k| k <= after)).copied()
    }

    /// Starts to write the value at point `k`. A full disk costs power, but never the whole proof.
    fn point(&mut self, k: u64, value: Residue) {
        self.sync();
        while self.power > self.least && !self.has_room(1) {
            self.shrink(Shortage::Disk);
        }
        if let Some(cause) = self.trouble.clone()
            && self.waiting.len() * self.residues.exponent.bytes() > MOST_WAITING_BYTES
        {
            self.shrink(Shortage::Unwritable(cause));
        }
        if self.points.binary_search(&k).is_ok() {
            let (residues, value) = (self.residues.clone(), Arc::new(value));
            self.waiting.retain(|&(earlier, _)| earlier != k);
            self.waiting.push((k, Arc::clone(&value)));
            // Whatever keeps this from being written, `sync` tries again and tells.
            self.writing = background::start(move || residues.save(k, &value)).ok();
        }
    }

    fn sync(&mut self) {
        if self.writing.take().is_some_and(|write| write.recv() == Ok(Ok(()))) {
            self.waiting.pop();
        }
        let earlier = self.trouble.take();
        while let Some((k, value)) = self.waiting.last() {
            if let Err(error) = self.residues.save(*k, value) {
                if earlier.is_none() {
                    self.observer.tell(Event::Warning(error.clone()));
                }
                self.trouble = Some(error);
                return;
            }
            self.waiting.pop();
        }
    }
}

impl Drop for Collector<'_> {
    fn drop(&mut self) {
        self.sync();
    }
}
