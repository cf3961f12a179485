//! What the self-test runs on each kind of device.

use crate::engine::EngineKind::{self, Fp64, Gmp, Ntt};
use crate::engine::{DeviceInfo, DeviceKind};
use crate::residue::Exponent;

/// Where first-time tests stand, and the exponent of the largest known prime.
const WAVEFRONT: u32 = 136_279_841;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Planned,
    /// With the middle pass, which otherwise only the longest transforms have.
    Middle,
    /// The kernels that a run falls back on.
    Plain,
}

/// An exponent of residues.tsv, and the kernels to run it on.
#[derive(Clone, Copy)]
pub struct Case {
    pub engine: EngineKind,
    pub exponent: Exponent,
    pub layout: Layout,
}

pub struct Sizes {
    /// Those that take longest come first.
    pub cases: Vec<Case>,
    /// Small enough for a whole test.
    pub proof: Exponent,
    pub speed: Exponent,
    pub burn_in: Exponent,
    pub memory_bytes: u64,
    /// The most memory that a burn-in fills.
    pub burn_in_bytes: u64,
    /// Whether the checks have their full size, as they do on a GPU.
    pub is_full: bool,
}

fn exponent(p: u32) -> Exponent {
    Exponent::new(p.into()).expect("the self-test's exponents are in range")
}

const ON_GPU: &[(EngineKind, u32, Layout)] = &[
    (Fp64, 1_154_422_469, Layout::Planned),
    (Ntt, WAVEFRONT, Layout::Planned),
    (Ntt, 1_001_467, Layout::Middle),
    (Ntt, 88019, Layout::Planned),
    (Fp64, 337_615_277, Layout::Planned),
    (Fp64, WAVEFRONT, Layout::Planned),
    (Fp64, 16_323_773, Layout::Planned),
    (Fp64, 4_521_557, Layout::Plain),
    (Fp64, 1_001_467, Layout::Middle),
    (Fp64, 88019, Layout::Planned),
    (Gmp, 22679, Layout::Planned),
];

const ON_CPU: &[(EngineKind, u32, Layout)] = &[
    (Ntt, 22679, Layout::Planned),
    (Fp64, 4_521_557, Layout::Planned),
    (Fp64, 1_001_467, Layout::Middle),
    (Fp64, 22679, Layout::Planned),
    (Gmp, 22679, Layout::Planned),
];

impl Sizes {
    /// Cases for `engine` alone, if it is given. `quick` keeps to one tiny exponent.
    pub fn new(device: &DeviceInfo, engine: Option<EngineKind>, quick: bool) -> Self {
        let usual = engine.unwrap_or(if device.rating.fast_fp64 { Fp64 } else { Ntt });
        let tiny = [(usual, 9973, Layout::Middle), (usual, 9973, Layout::Planned)];
        let (cases, [proof, speed, burn_in], memory_bytes) = match device.kind {
            _ if quick => (&tiny[..], [9973; 3], 4 << 20),
            DeviceKind::Cpu => (ON_CPU, [22679, WAVEFRONT, 1_001_467], 256 << 20),
            DeviceKind::Gpu => (ON_GPU, [88019, WAVEFRONT, WAVEFRONT], 32 << 30),
        };
        let is_full = !quick && device.kind == DeviceKind::Gpu;
        // Several cases share the device, and each takes some 3 bytes for each bit.
        let fits = |p: u32| p <= WAVEFRONT || 12 * u64::from(p) <= device.memory_bytes;
        let wanted = |kind| match engine {
            Some(engine) => kind == engine,
            None => kind != Fp64 || device.fp64,
        };
        // Where the integer engine is the usual one it takes FP64's cases, and leaves it its small ones.
        let swaps = is_full && usual == Ntt;
        let cases = cases.iter().filter_map(|&(kind, p, layout)| match kind {
            Fp64 if swaps => Some((Ntt, p, layout)),
            Ntt if swaps => (p < WAVEFRONT).then_some((Fp64, p, layout)),
            _ => Some((kind, p, layout)),
        });
        let cases = cases.filter(|&(kind, p, _)| wanted(kind) && fits(p));
        Self {
            cases: cases
                .map(|(engine, p, layout)| Case { engine, exponent: exponent(p), layout })
                .collect(),
            proof: exponent(proof),
            speed: exponent(speed),
            burn_in: exponent(burn_in),
            memory_bytes: memory_bytes.min(device.memory_bytes / 2),
            burn_in_bytes: if device.kind == DeviceKind::Gpu { u64::MAX } else { memory_bytes },
            is_full,
        }
    }
}
