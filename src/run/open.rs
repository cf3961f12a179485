//! The one place where a run opens an engine.

use crate::engine::faulty::{Fault, Faulty};
use crate::engine::{self, Engine, Request};
use crate::error::Result;

/// `fault` counts its iterations from now.
pub fn open_engine(
    request: &Request,
    fault: Option<Fault>,
    notice: &mut dyn FnMut(&str),
) -> Result<Box<dyn Engine>> {
    let engine = engine::open(request, notice)?;
    Ok(match fault {
        Some(fault) => Box::new(Faulty::new(engine, fault)),
        None => engine,
    })
}
