//! Every kernel of kernels/ under Oclgrind, which finds races and accesses out of bounds.

use std::ops::Range;
use std::{env, fs};

use lltest::engine::gmp::Gmp;
use lltest::engine::slots::{Convolution, Op, Reservation};
use lltest::engine::{Engine, ROUNDOFF_LIMIT, Reg};
use lltest::opencl::probe::{Bench, Finding, Probe};
use lltest::opencl::trial::DeviceSearcher;
use lltest::opencl::{OpenCl, Variant};
use lltest::plan::Plan;
use lltest::random::Random;
use lltest::residue::{Exponent, Residue};
use lltest::trial::{Order, Part, Searcher, Sieve};

use crate::common::{Dir, Ran};
use crate::conformance::{check_random, device, open, range_ends};
use crate::other_drivers::{COUNTING_RELAY, TINY_CASES, run_ignored};

const LIBRARY: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";

/// For P-1: a plan, whether it hands carries over, and a ring. Between them they have each number
/// type that factors, a middle pass, and convolutions with and without a factor of three.
const FACTORING_CASES: [(&str, bool, u32); 3] = [
    ("fp64:2x2/4/8/96:2:2x2/4/8/96", true, 70),
    ("ntt:2x2/4/8/80:1:2x2/4/8/80", false, 5),
    ("ntt3:2x2/4/8/80:1:2x2x2/4/4/80", true, 5),
];

const SEARCH_CASES: [(Sieve, Range<u128>); 2] = [(Sieve::Rest, 0..1), (Sieve::Octic, 5..8)];

/// Optimised or inlined, trial factoring's kernels have LLVM intrinsics that Oclgrind lacks.
const SEARCH_OPTIONS: &str = "-cl-opt-disable -Dalways_inline=";

/// Tripling and every operation on slots, with a convolution that wraps around the ring.
fn factor(engine: &mut dyn Engine, ring: u32) -> Residue {
    let ([x, y], p, last) = ([Reg(0), Reg(1)], engine.info().exponent, ring - 1);
    engine.write(x, &Random::new(1).residue(p)).unwrap();
    engine.write(y, &Random::new(2).residue(p)).unwrap();
    engine.square_and_triple(x, &[true, false, true]).unwrap();
    assert!(engine.reserve(Reservation { ring, others: 2 }).unwrap());
    let (first_tap, mirrored) = (ring, true);
    let convolution =
        Convolution { first: last, inputs: 2, first_tap, taps: 3, mirrored, skip: 1, outputs: 2 };
    let ops = [
        Op::Put { to: last, from: x },
        Op::Put { to: 0, from: y },
        Op::Put { to: ring, from: y },
        Op::Multiply { to: ring + 1, a: last, b: last },
        Op::Convolve(convolution),
        Op::Round(last),
        Op::Absorb { to: ring, sum: 0 },
        Op::Fetch { to: x, a: ring, b: last },
    ];
    engine.operate(&ops).unwrap();
    assert!(engine.finish().unwrap() <= ROUNDOFF_LIMIT);
    engine.read(x).unwrap()
}

fn check_factoring((plan, hand_over, ring): (&str, bool, u32)) {
    let plan: Plan = plan.parse().unwrap();
    let p = Exponent::new(u64::from(plan.words()) * 16 + 1).unwrap();
    let variant = Variant { hand_over, ..Variant::plain(&plan, p) }.for_factoring(&plan, p, ring);
    let mut engine = OpenCl::new(&device(), p, &plan, variant, None).unwrap();
    assert_eq!(factor(&mut engine, ring), factor(&mut Gmp::new(p), ring), "{plan}");
}

fn check_probes(probes: &[(Probe, u64)]) {
    let mut bench = Bench::new(device());
    for &(probe, want) in probes {
        assert!(matches!(bench.run(probe), Ok(Finding::Count(got)) if got == want), "{probe:?}");
    }
}

/// One batch of trial factoring, which must pass its own checks.
fn check_search(sieve: Sieve, units: Range<u128>) {
    let part = Part { exponent: 1031, bits: 36, sieve };
    let order = Order { part, units, is_long: false, throttle: None, seed: 1 };
    let findings = DeviceSearcher::new(&device(), true, None).unwrap().search(&order).unwrap();
    assert!(findings.unwrap().counts.near_misses > 0);
}

