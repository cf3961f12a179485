//! Events, engines and results in words.

use std::time::Duration;

use indicatif::{DecimalBytes, HumanCount};
use lltest::engine::{DeviceInfo, EngineInfo};
use lltest::event::{Event, Progress, Remedy, Shortage};
use lltest::gimps::result::ResultLine;
use lltest::status::report::units::{and_errors, percent};
pub use lltest::status::report::units::{counted, span};
use rug::Integer;

pub const PREPARING: &str = "preparing the device; kernels for a new size take a while to compile";

pub fn sentence(event: &Event) -> String {
    use Event::*;
    if let Some(text) = super::trial::sentence(event) {
        return text;
    }
    match event {
        NoDevice(cause) => format!("{cause}. Using GMP on the CPU instead, which is far slower."),
        Tuning { device, seconds } => {
            format!("Tuning for this size on {device}, once, for up to {seconds} seconds.")
        }
        Timed { plan, outcome: Ok(us) } => format!("{us:9.1} µs  {plan}"),
        Timed { plan, outcome: Err(cause) } => format!("       unfit  {plan}: {cause}"),
        Trying(plan) => format!("Trying {}.", plan.as_deref().unwrap_or("no more plans")),
        PlanPassedOver { plan, cause } => format!("Passing over the plan {plan}: {cause}."),
        FasterPlan => {
            "A faster plan has been found for this card, and the test moves to it.".into()
        }
        TuningIgnored { path, reason } => {
            format!("Ignoring the tuning file {}: {reason}.", path.display())
        }
        TuningNotSaved(cause) => format!("The tuning is not remembered: {cause}."),
        Retrying(trouble) => format!("{trouble}; trying again"),
        DeviceAway { cause, seconds } => {
            format!("{cause}; waiting up to {} for the device", span(*seconds as f64))
        }
        DeviceAppeared(device) => format!("{device} has appeared, and the work moves to it"),

        Begun((p, _)) => format!("M{p}: {PREPARING}"),
        Started { test: (p, kind), from, end, shift, engine } => {
            let verb = if *from == 0 { "starting" } else { "resuming" };
            let shift = if *shift == 0 { String::new() } else { format!(" with shift {shift}") };
            format!(
                "M{p} {kind}: {verb} at iteration {from} of {end}{shift} on {}",
                describe(engine)
            )
        }
        Progress(progress @ self::Progress { test: (p, kind), iteration, end, .. }) => {
            format!("M{p} {kind}: iteration {iteration} of {end}, {}", figures(progress))
        }
        Reached { test: (p, kind), iteration, res64 } => {
            format!("M{p} {kind}: res64 {res64:016x} at iteration {iteration}")
        }
        Checked { test: (p, kind), iteration, res64, roundoff } => {
            let roundoff =
                if *roundoff > 0.0 { format!(", round-off {roundoff:.3}") } else { String::new() };
            format!("M{p} {kind}: check OK at iteration {iteration}, res64 {res64:016x}{roundoff}")
        }
        Suspended => "paused, with the device free; `lltest resume` goes on".into(),
        Resumed => "the pause is over".into(),
        RolledBack { test: (p, kind), trouble, remedy, to } => {
            let how = match remedy {
                Remedy::Retry | Remedy::Reopen => "",
                Remedy::Plain => " with plainer kernels",
                Remedy::Lengthen => " with a longer transform",
            };
            format!("M{p} {kind}: {trouble}; going back to iteration {to}{how}")
        }
        NotSaved { test: (p, kind), cause } => {
            format!("M{p} {kind}: {cause}; nothing is overwritten, and the test goes on")
        }
        SavedAgain((p, kind)) => format!("M{p} {kind}: the work is saved again"),
        Stopped { test: (p, kind), iteration } => {
            format!("M{p} {kind}: stopped at iteration {iteration}")
        }
        Paused { test: (p, kind), iteration, res64, .. } => {
            format!("M{p} {kind}: res64 {res64:016x} at iteration {iteration}, checked and saved")
        }

        Factoring(p, news) => format!("M{p} P-1: {}", super::factoring::sentence(news)),

        Damaged { path, reason } => {
            format!("{} is damaged ({reason}); it is now *.bad", path.display())
        }
        StartingOver => {
            "no sound checkpoint is left, so the test starts again from iteration 0".into()
        }
        TookOver { path, iteration } => {
            format!("took over {} at iteration {iteration}; it is left as it is", path.display())
        }
        SaveRefused { path, reason } => format!("{} is of no use: {reason}", path.display()),

        ProofPlanned { power, bytes, folder } => {
            let (bytes, folder) = (DecimalBytes(*bytes), folder.display());
            format!("a proof of power {power} needs {bytes} in {folder}")
        }
        ProofLowered { to: 0, cause, .. } => {
            format!("there will be no proof, because {}", why(cause))
        }
        ProofLowered { from, to, cause } => {
            format!("the proof's power is lowered from {from} to {to}, because {}", why(cause))
        }
        Proving { exponent, power } => {
            format!("M{exponent} PRP: building and verifying a proof of power {power}")
        }
        Verifying { exponent, done, squarings } => {
            format!("M{exponent} proof: {done} of {squarings} squarings checked")
        }
        ResidueRecomputed { iteration } => {
            format!("{}; it is recomputed", why(&Shortage::Lost(*iteration)))
        }
        ProofFailed { power, cause } => format!("at power {power}, {cause}"),

        Finished { result, .. } => summary(result),
        Settled(result) => format!("completed the report of an earlier run: {}", summary(result)),
        ProofGone { path, again } => {
            let next =
                if *again { "the result waits for a new one" } else { "the result goes without" };
            format!("the proof {} is damaged or gone; {next}", path.display())
        }
        AlreadyDone(result) => format!(
            "a duplicate line is removed and not run, since its ID already has a result: {}",
            summary(result)
        ),
        Factored { exponent: p, factor } => {
            format!("a test of M{p} is removed and not run, since that has the factor {factor}")
        }
        Twin { file, line } => {
            format!(
                "{} line {line} is removed, as a duplicate of a line with its ID",
                file.display()
            )
        }
        Repeating { file, result } => {
            format!(
                "{} already has a result for this exponent: {}",
                file.display(),
                summary(result)
            )
        }
        Recoded(file) => {
            format!(
                "{} was in UTF-16, which AutoPrimeNet cannot read; it is now in UTF-8",
                file.display()
            )
        }
        Torn(file) => format!(
            "{} has an unfinished line before the new result; delete it, or AutoPrimeNet may send nothing",
            file.display()
        ),
        MoveForgotten => {
            "if a pool has a line that starts with `# moving to` this directory, delete \
                          that line when this directory has the job, and else its start, up to `--`"
                .into()
        }
        Disagreement => "PRP and LL disagree, which only a fault of this machine or of lltest can \
                         explain: run both tests again on another machine"
            .into(),
        Merged { file, lines } => {
            format!("{} of {} joined the queue", counted(*lines as u64, "line"), file.display())
        }
        Skipped { file, line, reason } => {
            format!("{} line {line} is skipped and left in place: {reason}", file.display())
        }
        Released => "the job has been removed from the queue".into(),
        Idle { missing, waiting } => {
            let state = missing.as_ref().map(|file| format!("there is no {}", file.display()));
            let state = state.unwrap_or_else(|| "no job is left to take".into());
            state + if *waiting { "; waiting for more" } else { "" }
        }
        WaitingForLock(lock) => format!(
            "waiting for another program to release {}; if none is running, delete it",
            lock.display()
        ),
        WaitingForWriter(file) => {
            format!("waiting for another program to finish writing {}", file.display())
        }
        WorkerPlaced { worker, device } => format!("worker {worker} is on {device}"),
        CardShared(workers) => format!(
            "{workers} workers on one GPU finish less in a day than one does, since they take \
             turns; `--workers 1` is faster."
        ),
        WorkerFailed { worker, cause } => format!("worker {worker} has given up: {cause}"),
        Warning(error) => error.to_string(),
    }
}

