//! The text of each pass's program: constants from the plan, then the files of kernels/.
//!
//! The exponent is not among the constants, so all exponents of one length share their programs.

use sha2::{Digest, Sha256};

use super::checksum::root_of_two_bits;
use super::ledger::LEDGER_LEN;
use super::tables::coprime_split;
use super::variant::{MOST_ITERATIONS, Variant};
use crate::plan::{ARITHMETICS, Constants, Convolver, LOW_BITS, Plan, Relay, Shape, kernel_files};

/// Threads in a group of the middle pass, where the device allows that many.
const MIDDLE_THREADS: u32 = 128;

const DEVICE: &str = kernel_files!("device.cl");
const COMMON: &str = kernel_files!("butterflies.cl", "layout.cl", "baton.cl");
const TRANSFORM: &str = kernel_files!("transform.cl");
const SQUARE: &str = kernel_files!("square.cl");
const CARRY: &str = kernel_files!("words.cl", "checksum.cl", "chains.cl", "mailbox.cl", "carry.cl");
const MIDDLE: &str = kernel_files!("middle.cl");
const STAMPED_RELAY: &str = kernel_files!("relay.cl", "relay_stamped.cl");
const COUNTING_RELAY: &str = kernel_files!("relay.cl", "relay_counting.cl");
const SWEEP: &str = kernel_files!("sweep.cl");
const SLOT_PASS: &str = kernel_files!("slots.cl", "slot_pass.cl");
const CONVOLVE: &str = kernel_files!("butterflies.cl", "slots.cl", "convolve.cl");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Carry,
    Middle,
    Square,
    /// The carry and square passes in one kernel.
    Relay,
    /// The square and middle passes in one kernel.
    Sweep,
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

    /// What kernels/device.cl needs.
    fn device(&mut self, variant: Variant, registers: Option<u32>) {
        self.flag("NVIDIA", variant.is_nvidia());
        self.set("CAPABILITY", variant.capability);
        self.set("REGISTERS", registers.unwrap_or(0));
        self.set("LOW_BITS", LOW_BITS);
    }

    fn shape(&mut self, shape: &Shape) {
        self.set("THREADS", shape.threads);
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

    fn butterflies(&mut self, numbers: &dyn Constants, radices: &[u32]) {
        for k in [1, 3, 9] {
            self.set(&format!("SIXTEENTH_{k}"), numbers.root_literal(k, 16));
        }
        for k in [1, 2].into_iter().filter(|_| radices.contains(&12)) {
            self.set(&format!("TWELFTH_{k}"), numbers.root_literal(k, 12));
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
                [a, 3] => list += &format!("THRICE({radix}, {a}) "),
                [a, b] => list += &format!("COPRIME({radix}, {a}, {b}) "),
            }
        }
        self.set("BUTTERFLIES", list);
    }
}

/// Changes whenever a kernel of the transform does.
pub fn kernels_digest() -> String {
    let relays = [STAMPED_RELAY, COUNTING_RELAY, SWEEP].concat();
    let files = [DEVICE, COMMON, TRANSFORM, SQUARE, CARRY, MIDDLE, &relays].concat();
    let number_types = ARITHMETICS.map(|arithmetic| arithmetic.kernels).concat();
    hex::encode(&Sha256::digest(files + &number_types)[..8])
}

/// The functions and types that a kernel file defines.
fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let head = match line.split_whitespace().next()? {
            "FN" => line.split('(').next()?,
            "typedef" | "}" => line.strip_suffix(';')?,
            _ => return None,
        };
        head.rsplit([' ', '*']).next()
    })
}

/// kernels/transform.cl for one pass's shape, and then that pass. A relay has two of these, and
/// OpenCL C has no namespaces, so a `prefix` can be put on the transform's names.
fn transforming(plan: &Plan, variant: Variant, pass: Pass, prefix: &str) -> String {
    let is_square = pass != Pass::Carry;
    let (shape, files) = match pass {
        Pass::Carry => (&plan.carry, CARRY.into()),
        Pass::Sweep => (&plan.square, [SQUARE, MIDDLE, SWEEP].concat()),
        _ => (&plan.square, SQUARE.into()),
    };
    let own_inverses = is_square && plan.constants().has_own_inverses(plan.lines());
    let mut defines = Defines::default();
    defines.shape(shape);
    defines.flag("TWISTED", is_square);
    defines.flag("MIRRORED", !is_square && plan.is_mirrored());
    let has_room =
        shape.registers >= plan.arithmetic.keeps_twiddles_from[usize::from(variant.is_nvidia())];
    defines.flag("MAY_KEEP_TWIDDLES", has_room && !own_inverses);
    defines.set("AHEAD", variant.ahead);
    if !prefix.is_empty() {
        defined_names(TRANSFORM).for_each(|name| defines.set(name, format!("{prefix}{name}")));
    }
    let undefine = |line: &str| format!("#undef {}\n", line.split(' ').nth(1).unwrap_or_default());
    let undefines: String = defines.0.lines().map(undefine).collect();
    [&defines.0, TRANSFORM, &files, &undefines].concat()
}

/// The square pass's program, with the kernel for slots in place of its own.
pub fn slot_pass(plan: &Plan, variant: Variant) -> Source {
    let square = source(plan, variant, Pass::Square);
    let run = Convolver::run(plan.arithmetic);
    let text = square.text.replace(SQUARE, &[SQUARE, SLOT_PASS].concat());
    Source { text: format!("#define RUN {run}\n{text}"), ..square }
}

