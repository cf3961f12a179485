//! What PRP, LL and Cert share.

use std::path::Path;

use super::pm1;
use super::prpll::takeover;
use super::site::Site;
use super::work::{Finished, Remains};
use crate::device::Lease;
use crate::error::{Result, Watched};
use crate::files::disk;
use crate::gimps::result::ResultLine;
use crate::primality::{Job, Kind, Shift, Test};
use crate::run::{End, Hooks, Sequence};
use crate::rundir::checkpoint::{Checkpoint, folder};

/// Runs `job` from `checkpoint`. Gives its final checkpoint and a result with the fields that every
/// kind has, unless it pauses first.
pub fn run(
    job: &Job,
    mut checkpoint: Checkpoint,
    site: &Site,
    lease: &mut Lease,
    hooks: &mut dyn Hooks,
) -> Watched<Option<(Checkpoint, Finished)>> {
    let iterations = job.end() - checkpoint.latest().iteration;
    let stage = &mut Sequence::new(job, &checkpoint, site.folder, site.settings, lease, hooks)?;
    lease.refine();
    let show = |source: &Path, now: &Checkpoint, pace| site.show_squarings(source, now, 0, pace);
    if site.run(&show, stage, &mut checkpoint, lease)? != End::Done {
        return Ok(None);
    }
    let mut done = Finished::at(&checkpoint, iterations);
    if checkpoint.kind == Kind::Ll {
        done.line.errors.gerbicz.take_if(|count| *count == 0);
        done.line.errors.others.insert("Jacobi".into(), checkpoint.errors.jacobi);
    }
    Ok(Some((checkpoint, done)))
}

/// Whether the residue of a result is that of the final checkpoint of this kind, if that is there.
pub fn bears_out(line: &ResultLine, kind: Kind, site: &Site) -> bool {
    let test = match line.residue_type {
        Some(residue_type) => Test::Prp { residue_type, factors: Vec::new() },
        None => Test::Ll { shift: Shift::Any },
    };
    let job = Job { exponent: site.folder.exponent, test };
    let contradicts = |last: &Checkpoint| {
        let res64 = || format!("{:016x}", job.verdict(&last.verified).residue.res64());
        (last.kind, last.verified.iteration) == (kind, job.end())
            && line.res64.as_ref().is_some_and(|claimed| *claimed != res64())
    };
    job.validate().is_ok() && !folder::peek(&site.options.dir, job.exponent).iter().any(contradicts)
}

/// Deletes what a PRP or LL test has left. Another program's saves go only with a line of the
/// queue, without which nobody will resume from them.
pub fn clear(site: &Site, remains: &Remains) -> Result<()> {
    site.retire(remains.kind, remains.keeps_checkpoints())?;
    if site.source.is_some() && !remains.keeps_checkpoints() {
        let (dir, p) = (&site.options.dir, site.folder.exponent);
        disk::discard(&takeover::files(dir, p, remains.kind == Kind::Prp));
    }
    pm1::forget_before_test(site)
}
