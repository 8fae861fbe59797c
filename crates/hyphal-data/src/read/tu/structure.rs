//! A TU dataset's graphs: which nodes each has, and which edges.

use hyphal_core::Graph;

use super::Parts;
use crate::dataset::Remarks;
use crate::error::ensure;
use crate::read::matrix::for_each_row;
use crate::{Result, edges};

/// Graph ids may skip graphs that have no nodes, but a longer leap than this is a damaged id.
const LONGEST_GAP: i64 = 100;

pub(super) struct Structure {
    pub(super) graph: Graph,
    /// For each edge of the graph, the row of `_A.txt` that it came from.
    pub(super) edge_lines: Vec<u32>,
    /// The number of rows in `_A.txt`.
    pub(super) listed_edges: usize,
}

impl Structure {
    pub(super) fn read(parts: &Parts, remarks: &mut Remarks) -> Result<Self> {
        let offsets = node_offsets(parts)?;
        let mut edges = edge_list(parts, &offsets)?;
        let listed_edges = edges.len();
        edges.retain(|&(destination, source, _)| destination != source);
        let (loops, unmerged) = (listed_edges - edges.len(), edges.len());
        edges.sort_unstable();
        edges.dedup_by_key(|&mut (destination, source, _)| (destination, source));
        for (count, what) in [(loops, "loops"), (unmerged - edges.len(), "repeats of an edge")] {
            if count > 0 {
                remarks.note(format!("{count} {what} were left out"));
            }
        }
        warn_of_oddities(&offsets, &edges, &parts.file("A"), remarks);

        let (destinations, sources, edge_lines): (Vec<_>, Vec<_>, _) = edges.into_iter().collect();
        let nodes = offsets[offsets.len() - 1] as usize;
        let graph = Graph::new(nodes, &sources, &destinations)?.with_members(offsets)?;
        Ok(Self { graph, edge_lines, listed_edges })
    }
}

/// Where each graph's nodes start, and then the number of nodes.
fn node_offsets(parts: &Parts) -> Result<Vec<u32>> {
    parts.files.read(&parts.file("graph_indicator"), |contents| {
        let (mut offsets, mut nodes) = (Vec::new(), 0);
        for_each_row(contents, |row: &[i64]| {
            ensure!(row.len() == 1, "expected one graph id on a line, and found {} numbers", row.len());
            let (id, last) = (row[0], offsets.len() as i64);
            ensure!(id >= 1, "graph ids count from 1, and this is {id}");
            ensure!(id >= last, "graph {id} follows graph {last}, but nodes must be in order of their graph");
            ensure!(id - last <= LONGEST_GAP, "the graph id leaps from {last} to {id}");
            offsets.resize(id as usize, edges::index(nodes, "nodes")?);
            nodes += 1;
            Ok(())
        })?;
        ensure!(nodes > 0, "the file is empty");
        offsets.push(edges::index(nodes, "nodes")?);
        Ok(offsets)
    })
}

/// Each row of `_A.txt` as `(destination, source, row)`, counted from 0.
fn edge_list(parts: &Parts, offsets: &[u32]) -> Result<Vec<(u32, u32, u32)>> {
    let (nodes, indicator) = (offsets[offsets.len() - 1], parts.file("graph_indicator"));
    let node = |id: i64| {
        ensure!(
            (1..=nodes.into()).contains(&id),
            "node {id} is out of range: {indicator} has nodes 1 to {nodes}"
        );
        Ok(id as u32 - 1)
    };
    let graph_of = |node: u32| offsets.partition_point(|&start| start <= node);
    let mut edges = Vec::new();
    let add = |row: &[i64]| {
        ensure!(row.len() == 2, "expected two node ids on a line, and found {}", row.len());
        let (source, destination) = (node(row[0])?, node(row[1])?);
        let (from, to) = (graph_of(source), graph_of(destination));
        ensure!(
            from == to,
            "the edge joins node {} of graph {from} to node {} of graph {to}",
            row[0],
            row[1]
        );
        edges.push((destination, source, edges::index(edges.len(), "edges")?));
        Ok(())
    };
    parts.files.read(&parts.file("A"), |contents| for_each_row(contents, add))?;
    ensure!(!edges.is_empty(), "{} is empty", parts.file("A"));
    Ok(edges)
}

/// Nothing else states how many edges there are, so these signs are all that a cut-off `_A.txt` leaves.
fn warn_of_oddities(offsets: &[u32], edges: &[(u32, u32, u32)], file: &str, remarks: &mut Remarks) {
    let has = |to, from| edges.binary_search_by_key(&(to, from), |&(to, from, _)| (to, from)).is_ok();
    let one_way = edges.iter().filter(|&&(to, from, _)| !has(from, to)).count();
    if one_way > 0 {
        remarks.warn(format!(
            "{one_way} edges of {file} run one way only; if the file is whole, --transform undirected adds their reverses"
        ));
    }
    let graphs = offsets.len() - 1;
    let with_edges = edges.last().map_or(0, |&(last, ..)| offsets.partition_point(|&start| start <= last));
    if offsets[with_edges..].windows(2).any(|graph| graph[1] - graph[0] > 1) {
        remarks.warn(format!(
            "{file} has no edges for the last {} of {graphs} graphs: is it cut off?",
            graphs - with_edges
        ));
    }
    let empty = offsets.windows(2).filter(|graph| graph[0] == graph[1]).count();
    if empty > 0 {
        remarks.warn(format!("{empty} graphs have no nodes"));
    }
}
