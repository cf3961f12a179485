//! A search in the checked loop. Each batch carries its own checks, so a check of the loop only
//! has to note how far the search has come.

use crate::device::Sifter;
use crate::primality::{Attempt, Kind};
use crate::residue::Exponent;
use crate::run::{Checking, Loaded, Slice, Stage, Steps};
use crate::rundir::checkpoint::Checkpoint;
use crate::trial::depth::squaring_work;
use crate::trial::{Search, Span};

/// No machine will ever finish a search that has more.
const MOST_ITERATIONS: u64 = 1 << 62;

/// A search, with its goal.
pub struct Hunt {
    pub search: Search,
    pub span: Span,
}

/// An iteration of trial factoring is the work that takes about as long as a squaring. So its time
/// grows with the exponent as a test's does, which is what `status` assumes.
pub fn iterations(p: Exponent, span: Span) -> u64 {
    let work = Search::new(p, span.from).work_left(span.to);
    ((work / squaring_work(p)).ceil() as u64).clamp(1, MOST_ITERATIONS)
}

impl Hunt {
    pub fn is_over(&self) -> bool {
        self.search.covers(self.span.to)
            || self.span.ends_at_factor && !self.search.factors.is_empty()
    }

    /// It is the last only once the search is over.
    fn iteration(&self) -> u64 {
        let (p, Span { from, to, .. }) = (self.search.exponent, self.span);
        let done = Search::new(p, from).work_left(to) - self.search.work_left(to);
        let end = iterations(p, self.span);
        if self.is_over() { end } else { ((done / squaring_work(p)) as u64).min(end - 1) }
    }

    pub fn note_in(&self, checkpoint: &mut Checkpoint) {
        checkpoint.kind = Kind::Trial(self.span);
        checkpoint.end = iterations(checkpoint.exponent, self.span);
        checkpoint.reach(self.iteration());
        checkpoint.set_details(&self.search.stored());
    }
}

impl Stage for Hunt {
    type Tool = Sifter;

    /// The batches since the checkpoint have passed their checks, so after trouble only the one
    /// that failed is done again.
    fn load<'a>(&'a mut self, sifter: &'a mut Sifter, from: &Checkpoint) -> Loaded<'a> {
        Ok(Some(Box::new(Sifting { hunt: self, sifter, follows_trouble: from.errors.total() > 0 })))
    }
}

struct Sifting<'a> {
    hunt: &'a mut Hunt,
    sifter: &'a mut Sifter,
    /// Whether the lease has yet to hear that the device works again.
    follows_trouble: bool,
}

impl Steps for Sifting<'_> {
    fn advance(&mut self, _limit: u64) -> Attempt<Slice> {
        let Hunt { search, span } = &mut *self.hunt;
        let ((part, first), known) = (search.next(self.sifter.processor()), search.factors.len());
        let findings = self.sifter.sift(part, first, search.work_left(span.to))?;
        search.accept(part, &findings);
        let wants_check = std::mem::take(&mut self.follows_trouble) || search.factors.len() > known;
        Ok(Slice { iteration: self.hunt.iteration(), roundoff: 0.0, wants_check })
    }

    fn check(&mut self, checkpoint: &mut Checkpoint) -> Attempt<Checking> {
        self.hunt.note_in(checkpoint);
        Ok(Checking::Passed)
    }
}
