//! Devices as users see and name them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sys::sensors::Sensors;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Gpu,
    Cpu,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct DeviceInfo {
    /// Counted from 0 over all platforms.
    pub index: usize,
    pub kind: DeviceKind,
    pub name: String,
    /// What AMD's drivers call the device, such as gfx1100, where `name` is the board's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chip: Option<String>,
    pub platform: String,
    /// Tells apart two platforms of one name.
    #[serde(default)]
    pub platform_index: usize,
    pub driver: String,
    /// Lower case, in the 8-4-4-4-12 form.
    pub uuid: Option<String>,
    /// Lower case, as in `0000:0c:00.0`.
    pub pci: Option<String>,
    pub fp64: bool,
    pub memory_bytes: u64,
    pub compute_units: u32,
    pub clock_mhz: u32,
    #[serde(default)]
    pub rating: Rating,
}

/// What a device can do. The better compares greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Rating {
    pub class: Class,
    /// In no unit.
    pub speed: u64,
    /// Whether its driver is a general one, which may list a card that the vendor's has too.
    pub general_driver: bool,
    /// Whether FP64 is the faster engine here.
    pub fast_fp64: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Emulator,
    Cpu,
    Integrated,
    #[default]
    Card,
}

impl DeviceInfo {
    /// What devices have in common that may share compiled kernels and tuning. A board's name
    /// alone is often just "AMD Radeon Graphics".
    pub fn model(&self) -> String {
        self.chip.as_ref().map_or(self.name.clone(), |chip| format!("{} ({chip})", self.name))
    }

    pub fn choice(&self) -> DeviceChoice {
        DeviceChoice::Index(self.index)
    }

    pub fn sensors(&self) -> Sensors<'_> {
        Sensors { uuid: self.uuid.as_deref(), pci: self.pci.as_deref() }
    }

    /// The device among `all` that is this card through its best driver, if that is another.
    pub fn better_listing<'a>(&self, all: &'a [Self]) -> Option<&'a Self> {
        all.iter().filter(|other| self.yields_to(other)).max_by_key(|other| other.driver_rank())
    }

    /// Whether `other` is the same card, through a better driver or an equal one listed earlier.
    fn yields_to(&self, other: &Self) -> bool {
        let is_same = match (&self.pci, &other.pci) {
            (Some(own), Some(others)) => own == others,
            _ if self.platform == other.platform => self.model() == other.model(),
            _ => self.rating.general_driver && self.name.contains(&other.name),
        };
        // The parts of a partitioned card have one address too, but also one platform.
        is_same
            && self.platform_index != other.platform_index
            && other.driver_rank() > self.driver_rank()
    }

    /// Among the drivers of one card, its maker's comes first.
    fn driver_rank(&self) -> impl Ord + use<> {
        (!self.rating.general_driver, self.rank())
    }

    /// The first of several equal cards wins.
    fn rank(&self) -> impl Ord + use<> {
        (self.rating, self.fp64, std::cmp::Reverse(self.index))
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "device {} ({})", self.index, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceChoice {
    /// The strongest GPU, else a CPU device.
    #[default]
    Best,
    Index(usize),
    /// A UUID, with or without NVIDIA's `GPU-`, or a PCI address, with or without its domain.
    Id(String),
}

impl DeviceChoice {
    /// `None` if any device would do and there is none.
    pub fn pick<'a>(&self, devices: &'a [DeviceInfo]) -> Result<Option<&'a DeviceInfo>> {
        let (found, name) = match self {
            Self::Best => return Ok(each_once(devices).max_by_key(|device| device.rank())),
            Self::Index(index) => (devices.iter().find(|d| d.index == *index), index.to_string()),
            Self::Id(id) => {
                let named = devices.iter().filter(|device| is_named(device, id));
                (named.max_by_key(|device| device.driver_rank()), format!("{id:?}"))
            }
        };
        let missing = || format!("there is no OpenCL device {name}; `lltest devices` lists them");
        found.map(Some).ok_or_else(|| Error::Input(missing()))
    }

    /// What `--device all` takes: each card once, through its best driver. Integrated GPUs count
    /// only where there is no card, and CPU devices only where there is no GPU.
    pub fn all(devices: &[DeviceInfo]) -> Vec<DeviceInfo> {
        let best = each_once(devices).map(|device| device.rating.class).max();
        each_once(devices).filter(|device| Some(device.rating.class) == best).cloned().collect()
    }
}

