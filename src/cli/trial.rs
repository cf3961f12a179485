//! Trial factoring's events, plan and speed in words.

use lltest::engine::DeviceInfo;
use lltest::event::{Event, Progress, Remedy};
use lltest::gimps::credit;
use lltest::gimps::result::ResultLine;
use lltest::primality::Kind;
use lltest::quickest::Plan;
use lltest::residue::Exponent;
use lltest::status::report::units::{and_errors, percent, span};
use lltest::trial::Span;

pub fn name_of(device: Option<&DeviceInfo>) -> String {
    device.map_or("the CPU".into(), ToString::to_string)
}

/// PrimeNet's credit for a day of a search that takes `seconds` in all.
pub fn daily_credit(p: Exponent, Span { from, to, .. }: Span, seconds: f64) -> f64 {
    let (bitlo, bithi) = (Some(from), Some(to));
    let result = ResultLine { exponent: p.get(), bitlo, bithi, ..ResultLine::default() };
    credit::ghz_days(&result) * 86400.0 / seconds
}

/// For the events whose usual words tell of iterations and residues.
pub fn sentence(event: &Event) -> Option<String> {
    let ((p, kind), words) = match event {
        Event::Started { test, from, end, engine, .. } => {
            let (device, done) = (name_of(engine.device.as_ref()), percent(*from, *end));
            (test, format!("running on {device}, with {done} done"))
        }
        Event::Progress(progress) => (&progress.test, figures(progress)?),
        Event::Checked { test, .. } => (test, "checked and saved".into()),
        Event::RolledBack { test, trouble, remedy, .. } => {
            let how = if *remedy == Remedy::Plain { " with plainer kernels" } else { "" };
            (test, format!("{trouble}; that batch is done again{how}"))
        }
        Event::Stopped { test, .. } => (test, "stopped".into()),
        Event::Paused { test, iteration, .. } => {
            (test, format!("checked and saved at iteration {iteration}"))
        }
        _ => return None,
    };
    matches!(kind, Kind::Trial(_)).then(|| format!("M{p} {kind}: {words}"))
}

pub fn figures(progress: &Progress) -> Option<String> {
    let Progress { test: (p, kind), iteration, end, goal, errors, .. } = *progress;
    let (Kind::Trial(bounds), pace) = (kind, progress.seconds_per_iteration) else { return None };
    Some(format!(
        "{}, {} GHz-days/day, {} left{}",
        percent(iteration, end),
        rounded(daily_credit(p, bounds, end as f64 * pace)),
        span((goal - iteration) as f64 * pace),
        and_errors(errors, "")
    ))
}

/// To five digits.
pub fn rounded(credit: f64) -> f64 {
    format!("{credit:.4e}").parse().unwrap_or(credit)
}

/// What `lltest P` is about to do.
pub fn plan(p: Exponent, plan: &Plan) -> String {
    let Plan { cleared, depth, trial_seconds, has_pm1, test_seconds } = *plan;
    let about = |seconds| {
        if seconds < 1.0 { "a moment".into() } else { format!("about {}", span(seconds)) }
    };
    let mut steps = Vec::new();
    steps.extend(
        (depth > cleared)
            .then(|| format!("trial factoring to 2^{depth} ({})", about(trial_seconds))),
    );
    steps.extend(has_pm1.then(|| "P-1 (a few percent of PRP's time)".into()));
    steps.push(format!("PRP ({})", about(test_seconds)));
    format!(
        "M{p} has no factor below 2^{cleared}. The plan: {}, and LL if it is a probable prime.",
        steps.join(", then ")
    )
}
