//! P-1's use of a checkpoint. Its state's value is x, and its product is the second residue, if the
//! [`Standing`] has one. Only checked work is saved.

use std::path::Path;
use std::sync::Arc;

use rug::Integer;

use crate::engine::checksum;
use crate::factoring::stage1;
use crate::factoring::standing::{Leg, Standing};
use crate::primality::{Kind, State};
use crate::residue::{Exponent, Residue};
use crate::rundir::checkpoint::{Checkpoint, folder};

/// Both stages share their files.
pub const KIND: Kind = Kind::Pm1(1);

/// Up to this many squarings times bits, which is a second or so, the host can do stage 1 again.
const CHEAP: u64 = 500_000_000;

/// The default, whose B1 is 0, for a run that has not been planned.
pub fn standing(checkpoint: &Checkpoint) -> Standing {
    checkpoint.details().unwrap_or_default()
}

/// That of an unfinished run in the run directory `dir`. It takes no lock and changes nothing.
pub fn peek(dir: &Path, p: Exponent) -> Option<Standing> {
    folder::peek(dir, p).iter().find(|found| found.kind.name() == KIND.name()).map(standing)
}

fn remainder(residues: &[Residue]) -> u32 {
    residues.first().map_or(0, checksum::of)
}

/// Applies a `change`, and brings the rest of the checkpoint into line with it.
pub fn revise(checkpoint: &mut Checkpoint, change: impl FnOnce(&mut Standing, &mut State)) {
    let (old, mut standing) = (Arc::clone(&checkpoint.verified), standing(checkpoint));
    let state = Arc::make_mut(&mut checkpoint.verified);
    change(&mut standing, state);
    state.product.truncate(standing.has_second_residue().into());
    // A residue that stays keeps its remainder, so that damage to it still shows.
    let parts = [(&state.value, &old.value), (&state.product, &old.product)];
    let remainder = |at: usize| match (standing.remainders, parts[at]) {
        (Some(known), (new, old)) if new == old => known[at],
        (_, (new, _)) => remainder(new),
    };
    standing.remainders = Some([0, 1].map(remainder));
    let kind;
    (kind, state.iteration, checkpoint.end) = standing.position();
    if std::mem::replace(&mut checkpoint.kind, kind) != kind {
        checkpoint.longer_than = None;
    }
    checkpoint.set_details(&standing);
}

/// Refuses a checkpoint that cannot be right although its hash is, as bad host memory leaves it.
pub fn judge(checkpoint: &mut Checkpoint) -> Result<bool, &'static str> {
    let (standing, State { value, product, .. }) = (standing(checkpoint), &*checkpoint.verified);
    let (true, [x]) = (standing.is_sound() && checkpoint.tip.is_none(), &value[..]) else {
        return Err("its header contradicts itself");
    };
    let passes = standing.remainders.map_or_else(
        || follows_from_start(x, standing.leg),
        |known| known == [remainder(value), remainder(product)],
    );
    if !passes || x.is_zero() || product.len() != usize::from(standing.has_second_residue()) {
        return Err("its state fails the check");
    }
    revise(checkpoint, |_, _| ());
    Ok(true)
}

/// Release 0.2.0 saved no remainders. Its x is computed again if that is quick, and else believed.
fn follows_from_start(x: &Residue, Leg { from, to, bits, done }: Leg) -> bool {
    let p = x.exponent();
    let power = || match from {
        Some(from) => {
            (stage1::exponent(p, to, Some(from)) >> (bits - done)) * stage1::exponent(p, from, None)
        }
        None => stage1::exponent(p, to, None) >> (bits - done),
    };
    stage1::bits(p, to) as u64 * u64::from(p) > CHEAP
        || Integer::from(3).pow_mod(&power(), &p.mersenne()).as_ref() == Ok(x.value())
}
