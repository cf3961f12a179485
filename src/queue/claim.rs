//! Choosing the next job, so that no two workers have the same one.
//!
//! A worker holds a job by the lock on its exponent's folder, which it takes while it holds the
//! work file's. The line stays in the file until its result is on disk.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::workfile::{self, WorkFile};
use super::{ending, merge, pool};
use crate::error::{Error, Halt, Result, Watched};
use crate::event::{Event, Observer};
use crate::files::disk;
use crate::gimps::text::Line;
use crate::gimps::worker_of;
use crate::gimps::worktodo::Assignment;
use crate::jobs::{self, Options, Site};
use crate::residue::Exponent;
use crate::run::Settings;
use crate::rundir::checkpoint::folder::{self, Folder};
use crate::rundir::journal::setbacks;
use crate::rundir::names;
use crate::sys;

/// The work of one run directory, shared by the workers of a process.
pub struct WorkQueue<'a> {
    /// Whether the lowest exponent goes first, and not the first line.
    smallest: bool,
    pub options: &'a Options,
    /// The run directory, where the system lets one open a folder.
    identity: Option<File>,
    /// Each line that has been reported, with its file, and each error.
    reported: Mutex<HashSet<(PathBuf, String)>>,
    /// The first failure that kept some work from being done, while the rest went on.
    pub trouble: OnceLock<Error>,
}

/// One look through the work files for a job.
#[derive(Clone, Copy)]
struct Lookup<'a> {
    queue: &'a WorkQueue<'a>,
    /// Says which jobs to pass over.
    passed: &'a dyn Fn(&Assignment) -> bool,
    observer: &'a dyn Observer,
}

pub struct Claim {
    pub assignment: Assignment,
    /// The work file.
    pub source: PathBuf,
    pub line: Line,
    pub folder: Folder,
    /// Where the work file is a link, the lock beside the file itself.
    _shared: Option<Folder>,
}

impl<'a> WorkQueue<'a> {
    /// Completes the reports that killed processes left half made.
    pub fn open(
        smallest: bool,
        options: &'a Options,
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Watched<Self> {
        let (dir, identity) = (&options.dir, File::open(&options.dir).ok());
        let queue = Self {
            smallest,
            options,
            identity,
            reported: Mutex::default(),
            trouble: OnceLock::new(),
        };
        options
            .folders()
            .flat_map(|folder| names::abandoned(folder))
            .for_each(|file| drop(disk::remove(&file)));
        let remembered = options.pool.iter().try_for_each(|pool| pool::remember(dir, pool));
        queue.bear(remembered.map_err(Halt::from), observer)?;
        for p in names::exponents(dir).into_iter().filter(|&p| has_result(dir, p)) {
            let settle = || match &Folder::lock(dir, p)? {
                Some(folder) => {
                    ending::settle(&Site { options, settings, observer, folder, source: None })
                }
                None => Ok(false),
            };
            queue.bear(settle(), observer)?;
        }
        Ok(queue)
    }

    /// Reports a failure once, and lets other work go on.
    fn bear<T: Default>(&self, outcome: Watched<T>, observer: &dyn Observer) -> Watched<T> {
        let Err(Halt::Error(error) | Halt::Aside(error)) = outcome else { return outcome };
        if self.is_news(Path::new(""), &error.to_string()) {
            observer.tell(Event::Warning(error.clone()));
        }
        let _ = self.trouble.set(error);
        Ok(T::default())
    }

    /// The next job that nobody holds and that is not in `passed`. Worker N begins with
    /// `worktodo-N.txt`.
    pub fn next(
        &self,
        worker: usize,
        passed: &[Assignment],
        observer: &dyn Observer,
    ) -> Watched<Option<Claim>> {
        let dir = &self.options.dir;
        if !self.identity.as_ref().map_or_else(|| dir.is_dir(), |open| sys::is_named(open, dir)) {
            return Err(Error::Storage(format!(
                "{} has been moved, deleted or unmounted",
                dir.display()
            ))
            .into());
        }
        for path in self.options.folders().flat_map(|f| names::additions(f)) {
            let delay = self.bear(merge::merge(&path, observer), observer)?;
            if let Some(delay) = delay.filter(|delay| self.is_news(&path, delay)) {
                observer.tell(Event::Warning(Error::Input(delay)));
            }
        }
        let mut deadly = setbacks::all(dir);
        deadly.retain(|_, setback| setback.is_deadly(dir));
        let is_passed = |job: &Assignment| passed.iter().any(|passed| passed.is_same_work(job));
        let find =
            |passed: &dyn Fn(&_) -> bool| Lookup { queue: self, passed, observer }.find(worker);
        // A job that kills the process must not keep the others from running.
        match find(&|job| is_passed(job) || deadly.contains_key(&job.exponent))? {
            None if !deadly.is_empty() => find(&is_passed),
            found => Ok(found),
        }
    }

    fn is_news(&self, file: &Path, text: &str) -> bool {
        self.reported.lock().is_ok_and(|mut reported| reported.insert((file.into(), text.into())))
    }

    /// Says why a line is not run, unless that has been said.
    pub fn report(&self, file: &Path, line: &Line, reason: &str, observer: &dyn Observer) {
        if self.is_news(file, &format!("{}\n{reason}", line.text)) {
            observer.tell(Event::Skipped {
                file: file.into(),
                line: line.number,
                reason: reason.into(),
            });
        }
    }
}

impl Lookup<'_> {
    fn find(self, worker: usize) -> Watched<Option<Claim>> {
        let Self { queue, observer, .. } = self;
        let mut numbered = names::work_files(&queue.options.dir);
        numbered.retain(|path| !path.ends_with(names::WORK_FILE));
        numbered.sort_by_key(|path| worker_of(path) != Some(worker));
        for path in numbered {
            let found = WorkFile::open(&path, observer).map(|file| self.first_free(&file, None));
            if let Some(claim) = queue.bear(found, observer)? {
                return Ok(Some(claim));
            }
        }
        queue.bear(self.own_or_pooled(), observer)
    }

