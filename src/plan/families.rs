//! What is known of each family of devices beyond what its driver reports. A family is one row.
//!
//! The figures are the vendors': NVIDIA's CUDA programming guide, AMD's instruction set manuals
//! and Intel's GPU optimization guide. Only Hopper's row has been tried on its hardware.

use std::ops::RangeInclusive;

use self::Sign::{Amd, Any, Cpu, Intel, Named, Nvidia, Vendor};

/// How a family's devices are told from others.
#[derive(Debug)]
pub enum Sign {
    Cpu,
    /// Compute capabilities, as ten times the major number plus the minor.
    Nvidia(RangeInclusive<u32>),
    /// Parts of the chip's name.
    Amd(&'static [&'static str]),
    /// Parts of the device's name.
    Intel(&'static [&'static str]),
    /// Parts of the device's name, whoever's the driver.
    Named(&'static [&'static str]),
    /// A PCI vendor number.
    Vendor(u32),
    Any,
}

/// The part of a device whose work-groups share registers and local memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    /// Of 32 bits, in all.
    pub registers: u32,
    pub local_bytes: u32,
    /// Whether a thread has only 128 registers, which the driver does not let a plan set.
    pub is_tight: bool,
    /// Whether kernels need more registers here than on an H100.
    pub is_hungry: bool,
    /// Threads that run in step.
    pub warp: u32,
}

/// What a plan must keep to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub threads: u32,
    /// For one group.
    pub local_bytes: u32,
    pub buffer_bytes: u64,
    /// The count of `unit`s.
    pub compute_units: u32,
    pub unit: Unit,
    /// Whether many iterations may run in one launch.
    pub relays: bool,
}

impl Limits {
    /// The groups of this size that a unit has local memory for. NVIDIA adds 1 KiB to each.
    pub fn groups_by_local_bytes(&self, local_bytes: u32) -> u32 {
        (self.unit.local_bytes / (local_bytes + 1024)).max(1)
    }
}

#[derive(Debug)]
pub struct Family {
    pub name: &'static str,
    pub sign: Sign,
    pub unit: Unit,
    /// The driver counts this many compute units for each `unit`.
    pub counted_as: u32,
    /// A unit's 32-bit integer operations in a cycle.
    pub lanes: u32,
    /// The operations that a product of two 32-bit integers takes.
    pub product_steps: u32,
    /// Whether a group that has started keeps running while a later one waits for it.
    pub is_fair: bool,
    /// A unit's FP64 operations in a cycle.
    pub fp64_lanes: u32,
    /// The most local memory that a group can have, where the driver reports less.
    pub large_local_bytes: u32,
    /// Whether every feature is known to work and to pay here, and so needs no tuning first.
    pub is_measured: bool,
}

impl Family {
    /// An FP64 transform takes a third of the operations that an exact one does, and most cards
    /// multiply integers at a quarter of their full rate.
    pub fn has_fast_fp64(&self) -> bool {
        8 * self.fp64_lanes >= self.lanes
    }
}

const fn family(name: &'static str, sign: Sign, unit: Unit, [lanes, fp64]: [u32; 2]) -> Family {
    Family {
        name,
        sign,
        unit,
        counted_as: 1,
        lanes,
        product_steps: 1,
        is_fair: true,
        fp64_lanes: fp64,
        large_local_bytes: 0,
        is_measured: false,
    }
}

const fn unit(registers: u32, local_kib: u32, warp: u32) -> Unit {
    Unit { registers, local_bytes: local_kib << 10, is_tight: false, is_hungry: false, warp }
}

/// It has 1 KiB of local memory for each 1,024 registers.
const fn radeon(registers: u32, warp: u32) -> Unit {
    Unit { is_hungry: true, ..unit(registers, registers >> 10, warp) }
}

/// `large_kib` is for one group, and `local_kib` for all.
const fn nvidia(
    name: &'static str,
    capabilities: RangeInclusive<u32>,
    [large_kib, local_kib]: [u32; 2],
    lanes: [u32; 2],
) -> Family {
    let family = family(name, Nvidia(capabilities), unit(65536, local_kib, 32), lanes);
    Family { large_local_bytes: large_kib << 10, ..family }
}

/// The driver counts vector engines, which multiply 32 bits by only 16.
const fn intel(
    name: &'static str,
    names: &'static [&'static str],
    engines: u32,
    fp64_lanes: u32,
) -> Family {
    let unit = Unit { is_tight: true, ..unit(131072, 128, 16) };
    Family {
        counted_as: engines,
        product_steps: 2,
        ..family(name, Intel(names), unit, [128, fp64_lanes])
    }
}

pub const GEFORCE: Family = nvidia("GeForce RTX 30 and later", 86..=u32::MAX, [99, 100], [64, 2]);

/// The first row whose sign matches counts.
pub const FAMILIES: &[Family] = &[
    family("CPU", Cpu, unit(65536, 1 << 20, 32), [4, 4]),
    // These starve a group that others wait for: Sorensen and others, "Specifying and Testing GPU
    // Workgroup Progress Models", 2021.
    Family {
        is_fair: false,
        ..family("Apple and Arm", Named(&["apple", "mali-"]), unit(65536, 32, 32), [32, 0])
    },
    // These multiply only 16 bits by 16, and keep the pieces in registers. A P100 runs FP64.
    Family { product_steps: 3, ..nvidia("Pascal P100", 60..=60, [0, 64], [64, 32]) },
    Family {
        product_steps: 3,
        unit: Unit { is_hungry: true, ..unit(65536, 96, 32) },
        ..nvidia("Pascal and earlier", 0..=69, [0, 96], [128, 4])
    },
    nvidia("Volta", 70..=70, [96, 96], [64, 32]),
    nvidia("Turing", 71..=79, [64, 64], [64, 2]),
    nvidia("Ampere A100", 80..=80, [160, 164], [64, 32]),
    Family { is_measured: true, ..nvidia("Hopper", 90..=90, [160, 228], [64, 64]) },
    nvidia("Blackwell B200", 100..=100, [160, 228], [64, 64]),
    GEFORCE,
    family("Radeon VII", Amd(&["gfx906", "vega20"]), radeon(65536, 64), [64, 16]),
    family("CDNA", Amd(&["gfx908", "gfx90a", "gfx94", "gfx95"]), radeon(65536, 64), [64, 32]),
    family("Tahiti and Hawaii", Amd(&["tahiti", "hawaii"]), radeon(65536, 64), [64, 8]),
    // These drivers count pairs of compute units.
    family("RDNA 1 and 2", Amd(&["gfx10", "navi1", "navi2"]), radeon(131072, 32), [128, 8]),
    family("RDNA 3 and later", Amd(&["gfx1", "navi"]), radeon(131072, 32), [128, 4]),
    family("GCN", Amd(&[""]), radeon(65536, 64), [64, 4]),
    intel("Data Center GPU Max", &["gpu max"], 8, 128),
    intel("Arc B", &["arc(tm) b", "arc(tm) pro b"], 8, 8),
    intel("Arc A and integrated", &["graphics", "gpu"], 16, 0),
    family("NVIDIA's, under another driver", Vendor(0x10de), unit(65536, 64, 32), [64, 2]),
    // Few other vendors offer FP64 at all.
    family("other", Any, unit(65536, 64, 32), [32, 32]),
];
