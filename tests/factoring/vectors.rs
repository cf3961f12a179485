//! Every row of vectors.tsv.

use std::thread;

use super::assert_finds;
use crate::common::Dir;

const SMALL: u32 = 30_000;

/// Counts the rows that it tries.
fn try_rows(engine: &str, suits: impl Fn(u32) -> bool, length: &str) -> u32 {
    let rows = include_str!("vectors.tsv").lines().filter(|row| row.starts_with(char::is_numeric));
    let mut tried = 0;
    for row in rows {
        let [p, b1, b2, factor, stage, notes] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}");
        };
        if !suits(p.parse().unwrap()) {
            continue;
        }
        let note = |name| notes.split("; ").find_map(|note| note.strip_prefix(name));
        let known = note("known=").map(|known| format!("--factors {known}")).unwrap_or_default();
        let flags = format!("--engine {engine} {length} {known}");
        let ran = Dir::new().run(&format!("{p} --pm1 --b1 {b1} --b2 {b2} {flags} --json")).ok();
        let result = match note("res64=") {
            Some(res64) => ran.says(&format!("stage 1 is done, with res64 {res64}")).line(),
            None => ran.line(),
        };
        if stage == "0" {
            assert_eq!((&result["status"], result.get("factors")), (&"NF".into(), None), "{row}");
        } else {
            assert_finds(&result, factor);
        }
        let text = |field: &str| result.get(field).map(ToString::to_string);
        assert_eq!(
            [text("b1"), text("b2")],
            [Some(b1.into()), (b1 != b2).then(|| b2.into())],
            "{row}"
        );
        assert_eq!(result["program"]["engine"], engine);
        assert_eq!(result["errors"], serde_json::json!({"gerbicz": 0}), "{row}");
        tried += 1;
    }
    tried
}

/// Each length and each ring is slow to compile on a CPU, so rows share a few.
fn try_on_device(engine: &str, lengths: &[u32]) {
    let length = |p| *lengths.iter().rfind(|&&words| 8 * words <= p).unwrap();
    let tried = thread::scope(|scope| {
        let start = |&words: &u32| {
            let suits = move |p| (1000..SMALL).contains(&p) && length(p) == words;
            scope.spawn(move || try_rows(engine, suits, &format!("--fft {words}")))
        };
        let threads: Vec<_> = lengths.iter().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum::<u32>()
    });
    assert!(tried > 10);
}

#[test]
fn small_rows_on_gmp() {
    assert!(try_rows("gmp", |p| p < SMALL, "") > 10);
}

#[test]
fn small_rows_on_fp64() {
    try_on_device("fp64", &[128, 256, 640, 1280]);
}

#[test]
fn small_rows_on_ntt() {
    try_on_device("ntt", &[128, 640]);
}

#[test]
#[ignore = "needs a GPU, and an hour of GCDs"]
fn large_rows() {
    for engine in ["fp64", "ntt"] {
        assert!(try_rows(engine, |p| p > SMALL, "") > 10);
    }
}