pub fn convolve(plan: &Plan, variant: Variant, convolver: Convolver) -> Source {
    let Convolver { power, thirds, run, threads, registers } = convolver;
    let (numbers, mut defines) = (plan.constants(), Defines::default());
    defines.device(variant, Some(registers));
    // The number types' own loads and stores are not used, nor the tiles of their layout.
    ["STREAMING", "STAMPED", "CELLS"].iter().for_each(|name| defines.set(name, 0));
    defines.set("TILE", 1);
    defines.set("SLICES", plan.arithmetic.slices);
    for (name, value) in [("POWER", power), ("THIRDS", thirds), ("RUN", run)] {
        defines.set(name, value);
    }
    ["THREADS", "GROUP_THREADS"].iter().for_each(|name| defines.set(name, threads));
    numbers.macros().into_iter().for_each(|(name, value)| defines.set(&name, value));
    defines.butterflies(&*numbers, &[]);
    let text = [&defines.0, DEVICE, plan.arithmetic.kernels, CONVOLVE].concat();
    Source { text, options: options(variant, Some(registers)), threads }
}

fn options(variant: Variant, registers: Option<u32>) -> String {
    let cap =
        registers.filter(|_| variant.is_nvidia()).map(|n| format!(" -cl-nv-maxrregcount={n}"));
    // Compilers print a count of their warnings, which would reach the user.
    format!("-cl-std=CL1.2 -w{}", cap.unwrap_or_default())
}

pub fn source(plan: &Plan, variant: Variant, pass: Pass) -> Source {
    let numbers = plan.constants();
    let is_fused = matches!(pass, Pass::Relay | Pass::Sweep);
    let counting = match variant.relay {
        Some(Relay::Counting { part_bytes }) if is_fused => {
            Some(Plan { square: plan.counting_square(part_bytes), ..plan.clone() })
        }
        _ => None,
    };
    let (plan, counts) = (counting.as_ref().unwrap_or(plan), counting.is_some());
    let (carry, square) = (&plan.carry, &plan.square);
    let (shapes, files): (&[&Shape], _) = match pass {
        Pass::Carry => (&[carry], transforming(plan, variant, pass, "")),
        Pass::Middle => (&[], MIDDLE.into()),
        Pass::Square | Pass::Sweep => (&[square], transforming(plan, variant, pass, "")),
        Pass::Relay => (
            &[carry, square],
            transforming(plan, variant, Pass::Square, "square_")
                + &transforming(plan, variant, Pass::Carry, "")
                + if counts { COUNTING_RELAY } else { STAMPED_RELAY },
        ),
    };
    let threads = shapes.first().map_or(MIDDLE_THREADS.min(carry.threads), |shape| shape.threads);
    let mut defines = Defines::default();
    let registers = shapes.iter().map(|shape| shape.registers).max();
    defines.device(variant, registers);
    defines.flag("STREAMING", variant.streaming);
    defines.flag("FUSED", is_fused);
    defines.flag("STAMPED", is_fused && !counts);
    defines.flag("COUNTING", counts);
    defines.set("ABREAST", if pass == Pass::Relay { plan.abreast() } else { 1 });
    let resident = match variant.relay {
        Some(Relay::Resident(groups)) if pass == Pass::Relay => groups,
        _ => 0,
    };
    defines.set("RESIDENT", resident);
    if let (Pass::Sweep, Some(Relay::Sweep([square, join]))) = (pass, variant.relay) {
        defines.set("SQUARE_LAG", square);
        defines.set("JOIN_LAG", join);
        defines.set("MIDDLE_ROUNDS", plan.middle_rounds());
    }
    defines.set("MOST_ITERATIONS", MOST_ITERATIONS);
    defines.flag("OWN_INVERSES", pass != Pass::Carry && numbers.has_own_inverses(plan.lines()));
    defines.set("GROUP_THREADS", threads);
    defines.set("SLICES", plan.arithmetic.slices);
    numbers.macros().into_iter().for_each(|(name, value)| defines.set(&name, value));
    defines.set("WORD_BITS", plan.arithmetic.most_bits);
    defines.set("LINES", plan.lines());
    defines.set("TILE", plan.tile());
    defines.set("SEGMENTS", variant.segments);
    defines.set("CELLS", plan.cells(variant.segments));
    defines.set("WIDTH", plan.width());
    defines.set("ROWS", plan.rows());
    defines.set("PINNED_ROWS", plan.pinned_rows());
    defines.set("MIDDLE", plan.middle);
    if matches!(pass, Pass::Carry | Pass::Relay) {
        defines.set("WORDS", format!("{}u", plan.words()));
        defines.flag("TRIPLES", variant.triples);
        defines.flag("CHECKS", variant.checks);
        defines.set("LEDGER_BYTES", 8 * LEDGER_LEN * usize::from(variant.checks));
        defines.set("ROOT_OF_TWO_BITS", root_of_two_bits(plan.words()));
        defines.flag("HAND_OVER", variant.hand_over);
        defines.flag("WIDE_CARRY", variant.wide_carry);
    }
    let mut radices: Vec<u32> = shapes.iter().flat_map(|shape| shape.radices.clone()).collect();
    radices.extend(matches!(pass, Pass::Middle | Pass::Sweep).then_some(plan.middle));
    defines.butterflies(&*numbers, &radices);
    let options = options(variant, registers);
    let text = [&defines.0, DEVICE, plan.arithmetic.kernels, COMMON, &files].concat();
    Source { text, options, threads }
}
