//! Gaussian integers modulo three or four primes near 2^28, for kernels/primes.cl.

use rug::Integer;
use rug::integer::IsPrime;

use super::gauss::{Gauss, Modulus};
use super::{Arithmetic, Constants, Demands, Gain, NumberType, kernel_files};
use crate::plan::costs::PassCosts;
use crate::plan::{EngineKind, LOW_BITS};

pub const PRIMES: Arithmetic = Arithmetic(&THREE);

/// These make longer words, and so fill gaps between the lengths of three primes.
pub const FOUR_PRIMES: Arithmetic = Arithmetic(&NumberType {
    name: "ntt4",
    constants: |words| Box::new(Primes::new(4, words)),
    bytes: 32,
    slices: 4,
    carry: Demands {
        number_bytes: 32,
        factor_bytes: 32,
        inner_radices: &[4, 2],
        registers: &[(8, 128), (10, 168)],
        squeezed_points: 8,
        costs: PassCosts { wave: 3.48, work: 0.002, ..THREE.carry.costs },
        ..THREE.carry
    },
    has_roots: |width, lines| primes(4, 2 * width * lines).is_some(),
    lengths: (1 << 20..=10 << 20, &[1, 3, 5]),
    capacity: |words| Some(capacity(&primes(4, words)?).min(carried_bits(48))),
    most_bits: 49,
    factors: false,
    // Keeping them takes AMD's compiler from 159 registers to 188.
    keeps_twiddles_from: [u32::MAX, 128],
    ..THREE
});

const THREE: NumberType = NumberType {
    name: "ntt3",
    engine: EngineKind::Ntt,
    kernels: kernel_files!("primes.cl"),
    constants: |words| Box::new(Primes::new(3, words)),
    bytes: 24,
    slices: 3,
    // The costs are fitted to 100 passes each, the fastest above all. They err by 5 to 7%.
    carry: Demands {
        number_bytes: 24,
        factor_bytes: 24,
        slice_bytes: 8,
        inner_radices: &[8, 4, 2],
        registers: &[(10, 128), (14, 168)],
        squeezed_points: 10,
        tight_radices: &[2, 3, 4, 5, 6, 8],
        most_rounds: 2,
        mirrors: true,
        costs: PassCosts {
            launch: 5.56,
            wave: 2.46,
            work: 0.00142,
            odd_radix: 0.118,
            large_group: 1.32,
            spills: 1.03,
            alone: 0.121,
            idle: 0.993,
            odd_warps: 0.1,
            wide_exchange: 0.0026,
            overfull: 0.147,
            scale: [1.0, 0.99, 0.99],
            ..PassCosts::NONE
        },
    },
    square: Demands {
        number_bytes: 8,
        factor_bytes: 24,
        slice_bytes: 8,
        inner_radices: &[8, 4, 2, 12],
        registers: &[(8, 64), (24, 80)],
        squeezed_points: 0,
        tight_radices: &[2, 3, 4, 5, 6, 7, 8],
        most_rounds: 2,
        mirrors: false,
        costs: PassCosts {
            launch: 2.88,
            step: 0.0242,
            work: 0.000468,
            odd_radix: 0.096,
            large_group: 2.64,
            spills: 1.02,
            idle: 0.25,
            odd_warps: 0.129,
            wide_exchange: 0.0048,
            overfull: 0.126,
            scale: [1.0, 1.02, 1.02],
            middle_trips: 2.2,
            ..PassCosts::NONE
        },
    },
    radices: &[3, 5, 6, 7, 9, 10, 12, 14, 18, 20, 24, 16, 8, 4, 2],
    has_roots: |width, lines| primes(3, 2 * width * lines).is_some(),
    lengths: (32..=24 << 20, &[1, 3, 5, 7, 9]),
    capacity: |words| Some(capacity(&primes(3, words)?)),
    most_bits: 41,
    factors: true,
    has_stamps: false,
    keeps_twiddles_from: [96; 2],
};

/// kernels/primes.cl proves its bounds for primes between these.
const LEAST: u64 = 1 << 26;
const MOST: u64 = 278_000_000;

/// Of the roots: every length's, and a sixteenth of a turn.
fn order(words: u32) -> u64 {
    u64::from(words) << 5_u32.saturating_sub(words.trailing_zeros()) >> 1
}

