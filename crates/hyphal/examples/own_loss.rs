//! Trains a recommender with a loss and a loop of its own: Bayesian personalised ranking (Rendle et al., 2009), which
//! asks only that a purchase score above an item that the same user has not bought.
//!
//! `cargo run --release --example own_loss`

use hyphal::data::{Dataset, Features, Heuristic, LinkSplit};
use hyphal::metric::{Metric, Truth};
use hyphal::nn::Embedding;
use hyphal::nn::optim::Optimizer;
use hyphal::{Activation, Graph, Input, Parameters, Random, Reduce, Result, Scope, Tensor};

const USERS: usize = 400;
const NODES: usize = 700;
const TASTES: usize = 10;

/// Each node's own vector, and the mean of its neighbours'.
fn vectors(scope: &Scope, input: &Input) -> Result<Tensor> {
    let own = Embedding::new(&[NODES], 16).apply(scope, input.nodes())?.scale(0.1)?;
    input.graph().propagate(Reduce::Mean, |edge| edge.source(&own))?.add(&own)
}

/// The dot product of each pair's vectors.
fn scores(vectors: &Tensor, pairs: &[(u32, u32)]) -> Result<Tensor> {
    let (users, items): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    Graph::new(NODES, &users, &items)?.map_edges(|edge| edge.source(vectors).dot(edge.destination(vectors)))
}

fn ranking_loss(bought: &Tensor, not_bought: &Tensor) -> Result<Tensor> {
    not_bought.sub(bought)?.activate(Activation::Softplus)?.mean_all()
}

/// User `i` buys 12 items whose number is `i` modulo 10. A node's only feature is its number.
fn generate() -> Result<Dataset> {
    let mut random = Random::new(0);
    let users: Vec<u32> = (0..12 * USERS).map(|purchase| (purchase % USERS) as u32).collect();
    let item =
        |&user: &u32| (USERS + random.below((NODES - USERS) / TASTES) * TASTES) as u32 + user % TASTES as u32;
    let items: Vec<u32> = users.iter().map(item).collect();
    let graph = Graph::new(NODES, &[&users[..], &items].concat(), &[&items[..], &users].concat())?;
    let numbers =
        Features::categories(Tensor::new(Vec::from_iter(0..NODES as u32), &[NODES, 1])?, vec![NODES])?;
    Ok(Dataset::builder(graph, numbers).bipartite(USERS as u32).build()?)
}

/// The ROC-AUC on held-out purchases, of the model and of popularity.
fn train() -> Result<(f64, f64)> {
    let split = LinkSplit::random(&generate()?, 0.1, 0.1, 0)?;
    let (graph, mut links) = (split.train(), split.train().links());
    let (parameters, mut optimizer, mut random) = (Parameters::new(0), Optimizer::adam(0.1), Random::new(1));
    for step in 0..100 {
        random.shuffle(&mut links);
        let bought = &links[..links.len() / 5];
        // A model that could see the links that it is asked about would learn only to look them up.
        let vectors = vectors(&parameters.training(step), &graph.without(bought)?.input())?;
        let not_bought = graph.negatives(bought, &mut random)?;
        let loss = ranking_loss(&scores(&vectors, bought)?, &scores(&vectors, &not_bought)?)?;
        optimizer.step(&parameters, loss.backward()?)?;
    }

    let (positives, negatives) = (split.test().positives(), split.test().negatives());
    let pairs = [positives, negatives].concat();
    let truth: Vec<f32> = (0..pairs.len()).map(|row| f32::from(row < positives.len())).collect();
    let auc =
        |scores: Tensor| Metric::RocAuc.score(&scores, Truth::Labels(&truth)).map(|score| score.value());
    let model = scores(&vectors(&parameters.evaluation(), &graph.input())?, &pairs)?;
    let popularity = Tensor::new(graph.scores(Heuristic::Popularity, &pairs)?, &[pairs.len(), 1])?;
    Ok((auc(model)?, auc(popularity)?))
}

fn main() -> Result<()> {
    let (model, popularity) = hyphal::with_threads(None, train)??;
    println!("ROC-AUC on held-out purchases: {model:.3}, and {popularity:.3} by popularity");
    Ok(())
}

#[test]
fn the_tastes_are_learnt() -> Result<()> {
    let (model, popularity) = hyphal::with_threads(None, train)??;
    assert!(model > 0.9 && popularity < 0.6, "{model}, {popularity}");
    Ok(())
}
