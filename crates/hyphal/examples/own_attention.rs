//! Times forward and backward of an attention expression that no built-in layer has, for
//! `benches/compare.py`.
//!
//! ```text
//! own_attention DATA           on the graph of DATA
//! own_attention DATA FACTOR    on a random graph with the same nodes and FACTOR times the edges
//! ```

use std::error::Error;
use std::time::Instant;

use hyphal::data::{Dataset, ReadOptions};
use hyphal::{Graph, Random, Reduce, Rows, Tensor};

const HEADS: usize = 4;
const CHANNELS: usize = 32;
const WARM_UP_PASSES: usize = 2;
const TIMED_PASSES: usize = 15;

fn attend(graph: &Graph, queries: &Tensor, keys: &Tensor, attention: &Tensor) -> hyphal::Result<Tensor> {
    graph.propagate(Reduce::Sum, |edge| {
        let (query, key) = (edge.destination(queries), edge.source(keys));
        let score = ((query * key).tanh() + key).dot(attention);
        edge.softmax(score) * ((query + key).sigmoid() * key)
    })
}

/// Values that `benches/pyg_attention.py` can make too, so that the two sides' results can be compared.
fn wave(shape: &[usize], frequency: f64) -> hyphal::Result<Tensor> {
    let count = shape.iter().product::<usize>();
    Tensor::new((0..count).map(|k| (k as f64 * frequency).sin() as f32).collect(), shape)
}

fn random_graph(nodes: usize, edges: usize) -> hyphal::Result<Graph> {
    let mut random = Random::new(0);
    let mut ends = || (0..edges).map(|_| random.below(nodes) as u32).collect::<Vec<_>>();
    Graph::new(nodes, &ends(), &ends())
}

/// The median seconds of a pass, and the norms of the three gradients.
fn measure(graph: &Graph) -> hyphal::Result<(f64, Vec<f64>)> {
    let on_nodes = |frequency| wave(&[graph.node_count(), HEADS, CHANNELS], frequency);
    let queries = on_nodes(0.7)?.with_rows(Rows::Nodes).tracked();
    let keys = on_nodes(1.3)?.with_rows(Rows::Nodes).tracked();
    let attention = wave(&[HEADS, CHANNELS], 1.9)?.tracked();
    let pass = || attend(graph, &queries, &keys, &attention)?.sum_all()?.backward();
    let timed_pass = |_| {
        let start = Instant::now();
        pass().map(|_| start.elapsed().as_secs_f64())
    };
    let mut seconds =
        (0..WARM_UP_PASSES + TIMED_PASSES).map(timed_pass).collect::<hyphal::Result<Vec<_>>>()?;
    seconds[WARM_UP_PASSES..].sort_by(f64::total_cmp);

    let gradients = pass()?;
    let norm = |gradient: Tensor| Ok(gradient.to_vec::<f64>()?.iter().map(|g| g * g).sum::<f64>().sqrt());
    let norms = [&queries, &keys, &attention].into_iter().filter_map(|input| gradients.of(input)).map(norm);
    Ok((seconds[WARM_UP_PASSES + TIMED_PASSES / 2], norms.collect::<hyphal::Result<_>>()?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let data = arguments.next().ok_or("usage: own_attention DATA [FACTOR]")?;
    let mut graph = Dataset::open(data, &ReadOptions::new())?.graph().clone();
    if let Some(factor) = arguments.next() {
        graph = random_graph(graph.node_count(), graph.edge_count() * factor.parse::<usize>()?)?;
    }
    let (seconds, norms) = hyphal::with_threads(None, || measure(&graph))??;
    println!(
        "{}",
        serde_json::json!({"seconds": seconds, "edges": graph.edge_count(), "gradient_norms": norms})
    );
    Ok(())
}