/// The largest primes that serve a length.
fn primes(count: usize, words: u32) -> Option<Vec<u64>> {
    let order = order(words);
    let all = (LEAST / order + 1..=MOST / order).rev().map(|k| k * order - 1);
    let primes = all.filter(|&q| Integer::from(q).is_probably_prime(1) != IsPrime::No);
    Some(primes.take(count).collect::<Vec<_>>()).filter(|primes| primes.len() == count)
}

fn capacity(primes: &[u64]) -> f64 {
    primes.iter().map(|&q| (q as f64).log2()).sum()
}

/// The bits of a coefficient, with its sign, whose carry from a word of `bits` fits a mailbox.
fn carried_bits(bits: u32) -> f64 {
    f64::from(bits + 63)
}

struct Field {
    q: Modulus,
    /// Of the length's [`order`].
    root: Gauss,
    /// 2^(1 / words)
    two: u64,
}

impl Field {
    fn new(q: u64, words: u32) -> Self {
        let (q, order) = (Modulus(q), order(words));
        // The squares, 2 among them, have an order that is prime to the length.
        let exponent = Integer::from(words).invert(&(q.0 / 2).into()).ok();
        let exponent = exponent.and_then(|e| e.to_u128()).expect("q is -1 modulo words / 2");
        let root = q.root(order, |root| q.pow(root, (order / 4).into()) == [0, 1]);
        Self { q, root, two: q.pow([2, 0], exponent)[0] }
    }

    /// Montgomery's form.
    fn multiplier(&self, x: u64) -> i32 {
        self.q.centred((x << 32) % self.q.0) as i32
    }

    /// Shoup's form.
    fn real(&self, x: u64) -> u64 {
        let value = self.q.centred(x);
        let quotient = ((value << 32) - i64::from(self.multiplier(x))) / self.q.0 as i64;
        pair(value as i32, quotient as i32)
    }

    /// 2^(16 + shift) / q as nearly as a byte can hold it, and that shift.
    fn settling(&self) -> (i32, i32) {
        let rounded = |shift: i32| (((2 << (16 + shift)) / self.q.0).div_ceil(2) as i32, shift);
        (0..24).map(rounded).rfind(|&(byte, _)| byte < 256).expect("q is far above 2^16")
    }

    fn over(&self, x: u64, divisor: u64) -> u64 {
        self.q.divided([x, 0], divisor)[0]
    }

    fn up(&self, phase: u32) -> u64 {
        self.q.pow([self.two, 0], phase.into())[0]
    }
}

fn pair(low: i32, high: i32) -> u64 {
    u64::from(low as u32) | u64::from(high as u32) << 32
}

struct Primes {
    order: u64,
    fields: Vec<Field>,
}

impl Primes {
    fn new(count: usize, words: u32) -> Self {
        let primes = primes(count, words).expect("a plan's length has primes");
        Self { order: order(words), fields: primes.iter().map(|&q| Field::new(q, words)).collect() }
    }

    fn each(&self, value: impl Fn(&Field) -> i32) -> [i32; 4] {
        four(self.fields.iter().map(value))
    }

    fn roots(&self, k: u64, order: u64) -> impl Iterator<Item = [i32; 2]> {
        assert!(self.order.is_multiple_of(order));
        let exponent = (k % order * (self.order / order)).into();
        self.fields.iter().map(move |f| f.q.pow(f.root, exponent).map(|x| f.multiplier(x)))
    }

    /// The real and the imaginary parts of a root, as lists.
    fn root_lists(&self, k: u64, order: u64) -> [String; 2] {
        [0, 1].map(|part| list(four(self.roots(k, order).map(|root| root[part]))))
    }
}

/// A value for each field, and zeros up to the four that the kernels' lists have.
fn four(mut values: impl Iterator<Item = i32>) -> [i32; 4] {
    std::array::from_fn(|_| values.next().unwrap_or(0))
}

fn list(values: [i32; 4]) -> String {
    values.map(|value| value.to_string()).join(", ")
}

impl Constants for Primes {
    fn root(&self, k: u64, order: u64) -> Vec<u64> {
        self.roots(k, order).map(|[re, im]| pair(re, im)).collect()
    }

