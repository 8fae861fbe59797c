use hyphal_core::{Input, Layer, Result, Scope, Tensor};

use super::config::{Architecture, Frame};
use super::{Features, ModelConfig, Prediction, Problem};
use crate::registry::{self, Ability, LayerEntry, LayerSettings};
use crate::{Embedding, Linear};

/// A network built from a [`ModelConfig`].
///
/// Parameters: `node_encoder` and `edge_encoder` where it has them, `convs.0`, `norms.0`, `convs.1` and so
/// on, and `head` unless the last layer gives the outputs.
pub struct Model {
    problem: Problem,
    architecture: Architecture,
    reads_edges: bool,
    hidden_layer: Box<dyn Layer>,
    output_layer: Box<dyn Layer>,
    pool: Option<Box<dyn Layer>>,
}

impl Model {
    pub(super) fn new(entry: &LayerEntry, config: &ModelConfig) -> Result<Self> {
        let ModelConfig { mut problem, architecture, .. } = config.clone();
        let Architecture { hidden, heads, output_heads, dropout, activation, norm, .. } = architecture;
        if matches!(problem.prediction, Prediction::Links | Prediction::Edges) {
            problem.outputs = hidden;
        }
        let inner = LayerSettings { width: hidden, heads, concat: true, dropout, activation, norm };
        let last = LayerSettings { width: problem.outputs, heads: output_heads, concat: false, ..inner };
        Ok(Self {
            reads_edges: entry.has(Ability::EdgeFeatures),
            hidden_layer: (entry.build)(&inner),
            output_layer: (entry.build)(&last),
            pool: architecture.pool.as_deref().map(registry::pool).transpose()?.map(|pool| pool.layer()),
            problem,
            architecture,
        })
    }

    /// What the head or the last layer reads: a vector for each node, or for each graph in a graph task.
    pub fn embed(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let Architecture { frame, layers, .. } = self.architecture;
        let encoded = self.encode(scope, input)?;
        match frame {
            Frame::Jumping => self.jump(scope, encoded),
            _ => {
                let hidden = self.blocks(scope, layers - usize::from(frame == Frame::Plain), encoded)?;
                self.read_out(&scope.at("pool"), &hidden)
            }
        }
    }

    /// Turns the features into what the first layer reads.
    fn encode(&self, scope: &Scope, input: &Input) -> Result<Input> {
        let Architecture { frame, hidden, input_dropout, .. } = self.architecture;
        let (node_scope, input) = (scope.at("node_encoder"), &input.to_device(scope.device())?);
        let nodes = match &self.problem.nodes {
            Features::Categories(counts) => Embedding::new(counts, hidden)
                .apply(&node_scope, input.nodes())?
                .dropout(input_dropout, &node_scope)?,
            Features::Numbers => {
                let kept = input.nodes().dropout(input_dropout, &node_scope)?;
                match frame {
                    Frame::Plain | Frame::Jumping => kept,
                    Frame::Encoded | Frame::Residual => Linear::new(hidden).apply(&node_scope, &kept)?,
                }
            }
        };
        let encoded = input.with_nodes(nodes);
        let Some(edges) = input.edges().filter(|_| self.reads_edges) else { return Ok(encoded) };
        let edge_scope = scope.at("edge_encoder");
        Ok(encoded.with_edges(match &self.problem.edges {
            Some(Features::Categories(counts)) => Embedding::new(counts, hidden).apply(&edge_scope, edges)?,
            _ => Linear::new(hidden).apply(&edge_scope, edges)?,
        }))
    }

    /// One hidden layer with all that follows it, in the order that the engine fuses into one pass.
    fn block(&self, scope: &Scope, index: usize, input: &Input) -> Result<Input> {
        let Architecture { frame, norm, activation, dropout, .. } = self.architecture;
        let norm_scope = scope.at("norms").at(index);
        let x = self.hidden_layer.forward(&scope.at("convs").at(index), input)?;
        let x = norm.apply(&norm_scope, &x)?.activate(activation)?;
        Ok(input.with_nodes(match frame {
            Frame::Jumping => x,
            Frame::Plain | Frame::Encoded => x.dropout(dropout, &norm_scope)?,
            Frame::Residual => x.dropout(dropout, &norm_scope)?.add(input.nodes())?,
        }))
    }

    fn blocks(&self, scope: &Scope, count: usize, input: Input) -> Result<Input> {
        (0..count).try_fold(input, |state, index| self.block(scope, index, &state))
    }

    /// A row for each graph or each node, as the task has it.
    fn read_out(&self, scope: &Scope, state: &Input) -> Result<Tensor> {
        match &self.pool {
            Some(pool) => pool.forward(scope, state),
            None => state.nodes().to_dense(),
        }
    }

    /// The readouts of the input and of every layer, side by side.
    fn jump(&self, scope: &Scope, mut state: Input) -> Result<Tensor> {
        let mut readouts = vec![self.read_out(&scope.at("pools").at(0), &state)?];
        for index in 0..self.architecture.layers {
            state = self.block(scope, index, &state)?;
            readouts.push(self.read_out(&scope.at("pools").at(index + 1), &state)?);
        }
        Tensor::concat(&readouts.iter().collect::<Vec<_>>(), 1)
    }
}

impl Layer for Model {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let Architecture { frame, layers, dropout, .. } = self.architecture;
        let (head, head_scope) = (Linear::new(self.problem.outputs), scope.at("head"));
        match frame {
            Frame::Plain => {
                let hidden = self.blocks(scope, layers - 1, self.encode(scope, input)?)?;
                self.output_layer.forward(&scope.at("convs").at(layers - 1), &hidden)
            }
            Frame::Encoded | Frame::Residual => head.apply(&head_scope, &self.embed(scope, input)?),
            Frame::Jumping => {
                head.apply(&head_scope, &self.embed(scope, input)?.dropout(dropout, &head_scope)?)
            }
        }
    }
}
