//! New lines for the queue, from `lltest add`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use super::pool;
use super::workfile::WorkFile;
use crate::error::{Error, Result, Watched};
use crate::event::Observer;
use crate::files;
use crate::gimps::human_text;
use crate::gimps::text::{Text, is_blank};
use crate::gimps::worktodo::{self, Assignment};
use crate::jobs::{self, Options};
use crate::rundir::names;

/// A line that we can run.
pub struct NewJob {
    pub line: String,
    pub assignment: Assignment,
}

impl NewJob {
    pub fn new(line: &str, options: &Options) -> Result<Self> {
        let line = line.trim_matches(is_blank);
        let checked = || {
            if line.contains(['\r', '\n']) {
                return Err("it is more than one line".into());
            }
            let assignment = worktodo::parse(line)?.ok_or("it holds no job")?;
            jobs::of(&assignment).check(options).map_err(|error| error.to_string())?;
            // AutoPrimeNet reads none of the marks that come with a copied line.
            Ok(Self { line: human_text::plain(line), assignment })
        };
        checked().map_err(|why: String| refusal(line, &why))
    }

    /// Whether `other` makes this job needless.
    fn repeats(&self, other: &Assignment) -> bool {
        self.assignment.is_same_work(other)
            && (self.assignment.aid.is_none() || other.has_id(&self.assignment.aid))
    }
}

pub fn refusal(job: &str, reason: &str) -> Error {
    Error::Input(format!("nothing is added, because of {}: {reason}", human_text::quoted(job)))
}

/// Appends those of `jobs` that are not queued yet. Gives the work file, and which they were.
pub fn add(
    jobs: &[NewJob],
    options: &Options,
    observer: &dyn Observer,
) -> Watched<(PathBuf, Vec<bool>)> {
    let folder = options.pool.as_ref().unwrap_or(&options.dir);
    files::create_folders(folder).map_err(|cause| Error::storage("create", folder, &cause))?;
    // AutoPrimeNet may see only the numbered files, or one of another name.
    let (all, plain) = (names::work_files(folder), folder.join(names::WORK_FILE));
    let is_unused = options.pool.is_none() && !fs::metadata(&plain).is_ok_and(|f| f.len() > 0);
    let path = all.iter().find(|path| is_unused && **path != plain).unwrap_or(&plain);

    let mut file = WorkFile::open(path, observer)?;
    // A pool's line that this run directory has taken is still queued.
    let mut queued = HashMap::<_, Vec<_>>::new();
    for other in [folder, &options.dir].into_iter().flat_map(|f| names::queue_files(f)) {
        for line in Text::read(&other)?.lines() {
            let text = pool::moving(&line.text).map_or(&*line.text, |(job, _)| job);
            let job = worktodo::parse(text).ok().flatten();
            job.into_iter().for_each(|job| queued.entry(job.exponent).or_default().push(job));
        }
    }
    let mut added = Vec::new();
    for job in jobs {
        let others = queued.entry(job.assignment.exponent).or_default();
        added.push(!others.iter().any(|other| job.repeats(other)));
        others.push(job.assignment.clone());
    }
    let new = jobs.iter().zip(&added).filter(|(_, added)| **added);
    file.append(&new.map(|(job, _)| job.line.as_str()).collect::<Vec<_>>())?;
    Ok((path.clone(), added))
}
