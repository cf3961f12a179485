//! The child: the only process that loads an OpenCL driver.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::purpose::{needs_device, open_here};
use super::spare::LINGER;
use super::watchdog::{TICK, Watchdog, patience};
use super::wire::{self, Command, Message, Task};
use crate::device;
use crate::device::request::find_device;
use crate::engine::{DeviceChoice, Engine};
use crate::error::{Error, Result};
use crate::opencl::probe::Bench;
use crate::opencl::{self, activity};
use crate::residue::Residue;
use crate::sys;

/// The way to the parent, which the child's threads share.
struct Outbox {
    link: Box<dyn Write + Send>,
    /// Whether the parent is waiting for an answer.
    working: bool,
    answers: u64,
    /// When the engine was closed, until another task comes.
    closed: Option<Instant>,
    /// The stages that the parent last heard of.
    stages: Vec<&'static str>,
}

impl Outbox {
    /// A parent that is gone is noticed at the next read.
    fn tell(&mut self, message: Message<()>) {
        let _ = wire::send(&mut self.link, &message);
    }

    fn tell_stages(&mut self, stages: impl Iterator<Item = &'static str>) {
        let mut stages: Vec<_> = stages.collect();
        stages.sort_unstable();
        stages.dedup();
        if !stages.is_empty() && stages != self.stages {
            self.tell(Message::Stage(stages.join(" and ")));
            self.stages = stages;
        }
    }
}

#[derive(Clone)]
struct Parent(Arc<Mutex<Outbox>>);

impl Parent {
    fn outbox(&self) -> MutexGuard<'_, Outbox> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer<T: Serialize>(&self, answer: Result<T>, residue: Option<&Residue>) -> io::Result<()> {
        let mut outbox = self.outbox();
        (outbox.working, outbox.answers) = (false, outbox.answers + 1);
        wire::send(&mut outbox.link, &Message::Answer(answer))?;
        residue.map_or(Ok(()), |residue| wire::send_residue(&mut outbox.link, residue))
    }

    /// The parent's next message, for whose answer it then waits.
    fn receive<T: DeserializeOwned>(&self, inbox: &mut impl BufRead) -> io::Result<T> {
        wire::receive(inbox).inspect(|_| self.outbox().working = true)
    }

    /// Says each stage before it begins, since a crash leaves no time to. Those that alternate
    /// thousands of times a second count as one.
    fn follow(&self, running: &[&'static str]) {
        self.outbox().tell_stages(running.iter().filter_map(|&stage| match stage {
            "releasing the device" => None,
            "launching a kernel" => Some("running kernels"),
            stage => Some(stage),
        }));
    }

    /// Beats while there is work, and reports a hang.
    fn watch(&self, parent: &sys::Parent) -> ! {
        let mut watchdog = Watchdog::default();
        while parent.lives() {
            thread::sleep(TICK);
            let activity = activity::current();
            let mut outbox = self.outbox();
            if outbox.closed.is_some_and(|since| since.elapsed() > LINGER) {
                break;
            }
            if !outbox.working {
                continue;
            }
            let progress = activity.calls_done + outbox.answers;
            match watchdog.tick(progress, sys::cpu_time(), patience()) {
                None => outbox.tell(Message::Alive),
                Some(stalled) => {
                    outbox.tell_stages(activity.running.into_iter());
                    outbox.tell(Message::Hung(stalled.as_secs()));
                }
            }
        }
        sys::vanish()
    }

    fn name_device(&self, choice: &DeviceChoice) {
        if let Ok(Some(device)) = choice.pick(&device::devices().unwrap_or_default()) {
            self.outbox().tell(Message::Device(device.to_string()));
        }
    }
}

/// Does the task that the process `parent` sends, and another if that ends by closing an engine.
pub fn run(parent: u32) -> ! {
    let _ = serve(parent);
    sys::vanish()
}

fn serve(parent_id: u32) -> io::Result<()> {
    let (process, inbox, link) = sys::Parent::join(parent_id)?;
    let mut inbox = BufReader::new(inbox);
    let outbox = Outbox {
        link: Box::new(link),
        working: true,
        answers: 0,
        closed: None,
        stages: Vec::new(),
    };
    let parent = Parent(Arc::new(Mutex::new(outbox)));
    let (follower, watcher) = (parent.clone(), parent.clone());
    activity::listen(Box::new(move |running| follower.follow(running)));
    thread::Builder::new().spawn(move || watcher.watch(&process))?;

    loop {
        let task = parent.receive(&mut inbox)?;
        parent.outbox().closed = None;
        serve_task(task, &mut inbox, &parent)?;
    }
}

fn serve_task(task: Task, inbox: &mut impl BufRead, parent: &Parent) -> io::Result<()> {
    let observer = &|event| parent.outbox().tell(Message::Event(event));
    match task {
        Task::Devices => parent.answer(device::devices(), None),
        Task::Probe(device) => {
            parent.name_device(&device);
            let mut bench = match find_device(&device) {
                Ok(device) => Bench::new(device),
                Err(error) => return parent.answer::<()>(Err(error), None),
            };
            parent.answer(Ok(()), None)?;
            loop {
                parent.answer(bench.run(parent.receive(inbox)?), None)?;
            }
        }
        Task::Search(request) => {
            parent.name_device(&request.device);
            let (info, mut searcher) = match device::searcher::open(&request) {
                Ok(Ok(opened)) => opened,
                failure => return parent.answer(failure.map(|none| none.map(drop)), None),
            };
            parent.answer(Ok(Result::Ok(info)), None)?;
            loop {
                parent.answer(searcher.search(&parent.receive(inbox)?), None)?;
            }
        }
        Task::Tune(request, budget) => {
            parent.name_device(&request.device);
            parent.answer(device::tune::thoroughly(&request, budget, observer), None)
        }
        Task::Contest(request) => {
            parent.name_device(&request.device);
            let await_turn = &mut |has_challenger| {
                let told = parent.answer(Ok(has_challenger), None);
                told.and_then(|()| parent.receive(inbox))
                    .map_err(|cause| Error::Device(cause.to_string()))
            };
            parent.answer(device::tune::contest::hold(&request, await_turn, observer), None)
        }
        Task::Open(request, purpose) => {
            if needs_device(&request) {
                parent.name_device(&request.device);
            }
            match open_here(&request, purpose, observer) {
                Ok(engine) => serve_engine(engine, inbox, parent),
                Err(error) => parent.answer::<()>(Err(error), None),
            }
        }
    }
}

/// Serves commands until the engine is closed.
fn serve_engine(
    mut engine: Box<dyn Engine>,
    inbox: &mut impl BufRead,
    parent: &Parent,
) -> io::Result<()> {
    parent.answer(Ok(engine.info()), None)?;
    parent.follow(&["running kernels"]);
    loop {
        match parent.receive(inbox)? {
            Command::Call(call) => parent.answer(engine.call(call), None)?,
            Command::Read(src) => match engine.read(src) {
                Ok(value) => parent.answer(Ok(()), Some(&value))?,
                Err(error) => parent.answer::<()>(Err(error), None)?,
            },
            Command::Write(dst) => {
                // The parent may be suspended half way through a residue, which is no hang of ours.
                parent.outbox().working = false;
                let value = wire::receive_residue(inbox, engine.info().exponent)?;
                parent.outbox().working = true;
                parent.answer(engine.write(dst, &value), None)?;
            }
            Command::Close => break,
        }
    }
    drop(engine);
    opencl::keep_contexts();
    parent.outbox().closed = Some(Instant::now());
    parent.answer(Ok(()), None)
}
