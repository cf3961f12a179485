//! Gaussian integers modulo 2^61 - 1 and 2^31 - 1, for kernels/mersenne.cl.

use super::gauss::{Gauss, Modulus};
use super::{Arithmetic, Constants, Demands, Gain, NumberType, kernel_files};
use crate::plan::costs::PassCosts;
use crate::plan::{EngineKind, odd_part};

pub const MERSENNE: Arithmetic = Arithmetic(&NumberType {
    name: "ntt",
    engine: EngineKind::Ntt,
    kernels: kernel_files!("m61.cl", "m31.cl", "mersenne.cl", "eager.cl"),
    constants: |words| {
        Box::new(Mersenne { words, big: GaussianField::new(), small: GaussianField::new() })
    },
    bytes: 24,
    slices: 1,
    carry: Demands { costs: PassCosts { scale: [1.32, 1.43, 1.43], ..COSTS }, ..DEMANDS },
    square: Demands {
        tight_radices: &[],
        costs: PassCosts { scale: [1.06, 1.21, 1.21], ..COSTS },
        ..DEMANDS
    },
    radices: &[2, 3, 4, 6, 7, 8, 12, 16],
    // Roots of odd order are real, so conjugation would not pair the rows.
    has_roots: |width, lines| width.is_power_of_two() && 63_u32.is_multiple_of(odd_part(lines)),
    // The small primes are faster wherever they serve.
    lengths: (24 << 20..=32 << 20, &[1, 3, 7, 9]),
    capacity: |_| Some(92.0),
    most_bits: 45,
    factors: true,
    has_stamps: false,
    keeps_twiddles_from: [0; 2],
});

const DEMANDS: Demands = Demands {
    number_bytes: 24,
    factor_bytes: 24,
    slice_bytes: 24,
    inner_radices: &[8, 4, 2],
    registers: &[(8, 128), (14, 168)],
    squeezed_points: 0,
    tight_radices: &[2, 4, 8],
    most_rounds: 2,
    mirrors: false,
    costs: COSTS,
};

const COSTS: PassCosts = PassCosts {
    launch: 6.3,
    wave: 2.0,
    step: 0.12,
    work: 0.00099,
    odd_radix: 0.2,
    large_group: 1.0,
    barriers: 1.05,
    spills: 1.3,
    idle: 0.5,
    trips: 0.2,
    middle_trips: 2.0,
    ..PassCosts::NONE
};

/// Both fields have roots of this order, and every transform's length divides it.
const ORDER: u64 = 63 << 28;

/// The Gaussian integers modulo 2^BITS - 1.
struct GaussianField<const BITS: u32> {
    /// Of order `ORDER`.
    root: Gauss,
}

impl<const BITS: u32> GaussianField<BITS> {
    const Q: Modulus = Modulus((1 << BITS) - 1);

    /// The kernels take an eighth of a turn to be (1 + i) * 2^((BITS - 1) / 2), so the root must too.
    fn new() -> Self {
        let suits = |root| Self::Q.pow(root, (ORDER / 8).into()) == [1 << (BITS / 2); 2];
        Self { root: Self::Q.root(ORDER, suits) }
    }

    fn root(&self, k: u64, order: u64) -> Gauss {
        assert!(ORDER.is_multiple_of(order));
        Self::Q.pow(self.root, (k % order * (ORDER / order)).into())
    }

    /// The conjugate of the root's inverse, over `divisor`.
    fn inverse_root(&self, k: u64, order: u64, divisor: u32) -> Gauss {
        let [re, im] = self.root(order - k % order, order);
        Self::Q.divided([re, (Self::Q.0 - im) % Self::Q.0], divisor.into())
    }

    /// For a root w of odd order, which is real: (w + 1/w) / 2 and (w - 1/w) / 2.
    fn cosine_and_sine(&self, k: u64, order: u64) -> Gauss {
        let (w, inverse) = (self.root(k, order)[0], self.root(order - k, order)[0]);
        Self::Q.divided([w + inverse, w + Self::Q.0 - inverse].map(|x| x % Self::Q.0), 2)
    }

    /// The rotations that multiply by 2^(phase / words), and that divide by it and by 2^halvings.
    fn rotations(phase: u32, words: u32, halvings: u32) -> [u64; 2] {
        let up = (0..BITS).find(|up| up * (words % BITS) % BITS == phase % BITS);
        let up = up.expect("no length is a multiple of 31 or 61");
        [up, (2 * BITS - up - halvings) % BITS].map(u64::from)
    }
}

struct Mersenne {
    words: u32,
    big: GaussianField<61>,
    small: GaussianField<31>,
}

fn settled(big: u64) -> i64 {
    GaussianField::<61>::Q.centred(big)
}

fn number(big: Gauss, small: Gauss) -> Vec<u64> {
    vec![settled(big[0]) as u64, settled(big[1]) as u64, small[0] | small[1] << 32]
}

impl Constants for Mersenne {
    fn root(&self, k: u64, order: u64) -> Vec<u64> {
        number(self.big.root(k, order), self.small.root(k, order))
    }

    fn inverse_root(&self, k: u64, order: u64, divisor: u32) -> Vec<u64> {
        number(self.big.inverse_root(k, order, divisor), self.small.inverse_root(k, order, divisor))
    }

    fn reciprocal(&self, divisor: u32) -> Vec<u64> {
        self.inverse_root(0, 1, divisor)
    }

    fn has_own_inverses(&self, order: u32) -> bool {
        odd_part(order) > 1
    }

    fn weights(&self, phase: u32) -> Vec<u64> {
        self.steps(phase, Gain::NONE)
    }

    fn steps(&self, phase: u32, gain: Gain) -> Vec<u64> {
        let big = GaussianField::<61>::rotations(phase, self.words, gain.whole.trailing_zeros());
        let small = GaussianField::<31>::rotations(phase, self.words, gain.whole.trailing_zeros());
        [0, 1].map(|i| big[i] | small[i] << 32).into()
    }

    fn root_literal(&self, k: u64, order: u64) -> String {
        let ([a, b], [c, d]) = (self.big.root(k, order).map(settled), self.small.root(k, order));
        format!("number({a}L, {b}L, {c}u, {d}u)")
    }

    fn cosine_and_sine_literals(&self, k: u64, order: u64) -> [String; 2] {
        let (big, small) =
            (self.big.cosine_and_sine(k, order), self.small.cosine_and_sine(k, order));
        [0, 1].map(|i| format!("{{{}L, {}u}}", settled(big[i]), small[i]))
    }

    fn roundoff(&self, worst: u32, _bits: u32) -> f64 {
        (f64::from(worst) / 31_f64.exp2()).min(0.5)
    }
}
