//! The files in which PRPLL and gpuowl keep a test.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fs, io};

use blake2::Blake2b;
use blake2::digest::Digest;
use blake2::digest::consts::U8;

use crate::files::{matching, read_start};
use crate::residue::{Exponent, Residue};

/// Their Gerbicz blocks divide this.
const MAX_BLOCK: u64 = 10_000;
const MAX_HEADER_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct SaveHeader {
    pub exponent: Exponent,
    pub iteration: u64,
    /// Run time so far. Older versions keep none.
    pub seconds: Option<f64>,
    /// `None` for LL.
    pub prp: Option<PrpFields>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrpFields {
    pub block: u64,
    /// Of the test's value, which the save does not hold.
    pub res64: u64,
    pub errors: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Save {
    pub header: SaveHeader,
    /// For LL the test's value; for PRP the Gerbicz product of all earlier blocks' first values.
    pub residue: Residue,
}

/// How a version guards its residue.
enum Guard {
    Nothing,
    CrcInFront,
    Crc(u32),
    Blake2(u64),
}

impl SaveHeader {
    /// The header at the start of a save.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Self::split(bytes).map(|(header, ..)| header)
    }

    fn split(bytes: &[u8]) -> Option<(Self, Guard, &[u8])> {
        let end = bytes.iter().take(MAX_HEADER_BYTES).position(|&byte| byte == b'\n')?;
        let words: Vec<&str> = str::from_utf8(&bytes[..end]).ok()?.split(' ').collect();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let crc = |text: &str| text.parse().ok().map(Guard::Crc);
        let (p, k, time, prp, guard) = match words[..] {
            ["OWL", "PRP", "13", p, k, block, res64, errors, time] => {
                (p, k, Some(time), Some((block, res64, errors)), Guard::CrcInFront)
            }
            ["OWL", "PRP", "12", p, k, block, res64, errors, sum] => {
                (p, k, None, Some((block, res64, errors)), crc(sum)?)
            }
            ["OWL", "PRP", "10" | "11", p, k, block, res64, errors, ..] => {
                (p, k, None, Some((block, res64, errors)), Guard::Nothing)
            }
            ["OWL", "LL", "13", p, k, time] => (p, k, Some(time), None, Guard::CrcInFront),
            ["OWL", "LL", "1", p, k, sum] => (p, k, None, None, crc(value(sum))?),
            ["OWL", "LL", "1", p, k, "0", hash] => (p, k, None, None, Guard::Blake2(hex(hash)?)),
            _ => return None,
        };
        let p = value(p);
        let p = p.strip_prefix("1*2^").and_then(|p| p.strip_suffix("-1")).unwrap_or(p);
        let prp = match prp {
            Some((block, res64, errors)) => Some(PrpFields {
                block: value(block).parse().ok().filter(|block| (1..=MAX_BLOCK).contains(block))?,
                res64: hex(value(res64))?,
                errors: value(errors).parse().ok()?,
            }),
            None => None,
        };
        let seconds = time.and_then(|time| value(time).parse().ok());
        let header = Self {
            exponent: Exponent::new(p.parse().ok()?).ok()?,
            iteration: value(k).parse().ok()?,
            seconds: seconds.filter(|seconds| (0.0..1e10).contains(seconds)),
            prp,
        };
        Some((header, guard, &bytes[end + 1..]))
    }

    /// The first line of a version 13 save.
    pub fn line(&self) -> String {
        let (p, k, time) = (self.exponent, self.iteration, self.seconds.unwrap_or(0.0));
        match self.prp {
            Some(PrpFields { block, res64, errors }) => format!(
                "OWL PRP 13 N=1*2^{p}-1 k={k} block={block} res64={res64:016x} err={errors} \
                 time={time:.6}\n"
            ),
            None => format!("OWL LL 13 N=1*2^{p}-1 k={k} time={time:.6}\n"),
        }
    }

    pub fn file_name(&self) -> String {
        let extension = if self.prp.is_some() { "prp" } else { "ll" };
        format!("{}-{:09}.{extension}", self.exponent, self.iteration)
    }

    /// Where PRPLL looks for this save in the run directory `dir`.
    pub fn path(&self, dir: &Path) -> PathBuf {
        let prefix = if self.prp.is_some() { "" } else { "ll-" };
        dir.join(format!("{prefix}{}", self.exponent)).join(self.file_name())
    }
}

/// What follows `name=`, or all of a bare field.
fn value(field: &str) -> &str {
    field.split_once('=').map_or(field, |(_, value)| value)
}

impl Save {
    /// An error is the reason why the save cannot be used.
    pub fn parse(bytes: &[u8]) -> Result<Self, &'static str> {
        let (header, guard, body) =
            SaveHeader::split(bytes).ok_or("its header is of no known version")?;
        let (p, k) = (header.exponent, header.iteration);
        let short = "it is cut short";
        let (guard, body) = match guard {
            Guard::CrcInFront => {
                let (crc, body) = body.split_first_chunk().ok_or(short)?;
                (Guard::Crc(u32::from_le_bytes(*crc)), body)
            }
            guard => (guard, body),
        };
        let body = body.get(..padded_bytes(p)).ok_or(short)?;
        let intact = match guard {
            Guard::Crc(crc) => crc32fast::hash(body) == crc,
            Guard::Blake2(hash) => {
                let numbers = [p.get(), k as u32].map(u32::to_le_bytes).concat();
                Blake2b::<U8>::new().chain_update(numbers).chain_update(body).finalize()
                    == hash.to_le_bytes()
            }
            _ => true,
        };
        let residue = Residue::from_bytes(p, body).filter(|residue| intact && !residue.is_zero());
        let residue = residue.ok_or("it is damaged")?;
        let on_block = header.prp.is_none_or(|prp| k.is_multiple_of(prp.block));
        if !on_block || !(1..u64::from(p.get()) - 2).contains(&k) {
            return Err("its iteration is not one that a test can resume from");
        }
        Ok(Self { header, residue })
    }

    /// In version 13.
    pub fn to_bytes(&self) -> Vec<u8> {
        [self.header.line().into_bytes(), proof_residue(&self.residue)].concat()
    }
}

