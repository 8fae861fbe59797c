//! The choices that a user can make about how data is read.

use std::str::FromStr;

use crate::error::{ensure, error};
use crate::{Error, Result, TargetKind};

/// How a molecule's atoms and bonds become features.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AtomFeatures {
    /// The Open Graph Benchmark's nine categories for an atom and three for a bond.
    #[default]
    Ogb,
    /// One category for an atom (element, charge, explicit hydrogens) and one for a kekulised bond, as in the
    /// ZINC benchmark.
    Type,
}

impl FromStr for AtomFeatures {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "ogb" => Ok(Self::Ogb),
            "type" => Ok(Self::Type),
            _ => Err(error!("unknown atom features {name:?}: choose ogb or type")),
        }
    }
}

/// Settings for [`Dataset::open`](crate::Dataset::open). One that the data's layout has no use for is an error.
///
/// ```
/// use hyphal_data::{AtomFeatures, ReadOptions};
///
/// let options = ReadOptions::new().target("y").split_column("split").atom_features(AtomFeatures::Type);
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) smiles: Option<String>,
    pub(crate) targets: Vec<String>,
    pub(crate) target_kind: Option<TargetKind>,
    pub(crate) targets_optional: bool,
    pub(crate) split_column: Option<String>,
    pub(crate) ignored: Vec<String>,
    pub(crate) atom_features: Option<AtomFeatures>,
    pub(crate) seed: u64,
}

impl ReadOptions {
    /// Leaves every choice to the reader.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the column of SMILES.
    pub fn smiles(mut self, column: impl Into<String>) -> Self {
        self.smiles = Some(column.into());
        self
    }

    /// Adds a column to predict. In a TU dataset it is `graph_labels` or `graph_attributes`.
    pub fn target(mut self, column: impl Into<String>) -> Self {
        self.targets.push(column.into());
        self
    }

    /// Says what a table's targets are, instead of leaving it to their values.
    pub fn target_kind(mut self, kind: TargetKind) -> Self {
        self.target_kind = Some(kind);
        self
    }

    /// Reads a table whose target is unclear without targets, with a warning where there would be an error.
    pub fn targets_optional(mut self) -> Self {
        self.targets_optional = true;
        self
    }

    /// Names the column that puts each row in `train`, `validation` or `test`.
    pub fn split_column(mut self, column: impl Into<String>) -> Self {
        self.split_column = Some(column.into());
        self
    }

    /// Leaves out a column of a table, or a file of a TU dataset such as `node_attributes`.
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.ignored.push(column.into());
        self
    }

    /// Chooses the features of atoms and bonds.
    pub fn atom_features(mut self, features: AtomFeatures) -> Self {
        self.atom_features = Some(features);
        self
    }

    /// Seeds a generated dataset, and the validation rows drawn for a split column that names none.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Refuses every setting that was made but is not among the `used` flags.
    pub(crate) fn allow_only(&self, used: &[&str], layout: &str) -> Result<()> {
        let settings = [
            ("--smiles", self.smiles.is_some()),
            ("--target", !self.targets.is_empty()),
            ("--target-kind", self.target_kind.is_some()),
            ("--split-column", self.split_column.is_some()),
            ("--ignore", !self.ignored.is_empty()),
            ("--atom-features", self.atom_features.is_some()),
        ];
        for (flag, given) in settings {
            ensure!(!given || used.contains(&flag), "{flag} does not apply to {layout}");
        }
        Ok(())
    }
}
