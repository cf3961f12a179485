//! The commands. Each has its options in its own file.

use clap::{CommandFactory, Parser, Subcommand};
use lltest::error::Watched;

use super::console::Console;
use super::options::{Common, DeviceOptions, LookOptions};
use super::{
    add, bench, clean, devices, export, history, manual, messages, primenet, remove, report,
    selftest, status, steer, test, tune, verify, work,
};

const AFTER_HELP: &str = "\
Examples:
  lltest 86243            Is 2^86243 - 1 prime?
  lltest selftest         Does this card compute correctly?
  lltest primenet --fix   Get the credit for your results
  lltest work --wait      Run the queue that AutoPrimeNet fills
  lltest status           See how far it is
  lltest work --help      List a command's own options

PRPLL's single-dash options and its config.txt are understood too.

Exit status: 0 finished (prime or not), out of work, or stopped cleanly; 1 a self-test, a proof or \
the check of AutoPrimeNet failed; 2 bad usage or input; 3 device trouble; 4 storage trouble.";

/// Tests Mersenne numbers 2^P - 1 for primality on a GPU.
#[derive(Debug, Parser)]
#[command(name = "lltest", version = env!("LLTEST_VERSION"), after_help = AFTER_HELP)]
#[command(arg_required_else_help = true, max_term_width = 80)]
#[command(override_usage = "lltest <P> [OPTIONS]\n       lltest <COMMAND> [OPTIONS]")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub test: test::TestArgs,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Work through the queue in worktodo.txt
    Work(Box<work::WorkArgs>),
    /// Add jobs to the queue
    Add(add::AddArgs),
    /// Take jobs out of the queue
    Remove(remove::RemoveArgs),
    /// Show trouble, finds, running jobs and when the queue ends
    Status(status::StatusArgs),
    /// List finished work
    History(LookOptions),
    /// Write the status as a web page, with plots
    Report(report::ReportArgs),
    /// Check that AutoPrimeNet will send our results, or make it so
    Primenet(primenet::PrimenetArgs),
    #[command(flatten)]
    Steer(steer::Steer),
    /// Remove what no unfinished job, waiting proof or prime needs
    Clean(clean::CleanArgs),
    /// Check PRP proofs
    Verify(verify::VerifyArgs),
    /// Write unfinished tests as saves that PRPLL can resume
    Export(export::ExportArgs),
    /// Pass or fail a device, in about a minute
    Selftest(selftest::SelftestArgs),
    /// Measure the time per iteration, checks included
    Bench(bench::BenchArgs),
    /// Search longer for the fastest kernels, and remember them
    Tune(tune::TuneArgs),
    /// Measure the bits that each length carries, as src/plan/precision.tsv has them
    #[command(hide = true)]
    Precision(DeviceOptions),
    /// List the OpenCL devices
    Devices,
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    Man,
}

impl Args {
    pub fn run(&self, console: &Console) -> Watched<()> {
        let common = &self.common;
        let Some(command) = &self.command else { return test::run(&self.test, common, console) };
        if matches!(
            command,
            Command::Bench(_) | Command::Tune(_) | Command::Verify(_) | Command::Export(_)
        ) {
            console.if_slow(messages::PREPARING);
        }
        match command {
            Command::Work(args) => work::run(args, common, console)?,
            Command::Add(args) => add::run(args, common, console)?,
            Command::Status(args) => status::run(args, common, console)?,
            Command::History(args) => history::run(args, common, console)?,
            Command::Primenet(args) => primenet::run(args, common, console)?,
            Command::Report(args) => report::run(args, common, console)?,
            Command::Steer(command) => steer::run(command, common, console)?,
            Command::Remove(args) => remove::run(args, common, console)?,
            Command::Clean(args) => clean::run(args, common, console)?,
            Command::Verify(args) => verify::run(args, console)?,
            Command::Export(args) => export::run(args, common, console)?,
            Command::Selftest(args) => selftest::run(args, common, console)?,
            Command::Bench(args) => bench::run(args, console)?,
            Command::Tune(args) => tune::run(args, console)?,
            Command::Precision(args) => tune::precision(args, console)?,
            Command::Devices => devices::run(console)?,
            Command::Completions(args) => manual::completions(args, Self::command())?,
            Command::Man => manual::man(&Self::command())?,
        }
        Ok(())
    }
}
