//! The kernels under Oclgrind, on one thread, and on Mesa's rusticl, which has no FP64. A process
//! loads one OpenCL library, so each test runs an ignored one of this binary in a new process.

use std::env;
use std::process::Command;

use lltest::engine::{Engine, Reg};
use lltest::plan::{Plan, Relay};
use lltest::residue::Residue;

use crate::common::{Dir, Running};
use crate::conformance::Way::{HandOver, Plain, Relayed};
use crate::conformance::{Case, check_many_steps, check_random, conform, device, open, range_ends};

const OCLGRIND_LIBRARY: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";

/// Idle threads, several rounds, split numbers, an odd radix, the middle pass, and every way to run.
const TINY_CASES: [Case; 5] = [
    ("fp64:3x2/4/8/96:1:2x2x2/8/16/96", HandOver(2), false),
    ("fp64:2x3x2x2/16/4/96:3:2x2/4/8/96", Plain, true),
    ("fp64:3x2/4/8/96:1:2x2x2/4/16/96", Relayed(Relay::Resident(1), 2), false),
    ("ntt:2x4x2/8/8/80:1:3x2/4/4/80", HandOver(1), true),
    ("ntt:2x2/4/8/80:2:2x2/4/8/80", Plain, true),
];

fn run_ignored(dir: &Dir, name: &str, set_up: impl Fn(&mut Command) -> &mut Command) {
    let mut command = dir.program(env::current_exe().unwrap().to_str().unwrap());
    command.args(["--ignored", "--exact", &format!("other_drivers::{name}")]);
    Running::start(set_up(&mut command)).wait().ok().says("1 passed");
}

#[test]
#[ignore = "run by oclgrind_finds_no_race_or_overrun"]
fn inside_oclgrind() {
    assert_eq!(device().info.name, "Oclgrind Simulator");
    let case = TINY_CASES[env::var("CASE").unwrap().parse::<usize>().unwrap()];
    check_random(&mut open(case, range_ends(case)[1]));
}

/// Whether a report is of a segment's head reading a cell that a tail then writes. A mailbox slot
/// orders the two, but Oclgrind knows of no order between work-groups.
fn is_ordered_by_a_release(report: &str, (plan, way, _): Case) -> bool {
    let (HandOver(segments) | Relayed(_, segments)) = way else { return false };
    let address = report.strip_prefix("Read-write data race at global memory address 0x");
    let Some((address, details)) = address.and_then(|rest| rest.split_once('\n')) else {
        return false;
    };
    // The top 16 bits number the buffer. Exact numbers keep a second part after all the first.
    let (plan, byte): (Plan, _) =
        (plan.parse().unwrap(), u64::from_str_radix(address, 16).unwrap());
    let (byte, first_parts) = ((byte & 0xffff_ffff) as u32, 16 * plan.cells());
    let cell = byte.checked_sub(first_parts).map_or(byte / 16, |second| second / 8);
    let column = cell / (4 * plan.tile()) % (plan.columns() + 1);
    details.trim_start().starts_with("Kernel: carry\n")
        && column.is_multiple_of(plan.columns() / segments)
}

/// Each case has a process and a log of its own, since every context starts the log afresh.
#[test]
fn oclgrind_finds_no_race_or_overrun() {
    for (index, case) in TINY_CASES.into_iter().enumerate() {
        let dir = Dir::new();
        run_ignored(&dir, "inside_oclgrind", |command| {
            let checks = ["OCLGRIND_DATA_RACES", "OCLGRIND_UNIFORM_WRITES", "OCLGRIND_CHECK_API"];
            command
                .envs(checks.map(|name| (name, "1")))
                .env("OPENCL_DYLIB_PATH", OCLGRIND_LIBRARY)
                .env("OCLGRIND_LOG", dir.join("log"))
                .env("CASE", index.to_string())
        });
        // Oclgrind exits with 0 whatever it finds. A blank line comes before each report.
        assert!(dir.join("log").exists());
        let log = dir.read("log");
        for report in log.split("\n\n").map(str::trim).filter(|report| !report.is_empty()) {
            assert!(is_ordered_by_a_release(report, case), "{}: {report}", case.0);
        }
    }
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
    let settings = [
        // PoCL's name for its count of threads, before release 4 and since.
        ("POCL_MAX_PTHREAD_COUNT", "1"),
        ("POCL_CPU_MAX_CU_COUNT", "1"),
        // Release 5's usual method cannot compile a loop whose branches have barriers.
        ("POCL_WORK_GROUP_METHOD", "cbs"),
    ];
    run_ignored(&Dir::new(), "inside_one_thread", |command| command.envs(settings));
}

fn on_rusticl(command: &mut Command) -> &mut Command {
    command.envs([
        ("OCL_ICD_VENDORS", "rusticl.icd"),
        ("RUSTICL_ENABLE", "llvmpipe"),
        ("LP_CL", "1"),
    ])
}

#[test]
#[ignore = "run by the_integer_engine_is_right_on_rusticl"]
fn inside_rusticl() {
    assert_eq!(device().info.platform, "rusticl");
    for case in TINY_CASES.into_iter().filter(|case| case.0.starts_with("ntt")) {
        check_random(&mut open(case, range_ends(case)[1]));
    }
}

#[test]
#[ignore = "llvmpipe takes a minute to compile the kernels"]
fn the_integer_engine_is_right_on_rusticl() {
    run_ignored(&Dir::new(), "inside_rusticl", on_rusticl);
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
