//! Turns what the user asked for into an open engine.

use serde::{Deserialize, Serialize};

use super::gmp::Gmp;
use super::{DeviceChoice, DeviceInfo, Engine, EngineKind, Transform};
use crate::error::{Error, Result};
use crate::residue::Exponent;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub exponent: Exponent,
    pub device: DeviceChoice,
    /// Used or refused, never swapped.
    pub engine: Option<EngineKind>,
    /// An exact length in words, even one too short for the exponent.
    pub length: Option<u32>,
    /// A transform whose round-off proved too large. Only longer ones of that engine are used,
    /// whatever `length` says.
    pub longer_than: Option<Transform>,
    /// Only portable kernels whose work-groups never wait for one another.
    pub plain: bool,
    /// Whether a size that is new to this device may first be timed, for up to 20 seconds.
    pub tune: bool,
}

impl Request {
    pub fn new(exponent: Exponent) -> Self {
        Self {
            exponent,
            device: DeviceChoice::Best,
            engine: None,
            length: None,
            longer_than: None,
            plain: false,
            tune: true,
        }
    }
}

/// Every OpenCL device. If there is none, the error says what to install.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    Err(Error::Device("this build has no OpenCL engine".into()))
}

/// Opens the best engine for `request`. `notice` receives sentences meant for the user.
pub fn open(request: &Request, _notice: &mut dyn FnMut(&str)) -> Result<Box<dyn Engine>> {
    match request.engine {
        None | Some(EngineKind::Gmp) => Ok(Box::new(Gmp::new(request.exponent))),
        Some(_) => Err(Error::Device("this build has no OpenCL engine".into())),
    }
}
