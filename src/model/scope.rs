//! How much of what has a cluster's tags a sweep takes.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::quoted;

/// Which of a cluster's resources are swept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// What the controllers made, and everything else that is tagged as owned by the cluster.
    Owned,
    /// Only what the cluster's controllers made.
    #[default]
    Controllers,
}

impl Scope {
    /// Whether a sweep in this scope takes what `other` is the narrowest scope for.
    pub fn includes(self, other: Self) -> bool {
        self == Self::Owned || other == Self::Controllers
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "owned" => Ok(Self::Owned),
            "controllers" => Ok(Self::Controllers),
            _ => Err(format!("{} is not owned or controllers", quoted(text))),
        }
    }
}