fn why(shortage: &Shortage) -> String {
    match shortage {
        Shortage::SmallExponent => "the exponent is too small".into(),
        Shortage::Cap => "of the cap on its disk use".into(),
        Shortage::NotKept(folder) => format!(
            "the residues for more are missing from {}: they were deleted, or never kept",
            folder.display()
        ),
        Shortage::Disk => "of the free disk space".into(),
        Shortage::Unwritable(cause) => format!("we {cause}"),
        Shortage::Lost(k) => format!("the stored residue of iteration {k} is missing or damaged"),
    }
}

fn figures(progress: &Progress) -> String {
    let Progress { iteration, end, goal, checks, errors, seconds_per_iteration: pace, .. } =
        *progress;
    format!(
        "{}, {:.1} µs/iteration, {} left{}, {} passed{}",
        percent(iteration, end),
        pace * 1e6,
        span((goal - iteration) as f64 * pace),
        if goal < end { " of this run" } else { "" },
        counted(checks, "check"),
        and_errors(errors, "")
    )
}

/// The same, short enough to stand beside a bar in 80 columns.
pub fn brief(progress: &Progress) -> String {
    if let Some(figures) = super::trial::figures(progress) {
        return figures;
    }
    let Progress { iteration, end, goal, errors, seconds_per_iteration: pace, .. } = *progress;
    let (left, errors) = (span((goal - iteration) as f64 * pace), and_errors(errors, ""));
    format!("{}, {left} left{errors}, {:.0} µs/it", percent(iteration, end), pace * 1e6)
}

