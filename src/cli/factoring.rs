//! P-1's news in words.

use indicatif::DecimalBytes;
use lltest::factoring::{Bounds, News};
use lltest::status::report::units::span;

pub fn describe(b1: u64, b2: Option<u64>) -> String {
    b2.map_or(format!("B1 = {b1}"), |b2| format!("B1 = {b1}, B2 = {b2}"))
}

pub fn sentence(news: &News) -> String {
    match *news {
        News::Planned { bounds: Bounds { b1, b2 }, factored, chance, seconds } => format!(
            "{}{}; a {:.2}% chance of a factor above 2^{factored}, in about {}",
            describe(b1, (b2 > b1).then_some(b2)),
            if b2 > b1 { "" } else { " and no stage 2" },
            100.0 * chance,
            span(seconds)
        ),
        News::Timed { squaring, point, convolution, spacing, ring } => format!(
            "a squaring takes {:.1} µs; with D = {spacing}, a point takes {:.1} µs, and a \
             convolution of {ring} takes {:.1} ms",
            squaring * 1e6,
            point * 1e6,
            convolution * 1e3
        ),
        News::Waived => "no bounds would save more time than they take, so it is left out".into(),
        News::KeepsB1(b1) => {
            format!("it goes on with B1 = {b1}, as it began; for a lower one, delete its saves")
        }
        News::Extending { from, to } => format!("raising B1 from {from} to {to}"),
        News::Stage1Done { res64 } => format!("stage 1 is done, with res64 {res64:016x}"),
        News::Reserved { spacing, ring, bytes } => {
            format!(
                "stage 2 takes {}, with D = {spacing} and a ring of {ring}",
                DecimalBytes(bytes)
            )
        }
        News::Shrinking { bytes } => {
            format!("the device has refused {} of memory; trying less", DecimalBytes(bytes))
        }
        News::Stage2Restarted => "stage 2 starts again, as another D now suits the memory".into(),
        News::OnHost => "the device is free, and the CPU takes the GCD".into(),
    }
}
