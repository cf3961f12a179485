//! Tries the bounds that kernels/primes.cl states, with extreme inputs.

use super::api::Arg;
use super::{Device, Pass, Variant, source};
use crate::plan::{PRIMES, Plan};
use crate::residue::Exponent;

/// Short lengths have primes at the very top of the range. Between them these have every radix.
const CASES: [(&str, Pass); 6] = [
    ("ntt3:7x6x8x4/4/8/64:1:2x2/4/8/64", Pass::Carry),
    ("ntt4:2x2/4/8/64:1:2x2/4/8/64", Pass::Carry),
    ("ntt3:2x2/4/8/64:1:3x5x9x2/4/8/64", Pass::Square),
    ("ntt3:2x2/4/8/64:1:14x16/4/8/64", Pass::Square),
    ("ntt3:2x2/4/8/64:1:10x12x18/4/8/64", Pass::Square),
    ("ntt3:2x2/4/8/64:1:20x24/4/8/64", Pass::Square),
];

#[test]
fn no_operation_on_primes_overflows_or_passes_its_bound() {
    let queue = Device::all().unwrap().remove(0).open().unwrap();
    let mut untried = PRIMES.radices.to_vec();
    for (plan, pass) in CASES {
        let plan: Plan = plan.parse().unwrap();
        let text = source(&plan, Variant::plain(&plan, Exponent::new(9973).unwrap()), pass).text;
        let (numbers, _passes) = text.split_once("#line 1 \"layout.cl\"").unwrap();
        let radices = if pass == Pass::Carry { &plan.carry.radices } else { &plan.square.radices };
        untried.retain(|radix| !radices.contains(radix));
        let tries: String = radices.iter().map(|radix| format!("TRY({radix}) ")).collect();
        let test = include_str!("../../tests/kernels/bounds.cl").replace("EVERY_RADIX", &tries);
        let program = queue.compile(&[numbers, &test].concat(), "-w").unwrap();
        let (mut wrong, buffer) = ([0; 3], queue.filled(3, 0).unwrap());
        let mut kernel = queue.kernel(&program, "extremes", 1).unwrap();
        queue.launch(&mut kernel, 12_000, &[Arg::Buffer(&buffer)]).unwrap();
        queue.read(&buffer, 0, &mut wrong).unwrap();
        assert_eq!(wrong, [0; 3], "{plan}");
    }
    assert_eq!(untried, [0_u32; 0]);
}
