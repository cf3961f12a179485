//! The certification of somebody's proof: squarings of a value that PrimeNet sends.

use std::path::PathBuf;

use sha3::{Digest, Sha3_256};

use super::options::Options;
use super::sequence;
use super::site::Site;
use super::work::{Finished, Remains, Work};
use crate::error::{Error, Result, Watched};
use crate::files::{disk, read_start};
use crate::gimps::result::ResultLine;
use crate::primality::{Job, Kind, Test};
use crate::residue::{Exponent, Residue};
use crate::rundir::names;

pub struct Cert {
    pub p: Exponent,
    pub squarings: u64,
}

impl Cert {
    /// The job, and the file of its start value, which is in the run directory or the pool.
    fn job(&self, options: &Options) -> Result<(Job, PathBuf)> {
        let (&Self { p, squarings }, name) = (self, names::cert(self.p));
        let mut paths = options.folders().map(|f| f.join(&name));
        let missing = || Error::Input(format!("its start value, the file {name}, is missing"));
        let path = paths.find(|path| path.exists()).ok_or_else(missing)?;
        let unusable = |why: String| Error::Input(format!("cannot use {}: {why}", path.display()));
        let bytes = read_start(&path, p.bytes() + 1).map_err(|e| unusable(e.to_string()))?;
        let start = Residue::from_bytes(p, &bytes)
            .filter(|start| bytes.len() == p.bytes() && !start.is_zero())
            .ok_or_else(|| unusable(format!("it is not a residue of {} bytes", p.bytes())))?;
        Ok((Job { exponent: p, test: Test::Cert { start, squarings } }, path))
    }
}

impl Work for Cert {
    fn kind(&self) -> Kind {
        Kind::Cert(0)
    }

    fn iterations(&self) -> u64 {
        self.squarings
    }

    /// A Cert is short, and somebody's result is waiting for it.
    fn is_urgent(&self) -> bool {
        true
    }

    fn is_answered_by(&self, result: &ResultLine) -> bool {
        result.worktype == self.kind().worktype()
            && result.squarings.is_none_or(|n| n == self.squarings)
    }

    fn check(&self, options: &Options) -> Result<()> {
        self.job(options)?.0.validate()
    }

    fn perform(&self, site: &Site) -> Watched<Option<Finished>> {
        let (job, path) = &self.job(site.options)?;
        let start = site.folder.load(job, site.observer)?;
        let lease = &mut site.settings.lease(self.p, site.observer);
        Ok(sequence::run(job, start, site, lease, &mut ())?.map(|(last, mut done)| {
            let mut digest = Sha3_256::digest(last.verified.value[0].to_bytes());
            digest.reverse();
            done.line.sha3_hash = Some(hex::encode(digest));
            done.line.squarings = Some(self.squarings);
            done.remains.cert = Some(site.options.place(path));
            done
        }))
    }

    fn clear(&self, site: &Site, remains: &Remains) -> Result<()> {
        site.retire(remains.kind, remains.keep)?;
        remains.cert.iter().try_for_each(|path| disk::remove(&site.options.dir.join(path)))
    }
}