/// What follows an answer.
pub fn size_and_time(result: &ResultLine, took: Option<Duration>) -> String {
    let log2 = |factor: Integer| {
        let (fraction, bits) = factor.to_f64_exp();
        fraction.log2() + f64::from(bits)
    };
    let known: f64 = result.known_factors.iter().flat_map(|f| f.parse()).map(log2).sum();
    let digits = ((f64::from(result.exponent) - known) * std::f64::consts::LOG10_2) as u64 + 1;
    let words = |took: Duration| match took.as_secs() {
        0 => "under a second".into(),
        _ => span(took.as_secs_f64()),
    };
    let time = took.map(|took| format!(", and this run took {}", words(took)));
    let plural = if digits == 1 { "" } else { "s" };
    format!("The number has {} digit{plural}{}.", HumanCount(digits), time.unwrap_or_default())
}

/// What the log adds when a test starts.
pub fn plan_and_driver(engine: &EngineInfo) -> String {
    let details = |DeviceInfo { platform, driver, .. }: &DeviceInfo| {
        format!(", plan {}, driver {platform} {driver}", engine.plan)
    };
    engine.device.as_ref().map(details).unwrap_or_default()
}

/// A result line in words.
fn summary(line: &ResultLine) -> String {
    let (p, prime) = (line.exponent, line.is_prime());
    let errors = and_errors(line.errors.total(), " corrected");
    let number = match &line.known_factors[..] {
        [] => format!("2^{p} - 1"),
        factors => format!("(2^{p} - 1)/{}", factors.join("/")),
    };
    if let Some((verdict, facts)) = search_verdict(line) {
        return format!("{number} {verdict} ({facts}{errors})");
    }
    let kind = if line.worktype == "PRP-3" { "PRP" } else { &line.worktype };
    let mut facts = vec![kind.to_owned()];
    facts.extend(line.res64.iter().filter(|_| !prime).map(|res64| format!("res64 {res64}")));
    facts.extend(line.sha3_hash.iter().map(|hash| format!("SHA3 {hash}")));
    facts.extend(line.proof.iter().map(|proof| format!("proof of power {}", proof.power)));
    let verdict = match (kind, prime) {
        ("Cert", _) => "has its certification done",
        ("PRP", true) => "is a probable prime",
        (_, true) => "is prime",
        (_, false) => "is composite",
    };
    format!("{number} {verdict} ({}{errors})", facts.join(", "))
}

/// What a search for factors says of its number, and how far it went.
fn search_verdict(line: &ResultLine) -> Option<(String, String)> {
    let plural = if line.factors.len() > 1 { "s" } else { "" };
    let found = (!line.factors.is_empty())
        .then(|| format!("has the factor{plural} {}", line.factors.join(", ")));
    if let Some((from, to)) = line.bitlo.zip(line.bithi) {
        let range = (line.rangecomplete == Some(true)).then(|| format!(", 2^{from} to 2^{to}"));
        let verdict = found.map_or("has no factor in this range".into(), |found| {
            format!("is composite: it {found}")
        });
        return Some((verdict, format!("trial factoring{}", range.unwrap_or_default())));
    }
    let bounds = super::factoring::describe(line.b1?, line.b2);
    Some((found.unwrap_or("has no factor within these bounds".into()), format!("P-1, {bounds}")))
}

/// "device 0 (name), fp64, 7.5M words", or "GMP".
pub fn describe(info: &EngineInfo) -> String {
    const K: u32 = 1024;
    let Some(device) = &info.device else { return "GMP".into() };
    let size = match info.transform.length {
        length if length >= K * K && length % (K * K / 8) == 0 => {
            format!("{}M", f64::from(length) / f64::from(K * K))
        }
        length if length % K == 0 => format!("{}K", length / K),
        length => length.to_string(),
    };
    format!("{device}, {}, {size} words", info.transform.engine)
}

/// The program and its system.
pub fn version() -> String {
    use std::env::consts::{ARCH, OS};
    format!("lltest {} on {OS} {ARCH}", env!("LLTEST_VERSION"))
}