    fn own_or_pooled(self) -> Watched<Option<Claim>> {
        let (Options { dir, pool, .. }, observer) = (self.queue.options, self.observer);
        let mut local = WorkFile::open(&dir.join(names::WORK_FILE), observer)?;
        pool::recover(&mut local, pool.as_deref(), observer)?;
        let found = self.first_free(&local, None);
        let Some(pool) = pool.as_deref().filter(|_| found.is_none()) else { return Ok(found) };
        // After a kill, the twin of a line that we have could not be told from it.
        let held: Vec<_> = workfile::entries(&local.text).flat_map(|(_, job)| job).collect();
        let passed = &|job: &Assignment| {
            (self.passed)(job) || held.iter().any(|ours| ours.is_same_work(job))
        };
        let Some(mut shared) = pool::open(dir, pool, observer)? else { return Ok(None) };
        let Some(mut claim) = (Lookup { passed, ..self }).first_free(&shared, Some(pool)) else {
            return Ok(None);
        };
        // Another machine would run a twin at the same time. From the end, so that lines stay put.
        let mut twins = shared.find(&claim.assignment);
        twins.retain(|(line, job)| {
            line.number > claim.line.number && job.has_id(&claim.assignment.aid)
        });
        twins.sort_by_key(|(line, _)| std::cmp::Reverse(line.number));
        for (line, _) in twins {
            shared.text.remove(&line);
            observer.tell(Event::Twin { file: shared.path.clone(), line: line.number });
        }
        pool::take(&mut shared, &claim.line, &mut local)?;
        (claim.line.number, claim.source) = (local.text.lines().count(), local.path.clone());
        Ok(Some(claim))
    }

    /// `pool` is the folder of `file`, if that is a pool.
    fn first_free(self, file: &WorkFile, pool: Option<&Path>) -> Option<Claim> {
        let (Self { queue, passed, observer }, mut jobs) = (self, Vec::new());
        for (line, job) in workfile::entries(&file.text) {
            match job {
                Ok(job) if passed(&job) => (),
                Ok(job) => jobs.push((line, job)),
                Err(reason) => queue.report(&file.path, &line, &reason, observer),
            }
        }
        jobs.sort_by_key(|(_, job)| {
            (!jobs::of(job).is_urgent(), queue.smallest.then_some(job.exponent))
        });
        jobs.into_iter().find_map(|(line, assignment)| {
            let p = assignment.exponent;
            let claim = self.claim(file, &line, assignment, pool).inspect_err(|error| {
                queue.report(&file.path, &line, &error.to_string(), observer);
                if let Error::Storage(_) = error {
                    let _ = queue.trouble.set(error.clone());
                    setbacks::end(&queue.options.dir, p, Some(error.to_string()));
                }
            });
            claim.ok()?
        })
    }

    /// `None` if the job is in other hands.
    fn claim(
        self,
        file: &WorkFile,
        line: &Line,
        assignment: Assignment,
        pool: Option<&Path>,
    ) -> Result<Option<Claim>> {
        let (dir, p) = (&self.queue.options.dir, assignment.exponent);
        // A pool may be somebody's run directory too, whose lines stay while they run.
        for other in pool.into_iter().chain(file.home.as_deref()) {
            if folder::is_locked(other, p) {
                return Ok(None);
            }
            if jobs::has_begun(other, p) || has_result(other, p) {
                let other = other.display();
                return Err(Error::Input(format!(
                    "it has begun in {other}, where `lltest work` resumes it"
                )));
            }
        }
        let Some(folder) = Folder::lock(dir, p)? else { return Ok(None) };
        let shared = file.home.as_ref().map(|home| Folder::lock(home, p)).transpose()?;
        if matches!(shared, Some(None)) {
            return Ok(None);
        }
        let assignment = jobs::first_of(&line.text, self.queue.options).unwrap_or(assignment);
        // With its result there, only the report is left, whatever has become of the job's inputs.
        if !has_result(dir, p) {
            let work = jobs::of(&assignment);
            work.check(self.queue.options)?;
            if work.line_after(&line.text).as_ref() == Some(&line.text) {
                let kind = work.kind().worktype();
                return Err(Error::Input(format!("its {kind} could not be marked as done in it")));
            }
        }
        let (source, line) = (file.path.clone(), line.clone());
        Ok(Some(Claim { assignment, source, line, folder, _shared: shared.flatten() }))
    }
}

fn has_result(dir: &Path, p: Exponent) -> bool {
    !names::result_records(&names::folder(dir, p)).is_empty()
}
