//! The device, engine and plan chosen on the machines that volunteers have. The mock driver reports
//! each card's properties; nothing runs on them.

use std::env;

use lltest::device::{self, Request};
use lltest::engine::{DeviceChoice, DeviceInfo, EngineKind};
use lltest::opencl::{Device, Variant};
use lltest::plan::{Feature, Features, Like, Plan, Profile};
use lltest::residue::Exponent;

use crate::common::{Dir, FAULTY_LIBRARY, Ran, Running};
use crate::other_drivers::run_ignored;

pub const WAVEFRONT: u64 = 136_279_841;

/// Runs one of this binary's ignored tests on a machine with these of faulty.c's cards.
pub fn on_cards(cards: &str, test: &str) {
    run_ignored(&Dir::new(), test, |command| {
        command.env("OPENCL_DYLIB_PATH", &*FAULTY_LIBRARY).env("FAULTY_CARDS", cards)
    });
}

pub fn request(p: u64) -> Request {
    Request { tune: false, ..Request::new(Exponent::new(p).unwrap()) }
}

/// The device's name, and the plan's label.
fn chosen(request: &Request) -> (String, String) {
    let (device, candidate) = device::choose(request, &|_| ()).unwrap();
    (device.info.name, candidate.label(&device.profile))
}

const NARROW: &str = "ntt3:8x8x4x4/256/8/128:1:16x16x8/256/4/80";

/// Each card's name for the mock, its own, and its plan at the wavefront.
const CHOICES: [(&str, &str, &str); 7] = [
    ("turing", "NVIDIA GeForce RTX 2070", "ntt3:8x4x8x4/256/8/128:1:16x16x8/256/4/128"),
    ("ada", "NVIDIA GeForce RTX 4090", NARROW),
    ("blackwell", "NVIDIA GeForce RTX 5080", NARROW),
    ("hopper", "NVIDIA H100 80GB HBM3", "fp64:16x16x8/256/8/128:1:15x16x8/256/8/128"),
    ("vega", "AMD Radeon VII", "fp64:16x16x8/256/4/128:1:15x16x8/256/4/128"),
    ("rdna3", "Radeon RX 7900 XTX", "ntt3:8x8x4x4/256/8/168:1:16x16x8/256/4/136"),
    ("arc", "Intel(R) Arc(TM) A770 Graphics", "ntt3:8x8x8x2/512/8/128:1:8x8x8x4/512/4/80"),
];

#[test]
#[ignore = "run by each_card_is_chosen_with_its_engine_and_plan"]
fn inside_a_machine() {
    let cards = env::var("FAULTY_CARDS").unwrap();
    let is_there = |card: &&(&str, _, _)| cards.split(',').any(|name| name == card.0);
    let &(_, name, plan) = CHOICES.iter().find(is_there).unwrap();
    assert_eq!(chosen(&request(WAVEFRONT)), (name.into(), plan.into()));

    let (device, candidate) = device::choose(&request(WAVEFRONT), &|_| ()).unwrap();
    let groups = candidate.plan.resident_groups(&device.profile.limits(candidate.features));
    assert!(groups.iter().all(|&groups| groups >= 2), "{groups:?}");
    // Small exponents, and the kernels that a run falls back on, keep to the same engine.
    for request in [request(9973), Request { plain: true, ..request(WAVEFRONT) }] {
        let other = Plan::in_label(&chosen(&request).1).unwrap();
        assert_eq!(other.arithmetic.engine, candidate.plan.arithmetic.engine);
    }
}

#[test]
fn each_card_is_chosen_with_its_engine_and_plan() {
    for (card, ..) in CHOICES {
        on_cards(&format!("warp,uhd,apu,{card}"), "cards::inside_a_machine");
    }
    // Mesa and Direct3D list the same cards again.
    on_cards("rdna3-mesa,rdna3", "cards::inside_a_machine");
    on_cards("ada-direct3d,ada", "cards::inside_a_machine");
}

