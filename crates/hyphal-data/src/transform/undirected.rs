//! Making every edge run both ways.

use hyphal_core::{Graph, Rows, Tensor};

use crate::{Dataset, Result, edges};

pub(super) fn add_reverses(mut dataset: Dataset) -> Result<Dataset> {
    let (sources, destinations) = dataset.graph.edges();
    let given = || sources.iter().zip(&destinations).zip(0_u32..);
    // Each edge as (destination, source, the edge whose weight and features it carries).
    let mut edges: Vec<_> = given().map(|((&from, &to), edge)| (to, from, edge)).collect();
    edges.sort_unstable();
    let lacks = |to, from| edges.binary_search_by_key(&(to, from), |&(to, from, _)| (to, from)).is_err();
    let reverses: Vec<_> = given()
        .map(|((&from, &to), edge)| (from, to, edge))
        .filter(|&(to, from, _)| lacks(to, from))
        .collect();
    if reverses.is_empty() {
        return Ok(dataset);
    }
    edges.extend(reverses);
    edges.sort_unstable();
    edges::index(edges.len(), "edges")?;

    let (destinations, sources, origins): (Vec<_>, Vec<_>, Vec<_>) = edges.into_iter().collect();
    let mut graph = Graph::new(dataset.graph.node_count(), &sources, &destinations)?
        .with_members(dataset.graph.member_offsets().to_vec())?;
    if let Some(weights) = dataset.graph.weights() {
        graph = graph.with_weights(origins.iter().map(|&edge| weights[edge as usize]).collect())?;
    }
    let origins = Tensor::new(origins, &[sources.len()])?.with_rows(Rows::Edges);
    dataset.edges = dataset.edges.map(|features| features.take(&origins)).transpose()?;
    dataset.graph = graph;
    Ok(dataset)
}