/// The files in the run directory `dir` that are named as saves of a PRP or LL test, furthest
/// first. Each has its header, or the reason why it is of no use. A folder that cannot be listed
/// stands for its files.
pub fn files(
    dir: &Path,
    p: Exponent,
    prp: bool,
) -> Vec<(PathBuf, io::Result<Result<SaveHeader, String>>)> {
    let folders = [p.to_string(), format!("ll-{p}")].map(|folder| dir.join(folder));
    let paths = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|file| file.path());
    let describe = |path: PathBuf| {
        let name = path.file_name()?.to_str().filter(|_| !path.is_dir())?;
        // Only gpuowl's plain `.owl` leaves the kind of test to the header.
        let (stem, is_prp) = match name.split_once('.')? {
            (stem, "ll" | "ll.owl") => (stem, Some(false)),
            (stem, "prp") => (stem, Some(true)),
            (stem, "owl") => (stem, None),
            _ => return None,
        };
        let header = read_start(&path, MAX_HEADER_BYTES).map(|start| SaveHeader::parse(&start));
        let said = header.as_ref().ok().and_then(|header| Some(header.as_ref()?.prp.is_some()));
        let named = stem.split_once('-').map_or(stem, |(_, k)| k).parse::<u64>().ok();
        let named = named.filter(|_| stem != p.to_string());
        let judge = |header: Option<SaveHeader>| match (header, named) {
            (None, _) => Err("it is empty, damaged or of a later version".into()),
            (Some(header), _) if header.exponent != p || header.prp.is_some() != prp => {
                Err("its header is that of another test".into())
            }
            (Some(SaveHeader { iteration, .. }), Some(k)) if iteration != k => {
                Err(format!("its header says iteration {iteration}, and its name {k}"))
            }
            (Some(header), _) => Ok(header),
        };
        let header = header.map(judge);
        (is_prp.or(said).unwrap_or(true) == prp).then_some((path, header))
    };
    let mut files: Vec<_> = paths.filter_map(describe).collect();
    let own = &folders[usize::from(!prp)];
    if let Some(cause) = fs::read_dir(own).err().filter(|_| own.is_dir()) {
        files.push((own.clone(), Err(cause)));
    }
    files.sort_by_key(|(_, header)| {
        Reverse(header.iter().flatten().next().map_or(u64::MAX, |h| h.iteration))
    });
    files
}

/// Those of [`files`] that have a header.
pub fn saves(dir: &Path, p: Exponent, prp: bool) -> Vec<(PathBuf, SaveHeader)> {
    files(dir, p, prp)
        .into_iter()
        .filter_map(|(path, header)| Some((path, header.ok()?.ok()?)))
        .collect()
}

/// Saves of other programs that lltest cannot resume from: those of P-1, or else of a test.
pub fn unusable(dir: &Path, p: Exponent, pm1: bool) -> Vec<PathBuf> {
    let is_gpuowls = |name: &str| {
        pm1 && name.starts_with(&p.to_string()) && (name.contains(".p1") || name.contains(".p2"))
    };
    // Prime95 writes `m` or `p` before the exponent, Mlucas `p` too, and CUDALucas `c`.
    let letters = if pm1 { &["m"][..] } else { &["p", "c"] };
    let names = letters.iter().flat_map(|c| [format!("{c}{p}"), format!("{c}{:07}", p.get())]);
    let beside = names.map(|name| dir.join(name)).filter(|path| path.is_file());
    beside.chain(matching(&dir.join(p.to_string()), is_gpuowls)).collect()
}

