//! `lltest export`: hands unfinished tests back to PRPLL.

use std::path::PathBuf;

use lltest::error::{Error, Halt, Watched};
use lltest::jobs::Options;
use lltest::jobs::prpll::export;
use lltest::primality::Kind;
use lltest::residue::Exponent;
use lltest::rundir::checkpoint::folder::{self, Folder};
use lltest::rundir::names;
use serde_json::json;

use super::console::Console;
use super::options::{Common, LoadOptions};
use super::values;

#[derive(Debug, clap::Args)]
pub struct ExportArgs {
    /// The exponents [default: every unfinished test]
    #[arg(value_name = "P", value_parser = values::exponent)]
    exponents: Vec<Exponent>,
    /// PRPLL's run directory [default: ours]
    #[arg(long, value_name = "D")]
    to: Option<PathBuf>,
    /// The folder of the proof residues, if it has moved
    #[arg(long, value_name = "D")]
    proof_dir: Option<PathBuf>,
    #[command(flatten)]
    load: LoadOptions,
}

pub fn run(args: &ExportArgs, common: &Common, console: &Console) -> Watched<()> {
    let (dir, proof_dir) = (&common.dir, args.proof_dir.clone());
    let options = Options { dir: dir.clone(), proof_dir, ..Options::default() };
    let settings = args.load.settings()?;
    args.load.devices.tell_of_unused(console);
    let all = args.exponents.is_empty();
    let (mut exported, mut refusal) = (0, None);
    for exponent in if all { names::exponents(dir) } else { args.exponents.clone() } {
        let mut export = || -> Watched<()> {
            let busy = || Error::Input(format!("M{exponent} is being tested: stop that run first"));
            let _lock = Folder::lock(dir, exponent)?.ok_or_else(busy)?;
            let mut tests = folder::peek(dir, exponent);
            tests.retain(|test| matches!(test.kind, Kind::Prp | Kind::Ll | Kind::PairedLl));
            let (to, before) = (args.to.as_ref().unwrap_or(dir), exported);
            let mut tell = |kind: Kind, (path, iteration): (PathBuf, u64)| {
                let file = path.display().to_string();
                let text = format!("M{exponent} {kind}: wrote {file}, at iteration {iteration}");
                let line = json!({
                    "exponent": exponent, "worktype": kind.worktype(), "iteration": iteration, "file": file,
                });
                console.answer(&text, &line);
                exported += 1;
            };
            // A test that is still in PRPLL's format has only to be in the right place.
            for (kind, prp) in [(Kind::Prp, true), (Kind::Ll, false)] {
                if args.to.is_some()
                    && let Some(save) = export::pass_on(exponent, prp, &tests, dir, to)?
                {
                    tests.retain(|test| (test.kind == Kind::Prp) != prp);
                    tell(kind, save);
                }
            }
            for test in tests {
                let (residues, lease) =
                    (options.residues(&test), &mut settings.lease(exponent, console));
                tell(test.kind, export::export(&test, &residues, to, lease)?);
            }
            if exported == before && !all {
                let dir = dir.display();
                return Err(Error::Input(format!("{dir} has no checkpoint of M{exponent}")).into());
            }
            Ok(())
        };
        // One test that cannot be exported does not hold up the others.
        match export() {
            Err(Halt::Error(error @ Error::Input(_))) => {
                refusal.replace(error).inspect(|earlier| console.error(earlier));
            }
            outcome => outcome?,
        }
    }
    if exported == 0 && refusal.is_none() {
        console.notice(&format!("{} has no unfinished test to export", dir.display()));
    }
    refusal.map_or(Ok(()), |error| Err(error.into()))
}
