//! What a line of a work file asks for.

use serde::{Deserialize, Serialize};

use crate::factoring::Wish;
use crate::residue::Exponent;
use crate::trial::Span;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum Task {
    Ll {
        double_check: bool,
    },
    /// `factors` are decimal, as on the line.
    Prp {
        residue_type: u8,
        factors: Vec<String>,
    },
    Cert {
        squarings: u64,
    },
    /// `factors` are the known ones. With a `test`, it is that test's line which asks for P-1.
    Pm1 {
        wish: Wish,
        factors: Vec<String>,
        test: Option<Box<Task>>,
    },
    Trial(Span),
}

/// What a line asks for. The rest of the line may change while the job runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub exponent: Exponent,
    pub task: Task,
    /// PrimeNet's key.
    pub aid: Option<String>,
}

impl Assignment {
    /// Whether it has an ID, and `aid` is that.
    pub fn has_id(&self, aid: &Option<String>) -> bool {
        self.aid.iter().zip(aid).any(|(ours, theirs)| ours.eq_ignore_ascii_case(theirs))
    }

    /// Whether one line serves both. P-1 before a test has the test's line.
    pub fn is_same_work(&self, other: &Self) -> bool {
        let tasks = [self, other].map(|job| job.test_after_pm1().unwrap_or(&job.task));
        self.exponent == other.exponent
            && match tasks {
                [Task::Ll { .. }, Task::Ll { .. }] => true,
                [Task::Pm1 { wish: a, factors: f, .. }, Task::Pm1 { wish: b, factors: g, .. }] => {
                    (a.b1, a.b2, f) == (b.b1, b.b2, g)
                }
                [ours, theirs] => ours == theirs,
            }
    }

    pub fn test_after_pm1(&self) -> Option<&Task> {
        if let Task::Pm1 { test, .. } = &self.task { test.as_deref() } else { None }
    }
}
