//! The steps that put a recorded result before the world: the proof, the line, the queue.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::lock::FileLock;
use super::pool;
use super::workfile::WorkFile;
use crate::error::{Error, Halt, Result, Watched};
use crate::event::Event;
use crate::files::{self, Place, atomic, disk, record};
use crate::gimps::result::{ResultLine, Status};
use crate::gimps::worktodo::Assignment;
use crate::gimps::{autoprimenet, results};
use crate::jobs::{self, Remains, Site};
use crate::residue::Exponent;
use crate::rundir::checkpoint::folder;
use crate::rundir::names;
use crate::sys;

pub fn results_file(&Site { options, source, .. }: &Site) -> PathBuf {
    match (&options.results, &options.pool) {
        (Some(path), _) => path.clone(),
        (_, Some(pool)) => autoprimenet::results_file(pool, None),
        _ => autoprimenet::results_file(&options.dir, source),
    }
}

/// What would keep a result from its file should not wait days to show.
pub fn prepare(site: &Site) -> Watched<()> {
    let path = &results_file(site);
    if site.options.results.is_some() {
        let folder = files::folder_of(path);
        pool::confirm(&site.options.dir, folder)?;
        let opened = files::create_folders(folder).and_then(|()| files::append(path));
        opened.map_err(|cause| Error::storage("write", path, &cause))?;
    }
    if results::is_utf16(path) {
        open_results(path, site)?;
    }
    Ok(())
}

fn open_results(path: &Path, site: &Site) -> Watched<FileLock> {
    let lock = FileLock::acquire(path, site.observer)?;
    if results::is_utf16(path) {
        results::recode(path)?;
        site.observer.tell(Event::Recoded(path.into()));
    }
    Ok(lock)
}

/// The results of `p` in the run directory, the pool and the job's own results file.
pub fn earlier_results(p: Exponent, site: &Site) -> Vec<(PathBuf, String, ResultLine)> {
    let (own, folders) = (results_file(site), site.options.folders());
    let others = folders.flat_map(|folder| results::list(folder)).filter(|file| *file != own);
    let read =
        |file: PathBuf| results::read(&file, p).into_iter().map(move |(a, b)| (file.clone(), a, b));
    [own.clone()].into_iter().chain(others).flat_map(read).collect()
}

/// The record of a finished job, with all that is left to do.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Ending {
    pub assignment: Assignment,
    pub line: String,
    pub results: Place,
    /// The bytes of the results file in which the same line is another job's.
    pub results_length: u64,
    /// Where the verified proof waits, and where it goes.
    pub proof: Option<(Place, Place)>,
    /// The work file that the job came from, and how many of its lines asked for this work.
    pub source: Option<(Place, usize)>,
    /// Whether the result is out and the line removed.
    #[serde(default)]
    pub published: bool,
    #[serde(flatten)]
    pub remains: Remains,
    /// Version 1 has the result in words too, and no hash.
    #[serde(default, skip_serializing)]
    pub summary: String,
}

pub fn record_path(assignment: &Assignment, site: &Site) -> PathBuf {
    names::result_record(site.folder.path(), jobs::of(assignment).kind().name())
}

impl Ending {
    /// What the line says. A record keeps only the text, which must be published byte for byte.
    pub fn result(&self) -> Box<ResultLine> {
        ResultLine::parse(&self.line).unwrap_or_default().into()
    }

    pub fn save(&self, site: &Site) -> Result<()> {
        site.folder.confirm()?;
        record::write(&record_path(&self.assignment, site), self)
    }

    pub fn withdraw(&self, site: &Site) -> Result<()> {
        disk::remove(&record_path(&self.assignment, site))
    }

