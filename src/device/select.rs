//! Turns a request into an open engine.

use super::choices::{Candidate, choices};
use super::request::{MIN_DEVICE_EXPONENT, Request, cache_folder};
use super::tuning::Tuning;
use super::{trust, tune};
use crate::engine::gmp::Gmp;
use crate::engine::{DeviceChoice, DeviceKind, Engine, EngineKind};
use crate::error::{Error, Result};
use crate::event::{Event, Observer};
use crate::opencl::Device;

/// Opens the best engine for `request`.
pub fn open(request: &Request, observer: &dyn Observer) -> Result<Box<dyn Engine>> {
    open_checked(request, false, observer)
}

/// The same. If `checked`, the engine's kernels must first give known answers.
pub(super) fn open_checked(
    request: &Request,
    checked: bool,
    observer: &dyn Observer,
) -> Result<Box<dyn Engine>> {
    let p = request.exponent;
    let is_small = p.get() < MIN_DEVICE_EXPONENT;
    let needs_kernels = request.engine.is_some() || request.length.is_some();
    match (request.engine, request.length) {
        (Some(EngineKind::Gmp), Some(_)) => {
            return Err(Error::Input("the gmp engine takes no transform length".into()));
        }
        (Some(EngineKind::Gmp), None) => return Ok(Box::new(Gmp::new(p))),
        _ if is_small && !needs_kernels => return Ok(Box::new(Gmp::new(p))),
        _ => {}
    }
    match request.find_device() {
        Err(error) if !needs_kernels && request.device == DeviceChoice::Best => {
            observer.tell(Event::NoDevice(error));
            Ok(Box::new(Gmp::new(p)))
        }
        device => {
            let device = device?;
            let best = best(request, &device, observer)?;
            let mut engine = best.open(request, &device)?;
            if checked {
                // Plain kernels are asked for after trouble, when no earlier pass counts.
                trust::establish(&mut engine, &best.plan, request.plain)?;
            }
            Ok(Box::new(engine))
        }
    }
}

/// The device and the kernels that `request` would run on.
pub fn choose(request: &Request, observer: &dyn Observer) -> Result<(Device, Candidate)> {
    let device = request.find_device()?;
    best(request, &device, observer).map(|best| (device, best))
}

fn best(request: &Request, device: &Device, observer: &dyn Observer) -> Result<Candidate> {
    let choices = choices(request, device)?;
    let mut tuning = Tuning::load(cache_folder(), observer);
    // A CPU takes longer to compile the candidates than any of them could save.
    let may_tune = request.tune && !request.plain && device.info.kind == DeviceKind::Gpu;
    if may_tune && tune::is_due(device, &choices, &tuning) {
        tune::briefly(request, device, &choices, &mut tuning, observer);
    }
    Ok(tuning.best(request, device, &choices))
}
