//! Requests to stop: signals, and a file named `stop` in the run directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

/// Clones share one request.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    flag: Arc<AtomicBool>,
    file: Option<PathBuf>,
}

impl Stop {
    /// Catches SIGINT, SIGTERM and, except under `nohup`, SIGHUP; and watches for `dir/stop`.
    pub fn install(dir: &Path) -> Self {
        let stop = Self { flag: Arc::default(), file: Some(dir.join("stop")) };
        let hangup = hangup_kills().then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
            flag::register(signal, Arc::clone(&stop.flag)).expect("these signals can be caught");
        }
        // Once this is caught, a write beyond the file size limit fails like one to a full disk.
        flag::register(SIGXFSZ, Arc::default()).expect("this signal can be caught");
        stop
    }

    pub fn request(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn requested(&self) -> bool {
        self.flag.load(Ordering::Relaxed) || self.file().is_some()
    }

    /// The stop file, if it is there.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|file| file.is_file())
    }
}

/// Whether SIGHUP is known not to be ignored. `nohup` ignores it, and a handler would undo that.
fn hangup_kills() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored >> (SIGHUP - 1) & 1 == 0)
}
