//! `DIR/P/`: the checkpoints of one exponent, and the lock that keeps them to one process.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::Checkpoint;
use super::format::{self, CheckpointHeader};
use super::hold::Hold;
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::files::disk::{self, free_bytes, remove, set_aside};
use crate::files::record::{self, Stored};
use crate::files::sealed::Unreadable;
use crate::files::{self, atomic, read_start};
use crate::primality::{Errors, Job, Kind, State};
use crate::residue::Exponent;
use crate::rundir::names::{self, FINISHED};
use crate::sys;

/// Checkpoints kept of each job.
const KEEP: usize = 3;

/// Says whether a job can go on from a checkpoint, which it may adjust, or why that is damaged.
pub type Judge<'a> = &'a dyn Fn(&mut Checkpoint) -> std::result::Result<bool, &'static str>;

/// Holds the lock until it is dropped or the process dies.
#[derive(Debug)]
pub struct Folder {
    pub exponent: Exponent,
    path: PathBuf,
    hold: Mutex<Hold>,
}

impl Folder {
    /// `None` if another process is working on this exponent in `dir`.
    pub fn lock(dir: &Path, exponent: Exponent) -> Result<Option<Self>> {
        let path = names::folder(dir, exponent);
        let hold = Hold::take(&path)?;
        hold.iter().flat_map(|_| disk::temporary(&path)).for_each(|file| drop(remove(&file)));
        Ok(hold.map(|hold| Self { exponent, path, hold: hold.into() }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails if the path no longer leads to this folder, as after a move.
    pub fn confirm(&self) -> Result<()> {
        self.hold.lock().unwrap_or_else(PoisonError::into_inner).renew()
    }

    /// The newest checkpoint of the same kind as `start` that the `judge` accepts, or else `start`.
    /// Damaged ones are reported and renamed to `*.bad`.
    pub fn resume(
        &self,
        start: Checkpoint,
        judge: Judge,
        observer: &dyn Observer,
    ) -> Result<Checkpoint> {
        let mut found = self.newest(&self.path, start.kind, judge, observer)?.unwrap_or(start);
        found.errors = self.load_errors(&found, observer);
        Ok(found)
    }

    /// As [`Folder::resume`], among the checkpoints that ended jobs have left.
    pub fn kept(
        &self,
        kind: Kind,
        judge: Judge,
        observer: &dyn Observer,
    ) -> Result<Option<Checkpoint>> {
        self.newest(&self.path.join(FINISHED), kind, judge, observer)
    }

    fn newest(
        &self,
        folder: &Path,
        kind: Kind,
        judge: Judge,
        observer: &dyn Observer,
    ) -> Result<Option<Checkpoint>> {
        let mut damaged = false;
        for (_, path) in series(folder, &kind.stem())? {
            let reason = match read(&path, self.exponent)? {
                Ok(found)
                    if (found.exponent, found.kind.stem()) != (self.exponent, kind.stem()) =>
                {
                    "it belongs to another test"
                }
                Ok(mut found) => match judge(&mut found) {
                    Ok(true) => return Ok(Some(found)),
                    Ok(false) => continue,
                    Err(reason) => reason,
                },
                Err(Unreadable::Damaged(reason)) => reason,
                Err(Unreadable::Later) => return Err(Error::later(&path)),
            };
            set_aside(&path)?;
            observer.tell(Event::Damaged { path, reason: reason.into() });
            damaged = true;
        }
        if damaged {
            observer.tell(Event::StartingOver);
        }
        Ok(None)
    }

    /// The newest sound checkpoint of a test, or else its start.
    pub fn load(&self, job: &Job, observer: &dyn Observer) -> Result<Checkpoint> {
        self.load_without(job, None, observer)
    }

    /// As [`Folder::load`], but the checkpoints that rest on the state `wrong` count as damaged.
    pub fn load_without(
        &self,
        job: &Job,
        wrong: Option<&State>,
        observer: &dyn Observer,
    ) -> Result<Checkpoint> {
        let judge = |found: &mut Checkpoint| {
            let State { iteration, ref value, ref product, .. } = *found.verified;
            if (value.len(), product.len()) != found.kind.widths() {
                return Err("its header contradicts itself");
            } else if Some(&*found.verified) == wrong {
                return Err("its state fails the check");
            }
            // Some residue types of PRP end one iteration before the others.
            found.end = job.end();
            found.tip.take_if(|tip| tip.iteration > job.end());
            Ok(iteration <= job.end())
        };
        self.resume(Checkpoint::start(job), &judge, observer)
    }

    /// Publishes a checkpoint, and only then removes an older one.
    pub fn save(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.confirm()?;
        let stem = checkpoint.kind.stem();
        let mut older = series(&self.path, &stem)?;
        let serial = older.first().map_or(1, |(serial, _)| u64::from(*serial) + 1);
        let path = self.path.join(names::checkpoint(&stem, serial));
        atomic::replace(&path, &[&checkpoint.to_bytes()])?;
        // Saves between two checks share a verified state. Should that be wrong, one checkpoint
        // with an earlier state is left.
        let differs = |(_, path): &(u32, PathBuf)| {
            header(path).is_some_and(|old| old.verified != checkpoint.verified.iteration)
        };
        if let Some(at @ 2..) = older.iter().position(differs) {
            older.swap(KEEP - 2, at);
        }
        older.iter().skip(KEEP - 1).try_for_each(|(_, path)| remove(path))
    }

    /// Refuses to start a job whose checkpoints, like this one, would not fit.
    pub fn check_space(&self, like: &Checkpoint) -> Result<()> {
        self.check_fit(like, free_bytes(&self.path))
    }

    fn check_fit(&self, like: &Checkpoint, free_bytes: u64) -> Result<()> {
        let State { value, product, .. } = &*like.verified;
        let each = 2 * (value.len() + product.len()) * like.exponent.bytes();
        let present = series(&self.path, &like.kind.stem())?.len().min(KEEP);
        match ((each * (KEEP + 1 - present)) as u64).saturating_sub(free_bytes) {
            0 => Ok(()),
            lacking => Err(Error::Storage(format!(
                "the disk that holds {} is too full: checkpoints need {} MB more",
                self.path.display(),
                lacking.div_ceil(1_000_000)
            ))),
        }
    }

    /// Records errors at once, without making a sick device's work a checkpoint.
    pub fn save_errors(&self, kind: Kind, errors: &Errors) -> Result<()> {
        self.confirm().and_then(|()| record::write(&self.errors_path(kind), errors))
    }

    /// The counts that were recorded since `checkpoint` was saved, or else its own.
    pub fn load_errors(&self, checkpoint: &Checkpoint, observer: &dyn Observer) -> Errors {
        let (path, own) = (self.errors_path(checkpoint.kind), checkpoint.errors);
        match record::read::<Errors>(&path) {
            Ok(Stored::Sealed(found) | Stored::Unsealed(found)) if found.total() <= own.total() => {
            }
            Ok(Stored::Sealed(found)) => return found,
            // The release that wrote no hash wrote no options either.
            Ok(Stored::Unsealed(found)) if checkpoint.options.is_none() => return found,
            Ok(Stored::Missing) => (),
            Ok(Stored::Unsealed(_) | Stored::Damaged) => observer.tell(match set_aside(&path) {
                Ok(()) => Event::Damaged { path, reason: "its SHA-256 does not match".into() },
                Err(error) => Event::Warning(error),
            }),
            Err(error) => observer.tell(Event::Warning(error)),
        }
        own
    }

    fn errors_path(&self, kind: Kind) -> PathBuf {
        self.path.join(names::error_counts(&kind.stem()))
    }

    /// Ends a job whose result is on disk. With `keep`, its checkpoints move to `finished/`.
    pub fn retire(&self, kind: Kind, keep: bool) -> Result<()> {
        remove(&self.errors_path(kind))?;
        let finished = self.path.join(FINISHED);
        // The final checkpoint goes last, so that a kill leaves the job finished or forgotten.
        for (_, path) in series(&self.path, &kind.stem())?.iter().rev() {
            if keep {
                let target = finished.join(path.file_name().unwrap_or_default());
                files::create_folder(&finished)
                    .and_then(|()| sys::rename(path, &target))
                    .map_err(|cause| Error::storage("move", path, &cause))?;
            } else {
                remove(path)?;
            }
        }
        Ok(())
    }

    /// Deletes the saves of every unfinished job, and gives whether there were any.
    pub fn discard(&self) -> Result<bool> {
        let stems = begun(files::folder_of(&self.path), self.exponent);
        for stem in &stems {
            remove(&self.path.join(names::error_counts(stem)))?;
            series(&self.path, stem)?.iter().try_for_each(|(_, path)| remove(path))?;
        }
        remove(&self.path.join(names::DOUBT)).map(|()| !stems.is_empty())
    }

    /// Ends a job whose last checkpoint is to be the only one of its kind in `finished/`.
    pub fn keep_last(&self, kind: Kind) -> Result<()> {
        if let [_, older @ ..] = &series(&self.path, &kind.stem())?[..] {
            let kept = series(&self.path.join(FINISHED), &kind.stem())?;
            older.iter().chain(&kept).try_for_each(|(_, path)| remove(path))?;
        }
        self.retire(kind, true)
    }
}

/// Whether a process is working on `p` in `dir`. It creates nothing.
pub fn is_locked(dir: &Path, p: Exponent) -> bool {
    files::is_locked(&names::folder(dir, p).join(names::LOCK))
}

/// The stem of each job of `p` that has a checkpoint in `dir`, sound or not.
pub fn begun(dir: &Path, p: Exponent) -> std::collections::BTreeSet<String> {
    let files = files::list(&names::folder(dir, p));
    files.filter_map(|(name, _)| Some(names::split_checkpoint(&name)?.0.into())).collect()
}

/// Reads no more than a checkpoint of `p` can hold.
fn read(path: &Path, p: Exponent) -> Result<std::result::Result<Checkpoint, Unreadable>> {
    let most = format::most_bytes(p);
    let bytes = read_start(path, most + 1).map_err(|cause| Error::storage("read", path, &cause))?;
    Ok(match format::header(&bytes) {
        _ if bytes.len() <= most => Checkpoint::from_bytes(&bytes),
        header => header.and(Err(Unreadable::Damaged("it is too long"))),
    })
}

/// The newest sound checkpoint of each unfinished job of `p`. It takes no lock and changes nothing.
pub fn peek(dir: &Path, p: Exponent) -> Vec<Checkpoint> {
    let newest = |stem: &String| {
        let read = |(_, path): (u32, PathBuf)| read(&path, p).ok()?.ok();
        let all = series(&names::folder(dir, p), stem).ok()?;
        all.into_iter().filter_map(read).find(|found| found.exponent == p)
    };
    begun(dir, p).iter().filter_map(newest).collect()
}

/// The header of the newest checkpoint of this kind. It is quick to read, since it is not checked.
pub fn glance(dir: &Path, p: Exponent, kind: Kind) -> Option<CheckpointHeader> {
    header(&series(&names::folder(dir, p), &kind.stem()).ok()?.first()?.1)
}

fn header(path: &Path) -> Option<CheckpointHeader> {
    format::header(&read_start(path, format::MAX_HEADER_BYTES).ok()?).ok()
}

/// The checkpoints that ended jobs of `p` have left, with their kinds.
pub fn finished(dir: &Path, p: Exponent) -> Vec<(PathBuf, Kind)> {
    let named = |name: &str, _, _: &[u8]| names::split_checkpoint(name).is_some();
    let files = disk::recognise(&names::folder(dir, p).join(FINISHED), named).into_iter();
    files.filter_map(|path| header(&path).map(|header| (path, header.kind))).collect()
}

/// The checkpoints and records of `p` that have been set aside, and can still be told to be ours.
pub fn damaged(dir: &Path, p: Exponent) -> Vec<PathBuf> {
    disk::recognise(&names::folder(dir, p), |name, _, start| {
        let marks = [r#"{"version":2,"gerbicz""#, r#"{"version":2,"assignment""#];
        name.ends_with(".bad")
            && (format::is_ours(start)
                || marks.iter().any(|mark| start.starts_with(mark.as_bytes())))
    })
}

/// One job's checkpoints with their serial numbers, newest first.
fn series(folder: &Path, stem: &str) -> Result<Vec<(u32, PathBuf)>> {
    let entries = match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|cause| Error::storage("list", folder, &cause))?,
    };
    let serial = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let (own, serial) = names::split_checkpoint(name.to_str()?)?;
        (own == stem).then(|| (serial, entry.path()))
    };
    let mut found: Vec<_> = entries.iter().filter_map(serial).collect();
    found.sort_unstable_by(|a, b| b.cmp(a));
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primality::Test;

    #[test]
    fn a_test_needs_room_for_four_checkpoints() {
        let dir = tempfile::tempdir().unwrap();
        let job = Job { exponent: Exponent::new(136_279_841).unwrap(), test: Test::PRP };
        let (folder, start) =
            (Folder::lock(dir.path(), job.exponent).unwrap().unwrap(), &Checkpoint::start(&job));
        let refusal = folder.check_fit(start, 200_000_000).unwrap_err();
        assert!(refusal.exit_status() == 4 && refusal.to_string().contains("73 MB more"));
        fs::write(folder.path().join("prp-00000001.ckpt"), "").unwrap();
        assert_eq!(folder.check_fit(start, 210_000_000), Ok(()));
    }
}
