//! Devices that lack something, and machines that lack a device.

use serde_json::Value;

use crate::common::{Dir, Running};
use crate::run;

/// The bench line of 100 iterations, which have given GMP's residue.
#[track_caller]
fn bench(settings: &str, exponent: u32) -> Value {
    let (dir, args) = (Dir::new(), format!("bench {exponent} --ll --iters 100 --json"));
    let line = run(&dir, settings, &args).line();
    assert_eq!(line["res64"], dir.run(&format!("{args} --engine gmp")).line()["res64"]);
    line
}

#[test]
fn without_fp64_the_integer_engine_runs_and_fp64_is_refused() {
    assert_eq!(bench("NO_FP64=1", 22_679)["engine"], "ntt");
    for args in ["bench 9973 --engine fp64", "selftest --engine fp64"] {
        run(&Dir::new(), "NO_FP64=1", args).exits(3).says("has no FP64");
    }
}

#[test]
fn plans_keep_to_small_work_groups_and_local_memory() {
    let line = bench("THREADS=16 LOCAL_BYTES=2048", 859_447);
    assert_eq!(line["engine"], "fp64");
    assert_ne!(line["plan"], bench("", 859_447)["plan"]);
}

#[test]
fn a_number_too_large_for_the_devices_buffers_is_refused_before_starting() {
    assert_eq!(bench("BUFFER_BYTES=300000", 9973)["engine"], "fp64");
    run(&Dir::new(), "BUFFER_BYTES=300000", "bench 859447").exits(3).says("fits the limits of");
}

/// Two batches are queued at once, and NVIDIA's driver spins from about a thousand launches.
#[test]
fn a_batch_has_few_launches() {
    let bench = |settings| run(&Dir::new(), settings, "bench 9973 --iters 5000 --json");
    assert_eq!(bench("LAUNCHES=450").line()["engine"], "fp64");
    bench("LAUNCHES=100").exits(3).says("launching a kernel");
}

#[test]
fn an_empty_platform_hides_nothing_and_a_gpu_is_preferred() {
    assert_eq!(bench("FIRST=empty", 9973)["engine"], "fp64");
    let (dir, settings) = (Dir::new(), "FIRST=cpu GPU=1");
    let devices = run(&dir, settings, "devices --json").ok().lines();
    let facts: Vec<_> =
        devices.iter().map(|d| (d["kind"].as_str(), d["default"].as_bool())).collect();
    assert_eq!(facts, [(Some("cpu"), Some(false)), (Some("gpu"), Some(true))]);
    run(&dir, settings, "9973 --prp --iters 10").ok().says("on device 1 (");
}

#[test]
fn with_no_platform_selftest_says_what_to_install_and_help_works() {
    let dir = Dir::with("none.icd", "");
    let run = |args| Running::start(dir.command(args).env("OCL_ICD_VENDORS", dir.path())).wait();
    for args in ["selftest", "devices"] {
        run(args).exits(3).says("install your GPU's OpenCL driver");
    }
    run("--help").ok().says("selftest");
}
