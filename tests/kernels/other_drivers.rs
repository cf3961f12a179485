//! The kernels on one thread, with a late thread, and on Mesa's rusticl, which has no FP64 by
//! default. A process loads one OpenCL library, so each test runs an ignored one of this binary in
//! a new process.

use std::env;
use std::process::Command;
use std::thread;

use lltest::engine::{Engine, Reg};
use lltest::plan::Relay;
use lltest::residue::Residue;

use crate::common::{Dir, FAULTY_LIBRARY, Ran, Running};
use crate::conformance::Way::{HandOver, Plain, Relayed};
use crate::conformance::{Case, check_many_steps, check_random, conform, device, open, range_ends};

const SMALL_RELAY: Case =
    ("fp64:3x2/8/8/96:1:2x4x2/8/16/96", Relayed(Relay::OneTaskEach, 2), false);

/// With rows abreast, idle threads and two segments.
pub const COUNTING_RELAY: Case =
    ("ntt3:3x2/8/8/80:1:2x2x2/4/4/80", Relayed(Relay::Counting { part_bytes: 8 }, 2), true);

/// Idle threads, several rounds, split numbers, an odd radix, the middle pass, and every way to run.
pub const TINY_CASES: [Case; 12] = [
    ("fp64:3x2/4/8/96:1:2x2x2/8/16/96", HandOver(2), false),
    ("fp64:2x3x2x2/16/4/96:3:2x2/4/8/96", Plain, true),
    ("fp64:3x2/4/8/96:1:2x2x2/4/16/96", Relayed(Relay::Resident(1), 2), false),
    SMALL_RELAY,
    ("fp64:3x2/8/8/96:1:2x2x2/4/16/96", Relayed(Relay::OneTaskEach, 2), false),
    ("fp64:2x2/4/8/96:2:2x2x2/4/8/96", Relayed(Relay::Sweep([1, 1]), 2), false),
    ("fp64:2x2/4/8/96:2:2x2x2/4/8/96", HandOver(4), true),
    ("ntt:2x4x2/8/8/80:1:3x2/4/4/80", HandOver(1), true),
    ("ntt:2x2/4/8/80:2:2x2/4/8/80", Plain, true),
    ("ntt3:3x2x2/8/8/80:1:2x2x2/4/4/80", HandOver(2), true),
    ("ntt3:2x2/4/24/80:2:2x2/4/8/80", Plain, true),
    ("ntt4:2x2/4/32/128:1:2x2/4/8/80", HandOver(1), true),
];

/// PoCL's names for its count of threads, before release 4 and since.
fn pocl_threads(count: &str) -> [(&str, &str); 2] {
    [("POCL_MAX_PTHREAD_COUNT", count), ("POCL_CPU_MAX_CU_COUNT", count)]
}

pub fn run_ignored(dir: &Dir, name: &str, set_up: impl Fn(&mut Command) -> &mut Command) -> Ran {
    let mut command = dir.program(env::current_exe().unwrap().to_str().unwrap());
    command.args(["--ignored", "--exact", name]);
    Running::start(set_up(&mut command)).wait().ok().says("1 passed")
}

#[test]
#[ignore = "run by a_resident_relay_conforms_and_gives_up_if_its_groups_cannot_all_run"]
fn inside_one_thread() {
    assert_eq!(device().info.compute_units, 1);
    let case =
        |groups| ("fp64:3x2/8/8/96:1:2x4x2/8/16/96", Relayed(Relay::Resident(groups), 1), false);
    conform(case(1));
    check_many_steps(case(1));

    let mut engine = open(case(2), 3001);
    engine.write(Reg(0), &Residue::new(engine.info().exponent, 3)).unwrap();
    engine.square(Reg(0), 3).unwrap();
    assert!(engine.finish().unwrap_err().to_string().contains("stalled"));
}

#[test]
fn a_resident_relay_conforms_and_gives_up_if_its_groups_cannot_all_run() {
    run_ignored(&Dir::new(), "other_drivers::inside_one_thread", |command| {
        // PoCL 5's usual method cannot compile a loop whose branches have barriers.
        command.envs(pocl_threads("1")).env("POCL_WORK_GROUP_METHOD", "cbs")
    });
}

