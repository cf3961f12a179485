//! The flags, and the settings that they stand for.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand};
use lltest::engine::faulty::Fault;
use lltest::engine::{DeviceChoice, EngineKind};
use lltest::error::{Error, Result};
use lltest::run::{Settings, Stop};

use super::{bench, test, values};

const AFTER_HELP: &str = "\
Exit status: 0 finished (prime or not), out of work, or stopped cleanly; 1 a self-test or proof \
failed; 2 bad usage or input; 3 device trouble; 4 storage trouble.";

/// Tests Mersenne numbers 2^P - 1 for primality on a GPU.
#[derive(Debug, Parser)]
#[command(name = "lltest", version, arg_required_else_help = true, after_help = AFTER_HELP)]
#[command(override_usage = "lltest [OPTIONS] <P>\n       lltest [OPTIONS] <COMMAND>")]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub test: test::TestArgs,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Measure the time per iteration, checks included
    Bench(bench::BenchArgs),
    /// List the OpenCL devices
    Devices,
}

/// Flags that go before or after any command.
#[derive(Debug, clap::Args)]
pub struct Common {
    /// The run directory: results.txt, lltest.log, and checkpoints under D/P/
    #[arg(long, global = true, value_name = "D", default_value = ".")]
    pub dir: PathBuf,
    /// A device's number, UUID or PCI address [default: the best GPU]
    #[arg(long, global = true, value_name = "N|ID")]
    pub device: Option<DeviceChoice>,
    /// Use this engine or refuse
    #[arg(long, global = true, value_name = "fp64|ntt|gmp", value_parser = values::engine)]
    pub engine: Option<EngineKind>,
    /// The transform length in words, such as 6.5M or 1152K
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::length)]
    pub fft: Option<u32>,
    /// Do exactly N more iterations, check, save and exit
    #[arg(long, global = true, value_name = "N")]
    pub iters: Option<u64>,
    /// Time between checkpoints [default: 300]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = values::seconds)]
    pub save_every: Option<Duration>,
    /// Time between error checks [default: adapts to the device's record]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = values::seconds)]
    pub check_every: Option<Duration>,
    /// Plant one fault: flip, zero, fail or hang
    #[arg(long, global = true, value_name = "KIND@ITER", hide = true)]
    pub inject: Option<Fault>,
    /// Write only JSON lines to standard output
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn settings(&self, stop: Stop) -> Result<Settings> {
        if self.engine == Some(EngineKind::Gmp) && self.fft.is_some() {
            return Err(Error::Input("--fft does not apply to --engine gmp".into()));
        }
        Ok(Settings {
            device: self.device.clone().unwrap_or_default(),
            engine: self.engine,
            length: self.fft,
            iters: self.iters,
            save_every: self.save_every.unwrap_or(Settings::default().save_every),
            check_every: self.check_every,
            inject: self.inject,
            stop,
        })
    }
}
