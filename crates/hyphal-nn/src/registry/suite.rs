//! The Benchmarking GNNs suite: its two networks of pairs, and its own versions of other models, which a
//! [`Budget`](crate::model::Budget) puts in their place.

use hyphal_core::{Activation, Input, Layer, Reduce, Result, Scope, Tensor};

use super::Ability::{AllPairs, Heads, InnerMlp, OptionalEdgeFeatures, RawEdgeFeatures, ReadsValues};
use super::{LayerEntry, LayerSettings, OptionEntry, Options, STACK, Values, basic, option};
use crate::Norm;
use crate::conv::suite::{edge_gat, gated_sage};
use crate::conv::{Gat, GatedGcn, Gin, GraphConv, MoNet, RingGnn, Sage, ThreeWl};
use crate::model::edges::{carry_edges, gated_gcn};
use crate::model::presets::{self, Preset};
use crate::model::{Architecture, Frame, Model, Prediction};

pub(super) static MODELS: &[LayerEntry] = &[THREE_WL, RING];
pub(super) static VERSIONS: &[LayerEntry] = &[MLP, GCN, SAGE, GAT, MONET, GIN, GATED_GCN];

const ISOTROPIC: &str = "isotropic";
const OF_ENDS: &str = "edgefeat";
pub(super) const CARRIED: &str = "edgereprfeat";
pub(super) const LAYER_TYPE: &str = "layer-type";

const OF_PAIRS: LayerEntry = LayerEntry {
    abilities: &[AllPairs, OptionalEdgeFeatures, RawEdgeFeatures, ReadsValues],
    options: &[
        option(
            "edge-features",
            "true",
            Values::Flag,
            "whether the pairs start with the data's edge features",
        ),
        option("residual", "false", Values::Flag, "whether each block is added to a map of its input"),
    ],
    serves: |prediction| matches!(prediction, Prediction::Graphs | Prediction::NodesOfManyGraphs),
    ..STACK
};

const THREE_WL: LayerEntry = LayerEntry {
    name: "3wl-gnn",
    paper: "Maron, Ben-Hamu, Serviansky and Lipman 2019, Provably Powerful Graph Networks",
    formula: "for each pair: [x_ij ‖ Σ_k MLP_1(x_ik) ⊙ MLP_2(x_kj)] W + b",
    presets: |prediction| of_pairs(prediction, [3, 64], "max").with(|model, _| model.head_layers = 1),
    body: Some(three_wl),
    ..OF_PAIRS
};

const RING: LayerEntry = LayerEntry {
    name: "ring-gnn",
    paper: "Chen, Villar, Chen and Bruna 2019, On the equivalence between graph isomorphism testing and function \
            approximation with GNNs",
    formula: "for each pair: ReLU(k_1 L_0(x)_ij + k_2 mean_k L_1(x)_ik ⊙ L_2(x)_kj)",
    presets: |prediction| of_pairs(prediction, [2, 32], "sum"),
    body: Some(ring),
    ..OF_PAIRS
};

fn of_pairs(prediction: Prediction, [layers, hidden]: [usize; 2], pool: &str) -> Preset {
    presets::suite(prediction).with(|model, recipe| {
        (model.frame, model.norm, model.layers, model.hidden) = (Frame::Headed, Norm::None, layers, hidden);
        model.pool = model.pool.as_ref().map(|_| pool.into());
        presets::plateau(recipe, 5, 1e-5);
        recipe.batch_size = 4;
    })
}

/// The input without edge features that the model is not to read.
fn as_read(model: &Model, input: &Input) -> Input {
    if model.reads_edges() { input.clone() } else { input.without_edge_features() }
}

fn three_wl(model: &Model, scope: &Scope, input: &Input) -> Result<Tensor> {
    let Architecture { hidden, layers, activation, norm, dropout, ref options, .. } = model.architecture;
    let network = ThreeWl::new(hidden).layers(layers).activation(activation).norm(norm.inside_layers());
    let (network, input) =
        (network.dropout(dropout).residual(options.get("residual")), as_read(model, input));
    let nodes =
        if model.pool.is_some() { network.maxima(scope, &input) } else { network.forward(scope, &input) };
    model.read_out(&scope.at("pool"), &input.with_nodes(nodes?))
}

fn ring(model: &Model, scope: &Scope, input: &Input) -> Result<Tensor> {
    let Architecture { hidden, layers, activation, norm, dropout, ref options, .. } = model.architecture;
    let network = RingGnn::new(hidden).layers(layers).activation(activation).norm(norm.inside_layers());
    let (network, input) =
        (network.dropout(dropout).residual(options.get("residual")), as_read(model, input));
    model.read_out(&scope.at("pool"), &input.with_nodes(network.forward(scope, &input)?))
}

const VERSION: LayerEntry = LayerEntry {
    paper: "Dwivedi et al. 2020, Benchmarking Graph Neural Networks",
    presets: presets::suite,
    ..STACK
};

