//! The values kept on disk for a proof, one file per point.
//!
//! Version 1 of a file: the line `lltest residue 1 <p> <iteration>`, the packed residue, and the
//! SHA-256 of both.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use super::{points, sharing};
use crate::error::{Error, Result};
use crate::files::{self, disk, read_start, sealed};
use crate::gimps::owl;
use crate::residue::{Exponent, Residue};
use crate::rundir::names;

const MAGIC: &str = "lltest residue ";
const PROOF: &str = "proof";

/// More than any version's header and hash take.
const MOST_EXTRA_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Residues {
    pub exponent: Exponent,
    /// The run directory.
    dir: PathBuf,
    /// The folders of lltest's own. New residues go to the first.
    ours: Vec<PathBuf>,
    /// Those of PRPLL or gpuowl are used where they lie: a copy would take as much disk again.
    theirs: Vec<PathBuf>,
    /// Tells the room at a path. A test can pose as a small disk.
    pub(super) free_bytes: fn(&Path) -> u64,
}

impl Residues {
    /// The residues of a test, under `spaces` and the run directory `dir`, in that order.
    pub fn new(exponent: Exponent, dir: &Path, spaces: &[PathBuf]) -> Self {
        let spaces = || spaces.iter().map(PathBuf::as_path).chain([dir]);
        let ours =
            spaces().map(|space| names::folder(space, exponent).join(names::RESIDUES)).collect();
        let theirs = spaces().map(|space| owl::proof_folder(space, exponent)).collect();
        Self { exponent, dir: dir.into(), ours, theirs, free_bytes: disk::free_bytes }
    }

    pub fn folder(&self) -> &Path {
        &self.ours[0]
    }

    /// Where the proof waits until it is published.
    pub fn proof_path(&self) -> PathBuf {
        self.folder().join(PROOF)
    }

    fn header(&self, k: u64) -> String {
        format!("{MAGIC}1 {} {k}\n", self.exponent)
    }

    /// The files that may hold this point, and whether each is ours.
    fn files(&self, k: u64) -> impl Iterator<Item = (PathBuf, bool)> {
        let all = self.ours.iter().map(|f| (f, true)).chain(self.theirs.iter().map(|f| (f, false)));
        all.map(move |(folder, ours)| (folder.join(k.to_string()), ours)).filter(|(path, _)| {
            use io::ErrorKind::{NotADirectory, NotFound};
            // What cannot be looked at just now may well be there.
            let may_be = |cause: io::Error| !matches!(cause.kind(), NotFound | NotADirectory);
            fs::metadata(path)
                .map_or_else(may_be, |file| file.len() >= self.exponent.bytes() as u64)
        })
    }

    pub fn has(&self, k: u64) -> bool {
        self.files(k).next().is_some()
    }

    /// The highest power for which some have been kept.
    pub fn power_in_use(&self) -> Option<u32> {
        (1..=points::highest_power(self.exponent))
            .rfind(|power| self.has(points::span(self.exponent, power - 1)))
    }

