//! Steering beside running workers on two cards, which are two devices of PoCL's posing as GPUs.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Dir, FAULTY_LIBRARY, Ran, Running, column, wait_until};

/// Both tests use one plan, and take minutes at this throttle.
const WORK: &str = "work --device all --engine fp64 --fft 1280 --proof 0 --throttle 1";
const QUEUE: &str = "PRP=22613\nPRP=22619\n";

struct Machine(Dir);

impl Machine {
    /// Once each card has begun a test.
    fn at_work(queue: &str) -> (Self, Running) {
        let machine = Self(Dir::with("worktodo.txt", queue));
        let running = Running::start(&mut machine.command(WORK));
        machine.0.wait_for("starting at", 2);
        (machine, running)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.0.command(args);
        command.env("OPENCL_DYLIB_PATH", &*FAULTY_LIBRARY).env("FAULTY_GPU", "1");
        command.env("POCL_DEVICES", "pthread pthread");
        command
    }

    fn run(&self, args: &str) -> Ran {
        Running::start(&mut self.command(args)).wait()
    }

    /// One field of the job on each card.
    fn each(&self, field: &str) -> Value {
        let jobs = self.0.jobs("");
        let on = |card| {
            let is_there =
                |job: &&Value| job["device"].as_str().is_some_and(|d| d.starts_with(card));
            jobs.iter().find(is_there).map_or(Value::Null, |job| job[field].clone())
        };
        json!([on("device 0"), on("device 1")])
    }
}

#[test]
fn each_card_is_paused_resumed_throttled_and_stopped_on_its_own() {
    let (machine, running) = Machine::at_work(QUEUE);
    machine.run("pause --device 7").exits(2).says("no OpenCL device 7");
    machine.run("pause --device 1").ok().says("paused");
    assert_eq!(machine.each("state"), json!(["running", "paused"]));
    machine.run("resume --device 0").ok().says("no lltest is paused on that device");
    machine.run("resume --device 1").ok();
    wait_until(|| machine.each("state") == json!(["running", "running"]));

    assert_eq!(machine.each("throttle"), json!([1.0, 1.0]));
    machine.run("throttle 2 --device 0").ok();
    assert_eq!(machine.each("throttle"), json!([2.0, 1.0]));
    machine.run("status").ok().says("throttled to 2%").says("on device 0").says("on device 1");
    machine.run("report page.html").ok();
    assert!(
        ["on device 0", "on device 1"]
            .iter()
            .all(|card| machine.0.read("page.html").contains(card))
    );

    // On a busy machine, so short a pause could lapse before a running worker has seen it.
    machine.run("pause").ok();
    machine.run("pause --for 1s").ok();
    machine.0.wait_for("the pause is over", 3);

    machine.run("stop --device 0").ok().says("saved and ended");
    assert_eq!(machine.each("state"), json!([null, "running"]));
    machine.run("stop").ok();
    running.wait().ok();
    assert!(["22613", "22619"].iter().all(|p| !machine.0.checkpoints(p).is_empty()));
}

#[test]
fn a_removed_job_makes_way_and_a_finishing_worker_takes_no_other() {
    let (machine, running) =
        Machine::at_work(&format!("{QUEUE}PRP=22621\nPRP=22637\nTest=22637\n"));
    let dir = &machine.0;
    machine.run("remove 22613").ok().says("removed: PRP=22613");
    assert!(!dir.checkpoints("22613").is_empty());
    dir.wait_for("M22621 PRP: starting", 1);
    assert_eq!(machine.run("remove 22613 --discard --json").line()["discarded"], true);
    machine.run("remove 22613").exits(2).says("no job of M22613");
    assert!(!dir.join("22613").exists());

    machine.run("stop --finish").ok();
    machine.run("throttle 100").ok();
    running.wait().ok();
    let mut results = dir.results();
    results.sort_by_key(|result| result["exponent"].as_u64());
    assert_eq!(column(&results, "exponent"), json!([22619, 22621]));
    assert_eq!(dir.read("worktodo.txt"), "PRP=22637\nTest=22637\n");
}

#[test]
fn work_for_a_time_saves_and_ends() {
    let machine = Machine(Dir::with("worktodo.txt", QUEUE));
    machine.run("work --for 2").exits(2).says("with its unit");
    machine.run(&format!("{WORK} --wait --for 2s")).ok().says("to resume");
    assert_eq!((machine.0.read("worktodo.txt"), machine.0.results().len()), (QUEUE.into(), 0));
}
