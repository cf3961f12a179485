//! P-1 as a kind of job.

use rug::Integer;

use super::gcd::Gcd;
use super::planning::{is_as_asked, plan};
use super::run::{Pm1Run, SLOW_GCD};
use super::save::{KIND, judge, peek, revise, standing};
use crate::engine::Processor;
use crate::error::{Error, Halt, Result, Watched};
use crate::event::Event;
use crate::factoring::factors::divides;
use crate::factoring::standing::{Outcome, Standing};
use crate::factoring::{Bounds, News, Wish, stage1};
use crate::gimps::result::ResultLine;
use crate::gimps::worktodo;
use crate::jobs::options::Options;
use crate::jobs::site::Site;
use crate::jobs::work::{Finished, Remains, Work};
use crate::primality::Kind;
use crate::residue::Exponent;
use crate::rundir::checkpoint::Checkpoint;

pub struct Pm1 {
    pub p: Exponent,
    pub wish: Wish,
    pub known: Vec<Integer>,
    pub before_test: bool,
}

impl Pm1 {
    /// The options fill in the bounds that the job leaves open.
    fn wish(&self, options: &Options) -> Wish {
        let Wish { b1, b2, .. } = self.wish;
        let b1 = b1.or(options.b1.filter(|&ours| b2.is_none_or(|b2| ours <= b2)));
        let b2 = b2.or(options.b2.filter(|&ours| self.wish.b1.is_none_or(|b1| b1 <= ours)));
        Wish { b1, b2, ..self.wish }
    }

    /// The device's part. Gives false if it has paused.
    fn compute(&self, run: &mut Pm1Run) -> Watched<bool> {
        let lease = &mut run.site.settings.lease(self.p, run.site.observer);
        if self.before_test {
            // The test that follows is the longer part of the line.
            run.site.settings.keep_up(lease, Processor::Host, self.p.into());
        }
        let speeds = &mut plan(run, self.wish(run.site.options), lease)?;
        revise(&mut run.checkpoint, |standing, _| {
            standing.b1_named |= self.wish.b1.is_some() && !self.before_test;
            standing.before_test = self.before_test;
        });
        run.compute(speeds, lease)
    }

    /// A driver that cannot run P-1's kernels may well run the test's.
    fn advised(&self, halt: Halt) -> Halt {
        match halt {
            Halt::Error(Error::Device(cause)) if self.before_test => {
                Error::Device(format!("{cause}; `--no-pm1` goes straight to the test")).into()
            }
            Halt::Stopped | Halt::Interrupted(_) | Halt::Aside(_) | Halt::Error(_) => halt,
        }
    }

    /// The GCDs. A factor from stage 1 is the result, however far stage 2 has come meanwhile.
    fn sift(&self, run: &mut Pm1Run) -> Watched<Outcome> {
        judge(&mut run.checkpoint).map_err(|_| {
            Error::Storage("P-1's residues have changed in this computer's memory".into())
        })?;
        let (now, start) =
            (standing(&run.checkpoint), |n| Gcd::start(n, &run.checkpoint, &self.known));
        let first = run.first_gcd.take().map(Ok).or_else(|| (!now.sifted).then(|| start(1)));
        let second = (now.bounds.b2 > now.bounds.b1 && now.is_computed()).then(|| start(2));
        let mut outcome = Outcome { factors: Vec::new(), stage: 1 };
        for (stage, gcd) in [(1, first), (2, second)] {
            if let Some(gcd) = gcd.filter(|_| outcome.factors.is_empty()) {
                let factors =
                    gcd?.wait(run.site.observer)?.iter().map(Integer::to_string).collect();
                outcome = Outcome { factors, stage };
            }
        }
        Ok(outcome)
    }
}

impl Work for Pm1 {
    fn kind(&self) -> Kind {
        KIND
    }

    /// The iterations of stage 1. Before B1 is chosen, it is taken to be the usual.
    fn iterations(&self) -> u64 {
        stage1::bits(self.p, self.wish.b1.unwrap_or(u64::from(self.p) / 200)) as u64
    }

    fn is_answered_by(&self, result: &ResultLine) -> bool {
        let went_as_far = result.b1 >= self.wish.b1 && result.b2.or(result.b1) >= self.wish.b2;
        result.worktype == KIND.worktype() && (went_as_far || !result.factors.is_empty())
    }

