//! A device as the planner sees it: what its driver reports, joined with what its family allows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::families::{FAMILIES, Family, GEFORCE, Limits, Sign};
use super::{EngineKind, Plan, Relay};

/// PCI vendor numbers, which is what OpenCL gives.
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

/// The first NVIDIA drivers whose PTX has `szext` (7.6), and 128-bit accesses that are indivisible
/// (8.3). The last is the first seen to build a kernel with more local memory than it reports.
const DRIVER_FOR_INSTRUCTIONS: u32 = 510;
const DRIVER_FOR_RELAY: u32 = 545;
const DRIVER_FOR_LARGE_LOCAL: u32 = 580;

/// What a driver says of a device.
#[derive(Clone, Debug, Default)]
pub struct Reported {
    pub is_cpu: bool,
    pub vendor: u32,
    /// For AMD the chip's, such as gfx906.
    pub name: String,
    pub driver: String,
    /// As in [`Sign::Nvidia`], where the driver is NVIDIA's own.
    pub capability: Option<u32>,
    pub fp64: bool,
    pub threads: u32,
    pub local_bytes: u32,
    pub buffer_bytes: u64,
    pub compute_units: u32,
}

/// Another family to plan, tune and build for, so that its paths can be timed on this device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Like {
    /// An RTX 30 or 40 card.
    Geforce,
    /// Plain OpenCL C, and the limits that the driver reports.
    Portable,
}

impl FromStr for Like {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let like =
            [Self::Geforce, Self::Portable].into_iter().find(|like| like.to_string() == text);
        like.ok_or("the families are geforce and portable")
    }
}

/// Ways to run a plan that are faster on some devices and slower on others. None changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Feature {
    /// Carries are handed over along several stretches of columns at once.
    Segments,
    /// The cache is told what to keep.
    Hints,
    /// Rows are loaded into the cache ahead of time.
    Warming,
    /// Many iterations run in one launch.
    Relay,
    /// Plans may use more local memory than the driver reports.
    LargeLocal,
}

impl Feature {
    /// The likeliest to pay first.
    pub const ALL: [Self; 5] =
        [Self::Hints, Self::Warming, Self::Relay, Self::Segments, Self::LargeLocal];
}

/// A set of features, written as their names with `+` between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(u8);

impl Features {
    pub fn that(is_in: impl Fn(Feature) -> bool) -> Self {
        Self(Feature::ALL.into_iter().filter(|&f| is_in(f)).map(|f| 1 << f as u8).sum())
    }

    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u8 & 1 == 1
    }

    pub fn toggled(self, feature: Feature) -> Self {
        Self(self.0 ^ 1 << feature as u8)
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = Feature::ALL.into_iter().filter(|&f| self.has(f)).map(<&str>::from);
        f.write_str(&names.collect::<Vec<_>>().join("+"))
    }
}

impl FromStr for Features {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let features =
            Self::that(|feature| text.split('+').any(|name| name == <&str>::from(feature)));
        (features.0.count_ones() as usize == text.split_terminator('+').count())
            .then_some(features)
            .ok_or(())
    }
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub family: &'static Family,
    pub like: Option<Like>,
    /// The compute capability, if the device takes NVIDIA's instructions, and else 0.
    pub capability: u32,
    /// The features that its instructions and its driver allow.
    pub allowed: Features,
    reported: Reported,
}

impl Profile {
    pub fn new(mut reported: Reported, like: Option<Like>) -> Self {
        let name = reported.name.to_lowercase();
        let is_named = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_of = |family: &&Family| match &family.sign {
            Sign::Cpu => reported.is_cpu,
            Sign::Nvidia(range) => reported.capability.is_some_and(|own| range.contains(&own)),
            Sign::Amd(parts) => reported.vendor == AMD && is_named(parts),
            Sign::Intel(parts) => reported.vendor == INTEL && is_named(parts),
            Sign::Named(parts) => is_named(parts),
            Sign::Vendor(vendor) => reported.vendor == *vendor,
            Sign::Any => true,
        };
        let mut family = FAMILIES.iter().find(is_of).expect("the last family takes any device");
        match like {
            Some(Like::Geforce) => {
                family = &GEFORCE;
                reported.local_bytes = reported.local_bytes.min(48 << 10);
            }
            Some(Like::Portable) | None => {}
        }
        let capability = reported.capability.filter(|_| like != Some(Like::Portable)).unwrap_or(0);
        let driver = reported.driver.split('.').next().and_then(|n| n.parse().ok()).unwrap_or(0);
        let is_nvidia = capability >= 50 && driver >= DRIVER_FOR_INSTRUCTIONS;
        let capability = if is_nvidia { capability } else { 0 };
        let allowed = Features::that(|feature| match feature {
            // A CPU's threads can be put aside mid-launch, and the others would spin meanwhile.
            Feature::Segments => family.is_fair && !reported.is_cpu,
            Feature::Hints => capability >= 80,
            Feature::Warming => is_nvidia,
            Feature::Relay => capability >= 70 && driver >= DRIVER_FOR_RELAY,
            Feature::LargeLocal => capability >= 70 && driver >= DRIVER_FOR_LARGE_LOCAL,
        });
        Self { family, like, capability, allowed, reported }
    }

