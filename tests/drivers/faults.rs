//! Drivers that crash, hang, refuse, or give wrong answers.

use std::fs;

use crate::common::{Dir, LL_9973, Ran, Running};
use crate::{command, corruption, corruptions, run, run_struck_once};

/// The first iterations of M9973's PRP test.
const SHORT: &str = "9973 --prp --iters 300 --json";

/// Calls, which one of them to strike, and the stage that it belongs to. The late ones come after
/// the start-up check.
const CALLS: [(&str, u32, &str); 8] = [
    ("clCreateContext", 1, "creating a context"),
    ("clBuildProgram", 2, "building kernels"),
    ("clCreateKernel", 1, "building kernels"),
    ("clCreateBuffer", 3, "allocating device memory"),
    ("clEnqueueWriteBuffer", 2, "writing to the device"),
    ("clEnqueueNDRangeKernel", 300, "launching a kernel"),
    ("clGetEventInfo", 1, "running kernels"),
    ("clEnqueueReadBuffer", 6, "reading from the device"),
];

/// Asserts that [`SHORT`] ended on the device, with the residue that GMP gives.
#[track_caller]
fn assert_recovered(ran: Ran) {
    let expected = Dir::new().run(&format!("{SHORT} --engine gmp")).line();
    let line = ran.line();
    assert_eq!((&line["res64"], &line["engine"]), (&expected["res64"], &"fp64".into()));
}

fn strike_each_call(action: &str, verb: &str) {
    for (call, from, stage) in CALLS {
        let settings = format!("ACTION={action} CALL={call} FROM={from}");
        let ran = run_struck_once(&Dir::new(), &settings, SHORT).expect(call);
        let stage = if (action, from) == ("abort", 300) { "running kernels" } else { stage };
        let named = |line: &str| line.contains("device 0 (") && line.contains(verb);
        assert!(ran.stderr.lines().any(|line| named(line) && line.contains(stage)), "{ran:#?}");
        assert_recovered(ran);
    }
}

#[test]
fn a_crash_in_any_call_is_named_and_survived() {
    strike_each_call("abort", "crashed while");
}

#[test]
fn a_hang_in_any_call_is_named_and_survived() {
    strike_each_call("block", "hung for");
}

#[test]
fn a_refusal_of_any_call_is_named_and_survived() {
    strike_each_call("fail", "failed while");
}

#[test]
fn a_driver_that_always_crashes_ends_the_run_with_advice() {
    let (dir, settings) = (Dir::new(), "ACTION=abort CALL=clBuildProgram");
    run(&dir, settings, SHORT).exits(3).says("crashed while building kernels (SIGABRT); another");
    run(&dir, settings, "devices").ok().says("(default)");
    assert!(dir.results().is_empty());
}

#[test]
fn a_crash_or_hang_in_listing_devices_is_an_error_like_any_other() {
    let (dir, crash) = (Dir::new(), "ACTION=abort CALL=clGetPlatformIDs");
    let told = "an OpenCL driver crashed while listing devices";
    for args in ["devices", "selftest", "bench 9973"] {
        run(&dir, crash, args).exits(3).says(told);
    }
    run(&dir, crash, "127").ok().says("is prime");
    let hang = "ACTION=block CALL=clGetPlatformIDs";
    run(&dir, hang, "devices").exits(3).says("hung for").says("while listing devices");

    fs::write(dir.join("worktodo.txt"), "PRP=1,2,9973,-1\n").unwrap();
    run(&dir, crash, "work --device all").exits(3).says(told);
    assert_eq!(dir.read("worktodo.txt"), "PRP=1,2,9973,-1\n");
    assert_recovered(run_struck_once(&Dir::new(), crash, SHORT).unwrap().says(told));
}

#[test]
fn fast_kernels_that_a_driver_cannot_build_give_way_to_plain_ones() {
    for action in ["fail", "abort"] {
        let (dir, settings) = (Dir::new(), format!("GPU=1 ACTION={action} CALL=clBuildProgram"));
        let mut command = command(&dir, &settings, SHORT);
        let ran = Running::start(command.env("FAULTY_SOURCE", "#define HAND_OVER 1")).wait();
        assert_recovered(ran.says("while building kernels"));
    }
}

#[test]
fn zeros_from_any_read_on_never_make_a_prime() {
    let start = Dir::new();
    start.run("9973 --ll --iters 9921 --engine gmp").ok();
    let saved = start.checkpoints("9973").pop().unwrap();
    let struck = (1..).map_while(|from| {
        let dir = Dir::new();
        fs::create_dir(dir.join("9973")).unwrap();
        fs::copy(&saved, dir.join("9973").join(saved.file_name().unwrap())).unwrap();
        let settings = format!("ACTION=zero CALL=clEnqueueReadBuffer FROM={from}");
        let line = run_struck_once(&dir, &settings, "9973 --ll --json")?.line();
        assert_eq!((&line["status"], &line["res64"]), (&"C".into(), &LL_9973.into()), "{from}");
        Some(())
    });
    assert!(struck.count() > 5);
}

#[test]
fn a_device_that_reads_zeros_leaves_good_checkpoints_alone() {
    let dir = Dir::new();
    dir.run("9973 --ll --iters 9000 --engine gmp").ok();
    let files = || dir.checkpoints("9973").iter().map(|f| fs::read(f).unwrap()).collect::<Vec<_>>();
    let before = files();
    // At first the start-up check notices; later only the test itself can.
    for from in [1, 3] {
        let settings = format!("ACTION=zero CALL=clEnqueueReadBuffer FROM={from}");
        run(&dir, &settings, "9973 --ll").exits(3).says("error: device 0");
        assert!(files() == before && dir.results().is_empty());
    }
    assert_eq!(run(&dir, "", "9973 --ll --json").line()["res64"], LL_9973);
}

#[test]
fn a_miscompiled_kernel_is_refused_before_any_work() {
    for settings in corruptions() {
        let ran = run(&Dir::new(), &settings, "bench 9973 --ll --iters 10");
        ran.exits(3).says("failed the known-answer check of its fp64 kernels");
    }
}

#[test]
fn a_pass_is_remembered_until_the_driver_changes() {
    // A PRP test never adds, so only the start-up check can meet this fault.
    let (dir, bad) = (Dir::new(), corruption("add_registers"));
    let bench = |settings: &str| run(&dir, settings, "bench 859447 --iters 2");
    bench("DRIVER=1").ok();
    bench(&format!("DRIVER=1 {bad}")).ok();
    bench(&format!("DRIVER=2 {bad}")).exits(3).says("known-answer");
    fs::write(dir.join("cache/checked-v1.json"), "[{").unwrap();
    bench(&format!("DRIVER=1 {bad}")).exits(3).says("known-answer");
}

#[test]
fn what_a_driver_prints_stays_out_of_the_answers() {
    let ran = run(&Dir::new(), "ACTION=print CALL=clCreateContext", SHORT);
    assert_recovered(ran.says("a word from the driver"));
}
