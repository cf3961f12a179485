//! The bounds that a search can be asked to cover.

use super::MOST_BITS;
use crate::error::{Error, Result};
use crate::primality::Span;

impl Span {
    pub fn validate(self) -> Result<()> {
        let Self { from, to, .. } = self;
        Err(Error::Input(match (from, to) {
            (MOST_BITS.., _) => {
                format!("trial factoring ends at 2^{MOST_BITS}, so it cannot begin at 2^{from}")
            }
            _ if to > MOST_BITS => {
                format!("trial factoring ends at 2^{MOST_BITS}, so it cannot go to 2^{to}")
            }
            _ if to <= from => format!("the upper bound 2^{to} must be above the lower, 2^{from}"),
            _ => return Ok(()),
        }))
    }
}
