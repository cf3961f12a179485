//! `lltest P` and `lltest A..B`: each exponent to a definite answer.

use clap::ArgMatches;
use clap::parser::ValueSource;
use lltest::device::supervised;
use lltest::engine::gmp::host_seconds;
use lltest::engine::{DeviceKind, EngineKind};
use lltest::error::{Error, Halt, Result, Watched};
use lltest::event::Observer;
use lltest::factoring::Wish;
use lltest::gimps::worktodo::{Assignment, Task};
use lltest::jobs::{self, Options, Site};
use lltest::primality::{Kind, Shift};
use lltest::residue::Exponent;
use lltest::run::Settings;
use lltest::trial::Span;
use lltest::{queue, quickest};
use rug::Integer;
use serde::Serialize;

use super::console::Console;
use super::options::{Common, JobOptions, RunOptions};
use super::range::{self, Exponents, Range};
use super::{trial, values};

/// The options that only a primality test has, and those that only P-1 has.
const TEST: [&str; 4] = ["prp", "ll", "shift", "checked"];
const BOUNDS: [&str; 3] = ["b1", "b2", "b2_ratio"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of `lltest P`")]
#[command(group = clap::ArgGroup::new("bounds").args(BOUNDS).multiple(true).conflicts_with_all(TEST).conflicts_with("no_pm1"))]
pub struct TestArgs {
    /// Is 2^P - 1 prime? Looks for a factor while that pays, then tests by PRP, then by LL. A range
    /// A..B does so for each prime exponent in it
    #[arg(value_name = "P", help_heading = None, allow_negative_numbers = true, value_parser = Exponents::parse)]
    exponents: Option<Exponents>,
    /// Only the probable-prime test, to base 3
    #[arg(long, conflicts_with_all = ["ll", "shift", "checked"])]
    prp: bool,
    /// Only the Lucas-Lehmer test
    #[arg(long)]
    ll: bool,
    /// Only look for a factor, by P-1
    #[arg(long, conflicts_with_all = TEST, conflicts_with = "no_pm1")]
    pm1: bool,
    /// Only look for factors, by trial factoring
    #[arg(long, conflicts_with_all = TEST, conflicts_with_all = ["pm1", "factors", "bounds", "inject", "fft"])]
    tf: bool,
    /// No factor is below 2^BITS: trial factoring begins there [default: 0], and P-1 chooses its
    /// bounds by it [default: GIMPS's usual depth]
    #[arg(long, value_name = "BITS", allow_negative_numbers = true, value_parser = values::bits)]
    factored: Option<f64>,
    /// Trial-factor up to 2^BITS [default: as far as pays before a test]
    #[arg(long, requires = "tf", value_name = "BITS", allow_negative_numbers = true, value_parser = values::whole_bits)]
    to: Option<u32>,
    /// Shift the LL residue by S bits, or by a `random` count
    #[arg(long, value_name = "S", value_parser = values::shift)]
    shift: Option<Shift>,
    /// Changes nothing, since LL is always checked
    #[arg(long, hide = true)]
    checked: bool,
    /// Known factors: test what they leave of 2^P - 1 by PRP, or leave them out of P-1
    #[arg(long, value_name = "F,F", value_delimiter = ',')]
    #[arg(value_parser = values::factor, conflicts_with_all = ["ll", "shift", "checked"])]
    factors: Vec<Integer>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    job: JobOptions,
}

impl TestArgs {
    /// Bounds on the command line ask for P-1, as they do of CUDAPm1. Those of a file do not.
    pub fn heed_typed(&mut self, matches: &ArgMatches) {
        self.pm1 |=
            BOUNDS.iter().any(|id| matches.value_source(id) == Some(ValueSource::CommandLine));
    }

    /// The bounds of `--tf`. An upper bound that is left open is the least possible.
    fn span(&self) -> Result<Span> {
        let from = self.factored.unwrap_or(0.0);
        if from.fract() != 0.0 {
            return Err(Error::Input(format!("--tf needs a whole number of bits, not {from}")));
        }
        let span = Span::whole(from as u32, self.to.unwrap_or(from as u32 + 1));
        span.validate().map(|()| span)
    }

    /// Whether the user wants an answer, and has not asked for one method or its residues.
    fn wants_quickest(&self, settings: &Settings) -> bool {
        let names_iterations = settings.iters.is_some() || settings.inject.is_some();
        !(self.prp || self.ll || self.pm1 || self.tf || names_iterations)
    }

    /// Each runs only if the one before found a probable prime.
    fn tasks(&self, factors: Vec<String>, &Options { b1, b2, .. }: &Options) -> Result<Vec<Task>> {
        if self.tf {
            return Ok(vec![Task::Trial(self.span()?)]);
        }
        if self.pm1 {
            let wish = Wish { b1, b2, factored: self.factored, saved: None };
            return Ok(vec![Task::Pm1 { wish, factors, test: None }]);
        }
        let cofactor = !factors.is_empty();
        let prp = Task::Prp { residue_type: if cofactor { 5 } else { 1 }, factors };
        let ll = (!self.prp && !cofactor).then_some(Task::Ll { double_check: false });
        Ok((!self.ll).then_some(prp).into_iter().chain(ll).collect())
    }
}

pub fn run(args: &TestArgs, common: &Common, console: &Console) -> Watched<()> {
    let usage = || Error::Input("give an exponent, as in `lltest 86243`, or a command".into());
    let exponents = args.exponents.ok_or_else(usage)?;
    if args.factored.is_some() && !args.pm1 && !args.tf {
        return Err(Error::Input("--factored goes with --tf or --pm1".into()).into());
    }
    if args.tf { args.span().map(drop) } else { exponents.check_testable() }?;
    let options = &Options { shift: args.shift, ..args.job.options(common) };
    let run = Run { args, options, settings: &args.run.settings()?, console };
    match exponents {
        Exponents::One(p) => {
            if let Some(q) = p.factor().filter(|_| args.factors.is_empty()) {
                answer_composite_exponent(p, q, console);
                return Ok(());
            }
            let jobs = run.jobs(p)?;
            run.begin();
            run.complete(&jobs, 0.0)
        }
        Exponents::Range(_) if !args.factors.is_empty() => {
            Err(Error::Input("--factors are of one number, and not of a range".into()).into())
        }
        Exponents::Range(range) => run.go_through(range),
    }
}

/// In a range, the plan for a test of fewer seconds is not worth its line.
const WORTH_ANNOUNCING: f64 = 60.0;

/// In a range and without a GPU, GMP does the tests of fewer seconds. A CPU's OpenCL would spend
/// longer on compiling their kernels.
const QUICK_WITH_GMP: f64 = 5.0;

struct Run<'a> {
    args: &'a TestArgs,
    options: &'a Options,
    settings: &'a Settings,
    console: &'a Console,
}

