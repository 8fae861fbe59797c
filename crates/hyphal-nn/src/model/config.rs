use hyphal_core::{Activation, Error, Result};
use serde::{Deserialize, Serialize};

use super::{Features, Model, Prediction, Problem, Settings};
use crate::Norm;
use crate::registry::{self, Ability, LayerEntry};

const MOST_LAYERS: usize = 1024;
const MOST_HIDDEN: usize = 16_384;
const MOST_OUTPUT_HEADS: usize = 1024;

/// What surrounds a model's message-passing layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Frame {
    /// Only the layers; the last gives the outputs.
    Plain,
    /// An encoder, the layers, a pool for graph tasks, and a linear head.
    Encoded,
    /// As `Encoded`, with each layer added to its input.
    Residual,
    /// The input and every layer are pooled, and a linear head reads them all. Dropout is only before the
    /// head.
    Jumping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Architecture {
    pub frame: Frame,
    pub layers: usize,
    pub hidden: usize,
    pub heads: usize,
    pub output_heads: usize,
    pub activation: Activation,
    pub dropout: f64,
    pub input_dropout: f64,
    pub norm: Norm,
    pub pool: Option<String>,
}

/// All that defines a network but its parameters. It holds every default as a value, so that a saved one
/// builds the same network after the defaults have changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    name: String,
    pub(super) problem: Problem,
    pub(super) architecture: Architecture,
}

impl ModelConfig {
    /// The model called `name`, shaped for `problem` and then changed by `settings`.
    pub fn new(name: &str, problem: &Problem, settings: &Settings) -> Result<Self> {
        let entry = registry::model(name)?;
        Self::from_architecture(entry, (entry.presets)(problem.prediction).architecture, problem, settings)
    }

    fn from_architecture(
        entry: &LayerEntry,
        preset: Architecture,
        problem: &Problem,
        settings: &Settings,
    ) -> Result<Self> {
        let architecture = Architecture {
            frame: preset.frame,
            layers: settings.layers.unwrap_or(preset.layers),
            hidden: settings.hidden.unwrap_or(preset.hidden),
            heads: settings.heads.unwrap_or(preset.heads),
            output_heads: settings.output_heads.unwrap_or(preset.output_heads),
            activation: settings.activation.unwrap_or(preset.activation),
            dropout: settings.dropout.unwrap_or(preset.dropout),
            input_dropout: settings.input_dropout.unwrap_or(preset.input_dropout),
            norm: settings.norm.unwrap_or(preset.norm),
            pool: settings.pool.clone().or(preset.pool),
        };
        let config = Self { name: entry.name().into(), problem: problem.clone(), architecture };
        config.refuse_unused(entry, settings)?;
        config.check(entry)?;
        Ok(config)
    }

    /// The model's name in the [registry].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The network, which maps an input to a row for each node or each graph.
    pub fn build(&self) -> Result<Model> {
        let entry = registry::model(&self.name)?;
        self.check(entry)?;
        Model::new(entry, self)
    }

    /// The same network for another problem on features of the same form, and changed by `settings`.
    pub fn adapted(&self, problem: &Problem, settings: &Settings) -> Result<Self> {
        let entry = registry::model(&self.name)?;
        let mut own = self.architecture.clone();
        if (problem.prediction == Prediction::Graphs) != own.pool.is_some() {
            own.pool = (entry.presets)(problem.prediction).architecture.pool;
        }
        Self::from_architecture(entry, own, problem, settings)
    }

    /// The path of the parameters that give the outputs.
    pub fn output_path(&self) -> String {
        let Architecture { frame, layers, .. } = self.architecture;
        if frame == Frame::Plain { format!("convs.{}", layers.saturating_sub(1)) } else { "head".into() }
    }

    fn has_hidden_layer(&self) -> bool {
        self.architecture.frame != Frame::Plain || self.architecture.layers > 1
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(format!("model {}", self.name), cause)
    }

    fn refuse_unused(&self, entry: &LayerEntry, settings: &Settings) -> Result<()> {
        let attends = entry.has(Ability::Heads);
        let embeds = self.problem.nodes != Features::Numbers;
        let no_heads = (!attends).then_some("this model has no attention heads");
        let no_hidden = (!self.has_hidden_layer()).then_some("a model of one layer has no hidden layer");
        let has_head = (self.architecture.frame != Frame::Plain)
            .then_some("on this task the outputs come from a linear map, not from attention");
        let no_pool = (self.problem.prediction != Prediction::Graphs).then_some("only a graph task pools");
        let obstacles = [
            ("hidden", settings.hidden.is_some(), no_hidden.filter(|_| !embeds)),
            ("heads", settings.heads.is_some(), no_heads.or(no_hidden)),
            ("output-heads", settings.output_heads.is_some(), no_heads.or(has_head)),
            ("activation", settings.activation.is_some(), no_hidden),
            ("dropout", settings.dropout.is_some(), no_hidden.filter(|_| !attends)),
            ("norm", settings.norm.is_some(), no_hidden),
            ("pool", settings.pool.is_some(), no_pool),
        ];
        for (setting, given, obstacle) in obstacles {
            if let (true, Some(reason)) = (given, obstacle) {
                return Err(self.error(format!("`{setting}` would have no effect: {reason}")));
            }
        }
        Ok(())
    }

    /// Also guards configurations that were read from a file.
    fn check(&self, entry: &LayerEntry) -> Result<()> {
        let Architecture { layers, hidden, heads, output_heads, dropout, input_dropout, .. } =
            self.architecture;
        let counts = [
            ("layers", layers, MOST_LAYERS),
            ("hidden", hidden, MOST_HIDDEN),
            ("heads", heads, MOST_HIDDEN),
            ("output-heads", output_heads, MOST_OUTPUT_HEADS),
        ];
        for (setting, count, most) in counts {
            if !(1..=most).contains(&count) {
                return Err(self.error(format!("`{setting}` must be from 1 to {most}, not {count}")));
            }
        }
        for (setting, chance) in [("dropout", dropout), ("input-dropout", input_dropout)] {
            if !(0.0..1.0).contains(&chance) {
                return Err(self.error(format!("`{setting}` must be at least 0 and below 1, not {chance}")));
            }
        }
        if self.has_hidden_layer() && !hidden.is_multiple_of(heads) {
            let cause =
                format!("`hidden` is the total over all heads, and {heads} heads do not divide {hidden}");
            return Err(self.error(cause));
        }
        if self.problem.outputs == 0 {
            return Err(self.error("it needs at least one output"));
        }
        if entry.has(Ability::EdgeFeatures) && self.problem.edges.is_none() {
            return Err(self.error("it needs edge features, and the data has none"));
        }
        if self.architecture.frame == Frame::Plain && self.problem.prediction == Prediction::Graphs {
            return Err(
                self.error("its last layer gives the outputs of nodes, so it can't serve a graph task")
            );
        }
        match (&self.architecture.pool, self.problem.prediction == Prediction::Graphs) {
            (Some(pool), true) => registry::pool(pool).map(drop),
            (None, false) => Ok(()),
            _ => Err(self.error("a graph task needs a pool, and no other can have one")),
        }
    }
}
