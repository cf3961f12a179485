//! `lltest verify`: checks PRP proofs, whoever made them.

use std::fs::File;
use std::path::{Path, PathBuf};

use lltest::error::{Error, Halt, Watched};
use lltest::primality::{Job, State, Test, Verdict};
use lltest::proof::{self, file::Reader};
use lltest::run::Settings;
use serde_json::json;

use super::console::Console;
use super::messages::counted;
use super::options::LoadOptions;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  lltest verify proof/*.proof")]
pub struct VerifyArgs {
    /// Proof files of version 2
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    load: LoadOptions,
}

pub fn run(args: &VerifyArgs, console: &Console) -> Watched<()> {
    let settings = &args.load.settings()?;
    args.load.devices.tell_of_unused(console);
    let files: Vec<_> = args.files.iter().flat_map(|file| expanded(file)).collect();
    if let [file] = &files[..] {
        return verify(file, "", settings, console);
    }
    let (mut invalid, mut unread) = (0, 0);
    for file in &files {
        let name = format!("{}: ", file.display());
        let (count, why) = match verify(file, &name, settings, console) {
            Err(Halt::Error(Error::Failed(why))) => (&mut invalid, why),
            Err(Halt::Error(Error::Input(why))) => (&mut unread, why),
            outcome => {
                outcome?;
                continue;
            }
        };
        *count += 1;
        console.error(&Error::Failed(name + &why));
    }
    let of = counted(files.len() as u64, "proof");
    match (invalid, unread) {
        (0, 0) => Ok(()),
        (0, _) => Err(Error::Input(format!("{unread} of {of} could not be checked")).into()),
        _ => Err(Error::Failed(format!("{} of {of} did not pass", invalid + unread)).into()),
    }
}

/// The shells of Windows leave `*.proof` to the program.
fn expanded(file: &Path) -> Vec<PathBuf> {
    let pattern = file.to_str().filter(|text| text.contains('*') && !file.exists());
    let found: Vec<_> = pattern.into_iter().flat_map(glob::glob).flatten().flatten().collect();
    if found.is_empty() { vec![file.into()] } else { found }
}

/// `name` goes before the answer.
fn verify(path: &Path, name: &str, settings: &Settings, console: &Console) -> Watched<()> {
    let unreadable = |cause: &str| Error::Input(format!("cannot read {}: {cause}", path.display()));
    let file = File::open(path).map_err(|cause| unreadable(&cause.to_string()))?;
    if path.is_dir() {
        return Err(unreadable("it is a folder").into());
    }
    let mut proof = Reader::new(file)?;
    let header = proof.header.clone();
    let exponent = header.exponent;
    // No handler for signals: a check that is cut short must not end with the status of a pass.
    let mut lease = settings.lease(exponent, console);
    let last = proof::verify(&mut proof, &mut lease)?;
    proof::refuse_disguised_prime(&header, &last, &mut lease)?;

    let known_factors: Vec<_> = header.factors.iter().map(ToString::to_string).collect();
    let job = Job { exponent, test: Test::Prp { residue_type: 5, factors: header.factors } };
    let state = State::new(exponent.into(), vec![last], Vec::new());
    // An even exponent makes 3 a factor, and then no residue can be divided by 9.
    let verdict = (header.base == 3 && exponent.get() % 2 == 1).then(|| job.verdict(&state));
    let res64 = |verdict: &Verdict| format!("{:016x}", verdict.residue.res64());
    let line = json!({
        "valid": true, "exponent": exponent, "power": header.power, "known-factors": known_factors,
        "status": verdict.as_ref().map(|verdict| if verdict.prime { "P" } else { "C" }),
        "res64": verdict.as_ref().map(res64), "file": path.display().to_string(),
        "engine": lease.info().map(|info| info.transform.engine),
    });
    let number = known_factors.iter().fold(format!("M{exponent}"), |n, f| n + "/" + f);
    let finding = match &verdict {
        Some(verdict) if verdict.prime => "is a probable prime".into(),
        Some(verdict) => format!("is composite, res64 {}", res64(verdict)),
        None => format!("was tested in base {}", header.base),
    };
    let text = format!("{name}the proof is valid (power {}): {number} {finding}", header.power);
    console.answer(&text, &line);
    Ok(())
}
