//! The part of a graph that one prediction depends on, and the model's answer as a function of it.

use std::collections::HashMap;

use hyphal_core::{Error, Graph, Input, Layer, Program, Result, Rows, Scope, Tensor};
use hyphal_data::{Dataset, TargetKind};
use hyphal_nn::model::Model;

use super::Subject;
use crate::Predictor;
use crate::predict::finite;
use crate::train::Trained;

/// A link of the field: the nodes at its ends, in the dataset. An undirected one has the lesser first.
pub(super) type Pair = (u32, u32);

pub(super) struct Field<'a> {
    predictor: &'a Predictor,
    member: &'a Trained,
    dataset: &'a Dataset,
    model: Model,
    subject: Subject,
    /// The dataset's node for each of the input's. A node that is explained is the first, and the nearest follow.
    pub(super) nodes: Vec<u32>,
    pub(super) input: Input,
    /// The links whose messages can reach the prediction.
    pub(super) pairs: Vec<Pair>,
    /// For each of the input's edges, its place among the pairs, or their count if it is a loop or only adds to a degree.
    pair_of_edge: Vec<u32>,
}

fn pair(from: u32, to: u32, directed: bool) -> Pair {
    if directed { (from, to) } else { (from.min(to), from.max(to)) }
}

fn indices(values: Vec<u32>) -> Result<Tensor> {
    let count = values.len();
    Tensor::new(values, &[count])
}

impl<'a> Field<'a> {
    /// `dataset` has been through the member's preprocessing.
    pub(super) fn new(
        predictor: &'a Predictor,
        member: &'a Trained,
        dataset: &'a Dataset,
        subject: Subject,
    ) -> Result<Self> {
        let (model, whole) = (member.network.build()?, dataset.input());
        let (sources, destinations) = whole.graph().edges();
        let mut incoming = vec![Vec::new(); whole.graph().node_count()];
        destinations.iter().zip(0_u32..).for_each(|(&to, edge)| incoming[to as usize].push(edge));
        let (mut nodes, hops) = match subject {
            Subject::Node(node) => (vec![node], hops(&model, member, &whole)?),
            Subject::Graph(graph) => {
                let offsets = &whole.graph().member_offsets()[graph as usize..];
                ((offsets[0]..offsets[1]).collect(), hops(&model, member, &whole)?.min(1))
            }
        };
        let mut places: HashMap<u32, u32> = nodes.iter().copied().zip(0..).collect();
        // The nodes before `heard` are those whose incoming messages count.
        let mut heard = 0;
        for _ in 0..hops {
            for at in std::mem::replace(&mut heard, nodes.len())..heard {
                for source in incoming[nodes[at] as usize].iter().map(|&edge| sources[edge as usize]) {
                    places.entry(source).or_insert_with(|| {
                        nodes.push(source);
                        nodes.len() as u32 - 1
                    });
                }
            }
        }

        // The outermost nodes keep their degrees, by edges from a stand-in whose messages arrive too late to matter.
        let (directed, stand_in) = (dataset.is_directed(), nodes.len() as u32);
        let (mut edges, mut ends, mut pairs) = (Vec::new(), (Vec::new(), Vec::new()), Vec::new());
        let (mut place_of_pair, mut pair_of_edge) = (HashMap::new(), Vec::new());
        for (&to, at) in nodes.iter().zip(0_u32..) {
            for &edge in &incoming[to as usize] {
                let from = sources[edge as usize];
                let pair = pair(from, to, directed);
                pair_of_edge.push(pair);
                if (at as usize) < heard && from != to {
                    place_of_pair.entry(pair).or_insert_with(|| {
                        pairs.push(pair);
                        pairs.len() as u32 - 1
                    });
                }
                edges.push(edge);
                ends.0.push(places.get(&from).copied().unwrap_or(stand_in));
                ends.1.push(at);
            }
        }
        let place = |pair| place_of_pair.get(pair).copied().unwrap_or(pairs.len() as u32);
        let pair_of_edge = pair_of_edge.iter().map(place).collect();
        let rows = nodes.iter().chain(ends.0.contains(&stand_in).then(|| &nodes[0])).copied().collect();
        let input = part(&whole, rows, edges, ends)?;
        Ok(Self { predictor, member, dataset, model, subject, nodes, input, pairs, pair_of_edge })
    }

    /// The model's outputs for the subject, as one row.
    pub(super) fn outputs(&self, input: &Input) -> Result<Tensor> {
        self.member
            .forward(&self.model, &self.member.parameters.evaluation(), input)?
            .with_rows(Rows::Other)
            .narrow(0, 0, 1)
    }

    /// Its probabilities or quantities.
    pub(super) fn values(&self, input: &Input) -> Result<Vec<f32>> {
        let mut values = finite(&self.outputs(input)?)?;
        self.predictor.to_values(&mut values);
        Ok(values)
    }

