//! The graph that an edge table's rows make.

use hyphal_core::Graph;

use super::listing::Listing;
use crate::dataset::Remarks;
use crate::{Result, edges};

/// What the listed edges carry.
#[derive(Clone, Copy)]
pub(super) struct Carried<'a> {
    pub(super) weights: Option<&'a [f64]>,
    pub(super) times: Option<&'a [f64]>,
    pub(super) has_features: bool,
}

/// Whether each edge is listed both ways.
pub(super) fn is_symmetric(nodes: usize, listing: &Listing) -> Result<bool> {
    let pairs = listing.ends.0.iter().copied().zip(listing.ends.1.iter().copied());
    Ok(edges::simple(nodes, pairs.clone())?.edge_count() == edges::undirected(nodes, pairs)?.edge_count())
}

/// The graph without loops or repeats, and the listed row of each of its edges if they have features.
pub(super) fn build(
    nodes: usize,
    listing: &Listing,
    directed: bool,
    carried: Carried,
    remarks: &mut Remarks,
) -> Result<(Graph, Option<Vec<u32>>)> {
    let pairs = listing.ends.0.iter().copied().zip(listing.ends.1.iter().copied());
    let (graph, rows) = match (carried.weights.is_some() || carried.has_features, directed) {
        (true, _) => with_rows(nodes, listing, directed, carried, remarks)?,
        (false, true) => (edges::simple(nodes, pairs.clone())?, None),
        (false, false) => (edges::undirected(nodes, pairs.clone())?, None),
    };
    let loops = pairs.clone().filter(|(from, to)| from == to).count();
    let repeats = pairs.len() - loops - graph.edge_count() / if directed { 1 } else { 2 };
    let reading = if directed {
        "directed (--undirected changes this)"
    } else {
        "undirected (--directed changes this)"
    };
    remarks.note(format!("the edges are {reading}"));
    if loops + repeats > 0 {
        let either_way = if directed { "" } else { ", either way round" };
        remarks.note(format!(
            "the graph leaves out {loops} loops, and {repeats} rows that repeat an edge{either_way}"
        ));
    }
    Ok((graph, rows))
}

/// An edge that is listed more than once is its earliest row, or else its first.
fn with_rows(
    nodes: usize,
    listing: &Listing,
    directed: bool,
    Carried { weights, times, has_features }: Carried,
    remarks: &mut Remarks,
) -> Result<(Graph, Option<Vec<u32>>)> {
    let listed = listing.ends.0.iter().zip(&listing.ends.1).zip(0_u32..).filter(|((from, to), _)| from != to);
    let entries = listed.flat_map(|((&from, &to), row)| {
        [((from, row), to), ((to, row), from)].into_iter().take(if directed { 1 } else { 2 })
    });
    let (starts, entries) = edges::sorted_by_destination(nodes, entries);
    let time = |row: u32| times.map_or(0.0, |times| times[row as usize]);
    let (mut offsets, mut sources, mut rows, mut overruled) = (vec![0], Vec::new(), Vec::new(), None);
    for incoming in starts.windows(2) {
        for repeats in entries[incoming[0]..incoming[1]].chunk_by(|a, b| a.0 == b.0) {
            let earliest = repeats.iter().min_by(|a, b| time(a.1).total_cmp(&time(b.1)));
            let &(source, kept) = earliest.unwrap_or(&repeats[0]);
            let differs =
                |row: u32| weights.is_some_and(|weights| weights[row as usize] != weights[kept as usize]);
            overruled =
                overruled.or(repeats.iter().find(|&&(_, row)| differs(row)).map(|&(_, row)| (row, kept)));
            sources.push(source);
            rows.push(kept);
        }
        offsets.push(edges::index(sources.len(), "edges")?);
    }
    if let Some((row, kept)) = overruled {
        let line = listing.lines.line(kept as usize);
        let cause = format!("this edge is on line {line} too, with another weight, and only that one counts");
        remarks.warn(listing.lines.fault(row as usize, cause));
    }
    let mut graph = Graph::from_incoming(offsets, sources)?;
    if let Some(weights) = weights {
        graph = graph.with_weights(rows.iter().map(|&row| weights[row as usize] as f32).collect())?;
    }
    Ok((graph, has_features.then_some(rows)))
}
