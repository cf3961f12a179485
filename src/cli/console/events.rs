//! Where the words of each event go: to the answers, the notices, a bar, or only the log.

use std::time::{Duration, Instant};

use lltest::engine::EngineKind;
use lltest::error::Halt;
use lltest::event::{Event, Observer, Progress};
use lltest::gimps::known;
use lltest::gimps::result::ResultLine;
use lltest::residue::Exponent;
use lltest::status::report::units::{percent, span};
use lltest::sys;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Console;
use super::meter::Meter;
use crate::cli::messages::{self, sentence};
use crate::cli::reminder;

/// The checks and residues of a test go only to the log until it has run this long.
const QUIET: Duration = Duration::from_secs(5);

impl Console {
    fn running_time(&self) -> Duration {
        self.meter.borrow().as_ref().map(|meter| meter.began.elapsed()).unwrap_or_default()
    }

    fn progress(&self, name: String, done: u64, end: u64, figures: &str, line: &str) {
        let mut held = self.meter.borrow_mut();
        let number = self.worker.map(|number| format!("[{number}] ")).unwrap_or_default();
        let meter = held.get_or_insert_with(|| Meter::new(number + &name));
        let (due, has_bar) = (meter.advance(done, end, figures), meter.bar.is_some());
        drop(held);
        match (due, has_bar) {
            (true, true) => self.log(line),
            (true, false) => self.notice(line),
            (false, _) => (),
        }
    }

    fn finished(&self, result: &ResultLine) {
        reminder::of_prime(result).inspect(|notice| self.tell_of_prime(notice));
        self.remind(true);
    }

    fn tell_of_prime(&self, notice: &str) {
        if self.prime_notice.replace(Some(notice.into())).as_deref() != Some(notice) {
            self.notice(notice);
        }
    }
}

impl Observer for Console {
    fn tell(&self, event: Event) {
        if let Event::Started { engine, .. } = &event
            && self.run.get().is_some()
        {
            self.card
                .replace(Some(engine.device.as_ref().map_or("GMP".into(), ToString::to_string)));
        }
        let text = &sentence(&event);
        // These come while a job is being prepared, and so do not end that step.
        if !matches!(
            event,
            Event::ProofPlanned { .. } | Event::Merged { .. } | Event::Skipped { .. }
        ) {
            self.step.take();
        }
        match event {
            Event::Begun((p, _)) => {
                self.end_progress();
                self.began.borrow_mut().entry(p.get()).or_insert_with(Instant::now);
                if known::is_prime(p.into()) {
                    self.tell_of_prime(&format!("M{p} is a known Mersenne prime."));
                }
                self.if_slow(text);
            }
            Event::Started { engine, .. } => {
                self.log(&format!("{text}{}", messages::plan_and_driver(&engine)));
                self.show(text);
            }
            Event::Timed { .. } if self.run.get().is_some() => self.log(text),
            Event::Progress(progress @ Progress { test: (p, kind), iteration, end, .. }) => {
                self.progress(
                    format!("M{p} {kind}"),
                    iteration,
                    end,
                    &messages::brief(&progress),
                    text,
                );
            }
            Event::Verifying { exponent, done, squarings } => {
                self.meter.borrow_mut().take_if(|_| done == 0);
                let pace = self.running_time().as_secs_f64() / done.max(1) as f64;
                let left = span(pace * (squarings - done) as f64);
                let figures = format!("{}, {left} left", percent(done, squarings));
                let line = format!("{text}, {figures}");
                self.progress(format!("M{exponent} proof"), done, squarings, &figures, &line);
            }
            Event::Reached { .. } | Event::Checked { .. } if self.running_time() < QUIET => {
                self.log(text)
            }
            Event::Proving { .. } | Event::Suspended => {
                self.end_progress();
                self.notice(text);
            }
            Event::Finished { result, line } => {
                let took = self.began.borrow_mut().remove(&result.exponent).map(|at| at.elapsed());
                let text = &format!("{text}. {}", messages::size_and_time(&result, took));
                self.answer(text, &serde_json::from_str::<&RawValue>(&line).ok());
                self.finished(&result);
            }
            Event::Settled(result) => {
                self.notice(text);
                self.finished(&result);
            }
            Event::Paused { test: (exponent, kind), iteration, res64, transform } => {
                let (worktype, res64) = (kind.worktype(), format!("{res64:016x}"));
                let (engine, fft_length) = (transform.engine, transform.length);
                let line = Pause { exponent, worktype, iteration, res64, engine, fft_length };
                self.answer(text, &line);
            }
            _ => self.notice(text),
        }
    }

    fn halt(&self) -> Option<Halt> {
        let has_file = self.stop_file.get().is_some_and(|file| file.is_file());
        (sys::stop_requested() || has_file).then_some(Halt::Stopped)
    }
}

/// The JSON line with which `--iters` ends.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Pause {
    exponent: Exponent,
    worktype: &'static str,
    iteration: u64,
    res64: String,
    engine: EngineKind,
    fft_length: u32,
}