    /// The evidence for one output: a class's logit less the mean of the others', a label's logit, or a quantity.
    pub(super) fn evidence(&self, input: &Input, output: usize) -> Result<Tensor> {
        let outputs = self.outputs(input)?;
        let (own, count) = (outputs.narrow(1, output, 1)?.sum_all()?, outputs.width() as f64);
        if self.predictor.target_kind() != TargetKind::Classes {
            return Ok(own);
        }
        own.scale(count)?.sub(&outputs.sum_all()?)?.scale(1.0 / (count - 1.0))
    }

    pub(super) fn target_kind(&self) -> TargetKind {
        self.predictor.target_kind()
    }

    /// The input with each pair's messages multiplied by its gate.
    pub(super) fn gated(&self, gates: &Tensor) -> Result<Input> {
        let all = Tensor::concat(&[gates, &Tensor::new(vec![1.0_f32], &[1])?], 0)?;
        let pairs = self.edges().filter(|(from, to, _)| from != to).map(|(_, _, pair)| pair as u32);
        Ok(self.on(self.input.graph().gated(&all.take(&indices(pairs.collect())?)?)?))
    }

    fn on(&self, graph: Graph) -> Input {
        let input = Input::new(graph, self.input.nodes().clone());
        self.input.edges().into_iter().fold(input, |input, edges| input.with_edges(edges.clone()))
    }

    /// For each layer that has attention, the weight of each edge that is no loop, as the mean over the heads.
    pub(super) fn attention(&self) -> Result<Vec<Vec<f32>>> {
        let layers = self.input.graph().attention(|graph| self.outputs(&self.on(graph.clone())))?;
        let mean = |heads: &[f32]| heads.iter().sum::<f32>() / heads.len() as f32;
        layers
            .iter()
            .map(|layer| Ok(layer.to_vec::<f32>()?.chunks(layer.width()).map(mean).collect()))
            .collect()
    }

    /// Each edge's ends in the input, and its place among the pairs.
    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let (sources, destinations) = self.input.graph().edges();
        let ends = sources.into_iter().zip(destinations).zip(&self.pair_of_edge);
        ends.map(|((from, to), &pair)| (from as usize, to as usize, pair as usize))
    }

    pub(super) fn is_of_graph(&self) -> bool {
        matches!(self.subject, Subject::Graph(_))
    }

    /// The input with some of the pairs taken out of the graph, and any features that edges give made anew.
    pub(super) fn without(&self, is_gone: impl Fn(Pair) -> bool) -> Result<Input> {
        if !self.dataset.has_structural_features() {
            let stays = |place| self.pairs.get(place).is_none_or(|&pair| !is_gone(pair));
            return self.reduced(self.input.nodes().rows(), stays);
        }
        let (directed, mut gone) = (self.dataset.is_directed(), self.pairs.clone());
        gone.retain(|&pair| is_gone(pair));
        gone.sort_unstable();
        let rest =
            self.dataset.retain_edges(|from, to| gone.binary_search(&pair(from, to, directed)).is_err())?;
        Ok(Field::new(self.predictor, self.member, &rest, self.subject)?.input)
    }

    /// The edges and nodes that [`Self::without`] goes through.
    pub(super) fn cost_of_removal(&self) -> usize {
        let graph =
            if self.dataset.has_structural_features() { self.dataset.graph() } else { self.input.graph() };
        graph.edge_count() + graph.node_count()
    }

    /// The input with only its first `nodes` nodes, and those edges between them whose pair's place `keep` accepts.
    pub(super) fn reduced(&self, nodes: usize, keep: impl Fn(usize) -> bool) -> Result<Input> {
        let kept = self.edges().zip(0..).filter(|&((from, to, pair), _)| from.max(to) < nodes && keep(pair));
        let (edges, ends) = kept.map(|((from, to, _), edge)| (edge, (from as u32, to as u32))).unzip();
        part(&self.input, (0..nodes as u32).collect(), edges, ends)
    }
}

/// How far the model looks. One node, without edges, is enough to ask.
fn hops(model: &Model, member: &Trained, whole: &Input) -> Result<usize> {
    if whole.graph().node_count() == 0 {
        return Err(Error::new("explain", "there are no nodes"));
    }
    let forward = |scope: &Scope, input: &Input| model.forward(scope, input);
    let lone = part(whole, vec![0], Vec::new(), Default::default())?;
    Ok(Program::record(&forward, &member.parameters.evaluation(), &lone)?.hops())
}

/// Some of an input's nodes and edges, with the edges' `ends` among those nodes.
fn part(whole: &Input, nodes: Vec<u32>, edges: Vec<u32>, ends: (Vec<u32>, Vec<u32>)) -> Result<Input> {
    let mut graph = Graph::new(nodes.len(), &ends.0, &ends.1)?;
    if let Some(weights) = whole.graph().weights() {
        graph = graph.with_weights(edges.iter().map(|&edge| weights[edge as usize]).collect())?;
    }
    let input = Input::new(graph, whole.nodes().take(&indices(nodes)?.with_rows(Rows::Nodes))?);
    let edges = indices(edges)?.with_rows(Rows::Edges);
    whole.edges().into_iter().try_fold(input, |input, features| Ok(input.with_edges(features.take(&edges)?)))
}
