//! Each unfinished job, from the work files, the checkpoints and the workers' notes.

use std::path::Path;

use serde::Serialize;

use super::history::History;
use crate::error::Result;
use crate::gimps::text::Text;
use crate::gimps::worktodo;
use crate::jobs::{self, Options};
use crate::queue::pool;
use crate::residue::Exponent;
use crate::rundir::checkpoint::folder;
use crate::rundir::journal::live::{Instruction, Live, Peer};
use crate::rundir::journal::setbacks;
use crate::rundir::journal::taken::{self, Taken};
use crate::rundir::names;

/// A machine renews its note in a pool each minute. This allows for a proof, and for its clock.
const SILENCE: i64 = 900;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    Running,
    Taken,
    Paused,
    Moving,
    #[default]
    Queued,
    Skipped,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct JobRow {
    pub state: JobState,
    pub exponent: Option<Exponent>,
    pub worktype: Option<String>,
    pub aid: Option<String>,
    /// As the worker has it, or else the last checkpoint.
    pub iteration: u64,
    pub iterations: Option<u64>,
    pub seconds_left: Option<f64>,
    pub errors: u64,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub note: Option<String>,
    /// The option with which `lltest P` resumes the job, less its dashes.
    #[serde(skip)]
    pub option: Option<&'static str>,
    /// Why the job is set aside, or will have no proof.
    pub trouble: Option<String>,
    pub device: Option<String>,
    /// The percentage of the time in which the job's worker works, if not all.
    pub throttle: Option<f64>,
    /// Only of a job that is in a worker's hands.
    pub us_per_iteration: Option<f64>,
    /// The one that has taken the job from the pool.
    pub computer: Option<String>,
    /// Unix time of that computer's last word, if it has fallen silent.
    pub silent_since: Option<i64>,
}

impl JobRow {
    pub fn left(&self) -> Option<u64> {
        self.iterations.map(|end| end.saturating_sub(self.iteration))
    }

    fn set_aside(&mut self, cause: &dyn std::fmt::Display) {
        (self.state, self.seconds_left) = (JobState::Skipped, None);
        self.trouble = Some(format!("it is set aside: {cause}"));
    }

    fn follow(&mut self, live: &Live) {
        self.device = live.card.clone();
        if live.end.is_some() {
            (self.iteration, self.iterations, self.note) = (live.iteration, live.end, None);
        }
        if let Some(pace) = live.pace {
            (self.errors, self.us_per_iteration) = (live.errors, Some((pace * 1e9).round() / 1e3));
            self.seconds_left = self.left().map(|left| left as f64 * pace);
        }
        if live.proving {
            self.note = Some("making its proof".into());
        }
    }
}

pub fn rows(
    options: &Options,
    workers: &[Peer],
    history: &History,
    now: i64,
) -> Result<Vec<JobRow>> {
    let (dir, mut rows) = (&options.dir, Vec::new());
    for path in names::work_files(dir).into_iter().chain(names::additions(dir)) {
        rows.extend(queued(&path, options)?);
    }
    let held: Vec<_> = workers.iter().filter_map(|worker| Some((worker.job()?, worker))).collect();
    for p in names::exponents(dir) {
        add_progress(dir, p, held.iter().find(|(live, _)| live.exponent == p), &mut rows);
    }
    add_trouble(&mut rows, options);
    let own = rows.len();
    if let Some(pool) = &options.pool {
        for path in [pool.join(names::WORK_FILE)].into_iter().chain(names::additions(pool)) {
            rows.extend(queued(&path, options)?);
        }
    }
    for note in options.folders().flat_map(|pool| taken::read(pool)) {
        let p = note.job.exponent;
        let is_ours =
            note.dir == taken::name_of(dir) && rows[..own].iter().any(|r| r.exponent == Some(p));
        // The note of a run directory that has been moved is never withdrawn.
        let is_done = history.results.iter().any(|done| {
            (done.exponent, &done.worktype) == (p.get(), &note.job.worktype)
                && done.time().is_some_and(|time| time > note.time)
        });
        rows.extend((!is_ours && !is_done).then(|| taken_row(note, now)));
    }
    Ok(rows)
}

fn queued(path: &Path, options: &Options) -> Result<Vec<JobRow>> {
    let text = Text::read(path)?;
    let rows = text.lines().filter_map(|line| {
        let (file, moving) = (Some(path.display().to_string()), pool::moving(&line.text));
        let row = JobRow { file, line: Some(line.number), ..JobRow::default() };
        Some(match worktodo::parse(moving.map_or(&line.text, |(job, _)| job)).transpose()? {
            Err(reason) => JobRow { state: JobState::Skipped, note: Some(reason), ..row },
            Ok(job) => {
                let work = jobs::of(&job);
                let (state, note) = match (moving, work.check(options)) {
                    (Some((_, place)), _) => (JobState::Moving, Some(format!("to {place}"))),
                    (_, Err(refusal)) => (JobState::Skipped, Some(refusal.to_string())),
                    _ => (
                        JobState::Queued,
                        jobs::first_of(&line.text, options)
                            .map(|first| format!("after {}", jobs::of(&first).kind().worktype())),
                    ),
                };
                JobRow {
                    state,
                    exponent: Some(job.exponent),
                    worktype: Some(work.kind().worktype().into()),
                    aid: job.aid,
                    iterations: Some(work.iterations()),
                    note,
                    ..row
                }
            }
        })
    });
    Ok(rows.collect())
}