impl Run<'_> {
    fn begin(&self) {
        self.console.catch_stops(&self.options.dir);
        self.args.run.load.devices.tell_of_unused(self.console);
        self.console.begin_run(self.options);
    }

    /// The jobs for one exponent, each of which can be done as it is written.
    fn jobs(&self, p: Exponent) -> Result<Vec<Assignment>> {
        let Self { args, options, console, .. } = *self;
        let mut factors: Vec<_> = args.factors.iter().map(ToString::to_string).collect();
        if factors.is_empty() && !args.ll && !args.tf {
            let kind = if args.pm1 { Kind::Pm1(1) } else { Kind::Prp };
            factors = jobs::known_factors(&options.dir, p, kind);
            if !factors.is_empty() {
                let list = factors.join(",");
                console.notice(&format!("M{p} goes on with --factors {list}, as it began"));
            }
        }
        let job = |task| Assignment { exponent: p, task, aid: None };
        let jobs: Vec<_> = args.tasks(factors, options)?.into_iter().map(job).collect();
        jobs.iter().try_for_each(|job| jobs::of(job).check(options)).map(|()| jobs)
    }

    /// The plan is told if the test would take at least so many seconds.
    fn complete(&self, jobs: &[Assignment], worth_announcing: f64) -> Watched<()> {
        let (&Self { args, options, settings, console, .. }, p) = (self, jobs[0].exponent);
        let announce = |plan: &quickest::Plan| {
            if plan.test_seconds >= worth_announcing {
                console.end_progress();
                console.notice(&trial::plan(p, plan));
            }
        };
        queue::run_alone(p, options, settings, console, &|site| match &jobs[0].task {
            &Task::Trial(span) if args.to.is_none() => {
                let task = Task::Trial(with_open_bound(span, args.factored.is_some(), site)?);
                queue::complete(&[Assignment { exponent: p, task, aid: None }], site).map(drop)
            }
            Task::Prp { factors, .. } if factors.is_empty() && args.wants_quickest(settings) => {
                quickest::answer(jobs, site, &announce)
            }
            _ => queue::complete(jobs, site).map(drop),
        })
    }

    fn go_through(&self, range: Range) -> Watched<()> {
        self.begin();
        let Settings { engine, length, .. } = *self.settings;
        let has_gpu =
            || supervised::devices().is_ok_and(|all| all.iter().any(|d| d.kind == DeviceKind::Gpu));
        let is_open =
            self.settings.is_free() && engine.is_none() && length.is_none() && !self.args.tf;
        let prefers_gmp = is_open && !has_gpu();
        let gmp = &Settings { engine: Some(EngineKind::Gmp), ..self.settings.clone() };
        supervised::expect_more();
        let results = range.results(self.options)?;
        // P-1 has nothing to look for in 2^2 - 1.
        for p in range.primes().filter(|p| !self.args.pm1 || p.get() > 2) {
            self.console.halt().map_or(Ok(()), Err)?;
            let jobs = self.jobs(p)?;
            let is_answer = |result| match self.args.wants_quickest(self.settings) {
                true => range::settles(result),
                false => jobs::of(&jobs[0]).is_answered_by(result),
            };
            if !results.get(&p.get()).into_iter().flatten().any(is_answer) {
                let is_quick = f64::from(p.get()) * host_seconds(p) < QUICK_WITH_GMP;
                let settings = if is_quick && prefers_gmp { gmp } else { self.settings };
                Run { settings, ..*self }.complete(&jobs, WORTH_ANNOUNCING)?;
                supervised::hand_on();
            }
        }
        Ok(range.summarise(self.options, self.console)?)
    }
}

