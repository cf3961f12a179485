//! `lltest report`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use lltest::error::{Error, Result};
use lltest::files::{atomic, destination, read_start};
use lltest::jobs::Options;
use lltest::rundir::names;
use lltest::status::Survey;
use lltest::status::report::page;
use lltest::sys::background;

use super::console::Console;
use super::options::{Common, LookOptions};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  lltest report report.html")]
pub struct ReportArgs {
    /// The page to write
    file: PathBuf,
    #[command(flatten)]
    look: LookOptions,
}

pub fn run(args: &ReportArgs, common: &Common, console: &Console) -> Result<()> {
    let (file, options) = (&args.file, &args.look.options(common)?);
    if file.exists() && !file.is_file() && !file.is_dir() {
        // Such as /dev/stdout.
        let page = page::page(&Survey::take(options, true)?);
        return fs::write(file, page).map_err(|cause| Error::storage("write", file, &cause));
    }
    write(file, options)?;
    let name = file.display().to_string();
    console.answer(&format!("wrote {name}"), &serde_json::json!({ "file": name }));
    Ok(())
}

/// Runs `work`, and writes the page before it, after it, and each minute in between. Only the first
/// failure is an error, since no page is worth stopping a test for.
pub fn kept_fresh<T>(
    file: &Path,
    options: &Options,
    console: &Console,
    work: impl FnOnce() -> T,
) -> Result<T> {
    write(file, options)?;
    let (running, ended) = mpsc::channel::<()>();
    let outcome = thread::scope(|scope| {
        background::scoped(scope, move || {
            // The first wait is short, so that the page soon shows the jobs at work.
            let mut seconds = page::RELOAD_SECONDS / 12;
            while ended.recv_timeout(Duration::from_secs(seconds)) == Err(RecvTimeoutError::Timeout)
            {
                let _ = write(file, options);
                seconds = page::RELOAD_SECONDS;
            }
        })?;
        let _running = running;
        Ok(work())
    });
    let _ = write(file, options).inspect_err(|error| console.notice(&error.to_string()));
    outcome
}

/// Writes the page, unless `file` is, or is one day to be, anything but a page of ours.
fn write(file: &Path, options: &Options) -> Result<()> {
    let refusal = |what| {
        let advice = "name a new file, as in `lltest report report.html`";
        Err(Error::Input(format!("{} is {what}: {advice}", file.display())))
    };
    let is_page = |start: Vec<u8>| start.is_empty() || page::is_ours(&start);
    if file.symlink_metadata().is_ok() && !read_start(file, 1024).is_ok_and(is_page) {
        return refusal("not a page of lltest's, and stays");
    }
    let target = destination(file);
    let mut folders = options.folders().chain(&options.proof_dir);
    if folders.any(|dir| names::is_reserved(dir, file) || names::is_reserved(dir, &target))
        || options.results.as_deref().is_some_and(|results| destination(results) == target)
    {
        return refusal("a name that the run directory needs");
    }
    // Whole or not at all, since a web server may be reading it.
    atomic::write(&target, &[page::page(&Survey::take(options, true)?).as_bytes()])
}
