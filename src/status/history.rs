//! Finished work, whichever program did it, and whether AutoPrimeNet has sent it.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::primenet::AutoPrimeNet;
use crate::error::Result;
use crate::files::folder_of;
use crate::gimps::result::ResultLine;
use crate::gimps::{credit, results};
use crate::jobs::Options;

/// A result, with where it stands and whether it has been sent.
#[derive(Clone, Debug)]
pub struct Done {
    pub result: ResultLine,
    /// `None` without AutoPrimeNet.
    pub sent: Option<bool>,
    pub file: String,
}

impl Deref for Done {
    type Target = ResultLine;

    fn deref(&self) -> &ResultLine {
        &self.result
    }
}

pub struct History {
    /// Oldest first.
    pub results: Vec<Done>,
    /// Each file with lines that hold no result that we can read, and their number.
    pub unreadable: Vec<(PathBuf, usize)>,
    /// What keeps AutoPrimeNet from sending our results, in sentences.
    pub troubles: Vec<String>,
    /// A file with unsent results that AutoPrimeNet does not read, and one that it does.
    pub unread: Option<(PathBuf, PathBuf)>,
}

impl History {
    pub fn read(options: &Options) -> Result<Self> {
        let found = AutoPrimeNet::find(options);
        let folders = options
            .folders()
            .map(PathBuf::as_path)
            .chain(options.results.as_deref().map(folder_of));
        let mut files: Vec<_> =
            folders.flat_map(results::list).chain(options.results.clone()).collect();
        files.extend(found.iter().flat_map(AutoPrimeNet::results_files));
        let mut seen = HashSet::new();
        files.retain(|file| file.is_file() && seen.insert(crate::sys::real_path(file).ok()));
        // A result that has been sent may since have been deleted from its own file.
        files.sort_by_key(|file| is_receipt(file));
        let (mut all, mut first_in, mut sent) = (Vec::new(), HashMap::new(), HashSet::new());
        let mut unreadable = Vec::new();
        for (at, file) in files.iter().enumerate() {
            let (name, is_receipt) = (file.display().to_string(), is_receipt(file));
            let count = results::each(file, |line, result| {
                sent.extend(is_receipt.then(|| line.to_owned()));
                if *first_in.entry(line.to_owned()).or_insert(at) == at {
                    all.push((line.to_owned(), Done { result, sent: None, file: name.clone() }));
                }
            })?;
            unreadable.extend((count > 0).then(|| (file.clone(), count)));
        }
        // Until it has settings, AutoPrimeNet has never run.
        let running = found.as_ref().filter(|found| found.settings.is_some());
        let judge = |(line, done)| Done { sent: running.map(|_| sent.contains(&line)), ..done };
        let mut results: Vec<_> = all.into_iter().map(judge).collect();
        results.sort_by(|a, b| a.timestamp.cmp(&b.timestamp));

        let mut history = Self { results, unreadable, troubles: Vec::new(), unread: None };
        let has_unsent = |file: &PathBuf| {
            let name = file.display().to_string();
            history.unsent().any(|done| done.file == name)
        };
        history.unread = running.and_then(|found| {
            let unread = files.into_iter().find(|file| !found.reads(file) && has_unsent(file));
            Some((unread?, found.results_files().swap_remove(0)))
        });
        history.troubles =
            found.map(|found| found.troubles(history.has_sent_ours())).unwrap_or_default();
        Ok(history)
    }

    pub fn unsent(&self) -> impl Iterator<Item = &Done> {
        self.results.iter().filter(|done| done.sent == Some(false))
    }

    /// Whether AutoPrimeNet has been made to know our name, now or in an earlier version.
    pub fn has_sent_ours(&self) -> bool {
        self.results.iter().any(|done| done.is_ours() && done.sent == Some(true))
    }

    /// The number of results since the Unix time `since`, or of all, and about their credit.
    pub fn total(&self, since: Option<i64>) -> (usize, f64) {
        let counted = self.results.iter().filter(|done| since.is_none() || done.time() >= since);
        counted.fold((0, 0.0), |(count, sum), done| (count + 1, sum + credit::ghz_days(done)))
    }

    /// The results with a factor, the latest first.
    pub fn factors(&self) -> impl Iterator<Item = &Done> {
        self.results.iter().rev().filter(|done| !done.factors.is_empty())
    }

    /// The last result that calls a number prime, for each such number.
    pub fn primes(&self) -> Vec<&Done> {
        let mut seen = HashSet::new();
        let primes = self.results.iter().rev().filter(|done| done.is_prime());
        primes.filter(|done| seen.insert((done.exponent, &done.known_factors))).collect()
    }
}

fn is_receipt(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("results_sent"))
}
