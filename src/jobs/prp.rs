//! The probable-prime test of 2^p - 1 or a cofactor, and its proof.

use std::path::Path;

use rug::Integer;

use super::options::Options;
use super::prpll::takeover;
use super::sequence;
use super::site::Site;
use super::work::{Finished, Remains, Work};
use crate::error::{Error, Halt, Result, Watched};
use crate::event::Event;
use crate::files::atomic;
use crate::gimps::result::{Proof, ResultLine};
use crate::primality::{Job, Kind, Test};
use crate::proof::file::Header;
use crate::proof::points::{self, Powers};
use crate::proof::{self, Built, Collector, Residues};
use crate::residue::Exponent;
use crate::rundir::checkpoint::{Checkpoint, Remembered, folder};
use crate::rundir::names::{self, DOUBT};

pub struct Prp {
    job: Job,
    residue_type: u8,
    factors: Vec<Integer>,
}

impl Prp {
    pub fn new(exponent: Exponent, residue_type: u8, factors: &[String]) -> Self {
        let factors: Vec<Integer> = factors.iter().flat_map(|factor| factor.parse()).collect();
        let test = Test::Prp { residue_type, factors: factors.clone() };
        Self { job: Job { exponent, test }, residue_type, factors }
    }

    fn known_factors(&self) -> Vec<String> {
        self.factors.iter().map(ToString::to_string).collect()
    }

    /// Our checkpoint, or another program's save if that is further on.
    fn resume(&self, site: &Site) -> Watched<(Checkpoint, Residues)> {
        let (job, Site { options, folder, .. }) = (&self.job, *site);
        let mut ours = folder.load(job, site.observer)?;
        let residues = options.residues(&ours);
        find_proof_dir(job.exponent, ours.options.as_ref(), options)?;
        // The checkpoints get their share of the disk before the proof does.
        if ours.latest().iteration < job.end() {
            folder.check_space(&ours)?;
        }
        // Our own export is a little ahead of us.
        let reached = takeover::exported_iteration(&ours);
        let theirs = takeover::import(job, &mut ours, reached, Some(&residues), site)?;
        theirs.iter().try_for_each(|theirs| folder.save(theirs))?;
        Ok((theirs.unwrap_or(ours), residues))
    }
}

/// Fails if the `--proof-dir` that a test remembers from `earlier` is gone. It is not created anew:
/// its disk may only be unmounted.
fn find_proof_dir(p: Exponent, earlier: Option<&Remembered>, options: &Options) -> Result<()> {
    let now = options.over(earlier);
    let space = earlier.and_then(|earlier| earlier.proof_dirs.first());
    let space =
        space.filter(|&space| now.proof_dirs.first() == Some(space) && now.proof != Some(0));
    match space.map(|space| options.dir.join(space)) {
        Some(space) if !names::folder(&space, p).is_dir() => Err(Error::Storage(format!(
            "the proof residues of M{p} are gone from {}: mount it, name their new place with \
             --proof-dir, or go on without a proof by --proof 0",
            space.display()
        ))),
        _ => Ok(()),
    }
}

/// Says why a begun test of `p` will have no proof, or fails if it cannot go on at all.
pub fn outlook(p: Exponent, options: &Options) -> Result<Option<String>> {
    let Some(saved) = folder::glance(&options.dir, p, Kind::Prp) else { return Ok(None) };
    find_proof_dir(p, saved.options.as_ref(), options)?;
    let (now, reached) =
        (options.over(saved.options.as_ref()), saved.tip.unwrap_or(saved.verified));
    let residues = options.residues_under(p, &now.proof_dirs);
    let Powers { wanted, least } = Powers::new(now.proof.unwrap_or(points::default_power(p)), true);
    // A finished test gives its residues up once it has its proof.
    let is_lost = wanted > 0 && reached + 1 < u64::from(p) && !residues.suffice(least, reached);
    let folder = residues.folder().display();
    Ok(is_lost.then(|| format!("it will have no proof, since residues are missing from {folder}")))
}

