//! The options that several commands share, and the settings that they stand for.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use lltest::device::supervised;
use lltest::engine::faulty::Fault;
use lltest::engine::{DeviceChoice, DeviceInfo, EngineKind};
use lltest::error::{Error, Result};
use lltest::jobs::Options;
use lltest::plan::Like;
use lltest::proof::points::MAX_POWER;
use lltest::queue::Devices;
use lltest::run::Settings;
use lltest::sys::real_path;

use super::console::Console;
use super::values;

/// The two options of every command.
#[derive(Debug, clap::Args)]
pub struct Common {
    /// The run directory, which holds the queue, the results and the saves
    #[arg(long, global = true, value_name = "D", default_value = ".")]
    pub dir: PathBuf,
    /// Write only JSON lines to standard output
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn existing_dir(&self) -> Result<&Path> {
        let missing = || Error::Input(format!("there is no folder {}", self.dir.display()));
        Some(&*self.dir).filter(|dir| dir.is_dir()).ok_or_else(missing)
    }
}

/// What computes.
#[derive(Debug, clap::Args)]
pub struct DeviceOptions {
    /// A device's number, UUID or PCI address, a list of them, or `all` [default: the best GPU]
    #[arg(long, value_name = "ID", value_parser = values::devices)]
    pub device: Option<Devices>,
    /// The arithmetic: fp64, ntt (integers) or gmp (the CPU) [default: the fastest]
    #[arg(long, value_parser = values::engine)]
    engine: Option<EngineKind>,
    /// The transform length in words, such as 6.5M or 1152K
    #[arg(long, value_name = "SIZE", value_parser = values::length)]
    fft: Option<u32>,
    /// Plan, tune and build as for another family of cards
    #[arg(long, value_name = "FAMILY", hide = true, value_parser = Like::from_str)]
    like: Option<Like>,
}

impl DeviceOptions {
    /// The settings for the first device.
    pub fn settings(&self) -> Result<Settings> {
        let Self { engine, fft: length, like, .. } = *self;
        if engine == Some(EngineKind::Gmp) && length.is_some() {
            return Err(Error::Input("--fft does not apply to --engine gmp".into()));
        }
        let device = match &self.device {
            Some(Devices::These(devices)) => devices.first().cloned().unwrap_or_default(),
            _ => DeviceChoice::Best,
        };
        Ok(Settings { device, engine, length, like, ..Settings::default() })
    }

    /// For a command that runs on one device: tells what becomes of `--device`, if not all of it.
    pub fn tell_of_unused(&self, console: &Console) {
        console.notice(match &self.device {
            Some(_) if self.engine == Some(EngineKind::Gmp) => {
                "gmp uses no device, so --device is ignored"
            }
            Some(Devices::All) => "this runs on one device, so `--device all` means the best",
            Some(Devices::These(these)) if these.len() > 1 => {
                "this runs on one device, so only the first of `--device` is used"
            }
            _ => return,
        });
    }

    /// `settings` on each device in turn. Each that is named must be there.
    pub fn each(&self, settings: Settings) -> Result<Vec<Settings>> {
        let devices = match &self.device {
            _ if self.engine == Some(EngineKind::Gmp) => Vec::new(),
            Some(Devices::These(these)) if these.len() > 1 => {
                supervised::confirm(these).map(|()| these.clone())?
            }
            Some(Devices::All) => supervised::cards().iter().map(DeviceInfo::choice).collect(),
            _ => Vec::new(),
        };
        let on = |device| Settings { device, ..settings.clone() };
        Ok(if devices.is_empty() { vec![settings] } else { devices.into_iter().map(on).collect() })
    }
}

/// What computes, and for how much of the time.
#[derive(Debug, clap::Args)]
pub struct LoadOptions {
    #[command(flatten)]
    pub devices: DeviceOptions,
    /// Use the device for this share of the time, so that a desktop stays fluid
    #[arg(long, value_name = "PERCENT", value_parser = values::percent)]
    throttle: Option<f64>,
}

impl LoadOptions {
    pub fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            throttle: self.throttle.filter(|&share| share < 1.0),
            ..self.devices.settings()?
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct CheckOptions {
    /// Time between error checks [default: adapts to the device's record]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    check_every: Option<Duration>,
    /// Plant one fault: flip, zero, fail or hang
    #[arg(long, value_name = "KIND@ITER", hide = true)]
    inject: Option<Fault>,
}

impl CheckOptions {
    pub fn applied_to(&self, settings: Settings) -> Settings {
        Settings { check_every: self.check_every, inject: self.inject, ..settings }
    }
}

/// How jobs run, whether one from the command line or a queue of them.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunOptions {
    #[command(flatten)]
    pub load: LoadOptions,
    /// Do exactly N more iterations, check, save and exit
    #[arg(long, value_name = "N")]
    iters: Option<u64>,
    /// Time between saves [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    save_every: Option<Duration>,
    #[command(flatten)]
    checks: CheckOptions,
}

