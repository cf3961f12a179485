//! The text of each pass's program: constants from the plan, then the files of kernels/.
//!
//! The exponent is not among the constants, so all exponents of one length share their programs.

use super::tables::{Numbers, coprime_split, numbers};
use crate::plan::{Arithmetic, Plan, Shape};

/// Threads in a group of the middle pass, where the device allows that many.
const MIDDLE_THREADS: u32 = 128;

macro_rules! kernel_files {
    ($($name:literal),*) => {
        concat!($("#line 1 \"", $name, "\"\n", include_str!(concat!("../../../kernels/", $name))),*)
    };
}

/// Ways to run one plan. All give the same residues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Carries pass between groups inside a launch, which saves a trip through memory.
    pub hand_over: bool,
    /// Carries may exceed 32 bits.
    pub wide_carry: bool,
    /// NVIDIA's instructions and compiler options are used.
    pub nvidia: bool,
    /// The cache is told what to keep. Needs `nvidia`.
    pub streaming: bool,
    /// The compute units whose next groups are loaded into the cache ahead of time; 0 for none.
    pub warmed_units: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Carry,
    Middle,
    Square,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub text: String,
    pub options: String,
    pub threads: u32,
}

#[derive(Default)]
struct Defines(String);

impl Defines {
    fn set(&mut self, name: &str, value: impl std::fmt::Display) {
        self.0 += &format!("#define {name} {value}\n");
    }

    fn flag(&mut self, name: &str, on: bool) {
        self.set(name, u8::from(on));
    }

    fn shape(&mut self, shape: &Shape) {
        self.set("STAGES", shape.radices.len());
        for stage in 0..4 {
            self.set(&format!("RADIX_{stage}"), shape.radices.get(stage).unwrap_or(&1));
        }
        self.set("INNER_RADIX", shape.inner_radix());
        self.set("POINTS", shape.points());
        self.set(
            "MOST_POINTS",
            shape.radices.iter().fold(2 * shape.inner_radix(), |most, &r| most.max(r)),
        );
        self.set("ROUNDS", shape.most_rounds());
        self.set(
            "Part",
            match shape.part_bytes {
                4 => "uint",
                8 => "ulong",
                _ => "Number",
            },
        );
    }

    fn butterflies(&mut self, numbers: &dyn Numbers, radices: &[u32]) {
        for k in [1, 3, 9] {
            self.set(&format!("SIXTEENTH_{k}"), numbers.root_literal(k, 16));
        }
        let mut needed: Vec<u32> = radices.iter().flat_map(|&radix| coprime_split(radix)).collect();
        needed.extend(radices);
        needed.retain(|radix| !radix.is_power_of_two());
        needed.sort_unstable();
        needed.dedup();
        let mut list = String::new();
        for radix in needed {
            match coprime_split(radix) {
                [1, _] => {
                    let order = u64::from(radix);
                    let literals =
                        (0..order).map(|k| numbers.cosine_and_sine_literals(k, order).into());
                    let (cosines, sines): (Vec<String>, Vec<String>) = literals.unzip();
                    self.set(&format!("COSINES_{radix}"), cosines.join(", "));
                    self.set(&format!("SINES_{radix}"), sines.join(", "));
                    list += &format!("ODD({radix}) ");
                }
                [a, b] => list += &format!("COPRIME({radix}, {a}, {b}) "),
            }
        }
        self.set("BUTTERFLIES", list);
    }
}

pub fn source(plan: &Plan, variant: Variant, pass: Pass) -> Source {
    let numbers = numbers(plan.arithmetic);
    let mut defines = Defines::default();
    defines.flag("NVIDIA", variant.nvidia);
    defines.flag("STREAMING", variant.streaming);
    let own_inverses = pass != Pass::Carry && numbers.has_own_inverses(plan.lines());
    defines.flag("OWN_INVERSES", own_inverses);
    defines.set("LINES", plan.lines());
    defines.set("TILE", plan.tile());
    defines.set("CELLS", plan.cells());
    let (shape, files) = match pass {
        Pass::Carry => {
            defines.set("WIDTH", plan.width());
            defines.set("WORDS", format!("{}u", plan.words()));
            defines.flag("HAND_OVER", variant.hand_over);
            defines.flag("WIDE_CARRY", variant.wide_carry);
            (Some(&plan.carry), kernel_files!("transform.cl", "words.cl", "carry.cl"))
        }
        Pass::Middle => {
            defines.set("MIDDLE", plan.middle);
            defines.set("ROWS", plan.rows());
            (None, kernel_files!("middle.cl"))
        }
        Pass::Square => {
            defines.set("MIDDLE", plan.middle);
            (Some(&plan.square), kernel_files!("transform.cl", "square.cl"))
        }
    };
    let threads = shape.map_or(MIDDLE_THREADS.min(plan.carry.threads), |shape| shape.threads);
    defines.set("THREADS", threads);
    defines.butterflies(&*numbers, shape.map_or(&[plan.middle][..], |shape| &shape.radices));
    let mut options = String::from("-cl-std=CL1.2");
    if let Some(shape) = shape {
        defines.shape(shape);
        defines.flag("KEEPS_TWIDDLES", plan.arithmetic == Arithmetic::Ntt && !own_inverses);
        defines.set("AHEAD", variant.warmed_units * shape.resident_groups());
        defines.flag("TWISTED", pass == Pass::Square);
        if variant.nvidia {
            options += &format!(" -cl-nv-maxrregcount={}", shape.registers);
        }
    }
    let number_type = match plan.arithmetic {
        Arithmetic::Fp64 => kernel_files!("device.cl", "fp64.cl"),
        Arithmetic::Ntt => kernel_files!("device.cl", "m61.cl", "m31.cl", "ntt.cl"),
    };
    let common = kernel_files!("butterflies.cl", "layout.cl");
    Source { text: [&defines.0, number_type, common, files].concat(), options, threads }
}
