//! Changes to a whole dataset.

mod normalize;
mod undirected;

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::error::{error, listed};
use crate::{Dataset, Entry, Error, Result};

/// A change to a dataset, made by [`Dataset::transformed`]. It parses from, and prints as, its name in
/// [`transforms`](crate::transforms).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transform {
    /// Divides each node's features by the sum of their absolute values. A row of zeros stays as it is.
    RowNormalize,
    /// Adds the reverse of each edge that has none, with the same weight and features.
    Undirected,
}

pub(crate) const TRANSFORMS: [(Entry, Transform); 2] = [
    (
        Entry {
            name: "row-normalize",
            paper: "Kipf and Welling 2017",
            summary: "divides each node's features by the sum of their absolute values",
        },
        Transform::RowNormalize,
    ),
    (
        Entry {
            name: "undirected",
            paper: "Fey and Lenssen 2019",
            summary: "adds the reverse of each edge that has none, with the same weight and features",
        },
        Transform::Undirected,
    ),
];

impl Transform {
    pub(crate) fn apply(self, dataset: Dataset) -> Result<Dataset> {
        let changed = match self {
            Self::RowNormalize => normalize::rows(dataset),
            Self::Undirected => undirected::add_reverses(dataset),
        };
        let mut dataset = changed.map_err(|cause| error!("{self}: {cause}"))?;
        dataset.notes.push(format!("transformed by {self}"));
        Ok(dataset)
    }
}

impl FromStr for Transform {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = TRANSFORMS.iter().find(|(entry, _)| entry.name == name).map(|&(_, transform)| transform);
        let names = || listed(TRANSFORMS.iter().map(|(entry, _)| entry.name));
        found.ok_or_else(|| error!("unknown transform {name:?}: choose from {}", names()))
    }
}

impl Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entries = TRANSFORMS.iter().filter(|(_, transform)| transform == self);
        entries.try_for_each(|(entry, _)| f.write_str(entry.name))
    }
}
