//! Answers on standard output; notices and progress on standard error; all of them in the log.
//!
//! A closed pipe or terminal must not end a test, so failed writes are ignored.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use lltest::error::Error;
use lltest::run::{Progress, Report};
use serde::Serialize;

/// Progress lines come after this long, then at doubling intervals up to the longest.
const FIRST_LINE: Duration = Duration::from_secs(1);
const LONGEST_GAP: Duration = Duration::from_secs(60);

pub struct Console {
    json: bool,
    bar: bool,
    log: RefCell<Option<File>>,
    meter: RefCell<Option<Meter>>,
}

/// The display of the test that is running.
struct Meter {
    bar: ProgressBar,
    last_line: Instant,
    gap: Duration,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, bar: true, log: RefCell::default(), meter: RefCell::default() }
    }

    /// For one of several workers, whose bars would draw over each other.
    pub fn without_bar(self) -> Self {
        Self { bar: false, ..self }
    }

    /// From now on, copies everything to `lltest.log` in `dir`.
    pub fn open_log(&self, dir: &Path) {
        let path = dir.join("lltest.log");
        match File::options().create(true).append(true).open(&path) {
            Ok(file) => *self.log.borrow_mut() = Some(file),
            Err(cause) => self.notice(&Error::storage("write", &path, &cause).to_string()),
        }
    }

    /// Prints `text`, or under `--json` prints `json` and sends `text` to standard error.
    pub fn answer(&self, text: &str, json: &impl Serialize) {
        self.end_progress();
        if self.json {
            self.notice(text);
            let line = serde_json::to_string(json).expect("answers are plain data");
            write_line(io::stdout(), &line);
        } else {
            self.log(text);
            write_line(io::stdout(), text);
        }
    }

    pub fn error(&self, error: &Error) {
        self.end_progress();
        self.notice(&format!("error: {error}"));
    }

    /// Takes the progress bar off the screen.
    pub fn end_progress(&self) {
        if let Some(meter) = self.meter.take() {
            meter.bar.finish_and_clear();
        }
    }

    fn log(&self, text: &str) {
        if let Some(file) = &*self.log.borrow() {
            let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S");
            write_line(file, &format!("{now} {text}"));
        }
    }
}

impl Report for Console {
    fn notice(&self, text: &str) {
        self.log(text);
        match &*self.meter.borrow() {
            Some(meter) => meter.bar.suspend(|| write_line(io::stderr(), text)),
            None => write_line(io::stderr(), text),
        }
    }

    fn progress(&self, progress: &Progress) {
        let Progress { exponent, kind, iteration, end, checks, errors, .. } = *progress;
        let pace = progress.seconds_per_iteration;
        let figures = format!(
            "{:.2}%, {:.1} µs/iteration, {} left, {} passed{}",
            (iteration as f64 / end as f64 * 1e4).floor() / 100.0,
            pace * 1e6,
            span((progress.goal - iteration) as f64 * pace),
            counted(checks, "check"),
            if errors == 0 { String::new() } else { format!(", {}", counted(errors, "error")) }
        );
        let mut meter = self.meter.borrow_mut();
        let meter = meter.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}");
            let bar = if self.bar { ProgressBar::new(end) } else { ProgressBar::hidden() };
            let bar = bar.with_style(style.expect("the template is valid"));
            let bar = bar.with_prefix(format!("M{exponent} {kind}"));
            Meter { bar, last_line: Instant::now(), gap: FIRST_LINE }
        });
        if meter.last_line.elapsed() >= meter.gap {
            let line = format!("M{exponent} {kind}: iteration {iteration} of {end}, {figures}");
            self.log(&line);
            if meter.bar.is_hidden() {
                write_line(io::stderr(), &line);
            }
            (meter.last_line, meter.gap) = (Instant::now(), LONGEST_GAP.min(2 * meter.gap));
        }
        meter.bar.set_position(iteration);
        meter.bar.set_message(figures);
    }
}

/// In one write, so that the lines of several processes do not mix.
fn write_line(mut to: impl Write, text: &str) {
    let _ = to.write_all(format!("{text}\n").as_bytes()).and_then(|()| to.flush());
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A length of time in its two largest units.
pub fn span(seconds: f64) -> String {
    match seconds.round() as u64 {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86400 => format!("{}h {:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d {:02}h", s / 86400, s / 3600 % 24),
    }
}
