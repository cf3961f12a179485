//! `lltest work`.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use lltest::engine::DeviceChoice;
use lltest::error::{Error, Watched};
use lltest::event::Observer;
use lltest::files;
use lltest::jobs::Options;
use lltest::queue::WorkerTeam;
use lltest::run::Settings;

use super::console::Console;
use super::options::{Common, JobOptions, Pool, RunOptions};
use super::{report, values};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  lltest work --wait --device all\n  lltest work --dir gimps --throttle 50"
)]
pub struct WorkArgs {
    #[command(flatten)]
    pool: Pool,
    /// Wait for more work when the queue is empty
    #[arg(long)]
    wait: bool,
    /// Save and end after this time, such as 30m, 11h or 2d
    #[arg(long = "for", value_name = "TIME", value_parser = values::time)]
    length: Option<Duration>,
    /// Tests at once on each device
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=16))]
    workers: u8,
    /// Take the lowest exponent first, not the first line
    #[arg(long)]
    smallest: bool,
    /// Keep this web page of the status fresh
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Changes nothing, since LL is always checked
    #[arg(long, hide = true)]
    checked: bool,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(args: &WorkArgs, common: &Common, console: &Console) -> Watched<()> {
    let dir = &common.dir;
    let options = &Options { pool: args.pool.resolve(dir)?, ..args.job.options(common) };
    if options.pool.is_none() && !args.wait {
        common.existing_dir()?;
    }
    files::create_folders(dir).map_err(|cause| Error::storage("create", dir, &cause))?;
    console.catch_stops(dir);
    let settings = Settings { waits: args.wait, ..args.run.settings()? };
    console.begin_run(options);
    let (smallest, workers) = (args.smallest, args.workers.into());
    let ends = args.length.and_then(|length| SystemTime::now().checked_add(length));
    let devices = args.run.load.devices.device.clone();
    let team = WorkerTeam { options, settings, devices, workers, smallest, ends };
    let hire = |worker, device: &DeviceChoice| -> Box<dyn Observer + Send> {
        let card = match device {
            DeviceChoice::Best => None,
            DeviceChoice::Index(index) => Some(format!("device {index}")),
            DeviceChoice::Id(id) => Some(format!("device {id}")),
        };
        Box::new(console.for_worker(worker, card))
    };
    let work = || team.work(console, &hire);
    let outcome = match &args.report {
        Some(page) => report::kept_fresh(page, options, console, work)?,
        None => work(),
    };
    console.remind(false);
    outcome
}
