//! The order in which plans and their features are tried, and what has come of them so far.

use crate::device::Request;
use crate::device::choices::{Candidate, Choice};
use crate::device::tuning::{Findings, Tuning};
use crate::error::{Error, Result};
use crate::opencl::Device;
use crate::plan::{self, Feature, Features, Plan, Profile};

/// A number type this many times slower than another is not searched further.
const HOPELESS: f64 = 1.4;

/// The model tells two number types of one engine apart more surely than that.
const SURELY_SLOWER: f64 = 1.05;

/// Where the features are known to suit the family, this many plans come before any is switched.
const PLANS_FIRST: usize = 8;

/// Whether a number type would be far behind `lead` even with compute units as good as an H100's.
/// That spares a card with full-rate FP64 the long build of the integer kernels.
fn is_outclassed(choice: &Choice, choices: &[Choice], lead: f64) -> bool {
    let beats = |other: &Choice| {
        other.arithmetic.engine == choice.arithmetic.engine
            && other.guess * SURELY_SLOWER < choice.guess
    };
    choice.guess > HOPELESS * lead || lead.is_finite() && choices.iter().any(beats)
}

/// Whether some number type that might win has not been timed at this size.
pub fn is_due(device: &Device, choices: &[Choice], tuning: &Tuning) -> bool {
    let lead = tuning.fastest(device, choices, false).map_or(f64::INFINITY, |(_, time)| time);
    choices.iter().any(|c| !tuning.covers(device, c) && !is_outclassed(c, choices, lead))
}

/// The search among one number type's plans.
struct Branch {
    /// The likeliest with the features that tuning may add. Then those of its choice and, in turn
    /// with them, those that only unusual features allow.
    candidates: Vec<Candidate>,
    found: Findings,
}

impl Branch {
    fn new(choice: &Choice, profile: &Profile) -> Self {
        let mut candidates = choice.candidates.clone();
        let limits = profile.limits(profile.allowed);
        let mut bold = Vec::new();
        if limits != profile.limits(profile.usual()) {
            bold = plan::candidates(choice.arithmetic, &limits, &choice.lengths);
        }
        let bold = bold.iter().map(|plan| Candidate::suited(plan, profile, profile.allowed));
        let needs_more = |bold: &Candidate| choice.candidates.iter().all(|c| c.plan != bold.plan);
        for (rank, bold) in bold.filter(needs_more).enumerate() {
            candidates.insert(candidates.len().min(3 * rank + 2), bold);
        }
        // First use may have time for only one trial.
        let documented = Features::that(|f| profile.allowed.has(f) && f != Feature::LargeLocal);
        if profile.is_nvidia() && !profile.family.is_measured {
            let plans =
                plan::candidates(choice.arithmetic, &profile.limits(documented), &choice.lengths);
            let first = plans.first().map(|plan| Candidate::suited(plan, profile, documented));
            candidates.splice(..0, first);
        }
        Self { candidates, found: Findings::default() }
    }

    /// In turn, the fastest so far with a feature switched, and the next plan.
    fn next(&self, profile: &Profile) -> Option<Candidate> {
        let Findings { fastest, tried } = &self.found;
        let mut switched = fastest.iter().flat_map(|(Candidate { plan, features }, _)| {
            let all =
                Feature::ALL.map(|feature| profile.effective(plan, features.toggled(feature)));
            let fitting = all.into_iter().filter(|&all| plan.fits(&profile.limits(all)));
            fitting.map(|features| Candidate { plan: plan.clone(), features })
        });
        let switched = switched.find(|next| !tried.contains(&next.label(profile)));
        let plans: Vec<_> = tried.iter().filter_map(|label| Plan::in_label(label)).collect();
        // A plan may have failed only by its features. So until one works, each way to run it counts.
        let is_untried = |next: &&Candidate| match fastest {
            Some(_) => !plans.contains(&next.plan),
            None => !tried.contains(&next.label(profile)),
        };
        let plan = self.candidates.iter().find(is_untried);
        let plan = plan.map(|next| self.with_lessons(next, profile));
        let is_early = profile.family.is_measured && tried.len() < PLANS_FIRST;
        if is_early || tried.len().is_multiple_of(2) {
            plan.or(switched)
        } else {
            switched.or(plan)
        }
    }