/// Leaves out each device that a better driver lists too.
fn each_once(devices: &[DeviceInfo]) -> impl Iterator<Item = &DeviceInfo> {
    devices.iter().filter(|device| device.better_listing(devices).is_none())
}

impl FromStr for DeviceChoice {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Ok(text.parse().map_or_else(|_| Self::Id(text.to_owned()), Self::Index))
    }
}

fn is_named(device: &DeviceInfo, id: &str) -> bool {
    let id = id.to_ascii_lowercase();
    let digits = |uuid: &str| uuid.trim_start_matches("gpu-").replace('-', "");
    device.uuid.as_deref().is_some_and(|uuid| digits(uuid) == digits(&id))
        || device
            .pci
            .as_deref()
            .and_then(pci_fields)
            .is_some_and(|pci| pci_fields(&id) == Some(pci))
}

/// Domain, bus, device and function.
fn pci_fields(address: &str) -> Option<[u32; 4]> {
    let fields = address.split([':', '.']).map(|field| u32::from_str_radix(field, 16).ok());
    match fields.collect::<Option<Vec<_>>>()?[..] {
        [bus, device, function] => Some([0, bus, device, function]),
        [domain, bus, device, function] => Some([domain, bus, device, function]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<DeviceInfo> {
        let device = |index, kind, compute_units: u32| DeviceInfo {
            index,
            kind,
            name: "card".into(),
            chip: None,
            platform: "platform".into(),
            platform_index: 0,
            driver: "1".into(),
            uuid: Some(format!("0000000{index}-aaaa-bbbb-cccc-dddddddddddd")),
            pci: Some(format!("0000:c{index}:00.0")),
            fp64: true,
            memory_bytes: 1 << 30,
            compute_units,
            clock_mhz: 1000,
            rating: Rating {
                class: if kind == DeviceKind::Gpu { Class::Card } else { Class::Cpu },
                speed: compute_units.into(),
                ..Rating::default()
            },
        };
        let gpu = DeviceKind::Gpu;
        vec![
            device(0, DeviceKind::Cpu, 256),
            device(1, gpu, 8),
            device(2, gpu, 64),
            device(3, gpu, 64),
        ]
    }

    #[test]
    fn the_default_is_the_first_of_the_strongest_gpus() {
        assert_eq!(DeviceChoice::Best.pick(&machine()).unwrap().unwrap().index, 2);
        assert_eq!(DeviceChoice::Best.pick(&[]), Ok(None));
    }

    #[test]
    fn all_means_the_gpus_and_else_the_cpu_and_keeps_the_parts_of_one_card() {
        let all = |devices| DeviceChoice::all(devices).iter().map(|d| d.index).collect::<Vec<_>>();
        let mut devices = machine();
        devices[3].pci = devices[2].pci.clone();
        assert_eq!((all(&devices), all(&devices[..1])), (vec![1, 2, 3], vec![0]));
    }

    #[test]
    fn devices_answer_to_every_usual_name() {
        let devices = machine();
        let pick = |name: &str| name.parse::<DeviceChoice>().unwrap().pick(&devices);
        for name in ["1", "c1:00.0", "00000000:C1:00.0", "GPU-00000001-aaaa-bbbb-cccc-dddddddddddd"]
        {
            assert_eq!(pick(name).unwrap().unwrap().index, 1, "{name}");
        }
        for name in ["4", "1:00.0", "card", ""] {
            assert_eq!(pick(name).unwrap_err().exit_status(), 2, "{name}");
        }
    }
}
