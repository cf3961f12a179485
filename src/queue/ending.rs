//! From a job to exactly one result, wherever the process is killed.
//!
//! The result line and all that is left to do are first written to a record in the exponent's
//! folder. Each later step can be repeated without harm, and the record is deleted last, so
//! whoever locks the folder and finds one just does the steps again. Nothing is published without
//! a record. If it is damaged, the final checkpoint gives the result again, and the results files
//! tell whether that is already out.

use std::fs;

use super::publish::{self, Ending, earlier_results, record_path};
use super::workfile::WorkFile;
use crate::error::{Error, Halt, Result, Watched};
use crate::event::Event;
use crate::factoring::factors::divides;
use crate::files::record::{self, Stored};
use crate::files::{Place, disk};
use crate::gimps::result::ResultLine;
use crate::gimps::results;
use crate::gimps::worktodo::Assignment;
use crate::jobs::{self, Finished, Site};
use crate::rundir::names;
use crate::sys;

/// Takes jobs of one exponent to their ends, each after the first only if the one before found a
/// prime. Gives the iterations that this took, or `None` if a job has paused. A job from a work
/// file may be left to be claimed again.
pub fn complete(assignments: &[Assignment], site: &Site) -> Watched<Option<u64>> {
    let _awake = sys::stay_awake();
    let (mut endings, mut iterations) = (Vec::<Ending>::new(), 0);
    // Settling may remove the very line that was claimed.
    if settle(site).map_err(aside)? && site.source.is_some() {
        return Ok(Some(0));
    }
    for assignment in assignments {
        if endings.last().is_some_and(|before| !before.remains.prime) {
            break;
        }
        let mut left = Ending::left_for(assignment, site).map_err(aside)?;
        if left.is_none() {
            publish::prepare(site)?;
            if is_done_already(assignment, site, endings.is_empty())?
                || is_needless(assignment, site)?
            {
                return Ok(Some(0));
            }
        }
        site.observer.tell(Event::Begun((assignment.exponent, jobs::of(assignment).kind())));
        // A second round makes a proof again that was lost while it waited.
        for again in [true, false] {
            let mut ending = match left.take() {
                Some(ending) => ending,
                None => match jobs::of(assignment).perform(site).map_err(aside)? {
                    Some(finished) => {
                        iterations += finished.iterations;
                        Ending::record(assignment.clone(), finished, site)?
                    }
                    None => return Ok(None),
                },
            };
            let published = ending.publish(site, again);
            if published != Ok(false) {
                site.observer.tell(ending.finished());
                published?;
                endings.push(ending);
                break;
            }
        }
    }
    if endings.len() > 1 && endings.iter().any(|ending| !ending.remains.prime) {
        site.observer.tell(Event::Disagreement);
    }
    // Only now, so that a run stopped during a later job finds the earlier ones finished.
    endings
        .iter()
        .try_for_each(|ending| ending.close(site))
        .map_err(|error| aside(error.into()))?;
    Ok(Some(iterations))
}

/// Only a device's failure is that of every job.
fn aside(halt: Halt) -> Halt {
    match halt {
        Halt::Error(error) if !matches!(error, Error::Device(_)) => Halt::Aside(error),
        halt => halt,
    }
}

/// Does whatever a killed process left undone of its jobs from work files, if there was any.
pub fn settle(site: &Site) -> Watched<bool> {
    let mut endings = Ending::all(site)?;
    endings.retain(|ending| ending.source.is_some());
    endings.iter_mut().try_for_each(|ending| ending.settle(site))?;
    Ok(!endings.is_empty())
}

/// Removes a line whose ID has its result. For the `first` job of a command line, only tells of one.
fn is_done_already(assignment: &Assignment, site: &Site, first: bool) -> Watched<bool> {
    let (p, work) = (assignment.exponent, jobs::of(assignment));
    let Some(source) = site.source else {
        if let Some((file, _, result)) = first.then(|| earlier_results(p, site).pop()).flatten() {
            site.observer.tell(Event::Repeating { file, result: result.into() });
        }
        return Ok(false);
    };
    let earlier = assignment.aid.iter().flat_map(|_| earlier_results(p, site));
    let mut answers = earlier
        .filter(|(.., result)| assignment.has_id(&result.aid) && work.is_answered_by(result));
    // A finished job goes the whole way, which also clears its files.
    let finished = || jobs::saved(&site.options.dir, p).any(|saved| saved.iteration == saved.end);
    let Some((.., result)) = answers.next().filter(|_| !finished()) else { return Ok(false) };
    let mut file = WorkFile::open(source, site.observer)?;
    if let Some((twin, _)) =
        file.find(assignment).first().filter(|(_, job)| job.aid == assignment.aid)
        && file.strike(twin, assignment, !result.factors.is_empty())?
    {
        site.observer.tell(Event::AlreadyDone(result.into()));
    }
    Ok(true)
}

/// Strikes off a job from a work file that a known factor has settled, or that is not worth doing.
fn is_needless(assignment: &Assignment, site: &Site) -> Watched<bool> {
    let (Some(source), p, work) = (site.source, assignment.exponent, jobs::of(assignment)) else {
        return Ok(false);
    };
    let results = work.is_ended_by_a_factor().then(|| earlier_results(p, site));
    let mut factors = results.into_iter().flatten().flat_map(|(.., result)| result.factors);
    let factor = factors.find(|factor| factor.parse().is_ok_and(|factor| divides(&factor, p)));
    let factored = factor.map(|factor| Event::Factored { exponent: p, factor });
    let has_factor = factored.is_some();
    let Some(reason) = factored.or_else(|| work.waiver(site.options)) else { return Ok(false) };
    let mut file = WorkFile::open(source, site.observer)?;
    if let Some((line, _)) = file.find(assignment).first() {
        file.strike(line, assignment, has_factor)?;
    }
    site.observer.tell(reason);
    Ok(true)
}

