//! The graph with one loop on each node, which many layers run on.

use std::convert::Infallible;
use std::sync::Arc;

use super::{Edges, Graph, Kind};
use crate::array::Csr;

impl Graph {
    /// This graph with exactly one loop on each node. The result is cached.
    ///
    /// A node that has loops keeps the first, with its weight if the graph is weighted. New loops have
    /// weight 1 and follow their member's other edges. A bipartite graph is returned as it is, since
    /// its two sides share no node.
    pub fn with_self_loops(&self) -> Self {
        self.with_weighted_self_loops(1.0)
    }

    /// As [`Self::with_self_loops`], with `weight` for each loop that has no weight of its own.
    pub fn with_weighted_self_loops(&self, weight: f32) -> Self {
        if self.is_bipartite() {
            return self.clone();
        }
        let make = || Ok::<_, Infallible>(self.unseen().looped(weight).finish());
        let Ok(looped) = self.structure.looped.get_or_make(weight.to_bits(), make);
        let trace = self.trace.as_ref().map(|trace| trace.looped(weight));
        Self { trace, probe: self.probe.clone(), ..looped }
    }
}

impl Edges {
    /// Copies the sorted rows, since a batch needs this at every step and sorting again would cost more.
    fn looped(&self, loop_weight: f32) -> Self {
        const NEW: u32 = u32::MAX;
        let old = &self.incoming;
        let capacity = self.count() + old.rows();
        let (mut offsets, mut columns, mut origins) =
            (vec![0], Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        // The ids of the loops that repeat an earlier one.
        let mut repeats = Vec::new();
        for node in 0..old.rows() {
            let mut has_loop = false;
            for position in old.row(node) {
                let source = old.columns[position];
                if source as usize == node && std::mem::replace(&mut has_loop, true) {
                    repeats.push(self.id(position));
                } else {
                    columns.push(source);
                    origins.push(position as u32);
                }
            }
            if !has_loop {
                columns.push(node as u32);
                origins.push(NEW);
            }
            offsets.push(columns.len() as u32);
        }
        let incoming = Csr { offsets, columns, column_count: old.column_count };
        let weight = |(node, position): (usize, usize)| match (&self.weights, origins[position]) {
            (Some(weights), origin) if origin != NEW => weights[origin as usize],
            _ if incoming.columns[position] as usize == node => loop_weight,
            _ => 1.0,
        };
        let weights = (self.weights.is_some() || loop_weight != 1.0)
            .then(|| Arc::new(incoming.entries().map(weight).collect()));

        repeats.sort_unstable();
        let kept_before = |id: usize| id - repeats.partition_point(|&repeat| repeat < id);
        let (mut ids, mut added) = (origins, 0);
        for member in self.members.windows(2) {
            let nodes = member[0] as usize..member[1] as usize;
            let (added_before, old_end) = (added, kept_before(old.span(nodes.clone()).end));
            for slot in &mut ids[incoming.span(nodes)] {
                *slot = if *slot == NEW {
                    added += 1;
                    old_end + added - 1
                } else {
                    kept_before(self.id(*slot as usize)) + added_before
                } as u32;
            }
        }
        let kind = match &self.kind {
            Kind::Part { whole, nodes } => {
                Kind::Part { whole: whole.with_weighted_self_loops(loop_weight), nodes: nodes.clone() }
            }
            kind => kind.clone(),
        };
        Self {
            incoming: Arc::new(incoming),
            ids: Some(Arc::new(ids)),
            weights,
            members: self.members.clone(),
            kind,
        }
    }
}
