//! The names in a run directory or a pool. docs/usage.md lists them for users.
//!
//! The names of other programs' files, such as PRPLL's saves, are with their formats in `gimps`.

use std::path::{Path, PathBuf};

use crate::files::{destination, disk, list, matching};
use crate::gimps::autoprimenet::PrimeIni;
use crate::gimps::worker_of;
use crate::residue::Exponent;

pub const WORK_FILE: &str = "worktodo.txt";
pub const LOG: &str = "lltest.log";
/// The user's own file, which keeps every lltest here from working.
pub const STOP: &str = "stop";
/// The folder of finished proofs.
pub const PROOFS: &str = "proof";
/// The folder of the workers' notes.
pub const JOURNAL: &str = ".lltest";
/// The record of the pool that this run directory has seen.
pub const SEEN_POOL: &str = ".lltest-pool.json";
/// The record of a line that is on its way from a pool.
pub const POOL_MOVE: &str = ".lltest-move.json";

/// The record of the lines that are queued already, of a `.add` file that cannot be deleted.
pub fn merged_record(addition: &Path) -> PathBuf {
    addition.with_file_name(format!(
        ".lltest-{}.json",
        addition.file_stem().unwrap_or_default().display()
    ))
}

/// In an exponent's folder: the file that a process locks while it works there.
pub const LOCK: &str = "lltest.lock";
/// In an exponent's folder: the folder of checkpoints that outlast their jobs.
pub const FINISHED: &str = "finished";
/// In an exponent's folder: the folder of the residues for a proof.
pub const RESIDUES: &str = "residues";
/// In an exponent's folder: the mark of a finished test whose proof has failed.
pub const DOUBT: &str = "doubt.txt";

/// The folder that holds all that is saved of the exponent `p`.
pub fn folder(dir: &Path, p: Exponent) -> PathBuf {
    dir.join(p.to_string())
}

/// A checkpoint's name. The `stem` tells its kind of job, and the highest `serial` is the newest.
pub fn checkpoint(stem: &str, serial: u64) -> String {
    format!("{stem}-{serial:08}.ckpt")
}

/// The stem and the serial number in a checkpoint's name.
pub fn split_checkpoint(name: &str) -> Option<(&str, u32)> {
    // Release 0.2.0 gave these names to P-1's saves.
    if let Some(serial) = ["pm1.save.old", "pm1.save"].iter().position(|old| *old == name) {
        return Some(("pm1", serial as u32));
    }
    let (stem, serial) = name.strip_suffix(".ckpt")?.rsplit_once('-')?;
    Some((stem, serial.parse().ok()?))
}

/// The record of the errors that a job has met since its last checkpoint.
pub fn error_counts(stem: &str) -> String {
    format!("{stem}.errors")
}

/// The file in which AutoPrimeNet leaves the start value of a Cert.
pub fn cert(p: Exponent) -> String {
    format!("M{p}.cert")
}

/// The record that holds a result until it is published, in an exponent's `folder`.
pub fn result_record(folder: &Path, job: &str) -> PathBuf {
    folder.join(format!("result-{job}.json"))
}

/// Every such record in an exponent's `folder`.
pub fn result_records(folder: &Path) -> Vec<PathBuf> {
    matching(folder, |name| name.starts_with("result-") && name.ends_with(".json"))
}

/// The work files: `worktodo.txt`, any that AutoPrimeNet has been told to fill, and then PRPLL's
/// `worktodo-N.txt` in order.
pub fn work_files(dir: &Path) -> Vec<PathBuf> {
    let mut files = matching(dir, is_work_file);
    let named = PrimeIni::find(dir).and_then(|settings| settings.work_file(dir));
    files.extend(named.filter(|file| file.is_file() && !files.contains(file)));
    files.sort_by_key(|path| worker_of(path));
    files
}

/// `worktodo.add` and each `worktodo-N.add`.
pub fn additions(dir: &Path) -> Vec<PathBuf> {
    let is_added_to = |stem: &str| is_work_file(&format!("{stem}.txt"));
    matching(dir, |name| name.strip_suffix(".add").is_some_and(is_added_to))
}

/// Every file that may hold jobs, in the order in which lines travel from one to the next.
pub fn queue_files(dir: &Path) -> Vec<PathBuf> {
    [matching(dir, |name| name.starts_with("certwork")), additions(dir), work_files(dir)].concat()
}

fn is_work_file(name: &str) -> bool {
    name == WORK_FILE || worker_of(name.as_ref()).is_some()
}

/// The files in `dir` and among its proofs that a killed process has left half written.
pub fn abandoned(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = [disk::temporary(dir), disk::temporary(&dir.join(PROOFS))];
    all.into_iter().flatten().filter(|file| disk::is_day_old(file))
}

/// The exponents that a file or folder in `dir` is named after, in order.
pub fn exponents(dir: &Path) -> Vec<Exponent> {
    let mut found: Vec<_> = list(dir).filter_map(|(name, _)| exponent_in(&name)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// The exponent in the name of its folder, PRPLL's folder, its progress or a Cert's start value.
fn exponent_in(name: &str) -> Option<Exponent> {
    let cert = name.strip_prefix('M').and_then(|rest| rest.strip_suffix(".cert"));
    let digits = cert.or(name.strip_prefix("progress-")).or(name.strip_prefix("ll-"));
    digits.unwrap_or(name).parse::<u64>().ok()?.try_into().ok()
}

/// Whether lltest, or a program that it works with, keeps something under this name.
pub fn is_known(name: &str) -> bool {
    let is_text = |stem| name.starts_with(stem) && name.contains(".txt");
    let settings = ["config.txt", "prime.ini", STOP, PROOFS, "proof-tmp"];
    exponent_in(name).is_some()
        || settings.contains(&name)
        || [JOURNAL, LOG, "autoprimenet."].iter().any(|start| name.starts_with(start))
        || ["results", "worktodo", "certwork", ".results", ".worktodo"].into_iter().any(is_text)
        || (name.starts_with("worktodo") && name.contains(".add"))
        || (name.starts_with("gpuowl") && name.ends_with(".log"))
}

/// Whether `path`, which need not exist, has such a name in `dir` or lies beneath one, or is a file
/// that AutoPrimeNet's settings name.
pub fn is_reserved(dir: &Path, path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let mut named = PrimeIni::find(dir).into_iter().flat_map(|ini| {
        ini.results_files(dir).into_iter().chain(ini.work_file(dir)).map(|file| destination(&file))
    });
    if named.any(|file| file == path) {
        return true;
    }
    path.ancestors().any(|entry| {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        // Windows and macOS do not tell capitals from small letters.
        (is_known(&name) || is_known(&name.to_lowercase()))
            && entry.parent().is_some_and(|folder| destination(folder) == destination(dir))
    })
}