impl Ending {
    /// Damaged records are set aside.
    fn all(site: &Site) -> Result<Vec<Self>> {
        let mut endings = Vec::new();
        for path in names::result_records(site.folder.path()) {
            match record::read::<Self>(&path)? {
                Stored::Sealed(ending) => endings.push(ending),
                Stored::Unsealed(ending) if ending.is_consistent(site) => endings.push(ending),
                Stored::Missing => (),
                Stored::Unsealed(_) | Stored::Damaged => {
                    disk::set_aside(&path)?;
                    let reason = "its job gives the result again when it is next run".into();
                    site.observer.tell(Event::Damaged { path, reason });
                }
            }
        }
        Ok(endings)
    }

    /// The record of this very job from the command line. Those in its way are settled.
    fn left_for(assignment: &Assignment, site: &Site) -> Watched<Option<Self>> {
        for mut ending in Self::all(site)? {
            if site.source.is_none() && ending.assignment == *assignment {
                return Ok(Some(ending));
            }
            if record_path(&ending.assignment, site) == record_path(assignment, site) {
                ending.settle(site)?;
            }
        }
        Ok(None)
    }

    /// A result that cannot be recorded is shown all the same.
    fn record(assignment: Assignment, finished: Finished, site: &Site) -> Watched<Self> {
        let (Finished { mut line, proof, remains, iterations, snag }, options) =
            (finished, site.options);
        (line.user, line.computer) = (options.user.clone(), options.computer.clone());
        line.aid = assignment.aid.clone();
        let proof = proof.zip(line.proof.as_ref()).map(|(waiting, proof)| {
            let folder = options.pool.as_ref().unwrap_or(&options.dir).join(names::PROOFS);
            let path = folder.join(format!("{}-{}.proof", line.exponent, proof.power));
            (options.place(&waiting), options.place(&path))
        });
        let mut ending = Self {
            assignment,
            line: line.to_json(),
            results: options.place(&publish::results_file(site)),
            results_length: 0,
            proof,
            source: None,
            published: false,
            remains,
            summary: String::new(),
        };
        let recorded = match snag {
            Some(error) => Err(aside(error.into())),
            None => ending
                .place(line, iterations == 0, site)
                .and_then(|()| ending.save(site).map_err(Halt::Aside)),
        };
        if recorded.is_err() {
            site.observer.tell(ending.finished());
        }
        recorded.map(|()| ending)
    }

    /// Finds the job's line, and whether its result is out, as it may be if it is made `again`.
    fn place(&mut self, mut line: ResultLine, again: bool, site: &Site) -> Watched<()> {
        let (options, assignment) = (site.options, &mut self.assignment);
        site.folder.confirm()?;
        if let Some(path) = site.source {
            // AutoPrimeNet may have registered the job while it ran.
            let lines = WorkFile::open(path, site.observer)?.find(assignment);
            line.aid = lines.first().and_then(|(_, job)| job.aid.clone()).or(line.aid);
            (assignment.aid, self.line) = (line.aid.clone(), line.to_json());
            self.source = Some((options.place(path), lines.len()));
        }
        let work = jobs::of(assignment);
        let is_ours = |old: &ResultLine| {
            let same_run = again && work.iterations() > 0 && old.timestamp == line.timestamp;
            (same_run || assignment.has_id(&old.aid))
                && work.is_answered_by(old)
                && (&old.res64, &old.sha3_hash) == (&line.res64, &line.sha3_hash)
        };
        let file = options.dir.join(&self.results);
        match earlier_results(assignment.exponent, site).into_iter().find(|(.., old)| is_ours(old))
        {
            Some((file, text, old)) => {
                (self.results, self.line) = (options.place(&file), text);
                self.proof
                    .take_if(|_| old.proof.map(|old| old.md5) != line.proof.map(|new| new.md5));
            }
            // Two quick jobs can have the same line, down to the second.
            None if results::has(&file, &self.line, 0) == Ok(true) => {
                self.results_length = fs::metadata(&file).map_or(0, |file| file.len());
            }
            None => (),
        }
        Ok(())
    }

    fn finished(&self) -> Event {
        Event::Finished { result: self.result(), line: self.line.clone() }
    }

    fn close(&self, site: &Site) -> Result<()> {
        site.folder.confirm()?;
        let source = self.source.as_ref().map(|(path, _)| path.as_ref());
        jobs::of(&self.assignment).clear(&Site { source, ..*site }, &self.remains)?;
        self.withdraw(site)
    }

    fn settle(&mut self, site: &Site) -> Watched<()> {
        let is_queued = |(path, _): &(Place, _)| {
            let file = WorkFile::open(&site.options.dir.join(path), site.observer);
            file.is_ok_and(|file| !file.find(&self.assignment).is_empty())
        };
        if self.publish(site, self.source.as_ref().is_some_and(is_queued))? {
            site.observer.tell(Event::Settled(self.result()));
            self.close(site)?;
        }
        Ok(())
    }
}
