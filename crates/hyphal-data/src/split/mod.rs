//! Training, validation and test sets.

mod ordered;
mod random;

pub(crate) use random::draw_validation;

use crate::error::{ensure, error};
use crate::{Level, Result};

/// Three sets of nodes, listed edges or graphs: none is empty, and no id appears twice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    unit: Level,
    train: Vec<u32>,
    validation: Vec<u32>,
    test: Vec<u32>,
}

impl Split {
    /// A split with the given ids. [`Dataset::check_split`](crate::Dataset::check_split) holds it against a dataset.
    pub fn new(unit: Level, train: Vec<u32>, validation: Vec<u32>, test: Vec<u32>) -> Result<Self> {
        let mut split = Self { unit, train, validation, test };
        for ids in [&mut split.train, &mut split.validation, &mut split.test] {
            ids.sort_unstable();
        }
        let (sets, unit) = (split.sets(), unit.name());
        for (at, (set, ids)) in sets.iter().enumerate() {
            ensure!(!ids.is_empty(), "the {set} set is empty");
            if let Some(pair) = ids.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(error!("{unit} {} is in the {set} set twice", pair[0]));
            }
            for (other, others) in &sets[..at] {
                if let Some(id) = ids.iter().find(|id| others.binary_search(id).is_ok()) {
                    return Err(error!("{unit} {id} is in both the {other} set and the {set} set"));
                }
            }
        }
        Ok(split)
    }

    /// Whether the ids are nodes, listed edges or graphs.
    pub fn unit(&self) -> Level {
        self.unit
    }

    /// The ids to learn from, ascending.
    pub fn train(&self) -> &[u32] {
        &self.train
    }

    /// The ids to choose a model by, ascending.
    pub fn validation(&self) -> &[u32] {
        &self.validation
    }

    /// The ids to report on, ascending.
    pub fn test(&self) -> &[u32] {
        &self.test
    }

    pub(crate) fn sets(&self) -> [(&'static str, &[u32]); 3] {
        [("training", &self.train), ("validation", &self.validation), ("test", &self.test)]
    }
}

fn check_shares(validation: f64, test: f64) -> Result<()> {
    ensure!(
        validation > 0.0 && test > 0.0 && validation + test < 1.0,
        "the validation and test shares must be above 0 and sum to less than 1, not {validation} and {test}"
    );
    Ok(())
}
