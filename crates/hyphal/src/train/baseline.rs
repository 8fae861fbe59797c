//! The scores that a model has to beat for the graph to have been of use.

use hyphal_core::{Graph, Result};
use hyphal_data::{Dataset, Split, TargetKind};
use hyphal_nn::model::{Model, ModelConfig, Recipe, Settings};

use crate::task::{Answers, Task};

/// The registry's name for the model that reads no edges.
pub(super) const MLP: &str = "mlp";

/// The name and test score of always giving the training set's commonest answer, or its mean.
pub(super) fn constant(task: &Task, dataset: &Dataset, split: &Split) -> Result<(&'static str, f64)> {
    let guess = Answers::of(task, dataset, split.train())?.best_guess()?;
    let score = Answers::of(task, dataset, split.test())?.score_constant(task.metric(), &guess)?;
    Ok((if task.targets().kind() == TargetKind::Numbers { "mean" } else { "majority" }, score.value()))
}

/// A perceptron, and the data with its edges taken out so that batching them costs nothing.
pub(super) struct Graphless {
    pub(super) dataset: Dataset,
    pub(super) model: Model,
    pub(super) recipe: Recipe,
}

impl Graphless {
    /// It follows its own recipe, but for no more epochs than the model that it stands beside, and on the
    /// same loss.
    pub(super) fn new(task: &Task, dataset: &Dataset, beside: &Recipe) -> Result<Self> {
        let graph = dataset.graph();
        let edgeless =
            Graph::new(graph.node_count(), &[], &[])?.with_members(graph.member_offsets().to_vec())?;
        let dataset = Dataset::builder(edgeless, dataset.node_features().clone())
            .targets(task.targets().clone())
            .build()?;
        let mut recipe = Recipe::new(MLP, task.problem())?;
        recipe.epochs = recipe.epochs.min(beside.epochs);
        recipe.regression_loss = task.objective(beside);
        let model = ModelConfig::new(MLP, task.problem(), &Settings::default())?.build()?;
        Ok(Self { dataset, model, recipe })
    }
}