fn in_doubt(folder: &Path) -> Error {
    Error::Failed(format!(
        "the proof fails at every power, so the test may be wrong, and nothing is reported: delete \
         {} to test again from the start, or only its {DOUBT} to try the proof again",
        folder.display()
    ))
}

impl Work for Prp {
    fn kind(&self) -> Kind {
        Kind::Prp
    }

    fn iterations(&self) -> u64 {
        self.job.end()
    }

    fn is_ended_by_a_factor(&self) -> bool {
        self.factors.is_empty()
    }

    fn is_answered_by(&self, result: &ResultLine) -> bool {
        result.worktype == self.kind().worktype()
            && result.known_factors == self.known_factors()
            && result.residue_type.is_none_or(|kind| kind == self.residue_type)
    }

    fn check(&self, _: &Options) -> Result<()> {
        self.job.validate()
    }

    fn perform(&self, site: &Site) -> Watched<Option<Finished>> {
        let (Self { job, .. }, Site { observer, folder, .. }) = (self, *site);
        let (p, doubt) = (job.exponent, folder.path().join(DOUBT));
        if doubt.exists() {
            return Err(in_doubt(folder.path()).into());
        }
        let (mut start, residues) = self.resume(site)?;
        let mut remembered = site.options.over(start.options.as_ref());
        // A test from elsewhere, or from release 0.1.0, tells its power by its residues.
        let usual = points::default_power(p);
        let wanted =
            remembered.proof.unwrap_or_else(|| usual.max(residues.power_in_use().unwrap_or(0)));
        let powers = Powers::new(wanted, site.source.is_some() || usual > 0);
        let reached = start.latest().iteration;
        let mut kept =
            Collector::new(residues.clone(), powers, remembered.proof_cap, reached, observer);
        if !self.factors.is_empty() {
            remembered.factors = self.known_factors();
        }
        start.options = Some(remembered);

        let lease = &mut site.settings.lease(p, observer);
        let outcome = sequence::run(job, start, site, lease, &mut kept);
        if matches!(outcome, Err(Halt::Stopped) | Ok(None)) {
            // Residues that still wait for their disk are lost with this run.
            kept.power()?;
        }
        let Some((last, mut done)) = outcome? else { return Ok(None) };
        let verdict = job.verdict(&last.verified);
        let low_bits = Integer::from(verdict.residue.value().keep_bits_ref(2048));
        done.remains.prime = done.line.judge(&verdict);
        done.line.res2048 = Some(format!("{low_bits:0512x}"));
        done.line.residue_type = Some(self.residue_type);
        done.line.known_factors = self.known_factors();

        if let Err(error) = folder.confirm() {
            return Ok(Some(Finished { snag: Some(error), ..done }));
        }
        let mut prove = || {
            let power @ 1.. = kept.power()? else { return Ok(None) };
            observer.tell(Event::Proving { exponent: p, power });
            let (header, end) =
                (Header::new(p, &self.factors, power), job.final_residue(&last.verified));
            proof::build(&header, powers.least, &end, &residues, lease)
        };
        match prove() {
            Ok(built) => {
                done.proof = built.as_ref().map(|_| residues.proof_path());
                done.line.proof = built.map(|Built { power, md5 }| Proof::new(power, md5));
            }
            Err(halt @ (Halt::Stopped | Halt::Interrupted(_))) => return Err(halt),
            Err(Halt::Error(Error::Failed(_))) => {
                let error = in_doubt(folder.path());
                // Without the note, the next run only comes to the same end more slowly.
                let _ = atomic::replace(&doubt, &[error.to_string().as_bytes(), b"\n"]);
                return Err(error.into());
            }
            Err(Halt::Error(Error::Storage(cause))) => {
                let advice = "the result waits for its proof, unless --proof 0 is given";
                done.snag = Some(Error::Storage(format!("{cause}; {advice}")));
            }
            Err(Halt::Error(error) | Halt::Aside(error)) => done.snag = Some(error),
        }
        Ok(Some(done))
    }

    fn clear(&self, site: &Site, remains: &Remains) -> Result<()> {
        sequence::clear(site, remains)?;
        if !remains.keep {
            remains.residues(self.job.exponent, site.options).clear();
        }
        Ok(())
    }
}