#[test]
#[ignore = "run by features_need_their_instructions_and_driver"]
fn inside_many_drivers() {
    let allowed =
        |device: &Device| (device.profile.is_nvidia(), device.profile.allowed.to_string());
    let devices = Device::all().unwrap();
    let want = [
        (false, "segments"),
        (true, "warming+segments"),
        (true, "warming+relay+segments+large-local"),
        (true, "hints+warming+relay+segments+large-local"),
        (false, "segments"),
    ];
    assert_eq!(devices.iter().map(allowed).collect::<Vec<_>>(), want.map(|(a, b)| (a, b.into())));

    let hopper = &devices[3].profile;
    let local_kib = |profile: &Profile| profile.limits(profile.allowed).local_bytes >> 10;
    let [geforce, portable] = [Like::Geforce, Like::Portable].map(|like| hopper.like(Some(like)));
    assert_eq!([hopper, &geforce, &portable].map(local_kib), [160, 99, 48]);
    assert_eq!(geforce.usual(), Features::default().toggled(Feature::Segments));
    assert_eq!((geforce.engine(), portable.is_nvidia()), (EngineKind::Ntt, false));
}

#[test]
fn features_need_their_instructions_and_driver() {
    on_cards("turing-470,turing-535,turing,hopper,vega", "cards::inside_many_drivers");
}

#[test]
#[ignore = "run by a_given_length_gets_the_numbers_that_can_carry_it"]
fn inside_given_lengths() {
    let numbers = |p, length| {
        let label = chosen(&Request { length: Some(length), ..request(p) }).1;
        label.split(':').next().unwrap().to_owned()
    };
    assert_eq!(numbers(WAVEFRONT, 4 << 20), "ntt3");
    assert_eq!(numbers(WAVEFRONT, 3 << 20), "ntt4");
    assert_eq!(numbers(WAVEFRONT, 7 << 19), "ntt4");
    assert!(numbers(WAVEFRONT, 8 << 20).starts_with("ntt"));
    // Only FP64 has radix 13.
    assert_eq!(numbers(WAVEFRONT, 13 << 19), "fp64");
    assert_eq!(numbers(1_199_999_993, 32 << 20), "ntt");
}

#[test]
fn a_given_length_gets_the_numbers_that_can_carry_it() {
    on_cards("ada", "cards::inside_given_lengths");
}

#[test]
#[ignore = "run by four_primes_fill_gaps_but_never_factor"]
fn inside_gaps() {
    let numbers = |request| Plan::in_label(&chosen(&request).1).unwrap().arithmetic.name;
    let exponents = [100_000_007, 115_000_007, 146_000_059, 150_000_001, 160_000_003, 200_000_033];
    assert_eq!(
        exponents.map(request).map(numbers),
        ["ntt4", "ntt3", "ntt3", "ntt4", "ntt3", "ntt4"]
    );
    assert_eq!(numbers(Request { triples: true, ..request(150_000_001) }), "ntt3");
}

#[test]
fn four_primes_fill_gaps_but_never_factor() {
    on_cards("ada", "cards::inside_gaps");
}

#[test]
#[ignore = "run by arc_avoids_the_plans_that_intel_s_compiler_spills"]
fn inside_arc() {
    let plan = |p| Plan::in_label(&chosen(&request(p)).1).unwrap();
    // Radix 7 spills in the carry pass, and so does every square pass of the Mersenne primes.
    assert_eq!(plan(115_000_007).square.radices, [7, 8, 8, 4]);
    for p in [230_000_003, 332_192_831, 460_000_013, 600_000_001] {
        assert!(plan(p).arithmetic.name == "ntt3" && plan(p).middle <= 18, "{}", plan(p));
    }
}

#[test]
fn arc_avoids_the_plans_that_intel_s_compiler_spills() {
    on_cards("arc", "cards::inside_arc");
}

fn run_on(cards: &str, args: &str) -> Ran {
    let dir = Dir::with("worktodo.txt", "");
    let mut command = dir.command(args);
    command.env("OPENCL_DYLIB_PATH", &*FAULTY_LIBRARY).env("FAULTY_CARDS", cards);
    Running::start(&mut command).wait()
}

