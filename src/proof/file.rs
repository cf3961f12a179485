//! The proof file: a text header, the final residue, and one middle residue per level.

use std::fmt;
use std::io::{Read, Seek, SeekFrom};

use rug::Integer;
use sha3::{Digest, Sha3_256};

use crate::error::{Error, Result};
use crate::factoring::factors::divides;
use crate::gimps::numbers::is_digits;
use crate::residue::{Exponent, Residue};

/// Far more than any list of known factors needs.
const MAX_HEADER_BYTES: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub exponent: Exponent,
    pub factors: Vec<Integer>,
    pub base: u32,
    pub power: u32,
    /// Bits in a challenge.
    pub hash_size: u32,
}

impl Header {
    /// The header that we write.
    pub fn new(exponent: Exponent, factors: &[Integer], power: u32) -> Self {
        Self { exponent, factors: factors.to_vec(), base: 3, power, hash_size: 64 }
    }

    /// The header at the start of `bytes`, and its length. A file that is wrong gives
    /// [`Error::Failed`]; one of a kind that we cannot judge, [`Error::Input`].
    pub fn parse(bytes: &[u8]) -> Result<(Self, usize)> {
        let mut rest = bytes;
        let mut field = |name: &str| {
            let end = rest.iter().position(|&byte| byte == b'\n')?;
            let value = str::from_utf8(rest[..end].strip_prefix(name.as_bytes())?).ok()?;
            rest = &rest[end + 1..];
            Some(value)
        };
        if field("PRP PROOF") != Some("") {
            return Err(invalid("it does not start with the line \"PRP PROOF\""));
        }
        if whole(field("VERSION="), "VERSION", 1, 2)? == 1 {
            return Err(unsupported("version 1 proofs"));
        }
        let hash_size = whole(field("HASHSIZE="), "HASHSIZE", 32, 64)?;
        let power = field("POWER=");
        if power.is_some_and(|power| power.contains('x')) {
            return Err(unsupported("proofs in several parts"));
        }
        let power = whole(power, "POWER", 1, 16)?;
        let base = whole(field("BASE=").or(Some("3")), "BASE", 3, u32::MAX)?;
        let number = field("NUMBER=").ok_or_else(|| invalid("its header has no NUMBER line"))?;
        let (exponent, factors) = parse_number(number)?;
        Ok((Self { exponent, factors, base, power, hash_size }, bytes.len() - rest.len()))
    }

    pub(super) fn check_factors(&self) -> Result<()> {
        let proper =
            self.factors.is_empty() || divides(&self.factors.iter().product(), self.exponent);
        proper.then_some(()).ok_or_else(|| invalid("its known factors do not divide the number"))
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "PRP PROOF\nVERSION=2\nHASHSIZE={}\nPOWER={}", self.hash_size, self.power)?;
        if self.base != 3 {
            writeln!(f, "BASE={}", self.base)?;
        }
        write!(f, "NUMBER=M{}", self.exponent)?;
        self.factors.iter().try_for_each(|factor| write!(f, "/{factor}"))?;
        writeln!(f)
    }
}

pub(super) fn invalid(reason: &str) -> Error {
    Error::Failed(format!("the proof is not valid: {reason}"))
}

fn unsupported(kind: &str) -> Error {
    Error::Input(format!("lltest cannot check {kind}"))
}

fn whole(text: Option<&str>, name: &str, least: u32, most: u32) -> Result<u32> {
    let value = text.filter(|text| is_digits(text)).and_then(|text| text.parse().ok());
    let missing = || invalid(&format!("its header has no {name} from {least} to {most}"));
    value.filter(|value| (least..=most).contains(value)).ok_or_else(missing)
}

/// `M<p>` or `2^<p>-1`, perhaps in brackets, and `/<factor>` for each known factor.
fn parse_number(text: &str) -> Result<(Exponent, Vec<Integer>)> {
    let mut parts = text.split('/');
    let number = parts.next().unwrap_or_default();
    let number = number.strip_prefix('(').and_then(|n| n.strip_suffix(')')).unwrap_or(number);
    let p = number.strip_prefix('M').or_else(|| number.strip_prefix("2^")?.strip_suffix("-1"));
    let p = p.ok_or_else(|| unsupported("proofs for numbers other than 2^p - 1"))?;
    let p = Exponent::new(whole(Some(p), "exponent", 5, u32::MAX)?.into())?;
    let factor = |text: &str| text.parse().ok().filter(|f: &Integer| is_digits(text) && *f > 1);
    let factors = parts.map(factor).collect::<Option<_>>();
    Ok((p, factors.ok_or_else(|| invalid("a known factor in its header is not a number"))?))
}

/// A proof that is read one residue at a time, since a whole one can take gigabytes.
pub struct Reader<R> {
    pub header: Header,
    source: R,
    body: u64,
}

impl<R: Read + Seek> Reader<R> {
    /// Checks the length, so that no header makes us allocate more than `source` holds.
    pub fn new(mut source: R) -> Result<Self> {
        let mut start = Vec::new();
        source.rewind().map_err(unreadable)?;
        source.by_ref().take(MAX_HEADER_BYTES).read_to_end(&mut start).map_err(unreadable)?;
        let (header, body) = Header::parse(&start)?;
        let expected = body as u64 + u64::from(header.power + 1) * header.exponent.bytes() as u64;
        match source.seek(SeekFrom::End(0)).map_err(unreadable)? {
            length if length == expected => Ok(Self { header, source, body: body as u64 }),
            length => Err(invalid(&format!("it has {length} bytes instead of {expected}"))),
        }
    }

    /// Residue 0 is the final one; the middles follow.
    pub fn residue(&mut self, index: u32) -> Result<Residue> {
        let mut bytes = vec![0; self.header.exponent.bytes()];
        let start = self.body + u64::from(index) * bytes.len() as u64;
        self.source.seek(SeekFrom::Start(start)).map_err(unreadable)?;
        self.source.read_exact(&mut bytes).map_err(unreadable)?;
        // A zero would turn the claim into 0 = 0, and prove anything.
        Residue::from_bytes(self.header.exponent, &bytes)
            .filter(|residue| !residue.is_zero())
            .ok_or_else(|| invalid(&format!("its residue {index} is zero or out of range")))
    }
}

fn unreadable(cause: std::io::Error) -> Error {
    Error::Storage(format!("cannot read the proof: {cause}"))
}

/// The chain of hashes that stands in for a verifier's random choices.
pub(super) struct Challenges([u8; 32]);

impl Challenges {
    pub fn new(last: &Residue) -> Self {
        Self(Sha3_256::digest(last.to_bytes()).into())
    }

    pub fn after(&mut self, middle: &Residue) -> u64 {
        self.0 =
            Sha3_256::new().chain_update(self.0).chain_update(middle.to_bytes()).finalize().into();
        u64::from_le_bytes(std::array::from_fn(|i| self.0[i]))
    }
}
