//! Edges grouped by destination, the form that a [`Graph`] takes over without a copy.

use hyphal_core::Graph;

use crate::error::{ensure, error};
use crate::features::SparseRows;
use crate::{Features, Result};

/// One-hot degrees stop here, so that one hub cannot make the features thousands of columns wide.
const TOP_DEGREE: u32 = 1000;

/// A count of nodes or edges as a 32-bit index.
pub(crate) fn index(count: usize, what: &str) -> Result<u32> {
    u32::try_from(count).map_err(|_| error!("there are {count} {what}, and the limit is {}", u32::MAX))
}

/// The graph that joins each pair both ways, once, and has no loops. Both ends must be below `nodes`.
pub(crate) fn undirected(nodes: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Result<Graph> {
    let edges = pairs.filter(|(a, b)| a != b).flat_map(|(a, b)| [(a, b as usize), (b, a as usize)]);
    let mut starts = vec![0_usize; nodes + 1];
    edges.clone().for_each(|(_, destination)| starts[destination + 1] += 1);
    for node in 0..nodes {
        starts[node + 1] += starts[node];
    }
    let (mut sources, mut next) = (vec![0; starts[nodes]], starts.clone());
    edges.for_each(|(source, destination)| {
        sources[next[destination]] = source;
        next[destination] += 1;
    });

    let (mut offsets, mut kept) = (vec![0], 0);
    for row in starts.windows(2) {
        sources[row[0]..row[1]].sort_unstable();
        let first = kept;
        for at in row[0]..row[1] {
            if kept == first || sources[kept - 1] != sources[at] {
                sources[kept] = sources[at];
                kept += 1;
            }
        }
        offsets.push(index(kept, "edges")?);
    }
    sources.truncate(kept);
    sources.shrink_to_fit();
    Ok(Graph::from_incoming(offsets, sources)?)
}

/// Features for nodes that have none.
pub(crate) fn one_hot_degrees(graph: &Graph) -> Result<Features> {
    let degrees = graph.in_degrees();
    let mut rows = SparseRows::with_capacity(degrees.len(), degrees.len());
    degrees.iter().try_for_each(|&degree| rows.push([(degree.min(TOP_DEGREE), 1.0)]))?;
    rows.finish(degrees.iter().max().map_or(0, |&most| most.min(TOP_DEGREE)) as usize + 1)
}

/// Gathers many small graphs as the members of one.
pub(crate) struct Members {
    node_offsets: Vec<u32>,
    edge_offsets: Vec<u32>,
    sources: Vec<u32>,
}

impl Members {
    pub(crate) fn with_capacity(edges: usize) -> Self {
        Self { node_offsets: vec![0], edge_offsets: vec![0], sources: Vec::with_capacity(edges) }
    }

    /// Adds a graph from its `(source, destination)` edges, which are in order of destination.
    pub(crate) fn push(&mut self, nodes: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Result<()> {
        let first = self.edge_offsets.len() - 1;
        self.node_offsets.push(index(first + nodes, "nodes")?);
        let mut edges = edges.into_iter().peekable();
        for node in 0..nodes as u32 {
            while let Some((source, _)) = edges.next_if(|&(_, destination)| destination == node) {
                self.sources.push(first as u32 + source);
            }
            self.edge_offsets.push(index(self.sources.len(), "edges")?);
        }
        ensure!(edges.peek().is_none(), "a graph's edges are not in order of destination");
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Graph> {
        self.sources.shrink_to_fit();
        Ok(Graph::from_incoming(self.edge_offsets, self.sources)?.with_members(self.node_offsets)?)
    }
}
