//! The command line: one file per command, and all terminal output.

mod args;
mod bench;
mod console;
mod devices;
mod test;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use lltest::error::Result;

use args::{Args, Command};
use console::Console;

pub fn main() -> ExitCode {
    let args = Args::parse();
    let console = Console::new(args.common.json);
    match dispatch(&args, &console) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&error);
            ExitCode::from(error.exit_status())
        }
    }
}

fn dispatch(args: &Args, console: &Console) -> Result<()> {
    let common = &args.common;
    match (&args.command, args.test.exponent) {
        (None, Some(exponent)) => test::run(exponent, &args.test, common, console),
        (Some(Command::Bench(bench)), None) => bench::run(bench, common, console),
        (Some(Command::Devices), None) => devices::run(console),
        _ => {
            let usage = "give either an exponent, as in `lltest 86243`, or a command";
            Args::command().error(clap::error::ErrorKind::MissingRequiredArgument, usage).exit()
        }
    }
}