    fn check(&self, options: &Options) -> Result<()> {
        let Self { p, ref known, .. } = *self;
        if p.get() == 2 || p.factor().is_some() {
            return Err(Error::Input(format!("P-1 needs an odd prime exponent, and {p} is none")));
        }
        if !known.is_empty()
            && (known.iter().any(|f| *f <= 1) || !divides(&known.iter().product(), p))
        {
            return Err(Error::Input(format!(
                "the known factors are no proper divisor of 2^{p} - 1"
            )));
        }
        self.wish(options).validate()
    }

    fn is_ended_by_a_factor(&self) -> bool {
        self.before_test && self.known.is_empty()
    }

    /// A test's line goes on without the P-1 that it asks for, if that would not pay.
    fn waiver(&self, Options { dir, b1, b2, .. }: &Options) -> Option<Event> {
        let is_wanted =
            b1.or(*b2).is_some() || peek(dir, self.p).is_some() || self.wish.pays(self.p);
        (self.before_test && !is_wanted).then_some(Event::Factoring(self.p, News::Waived))
    }

    /// After P-1 with no factor, a test's line stays and no longer asks for it.
    fn line_after(&self, line: &str) -> Option<String> {
        self.before_test.then(|| worktodo::with_pm1_done(line).unwrap_or(line.into()))
    }

    fn perform(&self, site: &Site) -> Watched<Option<Finished>> {
        let checkpoint = site.resume(Checkpoint::new(self.p, KIND, 0), &judge)?;
        let saved = standing(&checkpoint);
        let run =
            &mut Pm1Run { site, checkpoint, known: &self.known, first_gcd: None, iterations: 0 };
        let is_computed = saved.is_sound()
            && saved.is_computed()
            && is_as_asked(&saved, self.wish(site.options), &self.known);
        if !is_computed && !self.compute(run).map_err(|halt| self.advised(halt))? {
            return Ok(None);
        }
        if standing(&run.checkpoint).outcome.is_none() {
            if self.p.get() >= SLOW_GCD && !run.has_factor() {
                run.tell(News::OnHost);
                // Only what is on disk can be left to another thread.
                let is_stored =
                    || peek(&site.options.dir, self.p) == Some(standing(&run.checkpoint));
                if site.settings.hands_over && is_stored() {
                    return Ok(None);
                }
            }
            let outcome = Some(self.sift(run)?);
            revise(&mut run.checkpoint, |now, _| (now.outcome, now.sweep) = (outcome, None));
            site.save(&mut run.checkpoint);
            // With none, the queue would take the result for one that it has seen before.
            run.iterations = run.iterations.max(1);
        }
        let Standing { bounds, known_factors, outcome, transform, b1_named, .. } =
            standing(&run.checkpoint);
        let Outcome { factors, stage } = outcome.expect("the GCDs are taken");
        run.checkpoint.transform = transform;
        let mut done = Finished::at(&run.checkpoint, run.iterations);
        done.remains.keep |= site.options.keep || (b1_named && factors.is_empty());
        let (b1, b2) = (Some(bounds.b1), (stage == 2).then_some(bounds.b2));
        done.line = ResultLine { b1, b2, known_factors, ..done.line.with_factors(factors) };
        Ok(Some(done))
    }

    /// Of the runs that are kept so that B1 can be raised, the one with the highest B1 stays.
    fn clear(&self, site: &Site, remains: &Remains) -> Result<()> {
        let kept = || site.folder.kept(KIND, &judge, site.observer).ok().flatten();
        let is_best =
            |ours: Standing| kept().is_none_or(|kept| standing(&kept).leg.to <= ours.leg.to);
        if remains.keep && peek(&site.options.dir, self.p).is_some_and(is_best) {
            site.folder.keep_last(KIND)?;
        }
        site.retire(KIND, false)
    }
}

/// Deletes the saves of a P-1 that was to come before a test, which has now ended without it.
pub fn forget_before_test(site: &Site) -> Result<()> {
    let saved = peek(&site.options.dir, site.folder.exponent);
    saved.iter().filter(|run| run.before_test).try_for_each(|_| site.retire(KIND, false))
}

/// What `status` says of a saved run.
pub fn note(checkpoint: &Checkpoint) -> String {
    let now @ Standing { bounds: Bounds { b1, b2 }, .. } = standing(checkpoint);
    let stage = match (now.is_in_stage_1(), now.is_computed()) {
        (true, _) => "stage 1",
        (_, false) => "stage 2",
        (_, true) => "the GCD",
    };
    format!("{stage}, with B1={b1}, B2={b2}")
}
