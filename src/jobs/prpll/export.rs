//! Handing a test back to PRPLL.

use std::fs;
use std::path::{Path, PathBuf};

use super::takeover::{WORK, exported_iteration, value_of};
use crate::device::Lease;
use crate::device::calculator::Calculator;
use crate::error::{Error, Result, Watched};
use crate::files::{atomic, read_start};
use crate::gimps::owl::{self, PrpFields, Save, SaveHeader};
use crate::primality::{Attempt, Kind, State};
use crate::proof::{Residues, points};
use crate::residue::{Exponent, Residue};
use crate::rundir::checkpoint::Checkpoint;

/// The Gerbicz blocks that PRPLL can resume with, fastest first.
const PRPLL_BLOCKS: [u64; 4] = [1000, 500, 400, 200];

/// Writes a PRP or LL `checkpoint` into the run directory `to` as PRPLL's save, with the proof's
/// residues so far. Gives its path and iteration.
pub fn export(
    checkpoint: &Checkpoint,
    residues: &Residues,
    to: &Path,
    lease: &mut Lease,
) -> Watched<(PathBuf, u64)> {
    let (exponent, iteration) = (checkpoint.exponent, exported_iteration(checkpoint));
    let refuse = |reason: &str| {
        Error::Input(format!("M{exponent} {} cannot be exported: {reason}", checkpoint.kind))
    };
    if iteration == 0 || iteration + 2 >= u64::from(exponent) {
        return Err(refuse("it has not begun, or is all but finished").into());
    }
    let mut header =
        SaveHeader { exponent, iteration, seconds: Some(checkpoint.seconds), prp: None };
    let state = checkpoint.latest();
    let residue = if checkpoint.kind == Kind::Prp {
        let block = PRPLL_BLOCKS.into_iter().find(|&block| checkpoint.block.is_multiple_of(block));
        let block = block.ok_or_else(|| refuse("PRPLL cannot use its Gerbicz block size"))?;
        let convert = |calculator: &mut Calculator| {
            calculator.engine.write(WORK, &state.product[0])?;
            calculator.geometric_power(WORK, block, checkpoint.block / block)?;
            let product = calculator.read_nonzero(WORK)?;
            let implied = value_of(&product, block, calculator)?;
            let actual = squared(&state.value[0], iteration - state.iteration, calculator)?;
            Ok((product, implied, actual))
        };
        let Some((product, value, _)) = lease.confirm(convert, |(_, a, b)| a == b)? else {
            let remedy = "its last iterations fail their check; run it with --iters 0 first";
            return Err(refuse(remedy).into());
        };
        header.prp =
            Some(PrpFields { block, res64: value.res64(), errors: checkpoint.errors.gerbicz });
        export_residues(state, iteration, residues, to, lease)?;
        product
    } else {
        state.value[0].clone()
    };
    let path = header.path(to);
    atomic::write(&path, &[&Save { header, residue }.to_bytes()])?;
    Ok((path, iteration))
}

/// Copies the furthest sound save of PRPLL's own from `dir` to `to`, with its proof's residues,
/// unless one of our `tests` is as far on. Gives its new path and its iteration.
pub fn pass_on(
    p: Exponent,
    prp: bool,
    tests: &[Checkpoint],
    dir: &Path,
    to: &Path,
) -> Result<Option<(PathBuf, u64)>> {
    let ours = tests.iter().filter(|test| (test.kind == Kind::Prp) == prp);
    let ours = ours.map(exported_iteration).max().unwrap_or(0);
    let is_sound = |path| owl::read(path, p).is_ok_and(|bytes| Save::parse(&bytes).is_ok());
    let saves = owl::saves(dir, p, prp);
    let Some((save, header)) = saves.iter().find(|(path, h)| h.iteration > ours && is_sound(path))
    else {
        return Ok(None);
    };
    // Under their own names, which may contradict what a file says.
    let target = |path: &Path| to.join(path.strip_prefix(dir).unwrap_or(path));
    let residues = fs::read_dir(owl::proof_folder(dir, p)).into_iter().flatten().flatten();
    let residues = residues.map(|file| file.path()).filter(|path| prp && path.is_file());
    for path in residues.chain([save.clone()]) {
        let bytes = owl::read(&path, p).map_err(|cause| Error::storage("read", &path, &cause))?;
        if !owl::read(&target(&path), p).is_ok_and(|there| there == bytes) {
            atomic::write(&target(&path), &[&bytes])?;
        }
    }
    Ok(Some((target(save), header.iteration)))
}

fn squared(value: &Residue, count: u64, calculator: &mut Calculator) -> Attempt<Residue> {
    calculator.engine.write(WORK, value)?;
    calculator.square(WORK, count)?;
    calculator.read_nonzero(WORK)
}

/// Those up to `iteration`, which may be a little ahead of `state`.
fn export_residues(
    state: &State,
    iteration: u64,
    residues: &Residues,
    to: &Path,
    lease: &mut Lease,
) -> Watched<()> {
    let p = residues.exponent;
    let power = residues.power_in_use().unwrap_or(points::default_power(p));
    for k in points::of_power(p, power) {
        let value = match k.checked_sub(state.iteration) {
            _ if k > iteration => break,
            Some(ahead) => Some(lease.persist(|c| squared(&state.value[0], ahead, c))?),
            None => residues.load(k)?,
        };
        if let Some(bytes) = value.as_ref().map(owl::proof_residue) {
            let path = owl::proof_folder(to, p).join(k.to_string());
            if !read_start(&path, bytes.len() + 1).is_ok_and(|there| there == bytes) {
                atomic::write(&path, &[&bytes])?;
            }
        }
    }
    Ok(())
}
