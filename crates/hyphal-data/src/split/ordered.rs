//! Splits whose test set is unlike the training set, as later data will be.

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;

use super::check_shares;
use crate::error::{ensure, error, quoted};
use crate::{Dataset, Level, Result, Split, UNLABELLED, molecule};

impl Split {
    /// Trains on the earliest rows, validates on the next, and tests on the latest. `validation` and `test` are shares,
    /// which are met as nearly as they can be with all rows of one time in one set. A row with no time is in none.
    pub fn by_time(dataset: &Dataset, validation: f64, test: f64) -> Result<Self> {
        check_shares(validation, test)?;
        let unit = dataset.split_unit();
        let times = dataset.times(unit);
        let times = times
            .ok_or_else(|| error!("a split by time needs --time, with a time for each {}", unit.name()))?;
        let time = |id: &u32| times[*id as usize];
        let mut ids = labelled(dataset)?;
        ids.retain(|id| !time(id).is_nan());
        ids.sort_by(|a, b| time(a).total_cmp(&time(b)));
        let cuts: Vec<usize> = (1..ids.len()).filter(|&at| time(&ids[at - 1]) < time(&ids[at])).collect();
        ensure!(cuts.len() >= 2, "a split by time needs at least 3 different times");
        let nearest = |cuts: &[usize], share: f64| {
            let wanted = (share * ids.len() as f64).round() as usize;
            (0..cuts.len()).min_by_key(|&at| cuts[at].abs_diff(wanted)).unwrap_or_default()
        };
        let second = 1 + nearest(&cuts[1..], 1.0 - test);
        let (first, second) = (cuts[nearest(&cuts[..second], 1.0 - test - validation)], cuts[second]);
        Self::new(unit, ids[..first].to_vec(), ids[first..second].to_vec(), ids[second..].to_vec())
    }

    /// Keeps the molecules of each Bemis-Murcko scaffold in one set, with the commonest scaffolds in the training set,
    /// as in MoleculeNet (Wu et al. 2018). `validation` and `test` are shares.
    pub fn by_scaffold(dataset: &Dataset, validation: f64, test: f64) -> Result<Self> {
        check_shares(validation, test)?;
        let smiles = dataset.smiles().ok_or_else(|| error!("a split by scaffold needs a table of SMILES"))?;
        let ids = labelled(dataset)?;
        let scaffold = |&id: &u32| {
            let smiles = smiles.get(id);
            molecule::scaffold(&smiles)
                .map_err(|cause| error!("{} has no scaffold: {cause}", quoted(&smiles)))
        };
        let scaffolds: Vec<_> = ids.par_iter().map(scaffold).collect();
        let mut groups: HashMap<String, Vec<u32>> = HashMap::new();
        for (scaffold, &id) in scaffolds.into_iter().zip(&ids) {
            groups.entry(scaffold?).or_default().push(id);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        let count = groups.len();
        ensure!(count >= 3, "a split by scaffold needs at least 3 scaffolds, and there are {count}");
        groups.sort_unstable_by_key(|group| Reverse((group.len(), group[0])));

        let mut sets: [Vec<u32>; 3] = Default::default();
        let [most_trained, most_untested] =
            [1.0 - test - validation, 1.0 - test].map(|share| share * ids.len() as f64);
        for (group, left) in groups.into_iter().zip((0..count).rev()) {
            let trained = sets[0].len() + group.len();
            let empty = sets.iter().filter(|set| set.is_empty()).count();
            let set = match sets.iter().position(Vec::is_empty) {
                Some(set) if set == 0 || left < empty => set,
                _ if trained as f64 <= most_trained => 0,
                _ if (trained + sets[1].len()) as f64 <= most_untested => 1,
                _ => 2,
            };
            sets[set].extend(group);
        }
        let [train, validation, test] = sets;
        Self::new(Level::Graph, train, validation, test)
    }
}

/// The ids that a split may name: those with a target, or all if there are no targets.
fn labelled(dataset: &Dataset) -> Result<Vec<u32>> {
    let strata = dataset.targets().map(|_| dataset.strata()).transpose()?;
    let all = 0..dataset.count(dataset.split_unit()) as u32;
    Ok(all.filter(|&id| strata.as_ref().is_none_or(|strata| strata[id as usize] != UNLABELLED)).collect())
}