/// Each has one context, since every context starts Oclgrind's log afresh. The searches are first.
fn cases() -> Vec<Box<dyn Fn()>> {
    let mut cases: Vec<Box<dyn Fn()>> = Vec::new();
    for (sieve, units) in SEARCH_CASES {
        cases.push(Box::new(move || check_search(sieve, units.clone())));
    }
    for case in TINY_CASES {
        cases.push(Box::new(move || check_random(&mut open(case, range_ends(case)[1]))));
    }
    for case in FACTORING_CASES {
        cases.push(Box::new(move || check_factoring(case)));
    }
    let fill = (Probe::Fill { most: 4096, leave: 0 }, 4096);
    cases.push(Box::new(|| check_probes(&[(Probe::Fma, 0)])));
    cases.push(Box::new(move || check_probes(&[fill, (Probe::Sweep, 0), (Probe::Sweep, 0)])));
    cases
}

#[test]
#[ignore = "run by a_counting_relay_has_no_overrun_and_no_race_within_a_group"]
fn inside_counting_relay() {
    check_random(&mut open(COUNTING_RELAY, range_ends(COUNTING_RELAY)[1]));
}

/// Oclgrind knows of no order between groups, and takes each cell that they pass on for a race.
#[test]
fn a_counting_relay_has_no_overrun_and_no_race_within_a_group() {
    let dir = Dir::new();
    let ran =
        simulate(&dir, "oclgrind::inside_counting_relay", &[("OCLGRIND_MAX_ERRORS", "1000000")]);
    assert!(ran.stdout.contains("for kernel 'relay'"));
    let log = dir.read("log");
    let findings =
        log.lines().filter(|line| line.starts_with(|first: char| !first.is_whitespace()));
    let others: Vec<_> = findings.filter(|line| !line.contains("race at global memory")).collect();
    assert_eq!(others, [""; 0]);
}

/// Runs an ignored test under Oclgrind, which leaves what it finds in the file `log`.
fn simulate(dir: &Dir, test: &str, settings: &[(&str, &str)]) -> Ran {
    let checks = ["DATA_RACES", "UNIFORM_WRITES", "CHECK_API", "INST_COUNTS"];
    let ran = run_ignored(dir, test, |command| {
        command
            .envs(checks.map(|name| (format!("OCLGRIND_{name}"), "1")))
            .envs(settings.iter().copied())
            .env("OPENCL_DYLIB_PATH", LIBRARY)
            .env("OCLGRIND_LOG", dir.join("log"))
    });
    // Oclgrind exits with 0 whatever it finds.
    assert!(dir.join("log").exists());
    ran
}

#[test]
#[ignore = "run by every_kernel_runs_with_no_race_or_overrun"]
fn inside() {
    assert_eq!(device().info.name, "Oclgrind Simulator");
    cases()[env::var("CASE").unwrap().parse::<usize>().unwrap()]();
}

/// The kernels of the files in kernels/ itself.
fn kernel_names() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
    let text: String = files.filter_map(|f| fs::read_to_string(f.unwrap().path()).ok()).collect();
    let heads = text.lines().filter(|line| line.to_lowercase().starts_with("kernel void "));
    heads.map(|head| head.split([' ', '(']).nth(2).unwrap().into()).collect()
}

#[test]
fn every_kernel_runs_with_no_race_or_overrun() {
    let mut unseen = kernel_names();
    assert!(unseen.contains(&"carry".into()));
    for case in 0..cases().len() {
        let dir = Dir::new();
        let number = case.to_string();
        let mut settings = vec![("CASE", &*number)];
        settings.extend(
            (case < SEARCH_CASES.len()).then_some(("OCLGRIND_BUILD_OPTIONS", SEARCH_OPTIONS)),
        );
        let ran = simulate(&dir, "oclgrind::inside", &settings);
        assert_eq!(dir.read("log"), "", "case {case}");
        unseen.retain(|name| !ran.stdout.contains(&format!("for kernel '{name}'")));
    }
    assert_eq!(unseen, [""; 0]);
}