/// Reads as much of a save as we use.
pub fn read(path: &Path, p: Exponent) -> io::Result<Vec<u8>> {
    read_start(path, MAX_HEADER_BYTES + proof_residue_bytes(p))
}

fn padded_bytes(p: Exponent) -> usize {
    p.bytes().next_multiple_of(4)
}

pub fn proof_folder(dir: &Path, p: Exponent) -> PathBuf {
    dir.join(p.to_string()).join("proof")
}

pub fn proof_residue_bytes(p: Exponent) -> usize {
    padded_bytes(p) + 4
}

/// PRPLL puts the CRC first, and gpuowl last.
pub fn parse_proof_residue(p: Exponent, bytes: &[u8]) -> Option<Residue> {
    let layouts =
        [bytes.split_first_chunk(), bytes.split_last_chunk().map(|(body, crc)| (crc, body))];
    let mut layouts = layouts.into_iter().flatten();
    let (_, body) = layouts.find(|(crc, body)| crc32fast::hash(body).to_le_bytes() == **crc)?;
    Residue::from_bytes(p, body)
}

/// In PRPLL's layout.
pub fn proof_residue(value: &Residue) -> Vec<u8> {
    let mut body = value.to_bytes();
    body.resize(padded_bytes(value.exponent()), 0);
    [&crc32fast::hash(&body).to_le_bytes(), &body[..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks a save of M9941 at iteration 1000 in each version, given its header.
    fn all_versions_open(residue: &Residue, prp: Option<PrpFields>, headers: &[&str]) {
        let with_crc = proof_residue(residue);
        for header in headers {
            let body = if header.contains(" 13 ") { &with_crc } else { &with_crc[4..] };
            let mut bytes = [header.as_bytes(), b"\n", body].concat();
            let save = Save::parse(&bytes).unwrap();
            assert_eq!((save.header.iteration, save.header.prp), (1000, prp), "{header}");
            assert_eq!(save.residue, *residue);
            assert_eq!(save.to_bytes() == bytes, header.contains(" 13 "));
            assert_eq!(Save::parse(&bytes[..bytes.len() - 1]), Err("it is cut short"));
            bytes[200] ^= 1;
            let unguarded = header.contains("PRP 10") || header.contains("PRP 11");
            assert_eq!(Save::parse(&bytes).is_ok(), unguarded, "{header}");
        }
    }

    #[test]
    fn prp_saves_of_every_version_open() {
        let p = Exponent::new(9941).unwrap();
        let (mut x, mut product) = (Residue::new(p, 3), Residue::new(p, 1));
        for _ in 0..5 {
            product = product.times(&x);
            x = (0..200).fold(x, |x, _| x.squared());
        }
        all_versions_open(
            &product,
            Some(PrpFields { block: 200, res64: 0xf58b_351f_c459_d867, errors: 2 }),
            &[
                "OWL PRP 13 N=1*2^9941-1 k=1000 block=200 res64=f58b351fc459d867 err=2 time=1.500000",
                "OWL PRP 12 9941 1000 200 f58b351fc459d867 2 3486693434",
                "OWL PRP 11 9941 1000 200 f58b351fc459d867 2 0 0 0 0 0",
                "OWL PRP 10 9941 1000 200 f58b351fc459d867 2",
            ],
        );
    }

    #[test]
    fn ll_saves_of_every_version_open() {
        let p = Exponent::new(9941).unwrap();
        let s = (0..1000).fold(Residue::new(p, 4), |s, _| s.squared().minus(&Residue::new(p, 2)));
        all_versions_open(
            &s,
            None,
            &[
                "OWL LL 13 N=1*2^9941-1 k=1000 time=1.500000",
                "OWL LL 1 E=9941 k=1000 CRC=401661256",
                "OWL LL 1 9941 1000 0 50956c1e36a3cec4",
            ],
        );
    }

    #[test]
    fn proof_residues_open_with_the_crc_at_either_end() {
        let value = Residue::new(Exponent::new(107).unwrap(), -5);
        let mut bytes = proof_residue(&value);
        for expected in [Some(&value), Some(&value), None] {
            assert_eq!(parse_proof_residue(value.exponent(), &bytes).as_ref(), expected);
            bytes.rotate_left(4);
        }
    }
}
