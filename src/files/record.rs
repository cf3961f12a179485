//! Small JSON files that carry state from one process to the next.
//!
//! A record is one object on one line. Its first field is `version`. From version 2 its last is
//! `sha256`, the hash of all that comes before that field's comma.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{atomic, read_start};
use crate::error::{Error, Result};

const VERSION: u32 = 2;
const MAX_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    pub version: u32,
    #[serde(flatten)]
    pub content: T,
}

fn seal(open: &[u8]) -> String {
    format!(",\"sha256\":\"{}\"}}\n", hex::encode(Sha256::digest(open)))
}

pub enum Stored<T> {
    Missing,
    Sealed(T),
    /// Version 1, which has no hash.
    Unsealed(T),
    Damaged,
}

pub fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(&Versioned { version: VERSION, content });
    let mut open = json.map_err(|cause| Error::storage("write", path, &cause.into()))?;
    open.pop();
    atomic::replace(path, &[&open, seal(&open).as_bytes()])
}

/// A later release's record is an error.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Stored<T>> {
    #[derive(Deserialize)]
    struct Head {
        version: Option<u32>,
        sha256: Option<String>,
    }
    let bytes = match read_start(path, MAX_BYTES) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Stored::Missing),
        bytes => bytes.map_err(|cause| Error::storage("read", path, &cause))?,
    };
    let (open, end) = bytes.split_at(bytes.len().saturating_sub(seal(&[]).len()));
    let content = serde_json::from_slice(&bytes);
    match serde_json::from_slice(&bytes) {
        Ok(Head { version: None | Some(1), sha256: None }) => {
            Ok(content.map_or(Stored::Damaged, Stored::Unsealed))
        }
        Ok(Head { version: Some(later), .. }) if later > VERSION => Err(Error::later(path)),
        _ if end == seal(open).as_bytes() => {
            content.map(Stored::Sealed).or(Err(Error::later(path)))
        }
        _ => Ok(Stored::Damaged),
    }
}