    fn third_turn(&self) -> Vec<u64> {
        let roots = self.fields.iter().map(|f| f.q.root(3, |_| true).map(|x| f.multiplier(x)));
        roots.map(|[re, im]| pair(re, im)).collect()
    }

    fn reciprocal(&self, divisor: u32) -> Vec<u64> {
        self.fields.iter().map(|f| pair(f.multiplier(f.over(1, divisor.into())), 0)).collect()
    }

    fn weights(&self, phase: u32) -> Vec<u64> {
        let weights: Vec<_> = self.fields.iter().map(|f| (f, f.up(phase))).collect();
        let ups = four(weights.iter().map(|&(f, up)| f.multiplier(up)));
        let downs = four(weights.iter().map(|&(f, up)| f.multiplier(f.over(1, up))));
        [ups, downs].iter().flat_map(|&[a, b, c, d]| [pair(a, b), pair(c, d)]).collect()
    }

    fn steps(&self, phase: u32, gain: Gain) -> Vec<u64> {
        let ups = self.fields.iter().map(|f| f.real(f.up(phase)));
        let downs = self.fields.iter().enumerate().map(|(index, f)| {
            // Weighing doubles each factor twice, and a product is 4 / 2^32 times too large.
            let earlier = self.fields[..index].iter().map(|other| other.q.0);
            let divisors = earlier.chain([f.up(phase), gain.whole.into(), 64]);
            f.real(divisors.fold((1 << 32) % f.q.0, |x, divisor| f.over(x, divisor)))
        });
        ups.chain([0]).chain(downs).chain([0]).collect()
    }

    fn macros(&self) -> Vec<(String, String)> {
        let each = |value: fn(&Field) -> i32| list(self.each(value));
        let lists = [
            ("PRIMES", self.fields.len().to_string()),
            // The odd numbers modulo 2^32 have orders that divide 2^30.
            ("MINUS_INVERSES", each(|f| -(f.q.0 as i32).wrapping_pow((1 << 30) - 1))),
            ("SETTLING_BYTES", each(|f| f.settling().0)),
            ("SETTLING_SHIFTS", each(|f| f.settling().1)),
            ("MINUS_ONE", each(|f| -f.multiplier(1))),
            ("ROOT_HALF", self.root_lists(1, 8)[0].clone()),
        ];
        let mut macros = Vec::from(lists.map(|(name, value)| (name.to_owned(), value)));
        let mut set = |name: String, value: i32| macros.push((name, value.to_string()));
        let primes = self.each(|f| f.q.0 as i32);
        (0..4).for_each(|index| set(format!("PRIME_{index}"), primes[index]));
        for (index, f) in self.fields.iter().enumerate() {
            let mut multiplier = f.q.0 - 1;
            for digit in (0..index).rev() {
                multiplier = f.over(multiplier, primes[digit] as u64);
                set(format!("GARNER_{index}{digit}"), f.multiplier(multiplier));
            }
        }
        for (name, count) in [("01", 2), ("012", 3)] {
            let mut rest: i128 = primes[..count].iter().map(|&q| i128::from(q)).product();
            for piece in &["LOW", "MIDDLE", "HIGH"][..count] {
                set(format!("PRIMES_{name}_{piece}"), rest as i32);
                rest = (rest - i128::from(rest as i32)) >> 32;
            }
        }
        macros
    }

    fn root_literal(&self, k: u64, order: u64) -> String {
        format!("number(slice, {})", self.root_lists(k, order).join(", "))
    }

    fn cosine_and_sine_literals(&self, k: u64, order: u64) -> [String; 2] {
        self.root_lists(k, order).map(|list| format!("scalar(slice, {list})"))
    }

    fn roundoff(&self, worst: u32, bits: u32) -> f64 {
        let primes: Vec<u64> = self.fields.iter().map(|f| f.q.0).collect();
        let last_digit = capacity(&primes[..primes.len() - 1]);
        let mut room = capacity(&primes).min(carried_bits(bits));
        if primes.len() == 3 {
            // `middle_part` shifts the last digit within an int.
            room = room.min(last_digit + f64::from(32 - LOW_BITS + bits - 1));
        }
        (f64::from(worst) * (last_digit - room).exp2()).min(0.5)
    }
}
