//! `lltest selftest`.

mod burn_in;

use std::time::{Duration, Instant};

use indicatif::BinaryBytes;
use lltest::device::{MIN_DEVICE_EXPONENT, supervised};
use lltest::engine::{DeviceChoice, DeviceInfo, DeviceKind};
use lltest::error::{Error, Result};
use lltest::event::Observer;
use lltest::residue::Exponent;
use lltest::run::Settings;
use lltest::selftest::burn_in::Record;
use lltest::selftest::{self, Row, Selftest, Speed};
use lltest::sys;
use serde::Serialize;

use super::console::Console;
use super::messages::{counted, span, version};
use super::options::{CheckOptions, Common, DeviceOptions};
use super::values;

#[derive(Debug, clap::Args)]
#[command(mut_arg("fft", |fft| fft.hide(true)))]
#[command(
    after_help = "Examples:\n  lltest selftest\n  lltest selftest --minutes 30\n  lltest selftest --minutes 10 332192831 --device 1"
)]
pub struct SelftestArgs {
    /// The exponent of the burn-in [default: 136279841 on a GPU]
    #[arg(value_name = "P", requires = "minutes", value_parser = exponent)]
    exponent: Option<Exponent>,
    /// Then burn in for this long: every card at once, unless --device names some
    #[arg(long, value_name = "M", value_parser = minutes)]
    minutes: Option<Duration>,
    /// Keep to one tiny exponent
    #[arg(long, hide = true)]
    quick: bool,
    #[command(flatten)]
    devices: DeviceOptions,
    #[command(flatten)]
    checks: CheckOptions,
}

fn minutes(text: &str) -> std::result::Result<Duration, &'static str> {
    let length = text.parse().ok().and_then(|m: f64| Duration::try_from_secs_f64(60.0 * m).ok());
    length.ok_or("expected a number of minutes, such as 10 or 0.5")
}

fn exponent(text: &str) -> std::result::Result<Exponent, String> {
    let p = values::exponent(text)?;
    let is_fit = p.get() >= MIN_DEVICE_EXPONENT && p.factor().is_none();
    is_fit
        .then_some(p)
        .ok_or(format!("a burn-in needs a prime exponent above {MIN_DEVICE_EXPONENT}"))
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Verdict<'a> {
    selftest: &'static str,
    device: &'a str,
    gpu_found: bool,
    #[serde(flatten)]
    speed: Option<Speed>,
    seconds: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    burn_in: Option<&'a Record>,
}

const WHAT_TO_TRY: &str = "\
What to try, running `lltest selftest` again after each step:
  1. Undo any overclock or undervolt, above all of the memory, even one from the factory.
  2. Close other programs that use the card, and see that its fans turn and it stays cool.
  3. Install the latest driver from the card's maker.
  4. If only one engine fails, work with the other: --engine ntt or --engine fp64.
If the same checks fail each time, the fault may be lltest's: please report all of this output.";

pub fn run(args: &SelftestArgs, common: &Common, console: &Console) -> Result<()> {
    let length = args.minutes.filter(|length| !length.is_zero());
    let mut settings = args.devices.each(args.checks.applied_to(args.devices.settings()?))?;
    if length.is_some() && args.devices.device.is_none() {
        let on = |card: DeviceInfo| Settings { device: card.choice(), ..settings[0].clone() };
        settings = DeviceChoice::all(&supervised::devices()?).into_iter().map(on).collect();
    }
    let card = |settings| Selftest::new(settings, args.quick);
    let cards = settings.iter().map(card).collect::<Result<Vec<_>>>()?;

    // No handler for signals yet: checks that are cut short must not end with the status of a pass.
    let tallies = cards.iter().map(|card| Tally::check(card, console));
    let mut failures = Vec::new();
    if let Some(length) = length {
        let tallies = tallies.collect::<Result<Vec<_>>>()?;
        console.catch_stops(&common.dir);
        let (time, count) = (span(length.as_secs_f64()), counted(cards.len() as u64, "device"));
        console.notice(&format!("\nBurning in {count} for {time}. Ctrl-C ends it early."));
        let show = |device: &DeviceInfo, news| console.notice(&burn_in::news(device, &news));
        let records =
            selftest::burn_in::run(&cards, args.exponent, length, &|| console.stopping(), &show)?;
        for (tally, record) in tallies.into_iter().zip(&records) {
            failures.extend(tally.conclude(Some(record)));
        }
    } else {
        for tally in tallies {
            failures.extend(tally?.conclude(None));
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(Error::Failed(failures.join("; "))) }
}

/// One device's checks so far.
struct Tally<'a> {
    card: &'a Selftest,
    console: &'a Console,
    began: Instant,
    checks: u64,
    failures: u64,
    speed: Option<Speed>,
}