    /// `next`, using the cache as the fastest does wherever a trial has changed that.
    fn with_lessons(&self, next: &Candidate, profile: &Profile) -> Candidate {
        let Some((fastest, _)) = &self.found.fastest else { return next.clone() };
        let untuned = profile.suited(&fastest.plan, profile.usual());
        let features = Features::that(|feature| {
            let is_lesson = matches!(feature, Feature::Hints | Feature::Warming)
                && fastest.features.has(feature) != untuned.has(feature);
            if is_lesson { fastest } else { next }.features.has(feature)
        });
        Candidate { plan: next.plan.clone(), features: profile.effective(&next.plan, features) }
    }
}

pub struct PlanSearch<'a> {
    pub request: &'a Request,
    pub device: &'a Device,
    choices: &'a [Choice],
    /// One for each of the choices.
    branches: Vec<Branch>,
}

impl<'a> PlanSearch<'a> {
    pub fn new(request: &'a Request, device: &'a Device, choices: &'a [Choice]) -> Self {
        let branches = choices.iter().map(|choice| Branch::new(choice, &device.profile)).collect();
        Self { request, device, choices, branches }
    }

    /// Goes on from where earlier searches have left off.
    pub fn recall(&mut self, tuning: &Tuning) {
        for (choice, branch) in self.choices.iter().zip(&mut self.branches) {
            branch.found = tuning.findings(self.device, choice);
        }
    }

    /// What has been found for the number type of `candidate`.
    pub fn findings(&mut self, candidate: &Candidate) -> &mut Findings {
        &mut self.branches[candidate.place_among(self.choices)].found
    }

    pub fn trials(&self) -> usize {
        self.branches.iter().map(|branch| branch.found.tried.len()).sum()
    }

    /// The least time so far, or infinity.
    fn lead(&self) -> f64 {
        let fastest = self.branches.iter().flat_map(|branch| &branch.found.fastest);
        fastest.map(|(_, time)| *time).fold(f64::INFINITY, f64::min)
    }

    /// The next trial, of the number type with the fewest among those that might win. Once it
    /// `is_late`, only one that has had none. It counts as tried from here on.
    pub fn next(&mut self, is_late: bool) -> Option<Candidate> {
        let (lead, profile) = (self.lead(), &self.device.profile);
        loop {
            let may_win = |(choice, branch): &(&Choice, &Branch)| match &branch.found.fastest {
                _ if is_late && !branch.found.tried.is_empty() => false,
                Some((_, own)) => *own < HOPELESS * lead,
                None => !is_outclassed(choice, self.choices, lead),
            };
            let open = self.choices.iter().zip(&self.branches).filter(may_win);
            let nexts =
                open.filter_map(|(_, own)| Some((own.found.tried.len(), own.next(profile)?)));
            let (_, candidate) = nexts.min_by_key(|(trials, _)| *trials)?;
            let label = candidate.label(profile);
            self.findings(&candidate).tried.push(label.clone());
            if !self.request.struck.contains(&label) {
                return Some(candidate);
            }
        }
    }

    /// A device on which nothing worked is not remembered, since it may be well next time.
    pub fn remember(&self, tuning: &mut Tuning) -> Result<()> {
        if self.lead().is_infinite() {
            return Err(Error::Device(format!("no plan worked on {}", self.device.info)));
        }
        let all = self.choices.iter().zip(&self.branches);
        let tried = all.filter(|(_, branch)| !branch.found.tried.is_empty());
        let saves =
            tried.map(|(choice, own)| tuning.change(self.device, choice, |_| own.found.clone()));
        saves.collect::<Vec<_>>().into_iter().collect()
    }
}
