//! Changes to a whole dataset.

mod node_ids;
mod normalize;
mod undirected;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use hyphal_core::Rows;
use serde::{Deserialize, Serialize};

use crate::error::{error, listed};
use crate::{Dataset, Entry, Error, Features, Result};
pub(crate) use node_ids::KnownNodes;

/// A change to a dataset, made by [`Dataset::transformed`]. It parses from, and prints as, its name in
/// [`transforms`](crate::transforms).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Transform {
    /// Divides each node's features by the sum of their absolute values. A row of zeros stays as it is.
    RowNormalize,
    /// Adds the reverse of each edge that has none, with the same weight and features.
    Undirected,
    /// Gives each node a feature of its own, from which a model learns a vector for it. A saved model knows the nodes
    /// by their ids.
    NodeIds,
}

pub(crate) const TRANSFORMS: [(Entry, Transform); 3] = [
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
    (
        Entry {
            name: "node-ids",
            paper: "Kipf and Welling 2016",
            summary: "gives each node a feature of its own, so that a vector is learnt for it",
        },
        Transform::NodeIds,
    ),
];

impl Transform {
    pub(crate) fn apply(self, dataset: Dataset) -> Result<Dataset> {
        let change = || {
            let mut dataset = match self {
                Self::RowNormalize => dataset,
                Self::Undirected => undirected::add_reverses(dataset)?,
                Self::NodeIds => node_ids::assign_columns(dataset)?,
            };
            dataset.nodes = self.of_nodes(dataset.nodes.clone(), &dataset)?.with_rows(Rows::Nodes);
            Arc::make_mut(&mut dataset.preprocessing).transforms.push(self);
            dataset.notes.push(format!("transformed by {self}"));
            Ok(dataset)
        };
        change().map_err(|cause: Error| error!("{self}: {cause}"))
    }

    /// Its change to the features of the dataset's nodes, which is made again whenever they are.
    pub(crate) fn of_nodes(self, features: Features, dataset: &Dataset) -> Result<Features> {
        match self {
            Self::RowNormalize => normalize::normalized(&features),
            Self::Undirected => Ok(features),
            Self::NodeIds => node_ids::append(&features, dataset),
        }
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
