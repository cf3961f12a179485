//! `lltest bench [P...]`.

use lltest::error::{Error, Result};
use lltest::gimps::worktodo::{Assignment, Task};
use lltest::jobs::trial::timing;
use lltest::jobs::{self, Options};
use lltest::primality::{Job, Kind, Shift, Test};
use lltest::quickest::modelled_depth;
use lltest::residue::Exponent;
use lltest::run::Settings;
use lltest::run::bench::{Timing, bench};
use lltest::trial::Span;
use lltest::trial::search::last_level;
use serde_json::json;

use super::console::Console;
use super::messages::{describe, span};
use super::options::LoadOptions;
use super::range::Exponents;
use super::trial::{daily_credit, name_of, rounded};
use super::values;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  lltest bench 136279841 --device all")]
pub struct BenchArgs {
    /// Prime exponents; by default of the sizes of today's double checks and first tests
    #[arg(value_name = "P", default_values = ["82589933", "140000041"])]
    #[arg(value_parser = values::wide_exponent)]
    exponents: Vec<Exponent>,
    /// Time PRP (the default)
    #[arg(long, conflicts_with_all = ["ll", "checked"])]
    prp: bool,
    /// Time LL
    #[arg(long)]
    ll: bool,
    /// The same as --ll
    #[arg(long, hide = true)]
    checked: bool,
    /// Time trial factoring
    #[arg(long, conflicts_with_all = ["prp", "ll", "checked", "iters"])]
    tf: bool,
    /// Time the level of trial factoring that ends at 2^BITS [default: the last that usually pays]
    #[arg(long, requires = "tf", value_name = "BITS", allow_negative_numbers = true, value_parser = values::whole_bits)]
    to: Option<u32>,
    /// Time the first N iterations, whose res64 other programs can confirm
    #[arg(long, value_name = "N")]
    iters: Option<u64>,
    #[command(flatten)]
    load: LoadOptions,
}

pub fn run(args: &BenchArgs, console: &Console) -> Result<()> {
    let devices =
        args.load.devices.each(Settings { iters: args.iters, ..args.load.settings()? })?;
    if args.tf {
        return time_trial_factoring(&args.exponents, args.to, &devices, console);
    }
    args.exponents.iter().try_for_each(|&p| Exponents::One(p).check_testable())?;
    let ll = Test::Ll { shift: Shift::Any };
    let test = if args.ll || args.checked { ll } else { Test::PRP };
    let job = |&exponent| Job { exponent, test: test.clone() };
    let jobs: Vec<Job> = args.exponents.iter().map(job).collect();
    jobs.iter().try_for_each(Job::validate)?;
    for (job, settings) in jobs.iter().flat_map(|job| devices.iter().map(move |d| (job, d))) {
        let Timing { info, iteration, res64, seconds_per_iteration: pace, roundoff, checked } =
            bench(job, settings, console)?;
        let (p, kind, res64) = (job.exponent, job.kind(), format!("{res64:016x}"));
        let line = json!({
            "exponent": p, "worktype": kind.worktype(), "iteration": iteration, "res64": res64,
            "engine": info.transform.engine, "fft-length": info.transform.length, "plan": info.plan,
            "us-per-iteration": (pace * 1e9).round() / 1e3, "checked": checked,
            "roundoff": (roundoff * 1e4).round() / 1e4,
            "device": info.device.as_ref().map(|device| &device.name),
        });
        let (micros, time, engine) = (pace * 1e6, span(pace * job.end() as f64), describe(&info));
        let text = format!(
            "M{p} {kind}: {micros:.2} µs/iteration, {time} a test, on {engine}; res64 {res64} at \
             iteration {iteration}"
        );
        console.answer(&text, &line);
    }
    Ok(())
}

/// `lltest bench --tf`.
fn time_trial_factoring(
    exponents: &[Exponent],
    to: Option<u32>,
    devices: &[Settings],
    console: &Console,
) -> Result<()> {
    let level = |&exponent: &Exponent| {
        let to = to.unwrap_or_else(|| modelled_depth(exponent));
        let level = Span::whole(to.saturating_sub(1), to);
        jobs::of(&Assignment { exponent, task: Task::Trial(level), aid: None })
            .check(&Options::default())?;
        let has_work = to >= exponent.get().ilog2() + 16 && to <= last_level(exponent);
        let idle =
            || Error::Input(format!("M{exponent} has too few candidates of {to} bits to time"));
        has_work.then_some((exponent, level)).ok_or_else(idle)
    };
    for (p, level) in exponents.iter().map(level).collect::<Result<Vec<_>>>()? {
        for settings in devices {
            let (seconds, device) = timing::bench(p, level.to, settings, console)?;
            let (credit, kind) = (rounded(daily_credit(p, level, seconds)), Kind::Trial(level));
            let line = json!({
                "exponent": p, "worktype": kind.worktype(), "bitlo": level.from, "bithi": level.to,
                "ghz-days-per-day": credit, "seconds": (seconds * 1e3).round() / 1e3,
                "device": device.as_ref().map(|device| &device.name),
            });
            let (time, device) = (span(seconds), name_of(device.as_ref()));
            let text = format!("M{p} {kind}: {credit} GHz-days/day, {time} a level, on {device}");
            console.answer(&text, &line);
        }
    }
    Ok(())
}
