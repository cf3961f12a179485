//! The kernels that NVIDIA's and AMD's cards would get, through clang and ptxas. Nothing is run, and
//! the drivers' own compilers may differ.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::ops::RangeInclusive;
use std::process::Command;

use lltest::device::{self, Candidate, Request};
use lltest::engine::{DeviceChoice, EngineKind};
use lltest::opencl::{Device, Pass, Source, Variant, source};
use lltest::plan::{self, ARITHMETICS};
use lltest::residue::Exponent;

use crate::cards::{WAVEFRONT, on_cards, request};
use crate::common::{Dir, Running};

/// Where scripts/setup puts it.
const PTXAS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/nvidia/cuda_nvcc/bin/ptxas");

/// The clang of the installed libclc, as scripts/setup pairs them.
fn clang(dir: &Dir, target: &str, built_ins: &str) -> Command {
    let names = [15].into_iter().chain((14..=30).rev()).map(|release| format!("clang-{release}"));
    let mut installed = names.filter(|name| Command::new(name).arg("--version").output().is_ok());
    let mut clang = dir.program(&installed.next().expect("the tests need clang"));
    clang.args(["-cl-std=CL1.2", "-w", "-O3", "-S", "pass.cl", "-target", target]);
    clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]);
    clang.arg(format!("/usr/lib/clc/{built_ins}.bc"));
    clang
}

