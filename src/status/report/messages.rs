//! The sentences that the text and the page share.

use indicatif::DecimalBytes;

use super::units::{counted, moment, percent, rough, span};
use crate::gimps::result::{ResultLine, Status};
use crate::rundir::journal::samples::Sample;
use crate::status::{DAY, Disk, Done, Forecast, History, JobRow, JobState, Survey};

/// After AutoPrimeNet's notice of a discovery, and GIMPS's rules for its award.
pub const DISCOVERY: [&str; 3] = [
    "Report it at once, since the first report counts: submit its result line at \
     https://www.mersenne.org/manual_result/ and e-mail it to George Woltman, woltman@alum.mit.edu.",
    "Keep this whole directory. GIMPS will want the log, the checkpoints and the proof.",
    "Do not make the exponent public before GIMPS has verified and announced it.",
];

pub fn state(state: JobState) -> &'static str {
    state.into()
}

/// How far a job is.
pub fn progress(job: &JobRow) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(end) = job.iterations.filter(|_| job.iteration > 0) {
        facts.push(percent(job.iteration, end));
    }
    let verb = if job.state == JobState::Queued { "of work" } else { "left" };
    facts.extend(job.seconds_left.map(|seconds| format!("{} {verb}", span(seconds))));
    if job.errors > 0 || job.us_per_iteration.is_some() {
        facts.push(errors(job.errors));
    }
    facts
}

/// Where a job is.
pub fn place(job: &JobRow, now: i64) -> Vec<String> {
    let mut facts = Vec::new();
    facts.extend(job.computer.iter().map(|computer| format!("by {computer}")));
    facts.extend(job.device.iter().map(|device| match job.us_per_iteration {
        Some(micros) => format!("{micros:.1} µs/iteration on {device}"),
        None => format!("on {device}"),
    }));
    facts.extend(job.throttle.map(|percent| format!("throttled to {percent}%")));
    let line = job.file.iter().zip(job.line).filter(|_| job.device.is_none());
    facts.extend(line.map(|(file, line)| format!("{file} line {line}")));
    facts.extend(job.note.clone());
    if let (JobState::Paused, None, None, Some(p)) =
        (job.state, &job.file, &job.device, job.exponent)
    {
        facts
            .extend(job.option.map(|name| format!("not queued: `lltest {p} --{name}` resumes it")));
    }
    let silence = job.silent_since.map(|time| span(now.saturating_sub(time) as f64));
    facts.extend(silence.map(|time| format!("not heard from for {time}")));
    facts
}

fn errors(count: u64) -> String {
    if count == 0 { "no errors".into() } else { counted(count, "error") }
}

/// Why nothing is being done, if there is work.
pub fn halt(survey: &Survey) -> Option<String> {
    let is_due = |job: &JobRow| {
        job.file.is_some() && matches!(job.state, JobState::Queued | JobState::Paused)
    };
    let is_pool = survey.jobs.iter().any(|job| job.state == JobState::Taken);
    Some(match &survey.stop_file {
        Some(file) => format!("No lltest works here while {} exists.", file.display()),
        None if survey.paused => "Paused. `lltest resume` goes on.".into(),
        None if !survey.running && !is_pool && survey.jobs.iter().any(is_due) => {
            "No lltest is running here. `lltest work` takes up the queue.".into()
        }
        None => return None,
    })
}

pub fn queue(survey: &Survey) -> String {
    let Some(Forecast { seconds, unknown }) = survey.forecast else {
        return "Nothing is queued. `lltest add` or AutoPrimeNet brings more work.".into();
    };
    let untimed = format!("{} whose speed is not known yet", counted(unknown as u64, "job"));
    let rest = if unknown > 0 { format!(", not counting {untimed}") } else { String::new() };
    if seconds == 0.0 && unknown > 0 {
        format!("The queue has {untimed}.")
    } else if halt(survey).is_some() {
        format!("The queue holds {} of work{rest}.", span(seconds))
    } else {
        let end = moment(survey.time.saturating_add(seconds as i64));
        format!("The queue ends in {}, at {end}{rest}.", span(seconds))
    }
}

/// A card's record in the last day.
pub struct Health {
    pub errors: u64,
    pub words: String,
}

impl Health {
    /// `None` if the card has not worked in that time.
    pub fn of(samples: &[Sample], now: i64) -> Option<Self> {
        let day = || samples.iter().filter(|sample| sample.time > now - DAY);
        let worst = day().map(|sample| sample.roundoff).reduce(f64::max)?;
        let count = day().map(|sample| sample.errors).fold(0, u64::saturating_add);
        // Exact arithmetic has no round-off.
        let roundoff = (worst > 0.0).then(|| format!(", round-off up to {worst:.3}"));
        let words = format!("{} in the last day{}", errors(count), roundoff.unwrap_or_default());
        Some(Self { errors: count, words })
    }
}

/// Each card that has worked in the last day.
pub fn cards(survey: &Survey) -> impl Iterator<Item = (&String, Health)> {
    let cards = survey.cards.iter();
    cards.filter_map(|(card, samples)| Some((card, Health::of(samples, survey.time)?)))
}

