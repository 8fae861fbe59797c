use hyphal_core::{Error, Heterogeneous, Init, Input, Layer, Result, Scope, Tensor};

use super::{Architecture, Features, Frame, ModelConfig, Prediction, Problem};
use crate::embedding::one_hot;
use crate::loss::gini;
use crate::registry::{Ability, Body, Family, LayerEntry, LayerSettings, PoolEntry};
use crate::{DropEdge, Embedding, Linear, Norm, VirtualNode};

/// The networks of pairs embed more categories than this, since every pair would have a column for each.
const MOST_ONE_HOT: usize = 256;

/// A network built from a [`ModelConfig`].
///
/// Parameters: `node_encoder` and `edge_encoder` where it has them, `convs.0`, `norms.0`, `convs.1` and so
/// on, and `head` unless the last layer gives the outputs.
pub struct Model {
    entry: &'static LayerEntry,
    pub(crate) pool: Option<&'static PoolEntry>,
    pub(crate) problem: Problem,
    pub(crate) architecture: Architecture,
}

impl Model {
    pub(super) fn new(entry: &'static LayerEntry, config: &ModelConfig) -> Result<Self> {
        let ModelConfig { mut problem, architecture, .. } = config.clone();
        if matches!(problem.prediction, Prediction::Links | Prediction::Edges) {
            problem.outputs = architecture.hidden;
        }
        Ok(Self { entry, pool: config.pool()?, problem, architecture })
    }

    /// What the head or the last layer reads: a vector for each node, or for each graph in a graph task.
    pub fn embed(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        self.embed_hiding(scope, input, None)
    }

    /// [`Self::embed`] with one learned row, `pretext.mask`, in place of the features of each node that has a 1 in the column
    /// `hidden`. Predicting those features is the pre-training of Hu et al. 2020.
    pub fn embed_masked(&self, scope: &Scope, input: &Input, hidden: &Tensor) -> Result<Tensor> {
        self.embed_hiding(scope, input, Some(hidden))
    }

    /// The same layers without the pool, so that [`Self::embed`] gives a row for each node.
    pub fn of_nodes(&self) -> Result<Self> {
        let pools_inside = self.pool.is_some_and(|pool| pool.body().is_some());
        let has_nodes = self.entry.serves(Prediction::NodesOfManyGraphs)
            || self.entry.serves(Prediction::Nodes)
            || self.has(Ability::Positions);
        if self.architecture.frame == Frame::Plain || pools_inside || !has_nodes {
            let cause =
                "it has no last layer with a vector for each node, so it can't be pre-trained by masking";
            return Err(Error::new(format!("model {}", self.entry.name()), cause));
        }
        Ok(Self {
            pool: None,
            problem: self.problem.clone(),
            architecture: self.architecture.clone(),
            ..*self
        })
    }

    /// The input as the first layer gets it.
    #[doc(hidden)]
    pub fn encoded(&self, scope: &Scope, input: &Input) -> Result<Input> {
        self.encode(scope, input, None)
    }

    fn embed_hiding(&self, scope: &Scope, input: &Input, hidden: Option<&Tensor>) -> Result<Tensor> {
        let Architecture { frame, layers, .. } = self.architecture;
        self.after_encoding(scope, input, hidden, |scope: &Scope, encoded: &Input| {
            match (self.body(), frame) {
                (Some(body), _) => body(self, scope, encoded),
                (None, Frame::Plain) => self.blocks(scope, layers - 1, encoded.clone())?.nodes().to_dense(),
                (None, _) => self.stack(scope, encoded.clone()),
            }
        })
    }

    /// Runs `layers` on the encoded input, for each relation if the graph has types that they know nothing of.
    fn after_encoding(
        &self,
        scope: &Scope,
        input: &Input,
        hidden: Option<&Tensor>,
        layers: impl Layer,
    ) -> Result<Tensor> {
        if self.problem.typed && !self.entry.is_perceptron() && input.graph().schema().is_none() {
            return Err(Error::new("model", "it is for a graph with types, and this one has none"));
        }
        let encoded = self.encode(scope, input, hidden)?;
        if !self.entry.is_converted(&self.problem) {
            return layers.forward(scope, &encoded);
        }
        let settings = self.settings(0);
        let converted = Heterogeneous::new(layers).reduce(settings.relation_reduce());
        settings
            .count("relation-bases")
            .into_iter()
            .fold(converted, Heterogeneous::bases)
            .forward(scope, &encoded)
    }

    fn body(&self) -> Option<Body> {
        self.entry.body.or(self.pool.and_then(PoolEntry::body))
    }

    pub(crate) fn has(&self, ability: Ability) -> bool {
        self.entry.has(ability)
    }

    pub(crate) fn reads_edges(&self) -> bool {
        self.entry.reads_edges(&self.architecture.options)
    }

