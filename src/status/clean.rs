//! Removing what no unfinished job, waiting proof or prime needs.
//!
//! Only single files go, each of which has been recognised, and then the folders that they leave
//! empty. A job's files go only once a result shows that it is over.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;

use super::disk::size;
use super::history::History;
use crate::error::Result;
use crate::files::{disk, folder_of};
use crate::gimps::known;
use crate::gimps::text::Text;
use crate::jobs::{self, Options, Spent};
use crate::queue::workfile;
use crate::rundir::checkpoint::folder::{self, Folder};
use crate::rundir::names;

#[derive(Debug, Serialize)]
pub struct Leftover {
    /// A file, or the folder of several.
    pub path: String,
    pub bytes: u64,
    pub reason: &'static str,
    pub removed: bool,
}

/// Tells of each leftover, after removing it unless this is a `dry_run`.
pub fn clean(options: &Options, dry_run: bool, tell: &mut dyn FnMut(Leftover)) -> Result<()> {
    let (dir, history) = (&options.dir, History::read(options)?);
    let spaces = || [dir].into_iter().chain(&options.proof_dir);
    let mut remove = |Spent { files, reason }| {
        let bytes = files.iter().map(|file| size(file)).sum();
        let path = if let [file] = &files[..] { file } else { folder_of(&files[0]) };
        if !dry_run {
            files.iter().try_for_each(|file| disk::remove(file))?;
            let folders = files.iter().flat_map(|file| file.ancestors().skip(1).take(2));
            let mut inner: Vec<_> =
                folders.filter(|up| spaces().all(|space| !space.starts_with(up))).collect();
            inner.sort_by_key(|folder| std::cmp::Reverse(*folder));
            inner.dedup();
            inner.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        }
        tell(Leftover { path: path.display().to_string(), bytes, reason, removed: !dry_run });
        Ok(())
    };
    let mut results = HashMap::<_, Vec<_>>::new();
    history.results.iter().for_each(|done| results.entry(done.exponent).or_default().push(&**done));
    let mut queued = Queued::read(options)?;
    for p in spaces().flat_map(|space| names::exponents(space)).collect::<BTreeSet<_>>() {
        let results = results.remove(&p.get()).unwrap_or_default();
        let is_prime = known::is_prime(p.into()) || results.iter().any(|done| done.is_prime());
        if is_prime || folder::is_locked(dir, p) {
            continue;
        }
        for file in folder::damaged(dir, p) {
            remove(Spent { files: vec![file], reason: "damaged, and set aside" })?;
        }
        // The lock would make a worker pass a queued job by, so it is taken only for the others.
        if queued.numbers.contains(&p.get()) || jobs::spent(p, &results, options).is_empty() {
            continue;
        }
        let held = if dry_run { None } else { Folder::lock(dir, p)? };
        if stamps(&queued.watched) != queued.stamps {
            queued = Queued::read(options)?;
        }
        if (dry_run || held.is_some()) && !queued.numbers.contains(&p.get()) {
            jobs::spent(p, &results, options).into_iter().try_for_each(&mut remove)?;
        }
    }
    let reason = "half written when lltest was killed";
    names::abandoned(dir).try_for_each(|file| remove(Spent { files: vec![file], reason }))
}

/// Every number in a line of any work file, whether or not we can run the line.
struct Queued {
    numbers: HashSet<u32>,
    /// The files that a new line would change, with their lengths and times before the reading.
    watched: Vec<PathBuf>,
    stamps: Vec<Option<(u64, SystemTime)>>,
}

impl Queued {
    fn read(options: &Options) -> Result<Self> {
        let files: Vec<_> =
            options.folders().flat_map(|folder| names::queue_files(folder)).collect();
        let all = files.iter().cloned().chain(options.folders().map(|f| f.join(names::WORK_FILE)));
        let watched: Vec<_> = all.flat_map(|file| [file.with_extension("add"), file]).collect();
        let (stamps, mut numbers) = (stamps(&watched), HashSet::new());
        for path in files {
            let text = Text::read(&path)?;
            let jobs = workfile::entries(&text).flat_map(|(_, job)| job);
            numbers.extend(jobs.map(|job| job.exponent.get()));
            for line in text.lines() {
                let words = line.text.split(|c: char| !c.is_ascii_digit());
                numbers.extend(words.flat_map(str::parse::<u32>));
            }
        }
        Ok(Self { numbers, watched, stamps })
    }
}

fn stamps(files: &[PathBuf]) -> Vec<Option<(u64, SystemTime)>> {
    let stamp = |file: fs::Metadata| Some((file.len(), file.modified().ok()?));
    files.iter().map(|path| stamp(fs::metadata(path).ok()?)).collect()
}