pub fn verdict(done: &ResultLine) -> String {
    let whole = done.known_factors.is_empty();
    let mut facts = vec![match done.status {
        Some(Status::Prime) if !whole => "the cofactor is a PROBABLE PRIME".into(),
        Some(Status::Prime) if done.is_proven() => "PRIME".into(),
        Some(Status::Prime) => "PROBABLE PRIME".into(),
        Some(Status::Composite) if !whole => "the cofactor is composite".into(),
        Some(Status::Composite) => "composite".into(),
        Some(Status::Factor) => format!("FACTOR {}", done.factors.join(" ")),
        Some(Status::NoFactor) => "no factor".into(),
        None => "done".into(),
    }];
    facts.extend(done.bitlo.zip(done.bithi).map(|(from, to)| format!("2^{from} to 2^{to}")));
    facts.extend(done.res64.iter().filter(|_| !done.is_prime()).map(|r| format!("res64 {r}")));
    facts.extend(done.b1.map(|bound| format!("B1={bound}")));
    facts.extend(done.b2.map(|bound| format!("B2={bound}")));
    facts.extend((done.errors.total() > 0).then(|| errors(done.errors.total())));
    facts.join(", ")
}

pub fn sent(done: &Done) -> &'static str {
    done.sent.map_or("", |sent| if sent { "sent" } else { "NOT SENT" })
}

pub fn prime(done: &ResultLine) -> String {
    let (p, what) = (done.exponent, if done.is_proven() { "" } else { "probable " });
    if done.is_discovery() {
        format!("NEW MERSENNE {}PRIME: 2^{p} - 1", what.to_uppercase())
    } else if done.known_factors.is_empty() {
        format!("PRIME: 2^{p} - 1, a known Mersenne prime")
    } else {
        format!("PROBABLE PRIME: (2^{p} - 1)/{}", done.known_factors.join("/"))
    }
}

/// That results have not been sent, if so.
pub fn unsent(history: &History) -> Option<String> {
    let count = history.unsent().count() as u64;
    let is_explained = !history.troubles.is_empty() || history.unread.is_some();
    let advice = if is_explained { "" } else { " Is AutoPrimeNet running?" };
    let have = if count == 1 { "has" } else { "have" };
    (count > 0)
        .then(|| format!("{} {have} not been sent to PrimeNet.{advice}", counted(count, "result")))
}

pub fn unread(history: &History) -> Option<String> {
    let (file, right) = history.unread.as_ref()?;
    let (file, right) = (file.display(), right.display());
    Some(format!(
        "AutoPrimeNet does not read {file}. To have them sent, move its lines to {right}."
    ))
}

/// All that is amiss with the results.
pub fn of_results(history: &History) -> Vec<String> {
    let unreadable = history.unreadable.iter().map(|(file, count)| {
        let lines = counted(*count as u64, "line");
        format!("{} has {lines} that lltest cannot read as a result.", file.display())
    });
    let troubles = history.troubles.iter().cloned();
    troubles.chain(unsent(history)).chain(unread(history)).chain(unreadable).collect()
}

/// All that the user may have to act on.
pub fn troubles(survey: &Survey) -> Vec<String> {
    let erring = cards(survey).filter(|(_, health)| health.errors > 0);
    let erring = erring.map(|(card, health)| format!("{card}: {}.", health.words));
    // Jobs that are set aside stand at the top as rows of their own.
    let jobs = survey.jobs.iter().filter(|job| job.state != JobState::Skipped);
    let jobs =
        jobs.filter_map(|job| Some(format!("M{}: {}.", job.exponent?, job.trouble.as_ref()?)));
    halt(survey).into_iter().chain(erring).chain(of_results(&survey.history)).chain(jobs).collect()
}

/// The results of all time and of the last week, with their credit.
pub fn totals(survey: &Survey) -> Option<String> {
    let [(all, credit), (recent, recent_credit)] =
        [None, Some(survey.time - 7 * DAY)].map(|since| survey.history.total(since));
    (all > 0).then(|| {
        let (all, credit, recent_credit) =
            (counted(all as u64, "result"), rough(credit), rough(recent_credit));
        format!(
            "{all}, about {credit} GHz-days. In the last week: {recent}, about {recent_credit}."
        )
    })
}

pub fn factor(done: &ResultLine) -> String {
    format!("FACTOR of M{}: {}", done.exponent, done.factors.join(", "))
}

pub fn proofs(survey: &Survey) -> Option<String> {
    let (count, bytes) = (survey.proofs.len(), survey.proofs.iter().map(|(_, size)| size).sum());
    let folder = survey.proofs.first()?.0.parent()?.display();
    let (proofs, bytes) = (counted(count as u64, "proof"), DecimalBytes(bytes));
    Some(format!("{proofs} ({bytes}) waiting in {folder} to be uploaded."))
}

pub fn disk(Disk { used, free, elsewhere }: &Disk) -> String {
    let mut facts = vec![format!("{} used", DecimalBytes(*used))];
    facts.extend(free.map(|free| format!("{} free", DecimalBytes(free))));
    let far = elsewhere.iter();
    facts.extend(far.map(|(at, free)| format!("{} free in {}", DecimalBytes(*free), at.display())));
    facts.join(", ")
}
