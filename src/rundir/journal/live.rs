//! Who is at work in a run directory.
//!
//! Each worker holds `NAME.lock` for as long as it lives, and says in `NAME.json` what it is doing.
//! Other processes ask things of it by files such as `NAME.stop`, which so end with the worker.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::notes::{self, NOTE_BYTES, from_json, overwrite, to_json};
use crate::engine::DeviceChoice;
use crate::error::{Error, Result};
use crate::files::{self, atomic, disk};
use crate::residue::Exponent;
use crate::rundir::names::JOURNAL;
use crate::sys;

/// A job in a worker's hands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Live {
    pub exponent: Exponent,
    pub worktype: String,
    pub card: Option<String>,
    pub iteration: u64,
    pub end: Option<u64>,
    /// Seconds an iteration.
    pub pace: Option<f64>,
    pub errors: u64,
    pub proving: bool,
    /// Whether it may have its device open.
    pub busy: bool,
    /// Why its last save failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsaved: Option<String>,
}

impl Live {
    pub fn new(exponent: Exponent, worktype: &str) -> Self {
        Self {
            exponent,
            worktype: worktype.into(),
            card: None,
            iteration: 0,
            end: None,
            pace: None,
            errors: 0,
            proving: false,
            busy: true,
            unsaved: None,
        }
    }
}

/// What another process can ask of a worker. Each name is the extension of a file.
#[derive(Clone, Copy, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum Instruction {
    Stop,
    /// To end after its present job.
    Finish,
    Pause,
    Throttle,
    /// To save the job of one exponent, and take another.
    Release,
}

/// What a request says besides its name.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The Unix time at which it lapses.
    pub until: Option<i64>,
    /// Whether it is not made of all workers.
    pub one_card: bool,
    pub share: Option<f64>,
    pub exponent: Option<Exponent>,
}

/// Where a worker works.
#[derive(Serialize, Deserialize)]
pub struct Seat {
    /// `None` for GMP.
    pub device: Option<DeviceChoice>,
    /// The share of the time that its process was told to use the device for, if not all.
    pub share: Option<f64>,
}

/// The files of one worker, which may have ended.
#[derive(Clone, PartialEq)]
pub struct Peer {
    lock: PathBuf,
}

impl Peer {
    pub fn is_alive(&self) -> bool {
        files::is_locked(&self.lock)
    }

    fn file(&self, request: Instruction) -> PathBuf {
        self.lock.with_extension(request.as_ref())
    }

    /// A request with no terms is an empty file, for which even a full disk has room.
    pub fn ask(&self, request: Instruction, terms: Terms) -> Result<()> {
        let path = self.file(request);
        match terms == Terms::default() {
            true => files::append(&path).and_then(|_| sys::truncate(&path, 0)),
            false => atomic::attempt(&path, &[to_json(&terms).as_bytes()]),
        }
        .map_err(|cause| Error::storage("write", &path, &cause))?;
        if self.is_alive() { Ok(()) } else { self.withdraw(request) }
    }

    pub fn withdraw(&self, request: Instruction) -> Result<()> {
        disk::remove(&self.file(request))
    }

    /// `None` if the request has not been made, or has lapsed.
    pub fn terms(&self, request: Instruction) -> Option<Terms> {
        let bytes = files::read_start(&self.file(request), NOTE_BYTES).ok()?;
        let terms: Terms = from_json(&bytes).unwrap_or_default();
        terms.until.is_none_or(|until| jiff::Timestamp::now().as_second() < until).then_some(terms)
    }

    pub fn is_asked(&self, request: Instruction) -> bool {
        self.terms(request).is_some()
    }

    /// `None` for a process's note of itself, while its workers have their own.
    pub fn seat(&self) -> Option<Seat> {
        notes::read(&self.lock.with_extension("seat"))
    }

    /// The share of the time in which the worker's device is to work.
    pub fn share(&self) -> Option<f64> {
        self.terms(Instruction::Throttle).map_or_else(|| self.seat()?.share, |terms| terms.share)
    }

    /// The worker's note, which can still be read through this file after the worker has ended.
    pub fn note(&self) -> Option<File> {
        File::open(self.lock.with_extension("json")).ok()
    }

    pub fn job(&self) -> Option<Live> {
        read(&self.note()?)
    }

    /// Deletes the worker's files, the lock last.
    fn clear(&self) {
        let is_own = |name: &str| Path::new(name).file_stem() == self.lock.file_stem();
        let mut own = files::matching(files::folder_of(&self.lock), is_own);
        own.sort_by_key(|path| *path == self.lock);
        own.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// A worker of this process.
pub(super) struct Presence {
    pub worker: Peer,
    lock: Option<File>,
}

impl Presence {
    /// Also clears what killed workers have left. A worker that starts during a pause joins it.
    pub fn enter(dir: &Path) -> Option<Self> {
        files::create_folder(&dir.join(JOURNAL)).ok()?;
        let is_dead =
            |w: &Peer| File::open(&w.lock).is_ok_and(|f| sys::try_lock_shared(&f).is_ok());
        all(dir).filter(is_dead).for_each(|worker| worker.clear());
        let mut pauses =
            workers(dir).into_iter().filter_map(|other| other.terms(Instruction::Pause));
        let pause = pauses.find(|terms| !terms.one_card);
        // Another process may look at the new file, or clear it, before it is locked.
        let own = (0..10).find_map(|_| {
            let name = format!("worker-{:016x}.lock", RandomState::new().hash_one(()));
            let path = dir.join(JOURNAL).join(name);
            let lock = files::open_lock(&path).ok()?;
            let own = Self { worker: Peer { lock: path.clone() }, lock: None };
            own.show(None);
            let is_ours = sys::try_lock(&lock).is_ok() && sys::is_named(&lock, &path);
            is_ours.then_some((own, lock))
        });
        let (mut own, lock) = own?;
        own.lock = Some(lock);
        let _ = pause.map(|terms| own.worker.ask(Instruction::Pause, terms));
        Some(own)
    }

    pub fn sit(&self, seat: &Seat) {
        overwrite(&self.worker.lock.with_extension("seat"), &to_json(seat));
    }

    pub fn show(&self, live: Option<&Live>) {
        overwrite(&self.worker.lock.with_extension("json"), &live.map(to_json).unwrap_or_default());
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.lock = None;
        self.worker.clear();
    }
}

fn all(dir: &Path) -> impl Iterator<Item = Peer> {
    let is_lock = |name: &str| name.starts_with("worker-") && name.ends_with(".lock");
    files::matching(&dir.join(JOURNAL), is_lock).into_iter().map(|lock| Peer { lock })
}

/// The living workers of `dir`.
pub fn workers(dir: &Path) -> Vec<Peer> {
    all(dir).filter(Peer::is_alive).collect()
}

/// The job in a worker's `note`.
pub fn read(mut note: &File) -> Option<Live> {
    // A note that is being written may be read half old and half new.
    for _ in 0..3 {
        let mut bytes = Vec::new();
        note.rewind()
            .and_then(|()| note.take(4 * NOTE_BYTES as u64).read_to_end(&mut bytes))
            .ok()?;
        match from_json(&bytes) {
            None if !bytes.trim_ascii().is_empty() => std::thread::sleep(Duration::from_millis(2)),
            live => return live,
        }
    }
    None
}
