//! Trial factoring from its work line to its result.

use std::path::Path;

use super::stage::{Hunt, iterations};
use crate::device::Sifter;
use crate::engine::Processor;
use crate::engine::gmp::host_seconds;
use crate::error::{Error, Result, Watched};
use crate::gimps::progress;
use crate::gimps::result::ResultLine;
use crate::jobs::options::Options;
use crate::jobs::site::Site;
use crate::jobs::work::{Finished, Remains, Work};
use crate::primality::Kind;
use crate::residue::Exponent;
use crate::run::End;
use crate::rundir::checkpoint::{Checkpoint, folder};
use crate::trial::depth::Speed;
use crate::trial::{Host, Search, Span};

pub struct Trial {
    pub p: Exponent,
    pub span: Span,
}

fn search_in(checkpoint: &Checkpoint) -> Option<Search> {
    Search::restored(checkpoint.exponent, checkpoint.details()?)
}

/// The bounds of each unfinished search of `p` that is a job of its own.
pub fn saved_spans(dir: &Path, p: Exponent) -> impl Iterator<Item = Span> {
    folder::peek(dir, p).into_iter().filter_map(|saved| {
        let Kind::Trial(span) = saved.kind else { return None };
        (!span.ends_at_factor).then_some(span)
    })
}

/// What `status` says of a saved search.
pub fn note(checkpoint: &Checkpoint, Span { from, to, ends_at_factor }: Span) -> Option<String> {
    let search = search_in(checkpoint)?;
    let found = search.factors.iter().map(|factor| format!(", with the factor {factor}"));
    let purpose =
        ends_at_factor.then(|| format!(", as the first step of `lltest {}`", search.exponent));
    Some(format!("2^{from} to 2^{to}{}", found.chain(purpose).collect::<String>()))
}

impl Trial {
    fn result(&self, search: &Search, checkpoint: &Checkpoint) -> ResultLine {
        let Span { from, to, .. } = self.span;
        let factors = search.factors.iter().filter(|&f| f >> to == 0).map(u128::to_string);
        // A search that has ended at a factor claims no level that it has not touched.
        let bithi = if search.covers(to) { to } else { search.touched() };
        let mut line = ResultLine {
            bitlo: Some(from),
            bithi: Some(bithi),
            rangecomplete: Some(search.covers(bithi)),
            counts: Some(search.counts),
            ..ResultLine::ours(self.p, self.kind().worktype(), checkpoint.saved_at)
        };
        let errors = checkpoint.errors.device;
        line.errors.others.extend((errors > 0).then(|| ("device".into(), errors)));
        line.with_factors(factors.collect())
    }
}

impl Work for Trial {
    fn kind(&self) -> Kind {
        Kind::Trial(self.span)
    }

    fn iterations(&self) -> u64 {
        iterations(self.p, self.span)
    }

    fn is_answered_by(&self, result: &ResultLine) -> bool {
        let Span { from, to, .. } = self.span;
        let covers = |(low, high)| low <= from && to <= high;
        result.worktype == self.kind().worktype()
            && (result.rangecomplete == Some(true) || !result.factors.is_empty())
            && result.bitlo.zip(result.bithi).is_some_and(covers)
    }

    fn check(&self, _: &Options) -> Result<()> {
        let Self { p, span } = *self;
        let refusal = |q| {
            Error::Input(format!("trial factoring needs a prime exponent, and {q} divides {p}"))
        };
        p.factor().map_or_else(|| span.validate(), |q| Err(refusal(q)))
    }

    fn perform(&self, site: &Site) -> Watched<Option<Finished>> {
        let (&Self { p, span }, settings) = (self, site.settings);
        let judge = |found: &mut Checkpoint| match search_in(found) {
            Some(search) if search.from == span.from => Ok(true),
            _ => Err("its header contradicts itself"),
        };
        let mut checkpoint = site.resume(Checkpoint::new(p, self.kind(), 0), &judge)?;
        let search = search_in(&checkpoint).unwrap_or_else(|| Search::new(p, span.from));
        let (hunt, mut done) = (&mut Hunt { search, span }, 0);
        // A save that already holds the answer is left as it is. It may be of a longer search.
        if !hunt.is_over() || checkpoint.details.is_null() {
            hunt.note_in(&mut checkpoint);
            let start = checkpoint.verified.iteration;
            while !hunt.is_over() && Host::is_quicker_for(&hunt.search) {
                Host::finish_part(&mut hunt.search)?;
            }
            hunt.note_in(&mut checkpoint);
            if hunt.is_over() {
                site.save(&mut checkpoint);
            } else {
                let lease = &mut settings.lease::<Sifter>(p, site.observer);
                // The squarings that would take the host as long.
                let left = hunt.search.work_left(span.to) / Speed::HOST.work / host_seconds(p);
                settings.keep_up(lease, checkpoint.ran_on.unwrap_or(Processor::Host), left as u64);
                let show = |_: &Path, now: &Checkpoint, pace: f64| {
                    let done = now.verified.iteration as f64;
                    let (bits, share) = ((span.from, span.to), done / now.end as f64);
                    progress::show_trial(&site.options.dir, p, bits, share, done * pace)
                };
                if site.run(&show, hunt, &mut checkpoint, lease)? != End::Done {
                    return Ok(None);
                }
            }
            done = checkpoint.end - start;
        }
        let mut finished = Finished::at(&checkpoint, done);
        (finished.line, finished.remains.kind) =
            (self.result(&hunt.search, &checkpoint), self.kind());
        finished.remains.keep |= site.options.keep;
        Ok(Some(finished))
    }

    /// The save of a longer search from the same bound stays, to go on from.
    fn clear(&self, site: &Site, remains: &Remains) -> Result<()> {
        let Span { from, to, ends_at_factor } = self.span;
        let is_longer = |saved: Span| saved.from == from && saved.to > to;
        if !ends_at_factor && saved_spans(&site.options.dir, self.p).any(is_longer) {
            progress::clear(&site.options.dir, self.p);
            return Ok(());
        }
        site.retire(self.kind(), remains.keeps_checkpoints())
    }
}
