//! The tuning file: the fastest plan found for each device, driver, number type and range of
//! lengths. It holds only hints, so what this release does not understand is kept and passed over.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choices::{Candidate, Choice};
use super::request::Request;
use crate::error::Result;
use crate::event::{Event, Observer};
use crate::files::{self, atomic};
use crate::opencl::{Device, kernels_digest};
use crate::plan::{Features, Like, Plan};

/// Version 1 had no `features` and no `like`.
const VERSION: u32 = 2;

const MOST_BYTES: usize = 1 << 24;

/// What a search was for. Cards of one model share their results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Key {
    device: String,
    driver: String,
    /// The name of a number type.
    engine: String,
    lengths: [u32; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    like: Option<Like>,
}

impl Key {
    fn new(device: &Device, choice: &Choice) -> Self {
        Self {
            device: device.info.model(),
            driver: device.info.driver.clone(),
            engine: choice.arithmetic.name.into(),
            lengths: choice.span(),
            like: device.profile.like,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Fastest {
    pub plan: String,
    /// `None` for those of an untuned run.
    pub features: Option<String>,
    pub us_per_iteration: f64,
}

#[derive(Serialize, Deserialize)]
struct TuningEntry {
    #[serde(flatten)]
    key: Key,
    /// `None` if no plan that was tried worked.
    fastest: Option<Fastest>,
    /// The labels of the plans that have had their trial, with the kernels of this digest.
    #[serde(default)]
    tried: Vec<String>,
    #[serde(default)]
    kernels: String,
}

/// What the trials of one number type have come to.
#[derive(Clone, Default)]
pub(super) struct Findings {
    /// With its microseconds for a squaring.
    pub fastest: Option<(Candidate, f64)>,
    pub tried: Vec<String>,
}

impl Findings {
    pub fn with_tried(mut self, mut labels: Vec<String>) -> Self {
        labels.retain(|label| !self.tried.contains(label));
        self.tried.extend(labels);
        self
    }

    /// With `candidate` as the fastest, if this `time` makes it so.
    pub fn with(self, candidate: &Candidate, time: f64) -> Self {
        let faster = self.fastest.filter(|(_, best)| *best <= time);
        Self { fastest: faster.or_else(|| Some((candidate.clone(), time))), ..self }
    }
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    entries: Vec<Value>,
}

pub(super) struct Tuning {
    path: Option<PathBuf>,
    entries: Vec<Value>,
}

fn read(path: &Path) -> std::result::Result<Vec<Value>, String> {
    let bytes = match files::read_start(path, MOST_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes.map_err(|error| error.to_string())?,
    };
    match serde_json::from_slice(&bytes).map_err(|error| error.to_string())? {
        Contents { version: 1..=VERSION, entries } => Ok(entries),
        Contents { version, .. } => Err(format!("version {version} is unknown")),
    }
}

impl Tuning {
    pub fn load(folder: Option<PathBuf>, observer: &dyn Observer) -> Self {
        let path = folder.map(|folder| folder.join("tuning.json"));
        let entries = |path: &PathBuf| {
            let ignore =
                |reason| observer.tell(Event::TuningIgnored { path: path.clone(), reason });
            read(path).map_err(ignore).ok()
        };
        Self { entries: path.as_ref().and_then(entries).unwrap_or_default(), path }
    }

    fn entry(&self, device: &Device, choice: &Choice) -> Option<TuningEntry> {
        let key = Key::new(device, choice);
        self.entries.iter().flat_map(TuningEntry::deserialize).find(|entry| entry.key == key)
    }

    /// A choice's remembered plan, if it is still one of those allowed, and its time.
    fn remembered(&self, device: &Device, choice: &Choice) -> Option<(Candidate, f64)> {
        let (fastest, profile) = (self.entry(device, choice)?.fastest?, &device.profile);
        let plan: Plan = fastest.plan.parse().ok()?;
        let features = match fastest.features {
            Some(text) => profile.effective(&plan, text.parse().ok()?),
            None => profile.suited(&plan, profile.usual()),
        };
        let [shortest, longest] = choice.span();
        let allowed = plan.arithmetic == choice.arithmetic
            && plan.fits(&profile.limits(features))
            && (shortest..=longest).contains(&plan.words());
        allowed.then_some((Candidate { plan, features }, fastest.us_per_iteration))
    }

    pub fn findings(&self, device: &Device, choice: &Choice) -> Findings {
        let entry = self.entry(device, choice).filter(|entry| entry.kernels == kernels_digest());
        let tried = entry.map(|entry| entry.tried).unwrap_or_default();
        Findings { fastest: self.remembered(device, choice), tried }
    }

    pub fn covers(&self, device: &Device, choice: &Choice) -> bool {
        self.entry(device, choice).is_some()
    }

    /// The fastest remembered plan of all these choices. For `plain` it must need no feature.
    pub fn fastest(
        &self,
        device: &Device,
        choices: &[Choice],
        plain: bool,
    ) -> Option<(Candidate, f64)> {
        let limits = device.profile.limits(Features::default());
        let remembered = choices.iter().filter_map(|choice| self.remembered(device, choice));
        let usable = remembered.filter(|(candidate, _)| !plain || candidate.plan.fits(&limits));
        usable.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// What `request` runs on: the fastest that is remembered, or else the most promising.
    pub fn best(&self, request: &Request, device: &Device, choices: &[Choice]) -> Candidate {
        let fastest = self.fastest(device, choices, request.plain).map(|(best, _)| best);
        let mut usable = fastest.iter().chain(choices.iter().flat_map(|choice| &choice.candidates));
        let best = usable.find(|next| !request.struck.contains(&next.label(&device.profile)));
        best.unwrap_or(&choices[0].candidates[0]).clone()
    }

    /// Replaces what is known of a choice. That holds here even if it cannot be saved.
    pub fn change(
        &mut self,
        device: &Device,
        choice: &Choice,
        change: impl FnOnce(Findings) -> Findings,
    ) -> Result<()> {
        // Another process may have tuned something else meanwhile.
        let on_disk = self.path.as_deref().and_then(|path| read(path).ok());
        on_disk.into_iter().flatten().for_each(|entry| self.put(entry));
        let Findings { fastest, tried } = change(self.findings(device, choice));
        let fastest = fastest.map(|(candidate, time)| Fastest {
            plan: candidate.plan.to_string(),
            features: Some(candidate.features.to_string()),
            us_per_iteration: time,
        });
        let (key, kernels) = (Key::new(device, choice), kernels_digest());
        self.put(serde_json::json!(TuningEntry { key, fastest, tried, kernels }));
        let contents = Contents { version: VERSION, entries: self.entries.clone() };
        let text = serde_json::to_string_pretty(&contents).expect("the entries are plain data");
        self.path.iter().try_for_each(|path| atomic::write(path, &[text.as_bytes(), b"\n"]))
    }

    fn put(&mut self, entry: Value) {
        let key = Key::deserialize(&entry).ok();
        self.entries
            .retain(|old| *old != entry && (key.is_none() || Key::deserialize(old).ok() != key));
        self.entries.push(entry);
    }
}