/// The bounds for `--tf` without `--to`: those of a search that has begun, or up to the last level
/// that pays. `least` has the lower bound, which the user may have `named`.
fn with_open_bound(least: Span, named: bool, site: &Site) -> Watched<Span> {
    let p = site.folder.exponent;
    let mut saved = jobs::trial::saved_spans(&site.options.dir, p);
    if let Some(span) = saved.find(|span| !named || span.from == least.from) {
        return Ok(span);
    }
    match quickest::depth(p, site.settings, site.observer)? {
        to if to < least.to && least.from > 0 => Err(Halt::Error(Error::Input(format!(
            "trial factoring of M{p} pays only up to 2^{to} here; to go beyond 2^{}, give --to",
            least.from
        )))),
        to => Ok(Span { to: to.max(least.to), ..least }),
    }
}

fn answer_composite_exponent(p: Exponent, q: u32, console: &Console) {
    #[derive(Serialize)]
    #[serde(rename_all = "kebab-case")]
    struct Line<'a> {
        status: &'a str,
        exponent: Exponent,
        exponent_factor: u32,
        reason: &'a str,
    }
    let reason = format!("the exponent is divisible by {q}, so 2^{q} - 1 is a factor");
    let line = Line { status: "C", exponent: p, exponent_factor: q, reason: &reason };
    console.answer(&format!("2^{p} - 1 is composite: {reason}"), &line);
}
