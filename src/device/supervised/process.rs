//! The parent's hold on one child: starting it, waiting for its answers, and ending it.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::process::{self, ExitStatus};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::watchdog::{TICK, patience};
use super::wire::{self, Message};
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::residue::{Exponent, Residue};
use crate::sys;

/// The first argument of a child. The second is its parent's process ID.
pub const COMMAND: &str = "--device-process";

/// How long a killed child may take to free the device. One that is stuck in the kernel never does.
const LAST_WAIT: Duration = Duration::from_secs(5);

/// A child beats on every tick. This much silence means that all of it is stuck.
fn longest_silence() -> Duration {
    patience() + Duration::from_secs(5)
}

/// A link that gives up on a silent child. It counts time-outs rather than reading a clock, so
/// that time spent suspended counts for nothing.
struct Link(sys::Link);

impl Link {
    fn patiently(
        &mut self,
        mut io: impl FnMut(&mut sys::Link) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let mut silence = Duration::ZERO;
        while silence < longest_silence() {
            match io(&mut self.0) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => silence += TICK,
                outcome => return outcome,
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Read for Link {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.patiently(|link| link.read(bytes))
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|link| link.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Process {
    /// Once the child is gone, the reason.
    child: Result<sys::Child>,
    link: BufReader<Link>,
    /// `None` until the child has found its device.
    pub device: Option<String>,
    /// Whether it has gone on to ask anything of that device.
    pub used_device: bool,
    stage: String,
    /// The plan that it has on trial, which is to blame if it crashes.
    pub trying: Option<String>,
}

impl Process {
    pub fn start() -> Result<Self> {
        let (child, link) = sys::Child::start(&[COMMAND, &process::id().to_string()], TICK)
            .map_err(|cause| Error::Device(format!("cannot start a device process: {cause}")))?;
        let (link, stage) = (BufReader::new(Link(link)), "starting".into());
        Ok(Self { child: Ok(child), link, device: None, used_device: false, stage, trying: None })
    }

    /// Sends a task or a call, with its residue if it has one, and waits for the answer. An
    /// `observer` that is stopping ends the child.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        question: &impl Serialize,
        residue: Option<&Residue>,
        observer: &dyn Observer,
    ) -> Result<T> {
        self.exchange(|link| wire::send(link.get_mut(), question))?;
        if let Some(residue) = residue {
            self.exchange(|link| wire::send_residue(link.get_mut(), residue))?;
        }
        loop {
            match self.exchange(wire::receive)? {
                Message::Alive if observer.stopping() => return Err(self.end(None)),
                Message::Alive => {}
                Message::Device(name) => self.device = Some(name),
                Message::Stage(stage) => {
                    (self.stage, self.used_device) = (stage, self.device.is_some());
                }
                Message::Hung(seconds) => return Err(self.end(Some(seconds))),
                Message::Event(Event::Trying(plan)) => self.trying = plan,
                Message::Event(event) => observer.tell(event),
                Message::Answer(answer) => return answer,
            }
        }
    }

    pub fn residue(&mut self, p: Exponent) -> Result<Residue> {
        self.exchange(|link| wire::receive_residue(link, p))
    }

    fn exchange<T>(&mut self, io: impl FnOnce(&mut BufReader<Link>) -> io::Result<T>) -> Result<T> {
        self.child.as_ref().map_err(Error::clone)?;
        io(&mut self.link).map_err(|error| {
            self.end((error.kind() == ErrorKind::TimedOut).then(|| longest_silence().as_secs()))
        })
    }

    /// Kills the child, which has been `hung` for some seconds or else has crashed.
    fn end(&mut self, hung: Option<u64>) -> Error {
        let status = self.kill();
        let device = self.device.as_deref().unwrap_or("an OpenCL driver");
        let error = Error::Device(match hung {
            Some(seconds) => format!("{device} hung for {seconds} s while {}", self.stage),
            None => format!("{device} crashed while {}{}", self.stage, cause(status)),
        });
        self.child = Err(error.clone());
        error
    }

    fn kill(&mut self) -> Option<ExitStatus> {
        let gone = Err(Error::Device("the device process has ended".into()));
        let mut child = std::mem::replace(&mut self.child, gone).ok()?.kill();
        let (reaped, status) = mpsc::channel();
        thread::Builder::new().spawn(move || reaped.send(child.wait())).ok()?;
        status.recv_timeout(LAST_WAIT).ok()?.ok()
    }
}

/// A child holds nothing that must be saved, and a sick driver may not survive an orderly exit.
impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn cause(status: Option<ExitStatus>) -> String {
    status.and_then(sys::describe_exit).map(|cause| format!(" ({cause})")).unwrap_or_default()
}
