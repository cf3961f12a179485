//! P-1's stage 2, which has kernels of its own and asks for all the memory.

use super::{corruption, run, run_struck_once};
use crate::common::{Dir, wait_until};

const RUN: &str = "22613 --pm1 --b1 800 --b2 12000 --engine fp64 --fft 1280";
const FOUND: &str = "has the factor 7160068836462769";

#[test]
fn stage_2_shrinks_until_its_memory_is_granted() {
    run(&Dir::new(), "FREE_BYTES=700000", RUN).ok().says("trying less").says(FOUND);
    let dir = Dir::new();
    // In a slow moment of a busy machine, stage 2 is timed first, and so refused before stage 1.
    wait_until(|| {
        let refused = run(&dir, "FREE_BYTES=230000", RUN).exits(2).says("stage 2 needs at least");
        refused.stderr.contains("stage 1 is done")
    });
    let resumed = run(&dir, "", RUN).ok().says(FOUND);
    assert!(!resumed.stderr.contains("stage 1: starting"), "{resumed:?}");
}

#[test]
fn a_kernel_of_stage_2_that_goes_wrong_is_caught() {
    let settings = corruption("convolve") + " SOURCE=OUTER_STRIDE";
    let ran = run_struck_once(&Dir::new(), &settings, RUN).unwrap();
    ran.ok().says("stage 2: ").says("going back").says(FOUND);
}

#[test]
fn a_driver_that_cannot_run_stage_2_leaves_the_line_and_says_how_to_test_anyway() {
    let (dir, line) = (Dir::new(), "B1=800,B2=12000;PRP=1,2,22613,-1,40,2\n");
    std::fs::write(dir.join("worktodo.txt"), line).unwrap();
    let settings = "ACTION=fail CALL=clEnqueueNDRangeKernel KERNEL=convolve";
    run(&dir, settings, "work --engine fp64 --fft 1280").exits(3).says("`--no-pm1` goes straight");
    assert_eq!((dir.read("worktodo.txt"), dir.results().len()), (line.into(), 0));
}
