//! The requests that are sent to a game's program.

use std::collections::BTreeMap;

use mage_core::Split;
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub(super) enum Request<'a> {
    Hello {
        /// Always 1, since a program of that protocol may refuse any other number.
        protocol: u32,
        protocols: &'a [u32],
    },
    Reset {
        id: u64,
        task: u32,
        split: Split,
        seat: usize,
        chance: u32,
        opponent: u32,
        /// Absent in protocol 1.
        #[serde(flatten)]
        context: Option<ResetContext<'a>>,
    },
    Step {
        id: u64,
        action: &'a str,
    },
    Bounds {
        opponents: &'a BTreeMap<&'static str, f64>,
        seats: Vec<usize>,
    },
}

/// What protocol 2 adds to a reset.
#[derive(Serialize)]
pub(super) struct ResetContext<'a> {
    pub meta: u64,
    pub episode: usize,
    pub opponent_name: Option<&'a str>,
    pub person: bool,
    /// The meta-episodes that have been dropped since the last reset.
    pub closed: Vec<u64>,
}

impl Request<'_> {
    pub fn op(&self) -> &'static str {
        match self {
            Self::Hello { .. } => "hello",
            Self::Reset { .. } => "reset",
            Self::Step { .. } => "step",
            Self::Bounds { .. } => "bounds",
        }
    }
}
