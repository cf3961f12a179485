//! `lltest P` and `lltest A..B`.

use serde_json::json;

use crate::common::{Dir, column, wait_until};

#[test]
fn a_small_factor_answers_at_once_with_no_device() {
    let dir = Dir::new();
    let ran = dir.run("136279879 --json").says("is composite: it has the factor 2453037823");
    assert!(!ran.stderr.contains("running on"), "{ran:?}");
    assert_eq!(dir.results(), [ran.line()]);
    assert!(!dir.join("136279879").exists());
}

#[test]
fn only_what_settles_the_number_is_recorded_and_named_tests_still_run() {
    for (args, kinds) in [
        ("1277", json!(["PRP-3"])),
        ("1279", json!(["PRP-3", "LL"])),
        ("1087", json!(["TF"])),
        ("1087 --prp", json!(["PRP-3"])),
        ("1087 --ll", json!(["LL"])),
        ("1087 --iters 2000", json!(["PRP-3"])),
    ] {
        let dir = Dir::new();
        let ran = dir.run(&format!("{args} --engine gmp")).ok();
        assert_eq!(column(&dir.results(), "worktype"), kinds, "{args}");
        assert_eq!(ran.stderr.contains("The plan: PRP"), args.starts_with("127"), "{ran:?}");
        assert!(dir.checkpoints(&args[..4]).is_empty());
    }
}

#[test]
fn a_test_that_has_begun_is_not_interrupted() {
    let dir = Dir::new();
    dir.run("1087 --prp --iters 100 --engine gmp").ok();
    let result = dir.run("1087 --engine gmp --json").says("resuming at iteration 100").line();
    assert_eq!(result["worktype"], "PRP-3");
}

#[test]
fn p_minus_1_comes_second_and_a_run_goes_on_at_the_step_where_it_stopped() {
    let (dir, args) =
        (Dir::with("config.txt", "--b1 30000 --b2 30000"), "22613 --engine gmp --json");
    let mut running = dir.start(&format!("{args} --throttle 2"));
    wait_until(|| dir.read("lltest.log").contains("stage 1: iteration"));
    running.ask_to_stop(&dir);
    running.wait().ok().says("has no factor below 2^").says("The plan: P-1").says("then PRP");
    assert!(dir.results().is_empty());
    let result = dir.run(args).says("stage 1: resuming").line();
    assert_eq!(
        (&result["worktype"], &result["factors"]),
        (&"P-1".into(), &json!(["7160068836462769"]))
    );
    assert!(dir.results().len() == 1 && !dir.join("22613").exists());
}

#[test]
fn steps_that_find_nothing_leave_no_result_and_no_save_behind_the_test() {
    let dir = Dir::with("config.txt", "--b1 100 --b2 100");
    let mut running = dir.start("216091 --engine gmp --check-every 0");
    let names = || dir.checkpoints("216091").into_iter().map(|path| path.display().to_string());
    wait_until(|| names().count() > 0 && names().all(|name| name.contains("prp-")));
    running.ask_to_stop(&dir);
    running
        .wait()
        .ok()
        .says("The plan: trial factoring to 2^")
        .says("then P-1")
        .says("then PRP (about");
    assert!(dir.results().is_empty());
}

#[test]
fn a_range_names_exactly_its_primes_and_passes_over_what_has_a_result() {
    let dir = Dir::new();
    dir.run("500..620 --engine gmp").ok().says("2 prime: 521, 607");
    let before = dir.results().len();
    let lines = dir.run("1..1300 --engine gmp --json").ok().lines();
    let summary = lines.last().unwrap();
    let primes = json!([2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607, 1279]);
    assert_eq!((&summary["primes"], &summary["exponents"]), (&primes, &211.into()));
    assert_eq!(summary["open"], 0);
    // A prime has a result of each test.
    assert_eq!((before + lines.len() - 1, dir.results().len()), (211 + 15, 211 + 15));
    assert_eq!(dir.run("2..1300 --json").line()["primes"], primes);
}

/// The mock speaks up for each new context. The second is the first that is kept.
#[cfg(target_os = "linux")]
#[test]
fn a_range_hands_one_device_process_and_its_context_on() {
    let dir = Dir::new();
    let mut command = dir.command("9920..9975 --prp --engine fp64 --json");
    command.env("OPENCL_DYLIB_PATH", &*crate::common::FAULTY_LIBRARY);
    command.env("FAULTY_CALL", "clCreateContext").env("FAULTY_ACTION", "print");
    let ran = crate::common::Running::start(&mut command).wait().ok();
    assert_eq!(ran.stderr.matches("a word from the driver").count(), 2, "{ran:?}");
    let lines = ran.lines();
    assert_eq!(lines[7]["probable-primes"], json!([9941]));
    assert_eq!(lines[6]["res64"], crate::common::PRP_9973);
    assert!(lines[..7].iter().all(|line| line["program"]["engine"] == "fp64"));
}

#[test]
fn a_range_takes_the_other_kinds_of_job_and_can_be_queued() {
    let dir = Dir::new();
    for _ in 0..2 {
        dir.run("10..30 --tf --to 20").ok().says("3 with a factor").says("3 not settled");
        assert_eq!(column(&dir.results(), "exponent"), json!([11, 13, 17, 19, 23, 29]));
    }
    assert_eq!(
        column(&dir.run("add 90..103 7 --json").ok().lines(), "exponent"),
        json!([97, 101, 103, 7])
    );
    for (args, cause) in [
        ("30..10", "ends at 10, before 30"),
        ("30..", "both its ends"),
        ("2..2000000000", "only trial-factors"),
        ("2..30 --factors 23", "not of a range"),
        ("add 24..28", "no prime exponent"),
        ("add 2..1000000000", "over 100000"),
    ] {
        dir.run(args).exits(2).says(cause);
    }
}