    /// For the hidden layer after `depth` others.
    pub(crate) fn settings(&self, depth: usize) -> LayerSettings<'_> {
        let Architecture { hidden, heads, dropout, activation, norm, ref options, .. } = self.architecture;
        LayerSettings {
            width: hidden,
            heads,
            concat: true,
            dropout,
            activation,
            norm: norm.inside_layers(),
            depth,
            options,
            problem: &self.problem,
        }
    }

    /// The hidden layer after `depth` others.
    pub(crate) fn layer(&self, depth: usize) -> Box<dyn Layer> {
        (self.entry.build)(&self.settings(depth))
    }

    /// Turns the features into what the first layer reads.
    fn encode(&self, scope: &Scope, input: &Input, masked: Option<&Tensor>) -> Result<Input> {
        let Architecture { frame, hidden, input_dropout, drop_edge, .. } = self.architecture;
        let input = DropEdge::new(drop_edge).apply(scope, &input.to_device(scope.device())?)?;
        let node_scope = scope.at("node_encoder");
        // On the diagonal of the pairs, an embedding's many large numbers would drown the adjacency matrix.
        let is_raw =
            |counts: &[usize]| self.has(Ability::AllPairs) && counts.iter().sum::<usize>() <= MOST_ONE_HOT;
        let nodes = match &self.problem.nodes {
            Features::Categories(counts) if is_raw(counts) => {
                one_hot(counts, scope, input.nodes())?.dropout(input_dropout, &node_scope)?
            }
            Features::Mixed(counts) if is_raw(counts) => input.nodes().dropout(input_dropout, &node_scope)?,
            Features::Categories(counts) => Embedding::new(counts, hidden)
                .apply(&node_scope, input.nodes())?
                .dropout(input_dropout, &node_scope)?,
            Features::Mixed(counts) => Embedding::new(counts, hidden)
                .apply_mixed(&node_scope, input.nodes())?
                .dropout(input_dropout, &node_scope)?,
            Features::Numbers => {
                let kept = input.nodes().dropout(input_dropout, &node_scope)?;
                // Each type's columns are apart, so no relation should have a weight for all of them.
                let encodes = frame.encodes() || (self.problem.typed && !self.entry.is_perceptron());
                if encodes { Linear::new(hidden).apply(&node_scope, &kept)? } else { kept }
            }
        };
        let nodes = masked.into_iter().try_fold(nodes, |nodes, masked| {
            let mask = scope.at("pretext").parameter("mask", &[1, nodes.width()], Init::Constant(0.0))?;
            nodes.to_dense()?.masked_fill(masked, 0.0)?.add(&masked.matmul(&mask)?)
        })?;
        let input = if self.entry.has(Ability::Initial) {
            // What every layer reads again is a hidden layer's output, and not a linear map of the features.
            let initial = nodes.activate(self.architecture.activation)?;
            input.with_nodes(initial.dropout(self.architecture.dropout, &node_scope)?).with_initial(initial)
        } else {
            input.with_nodes(nodes)
        };
        self.encode_edges(&scope.at("edge_encoder"), input)
    }

    fn encode_edges(&self, scope: &Scope, input: Input) -> Result<Input> {
        let (entry, hidden) = (self.entry, self.architecture.hidden);
        let Some(edges) = input.edges().filter(|_| self.reads_edges()) else { return Ok(input) };
        Ok(input.with_edges(match (&self.problem.edges, entry.has(Ability::RawEdgeFeatures)) {
            (Some(Features::Categories(counts)), true) => one_hot(counts, scope, edges)?,
            (Some(Features::Categories(counts)), false) => {
                Embedding::new(counts, hidden).apply(scope, edges)?
            }
            (_, true) => edges.clone(),
            (_, false) => Linear::new(hidden).apply(scope, edges)?,
        }))
    }

    /// One hidden layer with all that follows it, in the order that the engine fuses into one pass.
    pub(crate) fn block(&self, scope: &Scope, index: usize, input: &Input) -> Result<Input> {
        let Architecture { frame, layers, hidden, heads, norm, activation, dropout, .. } = self.architecture;
        let is_half = frame == Frame::Cnn && index == 0 && layers > 1;
        let width = if is_half { hidden.div_ceil(2).next_multiple_of(heads) } else { hidden };
        let layer = (self.entry.build)(&LayerSettings { width, ..self.settings(index) });
        let norm_scope = scope.at("norms").at(index);
        let x = layer.forward(&scope.at("convs").at(index), input)?;
        let x = norm.forward(&norm_scope, &input.with_nodes(x))?.activate(activation)?;
        Ok(input.with_nodes(match frame {
            Frame::Jumping | Frame::Cnn => x,
            Frame::Residual => x.dropout(dropout, &norm_scope)?.add(input.nodes())?,
            _ => x.dropout(dropout, &norm_scope)?,
        }))
    }

    pub(crate) fn blocks(&self, scope: &Scope, count: usize, input: Input) -> Result<Input> {
        (0..count).try_fold(input, |state, index| self.block(scope, index, &state))
    }

    /// A row for each graph or each node, as the task has it.
    pub(crate) fn read_out(&self, scope: &Scope, state: &Input) -> Result<Tensor> {
        match self.pool {
            Some(pool) => (pool.build)(&self.settings(self.architecture.layers)).forward(scope, state),
            None => state.nodes().to_dense(),
        }
    }

    /// All the blocks, and what the head reads of them.
    fn stack(&self, scope: &Scope, mut state: Input) -> Result<Tensor> {
        let Architecture { frame, layers, jump, virtual_node, dropout, .. } = self.architecture;
        // One graph gives a batch norm only one row.
        let norm = if self.problem.prediction == Prediction::Graphs { Norm::Batch } else { Norm::Layer };
        let hub = VirtualNode::new().norm(norm).dropout(dropout);
        let (mut shared, mut kept) = (None, Vec::from_iter((frame == Frame::Jumping).then(|| state.clone())));
        for index in 0..layers {
            if virtual_node {
                let next = hub.gather(&scope.at("virtual_node").at(index), &state, shared.as_ref())?;
                state = hub.spread(&state, shared.insert(next))?;
            }
            state = self.block(scope, index, &state)?;
            kept.extend((jump.is_some() || frame == Frame::Jumping).then(|| state.clone()));
        }
        if frame == Frame::Jumping {
            let readouts =
                kept.iter().enumerate().map(|(at, state)| self.read_out(&scope.at("pools").at(at), state));
            return Tensor::concat(&readouts.collect::<Result<Vec<_>>>()?.iter().collect::<Vec<_>>(), 1);
        }
        if let Some(jump) = jump {
            state = state.with_nodes(
                jump.apply(&scope.at("jump"), &kept.iter().map(Input::nodes).collect::<Vec<_>>())?,
            );
        }
        self.read_out(&scope.at("pool"), &state)
    }

    /// What the head reads of each edge: its two ends, and but for the suite's models its own features.
    fn of_edges(&self, scope: &Scope, input: &Input, vectors: &Tensor) -> Result<Tensor> {
        let Architecture { hidden, activation, suite, .. } = self.architecture;
        let (input, linear) = (input.to_device(scope.device())?, Linear::new(hidden));
        let from = linear.apply(&scope.at("source"), vectors)?;
        let to = linear.bias(false).apply(&scope.at("destination"), vectors)?;
        let ends = input.graph().map_edges(|edge| edge.source(&from) + edge.destination(&to))?;
        let (scope, own) = (scope.at("features"), input.edges().filter(|_| !suite));
        let own = own.map(|own| match &self.problem.edges {
            Some(Features::Categories(counts)) => Embedding::new(counts, hidden).apply(&scope, own),
            _ => linear.bias(false).apply(&scope, own),
        });
        own.transpose()?.iter().try_fold(ends, |ends, own| ends.add(own))?.activate(activation)
    }

    fn head(&self, scope: &Scope, mut x: Tensor) -> Result<Tensor> {
        let Architecture { frame, hidden, head_layers, activation, dropout, gini: strength, suite, .. } =
            self.architecture;
        for index in 1..head_layers {
            let scope = scope.at("before_head").at(index - 1);
            let width = if suite { (x.width() / 2).max(1) } else { hidden };
            x = Linear::new(width).apply(&scope, &x)?.activate(activation)?.dropout(dropout, &scope)?;
        }
        let scope = scope.at("head");
        if matches!(frame, Frame::Jumping | Frame::Cnn) && head_layers == 1 {
            x = x.dropout(dropout, &scope)?;
        }
        let map = Linear::new(self.problem.outputs).parameters(&scope, x.width())?;
        if strength > 0.0 {
            scope.add_loss(&gini(&map.weight)?.scale(-strength)?.shift(strength)?)?;
        }
        x.linear(&map.weight, map.bias.as_ref())
    }
}

