//! `lltest stop`, `pause`, `resume` and `throttle`.

use std::time::Duration;

use lltest::device::supervised;
use lltest::error::Watched;
use lltest::queue::Devices;
use lltest::rundir::journal::now;
use lltest::rundir::steer::Audience;
use lltest::status::report::units::span;
use serde_json::json;

use super::console::Console;
use super::options::Common;
use super::values;

#[derive(Debug, clap::Args)]
pub struct Cards {
    /// Only the workers on these devices: a number, UUID or PCI address, or a list of them
    #[arg(long, value_name = "ID", value_parser = values::devices)]
    device: Option<Devices>,
}

#[derive(Debug, clap::Args)]
pub struct StopArgs {
    /// Let each worker finish its present job first
    #[arg(long)]
    finish: bool,
    #[command(flatten)]
    cards: Cards,
}

#[derive(Debug, clap::Args)]
pub struct PauseArgs {
    /// Resume after this time, such as 90s, 30m, 2h or 1d
    #[arg(long = "for", value_name = "TIME", value_parser = values::time)]
    length: Option<Duration>,
    #[command(flatten)]
    cards: Cards,
}

#[derive(Debug, clap::Args)]
pub struct ThrottleArgs {
    /// The share of the time in which the card works; 100 for all
    #[arg(value_name = "PERCENT", value_parser = values::percent)]
    share: f64,
    #[command(flatten)]
    cards: Cards,
}

/// The commands that act on running workers.
#[derive(Debug, clap::Subcommand)]
pub enum Steer {
    /// Make every lltest in the run directory save and end
    Stop(StopArgs),
    /// Make them save and free the device, until `resume`
    Pause(PauseArgs),
    /// End a pause
    Resume(Cards),
    /// Change how much of a card's time the running work takes
    Throttle(ThrottleArgs),
}

pub fn run(command: &Steer, common: &Common, console: &Console) -> Watched<()> {
    let (Steer::Stop(StopArgs { cards, .. })
    | Steer::Pause(PauseArgs { cards, .. })
    | Steer::Resume(cards)
    | Steer::Throttle(ThrottleArgs { cards, .. })) = command;
    let dir = common.existing_dir()?;
    let (audience, place) = match &cards.device {
        Some(Devices::These(named)) => {
            (Audience::on(dir, named, supervised::devices()?)?, " on that device")
        }
        _ => (Audience::all(dir), ""),
    };
    // The field of the JSON line, whether any worker has heard, and what then holds.
    let (field, acted, done) = match command {
        Steer::Stop(StopArgs { finish: true, .. }) => {
            ("finishing", audience.finish()?, "each worker will end after its present job".into())
        }
        Steer::Stop(_) => {
            let who = if place.is_empty() { "lltest here" } else { "worker" };
            ("stopped", audience.stop(console)?, format!("every {who}{place} has saved and ended"))
        }
        Steer::Pause(PauseArgs { length, .. }) => {
            let seconds = length.map(|length| length.as_secs_f64().ceil());
            let until = seconds.map(|seconds| now().saturating_add(1 + seconds as i64));
            let end =
                seconds.map(|seconds| format!("for {} or ", span(seconds))).unwrap_or_default();
            let done = format!(
                "paused: the work is saved and the device is free, {end}until `lltest resume`"
            );
            ("paused", audience.pause(until, console)?, done)
        }
        Steer::Resume(_) => ("resumed", audience.resume()?, "the work goes on".into()),
        Steer::Throttle(ThrottleArgs { share, .. }) => {
            let done = format!(
                "the work goes on at {:.0}%, for as long as this lltest runs",
                100.0 * share
            );
            ("throttled", audience.throttle(*share)?, done)
        }
    };
    let needed = if let Steer::Resume(_) = command { "paused" } else { "running" };
    let dir = std::path::absolute(dir).unwrap_or_default();
    let none = format!("no lltest is {needed}{place} in {}", dir.display());
    console.answer(if acted { &done } else { &none }, &json!({ field: acted }));
    Ok(())
}
