//! Gaussian integers modulo three primes just under 2^28, for kernels/primes.cl.

use rug::Integer;
use rug::integer::IsPrime;

use super::gauss::{Gauss, Modulus};
use super::{Arithmetic, Constants, Demands, Gain, NumberType};
use crate::plan::EngineKind;
use crate::plan::model::Costs;

pub const PRIMES: Arithmetic = Arithmetic(&NumberType {
    name: "ntt3",
    engine: EngineKind::Ntt,
    kernels: kernel_files!("primes.cl"),
    constants: |words| Box::new(Primes::new(words)),
    bytes: 24,
    slices: 3,
    // The costs are fitted to 100 passes each, the fastest above all. They err by 5 to 7%.
    carry: Demands {
        number_bytes: 24,
        factor_bytes: 24,
        inner_radices: &[8, 4, 2],
        registers: &[(10, 128), (14, 168)],
        squeezed_points: 10,
        most_rounds: 2,
        costs: Costs {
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
            ..Costs::NONE
        },
    },
    square: Demands {
        number_bytes: 8,
        factor_bytes: 24,
        inner_radices: &[8, 4, 2, 12],
        registers: &[(8, 64), (24, 80)],
        squeezed_points: 0,
        most_rounds: 2,
        costs: Costs {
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
            ..Costs::NONE
        },
    },
    radices: &[3, 5, 6, 7, 9, 10, 12, 14, 18, 20, 24, 16, 8, 4, 2],
    has_roots: |width, lines| primes(2 * width * lines).is_some(),
    lengths: (32..=24 << 20, &[1, 3, 5, 7, 9]),
    capacity: |words| Some(primes(words)?.iter().map(|&q| (q as f64).log2()).sum()),
    most_bits: 41,
    has_stamps: false,
    keeps_twiddles_from: [96; 2],
});

/// kernels/primes.cl proves its bounds for primes between these.
const LEAST: u64 = 1 << 26;
const MOST: u64 = 278_000_000;

/// Of the roots: every length's, and a sixteenth of a turn.
fn order(words: u32) -> u64 {
    u64::from(words) << 5_u32.saturating_sub(words.trailing_zeros()) >> 1
}

/// The three largest primes that serve a length.
fn primes(words: u32) -> Option<[u64; 3]> {
    let order = order(words);
    let all = (LEAST / order + 1..=MOST / order).rev().map(|k| k * order - 1);
    let primes = all.filter(|&q| Integer::from(q).is_probably_prime(1) != IsPrime::No);
    primes.take(3).collect::<Vec<_>>().try_into().ok()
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
    fields: [Field; 3],
}

impl Primes {
    fn new(words: u32) -> Self {
        let primes = primes(words).expect("a plan's length has primes");
        Self { order: order(words), fields: primes.map(|q| Field::new(q, words)) }
    }

    fn roots(&self, k: u64, order: u64) -> [[i32; 2]; 3] {
        assert!(self.order.is_multiple_of(order));
        let exponent = (k % order * (self.order / order)).into();
        self.fields.each_ref().map(|f| f.q.pow(f.root, exponent).map(|x| f.multiplier(x)))
    }

    /// The real and the imaginary parts of a root, as lists.
    fn root_lists(&self, k: u64, order: u64) -> [String; 2] {
        [0, 1].map(|part| list(self.roots(k, order).map(|root| root[part])))
    }
}

fn list(values: [i32; 3]) -> String {
    values.map(|value| value.to_string()).join(", ")
}

impl Constants for Primes {
    fn root(&self, k: u64, order: u64) -> Vec<u64> {
        self.roots(k, order).map(|[re, im]| pair(re, im)).into()
    }

    fn third_turn(&self) -> Vec<u64> {
        let roots = self.fields.iter().map(|f| f.q.root(3, |_| true).map(|x| f.multiplier(x)));
        roots.map(|[re, im]| pair(re, im)).collect()
    }

    fn reciprocal(&self, divisor: u32) -> Vec<u64> {
        self.fields.iter().map(|f| pair(f.multiplier(f.over(1, divisor.into())), 0)).collect()
    }

    fn weights(&self, phase: u32) -> Vec<u64> {
        let [a, b, c] = self.fields.each_ref().map(|f| {
            let up = f.up(phase);
            [up, f.over(1, up)].map(|x| f.multiplier(x))
        });
        (0..2).flat_map(|way| [pair(a[way], b[way]), pair(c[way], 0)]).collect()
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
        let each = |value: fn(&Field) -> i32| list(self.fields.each_ref().map(value));
        let [q0, q1, q2] = self.fields.each_ref().map(|f| f.q.0);
        let minus_over = |field: usize, divisor| {
            let f = &self.fields[field];
            f.multiplier(f.over(f.q.0 - 1, divisor)).to_string()
        };
        let macros = [
            ("PRIME_0", q0.to_string()),
            ("PRIME_1", q1.to_string()),
            ("PRIME_2", q2.to_string()),
            // The odd numbers modulo 2^32 have orders that divide 2^30.
            ("MINUS_INVERSES", each(|f| -(f.q.0 as i32).wrapping_pow((1 << 30) - 1))),
            ("SETTLING_BYTES", each(|f| f.settling().0)),
            ("SETTLING_SHIFTS", each(|f| f.settling().1)),
            ("MINUS_ONE", each(|f| -f.multiplier(1))),
            ("ROOT_HALF", self.root_lists(1, 8)[0].clone()),
            ("GARNER_10", minus_over(1, q0)),
            ("GARNER_20", minus_over(2, q0 * q1)),
            ("GARNER_21", minus_over(2, q1)),
        ];
        macros.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn root_literal(&self, k: u64, order: u64) -> String {
        format!("number({})", self.root_lists(k, order).join(", "))
    }

    fn cosine_and_sine_literals(&self, k: u64, order: u64) -> [String; 2] {
        self.root_lists(k, order).map(|list| format!("scalar({list})"))
    }

    fn roundoff(&self, worst: u32) -> f64 {
        (f64::from(worst) / self.fields[2].q.0 as f64).min(0.5)
    }
}
