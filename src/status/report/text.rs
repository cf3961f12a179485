//! The lines of `status` and `history`.

use super::layout::{self, HEIGHT, Section, WIDTH, wrapped};
use super::messages;
use super::units::local;
use crate::gimps::human_text::printable;
use crate::gimps::result::ResultLine;
use crate::status::{Done, JobRow, JobState, Survey};

/// On one screen, an entry is cut short after this many rows.
const ENTRY_ROWS: usize = 3;

/// On one screen, a list of things that need no action has at most this many entries.
const FEW: usize = 4;

/// The widths of the first columns of jobs and of results.
const STATE_WIDTH: usize = 9;
const TIME_WIDTH: usize = 18;

/// The claims of the lists to the rows of a full screen.
const URGENT: usize = 12;
const NOTABLE: usize = 3;
const MINOR: usize = 1;

/// One screen: trouble, finds, jobs, the last results and totals. With `all`, whatever it takes.
pub fn status(survey: &Survey, all: bool) -> Vec<String> {
    let view = View { survey, all };
    let groups =
        vec![view.discoveries(), view.troubles(), view.finds(), view.work(), view.totals()];
    if all { layout::in_full(&groups) } else { layout::on_one_screen(groups) }
}

/// Gives the groups of sections that make up `status`.
struct View<'a> {
    survey: &'a Survey,
    all: bool,
}

impl View<'_> {
    /// `limit`, which `--all` lifts.
    fn at_most(&self, limit: usize) -> usize {
        if self.all { usize::MAX } else { limit }
    }

    fn sentences(&self, sentences: impl IntoIterator<Item = String>, most: usize) -> Section {
        let entry = |text: String| wrapped(&text, 2, self.at_most(ENTRY_ROWS));
        Section::new(sentences, self.at_most(most), entry)
    }

    fn primes(&self, are_new: bool) -> impl Iterator<Item = &ResultLine> {
        let primes = self.survey.history.primes().into_iter().map(|done| &done.result);
        primes.filter(move |prime| prime.is_discovery() == are_new)
    }

    fn jobs(&self, states: &[JobState], most: usize) -> Section {
        let jobs = self.survey.jobs.iter().filter(|job| states.contains(&job.state));
        let wrap = |line: &String| wrapped(line, STATE_WIDTH, self.at_most(ENTRY_ROWS));
        let entry = |row| job(row, self.survey.time).iter().flat_map(wrap).collect();
        Section::new(jobs, self.at_most(most), entry).with_label(messages::state(states[0]))
    }

    fn discoveries(&self) -> Vec<Section> {
        let primes: Vec<_> = self.primes(true).collect();
        vec![Section::new([&*primes], 1, discovery)]
    }

    fn troubles(&self) -> Vec<Section> {
        let troubles = messages::troubles(self.survey).into_iter().map(|text| format!("! {text}"));
        vec![
            self.sentences(troubles, HEIGHT).with_weight(URGENT).with_label("!"),
            self.jobs(&[JobState::Skipped], FEW).with_weight(NOTABLE),
        ]
    }

    fn finds(&self) -> Vec<Section> {
        let primes = self.primes(false).map(|prime| format!("*** {} ***", messages::prime(prime)));
        let factors = self.survey.history.factors().map(|done| messages::factor(done));
        vec![
            self.sentences(primes, FEW).with_weight(NOTABLE).with_label("PRIME"),
            self.sentences(factors, FEW).with_weight(NOTABLE).with_label("FACTOR"),
        ]
    }

    fn work(&self) -> Vec<Section> {
        let Survey { jobs, dir, .. } = self.survey;
        let idle = jobs.is_empty().then(|| format!("there is no job in {}", dir.display()));
        vec![
            self.jobs(&[JobState::Running, JobState::Taken], HEIGHT).with_weight(URGENT),
            self.jobs(&[JobState::Paused], FEW).with_weight(NOTABLE),
            self.jobs(&[JobState::Queued, JobState::Moving], FEW).with_weight(2 * MINOR),
            self.sentences(idle.into_iter().chain([messages::queue(self.survey)]), 2),
        ]
    }

    fn totals(&self) -> Vec<Section> {
        let survey = self.survey;
        let entry = |done| wrapped(&result(done), TIME_WIDTH, self.at_most(1));
        // A card that has erred is among the troubles.
        let sound = messages::cards(survey).filter(|(_, health)| health.errors == 0);
        let sound = sound.map(|(card, health)| format!("{card}: {}", health.words));
        vec![
            Section::new(survey.history.results.iter().rev(), FEW, entry).with_weight(MINOR),
            self.sentences(messages::totals(survey), 1),
            self.sentences(sound, FEW).with_weight(MINOR),
            self.sentences(messages::proofs(survey), 1).with_weight(MINOR),
            self.sentences([format!("Disk: {}", messages::disk(&survey.disk))], 1),
        ]
    }
}

/// The notice of new primes, which has no rows if there are none.
pub fn discovery(primes: &[&ResultLine]) -> Vec<String> {
    let rule = "*".repeat(WIDTH);
    let steps = messages::DISCOVERY.iter().flat_map(|step| wrapped(step, 0, usize::MAX));
    let names = primes.iter().map(|done| messages::prime(done));
    let notice = [rule.clone()].into_iter().chain(names).chain(steps).chain([rule]);
    notice.filter(|_| !primes.is_empty()).collect()
}

/// The rows of a job. They break between two facts if they can, and before the device.
fn job(job: &JobRow, now: i64) -> Vec<String> {
    let worktype = job.worktype.as_deref().unwrap_or_default();
    let name = job.exponent.map(|p| format!("M{:<10} {worktype:<6} ", p.get()));
    let start = format!("{:<STATE_WIDTH$}{}", messages::state(job.state), name.unwrap_or_default());
    let (progress, place) = (messages::progress(job), messages::place(job, now));
    let device_at = job.device.as_ref().map(|_| progress.len());
    let mut rows = vec![start];
    for (at, fact) in progress.iter().chain(&place).enumerate() {
        let row = rows.last_mut().expect("there is a first row");
        let length = fact.chars().count();
        let needs_own_row =
            row.chars().count() + length + 3 > WIDTH && length < WIDTH - STATE_WIDTH;
        if Some(at) == device_at || at > 0 && needs_own_row {
            rows.push(format!("{:STATE_WIDTH$}{fact}", ""));
        } else {
            row.extend([if at == 0 { "" } else { ", " }, fact]);
        }
    }
    rows
}

pub fn result(done: &Done) -> String {
    let time = done.time().map(|time| local(time, "%Y-%m-%d %H:%M")).unwrap_or_default();
    let sent = done.sent.map(|_| format!("{:<9}", messages::sent(done))).unwrap_or_default();
    let (p, worktype, verdict) = (done.exponent, &done.worktype, messages::verdict(done));
    printable(&format!("{time:<TIME_WIDTH$}M{p:<10} {worktype:<6} {sent}{verdict}"))
}
