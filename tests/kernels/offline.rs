//! The kernels that NVIDIA's and AMD's cards would get, through clang and ptxas. Nothing is run, and
//! the drivers' own compilers may differ.

use std::fs;
use std::process::Command;

use lltest::device::{self, Request};
use lltest::engine::{DeviceChoice, EngineKind};
use lltest::opencl::{Pass, Source, Variant, source};
use lltest::plan::{self, ARITHMETICS, Feature};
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
    run(clang(&dir, "nvptx64-nvidia-nvcl", "nvptx64--nvidiacl").arg("-march=sm_75"));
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

/// Compiles the untuned plan of the mock's card number `card`.
fn assert_no_spills(card: usize, chip: &str, request: Request) {
    let (p, request) = (request.exponent, Request { device: DeviceChoice::Index(card), ..request });
    let (device, chosen) = device::choose(&request, &|_| ()).unwrap();
    let (plan, features) = (&chosen.plan, chosen.features);
    let variant = Variant::new(&device.profile, plan, p, features);
    let mut passes = vec![Pass::Carry, Pass::Square];
    passes.extend((plan.middle > 1).then_some(Pass::Middle));
    if features.has(Feature::Relay) {
        passes = vec![Pass::Relay];
    }
    for pass in passes {
        let spills = spills(&source(plan, variant, pass), chip);
        let is_clean = !spills.is_empty() && spills.iter().all(|&bytes| bytes == 0);
        assert!(is_clean, "{chip}, {plan}, {pass:?}: {spills:?}");
    }
}

fn on(engine: EngineKind, p: u64) -> Request {
    Request { engine: Some(engine), ..request(p) }
}

#[test]
#[ignore = "run by geforce_cards_compile_the_wavefront_without_spills"]
fn inside_nvidia() {
    assert_no_spills(0, "sm_75", request(WAVEFRONT));
    assert_no_spills(1, "sm_89", request(WAVEFRONT));
    assert_no_spills(2, "sm_120", request(WAVEFRONT));

    // What tuning may try must compile too. Whether its spills matter is for the timing to say.
    for (card, chip) in [(0, "sm_75"), (1, "sm_89"), (2, "sm_120")] {
        let request = Request { device: DeviceChoice::Index(card), ..request(WAVEFRONT) };
        let profile = device::choose(&request, &|_| ()).unwrap().0.profile;
        for (plan, pass) in [
            ("ntt3:2x2/32/8/128:1:2x2/32/8/128", Pass::Square),
            ("fp64:2x2/64/8/128:1:2x2/32/8/128", Pass::Relay),
            ("fp64:2x2/32/8/128:2:2x2/32/8/128", Pass::Sweep),
        ] {
            let plan = plan.parse().unwrap();
            let variant = Variant::new(&profile, &plan, request.exponent, profile.allowed);
            assert!(!spills(&source(&plan, variant, pass), chip).is_empty());
        }
    }
}

#[test]
fn geforce_cards_compile_the_wavefront_without_spills() {
    on_cards("turing,ada,blackwell", "offline::inside_nvidia");
}

#[test]
#[ignore = "run by radeon_cards_compile_the_wavefront_and_a_middle_pass_without_spills"]
fn inside_amd() {
    assert_no_spills(0, "gfx906", request(WAVEFRONT));
    assert_no_spills(1, "gfx1100", request(WAVEFRONT));
    assert_no_spills(1, "gfx1100", request(160_000_003));
    assert_no_spills(1, "gfx1100", request(332_192_831));
    assert_no_spills(1, "gfx1030", on(EngineKind::Fp64, 999_999_937));
}

#[test]
fn radeon_cards_compile_the_wavefront_and_a_middle_pass_without_spills() {
    on_cards("vega,rdna3", "offline::inside_amd");
}

#[test]
#[ignore = "run by every_size_compiles"]
fn inside_every_size() {
    for arithmetic in ARITHMETICS {
        for words in plan::lengths(arithmetic).into_iter().filter(|&words| words >= 1 << 20) {
            let top = (*plan::exponents(arithmetic, words).end()).min(Exponent::MAX.into());
            assert_no_spills(0, "gfx1030", on(arithmetic.engine, top));
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn every_size_compiles() {
    on_cards("rdna3", "offline::inside_every_size");
}
