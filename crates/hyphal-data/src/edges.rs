//! Edges grouped by destination, the form that a [`Graph`] takes over without a copy.

use hyphal_core::Graph;
use rayon::prelude::*;

use crate::Result;
use crate::error::{ensure, error};

/// The most rows of a table. Each row of an edge table makes two edges, and those have 32-bit numbers.
pub(crate) const MOST_ROWS: usize = 1_000_000_000;
/// The nodes whose incoming edges are sorted together.
const BLOCK: usize = 1 << 12;

/// A count of nodes or edges as a 32-bit index.
pub(crate) fn index(count: usize, what: &str) -> Result<u32> {
    u32::try_from(count).map_err(|_| error!("there are {count} {what}, and the limit is {}", u32::MAX))
}

/// The graph that joins each pair both ways, once, and has no loops. Both ends must be below `nodes`.
pub(crate) fn undirected(nodes: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Result<Graph> {
    simple(nodes, pairs.flat_map(|(a, b)| [(a, b), (b, a)]))
}

/// The graph that has each of these `(source, destination)` edges once, and no loops.
pub(crate) fn simple(nodes: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Result<Graph> {
    let (starts, mut sources) = sorted_by_destination(nodes, edges.filter(|(a, b)| a != b));
    let (mut offsets, mut kept) = (vec![0], 0);
    for row in starts.windows(2) {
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

/// Groups `(entry, destination)` by destination, and sorts each group. Returns where each starts, and the entries.
pub(crate) fn sorted_by_destination<T: Copy + Default + Ord + Send>(
    nodes: usize,
    entries: impl Iterator<Item = (T, u32)> + Clone,
) -> (Vec<usize>, Vec<T>) {
    // In two steps, by block and then within each, since scattering straight to a million nodes misses every cache.
    let block_of = |destination: u32| destination as usize / BLOCK;
    let block_starts =
        starts(nodes.div_ceil(BLOCK), entries.clone().map(|(_, destination)| block_of(destination)));
    let count = block_starts[block_starts.len() - 1];
    let (mut sorted, mut places, mut next) =
        (vec![T::default(); count], vec![0_u16; count], block_starts.clone());
    entries.for_each(|(entry, destination)| {
        let next = &mut next[block_of(destination)];
        (sorted[*next], places[*next]) = (entry, (destination as usize % BLOCK) as u16);
        *next += 1;
    });
    let mut rest = &mut sorted[..];
    let blocks =
        block_starts.windows(2).filter_map(|span| Some((span[0], rest.split_off_mut(..span[1] - span[0])?)));
    let sort = |(first, block): (usize, &mut [T])| {
        let places = places[first..][..block.len()].iter().map(|&place| usize::from(place));
        let starts = starts(BLOCK, places.clone());
        let mut next = starts.clone();
        for (entry, place) in Vec::from(&*block).into_iter().zip(places) {
            block[next[place]] = entry;
            next[place] += 1;
        }
        starts.windows(2).for_each(|row| block[row[0]..row[1]].sort_unstable());
        Vec::from_iter(starts[1..].iter().map(|end| first + end))
    };
    let ends: Vec<_> = Vec::from_iter(blocks).into_par_iter().map(sort).collect();
    ([0].into_iter().chain(ends.into_iter().flatten().take(nodes)).collect(), sorted)
}

/// Where each group would start if `members` were in order, and then where the last would end.
fn starts(groups: usize, members: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut starts = vec![0; groups + 1];
    members.for_each(|group| starts[group + 1] += 1);
    (0..groups).for_each(|group| starts[group + 1] += starts[group]);
    starts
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

    pub(crate) fn member_of_each_node(&self) -> Vec<u32> {
        let members = self.node_offsets.windows(2).zip(0..);
        members.flat_map(|(nodes, member)| (nodes[0]..nodes[1]).map(move |_| member)).collect()
    }

    pub(crate) fn finish(mut self) -> Result<Graph> {
        self.sources.shrink_to_fit();
        Ok(Graph::from_incoming(self.edge_offsets, self.sources)?.with_members(self.node_offsets)?)
    }
}
