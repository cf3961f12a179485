//! Answers on standard output; notices and progress on standard error; all of them in the log.
//!
//! A closed pipe or terminal must not end a test, so failed writes are ignored.

mod events;
mod meter;
mod screen;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lltest::error::Error;
use lltest::event::Observer;
use lltest::gimps::human_text::{is_unprintable, printable};
use lltest::jobs::Options;
use lltest::rundir::journal::{self, rolling::Rolling};
use lltest::rundir::names;
use lltest::status::report::units::date;
use lltest::{files, sys};
use serde::Serialize;

use self::meter::Meter;
use super::messages::version;
use super::reminder::Credit;

/// A step that is still going on after this long gets a word.
const SLOW: Duration = Duration::from_millis(600);

#[derive(Default)]
pub struct Console {
    json: bool,
    /// The number of one of several workers.
    worker: Option<usize>,
    /// The device that this worker has been given, as the user names it.
    placed_on: Option<String>,
    /// The full name of what the work runs on, once it has started.
    card: RefCell<Option<String>>,
    stop_file: OnceCell<PathBuf>,
    run: OnceCell<Arc<Run>>,
    meter: RefCell<Option<Meter>>,
    /// Dropping it tells the thread of [`Console::if_slow`] that the step is over.
    step: RefCell<Option<Sender<()>>>,
    /// When this run took up each exponent that it has in hand.
    began: RefCell<HashMap<u32, Instant>>,
    /// The last notice of a prime, so that its second test does not repeat it.
    prime_notice: RefCell<Option<String>>,
}

/// What is kept up while jobs run in a directory. All workers share it.
struct Run {
    log: Option<Mutex<Rolling>>,
    credit: Credit,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, ..Self::default() }
    }

    /// For one of several workers. It names its card on each line.
    pub fn for_worker(&self, worker: usize, card: Option<String>) -> Self {
        self.step.take();
        Self {
            worker: Some(worker),
            placed_on: card,
            run: self.run.clone(),
            ..Self::new(self.json)
        }
    }

    /// From now on a signal, or the stop file in `dir`, ends the work cleanly.
    pub fn catch_stops(&self, dir: &Path) {
        sys::catch_stop_requests();
        let _ = self.stop_file.set(dir.join(names::STOP));
        screen::detach();
    }

    /// Comes last, so that nothing is left unwritten.
    pub fn close(&self) {
        self.end_progress();
        screen::drain(|| self.stopping());
    }

    /// From now on, copies everything to `lltest.log`.
    pub fn begin_run(&self, options: &Options) {
        let (dir, path) = (&options.dir, options.dir.join(names::LOG));
        let log = files::create_folders(dir)
            .and_then(|()| Rolling::open(dir, path.clone()))
            .inspect_err(|cause| self.notice(&Error::storage("write", &path, cause).to_string()));
        let _ = self
            .run
            .set(Arc::new(Run { log: log.ok().map(Mutex::new), credit: Credit::new(options) }));
        self.log(&version());
        self.remind(false);
        self.if_slow("looking for devices and saved work");
    }

    /// Shows `text` if the step that now begins is slow. The next event or answer ends the step.
    pub fn if_slow(&self, text: &str) {
        let (step, over) = mpsc::channel();
        let text = self.on_screen(text);
        self.step.replace(Some(step));
        // The word is a courtesy, so it is left out where no thread can start.
        let _ = sys::background::start(move || {
            if over.recv_timeout(SLOW) == Err(RecvTimeoutError::Timeout) {
                screen::notice(text);
            }
        });
    }

    /// Tells of results that have not been sent. The last may be `fresh`.
    pub fn remind(&self, fresh: bool) {
        let reminder = self.run.get().and_then(|run| run.credit.remind(fresh));
        reminder.inspect(|reminder| self.notice(reminder));
    }

    /// Prints `text`, or under `--json` prints `json` and sends `text` to standard error.
    pub fn answer(&self, text: &str, json: &impl Serialize) {
        self.say(text);
        self.data(json);
    }

    /// The words of an answer.
    pub fn say(&self, text: &str) {
        self.end_progress();
        if self.json {
            return self.notice(text);
        }
        self.log(text);
        screen::answer(text.into());
    }

    /// The line that `--json` has for an answer.
    pub fn data(&self, json: &impl Serialize) {
        if self.json {
            let line = serde_json::to_string(json).expect("answers are plain data");
            // JSON may hold such characters as they are, but a terminal would obey them.
            let escaped = |c: char| match is_unprintable(c) {
                true => c.encode_utf16(&mut [0; 2]).iter().map(|u| format!("\\u{u:04x}")).collect(),
                false => c.to_string(),
            };
            screen::data(line.chars().map(escaped).collect());
        }
    }

    pub fn error(&self, error: &Error) {
        self.end_progress();
        self.notice(&format!("error: {error}"));
    }

    /// Takes the progress bar off the screen, and ends any step.
    pub fn end_progress(&self) {
        self.step.take();
        self.meter.take();
    }

    /// `text` behind the names of its worker and its `card`.
    fn signed(&self, text: &str, card: Option<String>) -> String {
        let worker = self.worker.map(|number| format!("worker {number}"));
        let names: Vec<_> = worker.into_iter().chain(card).collect();
        if names.is_empty() { text.into() } else { format!("[{}] {text}", names.join(", ")) }
    }

    /// On the screen only the lines of several workers are signed, and with the card's number alone.
    fn on_screen(&self, text: &str) -> String {
        self.signed(text, self.placed_on.clone())
    }

    /// Each line is signed, since other processes may share the log.
    fn log(&self, text: &str) {
        if let Some(mut log) = self.run.get().and_then(|run| run.log.as_ref()?.lock().ok()) {
            let now = date(journal::now(), "%Y-%m-%d %H:%M:%S");
            let card = self.card.borrow().clone().or_else(|| self.placed_on.clone());
            for line in text.lines() {
                log.append(&printable(&format!("{now} {}", self.signed(line, card.clone()))));
            }
        }
    }

    pub fn notice(&self, text: &str) {
        self.log(text);
        self.show(text);
    }

    fn show(&self, text: &str) {
        screen::notice(self.on_screen(text));
    }
}
