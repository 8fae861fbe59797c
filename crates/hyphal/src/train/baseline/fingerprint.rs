//! A perceptron on counts of each molecule's circular substructures, after Rogers and Hahn's
//! Extended-Connectivity Fingerprints (2010).

use hyphal_core::{Graph, Input, Random, Result, Scope, Tensor};
use hyphal_data::{Dataset, Features, Split};
use hyphal_nn::Mlp;
use hyphal_nn::model::Recipe;

use super::Scores;
use crate::task::Task;
use crate::train::candidate::MLP;
use crate::train::{Progress, Trainer};

pub(in crate::train) const FINGERPRINT: &str = "fingerprint";

const RADIUS: usize = 2;
const COLUMNS: usize = 2048;
const HIDDEN: usize = 128;
const MOST_EPOCHS: usize = 50;
const PATIENCE: usize = 10;

/// It trains for no more epochs than the model that it stands `beside`, and on the same loss.
pub(in crate::train) fn fingerprint(
    task: &Task,
    molecules: &Dataset,
    split: &Split,
    beside: &Recipe,
    seed: u64,
    observe: impl FnMut(&Progress),
) -> Result<Scores> {
    let count = molecules.graph().member_count();
    let lone_nodes = Graph::new(count, &[], &[])?.with_members((0..=count as u32).collect())?;
    let dataset = Dataset::builder(lone_nodes, counts(molecules)?).targets(task.targets().clone()).build()?;
    let model = |scope: &Scope, input: &Input| {
        let outputs = Mlp::new(&[HIDDEN, HIDDEN, task.outputs()]).dropout(0.2).apply(scope, input.nodes())?;
        input.graph().readout(hyphal_core::Reduce::Sum, &outputs)
    };
    let mut recipe = Recipe::new(MLP, task.problem())?;
    (recipe.epochs, recipe.patience) = (beside.epochs.min(MOST_EPOCHS), PATIENCE);
    (recipe.regression_loss, recipe.class_weights) = (task.objective(beside), beside.class_weights);
    let trainer = Trainer::for_task(&dataset, task.clone(), recipe).seed(seed);
    Ok(trainer.fit_observed(&model, split, observe)?.run.metrics)
}

/// For each molecule, the logarithm of how often each hashed surrounding of an atom occurs.
fn counts(molecules: &Dataset) -> Result<Features> {
    let (graph, mut atoms) = (molecules.graph(), hashes(molecules.node_features())?);
    let bonds = molecules.edge_features().map_or(Ok(vec![0; graph.edge_count()]), hashes)?;
    let (sources, destinations) = graph.edges();
    let mut shells = vec![atoms.clone()];
    for _ in 0..RADIUS {
        // A sum, so that the order of the neighbours doesn't matter.
        let mut heard = vec![0_u64; atoms.len()];
        for ((&source, &destination), &bond) in sources.iter().zip(&destinations).zip(&bonds) {
            let sum = &mut heard[destination as usize];
            *sum = sum.wrapping_add(mix(atoms[source as usize], bond));
        }
        atoms = atoms.iter().zip(heard).map(|(&own, heard)| mix(own, heard)).collect();
        shells.push(atoms.clone());
    }
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for ends in graph.member_offsets().windows(2) {
        let hashes = shells.iter().flat_map(|shell| &shell[ends[0] as usize..ends[1] as usize]);
        let mut found: Vec<u32> = hashes.map(|hash| (hash % COLUMNS as u64) as u32).collect();
        found.sort_unstable();
        for same in found.chunk_by(u32::eq) {
            columns.push(same[0]);
            values.push((same.len() as f32).ln_1p());
        }
        offsets.push(columns.len() as u32);
    }
    Ok(Features::numbers(Tensor::sparse(offsets, columns, values, COLUMNS)?)?)
}

/// A hash of each row.
fn hashes(features: &Features) -> Result<Vec<u64>> {
    let tensor = features.tensor();
    let entry =
        |hash, (column, value): (u32, f32)| mix(hash, u64::from(column) << 32 | u64::from(value.to_bits()));
    if let Some((offsets, columns, values)) = tensor.sparse_parts() {
        let row = |ends: &[u32]| {
            (ends[0] as usize..ends[1] as usize).map(|at| (columns[at], values[at])).fold(0, entry)
        };
        return Ok(offsets.windows(2).map(row).collect());
    }
    let values = tensor.to_vec::<f32>()?;
    Ok(values.chunks(features.width()).map(|row| (0..).zip(row.iter().copied()).fold(0, entry)).collect())
}

fn mix(a: u64, b: u64) -> u64 {
    Random::new(a).stream(b).next_u64()
}