const fn layer_type(default: &'static str) -> OptionEntry {
    let meaning =
        "whether neighbours count alike, are weighed by an edge's ends, or by features that the edges carry";
    option(LAYER_TYPE, default, Values::Word(&[ISOTROPIC, OF_ENDS, CARRIED]), meaning)
}

const EDGE_FEATURES: OptionEntry =
    option("edge-features", "true", Values::Flag, "whether the edges start from the data's edge features")
        .unless(|options| (!is(options, CARRIED)).then_some("only the layer type edgereprfeat reads them"));

fn is(options: &Options, layer_type: &str) -> bool {
    options.get::<String>(LAYER_TYPE) == layer_type
}

const MLP: LayerEntry = LayerEntry {
    presets: |prediction| {
        presets::suite(prediction).with(|model, _| (model.frame, model.norm) = (Frame::Encoded, Norm::None))
    },
    ..basic::MLP
};

const GCN: LayerEntry =
    LayerEntry { name: "gcn", build: |s| Box::new(Sage::new(s.width).root_weight(false)), ..VERSION };

const MONET: LayerEntry = LayerEntry {
    name: "monet",
    build: |s| {
        let layer = MoNet::new(s.width).mean(false).root_weight(false);
        Box::new(move |scope: &Scope, input: &Input| layer.forward(scope, &input.without_edge_features()))
    },
    ..VERSION
};

const GIN: LayerEntry = LayerEntry {
    name: "gin",
    abilities: &[InnerMlp],
    build: |s| Box::new(Gin::new(basic::inner_mlp(s)).learn_epsilon(true)),
    presets: |prediction| {
        presets::suite(prediction).with(|model, _| {
            (model.head_layers, model.pool) = (1, model.pool.as_ref().map(|_| "sum".into()));
        })
    },
    body: Some(gin),
    ..VERSION
};

/// The head reads the input and every layer.
fn gin(model: &Model, scope: &Scope, input: &Input) -> Result<Tensor> {
    let mut state = input.clone();
    let mut readouts = vec![model.read_out(&scope.at("pools").at(0), &state)?];
    for index in 0..model.architecture.layers {
        state = model.block(scope, index, &state)?;
        readouts.push(model.read_out(&scope.at("pools").at(index + 1), &state)?);
    }
    Tensor::concat(&Vec::from_iter(&readouts), 1)
}

const SAGE: LayerEntry = LayerEntry {
    name: "sage",
    abilities: &[OptionalEdgeFeatures],
    options: &[layer_type(ISOTROPIC), EDGE_FEATURES],
    build: |s| Box::new(Sage::new(s.width).project(true).reduce(Reduce::Max).normalize(true)),
    body: Some(sage),
    ..VERSION
};

/// Here the activation comes before the norm.
fn sage(model: &Model, scope: &Scope, input: &Input) -> Result<Tensor> {
    let Architecture { hidden, activation, ref options, .. } = model.architecture;
    carry_edges(model, scope, input, Activation::Identity, |scope, state, goes_on| {
        let (nodes, edges) = match is(options, ISOTROPIC) {
            true => (model.layer(0).forward(scope, state)?, None),
            false => gated_sage(scope, state, hidden, goes_on && is(options, CARRIED))?,
        };
        Ok((nodes.activate(activation)?, edges.map(|edges| edges.activate(activation)).transpose()?))
    })
}

const GAT: LayerEntry = LayerEntry {
    name: "gat",
    abilities: &[Heads, OptionalEdgeFeatures],
    options: &[layer_type(OF_ENDS), EDGE_FEATURES],
    build: |s: &LayerSettings| match is(s.options, ISOTROPIC) {
        true => Box::new(Sage::new(s.width).reduce(Reduce::Sum).root_weight(false)),
        false => Box::new(Gat::new(s.channels()).heads(s.heads).self_loops(false)),
    },
    presets: |prediction| {
        presets::suite(prediction).with(|model, _| (model.heads, model.activation) = (8, Activation::Elu))
    },
    body: Some(gat),
    ..VERSION
};

fn gat(model: &Model, scope: &Scope, input: &Input) -> Result<Tensor> {
    let Architecture { hidden, heads, activation, ref options, .. } = model.architecture;
    carry_edges(model, scope, input, activation, |scope, state, goes_on| match is(options, CARRIED) {
        true => edge_gat(scope, state, [hidden, heads], goes_on),
        false => Ok((model.layer(0).forward(scope, state)?, None)),
    })
}

const GATED_GCN: LayerEntry = LayerEntry {
    name: "gatedgcn",
    abilities: &[OptionalEdgeFeatures],
    options: &[layer_type(CARRIED), EDGE_FEATURES],
    build: |s| match is(s.options, ISOTROPIC) {
        true => Box::new(GraphConv::new(s.width)),
        false => Box::new(GatedGcn::new(s.width)),
    },
    body: Some(|model, scope, input| match is(&model.architecture.options, CARRIED) {
        true => gated_gcn(model, scope, input),
        false => {
            let state = model.blocks(scope, model.architecture.layers, input.without_edge_features())?;
            model.read_out(&scope.at("pool"), &state)
        }
    }),
    ..VERSION
};
