//! Defines a new layer, and trains two of them to find the communities of a generated graph.
//!
//! `cargo run --release --example own_layer`

use hyphal::nn::Linear;
use hyphal::nn::loss::Objective;
use hyphal::nn::optim::Optimizer;
use hyphal::{Graph, Input, Layer, Parameters, Random, Reduce, Result, Scope, Tensor};

/// `y_i = x_i W_own + mean_j sigmoid(k_i − k_j) · x_j W_value`, where `k = x W_key`.
struct Gated(usize);

impl Layer for Gated {
    fn forward(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let map = |name| Linear::new(self.0).apply(&scope.at(name), input.nodes());
        let (own, key, value) = (map("own")?, map("key")?, map("value")?);
        let heard = input.graph().propagate(Reduce::Mean, |edge| {
            (edge.destination(&key) - edge.source(&key)).sigmoid() * edge.source(&value)
        })?;
        own.add(&heard)
    }
}

fn model(scope: &Scope, input: &Input) -> Result<Tensor> {
    let hidden = Gated(16).forward(&scope.at("first"), input)?.relu()?.dropout(0.5, scope)?;
    Gated(COMMUNITIES).forward(&scope.at("second"), &input.with_nodes(hidden))
}

const NODES: usize = 2000;
const COMMUNITIES: usize = 4;

/// Node `i` is in community `i mod 4`, which most of its edges stay in and its noisy features only hint at.
fn generate() -> Result<Input> {
    let mut random = Random::new(0);
    let (mut sources, mut destinations, mut features) = (Vec::new(), Vec::new(), Vec::new());
    for node in 0..NODES {
        let community = node % COMMUNITIES;
        for _ in 0..10 {
            let theirs = if random.uniform() < 0.7 { community } else { random.below(COMMUNITIES) };
            sources.push((random.below(NODES / COMMUNITIES) * COMMUNITIES + theirs) as u32);
            destinations.push(node as u32);
        }
        features
            .extend((0..COMMUNITIES).map(|column| random.normal() as f32 + f32::from(column == community)));
    }
    Ok(Input::new(Graph::new(NODES, &sources, &destinations)?, Tensor::new(features, &[NODES, COMMUNITIES])?))
}

/// Trains on the first half of the nodes, and gives the accuracy on the second.
fn train() -> Result<f64> {
    let input = generate()?;
    let class_if_known = |node| if node < NODES / 2 { (node % COMMUNITIES) as u32 } else { u32::MAX };
    let classes = Tensor::new((0..NODES).map(class_if_known).collect(), &[NODES])?;

    let parameters = Parameters::new(0);
    let mut optimizer = Optimizer::adam(0.01);
    for step in 0..200 {
        let loss = Objective::CrossEntropy.of(&model(&parameters.training(step), &input)?, &classes)?;
        optimizer.step(&parameters, loss.backward()?)?;
    }

    let scores = model(&parameters.evaluation(), &input)?.to_vec::<f32>()?;
    let held_out = scores.chunks(COMMUNITIES).enumerate().skip(NODES / 2);
    let right = held_out.filter(|(node, row)| row.iter().all(|&score| score <= row[node % COMMUNITIES]));
    Ok(right.count() as f64 / (NODES / 2) as f64)
}

fn main() -> Result<()> {
    println!("accuracy on held-out nodes: {:.3}", hyphal::with_threads(None, train)??);
    Ok(())
}

#[test]
fn the_layer_learns_from_the_graph() -> Result<()> {
    // A node's own features allow about 0.55.
    assert!(hyphal::with_threads(None, train)?? > 0.85);
    Ok(())
}