impl<'a> Tally<'a> {
    /// Makes and shows every check but the burn-in.
    fn check(card: &'a Selftest, console: &'a Console) -> Result<Self> {
        let device = &card.device;
        console.notice(&format!("Testing {device}, driver {}, for about a minute.", device.driver));
        if device.kind == DeviceKind::Cpu {
            console.notice("It is a CPU device, so the checks use smaller sizes than on a GPU.");
        }
        if !device.fp64 {
            console.notice("It has no FP64, so only the integer engine runs on it.");
        }
        let began = Instant::now();
        let mut tally = Self { card, console, began, checks: 0, failures: 0, speed: None };
        tally.speed = card.run(&mut |row| tally.show(&row))?;
        Ok(tally)
    }

    fn show(&mut self, row: &Row) {
        (self.checks, self.failures) = (self.checks + 1, self.failures + u64::from(!row.passed));
        let engine = row.engine.map(|engine| engine.to_string()).unwrap_or_default();
        let number = row.exponent.map(|p| format!("M{p}")).unwrap_or_default();
        let (mark, Row { check, detail, .. }) = (if row.passed { "ok" } else { "FAIL" }, row);
        let text = format!("{mark:4}  {check:21}  {engine:4}  {number:11}  {detail}");
        self.console.answer(&text, row);
    }

    /// Shows the summary and the verdict, and gives a sentence if that is FAIL.
    fn conclude(mut self, record: Option<&Record>) -> Option<String> {
        if let Some(record @ &Record { exponent, engine, .. }) = record {
            let (passed, detail) = (record.passed(), burn_in::outcome(record));
            self.console.notice("");
            self.show(&Row { check: "burn-in", exponent, engine, passed, detail });
        }
        let Self { card, console, checks, failures, speed, .. } = self;
        let (device, gpu_found) = (&card.device, card.has_gpu);
        let selftest = if failures == 0 { "PASS" } else { "FAIL" };
        let no_gpu = (!gpu_found)
            .then(|| format!(" on the CPU. No GPU was found: {}", sys::opencl_advice(true)));
        let pace = speed.map(|Speed { exponent, engine, us_per_iteration: us, .. }| {
            let test = span(us * f64::from(exponent.get()) / 1e6);
            format!("Speed at M{exponent}: {us} µs/iteration with {engine}, {test} a test\n")
        });
        let DeviceInfo { index, platform, driver, compute_units: units, clock_mhz, .. } = device;
        let (version, model, memory) =
            (version(), device.model(), BinaryBytes(device.memory_bytes));
        let summary = format!(
            "\n{version}\n\
             Card: {model}, device {index}, {memory}, {units} compute units at {clock_mhz} MHz\n\
             Driver: {platform} {driver}\n\
             Self-test: {} of {checks} checks passed\n\
             {}{}{selftest}{}",
            checks - failures,
            record.map(burn_in::summary).unwrap_or_default(),
            pace.unwrap_or_default(),
            no_gpu.unwrap_or_default(),
        );
        if failures > 0 {
            console.notice(&format!("\n{WHAT_TO_TRY}"));
        }
        let (name, seconds) = (&device.name, self.began.elapsed().as_secs());
        let line = Verdict { selftest, device: name, gpu_found, speed, seconds, burn_in: record };
        console.answer(&summary, &line);
        (failures > 0).then(|| format!("{device} failed {}", counted(failures, "check")))
    }
}