    /// `None` if it is missing or damaged. One that cannot be read is an error, since that may pass.
    pub fn load(&self, k: u64) -> Result<Option<Residue>> {
        for (path, ours) in self.files(k) {
            let read = || read_start(&path, self.exponent.bytes() + MOST_EXTRA_BYTES);
            let again = |_| (thread::sleep(Duration::from_millis(200)), read()).1;
            let bytes = read().or_else(again).or_else(again).map_err(|cause| {
                let error = Error::storage("read", &path, &cause);
                Error::Storage(format!("{error}; delete it to do without it"))
            })?;
            let value = match sealed::open(&bytes) {
                _ if !ours => owl::parse_proof_residue(self.exponent, &bytes),
                Ok(content) if sealed::version(MAGIC, content) > Some(1) => {
                    return Err(Error::later(&path));
                }
                content => {
                    let body = content.ok().and_then(|c| c.strip_prefix(self.header(k).as_bytes()));
                    body.and_then(|body| Residue::from_bytes(self.exponent, body))
                }
            };
            // No power of 3 is zero, but a failing device's read may be.
            if let Some(value) = value.filter(|value| !value.is_zero()) {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Whether enough are there for a proof of this `power`, of a test that has `reached` so far.
    pub fn suffice(&self, power: u32, reached: u64) -> bool {
        let mut passed = points::of_power(self.exponent, power);
        passed.retain(|&k| k <= reached);
        // The odd one that is missing can be done without or recomputed.
        let missing = passed.iter().filter(|&&k| !self.has(k)).count();
        missing <= if power < 3 { 0 } else { (passed.len() / 16).max(1) }
    }

    /// Creates the folder, with those above it.
    pub fn prepare(&self) -> Result<()> {
        files::create_folders(self.folder())
            .map_err(|cause| Error::storage("create", self.folder(), &cause))?;
        sharing::join(self.folder(), &self.dir)
    }

    pub fn save(&self, k: u64, value: &Residue) -> Result<()> {
        // A failure shows in the write.
        let _ = files::create_folder(self.folder());
        sealed::write(
            &self.folder().join(k.to_string()),
            &[self.header(k).as_bytes(), &value.to_bytes()],
        )
    }

    /// Frees the disk that only a proof with a middle of this level needs.
    pub fn discard(&self, level: u32) {
        let folders: Vec<_> =
            self.ours.iter().filter(|f| !sharing::has_others(f, &self.dir)).collect();
        let still_needed = points::of_power(self.exponent, level);
        for k in points::of_level(self.exponent, level) {
            if still_needed.binary_search(&k).is_err() {
                folders.iter().for_each(|folder| drop(fs::remove_file(folder.join(k.to_string()))));
            }
        }
    }

    /// The files in one of our folders that a finished test no longer needs. Where another run
    /// directory uses the residues too, that is only the note of our use.
    fn removable(&self, folder: &Path) -> Vec<PathBuf> {
        let is_free = !sharing::has_others(folder, &self.dir);
        // A damaged residue still has its length.
        let is_residue = |name: &str, length, start: &[u8]| {
            let whole =
                |k| (self.header(k).len() + self.exponent.bytes() + sealed::HASH_BYTES) as u64;
            is_free
                && name
                    .parse()
                    .is_ok_and(|k| start.starts_with(MAGIC.as_bytes()) || length == whole(k))
        };
        let mut files = disk::recognise(folder, is_residue);
        files.extend(disk::temporary(folder).into_iter().filter(|_| is_free));
        files.extend(sharing::own_note(folder, &self.dir));
        files
    }

    /// The same for each folder that this run directory is known to use, and where no proof waits.
    pub fn spent(&self) -> Vec<Vec<PathBuf>> {
        let mut folders = self.ours.clone();
        folders
            .retain(|folder| sharing::is_used(folder, &self.dir) && !folder.join(PROOF).exists());
        folders.dedup_by_key(|folder| crate::sys::real_path(folder).ok());
        folders.iter().map(|folder| self.removable(folder)).collect()
    }

    /// Deletes those of a finished test.
    pub fn clear(&self) {
        for folder in &self.ours {
            let unwanted =
                Some(folder.join(PROOF)).filter(|_| !sharing::has_others(folder, &self.dir));
            disk::discard(&[self.removable(folder), Vec::from_iter(unwanted)].concat());
            let _ = folder.parent().map(fs::remove_dir);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_and_any_damage_is_noticed() {
        let (dir, p) = (tempfile::tempdir().unwrap(), Exponent::new(127).unwrap());
        let residues = Residues::new(p, dir.path(), &[]);
        residues.prepare().unwrap();
        let fixture = include_bytes!("../../tests/fixtures/proof-residue-v1");
        let value = (0..64).fold(Residue::new(p, 3), |x, _| x.squared());
        residues.save(64, &value).unwrap();
        let path = dir.path().join("127/residues/64");
        assert_eq!(fs::read(&path).unwrap(), fixture);
        assert_eq!(residues.load(64), Ok(Some(value)));
        for at in 0..fixture.len() {
            let mut bytes = fixture.to_vec();
            bytes[at] ^= 1;
            fs::write(&path, bytes).unwrap();
            assert_eq!(residues.load(64), Ok(None), "{at}");
        }
    }
}