    pub fn like(&self, like: Option<Like>) -> Self {
        Self::new(self.reported.clone(), like)
    }

    /// Whether the device takes the NVIDIA instructions of kernels/device.cl.
    pub fn is_nvidia(&self) -> bool {
        self.capability > 0
    }

    pub fn is_cpu(&self) -> bool {
        self.reported.is_cpu
    }

    /// Whether work-groups may wait for one another, as they do to hand carries over.
    pub fn hands_over(&self) -> bool {
        self.allowed.has(Feature::Segments)
    }

    /// The products of 32-bit integers in a cycle.
    pub fn products(&self) -> u64 {
        self.lanes(EngineKind::Ntt) / u64::from(self.family.product_steps)
    }

    /// The engine for a run that has not been tuned.
    pub fn engine(&self) -> EngineKind {
        let is_fast = self.reported.fp64 && self.family.has_fast_fp64();
        if is_fast { EngineKind::Fp64 } else { EngineKind::Ntt }
    }

    /// The operations in a cycle, of the kind that an engine needs.
    pub fn lanes(&self, engine: EngineKind) -> u64 {
        let family = self.family;
        let lanes = if engine == EngineKind::Fp64 { family.fp64_lanes } else { family.lanes };
        u64::from(self.reported.compute_units) * u64::from(lanes) / u64::from(family.counted_as)
    }

    /// The features of a run that has not been tuned, whatever its plan.
    pub fn usual(&self) -> Features {
        let is_usual = |feature| self.family.is_measured || feature == Feature::Segments;
        Features::that(|feature| self.allowed.has(feature) && is_usual(feature))
    }

    /// Those of `features` that are worth having for this plan, unless a measurement says otherwise.
    pub fn suited(&self, plan: &Plan, features: Features) -> Features {
        // Measured on an H100, whose cache holds 50 MB. A smaller number stays in it unasked, and
        // for a far larger one the hints only cost time. Warming costs the small primes 5%.
        let megabytes = plan.data_bytes() / 1_000_000;
        let limits = self.limits(features);
        let (relays, least) = match plan.relay(&limits) {
            Some(Relay::Counting { .. }) if plan.gains_by_counting(&limits) => (true, 0),
            Some(Relay::Counting { .. }) | None => (false, 28),
            Some(_) => (true, 40),
        };
        let suits = |feature| match feature {
            Feature::Relay => relays,
            Feature::Hints => (least..100).contains(&megabytes),
            Feature::Warming => megabytes >= 40 && plan.arithmetic.slices == 1,
            _ => true,
        };
        self.effective(plan, Features::that(|feature| features.has(feature) && suits(feature)))
    }

    /// Those of `features` that are allowed, and that change how this plan runs.
    pub fn effective(&self, plan: &Plan, features: Features) -> Features {
        let limits = self.limits(features);
        let reported = Limits { local_bytes: self.reported.local_bytes, ..limits };
        let matters = |feature| match feature {
            Feature::Segments => plan.segments(&limits) > 1,
            Feature::Hints => true,
            Feature::Warming => {
                plan.middle == 1 && !matches!(plan.relay(&limits), Some(Relay::Counting { .. }))
            }
            Feature::Relay => plan.relay(&limits).is_some(),
            Feature::LargeLocal => {
                !plan.fits(&reported) || plan.relay(&reported) != plan.relay(&limits)
            }
        };
        Features::that(|f| features.has(f) && self.allowed.has(f) && matters(f))
    }

    pub fn limits(&self, features: Features) -> Limits {
        let (reported, family) = (&self.reported, self.family);
        let has = |feature| features.has(feature) && self.allowed.has(feature);
        let large = if has(Feature::LargeLocal) { family.large_local_bytes } else { 0 };
        let local_bytes = reported.local_bytes.max(large);
        Limits {
            threads: reported.threads,
            local_bytes,
            buffer_bytes: reported.buffer_bytes,
            compute_units: (reported.compute_units / family.counted_as).max(1),
            unit: family.unit,
            relays: has(Feature::Relay),
        }
    }
}