/// The bytes that each kernel spills.
fn spills(source: &Source, chip: &str) -> Vec<u32> {
    let dir = Dir::new();
    fs::write(dir.join("pass.cl"), &source.text).unwrap();
    let run = |command: &mut Command| Running::start(command).wait().ok().stderr.clone();
    if chip.starts_with("gfx") {
        let mut clang = clang(&dir, "amdgcn-amd-amdhsa", "amdgcn--amdhsa");
        // Only release 15 has this stopgap, which keeps RDNA 3 to half of its registers.
        if clang.get_program() == "clang-15" {
            clang.args(["-mllvm", "-amdgpu-limit-to-128-vgprs=false"]);
        }
        run(clang.args([&format!("-mcpu={chip}"), "-nogpulib"]));
        let assembly = dir.read("pass.s");
        let sizes = assembly.lines().filter_map(|line| line.strip_prefix("; ScratchSize: "));
        return sizes.map(|bytes| bytes.parse().unwrap()).collect();
    }
    let known = if chip == "sm_61" { chip } else { "sm_75" };
    run(clang(&dir, "nvptx64-nvidia-nvcl", "nvptx64--nvidiacl").arg(format!("-march={known}")));
    // This clang knows no later PTX, and passes the kernels' own instructions through unread.
    let text = dir.read("pass.s");
    let (_, body) = text.split_once(".address_size").unwrap();
    let header = format!(".version 8.7\n.target {chip}, texmode_independent\n.address_size");
    fs::write(dir.join("pass.ptx"), header + body).unwrap();
    let (_, registers) = source.options.split_once("maxrregcount=").unwrap();
    let log =
        run(dir.program(PTXAS).args(["-v", "-arch", chip, "-maxrregcount", registers, "pass.ptx"]));
    let stores = log.lines().filter_map(|line| line.split_once(" bytes spill stores"));
    stores.map(|(start, _)| start.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

/// Each of the mock's cards, and its chip.
const CARDS: [(&str, &str); 7] = [
    ("pascal", "sm_61"),
    ("turing", "sm_75"),
    ("ada", "sm_89"),
    ("blackwell", "sm_120"),
    ("polaris", "gfx803"),
    ("vega", "gfx906"),
    ("rdna3", "gfx1100"),
];

/// Today's double checks and first tests, and some way beyond.
const USUAL: RangeInclusive<u64> = 60_000_000..=200_000_000;
const DOUBLE_CHECK: u64 = 82_589_933;

fn on_every_card(test: &str) {
    on_cards(&CARDS.map(|(card, _)| card).join(","), test);
}

/// The untuned plan of one of [`CARDS`].
fn untuned(card: &str, request: Request) -> (Device, Candidate) {
    let device = DeviceChoice::Index(CARDS.iter().position(|own| own.0 == card).unwrap());
    device::choose(&Request { device, ..request }, &|_| ()).unwrap()
}

/// An exponent for each plan in the usual range: the highest that each length can carry.
fn usual_exponents() -> BTreeSet<u64> {
    let tops =
        |numbers| plan::lengths(numbers).into_iter().map(move |n| plan::exponents(numbers, n));
    let tops = ARITHMETICS.into_iter().flat_map(tops).map(|range| *range.end());
    tops.filter(|top| USUAL.contains(top)).chain([*USUAL.end()]).collect()
}

/// Compiles each pass of these cards' untuned plans once. None may spill over `most` bytes.
fn assert_spills(
    most: u32,
    cases: impl IntoIterator<Item = (&'static str, &'static str, Request)>,
) {
    let (mut seen, mut faults) = (HashSet::new(), Vec::new());
    for (card, chip, request) in cases {
        let p = request.exponent;
        let (device, Candidate { plan, features }) = untuned(card, request);
        let variant = Variant::new(&device.profile, &plan, p, features);
        let middle = (plan.middle > 1).then_some(Pass::Middle);
        for pass in [Pass::Carry, Pass::Square].into_iter().chain(middle) {
            let source = source(&plan, variant, pass);
            if seen.insert((chip, source.text.clone())) {
                let spills = spills(&source, chip);
                let case = format!("{chip}, {p}, {plan}, {pass:?}: {spills:?}");
                let worst = spills.into_iter().max().expect("a pass has a kernel");
                if worst > 0 {
                    eprintln!("{case}");
                }
                faults.extend((worst > most).then_some(case));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn on(engine: EngineKind, p: u64) -> Request {
    Request { engine: Some(engine), ..request(p) }
}

#[test]
#[ignore = "run by no_usual_plan_leaves_a_compute_unit_one_group"]
fn inside_groups() {
    for ((card, _), p) in
        CARDS.iter().flat_map(|c| usual_exponents().into_iter().map(move |p| (c, p)))
    {
        let (device, Candidate { plan, features }) = untuned(card, request(p));
        let groups = plan.resident_groups(&device.profile.limits(features));
        assert!(groups.iter().all(|&groups| groups >= 2), "{card}, {p}, {plan}: {groups:?}");
    }
}

#[test]
fn no_usual_plan_leaves_a_compute_unit_one_group() {
    on_every_card("offline::inside_groups");
}

#[test]
#[ignore = "run by todays_plans_keep_to_their_registers"]
fn inside_todays_plans() {
    let wavefront = CARDS.map(|(card, chip)| (card, chip, request(WAVEFRONT)));
    let (fp64, integer): (Vec<_>, Vec<_>) =
        wavefront.into_iter().partition(|case| case.0 == "vega");
    assert_spills(
        0,
        integer.into_iter().chain([
            ("rdna3", "gfx1100", request(160_000_003)),
            ("rdna3", "gfx1100", request(332_192_831)),
            ("rdna3", "gfx1030", on(EngineKind::Fp64, 999_999_937)),
        ]),
    );
    // These trade a few registers in memory for another group on each compute unit.
    assert_spills(160, fp64.into_iter().chain([("ada", "sm_89", request(DOUBLE_CHECK))]));

    // What tuning may try must compile too. Whether its spills matter is for the timing to say.
    for (card, chip) in &CARDS[1..4] {
        let profile = untuned(card, request(WAVEFRONT)).0.profile;
        for (plan, pass) in [
            ("ntt3:2x2/32/8/128:1:2x2/32/8/128", Pass::Square),
            ("ntt3:2x2/64/8/128:1:2x2/32/8/128", Pass::Relay),
            ("fp64:2x2/64/8/128:1:2x2/32/8/128", Pass::Relay),
            ("fp64:2x2/32/8/128:2:2x2/32/8/128", Pass::Sweep),
        ] {
            let (plan, p) = (plan.parse().unwrap(), request(WAVEFRONT).exponent);
            let variant = Variant::new(&profile, &plan, p, profile.allowed);
            assert!(!spills(&source(&plan, variant, pass), chip).is_empty());
        }
    }
}

#[test]
fn todays_plans_keep_to_their_registers() {
    on_every_card("offline::inside_todays_plans");
}

#[test]
#[ignore = "run by every_usual_plan_spills_little"]
fn inside_usual_plans() {
    let cases = |(card, chip)| usual_exponents().into_iter().map(move |p| (card, chip, request(p)));
    assert_spills(256, CARDS.into_iter().flat_map(cases));
}

#[test]
#[ignore = "takes minutes"]
fn every_usual_plan_spills_little() {
    on_every_card("offline::inside_usual_plans");
}

#[test]
#[ignore = "run by every_size_compiles"]
fn inside_every_size() {
    assert_spills(
        0,
        ARITHMETICS.into_iter().flat_map(|numbers| {
            let long = plan::lengths(numbers).into_iter().filter(|&words| words >= 1 << 20);
            long.map(move |words| {
                let top = (*plan::exponents(numbers, words).end()).min(Exponent::MAX.into());
                ("rdna3", "gfx1030", on(numbers.engine, top))
            })
        }),
    );
}

#[test]
#[ignore = "takes minutes"]
fn every_size_compiles() {
    on_every_card("offline::inside_every_size");
}
