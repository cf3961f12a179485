//! What a number type tells the planner, and the constants that it makes for its kernels.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, RangeInclusive};

use crate::plan::EngineKind;
use crate::plan::costs::PassCosts;
use crate::residue::Exponent;

/// Below this a carry does not die out within one chain of words.
pub const MIN_BITS: u32 = 8;

/// The most bits that the kernels split off a long word in their first step.
pub const LOW_BITS: u32 = 26;

pub fn odd_part(n: u32) -> u32 {
    n >> n.trailing_zeros()
}

/// The text of files in kernels/, with their names for the compiler's messages.
macro_rules! kernel_files {
    ($($name:literal),*) => {
        concat!($(
            "#line 1 \"", $name, "\"\n",
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name))
        ),*)
    };
}
pub(crate) use kernel_files;

pub struct NumberType {
    /// In plans, and in the table of bits per word.
    pub name: &'static str,
    pub engine: EngineKind,
    pub kernels: &'static str,
    pub constants: fn(words: u32) -> Box<dyn Constants>,
    /// Of a number in memory.
    pub bytes: u32,
    /// The parts of a number that are transformed apart.
    pub slices: u32,
    pub carry: Demands,
    pub square: Demands,
    /// The radices that have a butterfly. Where the model sees a tie, the earlier go outermost.
    pub radices: &'static [u32],
    /// Whether a line and a row of these many points have the roots that they need.
    pub has_roots: fn(width: u32, lines: u32) -> bool,
    /// The planner's own lengths are those in this range with one of these odd parts.
    pub lengths: (RangeInclusive<u32>, &'static [u32]),
    /// The bits of the largest coefficient that a length holds, up to a constant. `None` if there
    /// are no such numbers for it.
    pub capacity: fn(words: u32) -> Option<f64>,
    /// Words are narrower than this.
    pub most_bits: u32,
    /// Whether its carries have room for P-1's tripling and sums.
    pub factors: bool,
    /// Whether a number in memory has two bits to spare for a relay's stamp.
    pub has_stamps: bool,
    /// A thread with this many registers keeps its twiddles, rather than find them again: where
    /// the compiler takes no cap on registers, and where it does.
    pub keeps_twiddles_from: [u32; 2],
}

/// What a pass asks of a device.
pub struct Demands {
    /// Of the slices of a number that a group holds, and of those of a twiddle.
    pub number_bytes: u32,
    pub factor_bytes: u32,
    /// Of one slice, which is the most that can cross local memory at once.
    pub slice_bytes: u32,
    pub inner_radices: &'static [u32],
    /// The registers that a thread needs to hold so many numbers without spills, ascending.
    pub registers: &'static [(u32, u32)],
    /// Up to this many, a few spills cost less than leaving a group alone on its compute unit.
    pub squeezed_points: u32,
    /// The radices that can do without spills in a tight unit, by Intel's compiler.
    pub tight_radices: &'static [u32],
    /// More rounds than this are more code than clang will unroll, and so would spill.
    pub most_rounds: u32,
    /// Whether the pass is mirrored where its shape allows. That pays if two cells are less than
    /// the 32 bytes that a cache moves at once.
    pub mirrors: bool,
    pub costs: PassCosts,
}

/// The values that the kernels need at one length, as the u64s that the device reads.
pub trait Constants: Send + Sync {
    /// exp(2 pi i k / order), or its exact counterpart: one or more u64s for each slice.
    fn root(&self, k: u64, order: u64) -> Vec<u64>;

    /// A cube root of 1, whether or not the length has such roots.
    fn third_turn(&self) -> Vec<u64> {
        self.root(1, 3)
    }

    /// 1 / `divisor`, in the form of a root.
    fn reciprocal(&self, divisor: u32) -> Vec<u64>;

    /// A root, as `twist_by` takes it.
    fn twist(&self, k: u64, order: u64) -> Vec<u64> {
        self.root(k, order)
    }

    /// Whether some roots of this order have inverses other than their conjugates.
    fn has_own_inverses(&self, _order: u32) -> bool {
        false
    }

    /// The conjugate of a root's inverse, over `divisor`. Needed only if the above holds.
    fn inverse_root(&self, k: u64, order: u64, _divisor: u32) -> Vec<u64> {
        self.root(k, order)
    }

    /// How much longer than 1 a root has become by rounding.
    fn excess(&self, _k: u64, _order: u64) -> f64 {
        0.0
    }

    /// Two `Weight`s: 2^(phase / words) and its inverse.
    fn weights(&self, phase: u32) -> Vec<u64>;

    /// The same as `StepWeight`s, the second over as much of `gain` as a weight can divide by.
    fn steps(&self, phase: u32, gain: Gain) -> Vec<u64>;

    /// A root as the square pass's outermost twists hold it.
    fn outermost_twist(&self, k: u64, order: u64) -> Vec<u64> {
        self.root(k, order)
    }

    /// The macros that only this number type's kernels use.
    fn macros(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn root_literal(&self, k: u64, order: u64) -> String;

    fn cosine_and_sine_literals(&self, k: u64, order: u64) -> [String; 2];

    /// Decodes the kernels' `worst`, where the narrower words have these `bits`.
    fn roundoff(&self, worst: u32, bits: u32) -> f64;
}

/// What the transforms multiply a product by: `whole * (1 + excess)`.
#[derive(Clone, Copy)]
pub struct Gain {
    pub whole: u32,
    pub excess: f64,
}

impl Gain {
    pub const NONE: Self = Self { whole: 1, excess: 0.0 };
}

/// One of the number types.
#[derive(Clone, Copy)]
pub struct Arithmetic(pub(super) &'static NumberType);

impl Arithmetic {
    /// Whether the kernels can run `p` at this length at all. Round-off may still be too large.
    pub fn can_hold(self, p: Exponent, words: u32) -> bool {
        p.get().checked_div(words).is_some_and(|bits| (MIN_BITS..self.most_bits).contains(&bits))
    }

    /// Whether a word takes 64 bits of memory rather than 32.
    pub fn has_long_words(self) -> bool {
        self.most_bits > 32
    }
}

impl Deref for Arithmetic {
    type Target = NumberType;

    fn deref(&self) -> &NumberType {
        self.0
    }
}

impl PartialEq for Arithmetic {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Arithmetic {}

impl Hash for Arithmetic {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}