/// Runs a test on two cores. At each fence of a relay, threads first count to `rounds`.
fn with_dawdling(test: &str, rounds: &str) {
    let prelude = format!(
        "static inline __attribute__((always_inline)) void dawdle(void) {{
           for (volatile int i = 0; i < ({rounds}); ++i) {{}}
           mem_fence(CLK_GLOBAL_MEM_FENCE);
         }}
         #undef mem_fence
         #define mem_fence(flags) dawdle()\n"
    );
    run_ignored(&Dir::new(), test, |command| {
        command.envs(pocl_threads("2"));
        command.env("OPENCL_DYLIB_PATH", &*FAULTY_LIBRARY).env("FAULTY_PRELUDE", &prelude)
    });
}

#[test]
#[ignore = "run by a_relay_waits_for_a_late_thread"]
fn inside_late_thread() {
    check_random(&mut open(SMALL_RELAY, range_ends(SMALL_RELAY)[1]));
}

/// The last thread of a launch's first group is held back in each load and store. It writes the first
/// row's conjugates, of which the carry pass uses none.
#[test]
fn a_relay_waits_for_a_late_thread() {
    let rounds = "(get_group_id(0) == 0 && get_local_id(0) == get_local_size(0) - 1) << 22";
    with_dawdling("other_drivers::inside_late_thread", rounds);
}

#[test]
#[ignore = "run by a_counting_relay_waits_for_late_groups"]
fn inside_late_groups() {
    conform(COUNTING_RELAY);
    check_many_steps(COUNTING_RELAY);
}

/// Every seventh group is held back as it starts, and before it counts itself as finished.
#[test]
fn a_counting_relay_waits_for_late_groups() {
    with_dawdling("other_drivers::inside_late_groups", "(get_group_id(0) % 7 == 0) << 13");
}

#[test]
#[ignore = "run by threads_may_list_devices_at_once"]
fn inside_fresh_driver() {
    let threads: Vec<_> = (0..8).map(|_| thread::spawn(|| device().info.name)).collect();
    for thread in threads {
        assert_eq!(thread.join().unwrap(), device().info.name);
    }
}

#[test]
fn threads_may_list_devices_at_once() {
    run_ignored(&Dir::new(), "other_drivers::inside_fresh_driver", |command| {
        // To sort several platforms, the loader would start their drivers up itself.
        command.env("OCL_ICD_PLATFORM_SORT", "none")
    });
}

fn on_rusticl(command: &mut Command) -> &mut Command {
    command.envs([
        ("OCL_ICD_VENDORS", "rusticl.icd"),
        ("RUSTICL_ENABLE", "llvmpipe"),
        ("LP_CL", "1"),
        // llvmpipe ends any loop after 65,535 rounds, even a wait for another thread's group.
        ("LP_NUM_THREADS", "1"),
    ])
}

#[test]
#[ignore = "run by the_engines_are_right_on_rusticl"]
fn inside_rusticl() {
    assert_eq!(device().info.platform, "rusticl");
    let has_fp64 = device().info.fp64;
    // Mesa 22.3 is apt to lose this one's first butterfly. Oclgrind lacks one of its instructions.
    let cases = TINY_CASES.into_iter().chain([("ntt3:2x2x2/4/24/80:1:2x2/4/8/80", Plain, true)]);
    for case in cases.filter(|case| has_fp64 || case.0.starts_with("ntt")) {
        check_random(&mut open(case, range_ends(case)[1]));
    }
}

#[test]
#[ignore = "llvmpipe takes minutes to compile the kernels"]
fn the_engines_are_right_on_rusticl() {
    run_ignored(&Dir::new(), "other_drivers::inside_rusticl", |command| {
        on_rusticl(command).env("RUSTICL_FEATURES", "fp64")
    });
}

#[test]
fn a_device_without_fp64_gets_the_integer_engine() {
    let dir = Dir::new();
    let run = |args| Running::start(on_rusticl(&mut dir.command(args))).wait();
    let device = run("devices --json").line();
    assert_eq!(device["fp64"], false);
    let ran = run("1009 --prp --json");
    // Later releases are known to miscompile these kernels, which must then be refused.
    if device["driver"].as_str().unwrap().starts_with("22.") || ran.status == Some(0) {
        assert_eq!(ran.says(", ntt, ").line()["res64"], "17e68fd77e2cee81");
    } else {
        ran.exits(3).says("failed the known-answer check of its ntt kernels");
    }
    run("9973 --ll --engine fp64").exits(3).says("has no FP64");
}