    /// Publishes the proof and the result, and takes the job off the queue. If the proof is lost
    /// and the job can be done `again`, it withdraws the record instead, and gives false.
    pub fn publish(&mut self, site: &Site, again: bool) -> Watched<bool> {
        if self.published {
            return Ok(true);
        }
        let (dir, p) = (&site.options.dir, self.assignment.exponent);
        let file = &dir.join(&self.results);
        let proof = self.proof.as_ref().map(|(_, to)| dir.join(to));
        let confirm = || {
            site.folder.confirm()?;
            let mut places = [&**file].into_iter().chain(proof.as_deref().map(files::folder_of));
            places.try_for_each(|place| pool::confirm(dir, files::folder_of(place)))
        };
        confirm()?;
        // AutoPrimeNet leaves an assignment open if it sees a factoring result while the line is
        // there.
        let is_factoring = matches!(self.result().status, Some(Status::Factor | Status::NoFactor));
        let held = if is_factoring { self.open_source(site)? } else { None };
        let lock = open_results(file, site)?;
        // The lock may have taken days.
        confirm()?;
        let proven = self.move_proof(site).map_err(Halt::Aside)?;
        if !results::has(file, &self.line, self.results_length)? {
            if let Some((waiting, _)) = self.proof.take_if(|_| !proven) {
                let again = again && !folder::begun(dir, p).is_empty();
                site.observer.tell(Event::ProofGone { path: dir.join(waiting), again });
                if again {
                    return Ok(self.withdraw(site).map(|()| false)?);
                }
                self.line = ResultLine { proof: None, ..*self.result() }.to_json();
                self.save(site)?;
            }
            if results::append(file, &self.line)? {
                site.observer.tell(Event::Torn(file.clone()));
            }
        }
        drop(lock);
        if let Some(file) = held.map_or_else(|| self.open_source(site), |file| Ok(Some(file)))? {
            self.remove_line(file)?;
        }
        self.published = true;
        // It only guards against a results file that is put away before the record goes.
        let _ = self.save(site);
        Ok(true)
    }

    /// Gives whether the proof that the line names is now in its place, or there is none.
    fn move_proof(&self, site: &Site) -> Result<bool> {
        let Some(((waiting, usual), proof)) = self.proof.as_ref().zip(self.result().proof) else {
            return Ok(true);
        };
        let [waiting, usual] = [waiting, usual].map(|place| site.options.dir.join(place));
        // A cofactor's proof and the whole number's have the same usual name.
        let stem = usual.file_stem().unwrap_or_default().display();
        let other = usual
            .with_file_name(format!("{stem}-{}.proof", proof.md5.get(..8).unwrap_or_default()));
        let is_ours = |path| md5(path).map(|md5| md5.is_some_and(|md5| md5 == proof.md5));
        if !(is_ours(&usual)? || is_ours(&other)?) {
            if !is_ours(&waiting)? {
                return Ok(false);
            }
            move_file(&waiting, if usual.exists() { &other } else { &usual })?;
        }
        disk::remove(&waiting)?;
        if !self.remains.keep {
            // They have served, and the result may need their room.
            let residues = self.remains.residues(self.assignment.exponent, site.options);
            (0..proof.power).for_each(|level| residues.discard(level));
        }
        Ok(true)
    }

    /// The work file, if it had the job's line.
    fn open_source(&self, site: &Site) -> Watched<Option<WorkFile>> {
        let Some((path, 1..)) = &self.source else { return Ok(None) };
        WorkFile::open(&site.options.dir.join(path), site.observer).map(Some)
    }

    fn remove_line(&self, mut file: WorkFile) -> Watched<()> {
        let copies = self.source.as_ref().map_or(0, |&(_, copies)| copies);
        let lines = file.find(&self.assignment);
        let ours = lines.first().filter(|(_, job)| {
            lines.len() >= copies || (job.aid.is_some() && job.aid == self.assignment.aid)
        });
        if let Some((line, _)) = ours {
            file.strike(line, &self.assignment, !self.result().factors.is_empty())?;
        }
        Ok(())
    }
}

/// `None` if there is no such file.
fn md5(path: &Path) -> Result<Option<String>> {
    let digest = || {
        let (mut file, mut md5, mut buffer) = (File::open(path)?, Md5::new(), vec![0; 1 << 16]);
        while let count @ 1.. = file.read(&mut buffer)? {
            md5.update(&buffer[..count]);
        }
        Ok(hex::encode(md5.finalize()))
    };
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    digest().map(Some).or_else(|cause: io::Error| match cause.kind() {
        NotFound | NotADirectory | IsADirectory => Ok(None),
        _ => Err(Error::storage("read", path, &cause)),
    })
}

/// AutoPrimeNet must never see half a proof, and notices one only when it is renamed into `proof/`
/// from outside.
fn move_file(from: &Path, to: &Path) -> Result<()> {
    let folder = files::folder_of(to);
    let is_far = |cause: &io::Error| cause.kind() == io::ErrorKind::CrossesDevices;
    let moved = match files::create_folder(folder).and_then(|()| sys::rename(from, to)) {
        Err(cause) if is_far(&cause) => {
            let bytes = fs::read(from).map_err(|cause| Error::storage("read", from, &cause))?;
            match atomic::attempt_via(files::folder_of(folder), to, &[&bytes]) {
                // `proof/` is a disk of its own.
                Err(cause) if is_far(&cause) => atomic::attempt(to, &[&bytes]),
                copied => copied,
            }
        }
        moved => moved.and_then(|()| sys::sync_folder(folder)),
    };
    moved.map_err(|cause| Error::storage("write", to, &cause))
}