/// The row of this work, which is added if no work file has it.
fn row_of(rows: &mut Vec<JobRow>, p: Exponent, worktype: &str) -> usize {
    let is_it = |row: &JobRow| row.exponent == Some(p) && row.worktype.as_deref() == Some(worktype);
    let at = rows.iter().position(is_it).unwrap_or_else(|| {
        let worktype = Some(worktype.into());
        rows.push(JobRow { exponent: Some(p), worktype, ..JobRow::default() });
        rows.len() - 1
    });
    if rows[at].state == JobState::Queued {
        rows[at].state = JobState::Paused;
    }
    at
}

/// Fills in the rows of `p` from its folder and its worker.
fn add_progress(dir: &Path, p: Exponent, held: Option<&(Live, &Peer)>, rows: &mut Vec<JobRow>) {
    // The time of the last change, and the row.
    let mut touched = Vec::new();
    // Checkpoints are read whole, which takes a moment for each.
    let is_told = held.is_some_and(|(live, _)| live.pace.is_some()) && folder::is_locked(dir, p);
    for saved in (!is_told).then(|| jobs::saved(dir, p)).into_iter().flatten() {
        let at = row_of(rows, p, saved.worktype);
        touched.push((
            saved.saved_at.map(|time| if saved.iteration < saved.end { time } else { 0 }),
            at,
        ));
        let row = &mut rows[at];
        if saved.iteration >= row.iteration {
            (row.iteration, row.iterations) = (saved.iteration, Some(saved.end));
            row.option = saved.option;
            (row.errors, row.seconds_left) = (saved.errors, saved.seconds_left);
            row.note = row.note.take().filter(|_| row.state == JobState::Skipped).or(saved.note);
        }
    }
    if !folder::is_locked(dir, p) {
        return;
    }
    let Some((live, worker)) = held else {
        let latest = touched.iter().max().map(|&(_, at)| at);
        return match latest.or_else(|| rows.iter().position(|row| row.exponent == Some(p))) {
            Some(at) => rows[at].state = JobState::Running,
            None => rows.push(JobRow {
                state: JobState::Running,
                exponent: Some(p),
                ..JobRow::default()
            }),
        };
    };
    let at = row_of(rows, p, &live.worktype);
    rows[at].follow(live);
    rows[at].throttle =
        worker.share().filter(|&share| share < 1.0).map(|share| (share * 1e4).round() / 1e2);
    rows[at].state = if worker.is_asked(Instruction::Pause) && !live.busy {
        JobState::Paused
    } else {
        JobState::Running
    };
}

/// Marks the jobs that a worker has set aside, and those that report trouble themselves.
fn add_trouble(rows: &mut [JobRow], options: &Options) {
    let setbacks = setbacks::all(&options.dir);
    for row in rows.iter_mut().filter(|row| row.state != JobState::Skipped) {
        let Some((p, worktype)) = row.exponent.zip(row.worktype.as_deref()) else { continue };
        let is_held = row.state == JobState::Running || row.device.is_some();
        let own = if row.state == JobState::Queued {
            Ok(None)
        } else {
            jobs::trouble(p, worktype, options)
        };
        let setback = setbacks.get(&p).filter(|_| !is_held && row.file.is_some());
        let deadly = setback.filter(|setback| setback.is_deadly(&options.dir));
        let deadly =
            deadly.map(|_| "lltest has died in it again and again, so it goes last".into());
        match (own, setback.and_then(|setback| setback.cause.clone())) {
            (Err(error), _) if is_held => row.trouble = Some(error.to_string()),
            (Err(error), _) => row.set_aside(&error),
            (_, Some(cause)) => row.set_aside(&cause),
            (Ok(warning), None) => row.trouble = deadly.or(warning),
        }
        row.note = row.trouble.clone().or(row.note.take());
    }
}

fn taken_row(Taken { computer, dir, time, job }: Taken, now: i64) -> JobRow {
    let mut row = JobRow {
        state: JobState::Taken,
        exponent: Some(job.exponent),
        worktype: Some(job.worktype.clone()),
        computer: Some(computer),
        silent_since: (now.saturating_sub(time) > SILENCE).then_some(time),
        ..JobRow::default()
    };
    row.follow(&job);
    JobRow { note: Some(format!("in {dir}")), ..row }
}