impl Layer for Model {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let Architecture { frame, layers, output_heads, .. } = self.architecture;
        let of_pairs = matches!(self.problem.prediction, Prediction::Links | Prediction::Edges);
        match (frame, self.body()) {
            (Frame::Plain, Some(_)) => self.embed(scope, input),
            // The head of the pairs reads the vectors that its own loss has shaped, or that the suite's layers give.
            _ if of_pairs && (self.entry.family() != Family::Network || self.architecture.suite) => {
                self.embed(scope, input)
            }
            _ if self.problem.prediction == Prediction::EdgesOfManyGraphs => {
                self.head(scope, self.of_edges(&scope.at("edge_head"), input, &self.embed(scope, input)?)?)
            }
            (Frame::Plain, None) => {
                self.after_encoding(scope, input, None, |scope: &Scope, encoded: &Input| {
                    let hidden = self.blocks(scope, layers - 1, encoded.clone())?;
                    let last = LayerSettings {
                        width: self.problem.outputs,
                        heads: output_heads,
                        concat: false,
                        ..self.settings(layers - 1)
                    };
                    (self.entry.build)(&last).forward(&scope.at("convs").at(layers - 1), &hidden)
                })
            }
            _ => self.head(scope, self.embed(scope, input)?),
        }
    }
}