/// No plan works on the mock's cards, so tuning goes on to the next.
#[test]
fn tuning_begins_with_the_likely_features_and_then_tries_the_same_plan_without() {
    let ran = run_on("ada", "tune 136279841 --engine ntt --seconds 0.001");
    let passed_over =
        ran.stderr.lines().filter_map(|line| line.strip_prefix("Passing over the plan "));
    let labels = passed_over.filter_map(|rest| Some(rest.split_once(": ")?.0));
    let three_primes: Vec<_> = labels.filter(|label| label.starts_with("ntt3")).take(2).collect();
    assert_eq!(three_primes, [&format!("{NARROW}:+hints+relay+segments"), NARROW]);
}

fn listed(cards: &str) -> Vec<DeviceInfo> {
    let lines = run_on(cards, "devices --json").ok().lines();
    lines.into_iter().map(|line| serde_json::from_value(line).unwrap()).collect()
}

#[test]
fn all_devices_takes_each_card_once_through_its_best_driver() {
    let ran = run_on("warp,ada-direct3d,rdna3-mesa,ada,rdna3,rdna3,uhd", "work --device all");
    let ran = ran.ok().says("worker 0 is on device 3").says("worker 1 is on device 4");
    assert!(!ran.stderr.contains("worker 2"), "{}", ran.stderr);
    let ran = run_on("rdna3-mesa,rdna3,rdna3,uhd", "devices").ok().says("   integrated GPU, ");
    assert_eq!(ran.stdout.matches("(the same card as 1)").count(), 2, "{ran:#?}");

    for (cards, want) in [
        ("rdna3,ryzen,rdna3,ryzen", &[0][..]),
        ("uhd,arc,turing,apu", &[1, 2]),
        ("warp,uhd,uhd,ryzen", &[1, 3]),
    ] {
        let all = DeviceChoice::all(&listed(cards));
        assert_eq!(all.iter().map(|device| device.index).collect::<Vec<_>>(), want, "{cards}");
    }
}

/// A lease names its card by that address when it opens another engine.
#[test]
fn a_pci_address_names_the_cards_best_driver() {
    for (cards, want) in [("rdna3-mesa,rdna3", 1), ("rdna3,rdna3-mesa", 0), ("rdna3,rdna3", 0)] {
        let devices = listed(cards);
        for choice in [DeviceChoice::Best, DeviceChoice::Id("08:00.0".into())] {
            assert_eq!(choice.pick(&devices).unwrap().unwrap().index, want, "{cards}");
        }
    }
}

#[test]
fn the_default_is_the_faster_card() {
    for cards in ["arc,ada-4070", "turing,arc", "ryzen,apu"] {
        assert_eq!(DeviceChoice::Best.pick(&listed(cards)).unwrap().unwrap().index, 1, "{cards}");
    }
}

#[test]
fn two_chips_under_one_boards_name_are_two_models() {
    let models: Vec<_> = listed("ryzen,nameless,ada").iter().map(DeviceInfo::model).collect();
    let [ryzen, card] = ["gfx1036", "gfx1201"].map(|chip| format!("AMD Radeon Graphics ({chip})"));
    assert_eq!(models, [&ryzen, &card, "NVIDIA GeForce RTX 4090"]);
}

#[test]
#[ignore = "run by apples_gpu_gets_plain_kernels_and_leaves_the_host_its_memory"]
fn inside_a_mac() {
    let (device, candidate) = device::choose(&request(WAVEFRONT), &|_| ()).unwrap();
    assert!(candidate.label(&device.profile).ends_with(":plain"));
    let (plan, p) = (&candidate.plan, request(WAVEFRONT).exponent);
    assert_eq!(Variant::new(&device.profile, plan, p, candidate.features), Variant::plain(plan, p));
    let spare = device.spare_bytes();
    assert!(spare > 0 && spare < lltest::sys::available_memory(), "{spare}");
}

#[test]
fn apples_gpu_gets_plain_kernels_and_leaves_the_host_its_memory() {
    on_cards("apple", "cards::inside_a_mac");
}