impl RunOptions {
    pub fn settings(&self) -> Result<Settings> {
        let Self { iters, save_every, .. } = *self;
        Ok(self.checks.applied_to(Settings { iters, save_every, ..self.load.settings()? }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Pool {
    /// A folder whose worktodo.txt several run directories share; results and proofs go there
    #[arg(long, value_name = "DIR")]
    pool: Option<PathBuf>,
}

impl Pool {
    /// Absolute, and `None` if it is the run directory itself.
    pub fn resolve(&self, dir: &Path) -> Result<Option<PathBuf>> {
        let Some(pool) = &self.pool else { return Ok(None) };
        let missing = || Error::Input(format!("the pool {} is not a folder", pool.display()));
        let pool = real_path(pool).ok().filter(|pool| pool.is_dir()).ok_or_else(missing)?;
        Ok(Some(pool).filter(|pool| real_path(dir).ok().as_ref() != Some(pool)))
    }
}

/// The files that may lie outside the run directory.
#[derive(Clone, Debug, clap::Args)]
pub struct Places {
    /// The results file [default: the one that AutoPrimeNet reads, or results.txt]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// The folder for the residues of unfinished proofs [default: the run directory]
    #[arg(long, value_name = "D")]
    proof_dir: Option<PathBuf>,
}

impl Places {
    fn options(&self, dir: &Path) -> Options {
        let Self { results, proof_dir } = self.clone();
        Options { dir: dir.into(), results, proof_dir, ..Options::default() }
    }
}

/// The options of a command that only looks at a run directory.
#[derive(Debug, clap::Args)]
pub struct LookOptions {
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    places: Places,
}

impl LookOptions {
    pub fn options(&self, common: &Common) -> Result<Options> {
        let dir = common.existing_dir()?;
        Ok(Options { pool: self.pool.resolve(dir)?, ..self.places.options(dir) })
    }
}

/// What jobs do, and what becomes of them.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Results and proofs")]
pub struct JobOptions {
    /// Your PrimeNet user name, for results
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// This computer's name, for results
    #[arg(long, value_name = "NAME")]
    computer: Option<String>,
    /// The power of a PRP proof, or 0 for none [default: what GIMPS wants for the exponent]
    #[arg(long, value_name = "POWER")]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_POWER)))]
    proof: Option<u32>,
    /// The most disk that a test's proof residues may take, such as 20G
    #[arg(long, value_name = "BYTES", value_parser = values::bytes)]
    proof_cap: Option<u64>,
    /// Keep a finished job's saves and proof residues
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    places: Places,
    /// The bound of stage 1, where a job leaves it open [default: chosen for this device]
    #[arg(long, help_heading = PM1, value_name = "N", value_parser = values::bound)]
    b1: Option<u64>,
    /// The bound of stage 2; equal to B1 for none [default: chosen for this device]
    #[arg(long, help_heading = PM1, value_name = "N", value_parser = values::bound)]
    b2: Option<u64>,
    /// B2 as a multiple of B1, unless B2 is named
    #[arg(long, help_heading = PM1, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    b2_ratio: Option<u64>,
    /// The most GPU memory for stage 2, such as 6G [default: what is free, less a desktop's share]
    #[arg(long, help_heading = PM1, value_name = "BYTES", value_parser = values::bytes)]
    memory: Option<u64>,
    /// Go straight to a test, with no P-1 before it
    #[arg(long, help_heading = PM1)]
    no_pm1: bool,
}

/// The heading of P-1's options.
pub const PM1: &str = "P-1 factoring";

impl JobOptions {
    pub fn options(&self, common: &Common) -> Options {
        Options {
            user: self.user.clone(),
            computer: self.computer.clone(),
            proof: self.proof,
            proof_cap: self.proof_cap,
            keep: self.keep,
            b1: self.b1,
            // A B2 of 0 is left to us, as on a `Pminus1` line and in gpuowl's options.
            b2: self.b2.filter(|&b2| b2 > 0),
            b2_ratio: self.b2_ratio,
            memory: self.memory,
            no_pm1: self.no_pm1,
            ..self.places.options(&common.dir)
        }
    }
}
